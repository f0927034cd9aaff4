"""LEMON and OCMFH against their updates, written out on all the rows so far, and their stream."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli import LEMON, OCMFH
from scsl_cli.common.arrays import LazyRows
from scsl_cli.methods.hashing import online
from scsl_cli.methods.hashing.ocmfh import moved_factors
from scsl_cli.numerics.training import TrainingSet
from tests.support.hashing import balanced, gallery_codes, quick, ridge, sgn
from tests.support.quick_methods import each_of
from tests.support.samples import centred, sample, unit

VIEWS, LABELS = sample(size=100, labels=7)


def chunks_of(random):
    return np.split(random.permutation(100), [30, 60])


def test_lemon():
    bits, alpha, beta, gamma = 4, 0.002, 0.5, 3.0
    random = np.random.default_rng(0)
    seen, codes, latent = np.zeros(0, int), np.zeros((100, bits)), np.zeros((100, bits))
    similar = 2 * unit(LABELS * 1.0) @ unit(LABELS * 1.0).T - 1
    for new in chunks_of(random):
        seen = np.concatenate([seen, new])
        codes[new] = sgn(random.standard_normal((len(new), bits)))
        latent[new] = random.standard_normal((len(new), bits))
        rotation = np.linalg.qr(random.standard_normal((bits, bits)))[0]
        pull = alpha * bits * similar[np.ix_(new, seen)]
        for _ in range(5):
            basis = ridge(latent[seen], LABELS[seen], gamma)
            wanted = codes[new] @ rotation.T + beta * LABELS[new] @ basis.T + pull @ codes[seen]
            latent[new] = balanced(wanted)
            left, _, right = np.linalg.svd(codes[seen].T @ latent[seen])
            rotation = right.T @ left.T
            codes[new] = sgn(latent[new] @ rotation + pull @ latent[seen])

    model = LEMON(bits=bits, chunk=30, alpha=alpha, beta=beta, gamma=gamma, penalty=2)
    model.fit([view + 1e6 for view in VIEWS], LABELS)
    assert np.array_equal(gallery_codes(model, VIEWS, "learnt"), codes)
    for index, view in enumerate(VIEWS):
        weights = ridge(centred(view), codes, 2)
        assert model.projections_[index] == pytest.approx(weights, abs=1e-7)
        assert np.array_equal(model.transform_view(index, view + 1e6), sgn(centred(view) @ weights))


def test_ocmfh():
    bits, shares, mu, gamma = 5, (0.3, 0.7), 2.0, 0.5
    random = np.random.default_rng(0)
    projections = [random.random((view.shape[1], bits)) for view in VIEWS]
    seen, rows = np.zeros(0, int), [np.zeros_like(view) for view in VIEWS]
    as_summed, moved = np.zeros((100, bits)), np.zeros((100, bits))
    bases = None

    def best(new):
        parts = list(zip(shares, rows, bases, projections, strict=True))
        wanted = sum(share * x[new] @ u.T + mu * x[new] @ p for share, x, u, p in parts)
        gram = sum(share * u @ u.T for share, _, u, _ in parts)
        return wanted @ np.linalg.inv(gram + (2 * mu + gamma) * np.eye(bits))

    for new in chunks_of(random):
        old, seen, before = seen, np.concatenate([seen, new]), bases
        for x, view in zip(rows, VIEWS, strict=True):
            x[new] = view[new] - view[seen].mean(axis=0)
        as_summed[new] = best(new) if len(old) else random.random((len(new), bits))
        for _ in range(4 if len(old) else 7):
            bases = [ridge(as_summed[seen], x[seen], gamma) for x in rows]
            as_summed[new] = best(new)
            projections = [ridge(x[seen], as_summed[seen], gamma) for x in rows]
        if len(old):
            was, now = (np.hstack([0.3 * first, 0.7 * second]) for first, second in (before, bases))
            moved[old] = (
                moved[old] @ was @ now.T @ np.linalg.inv(now @ now.T + gamma * np.eye(bits))
            )
        moved[new] = as_summed[new]

    model = OCMFH(bits=bits, chunk=30, balance=0.3, mu=mu, gamma=gamma, first_rounds=7, max_iter=4)
    model.fit(VIEWS)
    assert np.array_equal(gallery_codes(model, VIEWS, "learnt"), sgn(centred(moved)))
    assert model.latent_mean_ == pytest.approx(moved.mean(axis=0))
    for index, (view, projection) in enumerate(zip(VIEWS, projections, strict=True)):
        assert model.projections_[index] == pytest.approx(projection)
        expected = sgn(centred(view) @ projection - moved.mean(axis=0))
        assert np.array_equal(model.transform_view(index, view), expected)


def test_each_chunks_factors_take_the_later_moves_in_their_order():
    first, second, third, *moves = np.random.default_rng(0).normal(size=(5, 3, 3))
    expected = np.vstack([first @ moves[0] @ moves[1], second @ moves[1], third])
    assert moved_factors([first, second, third], moves) == pytest.approx(expected)


class Vanishing(LazyRows):
    """Rows that can each be read once."""

    def __init__(self, rows):
        self.rows, self.reads = rows, np.zeros(len(rows), int)

    @property
    def shape(self):
        return self.rows.shape

    def read(self, start, stop):
        return self.gather(np.arange(start, stop))

    def gather(self, ascending):
        assert not self.reads[ascending].any()
        self.reads[ascending] += 1
        return self.rows[ascending]


@each_of([LEMON, OCMFH])
@pytest.mark.parametrize("size", [10, 30])  # more chunks than reads, and fewer
def test_it_reads_no_earlier_chunks_features(method, size, monkeypatch):
    expected = quick(method, chunk=size).fit(VIEWS, LABELS)
    stream = online.OnlineHashing.stream

    def spoiling(*arguments):
        for chunk in stream(*arguments):
            yield chunk
            for view in chunk.views:
                view[:] = np.nan

    monkeypatch.setattr(online.OnlineHashing, "stream", spoiling)
    views, model = list(map(Vanishing, VIEWS)), quick(method, chunk=size)
    model._reset(["0", "1"], [12, 8])
    model.chains_ = [view.steps for view in model.learn(TrainingSet.from_arrays(views, LABELS))]
    assert all((view.reads == 1).all() for view in views)
    assert np.array_equal(model.transform(VIEWS), expected.transform(VIEWS))
    assert np.array_equal(model.training_codes_, expected.training_codes_)


def test_lemons_codes_never_change_once_they_are_given():
    def codes(size):
        model = quick(LEMON, chunk=25, shuffle=False).fit([v[:size] for v in VIEWS], LABELS[:size])
        return model.training_codes_[0]

    assert np.array_equal(codes(100)[:50], codes(50))


@given(st.integers(2, 100), st.integers(2, 120), st.booleans())
def test_a_stream_has_every_row_once_and_the_remainder_joins_the_last_chunk(size, chunk, shuffle):
    data = TrainingSet.from_arrays([view[:size] for view in VIEWS], LABELS[:size])
    chunks = list(LEMON(chunk=chunk, shuffle=shuffle).stream(data, np.random.default_rng(1)))
    whole = max(size // chunk - 1, 0)
    assert [len(each.rows) for each in chunks] == [chunk] * whole + [size - whole * chunk]
    order = np.random.default_rng(1).permutation(size) if shuffle else np.arange(size)
    assert np.array_equal(np.concatenate([each.rows for each in chunks]), order)
    assert np.array_equal(np.concatenate([each.views[1] for each in chunks]), VIEWS[1][order])


def test_lemon_refuses_chunks_that_cannot_hold_its_bits():
    with pytest.raises(ValueError, match=r"16 bits need chunks of more rows.*Raise chunk"):
        LEMON(bits=16, chunk=16).fit(VIEWS, LABELS)
