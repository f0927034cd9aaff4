"""The splits as plain arrays, for training a method elsewhere under the same protocol."""

from pathlib import Path
from typing import Any

import numpy as np

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import replacing
from scsl_cli.datasets.store import Dataset


def export_splits(dataset: Dataset, path: Path) -> None:
    arrays: dict[str, Any] = {"label_names": np.array(dataset.label_names)}
    for name, split in dataset.splits.items():
        arrays |= {f"{name}_{view}": rows for view, rows in split.views.items()}
        arrays |= {f"{name}_labels": split.labels, f"{name}_ids": split.ids}
    save_arrays(arrays, path)


def save_arrays(arrays: dict[str, Any], path: Path) -> None:
    """As .npz or MATLAB .mat, by the file's ending."""
    from scipy.io import savemat

    if path.suffix.lower() not in (".npz", ".mat"):
        raise InputError(f"{path}: give a file name that ends in .npz or .mat.")
    with replacing(path) as temporary, temporary.open("wb") as file:
        if path.suffix.lower() == ".npz":
            np.savez(file, **arrays)
        else:
            savemat(file, {name: _for_matlab(v) for name, v in arrays.items()}, oned_as="column")
    note(f"wrote {path}: {', '.join(arrays)}")


def _for_matlab(values: Any) -> np.ndarray:
    """Names become a cell, and float16, which MATLAB lacks, becomes single."""
    array = np.asarray(values)
    return array.astype({"U": "O", "e": "f"}.get(array.dtype.char, array.dtype))
