"""Each loss against its formula, written out."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.special import expit, logsumexp

from scsl_cli import ACMR, DCCA, DCCAE, DCMH, DSCMR
from scsl_cli.methods.deep import acmr
from scsl_cli.methods.deep.contrastive import softmax_loss
from scsl_cli.methods.deep.dcca import correlation_loss
from scsl_cli.methods.deep.pairs import Batch, Pairs
from tests.support.samples import centred, sample, unit

torch = pytest.importorskip("torch", reason="needs the [deep] extra")

VIEWS, LABELS = sample(size=20)
PAIRS = Pairs.from_groups([view.astype(np.float32) for view in VIEWS], LABELS, np.arange(20))
EVERY_ROW = Batch(np.arange(20), np.arange(20))
SIMILAR = LABELS.astype(int) @ LABELS.T > 0
SMALL = {"hidden": (6,), "noise": 0}
seeds = st.integers(0, 1000)


def outputs(seed, width=3):
    return np.random.default_rng(seed).normal(size=(2, 20, width))


def numbers(tensor):
    return tensor.detach().numpy().astype(float)


def gradient(loss, module):
    parts = torch.autograd.grad(loss, list(module.parameters()))
    return np.concatenate([numbers(part).ravel() for part in parts])


@given(seeds)
def test_the_correlation_loss_is_minus_the_sum_of_the_canonical_correlations(seed):
    first, second = outputs(seed)
    expected = -np.cos(subspace_angles(centred(first), centred(second))).sum()
    mixed = first @ (outputs(seed + 1)[0, :3] + 5 * np.eye(3)) + 7
    for rows in (first, mixed):
        found = correlation_loss(torch.tensor(rows), torch.tensor(second), ridge=0)
        assert found.item() == pytest.approx(expected)
    assert -3 <= expected < correlation_loss(*torch.tensor(outputs(seed)), ridge=0.1) <= 0


def test_dcca_embeds_as_linear_cca_of_its_outputs():
    views, _ = sample(size=80)
    model = DCCA(dim=3, ridge=1e-9, epochs=3, held_out=0, **SMALL).fit(views)
    first, second = model.transform(views)
    correlations = np.diag(np.sort(np.cos(subspace_angles(first, second)))[::-1])
    expected = np.block([[np.eye(3), correlations], [correlations, np.eye(3)]])
    both = np.hstack([first, second])
    assert both.T @ both / 79 == pytest.approx(expected, abs=1e-4)


def test_dccae_without_reconstruction_is_dcca():
    def embedded(method, **more):
        model = method(dim=3, hidden=(6,), epochs=3, held_out=0, **more)
        return model.fit(VIEWS).transform_view(0, VIEWS[0])

    assert embedded(DCCAE, reconstruction=0) == pytest.approx(embedded(DCCA))
    assert embedded(DCCAE) != pytest.approx(embedded(DCCA))


def test_dccae_adds_the_mean_squared_errors():
    learner = DCCAE(dim=3, reconstruction=2, **SMALL).learner(PAIRS)
    errors = [
        np.mean((decoder.frozen()(encoder.frozen()(view)) - view) ** 2)
        for encoder, decoder, view in zip(learner.encoders, learner.decoders, VIEWS, strict=True)
    ]
    plain = DCCA(dim=3, **SMALL).learner(PAIRS).loss(EVERY_ROW).item()
    assert learner.loss(EVERY_ROW).item() == pytest.approx(plain + 2 * sum(errors), rel=1e-5)


@pytest.mark.parametrize("strength", [0, 0.4])
def test_acmr_reverses_the_gradient_for_the_encoders_alone(strength):
    learner = ACMR(dim=3, **SMALL).learner(PAIRS)

    def plain():
        logits = learner.discriminator(torch.cat(learner.batch_outputs(EVERY_ROW)))
        return 2 * torch.nn.functional.cross_entropy(logits, torch.arange(40) // 20)

    for part, factor in ((learner.encoders, -strength), (learner.discriminator, 1)):
        found = gradient(learner.view_loss(learner.batch_outputs(EVERY_ROW), strength), part)
        expected = gradient(plain(), part)
        assert expected.any() and found == pytest.approx(factor * expected, abs=1e-7)


def test_acmrs_adversary_starts_at_nothing_and_grows():
    def encoder_gradient(adversary, epoch):
        learner = ACMR(dim=3, label_weight=1, adversary=adversary, **SMALL).learner(PAIRS)
        return gradient(next(learner.losses([EVERY_ROW], epoch)), learner.encoders)

    assert np.array_equal(encoder_gradient(1, epoch=0), encoder_gradient(0, epoch=0))
    assert not np.array_equal(encoder_gradient(1, epoch=30), encoder_gradient(0, epoch=30))
    assert acmr.reversal_strength(0.2) == pytest.approx(np.tanh(1))


def nearest_of_another_class(rows, similar):
    closeness = unit(rows) @ unit(rows).T
    return {
        row: max(others, key=closeness[row].__getitem__)
        for row in range(len(rows))
        if (others := [other for other in range(len(rows)) if not similar[row, other]])
    }


@given(seeds)
def test_a_negative_is_the_nearest_row_that_shares_no_label(seed):
    (rows, _), labels = sample(size=6, labels=2, seed=seed)
    found = acmr.hardest_negatives(torch.tensor(rows), torch.tensor(labels).float())
    expected = nearest_of_another_class(rows, labels @ labels.T > 0)
    assert dict(torch.stack(found, dim=1).tolist()) == expected


def test_acmrs_embedding_loss_equals_its_formula():
    learner = ACMR(dim=3, label_weight=100, **SMALL).learner(PAIRS)
    embeddings = torch.tensor(outputs(0)).float()
    expected = 0
    for view, (own, other) in enumerate([outputs(0), outputs(0)[::-1]]):
        logits = numbers(learner.classifier(embeddings[view]))
        surprise = logsumexp(logits, axis=1, keepdims=True) - logits
        expected += 100 * np.mean((surprise * LABELS).sum(axis=1) / LABELS.sum(axis=1))
        margins = [
            5 * np.sum((own[row] - other[row]) ** 2) - np.sum((own[row] - other[negative]) ** 2)
            for row, negative in nearest_of_another_class(VIEWS[view], SIMILAR).items()
        ]
        expected += max(0, 0.1 + sum(margins) / 2)
    found = learner.embedding_loss(list(embeddings), EVERY_ROW)
    assert found.item() == pytest.approx(expected, rel=1e-5)


def test_dscmrs_loss_equals_a_loop_over_pairs():
    learner = DSCMR(dim=3, alpha=0.7, beta=0.3, **SMALL).learner(PAIRS)
    learner.classifier.double()
    u, v = outputs(0)
    expected = 0.3 * np.linalg.norm(u - v, axis=1).mean()
    for rows in (u, v):
        predicted = numbers(learner.classifier(torch.tensor(rows)))
        expected += np.linalg.norm(predicted - LABELS, axis=1).mean()
    for (a, b), i, j in product([(u, u), (u, v), (v, v)], range(20), range(20)):
        theta = unit(a)[i] @ unit(b)[j] / 2
        expected += 0.7 * (np.log1p(np.exp(theta)) - SIMILAR[i, j] * theta) / 20**2
    found = learner.loss_of(torch.tensor(u), torch.tensor(v), torch.tensor(LABELS).double())
    assert found.item() == pytest.approx(expected)


def test_dscmrs_last_term_vanishes_for_equal_embeddings_with_a_finite_gradient():
    rows = torch.tensor(outputs(0)[0]).float().requires_grad_()
    without, with_term = (
        DSCMR(dim=3, beta=beta, **SMALL)
        .learner(PAIRS)
        .loss_of(rows, rows.detach(), torch.tensor(LABELS).float())
        for beta in (0, 1)
    )
    assert with_term == without
    assert torch.autograd.grad(with_term, rows)[0].isfinite().all()


def test_dscmrs_views_share_their_last_layer():
    first, second = DSCMR(epochs=2, held_out=0, **SMALL).fit(VIEWS, LABELS).networks_
    assert np.array_equal(first.weights[-1], second.weights[-1])


@pytest.mark.parametrize("view", [0, 1])
def test_dcmhs_step_follows_the_papers_gradient_and_the_whole_objective(view):
    learner = DCMH(bits=3, gamma=0.7, eta=0.3, **SMALL).learner(PAIRS)
    both = torch.tensor(outputs(0), requires_grad=True)
    learner.stored = both.detach().clone()
    codes, items = learner.codes(), torch.tensor([3, 11, 4])
    learner.stored[view, items] = 0  # the batch must overwrite what is there
    fresh = both.detach()[view, items].requires_grad_()
    (found,) = torch.autograd.grad(learner.batch_terms(view, items, fresh, codes), fresh)

    own, other, batch = outputs(0)[view], outputs(0)[1 - view], items.numpy()
    by_formula = (expit(own[batch] @ other.T / 2) - SIMILAR[batch]) @ other / 2
    by_formula += 2 * 0.7 * (own - numbers(codes))[batch] + 2 * 0.3 * own.sum(axis=0)
    theta = both[0] @ both[1].T / 2
    objective = (theta.exp().log1p() - torch.tensor(SIMILAR) * theta).sum()
    objective += 0.7 * (codes - both).square().sum() + 0.3 * both.sum(dim=1).square().sum()
    assert numbers(found) == pytest.approx(by_formula)
    assert numbers(torch.autograd.grad(objective, both)[0][view, items]) == pytest.approx(
        by_formula
    )


def test_dcmhs_sampled_step_is_the_exact_one_on_average(monkeypatch):
    learner = DCMH(bits=3, gamma=0.7, eta=0.3, **SMALL).learner(PAIRS)
    learner.stored = torch.tensor(outputs(0))
    codes, items = learner.codes(), torch.tensor([3, 11, 4])

    def gradient(scale=1):
        fresh = torch.tensor(scale * outputs(1)[0, :3], requires_grad=True)
        return numbers(torch.autograd.grad(learner.batch_terms(0, items, fresh, codes), fresh)[0])

    exact = gradient()
    monkeypatch.setattr("scsl_cli.methods.deep.dcmh.MOST_COMPARED", 4)
    sampled = np.array([gradient(scale) for scale in (5, 1) * 400])[1::2]
    errors = sampled.std(axis=0) / np.sqrt(len(sampled))
    assert errors.all() and (np.abs(sampled.mean(axis=0) - exact) < 4 * errors).all()


def test_dcmhs_codes_are_the_nearest_to_batch_outputs():
    learner = DCMH(bits=3, **SMALL).learner(PAIRS)
    learner.stored = torch.tensor(outputs(0))
    for item, code in enumerate(learner.codes().tolist()):
        distances = {
            candidate: np.sum((outputs(0)[:, item] - candidate) ** 2)
            for candidate in product([-1, 1], repeat=3)
        }
        assert tuple(code) == min(distances, key=distances.get)


def test_the_softmax_loss_equals_its_formula():
    first, second = outputs(0)
    odds = np.exp(unit(first) @ unit(second).T / 0.2)
    expected = -np.mean([np.log(np.diag(odds) / odds.sum(axis=axis)) for axis in (0, 1)])
    assert softmax_loss(*torch.tensor(outputs(0)), 0.2).item() == pytest.approx(expected)
