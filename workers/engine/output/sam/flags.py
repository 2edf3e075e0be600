"""What a SAM line says of other lines: whether it is its query's best, and where its mate is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.device.arrays import Ints
from workers.engine.output.alignments import ALIGNMENTS, QUERIES, is_unmapped
from workers.engine.output.batches import NUMBER, Batches
from workers.engine.output.formats import Result
from workers.engine.output.sam.names import target_names
from workers.engine.output.text import join

PAIRED, PROPER_PAIR, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE, FIRST_MATE, SECOND_MATE, SECONDARY = (
    1 << bit for bit in range(9)
)
NO_MATE = "*\t0\t0"
_SPANS = ["query_start", "query_end", "target_start", "target_end"]


@dataclass(frozen=True)
class Relations:
    starts: Ints
    """Each query's first row."""
    primaries: Ints
    """Its best row: mapped, then highest, then first."""
    mates: "_Mates | None"

    @classmethod
    def of(cls, result: Result, paired: bool | None) -> Self:
        """`paired` is None for a result that has no `queries` table."""
        if paired is None:
            starts = _name_changes(result.whole(ALIGNMENTS, columns=["query"]))
        else:
            sizes = _column(result, "alignments")
            starts = sizes.cumsum() - sizes
        primaries = _primaries(result.whole(ALIGNMENTS, columns=["score", *_SPANS]), starts)
        return cls(starts, primaries, _Mates.of(result, primaries) if paired else None)

    def mark(self, alignments: Batches) -> Iterator[pa.RecordBatch]:
        """With the `flags` that depend on other rows, and for mates, their `mate` fields and the name they share."""
        for rows in filter(len, alignments):
            numbers = rows[NUMBER].to_numpy()
            queries = self.starts.searchsorted(numbers, "right") - 1
            flags = SECONDARY * (self.primaries[queries] != numbers)
            if self.mates:
                rows, flags = self.mates.mark(rows, queries, flags)
            rows = rows.append_column("flags", pa.array(flags))
            # A query is unmapped as a whole or not at all, so one target that it misses is no line.
            is_miss = pc.and_(is_unmapped(rows), flags & SECONDARY > 0)
            yield rows.filter(pc.invert(is_miss)) if is_miss.true_count else rows


@dataclass(frozen=True)
class _Mates:
    """For each query."""

    numbers: Ints
    """1, 2, or 0 for a single read."""
    suffix_lengths: Ints
    partners: Ints
    """Its mate, or -1 if that has no row."""
    places: pa.RecordBatch
    """Of its primary row."""

    @classmethod
    def of(cls, result: Result, primaries: Ints) -> Self:
        pairs = _column(result, "pair", missing=-1)
        order, partners = pairs.argsort(kind="stable"), np.full(len(pairs), -1)
        is_pair = (np.diff(pairs[order]) == 0) & (pairs[order[1:]] >= 0)
        ones, others = order[:-1][is_pair], order[1:][is_pair]
        partners[ones], partners[others] = others, ones
        places, start = [], 0
        for rows in result.whole(ALIGNMENTS, columns=["target", "strand", *_SPANS]):
            own = primaries[slice(*primaries.searchsorted([start, start + len(rows)]))]
            places.append(_places(rows.take(own - start)))
            start += len(rows)
        suffixes = (pc.binary_length(rows["suffix"]) for rows in result.whole(QUERIES, columns=["suffix"]))
        return cls(_column(result, "mate"), np.concatenate([*suffixes]), partners, pa.concat_batches(places))

    def mark(self, rows: pa.RecordBatch, queries: Ints, flags: Ints) -> tuple[pa.RecordBatch, Ints]:
        numbers, partners = self.numbers[queries], self.partners[queries]
        places = _places(rows), self.places.take(partners.clip(0))
        (start, end, reverse, mapped), (mate_start, mate_end, mate_reverse, mate_mapped) = (
            [column.to_numpy(zero_copy_only=False) for column in each.columns[1:]] for each in places
        )
        mate_mapped = mate_mapped & (partners >= 0)
        together = mapped & mate_mapped & pc.equal(*(each["target"] for each in places)).to_numpy(zero_copy_only=False)
        face = together & (reverse != mate_reverse) & np.where(reverse, mate_start < end, start < mate_end)
        own = PAIRED + FIRST_MATE * numbers + np.where(mate_mapped, MATE_REVERSE * mate_reverse, MATE_UNMAPPED)
        flags = flags + (own + PROPER_PAIR * (face & (flags == 0))) * (numbers > 0)

        is_left = (start < mate_start) | ((start == mate_start) & (numbers == 1))
        length = (np.maximum(end, mate_end) - np.minimum(start, mate_start)) * np.where(is_left, 1, -1) * together
        target = pc.if_else(together, "=", target_names(places[1]["target"]))
        fields = pc.if_else(mate_mapped, join([target, pa.array(mate_start + 1), pa.array(length)], "\t"), NO_MATE)
        names = pc.if_else(
            self.suffix_lengths[queries] > 0, pc.utf8_slice_codeunits(rows["query"], 0, -2), rows["query"]
        )
        return rows.drop_columns("query").append_column("query", names).append_column("mate", fields), flags


def _places(rows: pa.RecordBatch) -> pa.RecordBatch:
    places = rows.select(["target", "target_start", "target_end"])
    places = places.append_column("reverse", pc.equal(rows["strand"], "-"))
    return places.append_column("mapped", pc.invert(is_unmapped(rows)))


def _column(result: Result, name: str, missing: int = 0) -> Ints:
    batches = result.whole(QUERIES, columns=[name])
    return np.concatenate([np.empty(0, np.int64), *(rows[name].fill_null(missing).to_numpy() for rows in batches)])


def _name_changes(alignments: Batches) -> Ints:
    """The queries' first rows, as nearly as a result from before the `queries` table tells them."""
    starts, start, last = [np.empty(0, np.int64)], 0, None
    for rows in filter(len, alignments):
        names = rows["query"]
        own = np.append(0, pc.run_end_encode(names).run_ends.to_numpy()[:-1]) + start
        starts.append(own[names[0].as_py() == last :])
        start, last = start + len(rows), names[-1].as_py()
    return np.concatenate(starts)


def _primaries(alignments: Batches, starts: Ints) -> Ints:
    worst = np.iinfo(np.int64).min
    primaries, best, start = starts.copy(), np.full(len(starts), worst), 0
    for rows in filter(len, alignments):
        merits = pc.if_else(is_unmapped(rows), worst, rows["score"]).to_numpy()
        own = slice(starts.searchsorted(start, "right") - 1, starts.searchsorted(start + len(rows)))
        firsts = (starts[own] - start).clip(0)  # the first query may have begun in the batch before
        highest = np.maximum.reduceat(merits, firsts)
        tops = np.flatnonzero(merits == highest.repeat(np.diff(firsts, append=len(rows))))
        primaries[own] = np.where(highest > best[own], start + tops[tops.searchsorted(firsts)], primaries[own])
        best[own], start = np.maximum(best[own], highest), start + len(rows)
    return primaries
