"""The scale of a view's columns, estimated from its first rows."""

from dataclasses import dataclass

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Vector
from scsl_cli.numerics.centred_sparse import CentredSparse
from scsl_cli.numerics.linalg import ROUNDING_VARIANCE
from scsl_cli.numerics.steps import Affine
from scsl_cli.numerics.view import View

# In standard deviations of the median column.
HUGE = 300
LARGE = 10  # which is huge too, if it has most of the view's variance
MOST_OF_THE_VARIANCE = 0.9
PROBE_ROWS = 128
FEWEST_ROWS = 20  # in fewer, any column may stand out by chance


@dataclass(frozen=True, eq=False)
class Scales:
    """The scales of a view's columns, which show any huge column and where a penalty should start.

    Attributes:
        variances: Each column's variance in the first rows, or in all of a large sparse view.
        median: The median of the variances that are not 0. It is 1 if no column varies.
    """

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
        if self.view.size < FEWEST_ROWS:
            return np.zeros(0, np.intp)
        dominant = max(LARGE**2 * self.median, MOST_OF_THE_VARIANCE * self.variances.sum())
        huge = np.flatnonzero(self.variances > min(HUGE**2 * self.median, dominant))
        return huge[np.argsort(-self.variances[huge])]

    @property
    def mean_eigenvalue(self) -> float:
        """That of the view's scatter, with any huge column counted as an ordinary one."""
        return self.view.size * (float(self._tamed_variances.mean()) or 1)

    @property
    def inflation(self) -> float:
        """The factor by which the huge columns raise the mean eigenvalue."""
        return float(self.variances.sum() / (self._tamed_variances.sum() or 1)) or 1

    def tamed(self) -> View:
        """Return the view with its huge columns centred, and shrunk to the median's scale."""
        if not len(self.huge_columns):
            return self.view
        factors = np.sqrt(self.median / np.where(self._is_oversized, self.variances, self.median))
        shrinking = Affine(np.where(factors < 1, self.view.mean, 0), factors)
        return self.view.remember("tamed", lambda: self.view.then(shrinking))

    @property
    def _tamed_variances(self) -> Vector:
        return np.where(self._is_oversized, self.median, self.variances)

    @property
    def _is_oversized(self) -> Array:
        """Beside a huge column the large ones count too, or the next would take its place."""
        return (self.variances > LARGE**2 * self.median) & bool(len(self.huge_columns))


def _variances(view: View) -> Vector:
    """Return each column's variance, with 0 for what only rounding makes vary."""
    if view.is_large_and_sparse:
        return CentredSparse.from_view(view).squares / view.size
    rows = view[:PROBE_ROWS].astype(np.float64)
    variances = (rows - rows[0]).var(axis=0)
    return np.where(variances > ROUNDING_VARIANCE * rows[0] ** 2, variances, 0)
