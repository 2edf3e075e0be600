"""Reads each role in its alphabet, and puts the targets on the device."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.hits.database import BLOCK_LETTERS, Block, Database
from workers.engine.algorithms.hits.rules import Rules
from workers.engine.algorithms.hits.scanning import ScanningSearch
from workers.engine.algorithms.hits.seeded import SeededSearch
from workers.engine.algorithms.hits.sides import Side
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Pipeline
from workers.engine.contract.shards import EVERYTHING
from workers.engine.device.arrays import Ints
from workers.engine.device.resident import Reference
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch, Headers
from workers.engine.input.composition import Composition
from workers.engine.input.names import StreamedNames
from workers.engine.input.parse.grammar import Format
from workers.engine.input.reader import AnyBatch, Reader
from workers.engine.input.stream import B, Group, RecordStream
from workers.engine.kinds.search.spec import SearchParams

_SURE_LETTERS, _SURE_SHARE, _LEAST_BASE_SHARE = 16, 0.9, 0.05
_LOOKS_LIKE_DNA = (
    "looks like DNA, and other records like protein: give each a job of its own. "
    "If all is protein, set alphabet=protein"
)


def queries(pipeline: Pipeline[SearchParams], rules: Rules) -> Generator[AnyBatch]:
    """Reads keep their names, which mates share, and stay on the card."""
    named, is_dna = StreamedNames(), rules.program in ("blastx", "blastn")
    for reader in _readers(pipeline, "queries", is_dna):
        for batch in pipeline.read_on_device(reader) if is_dna else _checked(pipeline, "queries", reader):
            yield named(batch) if isinstance(batch, Batch) and not (is_dna and reader.format == Format.FASTQ) else batch


def next_group(stream: RecordStream[B], shard: range, letters: int, records: int) -> Group[B] | None:
    """Whole batches may go beyond `letters`, but not beyond twice that."""

    def fitting(lengths: Ints) -> int:
        return min(int((lengths + 1).cumsum().searchsorted(2 * letters)), records)

    return next(stream.groups(letters, shard, fitting), None)


def _readers(pipeline: Pipeline[SearchParams], role: str, is_dna: bool) -> Iterator[Reader]:
    alphabet = Alphabet.NUCLEOTIDE if is_dna else Alphabet.PROTEIN
    return (pipeline.reader(file, alphabet) for file in pipeline.job.inputs[role])


def _checked(pipeline: Pipeline[SearchParams], role: str, reader: Reader) -> Iterator[Batch]:
    """Proteins may hold a stray record of DNA. In a database it does no harm, but a query would get no hits."""
    if reader.alphabet == Alphabet.NUCLEOTIDE or pipeline.params.alphabets[role] != "auto":
        yield from pipeline.read(reader)
        return
    whole = Composition()
    for batch, own in pipeline.device.map(lambda batch: (batch, Composition.of(batch.residues)), pipeline.read(reader)):
        if role == "queries" and len(records := _surely_dna(batch)):
            raise InputError(f"{batch.names(records[:1])[0].as_py()[:100]!r} {_LOOKS_LIKE_DNA}", reader.file.name)
        whole = whole.plus(own)
        yield batch
    if whole.looks_like_dna:
        raise InputError(f"this {_LOOKS_LIKE_DNA}", reader.file.name)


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
class Targets:
    """The `Source` of a `Database`."""

    pipeline: Pipeline[SearchParams]
    rules: Rules
    encoder: Aligner
    method: ScanningSearch | SeededSearch

    def database(self) -> Database:
        pipeline, rules = self.pipeline, self.rules

        def survey() -> Database:
            database = Database.survey(self, pipeline.device.resident_bytes)
            if not database.letters:
                raise InputError("the file holds no targets", pipeline.job.inputs["targets"][0].name)
            database.warnings += pipeline.warnings
            return database

        variant = self.method.variant, pipeline.params.alphabets["targets"], rules.target_reading and rules.genetic_code
        return pipeline.resident("targets", variant, survey)

    def blocks(self) -> Iterator[Block]:
        reading, budget = self.rules.target_reading, self.encoder.device.memory_budget
        letters = min(BLOCK_LETTERS, budget // self.method.bytes_per_letter) // (2 if reading else 1)
        stream = RecordStream(each for reader in self._readers() for each in _checked(self.pipeline, "targets", reader))
        while group := next_group(stream, EVERYTHING, letters, letters):
            yield Block(group.first, Side.of(self.encoder, reading, group.batches), Headers.join(group.batches))

    def headers(self) -> Iterable[tuple[str, Headers]]:
        return ((reader.file.name, batch.header_lines) for reader in self._readers() for batch in reader)

    def index(self, side: Side) -> Reference:
        return self.method.index(side)

    def _readers(self) -> Iterator[Reader]:
        return _readers(self.pipeline, "targets", self.rules.program in ("tblastn", "blastn"))
