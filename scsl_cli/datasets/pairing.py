"""Which rows of the views form a pair: by position or by id, and where a view is missing."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from scsl_cli.common.arrays import (
    Array,
    Indices,
    Labels,
    Rows,
    indices_in,
    numbered,
    row_blocks,
    sparse_matrix,
    with_gaps,
)
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.datasets.duplicates import (
    ROWS_AN_ITEM_BY_DESIGN,
    indices_of_ids,
    most_repeated,
    row_keys,
)

MOST_PAIRS = 20_000_000
MISSING_VIEWS = "dataset.missing_views: true"


@dataclass(frozen=True, eq=False)
class Pairing:
    """For each pair: the id of its item, and the row of each view that it joins, or -1.

    A view that has just a row for each pair may be left out of `view_rows`.
    """

    view_rows: dict[str, Indices]
    ids: Array

    def views_by_pair(self, views: Mapping[str, Rows]) -> dict[str, Rows]:
        """Return the views with a row for each pair."""
        by_pair = {view: with_gaps(views[view], rows) for view, rows in self.view_rows.items()}
        return dict(views) | by_pair

    def without(self, gaps: Mapping[str, Array]) -> "Pairing":
        """Return the same pairs, less each view's rows that are marked as gaps."""
        view_rows = dict(self.view_rows)
        for view, is_gap in gaps.items():
            rows = view_rows.get(view, np.arange(len(is_gap)))
            view_rows[view] = np.where(is_gap[rows], -1, rows)
        return Pairing(view_rows, self.ids)


def rows_of_nan(views: Mapping[str, Rows]) -> dict[str, Array]:
    """Return which rows are NaN throughout, for each view that has any."""
    gaps = {}
    for view, rows in views.items():
        if (matrix := sparse_matrix(rows)) is not None:
            nans_so_far = np.r_[0, np.cumsum(np.isnan(matrix.data))]
            gaps[view] = np.diff(nans_so_far[matrix.indptr]) == rows.shape[1]
        else:
            blocks = row_blocks(*rows.shape)
            gaps[view] = np.concatenate([np.isnan(rows[block]).all(axis=1) for block in blocks])
    return {view: is_gap for view, is_gap in gaps.items() if is_gap.any()}


def pair_by_position(views: Mapping[str, Rows], ids: Array | None) -> Pairing:
    """Pair rows without labels, where an image that is repeated for its captions is one item."""
    size = next(iter(views.values())).shape[0]
    ids = np.arange(size) if ids is None else ids
    items = numbered(ids)
    if len(np.unique(items)) == size:
        _, items = most_repeated(views, label_count=0)
        if not size or size < ROWS_AN_ITEM_BY_DESIGN * len(np.unique(items)):
            return Pairing({}, ids)
    view_rows = {view: _rows_stored_once(view, rows, items) for view, rows in views.items()}
    return Pairing(view_rows, ids[indices_in(items, items)])


def pair_by_ids(views: Mapping[str, Rows], ids: Mapping[str, Array], may_lack: bool) -> Pairing:
    """Pair each of an item's rows with each of its rows in the other views.

    `ids` gives, by view, the item of each row. Items keep the order in which they first appear.
    Unless they `may_lack` views, each needs a row in every one.
    """
    for view, rows in views.items():
        if view not in ids:
            raise InputError(f"ids names no array for the view {view}. Give one for every view.")
        if len(ids[view]) != rows.shape[0]:
            raise InputError(f"ids.{view} has {len(ids[view]):,} ids for {rows.shape[0]:,} rows.")
    first_view, *others = views
    for view in () if may_lack else others:
        _require_ids_of(view, first_view, ids)
        _require_ids_of(first_view, view, ids)
    item_ids = reduce(_with_new_ids, (ids[view] for view in views), ids[first_view][:0])
    items = {view: indices_of_ids(item_ids, ids[view]) for view in views}

    used = {view: np.arange(len(items[view])) for view in views}
    with_several = [view for view in views if len(items[view]) > len(np.unique(items[view]))]
    if len(with_several) > 1:
        for view in with_several:
            standing_in = _rows_stored_once(view, views[view], items[view])
            used[view] = np.unique(standing_in)
    return _every_combination(item_ids, items, used)


def labels_by_pair(
    labels: Labels, pairing: Pairing, ids: Mapping[str, Array], may_lack: bool
) -> Labels:
    """Return each pair's labels. They follow `ids["labels"]`, or the views with as many rows.

    An item that they leave out has none, which is refused unless items `may_lack` labels.
    """
    if "labels" in ids and "labels" not in pairing.view_rows:
        if len(ids["labels"]) != len(labels):
            raise InputError(f"ids.labels has {len(ids['labels']):,} ids for {len(labels):,} rows.")
        rows, owner = indices_of_ids(ids["labels"], pairing.ids), "ids.labels"
    else:
        view = _view_of_labels(len(labels), pairing, ids)
        rows, owner = pairing.view_rows[view], f"the labels follow view {view}, which"
    if rows.min() < 0 and not may_lack:
        raise InputError(
            f"{owner} lacks the item {pairing.ids[rows.argmin()]}. Give the labels of every item, "
            "with ids.labels, or set dataset.unlabelled: keep."
        )
    return labels[rows] * (rows >= 0)[:, None]


def _view_of_labels(count: int, pairing: Pairing, ids: Mapping[str, Array]) -> str:
    """Return the view in whose order so many labels are."""
    fitting = [view for view in pairing.view_rows if len(ids[view]) == count]
    if not fitting:
        sizes = ", ".join(f"{view} has {len(ids[view]):,}" for view in pairing.view_rows)
        raise InputError(f"the labels have {count:,} rows, but {sizes}. Give ids.labels.")
    first = fitting[0]
    order = indices_of_ids(pairing.ids, ids[first])
    for view in fitting[1:]:
        if not np.array_equal(indices_of_ids(pairing.ids, ids[view]), order):
            raise InputError(
                f"the labels may be in the order of view {first} or of view {view}, which "
                "differ. Set ids.labels to the ids of the one that they follow."
            )
    return first


def _require_ids_of(view: str, other: str, ids: Mapping[str, Array]) -> None:
    """Refuse the items of one view that another lacks."""
    if len(lacking := ids[view][indices_of_ids(ids[other], ids[view]) < 0]):
        raise InputError(
            f"ids.{other} lacks {len(np.unique(lacking)):,} of the items in ids.{view}, the first "
            f"being {lacking[0]}. Every item needs a row in every view, unless you set "
            f"{MISSING_VIEWS}."
        )


def _with_new_ids(known: Array, ids: Array) -> Array:
    """Return the known ids, and then each of these that is not among them."""
    new = ids[np.sort(np.unique(ids, return_index=True)[1])]
    new = new[indices_of_ids(known, new) < 0]
    return np.concatenate([known, new]) if len(new) else known


def _rows_stored_once(view: str, rows: Rows, items: Indices) -> Indices:
    """Return the row that stands for each: its item's first, if the view only repeats that one."""
    keys, first_of_item = row_keys(rows), indices_in(items, items)
    if not np.array_equal(keys, keys[first_of_item]):
        return np.arange(len(items))
    item_count = numbered(items).max() + 1
    note(f"view {view} repeats {item_count:,} items in {len(items):,} rows; each is ranked once")
    return first_of_item


def _every_combination(
    item_ids: Array, items: Mapping[str, Indices], used: Mapping[str, Indices]
) -> Pairing:
    """Pair the rows of each item in every combination: a Cartesian product over the views."""
    size = len(item_ids)
    counts = {view: np.bincount(items[view][rows], minlength=size) for view, rows in used.items()}
    pairs_of_item = np.prod([own.clip(1) for own in counts.values()], axis=0, dtype=float)
    if pairs_of_item.sum() > MOST_PAIRS:
        raise InputError(
            f"these ids make {pairs_of_item.sum():,.0f} pairs, and the limit is {MOST_PAIRS:,}. "
            "An id should name one item, such as an image, and not a class."
        )
    item_of_pair = np.repeat(np.arange(size), pairs_of_item.astype(int))
    # A pair's number within its item has one digit for each view.
    number = np.arange(len(item_of_pair)) - np.searchsorted(item_of_pair, item_of_pair)
    view_rows = {}
    for view, rows in used.items():
        rows_by_item = rows[np.argsort(items[view][rows], kind="stable")]
        starts, of_pair = np.cumsum(counts[view]) - counts[view], counts[view][item_of_pair]
        number, digit = np.divmod(number, of_pair.clip(1))
        found = rows_by_item.take(starts[item_of_pair] + digit, mode="clip")
        view_rows[view] = np.where(of_pair > 0, found, -1)
    return Pairing(view_rows, item_ids[item_of_pair])
