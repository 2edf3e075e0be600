"""`kmers`: pack the reads onto the device, count them there, and keep only what the tables need."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workers.engine.algorithms import kmers
from workers.engine.algorithms.kmers.counting import Counter
from workers.engine.algorithms.kmers.interface import Kernels, Selection
from workers.engine.algorithms.kmers.packed import PackedReads
from workers.engine.algorithms.spectrum.genome import Genome, NoEstimateError, Sample
from workers.engine.algorithms.spectrum.spectrum import Peak, find_peak
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.jit import compiled
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.parse.grammar import Format
from workers.engine.input.qualities import DEFAULT_OFFSET, OffsetCheck
from workers.engine.input.reader import AnyBatch
from workers.engine.kinds.kmers import tables
from workers.engine.kinds.kmers.spec import HISTOGRAM, KEPT, TOP, KmersParams, KmersSummary

KEPT_BATCH_ROWS = 1 << 18
_MANY_READS, _SHORTEST_GENOMIC_K = 1000, 11
_UNKNOWN = ord("N")


class _Part(NamedTuple):
    histogram: pa.RecordBatch
    top: pa.RecordBatch
    windows: int
    kept: list[tuple[DeviceArray, DeviceArray]]


class KmersPipeline(Pipeline[KmersParams]):
    self_tests = (KmersParams(k=21, min_quality=20), KmersParams(k=41, keep_kmers=True, min_count=2))
    reading_share = 0.6

    def run(self, shard: range) -> Iterator[Rows]:
        device, params = self.device, self.params
        kernels: Kernels = device.kernels(kmers.__name__)
        with PackedReads(device, kernels.SEGMENT_ROWS, self.job.scratch) as reads:
            for reader in self.readers("reads", Alphabet.NUCLEOTIDE, self._qualities):
                for rows in device.map(partial(self._pack, kernels), self.read_on_device(reader)):
                    reads.add(rows)
                if reader.qualities and reader.records and reader.format != Format.FASTQ:
                    self.warnings.append(
                        f"{reader.file.name}: has no qualities, so min_quality skips none of its bases"
                    )
                yield totals(records=reader.records, bases=reader.bases)
            reads.flush()

            counter, counted = Counter(device, kernels, reads, Selection(params.k, params.canonical)), 0
            for part in counter.parts(self._reduce):
                yield Rows(HISTOGRAM.name, part.histogram)
                yield Rows(TOP.name, part.top)
                for batch in device.map(lambda kept: tables.spell(device, params.k, *kept), part.kept):
                    yield Rows(KEPT.name, batch)
                counted += part.windows
                self.progress(self.reading_share + (1 - self.reading_share) * counted / counter.total)
                del part  # the next pass needs its device memory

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

    def _reduce(self, keys: DeviceArray, counts: DeviceArray) -> _Part:
        histogram, top = tables.summarise(self.device, self.params.k, keys, counts)
        windows = int(histogram["count"].to_numpy() @ histogram["kmers"].to_numpy())
        if not self.params.keep_kmers:
            return _Part(histogram, top, windows, [])
        if self.params.min_count > 1:
            enough = self.device.xp.flatnonzero(counts >= self.params.min_count)
            keys, counts = keys.take(enough, axis=1), counts.take(enough)
        batches = (slice(start, start + KEPT_BATCH_ROWS) for start in range(0, len(counts), KEPT_BATCH_ROWS))
        return _Part(histogram, top, windows, [(keys[:, batch], counts[batch]) for batch in batches])

    def merge(self, rows: Iterator[Rows], emit: Emit) -> KmersSummary:
        histograms, tops = list[pa.RecordBatch](), list[pa.RecordBatch]()
        read = add_totals(rows, emit, {HISTOGRAM.name: histograms.append, TOP.name: tops.append})
        counts, kmers = tables.add_histograms(histograms)
        emit(HISTOGRAM.name, pa.record_batch([counts, kmers], schema=HISTOGRAM.schema))
        for batch in tables.most_frequent(tops):
            emit(TOP.name, batch)

        if read["records"] and not len(counts):
            self.warnings.append(f"no read has {self.params.k} countable bases in a row")
        peak = find_peak(counts, kmers)
        genome = self._genome(counts, kmers, peak, **read) if len(counts) else None
        return KmersSummary(
            **read,
            total=int(counts @ kmers),
            distinct=int(kmers.sum()),
            unique=int(kmers[counts == 1].sum()),
            max_count=int(counts.max(initial=0)),
            coverage_peak=peak.commonest if peak else None,
            genome_size=genome.size if genome else None,
            heterozygosity=genome.heterozygosity if genome else None,
        )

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
