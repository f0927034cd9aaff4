"""What tables and figures both ask of a run."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import value_text
from scsl_cli.report.naming import BITS
from scsl_cli.results.schema import AVERAGE, Results, Row
from scsl_cli.retrieval.metrics import Metric


def is_of_pairs(run: Results) -> bool:
    return not Relevance.parse(run.relevance).needs_labels


def shown_metrics(run: Results) -> list[str]:
    """MAP leads under a rule on labels. For pairs it is shown only if the config lists it."""
    if not is_of_pairs(run):
        return run.measured
    implied = [metric for metric in run.measured if metric not in ("map", *run.metrics)]
    return [metric for metric in run.metrics if metric in run.measured] + implied


def scalars(metrics: Iterable[str]) -> list[str]:
    return [metric for metric in metrics if Metric.parse(metric).is_scalar]


def directions_of(run: Results, metric: str) -> list[str]:
    """With the average. Chance lacks the metrics that need codes."""
    sources = [run.chance_metrics.get(metric, {}), *(row.values(metric) for row in run.finished)]
    return list(next(filter(None, sources), ()))


def single_directions(run: Results, metric: str = "map") -> list[str]:
    return [direction for direction in directions_of(run, metric) if direction != AVERAGE]


def conditions_of(runs: Sequence[Results]) -> list[str]:
    return list(dict.fromkeys(key for run in runs for key in run.conditions))


def variant_keys(runs: Sequence[Results]) -> list[str]:
    rows = [row for run in runs for row in run.results]
    return list(dict.fromkeys(key for row in rows for key in row.variant or {}))


def only(row: Row, keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in (row.variant or {}).items() if key in keys}


def apart_from(row: Row, keys: Collection[str | None]) -> dict[str, Any]:
    return {key: value for key, value in (row.variant or {}).items() if key not in keys}


def values_of(rows: Iterable[Row], key: str) -> list[Any]:
    """A variant's different values: numbers rising, and anything else as the config lists it."""
    found = [row.variant[key] for row in rows if row.variant and key in row.variant]
    values = list({value_text(value): value for value in found}.values())
    are_numbers = all(isinstance(value, int | float) for value in values)
    return sorted(values) if are_numbers else values


def capped_values(row: Row) -> dict[str, int]:
    """What was used in place of a variant's value, where the data allows no more."""
    capped = {}
    for key, asked in (row.variant or {}).items():
        used = row.params.get(key)
        if key == BITS and used is None:  # the codes of a real-valued method
            used = row.params.get("dim")
        if isinstance(asked, int) and isinstance(used, int) and used < asked:
            capped[key] = used
    return capped
