"""Warnings about whatever in a dataset makes its scores too good, or meaningless."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Array, Indices, Labels, Rows, numbered, sparse_matrix, take
from scsl_cli.datasets.duplicates import (
    MOST_ROWS_AN_ITEM,
    NOTABLE_REPEATS,
    most_repeated,
    names_its_item,
    row_keys,
)
from scsl_cli.datasets.split import Split, same_pairs

MANY_ROWS = 0.1
FEWEST_ROWS = 20  # in fewer, any pattern may be chance
FEWEST_OF_A_LABEL = 10
EXAMINED_ROWS = 1000
EXAMINED_COLUMNS = 4096
NEARLY_ALL = 0.99
STEPS_A_RESTART = 50
MOST_NAMED = 3


def find_caveats(splits: Mapping[str, Split], label_names: list[str]) -> list[str]:
    """Return a warning for each finding, as whole sentences for a table's notes."""
    splits = {name: split for name, split in splits.items() if len(split)}
    caveats = [*_shared_with_training(splits), *_repeated_rows(splits), *_copied_views(splits)]
    for view in splits["test"].views:
        caveats += _uninformative_rows(splits, view)
        caveats += _leaking_features(next(iter(splits.values())).side(view), view, label_names)
    return [*caveats, *_label_caveats(splits, label_names)]


def _shared_with_training(splits: Mapping[str, Split]) -> Iterator[str]:
    if "train" not in splits:
        return
    train, test = splits["train"], splits["test"]
    is_shared = np.isin(test.items, train.items)
    for view, rows in test.views.items():
        is_shared[_rows_seen_in_training(rows, train.views[view], test.labels.shape[1])] = True
    copies = same_pairs(train, test)
    if copies is not None:
        is_shared |= copies >= 0
    if is_shared.any():
        yield (
            f"{is_shared.sum():,} of {len(test):,} test rows repeat a training item: the same "
            "id or features are in both splits, which inflates every score."
        )


def _rows_seen_in_training(rows: Rows, training_rows: Rows, label_count: int) -> Indices:
    """Return the rows that copy a training row, where that shows a shared item.

    It does not for tags, placeholders or a view with one row for each class.
    """
    keys = row_keys(rows)
    training_keys, counts = np.unique(row_keys(training_rows), return_counts=True)
    of_one_item = training_keys[(counts <= MOST_ROWS_AN_ITEM) & (training_keys != 0)]
    seen = np.flatnonzero(np.isin(keys, of_one_item))
    is_notable = len(seen) > NOTABLE_REPEATS * len(keys) and len(training_keys) > label_count
    return seen if is_notable and names_its_item(rows, seen) else seen[:0]


def _repeated_rows(splits: Mapping[str, Split]) -> Iterator[str]:
    test = splits["test"]
    if test.view_rows:
        return
    view, items = most_repeated(test.views, test.labels.shape[1])
    count = items.max() + 1
    if count < (1 - MANY_ROWS) * len(test):
        yield (
            f"View {view} repeats {count:,} different rows in its {len(test):,} test rows, and "
            "each is ranked as often as it is repeated. With ids by view, each is ranked once."
        )


def _copied_views(splits: Mapping[str, Split]) -> Iterator[str]:
    seen: dict[bytes, str] = {}
    for view, rows in splits["test"].views.items():
        keys = row_keys(rows)
        original = seen.setdefault(keys.tobytes(), view)
        if original != view and keys.any():
            yield f"Views {original} and {view} hold the same values, so matching them is trivial."


def _uninformative_rows(splits: Mapping[str, Split], view: str) -> Iterator[str]:
    keys = {name: row_keys(split.side(view).views[view]) for name, split in splits.items()}
    constant = [name for name in keys if len(keys[name]) > 1 and len(np.unique(keys[name])) == 1]
    if constant:
        yield (
            f"View {view} is constant: it is the same in every {' and '.join(constant)} row, "
            "so its scores mean nothing."
        )
        return
    shares = {name: np.mean(keys[name] == 0) for name in keys}
    many = [f"{shares[name]:.0%} of {name}" for name in keys if shares[name] >= MANY_ROWS]
    if many:
        yield f"View {view} is all zeros in {' and '.join(many)} rows, which can only be guessed."


@dataclass(frozen=True)
class _Sample:
    """Rows spread evenly over a split, in order. Of a wide view, the likeliest columns."""

    values: Array
    columns: Indices
    labels: Labels

    @classmethod
    def from_rows(cls, rows: Rows, labels: Labels) -> "_Sample":
        size, width = rows.shape
        spread = np.linspace(0, size - 1, min(size, EXAMINED_ROWS), dtype=int)
        matrix = sparse_matrix(rows)
        if matrix is not None:
            return cls(*_filled_columns(matrix[spread]), labels[spread])
        # Ids and labels are appended or prepended, so a wide view is examined at both ends.
        from_an_end = np.minimum(np.arange(width), np.arange(width)[::-1])
        columns = np.flatnonzero(from_an_end < EXAMINED_COLUMNS // 2)
        parts = [take(rows, part)[:, columns] for part in np.array_split(spread, 8)]
        return cls(np.concatenate(parts), columns, labels[spread])


def _filled_columns(matrix: sparse.csr_array) -> tuple[Array, Indices]:
    """Return the fullest columns of a sparse matrix as an array, and their indices."""
    columns, counts = np.unique(matrix.indices, return_counts=True)
    fullest = np.sort(columns[np.argsort(-counts, kind="stable")[:EXAMINED_COLUMNS]])
    return matrix[:, fullest].toarray(), fullest


def _leaking_features(side: Split, view: str, label_names: list[str]) -> Iterator[str]:
    """Yield warnings about columns that number the rows or give away the labels."""
    if len(side) < FEWEST_ROWS:
        return
    sample = _Sample.from_rows(side.views[view], side.labels)
    is_counter = _counts_rows(sample.values, len(side), len(label_names))
    if is_counter.any():
        yield (
            f"In view {view}, {_columns(sample.columns[is_counter])} looks like a row number or "
            "an id, not a feature. It can give away labels and pairs; leave that column out."
        )
    if not label_names:
        return
    is_leak = (_equals_a_label(sample) | _gives_the_class(sample)) & ~is_counter
    if is_leak.any():
        yield (
            f"In view {view}, {_columns(sample.columns[is_leak])} gives away the labels, "
            "which inflates every score. If that column is a label, leave it out."
        )
    elif _has_a_row_for_each_class(side, view):
        yield f"View {view} has one row for each class, so it gives away the labels."


def _counts_rows(values: Array, size: int, label_count: int) -> Array:
    """Mark the columns that only rise or fall, or hold each whole number of a short range once."""
    values = values.astype(np.float64)
    steps = np.diff(values, axis=0)
    fewer, more = np.sort([(steps > 0).sum(axis=0), (steps < 0).sum(axis=0)], axis=0)
    # A count may pause for an item's captions, and start again where two files were joined.
    is_monotone = (more >= max(FEWEST_ROWS - 1, label_count)) & (fewer <= more // STEPS_A_RESTART)
    is_shuffled = np.zeros_like(is_monotone)
    for column in np.flatnonzero((values == np.floor(values)).all(axis=0)):
        entries = values[:, column]
        # Counts that were spread over so short a range at random would repeat.
        is_crowded = np.ptp(entries) < min(10 * size, len(entries) ** 2 / 40)
        is_shuffled[column] = is_crowded and len(np.unique(entries)) == len(entries)
    return is_monotone | is_shuffled


def _equals_a_label(sample: _Sample) -> Array:
    """Mark the columns of two values, of which one is on just the items of some label."""
    values, labels = sample.values, sample.labels
    is_high = values == values.max(axis=0)
    has_two_values = (is_high | (values == values.min(axis=0))).all(axis=0)
    counts = labels.sum(axis=0)
    is_common = np.minimum(counts, len(labels) - counts) >= FEWEST_OF_A_LABEL
    marks = labels[:, is_common].T
    is_label = np.zeros_like(has_two_values)
    is_label[has_two_values] = np.isin(
        row_keys(is_high[:, has_two_values].T), row_keys(np.vstack([marks, 1 - marks]))
    )
    return is_label


def _gives_the_class(sample: _Sample) -> Array:
    """Mark the columns that sort the items by their label sets, with hardly an exception."""
    classes = numbered(row_keys(sample.labels))
    size, class_count = len(classes), classes.max() + 1
    if size - np.bincount(classes).max() < FEWEST_OF_A_LABEL or 4 * class_count > size:
        return np.zeros(len(sample.columns), bool)
    # Shuffled first, or equal values in a file that is sorted by class would seem to tell it.
    shuffled = np.random.default_rng(0).permutation(size)
    order = np.argsort(sample.values[shuffled].T, axis=1, kind="stable")
    changes = np.count_nonzero(np.diff(classes[shuffled][order], axis=1), axis=1)
    by_chance = np.count_nonzero(np.diff(classes[shuffled]))
    return changes - (class_count - 1) <= (1 - NEARLY_ALL) * by_chance


def _has_a_row_for_each_class(side: Split, view: str) -> bool:
    rows, classes = row_keys(side.views[view]), row_keys(side.labels)
    class_count = len(np.unique(classes))
    if not 1 < class_count <= len(side) / 4 or len(np.unique(rows)) != class_count:
        return False
    return np.array_equal(numbered(rows), numbered(classes))


def _columns(columns: Indices) -> str:
    listed = ", ".join(str(column + 1) for column in columns[:MOST_NAMED])
    if len(columns) == 1:
        return f"column {listed} (counting from 1)"
    more = f" and {len(columns) - MOST_NAMED:,} more" if len(columns) > MOST_NAMED else ""
    return f"each of columns {listed}{more} (counting from 1)"


def _label_caveats(splits: Mapping[str, Split], label_names: list[str]) -> Iterator[str]:
    if not label_names:
        return
    test = splits["test"].labels
    gallery = splits.get("gallery", splits["test"]).labels
    is_universal = test.all(axis=0) & gallery.all(axis=0)
    if is_universal.any() and len(gallery) > 1:
        yield (
            f"Every item has the label {label_names[is_universal.argmax()]}, so under "
            "relevance: any, every ranking is perfect."
        )
    for name in [name for name in splits if name != "test"]:
        is_known = splits[name].labels.any(axis=0)
        unmatched = np.count_nonzero(~test[:, is_known].any(axis=1))
        if unmatched >= MANY_ROWS * len(test):
            yield (
                f"{unmatched:,} of {len(test):,} test rows have only labels that no {name} "
                "item has. Check that the splits name their labels alike."
            )
