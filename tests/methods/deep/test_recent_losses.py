"""The losses for imperfect data and for unsupervised codes, against their formulas in loops."""

from itertools import permutations, product
from math import exp, log, sqrt, tan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from scsl_cli import DGCPN, DJSRH, MRL, NRCH, RCL, RSHNL, SDML, UCCH
from scsl_cli.methods.deep.nrch import lower_gaussian_chances
from scsl_cli.methods.deep.pairs import Batch, Pairs
from tests.support.samples import centred, sample, unit

torch = pytest.importorskip("torch", reason="needs the [deep] extra")

SIZE = 14
ITEMS = range(SIZE)
VIEWS, LABELS = sample(SIZE, widths=(12, 8, 5), labels=4)
CLASSES = np.arange(SIZE) % 4
EVERY_ROW = Batch(np.arange(SIZE), np.arange(SIZE))
SMALL = {"hidden": (9,), "noise": 0}
seeds = st.integers(0, 1000)


def learner_of(method, labels=LABELS, views=VIEWS[:2]):
    """Its networks get centred views, and their origins, as in a fit."""
    rows = [centred(view).astype(np.float32) for view in views]
    origins = [-view.mean(axis=0).astype(np.float32) for view in views]
    learner = method.learner(
        Pairs(rows, labels, *[np.arange(SIZE)] * 2, np.ones(SIZE, int), origins)
    )
    for encoder in learner.encoders:
        encoder.layers[-1].bias.data += 0.1  # so that no output is 0
    return learner


def outputs_of(learner):
    return [
        net.frozen()(rows).astype(float)
        for net, rows in zip(learner.encoders, learner.pairs.views, strict=True)
    ]


def losses_of(learner, epoch=0, batch=EVERY_ROW):
    return [loss.item() for loss in learner.losses([batch], epoch)]


def numbers(tensor):
    return tensor.detach().numpy().astype(float)


def cos(first, second):
    return unit(first) @ unit(second).T


def mse(first, second):
    return np.mean((first - second) ** 2)


def close(value):
    return pytest.approx(value, rel=1e-4, abs=1e-5)


# Mismatched pairs

PENALTIES = {
    "log": lambda p: -log(1 - p),
    "linear": lambda p: p,
    "tan": tan,
    "exp": lambda p: exp(p - 1),
    "gce": lambda p: (1 - (1 - p) ** 0.3) / 0.3,
}


@pytest.mark.parametrize("penalty", PENALTIES)
def test_rcl_penalises_every_pair_but_the_claimed_ones(penalty):
    learner = learner_of(RCL(dim=3, temperature=0.2, penalty=penalty, q=0.3, **SMALL))
    scores, expected = cos(*outputs_of(learner)) / 0.2, 0
    for chances in (softmax(scores, axis=1), softmax(scores.T, axis=1)):
        expected += sum(PENALTIES[penalty](chances[i, j]) for i, j in permutations(ITEMS, 2)) / SIZE
    assert losses_of(learner) == close([expected])


def test_rcl_has_a_finite_loss_and_gradient_when_it_is_sure_of_a_wrong_pair():
    learner = learner_of(RCL(dim=3, temperature=1e-4, **SMALL))
    (loss := learner.loss(EVERY_ROW)).backward()
    assert loss.isfinite() and all(p.grad.isfinite().all() for p in learner.encoders.parameters())


# Unsupervised codes


@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize("epoch", [1, 7])
def test_djsrh_rebuilds_the_joint_semantics(epoch, is_signed):
    image, text = np.abs(VIEWS[0]), VIEWS[1] if is_signed else np.abs(VIEWS[1])
    method = DJSRH(bits=5, balance=0.3, eta=0.4, mu=1.5, within=0.2, **SMALL)
    learner = learner_of(method, None, [image, text])
    u, v = (np.tanh(sqrt(epoch) * h) for h in outputs_of(learner))
    of_text = cos(centred(text), centred(text)) if is_signed else 2 * cos(text, text) - 1
    joint = 0.3 * (2 * cos(image, image) - 1) + 0.7 * of_text
    target = 1.5 * (0.6 * joint + 0.4 * joint @ joint / SIZE)
    expected = mse(cos(u, v), target) + 0.2 * (mse(cos(u, u), target) + mse(cos(v, v), target))
    assert losses_of(learner, epoch - 1) == close([expected])


def test_a_fit_compares_the_features_as_they_were_before_centring(monkeypatch):
    views, learners = [np.abs(VIEWS[0]) * 1e3, np.maximum(VIEWS[1] - 1, 0)], []
    views[1][0] = 0  # an item without tags
    build = DJSRH.learner
    monkeypatch.setattr(DJSRH, "learner", lambda *a: learners.append(build(*a)) or learners[-1])
    DJSRH(epochs=1, **SMALL).fit(views)
    rows = numbers(learners[0].blended_directions(np.arange(SIZE), 0.25))
    tags = np.pad(cos(views[1][1:], views[1][1:]), (1, 0))
    assert rows @ rows.T == close(0.25 * cos(views[0], views[0]) + 0.75 * tags)


def literal_graph_target(image, text, landmarks, neighbors):
    near = 0.3 * cos(image, image) + 0.7 * cos(text, text)
    graph = np.zeros((SIZE, SIZE))
    for i in ITEMS:
        kept = sorted((j for j in landmarks if j != i), key=lambda j: -near[i, j])[:neighbors]
        graph[i, kept] = near[i, kept] / near[i, kept].sum()
    return 2 * (0.6 * near + 0.4 * (2 * neighbors) * graph @ graph.T) - 1


def literal_coherence(u, v, target):
    uu, vv, uv, off = cos(u, u), cos(v, v), cos(u, v), 1 - np.eye(len(u))
    to_target = sum(mse(off * found, off * target) for found in (uu, vv, uv))
    among = mse(uv, uu) + mse(uv, vv) + mse(uu, vv) + mse(uv, uv.T)
    return mse(np.diag(uv), 1.5) + to_target + among


@pytest.mark.parametrize(("landmarks", "neighbors"), [(500, 6), (10, 4)])
def test_dgcpn_takes_three_steps_towards_a_block_of_the_whole_graph(landmarks, neighbors):
    views = [np.abs(view) for view in VIEWS[:2]]
    method = DGCPN(bits=5, balance=0.3, graph_weight=0.4, landmarks=landmarks, **SMALL)
    learner, rows = learner_of(method, None, views), np.array([9, 2, 5, 0, 13])
    assert len(set(learner.landmark_items)) == min(landmarks, SIZE)
    target = literal_graph_target(*views, learner.landmark_items, neighbors)[np.ix_(rows, rows)]
    u, v = (np.tanh(h[rows]) for h in outputs_of(learner))
    expected = [
        literal_coherence(*pair, target) for pair in [(u, v), (u, np.sign(v)), (np.sign(u), v)]
    ]
    assert losses_of(learner, batch=Batch(rows, rows)) == close(expected)
    weights = [encoder.layers[0].weight for encoder in learner.encoders]
    moved = [
        [part is not None for part in torch.autograd.grad(loss, weights, allow_unused=True)]
        for loss in learner.losses([EVERY_ROW], 0)
    ]
    assert moved == [[True, True], [True, False], [False, True]]


def literal_ranking(scores, margin, shift, labels=None):
    total = 0
    for s, i in product((scores, scores.T), ITEMS):
        logits = [s[i, j] if s[i, j] >= s[i, i] - margin else s[i, j] - shift for j in ITEMS]
        if labels is not None:
            logits = [0 if (labels[i] & labels[j]).any() else logits[j] for j in ITEMS]
            logits[i] = max(s[i, i], 0)
        total += (log(sum(map(exp, logits))) - s[i, i] + margin) / SIZE
    return total


def test_ucch_contrasts_with_the_batchs_keys_and_then_with_the_memorys():
    method = UCCH(bits=6, alpha=0.7, temperature=0.5, negatives=9, shift=0.3, **SMALL)
    learner, memory = learner_of(method, None), None
    for epoch in range(3):
        learner.encoders[0].layers[0].bias.data += 0.5  # in place of a step
        u, v = (unit(np.tanh(h)) for h in outputs_of(learner))
        keys = np.sign(memory if epoch else u + v)
        twin = torch.Generator().set_state(learner.generator.get_state())
        drawn, contrast = torch.randint(SIZE, (9,), generator=twin).tolist(), 0
        for rows, i in product((u, v), ITEMS):
            logits = keys[[i, *drawn]] @ rows[i] / (0.5 * sqrt(6))
            contrast -= log(softmax(logits)[0]) / SIZE
        expected = 0.7 * contrast + 0.3 * literal_ranking(u @ v.T, 0.2, 0.3)
        assert losses_of(learner, epoch) == close([expected])
        memory = unit(0.4 * memory + 0.6 * unit(u + v)) if epoch else unit(u + v)
        assert numbers(learner.memory) == close(memory)


# Noisy labels


def literal_agreement(views, temperature):
    """q for each view and item."""
    places = list(product(range(len(views)), ITEMS))
    for a, i in places:
        odds = {(b, j): exp(views[a][i] @ views[b][j] / temperature) for b, j in places}
        del odds[a, i]
        yield sum(value for (_, j), value in odds.items() if j == i) / sum(odds.values())


@pytest.mark.parametrize("count", [2, 3])
def test_mrl(count):
    method = MRL(dim=6, beta=0.7, temperature=0.5, **SMALL)
    learner = learner_of(method, np.eye(4, dtype=np.uint8)[CLASSES], VIEWS[:count])
    centres = numbers(learner.centres)
    assert centres @ centres.T == close(np.eye(4))
    learner.centres.data *= 3  # as a step might leave them
    views = list(map(unit, outputs_of(learner)))
    robust = sum(log(1 - softmax(centres @ z[i] / 0.5)[CLASSES[i]]) for z in views for i in ITEMS)
    contrast = -count * np.mean(np.log(list(literal_agreement(views, 0.5))))
    assert losses_of(learner) == close([0.7 * robust / SIZE + 0.3 * contrast])


@pytest.mark.parametrize("q", [0.01, 0.6])
def test_rshnl_weights_its_items_from_the_sixth_epoch(q):
    def g(p):
        return (1 - q) * (1 - p**q) / q + q * (1 - p)

    pace = 1 if q < 0.1 else 0.6
    method = RSHNL(bits=6, alpha=0.2, q=q, pace=pace, **SMALL)
    learner = learner_of(method, np.eye(4, dtype=np.uint8)[CLASSES])
    views = [unit(np.tanh(h)) for h in outputs_of(learner)]
    centres = unit(np.tanh(numbers(learner.centres)))
    by_item = np.array([sum(g(softmax(centres @ z[i])[CLASSES[i]]) for z in views) for i in ITEMS])
    weights = np.maximum(0, 1 - by_item / (pace * 2 * log(4)))
    contrast = 2 * 0.2 * np.mean(list(map(g, literal_agreement(views, 1))))
    assert 0 < np.count_nonzero(weights) < SIZE
    assert losses_of(learner, 4) == close([by_item.mean() + contrast])
    assert losses_of(learner, 5) == close([np.mean(weights * by_item) + contrast])


def test_rshnls_weights_get_no_gradient():
    def gradient(pace, epoch):
        learner = learner_of(RSHNL(alpha=0, pace=pace, **SMALL), np.eye(4, dtype=np.uint8)[CLASSES])
        (loss,) = learner.losses([Batch(*[np.array([3, 3])] * 2)], epoch)
        return loss.item(), numbers(torch.autograd.grad(loss, learner.centres)[0])

    (plain, slope), (weighted, found) = gradient(2, epoch=0), gradient(2, epoch=5)
    assert found == close(weighted / plain * slope)


def literal_label_errors(learner, labels):
    prototypes = np.tanh(numbers(learner.prototypes))
    views = [unit(np.tanh(h)) for h in outputs_of(learner)]
    return views, sum((2.0 * labels - 1 - z @ prototypes.T) ** 2 for z in views)


def test_nrch_whose_label_errors_train_only_the_prototypes():
    learner = learner_of(NRCH(bits=6, alpha=0.6, shift=1, **SMALL))
    views, errors = literal_label_errors(learner, LABELS)
    u, v = map(np.tanh, views)
    quantisation = mse(np.abs(u), 1 / sqrt(6)) + mse(np.abs(v), 1 / sqrt(6))
    expected = 0.6 * literal_ranking(u @ v.T, 0.2, 1, LABELS) + 0.4 * quantisation + errors.mean()
    assert losses_of(learner) == close([expected])

    def gradients():
        parameters = [learner.encoders[0].layers[0].weight, learner.prototypes]
        return list(map(numbers, torch.autograd.grad(learner.loss(EVERY_ROW), parameters)))

    before = gradients()
    learner.prototypes.data *= -2
    assert np.array_equal(gradients()[0], before[0]) and gradients()[1] != close(before[1])


def test_nrch_trains_on_the_credible_items_after_its_warm_up(monkeypatch):
    learner, batches = learner_of(NRCH(bits=6, warm_up=3, **SMALL)), []
    errors = literal_label_errors(learner, LABELS)[1]
    worst = np.array([max(errors[i, LABELS[i] == 1]) for i in ITEMS])
    assert learner.worst_errors(np.arange(SIZE)) == close(worst)
    credible = np.flatnonzero(lower_gaussian_chances(worst, 0) >= 0.3)
    assert 2 <= len(credible) < SIZE
    monkeypatch.setattr(learner, "loss", batches.append)
    for epoch in (2, 3):
        list(learner.losses([EVERY_ROW], epoch))
    assert [batch.rows.tolist() for batch in batches] == [list(ITEMS), credible.tolist()]


@given(seeds, st.floats(0.01, 100))
def test_the_lower_gaussian_holds_the_small_errors_at_any_scale(seed, scale):
    is_clean = np.random.default_rng(seed).permutation(60) < 20
    errors = scale * np.random.default_rng(seed).normal(np.where(is_clean, 1, 3), 0.1)
    assert lower_gaussian_chances(errors, seed) == pytest.approx(is_clean * 1.0, abs=1e-3)
    assert lower_gaussian_chances(np.full(5, scale), seed).tolist() == [1] * 5


# Missing views and few labels


@pytest.mark.parametrize("weight", [0, 0.3])
def test_sdml_and_isvn(weight):
    labels = LABELS * (np.arange(SIZE) < 9)[:, None]
    method = SDML(dim=6, alpha=0.4, unlabelled_weight=weight, **SMALL)
    learner, directions = learner_of(method, labels, VIEWS[:1]), method.label_directions(4)
    assert directions.T @ directions == close(np.eye(4))
    z = unit(outputs_of(learner)[0])
    rebuilding = np.linalg.norm(unit(learner.decoder.frozen()(z)) - unit(centred(VIEWS[0])), axis=1)
    scores = z @ directions
    if not weight:
        expected = (
            0.6 * np.linalg.norm(scores - labels, axis=1)[:9].mean() + 0.4 * rebuilding.mean()
        )
    else:
        targets = [y if y.any() else s > 0.7 * s.max() for y, s in zip(labels, scores, strict=True)]
        errors = [
            np.linalg.norm(s - y) / max(y.sum(), 1) for y, s in zip(targets, scores, strict=True)
        ]
        by_item = 0.6 * np.array(errors) + 0.4 * rebuilding
        expected = by_item[:9].mean() + weight * by_item[9:].mean()
    assert losses_of(learner) == close([expected])
    assert np.isfinite(losses_of(learner, batch=Batch(*[np.arange(9, SIZE)] * 2))).all()
