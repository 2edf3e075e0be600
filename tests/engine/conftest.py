from functools import partial

import pytest

from tests.support import alleles
from workers.engine.device import open_device
from workers.engine.host.gpus import find_gpus


@pytest.fixture(scope="session", params=["cpu", "cuda:0"] if find_gpus() else ["cpu"])
def device(request):
    """Each device that this host has. Four threads, so that work is split even on a small host."""
    return open_device(request.param, threads=4)


@pytest.fixture(scope="session")
def cpu():
    return open_device("cpu", threads=4)


@pytest.fixture(scope="session")
def gpu():
    return open_device("cuda:0", threads=4) if find_gpus() else pytest.skip("needs a GPU")


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """For property tests, which run many times on one fixture."""
    return tmp_path_factory.mktemp("engine")


@pytest.fixture
def screen(device, tmp_path):
    return partial(alleles.screen, device, tmp_path)
