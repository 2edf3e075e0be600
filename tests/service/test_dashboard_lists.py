"""The lists of jobs, files and workers."""

import base64
import os
import time

import pytest

from benchmarks.cluster import until
from tests.support.browser import expect, press, rows
from tests.support.harness import READS
from tests.support.tus import TUS
from workers.store.records import new_id
from workers.store.records.files import FileRecord
from workers.store.records.jobs import JobRecord
from workers.store.store import Store

pytestmark = pytest.mark.browser


def names(page):
    return rows(page).locator(".named :is(a, strong)")


def store_jobs(server, count):
    """Cancelled ones, called Soil-0 and so on, far sooner than by running them."""
    store, project = Store(server.settings), server.get("/v1/session").json()["project"]
    file = FileRecord(id=new_id(), name="r.fq", size=1, sha256=None, project=project)
    same = {"project": project, "kind": "kmers", "params": {}, "inputs": {"reads": [file]}, "status": "cancelled"}
    jobs = [
        JobRecord(id=id_, metadata={"name": f"Soil-{n} k=5"}, requested_device="auto", queue="cpu", **same)
        for n, id_ in enumerate(sorted(new_id() for _ in range(count)))
    ]
    store.transact(lambda tx: [store.jobs.save(tx, None, job) for job in jobs])
    return jobs


def test_search_covers_all_jobs_and_a_list_keeps_its_place(page, server):
    jobs = store_jobs(server, 601)
    page.goto("/#/jobs")
    for text, found in ("sOIL-0", "Soil-0 k=5"), (jobs[3].id, "Soil-3 k=5"), ("-600 k=5", "Soil-600 k=5"):
        page.get_by_role("searchbox").fill(text)
        expect(names(page)).to_have_text([found])

    page.get_by_role("searchbox").fill("soil-1")
    expect(names(page).first).to_have_text("Soil-199 k=5")
    press(page, "Next page")
    link = page.get_by_role("link", name="Soil-110 ")
    link.scroll_into_view_if_needed()
    link.hover()
    scrolled = page.evaluate("scrollY")
    assert scrolled > 1000

    def is_as_left():
        expect(page.get_by_text("Page 2")).to_be_visible()
        expect(page.get_by_role("searchbox")).to_have_value("soil-1")
        assert page.evaluate("scrollY") == scrolled

    for back in page.go_back, page.locator("a.back").click:
        link.click()
        expect(page.get_by_text("This job was cancelled")).to_be_visible()
        back()
        is_as_left()
    page.reload()
    is_as_left()


def test_a_list_takes_few_tab_stops_and_keeps_the_focus_as_it_changes(page, server):
    jobs = store_jobs(server, 5)
    page.goto("/#/jobs")
    page.get_by_label("Kind", exact=True).focus()
    for key in "Tab", "Tab", "ArrowDown", "End":
        page.keyboard.press(key)
    server.delete(f"/v1/jobs/{jobs[-1].id}")
    expect(rows(page)).to_have_count(4)
    expect(rows(page).filter(has_text="Soil-3").get_by_role("button", name="Delete")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("table :focus")).to_have_count(0)


def test_files_sort_by_size_say_what_they_free_and_go_together(page, server):
    for name, size in ("twin1", 3000), ("small", 20), ("twin2", 3000), ("large", 50_000):
        server.upload(b"A" * size, name)
    with server.stalled():
        server.running_job()
        page.goto("/#/files")
        press(page, "Size")
        page.reload()
        expect(names(page)).to_have_text(["large", "twin2", "twin1", "reads.fq", "small"])
        expect(rows(page).locator("td:nth-child(4)")).to_contain_text(["50 kB", "Nothing: 1 other copy"])
        for name, frees in ("twin1", "0 B"), ("twin2", "3 kB"), ("large", "53 kB"), ("reads.fq", "53.1 kB"):
            page.get_by_label(f"Tick {name}").check()
            expect(page.locator(".selection")).to_contain_text(f"deleting frees {frees}")
        before = sum(path.stat().st_size for path in server.blobs() if path.is_file())
        press(page, "Delete ticked")
        press(page, "Delete 4 files")
        expect(page.get_by_role("dialog", name="1 file could not be deleted")).to_contain_text("unfinished job")
        expect(names(page)).to_have_text(["reads.fq", "small"])
        assert before - sum(path.stat().st_size for path in server.blobs() if path.is_file()) == 53_000


def test_pages_of_files_by_size_outlast_a_deletion(server):
    ids = [server.upload(b"A" * size)["id"] for size in (9, 256, 10, 10, 0)]
    first = server.get("/v1/files?sort=size&limit=2").json()
    server.delete(f"/v1/files/{ids[3]}")
    rest = server.get("/v1/files", params={"sort": "size", "cursor": first["next"]}).json()
    assert [(file["size"], file["frees"]) for file in first["items"] + rest["items"]] == [
        *[(256, 256), (10, 0)],
        *[(10, 10), (9, 9), (0, 0)],
    ]


def test_abandoned_uploads_are_listed_and_discarded(page, server, new_key):
    for name, hours in (b"old.fq", 30), (b"older.fq", 50), (b"new.fq", 0):
        described = {"Upload-Length": "9000", "Upload-Metadata": f"filename {base64.b64encode(name).decode()}"}
        location = server.post("/v1/uploads", headers=TUS | described).headers["Location"]
        piece = {"Upload-Offset": "0", "Content-Type": "application/offset+octet-stream"}
        server.patch(location, headers=TUS | piece, content=b"A" * 2000)
        os.utime(server.settings.data_dir / "partial" / location.split("/")[-1], (time.time() - 3600 * hours,) * 2)
    assert server.get("/v1/uploads", headers=new_key()).json()["items"] == []
    page.goto("/#/files")
    expect(rows(page)).to_contain_text(["new.fq2 kB of 9 kB", "older.fq", "old.fq"])
    press(page, "Discard all that have stopped")
    expect(page.get_by_role("dialog")).to_contain_text("This frees 4 kB")
    press(page, "Discard")
    expect(rows(page)).to_contain_text(["new.fq"])
    expect(rows(page)).to_have_count(1)
    assert [upload["name"] for upload in server.items("uploads")] == ["new.fq"]


def test_a_worker_counts_as_busy_until_its_last_job_ends(stranger, server, new_key):
    stranger.request.post("/v1/session", data={"key": new_key("default")["Authorization"].split()[1]})
    stranger.goto("/#/pool")
    with server.stalled():
        server.running_job()
        expect(stranger.get_by_text("1 job of other projects")).to_be_visible()
        press(stranger, "Drain")
        try:
            expect(stranger.get_by_text("Draining")).to_be_visible()
            expect(stranger.locator(".page-head")).to_contain_text("1 busy")
        finally:
            press(stranger, "Resume")
    expect(stranger.locator(".page-head")).to_contain_text("0 busy")


def test_a_worker_is_never_idle_amid_a_batch_and_lists_its_side_lanes(server):
    sheet = "sample,fastq_1\n" + "".join(f"S{n},{n}.fq\n" for n in range(60))
    files = [("sample_sheet", ("s.csv", sheet)), *(("files", (f"{n}.fq", READS)) for n in range(60))]
    batch = server.post("/v1/batches", data={"kind": "kmers", "k": 3}, files=files).json()
    seen = []

    def has_all_started():
        [worker] = server.workers()
        if waiting := server.get(f"/v1/batches/{batch['id']}").json()["counts"]["queued"]:
            seen.append(worker)
        return not waiting

    until(has_all_started)
    assert {worker["state"] for worker in seen} == {"busy"}
    assert all(worker["running"] == len(worker["jobs"]) for worker in seen)
