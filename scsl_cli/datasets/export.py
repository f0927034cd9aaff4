"""The splits as plain arrays, for training a method elsewhere under the same protocol."""

import re
from collections.abc import Mapping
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
from scsl_cli.datasets.split import Split

MATLAB_LONGEST_NAME = 63
MATLAB_MOST_BYTES = 2**31 - 1024  # a variable's header counts too


def export_splits(dataset: Dataset, path: Path, changed: Mapping[str, Split] | None = None) -> None:
    """Save every split's views, labels and ids as .npz or .mat.

    The training items stay aligned where they can, with a row of NaN for a missing view. The other
    splits are as they are ranked. `changed` has splits with distinct ids, to be saved in place of
    the dataset's or beside them.
    """
    arrays: dict[str, Any] = {}
    if dataset.label_names:
        arrays["label_names"] = np.array(dataset.label_names)
    splits = {name: dataset.with_distinct_ids(name) for name in dataset.splits}
    for name, split in (splits | dict(changed or {})).items():
        if name == "train" and len(split) and _is_in_order(split):
            arrays |= _described(name, split, split.views, by_view=False)
        elif len(split):
            rows = {view: split.side(view).views[view] for view in split.views}
            arrays |= _described(name, split, rows, _has_own_sides(split))
    save_arrays(arrays, path, dataset)


def split_arrays(dataset: Dataset, split: str, rows: dict[str, Any]) -> dict[str, Any]:
    """Return `rows` with the split's ids and labels, under names that start with the split's.

    Where the views differ in their items or their order, each has its own: `ids` name its rows,
    and `items` the items that they belong to.
    """
    pairs = dataset.with_distinct_ids(split)
    return _described(split, pairs, rows, _has_own_sides(pairs))


def _is_in_order(pairs: Split) -> bool:
    """Return whether each view's side is just the pairs that have it, in their order."""
    return all(
        np.array_equal(pairs.side_pairs(v), np.flatnonzero(own)) for v, own in pairs.present.items()
    )


def _has_own_sides(pairs: Split) -> bool:
    return not (pairs.paired.all() and _is_in_order(pairs))


def _described(split: str, pairs: Split, rows: dict[str, Any], by_view: bool) -> dict[str, Any]:
    has_labels = pairs.labels.shape[1] > 0
    described: dict[str, Array] = {}
    if by_view:
        for view in pairs.views:
            described[f"{view}_ids"] = pairs.side_ids(view)
            described[f"{view}_items"] = pairs.ids[pairs.side_pairs(view)]
            if has_labels:
                described[f"{view}_labels"] = pairs.side(view).labels
    else:
        if has_labels:
            described["labels"] = pairs.labels
        described["ids"] = pairs.ids
        if not pairs.paired.all():
            described |= {f"{view}_present": mask for view, mask in pairs.present.items()}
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
        size = _bytes(values, _matlab_type(values) if is_matlab else _type_of(values))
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


def _type_of(values: Any) -> np.dtype:
    return values[:0].dtype if isinstance(values, LazyRows) else values.dtype


def _bytes(values: Any, dtype: np.dtype) -> int:
    if sparse.issparse(values):
        return 12 * values.nnz + 4 * values.shape[1]
    return prod(values.shape) * dtype.itemsize


def _matlab_type(values: Any) -> np.dtype:
    """Return the type to save: double, as MATLAB's integers saturate and have no matrix product.

    Ids too long for a double stay whole, and singles stay if doubles would not fit in a variable.
    """
    dtype, double = _type_of(values), np.dtype(np.float64)
    if dtype.kind == "U":
        return np.dtype(object)  # a cell
    if dtype.kind == "f" and dtype.itemsize < 8 and _bytes(values, double) > MATLAB_MOST_BYTES:
        return np.dtype(np.float32)
    are_ids = dtype.kind in "iu" and len(values.shape) == 1
    return dtype if are_ids and np.any(np.abs(values) > 2**53) else double


def _for_matlab(values: Any) -> Any:
    return values if sparse.issparse(values) else np.asarray(values).astype(_matlab_type(values))
