"""What a row's `method` stands for: a built-in or a user's class, perhaps turned into codes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from typing import Any, Self

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.methods.base import Method
from scsl_cli.methods.binarised import Binarised, Binarization
from scsl_cli.methods.hubness import Banked, Hubness
from scsl_cli.methods.own.adapter import OwnMethod, Traits
from scsl_cli.methods.own.loading import OwnClass
from scsl_cli.methods.own.signature import Argument
from scsl_cli.methods.parameters import Parameter, parameters_of
from scsl_cli.methods.registry import METHOD_NAMES, method_class
from scsl_cli.methods.stored_embeddings import StoredEmbeddings
from scsl_cli.methods.wrapper import Wrapper

ENTRY_POINTS = "scsl.methods"


@dataclass(frozen=True)
class MethodSpec:
    """Declares a method's parameters, and creates it in any process.

    Attributes:
        own_class: None for a built-in.
        binarize: How its embeddings become codes, if they do. `bits` then stands for `dim`, so
            that its row lines up with the hashing methods'.
        hubness: How its similarities are corrected for hubs, if they are.
        reuse: The tag that stands for the code of a user's class, whose fits are then reused.
    """

    name: str
    own_class: OwnClass | None = None
    binarize: Binarization | None = None
    reuse: str | None = None
    hubness: Hubness | None = None

    @classmethod
    def find(cls, method: str | type, allow_code: bool = False) -> Self:
        """Look up a built-in, an entry point, `file.py:Class`, `module:Class` or a class."""
        if isinstance(method, type):
            name = method_name(method)
            return cls(name, None if name in METHOD_NAMES else OwnClass.from_class(method))
        if names_code(method):
            require_permission(method, allow_code)
            return cls(method, OwnClass.from_text(method))
        if (name := method.lower()) in METHOD_NAMES:
            return cls(name)
        if name not in (installed := installed_methods()):
            hint = suggestion(name, [*METHOD_NAMES, *installed])
            raise InputError(f"{name} is not a method. {hint}")
        return cls(name, OwnClass.from_text(installed[name], is_installed=True))

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        declared = dict(self._method_parameters)
        if self._has_bits_for_dim:
            declared["dim"] = _as_code_length(declared["dim"])
            declared["bits"] = replace(declared["dim"], name="bits", meaning="the code's length")
        if self.binarize == "itq":
            declared.setdefault("seed", Parameter("seed", 0, "seeds the rotation", (), (), int))
        return declared

    @property
    def reads_files(self) -> bool:
        """Whether it is a built-in that takes its embeddings or its model from files."""
        return self.name in METHOD_NAMES and issubclass(method_class(self.name), StoredEmbeddings)

    def parameter(self, name: str) -> Parameter | None:
        """Return the parameter of this name. A class that takes any keyword has every one."""
        takes_any = self.own_class is not None and self.own_class.signature.takes_any_keyword
        return self.parameters.get(name, Argument().as_parameter(name) if takes_any else None)

    def create(self, params: Mapping[str, Any], seed: int = 0) -> Method:
        """Return the unfitted method. `seed` is for the global generators of a user's class."""
        arguments = dict(params)
        if self._has_bits_for_dim:
            length = arguments.pop("bits", arguments.get("dim", self.parameters["dim"].default))
            arguments |= {} if length is None else {"dim": length}
        if self.binarize and "seed" not in self._method_parameters:
            arguments.pop("seed", None)
        if self.own_class is None:
            model = method_class(self.name)(**arguments)
        else:
            declared = self.own_class.signature
            values = {name: p.default for name, p in self._method_parameters.items()} | arguments
            traits = Traits(
                self.name, values, declared.similarity, declared.supervised, declared.trains
            )
            if declared.database:
                traits.database = values["database"]
                if "database" not in declared.arguments:
                    arguments.pop("database", None)
            model = OwnMethod(self.own_class, arguments, traits, seed)
        if self.hubness:
            return Banked(model)
        return Binarised(model, self.binarize, params.get("seed", 0)) if self.binarize else model

    def params_for_repeat(
        self, params: Mapping[str, Any], repeat: int, redrawn: bool, study: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Return the parameters of one repeat, which differ only for embeddings in files."""
        own = self.own_class
        base: type | None = own.signature.base if own else method_class(self.name)
        if base is not None and issubclass(base, StoredEmbeddings):
            return base.params_for_repeat(params, repeat, redrawn, study)
        return dict(params)

    @property
    def _method_parameters(self) -> Mapping[str, Parameter]:
        if self.own_class is None:
            return parameters_of(method_class(self.name))
        return self.own_class.signature.parameters

    @property
    def _has_bits_for_dim(self) -> bool:
        return bool(self.binarize) and self._method_parameters.keys() & {"dim", "bits"} == {"dim"}


def _as_code_length(dim: Parameter) -> Parameter:
    """Return `dim` as the length of a code, which is neither tuned nor chosen."""
    default = dim.choice.fixed if dim.choice else dim.default
    return replace(dim, default=default, grid=(), choice=None)


def embeddings_store(model: Method) -> StoredEmbeddings | None:
    """Return the part of a model that stores the embeddings of the scored items, if it has one."""
    inner = model.inner if isinstance(model, Wrapper) else model
    return inner if isinstance(inner, StoredEmbeddings) else None


def method_name(method: type) -> str:
    """Return how a config would name a class: as a built-in, or as `module:Class`."""
    name = getattr(method, "name", None)
    if method.__module__.startswith("scsl_cli.") and name in METHOD_NAMES:
        return str(name)
    return f"{method.__module__}:{method.__qualname__}"


def names_code(method: object) -> bool:
    """Return whether a row's `method` is text that names a file or a module."""
    return isinstance(method, str) and (":" in method or method.lower().endswith(".py"))


def require_permission(method: str, allow_code: bool) -> None:
    if not allow_code and os.environ.get("SCSL_ALLOW_CODE") != "1":
        raise InputError(
            f"{method} is code, which runs only if you allow it. If you trust it, "
            "add --allow-code (in Python, allow_code=True)."
        )


def installed_methods() -> dict[str, str]:
    """Return the `module:Class` of each entry point, by name."""
    points = entry_points(group=ENTRY_POINTS)
    return {point.name.lower(): f"{point.module}:{point.attr}" for point in points}
