"""A user's plain class, behind the interface of every method."""

import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels, first_bad_row
from scsl_cli.common.errors import InputError, OwnCodeError
from scsl_cli.methods.array_method import ArrayMethod
from scsl_cli.methods.base import Diagnostics, Items, Role
from scsl_cli.methods.own.kept import KeptEmbeddings
from scsl_cli.methods.own.loading import GivenClass, NamedClass
from scsl_cli.methods.own.state import restored_state, stored_state
from scsl_cli.numerics.steps import Mapped
from scsl_cli.numerics.training import TrainingSet

ROWS_TO_CHECK = 16


class OwnMethod(ArrayMethod):
    """Keeps the embeddings that are scored, so that scoring a saved one needs none of its code.

    Attributes:
        code: The class; None in a model that was loaded without it.
        arguments: What its constructor is given.
        traits: What it declares, and the values of all its parameters, as plain data.
    """

    reference = "your own method"
    two_views_only = False
    keeps_embeddings = True

    def __init__(
        self,
        code: NamedClass | GivenClass | None,
        arguments: Mapping[str, Any],
        traits: Mapping[str, Any],
    ) -> None:
        self.code, self.arguments, self.traits = code, dict(arguments), dict(traits)
        for trait in ("name", "similarity", "supervised"):
            setattr(self, trait, traits[trait])
        self._instance: Any = None
        self._state: dict[str, Array] = {}
        self._kept = KeptEmbeddings()

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"OwnMethod({self.name})"

    def __getstate__(self) -> dict[str, Any]:
        """Only arrays travel between processes: the user's object need not be picklable."""
        return vars(self) | {"_instance": None}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self.traits["params"])

    @property
    def has_roles(self) -> bool:
        return self.traits["takes_role"]

    def files(self) -> list[Path]:
        return [Path(text) for text in _texts_in(self.get_params()) if _is_file(text)]

    def fit_arrays(self, views: dict[str, Array], labels: Labels | None, groups: Indices) -> None:
        if labels is not None:
            labels = labels.astype(np.float64)  # products of uint8 would wrap at 255
        with _own_code():
            self._instance = self._new_instance()
            self._instance.fit(views, labels)
            self.similarity = getattr(self._instance, "similarity", self.similarity)
        self.history_ = _history_of(self._instance)
        self.traits["similarity"] = self.similarity

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self.history_)

    def embed_array(self, view: str, rows: Array, role: Role) -> Array:
        if self._instance is None:
            self._instance = self._restored()
        return self._embedded(self._instance, view, rows, role)

    def _embedded(self, instance: Any, view: str, rows: Array, role: Role) -> Array:
        given = {"role": role} if self.has_roles else {}
        with _own_code():
            embedded = instance.transform_view(view, rows, **given)
            if hasattr(embedded, "detach"):
                embedded = embedded.detach().cpu().double()
            embedded = np.asarray(embedded, np.float64)
        if self.similarity == "hamming" and not np.isin(embedded, (-1, 0, 1)).all():
            raise OwnCodeError(
                "with similarity = 'hamming', transform_view must give 0/1 or -1/+1. "
                "For codes in bytes, set it to 'packed-hamming'."
            )
        if embedded.ndim != 2 or len(embedded) != len(rows):
            raise OwnCodeError(
                f"transform_view gave shape {embedded.shape} for {len(rows)} rows of {view}. "
                "It must return items × dimensions."
            )
        if first_bad_row(embedded) is not None:
            raise OwnCodeError(f"transform_view gave NaN or infinity for {view}.")
        return embedded

    def embed(self, items: Items, view: str, role: Role) -> Array:
        kept = self._kept.get(items.split, self._index_of(view), role)
        return super().embed(items, view, role) if kept is None else items.taken_from(kept)

    def keep_embeddings(self, splits: Mapping[str, Mapping[str, Items]]) -> None:
        for split, by_view in splits.items():
            roles: list[Role] = ["gallery", "query"] if self.has_roles else ["gallery"]
            for view, items in by_view.items():
                for role in roles:
                    embedded = super().embed(items, view, role)
                    self._kept.put(split, self._index_of(view), role, embedded)
        if hasattr(self._instance, "get_state") and hasattr(self._instance, "set_state"):
            self._keep_state(splits["test"])

    def get_state(self) -> dict[str, Array]:
        return {**self._state, **self._kept.state, "history": self.history_}

    def set_state(self, state: Mapping[str, Array]) -> None:
        self._kept, self.history_ = KeptEmbeddings.in_state(state), state["history"]
        others = state.keys() - self._kept.state.keys() - {"history"}
        self._state = {name: state[name] for name in state if name in others}

    def _keep_state(self, test: Mapping[str, Items]) -> None:
        """With a few rows and their embeddings, by which any restored model is checked."""
        try:
            with _own_code():
                state = self._instance.get_state()
            self._state = stored_state(state)
            for index, view in enumerate(self.view_names_):
                first_rows = Mapped(test[view].views[view], self.chains_[index])[:ROWS_TO_CHECK]
                rows = self._state[f"rows.{index}"] = np.array(first_rows, np.float64)
                self._state[f"embedded.{index}"] = self.embed_array(view, rows.copy(), "gallery")
            self._restored()
        except (OwnCodeError, InputError) as error:
            self._state = {}
            cause = str(error).partition(". ")[0]
            self.notes_.append(
                f"get_state and set_state do not restore the model ({cause}), "
                "so only its test and gallery embeddings are saved"
            )

    def _new_instance(self) -> Any:
        assert self.code is not None
        return self.code.load()(**deepcopy(self.arguments))

    def _restored(self) -> Any:
        if not self._state:
            raise InputError(
                f"{self.name} kept only the embeddings of the test and gallery items. To embed "
                "others, give the class get_state and set_state methods, and train again."
            )
        if self.code is None:
            raise InputError(
                f"new rows need the class {self.name}, and a model file imports nothing. "
                "Name it in the config, or pass it as load_model(path, method=TheClass)."
            )
        with _own_code():
            instance = self._new_instance()
            instance.set_state(restored_state(self._state))
        for index, view in enumerate(self.view_names_):
            found = self._embedded(instance, view, self._state[f"rows.{index}"].copy(), "gallery")
            if not _are_alike(found, self._state[f"embedded.{index}"]):
                raise InputError(f"{self.name} gives other embeddings than it did. Train again.")
        return instance

    def _check_training_set(self, data: TrainingSet) -> None:
        """Unless it declares that it is supervised, it is offered data without labels too."""
        if data.label_view.width or self.traits["needs_labels"]:
            super()._check_training_set(data)

    def _coerce_parameters(self) -> None:
        """The config has done so."""


def takes_role(cls: Any) -> bool:
    return "role" in inspect.signature(cls.transform_view).parameters


def _are_alike(found: Array, expected: Array) -> bool:
    noise = 1e-4 * np.abs(expected).max()
    return found.shape == expected.shape and np.allclose(found, expected, rtol=0, atol=noise)


def _history_of(instance: Any) -> Array:
    """Empty unless `history_` holds numbers: a class may use that name for anything."""
    with suppress(TypeError, ValueError, RuntimeError):
        return np.array([float(value) for value in getattr(instance, "history_", ())])
    return np.zeros(0)


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [text for part in value for text in _texts_in(part)]
    return [value] if isinstance(value, str) else []


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except (OSError, ValueError):
        return False


@contextmanager
def _own_code() -> Iterator[None]:
    """Its exception keeps its own traceback, in any process. Its prints stay out of the tables."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        ours = (__file__, inspect.getfile(redirect_stdout))
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename not in ours]
        lines = ["Traceback (most recent call last):\n", *traceback.format_list(frames)]
        message = f"{type(error).__name__}: {error}"
        raise OwnCodeError(message, "".join([*lines, message])) from error
