"""What hashing methods share: the code length, and the three ways to encode a database."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from math import inf
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Array, Matrix, row_blocks
from scsl_cli.common.errors import InputError
from scsl_cli.common.threads import map_blocks
from scsl_cli.methods.adaptive import AdaptiveMethod
from scsl_cli.methods.base import Items, Role
from scsl_cli.methods.held_out import ON_A_SAMPLE
from scsl_cli.methods.parameters import estimator, fit_key, parameter
from scsl_cli.numerics.linalg import require_matrix
from scsl_cli.numerics.steps import Mapped
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs

MOST_BITS = 1024

Bits = Annotated[int, Field(ge=1, le=MOST_BITS)]
AnyDatabase = Literal["view", "fused", "learnt"]

_BY_VIEW = ("projections", "fusion", "training_codes")


def database_parameter(authors: str = "") -> Any:
    """Declare `database`, which a subclass annotates with a `Literal` of the modes that it has."""
    detail = f"The authors use {authors!r}." if authors else ""
    return parameter("view", "how gallery items are encoded", detail=detail)


@estimator
class HashingMethod(AdaptiveMethod):
    """A method that gives codes of -1 and +1, which are ranked by Hamming distance.

    A query is always encoded from its own view. `database` says how a run encodes the gallery:
    from the searched view (`view`), from all of an item's views (`fused`), or as the codes that the
    fit gave the training rows (`learnt`). The fit is the same for all three.

    A subclass's `learn` returns each view taken through the steps that come before its hash
    function, and sets those of the attributes that its modes need. If its hash functions are not
    linear in those features, it also overrides `view_values` and `fused_values`.

    Attributes:
        projections_: For each view, a row's code is the sign of its features times this.
        fusion_: A pair's code is the sign of the sum, over the views, of their features times this.
        training_codes_: For each view, the codes of the training rows when it is the one searched.
    """

    similarity = "hamming"
    effort = replace(ON_A_SAMPLE, thorough_up_to=inf)

    bits: Bits = parameter(32, "length of the codes", sweep=(16, 32, 64, 128))
    database: AnyDatabase = database_parameter()

    def view_values(self, view: int, features: Matrix, role: Role) -> Matrix:
        """Return numbers whose signs are the codes, for a block of one view's features."""
        return features @ self.projections_[view]

    def fused_values(self, view: int, features: Sequence[Matrix]) -> Matrix:
        """Return numbers whose signs are the fused codes of items that are searched as `view`."""
        parts = [rows @ weights for rows, weights in zip(features, self.fusion_, strict=True)]
        return np.sum(parts, axis=0)

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        return _codes([rows], lambda block: self.view_values(view, _floats(rows[block]), role))

    def embed(self, items: Items, view: str, role: Role) -> Matrix:
        if role == "query" or self.database == "view":
            return super().embed(items, view, role)
        if self.database == "fused":
            return self._fused_codes(items, self._index_of(view))
        return self._learnt_codes(items, self._index_of(view))

    @property
    def has_roles(self) -> bool:
        return self.database != "view"

    @property
    def database_mode(self) -> str:
        return self.database

    def get_state(self) -> dict[str, Array]:
        state = super().get_state()
        for name in _BY_VIEW:
            for view, array in enumerate(getattr(self, f"{name}_", ())):
                state[f"{name}_{view}"] = array
        return state

    def set_state(self, state: Mapping[str, Array]) -> None:
        others = dict(state)

        def by_view(name: str) -> list[Array]:
            keys = [f"{name}_{view}" for view in range(len(self.view_names_))]
            return [others.pop(key) for key in keys if key in others]

        self.projections_, self.fusion_, self.training_codes_ = map(by_view, _BY_VIEW)
        super().set_state(others)

    def _require_memory(self, data: TrainingSet) -> None:
        remedy = "Use fewer bits, or train on fewer rows with training.row_share."
        subject = f"holding {self.bits:,} bits for each of {data.size:,} training rows"
        require_matrix(subject, data.size * self.bits, remedy)

    def _fused_codes(self, items: Items, view: int) -> Matrix:
        if any(name not in items.views for name in self.view_names_):
            raise InputError(
                f"{self.name} with database: fused needs one row of every view for each gallery "
                "item, and these items are not in such pairs. Use database: view."
            )
        pairs = zip(self.view_names_, self.chains_, strict=True)
        views = [Mapped(items.views[name], chain) for name, chain in pairs]

        def values(block: slice) -> Matrix:
            return self.fused_values(view, [_floats(rows[block]) for rows in views])

        return _codes(views, values)

    def _learnt_codes(self, items: Items, view: int) -> Matrix:
        return self.training_codes_[view][items.fitted_rows(self.name)].astype(np.float64)


Hasher = TypeVar("Hasher", bound=HashingMethod)
Learn = Callable[[Hasher, TrainingSet], list[View]]


def shared_between_modes(learn: Learn[Hasher]) -> Learn[Hasher]:
    """Decorate a `learn` that ignores `database`, so rows that differ only there share one fit."""

    @wraps(learn)
    def shared(self: Hasher, data: TrainingSet) -> list[View]:
        def fit() -> tuple[list[View], dict[str, Array], list[str], dict[str, Any]]:
            views = learn(self, data)
            return views, HashingMethod.get_state(self), self.notes_, self.effective_params_

        views, state, notes, effective = data.shared("hashing", fit_key(self, "database"), fit)
        HashingMethod.set_state(self, state)
        self.notes_, self.effective_params_ = list(notes), self.effective_params_ | effective
        return list(views)

    return shared


def as_codes(by_view: Sequence[Array]) -> list[Array]:
    """Return the signs of each view's values in bytes, for `training_codes_`."""
    return [signs(values).astype(np.int8) for values in by_view]


def _floats(rows: Array) -> Matrix:
    return np.asarray(rows, dtype=np.float64)


def _codes(views: Sequence[Mapped], values: Callable[[slice], Matrix]) -> Matrix:
    """Return the signs of `values` for all rows of these views, a block at a time."""
    width = sum(view.raw.shape[1] for view in views)
    blocks = row_blocks(len(views[0]), width)
    parts = map_blocks(lambda block: signs(values(block)).astype(np.int8), blocks)
    return np.concatenate(list(parts), dtype=np.float64)
