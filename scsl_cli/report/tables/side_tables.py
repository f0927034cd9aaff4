"""The tables that hold more than one value for each row: curves, labels, tuned values and times."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from scsl_cli.common.settings import settings_text, value_text
from scsl_cli.config.presentation import TableSettings
from scsl_cli.report.csv_rows import CsvRow, method_columns, protocol_columns
from scsl_cli.report.naming import Names
from scsl_cli.report.reading import NO_SEARCH, STAGES, Unit, may_lack_items, rows_by_tuning
from scsl_cli.report.tables.notes import by_dataset, origin_notes, row_notes
from scsl_cli.report.tables.table import Cell, Column, Heading, Number, Table, columns, number_cell
from scsl_cli.report.text import Words, diagnostic, joined, phrase
from scsl_cli.results.schema import AVERAGE, Results, Row
from scsl_cli.retrieval.metrics import PER_LABEL, RADIUS_CURVE


def breakdown_tables(
    run: Results, metric: str, settings: TableSettings, names: Names
) -> Iterator[Table]:
    """Yield a table for each direction: labels or levels of recall down, and the rows across."""
    key, title = (
        ("label", "MAP by label") if metric == PER_LABEL else ("recall", "Precision by recall")
    )
    unit = Unit.from_metric(metric, run, settings)

    def head(names: Names) -> list[Words]:
        return [key, *(_name_with_point(row, names) for row in run.finished), "chance"]

    def csv_rows(direction: str, lines: list[list[Any]]) -> Iterator[CsvRow]:
        where = {"direction": direction, **protocol_columns(run, metric)}
        typed = list(map(str, head(Names([run], {}))))
        for line in lines:
            filled = ["" if value is None else value for value in line]
            yield dict(zip(typed, filled, strict=True)) | where

    shared = run.chance_for(run.finished).get(metric, {})
    for direction, chance in run.chance_metrics[metric].items():
        series = [_by_level(row.values(metric)[direction]) for row in run.finished]
        series.append(_by_level(shared.get(direction, {})))
        lines: list[list[Any]] = [
            [level, *(values.get(level) for values in series)] for level in _by_level(chance)
        ]
        subject = phrase(names.direction(direction), ", on ", names.datasets([run]))
        yield Table(
            phrase(title, unit.suffix, ", ", subject),
            columns(*head(names)),
            [[level, *(number_cell(value, unit) for value in values)] for level, *values in lines],
            list(origin_notes(run, names)),
            csv_rows=partial(csv_rows, direction, lines),
            name=f"{metric}-{direction.replace('->', '-to-')}",
        )


def _by_level(values: Any) -> Mapping[str, float]:
    """Key a curve's values by their level of recall. Values by label have their keys already."""
    if isinstance(values, dict):
        return values
    return {f"{index / (len(values) - 1):g}": value for index, value in enumerate(values)}


def radius_table(run: Results, settings: TableSettings, names: Names) -> Table:
    """Return the table of recall and precision at Hamming radius 0 and at the powers of two.

    It shows the average over the directions. Its CSV has every radius and direction.
    """
    rows = [row for row in run.finished if row.values(RADIUS_CURVE)]
    curves = [row.values(RADIUS_CURVE)[AVERAGE] for row in rows]
    longest = max(map(len, curves)) - 1
    radii = [0, *(2**power for power in range(longest.bit_length()))]
    unit = Unit.from_metric(RADIUS_CURVE, run, settings)
    head = columns(names.word("method"), names.word("database"))
    head += [Column(part, (f"radius {r}",)) for r in radii for part in ("recall", "prec.")]
    lines: list[list[Cell]] = []
    for row, curve in zip(rows, curves, strict=True):
        line: list[Cell] = [_name_with_point(row, names), row.database or ""]
        for radius in radii:
            finds_any = radius < len(curve) and curve[radius][0] > 0
            line += [number_cell(value, unit) for value in curve[radius]] if finds_any else ["", ""]
        lines.append(line)

    def csv_rows() -> Iterator[CsvRow]:
        for row in rows:
            for direction, curve in row.values(RADIUS_CURVE).items():
                where = {"direction": direction, **protocol_columns(run, RADIUS_CURVE)}
                for radius, (recall, precision) in enumerate(curve):
                    point = {"radius": radius, "recall": recall, "precision": precision}
                    yield method_columns(row) | point | where

    title = phrase(
        "Recall and precision by Hamming radius", unit.suffix, " on ", names.datasets([run])
    )
    how = "Pooled over the queries and averaged over the directions."
    notes = [how, diagnostic("The CSV has every point."), *origin_notes(run, names)]
    return Table(title, head, lines, notes, csv_rows=csv_rows, name=RADIUS_CURVE, stubs=2)


def tuned_table(runs: Sequence[Results], names: Names, name_datasets: bool) -> Table:
    """Return the table of the values that tuning chose, for runs that each have a tuned row.

    It adds nothing to the CSV, which holds only metrics. The JSON has every value.
    """

    def run_notes(run: Results) -> Iterator[Words]:
        by_tuning = rows_by_tuning(run)
        for tuning, tuned in by_tuning.items():
            whose = phrase(": ", joined(", ", map(names.row, tuned))) if len(by_tuning) > 1 else ""
            yield phrase(f"Chosen on the training split, by {tuning}", whose, ".")

    return _values_table("tuned", runs, names, name_datasets, run_notes)


def chosen_table(runs: Sequence[Results], names: Names, name_datasets: bool) -> Table:
    """Return the table of the values that fits chose, for runs that each have such a row."""

    def run_notes(run: Results) -> Iterator[Words]:
        yield "These parameters were left unset, and were chosen on the training split."
        if may_lack_items(run):
            yield NO_SEARCH

    return _values_table("chosen", runs, names, name_datasets, run_notes)


def _values_table(
    kind: Literal["tuned", "chosen"],
    runs: Sequence[Results],
    names: Names,
    name_datasets: bool,
    own_notes: Callable[[Results], Iterable[Words]],
) -> Table:
    def by_repeat(row: Row) -> list[dict[str, Any]]:
        return getattr(row, f"{kind}_runs") or [getattr(row, kind) or {}]

    rows: list[list[Cell]] = []
    headings = {}
    for run in runs:
        if name_datasets:
            headings[len(rows)] = [Heading(names.dataset(run))]
        for row in (row for row in run.finished if getattr(row, kind)):
            rows.append([_name_with_point(row, names), _values_text(by_repeat(row), names)])

    def run_notes(run: Results) -> Iterator[Words]:
        yield from own_notes(run)
        if any(
            repeats[0] != other for repeats in map(by_repeat, run.finished) for other in repeats
        ):
            yield "Where the repeats disagree, each one's value is listed in turn."
        if kind == "tuned":
            yield from row_notes(run, names, about_tuning=True)
        yield from origin_notes(run, names)

    title = phrase(f"{kind.capitalize()} values on ", names.datasets(runs))
    head = columns(names.word("method"), names.word("values"))
    notes = by_dataset(runs, names, run_notes)
    return Table(title, head, rows, notes, headings=headings, csv_rows=list, name=kind)


def _values_text(repeats: Sequence[Mapping[str, Any]], names: Names) -> Words:
    """List each parameter with its value, or with every repeat's if they disagree."""
    settings = []
    for key in repeats[0]:
        texts = [value_text(values.get(key)) for values in repeats]
        values = texts[0] if len(set(texts)) == 1 else " / ".join(texts)
        settings.append(phrase(names.parameter(key), f" {values}"))
    return joined(", ", settings)


def timing_table(run: Results, seconds: Mapping[str, Mapping[str, float]], names: Names) -> Table:
    """Return the table of each row's seconds by stage. It adds nothing to the CSV."""
    stages = [stage for stage in STAGES if any(stage in taken for taken in seconds.values())]
    rows: list[list[Cell]] = []
    for row in (row for row in run.finished if row.label in seconds):
        taken = seconds[row.label]
        times = [Number(taken[stage], 3) if stage in taken else "" for stage in stages]
        rows.append([names.row(row.name, row.variant), *times])
    title = phrase("Time in seconds on ", names.datasets([run]))
    head = columns(*map(names.word, ["method", *(STAGES[stage] for stage in stages)]))
    how = "Training is one fit alone, preprocessing included. Tuning shares work between methods."
    return Table(title, head, rows, [how, *origin_notes(run, names)], csv_rows=list, name="times")


def _name_with_point(row: Row, names: Names) -> Words:
    """Return a row's name, followed in a sweep by the swept values."""
    name = names.row(row.name, row.variant)
    return phrase(name, f" {settings_text(row.point)}") if row.point else name
