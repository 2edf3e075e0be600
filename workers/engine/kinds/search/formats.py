"""The output format of `search`."""

from collections.abc import Callable
from functools import partial
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.kinds.search.spec import HITS, SearchSummary
from workers.engine.output.formats import Chunks, Result, render
from workers.engine.output.text import join

_STRANDED = {"blastx": "query", "tblastn": "target", "blastn": "target"}
"""The side whose coordinates BLAST gives backwards on strand -."""


def blast6(result: Result) -> Chunks:
    program = cast(SearchSummary, result.summary).program
    return render(result.page(HITS.name), partial(_blast6_lines, _STRANDED.get(program)))


def _blast6_lines(stranded: str | None, rows: pa.RecordBatch) -> pa.Array:
    def ends(side: str) -> list[pa.Array]:
        both = [pc.add(rows[f"{side}_start"], 1), rows[f"{side}_end"]]
        if side != stranded:
            return both
        return [pc.if_else(pc.equal(rows["strand"], "+"), *each) for each in (both, both[::-1])]

    # From whole columns, since rounding `identity` a second time would move some last digits.
    equal = pc.round(pc.multiply(rows["identity"], rows["length"]))
    fields = [
        rows["query"],
        rows["target"],
        _spell(pc.multiply(pc.divide(equal, rows["length"]), 100), "{:.3f}".format),
        *rows.select(["length", "mismatches", "gap_opens"]).columns,
        *ends("query"),
        *ends("target"),
        _spell(rows["evalue"], _evalue),
        join([_spell(rows["bits"], _bits), "\n"]),
    ]
    return join(fields, "\t")


def _spell(numbers: pa.Array, spell: Callable[[float], str]) -> pa.Array:
    """Arrow has no printf, so each distinct number goes through Python once."""
    coded = numbers.dictionary_encode()
    return pa.array(map(spell, coded.dictionary.to_numpy().tolist()), pa.string()).take(coded.indices)


def _evalue(evalue: float) -> str:
    if evalue < 0.0009:
        return f"{evalue:.2e}" if evalue else "0.0"
    return f"{evalue:.{3 if evalue < 0.1 else 2 if evalue < 1 else 1 if evalue < 10 else 0}f}"


def _bits(bits: float) -> str:
    return f"{bits:.3e}" if bits > 99_999 else str(int(bits)) if bits > 99.9 else f"{bits:.1f}"
