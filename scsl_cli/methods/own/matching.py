"""Matching a user's own embeddings to the dataset's items."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Array, Indices, as_rows, take
from scsl_cli.common.errors import InputError
from scsl_cli.datasets.formats.columns_in_use import matrix_beside
from scsl_cli.datasets.formats.inputs import open_input
from scsl_cli.methods.base import Items


def matched_embeddings(
    views: Mapping[str, Any] | None, ids: Any, by_view: Mapping[str, Items], split: str
) -> list[Array]:
    """For each view, a row for each of its rows in the split."""
    if views is None or views.keys() != by_view.keys():
        raise InputError(f"give views, with one array for each of {', '.join(by_view)}.")
    if isinstance(ids, dict) and ids.keys() != by_view.keys():
        raise InputError(f"give one array of ids, or one for each of {', '.join(by_view)}.")
    arrays = [_matched(views[v], _ids_of(ids, v), items, split) for v, items in by_view.items()]
    if len({array.shape[1] for array in arrays}) > 1:
        raise InputError(f"the views must be equally wide, not {[a.shape for a in arrays]}.")
    return arrays


def ids_tell_apart(ids: Any, test: Mapping[str, Items], gallery: Mapping[str, Items]) -> bool:
    """Row numbers of two different files collide; ids of the same item may rightly be in both."""
    if ids is None:
        return False
    for view in test:
        given = open_input(_ids_of(ids, view)).names()
        in_test, in_gallery = (_ids_in_use(side[view], given) for side in (test, gallery))
        _, here, there = np.intersect1d(in_test, in_gallery, return_indices=True)
        rows = take(test[view].views[view], here), take(gallery[view].views[view], there)
        if not np.array_equal(*rows):
            return False
    return True


def _ids_of(ids: Any, view: str) -> Any:
    return ids[view] if isinstance(ids, dict) else ids


def _matched(embeddings: Any, ids: Any, items: Items, split: str) -> Array:
    reference = open_input(embeddings)
    matrix = reference.matrix() if ids is None else matrix_beside(reference, open_input(ids))
    array = np.asarray(as_rows(matrix))
    given = None if ids is None else open_input(ids).names()
    count = len(items.ids if given is None else given)
    if count not in array.shape:
        basis = f"the {split} split has {count} rows" if given is None else f"{ids} has {count} ids"
        raise InputError(f"{embeddings} is {array.shape}, but {basis}. See scsl prepare --export.")
    if len(array) != count:
        array = array.T
    return array if given is None else array[_rows_of(items, given, str(ids), split)]


def _ids_in_use(items: Items, given: Array) -> Array:
    """The exported ids or the stored ones, whichever the user's are."""
    wanted, exported = items.ids, items.exported_ids
    if exported is not None and np.isin(exported.astype(str), given.astype(str)).any():
        wanted = exported
    if given.dtype.kind == "i" and np.char.isdecimal(wanted.astype(str)).all():
        wanted = wanted.astype(np.int64)  # a spreadsheet turns 000012 into 12
    return wanted.astype(str)


def _rows_of(items: Items, given: Array, reference: str, split: str) -> Indices:
    wanted, names = _ids_in_use(items, given).tolist(), given.astype(str).tolist()
    if wanted == names:
        return np.arange(len(names))
    if len(set(wanted)) < len(wanted):
        raise InputError(
            f"the {split} split repeats an id, so ids cannot match its rows. "
            "Give the embeddings in the order of scsl prepare --export."
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{reference} repeats the id {repeated[0]}. Give only the {split} items, each once."
        )
    row_of = {name: row for row, name in enumerate(names)}
    if missing := [name for name in wanted if name not in row_of]:
        raise InputError(
            f"{reference} lacks {len(missing)} of the {split} ids, the first being {missing[0]}. "
            "See scsl prepare --export."
        )
    return np.array([row_of[name] for name in wanted])
