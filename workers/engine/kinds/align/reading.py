"""Reads the queries, and finds out on the way which are mates."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input
from workers.engine.contract.pipeline import Pipeline
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.mates import StepCheck, find_mates, opening_headers
from workers.engine.input.qualities import OffsetCheck
from workers.engine.kinds.align.queries import QueryFiles
from workers.engine.kinds.align.spec import AlignParams

_OPENING_BYTES = 4096


@dataclass
class QueryReader:
    pipeline: Pipeline[AlignParams]
    alphabet: Alphabet
    mates_strayed: bool = False

    @cached_property
    def files(self) -> QueryFiles:
        files = self.pipeline.job.inputs["queries"]
        layouts = find_mates([*map(self._opening, files)]) if self.alphabet is Alphabet.NUCLEOTIDE else {}
        return QueryFiles(layouts, len(files))

    def _opening(self, file: Input) -> list[bytes]:
        with closing(iter(replace(self.pipeline.reader(file, self.alphabet), chunk_bytes=_OPENING_BYTES))) as batches:
            return opening_headers(batches)

    def batches(self) -> Generator[Batch]:
        pipeline, params, files, number = self.pipeline, self.pipeline.params, self.files, 0
        by_quality, in_step = params.scoring == "quality", StepCheck(files.layouts)
        for index, file in enumerate(pipeline.job.inputs["queries"]):
            qualities = OffsetCheck(params.quality_offset) if by_quality or params.keep_letters else None
            files.begin(index, number)
            for batch in pipeline.read(pipeline.reader(file, self.alphabet, qualities)):
                if by_quality and batch.qualities is None:
                    raise InputError("scoring=quality needs queries in FASTQ", file.name)
                in_step.see(index, batch)
                number += len(batch)
                yield batch
            if (stray := in_step.first_stray_pair(index)) is not None:
                self.mates_strayed = True
                pipeline.warnings.append(
                    f"{file.name}: its first records are named as mates, but pair {stray + 1:,} has two names "
                    "or lacks a read, so SAM marks no pairs: if they are mates, put them back in step"
                )
