"""Parts of the messages about samples and their files."""

from collections.abc import Sequence

_LISTED_AT_MOST = 10


def listed(items: Sequence[object]) -> str:
    more = len(items) - _LISTED_AT_MOST
    return ", ".join(sorted(map(str, items[:_LISTED_AT_MOST]))) + (f" and {more} more" if more > 0 else "")
