"""The handle on that process, which starts when it is needed."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import cast

from workers.engine.contract.job import Limits
from workers.engine.contract.preview import Head, Preview
from workers.runtime.pool.processes import spawn
from workers.store.errors import NotReadyError

_PATIENCE_SECONDS = 120
"""The first may have to compile the parser."""


class Previewer:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "preview")  # with which the child ends
        self._child: tuple[BaseProcess, Connection] | None = None

    def ask(self, head: Head, limits: Limits) -> Future[Preview]:
        return self._thread.submit(self._answer, head, limits)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if child := self._child:
            child[0].kill()

    def _answer(self, head: Head, limits: Limits) -> Preview:
        for _ in range(2 if self._child else 1):  # one that was there may have just left
            process, pipe = self._child = self._child or _start()
            with suppress(EOFError, OSError):
                pipe.send((head, limits))
                if pipe.poll(_PATIENCE_SECONDS):
                    return cast(Preview, pipe.recv())
            process.kill()
            process.join()
            pipe.close()
            self._child = None
        raise NotReadyError("the server could not look into the file; a job on it may still work")


def _start() -> tuple[BaseProcess, Connection]:
    ours, theirs = Pipe()
    with theirs:
        return spawn("workers.runtime.previews.child:main", theirs), ours
