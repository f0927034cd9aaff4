"""The files of a report's figures, which are drawn only if the store lacks them."""

import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import joblib
import matplotlib
import numpy as np

from scsl_cli.common.arrays import Array
from scsl_cli.common.feedback import held_notes, note
from scsl_cli.common.files import file_name
from scsl_cli.config.presentation import FigureSettings, TableSettings
from scsl_cli.experiments.store import Store
from scsl_cli.report.csv_rows import csv_text
from scsl_cli.report.escapes import latex_label
from scsl_cli.report.material import ReportMaterial
from scsl_cli.report.naming import Names
from scsl_cli.report.tables.run_results import report_name
from scsl_cli.report.text import latex, printed

if TYPE_CHECKING:
    from scsl_cli.report.figures.canvas import Canvas
    from scsl_cli.report.figures.illustration import Illustration


@dataclass(frozen=True)
class DrawnFigure:
    """A figure's caption as the page prints it, and its files by name."""

    caption: str
    is_wide: bool
    files: dict[str, bytes]

    @property
    def png(self) -> str:
        """Its picture, in base64."""
        (picture,) = (data for name, data in self.files.items() if name.endswith(".png"))
        return b64encode(picture).decode()


def report_figures(
    materials: Sequence[ReportMaterial], table: TableSettings, figures: FigureSettings, store: Store
) -> list[DrawnFigure]:
    """Return every figure of a report, and give the notes that drawing them gives."""

    def draw() -> dict[str, Array]:
        with held_notes() as notes:
            drawn = _draw(materials, table, figures)
        files = {name: data for figure in drawn for name, data in figure.files.items()}
        listed = [[figure.caption, figure.is_wide, list(figure.files)] for figure in drawn]
        arrays = {name: np.frombuffer(data, np.uint8) for name, data in files.items()}
        return arrays | {"index": np.array(json.dumps([listed, notes]))}

    if any(material.examples for material in materials):  # their pictures may have changed
        stored = draw()
    else:
        # To ask for the backend would load one.
        style = [repr(matplotlib.rcParams[key]) for key in matplotlib.rcParams if key != "backend"]
        stored = store.get_or_make(
            joblib.hash([materials, table, figures, matplotlib.__version__, style]), draw
        )
    listed, notes = json.loads(stored["index"].item())
    for message in notes:
        note(message)
    return [
        DrawnFigure(caption, is_wide, {name: stored[name].tobytes() for name in names})
        for caption, is_wide, names in listed
    ]


def _draw(
    materials: Sequence[ReportMaterial], table: TableSettings, figures: FigureSettings
) -> list[DrawnFigure]:
    from scsl_cli.report.figures.canvas import Canvas
    from scsl_cli.report.figures.run_figures import illustrations

    runs, canvas = [material.results for material in materials], Canvas(figures)
    with canvas.in_use():
        return [
            DrawnFigure(
                printed(one.caption), one.is_wide, _figure_files(one, canvas, report_name(runs))
            )
            for one in illustrations(materials, canvas, Names(runs, table.names), table)
        ]


def _figure_files(drawn: "Illustration", canvas: "Canvas", report: str) -> dict[str, bytes]:
    """Return a figure's PDF, PNG, CSV and LaTeX float, by file name."""
    stem = file_name(drawn.name)
    files = {
        f"{stem}.{kind}": data for kind, data in canvas.files(drawn.figure, drawn.stamp).items()
    }
    if drawn.csv_rows:
        files[f"{stem}.csv"] = csv_text(drawn.csv_rows).encode()
    environment = "figure*" if drawn.is_wide else "figure"
    lines = [
        f"\\begin{{{environment}}}",
        r"  \centering",
        f"  \\includegraphics[width=\\linewidth]{{{stem}.pdf}}",
        f"  \\caption{{{latex(drawn.caption)}}}",
        f"  \\label{{{latex_label(f'fig:{report}:{drawn.name}')}}}",
        f"\\end{{{environment}}}\n",
    ]
    return files | {f"figure-{stem}.tex": "\n".join(lines).encode()}
