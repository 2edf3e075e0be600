"""Launchers for `bias.cu`. `interface` gives the contract."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.bias import interface
from workers.engine.algorithms.bias.interface import Model
from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.algorithms.hits.interface import Sequences
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.launch import WARP_LANES, CudaModule, constants

_BLOCK_THREADS = 2 * WARP_LANES
_BIAS = CudaModule(Path(__file__).with_name("bias.cu"), **constants(interface), BLOCK_THREADS=_BLOCK_THREADS)


def mask_repeats(device: Device, model: Model, sequences: Sequences) -> DeviceArray:
    masked = sequences.codes.copy()
    _BIAS.launch(
        "mask_repeats",
        sequences.size * _BLOCK_THREADS,
        scores=device.upload(model.scores),
        code_count=len(model.scores),
        threshold=model.threshold,
        odds=device.upload(model.odds),
        gains=device.upload(model.gains),
        masked_code=model.masked_code,
        codes=sequences.codes,
        offsets=sequences.offsets,
        masked=masked,
    )
    return masked


def tally(device: Device, self_scores: NDArray[np.int8], sequences: Sequences, masked: DeviceArray) -> DeviceArray:
    tallies = device.xp.empty((2, sequences.size), np.int32)
    _BIAS.launch(
        "tally",
        sequences.size * WARP_LANES,
        self_scores=device.upload(self_scores),
        **sequences._asdict(),
        count=sequences.size,
        masked=masked,
        tallies=tallies,
    )
    return tallies


def lambda_ratios(device: Device, model: Model, queries: Spans, targets: Spans) -> Ints:
    ratios = device.xp.empty(len(queries.lengths), np.int64)
    _BIAS.launch(
        "lambda_ratios",
        len(ratios) * WARP_LANES,
        letters=device.upload(model.letters),
        weights=device.upload(model.weights),
        queries=queries.codes,
        targets=targets.codes,
        spans=device.upload(np.column_stack([queries.offsets, queries.lengths, targets.offsets, targets.lengths])),
        count=len(ratios),
        ratios=ratios,
    )
    return device.download(ratios)
