"""A prepared dataset. Features stay on disk until their rows are asked for."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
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
    occurrence_numbers,
    sparse_matrix,
)
from scsl_cli.common.errors import InputError, about
from scsl_cli.common.hdf5 import CHECKSUM, read_array, read_json
from scsl_cli.common.threads import map_blocks
from scsl_cli.datasets.collection import Subset, require_items, subset_rows
from scsl_cli.datasets.reader import DatasetFile, open_first_time, read_splits
from scsl_cli.datasets.split import (
    Split,
    ids_collide,
    ids_with_split_names,
    same_pairs,
    select_rows,
)

__all__ = ["Dataset", "DatasetHandle", "Split", "load_dataset", "select_rows", "with_subset"]

HASHED_ROWS = 1024
# Up to this many values, a sparse view hashes as the dense one that format version 1 stored.
MOST_HASHED_DENSE = 1 << 25


@dataclass(frozen=True, eq=False)
class Dataset:
    """Splits of paired views. `train` is always there, but is empty in a set for testing only.

    provenance: what the source recorded: origin, cites, encoders, caveats and recipe.
    file: the contents that were opened, whatever `path` holds by now.
    redraw_seed: the seed with which `resplit` drew these splits from the stored ones.
    """

    path: Path
    splits: dict[str, Split]
    label_names: list[str]
    provenance: dict[str, Any]
    subset: Subset = "all"
    file: DatasetFile | None = None
    redraw_seed: int | None = None

    @property
    def train(self) -> Split:
        return self.splits["train"]

    @property
    def test(self) -> Split:
        return self.splits["test"]

    @property
    def gallery(self) -> Split:
        """What the test items query: the gallery split or, without one, the test split."""
        return self.splits[self.gallery_name]

    @property
    def gallery_name(self) -> str:
        return "gallery" if "gallery" in self.splits else "test"

    @property
    def widths(self) -> dict[str, int]:
        return {name: rows.shape[1] for name, rows in self.test.views.items()}

    @property
    def generated(self) -> bool:
        return bool(self.provenance.get("generated"))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the features, labels and ids of these splits."""
        with about(self.path):
            return fingerprint_of(self.splits, self.label_names)

    @property
    def handle(self) -> "DatasetHandle":
        assert self.file is not None, "only a dataset that was opened from a file has a handle"
        return DatasetHandle(
            self.file.path, self.subset, self.fingerprint, self.file.checksum, self.redraw_seed
        )

    def training_rows_of(self, split: str) -> Indices | None:
        """For each row of a split, the training row that is the same item, or -1; None if none.

        The same item has the same features and labels. A test row never counts as one.
        """
        if split == "train":
            return np.arange(len(self.train))
        return self._training_rows_of_gallery if split == "gallery" else None

    @cached_property
    def _training_rows_of_gallery(self) -> Indices | None:
        return same_pairs(self.train, self.gallery) if len(self.train) else None

    def distinct_ids(self, split: str, view: str | None = None) -> Array:
        """For each pair, an id that no other item of the dataset has.

        These are the stored ids, unless those count each split's rows: they then read `test-7`.
        With a view, there is one for each row of its side; an item's rows end in `#0`, `#1`, ...
        """
        pairs = self.splits[split]
        ids = self._ids_with_split_names(split) if ids_collide(self.splits) else pairs.ids
        if view is None:
            return ids
        ids = ids[pairs.side_pairs(view)]
        occurrences = occurrence_numbers(ids)
        if not occurrences.any():
            return ids
        return np.strings.add(ids.astype(str), np.strings.mod("#%d", occurrences))

    def _ids_with_split_names(self, split: str) -> Array:
        ids = ids_with_split_names(self.splits, split)
        training_rows = self.training_rows_of(split)
        if split == "train" or training_rows is None:
            return ids
        training_ids = ids_with_split_names(self.splits, "train")
        return np.where(training_rows >= 0, training_ids[training_rows], ids)


@dataclass(frozen=True)
class DatasetHandle:
    """Small and hashable. Opens the same contents in any process that sees the same storage."""

    path: Path
    subset: Subset
    fingerprint: str
    checksum: str = field(compare=False, repr=False)
    redraw_seed: int | None = None

    def open(self) -> Dataset:
        from scsl_cli.datasets.drawing import resplit

        contents = DatasetFile(self.path, self.checksum)
        with contents.open() as file:
            dataset = with_subset(_read_dataset(self.path, file, contents), self.subset)
        if self.redraw_seed is not None:
            dataset = resplit(dataset, self.redraw_seed)
        return _with_known_fingerprint(dataset, self.fingerprint)


def load_dataset(path: str | Path) -> Dataset:
    """Open a dataset written by `scsl prepare`, and check it against its checksum.

    Args:
        path: The HDF5 file, by default `data/NAME.h5`.

    Returns:
        The splits `train`, `test` and `gallery` (which is `test` unless the dataset has its own),
        and `label_names`. A split has `views`, `labels` and `ids`, with one row for each pair;
        `split.side(view)` gives each of a view's own rows once. A view stays on disk until it is
        sliced.

    Raises:
        ValueError: If the file is missing, damaged or not a dataset.

    Example:
        >>> from scsl_cli import load_dataset, run
        >>> _ = run("demo", methods="cca")
        >>> data = load_dataset("data/demo.h5")
        >>> data.test.views["image"][:5].shape, data.test.labels.shape
        ((5, 192), (1000, 10))
    """
    path = Path(path)
    with open_first_time(path, path) as file:
        return _read_dataset(path, file, DatasetFile.of(path, file))


def with_subset(dataset: Dataset, subset: Subset) -> Dataset:
    """The subset also applies to a dataset that was prepared without it."""
    splits = {
        name: select_rows(split, subset_rows(split.labels, subset))
        for name, split in dataset.splits.items()
    }
    require_items({name: len(splits[name]) for name in splits if dataset.splits[name]}, subset)
    narrowed = replace(dataset, splits=splits, subset=subset)
    if splits == dataset.splits and "fingerprint" in vars(dataset):
        return _with_known_fingerprint(narrowed, dataset.fingerprint)
    return narrowed


def _read_dataset(path: Path, file: h5py.File, contents: DatasetFile) -> Dataset:
    # What was derived from the arrays holds only while the checksum vouches for them.
    is_vouched_for = CHECKSUM in file.attrs
    with about(path):
        splits = read_splits(file, contents.open, with_keys=is_vouched_for)
    label_names = [str(name) for name in read_array(file["label_names"])]
    dataset = Dataset(path, splits, label_names, read_json(file, "provenance", {}), file=contents)
    if is_vouched_for and "fingerprint" in file.attrs:
        return _with_known_fingerprint(dataset, file.attrs["fingerprint"])
    return dataset


def _with_known_fingerprint(dataset: Dataset, fingerprint: str) -> Dataset:
    """Not a field, so that `replace` cannot carry it over to other rows."""
    vars(dataset)["fingerprint"] = fingerprint
    return dataset


def fingerprint_of(splits: Mapping[str, Split], label_names: list[str]) -> str:
    widths = {view: rows.shape[1] for view, rows in splits["test"].views.items()}
    hasher = hashlib.sha256(repr((widths, label_names)).encode())
    for name, split in splits.items():
        hasher.update(repr((name, split.ids.tolist())).encode() + split.labels.tobytes())
        for view in split.views:
            with about(f"{name} view {view}"):
                hasher.update(_hash_view(split, view))
    return hasher.hexdigest()[:16]


def _hash_view(split: Split, view: str) -> bytes:
    rows_hash = _hash_rows(split.side(view).views[view])
    if view not in split.view_rows:
        return rows_hash
    _, row_of_pair = np.unique(split.view_rows[view], return_inverse=True)
    return rows_hash + row_of_pair.astype("<i8").tobytes()


def _hash_rows(rows: Rows) -> bytes:
    size, width = rows.shape
    if size * width > MOST_HASHED_DENSE and (matrix := sparse_matrix(rows)) is not None:
        return _hash_sparse(matrix)

    def hash_block(block: slice) -> bytes:
        values = np.ascontiguousarray(rows[block])
        if (bad := first_bad_row(values)) is not None:
            raise InputError(f"row {block.start + bad} holds NaN or infinity.")
        return hashlib.sha256(values.data).digest()

    blocks = [slice(start, start + HASHED_ROWS) for start in range(0, size, HASHED_ROWS)]
    return b"".join(map_blocks(hash_block, blocks))


def _hash_sparse(matrix: sparse.csr_array) -> bytes:
    hasher = hashlib.sha256(matrix.indptr.astype("<i8").data)
    hasher.update(matrix.indices.astype("<i8").data)
    hasher.update(np.ascontiguousarray(matrix.data).data)
    return hasher.digest()
