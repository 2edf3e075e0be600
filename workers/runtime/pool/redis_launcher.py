"""What comes before each start of the private Redis, in the process that then becomes it. It imports little."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from workers.store.backends.space import Space
from workers.store.durability import aof

_START_BYTES = 2**17
"""For Redis's log, and for the manifest that it writes anew as it starts."""


def make_room(root: Path) -> bool:
    """False if Redis could hardly write at all."""
    for cut_off in (root / aof.HOME).glob("temp-rewriteaof-*"):
        cut_off.unlink()
    space = Space(root)
    return space.make_headroom() and space.make_room(_START_BYTES)


def main(root: Path, command: list[str]) -> None:
    if part := aof.unlisted(root / aof.HOME):
        sys.exit(f"Redis's manifest no longer lists {part}: stop the service, and start it to be told what to do")
    aof.drop_torn_transaction(root / aof.HOME)
    with suppress(OSError):
        make_room(root)
    os.execve(command[0], command, os.environ | {"LC_ALL": "C"})  # it exits if its locale is not installed
