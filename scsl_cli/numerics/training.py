"""The training set: the views and labels that a method learns from."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix, Rows, Selected, held_if_small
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
        present: Rows × views: which views each row has; None if it has all. A view holds only the
            rows that have it. Only a method that `takes_missing_views` gets such a set.
        labelled: Which rows' labels are known; None if all are. The others' are zeros.
    """

    views: list[View]
    label_view: View
    groups: Indices | None = None
    goal: Goal = field(default_factory=Goal)
    origin: Origin = ()
    is_fold: bool = False
    present: Array | None = None
    labelled: Array | None = None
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
    def labelled_mask(self) -> Array:
        return np.ones(self.size, bool) if self.labelled is None else self.labelled

    @property
    def label_sets(self) -> LabelSets:
        return self.shared("label sets", (), lambda: LabelSets.from_labels(self.labels))

    def rows_with(self, view: int) -> Indices:
        """Return the rows that have a view, and so the index here of each of that view's rows."""
        if self.present is None:
            return np.arange(self.size)
        return np.flatnonzero(self.present[:, view])

    def paired(self) -> "TrainingSet":
        """Return the rows that have every view."""
        return self if self.present is None else self.only(np.flatnonzero(self.present.all(axis=1)))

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
        views = [view.without(rows) for view, rows in self._in_each_view(held_out)]
        groups = np.delete(self.item_groups, held_out)
        labels = self.label_view.without(held_out)
        masks = self._masks_of(np.delete(np.arange(self.size), held_out))
        return TrainingSet(views, labels, groups, self.goal, is_fold=True, **masks)

    def only(self, rows: Indices) -> "TrainingSet":
        """Return the rows at these indices, with nothing known of their moments."""
        views = [
            View(held_if_small(Selected(view.raw, own_rows)), view.steps)
            for view, own_rows in self._in_each_view(rows)
        ]
        labels, groups = View(self.labels[rows]), self.item_groups[rows]
        return TrainingSet(views, labels, groups, self.goal, **self._masks_of(rows))

    def preprocessed(self, steps: Sequence[Sequence[Preprocessing]]) -> "TrainingSet":
        """Return the same rows with each view's own steps fitted and applied."""
        origin = tuple(zip(self.views, steps, strict=True))
        return replace(self, views=[preprocessed(*pair) for pair in origin], origin=origin)

    def _in_each_view(self, rows: Indices) -> Iterator[tuple[View, Indices]]:
        """Yield each view, and the indices in it of those of these rows that have it."""
        for number, view in enumerate(self.views):
            had = rows if self.present is None else rows[self.present[rows, number]]
            yield view, np.searchsorted(self.rows_with(number), had)

    def _masks_of(self, rows: Indices) -> dict[str, Any]:
        """Return `present` and `labelled` for some rows, unless those lack nothing."""
        masks = {"present": self.present, "labelled": self.labelled}
        return {name: m[rows] for name, m in masks.items() if m is not None and not m[rows].all()}


def float_labels(labels: Labels) -> Matrix:
    """Return a 0/1 label matrix as float64, for a solver that takes it whole."""
    subject = f"holding {labels.shape[1]:,} labels for each of {len(labels):,} rows"
    require_matrix(subject, labels.size, "Keep fewer labels, or use fewer training rows.")
    return labels.astype(np.float64)
