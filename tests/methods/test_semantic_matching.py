import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from scsl_cli import CCA, SCM, SM
from tests.support.samples import sample


@pytest.mark.parametrize("multi", [False, True])
def test_sm_agrees_with_scikit_learn_on_copied_rows(multi):
    views, labels = sample(multi=multi)
    items, classes = np.nonzero(labels)
    for x, found in zip(views, SM(C=0.5).fit(views, labels).transform(views), strict=True):
        peer = LogisticRegression(C=0.5, tol=1e-10, max_iter=9999).fit(x[items], classes)
        assert found == pytest.approx(peer.predict_proba(x), abs=1e-4)
        assert found.min() >= 0 and found.sum(axis=1) == pytest.approx(1)


def test_correlation_centres_the_posteriors():
    views, labels = sample()
    plain, centred = (
        SM(C=30, measure=m).fit(views, labels).transform(views)[0]
        for m in ("cosine", "correlation")
    )
    assert centred == pytest.approx(plain - plain.mean(axis=1, keepdims=True))


def test_scm_is_sm_on_the_output_of_cca():
    views, labels = sample()
    scores = CCA(dim=5).fit(views).transform(views)
    expected = np.hstack(SM(C=30).fit(scores, labels).transform(scores))
    assert np.hstack(SCM(C=30, dim=5).fit(views, labels).transform(views)) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("method", [SM, SCM])
def test_centred_dot_is_the_product_of_the_centred_posteriors(method):
    views, labels = sample()
    posteriors, model = (
        method(C=30).fit_transform(views, labels),
        method(C=30, measure="centred-dot"),
    )
    assert np.allclose(model.fit_transform(views, labels), np.array(posteriors) - 1 / 5)
    assert (model.similarity, method().similarity) == ("dot", "cosine")
