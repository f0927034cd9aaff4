"""A user's class, behind the interface of every method."""

import inspect
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Array, Indices, first_bad_row, numbered, row_blocks
from scsl_cli.common.errors import InputError, NotKeptError, OwnCodeError
from scsl_cli.common.feedback import Note, kind_of, note
from scsl_cli.methods.base import Diagnostics, Items, Method, Role
from scsl_cli.methods.choice import open_choices
from scsl_cli.methods.own.loading import OwnClass, sparing_the_caller
from scsl_cli.methods.own.process import Process
from scsl_cli.methods.own.signature import overrides, refuse_late_attributes
from scsl_cli.methods.parameters import choices_of, parameters_of, plain
from scsl_cli.methods.stored_embeddings import ItemsBySplit, StoredEmbeddings
from scsl_cli.numerics.steps import STEP_TYPES, Mapped, Step
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

ROWS_TO_CHECK = 16


@dataclass
class Traits:
    """What is known of a user's class without importing it. The fit fills in most of them.

    The names of these fields are part of the model file format.

    Attributes:
        params: The values of all its parameters, defaults included.
        supervised: None if the class does not say.
        views: For a subclass of `Method`, the name and width of each view that it was fitted on.
        fitted_rows: The number of rows that it was fitted on.
    """

    name: str
    params: dict[str, Any]
    similarity: str
    supervised: bool | None
    trains: bool = True
    has_roles: bool = False
    database: str | None = None
    gives_probabilities: bool = False
    step: str = "step"
    first_step: int = 1
    views: dict[str, int] = field(default_factory=dict)
    fitted_rows: int = 0


class OwnMethod(StoredEmbeddings):
    """Fits an instance of a user's class, and keeps only arrays, so that scoring needs no code.

    A subclass of `Method` is fitted and embedded as a built-in is. Where it overrides `fit` or
    `transform_view`, it gets preprocessed arrays, as a plain class does.

    Attributes:
        own_class: None in a model that was loaded without it.
        arguments: What its constructor is given.
        instance_chains_: A `Method`'s chain of steps for each view, and then its query chain.
    """

    reference = "your own method"
    two_views_only = False
    shares_work = False
    traits: Traits

    def __init__(
        self,
        own_class: OwnClass | None,
        arguments: Mapping[str, Any],
        traits: Traits,
        seed: int = 0,
    ) -> None:
        self.own_class, self.arguments, self.seed = own_class, dict(arguments), seed
        self._take_traits(traits)
        for name in ("takes_unlabelled", "takes_missing_views", "labels_optional"):
            setattr(self, name, own_class is not None and getattr(own_class.signature, name))
        self.instance_chains_: list[tuple[Step, ...]] = []
        self._instance: Any = None
        self._state: dict[str, Array] = {}
        self._diagnostics: dict[str, Array] = {}

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"OwnMethod({self.name})"

    def __getstate__(self) -> dict[str, Any]:
        """Leave the user's object behind: it need not be picklable, nor its class importable."""
        return vars(self) | {"_instance": None}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self.traits.params)

    @property
    def has_roles(self) -> bool:
        return self.traits.has_roles

    @property
    def database_mode(self) -> str | None:
        return self.traits.database

    def diagnostics(self) -> Diagnostics:
        history, correlation = self._diagnostics["history"], self._diagnostics.get("correlation")
        names = self._diagnostics.get("history.names", ())
        curves = {str(name): self._diagnostics[f"history.{at}"] for at, name in enumerate(names)}
        step, first_step = self.traits.step, self.traits.first_step
        return Diagnostics(history, step, first_step, {}, correlation, curves)

    def idle_parameters(self) -> dict[str, str]:
        is_inherited = self.own_class and self.own_class.signature.inherits_idle_parameters
        return base.idle_parameters() if is_inherited and (base := self._as_base()) else {}

    @property
    def reads_embeddings(self) -> bool:
        return isinstance(base := self._as_base(), StoredEmbeddings) and base.reads_embeddings

    def files(self) -> list[Path]:
        base = self._as_base()
        return base.files() if isinstance(base, StoredEmbeddings) else []

    def _as_base(self) -> Method | None:
        """Return the built-in that the class inherits from, with its parameters and not fitted."""
        base = self.own_class.signature.base if self.own_class else None
        if base is None or inspect.isabstract(base):
            return None
        return base(**{k: v for k, v in self.traits.params.items() if k in parameters_of(base)})

    # Fitting

    def learn(self, data: TrainingSet) -> list[View]:
        assert self.own_class is not None
        found = self.own_class.load(self.seed)
        self.traits = replace(self.traits, fitted_rows=data.size)
        with _own_code():
            instance = self._instance = found(**deepcopy(self.arguments))
            refuse_late_attributes(instance, self.own_class.signature)
            if _runs_as_built_in(instance):
                # Shared work is keyed by a name that a subclass inherits, so it gets none.
                instance.fit_shared(data.unshared(), self.view_names_)
            else:
                self._fit_on_copies(data)
            self._read_instance()
        return (
            [View(view.raw) for view in data.views] if _runs_as_built_in(instance) else data.views
        )

    def _fit_on_copies(self, data: TrainingSet) -> None:
        assert self.own_class is not None
        if not overrides(type(self._instance), "fit"):
            copies = [View(_copied(view, np.arange(view.size), view.size)) for view in data.views]
            self._instance.fit_shared(data.with_views(copies), self.view_names_)
            return
        rows = {name: data.rows_with(view) for view, name in enumerate(self.view_names_)}
        views = {n: _copied(v, rows[n], data.size) for n, v in zip(rows, data.views, strict=True)}
        labels = data.labels.astype(np.float64)  # products of uint8 would wrap at 255
        offered = {
            "present": {name: np.isin(np.arange(data.size), own) for name, own in rows.items()},
            "labelled": data.labelled_mask & bool(labels.shape[1]),
            "items": numbered(data.item_groups),
        }
        keywords = {name: offered[name] for name in self.own_class.signature.fit_keywords}
        self._instance.fit(views, labels if labels.shape[1] else None, **keywords)

    def _read_instance(self) -> None:
        """Copy what the fitted instance says of itself, as plain data."""
        instance = self._instance
        similarity = str(getattr(instance, "similarity", self.similarity))
        traits = replace(self.traits, similarity=similarity, has_roles=_takes_role(instance))
        self._diagnostics = _histories_of(instance)
        if isinstance(instance, Method) and hasattr(instance, "chains_"):
            self.notes_ += [Note(str(text), kind_of(text)) for text in instance.notes_]
            self.effective_params_ = plain(instance.effective_params_)
            chains = [*instance.chains_, instance.query_chain_]
            if all(type(step) in STEP_TYPES.values() for chain in chains for step in chain):
                self.instance_chains_ = chains
            diagnostics = instance.diagnostics()
            if len(diagnostics.objective):
                self._diagnostics["history"] = np.asarray(diagnostics.objective, np.float64)
            if diagnostics.label_correlation is not None:
                self._diagnostics["correlation"] = np.asarray(diagnostics.label_correlation)
            own_roles = traits.has_roles and overrides(type(instance), "transform_view")
            traits = replace(
                traits,
                params=traits.params | _fixed_values(instance, traits.params),
                has_roles=own_roles or instance.has_roles,
                database=traits.database or instance.database_mode,
                gives_probabilities=instance.gives_probabilities,
                step=diagnostics.step,
                first_step=diagnostics.first_step,
                views=dict(zip(instance.view_names_, instance.widths_, strict=True)),
            )
        self._take_traits(replace(traits, has_roles=traits.has_roles or self._has_learnt_codes))

    @property
    def _has_learnt_codes(self) -> bool:
        """Whether the gallery gets what the class's own `training_codes` gives."""
        signature = self.own_class and self.own_class.signature
        return bool(signature and signature.database) and self.database_mode == "learnt"

    def _take_traits(self, traits: Traits) -> None:
        self.traits = traits
        for name in ("name", "similarity", "trains", "gives_probabilities"):
            setattr(self, name, getattr(traits, name))
        setattr(self, "supervised", traits.supervised is not False)  # noqa: B010

    def _check_training_set(self, data: TrainingSet) -> None:
        """Offer it data without labels too, unless it declares that it is supervised."""
        if data.label_view.width or self.traits.supervised:
            super()._check_training_set(data)

    def _coerce_parameters(self) -> None:
        """Do nothing, as the config has converted them."""

    # Embedding

    def embed(self, items: Items, view: str, role: Role) -> Array:
        if (stored := self._stored(items, view, role)) is not None:
            return stored
        if self._instance is None and (own_class := self._restorable_class()).given is None:
            with Process(own_class.folder) as process:
                return process.call(self._embed_items, items, view, role)
        return self._embed_items(items, view, role)

    def _embed_items(self, items: Items, view: str, role: Role) -> Array:
        instance = self._live_instance()
        if role == "gallery" and self._has_learnt_codes:
            rows = items.fitted_rows(self.name)
            with _own_code():
                codes = _as_floats(instance.training_codes(view))
            return self._checked(codes, view, self.traits.fitted_rows, "training_codes")[rows]
        from_training = role == "gallery" and self.database_mode in ("fused", "learnt")
        if not _runs_as_built_in(instance) and not from_training:
            return super().embed(items, view, role)
        chains = dict(zip(self.view_names_, self.chains_, strict=True))
        views = {
            v: Mapped(rows, chains[v]) if chains[v] else rows for v, rows in items.views.items()
        }
        with _own_code():
            embedded = instance.embed(replace(items, views=views), view, role)
        return self._checked(embedded, view, len(items.ids))

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Array:
        instance, blocks = self._live_instance(), row_blocks(*rows.raw.shape)
        return np.concatenate([self._transformed(instance, view, rows[b], role) for b in blocks])

    def _transformed(self, instance: Any, view: int, rows: Array, role: Role) -> Array:
        name = self.view_names_[view]
        keywords = {"role": role} if _takes_role(instance) else {}
        with _own_code():
            given = instance.transform_view(name, np.array(rows, np.float64), **keywords)
            embedded = _as_floats(given)
        return self._checked(embedded, name, len(rows))

    def _checked(self, embedded: Array, view: str, count: int, by: str = "transform_view") -> Array:
        """Return what a method of the class gave for so many rows, if it can be ranked."""
        if self.similarity == "hamming" and not np.isin(embedded, (-1, 0, 1)).all():
            raise OwnCodeError(
                f"with similarity = 'hamming', {by} must give 0/1 or -1/+1. "
                "For codes in bytes, set it to 'packed-hamming'."
            )
        if embedded.ndim != 2 or len(embedded) != count:
            raise OwnCodeError(
                f"{by} gave shape {embedded.shape} for {count} rows of {view}. "
                "It must return items × dimensions."
            )
        if first_bad_row(embedded) is not None:
            raise OwnCodeError(f"{by} gave NaN or infinity for {view}.")
        return embedded

    # Saving and restoring

    def store_embeddings(self, splits: ItemsBySplit) -> None:
        if isinstance(self._instance, StoredEmbeddings):
            with _own_code():
                self._instance.store_embeddings(splits)
        roles: list[Role] = ["query", "gallery"] if self.has_roles else ["gallery"]
        scored = {("test", roles[0]), (list(splits)[-1], "gallery")}
        for split, by_view in splits.items():
            for role in roles:
                # The others serve a later eval, but learnt codes exist for no test item.
                with nullcontext() if (split, role) in scored else suppress(InputError):
                    for view, items in by_view.items():
                        self._store(split, view, role, self._embed_items(items, view, role))
        has_state = all(hasattr(self._instance, name) for name in ("get_state", "set_state"))
        if has_state and not isinstance(self._instance, StoredEmbeddings):
            self._store_state(splits["test"])

    def get_state(self) -> dict[str, Array]:
        return self._state | super().get_state() | self._diagnostics

    def set_state(self, state: Mapping[str, Array]) -> None:
        super().set_state(state)
        self._diagnostics = {n: state[n] for n in state if n.startswith(("history", "correlation"))}
        others = state.keys() - self._embeddings.keys() - self._diagnostics.keys()
        self._state = {name: state[name] for name in others}

    def _store_state(self, test: Mapping[str, Items]) -> None:
        """Store the instance's state, and a few rows and embeddings that check a restored one."""
        try:
            with _own_code():
                state = self._instance.get_state()
            self._state = _state_as_arrays(state)
            for index, view in enumerate(self.view_names_):
                first_rows = Mapped(test[view].views[view], self.chains_[index])[:ROWS_TO_CHECK]
                rows = self._state[f"rows.{index}"] = np.array(first_rows, np.float64)
                embedded = self._transformed(self._instance, index, rows, "gallery")
                self._state[f"embedded.{index}"] = embedded
            self._restored()
        except (OwnCodeError, InputError) as error:
            self._state, self.instance_chains_ = {}, []
            cause = str(error).partition(". ")[0]
            self.notes_.append(
                f"get_state and set_state do not restore the model ({cause}), "
                "so only its test and gallery embeddings are saved"
            )

    def _live_instance(self) -> Any:
        if self._instance is None:
            with sparing_the_caller() if self._restorable_class().given else nullcontext():
                self._instance = self._restored()
        return self._instance

    def _restorable_class(self) -> OwnClass:
        if not self._state:
            raise NotKeptError(
                f"{self.name} kept only the embeddings of the test and gallery items. To embed "
                "others, give the class get_state and set_state methods, and train again."
            )
        if self.own_class is None:
            raise NotKeptError(
                f"new rows need the class {self.name}, and a model file imports nothing. "
                "Name it in the config, as embed --model FILE --method mine.py:Mine, or as "
                "load_model(path, method=TheClass)."
            )
        return self.own_class

    def _restored(self) -> Any:
        """Return a new instance with the stored state, once it gives the stored embeddings."""
        found = self._restorable_class().load(self.seed)
        with _own_code():
            instance = found(**deepcopy(self.arguments))
            if self.instance_chains_:
                *chains, query_chain = self.instance_chains_
                instance.restore_steps(self.traits.views, chains, query_chain)
            instance.set_state(_state_from_arrays(self._state))
        for index in range(len(self.view_names_)):
            embedded = self._transformed(instance, index, self._state[f"rows.{index}"], "gallery")
            if not _are_alike(embedded, self._state[f"embedded.{index}"]):
                raise InputError(f"{self.name} gives other embeddings than it did. Train again.")
        return instance


def _runs_as_built_in(instance: Any) -> bool:
    own = type(instance)
    return (
        issubclass(own, Method)
        and not overrides(own, "fit")
        and not overrides(own, "transform_view")
    )


def _fixed_values(instance: Method, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values of a built-in's parameters that were unset, and that it did not choose."""
    choices = choices_of(type(instance))
    unset = [name for name in choices if name in params and params[name] is None]
    return {n: choices[n].fixed for n in unset if n not in open_choices(choices, vars(instance))}


def _takes_role(instance: Any) -> bool:
    return "role" in inspect.signature(instance.transform_view).parameters


def _copied(view: View, rows: Indices, size: int) -> Array:
    """Return an array of `size` rows, which has the view's at these indices, and else NaN."""
    copy = np.full((size, view.width), np.nan)
    for block in view.blocks:
        copy[rows[block]] = view[block]
    return copy


def _as_floats(values: Any) -> Array:
    """Return an array or a tensor as float64."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().double()
    return np.asarray(values, np.float64)


def _are_alike(found: Array, expected: Array) -> bool:
    noise = 1e-4 * np.abs(expected).max()
    return found.shape == expected.shape and np.allclose(found, expected, rtol=0, atol=noise)


def _histories_of(instance: Any) -> dict[str, Array]:
    """Return `history_` as arrays to store: one curve, or several with their names apart."""
    history, stored = getattr(instance, "history_", None), {"history": np.zeros(0)}
    name = f"{type(instance).__name__}.history_"
    if not isinstance(history, Mapping):
        return stored if history is None else {"history": _curve(history, name)}
    curves = {str(key): _curve(values, f"{name}[{key!r}]") for key, values in history.items()}
    if curves := {key: values for key, values in curves.items() if len(values)}:
        stored["history.names"] = np.array(list(curves))
    return stored | {f"history.{at}": values for at, values in enumerate(curves.values())}


def _curve(values: Any, name: str) -> Array:
    """Return a list of numbers as an array. Anything else gives an empty one, and a note."""
    if not isinstance(values, Mapping | str):
        with suppress(TypeError, ValueError, RuntimeError):
            return np.array([float(value) for value in values])
    note(f"{name} is not drawn, as it is not a list of numbers")
    return np.zeros(0)


def _state_as_arrays(state: Any) -> dict[str, Array]:
    """Return a user's state as numbered arrays, with its names apart: HDF5 would not take all."""
    if not isinstance(state, Mapping) or not all(isinstance(name, str) for name in state):
        raise InputError("get_state must return a dict of arrays by name")
    arrays = {"names": np.array(["", *state])}  # the first makes it text even if there is no other
    for index, (name, value) in enumerate(state.items()):
        if hasattr(value, "detach"):
            tensor = value.detach().cpu()
            is_bfloat = "bfloat" in str(tensor.dtype)  # NumPy has no such type
            arrays[f"tensor.{index}"] = (tensor.float() if is_bfloat else tensor).numpy().copy()
        elif (array := np.array(value)).dtype.kind in "biufcU":
            arrays[f"array.{index}"] = array
        else:
            raise InputError(f"{name} is not an array of numbers or text")
    return arrays


def _state_from_arrays(arrays: Mapping[str, Array]) -> dict[str, Any]:
    """Return a user's state as `get_state` gave it: what was a PyTorch tensor is one again."""
    state = {}
    for index, name in enumerate(arrays["names"][1:].tolist()):
        if f"tensor.{index}" in arrays:
            import torch

            state[name] = torch.tensor(arrays[f"tensor.{index}"])
        else:
            state[name] = arrays[f"array.{index}"].copy()
    return state


@contextmanager
def _own_code() -> Iterator[None]:
    """Turn an exception of the user's code into an OwnCodeError, with its traceback as text."""
    try:
        yield
    except InputError:  # from a built-in that it inherits or calls
        raise
    except (Exception, SystemExit) as error:
        ours = (__file__, inspect.getfile(suppress))
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename not in ours]
        lines = ["Traceback (most recent call last):\n", *traceback.format_list(frames)]
        message = f"{type(error).__name__}: {error}"
        raise OwnCodeError(message, "".join([*lines, message])) from error
