"""What a config's `method` stands for: how to make it, its parameters and its source."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from scsl_cli.methods.base import Method
from scsl_cli.methods.parameters import Parameter, parameters_of
from scsl_cli.methods.registry import method_class
from scsl_cli.methods.source_code import PACKAGE, files_digest, imported_files


class MethodSpec(ABC):
    """It can be sent to a worker, and makes the same method there."""

    name: str
    is_built_in = True

    @property
    @abstractmethod
    def parameters(self) -> Mapping[str, Parameter]: ...

    @property
    @abstractmethod
    def source(self) -> str:
        """A hash of its code."""

    @abstractmethod
    def create(self, params: Mapping[str, Any]) -> Method:
        """Not yet fitted."""

    @property
    def base(self) -> "MethodSpec":
        """The method itself, without any step that follows it."""
        return self

    def parameter(self, name: str) -> Parameter | None:
        return self.parameters.get(name)

    def params_for_repeat(
        self, params: Mapping[str, Any], repeat: int, redrawn: bool
    ) -> dict[str, Any]:
        """`redrawn` says that the repeats differ in their split."""
        return dict(params)


@dataclass(frozen=True)
class BuiltIn(MethodSpec):
    name: str

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return parameters_of(method_class(self.name))

    @property
    def source(self) -> str:
        return _source_of(self.name)

    def create(self, params: Mapping[str, Any]) -> Method:
        return method_class(self.name)(**params)

    def params_for_repeat(
        self, params: Mapping[str, Any], repeat: int, redrawn: bool
    ) -> dict[str, Any]:
        return method_class(self.name).params_for_repeat(params, repeat, redrawn)


@cache
def _source_of(name: str) -> str:
    file = Path(inspect.getfile(method_class(name)))
    return files_digest(imported_files(file, [PACKAGE.parent], within=PACKAGE / "methods"))
