"""What housekeeping deletes as it ages, and what it spares."""

import os
import time
from types import SimpleNamespace

from tests.support.lifecycle import accept, apply, join, on_disk, queued
from workers.runtime.jobs.lifecycle import Result
from workers.runtime.maintenance import janitor
from workers.store.input.uploads import Upload
from workers.store.records import id_bound
from workers.store.records.batches import BatchContents, BatchRecord, BatchSources


def test_retention_keeps_a_batch_whole_until_it_is_old(lifecycle, settings, monkeypatch):
    def samples_left(ended_before):
        monkeypatch.setattr(janitor, "time", SimpleNamespace(time=lambda: ended_before + 86_400))
        janitor.sweep(lifecycle)
        return len(store.jobs.find_all([early.id, late.id]))

    store, worker = lifecycle.store, join(lifecycle, "worker")
    monkeypatch.setattr(lifecycle, "settings", settings.model_copy(update={"keep_jobs_days": 1}))
    blank = {"params": {}, "metadata": {}, "warnings": [], "callback_url": None, "idempotency": None}
    batch = BatchRecord(id="b", project="lab", kind="kmers", samples=2, requested_device="cpu", **blank)
    sources = BatchSources(sample_sheet="sheet", run_folder=None, files=[], inputs={})
    store.transact(lambda tx: store.batches.add(tx, batch, BatchContents(sources=sources, samples=[], own_files=[])))
    early, late = queued(lifecycle, batch.id), queued(lifecycle, batch.id)
    lifecycle.succeed(lifecycle.claim(early.id, worker), Result({}, [], {}, {}))
    assert samples_left(time.time()) == 2
    midway = time.time()
    lifecycle.succeed(lifecycle.claim(late.id, worker), Result({}, [], {}, {}))
    assert (samples_left(midway), store.batches.find(batch.id).status) == (2, "succeeded")
    assert (samples_left(time.time()), store.batches.find(batch.id)) == (0, None)


def test_a_file_ages_from_the_end_of_its_upload(lifecycle, settings, monkeypatch):
    store = lifecycle.store
    upload = Upload(store.blobs, "slow.fa", id_bound(time.time() - 3 * 86_400))
    upload.append([memoryview(b"ACGT")])
    [file] = store.transact(lambda tx: store.files.add(tx, "lab", [upload]))
    monkeypatch.setattr(lifecycle, "settings", settings.model_copy(update={"keep_files_days": 2}))
    janitor.sweep(lifecycle)
    assert store.files.page("lab", None, 9).items == [file]


def test_retention_takes_only_what_is_old_and_not_needed(lifecycle, settings, monkeypatch):
    ended, waiting = accept(lifecycle), accept(lifecycle)
    apply(lifecycle, lifecycle.cancel_in, ended)
    upload = lifecycle.store.files.begin("other.fa")
    upload.append([memoryview(b"TTTT")])
    lifecycle.store.transact(lambda tx: lifecycle.store.files.add(tx, "lab", [upload]))

    def kept_after(days, **retention):
        monkeypatch.setattr(janitor, "time", SimpleNamespace(time=lambda: time.time() + days * 86_400))
        monkeypatch.setattr(lifecycle, "settings", settings.model_copy(update=retention))
        janitor.sweep(lifecycle)
        jobs, files = lifecycle.store.jobs.find_all([ended.id, waiting.id]), lifecycle.store.files.page("lab", None, 9)
        return {each.id for each in (*jobs, *files.items)}

    needed = {waiting.id, waiting.files[0].id}
    everything = needed | {ended.id, ended.files[0].id, upload.id}
    assert kept_after(1000) == kept_after(1.9, keep_jobs_days=2, keep_files_days=2) == everything
    assert kept_after(2.1, keep_jobs_days=2) == needed | {upload.id}
    assert kept_after(2.1, keep_files_days=2) == needed


def test_an_upload_that_a_killed_api_left_goes_after_a_day(lifecycle, settings):
    left, arriving = (lifecycle.store.files.begin("reads.fa") for _ in range(2))
    for upload in (left, arriving):
        upload.append([memoryview(b"ACGT")])
    left.keep()
    os.utime(settings.data_dir / "uploads" / left.id, (0, time.time() - 25 * 3600))
    janitor.sweep(lifecycle)
    assert ([path.name for path in settings.data_dir.glob("uploads/*")], on_disk(settings)) == ([arriving.id], [])
