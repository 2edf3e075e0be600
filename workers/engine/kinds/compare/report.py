"""From whole genomes' alignments to `compare`'s tables and summary."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from threading import Lock
from typing import Any, cast

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.columns import rescored, tally
from workers.engine.algorithms.seeds.depth import WINDOW_BASES
from workers.engine.algorithms.seeds.interface import QUERY, TARGET
from workers.engine.algorithms.variants.anchoring import anchored
from workers.engine.algorithms.variants.calling import Calls
from workers.engine.algorithms.variants.closeness import Counts, count_bases, count_columns, count_variants, share
from workers.engine.algorithms.variants.distances import distances
from workers.engine.algorithms.variants.listing import Isolate, isolates, listed
from workers.engine.algorithms.variants.misplaced import misplaced
from workers.engine.algorithms.variants.one_to_one import OneToOne, one_to_one
from workers.engine.algorithms.variants.placing import placed
from workers.engine.contract.job import Input, Job
from workers.engine.contract.pipeline import Emit, Rows
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.spans import unite
from workers.engine.kinds.compare.found import Found
from workers.engine.kinds.compare.genomes import Targets
from workers.engine.kinds.compare.rows import Side, alignment_rows, region_rows, sequence_rows, variant_rows
from workers.engine.kinds.compare.spec import DISTANCES, GENOMES, CompareParams, CompareSummary
from workers.engine.output.rows import picked, table_rows

_PARTIAL_SHARE = 0.75
_LEAST_SHARED_CODES = 1 << 20
"""With fewer, two threads would only take turns."""


class Report:
    """Threads may `add` different genomes at once."""

    def __init__(self, job: Job, device: Device, targets: Targets) -> None:
        self._device, self._params = device, cast(CompareParams, job.params)
        self._targets, self._files = targets, _file_names(job.inputs["queries"])
        self._target = Side(targets.index.genome, _file_names(job.inputs["targets"]), targets.files)
        self._counts, self._sums = np.zeros((len(self._files), len(Counts._fields)), np.int64), Counter[str]()
        self._isolates = [Isolate.empty()] * len(self._files)
        self._covered, self._crowded, self._lock = np.empty((2, 0), np.int64), dict[int, str](), Lock()
        self.warnings: list[str] = []

    def add(self, found: Found) -> Iterator[Rows]:
        device, params, target, query = self._device, self._params, self._target.genome, found.query
        yield sequence_rows("queries", query)
        counts = count_bases(len(self._files), found.files, query.lengths)
        self._add(counts, masked=found.masked, crowded=len(found.crowded))
        if len(found.crowded):
            first = query.locate(*[found.crowded.min(keepdims=True)] * 2)
            self._crowded[found.units.start] = f"{first.starts[0]:,} of {query.names[first.records[0]].as_py()!r}"
        if not len((alignments := found.alignments).scores):
            return
        files, queries = found.files_at(alignments.starts), Side(query, self._files, found.files)
        best = one_to_one(device, target, query, alignments, files, params.min_score)
        if params.report == "best":
            tallies = tally(device, target, query, best.pieces.runs)
            scores = rescored(best.pieces, tallies, params.gap_open, params.gap_extend).scores
            # A whole segment keeps what the entropy rule made of its score.
            scores = np.where(best.pieces.pairs == alignments.pairs[best.parents], best.pieces.scores, scores)
            shown, flags = best.pieces._replace(scores=scores), np.ones_like(scores)
        else:
            shown, flags, tallies = alignments, np.bincount(best.parents, minlength=len(files)).clip(0, 1), None
        rows = partial(alignment_rows, device, self._target, queries, shown, flags, bool(params.keep_letters))
        measure = partial(self._measure, found, queries, files, best, tallies, shown)
        if len(query.codes) < _LEAST_SHARED_CODES:
            yield from chain(rows(), measure())
            return
        with device.beside(measure) as variants:
            yield from rows()
        yield from variants.result()

    def finish(self, emit: Emit) -> CompareSummary:
        target_bases, total = int(self._target.genome.lengths.sum()), Counts(*self._counts.sum(axis=0).tolist())
        genomes = [self._genome(Counts(*own), target_bases) for own in self._counts.tolist()]
        rows = [{"file": file, **genome} for file, genome in zip(self._files.to_pylist(), genomes, strict=True)]
        emit(GENOMES.name, pa.RecordBatch.from_pylist(rows, GENOMES.schema))
        for own in self._distances(rows) if self._params.keep_variants else ():
            emit(*own)
        if self._crowded:
            self.warnings.append(
                f"skipped the weakest alignments in repeats deeper than max_depth={self._params.max_depth}: in "
                f"{self._sums['crowded']:,} windows of {WINDOW_BASES:,} bases on the queries' two strands, the first "
                f"from {self._crowded[min(self._crowded)]}"
            )
        return CompareSummary(
            alignments=self._sums["alignments"],
            target_bases=target_bases,
            query_bases=total.bases,
            target_covered=share(int(np.diff(self._covered, axis=0).sum()), target_bases),
            query_covered=share(self._sums["query_covered"], total.bases) or 0,
            identity=share(total.matches, total.columns),
            **{name: genomes[0].get(name) for name in ("ani", "snps", "indels") if len(genomes) == 1},
            target_masked=share(self._targets.masked, target_bases),
            query_masked=share(self._sums["masked"], total.bases),
        )

    def _measure(
        self, found: Found, queries: Side, files: Ints, best: OneToOne, tallies: Ints | None, shown: Alignments
    ) -> Iterable[Rows]:
        """Add to the genomes' counts. Returns the rows of variants, if they are kept."""
        device, target, query, starts, ends = self._device, self._target.genome, found.query, shown.starts, shown.ends
        with self._lock:
            self._covered = unite(*np.append(self._covered, [starts[:, TARGET], ends[:, TARGET]], axis=1))
        covered = int(np.diff(unite(*query.forward(starts[:, QUERY], ends[:, QUERY])), axis=0).sum())
        tallies = tally(device, target, query, best.pieces.runs) if tallies is None else tallies
        counts = count_columns(len(self._files), files[best.parents], best, tallies)
        self._add(counts, alignments=len(starts), query_covered=covered)
        if not self._params.gapped:
            return ()
        parts = placed(target, query, found.alignments, files, best)
        calls = Calls.of(device, target, query, anchored(device, target, query, found.alignments, parts))
        self._add(count_variants(len(self._files), found.files_at(calls.runs), calls.counts))
        if not self._params.keep_variants:
            return ()
        variants, regions, copies = listed(device, calls, found.files)
        for file, isolate in isolates(query, found.files, variants, regions, copies):
            self._isolates[file] = isolate
        batches = device.map(partial(variant_rows, target, queries), variants.batches())
        return chain(*batches, region_rows(target, self._files, regions))

    def _add(self, counts: Ints, **sums: int) -> None:
        with self._lock:
            self._counts += counts
            self._sums.update(sums)

    def _genome(self, counts: Counts, target_bases: int) -> dict[str, Any]:
        ani = counts.ani(target_bases)
        return {
            "ani": ani,
            "query_aligned": share(counts.query_aligned, counts.bases),
            "target_aligned": share(counts.target_aligned, target_bases),
            **({"snps": counts.snps, "indels": counts.indels} if ani and self._params.gapped else {}),
        }

    def _distances(self, genomes: list[dict[str, Any]]) -> Iterable[Rows]:
        if unrelated := [genome["file"] for genome in genomes if not genome["ani"]]:
            self._warn(unrelated, "too little is like the targets to count SNPs or give distances")
        genotypes = [own.genotype for own in self._isolates]
        known = [int(np.diff(own.covered)[::2].sum()) for own in genotypes]
        least = _PARTIAL_SHARE * max(known)
        if few := [own["file"] for own, bases in zip(genomes, known, strict=True) if own["ani"] and bases < least]:
            self._warn(
                few,
                f"the regions cover under {_PARTIAL_SHARE:.0%} of what another file's do, so the distances are "
                "too low. Check the assembly, or if these are reads, assemble them first",
            )
        left_out = misplaced(self._device, self._target.genome, self._isolates)
        snps, compared = (counts - left_out for counts in distances(self._device, genotypes))
        (a, b), are_related = np.triu_indices(len(genomes), 1), np.array([bool(own["ani"]) for own in genomes])
        snps = pa.array(snps, mask=~(are_related[a] & are_related[b] & (compared > 0)))
        names = {"file_a": picked(self._files, a), "file_b": picked(self._files, b)}
        return table_rows(DISTANCES, {**names, "snps": snps, "compared": compared})

    def _warn(self, files: list[str], warning: str) -> None:
        self.warnings.append(files[0] + f" and {len(files) - 1:,} more" * (len(files) > 1) + f": {warning}")


def _file_names(files: Sequence[Input]) -> pa.StringArray:
    """A name that comes again gets a number."""
    given, names = {file.name for file in files}, dict[str, None]()
    for file in files:
        numbered = (name for number in count(2) if (name := f"{file.name}|{number}") not in given and name not in names)
        names[next(numbered) if file.name in names else file.name] = None
    return pa.array(list(names), pa.string())
