"""The interface that every method has."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from scsl_cli.common.arrays import Matrix, Rows, as_rows, first_bad_row, row_blocks
from scsl_cli.common.errors import InputError, about, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.common.labels import encode_labels
from scsl_cli.common.settings import Count
from scsl_cli.common.threads import map_blocks
from scsl_cli.methods.core.parameters import estimator, parameter, parameters_of
from scsl_cli.methods.core.steps import Affine, Mapped, Step
from scsl_cli.methods.core.training import TrainingSet
from scsl_cli.methods.core.view import View

Role = Literal["query", "gallery"]
Views = Sequence[Any] | Mapping[str, Any]

DEFAULT_DIM = 20


@estimator
class Method(BaseEstimator):
    """A subclass declares its parameters and implements `_learn`.

    Fitted attributes that end in an underscore and hold arrays are saved with the model.
    """

    name: ClassVar[str]
    reference: ClassVar[str]
    supervised: ClassVar[bool] = True
    two_views_only: ClassVar[bool] = True
    similarity = "cosine"

    def fit(self, views: Views, labels: Any = None) -> Self:
        """Learn from one items × features array per view. Labels are 0/1, class ids or names."""
        names, arrays = _named(views)
        rows = [_checked_rows(name, array) for name, array in zip(names, arrays, strict=True)]
        if labels is None and self.supervised:
            raise InputError(f"{self.name} is supervised: give fit the labels.")
        unlabelled = np.zeros((rows[0].shape[0], 0), np.uint8)
        matrix = unlabelled if labels is None else encode_labels([labels])[0][0]
        if any(view.shape[0] != len(matrix) for view in rows):
            shapes = ", ".join(str(view.shape) for view in rows)
            raise InputError(f"the views {shapes} and labels {matrix.shape} differ in their rows.")
        self._fit(TrainingSet.of(rows, matrix), names)
        for message in self.notes_:
            note(f"{self.name}: {message}")
        return self

    def transform(self, views: Views) -> list[Matrix]:
        """The embeddings of every view, in the order of `fit`."""
        self._require_fitted()
        if isinstance(views, Mapping):
            return [self.transform_view(name, rows) for name, rows in views.items()]
        if len(views) != len(self.view_names_):
            raise InputError(f"the model has {len(self.view_names_)} views, not {len(views)}.")
        return [self.transform_view(index, rows) for index, rows in enumerate(views)]

    def transform_view(self, view: int | str, rows: Any, role: Role | None = None) -> Matrix:
        """Embed raw rows of one view, given by position or name.

        `role` matters only to a method that embeds queries and gallery items differently. By
        default the first view gives queries and the others give gallery items.
        """
        index = self._index_of(view)
        name, features = self.view_names_[index], as_rows(rows)
        if len(features.shape) != 2 or features.shape[1] != self.widths_[index]:
            raise InputError(
                f"view {name} takes rows of {self.widths_[index]} features, "
                f"not an array of shape {features.shape}."
            )
        if role not in (None, "query", "gallery"):
            raise InputError(f"role is query or gallery, not {role}.")
        as_query = role == "query" or (role is None and index == 0)
        embedded = Mapped(features, self.chains_[index] + (self.query_chain_ if as_query else ()))
        blocks = row_blocks(*features.shape)
        return np.concatenate(list(map_blocks(embedded.__getitem__, blocks)), dtype=np.float64)

    def _learn(self, data: TrainingSet) -> list[View]:
        """Each view, taken through the steps that embed it."""
        raise NotImplementedError

    def _idle_parameters(self) -> dict[str, str]:
        """The parameters that have no effect under the others, each with the reason."""
        return {}

    def _fit(self, data: TrainingSet, view_names: Sequence[str]) -> Self:
        count = len(data.views)
        if count < 2 or (self.two_views_only and count > 2):
            raise InputError(
                f"{self.name} is made for two views{'' if self.two_views_only else ' or more'} "
                f"and was given {count}. Keep two views, or use scsl, ppr or cca-3v."
            )
        if data.size < 2:
            raise InputError(f"{self.name} needs at least two training items.")
        self._start_fit(view_names, [view.raw.shape[1] for view in data.views])
        self.chains_ = [view.steps for view in self._learn(data)]
        return self

    def _start_fit(self, view_names: Sequence[str], widths: list[int]) -> None:
        for name, declared in parameters_of(type(self)).items():
            with about(f"{self.name}: {name}"):
                setattr(self, name, declared.coerce(getattr(self, name)))
        self.view_names_, self.widths_ = list(view_names), widths
        self.notes_: list[str] = []
        self.used_: dict[str, Any] = {}  # values that were capped, or chosen by the method
        self.query_chain_: tuple[Step, ...] = ()

    def _capped_dim(self, dim: int, rank: int) -> int:
        if rank < dim:
            self.notes_.append(f"dim {dim} is capped at {rank}, the rank that the data allows")
            self.used_["dim"] = rank
        return min(dim, rank)

    def _require_fitted(self) -> None:
        if not hasattr(self, "chains_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first.")

    def _index_of(self, view: int | str) -> int:
        self._require_fitted()
        if isinstance(view, str) and view in self.view_names_:
            return self.view_names_.index(view)
        if not isinstance(view, str) and 0 <= view < len(self.view_names_):
            return view
        raise InputError(f"the model has no view {view}. {suggestion(str(view), self.view_names_)}")


@estimator
class SubspaceMethod(Method):
    """A method whose solution for a smaller `dim` is the first columns of a larger one."""

    dim: Count = parameter(DEFAULT_DIM, "dimensions of the shared space", (5, 10, 15, 20))

    def _directions(self, data: TrainingSet, count: int) -> list[View]:
        """Each view, projected on up to `count` directions, best first."""
        raise NotImplementedError

    def _learn(self, data: TrainingSet) -> list[View]:
        count = max(self.dim, DEFAULT_DIM)  # one solve serves the whole grid of dim
        key = (self.name, count, repr(self.get_params() | {"dim": None}))
        views = data.shared("directions", key, lambda: self._directions(data, count))
        rank = views[0].width
        first = Affine(np.zeros(rank), np.eye(rank, self._capped_dim(self.dim, rank)))
        return [view.then(first) for view in views]


def project_stacked(views: Sequence[View], weights: Matrix) -> list[View]:
    """Project each view by its own rows of the stacked weights."""
    parts = np.split(weights, np.cumsum([view.width for view in views]))
    return [view.project(part) for view, part in zip(views, parts, strict=False)]


def _named(views: Views) -> tuple[list[str], list[Any]]:
    if isinstance(views, Mapping):
        return list(views), list(views.values())
    return [str(index) for index in range(len(views))], list(views)


def _checked_rows(name: str, values: Any) -> Rows:
    rows = as_rows(values)
    if len(rows.shape) != 2 or 0 in rows.shape or rows[:1].dtype.kind not in "biuf":
        raise InputError(
            f"view {name} must be numbers, items × features; its shape is {rows.shape}."
        )
    blocks = row_blocks(*rows.shape)
    found = list(map_blocks(lambda block: first_bad_row(rows[block]), blocks))
    for block, bad in zip(blocks, found, strict=True):
        if bad is not None:
            raise InputError(
                f"view {name} holds NaN or infinity, first in row {block.start + bad}."
            )
    return rows
