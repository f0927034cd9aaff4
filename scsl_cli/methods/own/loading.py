"""Importing a user's class, and seeding the generators that it may draw from.

Callers check first that code may run.
"""

import hashlib
import inspect
import os
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import reduce
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, Self
from uuid import uuid4

import numpy as np

from scsl_cli.common.errors import InputError, OwnCodeError, suggestion
from scsl_cli.methods.own.process import Process
from scsl_cli.methods.own.signature import Signature


@dataclass(frozen=True)
class SourceFile:
    """The file that defines a class, as it was when the job began."""

    path: Path
    content: bytes

    @classmethod
    def from_path(cls, path: str | Path) -> Self:
        return cls(Path(path).absolute(), Path(path).read_bytes())

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True, eq=False)
class OwnClass:
    """The class of one row in one job. Only the row's own processes import one named by text.

    Attributes:
        reference: `file.py:Class` or `package.module:Class`.
        folder: The job's working directory.
        given: The class itself, if the caller passed it. It then runs in the caller's process.
        is_installed: Whether an entry point names it. It needs no permission to run, so no file in
            the working directory may stand in for its module.
        token: Tells this row and job from every other.
    """

    reference: str
    signature: Signature
    source: SourceFile | None
    folder: Path = field(default_factory=Path.cwd)
    given: type | None = None
    is_installed: bool = False
    token: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def from_text(cls, reference: str, is_installed: bool = False) -> Self:
        """Read the signature of a named class, importing it in a process that then ends."""
        location, class_name = _split(reference)
        if not location or not class_name or location.lower().endswith(".ipynb"):
            raise InputError(f"write {reference} as file.py:Class or package.module:Class.")
        source = None
        if _is_file_name(location):
            if (path := Path(location).expanduser().resolve()).is_dir():
                raise InputError(f"{location} is a folder. Name the file that holds the class.")
            if not path.is_file():
                raise InputError(f"{location} does not exist, here or beside the config.")
            source = SourceFile.from_path(path)
        try:
            with Process() as process:
                signature, source = process.call(_describe, reference, source, is_installed)
        except OwnCodeError as error:
            raise InputError(f"{location} cannot be imported: {error}") from error
        return cls(reference, signature, source, is_installed=is_installed)

    @classmethod
    def from_class(cls, given: type) -> Self:
        source = None
        with suppress(OSError, TypeError):  # a notebook's class has no file
            source = SourceFile.from_path(inspect.getfile(given))
        reference = f"{given.__module__}:{given.__qualname__}"
        return cls(reference, Signature.from_class(given), source, given=given)

    @classmethod
    def from_installed(cls, reference: str) -> Self:
        """Import an entry point's class here, as if the caller had passed it."""
        return cls.from_class(_class_in(import_module(_split(reference)[0]), reference))

    def load(self, seed: int = 0) -> type:
        """Return the class, with this process as every fit finds it: seeded, and in its folder."""
        if self.given is None and self.token not in _imported:
            imported = _import_class(self.reference, self.source, self.is_installed)
            _imported[self.token] = imported, Path.cwd()
        found, folder = _imported.get(self.token, (self.given, self.folder))
        os.chdir(folder)
        _seed_generators(seed)
        assert found is not None
        return found


# By token: the class, and the working directory that its import left.
_imported: dict[str, tuple[type, Path]] = {}


def _split(reference: str) -> tuple[str, str]:
    location, _, class_name = reference.rpartition(":")
    return location.strip(), class_name.strip()


def _is_file_name(location: str) -> bool:
    return location.lower().endswith(".py")


def _describe(
    reference: str, source: SourceFile | None, is_installed: bool
) -> tuple[Signature, SourceFile]:
    found = _import_class(reference, source, is_installed)
    if source is None:
        source = SourceFile.from_path(inspect.getfile(sys.modules[_split(reference)[0]]))
    return Signature.from_class(found), source


def _import_class(reference: str, source: SourceFile | None, is_installed: bool) -> type:
    """Import a class as `python FILE` would, in a process that holds no other user's code."""
    location, _ = _split(reference)
    # Python takes bytecode for current if an edit keeps the file's size and falls in one second.
    sys.dont_write_bytecode = True
    _seed_generators(0)
    if not is_installed:
        sys.path.insert(0, str(Path.cwd()))
    if source and _is_file_name(location):
        return _class_in(_run_file(source), reference)
    with _importing(location):
        spec = find_spec(location)
    if spec is None or not spec.has_location or spec.origin is None:
        raise InputError(
            f"there is no module {location}. Install it, or name a file: mine.py:Mine."
        )
    if source and Path(spec.origin).read_bytes() != source.content:
        raise InputError(f"{spec.origin} was edited during the run. Run again.")
    with _importing(spec.origin):
        module = import_module(location)
    return _class_in(module, reference)


def _run_file(source: SourceFile) -> ModuleType:
    sys.path.insert(0, str(source.path.parent))
    # Under its own name, the processes that it spawns can import it too.
    stem = source.path.stem
    module = ModuleType(f"own_{stem}" if stem in sys.modules else stem)
    module.__file__ = str(source.path)
    sys.modules[module.__name__] = module
    with _importing(source.path):
        exec(compile(source.content, source.path, "exec"), vars(module))
    return module


def _class_in(module: ModuleType, reference: str) -> type:
    _, class_name = _split(reference)
    try:
        found = reduce(getattr, class_name.split("."), module)
    except AttributeError:
        classes = [name for name, value in vars(module).items() if isinstance(value, type)]
        hint = suggestion(class_name, classes)
        raise InputError(f"{module.__file__} has no class {class_name}. {hint}") from None
    if not isinstance(found, type):
        raise InputError(f"{class_name} in {module.__file__} is not a class.")
    return found


@contextmanager
def _importing(subject: object) -> Iterator[None]:
    """Turn the failure of an import into one message, with the line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(subject)]
        where = f", line {lines[-1]}" if lines else ""
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{subject}{where} cannot be imported: {cause}") from error


@contextmanager
def sparing_the_caller() -> Iterator[None]:
    """Let a class run in the caller's process, and then restore its folder and its generators."""
    torch = sys.modules.get("torch")
    states = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    try:
        with chdir(Path.cwd()), redirect_stdout(sys.stderr):
            yield
    finally:
        _forget_torch_seed()
        random.setstate(states[0])
        np.random.set_state(states[1])
        if torch:
            torch.set_rng_state(states[2])


def _seed_generators(seed: int) -> None:
    """Seed the global generators of Python, NumPy and PyTorch."""
    random.seed(seed)
    np.random.seed(seed)
    _forget_torch_seed()
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    else:
        sys.meta_path.insert(0, _TorchSeeder(seed))


def _forget_torch_seed() -> None:
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _TorchSeeder)]


@dataclass(frozen=True)
class _TorchSeeder:
    """Seeds PyTorch when a class imports it inside `fit`. To import it first would take seconds."""

    seed: int

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec is not None:
            execute: Callable[[ModuleType], None] = spec.loader.exec_module

            def execute_and_seed(torch: ModuleType) -> None:
                execute(torch)
                torch.manual_seed(self.seed)

            spec.loader.exec_module = execute_and_seed
        return spec
