"""The Wikipedia set of Rasiwasia et al., as published."""

from pathlib import Path

import numpy as np

from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.labels import indicate
from scsl_cli.common.settings import UserPath
from scsl_cli.datasets.collection import (
    Collection,
    ItemFilter,
    Pool,
    RandomSplit,
    Source,
    choose_rows,
)
from scsl_cli.datasets.sources.publisher import PublisherFile, PublisherFiles

ADVICE = "They come from svcl.ucsd.edu/projects/crossmodal."
FEATURES, CATEGORIES = "raw_features.mat", "categories.list"
LISTS = {"train": "trainset_txt_img_cat.list", "test": "testset_txt_img_cat.list"}
VARIABLES = {"image": ("I_tr", "I_te"), "text": ("T_tr", "T_te")}


class WikiSource(Source):
    """The Wikipedia set's published features.

    Attributes:
        root: The folder of the publisher's files.
        split: How to split the items. By default, as published.
    """

    cites = ("rasiwasia2010new",)
    is_published = True

    root: UserPath = Path("data/wiki")
    split: RandomSplit | None = None

    def files(self) -> list[Path]:
        return PublisherFiles(self.root, ADVICE).paths([FEATURES, CATEGORIES, *LISTS.values()])

    def read(self, wanted: ItemFilter, cache: Path) -> Collection:
        files = PublisherFiles(self.root, ADVICE)
        names = files.get(CATEGORIES).lines()
        lists = [_read_list(files.get(name), len(names)) for name in LISTS.values()]
        stored = files.get(FEATURES).matlab()
        with reading(files.get(FEATURES), "the publisher's format"):
            parts = {view: [stored[key] for key in keys] for view, keys in VARIABLES.items()}
        sizes = [len(listed) for listed in lists]
        for view, (train, test) in parts.items():
            if [len(train), len(test)] != sizes:
                raise InputError(
                    f"{FEATURES} has {len(train)} and {len(test)} {view} rows, "
                    f"but the lists have {sizes[0]} and {sizes[1]}. One may be truncated."
                )
        ids, classes = np.concatenate(lists).T
        class_numbers = [str(number) for number in range(1, len(names) + 1)]
        labels = indicate([[number] for number in classes], class_numbers)
        published_split = np.repeat(list(LISTS), sizes)
        rows = choose_rows(labels, wanted, self.split or published_split)
        views = {view: np.concatenate(pair) for view, pair in parts.items()}
        pool = Pool(views, labels, rows, ids)
        return Collection([pool], names, "Rasiwasia et al.'s Wikipedia dataset")


def _read_list(file: PublisherFile, class_count: int) -> Array:
    """Return each pair's text id and class."""
    rows = [line.split() for line in file.lines()]
    with reading(file, "a list of ids and classes"):
        if strays := {int(row[-1]) for row in rows} - set(range(1, class_count + 1)):
            raise InputError(f"{file} has class {min(strays)}; {CATEGORIES} lists {class_count}.")
    return np.array([(row[0], str(int(row[-1]))) for row in rows])
