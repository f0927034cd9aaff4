"""Scatters, the centred cross products XᵀZ of views.

Each is summed over blocks of rows once, and then derived wherever one of the two identities in
`view` allows it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Matrix, Vector, row_blocks
from scsl_cli.common.feedback import track
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.linalg import require_matrix
from scsl_cli.numerics.steps import dense, is_sparse_enough
from scsl_cli.numerics.view import Derivation, View

Pair = tuple[View, View]

CANCELLED = 1e-13  # of a whole's variance: what subtraction leaves in a fold's constant column

PROBE_ROWS = 256
HARMLESS_OFFSET = 4  # standard deviations: unshifted sums then lose about four bits of 53


def scatter(a: View, b: View | None = None) -> Matrix:
    """Return the centred cross product of two views, or of one with itself. Do not change it."""
    return scatters([(a, a if b is None else b)])[0]


def scatters(pairs: Sequence[Pair]) -> list[Matrix]:
    """Return the centred cross product of each pair. Those not yet known share one pass."""
    missing = [(a, b) for a, b in dict.fromkeys(pairs) if not (b in a.scatters or a in b.scatters)]
    if missing:
        for (a, b), product in zip(missing, _compute(missing), strict=True):
            a.scatters[b] = product
    return [a.scatters[b] if b in a.scatters else b.scatters[a].T for a, b in pairs]


def sum_moments(views: Sequence[View]) -> None:
    """Find every pair's cross product in one pass, so that `scatter` has each at hand."""
    scatters([(a, b) for index, a in enumerate(views) for b in views[index:]])


def joint_scatter(views: Sequence[View]) -> list[list[Matrix]]:
    """Return every pair's cross product, as the blocks of one matrix for `numpy.block`."""
    require_joint_scatter(views)
    sum_moments(views)
    return [[scatter(a, b) for b in views] for a in views]


def weighted_scatters(pairs: Sequence[Pair], weights: Vector) -> list[Matrix]:
    """Return each pair's Σᵢ wᵢ (aᵢ - mean)ᵀ(bᵢ - mean), about the unweighted means, in one pass.

    The weights are not negative.
    """
    if any(map(useful_derivation, _views_in(pairs))):
        return _from_bases(pairs, lambda of_bases: weighted_scatters(of_bases, weights))
    readers, sums, products = _shifted_sums(pairs, weights)
    drift = {view: view.mean - reader.shift for view, reader in readers.items()}
    for (a, b), product in zip(pairs, products, strict=True):
        product -= np.outer(sums[a], drift[b])
        product -= np.outer(drift[a], sums[b] - weights.sum() * drift[b])
    return products


def require_scatters(pairs: Sequence[Pair]) -> None:
    """Refuse cross products of these pairs of views that would not fit in the memory."""
    widths = " and ".join(f"{view.width:,}" for view in _views_in(pairs))
    entries = sum(a.width * b.width for a, b in pairs)
    require_matrix(f"summing the covariances of {widths} features", entries)


def require_joint_scatter(views: Sequence[View], count: int = 1) -> None:
    """Refuse `count` matrices, square in the views' total width, that would not fit in memory."""
    widths = " + ".join(f"{view.width:,}" for view in views)
    entries = count * sum(view.width for view in views) ** 2
    require_matrix(f"the joint covariance of {widths} features", entries)


def _compute(pairs: list[Pair]) -> list[Matrix]:
    """Return each pair's cross product by the cheapest route: either identity, or a pass."""
    views = _views_in(pairs)
    if any(useful_derivation(view) for view in views):
        return _from_bases(pairs, scatters)
    if all(view.complement for view in views):
        return _whole_minus_held_out(pairs)
    return _sum_over_rows(pairs)


def useful_derivation(view: View) -> Derivation | None:
    """Return the view's derivation, unless its base's moments cost more than a new pass."""
    derivation = view.derivation
    if derivation is None or derivation.base.is_wide or derivation.base.is_large_and_sparse:
        return None
    return derivation


def _from_bases(
    pairs: Sequence[Pair], find: Callable[[Sequence[Pair]], list[Matrix]]
) -> list[Matrix]:
    """Apply the identity for affine maps: S(XW, ZV) = Wᵀ S(X, Z) V. `find` gives each S(X, Z)."""

    def base_of(view: View) -> View:
        derivation = useful_derivation(view)
        return derivation.base if derivation else view

    def map_columns(product: Matrix, view: View) -> Matrix:
        derivation = useful_derivation(view)
        return derivation.affine.linear(product) if derivation else product

    of_bases = find([(base_of(a), base_of(b)) for a, b in pairs])
    products = []
    for (a, b), product in zip(pairs, of_bases, strict=True):
        right_mapped = map_columns(product, b)
        products.append(map_columns(right_mapped.T, a).T)
    return products


def _whole_minus_held_out(pairs: list[Pair]) -> list[Matrix]:
    """Apply the identity for folds, and set each fold's mean."""
    views = _views_in(pairs)
    whole = {view: view.complement.whole for view in views if view.complement}
    held_out = {view: view.complement.held_out for view in views if view.complement}
    totals = scatters([(whole[a], whole[b]) for a, b in pairs])
    parts = _sum_over_rows([(held_out[a], held_out[b]) for a, b in pairs])

    fold_count, held_count = views[0].size, held_out[views[0]].size
    drift = {view: whole[view].mean - held_out[view].mean for view in views}
    for view in views:
        view.known_mean = whole[view].mean + drift[view] * held_count / fold_count
    drift_weight = held_count * (fold_count + held_count) / fold_count

    products: list[Matrix] = []
    for (a, b), total, part in zip(pairs, totals, parts, strict=True):
        product = total - part - np.outer(drift_weight * drift[a], drift[b])
        if a is b:
            is_constant = np.diag(product) <= CANCELLED * np.diag(total)
            product[is_constant] = 0
            product[:, is_constant] = 0
        products.append(product)
    return products


def _sum_over_rows(pairs: Sequence[Pair]) -> list[Matrix]:
    """Sum each pair's centred cross product in one pass over the rows, and set each view's mean."""
    size = pairs[0][0].size
    readers, sums, products = _shifted_sums(pairs)
    drift = {view: total / size for view, total in sums.items()}
    for view, reader in readers.items():
        view.known_mean = reader.shift + drift[view]
    for (a, b), product in zip(pairs, products, strict=True):
        product -= np.outer(size * drift[a], drift[b])
    return products


def _shifted_sums(
    pairs: Sequence[Pair], weights: Vector | None = None
) -> tuple[dict[View, "BlockReader"], dict[View, Vector], list[Matrix]]:
    """Return the views' readers, and the weighted sums of their rows and the pairs' products."""
    require_scatters(pairs)
    views = _views_in(pairs)
    readers = {view: block_reader(view) for view in views}

    def sum_block(block: slice) -> list[Any]:
        rows = {view: reader.read(block) for view, reader in readers.items()}
        roots = np.ones(block.stop - block.start)
        if weights is not None:
            roots = np.sqrt(weights[block], dtype=float)
            rows = {view: sparse.diags_array(roots) @ own for view, own in rows.items()}
        return [roots @ rows[view] for view in views] + [rows[a].T @ rows[b] for a, b in pairs]

    sums = [np.zeros(view.width) for view in views]
    products: list[Matrix] = [np.zeros((a.width, b.width)) for a, b in pairs]
    blocks = row_blocks(views[0].size, sum(reader.dense_width for reader in readers.values()))
    for parts in track(map_blocks(sum_block, blocks), "moments", len(blocks)):
        for total, part in zip([*sums, *products], parts, strict=True):
            total += dense(part)
    return readers, dict(zip(views, sums, strict=True)), products


@dataclass(frozen=True, eq=False)
class BlockReader:
    """The way in which a pass reads one view.

    Attributes:
        read: Returns a block of rows less `shift`, dense or sparse.
        dense_width: How many numbers a row takes up while it is read.
        shift: A point near the mean, which keeps the sums from cancelling.
    """

    read: Callable[[slice], Any]
    dense_width: int
    shift: Vector | float = 0.0


def block_reader(view: View) -> BlockReader:
    """Choose the quickest way to read a view that loses no precision, from its first rows."""
    matrix = view.as_sparse()
    if matrix is not None:
        densities = np.bincount(matrix.indices, minlength=view.width) / view.size
        if is_sparse_enough(densities):
            return BlockReader(matrix.__getitem__, dense_width=0)

    probe = view[:PROBE_ROWS]
    if is_sparse_enough((probe != 0).mean(axis=0)):
        return BlockReader(view.sparse_block, view.width)
    mean, deviation = probe.mean(axis=0, dtype=float), probe.std(axis=0, dtype=float)
    if (np.abs(mean) <= HARMLESS_OFFSET * deviation).all():
        return BlockReader(lambda block: np.asarray(view[block], np.float64), view.width)
    return BlockReader(lambda block: view[block] - mean, view.width, shift=mean)


def _views_in(pairs: Sequence[Pair]) -> list[View]:
    return list(dict.fromkeys(view for pair in pairs for view in pair))
