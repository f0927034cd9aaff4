"""The training set: the views and labels that a method learns from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from scsl_cli.common.arrays import Indices, Labels, Matrix, Rows, Selected, held_if_small
from scsl_cli.common.labels import LabelSets, Relevance
from scsl_cli.numerics.linalg import require_matrix
from scsl_cli.numerics.preprocessing import Preprocessing, preprocessed
from scsl_cli.numerics.view import View

T = TypeVar("T")

Origin = Sequence[tuple[View, Sequence[Preprocessing]]]


@dataclass(frozen=True)
class Goal:
    """How a run will score a fit, so that the search for its parameters can score alike.

    Attributes:
        relevance: The rule that says which gallery items are relevant to a query.
        searches_training: Whether the gallery is mostly training items, which a fit may remember.
    """

    relevance: Relevance = field(default_factory=lambda: Relevance("any"))
    searches_training: bool = False


@dataclass(eq=False)
class TrainingSet:
    """Paired views and their labels. Fits on the same object share their intermediate results.

    Attributes:
        label_view: The 0/1 labels as one more view. It has no columns if the data has no labels.
        groups: A number for each row, equal for the rows of one item, such as an image's captions.
        goal: How the fit will be scored, and so what it chooses its parameters for.
        origin: The views before preprocessing, each with its steps. It is empty if there are none.
        is_fold: Whether it serves only to score a candidate of tuning.
        true_labels: Under a study, the labels as they were. See `AdaptiveMethod` for their one use.
    """

    views: list[View]
    label_view: View
    groups: Indices | None = None
    goal: Goal = field(default_factory=Goal)
    origin: Origin = ()
    is_fold: bool = False
    true_labels: Labels | None = None
    _latest: dict[str, tuple[Hashable, Any]] = field(default_factory=dict, init=False)

    @classmethod
    def from_arrays(
        cls, views: Sequence[Rows], labels: Labels, groups: Indices | None = None
    ) -> "TrainingSet":
        return cls([View(rows) for rows in views], View(labels), groups)

    @property
    def size(self) -> int:
        return self.label_view.size

    @property
    def labels(self) -> Labels:
        """The items × labels matrix, in memory."""
        return self.shared("labels", (), lambda: self.label_view[:])

    @property
    def item_groups(self) -> Indices:
        """The number of each row's item. Without `groups`, each row is an item of its own."""
        return np.arange(self.size) if self.groups is None else self.groups

    @property
    def label_sets(self) -> LabelSets:
        return self.shared("label sets", (), lambda: LabelSets.from_labels(self.labels))

    def shared(self, slot: str, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, or the result of the last call for this slot if it had the same key.

        The key must hold every setting that the result depends on. A slot holds one result, which
        bounds the memory.
        """
        if slot in self._latest and self._latest[slot][0] != key:
            del self._latest[slot]  # freed before its successor is built
        if slot not in self._latest:
            self._latest[slot] = key, compute()
        return self._latest[slot][1]

    def unshared(self) -> "TrainingSet":
        """Return the same views and labels, without the results of other fits."""
        return replace(self)

    def with_views(self, views: list[View]) -> "TrainingSet":
        """Return the same items with other features."""
        return replace(self, views=views, origin=())

    def without(self, held_out: Indices) -> "TrainingSet":
        """Return the fold that lacks the rows at these indices."""
        views = [view.without(held_out) for view in self.views]
        groups = np.delete(self.item_groups, held_out)
        labels = self.label_view.without(held_out)
        return TrainingSet(views, labels, groups, self.goal, is_fold=True)

    def only(self, rows: Indices) -> "TrainingSet":
        """Return the rows at these indices, with nothing known of their moments."""
        views = [View(held_if_small(Selected(view.raw, rows)), view.steps) for view in self.views]
        return TrainingSet(views, View(self.labels[rows]), self.item_groups[rows], self.goal)

    def preprocessed(self, steps: Sequence[Sequence[Preprocessing]]) -> "TrainingSet":
        """Return the same rows with each view's own steps fitted and applied."""
        origin = tuple(zip(self.views, steps, strict=True))
        return replace(self, views=[preprocessed(*pair) for pair in origin], origin=origin)


def float_labels(labels: Labels) -> Matrix:
    """Return a 0/1 label matrix as float64, for a solver that takes it whole."""
    subject = f"holding {labels.shape[1]:,} labels for each of {len(labels):,} rows"
    require_matrix(subject, labels.size, "Keep fewer labels, or use fewer training rows.")
    return labels.astype(np.float64)
