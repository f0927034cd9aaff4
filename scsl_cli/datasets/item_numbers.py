"""Which rows of different splits are one item. Equal ids do not settle it: they may count rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from scsl_cli.common.arrays import Array, Indices, indices_in, numbered, occurrence_numbers, take
from scsl_cli.datasets.duplicates import NOTABLE_REPEATS, joint_keys
from scsl_cli.datasets.pairing import places_of_ids
from scsl_cli.datasets.split import Split, pair_keys

IDS_COMPARED = 32
NEVER_BY_ACCIDENT = 0.99


def with_item_numbers(splits: Mapping[str, Split]) -> dict[str, Split]:
    """Numbers the items through all the splits, so that an item in two of them has one number."""
    done: dict[str, Split] = {}
    next_number = 0
    for name, split in splits.items():
        numbers = next_number + numbered(split.ids)
        next_number = int(numbers.max(initial=next_number - 1)) + 1
        for earlier in done.values():
            places = places_of_ids(earlier.ids, split.ids)
            shared = np.flatnonzero(places >= 0)
            if len(shared) and _agree_in_a_view(split, shared, earlier, places[shared]):
                numbers[shared] = earlier.items[places[shared]]
        done[name] = replace(split, item_numbers=numbers)
    return done


def _agree_in_a_view(split: Split, rows: Indices, other: Split, other_rows: Indices) -> bool:
    spread = np.linspace(0, len(rows) - 1, min(len(rows), IDS_COMPARED), dtype=int)
    for view in split.views:
        here = take(split.views[view], rows[spread])
        if here.any() and np.array_equal(here, take(other.views[view], other_rows[spread])):
            return True
    return False


def ids_collide(splits: Mapping[str, Split]) -> bool:
    """Whether one id stands for different items in different splits."""
    ids = np.concatenate([split.ids for split in splits.values() if len(split)])
    items = np.concatenate([split.items for split in splits.values()])
    return len(np.unique(ids)) < len(np.unique(items))


def ids_with_split_names(splits: Mapping[str, Split], name: str) -> Array:
    """Each id after the name of the first split that holds its item, as in `train-7`."""
    split = splits[name]
    ids = np.empty(len(split), object)
    for holder in reversed(list(splits)):
        places = indices_in(splits[holder].items, split.items)
        held = places >= 0
        ids[held] = [f"{holder}-{item}" for item in splits[holder].ids[places[held]].tolist()]
    return ids.astype(str)


def same_pairs(known: Split, wanted: Split) -> Indices | None:
    """For each wanted pair, the known one with its features and labels, or -1.

    Copies are matched one to one. None if the two share no more than accidental copies.
    """
    known_keys, wanted_keys = pair_keys(known), pair_keys(wanted)
    smaller, larger = sorted((known_keys, wanted_keys), key=len)
    places = _matched(_with_items(known_keys, known), _with_items(wanted_keys, wanted))
    if np.count_nonzero(places >= 0) == len(smaller):
        return places
    places = _matched(known_keys, wanted_keys)
    matched_share = np.count_nonzero(places >= 0) / len(smaller)
    return places if matched_share > _share_by_accident(larger) else None


def _share_by_accident(keys: Array) -> float:
    """Where rows are a few tags, many have a copy within one split, and so also in another."""
    _, counts = np.unique(keys, return_counts=True)
    with_a_copy = counts[counts > 1].sum() / len(keys)
    return min(NOTABLE_REPEATS + 2 * with_a_copy, NEVER_BY_ACCIDENT)


def _with_items(keys: Array, split: Split) -> Array:
    return joint_keys([keys, split.items.astype(np.uint64)])


def _matched(known: Array, wanted: Array) -> Indices:
    return indices_in(_with_occurrences(known), _with_occurrences(wanted))


def _with_occurrences(keys: Array) -> Array:
    return joint_keys([keys, occurrence_numbers(keys).astype(np.uint64)])
