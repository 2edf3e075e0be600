"""Which queue a job waits in, and in what order jobs start."""

import random
from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.support.lifecycle import accept, apply, join, offered, queued
from workers.runtime.jobs.lifecycle import Result
from workers.runtime.jobs.recovery import Rescuer
from workers.runtime.jobs.routing import why_stuck
from workers.store import records
from workers.store.errors import ConflictError, NotReadyError


def test_auto_means_a_gpu_while_the_pool_has_one(lifecycle):
    cpu = join(lifecycle, "cpu")
    join(lifecycle, "gpu", "gpu")
    auto, insistent = accept(lifecycle), accept(lifecycle, "gpu")
    Rescuer(lifecycle).adopt("cpu")
    assert offered(lifecycle, "gpu") == [auto.id, insistent.id]

    join(lifecycle, "gpu", "gpu", state="failed", error="no CuPy")
    Rescuer(lifecycle).adopt("cpu")
    assert [offered(lifecycle, name) for name in ("gpu", "cpu")] == [[insistent.id], [auto.id]]
    with pytest.raises(ConflictError):
        accept(lifecycle, "gpu")
    lifecycle.store.pool.leave(cpu.id)
    with pytest.raises(NotReadyError, match="no CuPy"):
        accept(lifecycle)


def test_a_gpu_that_comes_back_takes_back_its_jobs(lifecycle):
    join(lifecycle, "cpu")
    auto, insistent = accept(lifecycle), accept(lifecycle, "cpu")
    join(lifecycle, "gpu", "gpu")
    for own in ("gpu", "cpu"):
        Rescuer(lifecycle).adopt(own)
        assert [offered(lifecycle, name) for name in ("gpu", "cpu")] == [[auto.id], [insistent.id]]


def test_a_job_is_stuck_only_if_no_worker_that_it_allows_is_sound(lifecycle):
    auto, insistent = accept(lifecycle), accept(lifecycle, "gpu")
    cpu, gpu = join(lifecycle, "cpu"), join(lifecycle, "gpu", "gpu", state="failed", error="no CuPy")
    assert why_stuck(auto, [cpu, gpu]) is None
    assert "no CuPy" in why_stuck(insistent, [cpu, gpu])
    assert "asks for a GPU" in why_stuck(insistent, [cpu])


@pytest.mark.parametrize("seed", range(3))
def test_projects_and_their_batches_take_turns_and_positions_come_true(lifecycle, monkeypatch, seed):
    def starts():
        """In which order the waiting jobs would start, by playing it through."""
        order, last, left = [], dict(served), list(waiting)
        while left:
            job = min(left, key=lambda j: (last.get(j.project, 0), j.project, last.get(line(j), 0), line(j), j.id))
            left.remove(job)
            order.append(job)
            last[job.project] = last[line(job)] = max(last.values(), default=0) + 1
        return order

    def line(job):
        return job.project, bool(job.batch)

    monkeypatch.setattr("workers.runtime.jobs.lifecycle.on_change", lambda *_: None)
    rng, worker, waiting, served = random.Random(seed), join(lifecycle, "worker"), [], {}
    for turn, move in enumerate(rng.choices(["submit", "start", "cancel", "beside", "heavy"], [9, 4, 1, 1, 1], k=120)):
        if move == "submit" or not waiting:
            waiting.append(queued(lifecycle, rng.choice([None, "b"]), rng.choice("aaabbc")))
        elif move == "start":
            job = lifecycle.claim(offered(lifecycle)[0], worker).job
            waiting[:] = [each for each in waiting if each.id != job.id]
            served[job.project] = served[line(job)] = turn
        elif move == "cancel":
            apply(lifecycle, lifecycle.cancel_in, waiting.pop(rng.randrange(len(waiting))))
        elif move == "heavy":
            lifecycle.mark_heavy(job_id := rng.choice(waiting).id)
            assert job_id not in lifecycle.queues.waiting_small("cpu", 999)
            assert lifecycle.claim(job_id, worker, lane=1) is None
        elif small := lifecycle.queues.waiting_small("cpu", 1):
            assert lifecycle.claim(small[0], worker, lane=1)
            waiting[:] = [each for each in waiting if each.id != small[0]]
        order = starts()
        assert lifecycle.queues.positions(order) == list(range(len(order)))
        assert offered(lifecycle) == [job.id for job in order[:4]]
        assert lifecycle.queues.lengths()["cpu"] == len(order)


def test_a_project_of_long_jobs_gets_no_more_of_the_time_than_one_of_short_jobs(lifecycle, monkeypatch):
    def run_next():
        attempt = lifecycle.claim(offered(lifecycle)[0], worker)
        clock.append(clock[-1] + timedelta(seconds=lengths[attempt.job.project]))
        lifecycle.succeed(attempt, Result({}, [], {}, attempt.job.inputs))
        order = lifecycle.store.jobs.find_all(lifecycle.queues.waiting("cpu", 99))
        assert lifecycle.queues.positions(order) == list(range(len(order)))
        return attempt.job.project

    clock, lengths, worker = [records.now()], {"a": 3600, "b": 400}, join(lifecycle, "worker")
    monkeypatch.setattr(records, "datetime", SimpleNamespace(now=lambda _: clock[-1]))
    for project in "aaa" + "b" * 18:
        queued(lifecycle, None, project)
    assert "".join(run_next() for _ in range(21)) == "a" + "b" * 9 + "a" + "b" * 9 + "a"

    for project in "bbba":  # nobody waited for the last hour, so it is not held against its project
        queued(lifecycle, None, project)
    assert "".join(run_next() for _ in range(4)) == "babb"


def test_jobs_that_outgrow_a_side_lane_pass_nobody(lifecycle):
    worker = join(lifecycle, "worker")
    ids = [queued(lifecycle, None, project).id for project in "abbb"]
    for job_id in ids[1:]:
        attempt = lifecycle.claim(job_id, worker, lane=1)
        lifecycle.mark_heavy(job_id)
        lifecycle.hand_back(attempt)
    assert offered(lifecycle) == ids


def test_jobs_that_format_1_left_waiting_keep_their_order(lifecycle):
    client, queue = lifecycle.store.redis, lifecycle.queues["cpu"]
    ids = [queued(lifecycle, batch).id for batch in [None] * 6 + ["b"] * 2]
    client.delete(queue.key, *client.keys("seqwarp:turns:*"))
    client.rpush(queue.intermediate_queue_key, ids[0])
    client.rpush(queue.key, *ids[1:])
    client.rpush(f"{queue.key}:batched", *ids[6:])
    for _ in range(2):
        lifecycle.queues.upgrade(lifecycle.store.jobs.each)
    assert lifecycle.queues.waiting("cpu", 99) == [ids[i] for i in (0, 6, 1, 7, 2, 3, 4, 5)]
    assert (client.keys("rq:queue:*"), offered(lifecycle)[0]) == ([queue.key.encode()], ids[0])
