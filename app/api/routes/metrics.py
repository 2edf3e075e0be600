"""/metrics: the queues, jobs, workers and store, for Prometheus. All are read from Redis, so any API gives the same."""

from collections import Counter
from collections.abc import Iterator, Mapping

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from app.api.context import Project, Service
from app.api.routes.pool import shown_workers
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.queues import HARDWARE
from workers.store.records import now
from workers.store.records.keys import FIRST_PROJECT

router = APIRouter(tags=["service"])


def _metric(name: str, meaning: str, labels: str, samples: Mapping[tuple[str, ...], float]) -> Metric:
    family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    metric = family(f"seqwarp_{name}", meaning, labels=labels.split())
    for values, figure in samples.items():
        metric.add_metric(values, figure)
    return metric


class _Metrics(Collector):
    def __init__(self, service: Lifecycle, project: str) -> None:
        self._service, self._store, self._project = service, service.store, project

    def collect(self) -> Iterator[Metric]:
        yield from (*self._jobs(), *self._workers(), *REGISTRY.collect())
        if self._project == FIRST_PROJECT:
            yield from self._tallies()
        memory = self._store.results.redis_memory()
        yield _metric("redis_memory_bytes", "Redis's memory", "part", {(part,): size for part, size in memory})
        yield _metric("disk_free_bytes", "Room in the data directory", "", {(): self._store.blobs.free_bytes()})

    def _jobs(self) -> Iterator[Metric]:
        queues = self._service.queues
        lengths = queues.lengths()
        yield _metric("jobs_queued", "Jobs waiting for a worker", "queue", {(q,): lengths[q] for q in HARDWARE})
        firsts = self._store.jobs.find_all(job_id for queue in HARDWARE for job_id in queues.waiting(queue, 1))
        ages = {job.queue: (now() - job.created_at).total_seconds() for job in firsts}
        yield _metric("queue_age_seconds", "Age of the next job", "queue", {(q,): ages.get(q, 0) for q in HARDWARE})
        yield _metric("jobs_running", "Jobs that a worker has", "", {(): len(queues.running())})

    def _tallies(self) -> Iterator[Metric]:
        """They tell what every project runs."""
        tallies = self._store.jobs.tallies()
        yield _metric("jobs_ended_total", "Jobs that have ended", "kind status", tallies.ended)
        yield _metric("job_seconds_total", "Time that ended jobs spent in each stage", "kind stage", tallies.seconds)
        yield _metric("job_crashes_total", "Attempts that died", "kind", tallies.crashes)

    def _workers(self) -> Iterator[Metric]:
        workers = shown_workers(self._service, None)
        states = Counter[tuple[str, ...]]((worker.queue, worker.state) for worker in workers)
        yield _metric("workers", "Workers in the pool", "queue state", states)
        yield _metric(
            "worker_busy",
            "1 while it runs a job",
            "worker gpu device",
            {(each.id, each.gpu or "", each.device): each.state in ("busy", "draining") for each in workers},
        )
        yield _metric(
            "device_memory_bytes",
            "Device memory",
            "worker part",
            {(worker.id, part): size for worker in workers for part, size in worker.memory or ()},
        )


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: Service, project: Project) -> Response:
    """For Prometheus."""
    return Response(generate_latest(_Metrics(service, project)), media_type=CONTENT_TYPE_LATEST)
