"""Retrieval examples: a row of thumbnails for each query, with hits and misses marked."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import ImageOps

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.datasets.encoders.networks import open_image
from scsl_cli.report.material import Example
from scsl_cli.report.style import PAGE_INCHES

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
