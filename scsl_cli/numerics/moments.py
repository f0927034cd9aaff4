"""Centred cross products XᵀZ: summed over row blocks once, then derived wherever possible."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Array, Matrix, Vector, row_blocks
from scsl_cli.common.feedback import track
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.room import require_room
from scsl_cli.numerics.steps import dense
from scsl_cli.numerics.view import Derivation, View

CANCELLED = 1e-13  # of a whole's variance: what subtraction leaves in a fold's constant column

Pair = tuple[View, View]

SPARSE_DENSITY = 0.03
# A narrow view, such as the labels, costs little but its products with wide dense ones.
NARROW_WIDTH, NARROW_SPARSE_DENSITY = 100, 0.2
FULL_COLUMN = 0.9  # a column as dense as this may be far from zero, and would need a shift
PROBE_ROWS = 256
HARMLESS_OFFSET = 4  # standard deviations: unshifted sums then lose about four bits of 53


def scatter(a: View, b: View | None = None) -> Matrix:
    """The centred cross product of two views, or of one with itself. Do not change it."""
    return scatters([(a, a if b is None else b)])[0]


def scatters(pairs: Sequence[Pair]) -> list[Matrix]:
    """The centred cross product of each pair. Those not yet known share one pass over the rows."""
    missing = [pair for pair in dict.fromkeys(pairs) if not _is_known(*pair)]
    if missing:
        for (a, b), product in zip(missing, _found(missing), strict=True):
            a.scatters[b] = product
    return [a.scatters[b] if b in a.scatters else b.scatters[a].T for a, b in pairs]


def sum_moments(views: Sequence[View]) -> None:
    """Find every pair's cross product in one pass, so that `scatter` has each at hand."""
    scatters([(a, b) for index, a in enumerate(views) for b in views[index:]])


def joint_scatter(views: Sequence[View]) -> list[list[Matrix]]:
    """Every pair's cross product, as a grid of blocks."""
    sum_moments(views)
    return [[scatter(a, b) for b in views] for a in views]


def weighted_scatter(a: View, b: View, weights: Vector) -> Matrix:
    """Σᵢ wᵢ (aᵢ - mean)ᵀ(bᵢ - mean), for non-negative weights and the plain means."""
    require_room_for_products([(a, b)])
    mean_a, mean_b = a.mean, b.mean
    roots = np.sqrt(weights, dtype=float)[:, None]

    def product(block: slice) -> Matrix:
        left = (a[block] - mean_a) * roots[block]
        right = left if a is b else (b[block] - mean_b) * roots[block]
        return left.T @ right

    return sum(map_blocks(product, a.blocks), start=np.zeros((a.width, b.width)))


def _is_known(a: View, b: View) -> bool:
    return b in a.scatters or a in b.scatters


def _found(pairs: list[Pair]) -> list[Matrix]:
    views = views_in(pairs)
    if any(_useful_derivation(view) for view in views):
        return _from_bases(pairs)
    if all(view.complement for view in views):
        return _whole_minus_held_out(pairs)
    return summed_products(pairs)


def _useful_derivation(view: View) -> Derivation | None:
    """None unless the moments of the view's base are cheaper than a new pass over its rows."""
    derivation = view.derivation
    if derivation is None or derivation.base.is_wide or derivation.base.is_large_and_sparse:
        return None
    return derivation


def _from_bases(pairs: list[Pair]) -> list[Matrix]:
    def base_of(view: View) -> View:
        derivation = _useful_derivation(view)
        return derivation.base if derivation else view

    def map_columns(product: Matrix, view: View) -> Matrix:
        derivation = _useful_derivation(view)
        return derivation.affine.linear(product) if derivation else product

    of_bases = scatters([(base_of(a), base_of(b)) for a, b in pairs])
    products = []
    for (a, b), product in zip(pairs, of_bases, strict=True):
        right_mapped = map_columns(product, b)
        products.append(map_columns(right_mapped.T, a).T)
    return products


def _whole_minus_held_out(pairs: list[Pair]) -> list[Matrix]:
    views = views_in(pairs)
    whole = {view: view.complement.whole for view in views if view.complement}
    held_out = {view: view.complement.held_out for view in views if view.complement}
    totals = scatters([(whole[a], whole[b]) for a, b in pairs])
    parts = summed_products([(held_out[a], held_out[b]) for a, b in pairs])

    kept_count, held_count = views[0].size, held_out[views[0]].size
    drift = {view: whole[view].mean - held_out[view].mean for view in views}
    for view in views:
        view.known_mean = whole[view].mean + drift[view] * held_count / kept_count
    drift_weight = held_count * (kept_count + held_count) / kept_count

    products: list[Matrix] = []
    for (a, b), total, part in zip(pairs, totals, parts, strict=True):
        product = total - part - np.outer(drift_weight * drift[a], drift[b])
        if a is b:
            is_constant = np.diag(product) <= CANCELLED * np.diag(total)
            product[is_constant] = 0
            product[:, is_constant] = 0
        products.append(product)
    return products


@dataclass(frozen=True, eq=False)
class Reader:
    """Gives blocks of a view less `shift`, a point near the mean that keeps sums from cancelling.

    `dense_width` is how many numbers a row takes up while it is read.
    """

    read: Callable[[slice], Any]
    dense_width: int
    shift: Vector | float = 0.0


def views_in(pairs: Sequence[Pair]) -> list[View]:
    return list(dict.fromkeys(view for pair in pairs for view in pair))


def require_room_for_products(pairs: Sequence[Pair]) -> None:
    """Each product is held as a total, as a block's part, and centred."""
    widths = " and ".join(f"{view.width:,}" for view in views_in(pairs))
    numbers = 3 * sum(a.width * b.width for a, b in pairs)
    require_room(f"summing the covariances of {widths} features", numbers)


def summed_products(pairs: Sequence[Pair]) -> list[Matrix]:
    """The centred cross product of each pair. Each view is also told its mean."""
    require_room_for_products(pairs)
    views = views_in(pairs)
    readers = {view: _reader(view) for view in views}
    size = views[0].size

    def sum_block(block: slice) -> list[Any]:
        rows = {view: reader.read(block) for view, reader in readers.items()}
        ones = np.ones(block.stop - block.start)
        return [ones @ rows[view] for view in views] + [rows[a].T @ rows[b] for a, b in pairs]

    sums = [np.zeros(view.width) for view in views]
    products: list[Matrix] = [np.zeros((a.width, b.width)) for a, b in pairs]
    blocks = row_blocks(size, sum(reader.dense_width for reader in readers.values()))
    for parts in track(map_blocks(sum_block, blocks), "moments", len(blocks)):
        for total, part in zip([*sums, *products], parts, strict=True):
            total += dense(part)

    drift = {view: total / size for view, total in zip(views, sums, strict=True)}
    for view, reader in readers.items():
        view.known_mean = reader.shift + drift[view]
    for (a, b), product in zip(pairs, products, strict=True):
        product -= np.outer(size * drift[a], drift[b])
    return products


def _reader(view: View) -> Reader:
    matrix = view.as_sparse()
    if matrix is not None:
        densities = np.bincount(matrix.indices, minlength=view.width) / view.size
        if _is_sparse_enough(densities):
            return Reader(matrix.__getitem__, dense_width=0)

    probe = view[:PROBE_ROWS]
    if _is_sparse_enough((probe != 0).mean(axis=0)):
        return Reader(lambda block: _made_sparse(view[block]), view.width)
    mean, deviation = probe.mean(axis=0, dtype=float), probe.std(axis=0, dtype=float)
    if (np.abs(mean) <= HARMLESS_OFFSET * deviation).all():
        return Reader(lambda block: np.asarray(view[block], np.float64), view.width)
    return Reader(lambda block: view[block] - mean, view.width, shift=mean)


def _is_sparse_enough(densities: Vector) -> bool:
    limit = NARROW_SPARSE_DENSITY if len(densities) <= NARROW_WIDTH else SPARSE_DENSITY
    return bool(densities.mean() < limit and densities.max() < FULL_COLUMN)


def _made_sparse(rows: Array) -> sparse.csr_array:
    places = np.flatnonzero(rows != 0)  # several times as fast as SciPy's own conversion
    coordinates = np.divmod(places, rows.shape[1])
    return sparse.csr_array((rows[coordinates].astype(np.float64), coordinates), shape=rows.shape)
