"""What is said about samples and their files."""

from bisect import bisect
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import PurePosixPath

_LISTED_AT_MOST = 10
_SUGGESTED, _NEIGHBOURS, _SEARCHES = 3, 200, 30


class UnclearError(Exception):
    """What is wrong with one sample's files, a cause in each argument."""


def listed(items: Sequence[object]) -> str:
    more = len(items) - _LISTED_AT_MOST
    return ", ".join(sorted(map(str, items[:_LISTED_AT_MOST]))) + (f" and {more} more" if more > 0 else "")


class Nearest:
    """Finds the files whose names are most like a missing one's. Comparing is slow, so only the first are helped."""

    def __init__(self, paths: Sequence[PurePosixPath]) -> None:
        self._paths, self._searches = paths, 0

    def to(self, wanted: str) -> str:
        """The end of a sentence, or nothing."""
        self._searches += 1
        if self._searches > _SEARCHES:
            return ""
        wanted, depth = wanted.casefold()[-200:], wanted.count("/") + 1
        endings: dict[str, list[PurePosixPath]] = {}
        for path in self._paths:
            endings.setdefault("/".join(path.parts[-depth:]).replace("//", "/").casefold(), []).append(path)
        place = bisect(ordered := sorted(endings), wanted)
        likely = ordered[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]
        found = [path for ending in get_close_matches(wanted, likely, _SUGGESTED, 0.4) for path in endings[ending]]
        return f"; the nearest: {', '.join(map(str, found[:_SUGGESTED]))}" if found else ""
