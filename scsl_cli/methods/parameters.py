"""Declaring a method's parameters once, for validation, tuning, sweeps and its documentation."""

import inspect
import json
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from functools import cache
from itertools import product
from math import prod
from typing import (
    Annotated,
    Any,
    Literal,
    TypeVar,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from pydantic import AfterValidator, BaseModel, PydanticUserError, TypeAdapter, ValidationError

from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import explain
from scsl_cli.methods.choice import Choice

T = TypeVar("T")

RIDGES = (1e-2, 1e-1, 1.0, 10.0, 100.0)
DOCSTRING_WIDTH = 96

# The type of a parameter called `relevance`, to which a run offers its own rule.
RelevanceRule = Annotated[Any, AfterValidator(lambda rule: Relevance.parse(rule).as_written())]


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(cls: type[T]) -> type[T]:
    """Give a class the plain keyword constructor that scikit-learn's `clone` relies on."""
    own = {name: value for name, value in vars(cls).items() if isinstance(value, Field)}
    dataclass(cls, kw_only=True, eq=False, repr=False)
    for name, declared in own.items():
        if choice := declared.metadata.get("choice"):
            choice.name = name
            setattr(cls, name, choice)
    return cls


def parameter(
    default: Any, meaning: str, grid: Sequence = (), sweep: Sequence = (), detail: str = ""
) -> Any:
    """Declare a field of an `estimator`. Its annotation says which values it takes.

    Args:
        default: The value when none is given.
        meaning: A short phrase, for `scsl methods` and the class's docstring.
        grid: The values that `tune: true` searches.
        sweep: The values of `scsl sweep`; by default the grid, or all the choices of a `Literal`.
        detail: Sentences that follow the meaning in the docstring alone.
    """
    metadata = {"meaning": meaning, "grid": grid, "sweep": sweep, "detail": detail}
    return field(default=default, metadata=metadata)


def chosen_parameter(
    fixed: Any,
    meaning: str,
    grid: Sequence,
    sweep: Sequence = (),
    detail: str = "",
    start: Any = None,
    **how: Any,
) -> Any:
    """Declare a parameter of an `AdaptiveMethod`, which is chosen on the data if it is left unset.

    `start` is `fixed` by default. For both, and for `how`, see `Choice`.
    """
    choice = Choice(fixed, tuple(grid), fixed if start is None else start, **how)
    metadata = parameter(None, meaning, grid, sweep, detail).metadata
    return field(default=None, metadata={**metadata, "choice": choice})


def ridge_parameter(fixed: float, grid: Sequence[float] = RIDGES, is_main: bool = True) -> Any:
    """Declare a ridge that does not depend on the overall scale of a view."""
    return chosen_parameter(
        fixed,
        "penalty on the squared weights, as a multiple of the mean eigenvalue",
        grid,
        detail="It is added to each view's scatter.",
        start=1.0,
        is_relative=True,
        is_main=is_main,
    )


def penalty_parameter(
    authors: float,
    meaning: str,
    grid: Sequence[float],
    start: float = 1.0,
    powers: tuple[float, ...] = (1,),
) -> Any:
    """Declare a method's main penalty, where it is absolute and so has to follow the scale."""
    return chosen_parameter(authors, meaning, grid, start=start, powers=powers, is_main=True)


def seed_parameter(use: str) -> Any:
    """Declare `seed`, to which a run offers the seed of each repeat."""
    return parameter(0, f"seeds {use}; by default the run's seed", sweep=range(5))


def relevance_parameter(use: str) -> Any:
    """Declare `relevance`, to which a run offers its own rule."""
    return parameter(
        "any",
        f"the rule {use}; by default the run's",
        sweep=("any", "exact", "contains"),
        detail="For example 'any', 'exact' or {'shared': 2}.",
    )


@dataclass(frozen=True)
class Parameter:
    """What a config, tuning and `scsl methods` know of one parameter of any method.

    Attributes:
        convert: Validates a value, and returns it in the parameter's own type.
        takes_lists: Whether a list may be one value, and not only a list of values to try.
        choice: How it is chosen if it is left unset; None if it then takes its default.
    """

    name: str
    default: Any
    meaning: str
    grid: tuple
    sweep: tuple
    convert: Callable[[Any], Any]
    takes_lists: bool = False
    choice: Choice | None = None

    def coerce(self, value: object) -> Any:
        """Return the value in the parameter's own type, or refuse it with the reason."""
        if value is None and self.choice:
            return None
        try:
            return self.convert(value)
        except ValidationError as error:
            raise InputError(explain(error)) from error


def parameters_of(method: type) -> dict[str, Parameter]:
    """Return the parameters of a method's class by name, the inherited ones included."""
    return _parameters_of(method)  # mypy does not take a class for a key of the cache


@cache
def _parameters_of(method: type) -> dict[str, Parameter]:
    found = {}
    for declared in fields(method):
        if not declared.init:
            continue
        kind, default = _type_of(method, declared), _default_of(declared)
        grid = tuple(declared.metadata.get("grid", ()))
        is_described = "meaning" in declared.metadata
        found[declared.name] = Parameter(
            declared.name,
            default,
            declared.metadata.get("meaning", ""),
            grid,
            sweep=tuple(declared.metadata.get("sweep") or grid or _choices(kind)),
            convert=TypeAdapter(kind).validate_python if is_described else _lenient(kind, default),
            takes_lists=bool(re.search("tuple|list", str(kind), re.IGNORECASE)),
            choice=declared.metadata.get("choice"),
        )
    return found


def choices_of(method: type) -> dict[str, Choice]:
    """Return how each parameter of a class that can be left to the data is chosen."""
    return {name: found.choice for name, found in parameters_of(method).items() if found.choice}


def combinations(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the Cartesian product of each key's values. The last key varies fastest."""
    return [dict(zip(values, point, strict=True)) for point in product(*values.values())]


def grid_size(values: Mapping[str, Any]) -> int:
    """Return the number of `combinations`."""
    return prod(map(len, values.values()))


def drawn_combinations(values: Mapping[str, Any], count: int, seed: int) -> list[dict[str, Any]]:
    """Return `count` distinct `combinations` at random, in their order, or all if they are fewer.

    The product is never listed, so it may be huge. A larger count keeps a smaller one's draws.
    """
    if grid_size(values) <= count:
        return combinations(values)
    random, sizes = np.random.default_rng(seed), [len(listed) for listed in values.values()]
    drawn: set[tuple[int, ...]] = set()
    while len(drawn) < count:
        drawn.add(tuple(random.integers(sizes)))
    return [
        {name: values[name][index] for name, index in zip(values, indices, strict=True)}
        for indices in sorted(drawn)
    ]


def _type_of(method: type, declared: Field) -> Any:
    """Return a field's annotation, which `from __future__ import annotations` leaves as text."""
    if not isinstance(declared.type, str):
        return declared.type
    try:
        return get_type_hints(method, include_extras=True)[declared.name]
    except NameError:  # a name that is imported only for type checkers
        return Any


def _default_of(declared: Field) -> Any:
    if declared.default_factory is not MISSING:
        return declared.default_factory()
    return None if declared.default is MISSING else declared.default


def _choices(kind: Any) -> tuple:
    return get_args(kind) if get_origin(kind) is Literal else ()


def _lenient(kind: Any, default: Any) -> Callable[[Any], Any]:
    """Return the converter of a user's plain field, whose annotation was only meant as a hint.

    The default always passes, as in `width: int = None`, and so does any value of a type that
    pydantic does not know.
    """
    try:
        validate = TypeAdapter(kind).validate_python
    except PydanticUserError:
        return lambda value: value
    return lambda value: value if value is default else validate(value)


def fit_key(model: Any, *ignored: str) -> tuple[Any, str]:
    """Return a key for `TrainingSet.shared`, equal for models that differ only in `ignored`."""
    # A subclass with a constructor of its own may leave inherited fields out of `get_params`.
    values = {name: getattr(model, name) for name in parameters_of(type(model))}
    return type(model), repr(model.get_params() | values | dict.fromkeys(ignored))


def plain(values: Any) -> Any:
    """Return values as JSON holds them: tuples as lists, an array in memory as its description."""

    def simplified(value: Any) -> Any:
        if isinstance(value, BaseModel):
            return value.model_dump(mode="json", exclude_defaults=True)
        return value.item() if hasattr(value, "item") else str(value)

    return json.loads(json.dumps(values, default=simplified))


def document_parameters(cls: type) -> None:
    """Add an `Args:` section to the docstring of a class that is being defined.

    It lists the inherited fields, and those that the class declares with `parameter`. A class that
    has its own `Args:`, or its own constructor, keeps its docstring as it is.
    """
    if not cls.__doc__ or "Args:" in cls.__doc__ or "__init__" in vars(cls):
        return
    entries = {
        declared.name: _entry(declared.name, declared.type, declared)
        for base in reversed(cls.__mro__[1:])
        if is_dataclass(base)
        for declared in fields(base)
        if declared.init
    }
    for name, kind in inspect.get_annotations(cls).items():  # no decorator has run yet
        declared = vars(cls).get(name)
        if isinstance(declared, Field) and declared.metadata:
            entries[name] = _entry(name, kind, declared)
    if entries:
        section = "\n".join(["Args:", *entries.values()])
        prose, *rest = re.split(r"\n\n(?=Attributes:|Example:)", inspect.cleandoc(cls.__doc__))
        cls.__doc__ = "\n\n".join([prose, section, *rest])


def _entry(name: str, kind: Any, declared: Field) -> str:
    """Return a field's lines under `Args:`."""
    meaning, choices = declared.metadata.get("meaning"), _choices(kind)
    sentences = [
        f"{meaning}." if meaning else "",
        f"Choices: {', '.join(map(repr, choices))}." if choices else "",
        declared.metadata.get("detail", ""),
        "If None, it is chosen on held-out training items."
        if "choice" in declared.metadata
        else "",
    ]
    entry = " ".join([f"{name}:", *filter(None, sentences)])
    return textwrap.fill(entry, DOCSTRING_WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8)
