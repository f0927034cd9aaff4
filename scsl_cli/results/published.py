"""Published figures beside measured ones, with whatever keeps them from being comparable."""

from collections.abc import Iterator, Sequence

import numpy as np

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.feedback import Note, kind_of
from scsl_cli.common.labels import Relevance
from scsl_cli.config.rows import matches, split_label
from scsl_cli.config.schema import STUDIES, Published
from scsl_cli.datasets.dataset import Shape
from scsl_cli.results.schema import AVERAGE, ByDirection, Results, Row


def check_published_directions(published: Published, views: Sequence[str]) -> None:
    """Refuse a published figure in a direction that these views do not have."""
    known = [AVERAGE, *(f"{a}->{b}" for a in views for b in views)]
    for name, figures in published.map.items():
        for direction in figures.keys() - set(known):
            hint = suggestion(direction, known)
            raise InputError(f"published.map.{name}.{direction} is not a direction. {hint}")


def add_published(
    results: Results, published: Published, averaged: Sequence[str], shape: Shape | None
) -> None:
    """Give each row its published figures and its differences from them, and add the caveats.

    Args:
        averaged: The directions that the average is over.
        shape: That of the data behind the published figures, if the config gives it.
    """
    results.notes = [text for text in results.notes if kind_of(text) != "published"]
    for row in results.finished:
        figures, measured = _figures_of(row, published), row.values("map")
        if AVERAGE not in figures and figures.keys() >= set(averaged):
            figures[AVERAGE] = float(np.mean([figures[name] for name in averaged]))
        if shown := {name: figures[name] for name in measured if name in figures}:
            row.published = shown
            row.difference = {name: measured[name] - shown[name] for name in shown}
    if any(row.published for row in results.finished):
        results.published_source = published.source
        results.notes += [Note(text, "published") for text in _caveats(results, published, shape)]


def _figures_of(row: Row, published: Published) -> ByDirection:
    """Return a row's published figures, if it has any.

    `cmfh@bits=16` also serves a row whose bits are fixed at 16, but `cmfh` serves no variant.
    """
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


def _caveats(results: Results, published: Published, stated: Shape | None) -> Iterator[str]:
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
    found = results.dataset
    sizes = ("train", "test", "labels", "views")
    if stated and any(getattr(stated, size) != getattr(found, size) for size in sizes):
        widths = " + ".join(map(str, stated.views.values()))
        yield (
            f"This is not the published data, which has {stated.train:,} / {stated.test:,} items "
            f"and {widths} features."
        )
