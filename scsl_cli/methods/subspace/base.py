"""What SCSL and the classical baselines share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import Count, NonNegative
from scsl_cli.methods.base import Method
from scsl_cli.methods.parameters import estimator, parameter
from scsl_cli.numerics.linalg import ROUNDING_VARIANCE
from scsl_cli.numerics.room import FEWER_FEATURES, require_room
from scsl_cli.numerics.steps import Affine
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

DEFAULT_DIM = 20
DROWNING_SCALE = 1000  # times the median column's standard deviation
PROBE_ROWS = 128

Power = Annotated[NonNegative, Field(le=100)]


def neighbors_parameter() -> Any:
    return parameter(10, "neighbours in each view's graph", sweep=(5, 10, 20, 40))


@estimator
class ClassicalMethod(Method):
    """A method that is solved from the views' moments, once they are known to fit in memory.

    Attributes:
        joint_matrices: How many matrices, square in the views' total width, it holds at once.
    """

    joint_matrices: ClassVar[int] = 0

    @abstractmethod
    def embedded_views(self, data: TrainingSet) -> list[View]:
        """Fit, and return each view taken into the shared space."""

    def numbers_held(self, data: TrainingSet) -> int:
        """About how many float64 numbers the fit holds at its peak."""
        return self.joint_matrices * total_width(data) ** 2

    def learn(self, data: TrainingSet) -> list[View]:
        widths = " + ".join(f"{view.width:,}" for view in data.views)
        subject = f"fitting {self.name} on {data.size:,} items of {widths} features"
        require_room(subject, self.numbers_held(data), self._memory_remedy())
        if self.supervised and not data.labels.any():
            raise InputError(f"{self.name} is supervised, and no training item has a label.")
        self._note_drowning_columns(data)
        return self.embedded_views(data)

    def _memory_remedy(self) -> str:
        return FEWER_FEATURES

    def _note_drowning_columns(self, data: TrainingSet) -> None:
        for name, view in zip(self.view_names_, data.views, strict=True):
            column = _drowning_column(view)
            if column is not None:
                self.notes_.append(
                    f"column {column + 1} of view {name} varies over {DROWNING_SCALE:,} times as "
                    "much as most, and can drown the others. To weigh them alike, add standardize "
                    "to preprocess"
                )


@estimator
class SubspaceMethod(ClassicalMethod):
    """A method whose solution for a smaller `dim` is the first columns of a larger one."""

    dim: Count = parameter(DEFAULT_DIM, "dimensions of the shared space", (5, 10, 15, 20))

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        """Each view, projected on up to `count` directions, best first."""
        raise NotImplementedError

    def embedded_views(self, data: TrainingSet) -> list[View]:
        count = max(self.dim, DEFAULT_DIM)  # one solve serves the whole grid of dim
        key = (self.name, count, repr(self.get_params() | {"dim": None}))
        views = data.shared("directions", key, lambda: self.directions(data, count))
        rank = views[0].width
        dim = self._capped("dim", self.dim, rank)
        first_columns = Affine(np.zeros(rank), np.eye(rank, dim))
        return [view.then(first_columns) for view in views]


def has_settled(history: Sequence[float], tolerance: float) -> bool:
    """Whether the last step lowered the objective by at most this share of it."""
    if len(history) < 2:
        return False
    return history[-2] - history[-1] <= tolerance * abs(history[-2])


def total_width(data: TrainingSet) -> int:
    return sum(view.width for view in data.views)


def split_by_width(stacked: Matrix, widths: Sequence[int]) -> list[Matrix]:
    """Consecutive groups of rows of these sizes. Rows beyond them are left out."""
    return np.split(stacked, np.cumsum(widths))[:-1]


def project_stacked(views: Sequence[View], weights: Matrix) -> list[View]:
    """Project each view by its own rows of the stacked weights."""
    parts = split_by_width(weights, [view.width for view in views])
    return [view.project(part) for view, part in zip(views, parts, strict=True)]


def _drowning_column(view: View) -> int | None:
    def find() -> int | None:
        if view.is_large_and_sparse:
            return None
        probe = view[:PROBE_ROWS].astype(np.float64)
        variances = (probe - probe[0]).var(axis=0)
        varying = variances[variances > ROUNDING_VARIANCE * probe[0] ** 2]
        if not len(varying):
            return None
        typical = np.quantile(varying, 0.5, method="lower")
        return int(variances.argmax()) if variances.max() > DROWNING_SCALE**2 * typical else None

    return view.remember("drowning column", find)
