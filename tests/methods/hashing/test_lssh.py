"""LSSH and its sparse coding."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso

from scsl_cli import LSSH
from scsl_cli.methods.hashing.lssh import fit_atoms, lasso
from tests.support.hashing import gallery_codes, ridge, sgn
from tests.support.samples import centred, sample, unit

RANDOM = np.random.default_rng(0)
ROWS, ATOMS = RANDOM.normal(size=(150, 10)), unit(RANDOM.normal(size=(15, 10)))


def test_a_converged_lasso_matches_scikit_learn():
    found = lasso(ROWS, ATOMS, share=0.2, steps=1000)
    for row, codes in zip(ROWS[::20], found[::20], strict=True):
        penalty = 0.2 * np.abs(ATOMS @ row).max() / len(row)
        peer = Lasso(penalty, fit_intercept=False, tol=1e-10, max_iter=10**5).fit(ATOMS.T, row)
        assert codes == pytest.approx(peer.coef_, abs=1e-3)


def test_a_full_share_or_a_zero_row_gives_zero():
    assert np.abs(lasso(ROWS, ATOMS, share=1)).max() < 1e-5
    assert lasso(ROWS, ATOMS, share=0.99).any(axis=1).all()
    assert not lasso(0 * ROWS, ATOMS, share=0.2).any()


def test_converged_atoms_meet_the_conditions_for_a_minimum():
    codes = np.random.default_rng(1).normal(size=(150, 6)) * [0.01, 0.02, 0.05, 1, 1, 0]
    atoms = fit_atoms(codes.T @ codes, codes.T @ ROWS, 3 * ATOMS[:6], sweeps=200)
    lengths, descent = np.linalg.norm(atoms, axis=1), codes.T @ (ROWS - codes @ atoms)
    assert lengths[[0, 1, 2, 5]] == pytest.approx(1) and (lengths[3:5] < 1).all()
    assert unit(descent[:3]) == pytest.approx(atoms[:3])  # only the bound holds these back
    assert descent[3:] == pytest.approx(0, abs=1e-9)


def test_a_round_and_the_codes_follow_the_formulas():
    views, _ = sample()
    model = LSSH(bits=6, atoms=16, mu=0.3, rho=0.2, gamma=2, max_iter=1).fit(views)
    images = model.chains_[0][1](model.chains_[0][0](views[0]))
    assert np.abs(images) == pytest.approx(np.abs(unit(PCA(6).fit_transform(views[0]))))
    texts, kappa, random = unit(centred(views[1])), 2 / 0.3, np.random.default_rng(0)
    random.permutation(90)
    d, r, a = (random.standard_normal(shape) for shape in ((16, 6), (16, 6), (6, 8)))

    def best_latent(codes):
        return (kappa * codes @ r + texts @ a.T) @ np.linalg.inv(a @ a.T + kappa * np.eye(6))

    latent = best_latent(lasso(images, d, 0.2))
    a = fit_atoms(latent.T @ latent, latent.T @ texts, a)
    codes = lasso(np.hstack([images, 2**0.5 * latent]), np.hstack([d, 2**0.5 * r]), 0.2)
    d = fit_atoms(codes.T @ codes, codes.T @ images, d)
    r = fit_atoms(codes.T @ codes, codes.T @ latent, r)
    assert model.dictionary_ == pytest.approx(d, abs=1e-4)
    for atoms in (model.dictionary_, model.projections_[0], a):
        assert np.linalg.norm(atoms, axis=1).max() <= 1 + 1e-9
    codes = lasso(images, d, 0.2)
    assert np.array_equal(
        model.transform(views), [sgn(codes @ r), sgn(ridge(a.T, texts.T, kappa).T)]
    )
    assert np.array_equal(gallery_codes(model, views, "fused"), sgn(best_latent(codes)))
