"""A split that someone has published, as a list of ids or of row numbers for each part."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, field_validator

from scsl_cli.common.arrays import Array, Indices, indices_in, numbered
from scsl_cli.common.errors import InputError, about
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import Settings
from scsl_cli.datasets.formats.inputs import ArrayInput, open_input
from scsl_cli.datasets.formats.reference import Reference
from scsl_cli.datasets.formats.text.cells import is_number, plain, whole_number
from scsl_cli.datasets.random_split import RandomSplit

REST = "rest"
_FILE_NAME = re.compile(r"[./\\][A-Za-z]")

CountFrom = Annotated[Literal[0, 1], BeforeValidator(lambda given: whole_number(str(given)))]


class ListedSplit(Settings):
    """A split of the source `arrays` or `files` may be given by lists.

    Each is a text file with an entry on each line, or any array. It holds the items' ids; under
    `files`, also their images' names or paths. An entry that is unknown is refused, and so is an
    item that is both trained on and tested. The test items keep their list's order.

    Attributes:
        test: The list of the test items.
        train: The list of the training items. Items in no list are left out. By default, all that
            are not tested are trained on.
        gallery: The list of a separate gallery, or `rest` for every item that is not tested.
        count_from: `0` or `1`: the lists hold row numbers that count from it, in place of ids.
    """

    test: ArrayInput
    train: ArrayInput | None = None
    gallery: ArrayInput | None = None
    count_from: CountFrom | None = None

    @field_validator("train", "test", "gallery", mode="before")
    @classmethod
    def _is_no_size(cls, given: Any) -> Any:
        if np.isscalar(given) and (is_number(str(given)) or given == "all"):
            raise InputError(f"beside a list, this takes a list too, and not {given!s}.")
        return given

    def files(self) -> list[Path]:
        return [path for reference in self._lists.values() for path in reference.files()]

    def apply(self, items: Array, spellings: Sequence[Array]) -> dict[str, Indices]:
        """Return the rows of each split, given each row's item and the ways to spell its id."""
        listed = {}
        for name, reference in self._lists.items():
            with about(f"split.{name}"):
                listed[name] = self._rows(reference, spellings)
        rest = np.flatnonzero(~np.isin(items, items[listed["test"]]))
        if len(both := np.setdiff1d(listed.get("train", rest), rest)):
            item = f"row {both[0] + self.count_from}" if self.count_from is not None else None
            raise InputError(
                f"split.train and split.test share {len(np.unique(items[both])):,} of their items, "
                f"the first being {item or spellings[0][both[0]]}. Keep each in one list."
            )
        rows = {"train": np.sort(listed.get("train", rest)), "test": listed["test"]}
        if self.gallery is not None:
            rows["gallery"] = np.sort(listed.get("gallery", rest))
        is_used = np.isin(items, items[np.concatenate(list(rows.values()))])
        if unlisted := len(np.unique(items[~is_used])):
            note(f"left out {unlisted:,} of the items: no list of the split has them")
        return rows

    @property
    def _lists(self) -> dict[str, Reference]:
        given = {"train": self.train, "test": self.test, "gallery": self.gallery}
        wanted = {
            name: one for name, one in given.items() if str(one).lower() not in ("none", REST)
        }
        return {name: open_input(one) for name, one in wanted.items()}

    def _rows(self, reference: Reference, spellings: Sequence[Array]) -> Indices:
        """Return the rows that a list names, in its order."""
        if self.count_from is not None:
            return row_numbers(reference, len(spellings[0]), self.count_from, "split.count_from")
        wanted = reference.names()
        pairs = [_spelt_alike(ids, wanted) for ids in spellings]
        ids, keys = max(pairs, key=lambda pair: np.isin(pair[1], pair[0]).sum())
        if len(unknown := wanted[~np.isin(keys, ids)]):
            raise InputError(
                f"{len(unknown):,} of the {len(wanted):,} entries of {reference} are the id of no "
                f"item, the first being {unknown[0]!s:.80}. The ids look like {ids[0]}. If the "
                "list holds row numbers, give split.count_from."
            )
        return rows_in_order(keys, ids)


def rows_in_order(wanted: Array, ids: Array) -> Indices:
    """Return the rows whose id is wanted, in the order of `wanted`."""
    positions = indices_in(wanted, ids)
    return np.argsort(positions, kind="stable")[np.count_nonzero(positions < 0) :]


def _spelt_alike(ids: Array, wanted: Array) -> tuple[Array, Array]:
    """Return both as text. Where no ids merge by it, 007 is 7 and letter case does not count."""
    texts = ids.astype(str), wanted.astype(str)
    if not np.isin(texts[1], texts[0]).all():
        known, asked = (list(map(plain, own.tolist())) for own in texts)
        if np.array_equal(numbered(np.array(known)), numbered(ids)):
            return np.array(known), np.array(asked)
    return texts


def row_numbers(reference: Reference, size: int, count_from: int | None, key: str) -> Indices:
    """Read a list of some of `size` rows, and count them from 0. `key` is that of `count_from`."""
    numbers = reference.names()
    if numbers.dtype.kind == "U" and np.strings.isdecimal(numbers).all():
        numbers = numbers.astype(np.int64)
    if numbers.dtype.kind != "i" or not len(numbers):
        raise InputError(f"{reference} must hold row numbers.")
    if count_from is None and numbers.min() != 0 and numbers.max() != size:
        raise InputError(
            f"{reference} may count the rows from 1, as MATLAB does, or from 0. "
            f"Say which, with {key}."
        )
    first = min(int(numbers.min()), 1) if count_from is None else count_from
    if numbers.min() < first or numbers.max() >= size + first:
        raise InputError(
            f"{reference} runs from {numbers.min()} to {numbers.max()}, but the rows are {first} "
            f"to {size - 1 + first}. Check {key}."
        )
    if len(np.unique(numbers)) < len(numbers):
        raise InputError(f"{reference} repeats a row. Give each row's number once, not a mask.")
    return numbers - first


def is_listed(rule: Any) -> bool:
    """Return whether the keys under `split` name lists, and not sizes to draw."""

    def names_list(given: Any) -> bool:
        if isinstance(given, str):
            return bool(_FILE_NAME.search(given))
        return given is not None and not np.isscalar(given)

    keys = ("train", "test", "gallery")
    return isinstance(rule, dict) and (
        "count_from" in rule or any(names_list(rule.get(k)) for k in keys)
    )


def _one_kind(given: Any) -> Any:
    """Validate a split as one of its two kinds, so that an error speaks of that one."""
    if isinstance(given, RandomSplit | ListedSplit):
        return given
    return (ListedSplit if is_listed(given) else RandomSplit).model_validate(given)


AnySplit = Annotated[RandomSplit | ListedSplit, BeforeValidator(_one_kind)]
