"""Labels as a 0/1 matrix, however they were written, and the rules of relevance on them."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix, as_rows, distinct_rows
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.memory import require_memory

MOST_LABELS = 10_000


@dataclass(frozen=True, eq=False)
class LabelSets:
    """Items grouped by their set of labels. Most label arithmetic needs only the groups."""

    sets: Labels
    set_of_item: Indices
    counts: Indices

    @classmethod
    def from_labels(cls, labels: Labels) -> LabelSets:
        packed, set_of_item = distinct_rows(np.packbits(labels, axis=1))
        sets = np.unpackbits(packed, axis=1, count=labels.shape[1])
        return cls(sets, set_of_item, np.bincount(set_of_item))


def label_counts(
    left: Labels, right: Labels, dtype: type = np.float32
) -> tuple[Matrix, Matrix, Matrix]:
    """Count the labels that each pair shares, and that each side has, shaped to broadcast."""
    # Floats count exactly, run in BLAS, and do not wrap at 255 as uint8 would.
    a: Matrix = left.astype(dtype)
    b: Matrix = right.astype(dtype)
    return a @ b.T, a.sum(axis=1)[:, None], b.sum(axis=1)[None, :]


def encode_labels(
    parts: Sequence[Any], *, minus_one_is_class: bool = False
) -> tuple[list[Labels], list[str]]:
    """Encode the labels of several splits together, so that their columns agree.

    A part is a 0/1 or -1/+1 matrix, or has one entry per item: an id, a name, or a list of them.
    """
    arrays = [_as_array(part) for part in parts]
    widths = {array.shape[1] if array.ndim == 2 else None for array in arrays}
    if len(widths) > 1:
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise InputError(f"the labels have shapes {shapes}. Give all of them the same columns.")
    if arrays[0].ndim == 2:
        names = [str(column + 1) for column in range(arrays[0].shape[1])]
        return [_indicators(array) for array in arrays], names
    lists = [[names_in(entry) for entry in array.tolist()] for array in arrays]
    return _encode_lists(lists, minus_one_is_class)


def _encode_lists(
    parts: list[list[list[str]]], minus_one_is_class: bool
) -> tuple[list[Labels], list[str]]:
    typed = Counter(name for part in parts for item in part for name in item)
    usual = _usual_spellings(typed)
    found = set(usual.values())
    if found != {"-1", "1"} and not minus_one_is_class:  # it marks an item with no label
        found.discard("-1")
    names = sorted(found, key=natural_order)
    respelt = ([[usual[name] for name in item] for item in part] for part in parts)
    return [indicate(part, names) for part in respelt], names


def require_few_labels(count: int) -> None:
    if count > MOST_LABELS:
        raise InputError(f"there are {count:,} labels; the limit is {MOST_LABELS:,}.")


def require_distinct(names: Sequence[str]) -> None:
    """Refuse two labels of one name, as counts, tables and searches all go by names."""
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"{count} labels are named '{name}'. Give each a name of its own, in the header "
                "or in label_names."
            )


def indicate(lists: Sequence[Collection[str]], names: Sequence[str]) -> Labels:
    """Return the 0/1 matrix of which of `names` each item lists."""
    require_few_labels(len(names))
    require_memory("the label matrix", len(lists) * len(names), "Use fewer labels.")
    column = {name: index for index, name in enumerate(names)}
    matrix = np.zeros((len(lists), len(names)), np.uint8)
    rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    columns = np.array([column.get(name, -1) for listed in lists for name in listed], np.intp)
    matrix[rows[columns >= 0], columns[columns >= 0]] = 1
    return matrix


def _as_array(part: Any) -> Array:
    array = np.asarray(as_rows(part))
    if array.ndim not in (1, 2):
        raise InputError(f"labels must be a vector or a matrix, not of shape {array.shape}.")
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def _indicators(matrix: Array) -> Labels:
    if matrix.dtype.kind in "biuf":
        present = matrix == 1
        if matrix.dtype.kind == "f":
            matrix = matrix[~np.isnan(matrix).all(axis=1)]  # such a row has no label
        if ((matrix == 1) | (matrix == 0)).all() or ((matrix == 1) | (matrix == -1)).all():
            return present.astype(np.uint8)
    else:
        matrix = matrix[:100].astype(str)
    seen = ", ".join(str(value) for value in np.unique(matrix)[:6])
    raise InputError(
        f"a label matrix must hold 0/1 or -1/+1, and this {matrix.shape} one holds {seen}. "
        "Give one column per label, or a single column of class ids or names."
    )


def names_in(entry: Any) -> list[str]:
    """Return the labels of one item as text. None, NaN and empty text are no label."""
    if isinstance(entry, list | tuple | np.ndarray):
        return [name for element in entry for name in names_in(element)]
    if isinstance(entry, str | bytes):
        text = (entry.decode() if isinstance(entry, bytes) else entry).strip()
        return [text] if text else []
    if entry is None or np.isnan(entry):
        return []
    if not float(entry).is_integer():
        raise InputError(f"class ids must be whole numbers, and one is {entry}.")
    return [str(int(entry))]


def _usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Return, for each name as typed, the commonest way of typing it."""
    commonest: dict[str, str] = {}
    usual = {}
    for name, _ in counts.most_common():
        usual[name] = commonest.setdefault(folded(name), name)
    others = [f"'{name}' as '{usual[name]}'" for name in usual if name != usual[name]]
    if others:
        note(f"labels that are only typed differently are one: read {', '.join(others[:5])}")
    return usual


def folded(name: str) -> str:
    """Return a name without its case, spacing and full stop.

    A lone letter keeps its case: in datasets of characters, a and A are two classes.
    """
    name = " ".join(unicodedata.normalize("NFKC", name).split())
    if len(name) > 2:
        name = name.removesuffix(".")
    return name.casefold() if len(name) > 1 else name


def natural_order(name: str) -> list[str | int]:
    """Return a key that sorts `folded` names alphabetically, and the numbers in them by value."""
    parts = re.split(r"(\d+)", folded(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


FULL_GRADE = 100
_MEANINGS = {
    "any": "a shared label",
    "exact": "the same label set",
    "contains": "all the query's labels",
    "first": "the same first label",
    "shared": "at least {:g} shared labels",
    "jaccard": "a Jaccard index of at least {:g}",
    "pair": "the query's own item",
}


@dataclass(frozen=True)
class Relevance:
    """A rule on two sets of labels or, for `pair`, on the items that two rows belong to."""

    kind: str = "any"
    threshold: float = 0

    @classmethod
    def parse(cls, rule: object) -> Relevance:
        """Parse a rule's name, `{shared: 2}`, `{jaccard: 0.5}` or `shared:2`."""
        if isinstance(rule, Relevance):
            return rule
        text = str(rule)
        if isinstance(rule, Mapping):
            text = " ".join(f"{kind}:{threshold}" for kind, threshold in rule.items())
        text = text.strip("{} ").lower()
        if text in ("any", "exact", "contains", "first", "pair"):
            return cls(text)
        if shared := re.fullmatch(r"shared[:= ]+([1-9]\d*)", text):
            return cls("shared", int(shared[1]))
        jaccard = re.fullmatch(r"jaccard[:= ]+(\d*\.?\d+(?:e-\d+)?)", text)
        if jaccard and 0 < float(jaccard[1]) <= 1:
            return cls("jaccard", float(jaccard[1]))
        raise InputError(
            f"{rule} is not a relevance rule. Choose any, exact, contains, first, pair, "
            "{shared: N} with N from 1, or {jaccard: J} with J above 0 and at most 1."
        )

    def as_written(self) -> str | dict[str, float]:
        return {self.kind: self.threshold} if self.threshold else self.kind

    def __str__(self) -> str:
        return f"{self.kind} {self.threshold:g}" if self.threshold else self.kind

    @property
    def meaning(self) -> str:
        return _MEANINGS[self.kind].format(self.threshold)

    @property
    def needs_labels(self) -> bool:
        return self.kind != "pair"

    @property
    def depends_on_label_order(self) -> bool:
        return self.kind == "first"

    def holds(self, queries: Labels, gallery: Labels) -> NDArray[np.bool_]:
        """Return whether each pair is relevant, as queries × gallery. A pair must share a label."""
        return self._holds(queries, gallery, *label_counts(queries, gallery))

    def grades(self, queries: Labels, gallery: Labels) -> NDArray[np.uint8]:
        """Return the Jaccard index in whole percents (at least 1) where the rule holds, else 0."""
        shared, in_query, in_gallery = label_counts(queries, gallery)
        in_either = np.maximum(in_query + in_gallery - shared, 1)
        percents = np.floor(FULL_GRADE * shared / in_either + 0.5)
        holds = self._holds(queries, gallery, shared, in_query, in_gallery)
        return np.maximum(percents, 1).astype(np.uint8) * holds

    def _holds(
        self, queries: Labels, gallery: Labels, shared: Matrix, in_query: Matrix, in_gallery: Matrix
    ) -> NDArray[np.bool_]:
        match self.kind:
            case "first":  # argmax is 0 for a row without labels too
                return (shared > 0) & (queries.argmax(axis=1)[:, None] == gallery.argmax(axis=1))
            case "any" | "shared":
                return shared >= max(self.threshold, 1)
            case "contains":
                return shared >= np.maximum(in_query, 1)
            case "exact":
                return (shared >= np.maximum(in_query, 1)) & (shared == in_gallery)
            case "jaccard":
                in_either = (in_query + in_gallery - shared).astype(float)
                return (shared > 0) & (shared >= self.threshold * in_either - 1e-9)
        raise InputError(f"the rule {self} says nothing of labels. Choose another, such as any.")
