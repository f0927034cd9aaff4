"""Results as the rows of a CSV, with every digit and whatever a table's layout."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import value_text
from scsl_cli.report.naming import scored_on
from scsl_cli.report.reading import FAILED, directions_of
from scsl_cli.report.text import one_line
from scsl_cli.results.schema import Results, Row

CsvRow = dict[str, str | float]
LEAKS = "allowed leaks"  # a column only where some dataset has one


def csv_text(rows: Sequence[CsvRow], last: Sequence[str] = ()) -> str:
    """Return rows as CSV under one header, with text that no spreadsheet will run.

    Columns stand in the order in which they first appear, but those in `last` at the end.
    """
    names = dict.fromkeys(name for row in rows for name in row)
    ordered = sorted(names, key=lambda name: name in last)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(_inert, ordered))
    writer.writerows([_inert(row.get(name, "")) for name in ordered] for row in rows)
    return output.getvalue()


def _inert(value: str | float) -> str | float:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if not isinstance(value, str):
        return value
    text = one_line(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def scalar_rows(runs: Sequence[Results], metrics: Sequence[str]) -> Iterator[CsvRow]:
    """Yield a CSV row for each dataset, metric and row of results, and those of chance."""
    for run in runs:
        for metric in metrics:
            for row in run.results:
                if row.values(metric) or row.status != "ok":
                    yield _scalar_row(run, row, metric) | protocol_columns(run, metric)
            for which, levels in _chance_levels(run):
                if chance := levels.get(metric):
                    yield {**which, **chance, **protocol_columns(run, metric)}


def _chance_levels(run: Results) -> Iterator[tuple[CsvRow, dict[str, Any]]]:
    """Yield each set of chance levels, after the columns that say whose they are."""
    own = [(row, row.chance_metrics) for row in run.finished if row.chance_metrics]
    if own and run.sweep and run.sweep.on == "folds":
        for row, levels in own:
            yield method_columns(row) | {"method": f"chance ({row.label})"}, levels
        return
    for items, levels in {row.gallery_items: levels for row, levels in own}.items():
        yield {"method": "chance (learnt)", "gallery items": items or ""}, levels
    yield {"method": "chance"}, run.chance_metrics


def method_columns(row: Row) -> CsvRow:
    """Return the columns that identify a row: `method` as --method takes it, and its variant."""
    columns: CsvRow = {"method": row.label}
    if row.variant:
        columns["row"] = row.name
    if row.database:
        columns["database"] = row.database
    values = (row.variant or {}) | (row.point or {})
    return columns | {key: value_text(value) for key, value in values.items()}


def protocol_columns(run: Results, metric: str) -> dict[str, str]:
    """Return the columns that say what the title and the notes say in the other formats."""
    divisor = run.divisor if metric.startswith("map@") else None
    columns = {
        "metric": metric,
        "variant": run.ap if metric == "map" else divisor or "",
        "relevance": str(Relevance.parse(run.relevance)),
        "scored on": scored_on(run),
        "dataset": run.dataset.name,
        "data": "generated" if run.dataset.generated else "real",
    }
    if run.dataset.leaks:
        columns[LEAKS] = " ".join(run.dataset.leaks)
    if run.gallery != ("gallery" if run.dataset.gallery else "test"):
        columns["gallery"] = str(run.gallery)
    if run.blocks:
        columns["blocks"] = str(run.blocks)
    if run.dataset.unseen_classes:
        columns["unseen classes"] = "; ".join(run.dataset.unseen_classes)
    return columns | {key: value_text(share) for key, share in (run.training or {}).items()}


def _scalar_row(run: Results, row: Row, metric: str) -> CsvRow:
    columns = method_columns(row)
    for direction in directions_of(run, metric):
        columns[direction] = row.values(metric).get(direction, FAILED)
        statistics = _statistics(run, row, metric, direction)
        columns |= {f"{direction} {name}": value for name, value in statistics}
    if any(other.training_items is not None for other in run.results):
        columns["training items"] = "" if row.training_items is None else row.training_items
    if any(other.gallery_items is not None for other in run.results):
        columns["gallery items"] = row.gallery_items or ""
    if run.sweep and run.sweep.best:
        columns["best"] = "best" if run.sweep.best.get(row.label) == row.point else ""
    return columns


def _statistics(
    run: Results, row: Row, metric: str, direction: str
) -> Iterator[tuple[str, str | float]]:
    """Yield by name a value's deviation, interval, p-value and published figure, as it has them."""
    if direction in row.spread(metric):
        yield "std", row.spread(metric)[direction]
    yield from zip(("low", "high"), row.intervals.get(metric, {}).get(direction, ()), strict=False)
    if direction in row.p_values.get(metric, {}):
        yield "p", row.p_values[metric][direction]
    if metric == run.compared_metric and run.published_source is not None:
        yield "published", (row.published or {}).get(direction, "")
        yield "difference", (row.difference or {}).get(direction, "")
