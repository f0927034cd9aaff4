"""How figures look: their size, their type, and one style for each row."""

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.config.presentation import FigureSettings
from scsl_cli.report.text import Math, Words, ems, parts_of, printed

COLUMN_INCHES, PAGE_INCHES = 3.48, 7.14  # IEEE's, rounded down
DOTS_PER_INCH = 300
FALLBACK_FONT = "DejaVu Sans"  # it comes with matplotlib
# From Okabe and Ito's and Paul Tol's palettes for colour-blind readers. After ten rows the colours
# come again, with other markers that are hollow, and other lines.
COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9",
    "#882255", "#999933", "#332288", "#44AA99", "#000000",
)  # fmt: skip
MARKERS = "os^Dv<>PXphd"
LINES = ("-", "--", "-.")
OURS = {
    "color": "#D5200B",
    "marker": "*",
    "markersize": 6,
    "linewidth": 1.6,
    "linestyle": "-",
    "zorder": 5,
}
CHANCE_KEY = ""  # no row has this name
CHANCE = {"color": "#777777", "marker": "", "linestyle": ":"}


@dataclass(frozen=True)
class Canvas:
    """Makes the figures of one report.

    Attributes:
        keys: The rows that have a style so far. Each keeps its own in every figure.
        formulas: The texts that are set as mathematics. In all others, a $ is a dollar sign.
    """

    settings: FigureSettings
    keys: list[str] = field(default_factory=list)
    formulas: set[str] = field(default_factory=set)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Apply the settings to matplotlib. Figures must be drawn and saved inside this block."""
        subsetter = logging.getLogger("fontTools")  # it warns of tables that it drops from a font
        level = subsetter.level
        subsetter.setLevel(logging.ERROR)
        try:
            with matplotlib.rc_context(self._rc_params()), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")  # `files` says it once
                warnings.filterwarnings("ignore", "constrained_layout not applied")
                yield
        finally:
            subsetter.setLevel(level)

    def style(self, key: str) -> dict[str, Any]:
        """Return the colour, marker and line of a row, as keywords for `plot`."""
        if key == CHANCE_KEY:
            return dict(CHANCE)
        ours = (self.settings.ours or "").lower()
        if key.lower() == ours:
            return dict(OURS)
        if key not in self.keys:
            self.keys.append(key)
        index = self.keys.index(key)
        if ours and key.lower().startswith(f"{ours}@"):  # its variants differ in their markers
            return OURS | {"marker": MARKERS[index % len(MARKERS)], "markersize": 4}
        cycle = index // len(COLOURS)
        return {
            "color": COLOURS[index % len(COLOURS)],
            "marker": MARKERS[index % len(MARKERS)],
            "markerfacecolor": "white" if cycle % 2 else COLOURS[index % len(COLOURS)],
            "linestyle": LINES[cycle % len(LINES)],
        }

    def text(self, words: Words) -> str:
        """Return the words as matplotlib takes them, with any mathematics that it can set."""
        parts = parts_of(words)
        if not any(isinstance(part, Math) for part in parts):
            return printed(words)
        pieces = (
            f"${p.source}$" if isinstance(p, Math) else str(p).replace("$", r"\$") for p in parts
        )
        formula = "".join(pieces)
        try:
            MathTextParser("path").parse(formula)
        except ValueError:  # matplotlib knows only a part of LaTeX
            return printed(words)
        self.formulas.add(formula)
        return formula

    def panels(
        self, count: int, height: float | None = None, most_in_column: int = 2
    ) -> tuple[Figure, list[Axes]]:
        """Return a new figure and its axes, side by side in as many lines as they need.

        `height` is a line's, in inches. With more than `most_in_column` panels, a figure of
        automatic width takes the page's.
        """
        is_wide = self.settings.width == "page" or (
            self.settings.width == "auto" and count > most_in_column
        )
        lines = ceil(count / (2 * most_in_column if is_wide else most_in_column))
        across = ceil(count / lines)
        size = PAGE_INCHES if is_wide else COLUMN_INCHES, lines * (height or self.settings.height)
        figure = Figure(figsize=size, layout="constrained")
        return figure, [figure.add_subplot(lines, across, index + 1) for index in range(count)]

    def add_legend(self, figure: Figure, styles: Sequence[tuple[Words, dict[str, Any]]]) -> None:
        """Add a legend below the panels. The figure grows, so that they keep their size."""
        size = self.settings.font_size - 1
        entry_inches = (max(ems(name) for name, _ in styles) * 0.95 + 3) * size / 72
        lines = ceil(len(styles) / max(1, int(figure.get_figwidth() / entry_inches)))
        figure.set_figheight(figure.get_figheight() + (lines * 1.3 + 0.6) * size / 72)
        handles = [Line2D([], [], **style) for _, style in styles]
        labels = [self.text(name) for name, _ in styles]
        columns = ceil(len(styles) / lines)
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)

    def files(self, figure: Figure, stamp: str = "") -> dict[str, bytes]:
        """Return a figure as PDF and PNG, by suffix, with any stamp in its top right corner."""
        if stamp:
            figure.set_figheight(figure.get_figheight() + 0.1)
            figure.suptitle(stamp, x=0.995, ha="right", fontsize=5.5, color="#666666")
        texts = figure.findobj(Text)
        _note_missing_characters("".join(text.get_text() for text in texts))
        for text in texts:
            text.set_parse_math(text.get_text() in self.formulas)
        pdf = _saved(figure, "pdf", {"CreationDate": None})
        figure.set_layout_engine("none")  # the PDF has settled it
        return {"pdf": pdf, "png": _saved(figure, "png", {})}

    def _rc_params(self) -> dict[Any, Any]:
        size = self.settings.font_size
        return {
            "font.family": _font_families(self.settings.font),
            "font.size": size,
            "mathtext.fontset": "stix",
            "text.parse_math": False,
            "text.usetex": False,
            "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
            "axes.titlesize": size,
            "axes.titlepad": 3,
            "axes.labelpad": 2,
            "axes.linewidth": 0.6,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.formatter.useoffset": False,
            "grid.color": "#e6e6e6",
            "grid.linewidth": 0.5,
            "lines.linewidth": 0.9,
            "lines.markersize": 3,
            "lines.markeredgewidth": 0.6,
            "legend.fontsize": size - 1,
            "legend.frameon": False,
            "legend.borderpad": 0,
            "legend.columnspacing": 0.9,
            "legend.handlelength": 1.8,
            "legend.handletextpad": 0.3,
            "legend.labelspacing": 0.3,
            **{f"{axis}tick.labelsize": size - 1 for axis in "xy"},
            **{f"{axis}tick.major.{key}": 2 for axis in "xy" for key in ("size", "pad")},
        }


def _saved(figure: Figure, kind: str, metadata: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=DOTS_PER_INCH, metadata=metadata)
    return buffer.getvalue()


def _font_families(wanted: str) -> list[str]:
    """Return `font.family`: the wanted font, and a fallback for the characters that it lacks."""
    if wanted in font_manager.get_font_names():
        return [wanted, FALLBACK_FONT]
    hint = suggestion(wanted, sorted(font_manager.get_font_names()))
    raise InputError(
        f"figures.font: matplotlib does not know {wanted}. {hint} "
        f"If the font is newly installed, delete fontlist*.json in {matplotlib.get_cachedir()}."
    )


def _note_missing_characters(text: str) -> None:
    """Note the characters that no font of `font.family` can draw."""
    fonts = [
        font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[name])))
        for name in matplotlib.rcParams["font.family"]
    ]
    missing = [
        character
        for character in sorted(set(filter(str.isprintable, text)))
        if not any(font.get_char_index(ord(character)) for font in fonts)
    ]
    if missing:
        note(
            f"the figures show boxes for {' '.join(missing[:5])}, which their font lacks. Set "
            "figures.font to an installed font that has them, such as one of the Noto fonts."
        )
