"""The picture of `search`: a query's best hits, one to a line; or along a contig, the best at each place."""

from functools import partial
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from workers.engine.contract.errors import InputError
from workers.engine.kinds.search.spec import HITS, SearchSummary
from workers.engine.output.formats import Result
from workers.engine.output.plotting import Canvas, Drawing, abbreviate
from workers.engine.output.regions import find_name, read_span
from workers.engine.output.tracks import best_at_each_place, draw_tracks
from workers.engine.output.views import equal

MAX_LINES, MAX_PLACES = 30, 10_000
_KEY = "query", "target", "query_start", "target_start"
_COLUMNS = *_KEY, "evalue", "identity", "query_end", "query_coverage"
_DNA_COLUMNS = "strand", "query_length"
"""Proteins need neither, and 0.1.0 stored neither."""

Hit = dict[str, Any]


def hits_along_query(result: Result, region: str | None) -> Drawing:
    if not (parts := _hits_of(result, None)):
        return lambda canvas: canvas.say("No query has a hit")
    span = None
    if region is not None and not (parts := _hits_of(result, region)):  # a name may look like a span
        span = read_span(region.replace(" ", ""))
        names = (rows["query"] for rows in result.whole(HITS.name, columns=["query"]))
        typed = span.name if span else region.strip()
        parts = _hits_of(result, find_name(typed, names, "query with a hit") if typed else None)
    hits = pa.Table.from_batches(parts)
    [first] = hits[:1].to_pylist()
    length = first.get("query_length") or round((first["query_end"] - first["query_start"]) / first["query_coverage"])
    shown = (span.start, min(span.end, length)) if span else (0, length)
    if shown[0] >= shown[1]:
        raise InputError(f"a span must start before it ends, and within the query's {length:,} letters")
    hits = hits.filter((pc.field("query_end") > shown[0]) & (pc.field("query_start") < shown[1]))
    if not len(hits):
        return lambda canvas: canvas.say("This part of the query has no hit")
    places = best_at_each_place(hits["query_start"].to_numpy(), hits["query_end"].to_numpy(), MAX_PLACES)
    if len(places) > MAX_LINES:
        return partial(_draw_places, hits.take(places).to_pylist(), len(hits), shown)
    is_place = np.isin(np.arange(len(hits)), places)
    lines = np.sort(np.argsort(~is_place, kind="stable")[:MAX_LINES])
    title = f"{len(hits)} hit{'s' * (len(hits) > 1)}"
    if len(hits) > MAX_LINES:
        title = f"The best {MAX_LINES} of {len(hits):,} hits"
        title += ", with each place's first" if lines[-1] >= MAX_LINES else ""
    return partial(_draw_lines, hits.take(lines).to_pylist(), title, shown)


def _hits_of(result: Result, query: str | None) -> list[pa.RecordBatch]:
    """By default, of the first. A query's hits are together."""
    has_dna, parts = cast(SearchSummary, result.summary).program != "blastp", list[pa.RecordBatch]()
    for batch in filter(len, result.whole(HITS.name, columns=_COLUMNS + _DNA_COLUMNS * has_dna)):
        query = batch["query"][0].as_py() if query is None else query
        parts += filter(len, [batch.filter(pc.equal(batch["query"], query))])
        if parts and batch["query"][-1].as_py() != query:
            break
    return parts


def _draw_lines(hits: list[Hit], title: str, shown: tuple[int, int], canvas: Canvas) -> None:
    (axes,) = canvas.panels(1, 130 + 21 * max(len(hits), 4))
    query, rows = hits[0]["query"], range(1, len(hits) + 1)
    axes.barh(0, shown[1], 0.35, color=canvas.palette.contrast)
    canvas.mark_box(axes, shown, (-0.5, 0.5), HITS.name, query, equal(query=query))
    _draw_hits(canvas, axes, hits, [*rows], 0.62, shown)
    axes.set_yticks([0, *rows], [canvas.label(name) for name in (query, *(hit["target"] for hit in hits))])
    axes.tick_params(axis="y", labelcolor=canvas.palette.ink)
    axes.get_yticklabels()[0].set(color=canvas.palette.contrast, weight="bold")
    axes.set(title=title, xlabel="Position on the query", ylim=(max(len(hits), 4) + 0.8, -0.8))
    right = axes.secondary_yaxis("right")
    if canvas.narrow:  # a key would take half of the hits' room
        axes.set_title(title.replace(", ", ",\n"))
        right.set_yticks([0, *rows], ["Id.", *(f"{int(round(100 * hit['identity'], 6))}%" for hit in hits)])
    else:
        right.set_yticks([0, *rows], ["E-value", *(f"{hit['evalue']:.2g}" for hit in hits)])
        canvas.colour_bar(ScalarMappable(Normalize(0, 100), canvas.ramp), "Identity, %")


def _draw_places(hits: list[Hit], count: int, shown: tuple[int, int], canvas: Canvas) -> None:
    (axes,) = canvas.panels(1, 360)
    _draw_hits(canvas, axes, hits[::-1], [100 * hit["identity"] for hit in reversed(hits)], 2.5, shown)
    axes.set(title=f"The best hit at each of {len(hits):,} places, of {count:,} hits", ylabel="Identity, %")
    axes.set(xlabel=f"Position on {canvas.label(hits[0]['query'])}", ylim=(10, 104))


def _draw_hits(
    canvas: Canvas, axes: Axes, hits: list[Hit], levels: list[float], height: float, shown: tuple[int, int]
) -> None:
    spans = np.array([(hit["query_start"], hit["query_end"]) for hit in hits]).clip(*shown)
    shades = canvas.ramp([hit["identity"] for hit in hits])
    draw_tracks(axes, spans, np.array(levels), height, [hit.get("strand") for hit in hits], shades, shown)
    for hit, span, level in zip(hits, spans.tolist(), levels, strict=True):
        rows = equal(**{column: hit[column] for column in _KEY})
        canvas.mark_box(axes, span, (level - 0.8 * height, level + 0.8 * height), HITS.name, hit["target"], rows)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if shown[1] - shown[0] > max(shown[1] / 20, 10_000):
        axes.xaxis.set_major_formatter(abbreviate)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
