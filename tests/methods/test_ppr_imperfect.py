"""PPR with wrong labels, missing labels, missing views, and no labels at all."""

from dataclasses import replace
from itertools import product
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit, log_softmax, softmax

from scsl_cli import CCA, PPR, PPRHash, mean_average_precision
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.studies import apply_study
from scsl_cli.experiments.trials import Study
from scsl_cli.methods.base import Items
from scsl_cli.methods.ppr import noise, partners, posteriors, predictors
from scsl_cli.methods.ppr.predictors import PredictorSettings
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from tests.support.samples import sample, unit

NAMES = ["image", "text"]
KINDS = ["other", "symmetric", "swap-one"]


def noisy(labels, share, kind):
    split = Split({"rows": np.arange(len(labels))[:, None]}, labels, np.arange(len(labels)))
    return apply_study(split, Study(label_noise=share, noise_kind=kind)).split.labels


def map_of(model, views, labels, rule="any"):
    return mean_average_precision(*model.transform(views), labels, labels, rule, model.similarity)


@pytest.mark.parametrize("kind", KINDS)
def test_the_posterior_equals_a_sum_over_every_label_set(kind):
    random = np.random.default_rng(0)
    labels = sample(size=12, labels=4)[1].astype(float)
    logits, sets = random.normal(size=(12, 4)), np.array(list(product([0, 1], repeat=4)))
    model = noise.NoiseModel(kind, 0.3, np.ones(1), np.zeros(4), noise.GivenLabels(labels))
    found = model.explain(logits, labels)

    def independent(chances, own):
        return np.prod(np.where(own, chances, 1 - chances), axis=-1)

    for row, y in enumerate(labels):
        size = int(y.sum())
        if_noise = {
            "other": independent(labels.mean(axis=0), y),
            "symmetric": np.mean(labels.sum(axis=1) == size) / comb(4, size),
            "swap-one": ((sets.sum(axis=1) == size) & (sets @ y == size - 1)) / (size * (4 - size)),
        }[kind]
        joint = independent(expit(logits[row]), sets) * (
            0.7 * (sets == y).all(axis=1) + 0.3 * if_noise
        )
        assert found.log_likelihood[row] == pytest.approx(np.log(joint.sum()))
        assert found.expected[row] == pytest.approx(joint @ sets / joint.sum())

    copies = np.ones(4000, bool)
    evidence = np.tile(logits[0] - model.given.prior_logits, (1, 4000, 1))
    _, drawn = model.relabel(evidence, np.tile(labels[0], (4000, 1)), copies, 0)
    assert drawn.mean(axis=0) == pytest.approx(found.expected[0], abs=0.04)


def test_among_classes_it_is_a_softmax_mixed_with_the_prior():
    labels = sample(size=12, multi=False)[1].astype(float)
    logits = np.random.default_rng(0).normal(size=labels.shape)
    model = noise.NoiseModel("other", 0.3, np.ones(1), np.zeros(5), noise.GivenLabels(labels))
    joint = softmax(logits, axis=1) * (0.7 * labels + 0.3 * (labels @ labels.mean(axis=0))[:, None])
    found = model.explain(logits, labels)
    assert found.log_likelihood == pytest.approx(np.log(joint.sum(axis=1)))
    assert found.expected == pytest.approx(joint / joint.sum(axis=1, keepdims=True))


@given(st.sampled_from(KINDS), st.booleans(), st.floats(0.05, 0.9), st.integers(0, 99))
def test_the_gradient_equals_finite_differences(kind, multi, rate, seed):
    random = np.random.default_rng(seed)
    fixed = random.normal(size=(2, 20, 5)), noise.GivenLabels(sample(20, multi=multi)[1] * 1.0)
    point, kind = np.r_[rate, random.normal(size=7)], kind if multi else "other"
    expected = approx_fprime(point, lambda flat: noise.penalised_loss(flat, *fixed, kind)[0])
    assert noise.penalised_loss(point, *fixed, kind)[1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("kind", "multi"), [("symmetric", False), *((k, True) for k in KINDS)])
def test_it_finds_the_rate_and_gains_by_it(kind, multi):
    views, labels = sample(size=700, labels=8, multi=multi)
    data = TrainingSet.from_arrays([view[:400] for view in views], noisy(labels[:400], 0.5, kind))
    found = [posteriors.fit_posteriors(data, 400, 0, PredictorSettings(relabels=r)) for r in (0, 1)]
    assert found[0].noise_rate == 0 and found[1].noise_rate == pytest.approx(0.5, abs=0.1)

    def error(fitted):
        predicted = softmax(fitted.predictors[0](views[0][400:])[0], axis=1) @ fitted.known.sets
        return np.mean((predicted - labels[400:]) ** 2)

    assert error(found[1]) < 0.85 * error(found[0])


def test_right_labels_are_left_alone_even_if_the_features_say_nothing():
    views, labels = sample(size=300)
    pairs = np.eye(5, dtype="u1")[np.arange(300) % 5] | np.eye(5, dtype="u1")[np.arange(1, 301) % 5]
    for own in (labels, pairs):
        assert "noise_rate" not in PPR().fit(views, own).effective_params_


def test_past_the_held_out_rows_no_label_vouches_for_itself(monkeypatch):
    monkeypatch.setattr(predictors, "FULLY_TAUGHT_ROWS", 100)
    monkeypatch.setattr(predictors, "HELD_OUT_ROWS", 200)
    views, labels = sample(size=400, widths=(30, 30), multi=False)
    data = TrainingSet.from_arrays(views, noisy(labels, 0.4, "other"))
    found = posteriors.fit_posteriors(data, 390, 0, PredictorSettings(ridges=(0.01,)))
    assert (found.labels == labels).all(axis=1).mean() > 0.95


def test_learnt_codes_are_those_of_the_mended_labels():
    views, labels = sample(size=300, multi=False)
    model = PPRHash(bits=16, database="learnt").fit(views, noisy(labels, 0.4, "other"))
    items = Items({}, np.arange(300), training_rows=np.arange(300))
    queries, gallery = (
        model.transform_view(0, views[0], "query"),
        model.embed(items, "1", "gallery"),
    )
    assert mean_average_precision(queries, gallery, labels, labels, "any", "hamming") > 0.9
    assert model.effective_params_["noise_rate"] == pytest.approx(0.5, abs=0.1)


def test_unlabelled_rows_teach_the_weaker_view():
    (weak, strong), labels = sample(size=900, widths=(40, 20), multi=False)
    weak += np.random.default_rng(1).normal(0, 4, weak.shape)
    is_labelled = np.arange(600) < 30
    data = TrainingSet.from_arrays([weak[:600], strong[:600]], labels[:600] * is_labelled[:, None])
    both = replace(data, labelled=is_labelled), data.only(np.arange(30))
    with_all, alone = (
        map_of(PPR().fit_shared(d, NAMES), [weak[600:], strong[600:]], labels[600:]) for d in both
    )
    assert with_all > alone + 0.1


def test_without_any_pair_each_view_learns_from_its_own_rows():
    views, labels = sample(size=300)
    present = np.equal.outer(np.arange(200) % 2, [0, 1])
    own = [View(view[:200][has]) for view, has in zip(views, present.T, strict=True)]
    model = PPR().fit_shared(TrainingSet(own, View(labels[:200]), present=present), NAMES)
    paired = PPR().fit([view[:100] for view in views], labels[:100])
    found, expected = (
        map_of(m, [view[200:] for view in views], labels[200:]) for m in (model, paired)
    )
    assert found == pytest.approx(expected, abs=0.03)


@settings(max_examples=10)
@given(st.integers(6, 30), st.integers(0, 99))
def test_a_fold_of_partial_rows_keeps_each_views_rows_with_their_labels(size, seed):
    random = np.random.default_rng(seed)
    present, numbers = random.random((size, 2)) < 0.6, np.arange(size)[:, None]
    data = TrainingSet([View(numbers[has]) for has in present.T], View(numbers), present=present)
    rows = np.flatnonzero(random.random(size) < 0.5)
    for part in (data.only(rows), data.without(rows), data.paired()):
        for at, view in enumerate(part.views):
            assert np.array_equal(view[:], part.labels[part.rows_with(at)])
            assert np.array_equal(present[part.labels[:, 0], at].nonzero()[0], part.rows_with(at))


def test_the_contrastive_loss_equals_a_literal_one_and_its_gradient_finite_differences():
    random = np.random.default_rng(0)
    batch, flat = list(random.normal(size=(3, 6, 4))), random.normal(size=3 * 4 * 5)

    def literal(flat):
        mapped = [unit(rows @ w) for rows, w in zip(batch, flat.reshape(3, 4, 5), strict=True)]
        logits = [a @ b.T / partners.TEMPERATURE for a in mapped for b in mapped if a is not b]
        return -sum(np.diag(log_softmax(own, axis=1)).mean() for own in logits)

    loss, gradients = partners.contrastive_loss(batch, flat.reshape(3, 4, 5))
    assert loss == pytest.approx(literal(flat))
    assert np.ravel(gradients) == pytest.approx(approx_fprime(flat, literal), abs=1e-3)


def test_without_labels_it_finds_partners_that_a_linear_method_cannot(monkeypatch):
    monkeypatch.setattr(partners, "STEPS", 60)
    random = np.random.default_rng(0)
    content = random.normal(size=(400, 4))
    views = [
        content + random.normal(0, 0.05, content.shape),
        np.abs(content @ random.normal(size=(4, 12))),
    ]
    train, test = [view[:300] for view in views], [view[300:] for view in views]
    model = PPR(dim=32).fit(train)
    assert model.transform(test)[0].shape == (100, 32) and not model.gives_probabilities
    assert map_of(model, test, None, "pair") > 3 * map_of(
        CCA(dim=4, ridge=0.1).fit(train), test, None, "pair"
    )
