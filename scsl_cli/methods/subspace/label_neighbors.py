"""Each item's nearest in label space, for fast ml-CCA."""

import numpy as np

from scsl_cli.common.arrays import Indices, Labels, row_blocks
from scsl_cli.common.labels import LabelSets
from scsl_cli.common.threads import map_blocks


def nearest_in_label_space(groups: LabelSets, count: int, seed: int) -> Indices:
    """Each item itself, then its nearest by labels; equally near items come in a seeded order."""
    size = len(groups.set_of_item)
    shuffled = np.random.default_rng(seed).permutation(size)
    group_of_shuffled = groups.set_of_item[shuffled]

    # A small group's nearest begin with its own members, whose places are filled again below.
    nearest_of_group = np.zeros((len(groups.sets), count), np.intp)
    is_small = groups.counts < count
    if is_small.any():
        places = _nearest_rows(groups.sets[is_small], groups.sets[group_of_shuffled], count)
        nearest_of_group[is_small] = shuffled[places]

    # Going round each group spreads the pairs evenly over its members.
    by_group = shuffled[np.argsort(group_of_shuffled, kind="stable")]
    group = groups.set_of_item[by_group]
    group_sizes = groups.counts[group][:, None]
    group_starts = (np.cumsum(groups.counts) - groups.counts)[group][:, None]
    steps = np.arange(count)
    places_in_group = (np.arange(size)[:, None] - group_starts + steps) % group_sizes
    following = by_group[group_starts + places_in_group]

    nearest = np.empty((size, count), np.intp)
    nearest[by_group] = np.where(steps < group_sizes, following, nearest_of_group[group])
    return nearest


def _nearest_rows(queries: Labels, rows: Labels, count: int) -> Indices:
    """The places of each query's nearest rows by Hamming distance; of equals, the earlier."""
    size = len(rows)
    # One product gives size × distance + place, less a constant for each query.
    of_row_alone = size * rows.sum(axis=1, dtype=float) + np.arange(size)
    right = np.vstack([-2.0 * size * rows.T, of_row_alone])

    def search(block: slice) -> Indices:
        keys = np.column_stack([queries[block], np.ones(block.stop - block.start)]) @ right
        keys.partition(count - 1, axis=1)
        return np.sort(keys[:, :count], axis=1).astype(np.intp) % size

    return np.concatenate(list(map_blocks(search, row_blocks(len(queries), size))))
