"""Hosts with other cards than ours, as a stand-in for NVIDIA's library describes them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.cluster import until
from tests.support.harness import ROOT, Server

FIND = "from workers.engine.host.gpus import find_gpus; print(*(gpu.uuid.removesuffix('-feed') for gpu in find_gpus()))"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder, compiler = tmp_path_factory.mktemp("driver"), shutil.which("cc") or pytest.skip("needs a C compiler")
    source = Path(__file__).with_name("nvml.c")
    subprocess.run([compiler, "-shared", "-fPIC", source, "-o", folder / "libnvidia-ml.so.1"], check=True)
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))}


def find(driver, cards, wanted):
    variables = os.environ | driver | {"CARDS": cards, "CUDA_VISIBLE_DEVICES": wanted}
    environment = {name: value for name, value in variables.items() if value is not None}
    return subprocess.run([sys.executable, "-c", FIND], cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("cards", "wanted", "found"),
    [
        ("", None, ""),
        ("ww", None, "GPU-100 GPU-101"),
        ("ww", "1, 0", "GPU-101 GPU-100"),
        ("ww", "GPU-101", "GPU-101"),
        ("ww", "0,-1,1", "GPU-100"),
        ("ww", "0,0", "GPU-100"),
        ("w", "0,1", "GPU-100"),
        ("wl", "", ""),
        ("wl", "-1", ""),
        ("lw", "1", "GPU-101"),
        ("lw", "GPU-101-feed", "GPU-101"),
        ("pwp", None, "GPU-101"),
        ("pww", "0", "GPU-101"),  # Slurm numbers the cards that it permits, as CUDA does
        ("pww", "2", "GPU-102"),
        ("mw", None, "MIG-1000 MIG-1002 GPU-101"),
        ("mw", "0", "MIG-1000 MIG-1002"),
        ("mw", "GPU-100", "MIG-1000 MIG-1002"),
        ("mm", "MIG-1012-feed,MIG-1000", "MIG-1012 MIG-1000"),
        ("m", "MIG-GPU-100-feed/9/0", "MIG-1002"),
    ],
)
def test_the_devices_that_may_be_used_are_found(driver, cards, wanted, found):
    answer = find(driver, cards, wanted)
    assert (answer.stdout.split(), answer.stderr) == (found.split(), "")


def test_a_lost_card_is_named_and_the_others_go_on(driver):
    answer = find(driver, "wlw", None)
    assert answer.stdout.split() == ["GPU-100", "GPU-102"]
    assert "card 1" in answer.stderr


@pytest.mark.parametrize(
    ("cards", "wanted", "cause"),
    [
        ("l", None, "card 0 cannot be used: GPU is lost"),
        ("wl", "1", "card 1 cannot be used: GPU is lost"),
        ("p", None, "card 0 cannot be used: Insufficient Permissions"),
        ("e", None, "it is in MIG mode, but has no instance"),
        ("m", "MIG-7", "names no single card or MIG instance"),
        ("ww", "GPU-10", "names no single card or MIG instance"),
        ("w", "1", "names no single card or MIG instance"),
    ],
)
def test_a_card_that_cannot_be_had_is_not_replaced_by_the_cpu(driver, cards, wanted, cause):
    assert cause in find(driver, cards, wanted).stderr.rpartition("DeviceError: ")[2].splitlines()[0]


def test_a_mig_instance_gets_a_worker(driver, tmp_path):
    with Server(tmp_path, CARDS="lm", CUDA_VISIBLE_DEVICES="MIG-1012-feed", **driver) as server:
        assert [(each["gpu"], each["device"]) for each in until(server.workers)] == [
            ("MIG-1012-feed", "Mock MIG 1g.5gb")
        ]
