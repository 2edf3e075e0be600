"""Lines of text as a table's rows, by whichever separator sets its sequences apart."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from workers.engine.contract.errors import InputError
from workers.engine.input.panels import oligos
from workers.engine.input.panels.columns import as_bases, is_sequence_title, may_be_sequence, resembles_sequence

_DELIMITERS = "\t,;|:="
_BLANKS = " "
OPENING_ROWS = 500
"""A table's sequences start within so many."""
_TELLING_CHARACTERS = 10_000
NO_SEQUENCES = (
    "no sequences were found: give FASTA, or a table with a name and a sequence in each row. "
    "For a BED file of coordinates alone, `bedtools getfasta` gives the FASTA"
)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", ";"))


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", ";"))


def has_content(line: str) -> bool:
    return bool(line.strip()) and not is_comment(line)


def delimiter_of(lines: Iterable[str]) -> str | None:
    """The one that sets the most sequences apart. None if each line is one cell."""
    filled = (line[:_TELLING_CHARACTERS] for line in lines if line.strip() and not line.lstrip().startswith("#"))
    opening = islice(filled, OPENING_ROWS)
    divided = [line for line in opening if "\t" in line.strip() or _opens_with_name(line) or not as_bases(line)]

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [_words(line) if delimiter == _BLANKS else line.split(delimiter) for line in divided]
        # A comment may open with a semicolon, and hold a sequence.
        rows = [[cell.strip(' "') for cell in row] for row in rows if len(row) > 1 + is_comment(delimiter.join(row))]
        sure = sum(any(len(as_bases(tag_and_oligo(cell)[1])) >= 4 for cell in row) for row in rows)
        return sure, sum(any(map(may_be_sequence, row)) for row in rows)

    if max(merits := [*map(merit, _DELIMITERS)]) > (0, 0):
        return _DELIMITERS[merits.index(max(merits))]
    named = [line for line in divided if not is_comment(line) and len(words := _words(line)) > 1 and _is_named(words)]
    return _BLANKS if named else None


def tag_and_oligo(cell: str) -> tuple[str, str]:
    """Papers write `F: ACGT` in a cell."""
    tagged = re.fullmatch(r"([A-Za-z]{1,9}) ?:\s*(.+)", cell, re.DOTALL)
    return (tagged[1], tagged[2]) if tagged else ("", cell)


def _words(line: str) -> list[str]:
    """An oligo that has its ends marked may have blanks in it."""
    return re.findall(r"(?<!\S)[53]'.{,500}[53]'(?!\S)|\S+", oligos.plainly(line))


def _opens_with_name(line: str) -> bool:
    """Such as `ackA` or `R`, which could be read as bases."""
    opening = re.match(r"\s*([A-Za-z]{1,8})\s+[A-Za-z]{12}", line)
    return bool(opening and not re.fullmatch("[ACGTN]{2,}|[acgtn]{2,}", opening[1]))


def _is_named(words: list[str]) -> bool:
    return not resembles_sequence(words[0]) and any(len(as_bases(word)) >= 6 for word in words[1:])


def split(lines: Sequence[str], delimiter: str) -> list[Row]:
    if delimiter == _BLANKS:
        return [_row_of_words(number, line) for number, line in enumerate(lines, 1) if not is_comment(line)]
    places = _sequence_places(lines) if delimiter == ";" else None

    def uncommented(line: str) -> str:
        if not is_comment(line) or (places is not None and _has_empty_first_cell(line, places)):
            return line + "\n"
        return "#" + line.lstrip()[1:].replace('"', "") + "\n"  # a quote in a comment opens no cell

    reader, rows, line = csv.reader(map(uncommented, lines), delimiter=delimiter, skipinitialspace=True), [], 1
    try:
        for cells in reader:
            if reader.line_num > line and any(_has_rows(cell, delimiter) for cell in cells):
                raise InputError("a quote is not closed, and takes in the rows below it: close or delete it", line=line)
            rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        cause = "a cell is too long, or a quote is not closed: give long sequences as FASTA"
        raise InputError(cause, line=line) from error
    return rows


def _has_rows(cell: str, delimiter: str) -> bool:
    return any(delimiter in line and resembles_sequence(line) for line in cell.split("\n")[1:])


def _sequence_places(lines: Sequence[str]) -> set[int]:
    rows = (_between_semicolons(line) for line in lines[:OPENING_ROWS] if not is_comment(line))
    return {at for cells in rows for at, cell in enumerate(cells) if resembles_sequence(cell)}


def _has_empty_first_cell(line: str, places: set[int]) -> bool:
    """Between semicolons it looks like a comment, but a row that is commented out has its sequence a place later."""
    cells = [cell for at, cell in enumerate(_between_semicolons(line)) if at in places or not places]
    return line[0] == ";" and any(may_be_sequence(cell) or is_sequence_title(cell) for cell in cells)


def _between_semicolons(line: str) -> list[str]:
    return next(csv.reader([line[:_TELLING_CHARACTERS]], delimiter=";"), [])


def _row_of_words(number: int, line: str) -> Row:
    words = _words(line)
    if sum(bool(as_bases(word)) for word in words[1:]) > 1:
        raise InputError("it is not clear where the name ends and the sequence starts: put a tab there", line=number)
    at = next((at for at, word in enumerate(words) if at and as_bases(word)), 0)
    if at > 1 and not all(word.isdigit() for word in words[1:3]):  # a name of several words, unless this is BED
        words[:at] = [" ".join(words[:at])]
    return Row(number, words)


def has_sequences(rows: Sequence[Row]) -> bool:
    return any(resembles_sequence(cell) for row in rows[:OPENING_ROWS] for cell in row.cells)
