"""The rows that a network trains on, and those that say when to stop."""

from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels


@dataclass(frozen=True, eq=False)
class Batch:
    """The items of one step, as indices among the `Pairs`, and the row that was drawn for each."""

    items: Indices
    rows: Indices


@dataclass(frozen=True, eq=False)
class Pairs:
    """Some of the rows of the views, by item. Its subsets share the arrays.

    Attributes:
        rows: Row numbers, with those of one item side by side.
        starts: Each item's first index in `rows`.
        counts: Each item's number of rows.
        origins: For each view, the row that stood at 0 before it was centred.
        labelled: Which rows' labels are known; None if all are.
    """

    views: list[Array]
    labels: Labels | None
    rows: Indices
    starts: Indices
    counts: Indices
    origins: list[Array] = field(default_factory=list)
    labelled: Array | None = None

    @classmethod
    def from_groups(cls, views: list[Array], labels: Labels | None, groups: Indices) -> "Pairs":
        """Return all the rows. Those with one number in `groups` belong to one item."""
        rows = np.argsort(groups, kind="stable")
        _, starts, counts = np.unique(groups[rows], return_index=True, return_counts=True)
        return cls(views, labels, rows, starts, counts)

    @property
    def item_count(self) -> int:
        return len(self.starts)

    @property
    def widths(self) -> list[int]:
        return [view.shape[1] for view in self.views]

    @property
    def is_labelled(self) -> Array:
        """Whether each item's labels are known, so that it can be held out and scored."""
        if self.labelled is None:
            return np.ones(self.item_count, bool)
        return self.labelled[self.rows[self.starts]]

    def split(self, held_out: int, random: np.random.Generator) -> tuple["Pairs", "Pairs"]:
        """Return the items that remain, and `held_out` random others, which are labelled."""
        order = random.permutation(self.item_count)
        held = np.flatnonzero(self.is_labelled[order])[:held_out]
        return self._of_items(np.delete(order, held)), self._of_items(order[held])

    def draw(self, random: np.random.Generator) -> Indices:
        """Return one random row of each item, in the order of the items."""
        return self.rows[self.starts + random.integers(self.counts)]

    def draw_batches(self, most: int, random: np.random.Generator) -> list[Batch]:
        """Draw one row of every item, so no item is its own negative, in batches of even size."""
        rows = self.draw(random)
        items = random.permutation(self.item_count)
        return in_batches(items, rows[items], most)

    def _of_items(self, items: Indices) -> "Pairs":
        return replace(self, starts=self.starts[items], counts=self.counts[items])


def batch_count(items: int, most: int) -> int:
    """Return the fewest batches of at most `most` items, as long as each has two."""
    return min(ceil(items / most), items // 2)


def in_batches(items: Indices, rows: Indices, most: int) -> list[Batch]:
    """Divide some items, each with its row, into batches of even size."""
    count = batch_count(len(items), most)
    return list(map(Batch, np.array_split(items, count), np.array_split(rows, count)))
