"""What a command says on standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager


class CommandError(Exception):
    """The command failed, through no fault of its files or flags."""


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. Only a terminal shows the bar."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(escape(label), total=None)
        yield lambda share: bars.update(bar, completed=share, total=1)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """Yield the client's `progress`: a bar for each thing that it does, until that is done."""
    bars: dict[str, Callable[[float], None]] = {}
    with ExitStack() as shown:

        def progress(label: str, share: float) -> None:
            if label not in bars or share == 1:
                shown.close()
                bars.clear()
            if share < 1 and label not in bars:
                bars[label] = shown.enter_context(progress_bar(label))
            if 0 < share < 1:
                bars[label](share)

        yield progress
