"""How figures look: their size, their type, and one style for each row."""

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from math import ceil
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from scsl_cli.common.feedback import note
from scsl_cli.config.presentation import FigureSettings
from scsl_cli.report.figures.chart import CHANCE_KEY
from scsl_cli.report.latex_text import ems
from scsl_cli.report.text import Math, Words, parts_of, printed

COLUMN_INCHES, PAGE_INCHES = 3.48, 7.14  # IEEE's, rounded down
DOTS_PER_INCH = 300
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
CHANCE = {"color": "#777777", "marker": "", "linestyle": ":"}


@dataclass(frozen=True)
class Canvas:
    """Makes the figures of one report.

    Attributes:
        keys: The rows that have a style so far. Each keeps its own in every figure.
        formulas: The texts that are set as mathematics. In all others, a $ is a dollar sign.
    """

    look: FigureSettings
    keys: list[str] = field(default_factory=list)
    formulas: set[str] = field(default_factory=set)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        subsetter = logging.getLogger("fontTools")  # it warns of tables that it drops from a font
        level = subsetter.level
        subsetter.setLevel(logging.ERROR)
        try:
            with matplotlib.rc_context(self._settings()), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")  # `families_for` says it once
                warnings.filterwarnings("ignore", "constrained_layout not applied")
                yield
        finally:
            subsetter.setLevel(level)

    def style(self, key: str) -> dict[str, Any]:
        if key == CHANCE_KEY:
            return dict(CHANCE)
        if key.lower() == (self.look.ours or "").lower():
            return dict(OURS)
        if key not in self.keys:
            self.keys.append(key)
        place = self.keys.index(key)
        turn = place // len(COLOURS)
        return {
            "color": COLOURS[place % len(COLOURS)],
            "marker": MARKERS[place % len(MARKERS)],
            "markerfacecolor": "white" if turn % 2 else COLOURS[place % len(COLOURS)],
            "linestyle": LINES[turn % len(LINES)],
        }

    def text(self, words: Words) -> str:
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
        """Side by side, in as many lines as they need. `height` is a line's, in inches."""
        is_wide = self.look.width == "page" or (
            self.look.width == "auto" and count > most_in_column
        )
        lines = ceil(count / (2 * most_in_column if is_wide else most_in_column))
        across = ceil(count / lines)
        size = PAGE_INCHES if is_wide else COLUMN_INCHES, lines * (height or self.look.height)
        figure = Figure(figsize=size, layout="constrained")
        return figure, [figure.add_subplot(lines, across, place + 1) for place in range(count)]

    def add_legend(self, figure: Figure, styles: Sequence[tuple[Words, dict[str, Any]]]) -> None:
        """Below the panels, which keep their height however many rows there are."""
        size = self.look.font_size - 1
        entry_inches = (max(ems(name) for name, _ in styles) * 0.95 + 3) * size / 72
        lines = ceil(len(styles) / max(1, int(figure.get_figwidth() / entry_inches)))
        figure.set_figheight(figure.get_figheight() + (lines * 1.3 + 0.6) * size / 72)
        handles = [Line2D([], [], **style) for _, style in styles]
        labels = [self.text(name) for name, _ in styles]
        columns = ceil(len(styles) / lines)
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)

    def files(self, figure: Figure, generated: bool) -> dict[str, bytes]:
        """By suffix. A figure has no title, but one of generated data says so wherever it goes."""
        if generated:
            figure.set_figheight(figure.get_figheight() + 0.1)
            figure.suptitle("generated data", x=0.995, ha="right", fontsize=5.5, color="#666666")
        texts = figure.findobj(Text)
        families = families_for("".join(text.get_text() for text in texts), self.look.font)
        for text in texts:
            text.set(fontfamily=families, parse_math=text.get_text() in self.formulas)
        with matplotlib.rc_context({"font.family": families}):
            pdf = _saved(figure, "pdf", {"CreationDate": None})
            figure.set_layout_engine("none")  # the PDF has settled it
            return {"pdf": pdf, "png": _saved(figure, "png", {})}

    def _settings(self) -> dict[Any, Any]:
        size = self.look.font_size
        return {
            "font.family": families_for("a", self.look.font),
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


ALWAYS_THERE = "DejaVu Sans"  # it comes with matplotlib
PLACEHOLDERS = "Last Resort"


def families_for(text: str, wanted: str) -> list[str]:
    """The wanted font, then others for the letters that it lacks."""
    installed = _installed()
    if wanted not in installed:
        note(f"figures.font: {wanted} is not installed, so the figures use {ALWAYS_THERE}")
    families: list[str] = []
    missing = {ord(letter) for letter in text if letter.isprintable()}
    for family in dict.fromkeys([wanted, ALWAYS_THERE, *sorted(installed)]):
        if families and not missing:
            break
        if family in installed and (found := missing & _letters(installed[family])):
            families.append(family)
            missing -= found
    if missing:
        shown = " ".join(map(chr, sorted(missing)[:5]))
        note(
            f"no installed font has {shown}, so the figures show boxes for them. Install a font "
            "that has, such as Noto (fonts-noto-cjk on Debian), and run this again."
        )
    return families or [ALWAYS_THERE]


@cache
def _installed() -> dict[str, str]:
    """Each family's upright file. Matplotlib's own list is from when it first ran."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):
            manager.addfont(path)
    upright = [font for font in manager.ttflist if font.style == "normal" and font.weight == 400]
    return {font.name: font.fname for font in upright if PLACEHOLDERS not in font.name}


@cache
def _letters(path: str) -> set[int]:
    try:
        return set(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):
        return set()
