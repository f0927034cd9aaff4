"""Writing a dataset, one block of one view at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from scsl_cli.common.arrays import Array, Rows, first_bad_row, row_blocks
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import track
from scsl_cli.common.files import require_disk_space
from scsl_cli.common.hdf5 import create_stored, member_name, write_array, write_json
from scsl_cli.datasets.collection import Collection, Pool, Stream

CHUNK_BYTES = 1 << 20


def write_dataset(path: Path, collection: Collection, recipe: dict[str, Any]) -> None:
    needed = sum(
        len(rows) * features.shape[1] * _dtype(features).itemsize
        for pool in collection.pools
        for features in pool.views.values()
        for rows in pool.rows.values()
    )
    require_disk_space("the dataset", needed, path)
    provenance = {
        "origin": collection.origin,
        "generated": collection.generated,
        "caveats": collection.caveats,
        "encoders": {name: e.model_dump(mode="json") for name, e in collection.encoders.items()},
        "recipe": recipe,
    }
    with create_stored(path, "dataset") as file:
        write_json(file, "views", list(collection.pools[0].views))
        write_json(file, "provenance", provenance)
        write_array(file, "label_names", collection.label_names)
        for pool in collection.pools:
            ids = np.arange(len(pool.labels)) if pool.ids is None else pool.ids
            for split, rows in pool.rows.items():
                for name, values in {"labels": pool.labels, "ids": ids, **pool.details}.items():
                    write_array(file.require_group(split), name, values[rows])
            for view in pool.views:
                _write_view(file, pool, view)


def _write_view(file: h5py.File, pool: Pool, view: str) -> None:
    features = pool.views[view]
    (size, width), dtype = features.shape, _dtype(features)
    targets = {
        split: file.create_dataset(
            f"{split}/views/{member_name(view)}",
            (len(rows), width),
            dtype,
            chunks=(min(len(rows), max(1, CHUNK_BYTES // (width * dtype.itemsize))), width),
        )
        for split, rows in pool.rows.items()
    }
    start, is_kept = 0, np.isin(np.arange(size), np.concatenate(list(pool.rows.values())))
    for block in track(_blocks(features), f"writing {view}", len(row_blocks(size, width))):
        kept = np.flatnonzero(is_kept[start : start + len(block)])
        if (bad := first_bad_row(block[kept])) is not None:
            raise InputError(
                f"view {view} holds NaN or infinity, first in item {start + kept[bad] + 1} "
                f"(counting from 1; row {start + kept[bad]} from 0). Every item needs every view: "
                "remove or fill the missing ones."
            )
        for split, rows in pool.rows.items():
            first, last = np.searchsorted(rows, [start, start + len(block)])
            targets[split][first:last] = block[rows[first:last] - start]
        start += len(block)
    if start != size:
        raise InputError(f"view {view} has {start:,} rows, but there are labels for {size:,}.")


def _blocks(features: Rows | Stream) -> Iterator[Array]:
    if isinstance(features, Stream):
        return features.blocks()
    return (np.asarray(features[block]) for block in row_blocks(*features.shape))


def _dtype(features: Rows | Stream) -> np.dtype:
    """The source's own type, so that nothing is rounded."""
    dtype = np.dtype(features.dtype if isinstance(features, Stream) else features[:1].dtype)
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
