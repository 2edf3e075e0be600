"""What a row of the benchmark says. Targets and published answers hold for the standard scale and seed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from benchmarks.constructed import Figures
from benchmarks.peers import Peer
from workers.engine.kinds import KINDS

_REFERENCE_ROLES = {"match": "signatures", "search": "targets", "compare": "targets"}


@dataclass(frozen=True)
class JobRow:
    name: str
    work: str
    kind: str
    files: dict[str, str]
    """`workload/file` for each role. A file's name with `*` or `?` stands for all that it matches."""
    params: dict[str, object] = field(default_factory=dict)
    target: float | None = None
    """Seconds on an H100."""
    answer: Figures = field(default_factory=dict)
    """Fields of the summary; `table.column` is that column's sum."""
    peer: Peer | None = None
    solved_by: str | None = None
    """The workload that knows the answer, where it gives the row no file."""
    stores: tuple[str, str] | None = None
    """A table, and the summary's field that says how many rows it must have."""
    resident: bool = False
    """Whether the worker may keep the reference, which an untimed job loads first."""
    agrees_with: str | None = None
    """Another `mode`, which must give the same answer."""
    moonshot: float | None = None
    """The time to aim for once the target is reached."""
    four_core_aims: tuple[float, float] | None = None
    """Target and moonshot where `taskset` leaves no more cores than that, if they differ."""
    at_least: Figures = field(default_factory=dict)
    """Like `answer`, or figures of `tally`, where finding more is no fault."""
    tally: Callable[[pa.Table], Figures] | None = None
    """For a search whose hits are not held against parasail: figures from their `query` and `target`."""

    @property
    def fresh_role(self) -> str | None:
        """A worker keeps what it builds from a reference, so each repeat sends that under a new digest."""
        return None if self.resident else _REFERENCE_ROLES.get(self.kind)

    @property
    def sample_roles(self) -> list[str]:
        """Those that grow with the number of samples, queries or pairs."""
        is_zipped = self.kind == "align" and "pairing" not in self.params
        return [*self.files] if is_zipped else [KINDS[self.kind].roles[0].name]

    @property
    def workloads(self) -> list[str]:
        return [*(file.partition("/")[0] for file in self.files.values()), *filter(None, [self.solved_by])]

    def flags(self, locate: Callable[[str], list[Path]]) -> list[str]:
        """As `run` and `submit` take the job."""
        flags = [f"--{role}={path}" for role, file in self.files.items() for path in locate(file)]
        for name, value in self.params.items():
            flag = name.replace("_", "-")
            flags.append(f"--{flag}" if value is True else f"--no-{flag}" if value is False else f"--{flag}={value}")
        return flags


@dataclass(frozen=True)
class UploadRow:
    name: str
    work: str
    file: str
    target: str

    @property
    def workloads(self) -> list[str]:
        return [self.file.partition("/")[0]]


Row = JobRow | UploadRow
