"""The tables that hold no single figure for each row: curves, labels, tuned values and times."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scsl_cli.common.settings import settings_text, value_text
from scsl_cli.config.presentation import TableSettings
from scsl_cli.report.csv_rows import context, identity
from scsl_cli.report.naming import Names
from scsl_cli.report.tables.cells import Unit
from scsl_cli.report.tables.notes import by_dataset, row_notes
from scsl_cli.report.tables.table import Cell, Column, Heading, Number, Record, Table, columns
from scsl_cli.report.text import Words, joined, phrase
from scsl_cli.results.schema import AVERAGE, Results, Row
from scsl_cli.retrieval.metrics import PER_LABEL, RADIUS_CURVE

STAGES = {"tune": "tuning", "fit": "training", "rank": "testing"}


def breakdown_tables(
    run: Results, metric: str, settings: TableSettings, names: Names
) -> Iterator[Table]:
    """For each direction: a line for each label or level of recall, and a column for each row."""
    key, title = (
        ("label", "MAP by label") if metric == PER_LABEL else ("recall", "Precision by recall")
    )
    unit = Unit.of(metric, run, settings)
    head = [key, *(_with_point(row, names) for row in run.finished), "chance"]
    for direction, chance in run.chance_metrics[metric].items():
        series = [_keyed(row.values(metric)[direction]) for row in run.finished] + [_keyed(chance)]
        where = {"direction": direction, **context(run, metric)}
        rows: list[list[Cell]] = []
        records: list[Record] = []
        for level in series[-1]:
            rows.append([level, *(unit.number(values.get(level)) for values in series)])
            in_full = [level, *(values.get(level, "") for values in series)]
            records.append(dict(zip(map(str, head), in_full, strict=True)) | where)
        yield Table(
            phrase(
                title,
                percent_sign([unit]),
                ", ",
                names.direction(direction),
                ", on ",
                names.subject([run]),
            ),
            columns(*head),
            rows,
            records=records,
            name=f"{metric}-{direction.replace('->', '-to-')}",
        )


def radius_table(run: Results, settings: TableSettings, names: Names) -> Table:
    """The average over the directions, at radius 0 and the powers of two. The CSV has it all."""
    rows = [row for row in run.finished if row.values(RADIUS_CURVE)]
    curves = [row.values(RADIUS_CURVE)[AVERAGE] for row in rows]
    longest = max(map(len, curves)) - 1
    radii = [0, *(2**power for power in range(longest.bit_length()))]
    unit = Unit.of(RADIUS_CURVE, run, settings)
    head = columns(names.word("method"), names.word("database"))
    head += [Column(part, (f"radius {r}",)) for r in radii for part in ("recall", "prec.")]
    lines: list[list[Cell]] = []
    for row, curve in zip(rows, curves, strict=True):
        line: list[Cell] = [_with_point(row, names), row.database or ""]
        for radius in radii:
            finds_any = radius < len(curve) and curve[radius][0] > 0
            line += map(unit.number, curve[radius] if finds_any else (None, None))
        lines.append(line)
    records = [
        identity(row)
        | {"radius": radius, "recall": recall, "precision": precision, "direction": direction}
        | context(run, RADIUS_CURVE)
        for row in rows
        for direction, curve in row.values(RADIUS_CURVE).items()
        for radius, (recall, precision) in enumerate(curve)
    ]
    title = phrase(
        "Recall and precision by Hamming radius", percent_sign([unit]), " on ", names.subject([run])
    )
    how = "Pooled over the queries and averaged over the directions. The CSV has every point."
    return Table(title, head, lines, [how], records=records, name=RADIUS_CURVE, stubs=2)


def tuned_table(runs: Sequence[Results], names: Names) -> Table | None:
    """It is not in the CSV, which holds figures. The JSON has every value."""
    tuned = [run for run in runs if any(row.tuned for row in run.finished)]
    if not tuned:
        return None
    rows: list[list[Cell]] = []
    headings = {}
    for run in tuned:
        if len(runs) > 1:
            headings[len(rows)] = [Heading(names.dataset(run))]
        for row in (row for row in run.finished if row.tuned):
            rows.append([_with_point(row, names), _chosen(row, names)])

    def notes_of(run: Results) -> Iterator[Words]:
        rows_by_way: dict[str, dict[Words, None]] = {}
        for row in (row for row in run.finished if row.tuned):
            rows_by_way.setdefault(str(row.tuning or run.tuning), {})[names.row(row.name)] = None
        for way, found in rows_by_way.items():
            whose = phrase(": ", joined(", ", found)) if len(rows_by_way) > 1 else ""
            yield phrase(f"Chosen on the training split, by {way}", whose, ".")
        if any(chosen != row.tuned for row in run.finished for chosen in row.tuned_runs or ()):
            yield "Where the repeats disagree, each one's value is listed in turn."
        yield from row_notes(run, names, about_tuning=True)

    title = phrase("Tuned values on ", names.subject(tuned))
    head = columns(names.word("method"), names.word("values"))
    notes = by_dataset(tuned, names, notes_of)
    return Table(title, head, rows, notes, headings=headings, records=[], name="tuned")


def timing_table(run: Results, seconds: Mapping[str, Mapping[str, float]], names: Names) -> Table:
    stages = [stage for stage in STAGES if any(stage in taken for taken in seconds.values())]
    rows: list[list[Cell]] = []
    for row in (row for row in run.finished if row.label in seconds):
        taken = seconds[row.label]
        times = [Number(taken[stage], 3) if stage in taken else "" for stage in stages]
        rows.append([names.row(row.name, row.variant), *times])
    head = columns(*map(names.word, ["method", *(STAGES[stage] for stage in stages)]))
    how = "Training is one fit alone, preprocessing included. Tuning shares work between methods."
    return Table(
        phrase("Time in seconds on ", names.subject([run])), head, rows, [how], name="times"
    )


def percent_sign(units: Sequence[Unit]) -> str:
    return " (%)" if any(unit.factor == 100 for unit in units) else ""


def _with_point(row: Row, names: Names) -> Words:
    name = names.row(row.name, row.variant)
    return phrase(name, f" {settings_text(row.point)}") if row.point else name


def _keyed(values: Any) -> Mapping[str, float]:
    if isinstance(values, dict):
        return values
    return {f"{place / (len(values) - 1):g}": value for place, value in enumerate(values)}


def _chosen(row: Row, names: Names) -> Words:
    repeats = row.tuned_runs or [row.tuned or {}]
    settings = []
    for key in repeats[0]:
        texts = [value_text(chosen.get(key)) for chosen in repeats]
        values = texts[0] if len(set(texts)) == 1 else " / ".join(texts)
        settings.append(phrase(names.parameter(key), f" {values}"))
    return joined(", ", settings)
