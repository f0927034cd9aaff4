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

from scsl_cli.common.arrays import Array, Indices, Labels, Rows, masked
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.labels import require_few_labels
from scsl_cli.common.settings import Settings
from scsl_cli.datasets.duplicates import joined, same_items
from scsl_cli.datasets.formats.label_text import LabelText
from scsl_cli.datasets.listed_split import ListedSplit
from scsl_cli.datasets.pairing import (
    Pairing,
    labels_by_pair,
    pair_by_ids,
    pair_by_position,
    rows_of_nan,
)
from scsl_cli.datasets.random_split import RandomSplit

Subset = Literal["all", "multi-label", "single-label"]
Unlabelled = Literal["drop", "keep"]
SUBSETS = {"multi-label": "several labels", "single-label": "exactly one label"}  # of an item

FEWEST_IDS = 20  # with more labels than this, one for nearly every item shows them to be ids


@dataclass(frozen=True)
class ItemFilter:
    """Which items a dataset has, as the keys of the same names under `dataset` say."""

    subset: Subset = "all"
    missing_views: bool = False
    unlabelled: Unlabelled = "drop"

    @property
    def keeps_unlabelled(self) -> bool:
        return self.unlabelled == "keep"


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
    rows: by split, the pairs that go to it, in order. Ascending ones are the quickest to write.
        `train` may be left out, and may share pairs with `gallery`.
    ids: the id of each pair's item, so an image's captions share one. Default: row numbers.
    details: `images` (paths) and `texts`, for showing results.
    view_rows: for a view that does not simply have a row for each pair, the row that each pair
        uses. Two images with two captions each have {"image": [0, 0, 1, 1]}. Such rows are
        stored and ranked once. A pair that lacks the view has -1.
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

    def read(self, wanted: ItemFilter, cache: Path) -> Collection:
        """Read the wanted items. Slow work that should outlive a kill goes in `cache`."""
        raise NotImplementedError

    def citations(self) -> tuple[str, ...]:
        """Return `cites`, and whatever these settings add to it."""
        return self.cites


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
    wanted: ItemFilter,
    split: str | RandomSplit | ListedSplit,
    ids: Array | Mapping[str, Array] | None = None,
) -> Pool:
    """Pair the rows of the views, and send them to the split that is named, drawn or listed.

    With one array of `ids`, or none, rows pair by position. With `ids` by view they pair by id;
    the labels then follow `ids["labels"]`, or else the views that have as many rows.
    A drawn split keeps together the rows that share an id, or that repeat one image.
    """
    gaps = rows_of_nan(views) if wanted.missing_views else {}
    # Rows of NaN must not pass for copies of one item.
    known = dict(views) | {view: masked(views[view], ~is_gap) for view, is_gap in gaps.items()}
    if isinstance(ids, Mapping):
        pairing = pair_by_ids(known, ids, wanted.missing_views)
        if labels is not None:
            labels = labels_by_pair(labels, pairing, ids, wanted.keeps_unlabelled)
    elif labels is None or not labels.shape[1]:
        pairing = pair_by_position(known, ids)
    else:
        pairing = Pairing({}, np.arange(len(labels)) if ids is None else ids)
    pairing = pairing.without(gaps)
    if labels is None:
        labels = no_labels(len(pairing.ids))
    groups = None
    if isinstance(split, RandomSplit):
        groups = joined(pairing.ids, same_items(pairing.views_by_pair(views), labels.shape[1]))
    rule = _listed_rows(split, pairing, ids) if isinstance(split, ListedSplit) else split
    rows = _with_a_view(choose_rows(labels, wanted, rule, groups), pairing, len(views))
    return Pool(views, labels, rows, pairing.ids, view_rows=pairing.view_rows)


def _listed_rows(
    split: ListedSplit, pairing: Pairing, ids: Array | Mapping[str, Array] | None
) -> dict[str, Indices]:
    """Return the pairs that a split's lists name. Row numbers are never taken for ids."""
    if ids is None and split.count_from is None:
        raise InputError(
            "the lists of the split name ids, and this block has none. Give its ids or, if the "
            "lists hold row numbers, split.count_from: 0 or 1."
        )
    if isinstance(ids, Mapping) and split.count_from is not None:
        raise InputError(
            "with ids by view, a row number may be that of either view. List the ids, and remove "
            "split.count_from."
        )
    return split.apply(pairing.ids, [ids if isinstance(ids, np.ndarray) else pairing.ids])


def _with_a_view(rows: dict[str, Indices], pairing: Pairing, view_count: int) -> dict[str, Indices]:
    """Return each split's pairs but for those that lack every view."""
    is_empty = sum(own < 0 for own in pairing.view_rows.values()) == view_count
    if not np.any(is_empty):
        return rows
    note(f"dropped {np.sum(is_empty):,} of {len(pairing.ids):,} items: they have no view")
    return {split: own[~np.asarray(is_empty)[own]] for split, own in rows.items()}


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
    labels: Labels,
    wanted: ItemFilter,
    split: str | Array | Mapping[str, Indices] | RandomSplit,
    groups: Array | None = None,
) -> dict[str, Indices]:
    """Return the wanted pairs by split.

    `split` names one for all or each pair's, gives the pairs of each, or draws them.
    A draw keeps together the pairs with equal `groups`, which may be ids or paths of images. It is
    of the labelled pairs alone, so it is the same whether or not the others are kept.
    """
    rows = subset_rows(labels, wanted.subset)
    unlabelled = spare = np.setdiff1d(np.arange(len(labels)), subset_rows(labels, "all"))
    if isinstance(split, str):
        chosen = {split: rows}
    elif isinstance(split, Mapping):
        chosen = {name: own[np.isin(own, rows)] for name, own in split.items()}
        unlabelled = np.intersect1d(unlabelled, np.concatenate(list(split.values())))
        spare = np.intersect1d(unlabelled, split["train"])
    elif not isinstance(split, RandomSplit):
        chosen = {str(name): rows[split[rows] == name] for name in np.unique(split)}
        spare = unlabelled[split[unlabelled] == "train"]
    else:
        item_count = len(rows) if groups is None else len(np.unique(groups[rows]))
        if item_count < len(rows) and split.test != "all":
            note(f"{len(rows):,} rows repeat {item_count:,} items; the split keeps each item whole")
        chosen = split.apply(rows, labels, groups)
        if groups is not None:
            spare = unlabelled[~np.isin(groups[unlabelled], groups[chosen["test"]])]
    dropped = len(unlabelled)
    if wanted.keeps_unlabelled and "train" in chosen:
        chosen["train"], dropped = np.union1d(chosen["train"], spare), dropped - len(spare)
    if dropped:
        where = f" from {split}" if isinstance(split, str) else ""
        note(f"dropped {dropped:,} of {len(labels):,} items{where}: they have no label")
    return chosen


def require_items(sizes: Mapping[str, int], subset: Subset) -> None:
    """Refuse a split without items, and a dataset without a test split."""
    for name in [*sizes, "test"]:
        if not sizes.get(name):
            remedy = "Check the split and the labels."
            if subset in SUBSETS:
                remedy = f"None has {SUBSETS[subset]}. To use them, add --set dataset.subset=all."
            raise InputError(f"the {name} split has no items with subset: {subset}. {remedy}")
