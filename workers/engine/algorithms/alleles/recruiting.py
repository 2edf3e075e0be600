"""The first pass over reads: keep those that have a seed, and count the references' k-mers in them.

Its index has each k-mer once, however many alleles share it, and both strands, so that reads are scanned as they are.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms import mapping
from workers.engine.algorithms.mapping.index import Postings, find_runs, seed_length
from workers.engine.algorithms.mapping.interface import KMERS, REFERENCE_AT, SAMPLE_AT, Kernels, SeedIndex
from workers.engine.algorithms.mapping.text import Records, both_strands, dna
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.jit import compiled
from workers.engine.host import resources as host
from workers.engine.input.batch import Batch
from workers.engine.input.reader import AnyBatch

_LEAST_K, _RARITY, _LEAST_SCORE = 14, 16, 28
"""Stricter than mapping's, as this meets every read."""
_HELD_SHARE = 0.1
"""Of the working memory, for recruited reads: mapped, they take five times that. Else each round reads the files."""
NO_KMER = -1

Kmers = NDArray[np.int32]


@dataclass(frozen=True)
class Recruiter:
    device: Device
    index: SeedIndex
    codes: DeviceArray
    kmers: Kmers
    """For each position on both strands, the canonical k-mer that starts there, named by its first position.

    A reference that repeats one has it only once.
    """

    @classmethod
    def build(cls, device: Device, references: Records) -> "Recruiter":
        code, text = dna(), both_strands(references)
        codes = text.codes
        postings = Postings.of(code, codes, k := seed_length(code, len(codes), _LEAST_K, _RARITY))
        distinct, stand_ins = postings.distinct()
        kmers = np.full(max(2 * len(references.residues) - k, 0), NO_KMER, np.int32)
        positions = postings.positions
        kmers[positions] = distinct.positions[stand_ins]
        kmers = np.minimum(kmers, kmers[::-1])
        owners = np.arange(len(text.records), dtype=np.int32).repeat(np.diff(text.offsets))[positions]
        kmers[positions[1:][(np.diff(stand_ins) == 0) & (np.diff(owners) == 0)]] = NO_KMER
        table = device.upload(code.scoring.codes)
        return cls(device, distinct.filed(device, code, codes), table, kmers)

    @property
    def nbytes(self) -> int:
        return self.index.nbytes + self.kmers.nbytes

    def recruit(self, batch: AnyBatch) -> tuple[Records, Ints]:
        """The reads that have runs, and those runs."""
        device = self.device
        kernels: Kernels = device.kernels(mapping.__name__)
        residues = device.upload(batch.residues)
        runs = find_runs(device, self.index, residues, self.codes, _LEAST_SCORE)
        if not len(runs):
            return Records(np.zeros(0, np.uint8), np.zeros(1, np.int64)), runs
        offsets = device.upload(batch.offsets) if isinstance(batch, Batch) else batch.device_offsets
        return Records(*kernels.records_at(device, residues, offsets, runs[:, SAMPLE_AT])), runs


class Recruits:
    """A sample's recruited reads, with `counts` of each k-mer. `read` gives all of the sample each time."""

    def __init__(self, recruiter: Recruiter, read: Callable[[], Iterable[AnyBatch]]) -> None:
        self._recruiter, self._read, device = recruiter, read, recruiter.device
        self.counts, self._held = np.zeros(len(recruiter.kmers), np.int64), list[Records]()
        self._room = int(min(device.working_memory, host.memory_budget()) * _HELD_SHARE)
        for reads, runs in device.map(recruiter.recruit, read()):
            _count(runs, recruiter.kmers, self.counts)
            self._held.append(reads)
            self._room -= reads.residues.nbytes + reads.offsets.nbytes
            if self._room < 0:
                self._held.clear()

    @property
    def are_held(self) -> bool:
        return self._room >= 0

    def chunks(self) -> Iterator[Records]:
        """Of a size that suits mapping."""
        waiting, size = [], 0
        kernels: Kernels = self._recruiter.device.kernels(mapping.__name__)
        for reads in self._held if self.are_held else self._recruit_again():
            waiting.append(reads)
            if (size := size + len(reads.residues)) >= kernels.READ_LETTERS:
                yield from Records.join(waiting).split(kernels.READ_LETTERS)
                waiting, size = [], 0
        if size:
            yield Records.join(waiting)

    def _recruit_again(self) -> Iterator[Records]:
        return (reads for reads, _ in self._recruiter.device.map(self._recruiter.recruit, self._read()))


@compiled
def _count(runs: Ints, kmers: Kmers, counts: Ints) -> None:
    for run in range(len(runs)):
        for kmer in kmers[runs[run, REFERENCE_AT] :][: runs[run, KMERS]]:
            counts[np.uint32(kmer)] += 1
