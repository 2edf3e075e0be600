"""Which queue a job goes to, by the workers that the pool has, and why none can take it."""

from collections.abc import Sequence

from workers.store.errors import ConflictError, NotReadyError
from workers.store.records import Hardware
from workers.store.records.jobs import DeviceChoice, JobRecord
from workers.store.records.workers import WorkerRecord


def why_not_ready(workers: Sequence[WorkerRecord]) -> str:
    states = (f"{worker.device} on {worker.host}: {worker.error or worker.state}" for worker in workers)
    return f"no worker can run a job ({'; '.join(states) or 'the pool is empty'})"


def why_stuck(job: JobRecord, workers: Sequence[WorkerRecord]) -> str | None:
    """Why a waiting job cannot start, even in its turn."""
    suitable = [worker for worker in workers if job.requested_device in ("auto", worker.queue)]
    if any(worker.takes_jobs for worker in suitable):
        return None
    return why_not_ready(suitable) if suitable or not workers else _lacks(job.requested_device)


def _lacks(device: DeviceChoice) -> str:
    return f"the job asks for a {device.upper()}, but the pool has no such worker"


def choose_queue(device: DeviceChoice, workers: Sequence[WorkerRecord]) -> Hardware:
    """An empty pool takes any job, since its workers may only be restarting."""
    usable = {worker.queue for worker in workers if worker.state != "failed"}
    if workers and not usable:
        raise NotReadyError(why_not_ready(workers))
    if device == "auto":
        return "cpu" if usable == {"cpu"} else "gpu"
    if usable and device not in usable:
        raise ConflictError(_lacks(device))
    return device
