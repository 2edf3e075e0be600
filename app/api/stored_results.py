"""A job's result as the engine's writers and plots take it."""

from app.api.http.problems import FailedJobError
from workers.engine.kinds import KINDS
from workers.engine.output.formats import Result
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.errors import ConflictError
from workers.store.output.sources import StoredTables
from workers.store.records.jobs import JobRecord


def stored_result(service: Lifecycle, job: JobRecord) -> Result:
    if error := job.error:
        raise FailedJobError(error.cause, error.file, error.line)
    if job.status != "succeeded":
        raise ConflictError(f"the job is {job.status}, so it has no result")
    kind, read = KINDS[job.kind], StoredTables(service.store.results, job).rows
    return Result(kind.params.model_validate(job.params), kind.summary.model_validate(job.summary), read, read)
