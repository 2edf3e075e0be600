"""The shapes of requests and answers. Those of each kind derive from its spec."""

import json
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, create_model, field_validator

from workers.engine.spec import Kind, Params
from workers.runtime.lifecycle import Lifecycle
from workers.runtime.submission import why_stuck
from workers.store.records import Model
from workers.store.records.jobs import DeviceChoice, JobRecord, ShownJob

T = TypeVar("T")

MAX_FILES = 4096
"""In one request."""
_MAX_METADATA_BYTES = 2**16
_MAX_METADATA_DEPTH = 16


class Page(Model, Generic[T]):
    items: list[T]
    next: str | None = None
    """The cursor of the following page, if there is one."""


class Job(ShownJob):
    @classmethod
    def of(cls, job: JobRecord, service: Lifecycle) -> Self:
        stuck = why_stuck(job, service.store.pool.workers()) if job.status == "queued" else None
        waiting = {"queue_position": service.queues.position(job), "stuck": stuck}
        return cls.model_validate(job.model_dump() | waiting)


def _depth(value: JsonValue) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


class JobOptions(BaseModel):
    """What a submission of any kind may set."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    metadata: dict[str, JsonValue] = Field({}, max_length=256)
    """Yours to use: it comes back with the job, and lists can be filtered by it."""
    device: DeviceChoice = "auto"
    """`auto` is a GPU, if the pool has any."""
    callback_url: None = None
    """Callbacks are not supported."""

    @field_validator("metadata")
    @classmethod
    def _is_modest(cls, metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if _depth(metadata) > _MAX_METADATA_DEPTH:
            raise ValueError(f"It may nest at most {_MAX_METADATA_DEPTH} deep")
        if len(json.dumps(metadata, allow_nan=False)) > _MAX_METADATA_BYTES:
            raise ValueError(f"It may be at most {_MAX_METADATA_BYTES:,} bytes of JSON")
        return metadata

    @field_validator("callback_url", mode="before")
    @classmethod
    def _is_unset(cls, url: object) -> None:
        if url is not None:
            raise ValueError("This server does not make callbacks; use ?wait= or the job's /events")


class JobRequest(JobOptions):
    inputs: BaseModel
    params: Params


def request_model(kind: Kind) -> type[JobRequest]:
    file_ids = Annotated[list[str], Field(min_length=1, max_length=MAX_FILES)]
    roles: dict[str, Any] = {role.name: (file_ids, Field(description=role.description)) for role in kind.roles}
    inputs = create_model(f"{kind.name.title()}Inputs", __config__=ConfigDict(extra="forbid"), **roles)
    return create_model(
        f"{kind.name.title()}Request",
        __base__=JobRequest,
        inputs=(inputs, Field(description="For each role, the ids of uploaded files")),
        params=(kind.params, Field({}, validate_default=True)),
    )


def job_model(kind: Kind) -> type[Job]:
    fields: dict[str, Any] = {"params": kind.params, "summary": kind.summary | None}
    return create_model(f"{kind.name.title()}Job", __base__=Job, **fields)
