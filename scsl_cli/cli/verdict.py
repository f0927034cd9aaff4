"""Printing a run's results, and choosing the exit status."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from typer import Exit

from scsl_cli.cli.options import BAD_INPUT, CHECK_FAILED, METHOD_FAILED, Format
from scsl_cli.cli.output import show
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.experiments.check import departures
from scsl_cli.experiments.results import Results
from scsl_cli.report.result_tables import result_tables, settings_text


@dataclass(frozen=True)
class Checker:
    tolerance: float | None = None
    recorded: Results | None = None

    @classmethod
    def of(cls, tolerance: float | None, against: str | None) -> "Checker":
        """Reads the recorded run now, before any time is spent."""
        if (tolerance is None and against) or (tolerance is not None and not tolerance >= 0):
            raise InputError("give --check a tolerance of 0 or more, as in --check 0.001.")
        return cls(tolerance, Results.read(Path(against)) if against else None)

    def passes(self, results: Results) -> bool:
        if self.tolerance is None:
            return True
        lines = departures(results, self.tolerance, self.recorded)
        for line in lines:
            print(f"check failed: {line}", file=sys.stderr)
        if not lines:
            note(f"check passed: every figure is within {self.tolerance:g}")
        return not lines


def conclude(results: Results, form: Format, checker: Checker | None = None) -> None:
    if results.finished or form == Format.json:
        show(result_tables(results), json.loads(results.to_json()), form)
    failed = [row for row in results.results if row.error]
    for row in failed:
        point = f" at {settings_text(row.point)}" if row.point else ""
        print(f"error: {row.name}{point}: {row.error}", file=sys.stderr)
    if not results.finished and all(row.bad_input for row in failed):
        raise Exit(BAD_INPUT)
    if results.finished and checker and not checker.passes(results):
        raise Exit(CHECK_FAILED)
    if failed:
        raise Exit(METHOD_FAILED)
