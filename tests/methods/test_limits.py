"""Every family of methods refuses what cannot fit, and no count makes them hang."""

from importlib.util import find_spec

import numpy as np
import pytest
from scipy import sparse

from scsl_cli import (
    ACMR,
    ALECH,
    BATCH,
    BLM,
    CDFE,
    CMFH,
    DCH,
    DCMH,
    DGCPN,
    DLFH,
    GMMFA,
    KCCA,
    KDLFH,
    LCMFH,
    LEMON,
    MLCCA,
    OCMFH,
    PPR,
    SCRATCH,
    SCSL,
    UGMLDA,
    Contrastive,
    PPRHash,
    SCMSeq,
    SePH,
)
from scsl_cli.common.arrays import LazyRows
from scsl_cli.common.errors import InputError
from scsl_cli.methods.parameters import parameters_of
from scsl_cli.methods.subspace.base import ClassicalMethod
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from tests.support.quick_methods import ALL_METHODS, each_of, fixed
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
        fixed(method).fit_shared(
            TrainingSet.from_arrays([Huge(), image], labels), ["text", "image"]
        )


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
        (KCCA(landmarks=4000), "fewer landmarks"),  # though each kernel alone would fit
        (CDFE(neighbors=10**6, beta=1), "Lower neighbors"),
        (MLCCA(variant="fast", neighbors=10**6), "Lower neighbors"),
        (GMMFA(pairs=10**12), "Lower pairs"),
        (UGMLDA(clusters=9000), "Lower clusters"),
        (UGMLDA(clusters=10**6), "the limit is 10,000"),
    ],
)
def test_a_count_that_cannot_fit_is_refused_by_name(model, remedy):
    with pytest.raises(InputError, match=remedy):
        model.fit(*sample(size=12_000, widths=(3, 2)))


@pytest.mark.usefixtures("a_gigabyte")
@pytest.mark.parametrize(
    ("model", "size", "remedy"),
    [
        *[(method(bits=1024), 50_000, "fewer bits") for method in (CMFH, LCMFH, DCH, DLFH)],
        *[(method(bits=1024, landmarks=9), 50_000, "fewer bits") for method in (KDLFH, SCRATCH)],
        *[
            (method(landmarks=10**6), 12_000, "fewer landmarks")
            for method in (KDLFH, SCRATCH, BATCH, ALECH)
        ],
        (SePH(landmarks=10**6, sample=20_000), 12_000, "fewer landmarks"),
        (PPR(landmarks=10**6), 12_000, "fewer landmarks"),
        (PPRHash(landmarks=10**6), 12_000, "fewer landmarks"),
    ],
    ids=repr,
)
def test_codes_and_kernels_that_cannot_fit_are_refused(model, size, remedy):
    with pytest.raises(InputError, match=f"needs about .*{remedy}"):
        model.fit(*sample(size=size, widths=(3, 2)))


@pytest.mark.skipif(not find_spec("torch"), reason="needs the [deep] extra")
@pytest.mark.usefixtures("a_gigabyte")
@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        (ACMR(hidden=(2048,) * 8), "Lower hidden"),  # though each layer alone would fit
        (ACMR(batch_size=10**6), "Lower batch_size"),
        (DGCPN(landmarks=10**6, batch_size=4000, noise=1), "fewer landmarks"),
        (Contrastive(batch_size=10**6), "Lower batch_size"),
    ],
)
def test_a_network_or_a_batch_that_cannot_fit_is_refused(model, remedy):
    with pytest.raises(InputError, match=f"needs about .*{remedy}"):
        model.fit(*sample(size=12_000, widths=(3, 2)))


@pytest.mark.skipif(not find_spec("torch"), reason="needs the [deep] extra")
@pytest.mark.usefixtures("a_gigabyte")
def test_dcmh_counts_the_items_that_a_batch_is_compared_with():
    with pytest.raises(InputError, match=r"batch of 30,000 items with 2,500 needs about"):
        DCMH(batch_size=30_000, hidden=(8,)).fit(*sample(size=30_000, widths=(3, 2)))


@each_of([DCH, SCMSeq, *([DCMH] if find_spec("torch") else [])])
@pytest.mark.usefixtures("a_gigabyte")
def test_rows_that_cannot_be_held_are_refused_before_they_are_read(method):
    (image,), labels = sample(size=20_000, widths=(4,))
    with pytest.raises(InputError, match=r"holding 20,000 × 50,00\d features needs about"):
        fixed(method).fit_shared(
            TrainingSet.from_arrays([Huge(), image], labels), ["text", "image"]
        )


@each_of([LEMON, OCMFH])
@pytest.mark.usefixtures("a_gigabyte")
def test_sums_that_cannot_be_held_are_refused_before_the_stream_starts(method):
    (image,), labels = sample(size=20_000, widths=(4,))
    with pytest.raises(InputError, match="products of 50,000 features needs about"):
        method().fit_shared(TrainingSet.from_arrays([Huge(), image], labels), ["text", "image"])


@each_of([BLM, GMMFA, CDFE])
@pytest.mark.usefixtures("a_gigabyte")
def test_views_that_fit_alone_but_not_together_are_refused(method):
    with pytest.raises(InputError, match=r"joint covariance of 3,500 \+ 3,500 features"):
        fixed(method).fit(*sample(size=3500, widths=(3500, 3500)))


@each_of([SCSL, PPR])
@pytest.mark.usefixtures("a_gigabyte")
def test_too_many_labels_are_refused(method):
    with pytest.raises(InputError, match=r"9,000 labels needs about.*fewer labels"):
        method().fit(sample()[0], np.eye(90, 9000))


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
