"""The rows that a network trains on, and those that say when to stop."""

from dataclasses import dataclass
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
    """Some of the rows of two views, by item. Its subsets share the arrays.

    Attributes:
        rows: Row numbers, with those of one item side by side.
        starts: Each item's first index in `rows`.
        counts: Each item's number of rows.
    """

    views: list[Array]
    labels: Labels | None
    rows: Indices
    starts: Indices
    counts: Indices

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

    def batch_count(self, most: int) -> int:
        """Return the fewest batches of at most this many items, as long as each has two."""
        return min(ceil(self.item_count / most), self.item_count // 2)

    def split(self, held_out: int, random: np.random.Generator) -> tuple["Pairs", "Pairs"]:
        """Return the items that remain, and `held_out` random others."""
        order = random.permutation(self.item_count)
        return self._of_items(order[held_out:]), self._of_items(order[:held_out])

    def draw(self, random: np.random.Generator) -> Indices:
        """Return one random row of each item, in the order of the items."""
        return self.rows[self.starts + random.integers(self.counts)]

    def draw_batches(self, most: int, random: np.random.Generator) -> list[Batch]:
        """Draw one row of every item, so no item is its own negative, in batches of even size."""
        rows = self.draw(random)
        parts = np.array_split(random.permutation(self.item_count), self.batch_count(most))
        return [Batch(items, rows[items]) for items in parts]

    def _of_items(self, items: Indices) -> "Pairs":
        return Pairs(self.views, self.labels, self.rows, self.starts[items], self.counts[items])
