"""How work tells of its progress."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Takes the share of the work that is done, from 0 to 1."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """For a step that takes the whole from `start` to `end`."""
    return lambda done: progress(start + (end - start) * done)
