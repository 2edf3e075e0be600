"""The output format of `search`."""

from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.kinds.search.spec import HITS
from workers.engine.output.formats import Result, join, render


def blast6(result: Result) -> Iterator[bytes]:
    return render(result.page(HITS.name), _blast6_lines)


def _blast6_lines(rows: pa.RecordBatch) -> pa.Array:
    # From whole columns, since rounding `identity` a second time would move some last digits.
    equal = pc.round(pc.multiply(rows["identity"], rows["length"]))
    fields = [
        rows["query"],
        rows["target"],
        _spell(pc.multiply(pc.divide(equal, rows["length"]), 100), "{:.3f}".format),
        *rows.select(["length", "mismatches", "gap_opens"]).columns,
        pc.add(rows["query_start"], 1),
        rows["query_end"],
        pc.add(rows["target_start"], 1),
        rows["target_end"],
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
