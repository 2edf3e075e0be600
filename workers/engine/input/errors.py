"""What is wrong with a file."""

from collections.abc import Iterator
from contextlib import contextmanager

from workers.engine.contract.errors import InputError


class CutShortError(InputError):
    """The file ends too early. More bytes might mend it, so this is no fault in one that is only partly at hand."""


@contextmanager
def in_file(name: str) -> Iterator[None]:
    """Errors from the block name this file."""
    try:
        yield
    except InputError as error:
        raise type(error)(error.cause, name, error.line) from error
