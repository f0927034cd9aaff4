"""Published figures beside measured ones, with whatever keeps them from being comparable."""

from collections.abc import Iterator

import numpy as np

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.config.schema import Config, Published
from scsl_cli.datasets.sources.synthetic import Shape
from scsl_cli.experiments.results import Results
from scsl_cli.experiments.scoring import AVERAGE


def check_published_directions(config: Config, views: list[str]) -> None:
    known = [AVERAGE, *(f"{a}->{b}" for a in views for b in views)]
    for name, figures in config.published.map.items() if config.published else ():
        for direction in figures.keys() - set(known):
            hint = suggestion(direction, known)
            raise InputError(f"published.map.{name}.{direction} is not a direction. {hint}")


def add_published(results: Results, config: Config, shape: Shape, averaged: list[str]) -> None:
    if (published := config.published) is None or results.dataset.generated:
        return
    by_name = {name.lower(): figures for name, figures in published.map.items()}
    for row in results.finished:
        figures, measured = dict(by_name.get(row.name.lower(), {})), row.figures("map")
        if AVERAGE not in figures and figures.keys() >= set(averaged):
            figures[AVERAGE] = float(np.mean([figures[name] for name in averaged]))
        if shown := {name: figures[name] for name in measured if name in figures}:
            row.published = shown
            row.difference = {name: measured[name] - shown[name] for name in shown}
    if any(row.published for row in results.finished):
        results.published_source = published.source
        results.notes += _caveats(results, published, config, shape)


def _caveats(results: Results, published: Published, config: Config, shape: Shape) -> Iterator[str]:
    values = [value for row in results.finished for value in (row.published or {}).values()]
    rule = config.evaluation.relevance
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
    if (stated := config.dataset.shape) and dict(stated) != dict(shape):
        widths = " + ".join(map(str, stated.views.values()))
        yield (
            f"This is not the published data, which has {stated.train:,} / {stated.test:,} items "
            f"and {widths} features."
        )
