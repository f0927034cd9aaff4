"""What a method learns from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from scsl_cli.common.arrays import Indices, Labels, Rows
from scsl_cli.common.labels import LabelSets
from scsl_cli.numerics.preprocessing import Preprocessing, preprocessed
from scsl_cli.numerics.view import View

T = TypeVar("T")


class Kept(NamedTuple):
    key: Hashable
    result: Any


@dataclass(eq=False)
class TrainingSet:
    """Paired views and their labels. Fits on the same object share their intermediate results."""

    views: list[View]
    label_view: View
    groups: Indices | None = None  # rows with one number belong to one item
    _latest: dict[str, Kept] = field(default_factory=dict)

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
        return self.shared("labels", (), lambda: self.label_view[:])

    @property
    def item_groups(self) -> Indices:
        return np.arange(self.size) if self.groups is None else self.groups

    @property
    def label_sets(self) -> LabelSets:
        return self.shared("label sets", (), lambda: LabelSets.from_labels(self.labels))

    def shared(self, slot: str, key: Hashable, compute: Callable[[], T]) -> T:
        """Reuse a result while its key stays the same. A slot holds one, to bound the memory."""
        if slot in self._latest and self._latest[slot].key != key:
            del self._latest[slot]  # freed before its successor is built
        if slot not in self._latest:
            self._latest[slot] = Kept(key, compute())
        return self._latest[slot].result

    def unshared(self) -> "TrainingSet":
        """Return the same views and labels, without the results of other fits."""
        return TrainingSet(self.views, self.label_view, self.groups)

    def without(self, held_out: Indices) -> "TrainingSet":
        views = [view.without(held_out) for view in self.views]
        groups = np.delete(self.item_groups, held_out)
        return TrainingSet(views, self.label_view.without(held_out), groups)

    def preprocessed(self, steps: Sequence[Sequence[Preprocessing]]) -> "TrainingSet":
        views = [preprocessed(*pair) for pair in zip(self.views, steps, strict=True)]
        return TrainingSet(views, self.label_view, self.groups)
