"""Telling items × features from features × items, by the number of items."""

from collections.abc import Mapping
from typing import Literal

from scsl_cli.common.errors import InputError

Shape = tuple[int, ...]
Items = Literal["rows", "columns"]


def count_items(views: Mapping[str, Shape], labels: Shape, items: Items | None) -> int:
    """The one length that all arrays share."""
    listed = ", ".join(f"{name} is {shape}" for name, shape in [*views.items(), ("labels", labels)])
    axes = {None: slice(None), "rows": slice(1), "columns": slice(1, 2)}[items]
    shared = set(labels).intersection(*(shape[axes] for shape in views.values()))
    if len(shared) == 2 and all(shape[0] == max(shared) for shape in (*views.values(), labels)):
        return max(shared)
    if len(shared) == 2:
        raise InputError(
            f"either side could be the items: {listed}. Say which, with items: rows or columns."
        )
    # Arrays that agree only on the shorter side of the labels have matched by accident.
    turns_everything = all(shape[0] not in shared for shape in (*views.values(), labels))
    if not shared or (items is None and turns_everything and max(shared) < max(labels)):
        raise InputError(f"the arrays differ in their number of items: {listed}.")
    return shared.pop()


def views_to_turn(
    blocks: Mapping[str, tuple[Mapping[str, Shape], int]], items: Items | None
) -> set[tuple[str, str]]:
    """From each block's view shapes and item count, the (block, view) with items as columns."""
    shapes = {(b, v): (s, count) for b, (views, count) in blocks.items() for v, s in views.items()}
    if items:
        return set(shapes) if items == "columns" else set()
    settled = {key: s[0] != count for key, (s, count) in shapes.items() if s[0] != s[1]}
    turned = {key for key, turn in settled.items() if turn}
    for block, view in sorted(shapes.keys() - settled.keys()):
        elsewhere = {turn for (_, name), turn in settled.items() if name == view}
        if elsewhere == {True}:
            turned.add((block, view))
        elif not elsewhere and any(settled.values()):
            raise InputError(
                f"{block} view {view} is square, and other views hold their items as columns. "
                "Say how the views are stored, with items: rows or columns."
            )
    return turned
