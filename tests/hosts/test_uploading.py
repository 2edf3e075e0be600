"""Several files at once, straight to a server."""

import hashlib
import os
from threading import Barrier

import pytest

from benchmarks.service import PATIENCE
from seqwarp import Client, InputError
from tests.support.harness import Server

MIB = 2**20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    options = {"CUDA_VISIBLE_DEVICES": "none", "SEQWARP_MAX_UPLOAD_BYTES": "4MiB"}
    with Server(tmp_path_factory.mktemp("server"), "--cpu-workers", "0", **options) as server:
        yield server


@pytest.fixture
def client(server, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with Client(str(server.base_url), server.settings.api_key_path.read_text()) as client:
        yield client


def files_of(folder, *sizes):
    for number, size in enumerate(sizes):
        (folder / str(number)).write_bytes(os.urandom(size))
    return [folder / str(number) for number in range(len(sizes))]


def before_each_piece(client, act):
    def acting(method, *rest, request=client._connection.request, **options):
        if method == "PATCH":
            act()
        return request(method, *rest, **options)

    client._connection.request = acting


def test_files_go_side_by_side_and_keep_their_order(client, tmp_path):
    files, both = files_of(tmp_path, 10, MIB, 0, MIB, 20, 30), Barrier(2, timeout=PATIENCE)
    before_each_piece(client, both.wait)
    stored = client.upload_all(files)
    expected = [(path.name, hashlib.sha256(path.read_bytes()).hexdigest()) for path in files]
    assert [(file.name, file.sha256) for file in stored] == expected


def test_one_refused_file_is_the_error_and_takes_the_small_ones_with_it(client, server, tmp_path):
    before = server.get("/v1/files").json()
    with pytest.raises(InputError, match="SEQWARP_MAX_UPLOAD_BYTES"):
        client.upload_all(files_of(tmp_path, 5 * MIB, *range(1, 30)))
    assert server.get("/v1/files").json() == before


def test_a_file_that_shrinks_on_its_way_is_refused(client, tmp_path):
    [path] = files_of(tmp_path, 3 * MIB)
    before_each_piece(client, lambda: os.truncate(path, 2 * MIB))
    with pytest.raises(InputError, match="changed while it was being uploaded"):
        client.upload(path)
