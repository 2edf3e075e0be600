"""Pydantic's complaints, in the names that the user typed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from app.faults import cause
from workers.engine.contract.errors import InputError

if TYPE_CHECKING:
    from workers.settings import Settings


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def refusal(error: ValidationError, spell: Callable[[str], str]) -> InputError:
    causes = (f"{spell(str(each['loc'][0]))}: {cause(each)}" if each["loc"] else cause(each) for each in error.errors())
    return InputError("; ".join(causes))


def load_settings(**flags: Any) -> "Settings":
    """The SEQWARP_* variables, under the flags that were given."""
    from workers.settings import Settings  # too slow to import for `--help`

    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise refusal(error, lambda name: f"SEQWARP_{name.upper()}") from error
