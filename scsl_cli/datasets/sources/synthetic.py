"""Generated data of any stated shape, for trying a config or timing it. It is streamed."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels, Rows, row_blocks, selected
from scsl_cli.common.memory import require_memory
from scsl_cli.common.settings import Seed
from scsl_cli.datasets.collection import (
    Collection,
    ItemFilter,
    Pool,
    Source,
    Stream,
    Subset,
    no_labels,
    subset_rows,
)
from scsl_cli.datasets.dataset import Shape

FEWEST_TAGS = 200
TAGS_AN_ITEM = 6
LABELS_AN_ITEM = 2.3
HIDDEN_FACTORS = 16


class SyntheticSource(Shape, Source):
    """Random features around random labels, with the keys of `dataset.shape`.

    The last view holds 0/1 tags, if it is wide enough for them.

    Attributes:
        seed: Seeds the data.
    """

    is_generated = True

    seed: Seed = 0

    def read(self, wanted: ItemFilter, cache: Path) -> Collection:
        pattern_bytes = 4 * max(self.labels, HIDDEN_FACTORS) * max(self.views.values())
        label_bytes = 3 * self.item_count * self.captions * self.labels
        remedy = "Ask for fewer items, labels or features."
        require_memory("generating the dataset", pattern_bytes + label_bytes, remedy)
        labels, factors = self._labels_and_factors(wanted.subset)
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
        return Collection([pool], names, "generated at random")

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
        if self.gallery_holds_training:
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
