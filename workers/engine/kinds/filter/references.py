"""The references as a set of k-mers: resident if it fits, and else a part at a time."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

from workers.engine.algorithms import kmers
from workers.engine.algorithms.kmer_sets import building
from workers.engine.algorithms.kmer_sets.building import Part
from workers.engine.algorithms.kmers.interface import Kernels
from workers.engine.algorithms.kmers.packed import PackedReads
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Pipeline
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.parse.grammar import Format
from workers.engine.input.reader import AnyBatch, Reader
from workers.engine.kinds.filter.spec import FilterParams

_ROLE = "references"
_PACKED_SHARE = 1 / 6
"""Of the working memory. A human genome fits it on a card of 16 GB."""


class _Whole(NamedTuple):
    part: Part
    warnings: list[str]

    @property
    def nbytes(self) -> int:
        return self.part.kmers.nbytes


class _TooLargeError(Exception):
    pass


def parts(pipeline: Pipeline[FilterParams]) -> Generator[Part]:
    """Drop each before taking the next."""
    with closing(_build(pipeline)) as built:
        taken = list[Part]()

        def whole() -> _Whole:
            earlier = len(pipeline.warnings)
            taken.append(next(built))
            if not taken[0].is_last:
                raise _TooLargeError
            built.close()
            return _Whole(taken.pop(), pipeline.warnings[earlier:])

        try:
            part, warnings = pipeline.resident(_ROLE, pipeline.params.k, whole)
        except _TooLargeError:
            yield taken.pop()
            yield from built
        else:
            pipeline.warnings += warnings
            yield part


def _build(pipeline: Pipeline[FilterParams]) -> Generator[Part]:
    device, job, k = pipeline.device, pipeline.job, pipeline.params.k
    kernels: Kernels = device.kernels(kmers.__name__)
    if len(job.inputs[_ROLE]) > building.MAX_FILES:
        raise InputError(f"there are more than {building.MAX_FILES:,} reference files: join some of them")
    files, bases = [], 0
    with PackedReads(device, kernels.SEGMENT_ROWS, job.scratch, _PACKED_SHARE) as packed:
        for reader in pipeline.readers(_ROLE, Alphabet.NUCLEOTIDE, lambda: None):
            first = len(packed.segments)
            for rows in device.map(lambda batch: kernels.pack(device, batch.residues), _batches(pipeline, reader)):
                packed.add(rows)
                if bases + reader.bases > job.limits.max_genome_bases:
                    limit = job.limits.name("max_genome_bases")
                    raise InputError(
                        f"the references have more letters than the limit of {limit}: are the roles swapped?"
                    )
            packed.flush()
            files.append(packed.segments[first:])
            bases += reader.bases
        yield from building.parts(device, packed, files, k, lambda: pipeline.progress(0))


def _batches(pipeline: Pipeline[FilterParams], reader: Reader) -> Iterator[AnyBatch]:
    """A reference that no read can match must not pass for one that no read does."""
    k, name, short = pipeline.params.k, reader.file.name, 0
    for batch in pipeline.read_on_device(reader):
        short += int((batch.lengths < k).sum())
        yield batch
    if not reader.bases:
        raise InputError("the file holds no references", name)
    if short == reader.records:
        raise InputError(f"its references all have under {k} bases, so no read could match them: lower k", name)
    if reader.format == Format.FASTQ:
        pipeline.warnings.append(f"{name}: these references are reads: are the roles swapped?")
    if short:
        pipeline.warnings.append(
            f"{name}: {short:,} of its {reader.records:,} references have under {k} bases, so no read can match "
            "them: lower k to look for them"
        )
