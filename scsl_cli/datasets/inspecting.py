"""A first guess at the source for a file, from its names and shapes and the field's conventions."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name
from scsl_cli.common.hdf5 import stored_kind
from scsl_cli.datasets.formats.array_files import list_entries, open_arrays
from scsl_cli.datasets.formats.captions import read_captions
from scsl_cli.datasets.formats.entry import ArrayEntry
from scsl_cli.datasets.formats.hdf5 import Hdf5Arrays
from scsl_cli.datasets.formats.reference import Reference
from scsl_cli.datasets.formats.text import cells
from scsl_cli.datasets.formats.text.id_columns import holds_ids
from scsl_cli.datasets.formats.text.table import TextTable, mostly_numbers
from scsl_cli.datasets.sources.plain import PlainLayout

_ONE_OF_A_SET = re.compile(r"(?P<before>.*(?<![a-z]))[ivxyl]all(?P<after>[^a-z].*)", re.IGNORECASE)

NO_FILE = "FILE:NAME"
NO_VIEW = {"ONE": NO_FILE, "OTHER": NO_FILE}
_SPLIT_MARKS = {
    "train": "training|train|tr",
    "test": "testing|test|te|query",
    "gallery": "gallery|database|retrieval|db",
}
_SURELY_LABELS = r"l|l_?all|gt|gnd|lab|.*(labels?|target|truth|class(es)?)"
_PERHAPS_LABELS = r"y|z"
_TRAINING_ROWS = r"(sample|train|tr)_?(inds?|idx|index|indices)"
_VIEWS = {"image": r"i|x?im(g|age)s?", "text": r"t|x?te?xts?|tags?"}
# Beside labels called L, hashing papers call the image X, I or V, and the text Y.
_HASHING_VIEWS = {"image": r"[xiv](all)?|images|f(ea)?all", "text": r"y(all)?"}
_NOT_NUMBERS = r"cell|struct|text|pickled|broken link|unreadable.*"


class NamedArray(NamedTuple):
    """An array as a guess sees it: how a config would name it, its shape and its type."""

    reference: str
    shape: tuple[int, ...]
    kind: str

    @property
    def holds_numbers(self) -> bool:
        return bool(self.shape) and not re.fullmatch(_NOT_NUMBERS, self.kind)

    @property
    def is_vector(self) -> bool:
        return len(self.shape) == 1 or (len(self.shape) == 2 and 1 in self.shape)

    @property
    def is_matrix(self) -> bool:
        return self.holds_numbers and len(self.shape) == 2 and min(self.shape) > 1


Arrays = Mapping[str, NamedArray]


def survey(path: Path) -> tuple[dict[str, ArrayEntry], dict[str, Any]]:
    """Return a file's arrays, and a source in which capitals mark what could not be guessed."""
    entries = list_entries(path)
    if entries is None:
        return _survey_text(path)
    if source := _source_of_plain_file(path):
        return entries, source
    arrays = _named(path, entries)
    for companion in _companions(path):
        with suppress(InputError):
            arrays = _named(companion, list_entries(companion) or {}) | arrays
    source = _guess_source(arrays)
    if "labels" not in source["all" if "all" in source else "test"]:
        note(f"no labels were found in {path}. If they are in another file, add labels: {NO_FILE}")
    return entries, source


def dataset_settings(name: str, source: dict[str, Any]) -> dict[str, Any]:
    """Return the `dataset` block of a config of this name, which is to read this source.

    It has a `path` where the default one, data/NAME.h5, is a file of the user's.
    """
    path = default = Path("data", f"{file_name(name)}.h5")
    while path.exists() and stored_kind(path) != "dataset":
        path = path.with_suffix(".prepared.h5")
    return {"source": source} if path == default else {"path": path.as_posix(), "source": source}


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


def _named(path: Path, entries: Mapping[str, ArrayEntry]) -> dict[str, NamedArray]:
    return {
        name: NamedArray(f"{path}:{name}" if name else str(path), entry.shape, entry.kind)
        for name, entry in entries.items()
    }


def _companions(path: Path) -> list[Path]:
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


def _survey_text(path: Path) -> tuple[dict[str, ArrayEntry], dict[str, Any]]:
    try:
        listed = read_captions(path)
    except InputError:
        if path.suffix.lower() == ".json":
            raise
        return _survey_table(path)
    width = 2 if listed.label_heading is None else 3
    entry = ArrayEntry((len(listed.captions), width), "text", lambda: listed.captions)
    return {"": entry}, {"kind": "files", "csv" if listed.is_table else "captions": str(path)}


def _survey_table(path: Path) -> tuple[dict[str, ArrayEntry], dict[str, Any]]:
    with reading(path, "text"):
        table = TextTable.open(path)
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
        values = Reference(path, columns=tuple(column + 1 for column in numeric)).matrix()
        block["views"] = _table_views(table, features)
        if label is not None:
            block["labels"] = _column_reference(table, label)
    kind = "text" if values.dtype == object else values.dtype.name
    source = {"kind": "arrays", "all": block, "split": {"test": 0.5, "seed": 0}}
    return {"": ArrayEntry(values.shape, kind, lambda: values)}, source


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
        note(f"{table.path} holds one view. Name another, in column of {NO_FILE}")
        return {"view1": str(table.path), "OTHER": NO_FILE}
    return {name: f"{table.path}:{run[0] + 1}..{run[-1] + 1}" for name, run in runs}


def _guess_source(arrays: Arrays) -> dict[str, Any]:
    """Return the `arrays` source that the names and shapes of these arrays suggest."""
    rows = _first_named(arrays, _TRAINING_ROWS)
    by_split: dict[str, dict[str, NamedArray]] = {}
    for name, array in arrays.items():
        if name != rows:
            split, rest = _split_mark(name)
            by_split.setdefault(split, {})[rest] = array
    if rows and "train" in by_split and "gallery" not in by_split:  # SePH's _tr is its database
        by_split["gallery"] = by_split.pop("train")

    source: dict[str, Any] = {"kind": "arrays"}
    splits = [split for split in _SPLIT_MARKS if split in by_split]
    has_unmarked_views = any(array.is_matrix for array in by_split.get("all", {}).values())
    if "test" not in splits or (splits == ["test"] and has_unmarked_views):
        return source | {"all": _guess_block(arrays), "split": _drawn_split(arrays)}
    if rows and "gallery" in splits and "train" not in splits:
        source["train"] = {"gallery_rows": arrays[rows].reference}
        if ".mat:" in arrays[rows].reference.lower():
            source["train"]["count_from"] = 1
    source |= _with_shared_views({split: _guess_block(by_split[split]) for split in splits})
    if "label_names" in arrays:
        source["label_names"] = arrays["label_names"].reference
    return source


def _with_shared_views(blocks: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Leave out the views that some split lacks, if two remain."""
    views = [set(block["views"]) for block in blocks.values()]
    shared, others = set.intersection(*views), set.union(*views) - set.intersection(*views)
    if len(shared) < 2 or not others:
        return blocks
    note(f"left out the views that not every split has: {', '.join(sorted(others))}")
    return {
        split: block | {"views": {v: array for v, array in block["views"].items() if v in shared}}
        for split, block in blocks.items()
    }


def _split_mark(name: str) -> tuple[str, str]:
    """Return the split that a name such as `I_tr`, `train_x` or `XTest` gives, and its rest."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    for split, marks in _SPLIT_MARKS.items():
        rest, count = re.subn(rf"(?<![a-z])({marks})(?![a-z])", "", words, count=1, flags=re.I)
        if count:
            return split, rest.strip("_./")
    return "all", name


def _is_named(name: str, pattern: str) -> bool:
    own_name = re.sub(r".*[./]|\{.*", "", name)
    return bool(re.fullmatch(pattern, own_name.lower()))


def _first_named(arrays: Arrays, pattern: str) -> str | None:
    return next((name for name in arrays if _is_named(name, pattern)), None)


def _drawn_split(arrays: Arrays) -> dict[str, Any]:
    labels = _first_named(arrays, "l_?all")
    if labels is None:
        return {"test": 0.5, "seed": 0}
    if max(arrays[labels].shape, default=0) < 20_000:
        return {"test": 0.1, "gallery": "rest", "seed": 0}
    return {"test": 2000, "gallery": "rest", "train": 10_000, "seed": 0}  # DCMH's, on MIRFlickr


def _guess_block(arrays: Arrays) -> dict[str, Any]:
    ids = next((name for name in arrays if name.lower() in ("id", "ids")), None)
    others = {name: array for name, array in arrays.items() if name != ids}
    labels = _guess_labels(others)
    matrices = {
        name: array
        for name, array in others.items()
        if array.is_matrix and name != labels and not _is_named(name, _SURELY_LABELS)
    }
    ids_by_view = _ids_by_view(matrices, others)
    if labels and not ids_by_view:
        count = max(arrays[labels].shape)
        matrices = {name: array for name, array in matrices.items() if count in array.shape}
    in_cells = [name for name in matrices if "{" in name]  # a cell holds the views if any does
    views = _view_names(in_cells or list(matrices), labels)

    block: dict[str, Any] = {
        "views": {view: arrays[name].reference for view, name in views.items()}
    }
    if len(views) < 2:
        block["views"] = _with_missing_views(block["views"], arrays)
    if labels and labels not in ids_by_view.values():
        block["labels"] = arrays[labels].reference
    elif len(views) < 2:
        block["labels"] = NO_FILE
    if ids_by_view:
        block["ids"] = {view: arrays[ids_by_view[name]].reference for view, name in views.items()}
    elif ids:
        block["ids"] = arrays[ids].reference
    return block


def _guess_labels(arrays: Arrays) -> str | None:
    """Return the name of the labels: one that says so or, failing that, any vector of numbers."""
    lengths = {length for array in arrays.values() if array.is_matrix for length in array.shape}

    def preference(name: str) -> tuple[bool, ...]:
        sure, possible = _is_named(name, _SURELY_LABELS), _is_named(name, _PERHAPS_LABELS)
        return not sure, not possible, not arrays[name].holds_numbers, not arrays[name].is_vector

    def may_be_labels(name: str, array: NamedArray) -> bool:
        is_named = _is_named(name, f"{_SURELY_LABELS}|{_PERHAPS_LABELS}")
        fits_a_view = array.is_vector and max(array.shape) in lengths
        if array.holds_numbers:
            return is_named or (fits_a_view and not _is_named(name, r".*(ids?|items|index)"))
        return is_named and fits_a_view and array.kind in ("cell", "text")

    candidates = [name for name, array in arrays.items() if may_be_labels(name, array)]
    return min(candidates, key=preference, default=None)


def _ids_by_view(matrices: Arrays, arrays: Arrays) -> dict[str, str]:
    """Return, where the views differ in length, the vector of names that is as long as each."""
    lengths = [array.shape[0] for array in matrices.values()]
    if len(set(lengths)) < 2:
        return {}
    vectors = [
        name
        for name, array in arrays.items()
        if array.is_vector and (not array.holds_numbers or _is_named(name, r".*(ids?|items)"))
    ]
    vectors.sort(key=lambda name: not name.endswith("items"))  # as scsl's own exports call them
    found = {}
    for view, length in zip(matrices, lengths, strict=True):
        fitting = [name for name in vectors if max(arrays[name].shape) == length]
        if not fitting:
            return {}
        found[view] = next((name for name in fitting if name.startswith(view)), fitting[0])
    return found


def _view_names(names: list[str], labels: str | None) -> dict[str, str]:
    """Return, by view, the name of its array."""
    if labels and _is_named(labels, "l|l_?all"):
        hashing = {
            view: sorted((name for name in names if _is_named(name, pattern)), key=_plainest)
            for view, pattern in _HASHING_VIEWS.items()
        }
        if hashing["text"] and sum(map(len, hashing.values())) == len(names):
            return {view: found[0] for view, found in hashing.items() if found}
    views: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        usual = [view for view, pattern in _VIEWS.items() if re.fullmatch(pattern, name.lower())]
        choices = [*usual, name, f"view{number}"]
        views[next(view for view in choices if view.isidentifier() and view not in views)] = name
    return views


def _plainest(name: str) -> tuple[bool, str]:
    """Return a sort key that puts X before V, which holds other features of the same images."""
    return name.lower().startswith("v"), name


def _with_missing_views(views: dict[str, str], arrays: Arrays) -> dict[str, str]:
    for array in arrays.values():
        if array.holds_numbers and len(array.shape) == 4:
            note(f"{array.reference} holds pixels. A view needs a row of features for each item")
    if list(views) == ["text"]:
        return {"image": NO_FILE} | views
    return views | {"OTHER": NO_FILE} if views else dict(NO_VIEW)
