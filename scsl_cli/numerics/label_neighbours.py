"""Each item's nearest by the Hamming distance of their labels, without comparing every pair.

The items of one size that hold one subset of labels form a *pool*. An item with that subset is at
most as far from each as the two sizes less twice the subset's. Of equally near items the earlier
wins, so only the first few of each pool can be among the nearest.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Indices, Labels, occurrence_numbers, row_blocks
from scsl_cli.common.labels import LabelSets
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.label_pairs import incidence, largest_size_to_expand, shared_subsets

ROWS_A_POOL = 300  # a subset's pools cost about as much as comparing so many rows

Pairs = tuple[Indices, Indices]
"""Some candidates: the number of the query, and the row."""


def nearest_in_label_space(groups: LabelSets, count: int, seed: int) -> Indices:
    """Return each item itself, then its nearest by labels. Equals come in a seeded order."""
    size = len(groups.set_of_item)
    shuffled = np.random.default_rng(seed).permutation(size)
    group_of_shuffled = groups.set_of_item[shuffled]

    # A small group's nearest begin with its own members, whose entries are filled again below.
    nearest_of_group = np.zeros((len(groups.sets), count), np.intp)
    is_small = groups.counts < count
    if is_small.any():
        _, first_rows = np.unique(group_of_shuffled, return_index=True)
        nearest_rows = _nearest_rows(groups.sets[group_of_shuffled], first_rows[is_small], count)
        nearest_of_group[is_small] = shuffled[nearest_rows]

    # Going round each group spreads the pairs evenly over its members.
    by_group = shuffled[np.argsort(group_of_shuffled, kind="stable")]
    group = groups.set_of_item[by_group]
    group_sizes = groups.counts[group][:, None]
    group_starts = (np.cumsum(groups.counts) - groups.counts)[group][:, None]
    steps = np.arange(count)
    positions = (np.arange(size)[:, None] - group_starts + steps) % group_sizes
    following = by_group[group_starts + positions]

    nearest = np.empty((size, count), np.intp)
    nearest[by_group] = np.where(steps < group_sizes, following, nearest_of_group[group])
    return nearest


def _nearest_rows(rows: Labels, queries: Indices, count: int) -> Indices:
    """Return the nearest rows to those at the indices `queries`, the earlier of equals first.

    Rows with few labels meet through their pools, and the others by comparing them all.
    """
    sizes, packed = rows.sum(axis=1, dtype=np.intp), np.packbits(rows, axis=1)
    is_pooled = sizes <= largest_size_to_expand(sizes, ROWS_A_POOL)
    pools = Pools.from_rows(rows, np.flatnonzero(is_pooled), count) if is_pooled.any() else None

    def search(block: slice) -> Indices:
        own = queries[block]
        few, many = np.flatnonzero(is_pooled[own]), np.flatnonzero(~is_pooled[own])
        found = [
            (np.arange(len(own)), own),
            _compared(rows, own, many, np.arange(len(rows)), count),
            _compared(rows, own, few, np.flatnonzero(~is_pooled), count),
            *([pools.candidates(own)] if pools else []),
        ]
        query, row = np.hstack(found)
        distances = np.bitwise_count(packed[own[query]] ^ packed[row]).sum(axis=1, dtype=np.intp)
        span = (rows.shape[1] + 1) * len(rows)
        keys = np.sort(query * span + distances * len(rows) + row)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        starts = np.searchsorted(keys, np.arange(len(own)) * span)
        return keys[starts[:, None] + np.arange(count)] % len(rows)

    return np.concatenate(list(map_blocks(search, row_blocks(len(queries), 200 * count))))


def _compared(rows: Labels, own: Indices, queries: Indices, others: Indices, count: int) -> Pairs:
    """Return the `count` nearest of the rows `others`, for each of these queries among `own`."""
    count = min(count, len(others)) if len(queries) else 0
    nearest = np.empty((len(queries), count), np.intp)
    if count:
        # One product gives size × distance + index, less a constant for each query.
        of_row_alone = len(rows) * rows[others].sum(axis=1, dtype=float) + others
        right = -2.0 * len(rows) * rows[others].T
        for block in row_blocks(len(queries), len(others)):
            keys = rows[own[queries[block]]] @ right + of_row_alone
            keys.partition(count - 1, axis=1)
            nearest[block] = keys[:, :count] % len(rows)
    return np.repeat(queries, count), nearest.ravel()


@dataclass(frozen=True, eq=False)
class Pools:
    """The pools of the subsets that several rows hold.

    Attributes:
        subsets: Rows × subsets: which each holds.
        pools: Subsets × pools.
        members: Pools × rows: the first `count` of each.
        excess: For each pool, the size of its rows less twice that of its subset.
    """

    subsets: sparse.csr_array
    pools: sparse.csr_array
    members: sparse.csr_array
    excess: Indices
    count: int

    @classmethod
    def from_rows(cls, rows: Labels, pooled: Indices, count: int) -> Self:
        """Pool the rows at the ascending indices `pooled`."""
        parts, taken = [], 0
        for size, found in enumerate(shared_subsets(rows[pooled])):
            parts.append(
                [pooled[found.holders], taken + found.numbers, np.full_like(found.numbers, size)]
            )
            taken += found.numbers.max() + 1
        holders, subsets, shared = np.hstack(parts)
        sizes = rows.sum(axis=1, dtype=np.intp)[holders]
        _, firsts, pools = np.unique(subsets * (sizes.max() + 1) + sizes, True, True)
        is_early = occurrence_numbers(pools) < count
        return cls(
            incidence(holders, subsets, len(rows)),
            incidence(subsets[firsts], np.arange(len(firsts)), taken),
            incidence(pools[is_early], holders[is_early], len(firsts)),
            (sizes - 2 * shared)[firsts],
            count,
        )

    def candidates(self, own: Indices) -> Pairs:
        """Return the members of these rows' pools, up to the nearest pool that is full."""
        query, pool = (self.subsets[own] @ self.pools).nonzero()
        excess, limits = self.excess[pool], np.full(len(own), self.excess.max())
        is_full = np.diff(self.members.indptr)[pool] == self.count
        np.minimum.at(limits, query[is_full], excess[is_full])
        is_near = excess <= limits[query]
        entries = np.ones(is_near.sum()), (query[is_near], pool[is_near])
        near = sparse.csr_array(entries, shape=(len(own), len(self.excess)))
        return (near @ self.members).nonzero()
