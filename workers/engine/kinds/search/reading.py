"""Reads both roles as protein, and puts the targets on the device."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.scoring import Scoring
from workers.engine.algorithms.scan.interface import FILTER, count_rare_letters, scan_kernels
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input
from workers.engine.contract.pipeline import Pipeline
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch, Headers, join_offsets
from workers.engine.input.composition import Composition
from workers.engine.input.names import StreamedNames
from workers.engine.input.stream import RecordStream
from workers.engine.kinds.search.database import BLOCK_LETTERS, BYTES_PER_LETTER, Block, Database
from workers.engine.kinds.search.spec import SearchParams

_SURE_LETTERS, _SURE_SHARE, _LEAST_BASE_SHARE = 16, 0.9, 0.05
_LOOKS_LIKE_DNA = (
    "looks like DNA, and search is for proteins: translate it, or use match or compare to find it in DNA. "
    "If it is protein, set alphabet=protein"
)


def proteins(pipeline: Pipeline[SearchParams], role: str) -> Generator[Batch]:
    named = StreamedNames()
    for file in pipeline.job.inputs[role]:
        batches = pipeline.read(pipeline.reader(file, Alphabet.PROTEIN))
        if pipeline.params.alphabet == "auto":
            batches = _unless_dna(pipeline.device, file, batches, each_record=role == "queries")
        yield from map(named, batches) if role == "queries" else batches


def _unless_dna(device: Device, file: Input, batches: Iterable[Batch], each_record: bool) -> Iterator[Batch]:
    """A database may hold a stray record of DNA, which does no harm. A query would silently get no hits."""
    whole = Composition()
    for batch, own in device.map(lambda batch: (batch, Composition.of(batch.residues)), batches):
        if each_record and len(records := _surely_dna(batch)):
            raise InputError(f"{batch.names(records[:1])[0].as_py()[:100]!r} {_LOOKS_LIKE_DNA}", file.name)
        whole = whole.plus(own)
        yield batch
    if whole.looks_like_dna:
        raise InputError(f"this {_LOOKS_LIKE_DNA}", file.name)


def _surely_dna(batch: Batch) -> Ints:
    """The records of mostly bases that have all four. Real proteins may be all A, G, N and T, but then lack C."""

    def counts(letters: bytes) -> Ints:
        is_counted = np.zeros(256, np.bool_)
        is_counted[list(letters + letters.lower())] = True
        sums: Ints = np.add.reduceat(is_counted[batch.residues], batch.offsets[:-1], dtype=np.int64)
        return sums

    lengths = batch.lengths
    is_dna = (lengths >= _SURE_LETTERS) & (counts(b"ACGTUN") >= _SURE_SHARE * lengths)
    for base in (b"A", b"C", b"G", b"TU") if is_dna.any() else ():
        is_dna &= counts(base) >= _LEAST_BASE_SHARE * lengths
    return np.flatnonzero(is_dna)


@dataclass(frozen=True)
class TargetReader:
    pipeline: Pipeline[SearchParams]
    scoring: Scoring
    encoder: Aligner
    scan: int

    def database(self) -> Database:
        pipeline = self.pipeline

        def survey() -> Database:
            database = Database.survey(self.blocks(), pipeline.device.resident_bytes, self._headers)
            if not database.letters:
                raise InputError("the file holds no targets", pipeline.job.inputs["targets"][0].name)
            database.warnings += pipeline.warnings
            return database

        return pipeline.resident("targets", (self.scan == FILTER, pipeline.params.alphabet), survey)

    def _headers(self) -> Iterator[tuple[str, Headers]]:
        for file in self.pipeline.job.inputs["targets"]:
            yield from ((file.name, batch.header_lines) for batch in self.pipeline.reader(file, Alphabet.PROTEIN))

    def blocks(self) -> Iterator[Block]:
        device, encoder = self.encoder.device, self.encoder
        kernels = scan_kernels(device)
        letters = min(BLOCK_LETTERS, device.memory_budget // BYTES_PER_LETTER)
        for batches, first, *_ in RecordStream(proteins(self.pipeline, "targets")).groups(letters):
            offsets = join_offsets([batch.offsets for batch in batches])
            spans = Spans(encoder.encode([batch.residues for batch in batches]), offsets[:-1], np.diff(offsets) - 1)
            layout = kernels.lay_out(device, self.scan, self.scoring, spans)
            yield Block(first, spans, Headers.join(batches), count_rare_letters(device, self.scoring, spans), layout)
