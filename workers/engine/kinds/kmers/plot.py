"""The picture of `kmers`."""

from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import cast

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter

from workers.engine.algorithms.spectrum.genome import Genome, NoEstimateError, Sample
from workers.engine.algorithms.spectrum.mixture import REACH
from workers.engine.algorithms.spectrum.spectrum import find_peak
from workers.engine.device.arrays import Ints
from workers.engine.kinds.kmers.spec import COPIES, HISTOGRAM, MANY_COPIES, KmersParams, KmersSummary
from workers.engine.output.formats import Result
from workers.engine.output.plotting import Canvas, Drawing, abbreviate

PEAKS_SHOWN = 3
"""The close view ends at this many times the peak's count."""
MAX_POINTS = 5000
_STRIPS = 40
_COPY_LINES = "solid", "solid", "solid", "solid", "dashed", "dotted"


def spectrum(result: Result, _region: None) -> Drawing:
    # Different counts add up to at most the windows, so even 10^12 windows give under 1.5 million rows.
    table = pa.Table.from_batches(result.whole(HISTOGRAM.name), HISTOGRAM.schema)
    counts, kmers = table["count"].to_numpy(), table["kmers"].to_numpy()
    k, summary = cast(KmersParams, result.params).k, cast(KmersSummary, result.summary)
    genome = None
    if (peak := find_peak(counts, kmers)) and summary.heterozygosity is not None:
        with suppress(NoEstimateError):  # the job may be another version's
            genome = Sample(counts, kmers, peak, k, summary.bases / summary.records).genome()
    copies = None
    if summary.assembly_only is not None:
        copies = pa.Table.from_batches(result.whole(COPIES.name), COPIES.schema)
    return partial(_draw, counts, kmers, k, summary.coverage_peak, genome, copies)


def _draw(
    counts: Ints, kmers: Ints, k: int, peak: int | None, genome: Genome | None, copies: pa.Table | None, canvas: Canvas
) -> None:
    if not len(counts):
        canvas.say(f"No {k}-mers were counted")
        return
    panels = canvas.panels(2 if peak or copies else 1, 340)
    if copies:
        _draw_copies(panels[1], copies, peak, canvas)
    if not (peak and copies):
        whole = panels[1 if peak else 0]
        _draw_all(whole, counts, kmers, canvas)
        whole.set_title("All counts, on log scales" if peak else f"{k}-mer spectrum, with no coverage peak")
    if peak:
        _draw_peak(panels[0], counts, kmers, peak, canvas)
        panels[0].set_title(f"{k}-mer spectrum")
    if genome:
        _draw_fit(panels[0], genome, canvas)
    for axes in panels:
        axes.set(xlabel="Times seen", ylabel=f"Distinct {k}-mers")
        axes.grid(axis="y")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter(abbreviate)
            axis.set_minor_formatter(NullFormatter())
        if peak:
            axes.axvline(peak, color=canvas.palette.contrast, linewidth=1.2, dashes=(4, 3))
        _mark_counts(axes, COPIES.name if copies and axes is panels[1] else HISTOGRAM.name, canvas)


def _mark_counts(axes: Axes, table: str, canvas: Canvas) -> None:
    """In upright strips."""
    start, end = axes.get_xlim()
    edges = (np.geomspace if axes.get_xscale() == "log" else np.linspace)(start, end, _STRIPS + 1)
    for low, high in pairwise(np.unique(np.ceil(edges.clip(0)).astype(np.int64)).tolist()):
        label = f"Seen {low:,} time{'s' * (low != 1)}" if high == low + 1 else f"Seen {low:,} to {high - 1:,} times"
        span = max(start, low - 0.5), min(end, high - 0.5)
        canvas.mark_box(axes, span, axes.get_ylim(), table, label, [f"count>={low}", f"count<{high}"])


def _draw_peak(axes: Axes, counts: Ints, kmers: Ints, peak: int, canvas: Canvas) -> None:
    """Sequencing errors, at the lowest counts, may run off the top."""
    places, tops = _curve(counts, kmers, PEAKS_SHOWN * peak)
    height = kmers[counts.searchsorted(peak)]
    axes.fill_between(places, tops, color=canvas.palette.accent, alpha=0.18, linewidth=0)
    axes.plot(places, tops, color=canvas.palette.accent, linewidth=1.8)
    axes.set(xlim=(0, PEAKS_SHOWN * peak), ylim=(0, 1.35 * height))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    note, place = f"Coverage peak at {peak:,}\N{MULTIPLICATION SIGN}", (peak, 1.2 * height)
    axes.annotate(note, place, (6, 0), textcoords="offset points", color=canvas.palette.contrast, weight="bold")


def _curve(counts: Ints, kmers: Ints, last: int) -> tuple[Ints, Ints]:
    """From a count of 1, with the zeros that a table leaves out."""
    heights, near = np.zeros(last + 1, np.int64), counts <= last
    heights[counts[near]] = kmers[near]
    places = np.arange(1, last + 1, len(heights) // MAX_POINTS + 1)
    return places, np.maximum.reduceat(heights, places)


def _draw_copies(axes: Axes, table: pa.Table, peak: int | None, canvas: Canvas) -> None:
    """A curve for each number of copies, and at 0 a bar for the k-mers that only the assembly has."""
    copies, counts, kmers = (column.to_numpy() for column in table.columns)
    palette, last = canvas.palette, PEAKS_SHOWN * peak if peak else min(max(counts.max(), 5), MAX_POINTS)
    colours, bar = [palette.muted, palette.accent, palette.contrast, palette.ink, palette.ink, palette.ink], 0
    for number in np.unique(copies).tolist():
        own, colour = copies == number, colours[number]
        label = f"{number}{' or more' * (number == MANY_COPIES)}" if number else "Missing"
        places, tops = _curve(counts[own], kmers[own], last)
        axes.fill_between(places, tops, color=colour, alpha=0.18, linewidth=0)
        axes.plot(places, tops, color=colour, linewidth=1.5, linestyle=_COPY_LINES[number], label=label)
        only = kmers[own & (counts == 0)].sum()
        axes.bar(0, only, last / 50, bar, color=colour)
        bar += only
    tallest = kmers[2 * counts >= (peak or 0)].max()
    axes.set(title="Copies in the assembly", xlim=(-last / 50, last), ylim=(0, 1.35 * max(tallest, bar)))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.legend(loc="upper right")


def _draw_fit(axes: Axes, genome: Genome, canvas: Canvas) -> None:
    places = np.linspace(1, min(axes.get_xlim()[1], REACH * genome.mixture.coverage), 300)
    label = f"Fit: {abbreviate(genome.size)} bases, {genome.heterozygosity:.2%} heterozygous"
    axes.plot(places, genome.mixture.heights(places), color=canvas.palette.ink, linewidth=1, label=label)
    canvas.figure.legend(handles=axes.lines[-1:], loc="outside lower left")


def _draw_all(axes: Axes, counts: Ints, kmers: Ints, canvas: Canvas) -> None:
    points = np.stack([counts, kmers], axis=1)
    _, apart = np.unique((np.log10(points) * 60).astype(np.int64), axis=0, return_index=True)  # a point a pixel
    axes.loglog(*points[apart].T, "o", color=canvas.palette.accent, markersize=3.5, markeredgewidth=0, alpha=0.85)
    axes.set(xlim=(0.8, max(10, 1.3 * counts.max())), ylim=(0.7, max(10, 2 * kmers.max())))
