"""The splits as plain arrays, for training a method elsewhere under the same protocol."""

import re
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Array, LazyRows, sparse_matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import replacing
from scsl_cli.common.memory import require_memory
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.preparing import is_source_file

MATLAB_LONGEST_NAME = 63
MATLAB_MOST_BYTES = 2**31 - 1024  # a variable's header counts too


def export_splits(dataset: Dataset, path: Path) -> None:
    """Save every split's views, labels and ids as .npz or .mat."""
    arrays: dict[str, Any] = {}
    if dataset.label_names:
        arrays["label_names"] = np.array(dataset.label_names)
    for name, split in dataset.splits.items():
        if len(split):
            rows = {view: split.side(view).views[view] for view in split.views}
            arrays |= split_arrays(dataset, name, rows)
    save_arrays(arrays, path, dataset)


def split_arrays(dataset: Dataset, split: str, rows: dict[str, Any]) -> dict[str, Any]:
    """Return `rows` with the split's ids and labels, under names that start with the split's.

    Where an item has several rows in a view, each view has its own: `ids` name its rows, and
    `items` the items that they belong to.
    """
    pairs, items = dataset.splits[split], dataset.distinct_ids(split)
    described: dict[str, Array] = {}
    if any(len(pairs.side(view)) < len(pairs) for view in pairs.views):
        for view in pairs.views:
            described[f"{view}_ids"] = dataset.distinct_ids(split, view)
            described[f"{view}_items"] = items[pairs.side_pairs(view)]
            if dataset.label_names:
                described[f"{view}_labels"] = pairs.side(view).labels
    else:
        if dataset.label_names:
            described["labels"] = pairs.labels
        described["ids"] = items
    arrays = {}
    for name, values in rows.items():
        while name in described:  # a view may be called labels
            name = f"view_{name}"
        arrays[name] = values
    if len(arrays) < len(rows):
        raise InputError(f"the views {', '.join(rows)} clash with the export's names. Rename one.")
    return {f"{split}_{name}": values for name, values in (arrays | described).items()}


def save_arrays(arrays: dict[str, Any], path: Path, dataset: Dataset) -> None:
    """Save a dataset's arrays as .npz or .mat, by the file's ending, or refuse and write none."""
    if is_source_file(path, dataset):
        raise InputError(
            f"{path} is a source of the dataset, and would be lost. Give another name."
        )
    if path.suffix.lower() not in (".npz", ".mat"):
        raise InputError(f"{path}: give a file name that ends in .npz or .mat.")
    is_matlab = path.suffix.lower() == ".mat"
    if is_matlab:
        arrays = _as_matlab_variables(arrays, path)
    for name, values in arrays.items():
        size = _bytes(values)
        if is_matlab and size > MATLAB_MOST_BYTES:
            raise InputError(
                f"{path}: {name} takes {size / 2**30:,.1f} GiB, and the limit of a variable in a "
                ".mat file is 2 GiB. Export to .npz."
            )
        require_memory(f"{path}: {name}", size, "Read it in blocks, with scsl_cli.load_dataset.")
    with replacing(path) as temporary, temporary.open("wb") as file:
        if is_matlab:
            from scipy.io import savemat

            for name, values in arrays.items():  # one at a time in memory
                savemat(file, {name: _for_matlab(values)}, oned_as="column")
        else:
            np.savez(file, **arrays)
    note(f"wrote {path}: {', '.join(arrays)}")


def _as_matlab_variables(arrays: dict[str, Any], path: Path) -> dict[str, Any]:
    """Return the arrays under names that MATLAB allows, and sparse where they are stored so."""
    variables: dict[str, Any] = {}
    for name, values in arrays.items():
        allowed = re.sub(r"[^A-Za-z0-9_]", "_", name)[:MATLAB_LONGEST_NAME]
        if allowed in variables:
            raise InputError(
                f"{path}: MATLAB would know two arrays as {allowed}. Give the views short names "
                "of ASCII letters and digits, or export to .npz."
            )
        matrix = sparse_matrix(values)
        variables[allowed] = values if matrix is None else matrix.astype(np.float64)
    return variables


def _bytes(values: Any) -> int:
    if sparse.issparse(values):
        return 12 * values.nnz + 4 * values.shape[1]
    dtype = values[:0].dtype if isinstance(values, LazyRows) else np.asarray(values).dtype
    return prod(np.shape(values)) * (4 if dtype == np.float16 else dtype.itemsize)


def _for_matlab(values: Any) -> Any:
    """Convert to a type that MATLAB has: names to a cell, and float16 to single."""
    if sparse.issparse(values):
        return values
    array = np.asarray(values)
    if array.dtype.kind == "U":
        return array.astype(object)
    return array.astype(np.float32) if array.dtype == np.float16 else array
