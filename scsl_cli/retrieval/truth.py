"""Which gallery rows are relevant to each query.

`Truth` holds the labels and items. A `Judge` applies a rule to them, not row by row but between
groups of rows: those with one set of labels or, under `pair`, those of one item.
"""

from dataclasses import dataclass

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels
from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import FULL_GRADE, Relevance
from scsl_cli.retrieval.codes import pack_bits
from scsl_cli.retrieval.distinct import Distinct
from scsl_cli.retrieval.metrics import Measurement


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
        """Return the item of each query, and of each gallery row."""
        if self.query_items is not None and self.gallery_items is not None:
            return self.query_items, self.gallery_items
        queries, gallery = len(self.query_labels), len(self.gallery_labels)
        if queries != gallery:
            raise InputError(
                f"the rule pair cannot match {queries:,} queries with {gallery:,} gallery rows by "
                "position. Give ids that say which item each row belongs to."
            )
        return np.arange(queries), np.arange(gallery)

    def select(self, query_rows: Indices, gallery_rows: Indices) -> "Truth":
        """Return the truth of some queries in a part of the gallery."""
        query_items, gallery_items = self.items()
        labels = self.query_labels[query_rows], self.gallery_labels[gallery_rows]
        items = query_items[query_rows], gallery_items[gallery_rows]
        return Truth(*labels, *items, self.leave_self_out)

    def grades(self, relevance: Relevance, query_rows: Indices | slice) -> Array:
        """Return these queries × the gallery: from 1 to 100 where a row is relevant, and else 0."""
        rows = np.arange(len(self.query_labels))[query_rows]
        if relevance.needs_labels:
            grades = relevance.grades(self.query_labels[rows], self.gallery_labels)
        else:
            query_items, gallery_items = self.items()
            grades = (query_items[rows, None] == gallery_items) * np.uint8(FULL_GRADE)
        if self.leave_self_out:
            grades[np.arange(len(rows)), rows] = 0
        return grades


@dataclass(frozen=True, eq=False)
class Judge:
    """Decides relevance between groups of rows, and fixes the order of the gallery.

    The gallery is scored in `order`, group after group, so that its relevant rows come in runs. A
    row's *column* is its position in that order, and so in every block of scores.
    """

    rule: Relevance
    is_graded: bool
    group_of_query: Indices
    order: Indices
    group_of_column: Indices
    group_starts: Indices  # and the gallery's end
    own_columns: Indices  # for each query, the row that it must not retrieve, or -1
    label_sets: tuple[Labels, Labels] | None  # of the queries' groups and the gallery's

    @classmethod
    def from_truth(cls, truth: Truth, measurement: Measurement) -> "Judge":
        """Group the queries and the gallery for the measurement's rule."""
        rule = measurement.relevance
        label_sets = None
        if rule.needs_labels:
            if not truth.query_labels.shape[1]:
                raise InputError(f"the rule {rule} needs labels, and there are none. Choose pair.")
            query_sets, of_query = _label_sets(truth.query_labels)
            gallery_sets, of_row = query_sets, of_query
            if truth.gallery_labels is not truth.query_labels:
                gallery_sets, of_row = _label_sets(truth.gallery_labels)
            label_sets, group_count = (query_sets, gallery_sets), len(gallery_sets)
        else:
            items, groups = np.unique(np.concatenate(truth.items()), return_inverse=True)
            of_query, of_row = np.split(groups, [len(truth.query_labels)])
            group_count = len(items)

        order = np.argsort(of_row.astype(np.min_scalar_type(group_count)), kind="stable")
        own_columns = np.argsort(order) if truth.leave_self_out else np.full(len(of_query), -1)
        starts = np.append(0, np.bincount(of_row, minlength=group_count).cumsum())
        is_graded = measurement.is_graded and rule.needs_labels
        return cls(rule, is_graded, of_query, order, of_row[order], starts, own_columns, label_sets)

    @property
    def gallery_size(self) -> int:
        return len(self.order)

    @property
    def largest_group(self) -> int:
        return int(np.diff(self.group_starts).max())

    def judge(self, queries: Indices) -> "Judgements":
        """Return the grade of every group of the gallery for the queries at these indices."""
        groups, of_query = np.unique(self.group_of_query[queries], return_inverse=True)
        if self.label_sets is None:
            grades = groups[:, None] == np.arange(len(self.group_starts) - 1)
        else:
            compare = self.rule.grades if self.is_graded else self.rule.holds
            grades = compare(self.label_sets[0][groups], self.label_sets[1])
        return Judgements(self, grades.view(np.uint8), of_query, self.own_columns[queries])

    def nothing_relevant(self) -> InputError:
        """Return the error for a ranking in which no query has a relevant item."""
        remedy = "Choose a looser relevance rule, or check the labels."
        if not self.rule.needs_labels:
            remedy = "The gallery must hold other rows of the queries' own items."
        return InputError(f"no query has a relevant item under the rule {self.rule}. {remedy}")


def _label_sets(labels: Labels) -> tuple[Labels, Indices]:
    """Return the distinct label sets, and the set of each row."""
    distinct = Distinct.from_matrix(pack_bits(labels)).rarest_first()
    return labels[distinct.examples], distinct.of_row


@dataclass(frozen=True, eq=False)
class Judgements:
    """The relevance of the gallery to a block of queries.

    `grades[of_query[q], g]` is above 0 where group g is relevant to query q.
    """

    judge: Judge
    grades: Array
    of_query: Indices
    own_columns: Indices

    @property
    def levels(self) -> int:
        """How many grades there are, from 0."""
        return int(self.grades.max(initial=1)) + 1

    def select(self, queries: slice) -> "Judgements":
        return Judgements(
            self.judge, self.grades, self.of_query[queries], self.own_columns[queries]
        )

    def leaving_out(self) -> tuple[Indices, Indices]:
        """Return the queries that must not retrieve themselves, and their own columns."""
        queries = np.flatnonzero(self.own_columns >= 0)
        return queries, self.own_columns[queries]

    def at(self, queries: Indices, columns: Indices) -> Array:
        """Return the grade of each column for the query beside it, its own column included."""
        return self.grades[self.of_query[queries], self.judge.group_of_column[columns]]

    def by_column(self) -> Array:
        """Return the grades as queries × columns, the queries' own columns included."""
        used, of_query = np.unique(self.of_query, return_inverse=True)
        return self.grades[used].take(self.judge.group_of_column, axis=1)[of_query]

    def counts(self) -> Array:
        """Return queries × grades from 0: how many rows of the gallery have each."""
        sizes = np.diff(self.judge.group_starts)
        if self.judge.is_graded:
            levels = self.levels
            by_group = np.array([np.bincount(row, sizes, levels) for row in self.grades], np.int64)
        else:
            relevant = np.einsum("ij,j->i", self.grades, sizes)
            by_group = np.column_stack([self.judge.gallery_size - relevant, relevant])
        counts = by_group[self.of_query]
        queries, columns = self.leaving_out()
        counts[queries, self.at(queries, columns)] -= 1
        return counts
