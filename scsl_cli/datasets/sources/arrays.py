"""The user's own arrays: in any supported format or in memory, and in either orientation."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from scsl_cli.common.arrays import Labels, Rows, as_rows
from scsl_cli.common.errors import InputError, MissingFilesError, about, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.common.labels import require_distinct
from scsl_cli.common.settings import AnyCase
from scsl_cli.datasets.collection import (
    Collection,
    ItemFilter,
    Pool,
    RandomSplit,
    Source,
    label_matrices,
    make_pool,
    subset_rows,
)
from scsl_cli.datasets.encoders.words import Words
from scsl_cli.datasets.formats.arrow_files import release_parsed_file
from scsl_cli.datasets.formats.inputs import ArrayInput, open_input
from scsl_cli.datasets.formats.label_names import named_classes, named_columns
from scsl_cli.datasets.formats.label_text import LabelSeparator, LabelText, NoLabel
from scsl_cli.datasets.formats.text.cells import whole_number
from scsl_cli.datasets.listed_split import AnySplit, ListedSplit
from scsl_cli.datasets.sources.array_blocks import (
    ArrayBlock,
    GalleryRows,
    LoadedBlock,
    Orientation,
    Size,
    orientation_by_widths,
    views_to_transpose,
)


class ArraysSource(Source):
    """Features in your own files, with a block for each split, or one block that scsl splits.

    Without `train`, methods learn from the gallery. With neither, only methods that learn nothing
    can run.

    Attributes:
        train: The block of the training items, or their row numbers in the gallery.
        test: The block of the queries.
        gallery: The block of a separate gallery.
        all: One block of all items, in place of the three above.
        split: How to split `all`: at random, or by lists. By default, in half. Beside the other
            blocks it takes only `unseen_classes` and `seed`.
        items: `rows` or `columns`: where the items are, if the shapes leave that open.
        label_names: A list, array or file with a name for each label column, or for each class id
            in ascending order.
        vocabulary: `{VIEW: file}` of a view's words, which lets `scsl search --text` work.
        label_separator: What separates several labels in a cell. By default a comma, semicolon, bar
            or tab.
        no_label: The values that mean no label. By default `NA`, `nan`, `null` and the like, and
            -1. With `[]`, only an empty cell means no label.
    """

    train: ArrayBlock | GalleryRows | None = None
    test: ArrayBlock | None = None
    gallery: ArrayBlock | None = None
    all: ArrayBlock | None = None
    split: AnySplit | None = None
    items: Annotated[Orientation | None, AnyCase] = None
    label_names: list[str] | ArrayInput | None = Field(None, union_mode="left_to_right")
    vocabulary: dict[str, ArrayInput] = Field(default_factory=dict)
    label_separator: LabelSeparator | None = None
    no_label: NoLabel | None = None

    @field_validator("train", mode="before")
    @classmethod
    def _block_or_rows(cls, given: Any) -> Any:
        """Validate `train` as one of its two forms, so that an error speaks of that one."""
        if given is None or isinstance(given, ArrayBlock | GalleryRows):
            return given
        names_rows = isinstance(given, dict) and given.keys() & GalleryRows.model_fields.keys()
        return (GalleryRows if names_rows else ArrayBlock).model_validate(given)

    @field_validator("label_names", mode="before")
    @classmethod
    def _names_as_text(cls, given: Any) -> Any:
        if isinstance(given, set | frozenset):
            raise InputError("a set has no order. Give a list.")
        return [str(name) for name in given] if isinstance(given, list | tuple) else given

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        if bool(self.all) == bool(self.test) or (self.all and self.train):
            raise InputError("give either train and test, or all with a split.")
        holds_out_classes = (
            isinstance(self.split, RandomSplit) and self.split.only_holds_out_classes
        )
        if self.split and not self.all and not holds_out_classes:
            raise InputError(
                "split applies to all. With train and test, the files give the split, which then "
                "takes only unseen_classes and its seed."
            )
        if self.gallery and self.split and self.split.gallery:
            raise InputError("give a gallery block or split.gallery, not both.")
        has_plain_gallery = self.gallery and not isinstance(self.gallery.ids, dict)
        if isinstance(self.train, GalleryRows) and not has_plain_gallery:
            raise InputError("train.gallery_rows needs a gallery whose rows pair by position.")
        return self

    @model_validator(mode="after")
    def _check_blocks_agree(self) -> Self:
        views = {name: sorted(block.views) for name, block in self._blocks.items()}
        if len({tuple(names) for names in views.values()}) > 1:
            raise InputError(f"every block needs the same views, and they have {views}.")
        unlabelled = [name for name, block in self._blocks.items() if block.labels is None]
        if 0 < len(unlabelled) < len(views):
            raise InputError(
                f"{unlabelled[0]} has no labels. Give them in every block, or in none."
            )
        known = next(iter(views.values()), [])
        for view in self.vocabulary:
            if view not in known:
                raise InputError(f"vocabulary.{view} is not a view. {suggestion(view, known)}")
        return self

    @property
    def _blocks(self) -> dict[str, ArrayBlock]:
        given = {name: getattr(self, name) for name in ("train", "test", "all", "gallery")}
        return {name: block for name, block in given.items() if isinstance(block, ArrayBlock)}

    def files(self) -> list[Path]:
        inputs = [given for block in self._blocks.values() for given in block.inputs()]
        if isinstance(self.train, GalleryRows):
            inputs += self.train.inputs()
        if self.label_names is not None and not isinstance(self.label_names, list):
            inputs.append(self.label_names)
        inputs += self.vocabulary.values()
        try:
            paths = [path for one in inputs for path in open_input(one).files()]
            lists = self.split.files() if isinstance(self.split, ListedSplit) else []
            return list(dict.fromkeys(paths + lists))
        except MissingFilesError as error:
            raise MissingFilesError(f"{error} Correct it under dataset.source.") from None

    def read(self, wanted: ItemFilter, cache: Path) -> Collection:
        view_order = list(next(iter(self._blocks.values())).views)
        loaded = {name: LoadedBlock.read(block, view_order) for name, block in self._blocks.items()}
        release_parsed_file()
        for block in loaded.values() if wanted.missing_views else ():
            block.require_visible_gaps()
        views = self._oriented(loaded)
        labels, label_names = self._labels(loaded)
        pools = {}
        for name, block in loaded.items():
            split = (self.split or RandomSplit()) if name == "all" else name
            # Such a gallery is paired as training items are, which may lack their labels.
            trains = name == "gallery" and self.test and not isinstance(self.train, ArrayBlock)
            with about(name):
                ids = block.ids_for_pairing()
                pool = make_pool(
                    views[name], labels.get(name), wanted, "train" if trains else split, ids
                )
            pools[name] = self._as_gallery(pool) if trains else pool
        widths = {view: rows.shape[1] for view, rows in next(iter(views.values())).items()}
        file_names = ", ".join(path.name for path in self.files())
        return Collection(
            list(pools.values()),
            label_names,
            f"arrays from {file_names or 'memory'}",
            encoders={view: self._words(view, widths[view]) for view in self.vocabulary},
        )

    def _oriented(self, loaded: dict[str, LoadedBlock]) -> dict[str, dict[str, Rows]]:
        """Return each block's views as items × features."""
        items = self.items
        if not any(block.labels or block.ids for block in loaded.values()):
            items = items or orientation_by_widths([block.shapes for block in loaded.values()])
        shapes: dict[tuple[str, str], tuple[Size, int]] = {}
        for name, block in loaded.items():
            with about(name):
                counts = block.counts(items)
            shapes |= {(name, view): (block.shapes[view], counts[view]) for view in counts}
        transposed = views_to_transpose(shapes, items)

        views: dict[str, dict[str, Rows]] = {name: {} for name in loaded}
        for name, view in shapes:
            values = loaded[name].views[view].values
            if (name, view) in transposed:
                note(f"{self._blocks[name].views[view]} is features × items, and is transposed")
                values = values.T
            views[name][view] = as_rows(values)
        _require_equal_widths(views)
        return views

    def _labels(self, loaded: dict[str, LoadedBlock]) -> tuple[dict[str, Labels], list[str]]:
        """Return each block's label matrix, and the labels' names."""
        given = {name: block.labels for name, block in loaded.items() if block.labels}
        if not given:
            for key in ("label_names", "label_separator", "no_label"):
                if getattr(self, key) is not None:
                    raise InputError(f"{key} is given, but there are no labels.")
            return {}, []
        references = [open_input(self._blocks[name].labels) for name in given]
        headers = [one.header if one.values.ndim == 2 else None for one in given.values()]
        if any(header != headers[0] for header in headers):
            raise InputError("the label files have different headers. Give them the same columns.")
        are_text_files = all(reference.is_text for reference in references)
        text = LabelText(self.label_separator, self.no_label, marks_separate=are_text_files)
        with about(", ".join(map(str, references))):
            parts = [content.values for content in given.values()]
            matrices, found = label_matrices(parts, text)
            names = headers[0] or found
            if own := self._given_names():
                names = (named_columns if parts[0].ndim == 2 else named_classes)(names, own)
            require_distinct(names)
        return dict(zip(given, matrices, strict=True)), names

    def _given_names(self) -> list[str] | None:
        if self.label_names is None or isinstance(self.label_names, list):
            return self.label_names
        return _names_in_order(self.label_names)

    def _as_gallery(self, pool: Pool) -> Pool:
        """Return a pool of training items as the gallery, which is trained on whole or in part."""
        rows = pool.rows["train"]
        searched = np.intersect1d(rows, subset_rows(pool.labels, "all"))
        if isinstance(self.train, GalleryRows):
            rows = np.intersect1d(rows, self.train.read(len(pool.labels)))
        return replace(pool, rows={"train": rows, "gallery": searched})

    def _words(self, view: str, width: int) -> Words:
        words = _names_in_order(self.vocabulary[view])
        if len(words) != width:
            raise InputError(
                f"vocabulary.{view} has {len(words)} words for {width} features. Say whether a "
                "text file has a header, as in {file: FILE, header: false}."
            )
        return Words(vocabulary=words)


def _names_in_order(given: Any) -> list[str]:
    """Read names that count by their position. Refuses a table that numbers them otherwise."""
    reference = open_input(given)
    content = reference.listed_names()
    if column := content.id_column:
        numbers = [n for n in map(whole_number, column.ids) if n is not None]
        if len(numbers) == len(column.ids) and numbers != sorted(numbers):
            raise InputError(
                f"the names count by their position, but {column.origin} numbers them in another "
                "order. Sort the rows by it, or leave it out with {file: FILE, drop: COLUMN}."
            )
    return content.values.astype(str).tolist()


def _require_equal_widths(views: dict[str, dict[str, Rows]]) -> None:
    for view in next(iter(views.values())):
        shapes = {name: block[view].shape for name, block in views.items()}
        if len({width for _, width in shapes.values()}) > 1:
            listed = ", ".join(f"{name} is {shape}" for name, shape in shapes.items())
            raise InputError(f"view {view} differs in width: {listed}.")
