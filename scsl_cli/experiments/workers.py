"""Where independent tasks run: in this process, through joblib, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from scsl_cli.common.errors import InputError, needs_extra
from scsl_cli.common.feedback import track

T = TypeVar("T")

CONNECT_SECONDS = 5
WORKER_SECONDS = 20


class Workers:
    """Runs everything here, one task after another."""

    count = 1

    def map(self, task: Callable[..., T], arguments: Sequence[tuple], description: str) -> list[T]:
        return list(track(self._results(task, arguments), description, len(arguments)))

    def run(self, task: Callable[..., T], *arguments: Any) -> T:
        return self.map(task, [arguments], "")[0]

    def each(self, drive: Callable[[Any], T], items: Sequence[Any], description: str) -> list[T]:
        """Call `drive`, which hands out tasks, on enough items at once to keep all workers busy."""
        if self.count == 1:
            return list(track(map(drive, items), description, len(items)))
        pool = ThreadPoolExecutor(self.count + 1)
        try:
            return list(track(pool.map(drive, items), description, len(items)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _results(self, task: Callable[..., T], arguments: Sequence[tuple]) -> Iterator[T]:
        return (task(*given) for given in arguments)


class LocalProcesses(Workers):
    """joblib gives each process its share of the cores, so that threads do not oversubscribe."""

    def __init__(self, jobs: int) -> None:
        from joblib import effective_n_jobs

        self.count = effective_n_jobs(jobs)

    def _results(self, task: Callable[..., T], arguments: Sequence[tuple]) -> Iterator[T]:
        from joblib import Parallel, delayed

        parallel = Parallel(self.count, batch_size=1, max_nbytes=None)
        for outcome in parallel(delayed(_outcome)(task, given) for given in arguments):
            if isinstance(outcome, Exception):
                raise outcome
            yield outcome


def _outcome(task: Callable[..., T], arguments: tuple) -> T | Exception:
    """On an exception joblib would stop every process, and with them the other methods' tasks."""
    try:
        return task(*arguments)
    except Exception as error:
        return error


class Cluster(Workers):
    """Dask runs a lost worker's tasks again elsewhere."""

    def __init__(self, client: Any) -> None:
        self.client, self.count = client, sum(client.nthreads().values())

    def _results(self, task: Callable[..., T], arguments: Sequence[tuple]) -> Iterator[T]:
        futures = [self.client.submit(partial(task, *given), pure=False) for given in arguments]
        return (future.result() for future in futures)


@contextmanager
def open_workers(jobs: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    if jobs == 0 or (scheduler and jobs != 1):
        raise InputError("give --jobs a number from 1 (or -1 for every core), or give --scheduler.")
    if scheduler is None:
        yield Workers() if jobs == 1 else LocalProcesses(jobs)
        return
    with _connect(scheduler) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a gallery goes with its task
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{scheduler} has no workers. Run: dask worker {scheduler}") from error
        yield Cluster(client)


def _connect(address: str) -> Any:
    with needs_extra("cluster", "--scheduler"):
        from distributed import Client
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}). "
            "Start one with dask scheduler, and give its address as tcp://HOST:PORT."
        ) from error
