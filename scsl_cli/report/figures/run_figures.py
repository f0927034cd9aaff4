"""Every figure of a report. Datasets share those of curves, and have the others to themselves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import nan

from scsl_cli.common.errors import suggestion
from scsl_cli.common.settings import row_label
from scsl_cli.config.presentation import TableSettings
from scsl_cli.report.csv_rows import CsvRow
from scsl_cli.report.figure_request import FigureRequest
from scsl_cli.report.figures import plots
from scsl_cli.report.figures.canvas import Canvas
from scsl_cli.report.figures.chart import Chart, Panel
from scsl_cli.report.figures.curves import Rivals, RunCharts, merge_charts
from scsl_cli.report.figures.illustration import Captioner, Illustration
from scsl_cli.report.figures.sweep import sweep_illustration
from scsl_cli.report.material import ReportMaterial
from scsl_cli.report.naming import Names
from scsl_cli.report.reading import variant_without
from scsl_cli.report.space_map import SpaceMap
from scsl_cli.report.text import phrase
from scsl_cli.results.schema import AVERAGE, Results, Row
from scsl_cli.retrieval.metrics import PER_LABEL

MOST_LABELS_IN_CSV = 300


def illustrations(
    materials: Sequence[ReportMaterial], canvas: Canvas, names: Names, settings: TableSettings
) -> Iterator[Illustration]:
    """Draw each figure in turn: first the charts, merged over the datasets, and then the others.

    Raises InputError at the end if something that `figures` names has not been drawn.
    """
    _reserve_styles(canvas, [material.results for material in materials], materials[0].request)
    every = [RunCharts(material, names, settings) for material in materials]
    by_name: dict[str, list[tuple[Results, Chart]]] = {}
    kinds = set()
    for charts in every:
        for kind, chart in charts:
            kinds.add(kind)
            by_name.setdefault(chart.name, []).append((charts.material.results, chart))
    for found in by_name.values():
        chart = found[0][1]
        if len(found) > 1:
            chart = merge_charts([(names.dataset(run), own) for run, own in found])
        yield Captioner([run for run, _ in found], names).draw(canvas, chart)
    for charts in every:
        prefix = f"{charts.material.results.dataset.name}-" if len(every) > 1 else ""
        for kind, drawn in _dataset_illustrations(charts, canvas):
            kinds.add(kind)
            yield replace(drawn, name=prefix + drawn.name)
    for material in materials:
        material.request.require_drawn(kinds)


def _reserve_styles(canvas: Canvas, runs: Sequence[Results], request: FigureRequest) -> None:
    """Give the rows their styles in the config's order, whichever figure is drawn first."""
    rows = [row for run in runs for row in run.results]
    canvas.keys.extend(dict.fromkeys(row.name for row in rows))
    known = [*canvas.keys, *(_style_key(row, run) for run in runs for row in run.results)]
    if (ours := request.settings.ours) and ours.lower() not in map(str.lower, known):
        request.refuse("ours", f"there is no row {ours} to highlight", suggestion(ours, known))


def _style_key(row: Row, run: Results) -> str:
    return row_label(row.name, variant_without(row, run.conditions))


def _dataset_illustrations(charts: RunCharts, canvas: Canvas) -> Iterator[tuple[str, Illustration]]:
    """Draw the figures that a dataset has to itself and has material for, each after its kind."""
    material, names = charts.material, charts.names
    captioner = Captioner([material.results], names)
    if PER_LABEL in material.curves.metrics and charts.rivals:
        yield PER_LABEL, _per_label(charts, _last_of_each_row(charts.rivals), canvas, captioner)
    if material.examples:
        name = names.labelled(material.example_row, material.results)
        caption = phrase("What ", name, " retrieves for random queries")
        figure = plots.draw_examples(material.examples)
        yield "examples", captioner.caption("examples", figure, caption)
    if material.space_map:
        yield "t-sne", _space_map(material.space_map, material.results, canvas, captioner)
    for swept in material.sweeps:
        if swept.finished:
            yield "sweep", sweep_illustration(canvas, swept, names)
    if material.label_correlation:
        yield "label-correlation", _label_correlation(material, canvas, captioner)
    if any(stage in taken for taken in material.seconds.values() for stage in plots.DRAWN_STAGES):
        yield "times", _times(material, canvas, captioner)


def _last_of_each_row(groups: list[Rivals]) -> Rivals:
    """Return the last group of rivals, with the last variants of any row that it lacks."""
    last = {row.name: group for group in groups for row in group.rows}
    rows = [row for group in groups for row in group.rows if last[row.name] is group]
    return groups[-1] if rows == groups[-1].rows else Rivals({}, rows)


def _per_label(
    charts: RunCharts, rivals: Rivals, canvas: Canvas, captioner: Captioner
) -> Illustration:
    """Draw MAP by label, with the labels ordered by their chance level."""
    curves = charts.material.curves
    chance = curves.chance_metrics[PER_LABEL][AVERAGE]
    labels, hidden = sorted(chance, key=chance.get), list(rivals.conditions)

    def in_order(metric: dict[str, dict[str, float]]) -> list[float]:
        return [metric[AVERAGE].get(name, nan) for name in labels]  # a small gallery may lack one

    series = [
        charts.series(row, hidden, labels, in_order(row.values(PER_LABEL))) for row in rivals.rows
    ]
    if shared := curves.chance_for(rivals.rows):
        series += charts.chance(labels, in_order(shared[PER_LABEL]))
    most = plots.MOST_LABELS_SHOWN
    figure = plots.draw_per_label(
        canvas, [replace(s, x=s.x[-most:], y=s.y[-most:]) for s in series]
    )
    caption = rivals.caption("MAP by label", captioner.names)
    remarks = ["It is averaged over the directions.", *charts.failure_remarks]
    if len(labels) > most:
        remarks.append(f"Only the {most} labels with the highest chance level are shown.")
    csv_rows = Chart(PER_LABEL, caption, [Panel(AVERAGE, "label", "MAP", series)]).csv_rows()
    return captioner.caption(PER_LABEL, figure, caption, csv_rows, remarks)


def _label_correlation(
    material: ReportMaterial, canvas: Canvas, captioner: Captioner
) -> Illustration:
    assert material.label_correlation
    (owner, matrix), labels = material.label_correlation, material.label_names
    csv_rows: list[CsvRow] = []
    if len(labels) <= MOST_LABELS_IN_CSV:
        csv_rows = [
            {"label": label, "other label": other, "correlation": value}
            for label, line in zip(labels, matrix.tolist(), strict=True)
            for other, value in zip(labels, line, strict=True)
        ]
    figure = plots.draw_label_correlation(canvas, matrix, labels)
    name = captioner.names.labelled(owner, material.results)
    caption = phrase("The label correlation matrix that ", name, " takes from the training items")
    remark = (
        "It is a Gaussian kernel between the labels, divided by the roots of its row and column "
        "sums. So each row sums to about 1, and the diagonal lies below 1."
    )
    return captioner.caption("label-correlation", figure, caption, csv_rows, [remark])


def _space_map(space: SpaceMap, run: Results, canvas: Canvas, captioner: Captioner) -> Illustration:
    csv_rows: list[CsvRow] = [
        {"id": item, "view": view, "label": label, "x": x, "y": y}
        for item, view, label, (x, y) in zip(
            space.ids, space.views, space.labels, space.points.tolist(), strict=True
        )
    ]
    caption = phrase("The shared space of ", captioner.names.labelled(space.row, run))
    remarks = [f"A t-SNE map of {len(set(space.ids)):,} test items, embedded as queries."]
    if run.dataset.labels:
        remarks.append("Each has the colour of its rarest label.")
    return captioner.caption(
        "t-sne", plots.draw_space_map(canvas, space), caption, csv_rows, remarks
    )


def _times(material: ReportMaterial, canvas: Canvas, captioner: Captioner) -> Illustration:
    run, seconds = material.results, material.seconds
    rows = [row for row in run.finished if row.label in seconds]
    named = [
        (_style_key(r, run), captioner.names.row(r.name, r.variant), seconds[r.label]) for r in rows
    ]
    csv_rows: list[CsvRow] = [{"method": row.label, **seconds[row.label]} for row in rows]
    figure = plots.draw_times(canvas, named)
    return captioner.caption("times", figure, "Training and testing times", csv_rows)
