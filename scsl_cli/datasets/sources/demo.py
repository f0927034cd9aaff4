"""A dataset that needs no download: collages of scikit-learn's digits, with careless tags."""

from pathlib import Path

import numpy as np

from scsl_cli.common.arrays import Array, Labels
from scsl_cli.common.settings import Seed
from scsl_cli.datasets.collection import Collection, ItemFilter, Pool, Source, choose_rows
from scsl_cli.datasets.encoders.words import Words

NAMES = (
    "zero one two three four five six seven eight nine",
    "cero uno dos tres cuatro cinco seis siete ocho nueve",
    "null eins zwei drei vier fünf sechs sieben acht neun",
)
IDLE_TAGS = "ink pen paper scan faint bold slanted neat smudged sketch note form"
SIZES = {"train": 1500, "test": 1000}
SLOTS = 3
PIXELS = 64
DIGITS = 10
# The chances of a tag for a digit that is there, for one that is not, and of each idle tag.
TAGGED, MISTAKEN, IDLE = 0.8, 0.03, 0.15


class DemoSource(Source):
    """Generated collages of scikit-learn's digits, with noisy tags.

    Attributes:
        seed: Seeds the collages.
    """

    cites = ("alpaydin1998optical",)
    is_generated = True

    seed: Seed = 0

    def read(self, wanted: ItemFilter, cache: Path) -> Collection:
        from sklearn.datasets import load_digits

        drawings, digits = load_digits(return_X_y=True)
        random = np.random.default_rng(self.seed)
        # No drawing appears in both splits.
        halves = np.array_split(random.permutation(len(digits)), 2)
        pools = [
            _collages(random, drawings[half], digits[half], split, wanted)
            for split, half in zip(SIZES, halves, strict=True)
        ]
        return Collection(
            pools,
            NAMES[0].split(),
            "generated from scikit-learn's handwritten digits",
            encoders={"text": Words(vocabulary=" ".join([*NAMES, IDLE_TAGS]).split())},
        )


def _collages(
    random: np.random.Generator, drawings: Array, digits: Array, split: str, wanted: ItemFilter
) -> Pool:
    """Draw one split's items: up to three digits each, side by side, with noise."""
    size = SIZES[split]
    images = np.zeros((size, SLOTS, PIXELS), np.float32)
    labels = np.zeros((size, DIGITS), np.uint8)
    for image, present in zip(images, labels, strict=True):
        first = random.integers(DIGITS)
        for slot in random.permutation(SLOTS)[: random.integers(1, SLOTS + 1)]:
            # Neighbouring digits tend to come together, which gives the labels a correlation.
            digit = (first + random.choice([0, 1, 2, 5], p=[0.3, 0.35, 0.2, 0.15])) % DIGITS
            image[slot] = drawings[random.choice(np.flatnonzero(digits == digit))]
            present[digit] = 1
    images += random.normal(0, 2, images.shape)
    views = {"image": images.reshape(size, -1), "text": _tags(random, labels)}
    return Pool(views, labels, choose_rows(labels, wanted, split))


def _tags(random: np.random.Generator, labels: Labels) -> Array:
    """Draw each item's tags, which name its digits in one of the languages."""
    is_named = random.random(labels.shape) < np.where(labels, TAGGED, MISTAKEN)
    language = random.integers(len(NAMES), size=(len(labels), 1))
    names = [is_named & (language == index) for index in range(len(NAMES))]
    idle = random.random((len(labels), len(IDLE_TAGS.split()))) < IDLE
    return np.hstack([*names, idle])
