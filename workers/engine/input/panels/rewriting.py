"""A workbook, a table or a list of oligos, as plain FASTA or lines."""

import re
from typing import Literal, NamedTuple

from workers.engine.contract.errors import InputError
from workers.engine.input import spreadsheets
from workers.engine.input.panels import lists, tables
from workers.engine.input.panels.columns import may_be_sequence
from workers.engine.input.panels.rows import (
    NO_SEQUENCES,
    OPENING_ROWS,
    Row,
    delimiter_of,
    has_content,
    has_sequences,
    split,
)
from workers.engine.input.parse.grammar import Format
from workers.engine.input.parse.sniff import HEAD_BYTES, sniff

_UTF16 = (b"\xff\xfe", b"\xfe\xff")

Notation = Literal["table", "oligos"]


class Rewritten(NamedTuple):
    text: str
    notation: Notation
    warnings: list[str]


def rewrite(content: bytes) -> Rewritten | None:
    """None for a format that has no notation, and so is the reader's alone."""
    if spreadsheets.is_workbook(content):
        return _from_rows(_worksheet(content))
    if not content.startswith(_UTF16):
        opening = sniff(content[:HEAD_BYTES])
        if opening.format not in (Format.FASTA, Format.BARE) or opening.headless:
            return None
        if (zero := content.find(0)) >= 0:
            cause = "the text holds a zero byte, so the file is corrupt: save or copy it again"
            raise InputError(cause, line=len(content[: zero + 1].splitlines()))
    lines = re.split(r"\r\n?|\n", spreadsheets.decode(content))
    filled = [*filter(has_content, lines)]
    headers = [*map(lists.is_header, filled)]
    if not any(headers) or all(headers[1:]):  # a table's names may have been given their '>' already
        if delimiter := delimiter_of(lines):
            return _from_rows(split(lines, delimiter))
        if (
            filled
            and not any(headers)
            and not any(line.strip().isalpha() or may_be_sequence(line) for line in filled[:OPENING_ROWS])
        ):
            raise InputError(NO_SEQUENCES)
    return _from_list(lines)


def _from_rows(rows: list[Row]) -> Rewritten:
    if any(len([*filter(str.strip, row.cells)]) > 1 and not row.is_comment for row in rows):
        fasta, warnings = tables.read_table(rows)
        return Rewritten(fasta, "table", warnings)
    cells = {row.line: " ".join(" ".join(row.cells).split()) for row in rows}
    return _from_list([cells.get(line, "") for line in range(1, max(cells, default=0) + 1)])


def _from_list(lines: list[str]) -> Rewritten:
    first = next(filter(has_content, lines), "")
    return Rewritten((lists.rewrite_fasta if lists.is_header(first) else lists.rewrite_lines)(lines), "oligos", [])


def _worksheet(content: bytes) -> list[Row]:
    """The one that has sequences."""
    try:
        found = spreadsheets.worksheets(content)
    except InputError as error:
        others = "If it is a ZIP archive, unpack it; if a Word document, save it as text"
        raise InputError(f"{error.cause}. {others}") from error
    sheets = {name: [Row(line, cells) for line, cells in enumerate(rows, 1)] for name, rows in found.items()}
    wanted = [name for name, rows in sheets.items() if len(sheets) == 1 or has_sequences(rows)]
    if not wanted:
        raise InputError(NO_SEQUENCES)
    if len(wanted) > 1:
        names = ", ".join(map(repr, wanted))
        raise InputError(f"several worksheets have sequences ({names}): save each that is meant as a file of its own")
    return sheets[wanted[0]]
