"""Hashing by the signs of leading singular directions: CVH, and SCM in its two forms."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.common.settings import NonNegative
from scsl_cli.methods.hashing.base import HashingMethod, database_parameter
from scsl_cli.methods.hashing.fitting import centred, require_varied_labels, unit_labels
from scsl_cli.methods.parameters import estimator, penalty_parameter
from scsl_cli.numerics.canonical import cross_on_axes
from scsl_cli.numerics.linalg import leading_singular_vectors, positive_spectrum
from scsl_cli.numerics.moments import scatter
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs


@estimator
class CVH(HashingMethod):
    """Cross-view hashing takes the signs of the projections in which two views correlate most.

    It needs no labels. It finds a projection Pᵥ of each view v that maximises

        tr(P₁ᵀX₁ᵀX₂P₂)   subject to   Pᵥᵀ(XᵥᵀXᵥ + δI)Pᵥ = I,

    where δ is `penalty`. An item with centred features x in view v has the code sgn(xPᵥ). The
    authors encode the gallery as `database: view` does.

    Departures: no affinity matrix is used, so the method is CCA followed by a sign. `bits` is
    capped, with a note, at the rank of X₁ᵀX₂, which is 9 on Wiki. Further bits would be noise.

    Cost: time and memory grow linearly with n.

    Kumar and Udupa, "Learning hash functions for cross-view similarity search", IJCAI 2011.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> CVH(bits=4).fit(views).transform_view(0, views[0]).shape
        (60, 4)
    """

    name = "cvh"
    title = "CVH"
    reference = "Kumar and Udupa, IJCAI 2011"
    cites = ("kumar2011cvh",)
    supervised = False

    database: Literal["view"] = database_parameter()
    penalty: NonNegative = penalty_parameter(
        1e-4, "absolute ridge added to each view's scatter", (1e-4, 1e-2, 1.0, 100.0)
    )

    def learn(self, data: TrainingSet) -> list[View]:
        projections = paired_directions(
            data.views, cross_on_axes(*data.views), self.penalty, self.bits
        )
        self._capped("bits", self.bits, projections[0].shape[1])
        self.projections_ = projections
        return [centred(view) for view in data.views]


@estimator
class SemanticCorrelation(HashingMethod):
    """The parameters that SCM's sequential and orthogonal forms share."""

    reference = "Zhang and Li, AAAI 2014"
    cites = ("zhang2014scm",)

    database: Literal["view"] = database_parameter()
    penalty: NonNegative = penalty_parameter(
        1e-6, "absolute ridge added to each view's scatter", (1e-6, 1e-2, 1.0, 100.0)
    )


@estimator
class SCMSeq(SemanticCorrelation):
    """Sequential semantic correlation maximisation fits codes to label similarity, bit by bit.

    It finds a projection Pᵥ of each view v that minimises

        ‖sgn(X₁P₁) sgn(X₂P₂)ᵀ − rS‖²,   with S = 2ŶŶᵀ − 11ᵀ.

    Here r is `bits`, Ŷ is Y with each labelled item's vector scaled to unit length, and 1 is a
    vector of ones. Each bit takes the leading pair of directions of what the earlier bits left
    unexplained, so `bits` may exceed the number of features. An item with centred features x in
    view v has the code sgn(xPᵥ). The authors encode the gallery as `database: view` does.

    Departures: the code that circulates for this method stops when the leading singular value
    rises, and fills the remaining bits with CCA directions. There is no such stop here, and that
    reproduces the published scores.

    Cost: time and memory grow linearly with n.

    Zhang and Li, "Large-scale supervised multimodal hashing with semantic correlation
    maximization", AAAI 2014.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> SCMSeq(bits=16).fit(views, labels).transform_view(0, views[0]).shape
        (60, 16)
    """

    name = "scm-seq"
    title = "SCM-seq"

    def learn(self, data: TrainingSet) -> list[View]:
        rows = [view.centred() for view in data.views]
        whiteners = [ridged_whitener(view, self.penalty) for view in data.views]
        # The whitened residual is factors[0] factors[1]ᵀ, and each bit adds a column to both.
        pairs = zip(whiteners, similarity_factors(data, self.bits), strict=True)
        factors = [whitener.T @ factor for whitener, factor in pairs]
        projections = [np.empty((view.width, self.bits)) for view in data.views]
        for bit in range(self.bits):
            for view, direction in enumerate(leading_pair(*factors)):
                projection = whiteners[view] @ direction
                projections[view][:, bit] = projection
                explained = signs(rows[view] @ projection) @ rows[view] @ whiteners[view]
                column = -explained if view == 0 else explained
                factors[view] = np.column_stack([factors[view], column])
        self.projections_ = projections
        return [centred(view) for view in data.views]


@estimator
class SCMOrth(SemanticCorrelation):
    """Orthogonal semantic correlation maximisation fits uncorrelated bits to label similarity.

    It is `scm-seq` without the signs, under the constraints of CCA. It finds a projection Pᵥ of
    each view v that maximises

        tr(P₁ᵀX₁ᵀSX₂P₂)   subject to   Pᵥᵀ(XᵥᵀXᵥ + δI)Pᵥ = I,   with S = 2ŶŶᵀ − 11ᵀ.

    Here δ is `penalty`, Ŷ is Y with each labelled item's vector scaled to unit length, and 1 is a
    vector of ones. An item with centred features x in view v has the code sgn(xPᵥ). The authors
    encode the gallery as `database: view` does.

    Departures: `bits` is capped, with a note, at the rank of X₁ᵀSX₂, which is at most the number of
    labels and is 9 on Wiki. Further bits would be noise.

    Cost: time and memory grow linearly with n.

    Zhang and Li, "Large-scale supervised multimodal hashing with semantic correlation
    maximization", AAAI 2014.

    Example:
        >>> import numpy as np
        >>> labels = np.arange(60) % 3
        >>> random = np.random.default_rng(0)
        >>> views = [random.normal(labels[:, None], 0.3, (60, width)) for width in (8, 5)]
        >>> SCMOrth(bits=2).fit(views, labels).transform_view(0, views[0]).shape
        (60, 2)
    """

    name = "scm-orth"
    title = "SCM-orth"

    def learn(self, data: TrainingSet) -> list[View]:
        factors = zip(data.views, similarity_factors(data, self.bits), strict=True)
        left, right = (principal_axes(view)[1].T @ factor for view, factor in factors)
        projections = paired_directions(data.views, left @ right.T, self.penalty, self.bits)
        self._capped("bits", self.bits, projections[0].shape[1])
        self.projections_ = projections
        return [centred(view) for view in data.views]


def ridged_whitener(view: View, penalty: float) -> Matrix:
    """Return Z with Zᵀ(XᵀX + penalty I)Z = I, within the span of the rows."""
    variances, axes = principal_axes(view)
    return axes / np.sqrt(variances + penalty)


def paired_directions(
    views: Sequence[View], cross: Matrix, penalty: float, count: int
) -> list[Matrix]:
    """Return up to `count` columns of the P₁ and P₂ that maximise tr(P₁ᵀ cross P₂), as in CCA.

    `cross` is given on the views' principal axes.
    """
    roots = [np.sqrt(principal_axes(view)[0] + penalty) for view in views]
    left, _, right = leading_singular_vectors(cross / np.outer(*roots), count)
    pairs = zip(views, (left, right), strict=True)
    return [ridged_whitener(view, penalty) @ rotation for view, rotation in pairs]


def similarity_factors(data: TrainingSet, bits: int) -> list[Matrix]:
    """Return A and B with ABᵀ = r X₁ᵀSX₂. The views are centred, so the 11ᵀ in S drops out."""
    require_varied_labels(data)
    labels = View(unit_labels(data.labels))
    return [np.sqrt(2 * bits) * scatter(view, labels) for view in data.views]


def leading_pair(left: Matrix, right: Matrix) -> tuple[Vector, Vector]:
    """Return the leading singular vectors of left rightᵀ, which is never formed."""
    values, vectors = positive_spectrum(right.T @ right)
    first = leading_singular_vectors(left @ (vectors * np.sqrt(values)), 1)[0][:, 0]
    second = right @ (first @ left)
    return first, second / np.linalg.norm(second)
