"""Sample sheets: Illumina's v1 and v2, and plain tables of `sample,fastq_1,fastq_2`."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from workers.engine.errors import InputError

MAX_SHEET_BYTES = 2**24
MAX_SAMPLES = 10_000
MAX_COLUMNS = 128

_ID_COLUMNS = ("sample_id", "sampleid", "sample")
_ID_TITLE = r'[ "]*sample(?:[ _-]?id)?[ "]*'
_BESIDE_ID_TITLE = re.compile(rf"(?:^|\r){_ID_TITLE}([,;\t])|([,;\t]){_ID_TITLE}(?:\2|\r|$)", re.I | re.M)
_FASTQ_COLUMN = re.compile(r"fastq_?\d+")
_SECTION = re.compile(r"\[(\w+)\]")
_MAIN_SECTIONS = ("data", "bclconvert_data", "")


@lru_cache(4 * MAX_COLUMNS)  # it is asked for each title of each sample
def column_key(title: str) -> str:
    """The same for `Sample_ID` and `sample id`."""
    return re.sub(r"[\s-]+", "_", title.lower())


def composed(text: str) -> str:
    """macOS writes `é` as two characters, in file names too."""
    return unicodedata.normalize("NFC", text)


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Sample:
    """All the rows with one id: a sheet repeats a sample for each lane, index or pair of files."""

    id: str
    line: int
    cells: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For each column's title, the cells that are not empty."""

    def values(self, key: str) -> list[str]:
        return [cell for title, cells in self.cells.items() if column_key(title) == key for cell in cells]

    @property
    def fastqs(self) -> list[str]:
        return [cell for title in sorted(filter(_names_files, self.cells)) for cell in self.cells[title]]

    @property
    def columns(self) -> dict[str, str]:
        return {title: ",".join(dict.fromkeys(cells)) for title, cells in self.cells.items()}


@dataclass(frozen=True)
class Sheet:
    samples: list[Sample]
    names_files: bool
    """It has `fastq` columns. Otherwise files are found by Illumina's naming."""
    paired: bool
    """It says that the run has a second read."""


def read_sheet(content: bytes, name: str) -> Sheet:
    try:
        return _parse(_decode(content))
    except InputError as error:
        raise InputError(error.cause, name, error.line) from None


def _names_files(title: str) -> bool:
    return bool(_FASTQ_COLUMN.fullmatch(column_key(title)))


def _decode(content: bytes) -> str:
    if len(content) > MAX_SHEET_BYTES:
        raise InputError(f"a sample sheet may have at most {MAX_SHEET_BYTES:,} bytes")
    try:
        return composed(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError('the sheet is not UTF-8 text; save it as "CSV UTF-8"', line=line) from None


def _parse(text: str) -> Sheet:
    sections = _sections(text, _delimiter(text))
    main = next((name for name in _MAIN_SECTIONS if _table(sections.get(name, []))), None)
    if main is None:
        raise InputError("there is no table with a `Sample_ID` or `sample` column")
    table = _table(sections.pop(main))
    # In v2, a sample's project and library are in tables of their own.
    others = {name: found for name, rows in sections.items() if name.endswith("_data") and (found := _table(rows))}
    if len({title for each in (table, *others.values()) for title in each[0].cells if title}) > MAX_COLUMNS:
        raise InputError(f"a sheet may have at most {MAX_COLUMNS} columns", line=table[0].line)
    samples: dict[str, Sample] = {}
    for line, sample_id, cells in _records(table):
        _add(samples.setdefault(sample_id, Sample(sample_id, line)), cells)
        if len(samples) > MAX_SAMPLES:
            raise InputError(f"a sheet may have at most {MAX_SAMPLES:,} samples", line=line)
    if not samples:
        raise InputError("the sheet has no samples", line=table[0].line)
    for name, other in others.items():
        for line, sample_id, cells in _records(other):
            if sample_id in samples:
                _add(samples[sample_id], cells)
            elif name in _MAIN_SECTIONS:
                raise InputError(f"{sample_id!r} is in [BCLConvert_Data], but not in [Data]", line=line)
    return Sheet(list(samples.values()), any(map(_names_files, table[0].cells)), _is_paired(sections.get("reads", [])))


def _delimiter(text: str) -> str:
    """The one beside the title of the id column."""
    found = _BESIDE_ID_TITLE.search(text)
    return (found[1] or found[2]) if found else ","


def _sections(text: str, delimiter: str) -> dict[str, list[Row]]:
    """The rows under each `[heading]`, without padding. Those before any heading are under the empty name."""
    sections: dict[str, list[Row]] = {"": []}
    rows, line = sections[""], 1
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if len(filled := [*filter(None, cells)]) == 1 and (heading := _SECTION.fullmatch(filled[0])):
                rows = sections.setdefault(heading[1].lower(), [])
            elif filled:
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"a quotation mark is misplaced or not closed ({error})", line=line) from None
    return sections


def _id_column(titles: list[str]) -> int | None:
    """Beside `fastq` columns, `sample` comes first."""
    keys, choices = [*map(column_key, titles)], _ID_COLUMNS[:: -1 if any(map(_names_files, titles)) else 1]
    return next((keys.index(key) for key in choices if key in keys), None)


def _table(rows: list[Row]) -> list[Row]:
    """From the header on, so without any title above it."""
    return next((rows[n:] for n, row in enumerate(rows) if _id_column(row.cells) is not None), [])


def _records(table: list[Row]) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Each row's line, sample id and cells."""
    header, *rows = table
    keys = [column_key(title) for title in header.cells if title]
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise InputError(f"there are two columns called {repeated!r}", line=header.line)
    titles, id_column = dict(enumerate(header.cells)), _id_column(header.cells)
    for line, cells in rows:
        if cells == header.cells or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        filled = {column: cell for column, cell in enumerate(cells) if cell}
        if stray := next((cell for column, cell in filled.items() if not titles.get(column)), None):
            raise InputError(f"{stray!r} is in a column that has no title", line=line)
        if id_column not in filled:
            raise InputError("the row has no sample id", line=line)
        sample_id = filled[id_column]
        if titles[id_column].lower() == "sample":  # as the id is called everywhere anyway
            del filled[id_column]
        yield line, sample_id, {titles[column]: cell for column, cell in filled.items()}


def _add(sample: Sample, cells: dict[str, str]) -> None:
    for title, cell in cells.items():
        sample.cells[title].append(cell)


def _is_paired(reads: list[Row]) -> bool:
    """v1 lists each read's cycles, and v2 names them."""
    lengths = [row for row in reads if row.cells[0].isdecimal() and row.cells[0] != "0"]
    named = [row for row in reads if row.cells[0].lower() == "read2cycles" and "".join(row.cells[1:]).strip("0")]
    return len(lengths) > 1 or bool(named)
