import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import READS, expect
from workers import __version__


def test_a_job_sent_as_json_has_its_answer_and_provenance(server):
    file = server.upload()
    request = {"inputs": {"reads": [file["id"]]}, "params": {"k": 5}, "metadata": {"plate": {"well": "A1"}}}
    response = server.post(f"/v1/jobs/kmers?wait={PATIENCE}", json=request | {"callback_url": None})
    job = expect(202, response)
    assert expect(200, server.get(response.headers["location"])) == job
    assert (job["status"], job["progress"], job["attempts"], job["error"]) == ("succeeded", 1, 1, None)
    assert (job["summary"]["records"], job["summary"]["total"]) == (2, 12)
    assert (job["params"]["k"], job["params"]["canonical"]) == (5, True)
    assert job["metadata"] == request["metadata"]
    assert job["inputs"] == {"reads": [file]}
    assert (job["device"], job["version"]) == (server.workers()[0]["device"], __version__)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]


def test_a_form_mixes_files_ids_parameters_and_options(server):
    stored = server.upload(b">s2\nTTACGGATT\n", "stored.fa")
    files = [("samples", ("sent.fa", b">s1\nACGGA\n")), ("signatures", ("genes.fa", b">g\nACGGA\n"))]
    fields = {"samples": stored["id"], "strand": "forward", "metadata": '{"run": 7}', "device": "auto"}
    job = expect(202, server.post(f"/v1/jobs/match?wait={PATIENCE}", files=files, data=fields))
    assert job["metadata"] == {"run": 7}
    assert job["inputs"]["signatures"][0]["sha256"] == hashlib.sha256(b">g\nACGGA\n").hexdigest()
    rows = server.result(job, format="json").json()
    assert [(row["file"], row["start"]) for row in rows] == [("stored.fa", 2), ("sent.fa", 0)]


def test_a_bad_file_fails_once_with_its_line_and_spares_the_engine(server):
    engine = server.workers()[0]["engine_pid"]
    job = server.submit(READS + b"@r3\nACGT\n+\nIIIIII\n")
    assert (job["status"], job["attempts"], job["summary"]) == ("failed", 1, None)
    assert (job["error"]["file"], job["error"]["line"] in range(9, 13)) == ("reads.fq", True)
    assert job["error"]["bad_input"]
    problem = expect(409, server.result(job))
    assert job["error"]["cause"] in problem["detail"]
    assert (problem["file"], problem["line"]) == ("reads.fq", job["error"]["line"])
    assert server.submit()["status"] == "succeeded"
    assert server.workers()[0]["engine_pid"] == engine


def test_warnings_reach_the_job(server):
    job = server.submit(b"")
    assert (job["summary"]["records"], len(job["warnings"])) == (0, 1)


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("params.k", {"params": {"k": 65}}),
        ("params.kk: Unknown", {"params": {"kk": 3}}),
        ("inputs.reads", {"inputs": {"reads": []}}),
        ("inputs.reads: Field required", {"inputs": {}}),
        ("no file with the id 'nope'", {"inputs": {"reads": ["nope"]}}),
        ("callback_url: Input should be a valid URL", {"callback_url": "the LIMS"}),
        ("device", {"device": "tpu"}),
        ("nest", {"metadata": {"a": json.loads("[" * 20 + "]" * 20)}}),
        ("bytes of JSON", {"metadata": {"a": "x" * 70_000}}),
        ("metadata", {"metadata": {"a": float("nan")}}),
        ("params.k: Input should not be a boolean", {"params": {"k": True}}),
        ("Invalid JSON", {"metadata": {"a": "\ud800"}}),
    ],
)
def test_a_bad_request_names_its_fault(server, cause, change):
    request = {"inputs": {"reads": [server.upload()["id"]]}} | change
    assert cause in expect(422, server.post("/v1/jobs/kmers", content=json.dumps(request)))["detail"]
    assert server.items("jobs") == []


@pytest.mark.parametrize(
    ("status", "cause", "part"),
    [
        (422, "params.k", ("k", (None, "many"))),
        (422, "params.kk", ("kk", (None, "3"))),
        (422, "more than once", ("canonical", (None, "false"))),
        (422, "not JSON", ("metadata", (None, "{"))),
        (422, "roles", ("k", ("k.txt", "3"))),
        (422, "no file with the id", ("reads", (None, "nope"))),
        (413, "apart from its files", ("k", (None, "3" * (2**20 + 1)))),
    ],
)
def test_a_refused_form_leaves_nothing(server, status, cause, part):
    before = server.blobs()
    parts = [("reads", ("reads.fq", READS)), ("canonical", (None, "true")), part]
    assert cause in expect(status, server.post("/v1/jobs/kmers", files=parts))["detail"]
    assert server.blobs() <= before
    assert server.items("files") == server.items("jobs") == []


def test_a_device_that_the_pool_lacks_is_refused(server):
    present = server.workers()[0]["queue"]
    assert server.submit(device=present)["status"] == "succeeded"
    absent = {"device": "gpu" if present == "cpu" else "cpu"}
    refusal = expect(409, server.post("/v1/jobs/kmers", files={"reads": READS}, data=absent))
    assert "no such worker" in refusal["detail"]


def test_an_idempotency_key_makes_one_job_however_it_is_raced(server, new_key):
    once = {"Idempotency-Key": "run 7"}
    with ThreadPoolExecutor(8) as threads:
        [job_id] = set(threads.map(lambda _: server.submit(headers=once)["id"], range(8)))
    assert len(server.items("files")) == 1
    for other in ({"data": {"k": 4}, "files": {"reads": ("reads.fq", READS)}}, {"files": {"reads": b"ACGT"}}):
        assert job_id in expect(422, server.post("/v1/jobs/kmers", headers=once, **other))["detail"]
    assert server.submit(headers=once | new_key())["id"] != job_id
    expect(204, server.delete(f"/v1/jobs/{job_id}"))
    assert server.submit(headers=once, k=4)["status"] == "succeeded"


def test_jobs_wait_their_turn_and_can_be_cancelled_meanwhile(server):
    with server.stalled():
        running = server.running_job()
        second, third = server.submit(wait=0), server.submit(wait=0.05)
        assert [job["queue_position"] for job in (running, second, third)] == [None, 0, 1]
        assert third["stuck"] is None
        assert "queued" in expect(409, server.result(third))["detail"]
        for _ in range(2):
            assert expect(200, server.post(f"/v1/jobs/{second['id']}/cancel"))["status"] == "cancelled"
        assert server.job(third)["queue_position"] == 0
    assert server.job(third, wait=PATIENCE)["status"] == "succeeded"
    assert server.job(second)["attempts"] == 0
    expect(409, server.post(f"/v1/jobs/{third['id']}/cancel"))


def test_many_clients_wait_at_once(server):
    with ThreadPoolExecutor(60) as threads:
        with server.stalled():
            job = server.running_job()
            answers = threads.map(lambda _: server.job(job, wait=PATIENCE)["status"], range(60))
            assert server.job(job, wait=0.2)["status"] == "running"
        assert set(answers) == {"succeeded"}


def test_events_follow_a_job_to_its_end(server):
    with server.stalled() as [engine]:
        job = server.running_job()
        with server.stream("GET", f"/v1/jobs/{job['id']}/events") as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            events = (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))
            assert next(events) == job
            engine.resume()
            assert list(events)[-1]["status"] == "succeeded"
    expect(404, server.get("/v1/jobs/nope/events"))


def test_lists_filter_and_page(server):
    a = server.submit(metadata='{"run": "x=1", "lane": 1}')["id"]
    b = server.submit(b"@cut\n", metadata='{"run": "x=1", "lane": 2}')["id"]
    c = server.submit(metadata='{"run": "y", "lane": 2}')["id"]

    def listed(**query):
        page = expect(200, server.get("/v1/jobs", params={"limit": 1} | query))
        return [job["id"] for job in page["items"]] + (
            listed(**query | {"cursor": page["next"]}) if page["next"] else []
        )

    assert listed() == listed(kind="kmers") == [c, b, a]
    assert listed(status="succeeded") == [c, a]
    assert listed(oldest_first=True) == [a, b, c]
    assert listed(oldest_first=True, metadata="lane=2") == [b, c]
    assert listed(metadata="run=x=1") == [b, a]
    assert listed(metadata=["run=x=1", "lane=2"]) == listed(status="failed", kind="kmers") == [b]
    assert listed(metadata="lane=2", status="succeeded") == [c]
    assert listed(kind="match") == listed(status="queued") == listed(metadata="run=*") == []


@pytest.mark.parametrize(
    "query",
    ["status=done", "kind=blast", "metadata=run", "cursor=x", "limit=0", "state=failed", "status=failed&status=queued"],
)
def test_a_bad_query_is_named_but_only_to_a_key(server, query):
    assert query.split("=")[0] in expect(422, server.get(f"/v1/jobs?{query}"))["detail"]
    expect(401, server.get(f"/v1/jobs?{query}", headers={"Authorization": "Bearer wrong"}))


def test_deleting_a_job_deletes_only_the_files_that_came_with_it(server):
    kept, before = server.upload(b"ACGT"), server.blobs()
    parts = [
        ("reads", ("a.fq", READS)),
        ("reads", ("b.fq", READS.replace(b"@r", b"@s"))),
        ("reads", (None, kept["id"])),
    ]
    job = expect(202, server.post(f"/v1/jobs/kmers?wait={PATIENCE}", files=parts))
    assert job["summary"]["records"] == 5
    expect(204, server.delete(f"/v1/jobs/{job['id']}"))
    expect(404, server.get(f"/v1/jobs/{job['id']}"))
    assert server.items("files") == [kept | {"jobs": 0, "copies": 1, "frees": 4}]
    until(lambda: server.blobs() <= before)


def test_deleting_a_job_spares_a_file_that_a_running_one_needs(server):
    owner = server.submit()
    with server.stalled():
        request = {"inputs": {"reads": [owner["inputs"]["reads"][0]["id"]]}}
        borrower = expect(202, server.post("/v1/jobs/kmers", json=request))
        expect(204, server.delete(f"/v1/jobs/{owner['id']}"))
    assert server.job(borrower, wait=PATIENCE)["status"] == "succeeded"
