"""Results as the rows of a CSV: one for each dataset, row and metric, whatever the layout."""

from collections.abc import Iterator

from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import value_text
from scsl_cli.report.naming import directions_of, scored_on
from scsl_cli.report.tables.cells import FAILED
from scsl_cli.report.tables.table import Record
from scsl_cli.results.schema import Results, Row


def scalar_records(run: Results, metric: str) -> Iterator[Record]:
    for row in run.results:
        if row.values(metric) or row.status != "ok":
            yield _record(run, row, metric) | context(run, metric)
    if chance := run.chance_metrics.get(metric):
        yield {"method": "chance", **chance, **context(run, metric)}


def identity(row: Row) -> Record:
    """`method` is what --method takes. A variant is also spelt out, column by column."""
    record: Record = {"method": row.label}
    if row.variant:
        record["row"] = row.name
    if row.database:
        record["database"] = row.database
    values = (row.variant or {}) | (row.point or {})
    return record | {key: value_text(value) for key, value in values.items()}


def context(run: Results, metric: str) -> dict[str, str]:
    """What the title and the notes say in the other formats."""
    variant = run.divisor if metric.startswith("map@") else None
    found = {
        "metric": metric,
        "variant": run.ap if metric == "map" else variant or "",
        "relevance": str(Relevance.parse(run.relevance)),
        "scored on": scored_on(run),
        "dataset": run.dataset.name,
        "data": "generated" if run.dataset.generated else "real",
    }
    usual_gallery = "gallery" if run.dataset.gallery else "test"
    if run.gallery not in (None, usual_gallery):
        found["gallery"] = str(run.gallery)
    return found | {key: value_text(share) for key, share in (run.training or {}).items()}


def _record(run: Results, row: Row, metric: str) -> Record:
    record = identity(row)
    for direction in directions_of(run, metric):
        record[direction] = row.values(metric).get(direction, FAILED)
        details = _details(run, row, metric, direction)
        record |= {f"{direction} {name}": value for name, value in details}
    if run.sweep:
        record["best"] = "best" if run.sweep.best.get(row.label) == row.point else ""
    return record


def _details(
    run: Results, row: Row, metric: str, direction: str
) -> Iterator[tuple[str, str | float]]:
    if direction in row.spread(metric):
        yield "std", row.spread(metric)[direction]
    yield from zip(("low", "high"), row.intervals.get(metric, {}).get(direction, ()), strict=False)
    if direction in row.p_values.get(metric, {}):
        yield "p", row.p_values[metric][direction]
    if metric == "map" and run.published_source is not None:
        yield "published", (row.published or {}).get(direction, "")
        yield "difference", (row.difference or {}).get(direction, "")
