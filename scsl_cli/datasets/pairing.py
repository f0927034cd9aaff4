"""Making pairs of views whose items have several rows, such as an image and its five captions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Rows, indices_in, numbered
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.datasets.duplicates import row_keys

MOST_PAIRS = 20_000_000


@dataclass(frozen=True, eq=False)
class Pairing:
    """For each pair: the row of each view that it joins, and the id of its item."""

    view_rows: dict[str, Indices]
    ids: Array


def pair_by_ids(views: Mapping[str, Rows], ids: Mapping[str, Array]) -> Pairing:
    """Pair each of an item's rows with each of its rows in the other views.

    `ids` gives, by view, the item of each row. Items keep the order of the first view.
    """
    for view, rows in views.items():
        if view not in ids:
            raise InputError(f"ids names no array for the view {view}. Give one for every view.")
        if len(ids[view]) != rows.shape[0]:
            raise InputError(f"ids.{view} has {len(ids[view]):,} ids for {rows.shape[0]:,} rows.")
    first_view = next(iter(views))
    _, first_rows = np.unique(ids[first_view], return_index=True)
    item_ids = ids[first_view][np.sort(first_rows)]
    items = {view: _items_of_rows(item_ids, ids[view], first_view, view) for view in views}

    used = {view: np.arange(len(items[view])) for view in views}
    with_several = [view for view in views if len(items[view]) > len(item_ids)]
    if len(with_several) > 1:
        for view in with_several:
            standing_in = rows_stored_once(view, views[view], items[view])
            used[view] = np.unique(standing_in)
    return _every_combination(item_ids, items, used)


def rows_stored_once(view: str, rows: Rows, items: Indices) -> Indices:
    """The row that stands for each: the item's first, if the view only repeats every item's row."""
    keys, first_of_item = row_keys(rows), indices_in(items, items)
    if not np.array_equal(keys, keys[first_of_item]):
        return np.arange(len(items))
    item_count = numbered(items).max() + 1
    note(f"view {view} repeats {item_count:,} items in {len(items):,} rows; each is ranked once")
    return first_of_item


def places_of_ids(known: Array, wanted: Array) -> Indices:
    """As `indices_in`, but the number 7 is also the id 7.0 and the id '7'."""
    if known.dtype.kind != wanted.dtype.kind:
        known, wanted = _as_text(known), _as_text(wanted)
    return indices_in(known, wanted)


def _as_text(ids: Array) -> Array:
    if ids.dtype.kind == "f" and (ids % 1 == 0).all():
        ids = ids.astype(np.int64)
    return ids.astype(str)


def _items_of_rows(item_ids: Array, ids: Array, first_view: str, view: str) -> Indices:
    items = places_of_ids(item_ids, ids)
    _refuse_unmatched(ids[items < 0], view, first_view)
    _refuse_unmatched(np.delete(item_ids, items), first_view, view)
    return items


def _refuse_unmatched(ids: Array, present_in: str, absent_from: str) -> None:
    if len(ids):
        raise InputError(
            f"ids.{absent_from} lacks {len(np.unique(ids)):,} of the items in ids.{present_in}, "
            f"the first being {ids[0]}. Every item needs a row in every view."
        )


def _every_combination(
    item_ids: Array, items: Mapping[str, Indices], used: Mapping[str, Indices]
) -> Pairing:
    counts = {view: np.bincount(items[view][rows]) for view, rows in used.items()}
    pairs_of_item = np.prod(list(counts.values()), axis=0, dtype=float)
    if pairs_of_item.sum() > MOST_PAIRS:
        raise InputError(
            f"these ids make {pairs_of_item.sum():,.0f} pairs, and the limit is {MOST_PAIRS:,}. "
            "An id should name one item, such as an image, and not a class."
        )
    item_of_pair = np.repeat(np.arange(len(item_ids)), pairs_of_item.astype(int))
    # A pair's number within its item has one digit for each view.
    number = np.arange(len(item_of_pair)) - np.searchsorted(item_of_pair, item_of_pair)
    view_rows = {}
    for view, rows in used.items():
        rows_by_item = rows[np.argsort(items[view][rows], kind="stable")]
        starts = np.cumsum(counts[view]) - counts[view]
        number, digit = np.divmod(number, counts[view][item_of_pair])
        view_rows[view] = rows_by_item[starts[item_of_pair] + digit]
    return Pairing(view_rows, item_ids[item_of_pair])
