"""Reads both roles as protein, and puts the targets on the device."""

from collections import deque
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
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch, Headers, join_offsets
from workers.engine.input.composition import Composition, opening_composition
from workers.engine.input.names import StreamedNames
from workers.engine.input.stream import RecordStream
from workers.engine.kinds.search.database import BLOCK_LETTERS, BYTES_PER_LETTER, Block, Database
from workers.engine.kinds.search.spec import SearchParams

SLOW_LETTERS = 1 << 20


def proteins(pipeline: Pipeline[SearchParams], role: str) -> Generator[Batch]:
    # Reads would otherwise be refused only once they had all been searched.
    is_slow = role == "queries" and pipeline.letters(role) > SLOW_LETTERS
    device, named = pipeline.device, StreamedNames()
    for file in pipeline.job.inputs[role]:
        if is_slow and opening_composition([file], pipeline.job.limits, device).looks_like_dna:
            deque(_unless_dna(device, file, pipeline.reader(file, Alphabet.PROTEIN)), maxlen=0)
        for batch in _unless_dna(device, file, pipeline.read(pipeline.reader(file, Alphabet.PROTEIN))):
            yield named(batch) if role == "queries" else batch


def _unless_dna(device: Device, file: Input, batches: Iterable[Batch]) -> Iterator[Batch]:
    whole = Composition()
    for batch, own in device.map(lambda batch: (batch, Composition.of(batch.residues)), batches):
        whole = whole.plus(own)
        yield batch
    if whole.looks_like_dna:
        raise InputError("this looks like DNA, and search is for proteins: use compare, or translate it", file.name)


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

        return pipeline.resident("targets", self.scan == FILTER, survey)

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
