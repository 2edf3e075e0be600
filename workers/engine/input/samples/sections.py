"""A sheet's bytes as rows of cells, under their `[headings]`."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from workers.engine.contract.errors import InputError
from workers.engine.input.samples.columns import ID_KEYS, LESSER_ID_KEYS
from workers.engine.input.spreadsheets import decode, is_workbook, worksheets

_HEADING = re.compile(r"\[ *(\w+) *\]")
_USUAL_HEADING = re.compile(r"\[(?:header|reads|samples|runvalues|\w*(?:data|settings))\]", re.I)
"""These are headings whatever stands beside them."""
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(self.cells[0])


Sections = dict[str, list[Row]]
"""By heading, in lower case. Rows before any heading are under the empty name."""


def composed(text: str) -> str:
    """macOS writes `é` as two characters, in file names too."""
    return unicodedata.normalize("NFC", text)


def read_sections(content: bytes) -> dict[str, Sections]:
    """For each worksheet. Text is one, without a name."""
    if is_workbook(content):
        return {name: _grouped(enumerate(rows, 1)) for name, rows in worksheets(content).items()}
    return {"": _grouped(_split(decode(content)))}


def _grouped(numbered: Iterable[tuple[int, list[str]]]) -> Sections:
    sections: Sections = {"": []}
    rows = sections[""]
    for line, raw in numbered:
        cells = [composed(cell.strip()) for cell in raw]
        if not (filled := [*filter(None, cells)]) or filled[0].startswith("```"):  # as pasted from a chat or a wiki
            continue
        if (heading := _HEADING.fullmatch(filled[0])) and (len(filled) == 1 or _USUAL_HEADING.fullmatch(filled[0])):
            rows = sections.setdefault(heading[1].lower(), [])
        else:
            rows.append(Row(line, cells))
    return sections


def _split(text: str) -> Iterator[tuple[int, list[str]]]:
    start = 1

    def lines() -> Iterator[str]:
        """A comment's quotation marks need not pair up."""
        for number, line in enumerate(io.StringIO(text, newline=""), 1):
            yield line.replace('"', "") if number == start and line.startswith("#") else line

    reader = csv.reader(lines(), delimiter=_delimiter(text), skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"a quotation mark is misplaced or not closed ({error})", line=start) from None


def _delimiter(text: str) -> str:
    """The one beside the title of the id column."""
    for keys in (ID_KEYS, LESSER_ID_KEYS):
        title = '[ \xa0"#]{0,9}(?:' + "|".join("[ _.-]?".join(key) for key in keys) + ')[ \xa0"]{0,99}'
        if found := re.search(rf"(?:^|\r){title}([,;\t|])|([,;\t|]){title}(?:\2|\r|$)", text, re.I | re.M):
            return found[1] or found[2]
    return ","
