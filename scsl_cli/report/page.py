"""The report: every figure as PDF and PNG, and one HTML page that needs no other file."""

import base64
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment
from matplotlib.figure import Figure

from scsl_cli import __version__
from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name, write_text
from scsl_cli.experiments.evidence import PAPER_SCOPES, Evidence
from scsl_cli.experiments.scoring import AVERAGE
from scsl_cli.report import figures
from scsl_cli.report.examples_figure import examples_figure
from scsl_cli.report.result_tables import result_tables, scored_on, subject, timing_table
from scsl_cli.report.style import COLUMN_INCHES, print_style, save_figure
from scsl_cli.report.sweep_figure import sweep_figure
from scsl_cli.report.table import Number


def write_report(evidence: Evidence, folder: Path) -> None:
    shown = []
    with print_style():
        for name, caption, figure in _figures(evidence):
            png = save_figure(figure, folder / file_name(name))
            data, wide = (
                base64.b64encode(png.read_bytes()).decode(),
                figure.get_figwidth() > COLUMN_INCHES,
            )
            shown.append({"name": png.stem, "caption": caption, "data": data, "wide": wide})
    results = evidence.results
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["figure"] = lambda cell: isinstance(cell, Number)
    page = environment.from_string(
        (files("scsl_cli.report") / "page.html").read_text("utf-8")
    ).render(
        title=subject(results),
        tables=[*result_tables(results), timing_table(results)],
        failures=[row for row in results.results if row.error],
        figures=shown,
        version=__version__,
        fingerprint=results.dataset.fingerprint,
    )
    write_text(folder / "index.html", page)
    note(f"wrote {folder / 'index.html'} and {len(shown)} figures")


def _figures(evidence: Evidence) -> Iterator[tuple[str, str, Figure]]:
    """Each figure's file name, its caption, and itself."""
    results, curves, title = evidence.results, evidence.curves, subject(evidence.results)
    names = [row.name for row in results.results]
    directions = [direction for direction in results.chance_metrics["map"] if direction != AVERAGE]
    scopes = [int(m.partition("@")[2]) for m in curves.chance_metrics if m.startswith("precision@")]

    yield (
        "precision-recall",
        "Precision against recall.",
        figures.precision_recall(curves, names, directions),
    )
    figure = figures.precision_scope(curves, names, directions, scopes)
    yield "precision-scope", "Precision against the number of items retrieved.", figure
    if within := [
        d for d in curves.chance_metrics["map"] if len(set(d.split("->"))) == 1 and d != AVERAGE
    ]:
        figure = figures.precision_scope(curves, names, within, scopes[: len(PAPER_SCOPES)])
        yield (
            "precision-scope-within",
            "Retrieval within one view, as in the paper's Fig. 4.",
            figure,
        )
    yield (
        "per-label",
        "MAP by label, averaged over the directions.",
        figures.per_label(curves, names),
    )
    for swept in evidence.sweeps:
        if (sweep := swept.sweep) and swept.finished:
            caption = f"Sensitivity to {' and '.join(sweep.values)}, scored on {scored_on(swept)}."
            yield f"sweep-{sweep.name}", caption, sweep_figure(swept, names)
    methods = {row.name: row.method for row in results.results}
    for name, history in evidence.histories.items():
        how = (
            "round, under a growing pace" if methods[name] == "scsm" else "iteration of Algorithm 1"
        )
        figure = figures.objective(name, history, names, title)
        yield f"objective-{name}", f"The objective of {name} at each {how}.", figure
    figure = figures.label_correlation(evidence.label_correlation, evidence.label_names, title)
    yield (
        "label-correlation",
        "SCSL's label correlation matrix C, from the training labels.",
        figure,
    )
    yield "times", "Training and testing times.", figures.times(results, names)
    if evidence.examples:
        figure = examples_figure(evidence.examples, f"{evidence.example_row} on {title}")
        yield (
            "examples",
            f"What {evidence.example_row} retrieves for queries drawn at random.",
            figure,
        )
