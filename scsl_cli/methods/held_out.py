"""The folds on which a method scores its own candidates, and how much it may spend on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from math import ceil

import numpy as np

from scsl_cli.common.arrays import Indices, Labels, Matrix, Rows
from scsl_cli.common.labels import Relevance
from scsl_cli.numerics.steps import revisited
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.retrieval.metrics import Measurement
from scsl_cli.retrieval.ranking import ranking_of
from scsl_cli.retrieval.truth import Truth

FEWEST_ITEMS = 50  # with fewer, a search would follow the noise
FOLDS = 5
MOST_HELD_OUT = 500
MOST_SEARCHED = 1000  # of the fitted items


@dataclass(frozen=True)
class Effort:
    """How much a search may spend. The default suits a fit that needs only moments.

    Attributes:
        items: The most items to fit on. None takes all, as a fold derives its moments cheaply.
        held_out: A small training set takes more folds, until they hold out so many items.
        patience: See `choice.climb`.
        thorough_up_to: With at most so many features, a search takes more folds and climbs twice.
            That is for a rugged score, as those of codes and of a number of dimensions are.
    """

    items: int | None = None
    held_out: int = 300
    patience: int = 2
    thorough_up_to: float = 0


NARROW = 600  # features in all
ON_A_SAMPLE = Effort(items=3000)  # for a fit whose time grows with the rows
FRUGAL = replace(ON_A_SAMPLE, held_out=1, patience=0)  # for one that is slow even on few


@dataclass(frozen=True, eq=False)
class Sample:
    """One raw row of each of some items, with their indices among the rows that they are from."""

    views: list[Rows]
    rows: Indices

    @classmethod
    def from_rows(cls, data: TrainingSet, rows: Indices) -> "Sample":
        return cls([revisited(view.raw) for view in data.only(rows).views], rows)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A fold of a search.

    Attributes:
        fitted_rows: The indices of `training` in the whole training set.
        queries: The held-out items.
        items: The first row of each item of `training`, as its index there, in a random order.
    """

    training: TrainingSet
    fitted_rows: Indices
    queries: Sample
    items: Indices

    @cached_property
    def gallery(self) -> Sample:
        """Some of the fitted items, for a run that searches its training items."""
        return Sample.from_rows(self.training, np.sort(self.items[:MOST_SEARCHED]))


def held_out_folds(data: TrainingSet, effort: Effort) -> list[HeldOut]:
    """Return the folds of a search: as few as hold out enough items, and none if those are few.

    An item's rows stay together. The draw is always the same, so it adds no variance to repeats.
    """
    _, first_rows, item_of_row = np.unique(data.item_groups, return_index=True, return_inverse=True)
    if len(first_rows) < FEWEST_ITEMS:
        return []
    order = np.random.default_rng(0).permutation(len(first_rows))
    size = min(len(order) // FOLDS, MOST_HELD_OUT)

    def rows_of(items: Indices) -> Indices:
        return np.flatnonzero(np.isin(item_of_row, items))

    folds = []
    for index in range(min(ceil(effort.held_out / size), FOLDS)):
        held, others = np.split(np.roll(order, -index * size), [size])
        fitted = rows_of(others[: effort.items])
        is_sampled = len(others[: effort.items]) < len(others)
        training = data.only(fitted) if is_sampled else data.without(rows_of(held))
        queries = Sample.from_rows(data, np.sort(first_rows[held]))
        items = np.searchsorted(fitted, first_rows[others[: effort.items]])
        folds.append(HeldOut(training, fitted, queries, items))
    return folds


def usable_rule(rule: Relevance, labels: Labels) -> Relevance:
    """Return the rule if some of these items meet it, and else the one that seeks partners."""
    is_met = rule.needs_labels and labels.any() and rule.holds(labels, labels).any()
    return rule if is_met else Relevance("pair")


def mean_map(
    queries: Sequence[Matrix],
    gallery: Sequence[Matrix],
    similarity: str,
    truth: Truth,
    rule: Relevance,
) -> float:
    """Return the mean MAP over all cross-view directions, from each view's embeddings."""
    rankings = (
        ranking_of(queries[a], gallery[b], similarity, truth, Measurement(rule), quiet=True)
        for a, b in permutations(range(len(queries)), 2)
    )
    return float(np.mean([np.nanmean(ranking.scores()["map"]) for ranking in rankings]))
