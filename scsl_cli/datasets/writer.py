"""Writing a dataset, a block of a view at a time. docs/reference/files.md gives the layout."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from math import ceil
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import (
    Array,
    Indices,
    Rows,
    first_bad_row,
    is_every_row,
    row_blocks,
    sparse_matrix,
)
from scsl_cli.common.errors import InputError, about
from scsl_cli.common.feedback import track
from scsl_cli.common.hdf5 import NewFile, member_name, write_array, write_json, write_stored
from scsl_cli.datasets.collection import Collection, Pool, Stream
from scsl_cli.datasets.dataset import fingerprint_of
from scsl_cli.datasets.duplicates import row_keys
from scsl_cli.datasets.pairing import MISSING_VIEWS
from scsl_cli.datasets.reader import read_splits
from scsl_cli.datasets.split import renumbered

CHUNK_BYTES = 1 << 20


def write_dataset(path: Path, collection: Collection, provenance: dict[str, Any]) -> None:
    """Write a dataset at a temporary path.

    `provenance` is stored beside what the collection says of itself.
    """
    views = list(collection.pools[0].views)
    with write_stored(path, "dataset") as file:
        write_json(file, "views", views)
        write_array(file, "label_names", np.array(collection.label_names, str))
        for pool in collection.pools:
            _write_pairs(file, pool)
            with about(", ".join(pool.rows)) if len(collection.pools) > 1 else nullcontext():
                for view in pool.views:
                    _write_view(file, pool, view)
        _write_derived(file, views, collection.label_names)
        encoders = collection.encoders
        of_collection = {
            "origin": collection.origin,
            "caveats": collection.caveats,
            "encoders": {view: encoders[view].model_dump(mode="json") for view in encoders},
        }
        write_json(file, "provenance", of_collection | provenance)


def _write_derived(file: h5py.File, views: list[str], label_names: list[str]) -> None:
    """Store the fingerprint and the row keys, each of which reads all the features."""
    members = {view: member_name(view) for view in views}
    splits = read_splits(file, members, lambda: nullcontext(file), with_keys=False)
    file.attrs["fingerprint"] = fingerprint_of(splits, label_names)
    for name in splits.keys() & file.keys():
        keys = file[name].create_group("keys")
        for view, member in members.items():
            keys[member] = row_keys(splits[name].side(view).views[view])


def _write_pairs(file: h5py.File, pool: Pool) -> None:
    ids = np.arange(len(pool.labels)) if pool.ids is None else pool.ids
    for split, pairs in pool.rows.items():
        group = file.create_group(split)
        group.create_group("views")
        for name, values in {"labels": pool.labels, "ids": ids, **pool.details}.items():
            write_array(group, name, values[pairs])
        for view, own_rows in pool.view_rows.items():
            stored_rows = renumbered(own_rows[pairs])
            if not is_every_row(stored_rows, len(pairs)):
                group.require_group("view_rows")[member_name(view)] = stored_rows


def _rows_by_split(pool: Pool, view: str) -> Mapping[str, Indices]:
    """Return the rows of a view that each split stores."""
    if view not in pool.view_rows:
        return pool.rows
    used = {
        split: np.setdiff1d(pool.view_rows[view][pairs], -1) for split, pairs in pool.rows.items()
    }
    if lacking := [split for split, rows in used.items() if not len(rows)]:
        raise InputError(f"no {lacking[0]} item has the view {view}. Check its rows and its ids.")
    return used


def _write_view(file: NewFile, pool: Pool, view: str) -> None:
    features, wanted = pool.views[view], _rows_by_split(pool, view)
    size, width = features.shape
    if view not in pool.view_rows and size != len(pool.labels):
        raise InputError(
            f"view {view} has {size:,} rows, but there are {len(pool.labels):,} items."
        )
    if not width:
        raise InputError(f"view {view} has no features.")
    matrix = _sparse(features)
    if matrix is None:
        _write_dense(file, view, features, wanted)
        return
    for split, rows in wanted.items():
        _write_sparse(file[split]["views"].create_group(member_name(view)), view, matrix, rows)


def _write_dense(
    file: NewFile, view: str, features: Rows | Stream, wanted: Mapping[str, Indices]
) -> None:
    (size, width), dtype = features.shape, _stored_type(features)
    chunk_rows = max(1, CHUNK_BYTES // (width * dtype.itemsize))
    targets = {}
    for split, rows in wanted.items():
        chunk_count = ceil(len(rows) / chunk_rows)
        even_rows = ceil(len(rows) / chunk_count)  # the last chunk takes full room, so fill it
        targets[split] = file[split]["views"].create_dataset(
            member_name(view), (len(rows), width), dtype, chunks=(even_rows, width)
        )
    is_stored = np.isin(np.arange(size), np.concatenate(list(wanted.values())))
    start = 0
    for block in track(_blocks(features), f"writing {view}", len(row_blocks(size, width))):
        stored = np.flatnonzero(is_stored[start : start + len(block)])
        if (bad := first_bad_row(block[stored])) is not None:
            raise _not_finite(view, start + stored[bad], block[stored[bad]])
        for split, rows in wanted.items():
            here = np.flatnonzero((rows >= start) & (rows < start + len(block)))
            for run in np.split(here, np.flatnonzero(np.diff(here) > 1) + 1) if len(here) else ():
                targets[split][run[0] : run[-1] + 1] = block[rows[run] - start]
        file.raise_failure()
        start += len(block)
    if start != size:
        raise InputError(f"view {view} has {start:,} rows, but there are labels for {size:,}.")


def _write_sparse(group: h5py.Group, view: str, matrix: sparse.csr_array, rows: Indices) -> None:
    part = matrix[rows]
    part.sum_duplicates()
    part.eliminate_zeros()
    is_finite = np.isfinite(part.data)
    if not is_finite.all():
        bad = np.searchsorted(part.indptr, is_finite.argmin(), "right") - 1
        raise _not_finite(view, rows[bad], part[[bad]].toarray())
    group.attrs["shape"] = part.shape
    group["data"] = part.data.astype(_plain_type(part.dtype))
    group["indices"] = part.indices.astype(sparse.get_index_dtype(maxval=part.shape[1]))
    group["indptr"] = part.indptr


def _not_finite(view: str, row: int, values: Array) -> InputError:
    remedy = "Correct it. Only a whole row of NaN can stand for a missing view."
    if np.isnan(values).all():
        remedy = f"If that item lacks the view, set {MISSING_VIEWS}."
    return InputError(
        f"view {view} holds NaN or infinity, first in item {row + 1} (counting from 1; row {row} "
        f"from 0). {remedy}"
    )


def _sparse(features: Rows | Stream) -> sparse.csr_array | None:
    return None if isinstance(features, Stream) else sparse_matrix(features)


def _blocks(features: Rows | Stream) -> Iterator[Array]:
    if isinstance(features, Stream):
        return features.blocks()
    return (np.asarray(features[block]) for block in row_blocks(*features.shape))


def _stored_type(features: Rows | Stream) -> np.dtype:
    """Return the source's own type, so that nothing is rounded."""
    given = features.dtype if isinstance(features, Stream) else features[:1].dtype
    return _plain_type(np.dtype(given))


def _plain_type(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
