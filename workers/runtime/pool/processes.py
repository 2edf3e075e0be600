"""Child processes that start fresh, and never outlive their parent."""

import ctypes
import logging
import multiprocessing
import os
import signal
import sys
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name

from workers.runtime.logs import configure_logging
from workers.startup import importing

_PR_SET_PDEATHSIG = 1


def spawn(target: str, *args: object, orphaned: signal.Signals = signal.SIGKILL) -> BaseProcess:
    """Call `module:function`, which only the child imports. It gets the signal when the calling thread ends."""
    inherited = os.getpid(), orphaned, logging.getLogger().level
    process = multiprocessing.get_context("spawn").Process(target=_enter, args=(*inherited, target, args))
    process.start()
    return process


def _enter(parent: int, orphaned: signal.Signals, log_level: int, target: str, args: tuple[object, ...]) -> None:
    os.setsid()  # Ctrl-C is for the parent, which stops its children in order
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(orphaned))
    if os.getppid() == parent:
        configure_logging(log_level)
        with importing():
            function = resolve_name(target)
        function(*args)


def describe_exit(process: BaseProcess) -> str:
    code = process.exitcode or 0
    return f"was ended by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
