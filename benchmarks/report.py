"""The Markdown table, and the verdict on each answer."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from benchmarks.constructed import Figures
from benchmarks.measure import Repeat, Upload
from benchmarks.peers import PeerRun
from benchmarks.rows import JobRow, UploadRow

WRONG, FAILED = "**WRONG**", "**FAILED**"


class Line(NamedTuple):
    work: str
    median: str = ""
    range: str = ""
    target: str = ""
    peer: str = ""
    speed_up: str = ""
    peak_memory: str = ""
    answer: str = ""

    def __str__(self) -> str:
        return markdown_row(self)

    @property
    def is_bad(self) -> bool:
        return self.answer.startswith((WRONG, FAILED))


def heading() -> str:
    return markdown_heading(["Work", "Median", "Range", "Target", "Peer", "Speed-up", "Peak host memory", "Answer"])


def failed_line(work: str, error: Exception) -> Line:
    return Line(work, answer=f"{FAILED}: {type(error).__name__}: {error}")


def upload_line(row: UploadRow, upload: Upload) -> Line:
    speed = f"{upload.size / upload.seconds / 1e6:,.0f} MB/s"
    return Line(row.work, speed, target=row.target, peak_memory=_megabytes(upload.peak_memory))


def job_line(
    row: JobRow, repeats: list[Repeat], known: Mapping[str, Figures], peer: PeerRun | None, *, show_target: bool
) -> Line:
    times = [repeat.seconds for repeat in repeats]
    line = Line(
        row.work,
        _seconds(median(times)),
        f"{_seconds(min(times))} to {_seconds(max(times))}",
        _seconds(row.target) if row.target and show_target else "",
        peak_memory=_megabytes(max(repeat.peak_memory for repeat in repeats)),
        answer=verdict([repeat.figures for repeat in repeats], known),
    )
    if peer is None:
        return line
    if peer.error:
        return line._replace(peer=f"{peer.program} failed: {peer.error}")
    bound = "" if peer.figures else "over "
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
            if first[name] != right:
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
