"""A job in shards gives what it gives whole."""

import random
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.helpers import chunk_size, dna, fasta, saved
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Job
from workers.engine.contract.pipeline import Rows, execute, execute_shard, load_pipeline, merge_shards, plan
from workers.engine.contract.shards import EVERYTHING, even_shards
from workers.engine.kinds import KINDS

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"


def job_of(folder, kind, queries, targets, **params):
    """Each role has an empty file last, whose warning only the last shard comes to."""
    inputs = {"queries": [saved(folder, "q", fasta(queries)), saved(folder, "none", "")]}
    return Job(KINDS[kind], inputs | {"targets": [saved(folder, "t", fasta(targets))]}, KINDS[kind].params(**params))


def collected(run):
    tables = defaultdict(list)
    return tables, run(lambda table, batch: tables[table].extend(batch.to_pylist()))


def in_shards(job, device, count):
    shards, rows = load_pipeline(job.kind)(job, device, lambda _: None).plan(count), []
    assert len(shards) > 1
    for shard in shards:
        execute_shard(job, device, shard, lambda *each: rows.append(Rows(*each)), lambda _: None)
    return collected(lambda emit: merge_shards(job, device, rows, emit))


@pytest.mark.parametrize("count", [2, 7])
@pytest.mark.parametrize(
    ("queries", "targets", "params"),
    [
        (60, 60, {"strand": "both", "keep_letters": True}),
        (60, 1, {"min_score": 14}),
        (9, 8, {"pairing": "all", "cigar": False}),
        (1, 30, {"pairing": "all"}),
    ],
)
def test_align(device, tmp_path, monkeypatch, count, queries, targets, params):
    rng = random.Random(count)
    sides = ([dna(rng, rng.randrange(200)) for _ in range(size)] for size in (queries, targets))
    job = job_of(tmp_path, "align", *sides, **params)
    whole = collected(lambda emit: execute(job, device, emit))
    monkeypatch.setattr(device.kernels("workers.engine.algorithms.dp"), "TASK_LETTERS", 500)
    with chunk_size(700):
        assert in_shards(job, device, count) == whole
    assert whole[0]["alignments"] and whole[1].warnings


@pytest.mark.parametrize("mode", ["fast", "exhaustive", "gapless", "seeded"])
def test_search(device, tmp_path, mode):
    rng = random.Random(1)
    queries = [dna(rng, rng.randrange(30, 200), AMINO_ACIDS) for _ in range(20)]
    targets = [dna(rng, 20, AMINO_ACIDS) + rng.choice(queries)[rng.randrange(9) :] for _ in range(60)]
    job = job_of(tmp_path, "search", queries, targets, mode=mode, max_hits=2, keep_letters=True)
    whole = collected(lambda emit: execute(job, device, emit))
    with chunk_size(700):
        assert in_shards(job, device, 5) == whole
    assert any("cut off" in warning for warning in whole[1].warnings)


def test_compare(device, tmp_path):
    rng = random.Random(2)
    targets = [dna(rng, 3000), dna(rng, 60) * 300]
    queries = [rng.choice(targets)[rng.randrange(2000) :][:800] for _ in range(9)]
    job = job_of(tmp_path, "compare", queries, targets, max_depth=1)
    whole = collected(lambda emit: execute(job, device, emit))
    with chunk_size(2000):
        assert in_shards(job, device, 4) == whole
    assert whole[0]["alignments"] and whole[1].warnings


def test_unequal_roles_are_refused_before_any_shard_runs(device, tmp_path):
    job = job_of(tmp_path, "align", ["ACGT" * 2000] * 5, ["ACGT" * 2000] * 4)
    with pytest.raises(InputError, match="5 queries and 4 targets"):
        plan(job, device, 2, 1e-9)


def test_only_a_heavy_job_in_a_pool_is_spread(device, tmp_path):
    job = job_of(tmp_path, "align", ["ACGT" * 10_000] * 40, ["ACGT" * 10_000] * 40)
    seconds = 40 * 40_000**2 / device.cells_per_second
    assert len(plan(job, device, 2, seconds / 9)) == 8
    assert len(plan(job, device, 2, seconds / 5.5)) == 4
    assert plan(job, device, 2, seconds / 1.5) == plan(job, device, 1, seconds / 9) == [EVERYTHING]
    short = job_of(tmp_path, "align", ["ACGT"] * 4000, ["ACGT"] * 4000)
    assert plan(short, device, 2, 1e-12) == [EVERYTHING]


@given(st.lists(st.lists(st.integers(0, 1000), max_size=40), max_size=5), st.integers(1, 12))
def test_shards_cover_every_unit_once_and_evenly(parts, count):
    shards = even_shards([np.array(part, np.int64) for part in parts], count)
    weights = [weight for part in parts for weight in part]
    assert len(shards) <= count and all(shards)
    assert [shard.start for shard in shards] == [0, *(shard.stop for shard in shards[:-1])]
    assert shards[-1].stop == EVERYTHING.stop
    assert max(sum(weights[shard.start : shard.stop]) for shard in shards) <= sum(weights) / count + 2000
