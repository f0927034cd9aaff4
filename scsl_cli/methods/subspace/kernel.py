"""KCCA and KPLS: linear methods on Nyström features of both views."""

from typing import Literal

from scsl_cli.common.settings import Count, Positive, Seed
from scsl_cli.methods.held_out import ON_A_SAMPLE
from scsl_cli.methods.parameters import (
    chosen_parameter,
    estimator,
    parameter,
    ridge_parameter,
    seed_parameter,
)
from scsl_cli.methods.subspace.base import RECONSTRUCTED, SubspaceMethod
from scsl_cli.methods.subspace.covariance import predictive_views
from scsl_cli.numerics.canonical import canonical_views
from scsl_cli.numerics.kernels import FEWER_LANDMARKS, Landmarks, draw_rows
from scsl_cli.numerics.linalg import leading_correlated, require_matrix, ridged
from scsl_cli.numerics.moments import scatters
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View


@estimator
class KernelMethod(SubspaceMethod):
    """The base of methods that run a linear one on `_kernel_features`."""

    supervised = False
    effort = ON_A_SAMPLE

    kernel: Literal["rbf", "chi2", "linear"] = parameter("rbf", "the kernel of both views")
    width: Positive = chosen_parameter(
        1.0, "the kernel's bandwidth, as a multiple of the median distance", (0.5, 1.0, 2.0)
    )
    landmarks: Count = parameter(
        2000,
        "number of training items that approximate the kernel",
        sweep=(250, 500, 1000, 2000),
        detail="They are drawn at random.",
    )
    seed: Seed = seed_parameter("the landmarks")

    def idle_parameters(self) -> dict[str, str]:
        if self.kernel == "linear":
            return dict.fromkeys(("width", "landmarks", "seed"), "the kernel is linear")
        return {}

    def _require_memory(self, data: TrainingSet) -> None:
        if self.kernel != "linear":  # for the two views' scatters, and their cross product
            count = min(self.landmarks, data.size)
            subject = f"the covariances of two kernels on {count:,} landmarks"
            require_matrix(subject, 3 * count**2, FEWER_LANDMARKS)

    def _kernel_features(self, data: TrainingSet) -> list[View]:
        """Return each view as features whose inner products approximate the kernel."""
        if self.kernel == "linear":
            return data.views

        def landmarks() -> list[Landmarks]:
            drawn = draw_rows(data.size, self.landmarks, self.seed)
            return [Landmarks.from_view(view, drawn, self.kernel) for view in data.views]

        def features() -> list[View]:
            by_view = data.shared("landmarks", key, landmarks)
            return [own.nystrom_features(self.width) for own in by_view]

        key = (self.kernel, self.landmarks, self.seed)
        return data.shared("kernel", (key, self.width), features)


@estimator
class KCCA(KernelMethod):
    """Kernel canonical correlation analysis finds non-linear correlations between two views.

    It needs no labels. It runs `cca` on the Nyström features of both views. These are computed from
    an item's kernel values against a set of training items, the landmarks, and their inner products
    approximate the kernel. `transform` returns an items × `dim` array for each view.

    Departures: the kernel is approximated on `landmarks` random training items, 2,000 by default,
    or on all of them if there are fewer. Eigenvalues of the landmarks' kernel matrix below 1e-8 of
    the largest are dropped. The kernel's `width` is a multiple of the median distance between
    landmarks, which for `rbf` is the squared distance.

    Cost: time nm(m + d) + m³ and memory m(m + d).

    S. Akaho, "A kernel method for canonical correlation analysis", International Meeting of the
    Psychometric Society, 2001.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import KCCA
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = KCCA(dim=3, landmarks=20).fit([image, text])
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "kcca"
    title = "KCCA"
    reference = "Akaho, 2001"
    cites = ("akaho2001kernel",)

    ridge: Positive = ridge_parameter(1.0, (0.1, 1.0, 10.0, 100.0))

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        a, b = views = self._kernel_features(data)
        if self.kernel == "linear":  # whose views may be wide or sparse
            return canonical_views(views, self.ridge, count)
        # Each width has few ridges, too few to repay finding its principal axes.
        first, cross, second = scatters([(a, a), (a, b), (b, b)])
        weights = leading_correlated(
            ridged(first, self.ridge), cross, ridged(second, self.ridge), count
        )
        return [
            view.project(own * (data.size - 1) ** 0.5)
            for view, own in zip(views, weights, strict=True)
        ]


@estimator
class KPLS(KernelMethod):
    """Kernel partial least squares predicts the second view non-linearly from the first.

    It needs no labels. It runs `pls` on the Nyström features of both views, which `kcca` describes.
    `transform` returns an items × `dim` array for each view.

    Departures: this is a reconstruction. The original puts a kernel on the predicting view alone,
    and does not embed the second view. The kernels are approximated as they are in `kcca`.

    Cost: time nm(m + d) + m³ and memory m(m + d).

    R. Rosipal and L. J. Trejo, "Kernel partial least squares regression in reproducing kernel
    Hilbert space", Journal of Machine Learning Research 2, 2001.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import KPLS
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = KPLS(dim=3, landmarks=20).fit([image, text])
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "kpls"
    title = "KPLS"
    reference = "Rosipal and Trejo, 2001"
    cites = ("rosipal2001kernel",)
    nature = RECONSTRUCTED

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        return predictive_views(self._kernel_features(data), count)
