"""The picture of `align`."""

from collections import Counter
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from workers.engine.device.arrays import Ints
from workers.engine.kinds.align.spec import ALIGNMENTS
from workers.engine.output.formats import Result
from workers.engine.output.plotting import Canvas, Drawing, abbreviate

MAX_BARS = 100


class Histogram:
    """Of integers whose range is not known beforehand: bars merge as it grows, to widths of 2, 10, 20 and so on."""

    def __init__(self) -> None:
        self.width, self.bars = 1, Counter[int]()
        self._factors = cycle([2, 5])

    def add(self, values: Ints) -> None:
        if not len(values):
            return
        self._fit(MAX_BARS, int(values.min()), int(values.max()))
        bars = values // self.width
        first = int(bars.min())
        self.bars.update(dict(enumerate(np.bincount(bars - first).tolist(), first)))

    def smooth(self) -> None:
        """Few values in many bars would show only noise."""
        if self.bars:
            self._fit(max(MAX_BARS / 3, 3 * self.bars.total() ** 0.5))

    def spans(self) -> list[tuple[int, int]]:
        """Of the bars that hold any values, from the least to one past the most."""
        return [(bar * self.width, (bar + 1) * self.width) for bar in +self.bars]

    def _fit(self, most_bars: float, *values: int) -> None:
        while np.ptp([*self.bars, *(value // self.width for value in values)]) >= most_bars:
            factor, narrow, self.bars = next(self._factors), self.bars, Counter()
            for bar, count in narrow.items():
                self.bars[bar // factor] += count
            self.width *= factor


def distributions(result: Result, _region: None) -> Drawing:
    scores, thousandths = Histogram(), Histogram()
    for batch in result.whole(ALIGNMENTS.name, columns=["score", "identity"]):
        scores.add(batch["score"].to_numpy())
        millionths = np.rint(batch["identity"].drop_null().to_numpy() * 1e6).astype(np.int64)
        thousandths.add(np.minimum(millionths // 1000, 999))  # the last bar ends at 100%, and holds it
    scores.smooth()
    thousandths.smooth()
    return partial(_draw, scores, thousandths)


def _draw(scores: Histogram, thousandths: Histogram, canvas: Canvas) -> None:
    if not scores.bars:
        canvas.say("No pair was aligned")
        return
    panels = canvas.panels(2 if thousandths.bars else 1, 320)
    _draw_bars(panels[0], scores, -0.5, canvas)  # a score is whole, so its bar stands on its tick
    panels[0].set(title="Scores", xlabel="Score")
    panels[0].xaxis.set_major_formatter("{x:,.0f}")
    for low, high in scores.spans():
        label, filters = f"Scores from {low:,} to {high - 1:,}", [f"score>={low}", f"score<{high}"]
        canvas.mark_box(panels[0], (low - 0.5, high - 0.5), panels[0].get_ylim(), ALIGNMENTS.name, label, filters)
    if thousandths.bars:
        _draw_bars(panels[1], thousandths, 0, canvas)
        panels[1].set(title="Identities", xlabel="Identical columns")
        panels[1].set_xlim(np.clip(panels[1].get_xlim(), 0, 1000).tolist())
        panels[1].xaxis.set_major_formatter(lambda place, _: f"{place / 10:g}%")
        for low, high in thousandths.spans():
            label = f"Identities from {low / 10:g}% to {high / 10:g}%"
            filters = [f"identity>={low / 1000}", *[f"identity<{high / 1000}"] * (high < 1000)]
            canvas.mark_box(panels[1], (low, high), panels[1].get_ylim(), ALIGNMENTS.name, label, filters)


def _draw_bars(axes: Axes, histogram: Histogram, shift: float, canvas: Canvas) -> None:
    width, (bars, counts) = histogram.width, np.array([*(+histogram.bars).items()]).T
    axes.bar((bars + 0.5) * width + shift, counts, 0.86 * width, color=canvas.palette.accent, linewidth=0)
    margin = max(1, (20 - np.ptp(bars)) // 2)
    axes.set(xlim=((bars.min() - margin) * width, (bars.max() + 1 + margin) * width), ylabel="Alignments")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(abbreviate)
    axes.grid(axis="y")
