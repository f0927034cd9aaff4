"""Prints docs/background/ppr.md's table of ppr-hash against the best other hashing method.

    python scripts/compare_ppr_hash.py DATASET.h5[:STEP] ...

Each dataset is one that `scsl prepare` wrote, with two views. STEP preprocesses them, such as `l2`.
Every method keeps its defaults. A cell is the average MAP of the test queries under `any`.
"""

import sys
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from scsl_cli import load_dataset, mean_average_precision
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.methods.base import Items
from scsl_cli.methods.hashing.base import HashingMethod
from scsl_cli.methods.parameters import parameters_of
from scsl_cli.methods.registry import METHOD_NAMES, method_class
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.training import Goal, TrainingSet

BITS = 32
# Each database mode with its gallery. A fused code of a test item would be made from the query.
GALLERIES = {"view": "test", "fused": "train", "learnt": "train"}


def average_map(model: HashingMethod, dataset: Dataset, gallery: str) -> float:
    split = dataset.train if gallery == "train" else dataset.test
    rows = np.arange(len(split.labels))
    items = Items(split.views, rows, gallery, rows if gallery == "train" else None)
    maps = []
    for asking, searched in permutations(split.views):
        queries = model.transform_view(asking, dataset.test.views[asking], "query")
        codes = model.embed(items, searched, "gallery")
        labels = dataset.test.labels, split.labels
        maps.append(mean_average_precision(queries, codes, *labels, similarity="hamming"))
    return float(np.mean(maps))


def figures(argument: str) -> dict[str, dict[str, float]]:
    """Return each method's MAP on one dataset, by database mode."""
    path, _, step = argument.partition(".h5:")
    dataset = load_dataset(Path(path).with_suffix(".h5"))
    data = TrainingSet.from_arrays(list(dataset.train.views.values()), dataset.train.labels)
    if step:
        data = data.preprocessed([[Preprocessing.parse(step)]] * len(data.views))
    found: dict[str, dict[str, float]] = {}
    for mode, gallery in GALLERIES.items():
        training = replace(data, goal=Goal(searches_training=gallery == "train"))
        for name in METHOD_NAMES:
            method: Any = method_class(name)
            if (
                issubclass(method, HashingMethod)
                and mode in parameters_of(method)["database"].sweep
            ):
                model = method(bits=BITS, database=mode).fit_shared(
                    training, list(dataset.train.views)
                )
                found.setdefault(mode, {})[name] = average_map(model, dataset, gallery)
    return found


def against_the_best(by_method: dict[str, float]) -> str:
    others = {name: figure for name, figure in by_method.items() if name != "ppr-hash"}
    best = max(others, key=others.__getitem__)
    return f"{by_method['ppr-hash']:.3f} ({best} {others[best]:.3f})"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(f"| data | {' | '.join(f'`{m}`, {g} items' for m, g in GALLERIES.items())} |")
    print(f"|---|{'---|' * len(GALLERIES)}")
    for argument in sys.argv[1:]:
        cells = map(against_the_best, figures(argument).values())
        print(f"| {argument} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
