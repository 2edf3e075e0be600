"""Every setting, each read from a SEQWARP_* variable."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ByteSize, ConfigDict, Field, model_validator

from workers.engine.contract.job import Limits

MIN_MEMORY_BUDGET = 64 * 2**20


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "seqwarp"


def _check_budget(size: ByteSize) -> ByteSize:
    if size < MIN_MEMORY_BUDGET:
        raise ValueError(f"{size:,} bytes is under {MIN_MEMORY_BUDGET >> 20} MiB; give a unit, as in 8GiB")
    return size


def _check_import_dir(path: Path) -> Path:
    if not path.is_absolute() or "\0" in str(path):
        raise ValueError(f"{str(path)!r} is not an absolute path")
    return path


def _split_at(separators: str) -> BeforeValidator:
    def split(value: object) -> object:
        return [*filter(None, map(str.strip, re.split(separators, value)))] if isinstance(value, str) else value

    return BeforeValidator(split)


ImportDir = Annotated[Path, AfterValidator(_check_import_dir)]
Receiver = Annotated[str, Field(pattern=r"^[\w.:\[\]-]+(/\d+)?$")]


class Settings(Limits):
    model_config = ConfigDict(extra="forbid", validate_default=True, hide_input_in_errors=True)

    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Field(
        default_factory=_default_data_dir
    )
    """Where files, large tables and the private Redis's data are kept."""
    redis_url: str | None = Field(None, repr=False)
    """A Redis to use instead of the private one."""
    api_key: str | None = Field(None, repr=False, pattern=r"^[!-~]+$")
    """The server's first key."""
    log_level: Annotated[Literal["INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"
    """The least that the service logs."""

    import_dirs: Annotated[tuple[ImportDir, ...], _split_at("[:,]")] = ()
    """Where the first project may register files in place."""
    webhook_allow: Annotated[tuple[Receiver, ...], _split_at("[, ]")] = ()
    """Names, addresses and networks that callbacks may go to although they are not public."""
    upload_expiry: float = Field(7 * 24 * 3600, gt=0)
    """Seconds that an unfinished resumable upload is kept after its last byte."""

    threads: int | None = Field(None, gt=0)
    """Threads of one worker; by default one for each core, which a host's CPU workers divide."""
    memory_budget: Annotated[ByteSize, AfterValidator(_check_budget)] | None = None
    """Device memory that one worker may use; by default most of it."""
    side_lanes: int = Field(3, ge=0, le=16)
    """How many small jobs a worker may run beside its main one."""
    share_gpus: bool = False
    """Use cards that other services' workers are on, and let those use ours."""
    job_timeout: float = Field(24 * 3600, gt=0)
    """Seconds that a job may run on any one worker."""
    shard_seconds: float = Field(1, gt=0)
    """The least computing that is worth giving to another worker."""
    idle_seconds: float = Field(60, gt=0, le=10**6)
    """How long a worker with no job keeps its buffers."""
    keep_jobs_days: float | None = Field(None, gt=0)
    """How long a job is kept after it has ended; by default for ever."""
    keep_files_days: float | None = Field(None, gt=0)
    """How long a file is kept after it was stored; by default for ever."""

    max_upload_bytes: ByteSize = Field(ByteSize(10**12), gt=0)
    """Size of one uploaded file."""
    max_queued_jobs: int = Field(100_000, gt=0)
    """Of one project, the jobs waiting for a worker."""
    max_named_references: int = Field(1000, gt=0)
    """Of one project. Shared ones count as the first project's."""
    max_named_bytes: ByteSize = Field(ByteSize(10**12), gt=0)
    """Size of one project's named references together."""
    redis_share: float = Field(0.25, ge=0, le=1)
    """Share of Redis's memory limit, or else of its host's memory, beyond which tables go to disk."""

    @model_validator(mode="before")
    @classmethod
    def _from_environment(cls, given: dict[str, object]) -> dict[str, object]:
        """An empty variable counts as unset. pydantic-settings would add 40 ms to each `seqwarp run`."""
        variables = {name.lower(): value for name, value in os.environ.items() if value}
        return {name: value for name in cls.model_fields if (value := variables.get(f"seqwarp_{name}"))} | given

    @property
    def limits(self) -> Limits:
        return Limits(**self.model_dump(include=set(Limits.model_fields)))

    @property
    def api_key_path(self) -> Path:
        """Where the first key is kept, unless it is set."""
        return self.data_dir / "api-key"
