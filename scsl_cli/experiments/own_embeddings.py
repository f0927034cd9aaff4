"""Matching a user's own embeddings to the dataset's items."""

from pathlib import Path

import numpy as np

from scsl_cli.common.arrays import Array, Indices, as_rows
from scsl_cli.common.errors import InputError
from scsl_cli.datasets.formats.reference import Reference
from scsl_cli.datasets.store import Dataset, Split
from scsl_cli.methods.precomputed import Precomputed


def embedding_files(model: Precomputed) -> list[Path]:
    views = [*(model.views or {}).values(), *(model.gallery_views or {}).values()]
    texts = filter(None, [*views, model.ids, model.gallery_ids])
    return [Reference.parse(text).existing_path() for text in texts]


def attach_embeddings(model: Precomputed, dataset: Dataset) -> None:
    test = gallery = _matched(model.views, model.ids, dataset.test, "test")
    if model.gallery_views:
        if "gallery" not in dataset.splits:
            raise InputError("gallery_views is set, but the dataset has no separate gallery.")
        gallery = _matched(model.gallery_views, model.gallery_ids, dataset.gallery, "gallery")
    elif "gallery" in dataset.splits:
        if not model.ids or not _ids_name_items(dataset.test, dataset.gallery):
            raise InputError(
                "ids cannot tell the gallery's items from the test items. "
                "Give the gallery's embeddings as gallery_views."
            )
        gallery = _matched(model.views, model.ids, dataset.gallery, "gallery")
    model._keep(list(dataset.widths), test, gallery)


def _ids_name_items(test: Split, gallery: Split) -> bool:
    """Row numbers of two different files collide; ids of the same item may rightly be in both."""
    _, here, there = np.intersect1d(
        test.ids.astype(str), gallery.ids.astype(str), return_indices=True
    )
    return bool((test.labels[here] == gallery.labels[there]).all())


def _matched(views: dict[str, str] | None, ids: str | None, split: Split, name: str) -> Array:
    if views is None or views.keys() != split.views.keys():
        raise InputError(f"give views, with one array for each of {', '.join(split.views)}.")
    given = Reference.parse(ids).names() if ids else None
    count = len(split) if given is None else len(given)
    arrays = [_items_first(Reference.parse(views[view]), count, ids, name) for view in split.views]
    if len({array.shape for array in arrays}) > 1:
        raise InputError(f"the views must be equally wide, not {[a.shape for a in arrays]}.")
    rows = slice(None) if given is None else _rows_of(split.ids, given, f"{ids}", name)
    return np.stack([array[rows] for array in arrays])


def _items_first(reference: Reference, count: int, ids: str | None, split: str) -> Array:
    array = np.asarray(as_rows(reference.matrix()))
    if count not in array.shape:
        basis = f"{ids} has {count} ids" if ids else f"the {split} split has {count} items"
        raise InputError(f"{reference} is {array.shape}, but {basis}. See scsl prepare --export.")
    return array if len(array) == count else array.T


def _rows_of(wanted: Array, given: Array, reference: str, split: str) -> Indices:
    if given.dtype.kind == "i" and np.char.isdecimal(wanted.astype(str)).all():
        wanted = wanted.astype(np.int64)  # a spreadsheet turns 000012 into 12
    row_of = {name: row for row, name in enumerate(given.astype(str))}
    if len(row_of) < len(given):
        raise InputError(f"{reference} repeats an id. Give only the {split} items, each once.")
    if len(np.unique(wanted)) < len(wanted):
        raise InputError(f"the {split} split repeats an id. Leave out ids, and keep its order.")
    if missing := [name for name in wanted.astype(str) if name not in row_of]:
        raise InputError(
            f"{reference} lacks {len(missing)} of the {split} ids, the first being {missing[0]}. "
            "See scsl prepare --export."
        )
    return np.array([row_of[name] for name in wanted.astype(str)])
