"""The picture of `screen`."""

from functools import partial
from itertools import product
from typing import Any

from matplotlib.ticker import PercentFormatter

from workers.engine.kinds.screen.spec import CALLS, GENES
from workers.engine.output.formats import Result
from workers.engine.output.plotting import Canvas, Drawing, abbreviate
from workers.engine.output.survey_plot import call_colours, draw_key
from workers.engine.output.views import equal

MAX_ROWS = 40
_COLUMNS = "gene", "call", "identity", "coverage", "depth"


def genes_found(result: Result, _region: None) -> Drawing:
    rows: list[dict[str, Any]] = []
    count = 0
    for batch in result.whole(GENES.name, columns=_COLUMNS):
        rows += batch[: MAX_ROWS - len(rows)].to_pylist()
        count += len(batch)
    return partial(_draw, rows, count) if rows else lambda canvas: canvas.say("None of the references was found")


def _draw(rows: list[dict[str, Any]], count: int, canvas: Canvas) -> None:
    genes, calls, identities, coverages, depths = ([row[name] for row in rows] for name in _COLUMNS)
    palette, places = canvas.palette, range(len(rows))
    colours = call_colours(canvas, CALLS)
    shades = [colours[call] for call in calls]
    panels = canvas.panels(1 if depths[0] is None else 2, 130 + 21 * max(len(rows), 4))
    for axes in panels:
        named = axes is panels[0] or canvas.narrow
        axes.set_yticks(places, [canvas.label(gene) if named else "" for gene in genes])
        axes.tick_params(axis="y", labelcolor=palette.ink)
        axes.set_ylim(max(len(rows), 4) - 0.3, -0.7)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")

    axes = panels[0]
    axes.barh(places, coverages, 0.62, color=shades)
    title = f"The first {len(rows)} of {count:,} found" if count > len(rows) else "Coverage, and identity"
    axes.set(title=title, xlabel="Share of the reference covered", xlim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.secondary_yaxis("right").set_yticks(places, [f"{int(each * 1000) / 10:g}%" for each in identities])
    for axes in panels[1:]:
        axes.barh(places, depths, 0.62, color=shades)
        axes.set(title="Depth", xlabel="Reads over each base")
        axes.xaxis.set_major_formatter(abbreviate)
    for axes, (place, gene) in product(panels, enumerate(genes)):
        canvas.mark_box(axes, axes.get_xlim(), (place - 0.5, place + 0.5), GENES.name, gene, equal(gene=gene))
    draw_key(canvas, colours, [call for call in CALLS if call in calls])
