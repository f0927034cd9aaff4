"""Drawing rows of a prepared dataset: new splits, folds and held-out shares."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Indices, as_rows, numbered
from scsl_cli.common.errors import InputError
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.encoders.words import Words
from scsl_cli.datasets.random_split import RandomSplit
from scsl_cli.datasets.split import Split, same_pairs, select_rows, stacked

DEFAULT_MOST_WORDS = 1000


def folds(split: Split, count: int, seed: int) -> list[Indices]:
    """The ascending rows that each fold holds out. A group's rows lie in one fold."""
    numbers, group_of_row = np.unique(split.groups, return_inverse=True)
    if len(numbers) < 2 * count:
        raise InputError(f"{len(numbers)} training items are too few for tuning.folds = {count}.")
    shuffled = np.random.RandomState(seed).permutation(len(numbers))  # as scikit-learn's KFold
    return [np.flatnonzero(np.isin(group_of_row, part)) for part in np.array_split(shuffled, count)]


def drawn_share(split: Split, share: float, seed: int | Sequence[int]) -> Indices:
    """The ascending rows of a share of the groups. A smaller share is part of a larger one."""
    numbers, group_of_row = np.unique(split.groups, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(numbers))
    drawn = shuffled[: round(share * len(numbers))]
    return np.flatnonzero(np.isin(group_of_row, drawn))


def resplit(dataset: Dataset, seed: int) -> Dataset:
    """All the items pooled, then drawn again by the rule of the first split, or in its sizes.

    Groups stay whole, and a vocabulary is fitted again on the new training items.
    """
    if not len(dataset.train):
        raise InputError("a dataset without training items cannot be split again. Vary the seed.")
    require_refittable(dataset)
    parts = _disjoint_parts(dataset)
    pooled = stacked(list(parts.values()))
    sizes = _group_counts(parts, pooled)
    trains_on_gallery = "gallery" in parts and "train" not in parts

    rule = dataset.provenance.get("recipe", {}).get("source", {}).get("split")
    per_class = rule.get("train_per_class") if isinstance(rule, dict) else None
    if trains_on_gallery:
        drawing = RandomSplit(
            test=sizes["test"],
            gallery="rest",
            train_per_class=per_class,
            train=None if per_class else _training_count(dataset, pooled),
            seed=seed,
        )
        rows = drawing.apply(np.arange(len(pooled)), pooled.labels, pooled.groups)
    elif per_class:
        rows = _drawn_by_class(parts, pooled, RandomSplit(train_per_class=per_class, seed=seed))
    else:
        rows = _drawn_in_sizes(pooled, sizes, seed)
    if not all(len(drawn) for drawn in rows.values()):
        raise InputError("the dataset has too few different items to be split again.")
    splits = {name: select_rows(pooled, rows[name]) for name in dataset.splits}
    return refitted(replace(dataset, splits=splits, redraw_seed=seed))


def _disjoint_parts(dataset: Dataset) -> dict[str, Split]:
    """The splits, without the training one where the gallery holds it, under distinct ids."""
    parts = {
        name: replace(split, ids=dataset.distinct_ids(name))
        for name, split in dataset.splits.items()
    }
    if "gallery" not in parts:
        return parts
    queries_in_gallery = same_pairs(dataset.gallery, dataset.test)
    if queries_in_gallery is not None and np.mean(queries_in_gallery >= 0) > 0.5:
        raise InputError(
            "the gallery holds test items, so the dataset cannot be split again. Vary the seed."
        )
    training_rows = dataset.training_rows_of("gallery")
    if training_rows is None:
        return parts
    if np.count_nonzero(training_rows >= 0) < len(dataset.train):
        raise InputError(
            "the gallery holds only some of the training items, so the dataset cannot be split "
            "again. Vary the seed."
        )
    del parts["train"]
    return parts


def _group_counts(parts: dict[str, Split], pooled: Split) -> dict[str, int]:
    """How many groups each part has; in proportion to its rows, if the parts share groups."""
    ends = np.cumsum([len(part) for part in parts.values()])
    counts = np.array([len(np.unique(groups)) for groups in np.split(pooled.groups, ends[:-1])])
    total = len(np.unique(pooled.groups))
    if counts.sum() > total:
        counts = np.diff(np.round(total * ends / len(pooled)), prepend=0)
    return {name: max(1, int(count)) for name, count in zip(parts, counts, strict=True)}


def _training_count(dataset: Dataset, pooled: Split) -> int | None:
    """The number of groups that train; None if the whole gallery does."""
    if len(dataset.train) == len(dataset.gallery):
        return None
    training_rows = dataset.training_rows_of("gallery")
    assert training_rows is not None
    gallery_groups = pooled.groups[len(dataset.test) :]
    return len(np.unique(gallery_groups[training_rows >= 0]))


def _drawn_by_class(
    parts: dict[str, Split], pooled: Split, rule: RandomSplit
) -> dict[str, Indices]:
    """A gallery that was given apart from the drawn items stays as it is."""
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


def require_refittable(dataset: Dataset) -> None:
    source = _source_settings(dataset)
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


def refitted(dataset: Dataset) -> Dataset:
    """The `files` source takes its words from the training texts. Other vocabularies are given."""
    source = _source_settings(dataset)
    encoders = dataset.provenance.get("encoders", {})
    if source.get("kind") != "files" or encoders.get("text", {}).get("kind") != "words":
        return dataset
    words = Words.fit(
        dataset.train.side("text").details["texts"].tolist(),
        encoders["text"].get("weighting", "counts"),
        source.get("text", {}).get("max_words", DEFAULT_MOST_WORDS),
    )
    splits = {}
    for name, split in dataset.splits.items():
        rows = as_rows(words.encode(split.details["texts"].tolist()))
        splits[name] = replace(split, views=split.views | {"text": rows})
    provenance = dataset.provenance | {
        "encoders": encoders | {"text": words.model_dump(mode="json")}
    }
    return replace(dataset, splits=splits, provenance=provenance)


def _source_settings(dataset: Dataset) -> dict[str, Any]:
    """Only those that differ from the defaults."""
    return dataset.provenance.get("recipe", {}).get("source", {})
