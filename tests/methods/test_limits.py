"""The classical methods refuse what cannot fit, and no count makes them hang."""

import numpy as np
import pytest
from scipy import sparse

from scsl_cli import CDFE, GMMFA, KCCA, MLCCA, UGMLDA
from scsl_cli.common.arrays import LazyRows
from scsl_cli.common.errors import InputError
from scsl_cli.methods.parameters import parameters_of
from scsl_cli.methods.subspace.base import ClassicalMethod
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from tests.support.quick_methods import ALL_METHODS, each_of
from tests.support.samples import sample

METHODS = [method for method in ALL_METHODS if issubclass(method, ClassicalMethod)]
every_method = each_of(METHODS)
COUNTS = ("dim", "embedding_dim", "landmarks", "neighbors", "pairs", "clusters", "max_iter")


class Huge(LazyRows):
    """Rows of which no more than a glance may be taken."""

    shape = (20_000, 50_000)

    def read(self, start, stop):
        assert stop - start <= 256 and not start
        return np.zeros((stop, self.shape[1]), np.uint8)


@pytest.fixture
def a_gigabyte(monkeypatch):
    monkeypatch.setattr("scsl_cli.common.memory.memory_limit", lambda: 10**9)


@every_method
@pytest.mark.usefixtures("a_gigabyte")
def test_a_fit_that_is_too_wide_is_refused_before_the_rows_are_read(method):
    (image,), labels = sample(size=20_000, widths=(4,))
    with pytest.raises(InputError, match=r"needs about [\d,.]+ GB of memory.* is 1\.0 GB"):
        method().fit_shared(TrainingSet.from_arrays([Huge(), image], labels), ["text", "image"])


@pytest.mark.usefixtures("a_gigabyte")
@pytest.mark.parametrize("size", [0.95, 100])
def test_pca_that_is_too_wide_is_refused(size):
    with pytest.raises(InputError, match="20,000 × 50,000 features needs about"):
        Preprocessing("pca", size).fit(View(Huge()))


@pytest.mark.usefixtures("a_gigabyte")
@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        (KCCA(landmarks=10**6), "fewer landmarks"),
        (CDFE(neighbors=10**6), "Lower neighbors"),
        (MLCCA(variant="fast", neighbors=10**6), "Lower neighbors"),
        (GMMFA(pairs=10**12), "Lower pairs"),
        (UGMLDA(clusters=9000), "Lower clusters"),
        (UGMLDA(clusters=10**6), "the limit is 10,000"),
    ],
)
def test_a_count_that_cannot_fit_is_refused_by_name(model, remedy):
    with pytest.raises(InputError, match=remedy):
        model.fit(*sample(size=12_000, widths=(3, 2)))


@every_method
def test_a_huge_count_on_small_data_is_capped_or_refused(method):
    views, labels = sample(size=30)
    for name in set(COUNTS) & set(parameters_of(method)):
        try:
            embeddings = method(**{name: 10**30}).fit_transform(views, labels)
        except InputError as error:
            assert name in str(error)
        else:
            assert np.isfinite(embeddings).all()


@each_of([method for method in METHODS if method.supervised])
def test_labels_that_no_item_carries_are_refused(method):
    with pytest.raises(InputError, match="no training item has a label"):
        method().fit(sample()[0], sparse.csr_array((90, 3)))
