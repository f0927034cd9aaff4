"""Running blocks on threads without oversubscribing the cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Block = TypeVar("Block")
Result = TypeVar("Result")

MOST_THREADS = 16  # each holds a block in memory


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def thread_count() -> int:
    """Return how many threads the container's quota, OMP_NUM_THREADS and BLAS all allow."""
    from joblib import cpu_count

    limits = [library["num_threads"] for library in _blas().info()]
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost):
        limits.append(int(outermost))
    return min(MOST_THREADS, cpu_count(), *limits)


def one_blas_thread() -> AbstractContextManager:
    """Return a context in which BLAS starts no threads.

    NumPy and SciPy each have a pool, whose idle threads spin. A loop that turns from one to the
    other on small matrices can be 30 times slower with them.
    """
    thread_count()  # which is cached, and must not see this limit
    return _blas().limit(limits=1)


def map_blocks(work: Callable[[Block], Result], blocks: Sequence[Block]) -> Iterator[Result]:
    """Run blocks on threads. Results come in order, so that sums do not depend on the count."""
    if len(blocks) == 1 or thread_count() == 1:
        yield from map(work, blocks)
        return
    pool = ThreadPoolExecutor(thread_count())
    with one_blas_thread():
        try:
            yield from pool.map(work, blocks)
        finally:
            pool.shutdown(cancel_futures=True)
