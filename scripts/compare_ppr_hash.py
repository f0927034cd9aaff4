"""Prints the table of docs/ppr.md that sets ppr-hash against the best other hashing method.

    python scripts/compare_ppr_hash.py DATASET.h5[:STEP] ...

Each dataset is one that `scsl prepare` wrote, with two views. STEP preprocesses them, such as `l2`.
Every method keeps its defaults. A cell is the average MAP of the test queries under `any`.
"""

import sys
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
from scsl_cli.numerics.training import TrainingSet

BITS = (16, 32, 64)
# A fused code of a test item would be made from the query.
GALLERIES = {"view": ("test", "train"), "fused": ("train",), "learnt": ("train",)}

Cell = tuple[str, str, int]  # the database mode, the gallery and the bits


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


def figures(argument: str) -> dict[Cell, dict[str, float]]:
    path, _, step = argument.partition(".h5:")
    dataset = load_dataset(Path(path).with_suffix(".h5"))
    data = TrainingSet.from_arrays(list(dataset.train.views.values()), dataset.train.labels)
    if step:
        data = data.preprocessed([[Preprocessing.parse(step)]] * len(data.views))
    found: dict[Cell, dict[str, float]] = {}
    for name in METHOD_NAMES:
        method: Any = method_class(name)
        if not issubclass(method, HashingMethod):
            continue
        for bits in BITS:
            model = method(bits=bits).fit_shared(data, list(dataset.train.views))
            for mode in parameters_of(method)["database"].sweep:  # one fit serves them all
                for gallery in GALLERIES[mode]:
                    figure = average_map(model.set_params(database=mode), dataset, gallery)
                    found.setdefault((mode, gallery, bits), {})[name] = figure
    return found


def against_the_best(by_method: dict[str, float]) -> str:
    others = {name: figure for name, figure in by_method.items() if name != "ppr-hash"}
    best = max(others, key=others.__getitem__)
    return f"{by_method['ppr-hash']:.3f} ({best} {others[best]:.3f})"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(f"| data | database | gallery | {' | '.join(f'{bits} bits' for bits in BITS)} |")
    print(f"|---|---|---|{'---|' * len(BITS)}")
    for argument in sys.argv[1:]:
        found = figures(argument)
        for mode, galleries in GALLERIES.items():
            for gallery in galleries:
                cells = [against_the_best(found[mode, gallery, bits]) for bits in BITS]
                print(f"| {argument} | {mode} | {gallery} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
