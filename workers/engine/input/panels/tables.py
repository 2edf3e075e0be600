"""A table's rows to named sequences."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from workers.engine.contract.errors import InputError
from workers.engine.input.panels import columns, oligos
from workers.engine.input.panels.columns import Column, is_nothing, is_title, may_be_sequence, resembles_sequence
from workers.engine.input.panels.rows import NO_SEQUENCES, OPENING_ROWS, Row, tag_and_oligo

_MAX_COLUMNS, _MAX_CELLS = 1000, 20_000_000


class Table(NamedTuple):
    fasta: str
    warnings: list[str]


def read_table(rows: Iterable[Row]) -> Table:
    titles, body = _titles_and_body(_without_padding(_without_margins(rows)))
    cells = zip_longest(titles, *(row.cells for row in body), fillvalue="")
    every = [Column(number, title, rest) for number, (title, *rest) in enumerate(cells)]
    sequences, passed_over = columns.sequence_columns(every)
    if not sequences:
        raise InputError(NO_SEQUENCES)
    others = [column for column in every if column not in (*sequences, *passed_over)]
    names = list(_names(others, sequences, body))

    records, empty = [], []
    for at, row in enumerate(body):
        own = [(column, each[at]) for column, each in zip(sequences, names, strict=True)]
        found = [_record(name, column, at, row) for column, name in own if not is_nothing(column.cells[at])]
        if not found:
            if any(resembles_sequence(column.cells[at], 10) for column in others):
                raise InputError("the row's sequence is not in the same column as the others: move it", line=row.line)
            empty.append(row)
        records += found
    warnings = [f"column {column.title!r} has sequences that were not taken for signatures" for column in passed_over]
    if empty:
        first = f"line {empty[0].line} ({empty[0].filled[0][:60]!r})"
        warnings.append(f"rows that have no sequence and were skipped: {len(empty):,}, the first on {first}")
    return Table("".join(records), warnings)


def _without_margins(rows: Iterable[Row]) -> list[Row]:
    """Without empty rows, empty columns at either side, and blanks around cells."""
    kept = []
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            kept.append(Row(line, cells))
    width = max((len(row.cells) for row in kept), default=0)
    if width > _MAX_COLUMNS or width * len(kept) > _MAX_CELLS:
        raise InputError(
            f"the table has over {_MAX_COLUMNS:,} columns or {_MAX_CELLS:,} cells: keep those that are needed"
        )
    margin = min((row.cells.index(row.filled[0]) for row in kept if not row.is_comment), default=0)
    return [row if row.is_comment else Row(row.line, row.cells[margin:]) for row in kept] if margin else kept


def _without_padding(rows: list[Row]) -> list[Row]:
    """FastQC's lists line up their two columns with runs of tabs."""
    if all(len(row.filled) <= 2 for row in rows if not row.is_comment):
        return [Row(row.line, row.filled) if len(row.filled) == 2 else row for row in rows]
    return rows


def _titles_and_body(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Whatever is above the first sequence is a heading. Titles may be commented out, or come again further down."""
    opening = [(at, row) for at, row in enumerate(rows[:OPENING_ROWS]) if not row.is_comment]
    places = {place for _, row in opening for place, cell in enumerate(row.cells) if resembles_sequence(cell)}

    def has_sequence(row: Row) -> bool:
        cells = [cell for place, cell in enumerate(row.cells) if place in places or not places]
        return any(may_be_sequence(cell) or re.fullmatch("[ACGT]+", cell) for cell in cells)

    first = next((at for at, row in opening if has_sequence(row)), None)
    if first is None:
        raise InputError(NO_SEQUENCES)
    width = len(rows[first].filled)
    above = [
        row for row in rows[:first] if len(row.filled) >= min(width, 2) and (not row.is_comment or _fits(row, width))
    ]
    titles = max(reversed(above), key=lambda row: sum(map(is_title, row.cells)), default=Row(0, []))
    # A full row under the titles is a signature's, though its sequence may be amiss.
    while first and rows[first - 1].line > titles.line and _is_entry(rows[first - 1], width):
        first -= 1
    body = [row for row in rows[first:] if not row.is_comment and row.cells != titles.cells]
    return [title.lstrip("#") for title in titles.cells], body


def _is_entry(row: Row, width: int) -> bool:
    return len(row.filled) >= max(width, 2) and not any(map(columns.is_sequence_title, row.cells))


def _fits(comment: Row, width: int) -> bool:
    return len(comment.filled) >= width and sum(map(is_title, comment.cells)) > 1


def _names(others: list[Column], sequences: list[Column], body: list[Row]) -> Iterator[list[str]]:
    """For each column of sequences. A row without a name goes by its line."""
    sources, direction = columns.name_columns(others, sequences), columns.direction_column(others)
    for place, (column, source) in enumerate(zip(sequences, sources, strict=True), 1):
        names = source.cells if source else [""] * len(body)
        if direction and direction is not source and len(set(names) - {""}) < len(names):
            names = [
                f"{name} {way}" if name else "" for name, way in zip(_filled_down(names), direction.cells, strict=True)
            ]
        elif any(tag_and_oligo(cell)[0] for cell in column.sample):
            names = list(_filled_down(names))
        suffix = f" {column.suffix or place}" if sources.count(source) > 1 else ""
        yield [(name.lstrip("> ") or str(row.line)) + suffix for name, row in zip(names, body, strict=True)]


def _filled_down(cells: list[str]) -> Iterator[str]:
    """A merged cell has its text in its first row."""
    last = ""
    for cell in cells:
        yield (last := cell or last)


def _record(name: str, column: Column, at: int, row: Row) -> str:
    tag, cell = tag_and_oligo(column.cells[at])
    name = "_".join(re.findall(r"[^\s\x00- ]+", f"{name} {tag}"))
    try:
        bases = oligos.bases(cell, backward=column.backward)
        if (oligos.known_share(bases) < 0.5 and len(bases) < 6) or columns.GENE_NAME.fullmatch(cell):
            raise InputError("it looks like a name or a word: put the sequence there, or leave the cell empty")
        if re.search("[,;|:][ACGT]{12}", name):
            raise InputError("its row has several kinds of separator: keep to one, with one sequence in a cell")
    except InputError as error:
        raise oligos.unreadable(f"signature {name[:60]!r}", cell, error, row.line) from error
    return f">{name}\n{bases}\n"
