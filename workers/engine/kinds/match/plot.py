"""The picture of `match`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np
import pyarrow as pa
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import NDArray

from workers.engine.device.arrays import Ints
from workers.engine.kinds.match.spec import COUNTS, MATCHES, MatchSummary
from workers.engine.output.formats import Result
from workers.engine.output.plotting import Canvas, Drawing, abbreviate
from workers.engine.output.views import Band, equal

MAX_SIGNATURES, MAX_FILES = 40, 48
_PIXELS_FOR_A_NUMBER = 44
_UNCERTAIN, _TOO_LONG = "?", "\N{EN DASH}"
_MEANINGS = {_UNCERTAIN: "Matches only with unknown bases", _TOO_LONG: "Too long to be looked for"}


def heat_map(result: Result, _region: None) -> Drawing:
    """`counts` has each file's rows together, and the signatures in the same order for each."""
    width = cast(MatchSummary, result.summary).signatures

    def cells() -> Iterator[tuple[pa.RecordBatch, Ints, Ints]]:
        start = 0
        for batch in filter(len, result.whole(COUNTS.name)):
            yield batch, *np.divmod(np.arange(start, start + len(batch)), width)
            start += len(batch)

    # Each has a row for all matches, and one for those without unknown bases.
    by_file, by_signature = np.zeros((2, 0), np.int64), np.zeros((2, width), np.int64)
    for batch, files, signatures in cells():
        by_file = np.pad(by_file, [(0, 0), (0, files[-1] + 1 - by_file.shape[1])])
        for row, matches in enumerate(_matches(batch)):
            np.add.at(by_file[row], files, matches)
            np.add.at(by_signature[row], signatures, matches)

    shown_files, shown_signatures = _most_matched(by_file, MAX_FILES), _most_matched(by_signature, MAX_SIGNATURES)
    if not len(shown_files) or not len(shown_signatures):
        return lambda canvas: canvas.say("No signature has a match")
    rows = pa.Table.from_batches(
        batch.filter(np.isin(files, shown_files) & np.isin(signatures, shown_signatures))
        for batch, files, signatures in cells()
    )
    height = len(shown_signatures)
    matches, certain = (column.reshape(-1, height).T for column in _matches(rows))
    marks = np.where((matches > 0) & (certain == 0), _UNCERTAIN, "")
    marks[rows["matches"].is_null().to_numpy().reshape(-1, height).T] = _TOO_LONG
    notes = [
        _cut(height, by_signature, "signatures"),
        _cut(len(shown_files), by_file, "files"),
        "Matches with unknown bases are not counted" if (matches > certain).any() else None,
        *(f"{mark}  {meaning}" for mark, meaning in _MEANINGS.items() if mark in marks),
    ]
    return _HeatMap(
        certain,
        marks,
        rows["file"][::height].to_pylist(),
        rows["signature"][:height].to_pylist(),
        "\n".join(filter(None, notes)),
    )


def _matches(rows: pa.RecordBatch | pa.Table) -> list[Ints]:
    return [rows[column].fill_null(0).to_numpy() for column in ("matches", "matches_without_unknown")]


def _most_matched(totals: Ints, most: int) -> Ints:
    """All, if they fit; otherwise as many of those with a match as do."""
    matches, certain = totals
    if len(matches) <= most:
        return np.arange(len(matches))
    matched = np.flatnonzero(matches)
    return matched[np.lexsort((-matches[matched], -certain[matched]))[:most]]


def _cut(shown: int, totals: Ints, things: str) -> str | None:
    matches, certain = totals
    if shown == len(matches):
        return None
    if shown < np.count_nonzero(matches):
        which = "that have the most matches"
    else:
        which = "that have a match" if shown == np.count_nonzero(certain) else "that have or may have a match"
    return f"The {shown} of {len(matches):,} {things} {which}"


@dataclass
class _HeatMap:
    matches: Ints
    """Those without unknown bases, by signature and file."""
    marks: NDArray[np.str_]
    """For the cells where none does not mean absent."""
    files: list[str]
    signatures: list[str]
    note: str

    def __call__(self, canvas: Canvas) -> None:
        palette, most = canvas.palette, int(self.matches.max())
        files, signatures = canvas.labels(self.files), canvas.labels(self.signatures)
        cell_width = (canvas.width - 7 * max(map(len, signatures)) - 110) / len(files)
        longest = 7 * max(map(len, files))
        level = longest < cell_width
        (axes,) = canvas.panels(
            1, 120 + 14 * self.note.count("\n") + (0 if level else longest) + max(26 * len(signatures), 80)
        )

        norm = LogNorm(1, most) if most > 100 else Normalize(0, max(most, 1))
        colours = canvas.ramp.with_extremes(bad=(palette.rule, 0.45))
        matches = np.ma.masked_equal(self.matches, 0)
        mesh = axes.pcolormesh(matches, cmap=colours, norm=norm, edgecolors=palette.paper, linewidth=1.5)
        axes.set_xticks(np.arange(len(files)) + 0.5, files, rotation=0 if level else 90)
        axes.set_yticks(np.arange(len(signatures)) + 0.5, signatures)
        axes.tick_params(labelcolor=palette.ink)
        axes.tick_params(axis="x", labelsize=min(9.5, max(4, 0.7 * cell_width)))
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)
        axes.set(title="Matches in each file", xlabel=self.note)
        across = [Band(label=file, filter=equal(file=file)) for file in self.files]
        down = [Band(label=signature, filter=equal(signature=signature)) for signature in self.signatures]
        canvas.mark_box(axes, (0, len(across)), (0, len(down)), MATCHES.name, "", [], across=across, down=down)
        for row, column in np.argwhere(self.marks):
            mark = self.marks[row, column]
            axes.text(column + 0.5, row + 0.5, mark, ha="center", va="center_baseline", color=palette.contrast)
        if cell_width >= _PIXELS_FOR_A_NUMBER:
            for row, column in np.argwhere(self.matches):
                count = self.matches[row, column]
                colour = palette.paper if norm(count) > 0.5 else palette.ink
                text = f"{count:,}" if count < 10_000 else abbreviate(float(f"{count:.3g}"))
                axes.text(column + 0.5, row + 0.5, text, ha="center", va="center_baseline", color=colour)
        else:
            bar = canvas.colour_bar(mesh, "Matches")
            bar.set_minor_locator(NullLocator())
            if not isinstance(norm, LogNorm):
                bar.set_major_locator(MaxNLocator(5, integer=True))
