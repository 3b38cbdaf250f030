"""Threads for work that NumPy, SciPy, Arrow or PyTorch does outside the interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

# Past this, the interpreter lock and memory, which grows with each worker, undo the gain.
MAX_WORKERS = 16


def cores() -> int:
    """How many threads are worth running."""
    return min(os.process_cpu_count() or 1, MAX_WORKERS)


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """`map` on threads. It reads only a few items ahead, so memory stays flat and Ctrl-C is prompt."""
    workers = workers or cores()
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
