"""Sample sheets: Illumina's v1 and v2, AVITI's run manifests, MinKNOW's, and plain tables that name files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from workers.engine.contract.errors import InputError
from workers.engine.input.errors import in_file
from workers.engine.input.samples.columns import (
    ID_KEYS,
    IDENTITY,
    LESSER_ID_KEYS,
    MAX_COLUMNS,
    column_key,
    file_titles,
    is_blank,
)
from workers.engine.input.samples.file_names import BARCODE, FASTQ
from workers.engine.input.samples.sections import Row, Sections, read_sections
from workers.engine.input.samples.wording import listed

MAX_SHEET_BYTES = 2**24
MAX_SAMPLES = 10_000
SHEET_NAMES = ("SampleSheet.csv", "RunManifest.csv")
"""What instruments call the one in a run's folder."""

_MAIN_SECTIONS = ("data", "bclconvert_data", "samples", "")


class Entry(NamedTuple):
    """A row of a table."""

    line: int
    id: str
    cells: dict[str, str]
    """By title, those that are not empty."""


@dataclass
class Sample:
    """All the rows with one id: a sheet repeats a sample for each lane, index or pair of files."""

    id: str
    line: int | None
    rows: list[Entry] = field(default_factory=list)
    """In the main table."""
    cells: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For each column's title, the cells that are not empty, in any table."""

    def values(self, *keys: str) -> list[str]:
        return [cell for title, cells in self.cells.items() if column_key(title) in keys for cell in cells]

    @property
    def columns(self) -> dict[str, str]:
        return {title: ",".join(dict.fromkeys(cells)) for title, cells in self.cells.items()}

    def add(self, entry: Entry) -> None:
        for title, cell in entry.cells.items():
            self.cells[title].append(cell)


@dataclass(frozen=True)
class Sheet:
    samples: list[Sample]
    titles: Sequence[str] = ()
    """Of all its columns, in order."""
    file_titles: Sequence[str] = ()
    """Of those that name files. Without any, files are found by an instrument's naming."""
    paired: bool = False
    """It says that the run has a second read."""
    for_bcl2fastq: bool = False
    commented: frozenset[str] = frozenset()
    """The cells of rows that are commented out."""
    warnings: Sequence[str] = ()


def read_sheet(content: bytes, name: str) -> Sheet:
    with in_file(name):
        if len(content) > MAX_SHEET_BYTES:
            raise InputError(f"a sample sheet may have at most {MAX_SHEET_BYTES:,} bytes")
        return _parse(*_find_samples(read_sections(content)))


class _Table:
    """From the header on, so without any title above it."""

    def __init__(self, header: Row, rows: list[Row]) -> None:
        self.line, self._header = header.line, header.cells
        self.titles = [title for title in header.cells if title]
        if len(self.titles) > MAX_COLUMNS:
            raise InputError(f"a sheet may have at most {MAX_COLUMNS} columns", line=self.line)
        self.comments = [row for row in rows if row.is_comment]
        self._rows = [row for row in rows if not row.is_comment and row.cells != header.cells]

    @classmethod
    def among(cls, rows: list[Row]) -> "_Table | None":
        """A header is commented out only where no other is, as QIIME's `#SampleID` is."""
        for keys, commented in ((ID_KEYS, False), (LESSER_ID_KEYS, False), (ID_KEYS + LESSER_ID_KEYS, True)):
            for number, row in enumerate(rows):
                if row.is_comment == commented and (not commented or any(row.cells[1:])):
                    cells = [row.cells[0].lstrip("# ") or row.cells[0], *row.cells[1:]]
                    if any(column_key(cell) in keys for cell in cells) and not any(map(FASTQ.search, cells)):
                        return cls(Row(row.line, cells), rows[number + 1 :])
        return None

    def columns(self) -> dict[str, list[str]]:
        return {
            title: [row.cells[place] for row in self._rows if place < len(row.cells)]
            for place, title in enumerate(self._header)
            if title
        }

    def id_titles(self, names_files: bool = False) -> list[str]:
        """The first that a row fills gives its id."""
        titles = {column_key(title): title for title in self.titles}
        keys = ["sample", "sampleid"] if names_files else ["sampleid", "sample"]
        if "barcode" in titles and any(map(BARCODE.fullmatch, self.columns()[titles["barcode"]])):
            if "sample" not in titles and "alias" in titles:
                return [titles["alias"], titles["barcode"]]
            if "experimentid" in titles:
                keys = ["sample", "barcode"]  # to MinKNOW, sample_id is all that was on the flow cell
        return [next(titles[key] for key in (*keys, "alias", *LESSER_ID_KEYS) if key in titles)]

    def entries(self, id_titles: Sequence[str]) -> Iterator[Entry]:
        keys = [*map(column_key, self.titles)]
        if repeated := next((title for title in self.titles if keys.count(column_key(title)) > 1), None):
            raise InputError(f"there are two columns called {repeated!r}", line=self.line)
        titles = dict(enumerate(self._header))
        for line, cells in self._rows:
            if stray := next((cell for place, cell in enumerate(cells) if cell and not titles.get(place)), None):
                raise InputError(f"{stray!r} is in a column that has no title", line=line)
            filled = {titles[place]: cell for place, cell in enumerate(cells) if cell}
            if not (id_ := next(filter(None, map(filled.get, id_titles)), None)):
                raise InputError(
                    f"the row has no sample id: fill in its {id_titles[0]}, or start it with # to leave it out",
                    line=line,
                )
            yield Entry(line, id_, {title: cell for title, cell in filled.items() if _is_label(title, id_titles)})


def _is_label(title: str, id_titles: Sequence[str]) -> bool:
    """`sample` is what the id is called everywhere anyway."""
    return not (title in id_titles and title.lower() == "sample")


def _find_samples(worksheets: dict[str, Sections]) -> tuple[Sections, str, _Table]:
    """The worksheet that lists samples, the section that does, and its table."""
    found = {}
    for name, sections in worksheets.items():
        for main in _MAIN_SECTIONS:
            if table := _Table.among(sections.get(main, [])):
                found[name] = sections, main, table
                break
    if not found:
        raise InputError("there is no table with a `Sample_ID`, `sample`, `SampleName` or `barcode` column")
    if len(found) > 1:
        raise InputError(f"several worksheets list samples ({listed([*found])}): save the one that is meant on its own")
    return next(iter(found.values()))


def _parse(sections: Sections, main: str, table: _Table) -> Sheet:
    # In v2, a sample's project and library are in tables of their own.
    others = {
        name: other
        for name, rows in sections.items()
        if name != main and name.endswith("_data") and (other := _Table.among(rows))
    }
    titles = dict.fromkeys(title for each in (table, *others.values()) for title in each.titles)
    if len(titles) > MAX_COLUMNS:
        raise InputError(f"a sheet may have at most {MAX_COLUMNS} columns", line=table.line)
    with_files, unread = file_titles(table.columns(), plain=not main)
    id_titles = table.id_titles(bool(with_files))
    entries, warnings = [*table.entries(id_titles)], []
    if unread:
        warnings.append(f"the files in {listed(unread)} are not read, only those in {listed(with_files)}")
    if lines := [row.line for row in table.comments if any(row.cells[1:]) and not row.cells[0].startswith("#q2:")]:
        warnings.append(f"these lines of the sheet are left out, as they start with #: {listed(lines)}")
    if with_files or "barcode" in map(column_key, table.titles):
        entries = _told_apart(entries, table.titles, warnings)
    samples = _gathered(entries)
    if not samples:
        raise InputError("the sheet has no samples", line=table.line)
    for name, other in others.items():
        for entry in other.entries(other.id_titles()):
            if entry.id in samples:
                samples[entry.id].add(entry)
            elif name in _MAIN_SECTIONS:
                raise InputError(f"{entry.id!r} is in [BCLConvert_Data], but not in [Data]", line=entry.line)
    return Sheet(
        [*samples.values()],
        [title for title in titles if _is_label(title, id_titles)],
        with_files,
        _is_paired(sections.get("reads", [])),
        main == "data",
        frozenset(cell.lstrip("# ") for row in table.comments for cell in row.cells),
        warnings,
    )


def _gathered(entries: Sequence[Entry]) -> dict[str, Sample]:
    samples: dict[str, Sample] = {}
    for entry in entries:
        sample = samples.setdefault(entry.id, Sample(entry.id, entry.line))
        sample.rows.append(entry)
        sample.add(entry)
        if len(samples) > MAX_SAMPLES:
            raise InputError(f"a sheet may have at most {MAX_SAMPLES:,} samples", line=entry.line)
    return samples


def _told_apart(entries: list[Entry], titles: Sequence[str], warnings: list[str]) -> list[Entry]:
    """`normal` of patients P1 and P2 becomes `normal_P1` and `normal_P2`."""
    identities = [title for title in titles if IDENTITY.fullmatch(column_key(title))]
    samples, renamed = _gathered(entries), {}
    meanings: dict[str, tuple[str, ...]] = dict.fromkeys(samples, ())
    for sample in samples.values():
        differing = [title for title in identities if len(set(sample.cells.get(title, ()))) > 1]
        for row in sample.rows if differing else ():
            meaning = (row.id, *(row.cells.get(title, "") for title in differing))
            id_ = renamed[row.line] = "_".join(meaning)
            if any(map(is_blank, meaning[1:])) or meanings.setdefault(id_, meaning) != meaning:
                cause = f"the rows of {row.id!r} differ in {listed(differing)}: give each sample an id of its own"
                raise InputError(cause, line=row.line)
    if renamed:
        ids = listed([*dict.fromkeys(renamed.values())])
        warnings.append(f"rows that share an id but not their {listed(identities)} are separate samples: {ids}")
    return [entry._replace(id=renamed.get(entry.line, entry.id)) for entry in entries]


def _is_paired(reads: list[Row]) -> bool:
    """v1 lists each read's cycles, and v2 names them."""
    lengths = [row for row in reads if row.cells[0].isdecimal() and row.cells[0] != "0"]
    named = [row for row in reads if row.cells[0].lower() == "read2cycles" and "".join(row.cells[1:]).strip("0")]
    return len(lengths) > 1 or bool(named)
