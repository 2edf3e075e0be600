"""What happens to a data directory, and the commands that its keeper then runs."""

import os
import subprocess

from benchmarks.service import PATIENCE
from tests.support.harness import expect, start
from workers.store.backends import directory

IDLE = "--cpu-workers", "0"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def command(*words, status=0, **options):
    """All that it says."""
    with start(*map(str, words), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options) as process:
        said = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == status and "Traceback" not in said, said
    return said


def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def flip(path, bit):
    """In place, and with its modification time put back."""
    before = path.stat()
    path.write_bytes(flipped(path.read_bytes(), bit))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def cut(path, share):
    os.truncate(path, int(path.stat().st_size * share))


def listed(server, things):
    return {each["id"] for each in expect(200, server.get(f"/v1/{things}", params={"limit": 1000}))["items"]}


def url_of(settings):
    """Of its private Redis."""
    return f"unix://{directory.redis_socket(settings.data_dir)}"
