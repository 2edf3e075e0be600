import pytest
from hypothesis import HealthCheck, settings

from tests.support.command import Seqwarp

pytest_plugins = ["pytester", "tests.support.tiers"]
pytest.register_assert_rewrite("tests.support.genomes", "tests.support.pairwise")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fuzz", type=int, default=400, metavar="N", help="inputs for each fuzzer")


@pytest.fixture
def seqwarp(tmp_path):
    return Seqwarp(tmp_path)
