"""The Python client, with its progress and warnings on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

import seqwarp
from app.cli.console import progress_bars, warn
from workers.startup import importing


@contextmanager
def connect() -> Iterator["seqwarp.Client"]:
    with importing():  # too slow for `--help`
        import logging

        from seqwarp import Client

    class Warnings(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warn([record.getMessage()])

    logging.getLogger("seqwarp").handlers = [Warnings()]
    with progress_bars() as progress, Client(progress=progress) as client:
        yield client
