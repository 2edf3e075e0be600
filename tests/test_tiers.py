import pytest

from tests.support import tiers

SAMPLE = """
import pytest

@pytest.fixture(params=["cpu", "cuda:0"])
def device(): pass

def test_on_each(device): pass

@pytest.mark.service
def test_served(): pass

@pytest.mark.slow
def test_at_length(): pass

def test_that_lacks_a_program(): pytest.skip("needs pigz")

@pytest.mark.gpu
def test_that_lacks_a_card(): pytest.skip("needs a GPU")
"""


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(SAMPLE)
    return lambda *options: pytester.inline_run(*options, plugins=[tiers])


def test_a_test_is_in_one_tier(run):
    passed = {tier: [each.head_line for each in run("-m", tier).listoutcomes()[0]] for tier in tiers.TIERS}
    assert passed == {
        "fast": ["test_on_each[cpu]"],
        "gpu": ["test_on_each[cuda:0]"],
        "service": ["test_served"],
        "slow": ["test_at_length"],
        "browser": [],
    }


def test_ci_may_skip_only_for_want_of_a_gpu(run, monkeypatch):
    run().assertoutcome(passed=4, skipped=2)
    monkeypatch.setenv("CI", "true")
    run().assertoutcome(passed=4, skipped=1, failed=1)


@pytest.mark.parametrize(("gpus", "status"), [([], pytest.ExitCode.USAGE_ERROR), (["card"], pytest.ExitCode.OK)])
def test_a_gpu_can_be_required(run, monkeypatch, gpus, status):
    monkeypatch.setattr(tiers, "find_gpus", lambda: gpus)
    assert run("--require-gpu").ret == status
