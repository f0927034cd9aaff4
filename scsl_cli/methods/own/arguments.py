"""The parameters of a user's class, read from its constructor.

A config's scalars are all text, so the default's type says what a value becomes.
"""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.methods.base import Method
from scsl_cli.methods.parameters import Parameter, parameters_of

TRUTHS = {"true": True, "false": False}
SWITCHES = TRUTHS | {"yes": True, "no": False, "on": True, "off": False, "1": True, "0": False}


def constructor_parameters(cls: type) -> dict[str, Parameter]:
    arguments = _arguments(cls)
    grids = getattr(cls, "grid", None) or {}
    if not isinstance(grids, Mapping):
        raise InputError(f"{cls.__name__}.grid must be a dict, such as {{'ridge': [0.1, 1]}}.")
    if issubclass(cls, Method):
        inherited = {name: p.grid for name, p in parameters_of(cls).items() if name in arguments}
        grids = inherited | dict(grids)
    for name in grids:
        if name not in arguments and not takes_any_keyword(cls):
            hint = suggestion(str(name), arguments)
            raise InputError(f"{cls.__name__}.grid names {name}, which is no parameter. {hint}")
    return {
        name: own_parameter(name, arguments.get(name), grids.get(name, ()))
        for name in [*arguments, *grids]
    }


def _arguments(cls: type) -> dict[str, inspect.Parameter]:
    """With those of its bases, where it passes keywords on to them."""
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    arguments: dict[str, inspect.Parameter] = {}
    for owner in cls.__mro__[:-1]:
        own = inspect.signature(owner).parameters
        arguments = {n: a for n, a in own.items() if a.kind in named} | arguments
        if not takes_any_keyword(owner):
            break
    return arguments


def takes_any_keyword(cls: type) -> bool:
    kinds = [argument.kind for argument in inspect.signature(cls).parameters.values()]
    return inspect.Parameter.VAR_KEYWORD in kinds


def own_parameter(name: str, argument: inspect.Parameter | None, grid: Any = ()) -> Parameter:
    default = like = None
    if argument and argument.default is not argument.empty:
        default = like = argument.default
    if argument and argument.annotation in (str, "str", str | None, "str | None"):
        like = ""
    convert = partial(converted, like=like)
    if isinstance(grid, str) or not np.iterable(grid):
        raise InputError(f"the grid of {name} must be a list of values, not {grid!r}.")
    values = tuple(convert(value) for value in grid)
    return Parameter(name, default, "", values, values, convert, takes_lists=not _is_number(like))


def converted(value: Any, like: Any = None) -> Any:
    """Plain data of the same sort as `like`, where it can be read so."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        first = like[0] if isinstance(like, list | tuple) and like else None
        items = [converted(item, first) for item in value]
        return tuple(items) if isinstance(like, tuple) else items
    if isinstance(value, dict):
        return {str(key): converted(item) for key, item in value.items()}
    if isinstance(value, str) and not isinstance(like, str):
        value = _read(value, like)
    if not isinstance(value, str | int | float | None):
        raise InputError(f"{value!r} is not a number, text or a list, so no result could name it.")
    return float(value) if isinstance(like, float) and type(value) is int else value


def _read(text: str, like: Any) -> Any:
    words = SWITCHES if isinstance(like, bool) else TRUTHS
    if text.lower() in words:
        return words[text.lower()]
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        number = float(text)
        return int(number) if type(like) is int and number.is_integer() else number
    if isinstance(like, bool) or (_is_number(like) and not text[:1].isalpha()):
        raise InputError(f"{text!r} is not allowed: the default is {like!r}.")
    return None if text == "None" else text


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)
