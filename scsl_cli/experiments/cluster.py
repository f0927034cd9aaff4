"""Running tasks on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from scsl_cli.common.errors import InputError, OwnCodeError, needs_extra
from scsl_cli.common.files import package_digest
from scsl_cli.common.memory import limit_memory
from scsl_cli.common.version import __version__
from scsl_cli.experiments.workers import Workers
from scsl_cli.methods.own.loading import OwnClass
from scsl_cli.methods.own.process import Process

T = TypeVar("T")

CONNECT_SECONDS = 5
WORKER_SECONDS = 20
POLL_SECONDS = 2
# Left alone, Dask gives a worker of one thread one core's share of the memory.
WORKER_OPTIONS = "--nthreads 1 --memory-limit 0"


class Cluster(Workers):
    """Hands tasks to a Dask scheduler, which runs a lost worker's tasks again elsewhere."""

    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address
        self._abandoned = False
        self._require_worker()
        super().__init__(sum(client.nthreads().values()))
        self.run(_code_version)

    def _results(
        self, task: Callable[..., T], arguments: Sequence[tuple], own_class: OwnClass | None
    ) -> Iterator[T]:
        if own_class is not None:
            task = partial(_in_new_process, own_class.folder, task)
        calls = [partial(_checked, _code_version(), task, *given) for given in arguments]
        futures = [self.client.submit(call, pure=False) for call in calls]
        return map(self._result, futures)

    def _result(self, future: Any) -> Any:
        """Wait for a result. Dask itself would wait for ever once no worker takes tasks."""
        from distributed import KilledWorker

        while not future.done():
            self._require_worker(future)
            with suppress(TimeoutError):
                future.exception(timeout=POLL_SECONDS)
        try:
            return future.result()
        except KilledWorker as error:
            limit = error.last_worker.memory_limit
            cause = "its Dask worker died at every try, as happens when the memory runs out."
            if limit:
                cause += f" Dask allows it {limit / 1e9:,.1f} GB. {self._advice}"
            raise OwnCodeError(cause) from error

    def _require_worker(self, future: Any = None) -> None:
        """Wait for a worker that takes tasks. Dask pauses one that is near its memory limit."""
        try:
            self.client.wait_for_workers(1, timeout=0.1 if self._abandoned else WORKER_SECONDS)
        except OSError as error:
            are_paused = isinstance(error, TimeoutError) and bool(self.client.nthreads())
            if are_paused and (self.client.call_stack() or (future and future.done())):
                return  # a paused worker still finishes the task that it has begun
            self._abandoned = True
            state = "has only workers that are out of memory" if are_paused else "has no workers"
            raise InputError(f"{self.address} {state}. {self._advice}") from error

    @property
    def _advice(self) -> str:
        return f"On each machine, run: dask worker {self.address} {WORKER_OPTIONS}"


@contextmanager
def open_cluster(address: str) -> Iterator[Cluster]:
    """Connect to a Dask scheduler, and check that its workers run this version of scsl."""
    with _connect(address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a gallery goes with its task
        _require_scsl(client)
        yield Cluster(client, address)


def _in_new_process(folder: Path, task: Callable[..., T], *arguments: Any) -> T:
    """Run a user's class apart from the worker, whose modules, folder and generators are shared."""
    with Process(folder) as process:
        return process.call(task, *arguments)


def _code_version() -> str:
    return f"{__version__} ({package_digest()[:8]})"


def _checked(version: str, task: Callable[..., T], *arguments: Any) -> T:
    """Run a task if this worker has the caller's code. A worker may join at any time."""
    if (own := _code_version()) != version:
        raise InputError(
            f"a Dask worker runs scsl {own}, and this is {version}. "
            "Install the same version on every machine, and start the workers again."
        )
    limit_memory(_worker_memory())
    return task(*arguments)


def _worker_memory() -> int | None:
    """Return the bytes at which Dask kills this worker, or None if it has no limit."""
    import dask
    from distributed import get_worker

    limit = get_worker().memory_manager.memory_limit
    share = dask.config.get("distributed.worker.memory.terminate")
    return int(limit * share) if limit and share else None


def _require_scsl(client: Any) -> None:
    """Refuse a worker that could not even read a task, having no scsl or too old a one."""
    try:
        client.run(_code_version)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"a Dask worker lacks this version of scsl ({error}). Install it on every machine."
        ) from error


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
