"""CVH and the two forms of SCM, against dense eigenproblems."""

import numpy as np
from scipy.linalg import fractional_matrix_power

from scsl_cli import CCA, CVH, SCMOrth, SCMSeq
from scsl_cli.methods.hashing.spectral import similarity_factors
from scsl_cli.numerics.training import TrainingSet
from tests.support.hashing import sgn
from tests.support.samples import centred, sample, unit

VIEWS, LABELS = sample()
X = [centred(view) for view in VIEWS]
SIMILARITY = 2 * unit(LABELS) @ unit(LABELS).T - 1
ROOTS = [fractional_matrix_power(x.T @ x + 1e-6 * np.eye(x.shape[1]), -0.5) for x in X]


def assert_same_up_to_shared_flips(found, expected):
    agreement = np.vstack(found) * np.vstack(expected)
    assert (agreement == agreement[0]).all()


def test_cvh_gives_the_signs_of_cca():
    variates = CCA(dim=6, ridge=0).fit(VIEWS).transform(VIEWS)
    codes = CVH(bits=6, penalty=0).fit(VIEWS).transform(VIEWS)
    assert_same_up_to_shared_flips(codes, [sgn(part) for part in variates])


def test_bits_past_the_rank_are_dropped_with_a_note():
    for model, rank in ((CVH(bits=32, penalty=1e-4), 8), (SCMOrth(bits=32, penalty=1e-6), 5)):
        assert model.fit(VIEWS, LABELS).transform(VIEWS)[0].shape == (90, rank)
        assert model.effective_params_ == {"bits": rank}
        assert f"capped at {rank}" in model.notes_[0]


def test_the_factors_give_the_dense_product():
    left, right = similarity_factors(TrainingSet.from_arrays(VIEWS, LABELS), bits=16)
    np.testing.assert_allclose(left @ right.T, 16 * X[0].T @ SIMILARITY @ X[1], atol=1e-7)


def test_scm_orth_takes_the_leading_singular_vectors():
    left, _, right = np.linalg.svd(ROOTS[0] @ X[0].T @ SIMILARITY @ X[1] @ ROOTS[1])
    expected = [sgn(X[0] @ ROOTS[0] @ left[:, :4]), sgn(X[1] @ ROOTS[1] @ right[:4].T)]
    assert_same_up_to_shared_flips(
        SCMOrth(bits=4, penalty=1e-6).fit(VIEWS, LABELS).transform(VIEWS), expected
    )


def test_scm_seq_deflates_the_dense_residual_past_the_width_of_the_views():
    residual, bits = 20 * SIMILARITY, []
    for _ in range(20):
        left, _, right = np.linalg.svd(ROOTS[0] @ X[0].T @ residual @ X[1] @ ROOTS[1])
        bits.append([sgn(X[0] @ ROOTS[0] @ left[:, 0]), sgn(X[1] @ ROOTS[1] @ right[0])])
        residual = residual - np.outer(*bits[-1])
    found = SCMSeq(bits=20, penalty=1e-6).fit(VIEWS, LABELS).transform(VIEWS)
    assert_same_up_to_shared_flips(found, np.transpose(bits, (1, 2, 0)))
