"""The shapes that routes share: a request's body, a page of a list, and a job."""

from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model

from workers.engine.contract.spec import Kind
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.routing import why_stuck
from workers.store.records import Model
from workers.store.records.jobs import JobRecord, ShownJob

T = TypeVar("T")


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Page(Model, Generic[T]):
    # Pydantic would look for docstrings at each `Page[...]`, and fail where that is in a signature of several lines.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    next: str | None = Field(None, description="The cursor of the following page, if there is one.")


class JobResponse(ShownJob):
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


def job_model(kind: Kind) -> type[JobResponse]:
    fields: dict[str, Any] = {"params": kind.params, "summary": kind.summary | None}
    return create_model(f"{kind.name.title()}Job", __base__=JobResponse, **fields)
