import os
import secrets

import pytest

from tests.support.harness import Server, key_in
from tests.support.lims import allow_imports, write_run
from workers.engine.host.gpus import find_gpus
from workers.runtime.jobs import recovery
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.pool.private_redis import private_redis
from workers.settings import Settings
from workers.store.records.keys import Key
from workers.store.store import Store


@pytest.fixture(scope="session")
def one_worker():
    """The environment in which `serve` starts one worker: on the first GPU, if there is any."""
    gpus = find_gpus()
    return {"CUDA_VISIBLE_DEVICES": gpus[0].uuid} if gpus else {}


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, one_worker):
    with Server(tmp_path_factory.mktemp("served"), **one_worker) as server:
        yield server


@pytest.fixture
def new_key(shared_server):
    """Makes the headers of a new key, by default in a new project."""
    store = Store(shared_server.settings)

    def make(project=None, role="admin"):
        secret = secrets.token_hex()
        key = Key(project=project or secrets.token_hex(), role=role)
        store.transact(lambda tx: store.keys.add(tx, secret, key))
        return {"Authorization": f"Bearer {secret}"}

    return make


@pytest.fixture
def server(shared_server, new_key):
    """The shared server, idle, as seen from an empty project."""
    shared_server.headers.update(new_key())
    shared_server.idle_workers()
    return shared_server


@pytest.fixture(scope="module")
def browser():
    from tests.support.browser import chromium  # which skips the test where Playwright is missing

    with chromium() as browser:
        yield browser


@pytest.fixture
def stranger(browser, server):
    from tests.support.browser import watched_page

    with watched_page(browser, server) as page:
        yield page


@pytest.fixture
def page(stranger, server):
    """Signed in to an empty project."""
    assert stranger.request.post("/v1/session", data={"key": key_in(server.headers)}).ok
    return stranger


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """For a data directory with a Redis of its own, and neither API nor workers."""
    for name in [name for name in os.environ if name.startswith("SEQWARP_")]:
        monkeypatch.delenv(name)
    settings = Settings(data_dir=tmp_path)
    with private_redis(settings):
        yield settings


@pytest.fixture
def lifecycle(settings, monkeypatch):
    """On that Redis. A lease that has run out is given no grace."""
    monkeypatch.setattr(recovery, "GRACE_SECONDS", 0)
    return Lifecycle(settings)


@pytest.fixture
def run(server, tmp_path):
    """A run folder of three samples, which the project may import."""
    allow_imports(server, tmp_path / "run")
    return write_run(tmp_path / "run", 3)
