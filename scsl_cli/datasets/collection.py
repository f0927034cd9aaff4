"""What a source hands to the writer, and the choice of rows that all sources share."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from scsl_cli.common.arrays import Array, Indices, Labels, Rows
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import Count, Positive, Seed, Settings

Subset = Literal["all", "multi-label", "single-label"]


@dataclass(frozen=True)
class Stream:
    """Rows that can only be read once, in order."""

    shape: tuple[int, int]
    dtype: type
    blocks: Callable[[], Iterator[Array]]


@dataclass(frozen=True, eq=False)
class Pool:
    """Items as the source lists them. `rows` says which of them go to which split."""

    views: Mapping[str, Rows | Stream]
    labels: Labels
    rows: Mapping[str, Indices]
    ids: Array | None = None
    details: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Collection:
    pools: list[Pool]
    label_names: list[str]
    origin: str
    generated: bool = False
    encoders: Mapping[str, Settings] = field(default_factory=dict)
    caveats: tuple[str, ...] = ()


class RandomSplit(Settings):
    """`test` is a share of the items, or from 1 up their number."""

    test: Annotated[Positive, Field(lt=2**31)] = 0.5
    train_per_class: Count | None = None
    seed: Seed = 0

    @model_validator(mode="after")
    def _whole_count(self) -> Self:
        if self.test > 1 and not self.test.is_integer():
            raise InputError(f"test is {self.test}: give a share below 1, or a number of items.")
        return self

    def apply(self, rows: Indices, labels: Labels) -> dict[str, Indices]:
        shuffled = np.random.default_rng(self.seed).permutation(rows)
        if self.train_per_class:
            classes = labels[shuffled].argmax(axis=1)
            members = (shuffled[classes == c][: self.train_per_class] for c in np.unique(classes))
            train = np.concatenate([rows[:0], *members])
        else:
            train = shuffled[int(self.test if self.test >= 1 else self.test * len(rows)) :]
        return {"train": np.sort(train), "test": np.setdiff1d(rows, train)}


class Source(Settings):
    """A subclass declares its settings, lists the files that it reads, and reads them."""

    kind: str

    def files(self) -> list[Path]:
        """Raises MissingFilesError, saying what is needed, if they are not there."""
        return []

    def read(self, subset: Subset, cache: Path) -> Collection:
        """`cache` is a folder for slow work that should outlive a kill."""
        raise NotImplementedError


def subset_rows(labels: Labels, subset: Subset) -> Indices:
    counts = labels.sum(axis=1)
    wanted: dict[str, Any] = {
        "all": counts > 0,
        "multi-label": counts > 1,
        "single-label": counts == 1,
    }
    return np.flatnonzero(wanted[subset])


def choose_rows(
    labels: Labels, subset: Subset, split: str | Array | RandomSplit
) -> dict[str, Indices]:
    """The subset's rows by split. `split` names one for all, names each item's, or draws them."""
    if unlabelled := int((~labels.any(axis=1)).sum()):
        where = f" from {split}" if isinstance(split, str) else ""
        note(f"dropped {unlabelled:,} of {len(labels):,} items{where}: they have no label")
    rows = subset_rows(labels, subset)
    if isinstance(split, RandomSplit):
        return split.apply(rows, labels)
    if isinstance(split, str):
        return {split: rows}
    return {str(name): rows[split[rows] == name] for name in np.unique(split)}


def require_items(sizes: Mapping[str, int], subset: Subset) -> None:
    for name in dict.fromkeys(("train", "test", *sizes)):
        if not sizes.get(name):
            raise InputError(
                f"the {name} split has no items with subset: {subset}. "
                "Check dataset.subset, the split and the labels."
            )
