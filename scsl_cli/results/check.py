"""`--check`: do the figures agree with published or recorded ones?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import kind_of, note
from scsl_cli.methods.registry import is_in_group
from scsl_cli.results.schema import AVERAGE, Results, Row, read_runs


@dataclass(frozen=True)
class Check:
    """A tolerance, and the runs to compare with; with none, the published figures serve.

    Attributes:
        methods: As --method gives them. A recorded row that they leave out is not missed.
    """

    tolerance: float
    recorded: Sequence[Results] = ()
    methods: Sequence[str] = ()

    @classmethod
    def from_options(
        cls, tolerance: float | None, against: Path | None, methods: Sequence[str] = ()
    ) -> "Check":
        """Check the options and read the recorded run, before any time is spent on fits."""
        if tolerance is None or not tolerance >= 0:
            raise InputError("give --check a tolerance of 0 or more, as in --check 0.001.")
        return cls(tolerance, read_runs(against) if against else (), methods)

    def departures(self, runs: Sequence[Results]) -> list[str]:
        """Return a line for each expected figure that is missing, or beyond the tolerance."""
        is_one_pair = len(runs) == len(self.recorded) == 1  # its config may have been renamed
        recorded = {run.dataset.name: run for run in self.recorded}
        if is_one_pair:
            recorded = {runs[0].dataset.name: self.recorded[0]}
        expected = [
            self._recorded(run, recorded.pop(run.dataset.name, None))
            if self.recorded
            else _published(run)
            for run in runs
        ]
        lines = [f"the dataset {name} was recorded, and is missing" for name in recorded]
        if not any(expected) and not lines:
            origin = "rows in that file" if self.recorded else "published scores for this data"
            raise InputError(f"--check has nothing to compare: these methods have no {origin}.")
        for results, rows in zip(runs, expected, strict=True):
            where = f"{results.dataset.name}: " if len(runs) > 1 else ""
            found, labels = {row.label: row for row in results.results}, {r.label for r in rows}
            if unchecked := [label for label in found if label not in labels]:
                note(f"{where}no scores to be checked against: {', '.join(unchecked)}")
            for row in rows:
                lines += [where + line for line in self._of_row(found.get(row.label), row)]
        return lines

    def _recorded(self, results: Results, recorded: Results | None) -> list[Row]:
        """Return the recorded rows that a run has to match."""
        if recorded is None:
            return []
        ours, theirs = map(_scoring_text, (results, recorded))
        if ours != theirs:
            raise InputError(
                f"--against was recorded under {theirs}, and this run is under {ours}."
            )
        names = {name.strip().lower() for given in self.methods for name in given.split(",")}
        if not names:
            return recorded.finished
        labels = {row.label for row in results.results}
        groups = names - {row.name.lower() for row in (*recorded.results, *results.results)}

        def is_asked_for(row: Row) -> bool:
            is_named = row.label in labels or row.name.lower() in names
            return is_named or any(is_in_group(row.method, group) for group in groups)

        rows = list(filter(is_asked_for, recorded.finished))
        if others := [row.label for row in recorded.finished if row not in rows]:
            note(f"not checked, as --method leaves them out: {', '.join(others)}")
        return rows

    def _of_row(self, row: Row | None, expected: Row) -> Iterator[str]:
        if row is None or row.status != "ok":
            yield f"{expected.label} {'has failed' if row else 'was recorded, and is missing'}"
            return
        # A row with no figure at all must not pass.
        figures = {metric: expected.values(metric) for metric in expected.measured}
        for metric, by_direction in (figures or {"map": {AVERAGE: None}}).items():
            for direction, value in by_direction.items():
                measured = dict(_numbers(row.values(metric).get(direction)))
                for part, number in _numbers(value):
                    if not self._agree(measured.get(part), number):
                        found, wanted = _figure_text(measured.get(part)), _figure_text(number)
                        yield f"{row.label} {metric} {direction}{part} is {found}, not {wanted}"
                        break  # one line for a curve

    def _agree(self, measured: object, expected: object) -> bool:
        if not isinstance(measured, float) or not isinstance(expected, int | float):
            return False
        return abs(measured - expected) <= self.tolerance  # false for NaN


def _scoring_text(run: Results) -> str:
    blocks = f" in {run.blocks} blocks" if run.blocks else ""
    return f"{run.relevance} with {run.ap} AP{blocks}"


def _published(results: Results) -> list[Row]:
    """Return rows that hold the published figures as their own. Refuse any of another protocol."""
    rows = [row for row in results.results if row.published]
    if any(row.status == "ok" and not row.difference for row in rows):
        causes = " ".join(text for text in results.notes if kind_of(text) == "published")
        raise InputError(f"--check cannot compare {results.dataset.name}. {causes}")
    if metric := results.published_metric:
        return [r.model_copy(update={"map": None, "metrics": {metric: r.published}}) for r in rows]
    return [row.model_copy(update={"map": row.published, "metrics": None}) for row in rows]


def _numbers(value: Any, part: str = "") -> Iterator[tuple[str, Any]]:
    """Yield a figure, or each number of a curve or of the labels with its index, as in `[3]`."""
    if isinstance(value, list | dict):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(inner, f"{part}[{key}]")
    else:
        yield part, value


def _figure_text(value: object) -> str:
    return f"{value:.6f}" if isinstance(value, int | float) else "missing"
