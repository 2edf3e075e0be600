"""A client for a seqwarp server. Start from `Client`."""

from importlib import import_module
from typing import TYPE_CHECKING

from seqwarp.errors import ConnectionLostError, Error, InputError, JobError, NotFoundError, RefusedError

__version__ = "0.1.0"
__all__ = [
    "Batch",
    "Client",
    "ConnectionLostError",
    "Error",
    "File",
    "InputError",
    "Job",
    "JobError",
    "NotFoundError",
    "Reference",
    "RefusedError",
    "Table",
]

if TYPE_CHECKING:
    from seqwarp.batches import Batch
    from seqwarp.client import Client
    from seqwarp.files import File, Reference
    from seqwarp.jobs import Job
    from seqwarp.tables import Table
else:
    # At first use, since `seqwarp --help` and `seqwarp run` import this package and need no HTTP.
    _MODULES = {
        "Batch": "batches",
        "Client": "client",
        "File": "files",
        "Job": "jobs",
        "Reference": "files",
        "Table": "tables",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'seqwarp' has no attribute {name!r}")
        return getattr(import_module(f"seqwarp.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
