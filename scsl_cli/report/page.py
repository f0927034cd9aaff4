"""The report: one HTML page that needs no other file, and beside it what a paper takes in."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files as package_files
from pathlib import Path
from textwrap import fill

from jinja2 import Environment

from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name, replacing
from scsl_cli.common.version import __version__
from scsl_cli.config.presentation import FigureSettings, TableSettings
from scsl_cli.experiments.store import Store
from scsl_cli.report.figure_files import report_figures
from scsl_cli.report.material import ReportMaterial
from scsl_cli.report.naming import Names
from scsl_cli.report.protocol import protocol_paragraph
from scsl_cli.report.protocol_rows import Described
from scsl_cli.report.references import bibliography, cited_keys, reference_text, with_numbers
from scsl_cli.report.tables.formats import to_csv, to_html
from scsl_cli.report.tables.latex import to_latex
from scsl_cli.report.tables.run_results import result_tables, with_settings
from scsl_cli.report.tables.side_tables import timing_table
from scsl_cli.report.tables.table import Table
from scsl_cli.report.text import latex, printed

PAGE = "index.html"
Files = dict[str, bytes]


def write_report(
    materials: Sequence[ReportMaterial],
    table: TableSettings,
    figures: FigureSettings,
    folder: Path,
    store: Store,
) -> None:
    """Write the page, and its tables, figures, protocol and references, into a folder.

    It replaces an earlier report there, and leaves any other file alone.
    """
    runs = [material.results for material in materials]
    names = Names(runs, table.names)
    tables = _tables(materials, table, names)
    described = [Described(material.results, material.setup, names) for material in materials]
    paragraph = protocol_paragraph(described, tables[0])
    texts = {f"{file_name(f'table-{one.name}')}.tex": to_latex([one]) for one in tables}
    texts["results.csv"] = to_csv(tables)
    wrapped = fill(latex(paragraph), 100, break_long_words=False, break_on_hyphens=False)
    texts["protocol.tex"] = f"{wrapped}\n"
    texts["references.bib"] = bibliography(paragraph)
    files = {name: text.encode() for name, text in texts.items()}

    shown = report_figures(materials, table, figures, store)
    files |= {name: data for figure in shown for name, data in figure.files.items()}

    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = (package_files("scsl_cli.report") / "page.html").read_text("utf-8")
    page = environment.from_string(template).render(
        title=printed(names.datasets(runs)),
        protocol=printed(with_numbers(paragraph)),
        tables=to_html(tables),
        files=list(texts),
        failures=[(run.dataset.name, row) for run in runs for row in run.results if row.error],
        figures=shown,
        references=list(map(reference_text, cited_keys(paragraph))),
        version=__version__,
        datasets=[run.dataset for run in runs],
    )
    _replace_report(folder, {PAGE: page.encode()} | files)  # first, since it lists the others
    note(f"wrote {folder / PAGE}, and its tables, figures and references beside it")


def _tables(
    materials: Sequence[ReportMaterial], settings: TableSettings, names: Names
) -> list[Table]:
    """Return the tables of results, and a table of times for each dataset that has any."""
    runs = [material.results for material in materials]
    tables = result_tables(runs, settings)
    for material in (material for material in materials if any(material.seconds.values())):
        times = timing_table(material.results, material.seconds, names)
        if len(runs) > 1:
            times = replace(times, name=f"{material.results.dataset.name}-{times.name}")
        tables.append(with_settings(times, runs, settings))
    return tables


def _replace_report(folder: Path, files: Files) -> None:
    """Write a report's files, and delete those of the earlier report that it lacks.

    No one rename can replace the files of a folder that the user shares. So the page is written
    last, and the job whose page stands writes again if another has replaced one of its files.
    """

    def stands(name: str) -> bool:
        with suppress(FileNotFoundError):
            return (folder / name).read_bytes() == files[name]
        return False

    while True:
        stale = _earlier_files(folder) - files.keys()
        for name in [*files, PAGE]:
            with replacing(folder / name) as temporary:
                temporary.write_bytes(files[name])
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        if not stands(PAGE) or all(map(stands, files)):
            return


def _earlier_files(folder: Path) -> set[str]:
    """Return the files that a folder's page lists as its own, and the PNG of each listed PDF."""
    names: set[str] = set()
    with suppress(OSError):
        page = (folder / PAGE).read_text("utf-8", errors="replace")
        names = set(re.findall(r"<code>([\w.-]+\.(?:pdf|png|csv|tex|bib))</code>", page))
    return names | {name.removesuffix("pdf") + "png" for name in names if name.endswith(".pdf")}
