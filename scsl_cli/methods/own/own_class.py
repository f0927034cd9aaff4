"""A user's class as a config's `method`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.files import digest
from scsl_cli.methods.base import Method
from scsl_cli.methods.own.arguments import (
    constructor_parameters,
    converted,
    own_parameter,
    takes_any_keyword,
)
from scsl_cli.methods.own.loading import GivenClass, NamedClass
from scsl_cli.methods.own.own_method import OwnMethod, takes_role
from scsl_cli.methods.parameters import Parameter
from scsl_cli.methods.registry import METHOD_NAMES
from scsl_cli.methods.source_code import package_digest
from scsl_cli.methods.spec import BuiltIn, MethodSpec

ENTRY_POINTS = "scsl.methods"
SIMILARITIES = ("cosine", "dot", "hamming", "packed-hamming")


@dataclass(frozen=True)
class OwnClass(MethodSpec):
    name: str
    code: NamedClass | GivenClass
    is_built_in = False

    def __post_init__(self) -> None:
        cls = self.code.load()
        for needed in ("fit(views, labels)", "transform_view(view, rows)"):
            if not callable(getattr(cls, needed.partition("(")[0], None)):
                raise InputError(f"the class {cls.__name__} needs a method {needed}.")
        if (similarity := self._declared("similarity", "cosine")) not in SIMILARITIES:
            hint = suggestion(str(similarity), SIMILARITIES)
            raise InputError(f"{cls.__name__}.similarity is {similarity}. {hint}")

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return _parameters(self.code)

    def parameter(self, name: str) -> Parameter | None:
        if name not in self.parameters and takes_any_keyword(self.code.load()):
            return own_parameter(name, None)
        return self.parameters.get(name)

    @property
    def source(self) -> str:
        if issubclass(self.code.load(), Method):
            return digest(self.code.source, package_digest("methods"))
        return self.code.source

    def create(self, params: Mapping[str, Any]) -> OwnMethod:
        defaults = {name: _shown(declared.default) for name, declared in self.parameters.items()}
        traits = {
            "name": self.name,
            "similarity": self._declared("similarity", "cosine"),
            "supervised": bool(self._declared("supervised", True)),
            "needs_labels": bool(self._declared("supervised", False)),
            "history_step": self._declared("history_step", None),
            "takes_role": takes_role(self.code.load()),
            "params": defaults | dict(params),
        }
        return OwnMethod(self.code, params, traits)

    def _declared(self, name: str, default: Any) -> Any:
        value = getattr(self.code.load(), name, default)
        return default if isinstance(value, property) else value


def names_code(method: object) -> bool:
    return isinstance(method, str) and (":" in method or method.lower().endswith(".py"))


def method_spec(method: str | type, allow_code: bool = False) -> MethodSpec:
    """From a method's or an entry point's name, `file.py:Class`, `module:Class` or a class."""
    if isinstance(method, type):
        return _spec_of_class(method)
    if names_code(method):
        if not allow_code and os.environ.get("SCSL_ALLOW_CODE") != "1":
            raise InputError(
                f"{method} is code, which runs only if you allow it. If you trust it, "
                "add --allow-code (in Python, allow_code=True)."
            )
        return OwnClass(method, NamedClass.find(method))
    name = method.lower()
    if name in METHOD_NAMES:
        return BuiltIn(name)
    installed = installed_methods()
    if name not in installed:
        raise InputError(f"{name} is not a method. {suggestion(name, [*METHOD_NAMES, *installed])}")
    return OwnClass(name, NamedClass.find(installed[name]))


def installed_methods() -> dict[str, str]:
    """The `module:Class` of each entry point, by name."""
    points = entry_points(group=ENTRY_POINTS)
    return {point.name.lower(): f"{point.module}:{point.attr}" for point in points}


def _spec_of_class(cls: type) -> MethodSpec:
    if cls.__module__.startswith("scsl_cli.") and getattr(cls, "name", None) in METHOD_NAMES:
        return BuiltIn(getattr(cls, "name"))  # noqa: B009
    return OwnClass(f"{cls.__module__}:{cls.__qualname__}", GivenClass.of(cls))


@cache
def _parameters(code: NamedClass | GivenClass) -> dict[str, Parameter]:
    return constructor_parameters(code.load())


def _shown(default: Any) -> Any:
    try:
        return converted(default, default)
    except InputError:
        return getattr(default, "__name__", type(default).__name__)
