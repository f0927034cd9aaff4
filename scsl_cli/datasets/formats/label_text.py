"""Labels written as text: lists, missing values and numbers, as pandas, R and people save them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from scsl_cli.common.arrays import Array, Labels
from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import encode_labels, names_in
from scsl_cli.datasets.formats.no_label import MISSING_NUMBER, missing_marks
from scsl_cli.datasets.formats.text.cells import is_number, whole_number

# An item's labels: text that is still to be split, or its names.
Cell = str | tuple[str, ...]

MARKS = "[\t,;|]"
SPACES = r"\s+"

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

    def encode(self, parts: Sequence[Array]) -> tuple[list[Labels], list[str]]:
        """Return each split's 0/1 matrix, and the names found. All are read in one way."""
        cells = {index: _as_cells(part) for index, part in enumerate(parts) if part.ndim == 1}
        every = [cell for part in cells.values() for cell in part]
        if self.separator and not any(isinstance(cell, str) for cell in every):
            raise InputError(
                "label_separator has no effect, as the labels are not text. Remove it."
            )
        if not cells:
            if self.no_label:
                raise InputError("no_label has no effect on a matrix of labels. Remove it.")
            return encode_labels(parts)
        ends = np.cumsum([len(part) for part in cells.values()])
        read = dict(zip(cells, np.split(self.read(every), ends[:-1]), strict=True))
        parts = [read.get(index, part) for index, part in enumerate(parts)]
        return encode_labels(parts, minus_one_is_class=True)

    def read(self, cells: Sequence[Cell]) -> Array:
        """Return a 0/1 matrix if the cells spell one, or else a list of names for each item."""
        distinct = dict.fromkeys(cells)
        texts = self._split([*dict.fromkeys(c.strip() for c in distinct if isinstance(c, str))])
        lists = {c: texts[c.strip()] if isinstance(c, str) else list(c) for c in distinct}
        lists = _with_plain_numbers(self._without_missing(lists))
        by_item = [lists[cell] for cell in cells]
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
        pattern = self.separator and re.escape(self.separator)
        # A separator that no label holds is how a config says that (a) is a name.
        may_be_lists = not self.separator or any(self.separator in cell for cell in bracketed)
        if may_be_lists and _are_lists(bracketed, others):
            marks = pattern or MARKS
            lists = {cell: _unbracketed(match, marks) for cell, match in bracketed.items()}
            return lists | {cell: _outside_brackets(cell, marks) for cell in others}
        pattern = pattern or self._usual_separator(cells)
        return {cell: _parts(cell, pattern) for cell in cells}

    def _usual_separator(self, cells: list[str]) -> str | None:
        """Return the pattern between an item's labels, or None if each cell is one name.

        Raises InputError where the cells speak against the input's convention.
        """
        given = [cell for cell in cells if cell and cell not in MISSING_NUMBER]
        if all(re.fullmatch(r"-?\d+,0+", cell) for cell in given):  # 3,0 is a decimal
            return None
        if any(re.search(MARKS, cell) for cell in given):
            if self.marks_separate:
                return MARKS
            pattern, expects_lists = MARKS, False
        elif all(is_number(word) for cell in given for word in cell.split()):
            return SPACES
        else:
            pattern, expects_lists = SPACES, self.spaces_separate and not self.one_for_each_item
        split = {cell: _parts(cell, pattern) for cell in given}
        compound = [cell for cell in given if len(split[cell]) > 1]
        # Lists are made of parts that also stand alone, and combine few parts in many ways.
        of_whole_names = [cell for cell in compound if split.keys() >= set(split[cell])]
        are_combinations = len(given) > len(set().union(*split.values()))
        if expects_lists and of_whole_names and are_combinations:
            return pattern
        if compound and (expects_lists or of_whole_names or are_combinations):
            raise InputError(
                f"'{(of_whole_names or compound)[0]}' may be one label or several. Set "
                "label_separator to what separates them, such as ' ', or to a character that no "
                "label holds."
            )
        return None

    def _without_missing(self, lists: dict[Cell, list[str]]) -> dict[Cell, list[str]]:
        names = {name for listed in lists.values() for name in listed}
        missing = missing_marks(names, self.no_label)
        if self.no_label and not missing and all(lists.values()):
            raise InputError(
                f"no_label has no effect, as no item has the label '{min(self.no_label)}'. "
                "Correct it, or remove it."
            )
        return {cell: [n for n in listed if n not in missing] for cell, listed in lists.items()}


def _as_cells(values: Array) -> list[str] | list[tuple[str, ...]]:
    """Return each item's one text or, if the labels are numbers or lists, each item's names."""
    entries = values.tolist()
    names = [tuple(names_in(entry)) for entry in entries]
    listed = (entry if isinstance(entry, list) else [entry] for entry in entries)
    has_text = any(isinstance(value, str | bytes) for entry in listed for value in entry)
    return list(map("".join, names)) if has_text and max(map(len, names)) <= 1 else names


def _are_lists(bracketed: Collection[str], others: Collection[str]) -> bool:
    """Return whether the brackets in a column mark lists.

    R writes a list of one without brackets. Among names, "(none)" is just another.
    """
    unbracketed = [cell for cell in others if cell and cell not in MISSING_NUMBER]
    is_surely_list = any(
        re.match(r"""c\(.*,|[a-z]+\(0\)|[\[({].*['",]|\[\]""", cell) for cell in bracketed
    )
    return bool(bracketed) and (not unbracketed or is_surely_list)


def _unbracketed(match: re.Match[str], marks: str) -> list[str]:
    inside = _NUMPY_SCALAR.sub(r"\1", next(filter(None, match.groups()), ""))
    if inside.lstrip().startswith(("'", '"')):
        tokens = ("".join(groups) for groups in _QUOTED_OR_BARE.findall(inside))
        return [re.sub(r"""\\(['"\\])""", r"\1", token) for token in tokens]
    are_numbers = all(map(is_number, inside.replace(",", " ").split()))
    return _parts(inside, r"[\s,]+" if are_numbers else marks)


def _outside_brackets(cell: str, marks: str) -> list[str]:
    if run := _R_RANGE.fullmatch(cell):  # R writes c(2, 3, 4) as 2:4
        first, last = sorted(map(int, run.groups()))
        return [str(number) for number in range(first, last + 1)]
    return _parts(cell, marks)


def _parts(cell: str, pattern: str | None) -> list[str]:
    parts = re.split(pattern, cell) if pattern else [cell]
    unquoted = (re.sub(r'^"(.*)"$', r"\1", part.strip()) for part in parts)
    return [part for part in unquoted if part]


def _with_plain_numbers(lists: dict[Cell, list[str]]) -> dict[Cell, list[str]]:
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
