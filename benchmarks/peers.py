"""Other tools that do the same work, at their fastest settings. A program is timed as a whole process."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.constructed import Figures
from benchmarks.host import cores

PARASAIL, LASTZ = "parasail", "lastz"
NEAR_LASTZ = "LASTZ, within 2%"
"""Its answers differ slightly by design: `python -m benchmarks.lastz --agreement` says how much."""


@dataclass(frozen=True)
class Peer:
    program: str
    flags: tuple[str, ...]
    """`{cores}` stands for the host's cores, and `{inputs}` for the workloads' folder.

    A pattern of files gives a flag for each. After `@`, it gives a file that lists them.
    """
    figures: Callable[[Path], Figures]
    """Reads the answer from the peer's working directory, which holds its `stdout`."""
    script: str | None = None
    """The module that drives it, if it needs one, and prints its own `seconds` in JSON."""

    @property
    def is_installed(self) -> bool:
        return bool(shutil.which(self.program) or (self.script and find_spec(self.program)))


@dataclass(frozen=True)
class PeerRun:
    program: str
    seconds: float
    figures: Figures
    error: str = ""
    timed_out: bool = False


def kmc(reads: str, k: int, *, keep: bool = False) -> Peer:
    """In memory, and with no output unless the k-mers are to be kept."""
    output = ("-ci1", "-cs4294967295") if keep else ("-ci2", "-w")
    layout = "-fm" if reads.endswith(".fa") else "-fq"
    flags = (f"-k{k}", layout, *output, "-r", "-hp", "-t{cores}", "-jreport.json")

    def figures(folder: Path) -> Figures:
        stats = json.loads((folder / "report.json").read_text())["Stats"]
        counts = {"total": stats["#Total no. of k-mers"], "distinct": stats["#Unique_k-mers"]}
        return counts if keep else counts | {"unique": stats["#k-mers_below_min_threshold"]}

    return Peer("kmc", (*flags, f"@{{inputs}}/{reads}", "counts", "."), figures)


def seqkit(samples: str, signatures: str) -> Peer:
    """It takes N for a letter of its own, so it finds the matches that have no unknown."""
    flags = ("locate", "--bed", "--use-fmi", "-j{cores}", "-f", f"{{inputs}}/{signatures}", f"{{inputs}}/{samples}")
    return Peer(
        "seqkit",
        flags,
        lambda folder: {"counts.matches_without_unknown": (folder / "stdout").read_bytes().count(b"\n")},
    )


def sassy(samples: str, signatures: str, edits: int) -> Peer:
    """Its count is not compared: it reports each local minimum of the edits, and an occurrence may have two."""
    flags = (f"{{inputs}}/{samples}", f"{{inputs}}/{signatures}", str(edits))
    return Peer("sassy", flags, lambda _: {}, "benchmarks.sassy_peer")


def parasail(queries: str, targets: str, params: Mapping[str, object]) -> Peer:
    flags = (f"{{inputs}}/{queries}", f"{{inputs}}/{targets}", *(f"{name}={params[name]}" for name in params))
    return Peer(
        PARASAIL, flags, lambda folder: {"total_score": _printed(folder)["total_score"]}, "benchmarks.parasail_peer"
    )


def lastz(queries: str, targets: str, *, gapped: bool) -> Peer:
    flags = (f"{{inputs}}/{queries}", f"{{inputs}}/{targets}", "--gapped" if gapped else "--no-gapped")
    return Peer(LASTZ, flags, lambda folder: _printed(folder)["answer"], "benchmarks.lastz")


def mmseqs(queries: str, targets: str) -> Peer:
    """At its most sensitive. It still finds less than `search`: `python -m benchmarks.recall` says how much."""
    files = f"{{inputs}}/{queries}", f"{{inputs}}/{targets}", "hits", "scratch"
    return Peer("mmseqs", ("easy-search", *files, "-s", "7.5", "--threads", "{cores}"), lambda _: {})


def _printed(folder: Path) -> Any:
    return json.loads((folder / "stdout").read_bytes())


def _expand(flag: str, inputs: Path, folder: Path) -> list[str]:
    mark, is_file, pattern = flag.partition("{inputs}/")
    if not is_file:
        return [flag.format(cores=cores())]
    paths = [str(path) for path in sorted(inputs.glob(pattern))]
    if mark != "@":
        return [mark + path for path in paths]
    (folder / "files").write_text("".join(f"{path}\n" for path in paths))
    return ["@files"]


@cache  # rows may share a peer
def run_peer(peer: Peer, inputs: Path, timeout: float) -> PeerRun:
    command = [sys.executable, "-m", peer.script] if peer.script else [peer.program]
    search_path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    with TemporaryDirectory() as folder, Path(folder, "stdout").open("wb") as stdout:
        flags = [word for flag in peer.flags for word in _expand(flag, inputs.resolve(), Path(folder))]
        start = time.perf_counter()
        try:
            subprocess.run(
                [*command, *flags],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": search_path},
                stdout=stdout,
                stderr=subprocess.PIPE,
                timeout=timeout,
                check=True,
            )
        except subprocess.TimeoutExpired:
            return PeerRun(peer.program, timeout, {}, timed_out=True)
        except subprocess.CalledProcessError as error:
            return PeerRun(
                peer.program, 0, {}, f"status {error.returncode} {error.stderr[-200:].decode(errors='replace')}"
            )
        seconds = _printed(Path(folder))["seconds"] if peer.script else time.perf_counter() - start
        return PeerRun(peer.program, seconds, peer.figures(Path(folder)))
