"""Published figures beside measured ones. They have a difference only under the same protocol."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.feedback import Note, kind_of
from scsl_cli.common.labels import Relevance
from scsl_cli.config.loading import Keys
from scsl_cli.config.rows import matches, split_label
from scsl_cli.config.schema import STUDIES, Config, Published
from scsl_cli.datasets.dataset import Shape
from scsl_cli.methods.parameters import combinations
from scsl_cli.results.schema import AVERAGE, ByDirection, DatasetSummary, Results, Row

HARMLESS_KEYS = {"dataset.source.root", "dataset.source.label_names"}  # the data stays the same


def check_published_directions(published: Published, views: Sequence[str]) -> None:
    """Refuse a published figure in a direction that these views do not have."""
    known = [AVERAGE, *(f"{a}->{b}" for a in views for b in views)]
    for name, figures in published.map.items():
        if not figures:
            raise InputError(f"published.map.{name} has no score. Give one, or remove it.")
        for direction in figures.keys() - set(known):
            hint = suggestion(direction, known)
            raise InputError(f"published.map.{name}.{direction} is not a direction. {hint}")


@dataclass(frozen=True)
class Comparison:
    """A config's published figures, and what decides whether a run is measured as they were.

    Attributes:
        config: As it is run, so with only the rows that --method selects.
        row_names: Those of all its rows.
        averaged: The directions that the run's average is over.
        written: The values, by dotted key, of the config that `published` was written for.
        given: The same under the command line.
    """

    published: Published
    config: Config
    row_names: Collection[str]
    averaged: Sequence[str]
    written: Keys
    given: Keys

    def add_to(self, results: Results) -> None:
        """Give the rows their published figures and differences, and quote those with no row."""
        notes, unmatched = [], dict(self.published.map)
        metric = self.published.metric
        results.published_metric = str(metric) if metric and metric.depth else None
        if causes := "; ".join(self._unlike_protocol(results)):
            notes.append(f"The published scores are not comparable with these: {causes}.")
        for row in results.results:
            row.published = row.difference = None
            labels = (own for own in self.published.map if _is_of(own, row, results.training))
            if label := next(labels, None):
                unmatched.pop(label, None)
                row.published = self._with_average(self.published.map[label])
                if row.status == "ok" and not causes:
                    notes += self._add_differences(results, row, label)
        quoted = [label for label in unmatched if not self._is_left_out(label, results)]
        if results.compared_metric not in results.measured:  # no table would show them
            quoted = []
        results.quoted = {label: self._with_average(unmatched[label]) for label in quoted} or None
        if quoted:
            source = self.published.source
            notes.append(f"Quoted from {source}, and not measured here: {', '.join(quoted)}.")
        results.notes = [text for text in results.notes if kind_of(text) != "published"]
        if quoted or any(row.published for row in results.finished):
            results.published_source = self.published.source
            results.published_cite = self.published.cite
            results.notes += [Note(text, "published") for text in dict.fromkeys(notes)]

    def _add_differences(self, results: Results, row: Row, label: str) -> list[str]:
        """Give a row its differences from its published figures. Return why it lacks any."""
        if keys := " and ".join(self._unlike_row(results, row, label)):
            return [f"{row.label} is not comparable with its published scores, under {keys}."]
        figures, measured = self.published.map[label], row.values(results.compared_metric)
        every_direction = {f"{a}->{b}" for a, b in permutations(results.dataset.views, 2)}
        is_same_average = set(self.averaged) in (every_direction, figures.keys() - {AVERAGE})
        row.difference = {
            name: measured[name] - value
            for name, value in self._with_average(figures).items()
            if name in measured and (name != AVERAGE or is_same_average or name not in figures)
        }
        lacking = " and ".join(name for name in figures if name not in row.difference)
        cause = f"Under this evaluation.directions, the published {lacking} cannot be compared."
        return [cause] if lacking else []

    def _with_average(self, figures: ByDirection) -> ByDirection:
        if AVERAGE in figures or not figures.keys() >= set(self.averaged):
            return dict(figures)
        return figures | {AVERAGE: float(np.mean([figures[name] for name in self.averaged]))}

    def _is_left_out(self, label: str, results: Results) -> bool:
        """Return whether a label is of a row or variant that is in the config, but has no MAP."""
        name, spelt = split_label(label)
        if not any(row.name.lower() == name.lower() for row in results.finished):
            names = {own.lower() for own in (*self.row_names, *self.config.methods)}
            return bool(names & {name.lower(), label.lower()})
        rows = [row for own, row in self.config.methods.items() if own.lower() == name.lower()]
        variants = [
            own | study
            for row in rows
            for own in combinations(row.each)
            for study in self.config.training.variants
        ]
        return bool(spelt) and any(matches(variant, spelt) for variant in variants)

    # What keeps figures from being comparable

    def _unlike_protocol(self, results: Results) -> Iterator[str]:
        """Yield each way in which the figures were measured otherwise than the whole run."""
        stated, rule = self.published.relevance, Relevance.parse(results.relevance)
        if stated not in (None, rule):
            yield f"they use evaluation.relevance: {stated}"
        elif stated is None and (doubt := self._doubt_of_rule(results, rule)):
            yield f"their rule (published.relevance) is unknown, and {doubt}"
        elif rule.depends_on_label_order and self._changed("dataset.label_order"):
            yield "they are for the config's own dataset.label_order"
        if (metric := results.compared_metric) not in results.measured:
            yield f"they are of {metric}, which evaluation.metrics lacks"
        elif metric == "map" and (ap := self.published.ap or "full") != results.ap:
            yield f"they use evaluation.ap: {ap}"
        elif metric != "map" and results.divisor != self._own("evaluation.divisor", "hits"):
            yield "they are for the config's own evaluation.divisor"
        shape = self.config.dataset.shape
        if shape and not _has_shape(results.dataset, shape):
            widths = " + ".join(map(str, shape.views.values()))
            yield (
                f"this is not the published data, which has {shape.train:,} / {shape.test:,} "
                f"items and {widths} features"
            )
        elif not shape and self._is_other_data(results.dataset):
            yield "this is not the config's own data, and dataset.shape does not describe that"
        usual_gallery = "gallery" if results.dataset.gallery else "test"
        if results.gallery != self._own("evaluation.gallery", usual_gallery):
            yield "they are for the config's own evaluation.gallery"
        if str(results.blocks or 1) != self._own("evaluation.blocks", "1"):
            yield "they are for the config's own evaluation.blocks"
        redraws = results.vary == "split" and self._changed("repeats.vary")
        if redraws or self._changed("dataset.source.split"):
            yield "they are for the config's own split of the items, which this run replaces"

    def _doubt_of_rule(self, results: Results, rule: Relevance) -> str | None:
        """Say why figures that state no rule cannot be taken to have the run's, if they cannot."""
        if rule != Relevance("any" if results.dataset.labels else "pair"):
            return f"relevance: {rule} is not the usual one"
        values = [value for figures in self.published.map.values() for value in figures.values()]
        below = sum(value < results.chance for value in values)
        doubt = f"{below} of the {len(values)} scores lie below chance under relevance: {rule}"
        return doubt if below else None

    def _is_other_data(self, dataset: DatasetSummary) -> bool:
        """Return whether the command line names other data than the config does."""
        sources = self._changed("dataset.source") - HARMLESS_KEYS
        own_file = dataset.file and self._changed("dataset.path")
        return bool(sources or own_file or self._changed("dataset.subset"))

    def _unlike_row(self, results: Results, row: Row, label: str) -> Iterator[str]:
        """Yield the keys that put a row under conditions which its label does not spell."""
        spelt = split_label(label)[1]
        yield from (f"training.{key}" for key in results.training or {} if key not in spelt)
        bits, database = (f"methods.{row.name}.{key}" for key in ("bits", "database"))
        if "bits" not in spelt and self._changed(bits):
            yield bits
        # A row that an earlier job ran may have had a --set of its own.
        mode = self.written.get(database)
        is_other_mode = row.database != mode if mode else self._changed(database)
        if "database" not in spelt and is_other_mode:
            yield database

    def _own(self, key: str, default: str) -> str:
        """Return a choice as the config makes it, whatever the command line says."""
        return str(self.written.get(key) or default).lower()

    def _changed(self, block: str) -> set[str]:
        """Return the keys, at or below this one, that the command line gives another value."""
        keys = [key for key in self.written | self.given if f"{key}.".startswith(f"{block}.")]
        return {key for key in keys if str(self.written.get(key)) != str(self.given.get(key))}


def _is_of(label: str, row: Row, training: dict[str, float | str] | None) -> bool:
    """Return whether a label under `published` is a row's.

    `cmfh@bits=16` also serves a row whose bits are fixed at 16, but `cmfh` serves no variant.
    """
    variant = row.variant or {}
    varied = {
        key for key, value in variant.items() if key not in STUDIES or value != STUDIES[key].default
    }
    name, spelt = (label, {}) if label.lower() == row.name.lower() else split_label(label)
    is_its_row = name.lower() == row.name.lower() and varied <= spelt.keys()
    return is_its_row and matches(row.params | (training or {}) | variant, spelt)


def _has_shape(dataset: DatasetSummary, shape: Shape) -> bool:
    """Return whether a run's data has each size that a config's `dataset.shape` states."""
    stated = shape.model_fields_set & {"train", "test", "gallery", "labels", "views"}
    return all(getattr(shape, size) == getattr(dataset, size) for size in stated)
