import json
import random

from tests.support.harness import READS, expect
from workers.store.records import new_id
from workers.store.records.files import FileRecord
from workers.store.records.jobs import JobRecord
from workers.store.store import Store


def found(server, search, **filters):
    return [job["id"] for job in expect(200, server.get("/v1/jobs", params={"search": search, **filters}))["items"]]


def test_a_job_is_found_by_its_sample_name_file_or_id_in_any_case(server, new_key):
    soil = server.submit(metadata=json.dumps({"name": "Straße 7, 50% [wet]", "well": "H12"}))["id"]
    gut = server.submit(metadata=json.dumps({"sample": 4711, "Sample_Name": "Gu\u0308t"}))["id"]
    sent = server.post("/v1/jobs/kmers?wait=60", files={"reads": ("Plate7_R1.fq", READS[:-5])})
    plate = expect(202, sent)["id"]
    for search, wanted in {
        "STRASSE": [soil],
        " [WET]  stra ": [soil],
        "50%": [soil],
        "GÜT": [gut],
        "471": [gut],
        "e7_r1": [plate],
        ".FQ": [plate, gut, soil],
        " ": [plate, gut, soil],
        soil.upper(): [soil],
        gut[-8:]: [gut],
        gut[-7:]: [],
        "wet plate": [],
        "s.*e": [],
        "H12": [],
    }.items():
        assert found(server, search) == wanted, search
    assert found(server, ".fq", status="succeeded", oldest_first=True) == [soil, gut]
    expect(204, server.delete(f"/v1/jobs/{soil}"))
    assert found(server, "wet") == []
    server.headers.update(new_key())
    assert found(server, gut) == []


def test_pages_of_a_search_are_those_of_a_plain_scan(settings):
    store, draw = Store(settings), random.Random(1)
    file = FileRecord(id=new_id(), name="r.fq", size=1, sha256=None, project="p")
    same = {"project": "p", "params": {}, "requested_device": "auto", "queue": "cpu", "inputs": {"reads": [file]}}
    names = {new_id(): f"S{draw.randrange(10_000)}" for _ in range(3500)}
    jobs = [
        JobRecord(id=id_, kind=draw.choice(["kmers", "match"]), metadata={"sample": name}, **same)
        for id_, name in sorted(names.items())
    ]
    store.transact(lambda tx: [store.jobs.save(tx, None, job) for job in jobs])

    for search, kind, oldest_first in ("s12", None, False), ("99", "match", True), (names[jobs[0].id], None, False):
        filters = {"search": search, "kind": kind, "oldest_first": oldest_first, "status": None, "metadata": ()}
        pages = [store.jobs.page_of_ids("p", None, 20, **filters)]
        while pages[-1].next:
            pages.append(store.jobs.page_of_ids("p", pages[-1].next, 20, **filters))
        wanted = [job.id for job in jobs if search.upper() in names[job.id] and kind in (None, job.kind)]
        assert [id_ for page in pages for id_ in page.items] == (wanted if oldest_first else wanted[::-1])
