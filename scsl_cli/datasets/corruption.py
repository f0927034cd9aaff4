"""The ways in which a study spoils training items: wrong labels, wrong partners, hidden views."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from scsl_cli.common.arrays import Indices, Labels, numbered, occurrence_numbers, selected
from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import LabelSets
from scsl_cli.datasets.split import Split, select_rows, with_views_hidden

NoiseKind = Literal["other", "symmetric", "asymmetric", "swap-one"]
Random = np.random.Generator


def noisy_labels(split: Split, rows: Indices, kind: NoiseKind, random: Random) -> Labels:
    """Return a split's labels, with noise in these rows. An item's rows get the same.

    Every row's noise is drawn, so that it does not depend on which are picked. It has only labels
    that the split has, and so never an unseen class.
    """
    labels, in_use = split.labels.copy(), np.flatnonzero(split.labels.any(axis=0))
    if len(LabelSets.from_labels(labels).sets) < 2:
        raise InputError("training.label_noise needs training rows with different labels.")
    noise = _NOISE[kind](labels[:, in_use], random)
    _, first_of_item, item_of_row = np.unique(split.items, return_index=True, return_inverse=True)
    labels[np.ix_(rows, in_use)] = noise[first_of_item[item_of_row[rows]]]
    return labels


def _of_another_row(labels: Labels, random: Random) -> Labels:
    """Return, for each row, the labels of one drawn evenly from the rows with another set."""
    sets = LabelSets.from_labels(labels)
    by_set = np.argsort(sets.set_of_item, kind="stable")
    own_size = sets.counts[sets.set_of_item]
    own_start = (np.cumsum(sets.counts) - sets.counts)[sets.set_of_item]
    draws = random.integers(len(labels) - own_size)
    return labels[by_set[np.where(draws < own_start, draws, draws + own_size)]]


def _symmetric(labels: Labels, random: Random) -> Labels:
    """Return as many labels as each row has, drawn evenly from all, its own included."""
    return random.permuted(labels, axis=1)


def _asymmetric(labels: Labels, random: Random) -> Labels:
    """Return each row's class after a drawn half of the classes are mapped to the other half."""
    count = labels.shape[1]
    shuffled, image = random.permutation(count), np.arange(count)
    image[shuffled[: count // 2]] = shuffled[count - count // 2 :]
    return np.equal.outer(image[labels.argmax(axis=1)], np.arange(count)).astype(np.uint8)


def _with_one_swapped(labels: Labels, random: Random) -> Labels:
    """Return each row with one label turned off and another on, unless it has them all."""
    swapped, rows = labels.copy(), np.flatnonzero(~labels.all(axis=1))
    for value in (1, 0):
        candidates = np.cumsum(labels[rows] == value, axis=1, dtype=np.int32)
        drawn = random.integers(candidates[:, -1])
        swapped[rows, np.argmax(candidates > drawn[:, None], axis=1)] = 1 - value
    return swapped


_NOISE: dict[NoiseKind, Callable[[Labels, Random], Labels]] = {
    "other": _of_another_row,
    "symmetric": _symmetric,
    "asymmetric": _asymmetric,
    "swap-one": _with_one_swapped,
}


def with_one_view(split: Split, rows: Indices, random: Random) -> Split:
    """Return a split in which the items of these rows keep one view, each view as often.

    An item that lacks the view whose turn it is keeps the next one that it has.
    """
    group, views = numbered(split.groups), list(split.views)
    turn_of_group = np.zeros(group.max() + 1, int)
    shuffled = random.permutation(np.unique(group[rows]))
    turn_of_group[shuffled] = np.arange(len(shuffled))
    in_turn = (turn_of_group[group[rows], None] + np.arange(len(views))) % len(views)
    has = np.take_along_axis(np.column_stack(list(split.present.values()))[rows], in_turn, axis=1)
    is_kept = np.ones((len(split), len(views)), bool)
    is_kept[rows] = in_turn[np.arange(len(rows)), has.argmax(axis=1), None] == np.arange(len(views))
    return with_views_hidden(split, dict(zip(views, is_kept.T, strict=True)))


def mismatched(split: Split, rows: Indices, random: Random) -> tuple[Split, Indices, Indices]:
    """Permute the last view among the items of these rows. An image's captions move together.

    Returns:
        The new split; the row that each of its rows has its id, labels and other views from; and
        the row that it has its last view from.
    """
    last = list(split.views)[-1]
    group = numbered(split.groups[rows])
    by_group, sizes = rows[np.argsort(group, kind="stable")], np.bincount(group)
    partner = random.permutation(len(sizes))[group]
    own, others = np.arange(len(split)), np.arange(len(split))
    others[rows] = by_group[
        (np.cumsum(sizes) - sizes)[partner] + occurrence_numbers(group) % sizes[partner]
    ]
    # Items may differ in their number of rows. The side that repeats its rows adapts to the other.
    last_repeats = len(split.side(last)) < split.present[last].sum()
    hosts, donors = (own, others) if last_repeats else (others, own)
    order = np.argsort(hosts, kind="stable")
    hosts, donors = hosts[order], donors[order]

    result = select_rows(split, hosts)
    view_rows = dict(result.view_rows)
    if last in view_rows:  # numbered anew, as the source's order would give the true pairs away
        moved = split.view_rows[last][donors]
        view_rows[last] = np.where(moved < 0, -1, numbered(moved))
    views = result.views | {last: selected(split.views[last], donors)}
    return replace(result, views=views, view_rows=view_rows), hosts, donors
