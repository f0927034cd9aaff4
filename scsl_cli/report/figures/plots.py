"""Drawing charts, heat maps and dot plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from PIL import ImageOps

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import value_text
from scsl_cli.datasets.encoders.networks import open_image
from scsl_cli.report.figures.canvas import PAGE_INCHES, Canvas
from scsl_cli.report.figures.chart import CHANCE_KEY, Chart, Panel, Series
from scsl_cli.report.material import Example
from scsl_cli.report.text import Words

MOST_LABELS_SHOWN = 40
MOST_MARKERS = 15  # on one curve
SMALLEST_DIGITS = 4  # points
LONGEST_LABEL = 30
BEST: dict[str, Any] = {
    "marker": "o",
    "markersize": 8,
    "fillstyle": "none",
    "color": "black",
    "linestyle": "",
}
_PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:g}")


def draw_chart(canvas: Canvas, chart: Chart) -> Figure:
    figure, stack = canvas.panels(len(chart.panels))
    for axes, panel in zip(stack, chart.panels, strict=True):
        _draw_panel(canvas, axes, panel)
    if len({str(panel.y_label) for panel in chart.panels}) == 1:
        for axes in stack:
            if (place := axes.get_subplotspec()) and not place.is_first_col():
                axes.set_ylabel("")
    every = [series for panel in chart.panels for series in panel.series]
    every.sort(key=lambda series: series.key == CHANCE_KEY)
    styles = {series.name: _style(canvas, series) for series in every}
    if any(series.best is not None for series in every):
        styles["best"] = BEST
    if chart.has_legend:
        canvas.add_legend(figure, list(styles.items()))
    return figure


def _style(canvas: Canvas, series: Series) -> dict[str, Any]:
    return canvas.style(series.key) | dict(series.look)


def _draw_panel(canvas: Canvas, axes: Axes, panel: Panel) -> None:
    ticks = list(dict.fromkeys(x for series in panel.series for x in series.x))
    for series in panel.series:
        x = list(map(ticks.index, series.x)) if panel.spacing == "even" else series.x
        style = _style(canvas, series)
        marker_gap = 1 / MOST_MARKERS if len(x) > MOST_MARKERS else None  # of the diagonal
        axes.plot(x, series.y, markevery=marker_gap, **style)
        if series.spread:
            bars = {"ecolor": style["color"], "elinewidth": 0.5, "capsize": 1.2, "capthick": 0.5}
            axes.errorbar(x, series.y, series.spread, fmt="none", **bars)
        if series.best is not None:
            axes.plot(x[series.best], series.y[series.best], zorder=6, **BEST)
            axes.margins(y=0.12)
    axes.set_title(canvas.text(panel.title))
    axes.set(xlabel=canvas.text(panel.x_label), ylabel=canvas.text(panel.y_label))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if panel.spacing == "even":
        _set_ticks(axes, list(map(value_text, ticks)))
    elif panel.spacing == "log":
        axes.set_xscale("log")
        axes.set_xticks(ticks, list(map(value_text, ticks)))
        axes.xaxis.set_minor_locator(NullLocator())
    elif panel.spacing == "whole-log":
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)
        axes.xaxis.set_major_formatter(_PLAIN_NUMBERS)
    else:
        locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=panel.spacing == "whole")
        axes.xaxis.set_major_locator(locator)


def _set_ticks(axes: Axes, labels: list[str]) -> None:
    is_crowded = len(labels) * max(map(len, labels)) > 50
    axes.set_xticks(range(len(labels)), labels, rotation=45 if is_crowded else 0)


def draw_per_label(canvas: Canvas, series: Sequence[Series]) -> Figure:
    """Each series has the same labels as its x values."""
    labels = [_cut(label) for label in series[0].x]
    figure, (axes,) = canvas.panels(1, 0.5 + 0.2 * max(len(labels), 5))
    places = np.arange(len(labels))
    styles = []
    for one, shift in zip(series, np.linspace(0.35, -0.35, len(series) + 2)[1:-1], strict=True):
        style = canvas.style(one.key)
        style["linestyle"] = ""
        if one.key == CHANCE_KEY:
            style.update(marker="|", markersize=8, markeredgewidth=1)
        axes.plot(one.y, places + (0 if one.key == CHANCE_KEY else shift), **style)
        styles.append((one.name, style))
    axes.set_yticks(places, labels)
    axes.set(xlabel="MAP of the queries with the label", ylim=(-0.6, len(labels) - 0.4))
    canvas.add_legend(figure, styles)
    return figure


def draw_label_correlation(canvas: Canvas, matrix: Matrix, labels: Sequence[str]) -> Figure:
    figure, (axes,) = canvas.panels(1, 3.0)
    image = draw_heat_map(axes, matrix, 2, inches=2.4)
    if len(labels) <= MOST_LABELS_SHOWN:
        size, shown = min(7, 150 / len(labels)), list(map(_cut, labels))
        axes.set_xticks(range(len(labels)), shown, rotation=90, fontsize=size)
        axes.set_yticks(range(len(labels)), shown, fontsize=size)
    figure.colorbar(image, ax=axes, label="label correlation", shrink=0.7)
    return figure


def draw_heat_map(axes: Axes, values: Matrix, digits: int, inches: float) -> AxesImage:
    """Each cell has its value, if that can be read on a map so many inches wide."""
    image = axes.imshow(values, cmap="cividis", aspect="auto", interpolation="none")
    axes.grid(False)
    longest = len(f"{np.nanmax(np.abs(values)):.{digits}f}")
    size = min(6.5, 72 * inches / max(values.shape) / (0.55 * longest))
    if size < SMALLEST_DIGITS:
        return image
    dark_below = np.nanmin(values) + 0.55 * (np.nanmax(values) - np.nanmin(values))
    for (down, across), value in np.ndenumerate(values):
        colour = "white" if value <= dark_below else "black"
        text = "failed" if np.isnan(value) else f"{value:z.{digits}f}"
        axes.text(across, down, text, ha="center", va="center", color=colour, fontsize=size)
    return image


def draw_times(canvas: Canvas, rows: Sequence[tuple[str, Words, Mapping[str, float]]]) -> Figure:
    """From each row's key of style, its name, and the seconds of the stages that it has."""
    stages = {"fit": "training", "rank": "testing"}
    stages = {key: name for key, name in stages.items() if any(key in row[2] for row in rows)}
    figure, stack = canvas.panels(len(stages), 0.5 + 0.13 * len(rows))
    for axes, (stage, name) in zip(stack, stages.items(), strict=True):
        times = {p: max(taken[stage], 1e-3) for p, (*_, taken) in enumerate(rows) if stage in taken}
        for place, seconds in times.items():
            axes.plot(seconds, place, **canvas.style(rows[place][0]))
        low = np.floor(np.log10(min(times.values()) / 1.2))
        high = np.ceil(np.log10(max(times.values()) * 1.2))
        axes.set(xscale="log", xlim=(10**low, 10**high), xlabel=f"{name} time (s)")
        labels = [canvas.text(row[1]) if axes is stack[0] else "" for row in rows]
        axes.set_yticks(range(len(rows)), labels)
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.xaxis.set_major_formatter(_PLAIN_NUMBERS)
        axes.xaxis.set_minor_locator(NullLocator())
    return figure


def _cut(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1]}…"


THUMBNAIL = (200, 200)
MARKS = {True: ("✓ hit", "#0072B2", "-"), False: ("✗ miss", "#D55E00", "--")}


def examples_figure(examples: Sequence[Example]) -> Figure:
    across = 1 + max(len(example.hits) for example in examples)
    figure = Figure(figsize=(PAGE_INCHES, 1.25 * len(examples)), layout="constrained")
    grid = figure.subplots(len(examples), across, squeeze=False)
    for (first, *others), example in zip(grid, examples, strict=True):
        _draw_item(first, example.image, example.text, example.labels, ("query", "black", "-"))
        for axes, hit in zip(others, example.hits, strict=False):
            # An image query retrieves texts, shown as such where the dataset has them.
            image = None if example.image and hit.text is not None else hit.image
            _draw_item(axes, image, hit.text or "", hit.labels, MARKS[bool(hit.relevant)])
    return figure


def _draw_item(
    axes: Axes, image: str | None, text: str, labels: list[str], mark: tuple[str, str, str]
) -> None:
    heading, colour, line = mark
    axes.set(xticks=[], yticks=[], box_aspect=1)
    axes.set_title(heading, color=colour, fontsize=7, pad=3)
    axes.set_xlabel(
        fill(", ".join(labels), 21, max_lines=2, placeholder="…"), fontsize=6.5, labelpad=2
    )
    axes.spines[:].set(visible=True, color=colour, linestyle=line, linewidth=1.5)
    if image:
        try:
            axes.imshow(np.asarray(ImageOps.fit(open_image(Path(image)), THUMBNAIL)))
            return
        except InputError as error:
            note(str(error))
            text = "image missing"
    wrapped = fill(text, 16, max_lines=7, placeholder="…")
    axes.text(0.5, 0.5, wrapped, ha="center", va="center", fontsize=6.5, transform=axes.transAxes)
