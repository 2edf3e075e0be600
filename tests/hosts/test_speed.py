import pytest

from workers.engine.contract.job import Input, Job
from workers.engine.contract.pipeline import plan
from workers.engine.device import open_device
from workers.engine.device.cpu import CpuDevice
from workers.engine.device.speed import cuda
from workers.engine.host.gpus import find_gpus
from workers.engine.kinds import KINDS


class Card(CpuDevice):
    cells_per_second = 3e12


@pytest.mark.parametrize(("slowdown", "shards"), [(1, 1), (20, 4), (100, 8)])
def test_a_job_that_is_light_for_an_h100_is_spread_over_slower_cards(monkeypatch, tmp_path, slowdown, shards):
    path, kind, card = tmp_path / "long.txt", KINDS["align"], Card(1, None)
    path.write_text(("ACGT" * 32_000 + "\n") * 40)  # 0.22 s of an H100's time
    job = Job(kind, {role.name: [Input(path.name, path)] for role in kind.roles}, kind.params())
    monkeypatch.setattr(cuda, "probe_seconds", lambda _: slowdown * cuda.H100_PROBE_SECONDS)
    cuda.calibrate(card)
    assert len(plan(job, card, 2, 1)) == shards


@pytest.mark.gpu
@pytest.mark.skipif(not find_gpus(), reason="needs a GPU")
def test_the_probe_measures_the_card():
    card = open_device("cuda:0")
    assumed = card.cells_per_second
    cuda.calibrate(card)
    assert card.cells_per_second != assumed
    assert assumed / 1000 < card.cells_per_second < assumed * 10
