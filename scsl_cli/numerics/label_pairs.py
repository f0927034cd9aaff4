"""Moments over all cross-view pairs of items, each weighted by a function of its two label sets.

A table of weights would grow as the square of the number of sets. But by Newton's forward formula,
a weight f(s) on s shared labels is Σₖ Δᵏf(0) × (the number of shared subsets of k labels). So sets
with few labels meet, exactly, through their subsets, at a cost that grows only as their number.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix, Vector, row_blocks
from scsl_cli.common.labels import LabelSets, label_counts
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.linalg import require_matrix
from scsl_cli.numerics.moments import (
    block_reader,
    require_scatters,
    useful_derivation,
    weighted_scatters,
)
from scsl_cli.numerics.steps import dense
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

# From the number of labels that two sets share and that each has. It must be symmetric.
SetWeights = Callable[[Matrix, Matrix, Matrix], Array]

WEIGHTS_A_SUBSET = 16  # a subset costs about as much as this many entries of the table
MOST_SUBSETS = 20_000_000
MOST_LABELS_EXPANDED = 12  # the alternating sums lose up to 3¹² times the rounding
COLUMNS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class PairMoments:
    """The moments of views A and B under pair weights S.

    Attributes:
        first: Aᵀ diag(row sums of S) A.
        cross: AᵀSB.
        second: Bᵀ diag(column sums of S) B.
        total: The sum of S.
    """

    first: Matrix
    cross: Matrix
    second: Matrix
    total: float

    def distance_form(self) -> Matrix:
        """Return M with Σᵢⱼ Sᵢⱼ ‖aᵢU_a - bⱼU_b‖² = tr(UᵀMU), for U_a stacked on U_b."""
        return np.block([[self.first, -self.cross], [-self.cross.T, self.second]])


def pair_moments(data: TrainingSet, weigh: SetWeights) -> PairMoments:
    """Return two views' moments under these pair weights.

    Items with one label set are summed first, so nothing is n × n.
    """
    a, b = data.views
    require_scatters([(a, a), (a, b), (b, b)])
    groups = data.label_sets
    subject = f"summing {a.width:,} and {b.width:,} features over {len(groups.sets):,} label sets"
    require_matrix(subject, len(groups.sets) * max(a.width, b.width))
    sums_a, sums_b = data.shared(
        "group sums", (), lambda: (_group_sums(a, groups), _group_sums(b, groups))
    )

    narrower = sums_a if a.width < b.width else sums_b
    weighted = weighted_sums(groups.sets, weigh, np.column_stack([narrower, groups.counts]))
    weighted_narrower, set_degrees = weighted[:, :-1], weighted[:, -1]
    cross = weighted_narrower.T @ sums_b if narrower is sums_a else sums_a.T @ weighted_narrower

    degrees = np.maximum(set_degrees, 0)[groups.set_of_item]
    first, second = weighted_scatters([(a, a), (b, b)], degrees)
    return PairMoments(first, cross, second, float(degrees.sum()))


def shared_label_pairs(data: TrainingSet) -> PairMoments:
    """Return two views' moments over the pairs of items that share a label."""
    return data.shared("shared label", (), lambda: pair_moments(data, _shares_a_label))


def _shares_a_label(shared: Matrix, left: Matrix, right: Matrix) -> Array:
    return shared > 0


def _group_sums(view: View, groups: LabelSets) -> Matrix:
    """Return the sum of each label set's centred rows."""
    if derivation := useful_derivation(view):  # the sums are fewer than the rows
        return derivation.affine.linear(_group_sums(derivation.base, groups))
    reader = block_reader(view)

    def sum_block(block: slice) -> tuple[Array, Matrix]:
        present, group = np.unique(groups.set_of_item[block], return_inverse=True)
        members = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
        return present, dense(members @ reader.read(block))

    sums = np.outer(groups.counts, reader.shift - view.mean)
    for present, part in map_blocks(sum_block, view.blocks):
        sums[present] += part
    return sums


@dataclass(frozen=True, eq=False)
class Subsets:
    """Subsets of one size, once for each set that holds them. Equal subsets have one number."""

    holders: Indices
    numbers: Indices


def weighted_sums(sets: Labels, weigh: SetWeights, values: Matrix) -> Matrix:
    """Return K @ values, where K holds the weight of each set with each, itself included.

    Small sets meet through their subsets, and larger ones through blocks of K itself.
    """
    sizes = sets.sum(axis=1, dtype=np.intp)
    is_small = sizes <= largest_size_to_expand(sizes)
    small, large = np.flatnonzero(is_small), np.flatnonzero(~is_small)
    sums = np.zeros(values.shape)
    if len(small):
        sums[small] = _sums_through_subsets(sets[small], weigh, values[small])
    if not len(large):
        return sums
    for block in row_blocks(len(large), len(sets)):
        rows = large[block]
        table = weigh(*label_counts(sets[rows], sets, np.float64)).astype(np.float64, copy=False)
        sums[rows] = table @ values
        sums[small] += table[:, small].T @ values[rows]
    return sums


def largest_size_to_expand(sizes: Indices, weights_a_subset: int = WEIGHTS_A_SUBSET) -> int:
    """Return the most labels that a set may have for its subsets to cost less than its weights."""
    subsets_a_set = 2 ** np.arange(MOST_LABELS_EXPANDED + 1)
    set_counts = np.bincount(sizes, minlength=len(subsets_a_set))[: len(subsets_a_set)]
    is_cheaper = weights_a_subset * subsets_a_set <= len(sizes)
    fits = np.cumsum(set_counts * subsets_a_set) <= MOST_SUBSETS
    return int((is_cheaper & fits).sum()) - 1


def _sums_through_subsets(sets: Labels, weigh: SetWeights, values: Matrix) -> Matrix:
    """Return `weighted_sums` by Newton's forward formula, one size of subset at a time."""
    sizes = sets.sum(axis=1, dtype=np.intp)
    counts = np.arange(sizes.max() + 1.0)
    shared, left, right = np.meshgrid(counts, counts, counts, indexing="ij")
    possible = np.minimum(shared, np.minimum(left, right))
    differences = weigh(possible, left, right).astype(np.float64)

    sums = np.zeros(values.shape)
    # Subsets that only one set holds are left out, so its weight with itself is completed last.
    own_weights: Vector = differences[sizes, sizes, sizes]
    for subsets in shared_subsets(sets):
        coefficients = differences[0]
        _add_sums(sums, subsets, sizes, coefficients, values)
        subset_counts = np.bincount(subsets.holders, minlength=len(sets))
        own_weights -= subset_counts * coefficients[sizes, sizes]
        differences = np.diff(differences, axis=0)
    return sums + own_weights[:, None] * values


def shared_subsets(sets: Labels) -> Iterator[Subsets]:
    """Yield the empty subset, and then those of 1, 2, ... labels that two or more sets hold."""
    listed = sparse.csr_array(sets)
    holders = np.arange(len(sets))
    numbers = np.zeros(len(sets), np.intp)
    next_entries = listed.indptr[:-1].astype(np.intp)  # in `listed`, after the subset's last label
    while len(holders):
        yield Subsets(holders, numbers)
        # Each subset grows by each of its holder's later labels.
        choice_counts = listed.indptr[holders + 1] - next_entries
        parents = np.repeat(np.arange(len(holders)), choice_counts)
        first_children = np.cumsum(choice_counts) - choice_counts
        entries = next_entries[parents] + np.arange(len(parents)) - first_children[parents]
        keys = numbers[parents] * sets.shape[1] + listed.indices[entries]
        _, numbers, holder_counts = np.unique(keys, return_inverse=True, return_counts=True)
        is_shared = holder_counts[numbers] > 1
        holders, numbers = holders[parents[is_shared]], numbers[is_shared]
        next_entries = entries[is_shared] + 1


def _add_sums(
    sums: Matrix, subsets: Subsets, sizes: Indices, coefficients: Matrix, values: Matrix
) -> None:
    """Add to `sums` the formula's term for one size of subset.

    Values are pooled by subset and by the size of its holder. The pools of one subset then meet.
    """
    keys = subsets.numbers * len(coefficients) + sizes[subsets.holders]
    pool_keys, pools = np.unique(keys, return_inverse=True)
    pool_subsets, pool_sizes = np.divmod(pool_keys, len(coefficients))
    membership = incidence(subsets.holders, pools, len(sizes))

    by_subset = incidence(np.arange(len(pool_keys)), pool_subsets, len(pool_keys))
    meetings = (by_subset @ by_subset.T).tocoo()
    meetings.data = coefficients[pool_sizes[meetings.row], pool_sizes[meetings.col]]
    mixing = meetings.tocsr()

    for start in range(0, values.shape[1], COLUMNS_AT_ONCE):
        columns = slice(start, start + COLUMNS_AT_ONCE)
        pooled = membership.T @ values[:, columns]
        sums[:, columns] += membership @ (mixing @ pooled)


def incidence(rows: Indices, columns: Indices, row_count: int) -> sparse.csr_array:
    shape = (row_count, columns.max() + 1)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
