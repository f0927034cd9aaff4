"""Published figures beside measured ones, with whatever keeps them from being comparable."""

from collections.abc import Iterator

import numpy as np

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.labels import Relevance
from scsl_cli.config.rows import matches, split_label
from scsl_cli.config.schema import STUDIES, Published
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.results.schema import AVERAGE, ByDirection, Results, Row


def check_published_directions(experiment: Experiment) -> None:
    if (published := _published(experiment)) is None:
        return
    views = experiment.dataset.widths
    known = [AVERAGE, *(f"{a}->{b}" for a in views for b in views)]
    for name, figures in published.map.items():
        for direction in figures.keys() - set(known):
            hint = suggestion(direction, known)
            raise InputError(f"published.map.{name}.{direction} is not a direction. {hint}")


def add_published(results: Results, experiment: Experiment) -> None:
    if (published := _published(experiment)) is None:
        return
    averaged = experiment.plan.averaged
    for row in results.finished:
        figures, measured = _figures_of(row, published), row.values("map")
        if AVERAGE not in figures and figures.keys() >= set(averaged):
            figures[AVERAGE] = float(np.mean([figures[name] for name in averaged]))
        if shown := {name: figures[name] for name in measured if name in figures}:
            row.published = shown
            row.difference = {name: measured[name] - shown[name] for name in shown}
    if any(row.published for row in results.finished):
        results.published_source = published.source
        results.notes += _caveats(results, published, experiment)


def _published(experiment: Experiment) -> Published | None:
    return None if experiment.dataset.generated else experiment.config.published


def _figures_of(row: Row, published: Published) -> ByDirection:
    """`cmfh@bits=16` also serves a row whose bits are fixed at 16, but `cmfh` serves no variant."""
    variant = row.variant or {}
    varied = {
        key for key, value in variant.items() if key not in STUDIES or value != STUDIES[key].default
    }
    for label, figures in published.map.items():
        name, spelt = (label, {}) if label.lower() == row.name.lower() else split_label(label)
        is_its_row = name.lower() == row.name.lower() and varied <= spelt.keys()
        if is_its_row and matches(row.params | variant, spelt):
            return dict(figures)
    return {}


def _caveats(results: Results, published: Published, experiment: Experiment) -> Iterator[str]:
    values = [value for row in results.finished for value in (row.published or {}).values()]
    rule = Relevance.parse(results.relevance)
    if below := sum(value < results.chance for value in values):
        yield (
            f"{below} of {len(values)} published figures lie below chance under the rule "
            f"{rule}, so they were probably measured under another rule or on other data."
        )
    if published.relevance not in (None, rule):
        yield f"The published figures use the rule {published.relevance}."
    if published.ap not in (None, results.ap):
        yield (
            f"The published figures use {published.ap} AP, and these {results.ap} AP. "
            f"For the same, set evaluation.ap to {published.ap}."
        )
    stated, found = experiment.config.dataset.shape, results.dataset
    sizes = ("train", "test", "labels", "views")
    if stated and any(getattr(stated, size) != getattr(found, size) for size in sizes):
        widths = " + ".join(map(str, stated.views.values()))
        yield (
            f"This is not the published data, which has {stated.train:,} / {stated.test:,} items "
            f"and {widths} features."
        )
