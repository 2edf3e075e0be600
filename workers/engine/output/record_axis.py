"""An axis of the dot plot: one side's records, end to end."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.contract.errors import InputError
from workers.engine.device.arrays import Ints
from workers.engine.output.regions import find_name, read_span, region_parts
from workers.engine.output.text import join


class RecordAxis:
    """It shows `start` to `end`: the part that is named, or else all."""

    def __init__(self, side: str, records: pa.Table, part: str | None) -> None:
        self.side, self.names = side, records["name"]
        self.bounds: Ints = np.append(0, records["length"].to_numpy().cumsum())
        self._has_namesakes = len(self.names.unique()) < len(self.names)
        self._record_keys = self._keys(self.names, records["length"])
        self.start, self.end = (0, max(1, int(self.bounds[-1]))) if part is None else self._find(part)

    def place(self, rows: pa.Table) -> Ints:
        """The starts and the ends of these alignments."""
        keys = self._keys(rows[self.side], rows[f"{self.side}_length"])
        origins = self.bounds[pc.index_in(keys, self._record_keys).to_numpy()]
        return np.stack([origins + rows[f"{self.side}_{end}"].to_numpy() for end in ("start", "end")])

    def name_at(self, place: int) -> str:
        return str(self.names[self.bounds.searchsorted(place, "right") - 1])

    def records(self, least_share: float) -> Iterator[tuple[int, int, int]]:
        """The number, start and end of each record that takes this share of what is shown."""
        shown = self.bounds.clip(self.start, self.end)
        for number in np.flatnonzero(np.diff(shown) >= least_share * (self.end - self.start)).tolist():
            yield number, int(shown[number]), int(shown[number + 1])

    def _keys(self, names: pa.Array, lengths: pa.Array) -> pa.Array:
        """Records of one name are told apart by their lengths."""
        return join([lengths, names], " ") if self._has_namesakes else names

    def _find(self, part: str) -> tuple[int, int]:
        span = None if pc.index(self.names, part).as_py() >= 0 and ":" in part else read_span(part)
        name = span.name if span else part
        low, high = 0, int(self.bounds[-1])
        if name is not None:
            number = pc.index(self.names, find_name(name, [self.names], self.side)).as_py()
            low, high = self.bounds[number : number + 2].tolist()
        start, end = (span.start, span.end) if span else (0, high - low)
        if (width := min(end - start, high - low)) <= 0:
            raise InputError(f"the {self.side} region {part[:100]!r} is empty")
        start = min(low + start, high - width)  # one that runs off the end slides back
        return start, start + width


def record_axes(records: pa.Table, region: str | None) -> tuple[RecordAxis, RecordAxis]:
    """Of the targets and of the queries. A region of one part leaves the other side whole."""
    targets, queries = (records.filter(pc.field("role") == role) for role in ("targets", "queries"))
    parts: list[str | None] = [*region_parts(region or "")] or [None, None]
    if len(parts) > 2:
        raise InputError("a region is a part of the targets and a part of the queries, with a blank between them")
    if len(parts) == 1:
        parts.insert(0 if _names_a_query(str(parts[0]), targets["name"], queries["name"]) else 1, None)
    return RecordAxis("target", targets, parts[0]), RecordAxis("query", queries, parts[1])


def _names_a_query(part: str, targets: pa.Array, queries: pa.Array) -> bool:
    name = span.name if (span := read_span(part)) else part
    if any(pc.index(queries, each).as_py() >= 0 for each in {part, name or part}):
        return True
    return name is not None and not pc.any(pc.match_substring(targets, name, ignore_case=True)).as_py()
