"""A survey's matrix as a heat map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from workers.engine.contract.spec import Survey
from workers.engine.output.plotting import Canvas
from workers.engine.output.survey import ABSENT, FINDINGS, Matrix
from workers.engine.output.views import Band, equal

MAX_SAMPLES = 384
_CELL_PIXELS, _LETTER_PIXELS = 13, 6.5


def call_colours(canvas: Canvas, calls: Sequence[str | None]) -> dict[str | None, Any]:
    """For a survey's calls, of which there are up to four."""
    palette = canvas.palette
    colours = dict[str | None, Any](
        zip(calls, (palette.accent, canvas.ramp(0.2), palette.contrast, palette.muted), strict=False)
    )
    return colours | {ABSENT: (palette.rule, 0.6), None: palette.paper}


def draw_key(canvas: Canvas, colours: dict[str | None, Any], calls: Sequence[str | None]) -> None:
    keys = [Patch(facecolor=colours[call], edgecolor=canvas.palette.rule, label=call or "no result") for call in calls]
    canvas.figure.legend(handles=keys, loc="outside upper right", ncols=3 if canvas.narrow else len(keys))


def heat_map(matrix: Matrix, survey: Survey, canvas: Canvas) -> None:
    label = survey.label
    if not matrix.labels:
        canvas.say(f"No {label} was found in any sample that has a result")
        return
    samples = canvas.labels(matrix.samples[:MAX_SAMPLES])
    room = max(int(canvas.width - _LETTER_PIXELS * max(map(len, samples)) - 40) // _CELL_PIXELS, 1)
    carriers, told = (
        (matrix.cells < matrix.calls.index(ABSENT)).sum(axis=0),
        (matrix.cells[:, 0] != matrix.calls.index(None)).sum(),
    )
    shown = np.sort(np.argsort(np.where(carriers == told, 0, -carriers), kind="stable")[:room])
    labels, cells = [canvas.label(matrix.labels[each]) for each in shown], matrix.cells[:MAX_SAMPLES, shown]

    row_pixels = 24 if len(samples) <= 24 else _CELL_PIXELS
    (axes,) = canvas.panels(1, 110 + _LETTER_PIXELS * max(map(len, labels)) + row_pixels * len(samples))
    colours = call_colours(canvas, matrix.calls)
    palette = ListedColormap([colours[call] for call in matrix.calls])
    axes.pcolormesh(cells, cmap=palette, vmin=0, vmax=len(matrix.calls), edgecolors=canvas.palette.paper, linewidth=1)
    axes.set_xticks(np.arange(len(labels)) + 0.5, labels, rotation=90)
    axes.set_yticks(np.arange(len(samples)) + 0.5, samples)
    axes.tick_params(labelcolor=canvas.palette.ink, labelsize=8.5, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    gap = "\n" if canvas.narrow else " "
    notes = [
        f"The first {len(samples)} of {len(matrix.samples):,} samples" * (len(samples) < len(matrix.samples)),
        f"{len(labels)} of {len(matrix.labels):,} {label}s, the commonest{gap}that some sample lacks first"
        * (len(labels) < len(matrix.labels)),
    ]
    axes.set(xlabel="\n".join(filter(None, notes)), xlim=(0, max(len(labels), room // 3)), ylim=(len(samples), 0))
    draw_key(canvas, colours, [matrix.calls[each] for each in np.unique(cells)])
    _mark_cells(canvas, axes, matrix, survey, shown.tolist())


def _mark_cells(canvas: Canvas, axes: Axes, matrix: Matrix, survey: Survey, shown: list[int]) -> None:
    labels, samples = [matrix.labels[each] for each in shown], matrix.samples[:MAX_SAMPLES]
    across = [Band(label=label, filter=equal(**{survey.label: label})) for label in labels]
    down = [Band(label=sample, filter=equal(sample=sample)) for sample in samples]
    canvas.mark_box(axes, (0, len(labels)), (0, len(samples)), FINDINGS, "", [], across=across, down=down)
    for y, x in np.argwhere(matrix.borrowed[:MAX_SAMPLES, shown]).tolist():
        filters = [*down[y].filter, f"{survey.alternatives}~{labels[x]}"]
        canvas.mark_box(axes, (x, x + 1), (y, y + 1), FINDINGS, f"{samples[y]} \N{MIDDLE DOT} {labels[x]}", filters)
