"""A pytest plugin that puts each test in one tier, for `pytest -m TIER`, and keeps skipped tests from hiding."""

import os
from pathlib import Path

import pytest

from workers.engine.host.gpus import find_gpus

TIERS = {
    "gpu": "compiles a CUDA kernel, or runs on a GPU",
    "browser": "drives the dashboard in a browser",
    "service": "starts Redis, servers or workers",
    "slow": "needs neither a server nor a GPU, but takes seconds",
    "fast": "any other test",
}
_SERVICE_FOLDERS = [Path(__file__).parents[1] / name for name in ("service", "hosts")]


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail if there is no GPU, rather than test without")


def pytest_configure(config):
    for name, meaning in TIERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    config.addinivalue_line("markers", "privileged: needs a right that CI may lack, and so may be skipped there")
    if config.getoption("--require-gpu") and not find_gpus():
        raise pytest.UsageError("--require-gpu: no GPU is visible. `seqwarp doctor` says why")


def pytest_itemcollected(item):
    params = item.callspec.params if hasattr(item, "callspec") else {}
    if "gpu" in item.fixturenames or params.get("device") == "cuda:0" or params.get("cluster") == "gpu":
        item.add_marker("gpu")
    elif not any(map(item.get_closest_marker, TIERS)):
        item.add_marker("service" if any(map(item.path.is_relative_to, _SERVICE_FOLDERS)) else "fast")


def pytest_collection_modifyitems(items):
    """Slow files first, so that parallel workers finish together."""
    slow = {item.path for item in items if not item.get_closest_marker("fast")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs every program that tests call, so a test that it skips would never run anywhere."""
    report = yield
    excused = item.get_closest_marker("gpu") or item.get_closest_marker("privileged")
    if os.environ.get("CI") and report.skipped and not excused and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[-1]}. In CI, scripts/setup must provide it"
    return report
