"""Reads the queries, and finds out on the way which are mates."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property

from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Pipeline
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.mates.layouts import find_mates, glance
from workers.engine.input.mates.step_check import StepCheck
from workers.engine.input.qualities import OffsetCheck
from workers.engine.kinds.align.queries import QueryFiles
from workers.engine.kinds.align.spec import AlignParams


@dataclass
class QueryReader:
    pipeline: Pipeline[AlignParams]
    alphabet: Alphabet
    mates_strayed: bool = False

    @cached_property
    def files(self) -> QueryFiles:
        files = self.pipeline.job.inputs["queries"]
        openings = (glance(self.pipeline.reader(file, self.alphabet)) for file in files)
        return QueryFiles(find_mates([*openings]) if self.alphabet is Alphabet.NUCLEOTIDE else {}, len(files))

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
