"""A file's arrays by name: `x`, `X{2}` in a cell, `s.y` in a struct, `s(2).y` in an array of them.

Nothing is opened until it is asked for, so one unreadable variable spoils no other.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import prod
from typing import Any, NoReturn, TypeAlias

import numpy as np

from scsl_cli.common.errors import InputError
from scsl_cli.common.memory import require_memory

DEEPEST = 8
MOST_LISTED = 64  # a longer cell holds one element per item, and is read as a whole
MOST_ENTRIES = 5000
BYTES_PER_ELEMENT = 100


_STEP = re.compile(r"\.(\w+)|\{([\d,]+)\}|\(([\d,]+)\)")


@dataclass(frozen=True)
class ArrayEntry:
    """An array of a file, whose shape is known before it is loaded.

    A lazy one stays on disk, and is read in blocks. `blocks`, if a matrix has it, yields its rows
    in order without holding or mapping the whole.
    """

    shape: tuple[int, ...]
    kind: str
    load: Callable[[], Any]
    is_lazy: bool = False
    stored_bytes: int | None = None
    blocks: Callable[[], Iterator[np.ndarray]] | None = None

    @classmethod
    def unreadable(cls, kind: str, cause: str, shape: tuple[int, ...] = ()) -> "ArrayEntry":
        """Return an entry that can be listed, and raises `cause` when it is loaded."""

        def refuse() -> NoReturn:
            raise InputError(cause)

        return cls(shape, kind, refuse, stored_bytes=0)

    @property
    def least_bytes(self) -> int:
        """The least memory that the array takes once it is loaded."""
        if self.stored_bytes is not None:
            return self.stored_bytes
        kind = {"double": "f8", "single": "f4"}.get(self.kind, self.kind)
        return prod(self.shape) * (np.dtype(kind).itemsize if kind in np.sctypeDict else 1)


@dataclass(frozen=True)
class CellArray:
    """A MATLAB cell or, with `fields`, an array of structs.

    `element` counts down the columns from 0, as MATLAB does from 1.
    """

    shape: tuple[int, ...]
    element: Callable[[int], "Node"]
    fields: tuple[str, ...] = ()


Members: TypeAlias = Mapping[str, Callable[[], "Node"]]
Node: TypeAlias = ArrayEntry | CellArray | Members


def matrix_axes(shape: tuple[int, ...]) -> list[int]:
    """Return an array's axes, less the spare ones of length 1, as in a network's N × d × 1 × 1."""
    spare = [axis for axis, length in enumerate(shape) if length == 1][::-1]
    return [axis for axis in range(len(shape)) if axis not in spare[: max(len(shape) - 2, 0)]]


def matrix_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the lengths of an array's `matrix_axes`."""
    return tuple(shape[axis] for axis in matrix_axes(shape))


def matlab_object(kind: str) -> ArrayEntry:
    """Return the unreadable entry of a MATLAB object, such as a table."""
    cause = f"it is a MATLAB {kind}, which only MATLAB can read. Save it as a matrix or a cellstr."
    return ArrayEntry.unreadable(f"unreadable {kind}", cause)


def list_members(variables: Members) -> dict[str, ArrayEntry]:
    """Return every array by its full name, also those inside cells and structs."""
    listed = (entry for name in variables for entry in _listed(name, variables[name], 0))
    return dict(islice(listed, MOST_ENTRIES))


def find_entry(variables: Members, name: str) -> ArrayEntry | None:
    """Return the array that a name such as `s(2).y` leads to, or None."""
    if name in variables:
        return _as_entry(name, variables[name]())
    variable, steps = re.split(r"(?=[.{(])|$", name.replace(" ", ""), maxsplit=1)
    if variable not in variables or _STEP.sub("", steps):
        return None
    if len(path := _STEP.findall(steps)) > DEEPEST:
        raise _too_deep(name)
    node: Node | None = variables[variable]()
    for field, in_cell, in_structs in path:
        node = _field(node, field) if field else _element(node, in_cell or in_structs)
    return _as_entry(name, node)


def _field(node: Node | None, field: str) -> Node | None:
    """Return a field of a struct. Of an array of structs, it is a cell with that field of each."""
    if isinstance(node, CellArray) and field in node.fields:
        return CellArray(node.shape, partial(_field_of_element, node, field))
    if isinstance(node, Mapping) and field in node:
        return node[field]()
    return None


def _field_of_element(structs: CellArray, field: str, index: int) -> Node:
    members = structs.element(index)
    assert isinstance(members, Mapping)
    return members[field]()


def _element(node: Node | None, position: str) -> Node | None:
    """Return the element of a cell at MATLAB's `2` or `1,2`, or None."""
    if not isinstance(node, CellArray):
        return None
    indices = [int(number or 0) - 1 for number in position.split(",")]
    if len(indices) == 2 and min(indices) == 0 and max(node.shape) == prod(node.shape):
        indices = [max(indices)]  # X{1,2} and X{2,1} are the X{2} of a row or a column
    shape = (prod(node.shape),) if len(indices) == 1 else node.shape
    try:
        index = np.ravel_multi_index(indices, shape, order="F")
    except (ValueError, TypeError):
        return None
    return node.element(int(index))


def _as_entry(name: str, node: Node | None) -> ArrayEntry | None:
    if isinstance(node, CellArray):
        return _cell_entry(name, node)
    return node if isinstance(node, ArrayEntry) else None


def _cell_entry(name: str, cell: CellArray) -> ArrayEntry:
    return ArrayEntry(
        cell.shape, "struct" if cell.fields else "cell", partial(_cell_as_lists, name, cell, 0)
    )


def _listed(
    name: str, open_node: Callable[[], Node], depth: int
) -> Iterator[tuple[str, ArrayEntry]]:
    try:
        if depth > DEEPEST:
            raise _too_deep(name)
        node = open_node()
    except Exception as error:  # parsers raise all sorts
        yield name, ArrayEntry.unreadable("unreadable", str(error))
        return
    if isinstance(node, ArrayEntry):
        yield name, node
    elif isinstance(node, CellArray):
        yield name, _cell_entry(name, node)
        yield from _listed_elements(name, node, depth)
    else:
        for field in node:
            yield from _listed(f"{name}.{field}", node[field], depth + 1)


def _listed_elements(name: str, cell: CellArray, depth: int) -> Iterator[tuple[str, ArrayEntry]]:
    if prod(cell.shape) > MOST_LISTED:
        for field in cell.fields:
            column = CellArray(cell.shape, partial(_field_of_element, cell, field))
            yield f"{name}.{field}", _cell_entry(f"{name}.{field}", column)
        return
    for index in range(prod(cell.shape)):
        position = _position(cell.shape, index)
        key = f"{name}({position})" if cell.fields else f"{name}{{{position}}}"
        yield from _listed(key, partial(cell.element, index), depth + 1)


def _position(shape: tuple[int, ...], index: int) -> str:
    if max(shape) == prod(shape):
        return str(index + 1)
    return ",".join(str(number + 1) for number in np.unravel_index(index, shape, order="F"))


def _cell_as_lists(name: str, cell: CellArray, depth: int) -> np.ndarray:
    """Load a cell of names, ids or lists of them, as one list per element."""
    if depth > DEEPEST:
        raise _too_deep(name)
    _require_memory_for(name, prod(cell.shape))
    lists = np.empty(prod(cell.shape), object)
    for index in range(len(lists)):
        element = cell.element(index)
        if isinstance(element, CellArray):
            lists[index] = [
                value for inner in _cell_as_lists(name, element, depth + 1) for value in inner
            ]
        elif isinstance(element, ArrayEntry) and sum(size > 1 for size in element.shape) < 2:
            _require_memory_for(name, prod(element.shape))
            lists[index] = np.ravel(element.load()).tolist()
        else:
            example = f"{name}(1).{cell.fields[0]}" if cell.fields else f"{name}{{1}}"
            raise InputError(f"{name} holds several arrays. Name one of them, as in {example}.")
    return lists


def _require_memory_for(name: str, elements: int) -> None:
    if elements > 1_000_000:  # asking for each short name would be slow
        require_memory(name, elements * BYTES_PER_ELEMENT, "Save it as one matrix.")


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested deeper than the limit of {DEEPEST}.")
