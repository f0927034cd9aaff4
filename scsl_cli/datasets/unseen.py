"""The protocol of unseen classes, which turns an ordinary split into one that tests them alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from scsl_cli.common.arrays import Array, Indices
from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.labels import folded, natural_order
from scsl_cli.datasets.split import Split, select_rows

KEY = "dataset.source.split.unseen_classes"
FEWEST_CLASSES = 2  # on each side. With one unseen class, every ranking would be perfect


def unseen_columns(wanted: float | Sequence[str], label_names: list[str], seed: int) -> Indices:
    """Return the ascending columns of the labels that are named, or of a drawn share of them."""
    if not label_names:
        raise InputError(f"{KEY} needs labels, and this dataset has none.")
    if isinstance(wanted, float):
        # In the order of their names, so that the order of the columns decides nothing.
        by_name = sorted(range(len(label_names)), key=lambda at: natural_order(label_names[at]))
        drawn = np.random.default_rng(seed).permutation(by_name)[: round(wanted * len(by_name))]
    else:
        known = {folded(name): column for column, name in enumerate(label_names)}
        if strays := [name for name in wanted if folded(name) not in known]:
            raise InputError(
                f"{KEY}: {strays[0]} is no label. {suggestion(strays[0], label_names)}"
            )
        drawn = np.array([known[folded(name)] for name in wanted], int)
    columns = np.unique(drawn)
    if min(len(columns), len(label_names) - len(columns)) < FEWEST_CLASSES:
        raise InputError(
            f"{KEY} makes {len(columns)} of the {len(label_names)} labels unseen. At least "
            f"{FEWEST_CLASSES} must be unseen, and {FEWEST_CLASSES} seen."
        )
    return columns


def hold_out(splits: Mapping[str, Split], columns: Indices) -> dict[str, Split]:
    """Return splits in which no training item has any of these labels, and all others have one.

    The gallery is taken from the dataset's own, or else from the training items. Queries and
    gallery lose their other labels, by which they could match without any unseen class.
    """
    train = splits["train"]
    is_unseen = np.isin(np.arange(train.labels.shape[1]), columns)
    with_unseen = train.groups[train.labels[:, columns].any(axis=1)]
    held = {
        "train": select_rows(train, np.flatnonzero(~np.isin(train.groups, with_unseen))),
        "test": _only(splits["test"], is_unseen),
        "gallery": _only(splits.get("gallery", train), is_unseen),
    }
    if empty := [name for name, split in held.items() if not len(split)]:
        raise InputError(f"{KEY} leaves no {empty[0]} items. Choose other classes.")
    return held


def _only(split: Split, is_unseen: Array) -> Split:
    labels = split.labels * is_unseen
    rows = np.flatnonzero(labels.any(axis=1))
    return select_rows(replace(split, labels=labels), rows)
