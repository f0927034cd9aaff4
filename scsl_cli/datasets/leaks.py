"""Whatever in a dataset makes its scores too good, or meaningless.

A job is refused for each of these, unless `dataset.allow` names its kind. So ordinary data must
have none, and every check leaves room for chance. docs/reference/data.md gives the limits.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Rows, numbered
from scsl_cli.common.labels import LabelSets, Relevance
from scsl_cli.datasets.caveats import repeated_test_rows
from scsl_cli.datasets.duplicates import (
    CHANCE_COPIES,
    MOST_ROWS_AN_ITEM,
    NOTABLE_REPEATS,
    joint_keys,
    names_its_item,
    pairs_name_their_item,
    row_keys,
    share_by_accident,
)
from scsl_cli.datasets.leaking_columns import EXAMINED_ROWS, FEWEST_ROWS, ColumnSample
from scsl_cli.datasets.split import MANY_ROWS, Split, labels_apart, same_pairs, select_rows

LeakKind = Literal[
    "shared-items",
    "row-numbers",
    "labels-in-view",
    "copied-view",
    "constant-view",
    "repeated-rows",
    "common-label",
    "unmatched-labels",
]

REPEATED_BY_DESIGN = 0.7  # this share of the rows has a copy
MOST_NAMED = 3
SAMPLED_KEYS = 1024


@dataclass(frozen=True)
class Leak:
    """One finding.

    Attributes:
        finding: A whole sentence, fit for a table's notes.
        remedy: What to do about it.
    """

    kind: LeakKind
    finding: str
    remedy: str


def find_leaks(splits: Mapping[str, Split], is_drawn: bool) -> list[Leak]:
    """Return the leaks under any protocol. `is_drawn` says that scsl drew the splits."""
    splits = {name: split for name, split in splits.items() if len(split)}
    leaks = [*_constant_views(splits), *_copied_views(splits["test"])]
    leaks += _shared_items(splits, is_drawn)
    largest = max(splits.values(), key=len)
    if largest.labelled.any():  # rows without a label would hide a column that gives them away
        largest = select_rows(largest, np.flatnonzero(largest.labelled))
    for view in largest.views:
        leaks += _leaking_features(largest.side(view), view)
    return leaks


def find_ranking_leaks(
    test: Split, gallery: Split, label_names: list[str], relevance: Relevance
) -> list[Leak]:
    """Return the leaks that come with searching this gallery under this rule."""
    if relevance.needs_labels:
        return [
            *_common_label(test, gallery, label_names, relevance),
            *_unmatched_labels(test, gallery, label_names),
        ]
    if repeats := repeated_test_rows(test):
        finding = f"{repeats}, so a query's partner competes with its own copies."
        return [Leak("repeated-rows", finding, "Give ids by view, so that each is ranked once.")]
    return []


def _shared_items(splits: Mapping[str, Split], is_drawn: bool) -> Iterator[Leak]:
    if "train" not in splits:
        return
    train, test = splits["train"], splits["test"]
    is_shared = np.isin(test.items, train.items)
    copies = _copies_of_training_rows(train, test)
    if len(copies) > _copies_by_chance(len(test), is_drawn):
        is_shared[copies] = True
    if is_shared.any():
        yield Leak(
            "shared-items",
            f"{is_shared.sum():,} of {len(test):,} test rows repeat a training item: the same id "
            "or features are in both splits, which inflates every score.",
            "Give the copies one id, and run scsl prepare --force."
            if is_drawn
            else "Take them out of the training split, or of the gallery if that is trained on.",
        )


def _copies_by_chance(size: int, is_drawn: bool) -> float:
    """Return how many of so many test rows may have a copy in training by accident."""
    expected = NOTABLE_REPEATS * size
    if is_drawn:  # a draw ignores up to that share of copies, and luck may test more of them
        expected += 3 * np.sqrt(expected)
    return max(expected, min(CHANCE_COPIES, size // 2))


def _copies_of_training_rows(train: Split, test: Split) -> Indices:
    """Return the test rows that copy a training row: in a view of measurements, or in all views."""
    label_count = test.labels.shape[1]
    copies = []
    for view, rows in test.views.items():
        seen = _seen_in_training([rows], [train.views[view]], label_count)
        is_notable = len(seen) > _share_of_common_rows(train, view) * len(test)
        copies.append(seen if is_notable and names_its_item(rows, seen) else seen[:0])
    views = list(test.views.values())
    seen = _seen_in_training(views, list(train.views.values()), label_count)
    if pairs_name_their_item(views, seen):
        copies.append(seen)
    if (matches := same_pairs(train, test)) is not None:
        copies.append(np.flatnonzero(matches >= 0))
    return np.unique(np.concatenate(copies))


def _share_of_common_rows(train: Split, view: str) -> float:
    """Estimate the share of a view's rows that different items have alike, as stock captions are.

    That is never so of images, or of a view that repeats most rows because its items have several.
    """
    keys = row_keys(train.side(view).views[view])
    if view == "image" or _is_repeated_by_design(keys):
        return 0
    return max(MANY_ROWS, share_by_accident(keys))


def _is_repeated_by_design(keys: Array) -> bool:
    _, counts = np.unique(keys, return_counts=True)
    of_items = counts[(counts > 1) & (counts <= MOST_ROWS_AN_ITEM)]
    return bool(of_items.sum() >= REPEATED_BY_DESIGN * len(keys))


def _seen_in_training(views: list[Rows], training_views: list[Rows], label_count: int) -> Indices:
    """Return the rows that equal a training row, but no placeholder or row of a whole class."""
    keys, training_keys = (joint_keys(list(map(row_keys, v))) for v in (views, training_views))
    return np.flatnonzero(np.isin(keys, _keys_of_items(training_keys, label_count)))


def _keys_of_items(keys: Array, label_count: int) -> Array:
    distinct, counts = np.unique(keys, return_counts=True)
    return distinct[(counts <= MOST_ROWS_AN_ITEM) & (distinct != 0) & (len(distinct) > label_count)]


def sampled_keys(train: Split) -> dict[str, list[int]]:
    """Return each view's smallest keys, cut to 32 bits: a bottom-k sketch of its rows."""
    return {
        view: (_keys_of_items(row_keys(rows), train.labels.shape[1])[:SAMPLED_KEYS] >> 32).tolist()
        for view, rows in (train.views if len(train) else {}).items()
    }


def share_trained_on(test: Split, sampled: Mapping[str, list[int]]) -> float:
    """Estimate the share of test rows that were among another dataset's training rows.

    `sampled` is that dataset's `sampled_keys`. It has every training key up to its largest, so the
    test rows with keys in that range are a random sample that can be checked exactly. Returns 0
    if there are no more copies than ordinary data has.
    """
    shares = [0.0]
    for view in filter(sampled.get, test.views):
        rows, known = test.side(view).views[view], sampled[view]
        keys = row_keys(rows) >> 32
        count = np.sum(keys <= known[-1]) if len(known) == SAMPLED_KEYS else len(keys)
        seen = np.flatnonzero(np.isin(keys, known))
        usual = (NOTABLE_REPEATS if view == "image" else MANY_ROWS) * count
        if len(seen) > max(usual, CHANCE_COPIES) and names_its_item(rows, seen):
            shares.append(len(seen) / count)
    return max(shares)


def _copied_views(test: Split) -> Iterator[Leak]:
    for (first, rows), (second, other) in combinations(test.views.items(), 2):
        if rows.shape == other.shape and np.array_equal(row_keys(rows), row_keys(other)):
            yield Leak(
                "copied-view",
                f"Views {first} and {second} hold the same values, so matching them is trivial.",
                "Give each view its own array.",
            )


def _constant_views(splits: Mapping[str, Split]) -> Iterator[Leak]:
    for view in splits["test"].views:
        keys = {name: row_keys(split.side(view).views[view]) for name, split in splits.items()}
        constant = [n for n, k in keys.items() if len(k) >= FEWEST_ROWS and (k == k[0]).all()]
        if constant:
            yield Leak(
                "constant-view",
                f"View {view} is constant: it is the same in every {' and '.join(constant)} row, "
                "so its scores mean nothing.",
                "Check the array that it is read from.",
            )


def _leaking_features(side: Split, view: str) -> Iterator[Leak]:
    if len(side) < FEWEST_ROWS:
        return
    sample = ColumnSample.from_rows(side.views[view], side.labels)
    remedy = "Leave it out of the view, as with {file: FILE, drop: COLUMN}."
    if len(counters := sample.row_numbers()):
        yield Leak(
            "row-numbers",
            f"In view {view}, {_columns(counters)} looks like a row number or an id, which can "
            "give away labels and pairs.",
            remedy,
        )
    if len(copies := np.setdiff1d(sample.label_copies(), counters)):
        yield Leak(
            "labels-in-view",
            f"In view {view}, {_columns(copies)} gives away the labels.",
            remedy,
        )
    elif _has_a_row_for_each_class(side, view):
        yield Leak(
            "labels-in-view",
            f"View {view} has one row for each class, so it gives away the labels.",
            "Give each item its own features.",
        )


def _has_a_row_for_each_class(side: Split, view: str) -> bool:
    rows = row_keys(side.views[view])
    if not side.labels.shape[1] or not 1 < len(np.unique(rows)) <= len(side) / 4:
        return False
    return np.array_equal(numbered(rows), numbered(row_keys(side.labels)))


def _columns(columns: Indices) -> str:
    listed = ", ".join(str(column + 1) for column in columns[:MOST_NAMED])
    if len(columns) == 1:
        return f"column {listed} (counting from 1)"
    more = f" and {len(columns) - MOST_NAMED:,} more" if len(columns) > MOST_NAMED else ""
    return f"each of columns {listed}{more} (counting from 1)"


def _common_label(
    test: Split, gallery: Split, label_names: list[str], relevance: Relevance
) -> Iterator[Leak]:
    is_common = test.labels.all(axis=0) & gallery.labels.all(axis=0)
    if not is_common.any():
        return
    sets = [LabelSets.from_labels(split.labels).sets[:EXAMINED_ROWS] for split in (test, gallery)]
    if relevance.holds(*sets).all():
        yield Leak(
            "common-label",
            f"Every item has the label {label_names[is_common.argmax()]}, so under relevance: "
            f"{relevance}, every ranking is perfect.",
            "Leave that label out, or set another evaluation.relevance.",
        )


def _unmatched_labels(test: Split, gallery: Split, label_names: list[str]) -> Iterator[Leak]:
    """Find classes that are numbered or spelt in two ways: each side has some of its own."""
    of_queries = labels_apart(test.labels, gallery.labels)
    of_gallery = labels_apart(gallery.labels, test.labels)
    if len(of_queries) and len(of_gallery):
        yield Leak(
            "unmatched-labels",
            f"Only the queries have the label {label_names[of_queries[0]]}, and only their gallery "
            f"has {label_names[of_gallery[0]]}, so the two may not name their labels alike.",
            "Number or spell the classes alike in every split.",
        )
