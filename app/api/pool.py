"""The state of the service: its workers, its health and its metrics."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from fastapi import APIRouter, Depends, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from app.api.context import Project, Service, authenticate
from app.api.schemas import Page
from workers import __version__
from workers.runtime.lifecycle import Lifecycle
from workers.runtime.submission import why_not_ready
from workers.store.errors import NotReadyError
from workers.store.records import Model
from workers.store.records.workers import WorkerInfo

router = APIRouter(tags=["service"])


class Worker(WorkerInfo):
    state: Literal["starting", "idle", "busy", "failed"]
    job: str | None
    """The job that it is running, if that is your project's."""


class Health(Model):
    status: Literal["ok"] = "ok"
    version: str = __version__


def _workers(service: Lifecycle, project: str | None) -> Iterator[Worker]:
    running = service.store.jobs.find_all(service.queues.running())
    jobs = {job.worker: job for job in running if job.status == "running"}
    for worker in service.store.pool.workers():
        shown = worker.model_dump() | {"job": None}
        if worker.state == "ready":
            job = jobs.get(worker.id)
            shown |= {"state": "busy" if job else "idle", "job": job.id if job and job.project == project else None}
        yield Worker.model_validate(shown)


@router.get("/v1/workers")
def list_workers(service: Service, project: Project) -> Page[Worker]:
    return Page[Worker](items=list(_workers(service, project)))


@router.get("/healthz")
async def check_health() -> Health:
    """The API is alive."""
    return Health()


@router.get("/readyz")
def check_readiness(service: Service) -> Health:
    """Redis answers and a worker has passed its self-test. Otherwise 503, with the reason."""
    workers = service.store.pool.workers()
    if not any(worker.state == "ready" for worker in workers):
        raise NotReadyError(why_not_ready(workers))
    return Health()


class _Metrics(Collector):
    def __init__(self, service: Lifecycle) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        queued = GaugeMetricFamily("seqwarp_jobs_queued", "Jobs waiting for a worker", labels=["queue"])
        for queue, length in self._service.queues.lengths().items():
            queued.add_metric([queue], length)
        ended = CounterMetricFamily("seqwarp_jobs_ended", "Jobs that have ended", labels=["kind", "status"])
        for labels, count in self._service.store.jobs.count_ended().items():
            ended.add_metric(labels, count)

        workers = list(_workers(self._service, None))
        states = GaugeMetricFamily("seqwarp_workers", "Workers in the pool", labels=["queue", "state"])
        for labels, count in Counter((worker.queue, worker.state) for worker in workers).items():
            states.add_metric(labels, count)
        memory = GaugeMetricFamily("seqwarp_device_memory_bytes", "Device memory", labels=["worker", "part"])
        for worker in workers:
            for part, size in worker.memory or ():
                memory.add_metric([worker.id, part], size)
        yield from (queued, ended, states, memory, *REGISTRY.collect())


@router.get("/metrics", dependencies=[Depends(authenticate)], response_class=PlainTextResponse)
def get_metrics(service: Service) -> Response:
    """For Prometheus."""
    return Response(generate_latest(_Metrics(service)), media_type=CONTENT_TYPE_LATEST)
