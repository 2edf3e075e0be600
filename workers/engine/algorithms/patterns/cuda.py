"""The launcher for `pack.cu`. `interface` gives the contract."""

from pathlib import Path

import numpy as np

from workers.engine.algorithms.patterns.interface import packed_words
from workers.engine.algorithms.patterns.letters import WORD_LETTERS
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray
from workers.engine.device.launch import CudaModule
from workers.engine.input.alphabets import BASE_SETS

_MODULE = CudaModule(Path(__file__).with_name("pack.cu"), WORD_LETTERS=WORD_LETTERS)

# The base sets of the 32 characters from "@", as two words of letters.
_SETS_TO_O, _SETS_FROM_P = (BASE_SETS[64:96:2] | BASE_SETS[65:96:2] << 4).view(np.uint64)


def pack(device: Device, residues: Bytes) -> tuple[DeviceArray, DeviceArray]:
    size = packed_words(len(residues))
    words, informative = device.xp.empty(size, np.uint64), device.xp.empty(size, np.int64)
    _MODULE.launch(
        "pack",
        size,
        residues=device.upload(residues),
        letters=len(residues),
        sets_to_o=_SETS_TO_O,
        sets_from_p=_SETS_FROM_P,
        word_count=size,
        words=words,
        informative_letters=informative,
    )
    return words, informative.cumsum()
