"""One view of the training items, which avoids reading its rows twice for the same statistic.

A `View` is raw rows, which may stay on disk, and a chain of steps: first the preprocessing, then
whatever a method has fitted. It computes a block of its transformed rows when one is
asked for. `then` and `project` return a new view with one more step, so a method fits by extending
the views that it was given, and the chains of those that it returns are the model.

Most methods need only the views' means and scatters S(X, Z) = (X − mean)ᵀ(Z − mean), and nearly all
their time goes into the pass over the rows that sums them. So a view remembers its moments, and how
it was made from other views. `moments.scatter` then replaces a pass by one of two identities.

**An affine map** (`Derivation`). For X′ = (X − s)W + o and Z′ = (Z − t)V + p,

    S(X′, Z′) = Wᵀ S(X, Z) V,    mean(X′) = (mean(X) − s)W + o.

So `standardize`, `pca` and a method's own projections need no new pass.

**A fold** (`Complement`). Take h held-out rows from a whole of n, which leaves k = n − h. With d(X)
the mean of the whole less that of the held-out rows,

    S(fold) = S(whole) − S(held out) − (nh / k) d(X)ᵀ d(Z),
    mean(fold) = mean(whole) + (h / k) d(X).

So all the folds of a cross-validation cost two passes: one for the whole, and one for their
held-out rows together.

Few rows that cost much to transform, such as a wide view's principal components, can be `held`. The
view then counts as derived from a copy in memory, which serves its rows and its moments.

Views are compared by identity, and a view finds only the moments that were summed for that very
object. That is why a step that several fits repeat goes through `remember`.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Array, Indices, Matrix, Selected, Vector, row_blocks, take
from scsl_cli.common.memory import require_memory
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.linalg import FEWER_FEATURES
from scsl_cli.numerics.steps import Affine, Mapped, SignedRoot, Step, UnitLength, extended

T = TypeVar("T")

LARGEST_DENSE_SOLVE = 25_000_000  # numbers in XᵀX, or in the rows of a wide view


@dataclass(frozen=True, eq=False)
class Derivation:
    """Records that a view is `affine` applied to the rows of `base`."""

    base: "View"
    affine: Affine


@dataclass(frozen=True, eq=False)
class Complement:
    """Records that a view holds the rows of `whole` that are not in `held_out`."""

    whole: "View"
    held_out: "View"


@dataclass(eq=False)
class View(Mapped):
    """Training rows after a chain of steps, with the statistics that are known of them.

    Attributes:
        derivation: Set if the last step is affine. Its base never ends in an affine step itself.
        complement: Set for a fold, until a step is added that was fitted on the fold.
        known_mean: The mean row, once it has been found. Any pass over the rows may set it.
        scatters: The scatter with each other view, as `moments` found it. The keys are weak, so
            that a discarded view takes its products with it.
    """

    derivation: Derivation | None = None
    complement: Complement | None = None
    known_mean: Vector | None = None
    scatters: "WeakKeyDictionary[View, Matrix]" = field(default_factory=WeakKeyDictionary)
    _remembered: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """The number of rows."""
        return self.raw.shape[0]

    @cached_property
    def width(self) -> int:
        """The number of features after the last step."""
        return self.shape[1]

    @property
    def is_wide(self) -> bool:
        """Whether features outnumber items, so that XXᵀ is smaller than XᵀX."""
        return self.width > self.size

    @cached_property
    def is_large_and_sparse(self) -> bool:
        """Whether it is better solved by products with its sparse rows than by its moments."""
        if self.width * min(self.width, self.size) <= LARGEST_DENSE_SOLVE:
            return False
        return self.sparse_up_to_shift() is not None

    @property
    def blocks(self) -> list[slice]:
        """Slices of the rows, each small enough to hold in memory."""
        return row_blocks(self.size, max(self.width, self.raw.shape[1]))

    @property
    def affine(self) -> Affine:
        """The last step, of a view that ends in an affine map."""
        assert isinstance(self.steps[-1], Affine)
        return self.steps[-1]

    @property
    def mean(self) -> Vector:
        """The mean row, which is derived or summed on first use."""
        if self.known_mean is None:
            self.known_mean = self._find_mean()
        return self.known_mean

    def read(self, start: int, stop: int) -> Array:
        if self._from_memory is not None:
            return self._from_memory.read(start, stop)
        return super().read(start, stop)

    def held(self, rows: Matrix) -> "View":
        """Return this view, to be read from `rows`: all its transformed rows, in memory."""
        unchanged = Affine(np.zeros(rows.shape[1]), np.ones(rows.shape[1]))
        return View(self.raw, self.steps, Derivation(View(rows), unchanged))

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, calling it only the first time that this view is given `key`."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]

    def then(self, step: Step) -> "View":
        """Return this view after one more step."""
        if isinstance(step, Affine):
            return self._then_affine(step)
        if isinstance(step, UnitLength | SignedRoot):
            return self.remember(step, lambda: self._then_unfitted(step))
        return View(self.raw, extended(self.steps, step))

    def project(self, weights: Matrix) -> "View":
        """Return this view centred, then times `weights`: a matrix, or a factor a column."""
        return self.then(Affine(self.mean, weights))

    def without(self, held_out: Indices) -> "View":
        """Return the fold that lacks the rows at these indices."""
        is_held_out = np.zeros(self.size, bool)
        is_held_out[held_out] = True
        if not is_held_out.any():
            return self
        held_view = View(Selected(self.raw, np.flatnonzero(is_held_out)), self.steps)
        other_rows = Selected(self.raw, np.flatnonzero(~is_held_out))
        return View(other_rows, self.steps, complement=Complement(self, held_view))

    def sample(self, indices: Indices) -> Matrix:
        """Return the rows at these indices, which may repeat and come in any order."""
        require_rows(len(indices), max(self.width, self.raw.shape[1]))
        source = self if self._from_memory is None else self._from_memory
        rows = take(source.raw, np.asarray(indices, np.intp))
        return np.asarray(source.apply(rows), dtype=np.float64)

    def centred(self, dtype: type = np.float64) -> Matrix:
        """Return all rows less their mean, in memory, for a method that needs more than moments."""
        require_rows(self.size, self.width, dtype)
        mean = self.mean
        rows: Matrix = np.empty((self.size, self.width), dtype)

        def fill(block: slice) -> None:
            np.subtract(self[block], mean, out=rows[block])

        for _ in map_blocks(fill, self.blocks):
            pass
        return rows

    def sparse_up_to_shift(self) -> sparse.csr_array | None:
        """Return sparse rows that differ from the view's by one vector, or None if there are none.

        A sparse view has them even after `standardize`, whose centring makes its own rows dense.
        """
        if self.derivation is None:
            return self.as_sparse()
        base, scales = self.derivation.base, self.derivation.affine.weights
        rows = base.as_sparse() if scales.ndim == 1 else None
        return None if rows is None else rows @ sparse.diags_array(scales, format="csr")

    @cached_property
    def _from_memory(self) -> Mapped | None:
        """The same rows, if they are one affine map away from an array in memory."""
        if self.derivation is None or self.derivation.base.steps:
            return None
        rows = self.derivation.base.raw
        return Mapped(rows, (self.derivation.affine,)) if isinstance(rows, np.ndarray) else None

    def _then_affine(self, step: Affine) -> "View":
        steps = extended(self.steps, step)
        if self.derivation is None:
            return View(self.raw, steps, Derivation(self, step))
        combined = self.derivation.affine.followed_by(step)
        return View(self.raw, steps, Derivation(self.derivation.base, combined))

    def _then_unfitted(self, step: Step) -> "View":
        """Add a step that has nothing to fit, under which a fold stays the rest of its whole."""
        steps = extended(self.steps, step)
        if self.complement is None:
            return View(self.raw, steps)
        whole, held_out = self.complement.whole.then(step), self.complement.held_out.then(step)
        return View(self.raw, steps, complement=Complement(whole, held_out))

    def _find_mean(self) -> Vector:
        if self.derivation is not None:
            return self.derivation.affine(self.derivation.base.mean)
        matrix = self.as_sparse()
        if matrix is not None:
            return matrix.sum(axis=0) / self.size
        anchor = self[:1].astype(np.float64)  # so that a constant column's mean is exact
        sums = map_blocks(lambda block: (self[block] - anchor).sum(axis=0), self.blocks)
        return anchor[0] + sum(sums) / self.size


def require_rows(count: int, width: int, dtype: type = np.float64) -> None:
    """Refuse to hold more rows than fit in the memory."""
    size = count * width * np.dtype(dtype).itemsize
    require_memory(f"holding {count:,} × {width:,} features", size, FEWER_FEATURES)
