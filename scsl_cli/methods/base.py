"""The interface of every method. It is all that the runner and the report know of one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np

from scsl_cli.common.arrays import (
    Array,
    Indices,
    Matrix,
    Rows,
    as_rows,
    first_bad_row,
    row_blocks,
    sparse_matrix,
)
from scsl_cli.common.errors import InputError, about, suggestion
from scsl_cli.common.feedback import Note, note
from scsl_cli.common.labels import encode_labels
from scsl_cli.common.threads import map_blocks
from scsl_cli.methods.parameters import document_parameters, estimator, parameters_of
from scsl_cli.methods.sklearn_interface import Estimator
from scsl_cli.numerics.steps import Mapped, Step
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

Role = Literal["query", "gallery"]
Views = Sequence[Any] | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Items:
    """Items of a dataset that a run embeds. A method never sees their labels.

    Attributes:
        views: Raw rows by view. Where an item has several rows of a view, only one view is here.
        ids: The id of each row.
        split: The split that they belong to, or None for a fold.
        training_rows: Each one's index among the rows of the fit; None unless all are there.
        rows: Which of the split's rows they are; None for all.
        exported_ids: Their ids in exports, which tell apart the items of different splits.
    """

    views: Mapping[str, Rows]
    ids: Array
    split: str | None = None
    training_rows: Indices | None = None
    rows: Indices | None = None
    exported_ids: Array | None = None

    def fitted_rows(self, method: str) -> Indices:
        """Return `training_rows`, for a method that has codes of those alone."""
        if self.training_rows is None:
            raise InputError(
                f"{method} with database: learnt has codes only for the rows that it was fitted "
                "on, and the gallery holds others. Use database: view or, if it is fitted on every "
                "training item, set evaluation.gallery: train."
            )
        return self.training_rows


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """What a fitted method offers a report, besides its scores.

    Attributes:
        objective: Its value after each step of the solver; empty if there is no curve to draw.
        curves: Further values after each step, by name, such as the terms of a loss.
        step: What one step is, such as "epoch".
        first_step: The number of the first value: 0 if it is that of the initial point.
        iterative_params: Other parameter values under which the solver iterates, if under its own
            it has a closed form.
        label_correlation: The labels × labels matrix that the fit used, if any.
    """

    objective: Sequence[float] | Array = ()
    step: str = "step"
    first_step: int = 1
    iterative_params: Mapping[str, Any] = field(default_factory=dict)
    label_correlation: Matrix | None = None
    curves: Mapping[str, Array] = field(default_factory=dict)


@estimator
class Method(Estimator, ABC):
    """A method of cross-modal retrieval.

    A subclass declares its parameters and what it can do, and implements `learn`.

    Attributes:
        name: As configs spell it.
        title: As papers spell it.
        reference: Authors, venue and year.
        cites: Keys of entries in the `references.bib` beside the method.
        nature: What a reader would not expect of that name and citation. It follows "NAME is".
        builds_on: Keys of the entries that `nature` ends by citing.
        supervised: Whether it learns from labels.
        labels_optional: Whether, though supervised, it also learns from data without any.
        takes_unlabelled: Whether, though supervised, it also learns from rows without a label.
        takes_missing_views: Whether it also learns from rows that lack a view.
        two_views_only: Whether it refuses a third view.
        trains: False if it learns nothing, and so has no training time.
        shares_work: False if it gains little from other fits, and so is always fitted alone.
        gives_probabilities: Whether a score is the probability that the pair is relevant.
        similarity: How embeddings are compared: cosine, dot or hamming.
    """

    name: ClassVar[str]
    title: ClassVar[str] = ""
    reference: ClassVar[str]
    cites: ClassVar[tuple[str, ...]] = ()
    nature = ""
    builds_on: ClassVar[tuple[str, ...]] = ()
    supervised: ClassVar[bool] = True
    labels_optional: ClassVar[bool] = False
    takes_unlabelled: ClassVar[bool] = False
    takes_missing_views: ClassVar[bool] = False
    two_views_only: ClassVar[bool] = True
    trains: ClassVar[bool] = True
    shares_work: ClassVar[bool] = True
    gives_probabilities: ClassVar[bool] = False
    similarity = "cosine"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        document_parameters(cls)

    def fit(self, views: Views, labels: Any = None) -> Self:
        """Learn from paired rows.

        Args:
            views: An items × features array for each view, in a list or by name.
            labels: A 0/1 column for each label, or each item's class id or name.

        Returns:
            The fitted method itself.
        """
        names, arrays = _named(views)
        rows = [_checked_rows(name, array) for name, array in zip(names, arrays, strict=True)]
        unlabelled = np.zeros((rows[0].shape[0], 0), np.uint8)
        matrix = unlabelled if labels is None else encode_labels([labels])[0][0]
        if any(view.shape[0] != len(matrix) for view in rows):
            shapes = ", ".join(str(view.shape) for view in rows)
            raise InputError(f"the views {shapes} and labels {matrix.shape} differ in their rows.")
        self.fit_shared(TrainingSet.from_arrays(rows, matrix), names)
        for message in self.notes_:
            note(f"{self.name}: {message}")
        return self

    def transform(self, views: Views) -> list[Matrix]:
        """Embed every view.

        Args:
            views: Raw rows of each view, by name or in the order of `fit`.

        Returns:
            An items × dimensions array for each view. The first view gives the queries.
        """
        self._require_fitted()
        if not isinstance(views, Mapping) and len(views) != len(self.view_names_):
            raise InputError(f"the model has {len(self.view_names_)} views, not {len(views)}.")
        given: Iterable = views.items() if isinstance(views, Mapping) else enumerate(views)
        if not self.needs_role:
            return [self.transform_view(view, rows) for view, rows in given]
        return [
            self.transform_view(view, rows, "gallery" if self._index_of(view) else "query")
            for view, rows in given
        ]

    def fit_transform(self, views: Views, labels: Any = None) -> list[Matrix]:
        """Learn from paired rows as `fit` does, and return their embeddings as `transform` does."""
        return self.fit(views, labels).transform(views)

    def transform_view(self, view: int | str, rows: Any, role: Role | None = None) -> Matrix:
        """Embed rows of one view.

        Args:
            view: Its name or position.
            rows: Raw features, items × features. The model applies its own preprocessing.
            role: "query" or "gallery". A method that embeds the two differently needs it.

        Returns:
            An items × dimensions array.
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
        if role is None and self.needs_role:
            raise InputError(
                f"{self.name} embeds a query and a gallery item differently. "
                'Give role="query" or role="gallery".'
            )
        return self.embed_rows(index, Mapped(features, self.chains_[index]), role or "gallery")

    def width_of(self, view: str) -> int:
        """Return the number of features that the model takes in a view."""
        return self.widths_[self._index_of(view)]

    def require_width(self, view: str, width: int) -> None:
        """Refuse a view that the model lacks, or that it knows with another number of features."""
        if (known := self.width_of(view)) != width:
            raise InputError(f"the model's view {view} has {known:,} features, and not {width:,}.")

    # What a subclass implements.

    @abstractmethod
    def learn(self, data: TrainingSet) -> list[View]:
        """Fit, and return each view taken through the steps that come before `embed_rows`."""

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        """Return the embeddings of rows, which come wrapped in the view's chain of steps.

        By default the chain is the whole model, and queries also go through `query_chain_`.
        """
        if role == "query":
            rows = Mapped(rows.raw, rows.steps + self.query_chain_)
        blocks = row_blocks(*rows.raw.shape)
        return np.concatenate(list(map_blocks(rows.__getitem__, blocks)), dtype=np.float64)

    # What the runner calls, and a subclass may override.

    def fit_shared(self, data: TrainingSet, view_names: Sequence[str]) -> Self:
        """Fit on a training set, reusing the moments and kernels that other fits left in it."""
        self._check_training_set(data)
        self._coerce_parameters()
        self._reset(view_names, [view.raw.shape[1] for view in data.views])
        self._require_memory(data)
        self._settle_parameters(data)
        self.chains_ = [view.steps for view in self.learn(data)]
        return self

    def embed(self, items: Items, view: str, role: Role) -> Matrix:
        """Embed items of the dataset, in one view."""
        return self.transform_view(view, items.views[view], role)

    @property
    def gallery_to_queries(self) -> tuple[Step, ...] | None:
        """The steps from an item's embedding in the gallery to that as a query, if any do."""
        return None if self.has_roles else ()

    @property
    def has_roles(self) -> bool:
        """Whether the same item can have one embedding as a query and another in the gallery."""
        return bool(self.query_chain_)

    @property
    def needs_role(self) -> bool:
        """Whether `transform_view` must be told if its rows are queries or gallery items.

        Fused and learnt codes do not count: they differ by role, but only `embed` gives them.
        """
        return self.has_roles and self.database_mode in (None, "view")

    @property
    def database_mode(self) -> str | None:
        """How a hashing method encodes the gallery: view, fused or learnt."""
        return None

    def idle_parameters(self) -> dict[str, str]:
        """Return the parameters that have no effect under the others, each with the reason."""
        return {}

    def chosen_params(self) -> dict[str, Any]:
        """Return the values that the fit chose for parameters that were left unset."""
        unset = {name for name, value in self.get_params().items() if value is None}
        chosen = unset - self.idle_parameters().keys()
        used = getattr(self, "effective_params_", {})
        return {name: value for name, value in used.items() if name in chosen}

    def diagnostics(self) -> Diagnostics:
        """Return what a report can draw of the fit, besides its scores."""
        return Diagnostics()

    def get_state(self) -> dict[str, Array]:
        """Return the arrays to save besides the steps: by default, the fitted array attributes."""
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return {name[:-1]: value for name, value in fitted.items() if isinstance(value, np.ndarray)}

    def restore_steps(
        self,
        widths: Mapping[str, int],
        chains: Sequence[tuple[Step, ...]],
        query_chain: tuple[Step, ...],
    ) -> None:
        """Restore a saved model's views, by name and width, and their chains of steps."""
        self._reset(list(widths), list(widths.values()))
        self.chains_, self.query_chain_ = list(chains), query_chain

    def set_state(self, state: Mapping[str, Array]) -> None:
        """Restore what `get_state` gave. The parameters, views and steps are in place by then."""
        for name, value in state.items():
            setattr(self, f"{name}_", value)

    def _check_training_set(self, data: TrainingSet) -> None:
        count = len(data.views)
        if count < 2 or (self.two_views_only and count > 2):
            raise InputError(
                f"{self.name} is made for two views{'' if self.two_views_only else ' or more'} "
                f"and was given {count}. Keep two views, or use scsl, ppr or cca-3v."
            )
        if self.trains and data.size < 2:
            raise InputError(f"{self.name} needs at least two training items.")
        if self.supervised and not self.labels_optional and not data.label_view.width:
            raise InputError(
                f"{self.name} is supervised, and this data has no labels. "
                "Give the labels, or choose a method that needs none: see scsl methods."
            )

    def _require_memory(self, data: TrainingSet) -> None:
        """Raise InputError if a fit on all the training rows would need too much memory.

        It runs before the search for unset parameters, which may use only a sample of the rows,
        so that no time is spent on a fit that must fail. By default it checks nothing.
        """

    def _settle_parameters(self, data: TrainingSet) -> None:
        """Choose the parameters that are left to the data, before `learn`. By default none is."""

    def _reset(self, view_names: Sequence[str], widths: list[int]) -> None:
        self.view_names_, self.widths_ = list(view_names), widths
        self.notes_: list[str] = []
        self.effective_params_: dict[str, Any] = {}  # values that were capped, or chosen by it
        self.query_chain_ = ()

    def _coerce_parameters(self) -> None:
        for name, declared in parameters_of(type(self)).items():
            with about(f"{self.name}: {name}"):
                given = vars(self).get(name) if declared.choice else getattr(self, name)
                if declared.choice and getattr(type(self), name) is not None:
                    raise InputError("a class attribute cannot set it. Give it to the constructor.")
                setattr(self, name, declared.coerce(given))

    def _capped(self, parameter: str, wanted: int, rank: int) -> int:
        """Return the smaller of a parameter's value and the rank, noting any cap."""
        if rank < wanted:
            if parameter not in self.effective_params_:  # nobody asked for a chosen value
                text = f"{parameter} {wanted} is capped at {rank}, the rank that the data allows"
                self.notes_.append(Note(text, "capped"))
            self.effective_params_[parameter] = rank
        return min(wanted, rank)

    def _require_fitted(self) -> None:
        if not hasattr(self, "chains_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first.")

    def _index_of(self, view: int | str) -> int:
        self._require_fitted()
        if isinstance(view, str) and view in self.view_names_:
            return self.view_names_.index(view)
        if not isinstance(view, str) and 0 <= view < len(self.view_names_):
            return view
        raise InputError(f"the model has no view {view}. {suggestion(str(view), self.view_names_)}")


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
    if (matrix := sparse_matrix(rows)) is not None and np.isfinite(matrix.data).all():
        return rows
    blocks = row_blocks(*rows.shape)
    found = list(map_blocks(lambda block: first_bad_row(rows[block]), blocks))
    for block, bad in zip(blocks, found, strict=True):
        if bad is not None:
            raise InputError(
                f"view {name} holds NaN or infinity, first in row {block.start + bad}."
            )
    return rows
