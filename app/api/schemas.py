"""The shapes of requests and answers. Those of each kind derive from its spec."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Generic, Self, TypeVar

import httpx
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    JsonValue,
    create_model,
    field_validator,
    model_validator,
)

from workers.engine.kinds import KINDS
from workers.engine.spec import Kind, Params, Role
from workers.runtime.lifecycle import Lifecycle
from workers.runtime.submission import why_stuck
from workers.store.records import Model
from workers.store.records.files import MAX_FILES
from workers.store.records.jobs import DeviceChoice, JobRecord, ShownJob

T = TypeVar("T")

_MAX_METADATA_BYTES = 2**16
_MAX_METADATA_DEPTH = 16


class Page(Model, Generic[T]):
    # Pydantic would look for docstrings at each `Page[...]`, and fail where that is in a signature of several lines.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    next: str | None = Field(None, description="The cursor of the following page, if there is one.")


class Job(ShownJob):
    @classmethod
    def of(cls, job: JobRecord, service: Lifecycle) -> Self:
        return cls.of_all([job], service)[0]

    @classmethod
    def of_all(cls, jobs: Sequence[JobRecord], service: Lifecycle) -> list[Self]:
        workers = service.store.pool.workers() if any(job.waiting for job in jobs) else []
        shown = []
        for job, position in zip(jobs, service.queues.positions(jobs), strict=True):
            stuck = why_stuck(job, workers) if job.waiting else None
            shown.append(cls.model_validate(job.model_dump() | {"queue_position": position, "stuck": stuck}))
        return shown


def _depth(value: JsonValue) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _check_url(url: HttpUrl) -> HttpUrl:
    try:
        httpx.URL(str(url)).host  # noqa: B018, as it is decoded only now
    except httpx.InvalidURL as error:
        raise ValueError(error) from error
    return url


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class JobOptions(Body):
    """What a submission of any kind may set."""

    metadata: dict[str, JsonValue] = Field({}, max_length=256)
    """Yours to use: it comes back with the job, and lists can be filtered by it."""
    device: DeviceChoice = "auto"
    """`auto` is a GPU, if the pool has any."""
    callback_url: Annotated[HttpUrl, AfterValidator(_check_url)] | None = None
    """Where to post a signed message when it ends."""

    @field_validator("metadata")
    @classmethod
    def _is_modest(cls, metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if _depth(metadata) > _MAX_METADATA_DEPTH:
            raise ValueError(f"It may nest at most {_MAX_METADATA_DEPTH} deep")
        if len(json.dumps(metadata, allow_nan=False)) > _MAX_METADATA_BYTES:
            raise ValueError(f"It may be at most {_MAX_METADATA_BYTES:,} bytes of JSON")
        return metadata


class JobRequest(JobOptions):
    inputs: BaseModel
    params: Params


FileIds = Annotated[list[str], Field(min_length=1, max_length=MAX_FILES)]


def inputs_model(name: str, roles: Iterable[Role]) -> type[Body]:
    fields: dict[str, Any] = {role.name: (FileIds, Field(description=role.description)) for role in roles}
    return create_model(name, __base__=Body, **fields)


def request_model(kind: Kind) -> type[JobRequest]:
    inputs = inputs_model(f"{kind.name.title()}Inputs", kind.roles)
    return create_model(
        f"{kind.name.title()}Request",
        __base__=JobRequest,
        inputs=(inputs, Field(description="For each role, the ids of uploaded files")),
        params=(kind.params, Field({}, validate_default=True)),
    )


def job_model(kind: Kind) -> type[Job]:
    fields: dict[str, Any] = {"params": kind.params, "summary": kind.summary | None}
    return create_model(f"{kind.name.title()}Job", __base__=Job, **fields)


class BatchKind(BaseModel):
    """Read first, since the rest of a batch's request depends on it."""

    model_config = ConfigDict(extra="allow")

    kind: str

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind not in KINDS:
            raise ValueError(f"Choose from {', '.join(KINDS)}")
        return kind


class BatchOptions(JobOptions):
    """A file is given by its id, or by its absolute path under an import directory."""

    kind: str
    sample_sheet: str | None = Field(None, min_length=1)
    """By default `SampleSheet.csv` in the run folder."""
    run_folder: str | None = Field(None, pattern="^/")
    """Where the samples' files are, at any depth. By default the folder of a sheet that is in place."""
    files: list[str] = Field([], max_length=MAX_FILES)
    """The samples' files, instead of a run folder."""

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if not (self.sample_sheet or self.run_folder):
            raise ValueError("Give a sample_sheet, or a run_folder that has one")
        if self.files and self.run_folder:
            raise ValueError("Give either files or a run_folder")
        return self


class BatchRequest(BatchOptions, JobRequest):
    pass


def _batch_model(kind: Kind) -> type[BatchRequest]:
    inputs = inputs_model(f"{kind.name.title()}SharedInputs", kind.roles[1:])
    meaning = f"The files that every sample meets. The samples' own are the {kind.roles[0].name}"
    return create_model(
        f"{kind.name.title()}BatchRequest",
        __base__=BatchRequest,
        kind=(str, Field(json_schema_extra={"const": kind.name})),
        inputs=(inputs, Field(description=meaning) if kind.roles[1:] else Field({}, validate_default=True)),
        params=(kind.params, Field({}, validate_default=True)),
    )


BATCH_MODELS = {name: _batch_model(kind) for name, kind in KINDS.items()}
