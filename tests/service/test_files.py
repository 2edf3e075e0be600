import hashlib
import os
import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import READS, expect

FORM = {"Content-Type": "multipart/form-data; boundary=cut"}
PART = b'--cut\r\nContent-Disposition: form-data; name="reads"; filename="a.fq"\r\n\r\n'


@pytest.mark.parametrize("size", [0, 1, 9 * 2**20 + 1])
@pytest.mark.parametrize("style", ["raw", "chunked", "form"])
def test_a_file_is_stored_as_sent(server, style, size):
    content, before = os.urandom(size), server.blobs()
    body = {
        "raw": {"content": content},
        "chunked": {"content": (content[i : i + 70_001] for i in range(0, size, 70_001))},
        "form": {"files": {"file": ("ignored", content)}},
    }[style]
    response = server.post("/v1/files", params={"name": "reads.fq"}, **body)
    file = expect(201, response)
    assert (file["name"], file["size"], file["sha256"]) == ("reads.fq", size, hashlib.sha256(content).hexdigest())
    assert expect(200, server.get(response.headers["location"])) == file
    assert [path.read_bytes() for path in server.blobs() - before] == [content]


def test_content_that_resembles_the_boundary_survives_any_cut(server):
    content = b"\r\n--cu\r\n--cutX\r\r\n--cut-\r\n-"
    body = PART + content + b"\r\n--cut--\r\n"
    for cut in range(len(PART) - 4, len(body)):
        file = expect(201, server.post("/v1/files", headers=FORM, content=iter([body[:cut], body[cut:]])))
        assert file["sha256"] == hashlib.sha256(content).hexdigest()


def test_equal_content_is_stored_once_until_its_last_id_goes(server):
    before = server.blobs()
    first, second = server.upload(), server.upload(name="again.fq")
    assert first["id"] != second["id"]
    assert len(server.blobs() - before) == 1
    expect(204, server.delete(f"/v1/files/{first['id']}"))
    expect(404, server.get(f"/v1/files/{first['id']}"))
    assert [path.read_bytes() for path in server.blobs() - before] == [READS]
    expect(204, server.delete(f"/v1/files/{second['id']}"))
    assert server.blobs() <= before


def test_uploading_content_while_it_is_deleted_loses_nothing(server):
    def use_and_delete(_):
        file = server.upload()
        job = expect(202, server.post(f"/v1/jobs/kmers?wait={PATIENCE}", json={"inputs": {"reads": [file["id"]]}}))
        expect(204, server.delete(f"/v1/files/{file['id']}"))
        return job["status"]

    before = server.blobs()
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(use_and_delete, range(45))) == {"succeeded"}
    until(lambda: server.blobs() <= before)


def test_a_submit_that_races_a_delete_is_refused_or_keeps_its_file(server):
    with ThreadPoolExecutor(1) as other:
        for _ in range(25):
            file = server.upload()
            submitting = other.submit(
                server.post, f"/v1/jobs/kmers?wait={PATIENCE}", json={"inputs": {"reads": [file["id"]]}}
            )
            deleted, submitted = server.delete(f"/v1/files/{file['id']}"), submitting.result()
            if submitted.status_code == 422:
                expect(204, deleted)
            else:
                assert expect(202, submitted)["status"] == "succeeded"
                server.delete(f"/v1/files/{file['id']}")


def test_a_file_cannot_be_deleted_until_its_job_ends(server):
    with server.stalled():
        job = server.running_job()
        path = f"/v1/files/{job['inputs']['reads'][0]['id']}"
        assert job["id"] in expect(409, server.delete(path))["detail"]
    assert server.job(job, wait=PATIENCE)["status"] == "succeeded"
    expect(204, server.delete(path))
    expect(204, server.delete(f"/v1/jobs/{job['id']}"))


def test_files_are_listed_newest_first_by_cursor(server):
    ids = [server.upload()["id"] for _ in range(4)][::-1]
    first = expect(200, server.get("/v1/files?limit=2"))
    second = expect(200, server.get("/v1/files", params={"limit": 2, "cursor": first["next"]}))
    assert [file["id"] for file in first["items"] + second["items"]] == ids
    assert second["next"] is None


def test_a_name_is_only_text(server):
    name, before = '../../é "x" <b>.fq', server.blobs()
    assert server.upload(name=name)["name"] == name
    assert [path.parent.name for path in server.blobs() - before] == ["files"]
    assert expect(201, server.post("/v1/files", files={"file": ("é.fq", READS)}))["name"] == "é.fq"


@pytest.mark.parametrize(
    ("status", "cause", "request_"),
    [
        (422, "control codes", {"params": {"name": "a\tb"}, "content": READS}),
        (422, "255", {"params": {"name": "a" * 256}, "content": READS}),
        (422, "one file", {"files": [("a", ("a", READS)), ("b", ("b", READS))]}),
        (400, "last boundary", {"headers": FORM, "content": PART + READS * 100_000}),
        (400, "no name", {"headers": FORM, "content": b"--cut\r\n\r\nACGT\r\n--cut--\r\n"}),
        (400, "no boundary", {"headers": {"Content-Type": "multipart/form-data"}, "content": READS}),
    ],
)
def test_a_refused_upload_leaves_nothing(server, status, cause, request_):
    before = server.blobs()
    assert cause in expect(status, server.post("/v1/files", **request_))["detail"]
    assert server.blobs() <= before
    assert server.items("files") == []


@pytest.mark.parametrize(("path", "headers"), [("/v1/files", {}), ("/v1/jobs/kmers", FORM)])
def test_a_broken_off_request_leaves_nothing(server, path, headers):
    before = server.blobs()
    headers = {"Host": "test", "Authorization": server.headers["authorization"], "Content-Length": 10**8} | headers
    head = f"POST {path} HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection((server.base_url.host, server.base_url.port)) as connection:
        connection.sendall(head.encode() + b"\r\n" + PART + bytes(10**7))
        until(lambda: server.blobs() - before)
    until(lambda: server.blobs() <= before)
    assert server.items("files") == server.items("jobs") == []


def test_a_body_arrives_whole_in_pieces_of_any_size(server):
    draw = random.Random(1)
    pieces = [draw.randbytes(draw.choice([1, 2, 100, 70_000, 300_000])) for _ in range(100)]
    assert server.upload(iter(pieces))["sha256"] == hashlib.sha256(b"".join(pieces)).hexdigest()
