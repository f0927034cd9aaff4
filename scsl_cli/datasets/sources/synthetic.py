"""Generated data of any stated shape, for trying a config or timing it. It is streamed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from scsl_cli.common.arrays import Array, Indices, Labels, Rows, row_blocks, selected
from scsl_cli.common.errors import InputError
from scsl_cli.common.files import require_disk_space
from scsl_cli.common.labels import MOST_LABELS
from scsl_cli.common.memory import require_memory
from scsl_cli.common.settings import Seed, Settings
from scsl_cli.datasets.collection import (
    Collection,
    Pool,
    Source,
    Stream,
    Subset,
    no_labels,
    subset_rows,
)
from scsl_cli.datasets.dataset import Dataset

MOST_ROWS = 10_000_000
MOST_FEATURES = 1_000_000
MOST_VIEWS = 32
MOST_CAPTIONS = 100
MOST_LABEL_VALUES = 10**9

FEWEST_TAGS = 200
TAGS_AN_ITEM = 6
LABELS_AN_ITEM = 2.3
HIDDEN_FACTORS = 16

ItemCount = Annotated[int, Field(ge=1, le=MOST_ROWS)]
Width = Annotated[int, Field(ge=1, le=MOST_FEATURES)]


class Shape(Settings):
    """The numbers of items, labels and features of a dataset.

    gallery: its items include the training ones, if it has as many.
    labels: 0 for pairs without labels.
    captions: the rows that each item has in the last view.
    """

    train: Annotated[int, Field(ge=0, le=MOST_ROWS)] = 2000
    test: ItemCount = 1000
    labels: Annotated[int, Field(ge=0, le=MOST_LABELS)] = 10
    views: dict[str, Width] = Field(
        default={"image": 128, "text": 64}, min_length=2, max_length=MOST_VIEWS
    )
    gallery: ItemCount | None = None
    captions: Annotated[int, Field(ge=1, le=MOST_CAPTIONS)] = 1

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.labels == 1:
            raise InputError("labels must be 0, for pairs without labels, or at least 2.")
        rows = self.item_count * self.captions
        if rows > MOST_ROWS:
            raise InputError(f"these sizes make {rows:,} rows, and the limit is {MOST_ROWS:,}.")
        if rows * self.labels > MOST_LABEL_VALUES:
            raise InputError(
                f"rows × labels is {rows * self.labels:,}, and the limit is {MOST_LABEL_VALUES:,}."
            )
        return self

    @staticmethod
    def of(dataset: Dataset) -> "Shape":
        """Not validated, because a real dataset may exceed what can be generated."""
        first_view = next(iter(dataset.widths))
        sizes = {name: len(split.side(first_view)) for name, split in dataset.splits.items()}
        return Shape.model_construct(
            train=sizes["train"],
            test=sizes["test"],
            gallery=sizes.get("gallery"),
            labels=len(dataset.label_names),
            views=dataset.widths,
            captions=round(len(dataset.test) / sizes["test"]),
        )

    @property
    def item_count(self) -> int:
        return max(items.stop for items in self.item_ranges.values())

    @property
    def item_ranges(self) -> dict[str, range]:
        """By split. The items that a gallery adds come last."""
        ranges = {"train": range(self.train), "test": range(self.train, self.train + self.test)}
        if self.gallery:
            added = self.gallery - self.train if self._gallery_holds_training else self.gallery
            ranges["gallery"] = range(ranges["test"].stop, ranges["test"].stop + added)
        return ranges

    @property
    def _gallery_holds_training(self) -> bool:
        return self.gallery is not None and self.gallery >= self.train


class SyntheticSource(Shape, Source):
    """Noisy dense views; the last is 0/1 tags if it is wide enough to pass for them."""

    seed: Seed = 0

    def read(self, subset: Subset, cache: Path) -> Collection:
        self._require_room(cache)
        labels, factors = self._labels_and_factors(subset)
        item_of_pair = np.repeat(np.arange(self.item_count), self.captions)
        views, view_rows = {}, {}
        for number, (name, width) in enumerate(self.views.items(), 1):
            seed = [self.seed, number]
            if number < len(self.views):
                views[name] = generate_view(factors, width, False, seed)
                view_rows[name] = item_of_pair
            else:
                by_pair = selected(factors, item_of_pair)
                views[name] = generate_view(by_pair, width, width >= FEWEST_TAGS, seed)
        rows = self._rows(item_of_pair)
        pool = Pool(views, labels[item_of_pair], rows, item_of_pair, view_rows=view_rows)
        names = [f"label{column + 1}" for column in range(self.labels)]
        return Collection([pool], names, "generated at random", generated=True)

    def _require_room(self, near: Path) -> None:
        least_bytes = self.item_count * (sum(self.views.values()) + self.labels)
        require_disk_space("the dataset", least_bytes, near)
        pattern_bytes = 4 * max(self.labels, HIDDEN_FACTORS) * max(self.views.values())
        label_bytes = 3 * self.item_count * self.captions * self.labels
        require_memory(
            "generating the dataset",
            pattern_bytes + label_bytes,
            "Ask for fewer items, labels or features.",
        )

    def _labels_and_factors(self, subset: Subset) -> tuple[Labels, Array]:
        """Return the labels, and the factors that the views share: those, or random ones."""
        if self.labels:
            labels = generate_labels(self.item_count, self.labels, subset, self.seed)
            return labels, labels
        labels = no_labels(self.item_count)
        subset_rows(labels, subset)  # refuses a subset by labels
        random = np.random.default_rng(self.seed)
        return labels, random.standard_normal((self.item_count, HIDDEN_FACTORS), np.float32)

    def _rows(self, item_of_pair: Indices) -> dict[str, Indices]:
        rows = {
            name: np.arange(*np.searchsorted(item_of_pair, [items.start, items.stop]))
            for name, items in self.item_ranges.items()
        }
        if self._gallery_holds_training:
            rows["gallery"] = np.concatenate([rows["train"], rows["gallery"]])
        return {name: pairs for name, pairs in rows.items() if len(pairs)}


def generate_labels(size: int, count: int, subset: Subset, seed: int) -> Labels:
    """Draw a few labels an item, some far commoner than others, as in real collections."""
    random = np.random.default_rng(seed)
    log_popularity = -1.15 * np.log(np.arange(1, count + 1))
    fewest = 2 if subset == "multi-label" else 1
    labels = np.zeros((size, count), np.uint8)
    for block in row_blocks(size, count):
        rows = block.stop - block.start
        extra = random.poisson(LABELS_AN_ITEM - 1.5, (rows, 1))
        wanted = fewest if subset == "single-label" else fewest + extra
        # Sorting under Gumbel noise draws labels by popularity, without replacement.
        order = np.argsort(-log_popularity - random.gumbel(size=(rows, count)), axis=1)
        labels[block] = order.argsort(axis=1) < wanted
    return labels


def generate_view(factors: Rows, width: int, as_tags: bool, seed: list[int]) -> Stream:
    """Draw a view, in which each factor adds a pattern of its own to the rows that have it."""
    size, factor_count = factors.shape

    def blocks() -> Iterator[Array]:
        random = np.random.default_rng(seed)
        patterns = random.standard_normal((factor_count, width), np.float32)
        for block in row_blocks(size, width):
            signal = factors[block].astype(np.float32) @ patterns
            if as_tags:
                odds = np.exp(0.7 * signal)
                chances = TAGS_AN_ITEM * odds / odds.sum(axis=1, keepdims=True)
                yield (random.random(signal.shape, np.float32) < chances).astype(np.uint8)
            else:
                yield signal * 2 / width**0.5 + random.standard_normal(signal.shape, np.float32)

    return Stream((size, width), np.uint8 if as_tags else np.float32, blocks)
