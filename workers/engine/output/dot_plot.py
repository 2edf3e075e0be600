"""Alignments of two sets of records as a dot plot."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from workers.engine.device.arrays import Ints
from workers.engine.output.alignments import ALIGNMENTS
from workers.engine.output.batches import Batches, regroup
from workers.engine.output.plotting import Canvas, Drawing, abbreviate
from workers.engine.output.record_axis import RecordAxis, record_axes
from workers.engine.output.views import equal

MAX_LINES = 3000
"""The longest alignments are lines. The others are dots, on a grid of `DOTS` by `DOTS`."""
DOTS = 480
MAX_CIGAR_BYTES = 2**21
"""While the CIGARs in view are this short, lines follow their gaps."""
GROUP_BYTES = 2**23

_LINES = pa.schema(
    dict.fromkeys(["x0", "x1", "y0", "y1"], "int64") | {"minus": "bool", "row": "int64", "cigar": "string"}
)


def dot_plot(records: pa.Table, alignments: Batches, region: str | None) -> Drawing:
    """`records` have a `role`, a `name` and a `length`."""
    plot = _DotPlot(*record_axes(records, region))
    # Each group indexes all the records anew, so it must be larger than they are.
    for rows in regroup(alignments, max(GROUP_BYTES, 3 * records.nbytes)):
        plot.add(pa.table(rows))
    return plot.draw


class _DotPlot:
    def __init__(self, x: RecordAxis, y: RecordAxis) -> None:
        self._x, self._y = x, y
        self._count = self._cigar_bytes = 0
        self._lines = _LINES.empty_table()
        self._dots = np.zeros((DOTS, DOTS), np.uint8)
        """0 for none, 1 for strand +, 2 for strand -."""

    def add(self, rows: pa.Table) -> None:
        (x0, x1), (y0, y1) = self._x.place(rows), self._y.place(rows)
        seen = (x0 < self._x.end) & (x1 > self._x.start) & (y0 < self._y.end) & (y1 > self._y.start)
        cigars = rows["cigar"].filter(seen)
        numbers = np.arange(self._count, self._count + len(rows))
        self._count += len(rows)
        self._cigar_bytes += pc.sum(pc.binary_length(cigars), min_count=0).as_py()
        if self._cigar_bytes > MAX_CIGAR_BYTES:
            cigars = pa.nulls(len(cigars), pa.string())
        minus = pc.equal(rows["strand"], "-").to_numpy()
        new = pa.table([*(column[seen] for column in (x0, x1, y0, y1, minus, numbers)), cigars], schema=_LINES)
        self._lines = pa.concat_tables([self._lines, new])
        if len(self._lines) > MAX_LINES:
            self._keep_longest()

    def _keep_longest(self) -> None:
        x0, x1, y0, y1, minus = (column.to_numpy() for column in self._lines.columns[:5])
        short = np.ones(len(x0), np.bool_)
        short[np.argpartition(x0 - x1, MAX_LINES)[:MAX_LINES]] = False
        self._dots[_cell(self._y, (y0 + y1)[short] // 2), _cell(self._x, (x0 + x1)[short] // 2)] = 1 + minus[short]
        self._lines = self._lines.filter(~short).combine_chunks()

    def _thin(self, path: Ints) -> Ints:
        """Of the corners in a row that lie in one cell of the grid, the first and the last will do."""
        moved = np.diff(_cell(self._y, path[:, 1]) * DOTS + _cell(self._x, path[:, 0])) != 0
        return path.compress(np.append(True, moved) | np.append(moved, True), axis=0)

    def draw(self, canvas: Canvas) -> None:
        palette, x, y = canvas.palette, self._x, self._y
        height = min(640, canvas.width + 30)
        (axes,) = canvas.panels(1, height)
        colours = palette.accent, palette.contrast
        if self._dots.any():
            dots = to_rgba_array(["none", *colours], 0.45)[self._dots]
            axes.imshow(
                dots, aspect="auto", interpolation="none", origin="lower", extent=(x.start, x.end, y.start, y.end)
            )
        lines = self._lines.to_pylist()
        rows = [line.pop("row") for line in lines]
        paths = [self._thin(_path(**line)) for line in lines]
        for row, line, path in zip(rows, lines, paths, strict=True):
            label = f"{canvas.label(y.name_at(line['y0']))} on {canvas.label(x.name_at(line['x0']))}"
            canvas.mark_line(axes, path, ALIGNMENTS, label, equal(row=row))
        shades = [colours[line["minus"]] for line in lines]
        axes.add_collection(LineCollection(paths, colors=shades, linewidths=1.7, capstyle="round"))
        axes.set(xlim=(x.start, x.end), ylim=(y.start, y.end))
        axes.spines[:].set_visible(True)
        _mark_records(axes, "x", x, canvas.width - 100, canvas)
        _mark_records(axes, "y", y, height - 100, canvas)
        keys = [Line2D([], [], color=colour, linewidth=2.5) for colour in colours]
        canvas.figure.legend(keys, ["Forward", "Reverse"], loc="outside lower right", ncols=2, borderpad=0)
        axes.set_title(f"{self._count:,} alignment{'s' * (self._count != 1)} in all")
        canvas.zoomable = axes


def _cell(axis: RecordAxis, places: Ints) -> Ints:
    return ((places - axis.start) * DOTS // (axis.end - axis.start)).clip(0, DOTS - 1)


def _path(x0: int, x1: int, y0: int, y1: int, minus: bool, cigar: str | None) -> Ints:
    """The corners of an alignment. It runs along the target, and so down the query on strand -."""
    pieces, moves = re.split("([0-9]+)([ID])", cigar or ""), [(0, 0)]
    for paired, length, gap in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
        diagonal = sum(map(int, paired.replace("X", " ").replace("=", " ").split()))
        moves += [(diagonal, diagonal), (0, int(length)) if gap == "I" else (int(length), 0)]
    corners = np.vstack([np.cumsum(moves, axis=0), (x1 - x0, y1 - y0)])
    return np.stack([x0 + corners[:, 0], y1 - corners[:, 1] if minus else y0 + corners[:, 1]], axis=1)


def _mark_records(axes: Axes, which: str, axis: RecordAxis, pixels: int, canvas: Canvas) -> None:
    """Within one record, positions are its own. Across several, they run on, and those with room are named."""
    is_x = which == "x"
    scale, width = axes.xaxis if is_x else axes.yaxis, axis.end - axis.start
    origin, title = 0, f"{'Targets' if is_x else 'Queries'}, end to end"
    if only := next(axis.records(1), None):
        origin, title = int(axis.bounds[only[0]]), f"{axis.side.title()} {canvas.label(axis.names[only[0]].as_py())}"
    else:
        edges = {edge for _, *ends in axis.records(4 / pixels) for edge in ends}
        for edge in edges - {axis.start, axis.end}:
            (axes.axvline if is_x else axes.axhline)(edge, color=canvas.palette.rule, linewidth=0.8, zorder=0)
        middles = {
            (start + end) / 2: name
            for number, start, end in axis.records(14 / pixels)
            if (name := canvas.label(axis.names[number].as_py()))
            and (not is_x or 7 * len(name) < pixels * (end - start) / width)
        }
        if is_x:
            axes.secondary_xaxis("top").set_xticks([*middles], [*middles.values()])
        elif not canvas.narrow:
            axes.secondary_yaxis("right").set_yticks([*middles], [*middles.values()])
    low, high = axis.start - origin, axis.end - origin
    locator = MaxNLocator(max(2, pixels // 110), integer=True, steps=[1, 2, 5, 10])
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    spell = abbreviate if high < 20 * width else "{:,.0f}".format
    scale.set_ticks([origin + tick for tick in ticks], [*map(spell, ticks)])
    scale.set_label_text(title)
