"""A file of signatures, however it is kept.

The reader has it first. What the reader refuses, or would misread, is rewritten and read again.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input
from workers.engine.input.batch import Batch
from workers.engine.input.errors import in_file
from workers.engine.input.inflate.host import Inflated, inflate
from workers.engine.input.panels import lists, oligos
from workers.engine.input.panels.rewriting import Notation, rewrite
from workers.engine.input.parse.grammar import Format, Gaps
from workers.engine.input.reader import Reader

MAX_PANEL_BYTES = 32 << 20
"""Of a file that has to be rewritten."""
_TOO_LARGE = f"Tables and oligos may have up to {MAX_PANEL_BYTES >> 20} MiB: give them a file of their own"
_DOUBTFUL = f"{oligos.PASSES_FOR_BASES}|{lists.NAME_AMONG_BASES}"

Read = Callable[[Reader], list[Batch]]


class Panel(NamedTuple):
    batches: list[Batch]
    warnings: list[str]
    notation: Notation | None = None
    """None for a file that any role would read the same."""


def read_panel(reader: Reader, read: Read) -> Panel:
    """`reader` has not been read yet. `read` may be given copies of it first."""
    with suppress(InputError):
        strict = replace(reader, gaps=Gaps.REFUSE)  # a vendor's dash is no gap
        batches = read(strict)
        if any(batch.bases for batch in batches) and not (
            _is_doubtful(batches, strict.format, _DOUBTFUL) or _has_short_line(strict)
        ):
            return Panel(batches, strict.warnings)

    file = reader.file
    with in_file(file.name):
        content = _content(file)
        rewritten = None if content is None else rewrite(content)
    if content is None:
        return _read_large(reader, read)
    if rewritten is None:
        return Panel(read(reader), reader.warnings)
    text = rewritten.text.encode()
    reader = replace(reader, inflated=Inflated(memoryview(text), file.path.stat().st_size))
    batches = read(reader)
    warnings = [*reader.warnings, *(f"{file.name}: {warning}" for warning in rewritten.warnings)]
    return Panel(batches, warnings, rewritten.notation if text.split() != content.split() else None)


def _read_large(reader: Reader, read: Read) -> Panel:
    try:
        batches = read(reader)
    except InputError as error:
        hint = f". {_TOO_LARGE}" if reader.format == Format.BARE and error.line else ""
        raise InputError(error.cause + hint, error.file, error.line) from error
    if _is_doubtful(batches, reader.format, oligos.PASSES_FOR_BASES):
        raise InputError(f"some records look like names or like modified oligos. {_TOO_LARGE}", reader.file.name)
    return Panel(batches, reader.warnings)


def _is_doubtful(batches: list[Batch], form: Format, pattern: str) -> bool:
    if form == Format.BARE and any(lists.may_have_names(batch.lengths) for batch in batches):
        return True
    return form != Format.FASTQ and any(_has_oligo_with(pattern, batch) for batch in batches)


def _has_short_line(reader: Reader) -> bool:
    """The batches no longer show where lines ended."""
    content = _content(reader.file) if reader.format == Format.FASTA else None
    return bool(content and lists.SHORT_LINE_AMID_BASES.search(content))


def _has_oligo_with(pattern: str, batch: Batch) -> bool:
    short = batch.lengths <= oligos.MAX_OLIGO
    if not short.any():
        return False
    letters = batch.residues.tobytes()
    # Every pattern has an M or both cases, which are far quicker to look for.
    if b"M" not in letters and (batch.residues.max() < ord("a") or letters.islower()):
        return False
    buffers = [None, pa.py_buffer(np.ascontiguousarray(batch.offsets)), pa.py_buffer(letters)]
    records = pa.Array.from_buffers(pa.large_binary(), len(batch), buffers).filter(short)
    return bool(pc.any(pc.match_substring_regex(records, pattern)).as_py())


def _content(file: Input) -> bytes | None:
    """None if it is too large."""
    with file.path.open("rb") as opened, inflate(opened, 1) as stream:
        if stream:
            buffer = np.empty(MAX_PANEL_BYTES + 1, np.uint8).data
            content = bytes(buffer[: stream.fill(buffer)])
        else:
            content = opened.read(MAX_PANEL_BYTES + 1)
    return content if len(content) <= MAX_PANEL_BYTES else None
