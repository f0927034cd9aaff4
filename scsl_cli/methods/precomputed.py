from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from scsl_cli.common.arrays import Array, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import AnyCase
from scsl_cli.datasets.formats.inputs import ArrayInput, ByViewOrOne, Selection, open_input
from scsl_cli.methods.base import Items, Method, Role
from scsl_cli.methods.own.kept import KeptEmbeddings
from scsl_cli.methods.own.matching import ids_tell_apart, matched_embeddings
from scsl_cli.methods.parameters import estimator, parameter
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

REPEAT = "{repeat}"

Similarity = Literal["cosine", "dot", "hamming", "packed-hamming"]
ByView = dict[str, ArrayInput]


@estimator
class Precomputed(Method):
    """Your own embeddings or hash codes, scored under the same protocol. Nothing is learnt.

    It serves as a row of a run. Used directly, it returns the rows that it is given.

    Args:
        views: For each view, the test items' embeddings: `file:name`, or an array.
        ids: The id of each row, in one array or by view. By default, the split's order.
        gallery_views: The gallery's embeddings, if they are in other arrays.
        gallery_ids: The ids of those.
        similarity: cosine, dot, or hamming for codes of 0/1 or -1/+1, or uint8 bytes.
            packed-hamming takes bytes of any number type.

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
    keeps_embeddings = True

    views: ByView | None = parameter(None, "each view's embeddings, as file:name")
    ids: ByViewOrOne | None = parameter(
        None, "the id of each row; by default they are in the split's order"
    )
    gallery_views: ByView | None = parameter(None, "the gallery's, if in other arrays")
    gallery_ids: ByViewOrOne | None = parameter(None, "the ids of those")
    similarity: Annotated[Similarity, AnyCase] = parameter(
        "cosine",
        "cosine, dot, or hamming for codes of 0/1, -1/+1 or bytes",
        sweep=("cosine", "dot"),
    )

    @classmethod
    def params_for_repeat(
        cls, params: Mapping[str, Any], repeat: int, redrawn: bool
    ) -> dict[str, Any]:
        """Embeddings learnt on one split have seen the test items of every other."""
        references = _inputs(params.get("views")) + _inputs(params.get("gallery_views"))
        if redrawn and not all(REPEAT in str(reference) for reference in references):
            raise InputError(
                "with repeats.vary: split, precomputed embeddings are needed for each split. "
                f"scsl prepare --export writes each; name their embeddings as mine-{REPEAT}.npz."
            )
        return {name: _numbered(given, repeat + 1) for name, given in params.items()}

    def files(self) -> list[Path]:
        settings = (self.views, self.ids, self.gallery_views, self.gallery_ids)
        inputs = [given for setting in settings for given in _inputs(setting)]
        return list(dict.fromkeys(path for given in inputs for path in open_input(given).files()))

    def learn(self, data: TrainingSet) -> list[View]:
        self._kept = KeptEmbeddings()
        return [View(view.raw) for view in data.views]

    def keep_embeddings(self, splits: Mapping[str, Mapping[str, Items]]) -> None:
        if self.gallery_views and len(splits) == 1:
            raise InputError("gallery_views is set, but the run has no separate gallery.")
        for split, by_view in splits.items():
            views, ids = self.views, self.ids
            if split != "test" and self.gallery_views:
                views, ids = self.gallery_views, self.gallery_ids
            elif split != "test" and not ids_tell_apart(ids, splits["test"], by_view):
                raise InputError(
                    "ids cannot tell the gallery's items from the test items. "
                    "Give the gallery's embeddings as gallery_views."
                )
            if ids is None:
                note(f"without ids, precomputed rows are taken in the {split} split's order")
            found = matched_embeddings(views, ids, by_view, split)
            for view, embeddings in enumerate(found):
                self._kept.put(split, view, "gallery", embeddings)
            self.widths_ = [embeddings.shape[1] for embeddings in found]

    def embed(self, items: Items, view: str, role: Role) -> Matrix:
        kept = self._kept.get(items.split, self._index_of(view), role)
        if kept is None:
            raise InputError(
                "a precomputed row holds embeddings of the test and gallery items only. "
                "It cannot embed other items or a new query, or be cross-validated."
            )
        return items.taken_from(kept)

    def get_state(self) -> dict[str, Array]:
        return self._kept.state

    def set_state(self, state: Mapping[str, Array]) -> None:
        self._kept = KeptEmbeddings.in_state(state)
        for split in ("test", "gallery"):  # format 1 stacks the views in one array
            for view, embeddings in enumerate(state.get(f"{split}_embeddings", ())):
                self._kept.put(split, view, "gallery", embeddings)


def _inputs(setting: Any) -> list[Any]:
    if setting is None:
        return []
    return list(setting.values()) if isinstance(setting, dict) else [setting]


def _numbered(given: Any, number: int) -> Any:
    if isinstance(given, dict):
        return {view: _numbered(reference, number) for view, reference in given.items()}
    if isinstance(given, Selection):
        return given.model_copy(update={"file": _numbered(given.file, number)})
    return given.replace(REPEAT, str(number)) if isinstance(given, str) else given
