"""Small jobs that compile a kind's kernels. On a GPU, they must give what the CPU gives."""

import gzip
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workers.engine.contract.errors import SelfTestError
from workers.engine.contract.job import Input, Job
from workers.engine.contract.pipeline import execute, load_pipeline
from workers.engine.contract.spec import Kind
from workers.engine.device import Device, open_device
from workers.engine.input.self_test import check_reading
from workers.engine.kinds import KINDS

READER = "the reader"
PARTS = READER, *KINDS


def self_test(device: Device, *parts: str) -> None:
    """Of these `PARTS`, or else of all."""
    cpu = None if device.backend == "cpu" else open_device("cpu", threads=1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reads")

        def check(kind: Kind) -> None:
            inputs = {role.name: [Input(path.name, path)] for role in kind.roles}
            for job in (Job(kind, inputs, params) for params in load_pipeline(kind).self_tests):
                result = _result(job, device)
                if cpu and result != _result(job, cpu):
                    raise SelfTestError(f"{device.description} fails its self-test: wrong result for {kind.name}")

        for part in parts or PARTS:
            if kind := KINDS.get(part):
                # Inflated text is cut into chunks however short it is, so the cutter is compiled too.
                path.write_bytes(gzip.compress(_reads(load_pipeline(kind).self_test_letters)))
                check(kind)
            if cpu and (not kind or kind.outputs):
                check_reading(device, path)
                if kind:  # what the card parsed, it also writes
                    check(kind)


def _reads(letters: str) -> bytes:
    rng = np.random.default_rng(0)
    genome = rng.choice(list(letters.encode()), 400).astype(np.uint8).tobytes()
    starts = rng.integers(0, 300, 40)
    return b"".join(b"@%d\n%s\n+\n%s\n" % (at, genome[at : at + 100], b"#" + b"I" * 99) for at in starts)


def _result(job: Job, device: Device) -> Any:
    tables = defaultdict[str | int, list[Any]](list)
    job = replace(job, write=lambda file, content: tables[file].append(content))
    outcome = execute(job, device, lambda table, batch: tables[table].extend(batch.to_pylist()))
    return tables, outcome
