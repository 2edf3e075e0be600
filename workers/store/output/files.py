"""The files that a job gives back.

An attempt drafts them in its scratch folder. Its commit stores them as it would uploads, so only the claim that
commits keeps any. Until they are settled, the drafts mark their blobs as in doubt, and whoever tidies the attempt
looks them up.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from workers.engine.output.reads.names import output_names
from workers.store.backends.blobs import Blobs
from workers.store.backends.directory import FILES, SCRATCH
from workers.store.input.uploads import Upload
from workers.store.records.files import FileRecord

_FLUSH_BYTES = 8 * 2**20
_THREADS = 4
_DRAFT = re.compile("[0-9a-f]{24}")


class Output(Upload):
    """Once it is sealed, it can be sent to another process."""

    is_output, _sha256 = True, ""

    @property
    def sha256(self) -> str:
        return self._sha256

    def seal(self) -> None:
        """The long wait for the disk is here, so that the commit's is short."""
        self._sha256 = self._hash.hexdigest()
        del self._hash
        self._blobs.seal(self._draft)


class OutputWriter(ThreadPoolExecutor):
    """It hashes and writes while the job goes on. Leaving it as a context waits until nothing is being written."""

    def __init__(self, blobs: Blobs, attempt_name: str, inputs: Sequence[FileRecord]) -> None:
        super().__init__(_THREADS, "outputs")
        names = output_names([file.name for file in inputs])
        self._outputs = [Output(blobs, name, area=f"{SCRATCH}/{attempt_name}") for name in names]
        self._waiting, self._waiting_bytes = defaultdict[int, list[memoryview]](list), 0
        self._writing: list[Future[None]] = []

    def write(self, number: int, content: bytes) -> None:
        self._waiting[number].append(memoryview(content))
        self._waiting_bytes += len(content)
        if self._waiting_bytes >= _FLUSH_BYTES:
            self._flush()

    def finish(self) -> list[Output]:
        self._flush()
        self._flush()
        list(self.map(Output.seal, self._outputs))
        return self._outputs

    def _flush(self) -> None:
        """Wait for the last flush, and start another."""
        for each in self._writing:
            each.result()
        self._writing = [self.submit(self._outputs[number].append, chunks) for number, chunks in self._waiting.items()]
        self._waiting.clear()
        self._waiting_bytes = 0


def blobs_in_doubt(blobs: Blobs, attempt_name: str) -> set[str]:
    """Those of a commit that may have been cut off."""
    with suppress(FileNotFoundError, NotADirectoryError):
        drafts = (path.name for path in blobs.path(f"{SCRATCH}/{attempt_name}").iterdir())
        return {f"{FILES}/{id_}" for id_ in drafts if _DRAFT.fullmatch(id_) and blobs.path(f"{FILES}/{id_}").exists()}
    return set()
