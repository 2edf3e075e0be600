"""The state of the service: its workers and its health."""

from typing import Literal

from fastapi import APIRouter

from app.api.context import Operator, Project, Service
from app.api.schemas import Page
from workers import __version__
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.routing import why_not_ready
from workers.store.backends.database import Transaction
from workers.store.errors import NotFoundError, NotReadyError
from workers.store.records import Model
from workers.store.records.keys import Key
from workers.store.records.workers import WorkerInfo

router = APIRouter(tags=["service"])

_STATES = {("ready", False): "idle", ("ready", True): "busy", ("drained", True): "draining"}
"""From a record's state, and whether the worker has work."""


class Worker(WorkerInfo):
    state: Literal["starting", "idle", "busy", "draining", "drained", "failed"]
    job: str | None
    """The job that it is running, or a shard of, if that is your project's. Of several, the main one."""
    jobs: list[str]
    """All such, with those in its side lanes."""
    running: int
    """How many jobs it is running, of any project."""


class Health(Model):
    status: Literal["ok"] = "ok"
    version: str = __version__


def shown_workers(service: Lifecycle, project: str | None) -> list[Worker]:
    """One that is between two jobs is busy too, or a pool at work on short jobs would seem idle half of the time."""
    waiting = service.queues.lengths()  # first, so that a job that starts meanwhile is not missed
    attempts = sorted(service.running(), key=lambda attempt: attempt.step.lane)
    workers = []
    for worker in service.store.pool.workers():
        jobs = [job for job, step in attempts if step.worker == worker.id]
        is_next = not jobs and worker.state == "ready" and waiting[worker.queue] > 0
        waiting[worker.queue] -= is_next
        state = _STATES.get((worker.state, bool(jobs) or is_next), worker.state)
        own = [job.id for job in jobs if job.project == project]
        work = {"state": state, "job": next(iter(own), None), "jobs": own, "running": len(jobs)}
        workers.append(Worker.model_validate(worker.model_dump() | work))
    return workers


@router.get("/v1/workers")
def list_workers(service: Service, project: Project) -> Page[Worker]:
    return Page[Worker](items=shown_workers(service, project))


@router.post("/v1/workers/{worker_id}/drain")
def drain_worker(service: Service, operator: Operator, worker_id: str) -> Worker:
    """It finishes what it is running, and takes no more until it is resumed, even after a restart."""
    return _set_drained(service, operator, worker_id, True)


@router.post("/v1/workers/{worker_id}/resume")
def resume_worker(service: Service, operator: Operator, worker_id: str) -> Worker:
    return _set_drained(service, operator, worker_id, False)


def _set_drained(service: Lifecycle, by: Key, worker_id: str, drained: bool) -> Worker:
    def steps(tx: Transaction) -> None:
        service.store.pool.set_drained(tx, worker_id, drained)
        service.store.audit.record(tx, by, "worker.drain" if drained else "worker.resume", worker_id)

    service.store.transact(steps)
    for worker in shown_workers(service, by.project):
        if worker.id == worker_id:
            return worker
    raise NotFoundError(f"the worker {worker_id} has just left the pool")


@router.get("/healthz")
async def check_health() -> Health:
    """The API is alive."""
    return Health()


@router.get("/readyz")
def check_readiness(service: Service) -> Health:
    """Redis answers and a worker is ready for jobs. Otherwise 503, with the reason."""
    workers = service.store.pool.workers()
    if not any(worker.state == "ready" for worker in workers):
        raise NotReadyError(why_not_ready(workers))
    return Health()
