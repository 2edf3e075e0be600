"""What makes a worker the only one on its card, or of its id. The kernel frees it however the worker ends."""

import errno
import socket
from contextlib import ExitStack
from itertools import count
from typing import IO

from workers.engine.host.gpus import Gpu
from workers.settings import Settings
from workers.store.backends import directory


def lease_gpu(settings: Settings, gpu: Gpu) -> ExitStack | None:
    """None if another has the card.

    The data directory's lock reaches into this service's containers, and a name in Linux's abstract
    sockets reaches the host's other services, whoever runs them.
    """
    with ExitStack() as held:
        if (settings.data_dir / directory.LOCKS).exists():  # the doctor makes no data directory
            if not (lock := directory.lease(settings.data_dir, gpu.uuid)):
                return None
            held.enter_context(lock)
        if not settings.share_gpus:
            try:
                held.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0seqwarp-{gpu.uuid}")
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                return None
        return held.pop_all()


def lease_cpu_slot(settings: Settings) -> tuple[str, IO[str]]:
    """The first id that is free, and its lock."""
    names = (f"{socket.gethostname()}-cpu{number}" for number in count())
    return next((name, lock) for name in names if (lock := directory.lease(settings.data_dir, name)))
