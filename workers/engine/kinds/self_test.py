"""Small jobs that compile a kind's kernels. On a GPU, they must give what the CPU gives.

Compiling the CPU's kernels just for that would treble a first job's wait. So `self_test.json` has digests of the CPU's
results, which `python -m workers.engine.kinds.self_test` writes. The CPU is asked only if the card's result differs,
as it may with other versions of the libraries.
"""

import gzip
import hashlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workers.engine.contract.errors import SelfTestError
from workers.engine.contract.job import Input, Job
from workers.engine.contract.pipeline import execute, load_pipeline
from workers.engine.contract.spec import Kind
from workers.engine.device import Device, open_device
from workers.engine.input.self_test import card_reads, check_reading
from workers.engine.kinds import KINDS

READER = "the reader"
PARTS = READER, *KINDS
CPU_DIGESTS = Path(__file__).with_suffix(".json")


def self_test(device: Device, *parts: str) -> None:
    """Of these `PARTS`, or else of all."""
    for part in parts or PARTS:
        if part in KINDS:
            found = digest(KINDS[part], device)
            is_known = device.backend == "cpu" or found == json.loads(CPU_DIGESTS.read_text()).get(part)
            if not is_known and found != digest(KINDS[part], open_device("cpu", threads=1)):
                raise SelfTestError(f"{device.description} fails its self-test: wrong result for {part}")
        elif device.backend != "cpu":
            check_reading(device)


def digest(kind: Kind, device: Device) -> str:
    """Of the results of the kind's self-tests."""
    results = hashlib.sha256()
    with tempfile.NamedTemporaryFile() as file:
        path = Path(file.name)
        inputs = {role.name: [Input("reads", path)] for role in kind.roles}
        for text in _texts(kind):
            path.write_bytes(gzip.compress(text, 1))  # inflated text is always cut, so the cutter is compiled too
            for params in load_pipeline(kind).self_tests:
                results.update(_result(Job(kind, inputs, params), device).encode())
    return results.hexdigest()


def _texts(kind: Kind) -> Iterator[bytes]:
    rng = np.random.default_rng(0)
    genome = rng.choice(list(load_pipeline(kind).self_test_letters.encode()), 400).astype(np.uint8).tobytes()
    starts = rng.integers(0, 300, 40)
    yield b"".join(b"@%d\n%s\n+\n%s\n" % (at, genome[at : at + 100], b"#" + b"I" * 99) for at in starts)
    if kind.outputs:  # what the card parsed, it also writes
        yield card_reads()[1]


def _result(job: Job, device: Device) -> str:
    tables, files = defaultdict[str, list[Any]](list), defaultdict[int, bytearray](bytearray)
    job = replace(job, write=lambda file, content: files[file].extend(content))
    outcome = execute(job, device, lambda table, batch: tables[table].extend(batch.to_pylist()))
    texts = {file: gzip.decompress(content) for file, content in files.items()}
    return repr([sorted(tables.items()), sorted(texts.items()), outcome])


if __name__ == "__main__":
    cpu = open_device("cpu")
    CPU_DIGESTS.write_text(json.dumps({name: digest(kind, cpu) for name, kind in KINDS.items()}, indent=2) + "\n")
