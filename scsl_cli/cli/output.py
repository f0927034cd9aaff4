"""Printing: results to stdout; notes, progress and errors to stderr. Then the exit status."""

import json
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from typer import Exit

from scsl_cli.cli.options import BAD_INPUT, CHECK_FAILED, METHOD_FAILED, Format
from scsl_cli.cli.progress import ProgressOnStderr
from scsl_cli.common import feedback
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import settings_text
from scsl_cli.report.tables.formats import TEXT_FORMATS
from scsl_cli.report.tables.run_results import RunResults
from scsl_cli.report.tables.table import Table, print_tables
from scsl_cli.report.text import one_line

if TYPE_CHECKING:
    from scsl_cli.experiments.runner import Run
    from scsl_cli.results.check import Check


class _Notes(logging.Handler):
    """Prints each note once, however many folds or sweep points raise it."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            print(f"note: {one_line(message)}", file=sys.stderr)


@contextmanager
def feedback_on_stderr() -> Iterator[None]:
    """Print the library's notes and progress inside the block."""
    with ExitStack() as undo:
        feedback.logger.addHandler(notes := _Notes())
        undo.callback(feedback.logger.removeHandler, notes)
        feedback.show_progress_with(progress := ProgressOnStderr())
        undo.callback(feedback.show_progress_with, None)
        undo.callback(progress.close)
        yield


def show(tables: Sequence[Table], data: dict[str, Any], form: Format) -> None:
    if form == Format.json:
        print(json.dumps({"schema": 1} | data, indent=2))
    elif form == Format.table:
        print_tables(tables)
    else:
        print(TEXT_FORMATS[form](tables), end="")


def conclude(
    runs: "Sequence[Run]", form: Format, debug: bool, check: "Check | None" = None
) -> None:
    """Print the runs' table and then their errors, and exit with the status that they call for."""
    results = RunResults([run.results for run in runs], runs[0].job.config.table)
    any_finished = any(run.finished for run in results.runs)
    if any_finished or form == Format.json:
        show(results.tables() if form != Format.json else [], results.to_dict(), form)
    if form != Format.table or not results.settings.notes:  # or else they stand under the table
        for message in results.row_notes():
            note(message)
    _print_failures(results, debug)
    for run in runs:
        if run.store.failure:
            raise run.store.failure
    failed = [row for run in results.runs for row in run.results if row.error]
    if not any_finished and all(row.bad_input for row in failed):
        raise Exit(BAD_INPUT)
    if any_finished and check and not _passes(check, results):
        raise Exit(CHECK_FAILED)
    if failed:
        raise Exit(METHOD_FAILED)


def _print_failures(results: RunResults, debug: bool) -> None:
    shown = set()
    for run in results.runs:
        where = f" on {run.dataset.name}" if len(results.runs) > 1 else ""
        for row in (row for row in run.results if row.error):
            for trace in (row.traceback if debug else None, row.own_traceback):
                if trace and trace not in shown:
                    shown.add(trace)
                    print(trace.rstrip(), file=sys.stderr)
            point = f" at {settings_text(row.point)}" if row.point else ""
            print(f"error: {row.label}{point}{where}: {row.error}", file=sys.stderr)


def _passes(check: "Check", results: RunResults) -> bool:
    lines = check.departures(results.runs)
    for line in lines:
        print(f"check failed: {line}", file=sys.stderr)
    if not lines:
        note(f"check passed: every score is within {check.tolerance:g}")
    return not lines
