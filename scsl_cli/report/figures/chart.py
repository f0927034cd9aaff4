"""A figure of curves as plain data, and the drawing and the CSV that are made from it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from scsl_cli.common.settings import value_text
from scsl_cli.report.csv_rows import CsvRow
from scsl_cli.report.figures.canvas import CHANCE_KEY, Canvas
from scsl_cli.report.text import Words

MOST_MARKERS = 15  # on one curve
BEST: dict[str, Any] = {
    "marker": "o",
    "markersize": 8,
    "fillstyle": "none",
    "color": "black",
    "linestyle": "",
}
PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:g}")

Spacing = Literal["linear", "log", "even", "whole", "whole-log"]


@dataclass(frozen=True)
class Series:
    """One curve.

    Attributes:
        key: Decides its colour and marker, in every figure alike.
        style: Keywords for `plot` that override those.
        spread: The standard deviation over the repeats, at each point.
        best: The index of a point to ring.
    """

    key: str
    name: Words
    x: Sequence[Any]
    y: Sequence[float]
    spread: Sequence[float] | None = None
    style: Mapping[str, Any] = field(default_factory=dict)
    best: int | None = None


@dataclass(frozen=True)
class Panel:
    """One pair of axes, with its curves.

    Attributes:
        spacing: That of the x values. `even` suits powers, zeros and words alike, and `whole`
            suits counts.
    """

    title: Words
    x_label: Words
    y_label: Words
    series: list[Series]
    spacing: Spacing = "linear"


@dataclass(frozen=True)
class Chart:
    """A figure of one or more panels.

    Attributes:
        name: The stem of its files' names.
        caption: It has no full stop, since the datasets' names follow, and then the `remarks`.
    """

    name: str
    caption: Words
    panels: list[Panel]
    remarks: Sequence[Words] = ()
    has_legend: bool = True

    def csv_rows(self) -> Iterator[CsvRow]:
        """Yield a CSV row for each point of each curve."""
        for panel in self.panels:
            for series in panel.series:
                where: CsvRow = {"panel": str(panel.title), "method": str(series.name)}
                for index, (x, y) in enumerate(zip(series.x, series.y, strict=True)):
                    spread: CsvRow = {"std": series.spread[index]} if series.spread else {}
                    yield where | {str(panel.x_label): x, str(panel.y_label): y} | spread


def draw_chart(canvas: Canvas, chart: Chart) -> Figure:
    """Draw a chart's panels, with one legend below them."""
    figure, stack = canvas.panels(len(chart.panels))
    for axes, panel in zip(stack, chart.panels, strict=True):
        _draw_panel(canvas, axes, panel)
    if len({str(panel.y_label) for panel in chart.panels}) == 1:
        for axes in stack:
            if (cell := axes.get_subplotspec()) and not cell.is_first_col():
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
    return canvas.style(series.key) | dict(series.style)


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
        labels = list(map(value_text, ticks))
        is_crowded = len(labels) * max(map(len, labels)) > 50
        axes.set_xticks(range(len(labels)), labels, rotation=45 if is_crowded else 0)
    elif panel.spacing == "log":
        axes.set_xscale("log")
        axes.set_xticks(ticks, list(map(value_text, ticks)))
        axes.xaxis.set_minor_locator(NullLocator())
    elif panel.spacing == "whole-log":
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)
        axes.xaxis.set_major_formatter(PLAIN_NUMBERS)
    else:
        locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=panel.spacing == "whole")
        axes.xaxis.set_major_locator(locator)
