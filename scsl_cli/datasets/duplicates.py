"""Finding the rows that are equal, by a hash of each, and the equal rows that are one item."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import (
    Array,
    Indices,
    LazyRows,
    Rows,
    Selected,
    Stacked,
    WithGaps,
    indices_in,
    numbered,
    row_blocks,
    sparse_matrix,
    take,
)
from scsl_cli.common.threads import map_blocks

# Real collections hold a few copies by accident. Below this share, rows are drawn one by one.
NOTABLE_REPEATS = 0.02
CHANCE_COPIES = 3  # however small the split
NEVER_BY_ACCIDENT = 0.99
# A row that is commoner than this is a placeholder, not an image with its captions.
MOST_ROWS_AN_ITEM = 50
# With this many rows for each different one, a view repeats its items by design.
ROWS_AN_ITEM_BY_DESIGN = 1.5
# Measurements, unlike tags, fill at least this share of a row, with this many different values.
LEAST_FILLED = 0.1
LEAST_VALUES = 5
# However sparse, no two items share so many values by chance: in one view, or in all of them.
DETAILED_ROW = 100
DETAILED_PAIR = 20
ROWS_EXAMINED = 64
CACHED_VALUES = 1 << 16


class KeyedRows(LazyRows):
    """Rows that remember their keys."""

    keys: Array | None = None


def row_keys(rows: Rows) -> Array:
    """Return a 64-bit hash of each row's values, whatever their type. Zeros and gaps get 0."""
    if isinstance(rows, WithGaps):
        keys = row_keys(rows.rows) if rows.rows.shape[0] else np.zeros(0, np.uint64)
        return np.append(keys, np.uint64(0))[rows.indices]
    if isinstance(rows, Selected):
        return row_keys(rows.rows)[rows.indices]
    if isinstance(rows, Stacked):
        return np.concatenate([row_keys(part) for part in rows.parts])
    if not isinstance(rows, KeyedRows):
        return _hashed(rows)
    if rows.keys is None:
        rows.keys = _hashed(rows)
    return rows.keys


def _hashed(rows: Rows) -> Array:
    """Compute the keys. Dataset files hold them, so another formula needs a new format version."""
    size, width = rows.shape
    weights = np.random.PCG64(0).random_raw(width) | np.uint64(1)
    matrix = sparse_matrix(rows)
    if matrix is not None:
        terms = _mixed_bits(matrix.data) * weights[matrix.indices]
        running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
        return np.diff(running[matrix.indptr])

    def keys_of(block: slice) -> Array:
        values = rows[block]
        pieces = np.array_split(values, 1 + values.size // CACHED_VALUES)
        return np.concatenate([np.einsum("ij,j", _mixed_bits(piece), weights) for piece in pieces])

    return np.concatenate(list(map_blocks(keys_of, row_blocks(size, width))))


def _mixed_bits(values: Array) -> Array:
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # adding turns -0.0 into 0.0
    bits ^= bits >> np.uint64(45)  # round numbers have only high bits, which a product would lose
    return bits


def share_by_accident(keys: Array) -> float:
    """Estimate the share of rows that match another split's by chance, as rows of a few tags do."""
    _, counts = np.unique(keys, return_counts=True)
    with_a_copy = counts[counts > 1].sum() / len(keys)
    return min(NOTABLE_REPEATS + 2 * with_a_copy, NEVER_BY_ACCIDENT)


def joint_keys(keys: list[Array]) -> Array:
    """Return one key for each row, shared by the rows that agree in all the given keys."""
    return row_keys(np.column_stack(keys).view(np.uint32))


def names_its_item(rows: Rows, candidates: Indices) -> bool:
    """Return whether rows like these are too detailed for two items to share one by chance."""
    if not len(candidates):
        return False
    sample = _sample(rows, candidates)
    width = sample.shape[1]
    if np.count_nonzero(sample) < LEAST_FILLED * sample.size:
        return bool(np.median(np.count_nonzero(sample, axis=1)) >= DETAILED_ROW)
    if width < LEAST_VALUES and (sample % 1 == 0).all():
        return False
    different_values = [len(np.unique(row[row != 0])) for row in sample]
    return bool(np.median(different_values) >= min(width, LEAST_VALUES))


def pairs_name_their_item(views: Sequence[Rows], candidates: Indices) -> bool:
    """Return whether pairs like these are too detailed for two items to agree in every view."""
    if not len(candidates):
        return False
    filled = sum(np.count_nonzero(_sample(rows, candidates), axis=1) for rows in views)
    return bool(np.median(filled) >= DETAILED_PAIR)


def _sample(rows: Rows, candidates: Indices) -> Array:
    spread = np.linspace(0, len(candidates) - 1, min(len(candidates), ROWS_EXAMINED), dtype=int)
    return np.nan_to_num(take(rows, candidates[spread]))  # a gap holds nothing


def repeated_items(rows: Rows, label_count: int) -> Indices:
    """Number the rows, alike where a view repeats an item, as an image for its captions.

    Equal tags, rows of zeros and a view with one row for each class are not repeated items.
    """
    return _numbered_repeats(row_keys(rows), label_count, partial(names_its_item, rows))


def same_items(views: Mapping[str, Rows], label_count: int) -> Indices:
    """Number the rows, alike where any view repeats an item, or all the views do together."""
    every = list(views.values())
    keys = joint_keys([row_keys(rows) for rows in every])
    in_all = _numbered_repeats(keys, label_count, partial(pairs_name_their_item, every))
    by_view = [repeated_items(rows, label_count) for rows in every]
    # Where images repeat for their captions, a caption that two share would chain them together.
    by_design = [n for n in by_view if len(n) >= ROWS_AN_ITEM_BY_DESIGN * (n.max(initial=0) + 1)]
    return reduce(joined, by_design or by_view, in_all)


def _numbered_repeats(
    keys: Array, label_count: int, are_items: Callable[[Indices], bool]
) -> Indices:
    numbers = numbered(keys)
    counts = np.bincount(numbers)
    is_repeat = (counts[numbers] > 1) & (counts[numbers] <= MOST_ROWS_AN_ITEM) & (keys != 0)
    repeats = np.flatnonzero(is_repeat)
    is_notable = len(repeats) > NOTABLE_REPEATS * len(keys) and len(counts) > label_count
    if not (is_notable and are_items(repeats)):
        return np.arange(len(keys))
    return numbered(np.where(is_repeat, numbers, -1 - np.arange(len(keys))))


def most_repeated(views: Mapping[str, Rows], label_count: int) -> tuple[str, Indices]:
    """Return the view with the fewest different items, and its `repeated_items`."""
    by_view = {name: repeated_items(rows, label_count) for name, rows in views.items()}
    return min(by_view.items(), key=lambda entry: entry[1].max(initial=0))


def indices_of_ids(known: Array, wanted: Array) -> Indices:
    """Return each wanted id's first index in `known`, or -1. The ids 7, 7.0 and '7' are one."""
    if known.dtype.kind != wanted.dtype.kind:
        known, wanted = _as_text(known), _as_text(wanted)
    return indices_in(known, wanted)


def _as_text(ids: Array) -> Array:
    if ids.dtype.kind == "f" and (ids % 1 == 0).all():
        ids = ids.astype(np.int64)
    return ids.astype(str)


def joined(first: Indices, second: Indices) -> Indices:
    """Number the groups of rows that share a number in either numbering: connected components."""
    first, second = numbered(first), numbered(second)
    size = len(first)
    if first.max(initial=-1) == size - 1:
        return second
    if second.max() == size - 1:
        return first
    from scipy.sparse.csgraph import connected_components

    links = sparse.coo_array((np.ones(size), (first, size + second)), shape=(2 * size, 2 * size))
    _, components = connected_components(links, directed=False)
    return numbered(components[first])
