"""The report: every figure as PDF and PNG, and one HTML page that needs no other file."""

import base64
from collections.abc import Iterator
from importlib.resources import files
from itertools import chain
from math import isclose
from pathlib import Path
from typing import Any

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

Captioned = tuple[str, Figure, str]
"""A file name, the figure and its caption."""


def write_report(evidence: Evidence, folder: Path) -> None:
    results = evidence.results
    shown: list[dict[str, Any]] = []
    names = [row.name for row in results.results]
    with print_style():
        for name, figure, caption in chain(_retrieval(evidence, names), _training(evidence, names)):
            png = save_figure(figure, folder / file_name(name))
            data = base64.b64encode(png.read_bytes()).decode()
            wide = figure.get_figwidth() > COLUMN_INCHES
            shown.append({"name": png.stem, "caption": caption, "data": data, "wide": wide})
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["figure"] = lambda cell: isinstance(cell, Number)
    template = (files("scsl_cli.report") / "page.html").read_text("utf-8")
    page = environment.from_string(template).render(
        title=subject(results),
        tables=[*result_tables(results), timing_table(evidence.seconds)],
        failures=[row for row in results.results if row.error],
        figures=sorted(shown, key=lambda figure: figure["wide"]),
        version=__version__,
        fingerprint=results.dataset.fingerprint,
    )
    write_text(folder / "index.html", page)
    note(f"wrote {folder / 'index.html'} and {len(shown)} figures")


def _retrieval(evidence: Evidence, names: list[str]) -> Iterator[Captioned]:
    curves = evidence.curves
    directions = [d for d in evidence.results.chance_metrics["map"] if d != AVERAGE]
    own = (f"{view}->{view}" for view in curves.dataset.views)
    within = [direction for direction in own if direction in curves.chance_metrics["map"]]
    scopes = [int(m.partition("@")[2]) for m in curves.chance_metrics if m.startswith("precision@")]

    figure = figures.precision_recall(curves, names, directions)
    yield "precision-recall", figure, "Precision against recall."
    figure = figures.precision_scope(curves, names, directions, scopes)
    yield "precision-scope", figure, "Precision against the number of items retrieved."
    if within:
        figure = figures.precision_scope(curves, names, within, scopes[: len(PAPER_SCOPES)])
        yield "precision-scope-within", figure, "Retrieval within one view (the paper's Fig. 4)."
    yield "per-label", figures.per_label(curves, names), "MAP by label, over all directions."
    if evidence.examples:
        row = evidence.example_row
        figure = examples_figure(evidence.examples, f"{row} on {subject(curves)}")
        yield "examples", figure, f"What {row} retrieves for queries drawn at random."


def _training(evidence: Evidence, names: list[str]) -> Iterator[Captioned]:
    title = subject(evidence.results)
    for swept in evidence.sweeps:
        if (sweep := swept.sweep) and swept.finished:
            caption = f"Sensitivity to {' and '.join(sweep.values)}, scored on {scored_on(swept)}."
            yield f"sweep-{sweep.name}", sweep_figure(swept, names), caption
    for row in evidence.results.finished:
        if row.name in evidence.histories:
            step = "round, as the pace grows" if row.method == "scsm" else "iteration"
            history = evidence.histories[row.name]
            caption = f"The objective of {row.name} at each {step}."
            if row.method == "scsl" and len(history) == 2 and isclose(*history):
                caption += " With dim at the rank of the labels, the first step is optimal."
            figure = figures.objective(row.name, history, names, title)
            yield f"objective-{row.name}", figure, caption
    figure = figures.label_correlation(evidence.label_correlation, evidence.label_names, title)
    yield "label-correlation", figure, "SCSL's label correlation matrix C, of the training labels."
    yield "times", figures.times(evidence.seconds, names, title), "Training and testing times."
