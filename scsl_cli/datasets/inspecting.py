"""A first guess at the source for a file, from its names and shapes and the field's conventions."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name
from scsl_cli.common.hdf5 import stored_kind
from scsl_cli.datasets.formats.array_files import list_entries, open_arrays
from scsl_cli.datasets.formats.arrow_files import ArrowFile
from scsl_cli.datasets.formats.captions import ListColumns, read_captions, sample_cells
from scsl_cli.datasets.formats.entry import ArrayEntry, matrix_shape
from scsl_cli.datasets.formats.hdf5 import Hdf5Arrays
from scsl_cli.datasets.formats.reference import Reference
from scsl_cli.datasets.formats.text import cells
from scsl_cli.datasets.formats.text.id_columns import holds_ids
from scsl_cli.datasets.formats.text.table import TextTable, mostly_numbers
from scsl_cli.datasets.guessing import NO_FILE, NO_VIEW, NamedArray, guess_source, split_marks
from scsl_cli.datasets.sources.plain import PlainLayout

_ONE_OF_A_SET = re.compile(r"(?P<before>.*(?<![a-z]))[ivxyl]all(?P<after>[^a-z].*)", re.IGNORECASE)
_PICTURE = re.compile(r"\.(jpe?g|png|webp|gif|bmp|tiff?)$", re.IGNORECASE)
MOST_NUMBERS = 8  # columns of a list of images, such as prices and sizes

Survey = tuple[dict[str, ArrayEntry], dict[str, Any]]


def survey(path: Path) -> Survey:
    """Return a file's arrays, and a source in which capitals mark what could not be guessed."""
    file = open_arrays(path)
    may_be_list = file is None or (isinstance(file, ArrowFile) and not _has_features(file))
    if may_be_list and (found := _survey_list(path)):
        return found
    entries = list_entries(path)
    if entries is None:
        return _survey_table(path)
    if source := _source_of_plain_file(path):
        return entries, source
    source = guess_source(_named_with_companions(path, entries))
    if "all" in source and "split" in map(str.lower, entries):
        note("the config draws a split. To keep the file's own, list its test ids as split.test")
    if "labels" not in source["all" if "all" in source else "test"]:
        note(f"the config has no labels. If they are in another file, add labels: {NO_FILE}")
    return entries, source


def dataset_settings(name: str, source: dict[str, Any]) -> dict[str, Any]:
    """Return the `dataset` block of a config of this name, which is to read this source.

    It has a `path` where the default one, data/NAME.h5, is a file of the user's.
    """
    path = default = Path("data", f"{file_name(name)}.h5")
    while path.exists() and stored_kind(path) != "dataset":
        path = path.with_suffix(".prepared.h5")
    return {"source": source} if path == default else {"path": path.as_posix(), "source": source}


def holds_codes(views: Mapping[str, str]) -> bool:
    """Return whether views look like hash codes: of one shape, and about half their bits set."""
    with suppress(InputError, StopIteration):
        blocks = [next(Reference.parse(array).blocks()) for array in views.values()]
        are_bits = (np.isin(b, (-1, 0, 1)).all() and 0.25 < np.mean(b > 0) < 0.75 for b in blocks)
        return len({block.shape for block in blocks}) == 1 and all(are_bits)
    return False


def _source_of_plain_file(path: Path) -> dict[str, Any] | None:
    """Return the source that reads a file in the plain layout as `dataset.path` would, or None."""
    variables = open_arrays(path)
    if not isinstance(variables, Hdf5Arrays):
        return None
    try:
        layout = PlainLayout.from_file(variables.file)
    except InputError:
        return None
    source: dict[str, Any] = {"kind": "arrays", "items": "rows"}
    for split, arrays in layout.splits.items():
        references = {name: f"{path}:{member}" for name, member in arrays.items()}
        views = {view: references.pop(view) for view in layout.views}
        source[split] = {"views": views, **references}
    if layout.label_names:
        source["label_names"] = f"{path}:{layout.label_names}"
    return source


def _named_with_companions(path: Path, entries: Mapping[str, ArrayEntry]) -> dict[str, NamedArray]:
    """Return the arrays of a file, and those of the other files in its set."""
    splits_within = {split for split, _ in split_marks(entries).values()} - {"all"}
    by_split = _files_by_split(path) if len(splits_within) < 2 else {}
    arrays = _named(path, entries, by_split.get(path))
    for other in [*by_split, *_files_by_view(path)]:
        with suppress(InputError):
            arrays = _named(other, list_entries(other) or {}, by_split.get(other)) | arrays
    return arrays


def _named(
    path: Path, entries: Mapping[str, ArrayEntry], split: str | None
) -> dict[str, NamedArray]:
    """Return a file's arrays. In the file of one split, names that lack its mark are given it."""
    arrays = {}
    for name, (marked, _) in split_marks(entries).items():
        stem = re.sub(r"(?<=[a-z])[\W_]*\d+\.\..*", "", name)  # of a run of columns, as img0..img9
        key = f"{split}/{stem}" if split and marked == "all" else stem
        reference = f"{path}:{name}" if name else str(path)
        arrays[key] = NamedArray(reference, matrix_shape(entries[name].shape), entries[name].kind)
    return arrays


def _files_by_split(path: Path) -> dict[Path, str]:
    """Return the split of each file in a set such as mir_train.mat and mir_query.mat, if any."""
    files = {
        file.stem: file for file in sorted(path.parent.iterdir()) if file.suffix == path.suffix
    }
    marks = split_marks(files)
    own_split, own_rest = marks.get(path.stem, ("all", ""))
    found = {files[stem]: split for stem, (split, rest) in marks.items() if rest == own_rest}
    found = {file: split for file, split in found.items() if split != "all"}
    is_set = own_split != "all" and 1 < len(found) == len(set(found.values()))
    return found if is_set else {}


def _files_by_view(path: Path) -> list[Path]:
    """Return the other files of a set such as DCMH's NAME-iall.mat, -yall.mat and -lall.mat."""
    own = _ONE_OF_A_SET.fullmatch(path.name)
    if own is None:
        return []
    others = {other: _ONE_OF_A_SET.fullmatch(other.name) for other in sorted(path.parent.iterdir())}
    return [
        other
        for other, parts in others.items()
        if parts and parts.groups() == own.groups() and other != path
    ]


def _has_features(file: ArrowFile) -> bool:
    """Return whether a file has lists of real numbers, or more numbers than a list of images."""
    with suppress(InputError):  # captions may be now a text and now a list, which is no schema
        kinds = list(map(str, file.schema.types))
        numbers = [kind for kind in kinds if re.search("int|float|double|bool", kind)]
        return len(numbers) > MOST_NUMBERS or any(re.search("<.*(float|double)", k) for k in kinds)
    return False


def _survey_list(path: Path) -> Survey | None:
    """Survey a list of images with their texts. Return None for any other table."""
    named: dict[str, str] = {}
    try:
        listed = read_captions(path)
    except InputError:
        if named := _guessed_columns(path):
            listed = read_captions(path, ListColumns(**named))
        elif path.suffix.lower() == ".json" and open_arrays(path) is None:
            raise
        else:
            return None
    width = 2 if listed.label_heading is None else 3
    entry = ArrayEntry((len(listed.captions), width), "text", lambda: listed.captions)
    is_csv = listed.is_table and path.suffix.lower() != ".json" and open_arrays(path) is None
    source = {"kind": "files", "csv" if is_csv else "captions": str(path)}
    return {"": entry}, source | ({"columns": named} if named else {})


def _guessed_columns(path: Path) -> dict[str, str]:
    """Guess a list's column of images by their files' endings, and its texts by their words."""
    try:
        header, rows = sample_cells(path)
    except InputError:
        return {}
    columns = dict(zip(header, zip(*rows.values(), strict=False), strict=False))
    images = [name for name, own in columns.items() if all(map(_PICTURE.search, own))]
    spaces = {
        name: "".join(own).count(" ")
        for name, own in columns.items()
        if name not in images and not cells.heads_labels(name)
    }
    has_features = sum(mostly_numbers(list(own)) for own in columns.values()) > MOST_NUMBERS
    if has_features or not images or max(spaces.values(), default=0) < len(rows):
        return {}
    return {"image": images[0], "text": max(spaces, key=spaces.__getitem__)}


def _survey_table(path: Path) -> Survey:
    with reading(path, "text"):
        table = TextTable.open(path)
        stated: dict[str, Any] = {"header": True} if table.header_is_doubtful else {}
        table = TextTable.open(path, has_header=True) if stated else table
        ids = [
            column for column in range(table.width) if table.width > 1 and holds_ids(table, column)
        ]
        others = [column for column in range(table.width) if column not in ids]
        numeric = [column for column in others if mostly_numbers(table.sampled(column))]
        label = _label_column(table, others, numeric)
        features = [column for column in numeric if column != label]

    block: dict[str, Any] = {"views": dict(NO_VIEW), "labels": NO_FILE}
    if len(numeric) < 2 or not features:
        values = Reference(path).per_item().values if label is None else _read_column(path, label)
        block["labels"] = str(path) if label is None else _column_reference(table, label)
    else:
        values = Reference(path, columns=tuple(column + 1 for column in numeric), **stated).matrix()
        block["views"] = _table_views(table, features)
        if label is not None:
            block["labels"] = _column_reference(table, label)
    if stated:
        block["views"] = {view: _with_keys(one, stated) for view, one in block["views"].items()}
        block["labels"] = _with_keys(block["labels"], stated)
    kind = "text" if values.dtype == object else values.dtype.name
    source = {"kind": "arrays", "all": block, "split": {"test": 0.5, "seed": 0}}
    return {"": ArrayEntry(values.shape, kind, lambda: values)}, source


def _with_keys(reference: str | dict[str, Any], keys: dict[str, Any]) -> Any:
    """Return a reference in its long form, with more keys. A placeholder stays as it is."""
    if reference == NO_FILE:
        return reference
    return ({"file": reference} if isinstance(reference, str) else reference) | keys


def _read_column(path: Path, column: int) -> Any:
    return Reference(path, columns=(column + 1,)).per_item().values


def _label_column(table: TextTable, columns: list[int], numeric: list[int]) -> int | None:
    """Return the column of labels: one headed so, a lone one of text, or what pandas joined on."""
    if table.header is None:
        return None
    for column in columns:
        if cells.heads_labels(table.header[column]):
            return column
    text = [column for column in columns if column not in numeric and any(table.sampled(column))]
    if len(text) == 1:
        return text[0]
    last = table.width - 1
    are_whole = all(cells.whole_number(cell) is not None for cell in table.sampled(last))
    if last in numeric and are_whole and table.header[last].lower() in ("y", "0"):
        return last
    return None


def _column_reference(table: TextTable, column: int) -> Any:
    heading = table.heading(column) or ""
    is_plain = heading.isidentifier() and (table.header or []).count(heading) == 1
    if is_plain:
        return f"{table.path}:{heading}"
    return {"file": str(table.path), "columns": column + 1}


def _table_views(table: TextTable, columns: list[int]) -> dict[str, Any]:
    """Return the views of a table: one for each run of headings such as img0, img1, ..."""

    def stem(column: int) -> str:
        return (table.heading(column) or "").rstrip("0123456789").rstrip("_.- ")

    runs = [(name, list(run)) for name, run in groupby(columns, stem)]
    are_views = all(name and len(run) == run[-1] - run[0] + 1 > 1 for name, run in runs)
    if not are_views or not 2 <= len(runs) == len(dict(runs)):
        note(f"{table.path} holds one view. Name another, in place of {NO_FILE}")
        return {"view1": str(table.path), "OTHER": NO_FILE}
    return {name: f"{table.path}:{run[0] + 1}..{run[-1] + 1}" for name, run in runs}
