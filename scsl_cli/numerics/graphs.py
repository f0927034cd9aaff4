"""Sparse neighbour graphs of one view, from float32 distances taken in row blocks.

`heaps` is imported on use: loading numba would delay every method that shares a file with one that
builds a graph.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement
from typing import TypeVar

import numpy as np
from scipy import linalg, sparse

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix, Selected, indices_in, row_blocks
from scsl_cli.common.feedback import track
from scsl_cli.common.labels import LabelSets, Relevance
from scsl_cli.common.memory import require_memory
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.moments import require_scatters
from scsl_cli.numerics.span import in_span
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

T = TypeVar("T")
Nearest = tuple[Matrix, Indices]
"""For each item, its squared distances to its nearest items, and those items."""

BYTES_AN_EDGE = 80  # its ends and weight, in both directions, and their copies while sorted


@dataclass(frozen=True, eq=False)
class ClosestPairs:
    """For each label, the squared distances of some pairs, and their ids: row × n + column."""

    distances: Matrix
    ids: Indices

    def merged(self, other: "ClosestPairs", count: int) -> "ClosestPairs":
        """Return, for each label, the `count` closest of these pairs and the other's."""
        distances = np.hstack([self.distances, other.distances])
        ids = np.hstack([self.ids, other.ids])
        best = np.argsort(distances, axis=1, kind="stable")[:, :count]
        return ClosestPairs(
            np.take_along_axis(distances, best, 1), np.take_along_axis(ids, best, 1)
        )


def gaussian_graph(view: View, neighbors: int) -> sparse.csr_array:
    """Return the symmetric graph of nearest neighbours, with weights exp(-d² / mean d²)."""
    count = min(neighbors, view.size - 1)
    require_graph(view.size, count)
    distances, ends = _from_the_whole(view, count) or _nearest_items(view, count)[0]
    squared = distances.astype(np.float64).clip(min=0)
    starts = np.repeat(np.arange(view.size), count)
    bandwidth = squared.mean() if squared.any() else 1
    return _symmetric(view.size, starts, ends.ravel(), np.exp(-squared / bandwidth).ravel())


def _nearest_items(view: View, count: int) -> tuple[Nearest, Nearest]:
    """Return each item's `count` nearest and, to serve the folds, twice as many.

    The first are not cut from the second, as a heap's size decides which of equals it keeps.
    """

    def search() -> tuple[Nearest, Nearest]:
        from scsl_cli.numerics.heaps import empty_heaps, keep_nearest_of_both

        rows = view.centred(np.float32)
        squares = np.einsum("ij,ij->i", rows, rows)
        found = empty_heaps(view.size, count), empty_heaps(view.size, min(2 * count, view.size - 1))
        tiles = list(combinations_with_replacement(row_blocks(view.size), 2))
        for these, those in track(tiles, "neighbours", len(tiles)):
            products = (-2 * rows[these]) @ rows[those].T
            for heaps in found:
                keep_nearest_of_both(products, squares, these.start, those.start, *heaps)
        return found

    return view.remember(("nearest", count), search)


def _from_the_whole(fold: View, count: int) -> Nearest | None:
    """Return a fold's nearest from the whole's, unless too many of an item's are held out."""
    if fold.complement is None:
        return None
    assert isinstance(fold.raw, Selected)
    kept = fold.raw.indices
    distances, ends = _nearest_items(fold.complement.whole, count)[1]
    distances, ends = distances[kept], indices_in(kept, ends[kept])
    first = np.lexsort([ends, distances, ends < 0])[:, :count]
    ends = np.take_along_axis(ends, first, 1)
    return None if (ends < 0).any() else (np.take_along_axis(distances, first, 1), ends)


def margin_graphs(
    view: View, labels: Labels, neighbors: int, pairs: int
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the intrinsic and the penalty graph of marginal Fisher analysis, both of 0/1.

    The intrinsic one joins each item to its nearest that share a label. The penalty one holds, for
    each label, its closest pairs with an item that shares none.
    """
    from scsl_cli.numerics.heaps import empty_heaps, keep_closest_pairs

    size, label_count = labels.shape
    neighbors, pairs = min(neighbors, size - 1), min(pairs, size * size)
    require_graph(size, neighbors)
    subject = f"keeping {pairs:,} pairs for each of {label_count:,} labels"
    require_memory(subject, BYTES_AN_EDGE * label_count * pairs, "Lower pairs.")
    groups = LabelSets.from_labels(labels)

    def search(block: slice, distances: Matrix) -> tuple[Indices, ClosestPairs]:
        shares = Relevance("any").holds(labels[block], groups.sets).take(groups.set_of_item, axis=1)
        heaps = empty_heaps(label_count, pairs)
        keep_closest_pairs(distances, ~shares, labels[block], block.start, *heaps)
        np.putmask(distances, ~shares, np.inf)
        squared, columns = _nearest(distances, neighbors)
        is_found = np.isfinite(squared)
        rows = block.start + np.nonzero(is_found)[0]
        return np.stack([rows, columns[is_found]]), ClosestPairs(*heaps)

    edges = []
    closest = ClosestPairs(*empty_heaps(label_count, 0))
    for block_edges, block_closest in _map_distances(view, search):
        edges.append(block_edges)
        closest = closest.merged(block_closest, pairs)

    starts, ends = np.hstack(edges)
    intrinsic = _symmetric(size, starts, ends, np.ones(len(starts)))
    penalty_ids = np.unique(closest.ids[np.isfinite(closest.distances)])
    starts, ends = np.divmod(penalty_ids, size)
    return intrinsic, _symmetric(size, starts, ends, np.ones(len(starts)))


def laplacian_form(view: View, graph: sparse.csr_array) -> Matrix:
    """Return XᵀLX, for the graph's Laplacian L = diag(degrees) - graph."""
    require_scatters([(view, view)])
    rows = view.centred()
    laplacian = sparse.csr_array(sparse.diags_array(graph.sum(axis=1)) - graph)
    parts = map_blocks(lambda block: rows[block].T @ (laplacian[block] @ rows), view.blocks)
    form = sum(parts, start=np.zeros((view.width, view.width)))
    return (form + form.T) / 2


def smoothness_form(data: TrainingSet, neighbors: int) -> Matrix:
    """Return the block-diagonal matrix of each view's XᵀLX under its own Gaussian graph.

    X is the view `in_span`.
    """

    def form(view: View) -> Matrix:
        return laplacian_form(in_span(view), gaussian_graph(view, neighbors))

    key = ("smoothness", neighbors)
    return linalg.block_diag(*(view.remember(key, partial(form, view)) for view in data.views))


def require_graph(size: int, neighbors: int) -> None:
    """Refuse a graph of nearest neighbours that would not fit in the memory."""
    subject = f"a graph of {neighbors:,} neighbours for each of {size:,} items"
    require_memory(subject, BYTES_AN_EDGE * size * neighbors, "Lower neighbors.")


def _map_distances(view: View, use: Callable[[slice, Matrix], T]) -> Iterator[T]:
    """Hand `use` each block's squared distances to all items; an item's own is infinite."""
    rows = view.centred(np.float32)
    squares = np.einsum("ij,ij->i", rows, rows)

    def measure(block: slice) -> T:
        distances = (-2 * rows[block]) @ rows.T
        distances += squares
        distances += squares[block, None]
        np.fill_diagonal(distances[:, block], np.inf)
        return use(block, distances)

    blocks = row_blocks(view.size, view.size // 6)  # tall enough to keep BLAS near its peak
    return track(map_blocks(measure, blocks), "neighbours", len(blocks))


def _nearest(distances: Matrix, count: int) -> tuple[Matrix, Indices]:
    """Return the `count` smallest distances of each row, in no order, and their columns."""
    from scsl_cli.numerics.heaps import empty_heaps, keep_nearest

    heaps = empty_heaps(len(distances), count)
    keep_nearest(distances, *heaps)
    return heaps


def _symmetric(size: int, starts: Indices, ends: Indices, weights: Array) -> sparse.csr_array:
    """Return the graph that has each of these edges in both directions."""
    directed = sparse.csr_array((weights, (starts, ends)), shape=(size, size))
    return directed.maximum(directed.T)
