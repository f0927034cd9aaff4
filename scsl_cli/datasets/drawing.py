"""Drawing rows of a prepared dataset: new splits, folds and held-out shares."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Indices, Labels, as_rows, numbered
from scsl_cli.common.errors import InputError
from scsl_cli.datasets.encoders.words import DEFAULT_MOST_WORDS, Words
from scsl_cli.datasets.listed_split import is_listed
from scsl_cli.datasets.random_split import RandomSplit
from scsl_cli.datasets.split import Split, labels_apart, same_pairs, select_rows, stacked

Splits = dict[str, Split]
Provenance = dict[str, Any]


def folds(split: Split, count: int, seed: int) -> list[Indices]:
    """Return the ascending rows that each fold holds out. A group's rows lie in one fold."""
    numbers, group_of_row = np.unique(split.groups, return_inverse=True)
    if len(numbers) < 2 * count:
        raise InputError(f"{len(numbers)} training items are too few for tuning.folds = {count}.")
    shuffled = np.random.RandomState(seed).permutation(len(numbers))  # as scikit-learn's KFold
    return [np.flatnonzero(np.isin(group_of_row, part)) for part in np.array_split(shuffled, count)]


def drawn_share(split: Split, share: float, seed: int | Sequence[int]) -> Indices:
    """Return the ascending rows of a share of the groups. A smaller share is part of a larger."""
    numbers, group_of_row = np.unique(split.groups, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(numbers))
    drawn = shuffled[: round(share * len(numbers))]
    return np.flatnonzero(np.isin(group_of_row, drawn))


def was_drawn(provenance: Provenance) -> bool:
    """Return whether a dataset's recipe shows that scsl drew all its splits."""
    source = _source_of(provenance)
    has_rule = "all" in source or isinstance(source.get("split"), dict)
    return (
        has_rule and not is_listed(source.get("split")) and not source.keys() & {"test", "gallery"}
    )


def require_shared_classes(
    labels: Mapping[str, Labels], label_names: list[str], key: str, remedy: str
) -> None:
    """Refuse to pool given splits that have classes of their own, as a test of unseen ones has.

    `labels` are by split, and `key` is the setting that would pool them.
    """
    for name, other in permutations(sorted(labels), 2):
        if len(apart := labels_apart(labels[name], labels[other])):
            raise InputError(
                f"{key} would pool splits that do not share their classes: {name} has the label "
                f"{label_names[apart[0]]}, and {other} has not. {remedy}"
            )


def resplit(
    splits: Splits, label_names: list[str], provenance: Provenance, seed: int
) -> tuple[Splits, Provenance]:
    """Pool a dataset's items, and draw its splits again by their first rule, or in their sizes.

    Groups stay whole. A vocabulary is fitted again on the new training items, and recorded in the
    provenance that is returned. No two items of `splits` may share an id.
    """
    if not len(splits["train"]):
        raise InputError("a dataset without training items cannot be split again. Vary the seed.")
    source = _source_of(provenance)
    _refuse_relative_ranks(source)
    train = splits["train"]
    is_spare = ~train.labelled & bool(label_names)  # it cannot be tested, and so stays in training
    splits = splits | {"train": select_rows(train, np.flatnonzero(~is_spare))}
    training_rows = _training_rows_in_gallery(splits)
    trains_on_gallery = training_rows is not None
    parts = {name: s for name, s in splits.items() if name != "train" or not trains_on_gallery}
    if not (was_drawn(provenance) or provenance.get("generated")):
        given = {name: split.labels for name, split in splits.items()}
        require_shared_classes(given, label_names, "repeats.vary: split", "Vary the seed.")
    pooled = stacked(list(parts.values()))
    sizes = _group_counts(parts, pooled)

    per_class = split_rule(provenance).get("train_per_class")
    if training_rows is not None:
        drawing = RandomSplit(
            test=sizes["test"],
            gallery="rest",
            train_per_class=per_class,
            train=None if per_class else _training_count(training_rows, pooled),
            seed=seed,
        )
        rows = drawing.apply(np.arange(len(pooled)), pooled.labels, pooled.groups)
    elif per_class:
        rows = _drawn_by_class(parts, pooled, RandomSplit(train_per_class=per_class, seed=seed))
    else:
        rows = _drawn_in_sizes(pooled, sizes, seed)
    if not all(has[drawn].any() for drawn in rows.values() for has in pooled.present.values()):
        raise InputError("the dataset has too few different items to be split again.")
    redrawn = {name: select_rows(pooled, rows[name]) for name in splits}
    if is_spare.any():
        spare = select_rows(train, np.flatnonzero(is_spare))
        redrawn["train"] = stacked([redrawn["train"], _apart_from(redrawn["test"], spare)])
    return with_words_refitted(redrawn, provenance)


def _source_of(provenance: Provenance) -> dict[str, Any]:
    """Return the settings of a dataset's source, which lack the keys at their defaults."""
    return provenance.get("recipe", {}).get("source", {})


def split_rule(provenance: Provenance) -> dict[str, Any]:
    """Return the keys that a dataset's source gave under `split`."""
    rule = _source_of(provenance).get("split")
    return rule if isinstance(rule, dict) else {}


def _apart_from(test: Split, spare: Split) -> Split:
    """Return the spare rows that are in no test item's group."""
    tested, groups = np.split(stacked([test, spare]).groups, [len(test)])
    return select_rows(spare, np.flatnonzero(~np.isin(groups, tested)))


def _refuse_relative_ranks(source: dict[str, Any]) -> None:
    if source.get("kind") != "voc2007":
        return
    given = {"text": {"ranks": "both"}} | source
    for view in ("image", "text"):
        if given.get(view, {}).get("ranks") == "both":
            raise InputError(
                "relative tag ranks are fitted on the devkit's training images, so the dataset "
                f"cannot be split again. Set dataset.source.{view}.ranks to absolute, "
                "or vary the seed."
            )


def _training_rows_in_gallery(splits: Splits) -> Indices | None:
    """Return each gallery row's training row, or -1; None unless it holds the training items.

    A gallery that holds the test items, or only some of the training items, is refused.
    """
    if "gallery" not in splits:
        return None
    queries_in_gallery = same_pairs(splits["gallery"], splits["test"])
    if queries_in_gallery is not None and np.mean(queries_in_gallery >= 0) > 0.5:
        raise InputError(
            "the gallery holds test items, so the dataset cannot be split again. Vary the seed."
        )
    training_rows = same_pairs(splits["train"], splits["gallery"])
    if training_rows is not None and np.count_nonzero(training_rows >= 0) < len(splits["train"]):
        raise InputError(
            "the gallery holds only some of the training items, so the dataset cannot be split "
            "again. Vary the seed."
        )
    return training_rows


def _group_counts(parts: Splits, pooled: Split) -> dict[str, int]:
    """Return how many groups each part has; in proportion to its rows, if parts share groups."""
    ends = np.cumsum([len(part) for part in parts.values()])
    counts = np.array([len(np.unique(groups)) for groups in np.split(pooled.groups, ends[:-1])])
    total = len(np.unique(pooled.groups))
    if counts.sum() > total:
        counts = np.diff(np.round(total * ends / len(pooled)), prepend=0)
    return {name: max(1, int(count)) for name, count in zip(parts, counts, strict=True)}


def _training_count(training_rows: Indices, pooled: Split) -> int | None:
    """Return the number of the gallery's groups that train; None if all of them do."""
    if (training_rows >= 0).all():
        return None
    gallery_groups = pooled.groups[-len(training_rows) :]
    return len(np.unique(gallery_groups[training_rows >= 0]))


def _drawn_by_class(parts: Splits, pooled: Split, rule: RandomSplit) -> dict[str, Indices]:
    """Draw training and test rows by class. A gallery that was given apart stays as it is."""
    drawable = len(parts["train"]) + len(parts["test"])
    rows = rule.apply(np.arange(drawable), pooled.labels, pooled.groups)
    if "gallery" in parts:
        rows["gallery"] = np.arange(drawable, len(pooled))
    return rows


def _drawn_in_sizes(pooled: Split, sizes: dict[str, int], seed: int) -> dict[str, Indices]:
    group_of_row = numbered(pooled.groups)
    shuffled = np.random.default_rng(seed).permutation(group_of_row.max() + 1)
    drawn = np.split(shuffled, np.cumsum(list(sizes.values()))[:-1])
    return {
        name: np.flatnonzero(np.isin(group_of_row, groups))
        for name, groups in zip(sizes, drawn, strict=True)
    }


def learns_its_words(provenance: Provenance) -> bool:
    """Return whether a dataset's text columns are words chosen from its training texts."""
    kind = provenance.get("encoders", {}).get("text", {}).get("kind")
    return _source_of(provenance).get("kind") == "files" and kind == "words"


def with_words_refitted(splits: Splits, provenance: Provenance) -> tuple[Splits, Provenance]:
    """Choose the words of a `files` source from the training texts. Other sources' are given."""
    if not learns_its_words(provenance):
        return splits, provenance
    source, encoders = _source_of(provenance), provenance["encoders"]
    words = Words.fit(
        splits["train"].side("text").details["texts"].tolist(),
        encoders["text"].get("weighting", "counts"),
        source.get("text", {}).get("max_words", DEFAULT_MOST_WORDS),
    )
    refitted = {}
    for name, split in splits.items():
        rows = as_rows(words.encode(split.details["texts"].tolist()))
        refitted[name] = replace(split, views=split.views | {"text": rows})
    return refitted, provenance | {"encoders": encoders | {"text": words.model_dump(mode="json")}}
