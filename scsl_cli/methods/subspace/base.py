"""What SCSL and the classical baselines share."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import Count, NonNegative
from scsl_cli.methods.adaptive import AdaptiveMethod
from scsl_cli.methods.held_out import NARROW, Effort
from scsl_cli.methods.parameters import chosen_parameter, estimator, fit_key, parameter
from scsl_cli.numerics.linalg import Whitening, fixed_signs
from scsl_cli.numerics.steps import Affine
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

DEFAULT_DIM = 20
RECONSTRUCTED = "reconstructed in part, where the available description leaves details open"

Power = Annotated[NonNegative, Field(le=100)]


def neighbors_parameter() -> Any:
    return parameter(10, "neighbours in each view's graph", sweep=(5, 10, 20, 40))


@estimator
class ClassicalMethod(AdaptiveMethod):
    """A method with real-valued embeddings and no neural network."""

    def _check_training_set(self, data: TrainingSet) -> None:
        if self.supervised and data.label_view.width and data.size and not data.labels.any():
            raise InputError(f"{self.name} is supervised, and no training item has a label.")
        super()._check_training_set(data)


@estimator
class SubspaceMethod(ClassicalMethod):
    """A method whose solution for a smaller `dim` is the first columns of a larger one.

    A subclass implements `directions`.
    """

    effort = Effort(thorough_up_to=NARROW)

    dim: Count = chosen_parameter(
        DEFAULT_DIM, "dimensions of the shared space", (5, 10, 15, 20), start=10
    )

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        """Return each view projected on up to `count` directions, best first."""
        raise NotImplementedError

    def learn(self, data: TrainingSet) -> list[View]:
        count = max(self.dim, DEFAULT_DIM)  # one solve serves the whole grid of dim
        key = fit_key(self, "dim"), count
        views = data.shared("directions", key, lambda: self.directions(data, count))
        rank = views[0].width
        dim = self._capped("dim", self.dim, rank)
        first_columns = Affine(np.zeros(rank), np.eye(rank, dim))
        return [view.then(first_columns) for view in views]


def has_settled(history: Sequence[float], tolerance: float) -> bool:
    """Return whether the last step lowered the objective by at most this share of it."""
    if len(history) < 2:
        return False
    return history[-2] - history[-1] <= tolerance * abs(history[-2])


def split_by_width(stacked: Matrix, widths: Sequence[int]) -> list[Matrix]:
    """Split stacked rows into consecutive groups of these sizes, leaving out any beyond them."""
    return np.split(stacked, np.cumsum(widths))[:-1]


def unwhitened(stacked: Matrix, whitenings: Sequence[Whitening]) -> Matrix:
    """Return the views' stacked weights, from stacked directions among their whitened features."""
    parts = split_by_width(stacked, [whitening.rank for whitening in whitenings])
    return fixed_signs(np.vstack(list(map(Whitening.weights, whitenings, parts))))


def project_stacked(views: Sequence[View], weights: Matrix) -> list[View]:
    """Project each view by its own rows of the stacked weights."""
    parts = split_by_width(weights, [view.width for view in views])
    return [view.project(part) for view, part in zip(views, parts, strict=True)]
