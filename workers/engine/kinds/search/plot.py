"""The picture of `search`."""

from functools import partial
from typing import Any

import pyarrow.compute as pc
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from workers.engine.contract.errors import InputError
from workers.engine.kinds.search.spec import HITS
from workers.engine.output.formats import Result
from workers.engine.output.plotting import Canvas, Drawing

MAX_HITS = 30
_COLUMNS = "query", "target", "evalue", "identity", "query_start", "query_end", "query_coverage"


def hits_along_query(result: Result, query: str | None) -> Drawing:
    best: list[dict[str, Any]] = []
    count = 0
    for batch in filter(len, result.whole(HITS.name, columns=_COLUMNS)):
        query = batch["query"][0].as_py() if query is None else query
        own = batch.filter(pc.equal(batch["query"], query))
        best += own[: MAX_HITS - len(best)].to_pylist()
        count += len(own)
        if best and batch["query"][-1].as_py() != query:  # a query's hits are together
            break
    if query is None:
        return lambda canvas: canvas.say("No query has a hit")
    if not best:
        raise InputError(f"no query called {query[:100]!r} has a hit")
    return partial(_draw, best, count)


def _draw(hits: list[dict[str, Any]], count: int, canvas: Canvas) -> None:
    def column(name: str) -> list[Any]:
        return [hit[name] for hit in hits]

    (axes,) = canvas.panels(1, 130 + 21 * max(len(hits), 4))
    spans = [hit["query_end"] - hit["query_start"] for hit in hits]
    span, coverage = max(zip(spans, column("query_coverage"), strict=True))
    length = round(span / coverage) if coverage else max(column("query_end"))
    rows, colours = range(1, len(hits) + 1), ScalarMappable(Normalize(0, 100), canvas.ramp)

    axes.barh(0, length, 0.35, color=canvas.palette.contrast)
    shades = [canvas.ramp(identity) for identity in column("identity")]
    axes.barh(rows, spans, 0.62, column("query_start"), color=shades)
    axes.set_yticks([0, *rows], [canvas.label(name) for name in (hits[0]["query"], *column("target"))])
    axes.tick_params(axis="y", labelcolor=canvas.palette.ink)
    axes.get_yticklabels()[0].set(color=canvas.palette.contrast, weight="bold")
    title = f"The best {len(hits)} of {count:,} hits" if count > len(hits) else f"{count} hit{'s' * (count > 1)}"
    axes.set(title=title, xlabel="Position on the query", xlim=(0, length), ylim=(max(len(hits), 4) + 0.8, -0.8))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    if not canvas.narrow:
        right = axes.secondary_yaxis("right")
        right.set_yticks([0, *rows], ["E-value", *(f"{evalue:.2g}" for evalue in column("evalue"))])
    canvas.colour_bar(colours, "Identity, %")
