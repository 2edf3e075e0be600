"""A result as a picture. Each kind's plot module reduces its tables, and then draws on a `Canvas`."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pkgutil import resolve_name
from threading import Lock
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from workers.engine.contract.spec import Kind
from workers.engine.output.formats import Result
from workers.engine.output.views import Band, Mark, View

PIXELS_PER_INCH = 96
"""As in CSS, so that an SVG is `View.width` wide in a browser."""
PNG_PIXELS_PER_PIXEL = 2
NARROW = 640

Span = tuple[float, float]


class Palette(NamedTuple):
    paper: str
    ink: str
    muted: str
    rule: str
    accent: str
    contrast: str
    ramp: tuple[str, ...]
    """From little to much."""


# The dashboard's colours. Teal and orange stay apart under colour blindness.
PALETTES = {
    "light": Palette(
        "#ffffff", "#16232b", "#566772", "#e2e8ec", "#0b7a75", "#bd5310", ("#c4e8df", "#3aa79d", "#0a4552")
    ),
    "dark": Palette(
        "#151d23", "#e4ebef", "#96a7b2", "#29353e", "#45c4b8", "#f2a05a", ("#1c4a50", "#2a9c94", "#b7f2df")
    ),
}


class Frame(NamedTuple):
    """What a client needs to zoom."""

    box: tuple[float, ...]
    """The axes' left, top, right and bottom, as shares of the picture's width and height."""
    spans: tuple[tuple[float, float], ...]
    """What the x and y axes show."""


@dataclass
class Canvas:
    figure: Figure
    palette: Palette
    width: int
    zoomable: Axes | None = None
    marks: list[tuple[Axes, ArrayLike, Mark]] = field(default_factory=list)
    """Each with its points on its axes, whose place in the picture is known only once that is laid out."""

    @property
    def narrow(self) -> bool:
        return self.width < NARROW

    @property
    def ramp(self) -> Colormap:
        return LinearSegmentedColormap.from_list("ramp", self.palette.ramp)

    def panels(self, count: int, height: float) -> list[Axes]:
        """Axes of this many pixels' height, side by side where there is room."""
        rows, columns = (count, 1) if self.narrow else (1, count)
        self.figure.set_figheight(rows * height / PIXELS_PER_INCH)
        return list(self.figure.subplots(rows, columns, squeeze=False).flat)

    def colour_bar(self, colours: ScalarMappable, label: str) -> Axis:
        """A key to the right of the one panel."""
        height = self.figure.get_figheight() * PIXELS_PER_INCH
        bar = self.figure.colorbar(
            colours, ax=self.figure.axes[0], label=label, shrink=min(1, 260 / height), anchor=(0, 1), pad=0.02
        )
        bar.ax.spines[:].set_visible(False)
        bar.ax.yaxis.set_major_formatter(abbreviate)
        return bar.ax.yaxis

    def mark_box(
        self, axes: Axes, x: Span, y: Span, table: str, label: str, filters: Sequence[str], **bands: Sequence[Band]
    ) -> None:
        """Say which rows a rectangle stands for. Bands `across` x and `down` y, in their order, cut it into cells."""
        mark = Mark(shape="box", table=table, label=label, filter=filters, **bands)
        self.marks.append((axes, [*zip(x, y, strict=True)], mark))

    def mark_line(self, axes: Axes, points: ArrayLike, table: str, label: str, filters: Sequence[str]) -> None:
        self.marks.append((axes, points, Mark(shape="line", table=table, label=label, filter=filters)))

    def say(self, message: str) -> None:
        """For a result with nothing to draw."""
        self.figure.set_figheight(120 / PIXELS_PER_INCH)
        self.figure.text(0.5, 0.5, message, ha="center", va="center", color=self.palette.muted, size="large")

    def label(self, name: str) -> str:
        """A user's name, cut to fit, and without the control codes that XML cannot hold."""
        if len(name) > (most := 16 if self.narrow else 32):
            name = f"{name[: most // 2]}…{name[1 - most // 2 :]}"
        return "".join(letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}" for letter in name)

    def labels(self, names: Sequence[str]) -> list[str]:
        """If cutting would make different names look alike, they lose the start and end that all share instead."""
        labels = [*map(self.label, names)]
        if len(set(labels)) == len(set(names)):
            return labels
        start = _shared_start(names)
        end = _shared_start([name[start:][::-1] for name in names])
        return [self.label("…" * (start > 0) + name[start : len(name) - end] + "…" * (end > 0)) for name in names]


Drawing = Callable[[Canvas], None]


class Picture(NamedTuple):
    content: bytes
    frame: Frame | None
    marks: list[Mark]


_matplotlib_lock = Lock()  # its settings are global, and it is not thread-safe


def draw(kind: Kind, result: Result, view: View) -> Picture:
    view.check(kind)
    return render(resolve_name(kind.plot.plotter)(result, view.region), kind.plot.description, view)


def render(drawing: Drawing, title: str, view: View) -> Picture:
    palette, sink = PALETTES[view.theme], io.BytesIO()
    with _matplotlib_lock, matplotlib.style.context(["default", _style(palette)]):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        canvas = Canvas(Figure((view.width / PIXELS_PER_INCH, 1), PIXELS_PER_INCH), palette, view.width)
        drawing(canvas)
        metadata = {"Title": title, "Date": None}
        canvas.figure.savefig(sink, format=view.format, metadata=metadata)
        frame = _frame(canvas.zoomable) if canvas.zoomable else None
        return Picture(sink.getvalue(), frame, [_placed(*each) for each in canvas.marks])


def abbreviate(number: float, _position: object = None) -> str:
    """1,500,000 as 1.5M. It also serves as a tick formatter."""
    for size, prefix in (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if abs(number) >= size:
            return f"{number / size:.4g}{prefix}"
    return f"{number:.4g}"


def _shared_start(names: Sequence[str]) -> int:
    return len([*takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))])


def _frame(axes: Axes) -> Frame:
    box = axes.get_position()
    return Frame((box.x0, 1 - box.y1, box.x1, 1 - box.y0), (axes.get_xlim(), axes.get_ylim()))


def _placed(axes: Axes, points: ArrayLike, mark: Mark) -> Mark:
    x, y = (axes.transData.transform(np.asarray(points, float)) / axes.figure.bbox.size).T
    return mark.model_copy(update={"points": [*zip(x.round(5).tolist(), (1 - y).round(5).tolist(), strict=True)]})


def _style(palette: Palette) -> dict[str, Any]:
    return {
        "text.parse_math": False,  # a name may hold dollar signs
        "svg.fonttype": "none",  # text stays text, which a browser can show in any script
        "svg.hashsalt": "seqwarp",  # the same ids every time
        "savefig.dpi": PIXELS_PER_INCH * PNG_PIXELS_PER_PIXEL,
        "figure.constrained_layout.use": True,
        **dict.fromkeys(["figure.constrained_layout.w_pad", "figure.constrained_layout.h_pad"], 0.1),
        "font.family": ["sans-serif", "DejaVu Sans"],
        "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
        "font.size": 9.5,
        "axes.titlelocation": "left",
        "axes.titlesize": 10.5,
        "axes.titleweight": "bold",
        "axes.titlepad": 10,
        "axes.labelpad": 7,
        "axes.axisbelow": True,
        "legend.frameon": False,
        **dict.fromkeys(["axes.spines.top", "axes.spines.right"], False),
        **dict.fromkeys(["xtick.major.size", "ytick.major.size", "xtick.minor.size", "ytick.minor.size"], 0),
        **dict.fromkeys(["xtick.major.pad", "ytick.major.pad"], 6),
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], palette.paper),
        **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], palette.muted),
        **dict.fromkeys(["axes.edgecolor", "grid.color"], palette.rule),
        "text.color": palette.ink,
    }
