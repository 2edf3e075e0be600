"""The files in a run folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from workers.engine.contract.errors import InputError

# An instrument's hundreds of thousands of images and base calls, and hidden folders such as snapshots.
_NO_READS_IN = re.compile(r".*/(?:Thumbnail_Images|L\d{3}/C\d+\.1|lost\+found|\.[^/]*)", re.DOTALL)


def files_under(top: Path, leaving_out: Path | None = None) -> Iterator[PurePosixPath]:
    """Relative to `top`, and empty if it is no folder. Links to folders are not followed."""
    if not os.path.isdir(top):  # noqa: PTH112, as Path.is_dir raises for a name that is too long
        return
    for parent, folders, files in os.walk(top, onerror=_refuse):
        inner = (Path(parent, name) for name in folders)
        folders[:] = (each.name for each in inner if each != leaving_out and not _NO_READS_IN.fullmatch(f"/{each}"))
        inside = PurePosixPath(parent).relative_to(top)
        yield from (inside / name for name in files)


def _refuse(error: OSError) -> None:
    """Passing over the folder could leave a sample without a lane, and nobody would know."""
    raise InputError(f"cannot look for reads in {error.filename!r}: {error.strerror}")
