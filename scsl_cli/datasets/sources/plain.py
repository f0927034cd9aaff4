"""A user's HDF5 file in the plain layout, which needs no `dataset.source`.

    train/image  train/text  train/labels
    test/image   test/text   test/labels

Any other matrix of a split is a further view. `labels`, `SPLIT/ids`, `gallery/...` and
`label_names` are optional. Nothing is guessed: whatever else the file holds is refused.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from scsl_cli.common.arrays import Array, Labels
from scsl_cli.common.errors import InputError, about, reading
from scsl_cli.common.files import require_file
from scsl_cli.common.hdf5 import read_array
from scsl_cli.common.labels import require_distinct
from scsl_cli.common.memory import require_memory
from scsl_cli.datasets.collection import Collection, ItemFilter, Source, label_matrices, make_pool
from scsl_cli.datasets.formats.entry import matrix_shape
from scsl_cli.datasets.formats.hdf5 import disk_matrix, linked_files, member_or_none, open_hdf5
from scsl_cli.datasets.formats.label_names import named_classes, named_columns
from scsl_cli.datasets.formats.label_text import LabelText

KIND = "plain"
SPLITS = ("train", "test", "gallery")
FIRST_VIEWS = ("image", "text")
LABELS, IDS, LABEL_NAMES = "labels", "ids", "label_names"

# Taken for a view, an array of such a name would give the labels or the pairs away.
_NO_VIEW = re.compile(r"(.*_)?(label|target|class(es)?|categor(y|ies)|id)s?|y|l|gt|gnd")


@dataclass(frozen=True)
class PlainLayout:
    """Where the arrays of a plain file are. Keys are in lower case, and paths as the file has them.

    splits: by split, the path of each array.
    views: image, text, and then the others in alphabetical order.
    """

    splits: dict[str, dict[str, str]]
    views: list[str]
    label_names: str | None

    @classmethod
    def from_file(cls, file: h5py.File) -> "PlainLayout":
        """Find the arrays. Raises InputError, with the cause, if the file is laid out otherwise."""
        top = _names_in(file)
        for name in ("train", "test"):
            if name not in top:
                raise InputError(f"it has no group {name}.")
        if strays := [top[name] for name in top if name not in (*SPLITS, LABEL_NAMES)]:
            raise InputError(f"{strays[0]} is none of {', '.join(SPLITS)} and {LABEL_NAMES}.")
        splits = {name: _arrays_of_split(file, top[name]) for name in SPLITS if name in top}
        wanted = {*FIRST_VIEWS}.union(*splits.values()) - {IDS}
        for name, arrays in splits.items():
            if lacking := sorted(wanted - arrays.keys()):
                raise InputError(f"it has no array {name}/{lacking[0]}.")
        others = sorted(splits["test"].keys() - {*FIRST_VIEWS, LABELS, IDS})
        if doubtful := [splits["test"][view] for view in others if _NO_VIEW.fullmatch(view)]:
            raise InputError(f"{doubtful[0]} may be a view, or else labels or ids.")
        layout = cls(splits, [*FIRST_VIEWS, *others], top.get(LABEL_NAMES))
        layout._check_shapes(file)
        return layout

    @property
    def paths(self) -> list[str]:
        of_splits = [path for arrays in self.splits.values() for path in arrays.values()]
        return [*of_splits, *filter(None, [self.label_names])]

    def _check_shapes(self, file: h5py.File) -> None:
        for path in self.paths:
            array = member_or_none(file, path)
            if not isinstance(array, h5py.Dataset) or not array.shape or 0 in array.shape:
                raise InputError(f"{path} is empty, or is not an array.")
        for arrays in self.splits.values():
            for view in self.views:
                array = file[arrays[view]]
                if len(matrix_shape(array.shape)) != 2 or array.dtype.kind not in "biuf":
                    raise InputError(
                        f"{arrays[view]} is not a matrix of numbers, items × features, but "
                        f"{array.dtype} of shape {array.shape}."
                    )
            for path in arrays.values():
                _require_alike(file, path, arrays[self.views[0]], axis=0)
            for view in self.views:
                _require_alike(file, arrays[view], self.splits["train"][view], axis=1)


class PlainSource(Source):
    """The source that `dataset.path` stands for when it names a plain file."""

    path: Path

    def files(self) -> list[Path]:
        file = self._open()
        with self._explaining():
            paths = PlainLayout.from_file(file).paths
        with reading(self.path, "HDF5"):
            linked = [other for path in paths for other in linked_files(file, path)]
        return list(dict.fromkeys([self.path, *linked]))

    def read(self, wanted: ItemFilter, cache: Path) -> Collection:
        file = self._open()
        with self._explaining():
            layout = PlainLayout.from_file(file)
            labels, label_names = _read_labels(file, layout)
            ids = {s: _read_names(file, a[IDS]) for s, a in layout.splits.items() if IDS in a}
        pools = []
        for split, arrays in layout.splits.items():
            with about(f"{self.path}, {split}"):
                views = {view: disk_matrix(file[arrays[view]]) for view in layout.views}
                pools.append(make_pool(views, labels.get(split), wanted, split, ids.get(split)))
        return Collection(pools, label_names, f"arrays from {self.path.name}")

    def _open(self) -> h5py.File:
        with reading(self.path, "HDF5"):
            return open_hdf5(require_file(self.path))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Add the layout that is wanted, and the way round it, to the cause of a refusal."""
        with reading(self.path, "HDF5"):
            try:
                yield
            except InputError as error:
                raise InputError(
                    f"{self.path} is not in the plain layout (train/image, train/text, "
                    f"train/labels, and the same for test): {error} For a config that reads "
                    f"other layouts, run: scsl inspect {self.path} --write mine.yaml"
                ) from error


def _names_in(group: h5py.Group) -> dict[str, str]:
    """Return the names of a group's members, by their lower case."""
    names: dict[str, str] = {}
    for name in group:
        if (other := names.setdefault(name.lower(), name)) != name:
            raise InputError(f"{other} and {name} differ only in letter case.")
    return names


def _arrays_of_split(file: h5py.File, path: str) -> dict[str, str]:
    group = member_or_none(file, path)
    if not isinstance(group, h5py.Group):
        raise InputError(f"{path} is not a group.")
    if "MATLAB_class" in group.attrs:
        raise InputError("MATLAB wrote it, with the axes of each array reversed.")
    return {lower: f"{path}/{name}" for lower, name in _names_in(group).items()}


def _require_alike(file: h5py.File, path: str, other: str, axis: int) -> None:
    shape, other_shape = matrix_shape(file[path].shape), matrix_shape(file[other].shape)
    if shape[axis] != other_shape[axis]:
        raise InputError(
            f"{other} is {other_shape} and {path} is {shape}, so they differ in their number of "
            f"{'features' if axis else 'items'}."
        )


def _read_whole(file: h5py.File, path: str) -> Array:
    """Read an array into memory. A single column becomes a vector."""
    require_memory(path, file[path].nbytes, "Check that it is the array you mean.")
    values = read_array(file[path]).reshape(matrix_shape(file[path].shape))
    return values[:, 0] if values.shape[1:] == (1,) else values


def _read_names(file: h5py.File, path: str) -> Array:
    """Read ids or names, as text or as whole numbers."""
    values = _read_whole(file, path)
    if values.ndim == 1 and values.dtype.kind == "U":
        return np.strings.strip(values)
    is_vector = values.ndim == 1 and values.dtype.kind in "iuf"
    if is_vector and np.isfinite(values).all() and (values % 1 == 0).all():
        return values.astype(np.int64)
    raise InputError(f"{path} must hold one whole number or one name per entry.")


def _read_labels(file: h5py.File, layout: PlainLayout) -> tuple[dict[str, Labels], list[str]]:
    """Return each split's label matrix, and the labels' names."""
    if LABELS not in layout.splits["test"]:
        if layout.label_names:
            raise InputError(f"it has {layout.label_names}, but no labels.")
        return {}, []
    parts = [_read_whole(file, arrays[LABELS]) for arrays in layout.splits.values()]
    matrices, names = label_matrices(parts, LabelText(marks_separate=False))
    if layout.label_names:
        given = _read_names(file, layout.label_names).astype(str).tolist()
        names = (named_columns if parts[0].ndim == 2 else named_classes)(names, given)
    require_distinct(names)
    return dict(zip(layout.splits, matrices, strict=True)), names
