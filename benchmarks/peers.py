"""Other tools that do the same work, at their fastest settings. Each is timed as a whole process."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.constructed import Figures
from benchmarks.host import cores


@dataclass(frozen=True)
class Peer:
    program: str
    flags: tuple[str, ...]
    """`{cores}` stands for the host's cores, and `{inputs}` for the workloads' folder."""
    figures: Callable[[Path], Figures]
    """Reads the answer from the peer's working directory, which holds its `stdout`."""


@dataclass(frozen=True)
class PeerRun:
    program: str
    seconds: float
    figures: Figures
    """Empty if it failed, or was stopped at its time-out."""
    error: str = ""


def kmc(reads: str, k: int, *, keep: bool = False) -> Peer:
    """In memory, and with no output unless the k-mers are to be kept."""
    output = ("-ci1", "-cs4294967295") if keep else ("-ci2", "-w")
    layout = "-fm" if reads.endswith(".fa") else "-fq"
    flags = (f"-k{k}", layout, *output, "-r", "-hp", "-t{cores}", "-jreport.json")

    def figures(folder: Path) -> Figures:
        stats = json.loads((folder / "report.json").read_text())["Stats"]
        counts = {"total": stats["#Total no. of k-mers"], "distinct": stats["#Unique_k-mers"]}
        return counts if keep else counts | {"unique": stats["#k-mers_below_min_threshold"]}

    return Peer("kmc", (*flags, f"{{inputs}}/{reads}", "counts", "."), figures)


def seqkit(samples: str, signatures: str) -> Peer:
    """It takes N for a letter of its own, so it finds the matches that have no unknown."""
    flags = (
        "locate",
        "--bed",
        "--use-fmi",
        "-j{cores}",
        "-f",
        f"{{inputs}}/{signatures}",
        f"{{inputs}}/{samples}",
    )
    return Peer(
        "seqkit",
        flags,
        lambda folder: {"counts.matches_without_unknown": (folder / "stdout").read_bytes().count(b"\n")},
    )


@cache  # rows may share a peer
def run_peer(peer: Peer, inputs: Path, timeout: float) -> PeerRun:
    flags = [flag.format(cores=cores(), inputs=inputs.resolve()) for flag in peer.flags]
    with TemporaryDirectory() as folder, Path(folder, "stdout").open("wb") as stdout:
        start = time.perf_counter()
        try:
            subprocess.run(
                [peer.program, *flags],
                cwd=folder,
                stdout=stdout,
                stderr=subprocess.PIPE,
                timeout=timeout,
                check=True,
            )
        except subprocess.TimeoutExpired:
            return PeerRun(peer.program, timeout, {})
        except subprocess.CalledProcessError as error:
            return PeerRun(
                peer.program,
                0,
                {},
                f"status {error.returncode} {error.stderr[-200:].decode(errors='replace')}",
            )
        return PeerRun(peer.program, time.perf_counter() - start, peer.figures(Path(folder)))
