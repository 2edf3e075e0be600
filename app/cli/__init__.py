"""The `seqwarp` command. Each subcommand is a module with `configure(parser)` and `main(args)`."""

import atexit
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module
from typing import NoReturn

import seqwarp
from app.cli.console import CommandError
from workers import __version__
from workers.engine.contract.errors import DeviceError, InputError
from workers.startup import importing

COMMANDS = {
    "serve": "Start the API, a private Redis and a worker for each GPU",
    "api": "Start the API alone",
    "worker": "Start this host's workers alone",
    "doctor": "Check this host's driver, GPUs, Redis and disk",
    "backup": "Copy all that the service stores, even while it runs",
    "restore": "Make a new data directory from a backup",
    "recover": "Go on after Redis has lost data",
    "run": "Run one job in this process",
    "submit": "Run one job through a server",
    "batch": "Run a job for each sample of a sheet, through a server",
    "result": "Fetch the result of an earlier job or batch",
    "repair": "Run some of a batch's samples again",
    "jobs": "List, show, cancel and delete a server's jobs",
    "batches": "List, show, cancel and delete a server's batches",
    "files": "Upload, list, download and delete a server's files",
    "references": "Publish, list, share and delete a server's named references",
    "keys": "Create, list and revoke a server's API keys",
    "inspect": "Validate a sequence file and describe it as JSON",
}


def main() -> None:
    succeeded = False

    @atexit.register  # first, so that it runs last
    def skip_teardown() -> None:
        """All is written by now, so Python, LLVM and CUDA need not take themselves apart."""
        if succeeded:
            os._exit(0)

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we use no BLAS, whose threads spin as NumPy loads
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # to find them, it reads every package's entry points
    with importing():
        args = _parse(sys.argv[1:])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that temporary files go
    try:
        args.main(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit
        sys.exit(1)
    except (InputError, seqwarp.InputError) as error:
        _fail(error, 2)
    except (CommandError, DeviceError, OSError, seqwarp.Error) as error:
        _fail(error, 1)
    except KeyboardInterrupt:
        _fail("interrupted", 1)
    succeeded = True


def _parse(words: list[str]) -> Namespace:
    parser = ArgumentParser("seqwarp", description="Sequence jobs on the GPU", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"seqwarp {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if words[:1] == [name]:  # no command pays for another's imports
            module = import_module(f"{__name__}.{name}")
            command.set_defaults(main=module.main, next_word=words[1] if words[1:] else None)
            module.configure(command)
    return parser.parse_args(words)


def _fail(cause: object, status: int) -> NoReturn:
    print(f"error: {cause}", file=sys.stderr)
    sys.exit(status)
