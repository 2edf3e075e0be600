"""From whole genomes' alignments to `compare`'s tables and summary."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any, cast

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.columns import MATCHES, MISMATCHES, rescored, tally
from workers.engine.algorithms.seeds.depth import WINDOW_BASES
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import QUERY, TARGET
from workers.engine.algorithms.seeds.spans import sums_of, unite
from workers.engine.algorithms.variants.calling import Calls
from workers.engine.algorithms.variants.one_to_one import OneToOne, one_to_one
from workers.engine.algorithms.variants.placing import placed
from workers.engine.contract.job import Input, Job
from workers.engine.contract.pipeline import Emit, Rows
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.kinds.compare.found import Found
from workers.engine.kinds.compare.genomes import Targets
from workers.engine.kinds.compare.rows import Side, alignment_rows, sequence_rows
from workers.engine.kinds.compare.spec import GENOMES, CompareParams, CompareSummary
from workers.engine.kinds.compare.variants import VariantTables

LEAST_ALIGNED, LEAST_ANI = 0.15, 0.7
"""Below either, what aligns is a few conserved genes or a plasmid, and tells nothing of the genomes."""
_BASES, _COLUMNS, _TARGET_ALIGNED, _QUERY_ALIGNED, _MATCHES = range(5)
_ANI_MATCHES, _ANI_MISMATCHES, _SNPS, _INDELS, _FIGURES = range(5, 10)


class Report:
    def __init__(self, job: Job, device: Device, targets: Targets) -> None:
        self._device, self._params = device, cast(CompareParams, job.params)
        self._targets, self._files = targets, _file_names(job.inputs["queries"])
        self._target = Side(targets.index.genome, _file_names(job.inputs["targets"]), targets.files)
        self._variants = VariantTables(device, self._files)
        self._figures, self._sums = np.zeros((len(self._files), _FIGURES), np.int64), Counter[str]()
        self._covered, self._first_crowded = np.empty((2, 0), np.int64), ""
        self.warnings: list[str] = []

    def add(self, found: Found) -> Iterator[Rows]:
        device, params, target, query = self._device, self._params, self._target.genome, found.query
        yield sequence_rows("queries", query)
        self._count(found.files, _BASES, query.lengths[:, None])
        self._sums["masked"] += found.masked
        self._note_crowded(found)
        if not len((alignments := found.alignments).scores):
            return
        files, sides = found.files_at(alignments.starts), (self._target, Side(query, self._files, found.files))
        best = one_to_one(device, target, query, alignments, files, params.min_score)
        if params.report == "best":
            tallies = tally(device, target, query, best.pieces.runs)
            scores = rescored(best.pieces, tallies, params.gap_open, params.gap_extend).scores
            # A whole segment keeps what the entropy rule made of its score.
            scores = np.where(best.pieces.pairs == alignments.pairs[best.parents], best.pieces.scores, scores)
            shown, flags = best.pieces._replace(scores=scores), np.ones_like(scores)
        else:
            shown, flags, tallies = alignments, np.bincount(best.parents, minlength=len(files)).clip(0, 1), None
        with device.beside(partial(self._measure, found, files, best, tallies, shown)) as variants:
            yield from alignment_rows(device, *sides, shown, flags, bool(params.keep_letters))
        yield from variants.result()

    def finish(self, emit: Emit) -> CompareSummary:
        target_bases, totals = int(self._target.genome.lengths.sum()), self._figures.sum(axis=0).tolist()
        genomes = [_genome(figures, target_bases, self._params.gapped) for figures in self._figures.tolist()]
        rows = [{"file": file, **genome} for file, genome in zip(self._files.to_pylist(), genomes, strict=True)]
        emit(GENOMES.name, pa.RecordBatch.from_pylist(rows, GENOMES.schema))
        if self._params.keep_variants:
            for own in self._variants.distances(np.array(["ani" in genome for genome in genomes])):
                emit(*own)
            self._warn_unrelated([row["file"] for row in rows if "ani" not in row])
        if self._first_crowded:
            self.warnings.append(
                f"skipped the weakest alignments in repeats deeper than max_depth={self._params.max_depth}: in "
                f"{self._sums['crowded']:,} windows of {WINDOW_BASES:,} bases on the queries' two strands, the first "
                f"from {self._first_crowded}"
            )
        return CompareSummary(
            alignments=self._sums["alignments"],
            target_bases=target_bases,
            query_bases=totals[_BASES],
            target_covered=_share(int(np.diff(self._covered, axis=0).sum()), target_bases),
            query_covered=_share(self._sums["query_covered"], totals[_BASES]) or 0,
            identity=_share(totals[_MATCHES], totals[_COLUMNS]),
            **{name: genomes[0].get(name) for name in ("ani", "snps", "indels") if len(genomes) == 1},
            target_masked=_share(self._targets.masked, target_bases),
            query_masked=_share(self._sums["masked"], totals[_BASES]),
        )

    def _measure(
        self, found: Found, files: Ints, best: OneToOne, tallies: Ints | None, shown: Alignments
    ) -> list[Rows]:
        """Add to the genomes' figures. Returns the rows of variants, if they are kept."""
        device, target, query, (pieces, parents, are_stray) = self._device, self._target.genome, found.query, best
        self._cover(query, shown)
        tallies = tally(device, target, query, pieces.runs) if tallies is None else tallies
        paired = sums_of(tallies, pieces.run_counts)[:, [MATCHES, MISMATCHES]]
        figures = [pieces.columns, pieces.ends - pieces.starts, paired[:, 0], paired * ~are_stray[:, None]]
        self._count(files[parents], _COLUMNS, np.column_stack(figures))
        if not self._params.gapped:
            return []
        calls = Calls.of(device, target, query, placed(target, query, found.alignments, files, best))
        self._count(found.files_at(calls.runs), _SNPS, calls.counts)
        return list(self._variants.add(calls, found)) if self._params.keep_variants else []

    def _count(self, files: Ints, first: int, figures: Ints) -> None:
        for column, values in enumerate(figures.T, first):
            self._figures[:, column] += np.bincount(files, values, len(self._figures)).astype(np.int64)

    def _cover(self, query: Strands, alignments: Alignments) -> None:
        starts, ends = alignments.starts, alignments.ends
        self._covered = unite(*np.append(self._covered, [starts[:, TARGET], ends[:, TARGET]], axis=1))
        covered = unite(*query.forward(starts[:, QUERY], ends[:, QUERY]))
        self._sums.update(alignments=len(starts), query_covered=int(np.diff(covered, axis=0).sum()))

    def _note_crowded(self, found: Found) -> None:
        self._sums["crowded"] += len(found.crowded)
        if len(found.crowded) and not self._first_crowded:
            first = found.query.locate(*[found.crowded.min(keepdims=True)] * 2)
            self._first_crowded = f"{first.starts[0]:,} of {found.query.names[first.records[0]].as_py()!r}"

    def _warn_unrelated(self, files: list[str]) -> None:
        if files:
            others = f" and {len(files) - 1:,} more" * (len(files) > 1)
            self.warnings.append(f"{files[0]}{others}: too little is like the targets to count SNPs or give distances")


def _genome(figures: list[int], target_bases: int, is_gapped: bool) -> dict[str, Any]:
    query, target = _share(figures[_QUERY_ALIGNED], figures[_BASES]), _share(figures[_TARGET_ALIGNED], target_bases)
    ani = _share(figures[_ANI_MATCHES], figures[_ANI_MATCHES] + figures[_ANI_MISMATCHES])
    is_related = (ani or 0) >= LEAST_ANI and max(query or 0, target or 0) >= LEAST_ALIGNED
    differences = {"ani": ani} | ({"snps": figures[_SNPS], "indels": figures[_INDELS]} if is_gapped else {})
    return {
        "query_aligned": query,
        "target_aligned": target,
        **(differences if is_related else {}),
    }


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 6) if whole else None


def _file_names(files: Sequence[Input]) -> pa.StringArray:
    """A name that comes again gets a number."""
    given, names = {file.name for file in files}, dict[str, None]()
    for file in files:
        numbered = (name for number in count(2) if (name := f"{file.name}|{number}") not in given and name not in names)
        names[next(numbered) if file.name in names else file.name] = None
    return pa.array(list(names), pa.string())
