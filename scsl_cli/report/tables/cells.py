"""A run's figures as cells: their unit and digits, which are the best, and their marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from scsl_cli.config.presentation import TableSettings
from scsl_cli.report.naming import capped_values, is_of_pairs
from scsl_cli.report.tables.table import CAPPED, DAGGER, Cell, Number
from scsl_cli.results.schema import SIGNIFICANCE, Results, Row
from scsl_cli.retrieval.metrics import Metric

MISSING = "–"
FAILED = "failed"
RANKS = ("median-rank", "mean-rank")


@dataclass(frozen=True)
class Unit:
    factor: int
    digits: int

    @classmethod
    def of(cls, metric: str, run: Results, settings: TableSettings) -> "Unit":
        if metric in RANKS:
            return cls(1, 0 if metric == "median-rank" and run.repeats == 1 else 1)
        if metric == "rsum":  # a sum of percentages already
            return cls(1, 1 if settings.digits is None else settings.digits)
        in_percent = is_of_pairs(run) if settings.percent is None else settings.percent
        if not in_percent:
            return cls(1, 4 if settings.digits is None else settings.digits)
        usual = 1 if is_of_pairs(run) else 2
        return cls(100, usual if settings.digits is None else settings.digits)

    def number(self, value: float | None, signed: bool = False) -> Cell:
        return "" if value is None else Number(value * self.factor, self.digits, signed)


@dataclass(frozen=True, eq=False)
class Cells:
    """Those of one run."""

    run: Results
    settings: TableSettings

    def unit(self, metric: str) -> Unit:
        return Unit.of(metric, self.run, self.settings)

    def measured(self, row: Row, metric: str, direction: str) -> Cell:
        if row.status != "ok":
            return FAILED
        if (value := row.values(metric).get(direction)) is None:
            return MISSING
        unit, place = self.unit(metric), self._place(row, metric, direction)
        spread = row.spread(metric).get(direction) if self.settings.std else None
        marks = CAPPED if capped_values(row) else ""
        if row.p_values.get(metric, {}).get(direction, 1) < SIGNIFICANCE:
            marks += DAGGER
        return Number(
            value * unit.factor,
            unit.digits,
            spread=None if spread is None else spread * unit.factor,
            bold=self.settings.bold and place == 1,
            underlined=self.settings.underline and place == 2,
            marks=marks,
        )

    def extra(self, kind: str, row: Row, metric: str, direction: str) -> Cell:
        """The published figure, the difference from it, or the interval."""
        unit = self.unit(metric)
        if kind == "interval":
            bounds = row.intervals.get(metric, {}).get(direction, ())
            return "-".join(str(unit.number(bound)) for bound in bounds)
        figures = row.published if kind == "published" else row.difference
        if metric != "map" or figures is None:
            return ""
        return unit.number(figures.get(direction), signed=kind == "difference")

    def chance(self, metric: str, direction: str) -> Cell:
        return self.unit(metric).number(self.run.chance_metrics.get(metric, {}).get(direction))

    @cached_property
    def _rivals(self) -> dict[int, list[Row]]:
        return {id(row): rivals for rivals in self.run.rivals() for row in rivals}

    def _place(self, row: Row, metric: str, direction: str) -> int | None:
        """Equal figures share a place. None if there is nobody to compare with."""
        found = [rival.values(metric).get(direction) for rival in self._rivals[id(row)]]
        values = [value for value in found if value is not None]
        if len(values) < 2:
            return None
        ordered = sorted(set(values), reverse=not Metric.parse(metric).lower_is_better)
        return ordered.index(row.values(metric)[direction]) + 1


def mean_ranks(by_line: Sequence[Sequence[float]], lower_is_better: bool) -> list[float]:
    """Each line's rank in a column, averaged over the columns. Ties share their mean rank."""
    sign = 1 if lower_is_better else -1
    columns = [[sign * value for value in column] for column in zip(*by_line, strict=True)]
    ranks = [[_rank(value, column) for value in column] for column in columns]
    return [sum(own) / len(own) for own in zip(*ranks, strict=True)]


def _rank(value: float, column: list[float]) -> float:
    return sum(other < value for other in column) + (column.count(value) + 1) / 2
