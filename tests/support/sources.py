"""Datasets from arrays in memory, through the store alone."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import as_rows
from scsl_cli.datasets.collection import Collection, ItemFilter, RandomSplit, Source, make_pool
from scsl_cli.datasets.preparing import open_dataset


class Blocks(Source):
    """By split, or under `all`: a dictionary of the views, `labels` and `ids`."""

    kind: str = "blocks"
    blocks: Any = Field(exclude=True)
    split: RandomSplit | None = None

    def read(self, wanted, cache):
        pools = []
        for name, block in self.blocks.items():
            views = {key: as_rows(block[key]) for key in block if key not in ("labels", "ids")}
            split = (self.split or RandomSplit()) if name == "all" else name
            pools.append(make_pool(views, block.get("labels"), wanted, split, block.get("ids")))
        names = [f"label{column}" for column in range(pools[0].labels.shape[1])]
        return Collection(pools, names, "a test")


def build(split=None, subset="all", path="data/d.h5", wanted=None, **blocks):
    wanted = wanted or ItemFilter(subset)
    return open_dataset(Path(path), Blocks(blocks=blocks, split=split), wanted, force=True)


def labelled(size=120, seed=0, classes=4):
    random = np.random.default_rng(seed)
    labels = np.eye(classes, dtype=np.uint8)[random.permutation(size) % classes]
    image, text = (
        labels @ random.normal(size=(classes, width)) + 2 * random.normal(size=(size, width))
        for width in (12, 9)
    )
    return {"image": image, "text": text, "labels": labels}


def part(block, rows):
    return {key: values[rows] for key, values in block.items()}


def captioned(images=30, captions=3, seed=0):
    """Unlabelled, with the captions in no order. A row's first feature is its item's number."""
    random = np.random.default_rng(seed)
    of_caption = random.permutation(np.repeat(np.arange(images), captions))
    names = np.array([f"{seed}-{number}.jpg" for number in range(images)])
    image, text = random.normal(size=(images, 8)), random.normal(size=(len(of_caption), 6))
    image[:, 0], text[:, 0] = np.arange(images), of_caption
    return {"image": image, "text": text, "ids": {"image": names, "text": names[of_caption]}}
