"""Labels written as text: lists, missing values and numbers, as pandas, R and people save them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.datasets.formats.text.cells import MISSING, is_number, plain, whole_number

MARKS = "[\t,;|]"
SPACES = r"\s+"
MISSING_NUMBER = (*MISSING, "None", "none", "na", "?", ".", "-")

_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)|\{(.*)\}|c\((.*)\)|set\(\)|[a-z]+\(0\)", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"np\.\w+\((.*?)\)(?=[,\s]|$)")
_QUOTED_OR_BARE = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s,]+)""")
_R_RANGE = re.compile(r"(\d{1,4}):(\d{1,4})")


def _as_texts(given: Any) -> list[str]:
    return [str(mark) for mark in (given if isinstance(given, list | tuple) else [given])]


LabelSeparator = Annotated[str, Field(min_length=1)]
NoLabel = Annotated[list[str], BeforeValidator(_as_texts)]


@dataclass(frozen=True)
class LabelText:
    """How to read labels from text.

    `separator` and `no_label` are the config's keys. The others are the input's conventions.
    """

    separator: str | None = None
    no_label: Collection[str] | None = None
    marks_separate: bool = True
    spaces_separate: bool = False
    one_for_each_item: bool = False

    def read(self, cells: Sequence[str]) -> Array:
        """Return a 0/1 matrix if the cells spell one, or else a list of names for each item."""
        counts = Counter(cell.strip() for cell in cells)
        lists = self._split(list(counts))
        lists = _with_plain_numbers(self._without_missing(lists, counts))
        by_item = [lists[cell.strip()] for cell in cells]
        if width := _indicator_width(list(lists.values())):
            absent = ["0"] * width
            return np.array([[name == "1" for name in names or absent] for names in by_item])
        values = np.empty(len(by_item), object)
        for item, names in enumerate(by_item):
            values[item] = names
        return values

    def _split(self, cells: list[str]) -> dict[str, list[str]]:
        bracketed = {cell: match for cell in cells if (match := _BRACKETED.fullmatch(cell))}
        others = [cell for cell in cells if cell not in bracketed]
        if self.separator is None and _are_lists(bracketed, others):
            lists = {cell: _unbracketed(match) for cell, match in bracketed.items()}
            return lists | {cell: _outside_brackets(cell) for cell in others}
        pattern = re.escape(self.separator) if self.separator else self._guessed_separator(cells)
        return {cell: _parts(cell, pattern) for cell in cells}

    def _guessed_separator(self, cells: list[str]) -> str | None:
        """Return the pattern between an item's labels, or None if each cell is one name."""
        given = [cell for cell in cells if cell and cell not in MISSING_NUMBER]
        if all(re.fullmatch(r"-?\d+,0+", cell) for cell in given):  # 3,0 is a decimal
            return None
        if any(re.search(MARKS, cell) for cell in given):
            if not self.marks_separate:
                _refuse_apparent_lists(given, MARKS)
            return MARKS if self.marks_separate else None
        spaced = [cell for cell in given if len(cell.split()) > 1]
        if not spaced or all(is_number(word) for cell in given for word in cell.split()):
            return SPACES
        if not self.spaces_separate:
            _refuse_apparent_lists(given, SPACES)
            return None
        words = {word for cell in given for word in cell.split()}
        could_be_names = len(given) <= len(words) and not _apparent_lists(given, SPACES)
        if self.one_for_each_item and could_be_names:
            note(f"'{spaced[0]}' is read as one label. For several, set label_separator: ' '")
            return None
        note(f"labels such as '{spaced[0]}' are split at spaces. If not, set label_separator: ';'")
        return SPACES

    def _without_missing(
        self, lists: dict[str, list[str]], counts: Counter[str]
    ) -> dict[str, list[str]]:
        names = {name for listed in lists.values() for name in listed}
        missing = self._missing(names)
        if missing and self.no_label is None:
            items = sum(counts[cell] for cell in lists if missing.intersection(lists[cell]))
            note(
                f"{', '.join(sorted(missing))} means no label, in {items:,} items. "
                "If it is a class, set no_label: []"
            )
        return {cell: [n for n in listed if n not in missing] for cell, listed in lists.items()}

    def _missing(self, names: set[str]) -> set[str]:
        """Return the names that mean "no label"."""
        are_numbers = all(is_number(name) for name in names.difference(MISSING_NUMBER))
        if self.no_label is not None:
            marks = set(map(plain, self.no_label))
            if are_numbers:
                marks.add("nan")
            return {name for name in names if plain(name) in marks}
        if are_numbers:
            return names.intersection(MISSING_NUMBER)
        are_codes = all(re.fullmatch("[A-Z]{2}", name) for name in names)  # EU, NA, SA
        if are_codes and "NA" in names:
            note("NA is read as a class, like the other codes. If not, set no_label: [NA]")
        return set() if are_codes else names.intersection(MISSING)


def with_text_read(parts: list[Array], text: LabelText) -> list[Array]:
    """Parse whichever splits' labels are text. They are read together, and so in one way."""
    cells = {index: found for index, part in enumerate(parts) if (found := _as_cells(part))}
    if text.no_label:  # a class id may stand for no label too
        cells |= {p: part.astype(str).tolist() for p, part in enumerate(parts) if _are_ids(part)}
    if not cells:
        return parts
    read = text.read([cell for part in cells.values() for cell in part])
    ends = np.cumsum([len(part) for part in cells.values()])
    read_parts = dict(zip(cells, np.split(read, ends[:-1]), strict=True))
    return [read_parts.get(index, part) for index, part in enumerate(parts)]


def _are_ids(labels: Array) -> bool:
    return labels.ndim == 1 and labels.dtype.kind in "iuf"


def _as_cells(values: Array) -> list[str] | None:
    """Return the labels as one text for each item, or None if they are not such texts."""
    if values.ndim != 1 or values.dtype.kind not in "USO":
        return None
    cells = []
    for entry in values.tolist():
        listed = entry if isinstance(entry, list) else [entry]
        given = [value for value in listed if value == value]  # NaN stands for a missing text
        if len(given) > 1 or not all(isinstance(value, str | bytes) for value in given):
            return None
        text = given[0] if given else ""
        cells.append(text.decode() if isinstance(text, bytes) else text)
    return cells


def _are_lists(bracketed: Collection[str], others: Collection[str]) -> bool:
    """Return whether the brackets in a column mark lists.

    R writes a list of one without brackets. Among names, "(none)" is just another.
    """
    unbracketed = [cell for cell in others if cell and cell not in MISSING_NUMBER]
    is_surely_list = any(
        re.match(r"""c\(.*,|[a-z]+\(0\)|[\[({].*['",]|\[\]""", cell) for cell in bracketed
    )
    return bool(bracketed) and (not unbracketed or is_surely_list)


def _unbracketed(match: re.Match[str]) -> list[str]:
    inside = _NUMPY_SCALAR.sub(r"\1", next(filter(None, match.groups()), ""))
    if inside.lstrip().startswith(("'", '"')):
        tokens = ("".join(groups) for groups in _QUOTED_OR_BARE.findall(inside))
        return [re.sub(r"""\\(['"\\])""", r"\1", token) for token in tokens]
    are_numbers = all(map(is_number, inside.replace(",", " ").split()))
    return _parts(inside, r"[\s,]+" if are_numbers else MARKS)


def _outside_brackets(cell: str) -> list[str]:
    if run := _R_RANGE.fullmatch(cell):  # R writes c(2, 3, 4) as 2:4
        first, last = sorted(map(int, run.groups()))
        return [str(number) for number in range(first, last + 1)]
    return _parts(cell, MARKS)


def _parts(cell: str, pattern: str | None) -> list[str]:
    parts = re.split(pattern, cell) if pattern else [cell]
    unquoted = (re.sub(r'^"(.*)"$', r"\1", part.strip()) for part in parts)
    return [part for part in unquoted if part]


def _apparent_lists(cells: list[str], pattern: str) -> list[str]:
    """Return the cells whose parts each stand alone in another cell."""
    whole = set(cells)
    split = {cell: _parts(cell, pattern) for cell in cells}
    return [cell for cell, parts in split.items() if len(parts) > 1 and whole.issuperset(parts)]


def _refuse_apparent_lists(cells: list[str], pattern: str) -> None:
    """Refuse names that look like lists. One, as "sea lion" beside "sea" and "lion", may pass."""
    if len(apparent := _apparent_lists(cells, pattern)) > 1:
        raise InputError(
            f"'{apparent[0]}' may be one label or several. Set label_separator to what separates "
            "them, or to a character that no label holds."
        )


def _with_plain_numbers(lists: dict[str, list[str]]) -> dict[str, list[str]]:
    """Respell the class 3.0 as 3. pandas writes it so in a column with gaps."""
    numbers = {name: whole_number(name) for listed in lists.values() for name in listed}
    if None in numbers.values():
        return lists
    are_truths = all(name.isalpha() for name in numbers)
    if are_truths and all(len(listed) < 2 for listed in lists.values()):
        return lists
    spelt = {name: name if name.isdecimal() else str(number) for name, number in numbers.items()}
    return {cell: [spelt[name] for name in listed] for cell, listed in lists.items()}


def _indicator_width(lists: list[list[str]]) -> int | None:
    """Return the number of labels if every list has one 0 or 1 for each, or else None."""
    widths = {len(listed) for listed in lists if listed}
    values = {name for listed in lists for name in listed}
    if len(widths) == 1 and max(widths) > 1 and (values <= {"0", "1"} or values <= {"-1", "1"}):
        return max(widths)
    if values <= {"0", "1"} and max(widths, default=0) > 2:
        raise InputError(f"the lists of 0s and 1s differ in length: {sorted(widths)[:5]}.")
    return None
