"""Label embedding online hashing."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import polar

from scsl_cli.common.arrays import Labels, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import Iterations, NonNegative, Positive
from scsl_cli.methods.hashing.base import as_codes
from scsl_cli.methods.hashing.fitting import (
    nearest_balanced,
    random_signs,
    require_varied_labels,
    ridge_from_moments,
    similarity_factors,
)
from scsl_cli.methods.hashing.online import Chunk, OnlineHashing, Sums
from scsl_cli.methods.parameters import estimator, parameter, penalty_parameter
from scsl_cli.numerics.training import TrainingSet, float_labels
from scsl_cli.retrieval.codes import signs


@estimator
class LEMON(OnlineHashing):
    """Label embedding online hashing gives each new chunk codes that agree with the earlier ones.

    For each chunk it finds codes B of −1 and +1, a real matrix V of the same shape, a rotation R
    and a basis P of the labels that lower

        α‖rS − BVᵀ‖² + β‖Y − VP‖² + ‖B − VR‖² + βγ‖P‖²

    over all the rows so far, subject to the chunk's V having orthogonal columns that sum to 0. Here
    r is `bits`, α is `alpha`, β is `beta` and γ is `gamma`. S is twice the cosine of two items'
    labels, less 1. Earlier codes never change, and earlier rows count only through sums of
    products. Ridge regression predicts B from each view. `chunk` must be more than `bits`. The
    authors encode the gallery as `database: learnt` does.

    Departures: the authors' regressions take the features as they are, and these take them less
    their mean over the stream, which gains about 0.02 MAP for Wiki's image queries.

    Cost: time and memory grow linearly with n, and memory also with d².

    Wang, Luo and Xu, "Label embedding online hashing for cross-modal retrieval", ACM Multimedia
    2020.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> LEMON(bits=16, chunk=20).fit(views, labels).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "lemon"
    title = "LEMON"
    reference = "Wang, Luo and Xu, ACM Multimedia 2020"
    cites = ("wang2020lemon",)

    alpha: NonNegative = parameter(
        1e4, "weight of the error in the labels' similarities", sweep=(1.0, 1e2, 1e4, 1e6)
    )
    beta: NonNegative = parameter(
        1e4, "weight of the error in rebuilding the labels", sweep=(1.0, 1e2, 1e4, 1e6)
    )
    gamma: Positive = parameter(0.1, "ridge of the labels' basis", sweep=(0.01, 0.1, 1.0))
    penalty: Positive = penalty_parameter(
        1.0, "the hash functions' absolute ridge", (0.01, 0.1, 1.0, 10.0)
    )
    max_iter: Iterations = parameter(5, "rounds for each chunk", sweep=(1, 2, 5, 10))

    def learn_from(
        self, chunks: Iterator[Chunk], data: TrainingSet, random: np.random.Generator
    ) -> list[Matrix]:
        require_varied_labels(data)
        bits = self._capped("bits", self.bits, data.size - 1)
        if self.chunk <= bits:
            raise InputError(
                f"{bits} bits need chunks of more rows than that, and chunk is {self.chunk}. "
                "Raise chunk, or lower bits."
            )
        codes = np.empty((data.size, bits), np.int8)
        sums = Sums("VV", "VY", "VB", "LV", "LB")
        regressions = [OnlineRidge() for _ in data.views]
        for chunk in chunks:
            codes[chunk.rows] = new = self.chunk_codes(data.labels[chunk.rows], bits, sums, random)
            for regression, features in zip(regressions, chunk.views, strict=True):
                regression.add(features, new)
        self.projections_ = [regression.weights(self.penalty) for regression in regressions]
        self.training_codes_ = as_codes([codes, codes])
        return [regression.mean for regression in regressions]

    def chunk_codes(
        self, labels: Labels, bits: int, sums: Sums, random: np.random.Generator
    ) -> Matrix:
        """Return a new chunk's codes, and add the chunk to the sums."""
        left, right = similarity_factors(labels)  # so SB is `left` times Σ[LᵀB], with L = `right`
        sums.present = now = {"Y": float_labels(labels), "L": right}
        now["B"] = random_signs(random, len(labels), bits)
        now["V"] = random.standard_normal((len(labels), bits))
        rotation = np.linalg.qr(random.standard_normal((bits, bits)))[0]
        for _ in range(self.max_iter):
            basis = ridge_from_moments(sums["VV"], sums["VY"], self.gamma)
            wanted = now["B"] @ rotation.T + self.beta * now["Y"] @ basis.T
            now["V"] = nearest_balanced(wanted + self.alpha * bits * left @ sums["LB"], random)
            rotation = polar(sums["VB"])[0]  # the rotation nearest to Σ[VᵀB]
            now["B"] = signs(now["V"] @ rotation + self.alpha * bits * left @ sums["LV"])
        sums.end_chunk()
        return now["B"]


class OnlineRidge:
    """Ridge regression of codes on centred features, from sums that each chunk adds to."""

    def __init__(self) -> None:
        self._sums = Sums("XX", "XB", "1X", "1B", "11")
        self._origin: Matrix | None = None

    def add(self, features: Matrix, codes: Matrix) -> None:
        if self._origin is None:  # about a far origin, centring the sums would cancel their digits
            self._origin = features.mean(axis=0)
        ones = np.ones((len(codes), 1))
        self._sums.present = {"X": features - self._origin, "B": codes, "1": ones}
        self._sums.end_chunk()

    @property
    def mean(self) -> Matrix:
        return self._origin + (self._sums["1X"] / self._sums["11"])[0]

    def weights(self, penalty: float) -> Matrix:
        sums = self._sums
        shift = sums["1X"].T / sums["11"]
        gram, cross = sums["XX"] - shift @ sums["1X"], sums["XB"] - shift @ sums["1B"]
        return ridge_from_moments(gram, cross, penalty)
