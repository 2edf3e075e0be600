"""Repairs that meet each other, a cancel, a deletion, a crash or retention."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
import redis

from benchmarks.service import PATIENCE
from tests.support.batches import column, history, now, repair, tally, uploaded
from tests.support.harness import expect
from tests.support.lims import fastq
from workers.runtime.jobs import batch_repair, batches
from workers.runtime.jobs.batch_repair import RepairOrder, repair_batch
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.maintenance import janitor
from workers.store.records.keys import Key


@pytest.fixture
def caller(server):
    return Key(**server.get("/v1/session").json())


def test_a_cancelled_batch_goes_on(server):
    with server.stalled():
        batch = uploaded(server, wait=0, a=fastq("ACGT"), b=fastq("ACGT", "ACGT"))
        assert "have not ended: a" in expect(409, repair(server, batch, samples=["a"]))["detail"]
        expect(200, server.post(f"/v1/batches/{batch['id']}/cancel"))
        expect(409, repair(server, batch, statuses=["failed"]))
        reopened = expect(202, repair(server, batch, wait=0))
        assert (reopened["finished_at"], reopened["progress"]) == (None, 0)
        assert expect(200, server.post(f"/v1/batches/{batch['id']}/cancel"))["status"] == "cancelled"
    assert expect(202, repair(server, batch, samples=["a"]))["status"] == "cancelled"
    assert expect(202, repair(server, batch, statuses=["cancelled"]))["status"] == "succeeded"
    assert column(server, batch, "records") == [1, 2]
    expect(409, server.post(f"/v1/batches/{batch['id']}/cancel"))


def test_of_repairs_at_once_one_runs_and_its_repeats_do_nothing(server):
    with server.stalled(), ThreadPoolExecutor(6) as threads:
        batch = uploaded(server, wait=0, a=fastq("ACGT"), b=fastq("ACGT"))
        expect(200, server.post(f"/v1/batches/{batch['id']}/cancel"))
        twins = threads.map(lambda _: repair(server, batch, wait=0, key="1", samples=["a"]).status_code, range(6))
        assert [*twins] == [202] * 6
        rivals = threads.map(lambda _: repair(server, batch, wait=0).status_code, range(6))
        assert sorted(rivals) == [202, *[409] * 5]
    assert expect(202, repair(server, batch, key="1", samples=["a"]))["status"] == "succeeded"
    assert "another request" in expect(422, repair(server, batch, key="1", samples=["b"]))["detail"]
    assert (len(history(server, batch)), len(server.items("jobs"))) == (2, 4)
    first = server.get(f"/v1/batches/{batch['id']}/repairs?limit=1").json()
    assert [each["number"] for each in server.items(f"batches/{batch['id']}/repairs", cursor=first["next"])] == [1]


def test_a_request_that_its_twin_overtakes_is_a_repeat(server, caller):
    batch, look = uploaded(server, a=b"@cut\nAC"), batch_repair.outcomes

    def overtaken(store, _):
        expect(202, repair(server, batch, wait=0, key="1"))
        return look(store, store.batches.contents(store.batches.find(batch["id"])).samples)

    with server.stalled(), patch.object(batch_repair, "outcomes", overtaken):
        repair_batch(Lifecycle(server.settings), batch["id"], RepairOrder(caller, idempotency_key="1"))
    assert now(server, batch, PATIENCE)["repairs"] == 1


def test_a_repair_that_is_cut_off_leaves_nothing_and_a_deletion_bars_one(server, caller):
    batch, lifecycle = uploaded(server, a=b"@cut\nAC"), Lifecycle(server.settings)
    with (
        patch.object(lifecycle.store.audit, "record", side_effect=redis.ConnectionError),
        pytest.raises(redis.RedisError),
    ):
        repair_batch(lifecycle, batch["id"], RepairOrder(caller))
    assert (now(server, batch), len(server.items("jobs"))) == (batch, 1)

    with patch.object(batches, "_for_each_job"):
        batches.delete_batch(lifecycle, caller, batch["id"])
    assert "being deleted" in expect(409, repair(server, batch))["detail"]


def test_retention_counts_from_the_end_of_the_last_repair(server):
    batch = uploaded(server, a=fastq("ACGT"), b=b"@cut\nAC")
    expiring = Lifecycle(server.settings.model_copy(update={"keep_jobs_days": 1e-9}))
    with server.stalled():
        expect(202, repair(server, batch, wait=0))
        janitor.sweep(expiring)
        assert len(server.items("jobs")) == 3
    now(server, batch, PATIENCE)
    janitor.sweep(expiring)
    assert [server.items(things) for things in ("batches", "jobs", "files")] == [[], [], []]


def test_counts_stay_true_under_random_repairs_cancels_and_deletions(server):
    reads = {f"s{n}": fastq(*["ACGT"] * n) if n < 4 else b"@cut\nAC" for n in range(6)}
    batch = uploaded(server, **reads)

    def meddle(rng):
        for _ in range(15):
            job = rng.choice(server.items("jobs"))["id"]
            moves = [
                lambda: repair(server, batch, wait=0),
                lambda: repair(server, batch, wait=0, samples=rng.sample([*reads], 2)),
                lambda: server.post(f"/v1/batches/{batch['id']}/cancel"),
                lambda job=job: server.post(f"/v1/jobs/{job}/cancel"),
                lambda job=job: server.delete(f"/v1/jobs/{job}"),
            ]
            assert rng.choices(moves, [4, 6, 2, 2, 1])[0]().status_code < 500
            counts = now(server, batch)["counts"].values()
            assert (sum(counts), min(counts)) == (len(reads), 0)

    with ThreadPoolExecutor(3) as threads:
        [*threads.map(meddle, map(random.Random, range(3)))]
    ended = now(server, batch, PATIENCE)
    assert tally(ended) == Counter(column(server, batch, "status"))
    assert [each["number"] for each in history(server, batch)] == [*range(ended["repairs"], 0, -1)]
    current = {job["id"] for job in server.items("jobs") if not job["replaced_by"]}
    assert current == {job["id"] for job in server.items("jobs", batch=batch["id"])} <= {*column(server, batch, "job")}
    for n, (status, records) in enumerate(
        zip(*(column(server, batch, name) for name in ("status", "records")), strict=True)
    ):
        assert status != "succeeded" or records == n
    expect(204, server.delete(f"/v1/batches/{batch['id']}"))
    assert [server.items(things) for things in ("batches", "jobs", "files")] == [[], [], []]
