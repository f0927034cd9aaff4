"""`--check`: do the figures agree with published or recorded ones?"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.results.schema import Results, Row, read_runs

Expected = dict[str, dict[tuple[str, str], object]]
"""By a row's label, then by metric and direction."""


@dataclass(frozen=True)
class Check:
    """A tolerance, and the runs to compare with; with none, the published figures serve."""

    tolerance: float
    recorded: Sequence[Results] = ()

    @classmethod
    def from_options(cls, tolerance: float | None, against: Path | None) -> "Check":
        """Check the options and read the recorded run, before any time is spent on fits."""
        if tolerance is None or not tolerance >= 0:
            raise InputError("give --check a tolerance of 0 or more, as in --check 0.001.")
        return cls(tolerance, read_runs(against) if against else ())

    def departures(self, runs: Sequence[Results]) -> list[str]:
        """Return a line for each figure that is not within the tolerance of its counterpart."""
        expected = [self._expected(results, len(runs)) for results in runs]
        if not any(expected):
            origin = "rows in that file" if self.recorded else "published figures for this data"
            raise InputError(f"--check has nothing to compare: these methods have no {origin}.")
        lines = []
        for results, by_label in zip(runs, expected, strict=True):
            where = f"{results.dataset.name}: " if len(runs) > 1 else ""
            if unchecked := [row.label for row in results.results if row.label not in by_label]:
                note(f"{where}no figures to be checked against: {', '.join(unchecked)}")
            for row in results.results:
                lines += [where + line for line in self._of_row(row, by_label.get(row.label, {}))]
        return lines

    def _of_row(self, row: Row, expected: dict[tuple[str, str], object]) -> list[str]:
        lines = []
        for (metric, direction), value in expected.items():
            measured = row.values(metric).get(direction)
            if not self._agree(measured, value):
                found, wanted = _figure_text(measured), _figure_text(value)
                lines.append(f"{row.label} {metric} {direction} is {found}, not {wanted}")
        return lines

    def _agree(self, measured: object, expected: object) -> bool:
        if not isinstance(measured, float) or not isinstance(expected, int | float):
            return False
        return abs(measured - expected) <= self.tolerance  # false for NaN

    def _expected(self, results: Results, run_count: int) -> Expected:
        if not self.recorded:
            return _published(results)
        if run_count == len(self.recorded) == 1:
            return _recorded(results, self.recorded[0])
        same = [run for run in self.recorded if run.dataset.name == results.dataset.name]
        return _recorded(results, same[0]) if same else {}


def _figure_text(value: object) -> str:
    return f"{value:.6f}" if isinstance(value, int | float) else "missing"


def _published(results: Results) -> Expected:
    return {
        row.label: {("map", direction): value for direction, value in row.published.items()}
        for row in results.results
        if row.published
    }


def _recorded(results: Results, recorded: Results) -> Expected:
    ours, theirs = (f"{run.relevance} with {run.ap} AP" for run in (results, recorded))
    if ours != theirs:
        raise InputError(f"--against was recorded under {theirs}, and this run is under {ours}.")
    labels = {row.label for row in results.results}
    rows = [row for row in recorded.finished if row.label in labels]
    return {row.label: _numbers(row, results.measured) for row in rows}


def _numbers(row: Row, metrics: list[str]) -> dict[tuple[str, str], object]:
    """Return a recorded row's figures, but for curves. A row with none at all must not pass."""
    figures = {(m, name): value for m in metrics for name, value in row.values(m).items()}
    numbers = {key: value for key, value in figures.items() if not isinstance(value, list | dict)}
    return numbers or {("map", "average"): None}
