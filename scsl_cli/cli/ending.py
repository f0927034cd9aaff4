"""Printing a run's results, and choosing the exit status."""

import sys

from typer import Exit

from scsl_cli.cli.options import BAD_INPUT, CHECK_FAILED, METHOD_FAILED, Format
from scsl_cli.cli.output import show
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import settings_text
from scsl_cli.report.tables.run_results import RunResults
from scsl_cli.results.check import Check


def conclude(results: RunResults, form: Format, debug: bool, check: Check | None = None) -> None:
    any_finished = any(run.finished for run in results.runs)
    if any_finished or form == Format.json:
        show(results.tables() if form != Format.json else [], results.to_dict(), form)
    _print_failures(results, debug)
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


def _passes(check: Check, results: RunResults) -> bool:
    lines = check.departures(results.runs)
    for line in lines:
        print(f"check failed: {line}", file=sys.stderr)
    if not lines:
        note(f"check passed: every figure is within {check.tolerance:g}")
    return not lines
