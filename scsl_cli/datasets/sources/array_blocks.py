"""The blocks of the `arrays` source: their settings, reading them, and their orientation.

Items × features is told from features × items by the number of items.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from scsl_cli.common.arrays import Array, Indices
from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import KeyedError, Settings
from scsl_cli.datasets.formats.columns import Content, IdColumn
from scsl_cli.datasets.formats.columns_in_use import ColumnsInUse
from scsl_cli.datasets.formats.inputs import ArrayInput, ByViewOrOne, open_input
from scsl_cli.datasets.formats.text import cells
from scsl_cli.datasets.formats.text.delimited import line_of_empty_cells, unended_line
from scsl_cli.datasets.formats.text.id_columns import require_agreement
from scsl_cli.datasets.formats.text.table import TextTable
from scsl_cli.datasets.listed_split import CountFrom, row_numbers

Size = tuple[int, ...]
Orientation = Literal["rows", "columns"]

ASK = "with items: rows or columns."

LABELS = "labels"
EVERY_VIEW = ""  # the key of ids that are not given by view


class ArrayBlock(Settings):
    """The arrays of one split, or of all items.

    Attributes:
        views: An array for each view, as in `{image: "f.mat:I_tr", text: "f.mat:T_tr"}`.
        labels: An array of labels. Leave it out for pairs without labels.
        ids: An array of the items' ids. If an image has several captions, or the views are in
            different orders, give `{VIEW: array}` with the item of each feature vector. The labels
            are then matched by `ids.labels`, or by their table's own ids, or else they are taken to
            be in the order of the view that has as many vectors.
    """

    views: Annotated[dict[str, ArrayInput], Field(min_length=2)]
    labels: ArrayInput | None = None
    ids: ByViewOrOne | None = None

    @model_validator(mode="after")
    def _check_ids(self) -> Self:
        if not isinstance(self.ids, dict):
            return self
        for key in self.ids:
            if key not in self.views and (key != LABELS or self.labels is None):
                raise KeyedError(f"ids.{key}", f" is not a view. {suggestion(key, self.views)}")
        for view in self.views:
            if view not in self.ids:
                raise KeyedError(
                    f"ids.{view}", " is missing. Give ids for every view, or one array."
                )
        return self

    @property
    def ids_by_key(self) -> dict[str, Any]:
        if isinstance(self.ids, dict):
            return self.ids
        return {} if self.ids is None else {EVERY_VIEW: self.ids}

    def inputs(self) -> list[Any]:
        labels = [] if self.labels is None else [self.labels]
        return [*self.views.values(), *labels, *self.ids_by_key.values()]


class GalleryRows(Settings):
    """Training items that are given by their positions in the gallery.

    Attributes:
        gallery_rows: An array of positions, such as `f.mat:sampleInds`.
        count_from: Whether they count from `0` or `1`, if the values leave that open.
    """

    gallery_rows: ArrayInput
    count_from: CountFrom | None = None

    def inputs(self) -> list[Any]:
        return [self.gallery_rows]

    def read(self, size: int) -> Indices:
        """Return the ascending rows, counted from 0, of a gallery of this size."""
        reference = open_input(self.gallery_rows)
        return np.sort(row_numbers(reference, size, self.count_from, "train.count_from"))


@dataclass
class LoadedBlock:
    """A block's arrays as they were read. Its views are not transposed yet."""

    block: ArrayBlock
    views: dict[str, Content]
    labels: Content | None
    ids: dict[str, Content]

    @classmethod
    def read(cls, block: ArrayBlock, view_order: list[str]) -> "LoadedBlock":
        """Read a block: ids and labels first, so that their columns stay out of the features."""
        in_use = ColumnsInUse()
        ids = {}
        for key, given in block.ids_by_key.items():
            ids[key] = open_input(given).listed_names()
            in_use.add_ids(open_input(given), ids[key])
        labels = None
        if block.labels is not None:
            reference = open_input(block.labels)
            labels = reference.per_item(in_use.beside_labels(reference))
            in_use.add_labels(reference, labels)
        views = {view: in_use.features(open_input(block.views[view])) for view in view_order}
        return cls(block, views, labels, ids)

    @property
    def has_ids_by_view(self) -> bool:
        return isinstance(self.block.ids, dict)

    @property
    def shapes(self) -> dict[str, Size]:
        return {view: content.values.shape for view, content in self.views.items()}

    def counts(self, items: Orientation | None) -> dict[str, int]:
        """Return the number of rows that each view has, or will have once transposed."""
        self._drop_heading_of_labels()
        if not self.has_ids_by_view:
            count = self._count(list(self.views), EVERY_VIEW, items)
            self._orient_labels([count], items)
            require_agreement([column for column in self._id_columns() if len(column.ids) == count])
            return dict.fromkeys(self.views, count)
        counts = {view: self._count([view], view, items) for view in self.views}
        self._orient_labels([len(content.values) for content in self.ids.values()], items)
        return counts

    def require_visible_gaps(self) -> None:
        """Refuse a table whose missing rows may have been skipped as empty, with no ids to tell."""
        for view, given in self.block.views.items():
            file = open_input(given)
            if not file.is_text or self.views[view].id_column or view in self.ids:
                continue
            items = TextTable.open(file.path, file.separator, file.header).sample
            if items and (line := line_of_empty_cells(file.path, items[0].line)):
                raise InputError(
                    f"{file.path}, line {line} has only empty cells, so it may be an item without "
                    "this view, or no item. Write NaN in its cells, or remove it."
                )

    def ids_for_pairing(self) -> Array | dict[str, Array] | None:
        """Return the ids as `make_pool` takes them."""
        ids = {key: content.values for key, content in self.ids.items()}
        if not self.has_ids_by_view:
            return ids.get(EVERY_VIEW)
        if self.labels and LABELS not in ids and (own := self._ids_of_labels()) is not None:
            ids[LABELS] = own
        return _spelt_alike(ids)

    def _drop_heading_of_labels(self) -> None:
        """Drop the first line of the labels, if it is one too many and no item has that label."""
        labels = self.labels
        if not labels or labels.values.ndim > 1 or labels.header or labels.id_column:
            return
        reference, lines = open_input(self.block.labels), labels.values.tolist()
        if reference.header is not None or not reference.is_text:
            return
        fits_without = all(
            len(lines) - 1 in s and len(lines) not in s for s in self.shapes.values()
        )
        if fits_without and lines[0] not in lines[1:] and 2 * len(set(lines)) <= len(lines) + 1:
            note(f"{reference}: '{lines[0]}' is read as its heading")
            self.labels = labels._replace(values=labels.values[1:])

    def _count(self, views: list[str], ids_key: str, items: Orientation | None) -> int:
        named = {f"{view} ({self.block.views[view]})": self.shapes[view] for view in views}
        per_item = {}
        if self.labels and ids_key == EVERY_VIEW:
            per_item[LABELS] = self.labels.values.shape
        if ids_key in self.ids:
            per_item[f"ids ({self.block.ids_by_key[ids_key]})"] = self.ids[ids_key].values.shape
        try:
            return _count_items(named, per_item, items)
        except InputError as error:
            raise InputError(
                f"{error}{self._advice([*named.values(), *per_item.values()])}"
            ) from None

    def _advice(self, shapes: list[Size]) -> str:
        lengths = [shape[0] for shape in shapes]
        texts = [one.path for one in map(open_input, self.block.inputs()) if one.is_text]
        if max(lengths) == min(lengths) + 1 and texts:
            return " Say whether a text file has a header, as in {file: FILE, header: true}."
        for path in texts:
            if 0 < (unended_line(path) or 0) < max(lengths):
                return f" {path} stops within a line, so may be truncated."
        if not self.has_ids_by_view and len({shape[0] for shape in self.shapes.values()}) > 1:
            return " Where an item has several rows in a view, give ids by view."
        return ""

    def _orient_labels(self, counts: list[int], items: Orientation | None) -> None:
        if not self.labels or self.labels.values.ndim == 1:
            return
        rows, columns = self.labels.values.shape
        is_square_and_transposed = items == "columns" and rows == columns
        if is_square_and_transposed or (rows not in counts and columns in counts):
            note(f"{self.block.labels} is labels × items, and is transposed")
            self.labels = Content(self.labels.values.T)

    def _id_columns(self) -> list[IdColumn]:
        contents = [*self.views.values(), *filter(None, [self.labels])]
        columns = [content.id_column for content in contents if content.id_column]
        if given := self.ids.get(EVERY_VIEW):
            columns.append(_as_id_column(self.block.ids, given))
        return columns

    def _ids_of_labels(self) -> Array | None:
        """Return the labels' ids: those of the view in whose table they are, or else their own."""
        assert self.labels is not None
        table = open_input(self.block.labels).table_key
        for view, given in self.block.views.items():
            if open_input(given).table_key == table:
                return self.ids[view].values
        column = self.labels.id_column
        if column is None or (cells.is_nameless(column.heading) and cells.counts_up(column.ids)):
            return None
        items = next(iter(self.ids.values())).values.astype(str)
        names_items = set(map(cells.plain, column.ids)).issuperset(map(cells.plain, items))
        if names_items:
            return np.array(column.ids)
        for view, ids in self.ids.items():  # the labels will follow a view by position
            require_agreement([column, _as_id_column(self.block.ids_by_key[view], ids)])
        return None


def _as_id_column(given: Any, ids: Content) -> IdColumn:
    return IdColumn(
        str(given), ids.header[0] if ids.header else "", ids.values.astype(str).tolist()
    )


def _spelt_alike(ids: dict[str, Array]) -> dict[str, Array]:
    """Return the ids as numbers if some are stored so, since the text 007 is then the item 7."""
    if all(values.dtype.kind == "U" for values in ids.values()):
        return ids
    numbers = {
        key: list(map(cells.whole_number, values.astype(str))) for key, values in ids.items()
    }
    if any(None in listed for listed in numbers.values()):
        return ids
    return {key: np.array(listed) for key, listed in numbers.items()}


def _count_items(
    views: Mapping[str, Size], per_item: Mapping[str, Size], items: Orientation | None
) -> int:
    """Return the one length that the views share with `per_item`: any labels and ids."""
    shapes = {**views, **per_item}
    listed = ", ".join(f"{name} is {shape}" for name, shape in shapes.items())
    lengths = [set(_possible_counts(shape, items)) for shape in views.values()]
    shared = set.intersection(*lengths, *map(set, per_item.values()))
    if len(shared) == 2:
        if all(shape[0] == max(shared) for shape in shapes.values()):
            return max(shared)
        raise InputError(f"either side could be the items: {listed}. Say which, {ASK}")
    if not shared:
        raise InputError(f"the arrays differ in their number of items: {listed}.")
    count = shared.pop()
    # Arrays that agree only on a shorter side, and would all be transposed, match by accident.
    transposes_all = all(shape[0] != count for shape in shapes.values())
    longest = max(max(shape) for shape in (per_item or views).values())
    if items is None and transposes_all and count < longest:
        raise InputError(
            f"the arrays differ in their number of items: {listed}. If the items are the columns, "
            "set items: columns."
        )
    return count


def _possible_counts(shape: Size, items: Orientation | None) -> Size:
    if items is None:
        return shape
    return shape[:1] if items == "rows" else shape[1:]


def orientation_by_widths(blocks: Sequence[Mapping[str, Size]]) -> Orientation | None:
    """Return the side that holds the items, if the blocks show it by agreeing on the other."""
    pairs = [(block[view], blocks[0][view]) for block in blocks for view in block]
    same_rows = all(shape[0] == first[0] for shape, first in pairs)
    same_columns = all(shape[1] == first[1] for shape, first in pairs)
    if same_rows == same_columns:
        return None
    return "rows" if same_columns else "columns"


def views_to_transpose(
    shapes: Mapping[tuple[str, str], tuple[Size, int]], items: Orientation | None
) -> Collection[tuple[str, str]]:
    """Return each (block, view) whose items are its columns, given its shape and item count."""
    if items:
        return set(shapes) if items == "columns" else set()
    settled = {
        key: rows != count for key, ((rows, width), count) in shapes.items() if rows != width
    }
    transposed = {key for key, must_transpose in settled.items() if must_transpose}
    for block, view in sorted(shapes.keys() - settled.keys()):
        in_other_blocks = {
            must_transpose for (_, name), must_transpose in settled.items() if name == view
        }
        if in_other_blocks == {True}:
            transposed.add((block, view))
        elif not in_other_blocks and any(settled.values()):
            raise InputError(
                f"{block} view {view} is square, and other views hold their items as columns. "
                f"Say how the views are stored, {ASK}"
            )
    return transposed
