"""CMFH, LCMFH, SCRATCH and BATCH, against their steps written out on whole matrices."""

import numpy as np
import pytest

from scsl_cli import ALECH, BATCH, CMFH, LCMFH, SCRATCH
from scsl_cli.methods.hashing.fitting import nearest_balanced
from tests.support.hashing import anchor_features, balanced, gallery_codes, ridge, sgn, squared
from tests.support.samples import centred, never_rises, sample, unit

VIEWS, LABELS = sample()
Y = LABELS.astype(float)
SETTINGS = {"bits": 6, "balance": 0.3, "mu": 2.0, "gamma": 0.7, "max_iter": 8}
WEIGHTS, MU, GAMMA = (0.3, 0.7), 2.0, 0.7


def factorise(views, latent, random, allowed):
    """The last V, each XᵥPᵥ, and the objective."""
    views = [centred(view) for view in views]
    predicted = [x @ random.random((x.shape[1], 6)) for x in views]
    for _ in range(8):
        bases = [ridge(latent, x, GAMMA / w) for x, w in zip(views, WEIGHTS, strict=True)]
        terms = list(zip(WEIGHTS, views, bases, strict=True))
        pull = sum(w * x @ u.T for w, x, u in terms) + MU * sum(predicted)
        system = sum(w * u @ u.T for w, _, u in terms) + (2 * MU + GAMMA) * np.eye(6)
        latent = allowed @ pull @ np.linalg.inv(system)
        projections = [ridge(x, latent, GAMMA / MU) for x in views]
        predicted = [x @ p for x, p in zip(views, projections, strict=True)]
    cost = sum(w * squared(x - latent @ u) for w, x, u in terms)
    cost += MU * sum(squared(latent - part) for part in predicted)
    return latent, predicted, cost + GAMMA * sum(map(squared, [latent, *bases, *projections]))


@pytest.mark.parametrize("widths", [(12, 8), (120, 8)], ids=["tall", "wide"])
def test_cmfh_takes_the_exact_steps(widths):
    views, _ = sample(widths=widths)
    random = np.random.default_rng(0)
    latent, predicted, cost = factorise(views, random.random((90, 6)), random, np.eye(90))
    model = CMFH(**SETTINGS).fit(views)
    assert model.history_[-1] == pytest.approx(cost) and never_rises(model.history_)
    assert np.array_equal(model.transform(views), sgn(np.array(predicted)))
    for mode in ("fused", "learnt"):
        assert np.array_equal(gallery_codes(model, views, mode), sgn(latent))


def test_lcmfh_keeps_the_latent_matrix_in_the_span_of_the_labels():
    random, labels = np.random.default_rng(0), unit(Y)
    start = labels @ random.random((5, 6))
    latent, predicted, cost = factorise(VIEWS, start, random, labels @ np.linalg.pinv(labels))
    model = LCMFH(**SETTINGS).fit(VIEWS, LABELS)
    assert model.history_[-1] == pytest.approx(cost) and never_rises(model.history_)
    assert np.array_equal(model.transform(VIEWS), sgn(np.array(predicted)))
    codes = gallery_codes(model, VIEWS, "learnt")
    assert np.array_equal(codes, sgn(centred(latent)))
    assert len(np.unique(np.hstack([LABELS, codes]), axis=0)) == len(np.unique(LABELS, axis=0))


def test_scratch_takes_the_exact_steps():
    random = np.random.default_rng(0)
    features = [anchor_features(view, random, 20) for view in VIEWS]
    latent = random.standard_normal((90, 6))
    rotation = np.linalg.qr(random.standard_normal((6, 6)))[0]
    for _ in range(8):
        codes = sgn(latent @ rotation)
        pairs = zip((*WEIGHTS, 3.0), [*features, Y], strict=True)
        terms = [(w, x, ridge(latent, x, GAMMA / w)) for w, x in pairs]
        projections = [ridge(x, latent, GAMMA / MU) for x in features]
        predicted = [x @ p for x, p in zip(features, projections, strict=True)]
        cost = sum(w * squared(x - latent @ u) + GAMMA * squared(u) for w, x, u in terms)
        cost += MU * sum(squared(latent - part) for part in predicted)
        cost += squared(codes - latent @ rotation) + GAMMA * sum(
            map(squared, [latent, *projections])
        )
        pull = sum(w * x @ u.T for w, x, u in terms) + MU * sum(predicted) + codes @ rotation.T
        system = sum(w * u @ u.T for w, _, u in terms) + (1 + 2 * MU + GAMMA) * np.eye(6)
        latent = pull @ np.linalg.inv(system)
        left, _, right = np.linalg.svd(latent.T @ codes)
        rotation = left @ right
    model = SCRATCH(**SETTINGS, alpha=3, landmarks=20).fit(VIEWS, LABELS)
    assert model.history_[-1] == pytest.approx(cost) and never_rises(model.history_)
    assert model.rotation_.T @ model.rotation_ == pytest.approx(np.eye(6))
    assert np.array_equal(gallery_codes(model, VIEWS, "learnt"), codes)
    assert np.array_equal(model.transform(VIEWS), sgn(np.array(predicted) @ rotation))


def test_batch_equals_its_steps_on_the_dense_similarity():
    random, similarity = np.random.default_rng(0), 4 * unit(Y) @ unit(Y).T
    features = [anchor_features(VIEWS[0], random, 20), anchor_features(VIEWS[1], random, 30)]
    codes, latent = sgn(random.standard_normal((90, 4))), random.standard_normal((90, 4))
    for _ in range(3):
        pairs = zip((0.4, 0.3, 0.3), [Y, *features], strict=True)
        pull = (
            similarity @ codes + 5 * codes + sum(w * x @ ridge(latent, x, 1e-3).T for w, x in pairs)
        )
        left, _, right = np.linalg.svd(centred(pull), full_matrices=False)
        latent = np.sqrt(90) * left @ right
        codes = sgn(similarity @ latent + 5 * latent)
    model = BATCH(
        bits=4, penalty=0.01, eta=0.3, omega=5, landmarks=20, second_landmarks=30, max_iter=3
    )
    assert np.array_equal(gallery_codes(model.fit(VIEWS, LABELS), VIEWS, "learnt"), codes)
    assert np.array_equal(
        model.transform(VIEWS), [sgn(x @ ridge(x, codes, 0.01)) for x in features]
    )


@pytest.mark.parametrize("rank", [0, 3, 8])
def test_batch_meets_both_constraints_at_any_rank(rank):
    random = np.random.default_rng(0)
    pull = 5 + random.normal(size=(9, rank)) @ random.normal(size=(rank, 8))
    latent = nearest_balanced(pull, random)
    assert latent.T @ latent == pytest.approx(9 * np.eye(8), abs=1e-9)
    assert latent.sum(axis=0) == pytest.approx(0, abs=1e-9)
    assert np.vdot(latent, pull) == pytest.approx(
        3 * np.linalg.norm(centred(pull), "nuc"), abs=1e-9
    )


@pytest.mark.parametrize("penalty", [0, 0.3])
def test_alech_follows_its_updates_on_the_whole_similarity_matrix(penalty):
    bits, alpha, beta, eta, weight = 4, 0.003, 0.5, 2.0, 30.0
    views, given = sample(size=80, labels=7)
    labels, random = given.astype(float), np.random.default_rng(0)
    kernels = [anchor_features(views[0], random, 15), anchor_features(views[1], random, 20)]
    similar = bits * (2 * unit(labels) @ unit(labels).T - 1)
    latent = kernels[1] @ np.linalg.svd(kernels[1])[2][:bits].T
    basis = ridge(latent, labels, weight)
    for _ in range(10):
        codes = sgn(alpha * similar @ latent + beta * latent)
        inverse = np.linalg.inv(2 * labels.T @ labels + eta * np.eye(7))
        correlation = inverse @ labels.T @ (latent @ basis + labels)
        basis = ridge(latent, labels @ correlation, eta)
        latent = balanced(labels @ correlation @ basis.T + beta * codes + alpha * similar @ codes)

    settings = {"alpha": alpha, "beta": beta, "eta": eta, "code_weight": weight, "penalty": penalty}
    model = ALECH(bits=bits, landmarks=15, second_landmarks=20, **settings).fit(views, given)
    flips = model.training_codes_[0][0] * codes[0]  # a principal component's sign is arbitrary
    assert np.array_equal(model.training_codes_[0] * flips, codes)
    targets = (similar + weight * np.eye(80)) @ codes
    targets = targets @ np.linalg.inv(codes.T @ codes + weight * np.eye(bits))
    for projection, kernel in zip(model.projections_, kernels, strict=True):
        assert projection * flips == pytest.approx(ridge(kernel, targets, penalty), rel=1e-4)
