"""The rule that draws a split at random."""

from contextlib import suppress
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import ValidationInfo, field_validator, model_validator

from scsl_cli.common.arrays import Indices, Labels, numbered
from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import AnyCase, Count, Seed, Settings

MOST_ITEMS = 2**31
HALF = 0.5


class RandomSplit(Settings):
    """How the items are split at random.

    Sizes count items. Samples that share an id stay in one split, and so do samples with identical
    dense features, as when an image's features are repeated for each of its captions. Equal tags,
    vectors of zeros, vectors that occur over 50 times, and copies among at most 2% of the samples
    do not join them.

    Attributes:
        test: The test items, as a fraction or a count. `all` leaves nothing to train on.
        train_per_class: So many training items of each class, where an item's class is its first
            label. Without `gallery`, all the other items are tested.
        seed: Seeds the draw.
        gallery: `rest` makes every item that is not tested the gallery, as hashing papers do.
        train: The training items, as a fraction or a count. By default, all that are not tested.
        unseen_classes: Labels that are never trained on, as a list of names or as a fraction to
            draw. Their test items are the queries, and their other items the gallery. Only these
            labels then decide relevance.
    """

    test: float | Literal["all"] = HALF
    train_per_class: Count | None = None
    seed: Seed = 0
    gallery: Annotated[Literal["rest"] | None, AnyCase] = None
    train: float | None = None
    unseen_classes: float | tuple[str, ...] | None = None

    @field_validator("unseen_classes", mode="before")
    @classmethod
    def _share_or_names(cls, given: Any) -> Any:
        if isinstance(given, list | tuple) and given:
            return tuple(map(str, given))
        with suppress(TypeError, ValueError, OverflowError):
            if given is None or 0 < (given := float(given)) < 1:
                return given
        raise InputError("give a share between 0 and 1, or a list of the labels' names.")

    @field_validator("test", "train", mode="before")
    @classmethod
    def _share_or_count(cls, given: Any, about: ValidationInfo) -> float | str:
        if about.field_name == "test" and str(given).lower() == "all":
            return "all"
        try:
            size = float(given)
        except (TypeError, ValueError, OverflowError):
            size = 0.0
        if not (0 < size < 1 or (size.is_integer() and 1 <= size < MOST_ITEMS)):
            raise InputError(
                f"{given!r:.80} is not allowed. Give a share below 1, or a number of items."
            )
        return size

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.train and self.train_per_class:
            raise InputError("give train or train_per_class, not both.")
        needs_others = self.train or self.train_per_class or self.gallery or self.unseen_classes
        if self.test == "all" and needs_others:
            raise InputError("test: all leaves no items for training or a gallery.")
        if self.unseen_classes and (self.gallery or self.train):
            raise InputError(
                "unseen_classes decides which items are trained on, and which are the gallery. "
                f"Remove {'gallery' if self.gallery else 'train'}."
            )
        return self

    @property
    def only_holds_out_classes(self) -> bool:
        """Whether it gives `unseen_classes`, and nothing that only a draw of items could use."""
        given = self.model_dump(exclude_defaults=True).keys()
        return given - {"seed"} == {"unseen_classes"}

    def apply(
        self, rows: Indices, labels: Labels, groups: Indices | None = None
    ) -> dict[str, Indices]:
        """Draw the splits from `rows`, which index `labels` and `groups`, keeping groups whole."""
        if self.test == "all":
            return {"test": rows}
        item_of_row = np.arange(len(rows)) if groups is None else numbered(groups[rows])
        _, first_rows = np.unique(item_of_row, return_index=True)
        shuffled = np.random.default_rng(self.seed).permutation(len(first_rows))
        item_labels = labels[rows[first_rows]]

        if self.train_per_class and not self.gallery:
            if self.test != HALF:  # a run's config.yaml spells out the default
                raise InputError(
                    "split.test has no effect beside train_per_class, as all the other items are "
                    "tested. Remove it, or add gallery: rest."
                )
            train = self._training_items(shuffled, item_labels)
            items = {"train": train, "test": np.setdiff1d(shuffled, train)}
        else:
            test, rest = np.split(shuffled, [_count(self.test, len(shuffled))])
            items = {"train": self._training_items(rest, item_labels), "test": test}
            if self.gallery:
                items["gallery"] = rest
        return {name: rows[np.isin(item_of_row, drawn)] for name, drawn in items.items()}

    def _training_items(self, candidates: Indices, item_labels: Labels) -> Indices:
        """Return the first of the shuffled candidates: so many in all, or of each class."""
        if self.train_per_class:
            if not item_labels.shape[1]:
                raise InputError("split.train_per_class needs labels. Give split.train instead.")
            classes = item_labels[candidates].argmax(axis=1)
            by_class = [candidates[classes == label] for label in np.unique(classes)]
            if (fewest := min(map(len, by_class), default=0)) < self.train_per_class:
                raise InputError(
                    f"split.train_per_class asks for {self.train_per_class:,} items of each class, "
                    f"but one has only {fewest:,} to draw from. Lower it, or give split.train."
                )
            drawn = [members[: self.train_per_class] for members in by_class]
            return np.concatenate([candidates[:0], *drawn])
        if self.train is None:
            return candidates
        count = _count(self.train, len(item_labels))
        if count > len(candidates):
            raise InputError(
                f"split.train asks for {count:,} items, but the test items leave "
                f"{len(candidates):,} of {len(item_labels):,}."
            )
        return candidates[:count]


def _count(size: float, total: int) -> int:
    return int(size if size >= 1 else size * total)
