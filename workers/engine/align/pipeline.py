"""`align`: read both roles in step, align their pairs in tasks, and keep the rows in input order."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property, partial
from itertools import chain, product
from typing import Literal

import numpy as np
import pyarrow as pa

from workers.engine.align import kernels as layout
from workers.engine.align import pairing, scoring
from workers.engine.align.aligner import Aligner, Alignments, Spans
from workers.engine.align.pairing import Pairs, Records
from workers.engine.align.rows import Side, alignment_rows, letter_rows
from workers.engine.align.spec import ALIGNMENTS, LETTERS, AlignParams, AlignSummary
from workers.engine.arrays import Ints
from workers.engine.errors import InputError
from workers.engine.pipeline import TOTALS, Emit, Pipeline, Rows, add_totals, totals
from workers.engine.sequences.alphabets import Alphabet
from workers.engine.sequences.batch import Batch, join_offsets
from workers.engine.sequences.composition import Composition, opening_composition
from workers.engine.sequences.qualities import DEFAULT_OFFSET, OffsetCheck

DNA_SHARE = 0.75
"""Of the first letters, the least that must be ACGTUN for `alphabet=auto` to mean DNA."""

_MODES = {"local": layout.LOCAL, "global": layout.GLOBAL, "semiglobal": layout.SEMIGLOBAL}
_GAPS = {"dna": (4, 2), "protein": (11, 1)}
_MATCH, _MISMATCH, _MATRIX = 2, -4, "BLOSUM62"


def _rehearsals() -> Iterator[AlignParams]:
    """Large scores reach the kernels for 32-bit cells."""
    for mode, band, large in product(("local", "global"), (None, 5), (False, True)):
        yield AlignParams.model_validate(
            {"mode": mode, "band": band} | ({"match": 127, "gap_open": 10_000, "gap_extend": 1000} if large else {})
        )
    yield AlignParams(scoring="quality", strand="both", min_score=20, keep_letters=True, pairing="all")


class AlignPipeline(Pipeline[AlignParams]):
    rehearsals = tuple(_rehearsals())
    reading_share = 0

    def run(self, shard: int) -> Iterator[Rows]:
        yield totals(pairs=0, alignments=0, total_score=0, matches=0, columns=0)
        for rows, done in self.device.map(self._align, self._tasks()):
            yield from rows
            self.progress(done)

    def merge(self, rows: Iterator[Rows], emit: Emit) -> AlignSummary:
        shares = []
        for table, batch in rows:
            if table == TOTALS:
                shares.append(batch)
            else:
                emit(table, batch)
        figures = add_totals(shares)
        matches, columns = figures.pop("matches"), figures.pop("columns")
        return AlignSummary(
            **figures,
            alphabet=self._alphabet,
            mean_score=round(figures["total_score"] / figures["alignments"], 6) if figures["alignments"] else None,
            identity=round(matches / columns, 6) if columns else None,
        )

    @cached_property
    def _alphabet(self) -> Literal["dna", "protein"]:
        params = self.params
        if params.alphabet != "auto":
            return params.alphabet
        if params.matrix:
            return "protein"
        openings = {
            role: opening_composition(files, self.job.limits, self.device) for role, files in self.job.inputs.items()
        }
        both = Composition(*map(sum, zip(*openings.values(), strict=True)))
        if not both.protein_only:
            if both.plain < DNA_SHARE * both.letters:
                raise InputError("the first records could be DNA or protein: set alphabet to dna or protein")
            return "dna"
        if params.needs_dna:
            raise InputError(f"the first records are protein, and {params.needs_dna} is for DNA only")
        self.warnings += [
            f"the {role} look like DNA, but other letters in the first records made them count as protein"
            for role, opening in openings.items()
            if opening.looks_like_dna
        ]
        return "protein"

    @cached_property
    def _aligner(self) -> Aligner:
        params, (gap_open, gap_extend) = self.params, _GAPS[self._alphabet]
        match, mismatch = _given(params.match, _MATCH), _given(params.mismatch, _MISMATCH)
        matrix = (params.matrix or _MATRIX) if params.match is None and params.mismatch is None else None
        if params.scoring == "edit":
            match, mismatch, matrix, gap_open, gap_extend = 0, -1, None, 0, 1
        return Aligner.build(
            self.device,
            scoring.dna_scoring(match, mismatch, params.scoring == "quality")
            if self._alphabet == "dna"
            else scoring.protein_scoring(matrix, match, mismatch),
            _MODES[params.mode or "local"],
            _given(params.gap_open, gap_open),
            _given(params.gap_extend, gap_extend),
            traceback=params.cigar,
            band=params.band,
            min_score=params.min_score,
        )

    def _batches(self, role: str) -> Generator[Batch]:
        params = self.params
        by_quality = role == "queries" and params.scoring == "quality"
        with_qualities = by_quality or (role == "queries" and params.keep_letters)
        alphabet = Alphabet.NUCLEOTIDE if self._alphabet == "dna" else Alphabet.PROTEIN
        for file in self.job.inputs[role]:
            reader = self.reader(file, alphabet, OffsetCheck(params.quality_offset) if with_qualities else None)
            for batch in self.read(reader):
                if by_quality and batch.qualities is None:
                    raise InputError("scoring=quality needs queries in FASTQ", file.name)
                yield batch
            if role == "targets" and not reader.records:
                raise InputError("the file holds no targets", file.name)

    def _tasks(self) -> Iterator[tuple[Side, Side, Pairs]]:
        kernels = self._aligner.kernels
        with closing(self._batches("queries")) as query_batches, closing(self._batches("targets")) as target_batches:
            queries, targets = Records(query_batches), Records(target_batches)
            crossed = self.params.pairing == "all" or targets.look_ahead(records=2) == 1
            if crossed:
                held = self.hold("targets", chain.from_iterable(targets.in_turn(kernels.TASK_LETTERS)))
                every_target = self._load(held, is_query=False)
                del held
                self.device.synchronize()
                groups = ((batches, every_target) for batches in queries.in_turn(kernels.TASK_LETTERS))
            else:
                groups = pairing.zipped(queries, targets, kernels.TASK_LETTERS)  # type: ignore[assignment]

            before = 0.0
            marked = ((*group, self.share_read("queries")) for group in groups)
            for query_side, target_side, after in self.device.map(self._load_both, marked):
                for pairs in pairing.cut(
                    kernels, query_side.lengths, target_side.lengths, crossed, self._aligner.scheme.band
                ):
                    yield query_side, target_side, pairs._replace(done=before + (after - before) * pairs.done)
                before = after

    def _load_both(self, group: tuple[list[Batch], list[Batch] | Side, float]) -> tuple[Side, Side, float]:
        queries, targets, done = group
        target_side = targets if isinstance(targets, Side) else self._load(targets, is_query=False)
        return self._load(queries, is_query=True), target_side, done

    def _load(self, batches: list[Batch], is_query: bool) -> Side:
        device, params, aligner = self.device, self.params, self._aligner
        pieces, offsets = ([batch.residues for batch in batches], join_offsets([batch.offsets for batch in batches]))
        codes, reverse_end, qualities = aligner.encode(pieces), 0, None
        if is_query and (params.keep_letters or params.scoring == "quality"):
            known = [np.zeros_like(b.residues) if b.qualities is None else b.qualities for b in batches]
            qualities = np.concatenate(known) if params.keep_letters else None
            if params.scoring == "quality":
                offset = params.quality_offset or DEFAULT_OFFSET
                codes = scoring.with_qualities(device.xp, codes, device.upload_joined(known, len(codes)), offset)
                device.synchronize()
        if is_query and params.strand == "both":
            reverse_end = 2 * len(codes)
            codes = device.xp.concatenate(
                [codes, aligner.tables.complements.take(codes[::-1]), codes[-layout.CODE_SLACK :]]
            )
        names = pa.concat_arrays([batch.names(np.arange(len(batch))) for batch in batches])
        letters = np.concatenate(pieces) if params.keep_letters else None
        return Side(names, offsets[:-1], np.diff(offsets) - 1, codes, reverse_end, letters, qualities)

    def _align(self, task: tuple[Side, Side, Pairs]) -> tuple[list[Rows], float]:
        query_side, target_side, (queries, targets, done) = task
        params, pairs = self.params, len(queries)
        found, reverse = self._better_strand(
            query_side.spans(queries), query_side.reverse_end, target_side.spans(targets)
        )
        if params.min_score is not None:
            kept = np.flatnonzero(found.results[layout.SCORE] >= params.min_score)
            found, reverse, queries, targets = found.take(kept), reverse[kept], queries[kept], targets[kept]

        sides = (query_side, queries), (target_side, targets)
        sums = found.results.sum(axis=1, dtype=np.int64).tolist()
        matches, columns = (sums[layout.MATCHES], sums[layout.COLUMNS]) if params.cigar else (0, 0)
        rows = [
            totals(
                pairs=pairs, alignments=len(queries), total_score=sums[layout.SCORE], matches=matches, columns=columns
            ),
            Rows(ALIGNMENTS.name, alignment_rows(self._aligner.scheme.mode, *sides, found, reverse)),
        ]
        if params.keep_letters:
            rows.append(
                Rows(LETTERS.name, letter_rows(*sides, found, reverse, params.quality_offset or DEFAULT_OFFSET))
            )
        return rows, done

    def _better_strand(self, queries: Spans, reverse_end: int, targets: Spans) -> tuple[Alignments, Ints]:
        """The alignments, and 1 for those of the reverse complement."""
        count = len(queries.lengths)
        if not reverse_end:
            return self._aligner.align(queries, targets), np.zeros(count, np.int64)
        offsets = np.append(queries.offsets, reverse_end - queries.offsets - queries.lengths)
        twice = partial(np.tile, reps=2)
        both = self._aligner.align(
            Spans(queries.codes, offsets, twice(queries.lengths)),
            Spans(targets.codes, twice(targets.offsets), twice(targets.lengths)),
        )
        reverse = both.results[layout.SCORE].reshape(2, count).argmax(axis=0)
        return both.take(np.arange(count) + count * reverse), reverse


def _given(value: int | None, default: int) -> int:
    return default if value is None else value
