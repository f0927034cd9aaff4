"""The figures that are not curves: dot plots, heat maps, scatter plots and retrieval examples."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import NullLocator
from PIL import ImageOps

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.datasets.encoders.networks import open_image
from scsl_cli.report.figures.canvas import CHANCE_KEY, COLOURS, PAGE_INCHES, Canvas
from scsl_cli.report.figures.chart import PLAIN_NUMBERS, Series
from scsl_cli.report.material import Example
from scsl_cli.report.reading import STAGES
from scsl_cli.report.space_map import SpaceMap
from scsl_cli.report.text import Words

MOST_LABELS_SHOWN = 40
SMALLEST_DIGITS = 4  # points
LONGEST_LABEL = 30
DRAWN_STAGES = ("fit", "rank")
VIEW_MARKERS = "o+^x*D"
OTHERS = "#BBBBBB"
THUMBNAIL = (200, 200)
MARKS = {True: ("✓ hit", "#0072B2", "-"), False: ("✗ miss", "#D55E00", "--")}


def draw_per_label(canvas: Canvas, series: Sequence[Series]) -> Figure:
    """Draw a dot plot of MAP by label. Every series has the same labels as its x values."""
    labels = [_shortened(label) for label in series[0].x]
    figure, (axes,) = canvas.panels(1, 0.5 + 0.2 * max(len(labels), 5))
    positions = np.arange(len(labels))
    styles = []
    for one, shift in zip(series, np.linspace(0.35, -0.35, len(series) + 2)[1:-1], strict=True):
        style = canvas.style(one.key)
        style["linestyle"] = ""
        if one.key == CHANCE_KEY:
            style.update(marker="|", markersize=8, markeredgewidth=1)
        axes.plot(one.y, positions + (0 if one.key == CHANCE_KEY else shift), **style)
        styles.append((one.name, style))
    axes.set_yticks(positions, labels)
    axes.set(xlabel="MAP of the queries with the label", ylim=(-0.6, len(labels) - 0.4))
    canvas.add_legend(figure, styles)
    return figure


def draw_label_correlation(canvas: Canvas, matrix: Matrix, labels: Sequence[str]) -> Figure:
    """Draw the label correlation matrix as a heat map."""
    figure, (axes,) = canvas.panels(1, 3.0)
    image = draw_heat_map(axes, matrix, 2, inches=2.4)
    if len(labels) <= MOST_LABELS_SHOWN:
        size, shown = min(7, 150 / len(labels)), list(map(_shortened, labels))
        axes.set_xticks(range(len(labels)), shown, rotation=90, fontsize=size)
        axes.set_yticks(range(len(labels)), shown, fontsize=size)
    figure.colorbar(image, ax=axes, label="label correlation, normalised", shrink=0.7)
    return figure


def draw_heat_map(axes: Axes, values: Matrix, digits: int, inches: float) -> AxesImage:
    """Draw a heat map, with each cell's value if that is legible at so many inches wide."""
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
    """Draw a dot plot of training and testing times, on a log scale.

    Each row is its key of style, its name, and its seconds by stage.
    """
    stages = [stage for stage in DRAWN_STAGES if any(stage in taken for *_, taken in rows)]
    figure, stack = canvas.panels(len(stages), 0.5 + 0.13 * len(rows))
    for axes, stage in zip(stack, stages, strict=True):
        times = {i: max(taken[stage], 1e-3) for i, (*_, taken) in enumerate(rows) if stage in taken}
        for position, seconds in times.items():
            axes.plot(seconds, position, **canvas.style(rows[position][0]))
        low = np.floor(np.log10(min(times.values()) / 1.2))
        high = np.ceil(np.log10(max(times.values()) * 1.2))
        axes.set(xscale="log", xlim=(10**low, 10**high), xlabel=f"{STAGES[stage]} time (s)")
        labels = [canvas.text(row[1]) if axes is stack[0] else "" for row in rows]
        axes.set_yticks(range(len(rows)), labels)
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.xaxis.set_major_formatter(PLAIN_NUMBERS)
        axes.xaxis.set_minor_locator(NullLocator())
    return figure


def draw_space_map(canvas: Canvas, space: SpaceMap) -> Figure:
    """Draw a scatter plot with a marker for each view, and a colour for each common label.

    Without labels, each view has a colour.
    """
    figure, (axes,) = canvas.panels(1, 3.3)
    views = list(dict.fromkeys(space.views))
    common = [label for label, _ in Counter(filter(None, space.labels)).most_common(len(COLOURS))]
    colours = dict(zip(common or views, COLOURS, strict=False))
    of_point = np.array(
        [colours.get(key, OTHERS) for key in (space.labels if common else space.views)]
    )
    entries: list[tuple[Words, str, str]] = []
    for view, marker in zip(views, cycle(VIEW_MARKERS)):
        own = np.array(space.views) == view
        x, y = space.points[own].T
        axes.scatter(x, y, s=7, c=of_point[own], marker=marker, linewidths=0.4, alpha=0.8)
        entries.append((view, marker, "black" if common else colours.get(view, OTHERS)))
    entries += [(_shortened(label), "s", colours[label]) for label in common]
    if common and OTHERS in of_point:
        entries.append(("other labels", "s", OTHERS))
    axes.set(xticks=[], yticks=[], aspect="equal", adjustable="datalim")
    styles = [(name, {"marker": m, "color": c, "linestyle": ""}) for name, m, c in entries]
    canvas.add_legend(figure, styles)
    return figure


def _shortened(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1]}…"


def draw_examples(examples: Sequence[Example]) -> Figure:
    """Draw a line of thumbnails for each query, with its hits and misses marked."""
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
    """Draw an item's picture, or else its text, in a frame with a heading, colour and line."""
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
