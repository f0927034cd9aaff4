"""The baselines against what other programs give: full-list MAP for image and text queries."""

from functools import cache

import numpy as np
import pytest
from scipy.io import loadmat

from scsl_cli import mean_average_precision
from scsl_cli.common.labels import encode_labels
from scsl_cli.methods.registry import method_class
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.training import TrainingSet
from tests.support.quick_methods import fixed

FAST = {"variant": "fast", "neighbors": 20, "sigma": 1, "ridge": 0.25}

# From the authors' MATLAB programs, run in GNU Octave. KCCA's are from Hardoon's formulas.
AUTHORS = [
    ("wiki", "cca", {"dim": 9, "ridge": 0}, 0.2417, 0.1966),
    ("wiki", "pls", {"dim": 10}, 0.2715, 0.2170),
    ("wiki", "blm", {"dim": 10}, 0.2470, 0.1858),
    ("wiki", "gmblm", {"dim": 10, "alpha": 10}, 0.2477, 0.1930),
    ("wiki", "gmlda", {"dim": 10, "alpha": 100}, 0.2600, 0.2133),
    ("wiki", "cca-3v", {"dim": 10, "ridge": 1e-4, "power": 4}, 0.2796, 0.2207),
    ("wiki", "lcfs", {"lambda1": 0.1, "lambda2": 0.001, "max_iter": 5}, 0.2693, 0.2115),
    ("wiki", "ml-cca", {"dim": 9, **FAST}, 0.2637, 0.2102),
    ("wiki", "gmmfa", {"dim": 10, "neighbors": 500, "pairs": 2200}, 0.2596, 0.2119),
    ("nus", "cca", {"ridge": 0}, 0.6011, 0.5994),
    ("nus", "pls", {}, 0.6581, 0.6516),
    ("nus", "blm", {}, 0.6471, 0.6536),
    ("nus", "gmblm", {"alpha": 10}, 0.6570, 0.6540),
    ("nus", "gmlda", {"alpha": 100}, 0.6880, 0.6861),
    ("nus", "cca-3v", {"ridge": 0.01, "power": 4}, 0.7669, 0.7682),
    ("nus", "lcfs", {"lambda1": 0.1, "lambda2": 0.001, "max_iter": 5}, 0.7861, 0.7925),
    ("nus", "kcca", {"ridge": 1.61, "width": 1}, 0.6235, 0.6210),
    ("nus", "ml-cca", FAST, 0.7272, 0.7292),
    ("nus", "gmmfa", {"neighbors": 500, "pairs": 2200}, 0.7101, 0.7128),
]
WIDER_TOLERANCES = {
    "ml-cca": 0.012,  # its neighbours tie
    "gmmfa": 0.008,  # its authors take penalty pairs in all, and scsl by class
    "scsm": 0.003,  # it starts from k-means
}

# From short NumPy scripts that share no code with scsl.
SCRIPTS_ON_WIKI = [
    ("pls", {"dim": 9, "variant": "svd"}, 0.246, 0.195),
    ("sm", {"C": 30}, 0.278, 0.211),
    ("scm", {"C": 30, "ridge": 1e-4, "dim": 9}, 0.277, 0.226),
    ("cdfe", {"dim": 9}, 0.270, 0.214),
    ("jfssl", {"lambda1": 10, "lambda2": 0.235}, 0.270, 0.213),  # 0.001 times the mean degree
    ("scsm", {"max_iter": 10}, 0.259, 0.204),
]


def named(rows):
    return [pytest.param(*row, id="-".join(c for c in row if isinstance(c, str))) for row in rows]


@cache
def load(folder, name):
    """The preprocessed training set, the raw test views, and the test labels."""
    if name == "wiki":
        file, steps = loadmat(folder / "mat-files/wikiData_STMH.mat"), ["standardize"]
        train, test = ([file[f"{key}_{split}"] for key in "ITL"] for split in ("tr", "te"))
    else:
        file, steps = np.load(folder / "nus-wide-sample/features.npz"), ["l2", {"pca": 64}]
        keys = ("resnet50", "tags", "labels")
        train, test = ([file[f"{key}_{split}"] for key in keys] for split in ("train", "test"))
    (train_labels, test_labels), _ = encode_labels([train.pop(), test.pop()])
    preprocessing = [Preprocessing.parse(step) for step in steps]
    return (
        TrainingSet.from_arrays(train, train_labels).preprocessed([preprocessing] * 2),
        test,
        test_labels,
    )


def figures(folder, dataset, method, params):
    data, views, labels = load(folder, dataset)
    model = fixed(method_class(method), **params).fit_shared(data, ["image", "text"])
    image, text = model.transform(views)
    return [
        mean_average_precision(queries, gallery, labels, labels, similarity=model.similarity)
        for queries, gallery in ((image, text), (text, image))
    ]


@pytest.mark.parametrize(("dataset", "method", "params", "image", "text"), named(AUTHORS))
def test_the_authors_programs(real_data, dataset, method, params, image, text):
    expected = pytest.approx([image, text], abs=WIDER_TOLERANCES.get(method, 0.002))
    assert figures(real_data, dataset, method, params) == expected


def test_rasiwasias_centred_correlation(real_data):
    params = {"C": 30, "ridge": 1e-4, "dim": 9, "measure": "centred-dot"}
    assert figures(real_data, "wiki", "scm", params)[0] == pytest.approx(0.3190, abs=0.002)


@pytest.mark.parametrize(("method", "params", "image", "text"), named(SCRIPTS_ON_WIKI))
def test_independent_scripts(real_data, method, params, image, text):
    expected = pytest.approx([image, text], abs=WIDER_TOLERANCES.get(method, 0.002))
    assert figures(real_data, "wiki", method, params) == expected
