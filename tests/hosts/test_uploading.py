"""Several files at once, straight to a server."""

import hashlib
import os
from contextlib import closing
from threading import Barrier

import pytest

from app.cli.client import Client
from app.cli.uploading import Uploader
from benchmarks.service import PATIENCE
from tests.support.harness import Server
from workers.engine.contract.errors import InputError
from workers.settings import Settings

MIB = 2**20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    options = {"CUDA_VISIBLE_DEVICES": "none", "SEQWARP_MAX_UPLOAD_BYTES": "4MiB"}
    with Server(tmp_path_factory.mktemp("server"), "--cpu-workers", "0", **options) as server:
        yield server


@pytest.fixture
def client(server, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with closing(Client(Settings(url=str(server.base_url), api_key=None, data_dir=server.settings.data_dir))) as client:
        yield client


def files_of(folder, *sizes):
    for number, size in enumerate(sizes):
        (folder / str(number)).write_bytes(os.urandom(size))
    return [(folder / str(number), f"{number}.fq") for number in range(len(sizes))]


def before_each_piece(client, act):
    request = client.request
    client.request = lambda method, *rest, **options: (method == "PATCH" and act(), request(method, *rest, **options))[
        1
    ]


def test_files_go_side_by_side_and_keep_their_order(client, server, tmp_path):
    files, both = files_of(tmp_path, 10, MIB, 0, MIB, 20, 30), Barrier(2, timeout=PATIENCE)
    before_each_piece(client, both.wait)
    stored = [server.get(f"/v1/files/{each}").json() for each in Uploader(client).send_all(files)]
    expected = [(name, hashlib.sha256(path.read_bytes()).hexdigest()) for path, name in files]
    assert [(file["name"], file["sha256"]) for file in stored] == expected


def test_one_refused_file_is_the_error_and_takes_the_small_ones_with_it(client, server, tmp_path):
    before = server.get("/v1/files").json()
    with pytest.raises(InputError, match="SEQWARP_MAX_UPLOAD_BYTES"), Uploader(client) as uploader:
        uploader.send_all(files_of(tmp_path, 5 * MIB, *range(1, 30)))
    assert server.get("/v1/files").json() == before


def test_a_file_that_shrinks_on_its_way_is_refused(client, tmp_path):
    [(path, name)] = files_of(tmp_path, 3 * MIB)
    before_each_piece(client, lambda: os.truncate(path, 2 * MIB))
    with pytest.raises(InputError, match="changed while it was being uploaded"):
        Uploader(client).send(path, name)
