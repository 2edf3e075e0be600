"""tus. The restart of a server is in test_round_trip.py."""

import os
import socket
from contextlib import contextmanager

import pytest

from benchmarks.cluster import until
from tests.support.harness import expect
from tests.support.lims import assert_stored, uploader
from tests.support.tus import PATCH, TUS, create, offset, patch
from workers.store.store import Store


@contextmanager
def half_sent(server, path, content, sent):
    """A connection on which a PATCH of all the content has stalled, once the server has written some."""
    headers = PATCH | {"Host": "test", "Upload-Offset": 0, "Content-Length": len(content)}
    lines = [f"PATCH {path} HTTP/1.1", f"Authorization: {server.headers['authorization']}"]
    head = "\r\n".join([*lines, *(f"{name}: {value}" for name, value in headers.items()), "", ""])
    with socket.create_connection((server.base_url.host, server.base_url.port)) as connection:
        connection.sendall(head.encode() + content[:sent])
        until(lambda: (server.settings.data_dir / "partial" / path.rpartition("/")[2]).stat().st_size)
        yield connection


@pytest.mark.parametrize("size", [0, 1, 2500])
def test_a_tus_client_makes_a_file(server, size):
    content = os.urandom(size)
    upload = uploader(server, content, chunk_size=1000)
    upload.upload()
    assert assert_stored(server, upload.url, content)["name"] == "é.fq"
    assert offset(server, upload.url) == size


def test_a_tus_client_resumes_after_a_killed_connection(server):
    content, sent = os.urandom(6 * 2**20), 5 * 2**20 + 1
    path = create(server, len(content))
    with half_sent(server, path, content, sent):
        pass
    until(lambda: offset(server, path) >= 4 * 2**20)
    upload = uploader(server, content, url=str(server.base_url.join(path)), retries=3, retry_delay=0)
    assert 4 * 2**20 <= upload.offset <= sent
    upload.upload()
    assert_stored(server, path, content)


def test_a_request_that_was_taken_over_can_write_no_more(server):
    content = os.urandom(6 * 2**20)
    path = create(server, len(content))
    with half_sent(server, path, content, 5 * 2**20) as stale:
        until(lambda: patch(server, path, at := offset(server, path), content[at:-1]).status_code == 204)
        stale.sendall(bytes(2**20))
        assert stale.recv(1000).startswith(b"HTTP/1.1 409")
    expect(204, patch(server, path, len(content) - 1, content[-1:]))
    assert_stored(server, path, content)


def test_the_protocols_refusals_lose_nothing(server, new_key):
    offered = server.options("/v1/uploads").headers
    assert (offered["tus-version"], offered["tus-extension"]) == ("1.0.0", "creation,termination")
    path = create(server, 4)
    assert patch(server, path, 0, b"AC").headers["upload-offset"] == "2"
    for status, response in [
        (409, patch(server, path, 0, b"TT")),
        (409, patch(server, path, 3, b"T")),
        (413, patch(server, path, 2, b"TTT")),
        (413, patch(server, path, 2, iter([b"TT", b"T"]))),
        (415, server.patch(path, headers=TUS | {"Upload-Offset": "2"}, content=b"TT")),
        (412, server.patch(path, headers=PATCH | {"Upload-Offset": "2", "Tus-Resumable": "0.2.2"}, content=b"TT")),
        (404, server.patch(path, headers=PATCH | {"Upload-Offset": "2"} | new_key(), content=b"TT")),
        (404, server.delete(path, headers=TUS | new_key())),
        (413, server.post("/v1/uploads", headers=TUS | {"Upload-Length": str(int(offered["tus-max-size"]) + 1)})),
        (400, server.post("/v1/uploads", headers=TUS | {"Upload-Length": "1", "Upload-Metadata": "filename ?"})),
    ]:
        expect(status, response)
        assert response.headers["tus-resumable"] == "1.0.0"
    expect(204, patch(server, path, 2, b"GT"))
    expect(409, patch(server, path, 4, b"T"))
    assert_stored(server, path, b"ACGT")


def test_a_client_that_cannot_send_patch_names_it_and_gets_its_metadata_back(server, new_key):
    metadata = "filename YQ==,tube QTE=,urgent"
    path = server.post("/v1/uploads", headers=TUS | {"Upload-Length": "2", "Upload-Metadata": metadata}).headers[
        "location"
    ]
    headers = PATCH | {"Upload-Offset": "0", "X-HTTP-Method-Override": "PATCH"}
    expect(403, server.get(path, headers=headers | new_key(role="read")))
    expect(204, server.post(path, headers=headers, content=b"AC"))
    assert_stored(server, path, b"AC")
    assert server.head(path, headers=TUS).headers["upload-metadata"] == metadata
    expect(204, server.delete(path, headers=TUS))
    expect(404, server.delete(f"/v1/uploads/{server.upload()['id']}", headers=TUS))


def test_an_upload_is_gone_once_it_is_terminated_or_abandoned(server):
    terminated, abandoned, live = paths = [create(server, 4) for _ in range(3)]
    drafts = [server.settings.data_dir / "partial" / path.rpartition("/")[2] for path in paths]
    expect(204, server.delete(terminated, headers=TUS))
    os.utime(drafts[1], (0, 0))
    Store(server.settings).partial.expire(server.settings.upload_expiry)
    assert [server.head(path, headers=TUS).status_code for path in (terminated, abandoned, live)] == [404, 404, 200]
    assert [draft.exists() for draft in drafts] == [False, False, True]
    entries = server.items("audit")
    assert [entry["action"] for entry in entries if entry["target"] in terminated] == ["upload.delete", "upload.start"]
