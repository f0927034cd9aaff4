"""A trial's outcome as a row of results, and the row of all its repeats."""

import traceback
from collections.abc import Sequence
from typing import Any

import numpy as np

from scsl_cli.common.errors import InputError, OwnCodeError, describe
from scsl_cli.experiments.planning.trial import Slot
from scsl_cli.experiments.summary.means import Means, mean_of_runs
from scsl_cli.methods.base import Method
from scsl_cli.methods.parameters import plain
from scsl_cli.results.schema import ByDirection, Row


def row_of(slot: Slot, model: Method, record: dict[str, Any], means: Means) -> Row:
    """`record` may hold what was `tuned`, how, and the `seconds` that each stage took."""
    effective = getattr(model, "effective_params_", {})
    tuned = {name: effective.get(name, value) for name, value in record.get("tuned", {}).items()}
    return Row(
        name=slot.name,
        method=model.name,
        title=model.title if model.title and slot.name.lower() == model.name else None,
        variant=plain(slot.variant) or None,
        similarity=model.similarity,
        database=model.database_mode,
        trains=model.trains,
        params=plain(model.get_params() | effective),
        tuned=plain(tuned) or None,
        tuning=record.get("tuning"),
        seconds=record.get("seconds"),
        map=means["map"],
        metrics={name: values for name, values in means.items() if name != "map"} or None,
        notes=list(getattr(model, "notes_", [])),
    )


def failed_row(slot: Slot, method: str, error: Exception) -> Row:
    return Row(
        name=slot.name,
        method=method,
        variant=plain(slot.variant) or None,
        status="failed",
        error=describe(error),
        bad_input=isinstance(error, InputError),
        traceback="".join(traceback.format_exception(error)),
        own_traceback=error.traceback if isinstance(error, OwnCodeError) else None,
    )


def over_repeats(rows: Sequence[Row], redrawn: bool) -> Row:
    """Means and sample standard deviations. If any repeat failed, so does the row."""
    first = rows[0]
    if failed := [row for row in rows if row.error]:
        return failed[0]
    if len(rows) == 1:
        return first
    # A deviation of 0 would claim that it is stable, where it has only been read again.
    if not first.trains and not redrawn and all(row.params == first.params for row in rows):
        return first

    runs = {metric: [_numbers(row, metric) for row in rows] for metric in first.measured}
    deviations = {metric: _deviations(values) for metric, values in runs.items()}
    merged: dict[str, Any] = {
        "repeats": len(rows),
        "map": mean_of_runs([row.map for row in rows]),
        "std": deviations.pop("map"),
        "runs": runs.pop("map"),
        "notes": list(dict.fromkeys(message for row in rows for message in row.notes)),
    }
    if first.seconds:
        merged["seconds"] = mean_of_runs([row.seconds for row in rows])
    if first.tuned:
        merged["tuned_runs"] = [row.tuned for row in rows]
    if first.metrics:
        merged["metrics"] = mean_of_runs([row.metrics for row in rows])
        merged["metrics_std"] = deviations
        merged["metrics_runs"] = {metric: values for metric, values in runs.items() if values[0]}
    return first.model_copy(update=merged)


def _numbers(row: Row, metric: str) -> ByDirection:
    return {name: value for name, value in row.values(metric).items() if isinstance(value, float)}


def _deviations(runs: list[ByDirection]) -> ByDirection:
    return {name: float(np.std([run[name] for run in runs], ddof=1)) for name in runs[0]}
