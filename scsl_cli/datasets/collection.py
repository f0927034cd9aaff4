"""What a source hands to the writer, and the choice of rows that all sources share.

A source that holds its features already calls `make_pool` for each block of items, which sees to
ids by view, missing labels and repeated items. One that must know the split before it can make
its features calls `choose_rows`, and builds the `Pool` itself.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels, Rows, indices_in, numbered, selected
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.labels import require_few_labels
from scsl_cli.common.settings import Settings
from scsl_cli.datasets.duplicates import (
    ROWS_AN_ITEM_BY_DESIGN,
    indices_of_ids,
    joined,
    most_repeated,
    row_keys,
    same_items,
)
from scsl_cli.datasets.formats.label_text import LabelText
from scsl_cli.datasets.random_split import RandomSplit

Subset = Literal["all", "multi-label", "single-label"]
SUBSETS = {"multi-label": "several labels", "single-label": "exactly one label"}  # of an item

FEWEST_IDS = 20  # with more labels than this, one for nearly every item shows them to be ids

MOST_PAIRS = 20_000_000


@dataclass(frozen=True)
class Stream:
    """Rows that can only be read in order."""

    shape: tuple[int, int]
    dtype: type
    blocks: Callable[[], Iterator[Array]]


@dataclass(frozen=True, eq=False)
class Pool:
    """Pairs as the source lists them. Everything but `views` has one entry for each pair.

    views: each view's own rows. Sparse ones, from `as_rows`, are stored sparse.
    labels: 0/1, pairs × labels; `no_labels(count)` for data without any.
    rows: by split, the ascending pairs that go to it. `train` may be left out, and may share
        pairs with `gallery`.
    ids: the id of each pair's item, so an image's captions share one. Default: row numbers.
    details: `images` (paths) and `texts`, for showing results.
    view_rows: for a view that does not simply have a row for each pair, the row that each pair
        uses. Two images with two captions each have {"image": [0, 0, 1, 1]}. Such rows are
        stored and ranked once.
    """

    views: Mapping[str, Rows | Stream]
    labels: Labels
    rows: Mapping[str, Indices]
    ids: Array | None = None
    details: dict[str, Array] = field(default_factory=dict)
    view_rows: Mapping[str, Indices] = field(default_factory=dict)


@dataclass(frozen=True)
class Collection:
    """All that a source read. No two pools fill one split; without labels, `label_names` is []."""

    pools: list[Pool]
    label_names: list[str]
    origin: str
    encoders: Mapping[str, Settings] = field(default_factory=dict)
    caveats: tuple[str, ...] = ()


class Source(Settings):
    """Where a dataset comes from. A subclass declares its settings, lists its files, reads them."""

    kind: str
    cites: ClassVar[tuple[str, ...]] = ()  # keys in datasets/references.bib
    is_published: ClassVar[bool] = False  # a user's own file may then stand in for it
    is_generated: ClassVar[bool] = False

    @property
    def extra(self) -> str | None:
        """The optional part of scsl that `read` needs, as pip names it."""
        return None

    def files(self) -> list[Path]:
        """List the files that `read` needs. Raises MissingFilesError if any is absent."""
        return []

    def read(self, subset: Subset, cache: Path) -> Collection:
        """Read the items of a subset. Slow work that should outlive a kill goes in `cache`."""
        raise NotImplementedError

    def citations(self) -> tuple[str, ...]:
        """Return `cites`, and whatever these settings add to it."""
        return self.cites


@dataclass(frozen=True, eq=False)
class Pairing:
    """For each pair: the row of each view that it joins, and the id of its item."""

    view_rows: dict[str, Indices]
    ids: Array


def no_labels(count: int) -> Labels:
    """Return the label matrix of data without labels, which has no columns."""
    return np.zeros((count, 0), np.uint8)


def label_matrices(parts: list[Array], text: LabelText) -> tuple[list[Labels], list[str]]:
    """Encode a user's labels, given by split, as 0/1 matrices, and return the names found."""
    matrices, found = text.encode(parts)
    require_few_labels(len(found))
    if not found:
        raise InputError("no item has a label.")
    if parts[0].ndim == 1 and len(found) > max(0.9 * sum(map(len, parts)), FEWEST_IDS):
        raise InputError(
            "it gives nearly every item a label of its own, as ids would. Point labels "
            "at the classes, or leave it out."
        )
    return matrices, found


def make_pool(
    views: Mapping[str, Rows],
    labels: Labels | None,
    subset: Subset,
    split: str | RandomSplit,
    ids: Array | Mapping[str, Array] | None = None,
) -> Pool:
    """Pair the rows of the views, and send them to the split that is named, or draw the splits.

    With one array of `ids`, or none, rows pair by position. With `ids` by view they pair by id;
    the labels then follow `ids["labels"]`, or else the views that have as many rows.
    A drawn split keeps together the rows that share an id, or that repeat one image.
    """
    if isinstance(ids, Mapping):
        pairing = pair_by_ids(views, ids)
        if labels is not None:
            labels = labels[_label_rows(len(labels), pairing, ids)]
    elif labels is None or not labels.shape[1]:
        pairing = _pair_repeats(views, ids)
    else:
        pairing = Pairing({}, np.arange(len(labels)) if ids is None else ids)
    if labels is None:
        labels = no_labels(len(pairing.ids))
    groups = _groups(views, pairing, labels) if isinstance(split, RandomSplit) else None
    rows = choose_rows(labels, subset, split, groups)
    return Pool(views, labels, rows, pairing.ids, view_rows=pairing.view_rows)


def _label_rows(count: int, pairing: Pairing, ids: Mapping[str, Array]) -> Indices:
    """Return each pair's row of the labels."""
    if "labels" in ids and "labels" not in pairing.view_rows:
        if len(ids["labels"]) != count:
            raise InputError(f"ids.labels has {len(ids['labels']):,} ids for {count:,} rows.")
        rows = indices_of_ids(ids["labels"], pairing.ids)
        if rows.min() < 0:
            raise InputError(f"ids.labels lacks the item {pairing.ids[rows.argmin()]}.")
        return rows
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
    return pairing.view_rows[first]


def _pair_repeats(views: Mapping[str, Rows], ids: Array | None) -> Pairing:
    """Pair rows by position, where an image that is repeated for its captions is one item."""
    size = next(iter(views.values())).shape[0]
    ids = np.arange(size) if ids is None else ids
    items = numbered(ids)
    if len(np.unique(items)) == size:
        _, items = most_repeated(views, label_count=0)
        if not size or size < ROWS_AN_ITEM_BY_DESIGN * len(np.unique(items)):
            return Pairing({}, ids)
    view_rows = {view: _rows_stored_once(view, rows, items) for view, rows in views.items()}
    return Pairing(view_rows, ids[indices_in(items, items)])


def _groups(views: Mapping[str, Rows], pairing: Pairing, labels: Labels) -> Indices:
    """Return a number for each pair, shared by those that a drawn split must keep together."""
    paired = dict(views)
    for view, rows in pairing.view_rows.items():
        paired[view] = selected(views[view], rows)
    return joined(pairing.ids, same_items(paired, labels.shape[1]))


def subset_rows(labels: Labels, subset: Subset) -> Indices:
    """Return the rows of a subset. Where there are labels, a row without any is left out."""
    if not labels.shape[1]:
        if subset != "all":
            raise InputError(f"dataset.subset: {subset} needs labels, and this dataset has none.")
        return np.arange(len(labels))
    counts = labels.sum(axis=1)
    if subset == "single-label":
        return np.flatnonzero(counts == 1)
    return np.flatnonzero(counts >= (2 if subset == "multi-label" else 1))


def choose_rows(
    labels: Labels, subset: Subset, split: str | Array | RandomSplit, groups: Array | None = None
) -> dict[str, Indices]:
    """Return the subset's pairs by split. `split` names one for all or each pair's, or draws them.

    A draw keeps together the pairs with equal `groups`, which may be ids or paths of images.
    """
    unlabelled = len(labels) - len(subset_rows(labels, "all"))
    if unlabelled:
        where = f" from {split}" if isinstance(split, str) else ""
        note(f"dropped {unlabelled:,} of {len(labels):,} items{where}: they have no label")
    rows = subset_rows(labels, subset)
    if isinstance(split, str):
        return {split: rows}
    if not isinstance(split, RandomSplit):
        return {str(name): rows[split[rows] == name] for name in np.unique(split)}
    item_count = len(rows) if groups is None else len(np.unique(groups[rows]))
    if item_count < len(rows) and split.test != "all":
        note(f"{len(rows):,} rows repeat {item_count:,} items; the split keeps each item whole")
    return split.apply(rows, labels, groups)


def require_items(sizes: Mapping[str, int], subset: Subset) -> None:
    """Refuse a split without items, and a dataset without a test split."""
    for name in [*sizes, "test"]:
        if not sizes.get(name):
            remedy = "Check the split and the labels."
            if subset in SUBSETS:
                remedy = f"None has {SUBSETS[subset]}. To use them, add --set dataset.subset=all."
            raise InputError(f"the {name} split has no items with subset: {subset}. {remedy}")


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
            standing_in = _rows_stored_once(view, views[view], items[view])
            used[view] = np.unique(standing_in)
    return _every_combination(item_ids, items, used)


def _rows_stored_once(view: str, rows: Rows, items: Indices) -> Indices:
    """Return the row that stands for each: its item's first, if the view only repeats that one."""
    keys, first_of_item = row_keys(rows), indices_in(items, items)
    if not np.array_equal(keys, keys[first_of_item]):
        return np.arange(len(items))
    item_count = numbered(items).max() + 1
    note(f"view {view} repeats {item_count:,} items in {len(items):,} rows; each is ranked once")
    return first_of_item


def _items_of_rows(item_ids: Array, ids: Array, first_view: str, view: str) -> Indices:
    items = indices_of_ids(item_ids, ids)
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
    """Pair the rows of each item in every combination: a Cartesian product over the views."""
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
