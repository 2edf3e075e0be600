"""The Markdown table, and the verdict on each answer."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from benchmarks.constructed import Figures
from benchmarks.measure import Download, Repeat, Upload
from benchmarks.peers import NEAR_LASTZ, PeerRun
from benchmarks.rows.row import UploadRow
from benchmarks.rows.small import TINY_SECONDS

WRONG, FAILED = "**WRONG**", "**FAILED**"
AT_LEAST = "the least that is right"

_TOLERANCES = {NEAR_LASTZ: 0.02}

UPLOAD_RATE, DISK_RATE = 500e6, 1.2e9
"""Bytes a second: the target for uploads, and what the H100's host can write."""


class Line(NamedTuple):
    work: str
    median: str = ""
    range: str = ""
    target: str = ""
    peer: str = ""
    speed_up: str = ""
    peak_memory: str = ""
    peak_device_memory: str = ""
    answer: str = ""
    distance: float | None = None
    """The time over the moonshot, or else over the target."""

    def __str__(self) -> str:
        return markdown_row(self[:-1])

    @property
    def is_bad(self) -> bool:
        return self.answer.startswith((WRONG, FAILED))


def heading() -> str:
    memories = "Peak host memory", "Peak device memory"
    return markdown_heading(["Work", "Median", "Range", "Target", "Peer", "Speed-up", *memories, "Answer"])


def ranking(lines: Iterable[Line]) -> str:
    """Those that have an aim, the furthest from it first."""
    ranked = sorted(((line.distance, line.work) for line in lines if line.distance), reverse=True)
    return "\n".join(f"{place}. {work}: {times:.2f} of its aim" for place, (times, work) in enumerate(ranked, 1))


def failed_line(work: str, error: Exception) -> Line:
    return Line(work, answer=f"{FAILED}: {type(error).__name__}: {error}")


def upload_line(row: UploadRow, upload: Upload) -> Line:
    speed = f"{upload.size / upload.seconds / 1e6:,.0f} MB/s"
    return Line(
        row.work,
        speed,
        target=row.target,
        peak_memory=_megabytes(upload.peak_memory),
        distance=upload.seconds * UPLOAD_RATE / upload.size,
    )


def timed_line(work: str, times: list[float], *aims: float) -> Line:
    """`aims` are the target and then any moonshot."""
    spread, distance = f"{_seconds(min(times))} to {_seconds(max(times))}", median(times) / aims[-1] if aims else None
    return Line(work, _seconds(median(times)), spread, "; then ".join(map(_seconds, aims)), distance=distance)


def download_line(work: str, download: Download) -> Line:
    """Its target is a tiny job's time, and then the disk's speed."""
    work = f"{work}; download of {download.size / 1e6:,.1f} MB as `{download.format}`"
    return timed_line(work, [download.seconds], TINY_SECONDS + download.size / DISK_RATE)


def job_line(
    work: str, repeats: list[Repeat], known: Mapping[str, Figures], peer: PeerRun | None, aims: Sequence[float]
) -> Line:
    times = [repeat.seconds for repeat in repeats]
    line = timed_line(work, times, *aims)._replace(
        peak_memory=_megabytes(max(repeat.peak_memory for repeat in repeats)),
        peak_device_memory=_megabytes(max(repeat.peak_device_memory for repeat in repeats)),
        answer=verdict([repeat.figures for repeat in repeats], known),
    )
    if peer is None:
        return line
    if peer.error:
        return line._replace(peer=f"{peer.program} failed: {peer.error}")
    bound = "over " if peer.timed_out else ""
    return line._replace(
        peer=f"{peer.program}: {bound}{_seconds(peer.seconds)}", speed_up=f"{bound}{peer.seconds / median(times):.1f}"
    )


def verdict(found: list[Figures], known: Mapping[str, Figures]) -> str:
    """Hold each repeat's figures against those of every source that has any."""
    first, sources = found[0], [source for source, figures in known.items() if figures]
    if any(figures != first for figures in found):
        return f"{WRONG}: the repeats differ"
    for source in sources:
        for name, right in known[source].items():
            if name not in first:
                return f"{WRONG}: {name} is missing ({source})"
            if source == AT_LEAST and first[name] > right:
                continue
            if not math.isclose(first[name], right, rel_tol=_TOLERANCES.get(source, 0)):
                return f"{WRONG}: {name} is {first[name]:,}, not {right:,} ({source})"
    return f"right ({', '.join(sources)})" if sources else "not checked"


def markdown_heading(titles: Sequence[str]) -> str:
    return markdown_row(titles) + "\n" + markdown_row(["---"] * len(titles))


def markdown_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def _seconds(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB" if size else ""
