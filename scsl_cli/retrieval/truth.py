"""What decides which gallery rows are relevant to each query."""

from dataclasses import dataclass

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels
from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import FULL_GRADE, Relevance


@dataclass(frozen=True, eq=False)
class Truth:
    """The labels of the queries and the gallery, and the item that each of their rows belongs to.

    Without items, each row is an item of its own, and the two sides pair by position.
    `leave_self_out`: the two are the same rows, and a query must not retrieve itself.
    """

    query_labels: Labels
    gallery_labels: Labels
    query_items: Indices | None = None
    gallery_items: Indices | None = None
    leave_self_out: bool = False

    def items(self) -> tuple[Indices, Indices]:
        """The item of each query, and of each gallery row."""
        if self.query_items is not None and self.gallery_items is not None:
            return self.query_items, self.gallery_items
        queries, gallery = len(self.query_labels), len(self.gallery_labels)
        if queries != gallery:
            raise InputError(
                f"the rule pair cannot match {queries:,} queries with {gallery:,} gallery rows by "
                "position. Give ids that say which item each row belongs to."
            )
        return np.arange(queries), np.arange(gallery)

    def grades(self, relevance: Relevance, query_rows: Indices | slice) -> Array:
        """Those queries × the gallery: from 1 to 100 where a row is relevant, and else 0."""
        rows = np.arange(len(self.query_labels))[query_rows]
        if relevance.needs_labels:
            grades = relevance.grades(self.query_labels[rows], self.gallery_labels)
        else:
            query_items, gallery_items = self.items()
            grades = (query_items[rows, None] == gallery_items) * np.uint8(FULL_GRADE)
        if self.leave_self_out:
            grades[np.arange(len(rows)), rows] = 0
        return grades
