"""The scale of a view's columns, estimated from its first rows."""

from dataclasses import dataclass

import numpy as np

from scsl_cli.common.arrays import Indices, Vector
from scsl_cli.numerics.centred_sparse import CentredSparse
from scsl_cli.numerics.linalg import ROUNDING_VARIANCE
from scsl_cli.numerics.view import View

HUGE = 300  # times the median column's standard deviation
PROBE_ROWS = 128


@dataclass(frozen=True, eq=False)
class Scales:
    """The variance of each column of a view, and the median of those that vary."""

    view: View
    variances: Vector
    median: float

    @classmethod
    def from_view(cls, view: View) -> "Scales":
        def measure() -> Scales:
            variances = _variances(view)
            varying = variances[variances > 0]
            median = np.quantile(varying, 0.5, method="lower") if len(varying) else 1
            return cls(view, variances, float(median))

        return view.remember("scales", measure)

    @property
    def huge_columns(self) -> Indices:
        """The columns that dwarf most others, largest first."""
        count = np.count_nonzero(self.variances > HUGE**2 * self.median)
        return np.argsort(-self.variances)[:count]

    @property
    def mean_eigenvalue(self) -> float:
        """That of the view's scatter, with any huge column counted as an ordinary one."""
        return self.view.size * (float(self._tamed_variances.mean()) or 1)

    @property
    def inflation(self) -> float:
        """The factor by which the huge columns raise the mean eigenvalue."""
        return float(self.variances.sum() / (self._tamed_variances.sum() or 1)) or 1

    def tamed(self) -> View:
        """Return the view with its huge columns shrunk to the median's scale."""
        if not len(huge := self.huge_columns):
            return self.view
        factors = np.ones(self.view.width)
        factors[huge] = np.sqrt(self.median / self.variances[huge])
        return self.view.remember("tamed", lambda: self.view.project(factors))

    @property
    def _tamed_variances(self) -> Vector:
        return np.where(self.variances > HUGE**2 * self.median, self.median, self.variances)


def _variances(view: View) -> Vector:
    """Return each column's variance, with 0 for what only rounding makes vary."""
    if view.is_large_and_sparse:
        return CentredSparse.from_view(view).squares / view.size
    rows = view[:PROBE_ROWS].astype(np.float64)
    variances = (rows - rows[0]).var(axis=0)
    return np.where(variances > ROUNDING_VARIANCE * rows[0] ** 2, variances, 0)
