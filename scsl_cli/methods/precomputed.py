"""Embeddings made elsewhere, matched to the dataset's items."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Matrix, as_rows, take
from scsl_cli.common.errors import InputError, NotKeptError
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import AnyCase, value_text
from scsl_cli.datasets.formats.columns_in_use import matrix_beside
from scsl_cli.datasets.formats.inputs import ArrayInput, ByViewOrOne, Selection, open_input
from scsl_cli.methods.base import Items, Role
from scsl_cli.methods.parameters import estimator, parameter
from scsl_cli.methods.stored_embeddings import ItemsBySplit, StoredEmbeddings
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import HAMMING, pack_codes
from scsl_cli.retrieval.similarity import Similarity

ByView = dict[str, ArrayInput]


@estimator
class Precomputed(StoredEmbeddings):
    """Precomputed embeddings or hash codes of your own are scored under the same protocol.

    It learns nothing. In a run, it reads the arrays that `views` names and matches them to the
    dataset's items. Used directly in Python, it returns the arrays that it is given.

    Example:
        >>> from scsl_cli import Precomputed
        >>> Precomputed().fit_transform([[[1, 0], [0, 1]], [[2, 0], [0, 2]]])[1].tolist()
        [[2.0, 0.0], [0.0, 2.0]]
    """

    name = "precomputed"
    reference = "your own method"
    supervised = False
    two_views_only = False
    trains = False

    views: ByView | None = parameter(
        None,
        "each view's embeddings, as file:name",
        detail="In Python, an array may stand for a file.",
    )
    ids: ByViewOrOne | None = parameter(
        None,
        "the item id of each embedding; by default they are in the split's order",
        detail="Give one array, or one for each view.",
    )
    gallery_views: ByView | None = parameter(
        None, "the gallery's embeddings, if they are in other arrays"
    )
    gallery_ids: ByViewOrOne | None = parameter(
        None, "the item id of each embedding in gallery_views"
    )
    similarity: Annotated[Similarity, AnyCase] = parameter(
        "cosine",
        "cosine, dot, or hamming for codes of 0/1, -1/+1 or bytes",
        sweep=("cosine", "dot"),
        detail="packed-hamming takes bytes of any number type.",
    )

    @classmethod
    def params_for_repeat(
        cls, params: Mapping[str, Any], repeat: int, redrawn: bool, study: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Fill in `{repeat}`, and each key of a study, as in `{label_noise}`.

        Embeddings that were learnt on one split have seen the others' test items.
        """
        if redrawn and not files_name("repeat", params):
            raise InputError(
                "with repeats.vary: split, precomputed embeddings are needed for each split. "
                "scsl prepare --export writes each; name their embeddings as mine-{repeat}.npz."
            )
        values = {"repeat": repeat + 1, **study}
        return {name: _filled_in(given, values) for name, given in params.items()}

    @property
    def reads_embeddings(self) -> bool:
        return True

    def files(self) -> list[Path]:
        settings = (self.views, self.ids, self.gallery_views, self.gallery_ids)
        inputs = [given for setting in settings for given in _inputs(setting)]
        return list(dict.fromkeys(path for given in inputs for path in open_input(given).files()))

    def learn(self, data: TrainingSet) -> list[View]:
        return [View(view.raw) for view in data.views]

    def store_embeddings(self, splits: ItemsBySplit) -> None:
        if self.gallery_views and len(splits) == 1:
            raise InputError("gallery_views is set, but the run has no separate gallery.")
        if self.gallery_ids is not None and not self.gallery_views:
            raise InputError("gallery_ids are the ids of gallery_views, which is not set.")
        for split, by_view in splits.items():
            views, ids = self.views, self.ids
            if split != "test" and self.gallery_views:
                views, ids = self.gallery_views, self.gallery_ids
            elif split != "test" and not _ids_tell_apart(ids, splits["test"], by_view):
                raise InputError(
                    "ids cannot tell the gallery's items from the test items. "
                    "Give the gallery's embeddings as gallery_views."
                )
            if ids is None:
                note(f"without ids, precomputed rows are taken in the {split} split's order")
            found = _matched_embeddings(views, ids, by_view, split, self.similarity)
            for view, embeddings in zip(by_view, found, strict=True):
                self._store(split, view, "gallery", embeddings)
            self.widths_ = [embeddings.shape[1] for embeddings in found]

    def embed(self, items: Items, view: str, role: Role) -> Matrix:
        if (stored := self._stored(items, view, role)) is None:
            raise NotKeptError(
                "a precomputed row holds embeddings of the test and gallery items only. "
                "It cannot embed other items or a new query, or be cross-validated."
            )
        return stored


def files_name(key: str, params: Mapping[str, Any]) -> bool:
    """Return whether the name of each file of a row's embeddings has `{key}` in it."""
    references = _inputs(params.get("views")) + _inputs(params.get("gallery_views"))
    return all(f"{{{key}}}" in str(reference) for reference in references)


def _inputs(setting: Any) -> list[Any]:
    if setting is None:
        return []
    return list(setting.values()) if isinstance(setting, dict) else [setting]


def _filled_in(given: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(given, dict):
        return {view: _filled_in(reference, values) for view, reference in given.items()}
    if isinstance(given, Selection):
        return given.model_copy(update={"file": _filled_in(given.file, values)})
    for key, value in values.items() if isinstance(given, str) else ():
        given = given.replace(f"{{{key}}}", value_text(value))
    return given


def _matched_embeddings(
    views: Mapping[str, Any] | None,
    ids: Any,
    by_view: Mapping[str, Items],
    split: str,
    similarity: str,
) -> list[Array]:
    """Return each view's embeddings, in the order of its rows in the split."""
    if views is None or views.keys() != by_view.keys():
        raise InputError(f"give views, with one array for each of {', '.join(by_view)}.")
    if isinstance(ids, dict) and ids.keys() != by_view.keys():
        raise InputError(f"give one array of ids, or one for each of {', '.join(by_view)}.")
    arrays = [
        _matched(views[v], _ids_of(ids, v), items, split, similarity)
        for v, items in by_view.items()
    ]
    if len({array.shape[1] for array in arrays}) > 1:
        raise InputError(f"the views must be equally wide, not {[a.shape for a in arrays]}.")
    return arrays


def _ids_tell_apart(ids: Any, test: Mapping[str, Items], gallery: Mapping[str, Items]) -> bool:
    """Return whether every id that is in both splits stands for the same item in each.

    Row numbers of two different files would collide.
    """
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


def _matched(embeddings: Any, ids: Any, items: Items, split: str, similarity: str) -> Array:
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
    if similarity == HAMMING and array.dtype != np.uint8:  # so that an error names the file's row
        pack_codes(
            array, f"the codes in {embeddings}" if isinstance(embeddings, str) else "its codes"
        )
    return array if given is None else array[_rows_of(items, given, str(ids), split)]


def _ids_in_use(items: Items, given: Array) -> Array:
    """Return the items' exported ids or their stored ones, whichever the user's are."""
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
