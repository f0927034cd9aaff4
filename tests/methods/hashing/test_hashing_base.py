"""What holds for all the hashing baselines."""

import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scsl_cli import CMFH, DCH, LSSH, SCRATCH, SePH, load_model, mean_average_precision
from scsl_cli.common import threads
from scsl_cli.common.errors import InputError
from scsl_cli.methods import hashing
from scsl_cli.methods.base import Items
from scsl_cli.methods.hashing import base
from scsl_cli.methods.model_files import save_model
from scsl_cli.methods.parameters import parameters_of
from scsl_cli.methods.registry import method_class
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.training import TrainingSet
from tests.support.hashing import gallery_codes, quick
from tests.support.samples import sample, unit

MODES = {
    **dict.fromkeys(["cvh", "scm-seq", "scm-orth"], ("view",)),
    "lssh": ("view", "fused"),
    **dict.fromkeys(["cmfh", "seph"], ("view", "fused", "learnt")),
    **dict.fromkeys(["dch", "dlfh", "kdlfh", "scratch", "batch", "lcmfh"], ("view", "learnt")),
    **dict.fromkeys(["alech", "lemon", "ocmfh"], ("view", "learnt")),
}
METHODS = [method_class(name) for name in MODES]
every_method = pytest.mark.parametrize("method", METHODS, ids=list(MODES))
VIEWS, LABELS = sample()
NAMES = ["image", "text"]


@every_method
def test_each_mode_retrieves_survives_saving_and_leaves_queries_alone(method, tmp_path):
    model = quick(method).fit(VIEWS, LABELS)
    queries = model.transform_view(0, VIEWS[0])
    chance = mean_average_precision(0 * queries, queries, LABELS, LABELS)
    for mode in MODES[method.name]:
        codes = gallery_codes(model, VIEWS, mode, view=1)
        assert set(np.unique(codes)) == {-1, 1}
        assert (model.database_mode, model.has_roles) == (mode, mode != "view")
        found = mean_average_precision(queries, codes, LABELS, LABELS, similarity="hamming")
        assert found > chance + 0.05
        save_model(model, tmp_path / "model.h5")
        loaded = load_model(tmp_path / "model.h5")
        assert np.array_equal(gallery_codes(loaded, VIEWS, loaded.database, view=1), codes)
        assert np.array_equal(loaded.embed(Items({"0": VIEWS[0]}, None), "0", "query"), queries)
        assert np.array_equal(loaded.transform_view(0, VIEWS[0], "gallery"), queries)


@every_method
def test_a_mode_that_it_lacks_is_refused_by_the_parameter(method):
    for mode in {"view", "fused", "learnt"} - set(MODES[method.name]):
        with pytest.raises(InputError, match=f"'{mode}' is not allowed.*'view'"):
            parameters_of(method)["database"].coerce(mode)
    assert parameters_of(method)["database"].sweep == MODES[method.name]
    assert method().database == "view"


@every_method
def test_preprocessing_is_part_of_the_model_in_every_mode(method):
    steps = [[Preprocessing("l2")]] * 2
    inside = quick(method).fit_shared(
        TrainingSet.from_arrays(VIEWS, LABELS).preprocessed(steps), NAMES
    )
    scaled = [unit(view) for view in VIEWS]
    outside = quick(method).fit(scaled, LABELS)
    for mode in MODES[method.name]:
        products = gallery_codes(inside, VIEWS, mode) * gallery_codes(outside, scaled, mode)
        assert np.abs(products.mean(axis=0)).mean() > 0.98  # an eigenvector's sign is arbitrary


@every_method
def test_it_builds_no_matrix_of_all_pairs(method, monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 1)
    views, labels = sample(size=4000)
    model = quick(method, **({"max_iter": 1} if hasattr(method, "max_iter") else {}))
    tracemalloc.start()
    model.fit(views, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2  # one byte for each pair


@every_method
def test_rows_without_a_label_do_no_harm(method):
    labels = LABELS * (np.arange(len(LABELS)) >= 15)[:, None]
    model = quick(method).fit(VIEWS, labels)
    a, b = (codes[15:] for codes in model.transform(VIEWS))
    found = mean_average_precision(a, b, LABELS[15:], LABELS[15:], similarity="hamming")
    assert found > 0.05 + mean_average_precision(0 * a, b, LABELS[15:], LABELS[15:])


@every_method
def test_what_does_not_vary_is_refused(method):
    for constant in (0, 1):
        views = [np.full_like(v, 0.1) if i == constant else v for i, v in enumerate(VIEWS)]
        with pytest.raises(InputError, match="nothing can be learnt"):
            quick(method).fit(views, LABELS)
    if method.supervised:
        with pytest.raises(InputError, match="nothing can be learnt"):
            quick(method).fit(VIEWS, np.ones(len(LABELS)))


@settings(max_examples=60)
@given(
    method=st.sampled_from(METHODS),
    size=st.integers(6, 20),
    widths=st.tuples(st.integers(1, 25), st.integers(1, 25)),
    bits=st.integers(1, 30),
)
def test_any_small_shape_gives_codes_of_the_stated_length(method, size, widths, bits):
    views, labels = sample(size, widths, labels=3, multi=False)
    model = quick(method, bits=bits, **({"max_iter": 2} if hasattr(method, "max_iter") else {}))
    model.fit(views, labels)
    for mode in MODES[method.name]:
        codes = gallery_codes(model, views, mode)
        assert codes.shape == (size, model.effective_params_.get("bits", bits))
        assert (np.abs(codes) == 1).all()


def test_learnt_codes_follow_the_training_rows_and_exist_for_no_others():
    model = quick(SCRATCH, database="learnt").fit(VIEWS, LABELS)
    rows = np.array([7, 2, 40])
    views = {"1": VIEWS[1][rows]}
    found = model.embed(Items(views, rows, None, rows), "1", "gallery")
    assert np.array_equal(found, gallery_codes(model, VIEWS, "learnt")[rows])
    with pytest.raises(InputError, match=r"evaluation\.gallery: train"):
        model.embed(Items(views, rows), "1", "gallery")


def test_fused_codes_need_both_views():
    model = quick(CMFH, database="fused").fit(VIEWS)
    with pytest.raises(InputError, match="Use database: view"):
        model.embed(Items({"1": VIEWS[1]}, np.arange(90)), "1", "gallery")


def test_only_fits_that_differ_in_the_mode_alone_share_their_work():
    data = TrainingSet.from_arrays(VIEWS, LABELS)
    batch = method_class("batch")
    first = quick(batch, bits=100).fit_shared(data, NAMES)
    second = quick(batch, bits=100, database="learnt").fit_shared(data, NAMES)
    assert second.projections_[0] is first.projections_[0]
    assert second.effective_params_ == {"bits": 89} and second.notes_ == first.notes_ != []
    other = quick(batch, bits=100, seed=1).fit_shared(data, NAMES)
    assert not np.array_equal(other.projections_[0], first.projections_[0])


def test_bits_have_a_limit():
    with pytest.raises(InputError, match=r"bits.*1024"):
        DCH(bits=base.MOST_BITS + 1).fit(VIEWS, LABELS)


def test_settings_beyond_reason_are_refused():
    with pytest.raises(InputError, match="lssh with 10,000,000 atoms needs about"):
        LSSH(atoms=10**7).fit(VIEWS)
    with pytest.raises(InputError, match=r"sample.*20000"):
        SePH(sample=20_001).fit(VIEWS, LABELS)


def test_every_citation_has_its_entry():
    text = Path(hashing.__file__).with_name("references.bib").read_text(encoding="utf-8")
    assert set(re.findall(r"@\w+\{(\w+),", text)) == {key for m in METHODS for key in m.cites}
