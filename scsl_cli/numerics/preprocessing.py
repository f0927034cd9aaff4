"""The preprocessing steps of a config, fitted on a view's training rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from scsl_cli.common.arrays import BLOCK_VALUES, Matrix, Vector
from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.centred_sparse import CentredSparse
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.steps import SignedRoot, UnitLength
from scsl_cli.numerics.view import View

PLAIN_STEPS = ("l2", "sqrt", "standardize")


@dataclass(frozen=True)
class Preprocessing:
    """One entry of a config's `preprocess`, before it is fitted."""

    name: str
    size: float = 0  # pca: a float is a share of the variance, an int a number of components

    @classmethod
    def parse(cls, step: object) -> "Preprocessing":
        """Read a step as a config writes it: a name, or `{pca: SIZE}`."""
        if isinstance(step, dict) and [str(key).lower() for key in step] == ["pca"]:
            return cls("pca", _pca_size(str(*step.values())))
        name = str(step).lower()
        if name == "pca":
            return cls("pca", 0.95)
        if name not in PLAIN_STEPS:
            hint = suggestion(name, [*PLAIN_STEPS, "pca"])
            raise InputError(f"{step} is not a preprocessing step. {hint}")
        return cls(name)

    def as_written(self) -> str | dict[str, float]:
        """Return the step as a config writes it."""
        return {self.name: self.size} if self.size else self.name

    def fit(self, view: View) -> View:
        """Return the view after this step, which is fitted on its rows."""
        if self.name == "l2":
            return view.then(UnitLength())
        if self.name == "sqrt":
            return view.then(SignedRoot())
        if not view.size:
            raise InputError(
                f"{self.name} is fitted on training rows, and there are none. "
                "Remove it from preprocess, or give a training split."
            )
        if self.name == "standardize":
            return standardized(view)
        return view.remember(repr(self), lambda: _principal_components(view, self.size))


def preprocessed(view: View, steps: Sequence[Preprocessing]) -> View:
    """Return the view after each of these steps in turn."""
    for step in steps:
        view = step.fit(view)
    return view


def standardized(view: View) -> View:
    """Return the view at zero mean and unit variance. A constant column is only centred."""

    def compute() -> View:
        deviations = _deviations(view)
        varies = deviations > 1e-12 * np.abs(view.sample(np.array([0]))[0])
        return view.project(1 / np.where(varies, deviations, 1))

    return view.remember("standardize", compute)


def _deviations(view: View) -> Vector:
    """Return each column's standard deviation.

    It is summed from the rows, since a fold's moments are differences and blur a small variance.
    """
    if view.is_large_and_sparse:
        return np.sqrt(CentredSparse.from_view(view).squares / view.size)
    anchor = view[:1].astype(np.float64)

    def sums_and_squares(block: slice) -> Matrix:
        rows = view[block] - anchor
        return np.stack([rows.sum(axis=0), np.einsum("ij,ij->j", rows, rows)])

    totals = sum(map_blocks(sums_and_squares, view.blocks), start=np.zeros((2, view.width)))
    mean, mean_square = totals / view.size
    return np.sqrt(np.maximum(mean_square - mean**2, 0))


def _principal_components(view: View, size: float) -> View:
    if isinstance(size, int) and view.is_large_and_sparse:
        return view.project(CentredSparse.from_view(view).leading_axes(size))
    variances, axes = principal_axes(view)
    if isinstance(size, float):
        size = np.searchsorted(np.cumsum(variances), size * variances.sum()) + 1
    variances, components = variances[: int(size)], view.project(axes[:, : int(size)])
    if view.is_wide or view.size * components.width <= BLOCK_VALUES:
        components = components.held(components.centred())
    components.remember("axes", lambda: (variances, np.eye(len(variances))))
    return components


def _pca_size(text: str) -> float:
    if text.isdecimal() and int(text) > 0:
        return int(text)
    with suppress(ValueError):
        if 0 < float(text) <= 1:
            return float(text)
    raise InputError(
        f"pca: {text} is neither a share of the variance, such as 0.95, nor a number of components."
    )
