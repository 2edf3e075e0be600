"""`filter`: look each read's windows up among the references' k-mers, and write the reads that are to be kept.

    files ──▶ mates in step ──▶ look up, decide, gather the kept ──▶ compress ──▶ write
                                └────── on the device ─────────┘     on the host's threads

All stages run at once. A set too large for the device comes in parts, and the reads are read once for each.
"""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from functools import cached_property, partial
from itertools import islice
from tempfile import TemporaryFile

from workers.engine.algorithms.kmer_sets.building import Part
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.mates.layouts import glance, is_second_mate
from workers.engine.input.mates.libraries import Library, find_libraries
from workers.engine.input.qualities import DEFAULT_OFFSET, OffsetCheck
from workers.engine.input.reader import AnyBatch
from workers.engine.input.stream import RecordStream
from workers.engine.kinds.filter import references
from workers.engine.kinds.filter.sieve import Sieve, Step, Verdicts
from workers.engine.kinds.filter.spec import FilterParams, FilterSummary
from workers.engine.kinds.filter.tally import Tally
from workers.engine.output.reads import bgzf

_STEPS_AHEAD = {"cuda": 5}
"""Enough to keep a card busy. Each holds its batches there."""
_NOTABLE_SHARE = 0.01
_CHANCE_MARGIN = 5
"""Windows that are found by chance come in runs, so some reads have several times the mean share."""


class FilterPipeline(Pipeline[FilterParams]):
    self_tests = (FilterParams(keep="matched"),)
    reading_share = 0  # how often the reads are read depends on the references

    def run(self, shard: range) -> Iterator[Rows]:
        device, job = self.device, self.job
        names, ahead = [file.name for file in job.inputs["reads"]], _STEPS_AHEAD.get(device.backend)
        tally = Tally(names, self._libraries, [file.name for file in job.inputs["references"]])
        with ExitStack() as stack:
            notes = None
            for part in stack.enter_context(closing(references.parts(self))):
                tally.reference_kmers += part.kmers.size
                if not part.is_last:
                    notes = notes or stack.enter_context(TemporaryFile(dir=job.scratch))
                sieve = Sieve(device, self.params, part, names, notes, job.scratch, spelling=job.write is not None)
                if part.is_last:
                    self._write(sieve, self._steps(part), ahead, tally)
                else:
                    list(device.map(sieve.note, self._steps(part), ahead))
                del part, sieve  # the next needs its memory
        yield from tally.rows()

    def _write(self, sieve: Sieve, steps: Generator[Step], ahead: int | None, tally: Tally) -> None:
        def decide(step: Step) -> tuple[Library, Verdicts | None]:
            return step.library, sieve.decide(step) if step.groups else None

        def texts() -> Generator[bgzf.Text]:
            with closing(self.device.map(decide, steps, ahead)) as decided:
                for library, verdicts in decided:
                    if verdicts:
                        tally.add(library, verdicts)
                    yield from verdicts.texts if verdicts else (bgzf.Text(file, None) for file in library.files)

        with closing(steps), closing(texts()) as kept, closing(bgzf.compress(self.device, kept)) as compressed:
            for file, content in compressed:
                if self.job.write:
                    self.job.write(file, content)

    @cached_property
    def _libraries(self) -> list[Library]:
        files = self.job.inputs["reads"]
        if self.params.mates == "none":
            return [Library((file,)) for file in range(len(files))]
        openings = [glance(self.reader(file, Alphabet.NUCLEOTIDE)) for file in files]
        libraries = find_libraries(openings)
        for file in (library.files[0] for library in libraries if not library.paired and len(files) > 1):
            if openings[file] and all(map(is_second_mate, openings[file])):
                self.warnings.append(
                    f"{files[file].name}: it holds second mates, but no other file starts with the same name, so "
                    "each of its reads was taken alone. If it has mates here, put them in step and filter again"
                )
        return libraries

    def _steps(self, part: Part) -> Generator[Step]:
        order, first = [file for library in self._libraries for file in library.files], 0
        # Qualities are only passed on, so any offset will do.
        readers = self.readers("reads", Alphabet.NUCLEOTIDE, partial(OffsetCheck, DEFAULT_OFFSET), order)
        for library in self._libraries:
            with ExitStack() as stack:
                own = [self.read_on_device(reader) for reader in islice(readers, len(library.files))]
                streams = [RecordStream[AnyBatch](stack.enter_context(closing(batches))) for batches in own]
                for groups in library.fragments(streams):
                    self.progress(part.before + (part.after - part.before) * self.share_read("reads"))
                    yield Step(library, groups, first)
                    first += groups[0].records // (1 + library.interleaved)
            yield Step(library, [], first)

    def merge(self, rows: Iterator[Rows], emit: Emit) -> FilterSummary:
        figures, params = add_totals(rows, emit), self.params
        reads, too_short = figures["reads"], figures["reads_too_short"]
        if too_short > _NOTABLE_SHARE * reads:
            fate = "kept" if params.keep == "unmatched" else "removed"
            self.warnings.append(
                f"{too_short:,} of {reads:,} reads are too short to match with k={params.k} and "
                f"min_kmers={params.min_kmers}, and were {fate} whatever their source: lower k to judge them"
            )
        by_chance = min(2 * figures["reference_kmers"] / 4**params.k, 1)
        if by_chance * _CHANCE_MARGIN > max(params.min_share, _NOTABLE_SHARE):
            self.warnings.append(
                f"the references have {by_chance:.1%} of all possible {params.k}-mers, so unrelated reads may match "
                "by chance: raise k"
            )
        return FilterSummary.model_validate(figures | {"share_kept": figures["reads_kept"] / reads if reads else None})
