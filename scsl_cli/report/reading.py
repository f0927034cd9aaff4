"""What tables and figures both read from results: the metrics, their units and the variants."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import value_text
from scsl_cli.config.presentation import TableSettings
from scsl_cli.methods.held_out import FEWEST_ITEMS
from scsl_cli.results.schema import AVERAGE, Results, Row
from scsl_cli.retrieval.metrics import Metric

BITS = "bits"
NO_SEARCH = (
    f"A fit on fewer than {FEWEST_ITEMS} items makes no search, and keeps the starting values."
)
FAILED = "failed"
RANK_METRICS = ("median-rank", "mean-rank")
STAGES = {"tune": "tuning", "fit": "training", "rank": "testing"}  # the keys of `Row.seconds`


def matches_pairs(run: Results) -> bool:
    """Return whether only a query's own partners are relevant, whatever the labels."""
    return not Relevance.parse(run.relevance).needs_labels


def has_codes(row: Row) -> bool:
    """Return whether a row is ranked by Hamming distance, on packed codes or not."""
    return str(row.similarity).endswith("hamming")


def shown_metrics(run: Results) -> list[str]:
    """Return the metrics that the tables show, in order.

    MAP leads under a rule on labels. For pairs it is shown only if the config lists it.
    """
    if not matches_pairs(run):
        return run.measured
    implied = [metric for metric in run.measured if metric not in ("map", *run.metrics)]
    return [metric for metric in run.metrics if metric in run.measured] + implied


def scalar_metrics(metrics: Iterable[str]) -> list[str]:
    return [metric for metric in metrics if Metric.parse(metric).is_scalar]


def directions_of(run: Results, metric: str) -> list[str]:
    """Return the directions in which a metric was measured, with `average` among them."""
    # Chance lacks the metrics that need codes.
    sources = [run.chance_metrics.get(metric, {}), *(row.values(metric) for row in run.finished)]
    return list(next(filter(None, sources), ()))


def single_directions(run: Results, metric: str = "map") -> list[str]:
    """Return the directions in which a metric was measured, without `average`."""
    return [direction for direction in directions_of(run, metric) if direction != AVERAGE]


@dataclass(frozen=True)
class Unit:
    """How a metric is printed: multiplied by `factor`, with `digits` after the point."""

    factor: int
    digits: int

    @classmethod
    def from_metric(cls, metric: str, run: Results, settings: TableSettings) -> "Unit":
        if metric in RANK_METRICS:
            is_whole = metric == "median-rank" and run.repeats == 1 and not run.blocks
            return cls(1, 0 if is_whole else 1)
        if metric == "rsum":  # a sum of percentages already
            return cls(1, 1 if settings.digits is None else settings.digits)
        in_percent = matches_pairs(run) if settings.percent is None else settings.percent
        if not in_percent:
            return cls(1, 4 if settings.digits is None else settings.digits)
        usual = 1 if matches_pairs(run) else 2
        return cls(100, usual if settings.digits is None else settings.digits)

    @property
    def suffix(self) -> str:
        """What follows the metric's name in a title or on an axis."""
        return " (%)" if self.factor == 100 else ""


def conditions_of(runs: Sequence[Results]) -> list[str]:
    """Return the keys that several rows of a run vary, such as bits."""
    return list(dict.fromkeys(key for run in runs for key in run.conditions))


def variant_keys(runs: Sequence[Results]) -> list[str]:
    """Return the keys that any row varies."""
    rows = [row for run in runs for row in run.results]
    return list(dict.fromkeys(key for row in rows for key in row.variant or {}))


def variant_with(row: Row, keys: Collection[str]) -> dict[str, Any]:
    """Return a row's variant, with only these keys."""
    return {key: value for key, value in (row.variant or {}).items() if key in keys}


def variant_without(row: Row, keys: Collection[str | None]) -> dict[str, Any]:
    """Return a row's variant, without these keys."""
    return {key: value for key, value in (row.variant or {}).items() if key not in keys}


def variant_values(rows: Iterable[Row], key: str) -> list[Any]:
    """Return the distinct values of a varied key: numbers rising, others in the config's order."""
    found = [row.variant[key] for row in rows if row.variant and key in row.variant]
    values = list({value_text(value): value for value in found}.values())
    are_numbers = all(isinstance(value, int | float) for value in values)
    return sorted(values) if are_numbers else values


def capped_values(row: Row) -> dict[str, int]:
    """Return the values that a fit used where the data allows less than its variant asks."""
    capped = {}
    for key, asked in (row.variant or {}).items():
        used = row.params.get(key)
        if key == BITS and used is None:  # the codes of a real-valued method
            used = row.params.get("dim")
        if isinstance(asked, int) and isinstance(used, int) and used < asked:
            capped[key] = used
    return capped


def rows_by_tuning(run: Results) -> dict[str, list[str]]:
    """Return the names of the tuned rows, by the description of how they were tuned."""
    names: dict[str, dict[str, None]] = {}
    for row in (row for row in run.finished if row.tuned):
        names.setdefault(str(row.tuning), {})[row.name] = None
    return {tuning: list(tuned) for tuning, tuned in names.items()}


def may_lack_items(run: Results) -> bool:
    """Return whether some row of a run may have had too few training items to search on."""
    shares = (
        (run.training or {}) | (row.variant or {}) | (row.point or {}) for row in run.finished
    )
    kept = [run.dataset.train * float(own.get("row_share", 1)) for own in shares]
    kept += [row.training_items for row in run.finished if row.training_items is not None]
    return min(kept, default=run.dataset.train) < FEWEST_ITEMS
