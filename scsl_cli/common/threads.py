"""Running blocks on threads without oversubscribing the cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
    """As many as BLAS may use: joblib, Dask and OMP_NUM_THREADS all set that limit."""
    limits = [library["num_threads"] for library in _blas().info()]
    return min(MOST_THREADS, *(limits or [os.cpu_count() or 1]))


def map_blocks(work: Callable[[Block], Result], blocks: Sequence[Block]) -> Iterator[Result]:
    """Results in the order of the blocks, so that sums do not depend on the thread count."""
    if len(blocks) == 1 or thread_count() == 1:
        yield from map(work, blocks)
        return
    pool = ThreadPoolExecutor(thread_count())
    with _blas().limit(limits=1):
        try:
            yield from pool.map(work, blocks)
        finally:
            pool.shutdown(cancel_futures=True)
