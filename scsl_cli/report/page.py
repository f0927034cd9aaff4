"""The report: one HTML page that needs no other file, and beside it what a paper takes in."""

import re
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files as package_files
from pathlib import Path
from textwrap import fill

from filelock import FileLock
from jinja2 import Environment

from scsl_cli import __version__
from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name, replacing, temporary_beside
from scsl_cli.config.presentation import FigureSettings, TableSettings
from scsl_cli.report.figures.canvas import COLUMN_INCHES, Canvas
from scsl_cli.report.figures.illustration import Illustration
from scsl_cli.report.figures.run_figures import illustrations
from scsl_cli.report.latex_text import label_text, latex
from scsl_cli.report.material import ReportMaterial
from scsl_cli.report.naming import Names
from scsl_cli.report.protocol import bibliography, cited_keys, protocol
from scsl_cli.report.tables.formats import csv_text, to_csv, to_html
from scsl_cli.report.tables.latex import to_latex
from scsl_cli.report.tables.run_results import finished, report_name, result_tables
from scsl_cli.report.tables.side_tables import timing_table
from scsl_cli.report.tables.table import Table
from scsl_cli.report.text import printed

PAGE = "index.html"
Files = dict[str, bytes]


@dataclass(frozen=True)
class Shown:
    """A figure in the page."""

    caption: str
    png: str
    is_wide: bool
    files: list[str]


def write_report(
    materials: Sequence[ReportMaterial], table: TableSettings, look: FigureSettings, folder: Path
) -> None:
    """It replaces an earlier report in the folder, and leaves any other file there alone."""
    runs = [material.results for material in materials]
    names, tables = Names(runs, table.names), _tables(materials, table)
    paragraph = protocol(materials, names, tables[0])
    references = bibliography(cited_keys(paragraph))
    texts = {f"{file_name(f'table-{one.name}')}.tex": to_latex([one]) for one in tables}
    texts["results.csv"] = to_csv(tables)
    texts["protocol.tex"] = _wrapped(latex(paragraph))
    texts["references.bib"] = references
    files = {name: text.encode() for name, text in texts.items()}

    canvas, shown = Canvas(look), []
    with canvas.in_use():
        for drawn in illustrations(materials, canvas, names, table):
            own = _figure_files(drawn, canvas, report_name(runs))
            png = b64encode(own[f"{file_name(drawn.name)}.png"]).decode()
            shown.append(Shown(printed(drawn.caption), png, _is_wide(drawn), list(own)))
            files |= own

    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = (package_files("scsl_cli.report") / "page.html").read_text("utf-8")
    page = environment.from_string(template).render(
        title=printed(names.subject(runs)),
        protocol=printed(paragraph),
        tables=to_html(tables),
        files=list(texts),
        failures=[(run.dataset.name, row) for run in runs for row in run.results if row.error],
        figures=shown,
        references=references,
        version=__version__,
        datasets=[run.dataset for run in runs],
    )
    _replace_report(folder, {PAGE: page.encode()} | files)  # first, since it lists the others
    note(f"wrote {folder / PAGE}, and its tables, figures and references beside it")


def _tables(materials: Sequence[ReportMaterial], settings: TableSettings) -> list[Table]:
    runs = [material.results for material in materials]
    tables, names = result_tables(runs, settings), Names(runs, settings.names)
    for material in (material for material in materials if material.seconds):
        times = timing_table(material.results, material.seconds, names)
        if len(runs) > 1:
            times = replace(times, name=f"{material.results.dataset.name}-{times.name}")
        tables.append(finished(replace(times, records=[]), runs, settings))
    return tables


def _figure_files(drawn: Illustration, canvas: Canvas, report: str) -> Files:
    stem = file_name(drawn.name)
    files = {
        f"{stem}.{kind}": data for kind, data in canvas.files(drawn.figure, drawn.generated).items()
    }
    if drawn.records:
        files[f"{stem}.csv"] = csv_text(drawn.records).encode()
    environment = "figure*" if _is_wide(drawn) else "figure"
    lines = [
        f"\\begin{{{environment}}}",
        r"  \centering",
        f"  \\includegraphics[width=\\linewidth]{{{stem}.pdf}}",
        f"  \\caption{{{latex(drawn.caption)}}}",
        f"  \\label{{{label_text(f'fig:{report}:{drawn.name}')}}}",
        f"\\end{{{environment}}}\n",
    ]
    return files | {f"figure-{stem}.tex": "\n".join(lines).encode()}


def _wrapped(text: str) -> str:
    return fill(text, 100, break_long_words=False, break_on_hyphens=False) + "\n"


def _is_wide(drawn: Illustration) -> bool:
    return drawn.figure.get_figwidth() > COLUMN_INCHES


def _replace_report(folder: Path, files: Files) -> None:
    """Jobs take turns, so that the folder never ends with parts of two reports."""
    with temporary_beside(folder / PAGE), FileLock(folder / ".lock"):  # the first checks the folder
        for stale in _earlier_files(folder) - files.keys():
            (folder / stale).unlink(missing_ok=True)
        for name, content in files.items():
            with replacing(folder / name) as temporary:
                temporary.write_bytes(content)


def _earlier_files(folder: Path) -> set[str]:
    """A page names every file that was written with it, or at least each figure's PDF."""
    names: set[str] = set()
    with suppress(OSError):
        page = (folder / PAGE).read_text("utf-8", errors="replace")
        names = set(re.findall(r"<code>([\w.-]+\.(?:pdf|png|csv|tex|bib))</code>", page))
    return names | {name.removesuffix("pdf") + "png" for name in names if name.endswith(".pdf")}
