"""Guessing an `arrays` source from the names, shapes and values of arrays. Only `inspect` does."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np

from scsl_cli.common.arrays import Array, as_rows
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.datasets.formats.entry import MOST_LISTED
from scsl_cli.datasets.formats.reference import Reference

NO_FILE = "FILE:NAME"
NO_VIEW = {"ONE": NO_FILE, "OTHER": NO_FILE}
MOST_VALUES_EXAMINED = 20_000_000
SPLITS = ("train", "test", "gallery")
_SPLIT_MARKS = {
    "train": "training|train|trn|tr",
    "test": "testing|test|tst|te|query|queries",
    "gallery": "gallery|database|retrieval|db",
    "validation": "validation|valid|val",
}
# These may be part of a view's own name, so they count only where another split has the same rest.
_WEAK_MARKS = {
    "train": r"train(ing)?|(?<=^.)tr$",
    "test": r"test(ing)?|query|(?<=^.)te$|(?<![a-z])(q|qu|qry|ts)(?![a-z])",
    "gallery": r"gallery|database|retrieval|(?<=^.)db$|(?<![a-z])(r|re|ret|dbase|base)(?![a-z])",
}
_SURELY_LABELS = r"l|l_?all|gt|gnd|labs?|lbls?|.*(labels?|target|truth|class(es)?)"
_LABELS_IF_BINARY = r"(.*_)?(l|gt|gnd|labs?|lbls?)(_.*)?|.*(label|categor|one_?hot).*"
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

    def as_indicators(self) -> Array | None:
        """Return a matrix of 0s and 1s with its longer side as rows, and None for any other."""
        if not self.is_matrix or prod(self.shape) > MOST_VALUES_EXAMINED:
            return None
        try:
            values = np.asarray(as_rows(Reference.parse(self.reference).matrix()))
        except InputError:
            return None
        if not ((values == 0) | (values == 1)).all():
            return None
        return values if len(values) == max(self.shape) else values.T


Arrays = Mapping[str, NamedArray]


def guess_source(arrays: Arrays) -> dict[str, Any]:
    """Return the `arrays` source that these arrays suggest, and note the matrices it leaves out."""
    source = _source_of(arrays)
    blocks = [block for block in source.values() if isinstance(block, dict) and "views" in block]
    used = {a for block in blocks for a in (*block["views"].values(), block.get("labels"))}
    if unused := [name for name, a in arrays.items() if a.is_matrix and a.reference not in used]:
        note(f"the config leaves out: {', '.join(unused[:MOST_LISTED])}")
    return source


def _source_of(arrays: Arrays) -> dict[str, Any]:
    rows = _first_named(arrays, _TRAINING_ROWS)
    by_split: dict[str, dict[str, NamedArray]] = defaultdict(dict)
    for name, (split, rest) in split_marks(name for name in arrays if name != rows).items():
        by_split[split][rest] = arrays[name]
    if "validation" in by_split and "test" not in by_split:
        by_split["test"] = by_split.pop("validation")
    if rows and "train" in by_split and "gallery" not in by_split:  # SePH's _tr is its database
        by_split["gallery"] = by_split.pop("train")

    source: dict[str, Any] = {"kind": "arrays"}
    splits = [split for split in SPLITS if split in by_split]
    unmarked = by_split.get("all", {})
    has_unmarked_views = any(array.is_matrix for array in unmarked.values())
    if splits == ["test"] and has_unmarked_views and unmarked.keys() >= by_split["test"].keys():
        splits, by_split["train"] = ["train", "test"], unmarked  # as in X and X_test
    elif "test" not in splits or (splits == ["test"] and has_unmarked_views):
        if splits and not has_unmarked_views:
            arrays = unmarked | by_split[splits[-1]]
        return source | {"all": _guess_block(arrays), "split": _drawn_split(arrays)}
    if rows and "gallery" in splits and "train" not in splits:
        source["train"] = {"gallery_rows": arrays[rows].reference}
        if ".mat:" in arrays[rows].reference.lower():
            source["train"]["count_from"] = 1
    source |= _made_alike({split: _guess_block(by_split[split]) for split in splits})
    if "label_names" in arrays and "labels" in source["test"]:
        source["label_names"] = arrays["label_names"].reference
    return source


def _made_alike(blocks: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Leave out the labels if some split lacks them, and likewise views, if two remain."""
    unlabelled = [split for split, block in blocks.items() if "labels" not in block]
    if 0 < len(unlabelled) < len(blocks):
        note(
            f"{unlabelled[0]} has no labels, so the config uses none, and a query's only hit is "
            "its own pair. To score by labels, give them in every block"
        )
        blocks = {s: {k: v for k, v in b.items() if k != "labels"} for s, b in blocks.items()}
    shared = set.intersection(*(set(block["views"]) for block in blocks.values()))
    if len(shared) < 2:
        return blocks
    return {
        split: block | {"views": {v: array for v, array in block["views"].items() if v in shared}}
        for split, block in blocks.items()
    }


def split_marks(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Return, for names such as `I_tr`, `XTest` or `q_img`, the split (or `all`) and the rest."""
    sure = {name: _split_mark(name, _SPLIT_MARKS, r"(?<![a-z])({})(?![a-z])") for name in names}
    weak = {name: _split_mark(name, _WEAK_MARKS) for name in sure if sure[name][0] == "all"}
    splits_of_rest = defaultdict(set)
    for split, rest in (sure | weak).values():
        if rest and split != "all":
            splits_of_rest[rest].add(split)
    return sure | {name: mark for name, mark in weak.items() if len(splits_of_rest[mark[1]]) > 1}


def _split_mark(name: str, marks: Mapping[str, str], pattern: str = "{}") -> tuple[str, str]:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    for split, mark in marks.items():
        rest, count = re.subn(pattern.format(mark), "", words, count=1, flags=re.IGNORECASE)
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
    if len(matrices) > 2 and (narrowest := _narrowest_indicators(matrices, bool(labels))):
        labels = labels or narrowest
        del matrices[narrowest]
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

    matrix_count = sum(array.is_matrix for array in arrays.values())

    def preference(name: str) -> tuple[bool, ...]:
        sure, possible = _is_named(name, _SURELY_LABELS), _is_named(name, _PERHAPS_LABELS)
        array = arrays[name]
        fits = max(array.shape) in lengths
        return not fits, not sure, not possible, not array.holds_numbers, not array.is_vector

    def may_be_labels(name: str, array: NamedArray) -> bool:
        is_named = _is_named(name, f"{_SURELY_LABELS}|{_PERHAPS_LABELS}")
        fits_a_view = array.is_vector and max(array.shape) in lengths
        if array.is_matrix and not _is_named(name, _SURELY_LABELS):
            if is_named and matrix_count != 2:  # beside one other matrix, Y may be the second view
                return True
            may_be_named = is_named or _is_named(name, _LABELS_IF_BINARY)
            return may_be_named and array.as_indicators() is not None
        if array.holds_numbers:
            return is_named or (fits_a_view and not _is_named(name, r".*(ids?|items|index)"))
        return is_named and fits_a_view and array.kind in ("cell", "text")

    candidates = [name for name, array in arrays.items() if may_be_labels(name, array)]
    return min(candidates, key=preference, default=None)


def _narrowest_indicators(matrices: Arrays, has_labels: bool) -> str | None:
    """Return the narrowest matrix if it looks like labels: 0/1, and beside others one-hot too."""
    name = min(matrices, key=lambda name: prod(matrices[name].shape))
    values = matrices[name].as_indicators()
    if values is None or (has_labels and (values.sum(axis=1) != 1).any()):
        return None
    is_narrower = sum(array.shape == matrices[name].shape for array in matrices.values()) == 1
    return name if is_narrower else None  # binary codes are all alike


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
        if array.holds_numbers and len(array.shape) > 2:
            held = "pixels or feature maps" if len(array.shape) == 4 else "several rows an item"
            note(f"{array.reference} holds {held}. A view needs one row of features for each item")
    if list(views) == ["text"]:
        return {"image": NO_FILE} | views
    return views | {"OTHER": NO_FILE} if views else dict(NO_VIEW)
