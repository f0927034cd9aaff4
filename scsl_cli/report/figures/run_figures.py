"""Every figure of a report. Datasets share those of curves, and have the others to themselves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scsl_cli.common.feedback import note
from scsl_cli.common.settings import row_label
from scsl_cli.config.presentation import TableSettings
from scsl_cli.report.figures import plots
from scsl_cli.report.figures.canvas import Canvas
from scsl_cli.report.figures.chart import CHANCE_KEY, Chart, Panel, Series
from scsl_cli.report.figures.curves import Charts, Rivals, merged
from scsl_cli.report.figures.illustration import Illustration, Subject
from scsl_cli.report.figures.plots import examples_figure
from scsl_cli.report.figures.sweep import sweep_illustration
from scsl_cli.report.material import ReportMaterial
from scsl_cli.report.naming import Names, apart_from
from scsl_cli.report.tables.table import Record
from scsl_cli.report.text import phrase
from scsl_cli.results.schema import AVERAGE, Results, Row
from scsl_cli.retrieval.metrics import PER_LABEL

MOST_LABELS_IN_CSV = 300


def illustrations(
    materials: Sequence[ReportMaterial], canvas: Canvas, names: Names, settings: TableSettings
) -> Iterator[Illustration]:
    _reserve_styles(canvas, [material.results for material in materials])
    every = [Charts(material, names, settings) for material in materials]
    by_name: dict[str, list[tuple[Results, Chart]]] = {}
    for charts in every:
        for chart in charts:
            by_name.setdefault(chart.name, []).append((charts.material.results, chart))
    for found in by_name.values():
        chart = found[0][1]
        if len(found) > 1:
            chart = merged([(names.dataset(run), own) for run, own in found])
        yield Subject([run for run, _ in found], names).drawn(canvas, chart)
    for charts in every:
        prefix = f"{charts.material.results.dataset.name}-" if len(every) > 1 else ""
        for drawn in _of_one_dataset(charts, canvas):
            yield replace(drawn, name=prefix + drawn.name)


def _reserve_styles(canvas: Canvas, runs: Sequence[Results]) -> None:
    """In the config's order, whichever figure is drawn first."""
    rows = [row for run in runs for row in run.results]
    canvas.keys.extend(dict.fromkeys(row.name for row in rows))
    known = {_key(row, run).lower() for run in runs for row in run.results}
    known |= {row.name.lower() for row in rows}
    if (ours := canvas.look.ours) and ours.lower() not in known:
        note(f"figures.ours: this report has no row {ours}, so none is highlighted")


def _key(row: Row, run: Results) -> str:
    return row_label(row.name, apart_from(row, run.conditions))


def _of_one_dataset(charts: Charts, canvas: Canvas) -> Iterator[Illustration]:
    material, names = charts.material, charts.names
    subject = Subject([material.results], names)
    if PER_LABEL in material.curves.metrics:
        for rivals in charts.rivals[-1:]:
            yield _per_label(charts, rivals, canvas, subject)
    if material.examples:
        row = next(row for row in material.results.finished if row.label == material.example_row)
        caption = phrase("What ", names.row(row.name, row.variant), " retrieves for random queries")
        yield subject.illustration("examples", examples_figure(material.examples), caption)
    for swept in material.sweeps:
        if swept.finished:
            yield sweep_illustration(canvas, swept, names)
    if material.label_correlation is not None and "label-correlation" in material.kinds:
        yield _label_correlation(material, canvas, subject)
    if material.seconds:
        yield _times(material, canvas, subject)


def _per_label(charts: Charts, rivals: Rivals, canvas: Canvas, subject: Subject) -> Illustration:
    chance = charts.material.curves.chance_metrics[PER_LABEL][AVERAGE]
    labels, hidden = sorted(chance, key=chance.get), list(rivals.conditions)
    series = [
        charts.series(
            row, hidden, labels, [row.values(PER_LABEL)[AVERAGE][name] for name in labels]
        )
        for row in rivals.rows
    ]
    series.append(
        Series(CHANCE_KEY, subject.names.word("chance"), labels, [chance[n] for n in labels])
    )
    most = plots.MOST_LABELS_SHOWN
    figure = plots.draw_per_label(
        canvas, [replace(s, x=s.x[-most:], y=s.y[-most:]) for s in series]
    )
    caption = rivals.caption("MAP by label", subject.names)
    remarks = ["It is averaged over the directions."]
    if len(labels) > most:
        remarks.append(f"Only the {most} labels with the highest chance level are shown.")
    records = Chart(PER_LABEL, caption, [Panel(AVERAGE, "label", "MAP", series)]).records()
    return subject.illustration(PER_LABEL, figure, caption, records, remarks)


def _label_correlation(material: ReportMaterial, canvas: Canvas, subject: Subject) -> Illustration:
    matrix, labels = material.label_correlation, material.label_names
    assert matrix is not None
    records: list[Record] = []
    if len(labels) <= MOST_LABELS_IN_CSV:
        records = [
            {"label": label, "other label": other, "correlation": value}
            for label, line in zip(labels, matrix.tolist(), strict=True)
            for other, value in zip(labels, line, strict=True)
        ]
    figure = plots.draw_label_correlation(canvas, matrix, labels)
    caption = "The label correlation matrix of the training items"
    return subject.illustration("label-correlation", figure, caption, records)


def _times(material: ReportMaterial, canvas: Canvas, subject: Subject) -> Illustration:
    run, seconds = material.results, material.seconds
    rows = [row for row in run.finished if row.label in seconds]
    named = [(_key(r, run), subject.names.row(r.name, r.variant), seconds[r.label]) for r in rows]
    records: list[Record] = [{"method": row.label, **seconds[row.label]} for row in rows]
    figure = plots.draw_times(canvas, named)
    return subject.illustration("times", figure, "Training and testing times", records)
