"""Where tasks run: in this process, or in others on this machine."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from threading import Lock
from typing import Any, Self, TypeVar

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import track
from scsl_cli.methods.own.loading import OwnClass, sparing_the_caller
from scsl_cli.methods.own.process import Process

T = TypeVar("T")

MOST_JOBS = 256
THREAD_VARIABLES = ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Workers:
    """Runs `count` tasks at a time. Use it in a `with` block, which ends its processes.

    A task that runs a user's named class goes to a process that serves that row alone. Others run
    here if `count` is 1, and otherwise in shared processes. A process holds one task at a time, so
    its death fails only that one.
    """

    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._threads = ThreadPoolExecutor(count)
        self._lock = Lock()
        self._busy: set[Process] = set()
        self._idle: dict[Process, OwnClass | None] = {}
        self._is_closed = False

    @classmethod
    def from_jobs(cls, jobs: int) -> Self:
        """Return the workers that --jobs asks for. A negative number counts back from the cores."""
        if jobs == 0 or jobs > MOST_JOBS:
            raise InputError(f"give --jobs a number from 1 to {MOST_JOBS}, or -1 for every core.")
        return cls(jobs if jobs > 0 else max(1, _core_count() + 1 + jobs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._is_closed = True
            busy, idle = list(self._busy), dict(self._idle)
        for process in busy:
            process.kill()
        for process, own_class in idle.items():
            process.close(gently=own_class is not None and error_type is None)

    def map(
        self,
        task: Callable[..., T],
        arguments: Sequence[tuple],
        description: str,
        own_class: OwnClass | None = None,
    ) -> list[T]:
        """Return a task's result for each tuple of arguments. `own_class` is what it will run."""
        return list(track(self._results(task, arguments, own_class), description, len(arguments)))

    def run(self, task: Callable[..., T], *arguments: Any, own_class: OwnClass | None = None) -> T:
        return self.map(task, [arguments], "", own_class)[0]

    def each(self, drive: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        """Call `drive`, which hands out tasks, on enough items at once to keep all workers busy.

        The results come in the order in which they finish.
        """
        if self.count == 1:
            yield from map(drive, items)
            return
        drivers = ThreadPoolExecutor(self.count + 1)
        try:
            for future in as_completed([drivers.submit(drive, item) for item in items]):
                yield future.result()
        finally:
            drivers.shutdown(wait=False, cancel_futures=True)

    def _results(
        self, task: Callable[..., T], arguments: Sequence[tuple], own_class: OwnClass | None
    ) -> Iterator[T]:
        call = partial(self._call, task, own_class)
        return map(call, arguments) if self.count == 1 else self._threads.map(call, arguments)

    def _call(self, task: Callable[..., T], own_class: OwnClass | None, arguments: tuple) -> T:
        if own_class is None and self.count == 1:
            return task(*arguments)
        if own_class is not None and own_class.given:
            with sparing_the_caller():
                return task(*arguments)
        process = self._borrow(own_class)
        try:
            return process.call(task, *arguments)
        finally:
            self._give_back(process, own_class)

    def _borrow(self, own_class: OwnClass | None) -> Process:
        """Return an idle process that serves this class (or the built-ins), or else a new one."""
        self._retire_others(own_class)
        with self._lock:
            if self._is_closed:
                raise RuntimeError("the job has ended")
            process = next((p for p, served in self._idle.items() if served is own_class), None)
            if process is None:
                process = Process(own_class.folder if own_class else None, self._thread_limits())
            self._idle.pop(process, None)
            self._busy.add(process)
            return process

    def _give_back(self, process: Process, own_class: OwnClass | None) -> None:
        with self._lock:
            self._busy.remove(process)
            if process.is_ready and not self._is_closed:
                self._idle[process] = own_class
                return
        process.close(gently=False)

    def _retire_others(self, own_class: OwnClass | None) -> None:
        """End the idle processes of other users' classes, which may hold a GPU's memory.

        The latest stay, as other threads may still be running their rows.
        """
        with self._lock:
            others = [p for p, served in self._idle.items() if served not in (None, own_class)]
            retired = others if self.count == 1 else others[: -self.count]
            for process in retired:
                del self._idle[process]
        for process in retired:
            process.close()

    def _thread_limits(self) -> dict[str, str]:
        """Return the variables that give each process its share of the cores."""
        if self.count == 1:
            return {}
        return dict.fromkeys(THREAD_VARIABLES, str(max(1, _core_count() // self.count)))


def _core_count() -> int:
    from joblib import cpu_count  # it knows a container's quota

    return cpu_count()
