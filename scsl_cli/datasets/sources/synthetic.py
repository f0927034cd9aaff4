"""Generated data of any stated shape, for trying a config or timing it. It is streamed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Array, Labels, row_blocks
from scsl_cli.common.files import require_disk_space
from scsl_cli.common.labels import MOST_LABELS
from scsl_cli.common.settings import Count, Seed, Settings
from scsl_cli.datasets.collection import Collection, Pool, Source, Stream, Subset

FEWEST_TAGS = 200
TAGS_AN_ITEM = 6
LABELS_AN_ITEM = 2.3


class Shape(Settings):
    train: Count = 2000
    test: Count = 1000
    labels: Annotated[int, Field(ge=2, le=MOST_LABELS)] = 10
    views: dict[str, Count] = Field(default={"image": 128, "text": 64}, min_length=2)


class SyntheticSource(Shape, Source):
    """Noisy dense views; the last is sparse 0/1 tags if it is wide enough to pass for them."""

    seed: Seed = 0

    def read(self, subset: Subset, cache: Path) -> Collection:
        size = self.train + self.test
        require_disk_space("the dataset", size * (sum(self.views.values()) + self.labels), cache)
        labels = generate_labels(size, self.labels, subset, self.seed)
        views = {}
        for index, (name, width) in enumerate(self.views.items(), 1):
            as_tags = index == len(self.views) and width >= FEWEST_TAGS
            views[name] = generate_view(labels, width, as_tags, [self.seed, index])
        rows = {"train": np.arange(self.train), "test": np.arange(self.train, size)}
        names = [f"label{column + 1}" for column in range(self.labels)]
        return Collection([Pool(views, labels, rows)], names, "generated at random", generated=True)


def generate_labels(size: int, count: int, subset: Subset, seed: int) -> Labels:
    """A few labels an item, some far commoner than others, as in real collections."""
    random = np.random.default_rng(seed)
    popularity = -1.15 * np.log(np.arange(1, count + 1))
    labels = np.zeros((size, count), np.uint8)
    for block in row_blocks(size, count):
        rows = block.stop - block.start
        extra = random.poisson(LABELS_AN_ITEM - 1.5, (rows, 1))
        wanted = 1 if subset == "single-label" else extra + (2 if subset == "multi-label" else 1)
        order = np.argsort(-popularity - random.gumbel(size=(rows, count)), axis=1)
        labels[block] = order.argsort(axis=1) < wanted
    return labels


def generate_view(labels: Labels, width: int, as_tags: bool, seed: list[int]) -> Stream:
    def blocks() -> Iterator[Array]:
        random = np.random.default_rng(seed)
        patterns = random.standard_normal((labels.shape[1], width), np.float32)
        for block in row_blocks(len(labels), width):
            signal = labels[block].astype(np.float32) @ patterns
            if as_tags:
                odds = np.exp(0.7 * signal)
                chances = TAGS_AN_ITEM * odds / odds.sum(axis=1, keepdims=True)
                yield (random.random(signal.shape, np.float32) < chances).astype(np.uint8)
            else:
                yield signal * 2 / width**0.5 + random.standard_normal(signal.shape, np.float32)

    return Stream((len(labels), width), np.uint8 if as_tags else np.float32, blocks)
