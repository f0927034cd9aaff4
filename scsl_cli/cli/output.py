"""Results to stdout; notes, progress and errors to stderr."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from scsl_cli.cli.options import Format
from scsl_cli.common import feedback
from scsl_cli.report.tables.formats import TEXT_FORMATS
from scsl_cli.report.tables.table import Table, print_tables
from scsl_cli.report.text import one_line


class _Notes(logging.Handler):
    """Says each thing once, however many folds or sweep points raise it."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            print(f"note: {one_line(message)}", file=sys.stderr)


class _Bars:
    """On screen only while something is under way, so that results never mix with them."""

    def __init__(self) -> None:
        label = TextColumn("{task.description}", markup=False)
        parts = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        console = Console(stderr=True)
        self.progress = Progress(*parts, console=console, transient=True, redirect_stdout=False)

    def __call__(self, steps: Iterable[Any], description: str, total: int) -> Iterator[Any]:
        task = self.progress.add_task(one_line(description), total=total)
        self.progress.start()
        try:
            for step in steps:
                yield step
                self.progress.advance(task)
        finally:
            self.progress.remove_task(task)
            if not self.progress.tasks:
                self.progress.stop()


@contextmanager
def feedback_on_stderr() -> Iterator[None]:
    with ExitStack() as undo:
        feedback.logger.addHandler(notes := _Notes())
        undo.callback(feedback.logger.removeHandler, notes)
        if sys.stderr.isatty():
            feedback.show_progress_with(bars := _Bars())
            undo.callback(feedback.show_progress_with, None)
            undo.callback(bars.progress.stop)
        yield


def show(tables: Sequence[Table], data: dict[str, Any], form: Format) -> None:
    if form == Format.json:
        print(json.dumps({"schema": 1} | data, indent=2))
    elif form == Format.table:
        print_tables(tables)
    else:
        print(TEXT_FORMATS[form](tables), end="")
