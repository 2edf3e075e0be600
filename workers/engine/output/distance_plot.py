"""SNP distances as a heat map, in the order of a tree, so that the isolates of an outbreak form a block."""

from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import SymLogNorm

from workers.engine.device.arrays import Ints
from workers.engine.output.phylip import NO_DISTANCE
from workers.engine.output.plotting import Canvas, Drawing
from workers.engine.output.views import Band, equal

_LABEL_PIXELS, _DIGIT_PIXELS = 7, 7.5


class Merge(NamedTuple):
    first: int
    second: int
    """A member of each cluster. The first goes on to stand for both."""
    distance: float


def upgma(matrix: Ints) -> list[Merge]:
    """Average linkage, by a chain of nearest neighbours. Genomes with no distance join last."""
    distances = np.where(matrix == NO_DISTANCE, 2 * matrix.max() + 1, matrix).astype(np.float64)
    np.fill_diagonal(distances, np.inf)
    sizes, merges, chain = np.ones(len(matrix)), list[Merge](), [0]
    while len(merges) < len(matrix) - 1:
        row = distances[chain[-1]]
        if len(chain) < 2 or row.min() < row[chain[-2]]:
            chain.append(int(row.argmin()))
            continue
        a, b = sorted([chain.pop(), chain.pop()])
        merges.append(Merge(a, b, float(distances[a, b])))
        distances[a] = distances[:, a] = np.average(distances[[a, b]], axis=0, weights=sizes[[a, b]])
        distances[b] = distances[:, b] = np.inf
        sizes[a] += sizes[b]
        chain = chain or [a]
    return merges


def _lay_out(merges: list[Merge]) -> tuple[list[int], list[list[tuple[float, float]]]]:
    """The order of the leaves, and each fork as the corners of a line: across the leaves, and up."""
    members = [[leaf] for leaf in range(len(merges) + 1)]
    for first, second, _ in merges:
        members[first] += members[second]
    tops, forks = {leaf: (float(place), 0.0) for place, leaf in enumerate(members[0])}, []
    for first, second, distance in merges:
        (left, _), (right, _), height = tops[first], tops[second], float(np.log1p(distance))
        forks.append([tops[first], (left, height), (right, height), tops[second]])
        tops[first] = (left + right) / 2, height
    return members[0], forks


def heat_map(files: list[str], matrix: Ints) -> Drawing:
    order, forks = _lay_out(upgma(matrix))
    shown, count = np.ma.masked_equal(matrix[np.ix_(order, order)], NO_DISTANCE), len(files)

    def draw(canvas: Canvas) -> None:
        names = canvas.labels([files[each] for each in order])
        longest = _LABEL_PIXELS * max(map(len, names))
        side = min(canvas.width - longest - 30, 72 * count + 120)
        (axes,), palette, cell = canvas.panels(1, 1.12 * side + longest + 70), canvas.palette, side / count
        norm = SymLogNorm(1, vmin=0, vmax=max(int(matrix.max()), 10))
        image = axes.imshow(shown, canvas.ramp.reversed(), norm, aspect="auto", interpolation="nearest")
        tree = axes.inset_axes((0, 1.005, 1, 0.12), xlim=axes.get_xlim())
        tree.add_collection(LineCollection(forks, colors=palette.muted, linewidths=1))
        tree.set_ylim(0, 1.05 * max(1, *(fork[1][1] for fork in forks)))
        tree.set_axis_off()
        tree.set_title(f"SNPs between {count:,} genomes")
        named = range(count if cell >= _LABEL_PIXELS else 0)
        labels, size = names[: len(named)], min(9.5, 0.75 * cell)
        axes.set_xticks(named, labels, size=size, rotation=90)
        axes.set_yticks(named, labels, size=size)
        axes.spines[:].set_visible(False)
        # A pair is one row, with either file first.
        bands = [Band(label=files[each], filter=equal(file_a=files[each], file_b=files[each])) for each in order]
        canvas.mark_box(axes, (-0.5, count - 0.5), (-0.5, count - 0.5), "distances", "", [], across=bands, down=bands)
        for place, file in enumerate(files[each] for each in order):
            own = place - 0.5, place + 0.5
            canvas.mark_box(axes, own, own, "genomes", file, equal(file=file))
        if cell >= _DIGIT_PIXELS * len(f"{shown.max():,}") + 4:
            for row, column in np.argwhere(shown.data != NO_DISTANCE).tolist():
                snps = shown[row, column]
                colour = palette.paper if norm(snps) < 0.6 else palette.ink
                axes.text(column, row, f"{snps:,}", ha="center", va="center", color=colour)
        else:
            canvas.colour_bar(image, "SNPs")

    return draw
