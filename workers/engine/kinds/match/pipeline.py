"""`match`: index the signatures once, then stream each sample file past the index."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial

import numpy as np

from workers.engine.algorithms.patterns.circles import Text
from workers.engine.algorithms.patterns.facing import Pairing, Pairs
from workers.engine.algorithms.patterns.hits import Hits
from workers.engine.algorithms.patterns.scanner import Scanner
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch, concatenate
from workers.engine.input.names import StreamedNames, told_apart
from workers.engine.input.panels.reading import read_panel
from workers.engine.input.parse.grammar import Format
from workers.engine.input.qualities import DEFAULT_OFFSET, OffsetCheck
from workers.engine.input.reader import Reader
from workers.engine.input.topology import says_circular
from workers.engine.kinds.match.amplicons import amplicon_rows, in_batches
from workers.engine.kinds.match.rows import Found, in_groups, match_rows
from workers.engine.kinds.match.signatures import Signatures
from workers.engine.kinds.match.spec import COUNTS, MatchParams, MatchSummary
from workers.engine.kinds.match.tally import FileTally, Tally


class MatchPipeline(Pipeline[MatchParams]):
    self_tests = (
        MatchParams(report="best", mismatches=1),
        MatchParams(report="first", max_unknown=1),
        MatchParams(edits=7, circular=True, max_amplicon=100),
    )

    def run(self, shard: range) -> Iterator[Rows]:
        self.warnings += self._signatures.warnings
        tally = Tally(self._signatures)
        for reader in self.readers("samples", Alphabet.NUCLEOTIDE, partial(OffsetCheck, self.params.quality_offset)):
            yield from self._scan(reader, tally)
        tally.check()
        self.warnings += tally.warnings()
        yield from (Rows(COUNTS.name, batch) for batch in tally.counts())
        yield totals(**tally.figures())
        if self.params.max_amplicon:
            yield totals(amplicons=0)

    def _scan(self, reader: Reader, tally: Tally) -> Iterator[Rows]:
        names, offset = self._signatures.names, self.params.quality_offset or DEFAULT_OFFSET
        file = FileTally(reader.file.name, len(names))

        def build(item: list[Found] | Pairs) -> tuple[Hits | None, Iterable[Rows]]:
            if isinstance(item, list):
                return match_rows(item, names, file.name, offset)
            rows = amplicon_rows(self.device, item, names, file.name)
            return None, [*rows, totals(amplicons=len(item.forward.starts))]

        for hits, rows in self.device.map(build, in_groups(self._search(self._texts(reader, file)))):
            yield from rows
            if hits:
                file.add(hits)
        tally.add(file)
        yield totals(samples=reader.records, bases=reader.bases)

    def _search(self, texts: Iterable[Text]) -> Iterator[Found | Pairs]:
        if not self.params.max_amplicon:
            matches = self._scanner.scan(texts, Found.in_text)
            yield from _without_repeats(matches) if self.params.report == "first" else matches
            return
        pairing = Pairing(self.params.max_amplicon)
        for found, text, hits in self._scanner.scan(texts, lambda *span: (Found.in_text(*span), *span)):
            yield found
            yield from in_batches(pairing.add(text, hits))
        yield from in_batches(pairing.finish())

    def _texts(self, reader: Reader, file: FileTally) -> Iterator[Text]:
        named, circular = StreamedNames(), self.params.circular
        for batch in self.read(reader) if circular else self.read_on_device(reader):
            if file.longest_record < self._signatures.search.reach.longest:  # beyond that it changes nothing
                file.longest_record = max(file.longest_record, int(batch.lengths.max()))
            if not isinstance(batch, Batch) or not (circular or reader.format == Format.FASTA):
                yield Text(batch)
                continue
            circles = np.full(len(batch), bool(circular))
            if reader.format == Format.FASTA:
                circles = says_circular(batch.header_lines) if circular is None else circles
                batch = named(batch)
            yield self._scanner.unroll(batch, circles, self.params.max_amplicon or 0) if circles.any() else Text(batch)

    def merge(self, rows: Iterator[Rows], emit: Emit) -> MatchSummary:
        summary, longest = MatchSummary(**add_totals(rows, emit)), self.params.max_amplicon or 0
        if summary.matches and not summary.amplicons and summary.bases < longest * summary.samples:
            self.warnings.append(
                f"an amplicon must lie within one sample record, and those have {summary.bases // summary.samples:,} "
                "bases on average, so longer ones may have been missed: look in an assembly or in long reads"
            )
        return summary

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self.device, self._signatures.search, self.params.report)

    @cached_property
    def _signatures(self) -> Signatures:
        variant = self.params.strand, self.params.mismatches, self.params.edits, self.params.max_unknown
        return self.resident("signatures", variant, self._load_signatures)

    def _load_signatures(self) -> Signatures:
        def read(reader: Reader) -> list[Batch]:
            return self.hold("signatures", self.read(reader))

        warnings = list[str]()

        def every_batch() -> Iterator[Batch]:
            for file in self.job.inputs["signatures"]:
                panel = read_panel(self.reader(file, Alphabet.NUCLEOTIDE), read)
                if not any(batch.bases for batch in panel.batches):
                    raise InputError("the file holds no signatures", file.name)
                warnings.extend(panel.warnings)
                yield from panel.batches

        batches = self.hold("signatures", every_batch())
        self.warnings.clear()  # a file may have been read twice, and only its last warnings hold
        return Signatures.build(self.device, concatenate(told_apart(batches)), self.params, warnings)


def _without_repeats(matches: Iterable[Found]) -> Iterator[Found]:
    """For `report=first`: a long record is scanned in spans, and each has its own first matches."""
    record, seen = -1, np.empty(0, np.int64)
    for found in matches:
        if found.hits.records[0] == record:
            found = found.filter((found.hits.records != record) | ~np.isin(found.hits.queries, seen))
        if len(records := found.hits.records):
            if records[-1] != record:
                record, seen = records[-1], seen[:0]
            seen = np.append(seen, found.hits.queries[records == record])
            yield found
