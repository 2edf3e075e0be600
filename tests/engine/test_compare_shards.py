"""Genomes that span groups and shards."""

import random
from functools import partial
from unittest.mock import patch

import pyarrow as pa
import pytest

from tests.engine.test_shards import collected, in_shards
from tests.support.genomes import either_report, inputs_of
from tests.support.helpers import dna, reverse_complement
from tests.support.isolates import draft, plant
from workers.engine.contract.job import Job
from workers.engine.contract.pipeline import Rows, execute, execute_shard, merge_shards
from workers.engine.contract.shards import EVERYTHING
from workers.engine.kinds import KINDS
from workers.engine.kinds.compare import genomes
from workers.engine.kinds.compare.spec import CompareParams


@either_report
def test_groups_and_shards_change_nothing(device, cpu, tmp_path, report):
    rng = random.Random(9)
    genome = dna(rng, 3000) + dna(rng, 400) * 2 + dna(rng, 3000)
    isolates = [[*draft(rng, plant(rng, genome, 9, 3)[0], 4), genome[:900]] for _ in range(5)]
    inputs = inputs_of(tmp_path, [*isolates[:2], [], *isolates[2:]], [genome])
    inputs["queries"].append(inputs["queries"][0])
    job = Job(KINDS["compare"], inputs, CompareParams(report=report, keep_variants=True, keep_letters=True))
    whole = collected(lambda emit: execute(job, cpu, emit))
    assert [row["file"] for row in whole[0]["genomes"]] == ["i0", "i1", "i2", "i3", "i4", "i5", "i0|2"]
    assert in_shards(job, device, 4) == whole
    for size in (1, 5000, 20_000):
        with patch.object(genomes, "GROUP_BASES", size):  # with report=best, these groups run side by side
            assert collected(lambda emit: execute(job, device, emit)) == whole
            assert in_shards(job, device, 2) == whole


@pytest.mark.parametrize("old", [0, 1, 2])
def test_a_shard_that_format_1_stored_is_run_again(device, tmp_path, old):
    rng = random.Random(10)
    genome = dna(rng, 3000)
    contigs = [genome[:1000], reverse_complement(genome[1000:2000]), genome[2000:]]
    job, rows = Job(KINDS["compare"], inputs_of(tmp_path, [contigs], [genome]), CompareParams()), []
    for shard in range(0, 1), range(1, 2), range(2, EVERYTHING.stop):
        if shard.start == old:
            rows.append(Rows("totals", pa.record_batch({"query_bases": [1000]})))
        else:
            execute_shard(job, device, shard, lambda *each: rows.append(Rows(*each)), id)
    whole = collected(lambda emit: execute(job, device, emit))
    assert collected(lambda emit: merge_shards(job, device, rows, emit)) == whole


def test_a_shards_rows_survive_being_stored(cpu, tmp_path):
    genome = dna(random.Random(12), 2000)
    job, rows = Job(KINDS["compare"], inputs_of(tmp_path, [[genome], ["ACGT"]], [genome]), CompareParams()), []

    def store(table, batch):
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as stream:
            stream.write_batch(batch)
        rows.append(Rows(table, pa.ipc.open_stream(sink.getvalue().to_pybytes()).read_next_batch()))

    for shard in range(0, 1), range(1, EVERYTHING.stop):
        execute_shard(job, cpu, shard, store, id)
    assert collected(partial(merge_shards, job, cpu, rows)) == collected(partial(execute, job, cpu))
