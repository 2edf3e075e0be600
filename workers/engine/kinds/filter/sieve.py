"""One pass's work on some fragments: a read each, or a read and its mate."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from workers.engine.algorithms import kmer_sets, kmers
from workers.engine.algorithms.kmer_sets.building import Part
from workers.engine.algorithms.kmer_sets.interface import NOWHERE, Kernels, join_sources
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.host.disk import check_scratch_room
from workers.engine.input.batch import Batch
from workers.engine.input.mates.libraries import Library
from workers.engine.input.reader import AnyBatch
from workers.engine.input.stream import Group
from workers.engine.kinds.filter.spec import SHARE_BINS, FilterParams
from workers.engine.output.reads.bgzf import Text
from workers.engine.output.reads.text import spell

_EVIDENCE_BYTES = 8


class Step(NamedTuple):
    library: Library
    groups: list[Group[AnyBatch]]
    """One of each of its files. None at all, once they have ended."""
    first: int
    """The job's fragments before these."""


class Verdicts(NamedTuple):
    """Counts are of reads."""

    texts: list[Text]
    sources: Ints
    """Those that match, by their source."""
    shares: Ints
    """A row for those that do not match, and one for those that do, by their bin in the table `shares`."""
    too_short: int
    files: Ints
    """A row for each of the library's: reads, reads kept, bases and bases kept."""


@dataclass(frozen=True)
class Sieve:
    device: Device
    params: FilterParams
    part: Part
    names: Sequence[str]
    """Of the files of reads."""
    notes: BinaryIO | None
    """What earlier passes found in each fragment, if there are several."""
    scratch: Path | None
    spelling: bool

    def note(self, step: Step) -> None:
        """In any pass but the last."""
        if step.groups:
            assert self.notes
            evidence = self.device.download(self.device.xp.stack(self._evidence(step), axis=1))
            check_scratch_room(self.scratch, evidence.nbytes)
            left, at = evidence.data.cast("B"), step.first * _EVIDENCE_BYTES
            while left:
                written = os.pwrite(self.notes.fileno(), left, at)
                left, at = left[written:], at + written

    def decide(self, step: Step) -> Verdicts:
        """In the last pass."""
        device, xp, params, library = self.device, self.device.xp, self.params, step.library
        found, source = self._evidence(step)
        lengths = [xp.concatenate([xp.diff(self._offsets(batch)) - 1 for batch in own.batches]) for own in step.groups]
        mates = library.mates(lengths)
        windows: DeviceArray = sum(xp.maximum(own - (params.k - 1), 0) for own in mates)
        found, some_windows = found.astype(np.int64), xp.maximum(windows, 1)
        matched = (found >= params.min_kmers) & (found / some_windows >= params.min_share)
        kept = matched if params.keep == "matched" else ~matched
        kept = xp.repeat(kept, 2) if library.interleaved else kept

        bins = (found * SHARE_BINS + some_windows - 1) // some_windows + matched * (SHARE_BINS + 1)
        shares = xp.bincount(bins, minlength=2 * (SHARE_BINS + 1))
        sources = xp.bincount(xp.where(matched, source.astype(np.int64), NOWHERE))
        sums = [(windows < params.min_kmers).sum(), kept.sum(), *((own * kept).sum() for own in lengths)]
        too_short, reads_kept, *bases_kept = device.download(xp.stack(sums)).tolist()
        files = [
            (own.records, reads_kept, sum(batch.bases for batch in own.batches), bases)
            for own, bases in zip(step.groups, bases_kept, strict=True)
        ]
        return Verdicts(
            texts=[*self._texts(step, kept)] if self.spelling and reads_kept else [],
            sources=device.download(sources) * len(mates),
            shares=device.download(shares).reshape(2, -1) * len(mates),
            too_short=too_short * len(mates),
            files=np.array(files),
        )

    def _texts(self, step: Step, kept: DeviceArray) -> Iterator[Text]:
        for file, group in zip(step.library.files, step.groups, strict=True):
            for batch, end in zip(group.batches, accumulate(map(len, group.batches)), strict=True):
                yield Text(file, spell(self.device, batch, kept[end - len(batch) : end]))

    def _evidence(self, step: Step) -> tuple[DeviceArray, DeviceArray]:
        """Each fragment's windows found, and their source, in this part and those before it."""
        device, xp, library = self.device, self.device.xp, step.library
        if not self.part.before:
            library.check(device, step.groups, self.names)
        by_file = [xp.concatenate([*map(self._look_up, group.batches)], axis=1) for group in step.groups]
        each = [own.T for own in library.mates([own.T for own in by_file])]
        if self.part.before:
            assert self.notes
            noted = os.pread(self.notes.fileno(), each[0].shape[1] * _EVIDENCE_BYTES, step.first * _EVIDENCE_BYTES)
            each.append(device.upload(np.frombuffer(noted, np.uint32).reshape(-1, 2)).T)
        (found, source), *others = each
        for more, other_source in others:
            found, source = found + more, join_sources(xp, source, other_source)
        return found, source

    def _look_up(self, batch: AnyBatch) -> DeviceArray:
        kernels: Kernels = self.device.kernels(kmer_sets.__name__)
        rows = self.device.kernels(kmers.__name__).pack(self.device, batch.residues)
        return kernels.look_up(self.device, self.part.kmers, rows, self._offsets(batch))

    def _offsets(self, batch: AnyBatch) -> DeviceArray:
        return self.device.upload(batch.offsets) if isinstance(batch, Batch) else batch.device_offsets
