"""Progress on standard error: bars on a terminal, and an occasional line in a log."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread
from time import monotonic
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
)

from scsl_cli.common.feedback import note
from scsl_cli.report.text import one_line

T = TypeVar("T")

LOG_SECONDS = 10.0  # a shorter run logs nothing
MOST_NAMED = 3


class ProgressOnStderr:
    """Shows progress. Bars are on screen only while work is under way, so no result mixes in."""

    def __init__(self) -> None:
        self.is_terminal = sys.stderr.isatty()
        label = TextColumn("{task.description}", markup=False)
        left = TextColumn("{task.fields[left]}", markup=False)
        parts = (label, BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), left)
        console = Console(stderr=True)
        self._bars = Progress(*parts, console=console, transient=True, redirect_stdout=False)

    def track(self, steps: Iterable[T], description: str, total: int) -> Iterator[T]:
        """Iterate over steps, with a bar on a terminal."""
        if not self.is_terminal:
            yield from steps
            return
        with self._bar(description, total) as task:
            for step in steps:
                yield step
                self._bars.advance(task)

    def count_down(self, finished: Iterable[str], description: str, names: Sequence[str]) -> None:
        """Run named tasks, and show which are left. Their costs differ too much to give a time."""
        left = Counter(names)
        if not self.is_terminal:
            with _logging(description, left):
                for name in finished:
                    left[name] -= 1
            return
        with self._bar(description, len(names), _left_text(left)) as task:
            for name in finished:
                left[name] -= 1
                self._bars.update(task, advance=1, left=_left_text(left))

    def close(self) -> None:
        """Take any bars off the screen."""
        if self.is_terminal:
            self._bars.stop()

    @contextmanager
    def _bar(self, description: str, total: int, left: str = "") -> Iterator[TaskID]:
        task = self._bars.add_task(one_line(description), total=total, left=left)
        self._bars.start()
        try:
            yield task
        finally:
            self._bars.remove_task(task)
            if not self._bars.tasks:
                self._bars.stop()


@contextmanager
def _logging(description: str, left: Counter[str]) -> Iterator[None]:
    """While a block runs, log which tasks are `left` every few seconds, if that has changed."""
    total, started, has_ended = left.total(), monotonic(), Event()

    def log() -> None:
        logged = None
        while not has_ended.wait(LOG_SECONDS):
            if (done := total - left.total()) not in (logged, total):
                logged, elapsed = done, timedelta(seconds=round(monotonic() - started))
                note(f"{description}: {done} of {total} done after {elapsed}; {_left_text(left)}")

    logger = Thread(target=log, daemon=True)
    logger.start()
    try:
        yield
    finally:
        has_ended.set()
        logger.join()


def _left_text(left: Counter[str]) -> str:
    names = list(+left)
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return one_line(f"left: {', '.join(names[:MOST_NAMED])}{more}") if names else ""
