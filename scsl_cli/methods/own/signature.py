"""What a user's class declares, as plain data that any process can use without importing it.

A config's scalars are all text, so the type of a parameter's default says what a value becomes.
"""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from typing import Any, Self

import numpy as np

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.methods.parameters import Parameter, parameters_of

SIMILARITIES = ("cosine", "dot", "hamming", "packed-hamming")
TRUTHS = {"true": True, "false": False}
SWITCHES = TRUTHS | {"yes": True, "no": False, "on": True, "off": False, "1": True, "0": False}
# Methods that a subclass may expect a run to call, each with the one that it does call.
IDLE_HOOKS = {
    "transform": "transform_view",
    "embedded_views": "learn",
    "learn_hashing": "learn",
    "fit_arrays": "learn",
    "network_input": "network_features",
}

# Attributes that a class may expect a run to read, each with the place where it is read.
IDLE_ATTRIBUTES = {
    **{key: f"give {key} in its row" for key in ("preprocess", "binarize", "tune", "reuse")},
    "param_grid": "call it grid",
}
READ_ATTRIBUTES = ("similarity", "grid", "supervised")
FIT_KEYWORDS = ("present", "labelled", "items")
DATABASES = ("view", "learnt")  # of a plain class with `training_codes`
MISSPELT = 0.85  # the least likeness to one of those


@dataclass(frozen=True)
class Argument:
    """One argument of the constructor.

    Attributes:
        default: Its default or, where that is not plain data, the default's name.
        like: A value of the type that a config's text becomes; None to go by the text.
        grid: The values that `tune: true` tries; None if the class gives none.
    """

    default: Any = None
    like: Any = None
    grid: tuple[Any, ...] | None = None

    def as_parameter(self, name: str) -> Parameter:
        convert, grid = partial(converted, like=self.like), self.grid or ()
        takes_lists = not isinstance(self.like, int | float)
        return Parameter(name, self.default, "", grid, grid, convert, takes_lists)


@dataclass(frozen=True)
class Signature:
    """The constructor's arguments, and the class attributes that the runner reads.

    Attributes:
        base: The nearest class of scsl's that it inherits from, if any.
        supervised: None if the class does not say.
        inherits_idle_parameters: Whether its base decides which parameters have no effect.
        labels: Which of `title` and `cites` it sets, which only a built-in's row prints.
        fit_keywords: Those of `FIT_KEYWORDS` that its own `fit` names.
        takes_unlabelled, takes_missing_views, labels_optional: As a `Method` has them.
        database: The default of `database` if it has `training_codes`, and otherwise None.
    """

    arguments: dict[str, Argument]
    takes_any_keyword: bool
    base: Any
    similarity: str
    supervised: bool | None
    trains: bool
    inherits_idle_parameters: bool
    labels: tuple[str, ...] = ()
    fit_keywords: tuple[str, ...] = ()
    takes_unlabelled: bool = False
    takes_missing_views: bool = False
    labels_optional: bool = False
    database: str | None = None

    @classmethod
    def from_class(cls, own: type) -> Self:
        """Read a class's signature. Raises InputError if it cannot serve as a method."""
        for needed in ("fit(views, labels)", "transform_view(view, rows)"):
            if not callable(getattr(own, needed.partition("(")[0], None)):
                raise InputError(f"the class {own.__name__} needs a method {needed}.")
        if (similarity := _declared(own, "similarity", "cosine")) not in SIMILARITIES:
            hint = suggestion(str(similarity), SIMILARITIES)
            raise InputError(f"{own.__name__}.similarity is {similarity}. {hint}")
        base = next((c for c in own.__mro__ if c.__module__.startswith("scsl_cli.methods.")), None)
        supervised = _declared(own, "supervised", None)
        if base is not None:
            _refuse_idle_overrides(own, base)
        _refuse_idle_attributes(own, base)
        has_own_fit = overrides(own, "fit")
        keywords = inspect.signature(own.fit).parameters  # type: ignore[attr-defined]

        def takes(keyword: str, trait: str) -> bool:
            return keyword in keywords if has_own_fit else bool(_declared(own, trait, False))

        return cls(
            _arguments(own),
            _takes_any_keyword(own),
            base,
            similarity,
            supervised=None if supervised is None else bool(supervised),
            trains=bool(_declared(own, "trains", True)),
            inherits_idle_parameters=base is not None and not overrides(own, "idle_parameters"),
            labels=tuple(
                name
                for name in ("title", "cites")
                if getattr(own, name, None) != getattr(base, name, None)
            ),
            fit_keywords=tuple(name for name in FIT_KEYWORDS if name in keywords),
            takes_unlabelled=takes("labelled", "takes_unlabelled"),
            takes_missing_views=takes("present", "takes_missing_views"),
            labels_optional=bool(_declared(own, "labels_optional", False)),
            database=_declared(own, "database", "view") if _has_training_codes(own) else None,
        )

    @property
    def parameters(self) -> dict[str, Parameter]:
        """Return the parameters by name. One inherited from a built-in keeps its type and grid."""
        of_base = parameters_of(self.base) if self.base else {}
        parameters = {}
        for name, argument in self.arguments.items():
            parameter, inherited = argument.as_parameter(name), of_base.get(name)
            if inherited and argument.grid is None:
                parameter = replace(parameter, grid=inherited.grid, sweep=inherited.sweep)
            if inherited and argument.default == inherited.default:
                parameter = replace(inherited, grid=parameter.grid, sweep=parameter.sweep)
            parameters[name] = parameter
        if self.database:
            default = parameters["database"].default if "database" in parameters else self.database
            parameters["database"] = Parameter("database", default, "", (), DATABASES, _database)
        return parameters


def _has_training_codes(own: type) -> bool:
    """Return whether a class gives the codes of its training rows, as no base of it does."""
    return callable(getattr(own, "training_codes", None)) and not hasattr(own, "fused_values")


def _database(given: Any) -> str:
    if (mode := str(given).lower()) not in DATABASES:
        raise InputError(f"{given} is not allowed. {suggestion(mode, DATABASES)}")
    return mode


def overrides(own: type, name: str) -> bool:
    """Return whether the user wrote this method of the class, rather than scsl."""
    return not str(getattr(getattr(own, name), "__module__", "")).startswith("scsl_cli.")


def _refuse_idle_overrides(own: type, base: type) -> None:
    """Refuse what a subclass overrides to no effect, as its row would show the base's figures."""
    for idle, hook in IDLE_HOOKS.items():
        is_written = hasattr(own, idle) and overrides(own, idle)
        if is_written and hasattr(own, hook) and not overrides(own, hook):
            raise InputError(
                f"{own.__name__}.{idle} has no effect, since a run never calls it. "
                f"Override {hook} instead."
            )
    inherited, keywords = parameters_of(base), _constructor_keywords(own)
    for name in inherited.keys() & keywords.keys():
        default = inherited[name].default
        if keywords[name].default == default != (value := _declared(own, name, default)):
            raise InputError(
                f"{own.__name__}.{name} = {value!r} has no effect, since the constructor sets "
                f"{name}. Give it in the row, or as a default in your own __init__."
            )


def _refuse_idle_attributes(own: type, base: type | None) -> None:
    """Refuse a class attribute that is meant for the run, which would not read it."""
    idle = dict(IDLE_ATTRIBUTES)
    if base is None and _declared(own, "database", None) == "fused":
        idle["database"] = "subclass a hashing method, such as scsl_cli.SCRATCH"
    if (
        base is None
        and _declared(own, "database", None) == "learnt"
        and not _has_training_codes(own)
    ):
        idle["database"] = "give the class a method training_codes(view)"
    known = {*dir(base or object), *_constructor_keywords(own), *READ_ATTRIBUTES}
    for name in (name for name in dir(own) if name not in known):
        value = _declared(own, name, None)
        if name.startswith("_") or value is None or callable(value):
            continue
        meant = get_close_matches(name.lower(), READ_ATTRIBUTES, 1, MISSPELT)
        if meant and getattr(own, meant[0], None) is getattr(base, meant[0], None):
            idle[name] = f"call it {meant[0]}"
        if name in idle:
            raise InputError(
                f"a run does not read {own.__name__}.{name}. To have it used, {idle[name]}. "
                "If it is for the class's own use, rename it."
            )
    if isinstance(getattr(own, "supervised", None), property):
        raise InputError(f"{own.__name__}.supervised must be True or False, not a property.")
    if hasattr(own, "get_state") != hasattr(own, "set_state"):
        raise InputError(f"{own.__name__} needs both get_state and set_state, or neither.")


def refuse_late_attributes(instance: Any, signature: Signature) -> None:
    """Refuse what a constructor sets that a run reads from the class, before any instance."""
    own, name = getattr(instance, "__dict__", {}), None
    grid = own.get("grid")
    if isinstance(grid, Mapping) and grid and grid.keys() <= signature.arguments.keys():
        name = None if grid == getattr(type(instance), "grid", None) else "grid"
    if isinstance(own.get("supervised"), bool) and own["supervised"] != signature.supervised:
        name = "supervised"
    if name and name not in signature.arguments:
        raise InputError(
            f"{type(instance).__name__} sets {name} in __init__, where a run does not read it. "
            "Make it an attribute of the class."
        )


def converted(value: Any, like: Any = None) -> Any:
    """Return a value as plain data of the same type as `like`, where it can be read so."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        first = like[0] if isinstance(like, list | tuple) and like else None
        items = [converted(item, first) for item in value]
        return tuple(items) if isinstance(like, tuple) else items
    if isinstance(value, dict):
        return {str(key): converted(item) for key, item in value.items()}
    if isinstance(value, str) and not isinstance(like, str):
        value = _parsed(value, like)
    if value is None or isinstance(value, bool):
        return value
    # The plain type itself: an enumeration's member could not leave its process.
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return float(value) if isinstance(value, float) or isinstance(like, float) else int(value)
    raise InputError(f"{value!r} is not a number, text or a list, so no result could name it.")


def _parsed(text: str, like: Any) -> Any:
    words = SWITCHES if isinstance(like, bool) else TRUTHS
    if text.lower() in words:
        return words[text.lower()]
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        number = float(text)
        return int(number) if type(like) is int and number.is_integer() else number
    if isinstance(like, bool) or (isinstance(like, int | float) and not text[:1].isalpha()):
        raise InputError(f"{text!r} is not allowed: the default is {like!r}.")
    return None if text == "None" else text


def _declared(own: type, name: str, default: Any) -> Any:
    value = getattr(own, name, default)
    return default if isinstance(value, property) else value


def _arguments(own: type) -> dict[str, Argument]:
    arguments = {name: _argument(found) for name, found in _constructor_keywords(own).items()}
    grids = getattr(own, "grid", None) or {}
    if not isinstance(grids, Mapping):
        raise InputError(f"{own.__name__}.grid must be a dict, such as {{'ridge': [0.1, 1]}}.")
    for name, grid in grids.items():
        if name not in arguments and not _takes_any_keyword(own):
            hint = suggestion(str(name), arguments)
            raise InputError(f"{own.__name__}.grid names {name}, which is no parameter. {hint}")
        if isinstance(grid, str) or not np.iterable(grid) or not (values := list(grid)):
            raise InputError(f"the grid of {name} must be a list of values, not {grid!r}.")
        argument = arguments.get(name, Argument())
        arguments[name] = replace(argument, grid=tuple(converted(v, argument.like) for v in values))
    return arguments


def _argument(keyword: inspect.Parameter) -> Argument:
    default = None if keyword.default is keyword.empty else keyword.default
    try:
        default = like = converted(default, default)
    except InputError:
        default, like = getattr(default, "__name__", type(default).__name__), None
    is_text = keyword.annotation in (str, "str", str | None, "str | None")
    return Argument(default, "" if is_text else like)


def _constructor_keywords(own: type) -> dict[str, inspect.Parameter]:
    """Return the constructor's named arguments, and its bases' where it passes keywords on."""
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    keywords: dict[str, inspect.Parameter] = {}
    for owner in own.__mro__[:-1]:
        found = inspect.signature(owner).parameters
        keywords = {name: k for name, k in found.items() if k.kind in named} | keywords
        if not _takes_any_keyword(owner):
            break
    return keywords


def _takes_any_keyword(own: type) -> bool:
    kinds = [keyword.kind for keyword in inspect.signature(own).parameters.values()]
    return inspect.Parameter.VAR_KEYWORD in kinds
