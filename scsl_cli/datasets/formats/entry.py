"""A file's arrays under flat names: `x`, `X{2}` for a cell and `s.y` for a struct field."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np

from scsl_cli.common.errors import InputError

DEEPEST = 8
MOST_LISTED = 64  # a longer cell holds one element per item, and is read as a whole


@dataclass(frozen=True)
class Entry:
    """An array whose shape is known before it is loaded."""

    shape: tuple[int, ...]
    kind: str
    load: Callable[[], Any]

    @property
    def least_bytes(self) -> int:
        kind = {"double": "f8", "single": "f4"}.get(self.kind, self.kind)
        return prod(self.shape) * (np.dtype(kind).itemsize if kind in np.sctypeDict else 1)


@dataclass(frozen=True)
class Cell:
    """`element` counts down the columns from 0, as MATLAB does from 1."""

    shape: tuple[int, ...]
    element: Callable[[int], "Node"]
    brackets: str = "{}"


Node: TypeAlias = Entry | Cell | Mapping[str, "Node"]


def flatten(name: str, node: Node, depth: int = 0) -> Iterator[tuple[str, Entry]]:
    if depth > DEEPEST:
        raise InputError(f"{name} is nested deeper than the limit of {DEEPEST}.")
    if isinstance(node, Entry):
        yield name, node
    elif isinstance(node, Cell):
        kind = "cell" if node.brackets == "{}" else "struct"
        yield name, Entry(node.shape, kind, lambda: _elements(name, node))
        for index in range(prod(node.shape) if prod(node.shape) <= MOST_LISTED else 0):
            key = f"{name}{node.brackets[0]}{_position(node.shape, index)}{node.brackets[1]}"
            yield from flatten(key, node.element(index), depth + 1)
    else:
        for field, value in node.items():
            yield from flatten(f"{name}.{field}", value, depth + 1)


def _position(shape: tuple[int, ...], index: int) -> str:
    if max(shape) == prod(shape):
        return str(index + 1)
    return ",".join(str(place + 1) for place in np.unravel_index(index, shape, order="F"))


def _elements(name: str, cell: Cell) -> np.ndarray:
    """A cell of names, ids or lists of them, as one list per element."""
    lists = np.empty(prod(cell.shape), object)
    for index in range(len(lists)):
        element = cell.element(index)
        if isinstance(element, Cell):
            lists[index] = [value for inner in _elements(name, element) for value in inner]
        elif isinstance(element, Entry) and sum(size > 1 for size in element.shape) < 2:
            lists[index] = np.ravel(element.load()).tolist()
        else:
            raise InputError(f"{name} holds several arrays. Name one of them, as in {name}{{1}}.")
    return lists
