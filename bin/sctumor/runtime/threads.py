"""Threads and progress.

Work is split between threads in fixed pieces, and BLAS runs on one thread inside each. So sums are added in
one order, and results are the same to the last bit whatever the number of CPUs.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 16


class _ProgressBar(tqdm):
    # tqdm's default lock is a named semaphore, for which Python 3.14 starts a tracker process.
    _lock = threading.RLock()


def get_thread_count() -> int:
    """OMP_NUM_THREADS, which the pipeline sets to the task's CPUs, or else the CPUs this process may use."""
    return int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or min(os.process_cpu_count() or 1, MAX_THREADS))


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    with threadpool_limits(1, user_api="blas"):
        yield


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `work(item)` in order, holding only a few results at once."""
    threads = get_thread_count()
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def track_progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """A progress bar on a terminal, and no output in a log."""
    return _ProgressBar(items, desc=label, total=total, disable=None, leave=False)
