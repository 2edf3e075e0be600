"""Work on a stream of batches in threads, since Arrow's kernels release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")


def map_ahead(task: Callable[[T], R], items: Iterable[T], name: str, most_threads: int) -> Iterator[R]:
    """Like `map`, with each thread one item ahead of the reader."""
    threads = min(pa.cpu_count(), most_threads)
    ahead: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads, name) as pool:
        for item in items:
            ahead.append(pool.submit(task, item))
            if len(ahead) > threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
