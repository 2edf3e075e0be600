"""What a role takes, and which of that is on this host."""

import os
from collections.abc import Iterable, Mapping
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from seqwarp.errors import InputError
from seqwarp.files import File, Reference
from seqwarp.paths import StrPath, as_text, check_access, display_names, names_stored


class Local(NamedTuple):
    """A file to upload."""

    name: str
    content: Path | BinaryIO


Source = StrPath | File | Reference | tuple[str, bytes | BinaryIO] | Local
"""A path, a stored file or its id, a reference or its `name@version`, or a name with bytes or a binary stream."""
Sources = Source | Iterable[Source]


def sort_out(roles: Mapping[str, Sources]) -> dict[str, list[str | Local]]:
    """For each role, the server's names for what it has already, and the rest to upload."""
    given = {role: [*map(_understand, as_list(sources))] for role, sources in roles.items()}
    names = display_names(each for sources in given.values() for each in sources if isinstance(each, Path))
    return {
        role: [Local(names[each], each) if isinstance(each, Path) else each for each in sources]
        for role, sources in given.items()
    }


def as_list(sources: Sources | None) -> list[Source]:
    match sources:
        case None:
            return []
        case str() | os.PathLike() | File() | Reference() | Local():
            return [sources]
        case tuple((str(), content)) if isinstance(content, bytes) or hasattr(content, "read"):
            return [cast(Source, sources)]
        case tuple((str(), str(text))) if "\n" in text:  # not two paths, and refused for what it is
            return [cast(Source, sources)]
        case Iterable() if not isinstance(sources, bytes) and not hasattr(sources, "read"):
            return [*cast(Iterable[Source], sources)]
    return [cast(Source, sources)]


def with_folders(source: Source) -> Source:
    """A sample's file is known by its folders too, as in `barcode01/0.fastq`."""
    return Local(as_text(found), found) if isinstance(found := _understand(source), Path) else found


def _understand(source: Source) -> str | Path | Local:
    match source:
        case File():
            return source.id
        case Reference():
            return source.label
        case str() if names_stored(source):
            return source
        case str() | os.PathLike():
            return _readable(source)
        case Local():
            return source
        case (str(name), bytes(content)):
            return Local(name, BytesIO(content))
        case (str(name), stream) if hasattr(stream, "read") and stream.read(0) == b"":
            return Local(name, stream)
    raise InputError(f"{source!r:.60} is no file: give a path, a stored file, or (name, bytes or a binary stream)")


def _readable(path: StrPath) -> Path:
    check_access(path := Path(os.path.expanduser(path)), os.R_OK)  # noqa: PTH111, which raises for `~lock.fa`
    return path
