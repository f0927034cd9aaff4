"""A prepared dataset, its shape and its fingerprint. Features stay on disk until they are used."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from scsl_cli.common.arrays import Array, Indices, Rows, first_bad_row, indices_in, sparse_matrix
from scsl_cli.common.errors import InputError, about
from scsl_cli.common.hdf5 import CHECKSUM, read_array
from scsl_cli.common.labels import MOST_LABELS, natural_order
from scsl_cli.common.settings import Settings
from scsl_cli.common.threads import map_blocks
from scsl_cli.datasets import drawing, unseen
from scsl_cli.datasets.caveats import find_caveats
from scsl_cli.datasets.collection import Subset, Unlabelled, require_items, subset_rows
from scsl_cli.datasets.leaks import Leak, find_leaks, sampled_keys
from scsl_cli.datasets.reader import DatasetFile, is_plain_hdf5, read_splits, versions_folder
from scsl_cli.datasets.split import (
    Split,
    ids_collide,
    ids_with_split_names,
    renumbered,
    same_pairs,
    select_rows,
)

HASHED_ROWS = 1024
# Up to this many values, a sparse view has the fingerprint of the same view stored dense.
MOST_HASHED_DENSE = 1 << 25

# The limits of a `Shape`.
MOST_ROWS = 10_000_000
MOST_FEATURES = 1_000_000
MOST_VIEWS = 32
MOST_CAPTIONS = 100
MOST_LABEL_VALUES = 10**9
MOST_FEATURE_VALUES = 10**11

ItemCount = Annotated[int, Field(ge=1, le=MOST_ROWS)]
Width = Annotated[int, Field(ge=1, le=MOST_FEATURES)]
LabelOrder = Literal["given", "alphabetical"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Splits of paired views. `train` is always there, but is empty in a set for testing only.

    path: what the user knows it by, as in `dataset.path`.
    provenance: what the source recorded: origin, cites, encoders, caveats and recipe.
    file: where the features are read from, whatever `path` holds by now.
    own_file: the user's file as they typed it, if it is plain or stands in for the config's source.
    unseen_classes: the labels that are held out of training, if any are.
    """

    path: Path
    splits: dict[str, Split]
    label_names: list[str]
    provenance: dict[str, Any]
    subset: Subset = "all"
    file: DatasetFile | None = None
    own_file: str | None = None
    label_order: LabelOrder = "given"
    unlabelled: Unlabelled = "drop"
    unseen_classes: tuple[str, ...] = ()

    @classmethod
    def from_file(cls, file: DatasetFile, path: Path, own_file: str | None = None) -> "Dataset":
        """Read the labels and ids of a verified file, which the user knows as `path`."""
        with file.open() as stored:
            # What was derived from the arrays holds only while the checksum covers them.
            has_checksum = CHECKSUM in stored.attrs
            with about(path):
                splits = read_splits(stored, file.members, file.open, with_keys=has_checksum)
            label_names = [str(name) for name in read_array(stored["label_names"])]
            fingerprint = stored.attrs.get("fingerprint") if has_checksum else None
        dataset = cls(path, splits, label_names, file.provenance, file=file, own_file=own_file)
        return dataset._with_cached(fingerprint=fingerprint) if fingerprint else dataset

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
    def caveats(self) -> list[str]:
        """What a reader should know of these rows, and what their source says of them."""
        found = find_caveats(self.splits, self.label_names, bool(self.unseen_classes))
        return [*self.provenance.get("caveats", []), *found]

    @cached_property
    def leaks(self) -> list[Leak]:
        """The leaks in these rows. They are never stored, so no file has those of other checks."""
        return find_leaks(self.splits, drawing.was_drawn(self.provenance))

    @cached_property
    def training_keys(self) -> dict[str, list[int]]:
        """Hashes of some training rows, by which a model later knows them in another dataset."""
        return sampled_keys(self.train)

    @property
    def findings(self) -> list[str]:
        """Its leaks and its caveats, in words."""
        return [*(leak.finding for leak in self.leaks), *self.caveats]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the features, labels and ids of these splits."""
        with about(self.path):
            return fingerprint_of(self.splits, self.label_names)

    @property
    def shape(self) -> "Shape":
        """Its numbers of items, labels and features, which may exceed what can be generated."""
        view = next(iter(self.widths))
        sizes = {
            n: len(s.side(view)) + int(np.sum(~s.present[view])) for n, s in self.splits.items()
        }
        return Shape.model_construct(
            train=sizes["train"],
            test=sizes["test"],
            gallery=sizes.get("gallery"),
            labels=len(self.label_names),
            views=self.widths,
            captions=round(len(self.test) / sizes["test"]),
        )

    @cached_property
    def handle(self) -> "DatasetHandle":
        """What another process needs in order to open these very rows."""
        assert self.file is not None, "only a dataset that was opened from a file has a handle"
        choices = self.subset, self.unlabelled, self.label_order
        return DatasetHandle(
            self.path.absolute(), *choices, self.fingerprint, self.file, self.own_file
        )

    def with_subset(self, subset: Subset, unlabelled: Unlabelled = "drop") -> "Dataset":
        """Return the items of a subset, which need not be the one that it was prepared with."""
        rows = {name: subset_rows(split.labels, subset) for name, split in self.splits.items()}
        require_items({name: len(rows[name]) for name in rows if self.splits[name]}, subset)
        if unlabelled == "keep":
            if not self.label_names:
                raise InputError("dataset.unlabelled is for data with labels. Remove it.")
            rows["train"] = np.union1d(rows["train"], np.flatnonzero(~self.train.labelled))
        splits = {name: select_rows(split, rows[name]) for name, split in self.splits.items()}
        narrowed = replace(self, splits=splits, subset=subset, unlabelled=unlabelled)
        if splits == self.splits and "fingerprint" in vars(self):
            return narrowed._with_cached(fingerprint=self.fingerprint)
        return narrowed

    def with_training_rows(self, rows: Indices) -> "Dataset":
        """Return the dataset with only these training rows. The others also leave the gallery."""
        splits = self.splits | {"train": select_rows(self.train, rows)}
        if "gallery" not in splits or (in_training := self.training_rows_of("gallery")) is None:
            return replace(self, splits=splits)
        in_rows = indices_in(rows, in_training)
        kept = np.flatnonzero((in_rows >= 0) | (in_training < 0))
        splits["gallery"] = select_rows(self.gallery, kept)
        return replace(self, splits=splits)._with_cached(_training_rows_of_gallery=in_rows[kept])

    def with_label_order(self, order: LabelOrder) -> "Dataset":
        """Return the same items with their label columns in this order. The file is unchanged."""
        if order == "given":
            return self
        names = self.label_names
        columns = sorted(range(len(names)), key=lambda at: natural_order(names[at].casefold()))
        if columns == sorted(columns):
            return self
        splits = {
            name: replace(split, labels=split.labels.take(columns, axis=1))
            for name, split in self.splits.items()
        }
        sorted_names = [names[column] for column in columns]
        return replace(self, splits=splits, label_names=sorted_names, label_order=order)

    def resplit(self, seed: int) -> "Dataset":
        """Return the same items, split again by this seed. See `drawing.resplit`."""
        named = {name: self.with_distinct_ids(name) for name in self.splits}
        splits, provenance = drawing.resplit(named, self.label_names, self.provenance, seed)
        return replace(self, splits=splits, provenance=provenance)

    def with_unseen_classes(self, seed: int | None = None) -> "Dataset":
        """Return the splits under its source's `unseen_classes`, if it has that key.

        The file holds every item, so that each repeat can draw other classes by its own `seed`.
        """
        rule = drawing.split_rule(self.provenance)
        if "unseen_classes" not in rule:
            return self
        if self.train.lacks_labels:
            raise InputError(
                f"an item without a label may be of an unseen class, so {unseen.KEY} and "
                "dataset.unlabelled: keep contradict each other. Remove one of them."
            )
        seed = rule.get("seed", 0) if seed is None else seed
        columns = unseen.unseen_columns(rule["unseen_classes"], self.label_names, seed)
        held_out = unseen.hold_out(self.splits, columns)
        splits, provenance = drawing.with_words_refitted(held_out, self.provenance)
        names = tuple(self.label_names[column] for column in columns)
        return replace(self, splits=splits, provenance=provenance, unseen_classes=names)

    def training_rows_of(self, split: str) -> Indices | None:
        """Return, for each row of a split, the training row that is the same item, or -1.

        The same item has the same features and labels. Returns None if no row is one, and always
        for the test split.
        """
        if split == "train":
            return np.arange(len(self.train))
        return self._training_rows_of_gallery if split == "gallery" else None

    @cached_property
    def _training_rows_of_gallery(self) -> Indices | None:
        return same_pairs(self.train, self.gallery) if len(self.train) else None

    def distinct_ids(self, split: str, view: str | None = None) -> Array:
        """Return, for each pair, an id that no other item of the dataset has.

        These are the stored ids, unless those count each split's rows: they then read `test-7`.
        With a view, there is one for each row of its side.
        """
        pairs = self.with_distinct_ids(split)
        return pairs.ids if view is None else pairs.side_ids(view)

    def with_distinct_ids(self, split: str) -> Split:
        """Return a split whose ids are its `distinct_ids`."""
        pairs = self.splits[split]
        if not ids_collide(self.splits):
            return pairs
        return replace(pairs, ids=self._ids_with_split_names(split))

    def _ids_with_split_names(self, split: str) -> Array:
        ids = ids_with_split_names(self.splits, split)
        training_rows = self.training_rows_of(split)
        if split == "train" or training_rows is None:
            return ids
        training_ids = ids_with_split_names(self.splits, "train")
        return np.where(training_rows >= 0, training_ids[training_rows], ids)

    def _with_cached(self, **known: Any) -> "Dataset":
        """Set cached properties. As fields, `replace` would carry them over to other rows."""
        vars(self).update(known)
        return self


@dataclass(frozen=True)
class DatasetHandle:
    """A hashable name for a dataset, which opens it in any process that sees the same storage.

    fingerprint: of the dataset's own split.
    split_seed: the seed by which `open` splits the items again, if any.
    """

    path: Path
    subset: Subset
    unlabelled: Unlabelled
    label_order: LabelOrder
    fingerprint: str
    file: DatasetFile = field(repr=False)
    own_file: str | None = None
    split_seed: int | None = None

    def open(self) -> Dataset:
        dataset = Dataset.from_file(self.file, self.path, self.own_file)
        dataset = dataset.with_subset(self.subset, self.unlabelled)
        dataset = dataset.with_label_order(self.label_order)
        if self.split_seed is None:
            dataset = dataset.with_unseen_classes()
            return dataset._with_cached(handle=self, fingerprint=self.fingerprint)
        redrawn = dataset.resplit(self.split_seed).with_unseen_classes(self.split_seed)
        return redrawn._with_cached(handle=self)


class Shape(Settings):
    """The numbers of items, labels and features of a dataset.

    Attributes:
        train: Training items.
        test: Test items.
        labels: The number of labels; 0 for pairs without labels.
        views: The number of features of each view.
        gallery: The items of a separate gallery. They include the training items, if there are as
            many.
        captions: How many feature vectors each item has in the last view.
    """

    train: Annotated[int, Field(ge=0, le=MOST_ROWS)] = 2000
    test: ItemCount = 1000
    labels: Annotated[int, Field(ge=0, le=MOST_LABELS)] = 10
    views: dict[str, Width] = Field(
        default={"image": 128, "text": 64}, min_length=2, max_length=MOST_VIEWS
    )
    gallery: ItemCount | None = None
    captions: Annotated[int, Field(ge=1, le=MOST_CAPTIONS)] = 1

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.labels == 1:
            raise InputError("labels must be 0, for pairs without labels, or at least 2.")
        rows = self.item_count * self.captions
        if rows > MOST_ROWS:
            raise InputError(f"these sizes make {rows:,} rows, and the limit is {MOST_ROWS:,}.")
        if rows * self.labels > MOST_LABEL_VALUES:
            raise InputError(
                f"rows × labels is {rows * self.labels:,}, and the limit is {MOST_LABEL_VALUES:,}."
            )
        if (values := rows * sum(self.views.values())) > MOST_FEATURE_VALUES:
            raise InputError(
                f"rows × features is {values:,}, and the limit is {MOST_FEATURE_VALUES:,}."
            )
        return self

    @property
    def item_count(self) -> int:
        return max(items.stop for items in self.item_ranges.values())

    @property
    def item_ranges(self) -> dict[str, range]:
        """The numbers of each split's items. Those that a gallery adds come last."""
        ranges = {"train": range(self.train), "test": range(self.train, self.train + self.test)}
        if self.gallery:
            added = self.gallery - self.train if self.gallery_holds_training else self.gallery
            ranges["gallery"] = range(ranges["test"].stop, ranges["test"].stop + added)
        return ranges

    @property
    def gallery_holds_training(self) -> bool:
        return self.gallery is not None and self.gallery >= self.train


def load_dataset(path: str | Path) -> Dataset:
    """Open a dataset written by `scsl prepare`, and check it against its checksum.

    Args:
        path: The HDF5 file, by default `data/NAME.h5`.

    Returns:
        The splits `train`, `test` and `gallery` (which is `test` unless the dataset has its own),
        and `label_names`. A split has `views`, `labels` and `ids`, with one row for each pair;
        `split.side(view)` gives each of a view's own rows once. A view stays on disk until it is
        sliced. `split.present[view]` says which pairs have a view, whose row is otherwise NaN, and
        `split.labelled` which have a label.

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
    if is_plain_hdf5(path):
        raise InputError(
            f"{path} is HDF5, but not an scsl-dataset file. Read its arrays with h5py, or run "
            f"scsl inspect {path} --write mine.yaml and scsl prepare --config mine.yaml, "
            "and load the dataset that this writes."
        )
    return load_all_items(path).with_unseen_classes()


def load_all_items(path: Path) -> Dataset:
    """Open a dataset as its file has it, before any classes are held out."""
    folder = versions_folder(path)
    return Dataset.from_file(DatasetFile.verify(path, folder).as_linked_in(folder), path)


def fingerprint_of(splits: Mapping[str, Split], label_names: list[str]) -> str:
    """Return the hash by which models and results know their data. Stored ones compare it."""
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
    return rows_hash + renumbered(split.view_rows[view]).astype("<i8").tobytes()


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
