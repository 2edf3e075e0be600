"""The scripts, in a copy of the checkout. The installers that they call only say that they were called."""

import shutil
import subprocess
import sys

import pytest

from tests.support.harness import ROOT


@pytest.fixture
def checkout(tmp_path):
    for folder in ("scripts", "locks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    return tmp_path


def write_program(path, line):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("old", "new", "in_step"),
    [
        ('"hatchling"]', '"hatchling>=1"]', False),
        ("dependencies = [", 'dependencies = ["six",', False),
        ("test = [", 'test = ["six",', False),
        ("cuda12 = [", 'cuda12 = ["six",', False),
        ("line-length = 120", "line-length = 100", True),
    ],
)
def test_a_lock_that_is_out_of_step_is_noticed(checkout, old, new, in_step):
    project = checkout / "pyproject.toml"
    project.write_text(project.read_text().replace(old, new))
    check = subprocess.run([sys.executable, checkout / "scripts/lock", "--check"], capture_output=True, text=True)
    assert (check.returncode == 0, "run scripts/lock" not in check.stderr) == (in_step, in_step)


@pytest.mark.parametrize(
    ("servers", "fetched"),
    [
        ({}, True),
        ({"redis-server": "6.0.16"}, True),
        ({"redis-server": "7.0.15"}, False),
        ({"redis-server": "6.0.16", "valkey-server": "10.0.1"}, False),
    ],
)
def test_setup_installs_from_the_lock_and_fetches_redis_unless_a_good_one_is_there(checkout, servers, fetched):
    write_program(checkout / ".venv/bin/pip", 'echo "pip $PIP_CONSTRAINT $PIP_BUILD_CONSTRAINT"')
    write_program(checkout / "scripts/get", 'echo "get $1"')
    for name, version in servers.items():
        write_program(checkout / "host" / name, f"echo Server v={version} sha=00000000:0 bits=64")
    for name in ("bash", "cat", "cmp", "dirname"):
        (checkout / ".venv/bin" / name).symlink_to(shutil.which(name))
    environment = {"PATH": f"{checkout}/host:{checkout}/.venv/bin"}
    said = subprocess.check_output([checkout / "scripts/setup"], env=environment, text=True).splitlines()
    assert said == ["pip locks/cuda13.txt locks/cuda13.txt", *["get redis-server"] * fetched]
