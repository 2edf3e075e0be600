"""`kmers`: pack the reads onto the device, count them there, and keep only what the tables need."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workers.engine.algorithms import kmers
from workers.engine.algorithms.kmers.counting import Counter
from workers.engine.algorithms.kmers.interface import Kernels, Selection
from workers.engine.algorithms.kmers.packed import PackedReads
from workers.engine.algorithms.spectrum.genome import Genome, NoEstimateError, Sample
from workers.engine.algorithms.spectrum.spectrum import Peak, find_peak
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.jit import compiled
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.parse.grammar import Format
from workers.engine.input.qualities import DEFAULT_OFFSET, OffsetCheck
from workers.engine.input.reader import AnyBatch, Reader
from workers.engine.kinds.kmers import assembly, tables
from workers.engine.kinds.kmers.assembly import NoVerdictError, Verdict
from workers.engine.kinds.kmers.spec import COPIES, HISTOGRAM, KEPT, TOP, KmersParams, KmersSummary
from workers.engine.output.packed_kmers import unpacked

KEPT_BATCH_ROWS = 1 << 18
_PACKED_SHARE = 0.5
"""Of the working memory, for the reads and the assembly."""
_MANY_READS, _SHORTEST_GENOMIC_K = 1000, 11
_UNKNOWN = ord("N")


class _Part(NamedTuple):
    rows: list[Rows]
    windows: int
    kept: list[tuple[DeviceArray, DeviceArray]]


class KmersPipeline(Pipeline[KmersParams]):
    self_tests = (KmersParams(k=21, min_quality=20), KmersParams(k=41, keep_kmers=True, min_count=2))
    reading_share = 0.6

    def run(self, shard: range) -> Iterator[Rows]:
        device, params = self.device, self.params
        if self._has_assembly and not params.canonical:
            raise InputError("an assembly has one strand and reads have both, so leave canonical on to compare them")
        kernels: Kernels = device.kernels(kmers.__name__)
        with ExitStack() as stack:
            beside = [stack.enter_context(self._assembly(kernels))] if self._has_assembly else []
            share = _PACKED_SHARE - sum(each.device_bytes for each in beside) / device.working_memory
            reads = stack.enter_context(PackedReads(device, kernels.SEGMENT_ROWS, self.job.scratch, share))
            for reader in self.readers("reads", Alphabet.NUCLEOTIDE, self._qualities):
                self._add(kernels, reader, reads)
                if reader.qualities and reader.records and reader.format != Format.FASTQ:
                    self.warnings.append(
                        f"{reader.file.name}: has no qualities, so min_quality skips none of its bases"
                    )
                yield totals(records=reader.records, bases=reader.bases)
            reads.flush()

            counter = Counter(device, kernels, reads, Selection(params.k, params.canonical), beside=beside)
            counted = 0
            for part in counter.parts(partial(self._reduce, kernels)):
                yield from part.rows
                for batch in device.map(self._kept_rows, part.kept):
                    yield Rows(KEPT.name, batch)
                counted += part.windows
                self.progress(self.reading_share + (1 - self.reading_share) * counted / counter.total)
                del part  # the next pass needs its device memory

    @property
    def _has_assembly(self) -> bool:
        return "assembly" in self.job.inputs

    @contextmanager
    def _assembly(self, kernels: Kernels) -> Iterator[PackedReads]:
        with PackedReads(self.device, kernels.SEGMENT_ROWS, self.job.scratch, _PACKED_SHARE / 4) as packed:
            for reader in self.readers("assembly", Alphabet.NUCLEOTIDE, lambda: None):
                self._add(kernels, reader, packed)
            packed.flush()
            yield packed

    def _add(self, kernels: Kernels, reader: Reader, packed: PackedReads) -> None:
        for rows in self.device.map(partial(self._pack, kernels), self.read_on_device(reader)):
            packed.add(rows)

    def _qualities(self) -> OffsetCheck | None:
        return OffsetCheck(self.params.quality_offset) if self.params.min_quality else None

    def _pack(self, kernels: Kernels, batch: AnyBatch) -> DeviceArray:
        if batch.qualities is None:
            return kernels.pack(self.device, batch.residues)
        least = self.params.min_quality + (self.params.quality_offset or DEFAULT_OFFSET)
        if isinstance(batch, Batch):
            masked = self.device.staging.take(len(batch.residues))
            _mask(batch.residues, batch.qualities, least, masked)
        else:
            masked = self.device.xp.where(batch.qualities >= least, batch.residues, np.uint8(_UNKNOWN))
        return kernels.pack(self.device, masked)

    def _reduce(self, kernels: Kernels, keys: DeviceArray, counts: DeviceArray, *assembled: DeviceArray) -> _Part:
        rows, windows = list[Rows](), 0
        if len(counts):
            seen, kmers = tables.histogram(self.device, kernels, counts)
            places = tables.top_places(self.device, counts, seen, kmers)
            top = unpacked(
                tables.packed_rows(self.device, self.params.k, keys.take(places, axis=1), counts.take(places))
            )
            rows += Rows(HISTOGRAM.name, pa.record_batch([seen, kmers], schema=HISTOGRAM.schema)), Rows(TOP.name, top)
            windows += int(seen @ kmers)
        if assembled and assembled[0].size:
            copies, figures = assembly.compare(self.device, keys, counts, *assembled)
            rows += Rows(COPIES.name, copies), totals(**figures)
            windows += figures["assembly_total"]
        if not self.params.keep_kmers:
            return _Part(rows, windows, [])
        if self.params.min_count > 1:
            enough = self.device.xp.flatnonzero(counts >= self.params.min_count)
            keys, counts = keys.take(enough, axis=1), counts.take(enough)
        batches = (slice(start, start + KEPT_BATCH_ROWS) for start in range(0, len(counts), KEPT_BATCH_ROWS))
        return _Part(rows, windows, [(keys[:, batch], counts[batch]) for batch in batches])

    def _kept_rows(self, kept: tuple[DeviceArray, DeviceArray]) -> pa.RecordBatch:
        rows = tables.packed_rows(self.device, self.params.k, *kept)
        return rows if self.job.takes_packed else unpacked(rows)

    def merge(self, rows: Iterator[Rows], emit: Emit) -> KmersSummary:
        histograms, tops, copies = (list[pa.RecordBatch]() for _ in range(3))
        takers = {HISTOGRAM.name: histograms.append, TOP.name: tops.append, COPIES.name: copies.append}
        read = add_totals(rows, emit, takers)
        assembled = read.pop("assembly_total", 0), read.pop("assembly_only", 0)
        counts, kmers = tables.add_histograms(histograms)
        emit(HISTOGRAM.name, pa.record_batch([counts, kmers], schema=HISTOGRAM.schema))
        for batch in tables.most_frequent(tops):
            emit(TOP.name, batch)

        if read["records"] and not len(counts):
            self.warnings.append(f"no read has {self.params.k} countable bases in a row")
        peak = find_peak(counts, kmers)
        genome = self._genome(counts, kmers, peak, **read) if len(counts) else None
        judged = {}
        if self._has_assembly:
            emit(COPIES.name, spectrum := assembly.copy_spectrum(copies, counts, kmers))
            judged = self._judge(Verdict(spectrum, peak, self.params.k, *assembled)) if len(counts) else {}
        return KmersSummary(
            **judged,
            **read,
            total=int(counts @ kmers),
            distinct=int(kmers.sum()),
            unique=int(kmers[counts == 1].sum()),
            max_count=int(counts.max(initial=0)),
            coverage_peak=peak.commonest if peak else None,
            genome_size=genome.size if genome else None,
            heterozygosity=genome.heterozygosity if genome else None,
        )

    def _judge(self, verdict: Verdict) -> dict[str, Any]:
        if not verdict.total:
            raise InputError(f"the assembly has no {self.params.k} countable bases in a row")
        figures: dict[str, Any] = {"assembly_only": verdict.only}
        unknown = defaultdict[str, list[str]](list)
        for name, figure in ("qv", verdict.qv), ("completeness", verdict.completeness):
            try:
                figures[name] = figure()
            except NoVerdictError as error:
                unknown[str(error)].append(name)
        for reason, names in unknown.items():
            self.warnings.append(f"{' and '.join(names)} {'are' if names[1:] else 'is'} unknown, because {reason}")
        return figures

    def _genome(self, counts: Ints, kmers: Ints, peak: Peak | None, records: int, bases: int) -> Genome | None:
        if not peak:
            if records < _MANY_READS or self.params.k < _SHORTEST_GENOMIC_K:
                return None  # nobody would expect a size
            reason = "the k-mers have no coverage peak, which takes whole-genome reads at about 10x or more"
        elif not self.params.canonical:
            reason = "each strand's k-mers were counted apart: leave canonical on"
        else:
            try:
                return Sample(counts, kmers, peak, self.params.k, bases / records).genome()
            except NoEstimateError as error:
                reason = str(error)
        self.warnings.append(f"genome_size and heterozygosity are unknown, because {reason}")
        return None


@compiled
def _mask(residues: Bytes, qualities: Bytes, least: int, masked: Bytes) -> None:
    for i in range(len(residues)):
        masked[i] = residues[i] if qualities[i] >= least else _UNKNOWN
