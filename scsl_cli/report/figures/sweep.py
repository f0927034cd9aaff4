"""A sweep as a figure: curves for one parameter, a heat map for two."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import nan
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from scsl_cli.common.feedback import note
from scsl_cli.common.files import replacing
from scsl_cli.common.settings import value_text
from scsl_cli.config.schema import Config
from scsl_cli.report.csv_rows import scalar_rows
from scsl_cli.report.figures.canvas import OURS, Canvas
from scsl_cli.report.figures.chart import Chart, Panel, Series
from scsl_cli.report.figures.illustration import Captioner, Illustration
from scsl_cli.report.figures.plots import draw_heat_map
from scsl_cli.report.naming import Names, metric_title, scored_on
from scsl_cli.report.reading import single_directions
from scsl_cli.report.text import Phrase, listed, phrase
from scsl_cli.results.schema import AVERAGE, Results, Row, SweepSummary

DIRECTION_LINES = ("--", "-.", ":")


def save_sweep_figure(
    results: Results, row_names: Sequence[str], config: Config, folder: Path
) -> None:
    """Write a sweep's figure into a folder as PDF and PNG, if any of its points finished.

    `row_names` are all the config's rows, so that each has the style that the report gives it.
    """
    if not (results.sweep and results.finished):
        return
    canvas = Canvas(config.figures, list(row_names))
    with canvas.in_use():
        drawn = sweep_illustration(canvas, results, Names([results], config.table.names))
        files = canvas.files(drawn.figure, drawn.stamp)
    for suffix, content in files.items():
        with replacing(folder / f"{results.sweep.name}.{suffix}") as temporary:
            temporary.write_bytes(content)
    note(f"saved the figure as {folder / results.sweep.name}.png and .pdf")


def sweep_illustration(canvas: Canvas, results: Results, names: Names) -> Illustration:
    """Draw a sweep that has a finished point, and return it with its caption and numbers."""
    sweep, captioner = results.sweep, Captioner([results], names)
    assert sweep is not None
    name = f"sweep-{sweep.name}"
    caption = phrase("Sensitivity to ", listed(map(names.parameter, sweep.values)))
    remarks = [f"Scored on {scored_on(results)}."]
    if len(sweep.values) == 1:
        return captioner.draw(
            canvas, Chart(name, caption, [_curves(results, sweep, names)], remarks)
        )
    figure = _heat_maps(canvas, results, sweep, names)
    csv_rows = scalar_rows([results], [sweep.metric])
    if sweep.best:
        remarks.append("The best is framed.")
    return captioner.caption(name, figure, caption, csv_rows, remarks)


def _points_by_row(results: Results) -> list[list[Row]]:
    """Return all the swept points of each row or variant that has a finished one."""
    labels = dict.fromkeys(row.label for row in results.finished)
    return [[row for row in results.results if row.label == label] for label in labels]


def _best_index(rows: list[Row], sweep: SweepSummary) -> int | None:
    best = sweep.best.get(rows[0].label)
    return None if best is None else [row.point for row in rows].index(best)


def _curves(results: Results, sweep: SweepSummary, names: Names) -> Panel:
    """Return the panel of a sweep of one parameter. A lone row also shows its directions."""
    ((parameter, values),) = sweep.values.items()
    x = [value if isinstance(value, int | float) else value_text(value) for value in values]
    by_row, directions = _points_by_row(results), single_directions(results, sweep.metric)

    def curve(rows: list[Row], direction: str) -> Series:
        y = [row.values(sweep.metric).get(direction, nan) for row in rows]
        spread = [row.spread(sweep.metric).get(direction, 0) for row in rows]
        name = names.row(rows[0].name, rows[0].variant)
        return Series(rows[0].label, name, x, y, spread if any(spread) else None)

    def direction_curves(rows: list[Row]) -> Iterator[Series]:
        for direction, line in zip(directions, DIRECTION_LINES, strict=False):
            style = {"linestyle": line, "marker": "", "linewidth": 0.7}
            yield replace(curve(rows, direction), name=names.direction(direction), style=style)

    series = [replace(curve(rows, AVERAGE), best=_best_index(rows, sweep)) for rows in by_row]
    if len(by_row) == 1 and len(directions) <= len(DIRECTION_LINES) and sweep.metric != "rsum":
        name = series[0].name
        average = Phrase(str(name), phrase(name, f", {AVERAGE}").parts)
        series = [replace(series[0], name=average), *direction_curves(by_row[0])]
    return Panel("", names.parameter(parameter), _axis_title(results, sweep), series, "even")


def _heat_maps(canvas: Canvas, results: Results, sweep: SweepSummary, names: Names) -> Figure:
    """Draw a sweep of two parameters as a heat map for each row, with any best point framed."""
    (down, down_values), (across, across_values) = sweep.values.items()
    by_row = _points_by_row(results)
    figure, stack = canvas.panels(len(by_row), 2.6, most_in_column=1)
    for axes, rows in zip(stack, by_row, strict=True):
        means = [row.values(sweep.metric).get(AVERAGE, nan) for row in rows]
        grid = np.reshape(means, (len(down_values), len(across_values)))
        image = draw_heat_map(axes, grid, 3 if np.nanmax(grid) <= 1 else 1, inches=2.4)
        if (best := _best_index(rows, sweep)) is not None:
            line, column = divmod(best, len(across_values))
            frame = Rectangle(
                (column - 0.5, line - 0.5), 1, 1, fill=False, linewidth=1.5, clip_on=False
            )
            frame.set_edgecolor(str(OURS["color"]))
            axes.add_patch(frame)
        axes.invert_yaxis()
        axes.set_xticks(
            range(len(across_values)), list(map(value_text, across_values)), rotation=45
        )
        axes.set_yticks(range(len(down_values)), list(map(value_text, down_values)))
        axes.set_xlabel(canvas.text(names.parameter(across)))
        axes.set_ylabel(canvas.text(names.parameter(down)))
        if len(by_row) > 1:
            axes.set_title(canvas.text(names.row(rows[0].name, rows[0].variant)))
        figure.colorbar(image, ax=axes, label=_axis_title(results, sweep))
    return figure


def _axis_title(results: Results, sweep: SweepSummary) -> str:
    title = metric_title(sweep.metric, [results])
    on_folds = ", cross-validated" if sweep.on == "folds" else ""
    return f"{title}{on_folds}"
