import asyncio
import gc
import io
import random
import threading
from collections import Counter

import pyarrow.parquet as pq
import pytest

from app.api.application import create_app
from app.api.http.watching import Watcher
from benchmarks.service import PATIENCE
from tests.support.harness import expect
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.errors import NotFoundError
from workers.store.output.results import Results


def test_the_default_result_is_the_main_table_as_tsv(server):
    job = server.submit(b">s\nAAAAC\n")
    response = server.result(job)
    assert response.text == "count\tkmers\n1\t1\n2\t1\n"
    assert response.headers["content-type"].startswith("text/tab-separated-values")
    assert response.headers["content-disposition"] == 'attachment; filename="reads-kmers-histogram.tsv"'
    assert server.result(job, table="top", format="json").json() == [
        {"kmer": "AAA", "count": 2},
        {"kmer": "AAC", "count": 1},
    ]
    assert "keep_kmers=true" in expect(422, server.result(job, table="kmers"))["detail"]
    assert job["tables"] == {"histogram": {"rows": 2}, "top": {"rows": 2}, "kmers": {"rows": 0}, "copies": {"rows": 0}}


def test_every_table_comes_in_every_format_that_is_listed(server):
    files = dict.fromkeys(("reads", "assembly"), ("x.fa", b">s\nAAAACGT\n"))
    job = server.post("/v1/jobs/kmers?wait=60", data={"k": 3, "keep_kmers": True}, files=files).json()
    [kind] = [kind for kind in server.items("kinds") if kind["name"] == "kmers"]
    assert kind["formats"]["histo"] == ["histogram"]
    for name, tables in kind["formats"].items():
        for table in tables:
            assert server.result(job, format=name, table=table).status_code == 200


@pytest.mark.parametrize(("query", "hint"), [({"table": "x"}, "histogram"), ({"format": "bed"}, "parquet")])
def test_a_wrong_table_or_format_is_told_the_choices(server, query, hint):
    assert hint in expect(422, server.result(server.submit(), **query))["detail"]


def test_a_table_of_many_batches_pages_anywhere(server):
    genome = "".join(random.Random(0).choices("ACGT", k=200_000))
    rows = sorted(Counter(genome[i : i + 21] for i in range(len(genome) - 20)).items())
    job = server.submit(f">g\n{genome}\n".encode(), k=21, canonical=False, keep_kmers=True)
    whole = pq.read_table(io.BytesIO(server.result(job, table="kmers", format="parquet").content))
    assert list(zip(*whole.to_pydict().values(), strict=True)) == rows
    for offset, limit in [(0, 0), (0, 3), (60_000, 70_000), (len(rows) - 1, 5), (len(rows), 5), (10**30, 10**30)]:
        response = server.result(job, table="kmers", format="json", offset=offset, limit=limit)
        assert [tuple(row.values()) for row in response.json()] == rows[offset : offset + limit]
        assert response.headers["x-total-count"] == str(len(rows))


def download_here(server, request, job, query, receive, send):
    """From an app in this process, with the garbage collector off."""
    lifecycle = Lifecycle(server.settings)
    app = create_app(lifecycle, Watcher(lifecycle.store.jobs))
    scope = {
        "type": "http",
        "method": "GET",
        "path": f"/v1/jobs/{job['id']}/result",
        "query_string": query,
        "headers": [(b"authorization", server.headers["authorization"].encode())],
    }
    gc.disable()
    request.addfinalizer(gc.enable)
    return app(scope, receive, send)


def rendering():
    return any(thread.name.startswith(("render", "inflate")) for thread in threading.enumerate())


def test_an_abandoned_download_frees_its_threads_without_the_collector(server, request):
    job = server.submit("".join(random.Random(0).choices("ACGT", k=200_000)).encode(), k=64, keep_kmers=True)
    begun = asyncio.Event()

    async def send(message):
        if message.get("body"):
            assert rendering()
            begun.set()
            await asyncio.Future()

    async def receive():
        await begun.wait()
        return {"type": "http.disconnect"}

    async def download():
        await download_here(server, request, job, b"table=kmers&format=ndjson", receive, send)
        return rendering()

    assert not asyncio.run(download())


def test_a_download_that_loses_one_table_says_so_and_stops_reading_the_other(server, request, monkeypatch):
    job = expect(202, align(server, b">x\nACGT\n" * 30_000, pairing="all", keep_letters=True))
    read = Results.read

    def read_no_letters(results, job, table, start, stop):
        if table == "letters" and start < job.tables[table].index_start:
            raise NotFoundError("deleted")
        return read(results, job, table, start, stop)

    sent = []

    async def send(message):
        sent.append(message)

    monkeypatch.setattr(Results, "read", read_no_letters)
    asyncio.run(download_here(server, request, job, b"format=sam", asyncio.Event().wait, send))
    assert sent[0]["status"] == 404
    assert not rendering()


def align(server, targets, **params):
    files = {"queries": b">a\nAACCGGTT\n>b\nTTGACA\n", "targets": targets}
    return server.post("/v1/jobs/align", params={"wait": PATIENCE}, data=params, files=files)


def test_a_page_of_sam_has_its_own_header_and_the_lines_of_the_whole(server):
    job = expect(202, align(server, b">x\nAACCGGTT\n>y\nTTGACA\n", pairing="all", keep_letters=True))
    whole = server.result(job, format="sam").text.splitlines()
    page = server.result(job, format="sam", offset=2, limit=1).text.splitlines()
    assert page == [whole[0], "@SQ\tSN:x\tLN:8", whole[3], whole[6]]
    assert page[-1].startswith("b\t256\tx\t")
    assert "\tTTGACA\t" in page[-1]
    last = server.result(job, format="paf", offset=3).text
    assert last == "b\t6\t0\t6\t+\ty\t6\t0\t6\t6\t6\t255\tNM:i:0\tcg:Z:6=\tAS:i:12\n"


def test_what_align_cannot_do_is_a_problem_document(server):
    refused = expect(422, align(server, b">x\nAC\n", scoring="edit", mode="local"))
    assert refused["detail"] == "params: edit distance has no local mode"
    job = expect(202, align(server, b">x(\nAACC\n>x)\nTTGACA\n"))
    assert "share a name in SAM" in expect(422, server.result(job, format="sam"))["detail"]
