"""How figures look: column width, and one colour and marker for each method."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scsl_cli.common.files import replacing

COLUMN_INCHES = 3.4
DOTS_PER_INCH = 300
# From Okabe and Ito's and Paul Tol's palettes for colour-blind readers. The two lengths share no
# factor, so pairs do not repeat, and markers alone tell thirteen methods apart.
COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#882255",
    "#999933", "#332288", "#44AA99", "#000000", "#D55E00",
)  # fmt: skip
MARKERS = "os^Dv<>PXph*d"
CHANCE: dict[str, Any] = {"color": "#777777", "linestyle": ":", "label": "chance"}

_SETTINGS: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "legend.fontsize": 7,
    "figure.titlesize": 7.5,
    "lines.linewidth": 0.9,
    "lines.markersize": 3.2,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "text.parse_math": False,  # a $ in a label is a dollar sign
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


@contextmanager
def print_style() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def method_style(name: str, every_name: Sequence[str]) -> dict[str, Any]:
    place = [*every_name, name].index(name)
    return {
        "color": COLOURS[place % len(COLOURS)],
        "marker": MARKERS[place % len(MARKERS)],
        "label": name,
    }


def panels(count: int, height: float, title: str = "") -> tuple[Figure, list[Axes]]:
    """Stacked, one column wide."""
    figure = Figure(figsize=(COLUMN_INCHES, height * count + 0.3), layout="constrained")
    if title:
        figure.suptitle(title, wrap=True)
    return figure, list(np.ravel(figure.subplots(count, 1)))


def add_legend(figure: Figure, axes: Axes) -> None:
    """Below the panels, which keep their height however many methods there are."""
    lines = {str(line.get_label()): line for line in axes.get_lines()}
    per_row = max(1, min(4, 36 // max(map(len, lines))))
    figure.set_figheight(figure.get_figheight() + 0.15 * -(-len(lines) // per_row))
    options: dict[str, Any] = {"frameon": False, "columnspacing": 1.0, "handletextpad": 0.4}
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=per_row, **options)


def save_figure(figure: Figure, stem: Path) -> Path:
    """As PDF and PNG. Returns the PNG's path."""
    for kind in ("pdf", "png"):
        with replacing(path := stem.with_name(f"{stem.name}.{kind}")) as temporary:
            figure.savefig(temporary, format=kind, dpi=DOTS_PER_INCH)
    return path
