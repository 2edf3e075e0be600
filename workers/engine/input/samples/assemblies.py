"""A folder of assemblies, which needs no sheet: each file is a sample."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from workers.engine.contract.errors import InputError
from workers.engine.input.samples.file_names import BAM, FASTQ, SEQUENCES, in_natural_order
from workers.engine.input.samples.sections import composed
from workers.engine.input.samples.sheet import Entry, Sample, Sheet

_TITLE = "assembly"


def sheet_of_assemblies(paths: Sequence[PurePosixPath]) -> Sheet | None:
    """None if there are reads too, beside which a FASTA file is more likely a reference than a sample."""
    paths = [path for path in paths if SEQUENCES.search(path.name) and not path.name.startswith(".")]
    if not paths or any(FASTQ.search(path.name) or BAM.search(path.name) for path in paths):
        return None
    samples: dict[str, Sample] = {}
    for path in sorted(paths, key=in_natural_order):
        if (id_ := composed(SEQUENCES.sub("", path.name))) in samples:
            raise InputError(
                f"{samples[id_].columns[_TITLE]} and {path} would both be the sample {id_!r}: give a sample sheet "
                f"with the columns sample and {_TITLE}"
            )
        samples[id_] = Sample(id_, None, [entry := Entry(0, id_, {_TITLE: str(path)})])
        samples[id_].add(entry)
    return Sheet([*samples.values()], titles=[_TITLE], file_titles=[_TITLE])
