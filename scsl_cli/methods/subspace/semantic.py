"""Semantic matching, which embeds an item as its class posteriors: SM and SCM."""

from typing import ClassVar, Literal

import numpy as np
import scipy

from scsl_cli.common.arrays import Labels, Matrix, Vector
from scsl_cli.common.settings import Count, NonNegative, Positive
from scsl_cli.methods.held_out import ON_A_SAMPLE
from scsl_cli.methods.parameters import (
    chosen_parameter,
    estimator,
    fit_key,
    parameter,
    penalty_parameter,
    ridge_parameter,
)
from scsl_cli.methods.subspace.base import DEFAULT_DIM, ClassicalMethod
from scsl_cli.numerics.canonical import canonical_views
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.steps import Affine, Softmax
from scsl_cli.numerics.training import TrainingSet, float_labels
from scsl_cli.numerics.view import View

LOSS_WEIGHTS = (0.01, 0.1, 1.0, 10.0, 100.0)
_STOPPING = {"maxiter": 2000, "ftol": 1e-11, "gtol": 1e-7}


@estimator
class SM(ClassicalMethod):
    """Semantic matching embeds an item as the probabilities that a classifier gives its labels.

    It fits a multinomial logistic regression to each view, with weights W and biases b that
    minimise

        ½‖W‖² − C Σᵢ Σₗ Yᵢₗ log softmax(xᵢW + b)ₗ.

    The sums run over the items i and the labels l, xᵢ is an item's centred features, and C is the
    parameter `C`. `transform` returns an items × labels array for each view.

    `measure` says how two vectors of probabilities are compared. `cosine` takes their cosine as
    they are. `correlation` first subtracts each vector's mean. `centred-dot` is the dot product of
    those centred vectors, which Rasiwasia et al. call centred correlation. The default search and
    `tune: true` try the first two.

    Departures: the classifier is one softmax over all labels. Commonly used scripts for this method
    fit each class against the rest, which moves MAP by up to 0.036. An item counts once for each
    label that it carries.

    Cost: time nd² + d³, then ndc for each step of the solver, and memory d² + n(d + c).

    N. Rasiwasia, J. Costa Pereira, E. Coviello, G. Doyle, G. Lanckriet, R. Levy and N. Vasconcelos,
    "A new approach to cross-modal multimedia retrieval", ACM Multimedia, 2010.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import SM
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = SM().fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 4), (60, 4)]
    """

    name = "sm"
    title = "SM"
    reference = "Rasiwasia et al., ACM MM 2010"
    cites: ClassVar[tuple[str, ...]] = ("rasiwasia2010new",)
    two_views_only = False
    effort = ON_A_SAMPLE

    C: Positive = penalty_parameter(
        30.0,
        "weight of the classifier's loss; less regularises more",
        LOSS_WEIGHTS,
        start=10.0,
        powers=(-1,),
    )
    measure: Literal["cosine", "correlation", "centred-dot"] = chosen_parameter(
        "cosine",
        "how label probabilities are compared: cosine, correlation or centred-dot",
        grid=("cosine", "correlation"),
        sweep=("cosine", "correlation", "centred-dot"),
    )

    @property
    def similarity(self) -> str:  # type: ignore[override]
        return "dot" if self.measure == "centred-dot" else "cosine"

    def learn(self, data: TrainingSet) -> list[View]:
        features = self._features(data)
        labels = data.labels[:, data.labels.any(axis=0)]
        posteriors = data.shared(
            "posteriors",
            fit_key(self, "measure"),
            lambda: [softmax_regression(view, labels, self.C) for view in features],
        )
        if self.measure == "cosine":
            return posteriors
        ones = np.ones(labels.shape[1])
        centring = Affine(ones / len(ones), ones)  # posteriors sum to 1, so this is their mean
        return [view.then(centring) for view in posteriors]

    def _features(self, data: TrainingSet) -> list[View]:
        """Return the views that the classifiers learn from."""
        return data.views


@estimator
class SCM(SM):
    """Semantic correlation matching predicts label probabilities from the output of CCA.

    It projects two views to `dim` dimensions by `cca`, and runs `sm` on the result. An item's
    embedding is thus its vector of label probabilities. `transform` returns an items × labels array
    for each view.

    `measure` has the same meaning as in `sm`, whose departures it shares.

    Cost: time nd² + d³, then nc × `dim` for each step of the solver, and memory d² + n(d + c).

    N. Rasiwasia, J. Costa Pereira, E. Coviello, G. Doyle, G. Lanckriet, R. Levy and N. Vasconcelos,
    "A new approach to cross-modal multimedia retrieval", ACM Multimedia, 2010.
    J. Costa Pereira, E. Coviello, G. Doyle, N. Rasiwasia, G. Lanckriet, R. Levy and N. Vasconcelos,
    "On the role of correlation and abstraction in cross-modal multimedia retrieval", IEEE
    Transactions on Pattern Analysis and Machine Intelligence 36(3), 2014.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import SCM
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = SCM(dim=3).fit([image, text], labels=np.arange(60) % 4)
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 4), (60, 4)]
    """

    name = "scm"
    title = "SCM"
    reference = "Rasiwasia et al., ACM MM 2010; Costa Pereira et al., TPAMI 2014"
    cites = ("rasiwasia2010new", "costa2014role")
    two_views_only = True

    # CCA's output has the same scale, whatever the features have.
    C: Positive = penalty_parameter(
        30.0,
        "weight of the classifier's loss; less regularises more",
        LOSS_WEIGHTS,
        start=0.1,
        powers=(),
    )
    dim: Count = parameter(DEFAULT_DIM, "dimensions of CCA's space", sweep=(5, 10, 15, 20))
    ridge: NonNegative = ridge_parameter(1.0, (1e-4, 1e-2, 1.0, 10.0, 100.0), is_main=False)

    def _features(self, data: TrainingSet) -> list[View]:
        def compute() -> list[View]:
            return canonical_views(data.views, self.ridge, self.dim)

        views = data.shared("canonical", (self.ridge, self.dim), compute)
        self._capped("dim", self.dim, views[0].width)
        return views


def softmax_regression(view: View, labels: Labels, loss_weight: float) -> View:
    """Return the view as class posteriors, by multinomial logistic regression.

    It minimises ½‖W‖² + loss_weight × the summed log loss. scikit-learn's would need a copy of a
    row for each of its labels.
    """
    # Each item is a column, as NumPy is slow to reduce short rows.
    targets, class_count = np.ascontiguousarray(float_labels(labels).T), labels.shape[1]
    copies = targets.sum(axis=0)
    copy_count = targets.sum()

    # On axes scaled by the loss's rough curvature, L-BFGS needs far fewer steps.
    variances, axes = principal_axes(view)
    scales = 1 / np.sqrt(variances / view.size + class_count / (loss_weight * copy_count))
    scaled_axes = axes * scales
    columns = view.project(scaled_axes).centred().T
    penalties = scales[:, None] ** 2 / loss_weight

    def unpacked(flat: Vector) -> tuple[Matrix, Vector]:
        return flat[:-class_count].reshape(-1, class_count), flat[-class_count:]

    def loss_and_gradient(flat: Vector) -> tuple[float, Vector]:
        weights, bias = unpacked(flat)
        logits = weights.T @ columns
        logits += bias[:, None]
        logits -= logits.max(axis=0)
        errors = np.exp(logits)
        totals = errors.sum(axis=0)
        log_loss = copies @ np.log(totals) - np.vdot(targets, logits)
        loss = np.sum(penalties * weights**2) / 2 + log_loss
        errors *= copies / totals
        errors -= targets
        gradient = np.vstack([columns @ errors.T + penalties * weights, errors.sum(axis=1)])
        return loss / copy_count, gradient.ravel() / copy_count

    start = np.zeros((len(variances) + 1) * class_count)
    best = scipy.optimize.minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options=_STOPPING
    )
    weights, bias = unpacked(best.x)
    return view.then(Affine(view.mean, scaled_axes @ weights, bias)).then(Softmax())
