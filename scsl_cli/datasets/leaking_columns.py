"""Finding the columns of a view that are no features: row numbers, and copies of the labels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Array, Indices, Labels, Rows, numbered, sparse_matrix, take
from scsl_cli.datasets.duplicates import row_keys

FEWEST_ROWS = 20  # in fewer, any pattern may be chance
FEWEST_OF_A_LABEL = 10
EXAMINED_ROWS = 1000
EXAMINED_COLUMNS = 4096
NEARLY_ALL = 0.99
STEPS_A_RESTART = 50
MOST_FILLED_BY_TAGS = 0.25
# Sorted by a column that says little, the class changes at least this often, relative to chance.
UNINFORMATIVE = 0.8


@dataclass(frozen=True)
class ColumnSample:
    """Rows spread evenly over a split, in order. Of a wide view, the likeliest columns.

    Attributes:
        columns: The view's column behind each column of `values`.
        size: The rows of the whole split.
    """

    values: Array
    columns: Indices
    labels: Labels
    size: int

    @classmethod
    def from_rows(cls, rows: Rows, labels: Labels) -> "ColumnSample":
        size, width = rows.shape
        spread = np.linspace(0, size - 1, min(size, EXAMINED_ROWS), dtype=int)
        matrix = sparse_matrix(rows)
        if matrix is not None:
            return cls(*_filled_columns(matrix[spread]), labels[spread], size)
        # Ids and labels are appended or prepended, so a wide view is examined at both ends.
        from_an_end = np.minimum(np.arange(width), np.arange(width)[::-1])
        columns = np.flatnonzero(from_an_end < EXAMINED_COLUMNS // 2)
        parts = [take(rows, part)[:, columns] for part in np.array_split(spread, 8)]
        return cls(np.concatenate(parts), columns, labels[spread], size)

    def row_numbers(self) -> Indices:
        """Return the columns that only rise or fall, or hold each number of a short range once."""
        later, earlier = self.values[1:], self.values[:-1]
        fewer, more = np.sort([(later > earlier).sum(axis=0), (later < earlier).sum(axis=0)], 0)
        fewest_steps = max(FEWEST_ROWS - 1, self.labels.shape[1])
        # A count may pause for an item's captions, and start again where two files were joined.
        is_counter = (more >= fewest_steps) & (fewer <= more // STEPS_A_RESTART)
        is_whole = (self.values == np.floor(self.values)).all(axis=0)
        for column in np.flatnonzero(is_whole & (fewer + more == len(later))):
            entries = self.values[:, column].astype(np.float64)
            # Counts that were spread over so short a range at random would repeat.
            is_crowded = np.ptp(entries) < min(10 * self.size, len(entries) ** 2 / 40)
            is_counter[column] |= is_crowded and len(np.unique(entries)) == len(entries)
        return self.columns[is_counter]

    def label_copies(self) -> Indices:
        """Return the columns that hold a label or the class."""
        if not self.labels.shape[1] or not len(self.columns):
            return self.columns[:0]
        return self.columns[
            self._equals_a_label() | self._filled_by_a_label() | self._holds_the_class()
        ]

    def _equals_a_label(self) -> Array:
        """Mark the columns of two values, of which one is on just the items of some label.

        A real tag may well do that, so among tags it counts only if most labels have such a column.
        """
        values, marks = self.values, self._common_labels()
        is_high = values == values.max(axis=0)
        has_two_values = (is_high | (values == values.min(axis=0))).all(axis=0)
        is_label = np.zeros_like(has_two_values)
        is_label[has_two_values] = np.isin(
            row_keys(is_high[:, has_two_values].T), row_keys(np.vstack([marks, 1 - marks]))
        )
        are_tags = has_two_values.all() or np.mean(values != 0) <= MOST_FILLED_BY_TAGS
        return is_label & (not are_tags or 2 * is_label.sum() > len(marks))

    def _filled_by_a_label(self) -> Array:
        """Mark the columns that are 0 on just the items without some label, if most have one.

        That is what is left of 0/1 columns when each row has been scaled.
        """
        marks, filled = self._common_labels(), row_keys((self.values != 0).T)
        labels = row_keys(marks)
        return np.isin(filled, labels) & (2 * np.isin(labels, filled).sum() > max(len(marks), 2))

    def _common_labels(self) -> Labels:
        """Return labels × rows, for the labels that enough rows have and enough lack."""
        counts = self.labels.sum(axis=0)
        return self.labels[:, np.minimum(counts, len(self.labels) - counts) >= FEWEST_OF_A_LABEL].T

    def _holds_the_class(self) -> Array:
        """Mark the columns that sort the items by their label sets, with hardly an exception.

        Real features do that too where classes lie far apart. So the column must have about one
        value for each class, or else stand out from a view that says little.
        """
        classes = numbered(row_keys(self.labels))
        size, class_count = len(classes), classes.max() + 1
        if size - np.bincount(classes).max() < FEWEST_OF_A_LABEL or 4 * class_count > size:
            return np.zeros(len(self.columns), bool)
        # Shuffled first, or equal values in a file that is sorted by class would seem to tell it.
        shuffled = np.random.default_rng(0).permutation(size)
        order = np.argsort(self.values[shuffled].T, axis=1)
        changes = np.count_nonzero(np.diff(classes[shuffled][order], axis=1), axis=1)
        by_chance = np.count_nonzero(np.diff(classes[shuffled]))
        sorts = changes - (class_count - 1) <= (1 - NEARLY_ALL) * by_chance
        if np.median(changes) < UNINFORMATIVE * by_chance:
            for column in np.flatnonzero(sorts):
                sorts[column] = len(np.unique(self.values[:, column])) <= 2 * class_count
        return sorts


def _filled_columns(matrix: sparse.csr_array) -> tuple[Array, Indices]:
    """Return the fullest columns of a sparse matrix as an array, and their indices."""
    columns, counts = np.unique(matrix.indices, return_counts=True)
    fullest = np.sort(columns[np.argsort(-counts, kind="stable")[:EXAMINED_COLUMNS]])
    return matrix[:, fullest].toarray(), fullest
