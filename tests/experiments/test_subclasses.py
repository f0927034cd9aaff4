"""A user's subclass of a built-in is fitted and embedded as the built-in is."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import scsl_cli
from scsl_cli import CCA, DCH, PPR, SCRATCH, SCSL, Identity, Precomputed, load_model
from scsl_cli.common.errors import InputError
from scsl_cli.methods.parameters import parameters_of
from tests.support.projects import write_project
from tests.support.quick_methods import LEARNING_METHODS, each_of, quick

pytestmark = pytest.mark.usefixtures("project")
ALIKE = ("map", "params", "notes", "similarity", "database", "trains", "tuned")


def beside_base(base, own, params, **keys):
    rows = {"base": {"method": base, **params}, "own": {"method": own, **params}}
    found = scsl_cli.run("run.yaml", {"methods": rows, **keys}).to_dict()["results"]
    assert [row.get("error") for row in found] == [None, None]
    return [{key: row.get(key) for key in ALIKE} for row in found]


def empty(base):
    return type("Empty", (base,), {})


@each_of(LEARNING_METHODS)
def test_an_empty_subclass_equals_its_base_and_is_saved_as_it_is(method, project):
    defaults, own = method().get_params(), empty(method)
    params = {k: v for k, v in quick(method).get_params().items() if v != defaults[k]}
    if "database" in parameters_of(method):
        params["database"] = parameters_of(method)["database"].sweep[-1]
    keys = {"preprocess": "standardize", "evaluation.gallery": "train"}
    if getattr(method, "needs_one_label", False):
        keys["dataset.subset"] = "single-label"
    of_base, of_own = beside_base(method, own, params, **keys)
    assert of_own == of_base | {"map": pytest.approx(of_base["map"], abs=1e-9)}
    views = [project["x_test"], project["t_test"]]
    saved = load_model("runs/run/models/own.h5", own), load_model("runs/run/models/base.h5")
    assert saved[0].transform(views)[1] == pytest.approx(saved[1].transform(views)[1], abs=1e-6)


def test_so_does_one_of_the_methods_that_learn_nothing(project):
    np.savez("e.npz", a=project["x_test"][:, :4], b=project["t_test"][:, :4])
    views = {"image": "e.npz:a", "text": "e.npz:b"}
    first, second = beside_base(Precomputed, empty(Precomputed), {"views": views}, repeats=2)
    assert first == second
    first, second = beside_base(Identity, empty(Identity), {}, preprocess=[{"pca": 3}])
    assert first == second


def test_it_is_tuned_alike_and_turned_into_codes_alike():
    for params in ({"tune": True, "solver": "paper", "dim": 3}, {"binarize": "itq", "bits": 4}):
        first, second = beside_base(SCSL, empty(SCSL), params)
        assert first == second


def test_it_keeps_an_images_captions_together():
    source = {"kind": "synthetic", "train": 60, "test": 20, "captions": 3}
    first, second = beside_base(PPR, empty(PPR), {"landmarks": 30}, **{"dataset.source": source})
    assert first == second


def test_one_that_overrides_gets_none_of_its_bases_work():
    class Random(CCA):
        def directions(self, data, count):
            random = np.random.default_rng(0)
            return [view.project(random.normal(size=(view.width, count))) for view in data.views]

    of_base, of_own = beside_base(CCA, Random, {"dim": 4})
    assert of_own["map"]["average"] < of_base["map"]["average"] - 0.05

    class Unlisted(CCA):
        """`get_params` lacks `ridge`, so it is no part of the key of shared work."""

        def __init__(self, **keywords):
            super().__init__(**keywords)

    of_base, of_own = beside_base(CCA, Unlisted, {"ridge": {"grid": [0.1, 1e4]}, "dim": 2})
    assert of_own["tuned"] == of_base["tuned"] == {"ridge": 1e4}


def test_its_own_fit_and_transform_view_get_preprocessed_arrays(project):
    seen = []

    class Fitting(DCH):
        def fit(self, views, labels):
            seen.append(np.linalg.norm(views["image"], axis=1))
            return super().fit(views, labels)

    class Transforming(DCH):
        def transform_view(self, view, rows):
            seen.append(np.linalg.norm(rows, axis=1))
            return -super().transform_view(view, rows)

    params, keys = (
        {"bits": 8, "database": "learnt"},
        {"preprocess": "l2", "evaluation.gallery": "train"},
    )
    of_base, of_own = beside_base(DCH, Fitting, params, **keys)
    assert of_own == of_base and len(seen) == 1
    of_base, of_own = beside_base(DCH, Transforming, params, **keys)
    assert (
        of_own["database"] == "learnt"
        and of_own["map"]["average"] < of_base["map"]["average"] - 0.1
    )
    assert np.concatenate(seen) == pytest.approx(1)


def test_a_named_subclass_keeps_its_database_in_its_own_process(scsl):
    Path("mine.py").write_text("from scsl_cli import SCRATCH\nclass Mine(SCRATCH): pass")
    row = {"bits": 8, "landmarks": 20, "database": "learnt"}
    rows = {SCRATCH.name: row, "mine": row | {"method": "mine.py:Mine"}}
    write_project(methods=rows, evaluation={"gallery": "train"})
    found = scsl.maps("train -c run.yaml --allow-code")
    assert found["mine"] == found["scratch"]


class Annotated(SCSL):
    dim: int = 3


class Narrowed(CCA):
    def transform(self, views):
        return [rows[:, :2] for rows in super().transform(views)]


@pytest.mark.parametrize(("own", "message"), [(Annotated, "dim = 3"), (Narrowed, "transform")])
def test_an_override_that_a_run_would_ignore_is_refused(own, message):
    with pytest.raises(InputError, match=f"{message} has no effect"):
        beside_base(own.__base__, own, {})


def test_so_is_a_hook_that_nothing_calls_unless_the_class_does():
    class Unused(SCRATCH):
        def learn_hashing(self, data):
            return SCRATCH.learn(self, data)

    class Used(Unused):
        def learn(self, data):
            return self.learn_hashing(data)

    with pytest.raises(InputError, match=r"learn_hashing has no effect.*Override learn instead"):
        beside_base(SCRATCH, Unused, {})
    first, second = beside_base(SCRATCH, Used, {"landmarks": 20, "bits": 8})
    assert first == second


def test_a_dataclass_may_give_another_default():
    @dataclass(kw_only=True)
    class Narrow(SCSL):
        dim: int = 2

    assert beside_base(SCSL, Narrow, {})[1]["map"] == beside_base(SCSL, SCSL, {"dim": 2})[0]["map"]
