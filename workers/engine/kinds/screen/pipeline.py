"""`screen`: map an assembly, or the consensus of reads, to every reference, and let the alleles compete."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from itertools import chain, groupby, islice
from typing import cast

import numpy as np
import pyarrow as pa

from workers.engine.algorithms import mapping
from workers.engine.algorithms.alleles.copies import past_origins
from workers.engine.algorithms.alleles.loci import Thresholds, find_loci
from workers.engine.algorithms.alleles.reads import AlleleFinder
from workers.engine.algorithms.alleles.recruiting import Recruiter
from workers.engine.algorithms.mapping.interface import Kernels
from workers.engine.algorithms.mapping.mapper import LEAST_BASES
from workers.engine.algorithms.mapping.pieces import Pieces, join_pieces
from workers.engine.algorithms.mapping.text import Records, dna
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.device.arrays import Ints
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch, Headers
from workers.engine.input.names import told_apart_headers
from workers.engine.input.reader import AnyBatch
from workers.engine.input.stream import Group, RecordStream
from workers.engine.input.topology import says_circular
from workers.engine.kinds.screen.references import References
from workers.engine.kinds.screen.rows import assembly_rows, read_rows
from workers.engine.kinds.screen.sample import (
    Nature,
    assembly_doubts,
    count_unknown,
    guess_nature,
    has_known_stretch,
    holds_reads,
)
from workers.engine.kinds.screen.spec import CALLS, GENES, ScreenParams, ScreenSummary

_SEEDS_REACH = 0.75
"""Below this identity, a copy may have no seed."""


class ScreenPipeline(Pipeline[ScreenParams]):
    self_tests = (ScreenParams(input="reads"), ScreenParams(input="assembly"))
    reading_share = 0.8

    _nature: Nature | None = None
    _sequences = _bases = 0

    def run(self, shard: range) -> Iterator[Rows]:
        references, params = self._references, self.params
        self.warnings += references.warnings
        if params.min_identity < _SEEDS_REACH:
            self.warnings.append(f"genes under {_SEEDS_REACH:.0%} identity may be missed: `search` finds distant ones")
        with closing(self._sample()) as batches:
            opening = list(islice(batches, 1))
            find = self._in_assembly if self._nature == "assembly" else self._in_reads
            genes = find(chain(opening, batches)) if opening else pa.RecordBatch.from_pylist([], GENES.schema)
        yield Rows(GENES.name, genes)
        calls = genes["call"].to_pylist()
        yield totals(
            is_assembly=int((self._nature or params.input) == "assembly"),
            sequences=self._sequences,
            bases=self._bases,
            references=references.sought,
            genes=len(genes["gene"].unique()),
            **{call: calls.count(call) for call in CALLS},
        )

    def merge(self, rows: Iterator[Rows], emit: Emit) -> ScreenSummary:
        figures = add_totals(rows, emit)
        return ScreenSummary(input="assembly" if figures.pop("is_assembly") else "reads", **figures)

    def _in_assembly(self, batches: Iterator[AnyBatch]) -> pa.RecordBatch:
        mapper = self._references.mapper
        kernels: Kernels = self.device.kernels(mapping.__name__)

        def map_group(group: Group) -> tuple[Pieces, list[tuple[str, Headers]], Ints, int]:
            records = Records.join([Records(each.residues, each.offsets) for each in group.batches])
            by_file = groupby(group.batches, lambda batch: batch.file.name)
            headers = [(file, Headers.join([*batches])) for file, batches in by_file]
            is_circular = np.concatenate([says_circular(own) for _, own in headers])
            pieces = past_origins(mapper.map(records).pieces, is_circular)
            pieces["record"] += group.first
            return pieces, headers, np.diff(records.offsets) - 1, count_unknown(records.residues)

        groups = RecordStream(cast(Iterator[Batch], batches)).groups(kernels.CONTIG_LETTERS)
        pieces, headers, lengths, unknown = zip(*self.device.map(map_group, groups), strict=True)
        loci = find_loci(mapper, join_pieces(pieces), self._thresholds)
        sizes = np.concatenate(lengths), sum(unknown), mapper.lengths * mapper.code.unit
        self.warnings += assembly_doubts(*sizes, loci.copies["reference"], self.params.input == "auto")
        contigs = pa.concat_arrays([each.names() for each in told_apart_headers([*chain(*headers)])])
        return assembly_rows(self._references, loci, contigs)

    def _in_reads(self, batches: Iterator[AnyBatch]) -> pa.RecordBatch:
        references = self._references
        if references.mapper.code is not dna():
            raise InputError(
                "protein references can be screened for in an assembly only: give their genes as DNA, "
                "assemble the reads, or use `search`"
            )
        recruiter = self.resident("references", Recruiter, lambda: Recruiter.build(self.device, references.records))
        passes = chain([batches], iter(self._sample, None))
        finder = AlleleFinder(
            references.records, references.mapper, recruiter, self._thresholds, lambda: self.progress(0)
        )
        return read_rows(references, *finder.find(passes.__next__))

    def _sample(self) -> Generator[AnyBatch]:
        """Sets `_nature` before it yields."""
        stated, sequences, bases, is_usable = self.params.input, 0, 0, False
        for reader in self.readers("samples", Alphabet.NUCLEOTIDE, lambda: None):
            batches: Iterator[AnyBatch] = self.read(reader) if stated == "assembly" else self.read_on_device(reader)
            nature, batches = guess_nature(reader, batches) if stated == "auto" else (stated, batches)
            self._nature = self._nature or nature
            if nature and nature != self._nature:
                raise InputError(
                    "the sample seems to mix reads and an assembly: screen each in its own job, or set `input`",
                    reader.file.name,
                )
            for batch in batches:
                is_usable = is_usable or has_known_stretch(self.device, batch)
                yield batch
            sequences, bases = sequences + reader.records, bases + reader.bases
        self._sequences, self._bases = sequences, bases
        if bases and not is_usable:
            raise InputError(
                f"the sample has no {LEAST_BASES} known bases in a row, so nothing could be found in it: "
                "it is all N, or its reads are too short"
            )
        if 0 < bases < LEAST_BASES * sequences:
            self.warnings.append(f"the sample's records average under {LEAST_BASES} bases, and such are not counted")

    @property
    def _thresholds(self) -> Thresholds:
        return Thresholds(self.params.min_identity, self.params.min_coverage)

    @cached_property
    def _references(self) -> References:
        def every_batch() -> Iterator[Batch]:
            for reader in self.readers("references", Alphabet.PROTEIN, lambda: None):
                yield from self.read(reader)
                if holds_reads(reader):
                    self.warnings.append(f"{reader.file.name}: these references are reads: are the roles swapped?")
                if not reader.bases:
                    raise InputError("the file holds no references", reader.file.name)

        def load() -> References:
            return References.build(self.device, self.hold("references", every_batch()), list(self.warnings))

        return self.resident("references", References, load)
