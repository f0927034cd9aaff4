from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scsl_cli import PPR, SCRATCH, PPRHash, load_model, mean_average_precision
from scsl_cli.methods.base import Items
from scsl_cli.methods.model_files import save_model
from scsl_cli.methods.ppr import calibration, posteriors
from scsl_cli.methods.ppr import codes as coding
from scsl_cli.numerics.training import TrainingSet
from tests.support.samples import sample

NAMES = ["image", "text"]
VIEWS, LABELS = sample(size=400)
TRAIN = Items(
    dict(zip(NAMES, (view[:250] for view in VIEWS), strict=True)), None, "train", np.arange(250)
)
TEST = Items(dict(zip(NAMES, (view[250:] for view in VIEWS), strict=True)), None, "test")


def training_set():
    return TrainingSet.from_arrays(list(TRAIN.views.values()), LABELS[:250])


DATA = training_set()


def codes(model, gallery):
    return model.embed(TEST, "image", "query"), model.embed(gallery, "text", "gallery")


def map_of(model, gallery=TEST, rule="any"):
    labels = LABELS[250:], LABELS[250:] if gallery is TEST else LABELS[:250]
    return mean_average_precision(*codes(model, gallery), *labels, rule, model.similarity)


def random_signs(random, *shape):
    return random.choice([-1.0, 1.0], shape)


def test_no_single_flip_brings_a_querys_code_closer_to_its_targets(monkeypatch):
    monkeypatch.setattr(coding, "MOST_SWEEPS", 100)
    random = np.random.default_rng(0)
    items, item_codes = random.dirichlet(np.ones(6) / 3, 50), random_signs(random, 50, 8)
    targets, coder = random.random((10, 6)), coding.QueryCoder.from_gallery(items, item_codes)
    for code, wanted in zip(coder(targets), coder.scales(targets) * targets @ items.T, strict=True):
        candidates = code * np.vstack([np.ones(8), 1 - 2 * np.eye(8)])
        assert np.var(candidates @ item_codes.T - wanted, axis=1).argmin() == 0


def test_uncorrelated_bits_get_the_best_of_all_codes():
    pulls, gram = np.random.default_rng(0).normal(size=(20, 5)), np.diag([1.0, 2, 3, 4, 5])
    every = np.array(list(product([-1.0, 1.0], repeat=5)))
    losses = np.sum(every @ gram * every, axis=1) - 2 * pulls @ every.T
    assert np.array_equal(coding.best_signs(pulls, gram), every[losses.argmin(axis=1)])


def literal_precision_sum(code, item_codes, relevant):
    scores = item_codes @ code
    ahead = (scores > scores[:, None]) + 0.5 * (scores == scores[:, None])
    return np.mean(relevant * (ahead @ relevant) / ahead.sum(axis=1))


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 9), st.integers(1, 30), st.integers(0, 99))
def test_polishing_follows_the_literal_average_precision(bits, size, seed):
    random = np.random.default_rng(seed)
    items, item_codes = random.dirichlet(np.ones(4), size), random_signs(random, size, bits)
    queries, chances = random_signs(random, 3, bits), random.random((3, 4))
    gallery = coding.SampleGallery.from_items(items, item_codes, 0)
    gains = gallery.gains_of_flips(queries, chances @ gallery.contents.T)
    polished = gallery.polished(queries, chances)
    for row, relevant in enumerate(chances @ items.T):
        now = literal_precision_sum(queries[row], item_codes, relevant)
        flips = queries[row] * (1 - 2 * np.eye(bits))
        expected = [literal_precision_sum(code, item_codes, relevant) - now for code in flips]
        assert gains[row] == pytest.approx(expected, abs=1e-9)
        gain = literal_precision_sum(polished[row], item_codes, relevant) - now
        assert gain >= max(*expected, 0) - 1e-8


@pytest.mark.parametrize("rule", ["any", "exact"])
def test_long_codes_come_close_to_ppr(rule):
    ppr = PPR(relevance=rule, closeness=0).fit_shared(DATA, NAMES)
    hashed = PPRHash(relevance=rule, bits=64).fit_shared(DATA, NAMES)
    assert map_of(hashed, rule=rule) == pytest.approx(map_of(ppr, rule=rule), abs=0.02)


@pytest.mark.parametrize(("database", "gallery"), [("view", TEST), ("learnt", TRAIN)])
def test_it_beats_scratch_like_mode_against_like(database, gallery):
    ours, theirs = (method(bits=16, database=database) for method in (PPRHash, SCRATCH))
    found = map_of(ours.fit_shared(DATA, NAMES), gallery)
    assert found > map_of(theirs.fit_shared(DATA, NAMES), gallery)


def test_the_more_a_mode_knows_of_the_gallery_the_better():
    models = [PPRHash(database=mode) for mode in ("view", "fused", "learnt")]
    view, fused, learnt = (map_of(model.fit_shared(DATA, NAMES), TRAIN) for model in models)
    assert view < fused < learnt


@pytest.mark.parametrize("database", ["view", "fused", "learnt"])
def test_a_saved_model_gives_the_same_codes(database, tmp_path):
    model = PPRHash(bits=12, database=database, relevance={"shared": 2}).fit_shared(DATA, NAMES)
    save_model(model, tmp_path / "model.h5")
    found = np.vstack(codes(load_model(tmp_path / "model.h5"), TRAIN))
    assert np.array_equal(found, np.vstack(codes(model, TRAIN)))
    assert found.shape == (400, 12) and set(found.ravel()) == {-1, 1}


def test_code_lengths_modes_and_ppr_share_one_fit_of_the_posteriors(monkeypatch):
    fits, fit = [], posteriors.fit_posteriors
    monkeypatch.setattr(posteriors, "fit_posteriors", lambda *args: fits.append(1) or fit(*args))
    data = training_set()
    for model in (PPRHash(bits=8), PPRHash(bits=16, database="fused"), PPR()):
        model.fit_shared(data, NAMES)
    assert len(fits) == 1


def test_a_rare_label_set_gets_the_code_of_the_most_similar_common_one(monkeypatch):
    monkeypatch.setattr(calibration, "MOST_SETS", 3)
    kinds = np.array([[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [1, 1, 0, 1]], np.uint8)
    data = TrainingSet.from_arrays(DATA.views, kinds[np.r_[np.arange(249) % 3, 3]])
    _, found = codes(PPRHash(database="learnt").fit_shared(data, NAMES), TRAIN)
    assert np.array_equal(found[249], found[0]) and not np.array_equal(found[0], found[1])


def test_pair_relevance_is_refused():
    with pytest.raises(ValueError, match="ppr-hash predicts labels"):
        PPRHash(relevance="pair").fit_shared(DATA, NAMES)
