"""One split of a dataset, and which rows of different splits are one item.

Equal ids do not settle that, since each split's ids may just count its rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from scsl_cli.common.arrays import (
    Array,
    Indices,
    Labels,
    Rows,
    Stacked,
    indices_in,
    is_every_row,
    masked,
    numbered,
    occurrence_numbers,
    selected,
    spread_over,
    take,
)
from scsl_cli.datasets.duplicates import (
    indices_of_ids,
    joined,
    joint_keys,
    row_keys,
    same_items,
    share_by_accident,
)

IDS_COMPARED = 32
MANY_ROWS = 0.1
IMPROBABLE = 1e-3


@dataclass(frozen=True, eq=False)
class Split:
    """One row for each pair. An image with five captions appears in five rows, but is stored once.

    views: by name, pairs × features. They slice like arrays, and stay on disk until then.
        Where a pair lacks a view, its row is NaN.
    labels: 0/1, pairs × labels. Data without labels has no columns.
    ids: the id of each pair's item.
    details: may hold each pair's `images` path and `texts`.
    view_rows: for the views that need not have one row for each pair, the row that each pair
        uses, or -1.
    item_numbers: `items`, where the dataset has numbered them across its splits.
    """

    views: dict[str, Rows]
    labels: Labels
    ids: Array
    details: dict[str, Array] = field(default_factory=dict)
    view_rows: dict[str, Indices] = field(default_factory=dict)
    item_numbers: Indices | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def present(self) -> dict[str, Array]:
        """For each view, which pairs have it."""
        everywhere = np.ones(len(self), bool)
        return {
            v: self.view_rows[v] >= 0 if v in self.view_rows else everywhere for v in self.views
        }

    @property
    def paired(self) -> Array:
        """Which pairs have every view."""
        return np.column_stack(list(self.present.values())).min(axis=1)

    @property
    def repeats_rows(self) -> bool:
        """Whether some row of a view is in several pairs, as an image is with its captions."""
        return any(len(self.side(view)) < own.sum() for view, own in self.present.items())

    @property
    def labelled(self) -> Array:
        """Which pairs have a label."""
        return self.labels.max(axis=1, initial=0) > 0

    @property
    def lacks_labels(self) -> bool:
        """Whether the data has labels, but not for every pair."""
        return bool(self.labels.shape[1]) and not self.labelled.all()

    @cached_property
    def items(self) -> Indices:
        """The number of each row's item, alike in every split. Relevance by pair compares these."""
        return numbered(self.ids) if self.item_numbers is None else self.item_numbers

    @property
    def item_count(self) -> int:
        return len(np.unique(self.items))

    @cached_property
    def groups(self) -> Indices:
        """A number for each row, shared by those that stay together, as an image's captions do."""
        return joined(self.items, same_items(self.views, self.labels.shape[1]))

    def side(self, view: str) -> "Split":
        """Return one view's rows as queries or gallery: each once, however often it is paired.

        They come in the source's order, without the pairs that lack the view. A row has the labels
        of all its pairs, and the id, the details and the other views of its first.
        """
        if view not in self.view_rows:
            return self
        if view not in self._sides:
            self._sides[view] = self._side(view)
        return self._sides[view]

    def side_pairs(self, view: str) -> Indices:
        """Return the first pair of each row of `side(view)`."""
        if view not in self.view_rows:
            return np.arange(len(self))
        rows, first_pairs = np.unique(self.view_rows[view], return_index=True)
        return first_pairs[rows >= 0]

    def side_ids(self, view: str) -> Array:
        """Return an id for each row of `side(view)`. An item's rows end in `#0`, `#1`, ..."""
        ids = self.ids[self.side_pairs(view)]
        occurrences = occurrence_numbers(ids)
        if not occurrences.any():
            return ids
        return np.strings.add(ids.astype(str), np.strings.mod("#%d", occurrences))

    @cached_property
    def _sides(self) -> dict[str, "Split"]:
        return {}

    def _side(self, view: str) -> "Split":
        side = select_rows(self, self.side_pairs(view))
        if len(side) == len(self):
            return side
        row_of_pair = renumbered(self.view_rows[view])
        labels = np.zeros_like(side.labels)
        pairs, columns = np.nonzero(self.labels * (row_of_pair >= 0)[:, None])
        labels[row_of_pair[pairs], columns] = 1
        return replace(side, labels=labels)


def renumbered(view_rows: Indices) -> Indices:
    """Return the rows counted from 0 among those that are in use. -1 stays as it is."""
    used, numbers = np.unique(view_rows, return_inverse=True)
    return numbers - np.count_nonzero(used < 0)


def select_rows(split: Split, rows: Indices) -> Split:
    """Return a split of these pairs, in this order. No features are read."""
    if is_every_row(rows, len(split)):
        return split
    return Split(
        views={name: selected(view, rows) for name, view in split.views.items()},
        labels=split.labels[rows],
        ids=split.ids[rows],
        details={name: values[rows] for name, values in split.details.items()},
        view_rows={name: own_rows[rows] for name, own_rows in split.view_rows.items()},
        item_numbers=split.items[rows],
    )


def with_views_hidden(split: Split, present: Mapping[str, Array]) -> Split:
    """Return a split whose pairs keep only the views that are marked for them."""
    views, view_rows = dict(split.views), dict(split.view_rows)
    for view, is_kept in present.items():
        views[view] = masked(views[view], is_kept & split.present[view])
        view_rows[view] = np.where(is_kept, view_rows.get(view, np.arange(len(split))), -1)
    return replace(split, views=views, view_rows=view_rows)


def stacked(splits: Sequence[Split]) -> Split:
    """Join splits of one dataset, one below the other."""
    details = [name for name in splits[0].details if all(name in s.details for s in splits)]
    paired_views = {view for split in splits for view in split.view_rows}
    return Split(
        views={name: _stacked_view(splits, name) for name in splits[0].views},
        labels=np.concatenate([split.labels for split in splits]),
        ids=np.concatenate([split.ids for split in splits]),
        details={name: np.concatenate([s.details[name] for s in splits]) for name in details},
        view_rows={view: _stacked_view_rows(splits, view) for view in paired_views},
        item_numbers=np.concatenate([split.items for split in splits]),
    )


def _stacked_view(splits: Sequence[Split], view: str) -> Rows:
    rows = Stacked([selected(s.views[view], np.flatnonzero(s.present[view])) for s in splits])
    return spread_over(rows, np.concatenate([split.present[view] for split in splits]))


def _stacked_view_rows(splits: Sequence[Split], view: str) -> Indices:
    parts, offset = [], 0
    for split in splits:
        own_rows = split.view_rows.get(view, np.arange(len(split)))
        parts.append(np.where(own_rows >= 0, offset + own_rows, -1))
        offset += own_rows.max(initial=-1) + 1
    return np.concatenate(parts)


def rows_of_unknown_labels(labels: Labels, others: Labels) -> int:
    """Count the rows that have only labels which none of the other rows has."""
    return int(np.count_nonzero(~labels[:, others.any(axis=0)].any(axis=1)))


def labels_apart(labels: Labels, others: Labels) -> Indices:
    """Return the labels that the other rows lack, but no rare one that they may lack by chance."""
    counts = labels.sum(axis=0) * ~others.any(axis=0)
    share = len(labels) / (len(labels) + len(others))
    is_improbable = share**counts < IMPROBABLE  # that a random split puts them all on this side
    # Classes of a few items each prove nothing alone, but do if most rows belong to them.
    unknown = rows_of_unknown_labels(labels, others)
    are_most = 2 * unknown > len(labels) and share**unknown < IMPROBABLE
    return np.flatnonzero(counts if are_most else is_improbable)


def pair_keys(split: Split) -> Array:
    """Return a hash of each pair's features and labels."""
    return joint_keys([row_keys(rows) for rows in (*split.views.values(), split.labels)])


def with_item_numbers(splits: Mapping[str, Split]) -> dict[str, Split]:
    """Number the items through all the splits, so that an item in two of them has one number."""
    done: dict[str, Split] = {}
    next_number = 0
    for name, split in splits.items():
        numbers = next_number + numbered(split.ids)
        next_number = int(numbers.max(initial=next_number - 1)) + 1
        for earlier in done.values():
            indices = indices_of_ids(earlier.ids, split.ids)
            shared = np.flatnonzero(indices >= 0)
            if len(shared) and _agree_in_a_view(split, shared, earlier, indices[shared]):
                numbers[shared] = earlier.items[indices[shared]]
        done[name] = replace(split, item_numbers=numbers)
    return done


def _agree_in_a_view(split: Split, rows: Indices, other: Split, other_rows: Indices) -> bool:
    spread = np.linspace(0, len(rows) - 1, min(len(rows), IDS_COMPARED), dtype=int)
    for view in split.views:
        here = np.nan_to_num(take(split.views[view], rows[spread]))
        there = np.nan_to_num(take(other.views[view], other_rows[spread]))
        is_blank = not here.any() or (len(here) == IDS_COMPARED and (here == here[0]).all())
        if not is_blank and np.array_equal(here, there):
            return True
    return False


def ids_collide(splits: Mapping[str, Split]) -> bool:
    """Return whether one id stands for different items in different splits."""
    ids = np.concatenate([split.ids for split in splits.values() if len(split)])
    items = np.concatenate([split.items for split in splits.values()])
    return len(np.unique(ids)) < len(np.unique(items))


def ids_with_split_names(splits: Mapping[str, Split], name: str) -> Array:
    """Return each id after the name of the first split that holds its item, as in `train-7`."""
    split = splits[name]
    ids = np.empty(len(split), object)
    for holder in reversed(list(splits)):
        indices = indices_in(splits[holder].items, split.items)
        held = indices >= 0
        ids[held] = [f"{holder}-{item}" for item in splits[holder].ids[indices[held]].tolist()]
    return ids.astype(str)


def same_pairs(known: Split, wanted: Split) -> Indices | None:
    """Return, for each wanted pair, the known one with its features and labels, or -1.

    Copies are matched one to one. Returns None if the two share no more than accidental copies.
    """
    known_keys, wanted_keys = pair_keys(known), pair_keys(wanted)
    smaller, larger = sorted((known_keys, wanted_keys), key=len)
    indices = _matched(_with_items(known_keys, known), _with_items(wanted_keys, wanted))
    if np.count_nonzero(indices >= 0) == len(smaller):
        return indices
    indices = _matched(known_keys, wanted_keys)
    matched_share = np.count_nonzero(indices >= 0) / len(smaller)
    return indices if matched_share > share_by_accident(larger) else None


def _with_items(keys: Array, split: Split) -> Array:
    return joint_keys([keys, split.items.astype(np.uint64)])


def _matched(known: Array, wanted: Array) -> Indices:
    return indices_in(_with_occurrences(known), _with_occurrences(wanted))


def _with_occurrences(keys: Array) -> Array:
    return joint_keys([keys, occurrence_numbers(keys).astype(np.uint64)])
