"""The picture of `filter`."""

from functools import partial
from typing import cast

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from workers.engine.kinds.filter.spec import REFERENCES, SHARE_BINS, SHARES, FilterParams, FilterSummary
from workers.engine.output.formats import Result
from workers.engine.output.plotting import Canvas, Drawing, abbreviate
from workers.engine.output.views import equal

MOST_BARS = 8


def reads(result: Result, _region: None) -> Drawing:
    references, shares = (pa.Table.from_batches(result.whole(each.name), each.schema) for each in (REFERENCES, SHARES))
    return partial(_draw, references, shares, cast(FilterParams, result.params), cast(FilterSummary, result.summary))


def _draw(references: pa.Table, shares: pa.Table, params: FilterParams, summary: FilterSummary, canvas: Canvas) -> None:
    if not summary.reads:
        canvas.say("There were no reads")
        return
    colours = {
        verdict: canvas.palette.accent if verdict == params.keep else canvas.palette.contrast
        for verdict in ("unmatched", "matched")
    }
    sources, spread = canvas.panels(2, 320)
    _draw_sources(sources, references, summary.reads, colours, canvas)
    sources.set_title(f"{summary.reads_kept:,} of {summary.reads:,} reads kept")

    below = np.zeros(len(shares), np.int64)
    for verdict, colour in colours.items():
        heights, label = shares[verdict].to_numpy(), "Kept" if verdict == params.keep else "Removed"
        spread.bar(shares["share"].to_numpy(), heights, 1 / SHARE_BINS, below, color=colour, label=label)
        below += heights
    spread.set(yscale="log", xlim=(-0.02, 1.02), ylim=(0.7, max(10, 2 * below.max())), ylabel="Reads")
    spread.set(title="Share of each read found", xlabel=f"Its {params.k}-mers in the references")
    spread.xaxis.set_major_formatter(PercentFormatter(1))
    spread.yaxis.set_major_formatter(abbreviate)
    spread.yaxis.set_minor_formatter(NullFormatter())
    spread.grid(axis="y")
    for share in shares["share"].filter(below > 0).to_pylist():
        span = share - 0.5 / SHARE_BINS, share + 0.5 / SHARE_BINS
        canvas.mark_box(spread, span, spread.get_ylim(), SHARES.name, f"{share:.0%} found", equal(share=share))
    canvas.figure.legend(loc="outside lower left", ncols=2)


def _draw_sources(axes: Axes, references: pa.Table, total: int, colours: dict[str, str], canvas: Canvas) -> None:
    rows = references.sort_by([("reads", "descending")]).to_pylist()
    bars = [(canvas.label(row["file"] or "Several files"), row["reads"]) for row in rows]
    if len(bars) > MOST_BARS:
        bars[MOST_BARS - 1 :] = [("Other files", sum(count for _, count in bars[MOST_BARS - 1 :]))]
    names, counts = zip(*bars, ("No match", total - sum(count for _, count in bars)), strict=True)
    drawn = axes.barh(range(len(names)), counts, 0.6, color=[colours["matched"]] * len(bars) + [colours["unmatched"]])
    axes.bar_label(drawn, [f"{100 * count / total:.3g}%" for count in counts], padding=4)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Reads", xlim=(0, 1.2 * max(counts)), ylim=(max(len(names), 4) - 0.5, -0.5))
    for place, (name, _) in enumerate(bars):
        is_rest = place == MOST_BARS - 1 and len(rows) > MOST_BARS
        filters = [f"file!={row['file'] or ''}" for row in rows[:place]] if is_rest else equal(file=rows[place]["file"])
        canvas.mark_box(axes, axes.get_xlim(), (place - 0.5, place + 0.5), REFERENCES.name, name, filters)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.xaxis.set_major_formatter(abbreviate)
