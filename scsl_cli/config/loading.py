"""From a config's name to its keys as plain data, and from those to checked settings."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from scsl_cli.common.errors import InputError, about, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import as_list, explain
from scsl_cli.config.extending import merged
from scsl_cli.config.schema import Config
from scsl_cli.config.yaml_text import MOST_BYTES, parse_yaml
from scsl_cli.methods.spec import method_name

DEEPEST_KEY = 10
MOST_EXTENDED = 32
FOLDER_KEYS = ("root", "into", "model", "detector")
NEVER_PATHS = ("kind", "url", "checksum", "save_as")
IN_MEMORY = "<in memory>"
MOST_LISTED = 1000  # a longer array is data, not a grid

Keys = dict[str, Any]
GivenConfig = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class Override:
    """A value that replaces the config's, at a path of keys.

    Attributes:
        text: As it is typed after --set. An array that a program passed reads `IN_MEMORY`.
        subject: How an error names it.
    """

    path: tuple[str, ...]
    value: Any
    text: str
    subject: str

    @classmethod
    def from_text(cls, text: str) -> Self:
        dotted, equals, value = text.partition("=")
        path = tuple(dotted.strip().split("."))
        with about(subject := f"--set {text}"):
            if not equals or not all(path) or len(path) > DEEPEST_KEY:
                raise InputError("write it as key=value, such as methods.scsl.alpha=0.1.")
            is_text = path in (("name",), ("output",))  # as YAML, [red]x would be a broken list
            return cls(path, value if is_text else parse_yaml(value), text, subject)

    @classmethod
    def from_value(cls, dotted: str, value: Any) -> Self:
        if dotted == "methods":
            value = _named_rows(value)
        text = json.dumps(value, default=_as_json, ensure_ascii=False, skipkeys=True)
        return cls(tuple(dotted.split(".")), value, f"{dotted}={text}", dotted)


@dataclass(frozen=True)
class ConfigFile:
    """A config's keys, unchecked. They are read once, so an edit during a job changes nothing.

    Attributes:
        name: As the caller gave it; None for a dict.
        keys: Its own, laid over those of the configs that it extends.
        publisher: The config that it inherits `published` from, if that has a dataset of its own.
            The scores were written for that config's data and protocol.
        layers: The own keys of each file that makes it up, in the order in which they are laid.
    """

    name: str | None
    keys: Keys
    publisher: "ConfigFile | None" = None
    layers: Mapping[Path | None, Keys] = field(default_factory=dict)

    @classmethod
    def read(cls, given: GivenConfig | None) -> Self:
        """Read a config by name or path, take a dict as it is, or by default read the demo."""
        if isinstance(given, Mapping):
            file = cls._extended(dict(given), None, (), count())
            return replace(file, keys={"name": "run"} | file.keys)
        if given is None:
            note("no --config, so this is the demo's config, whose own data is generated")
            given = demo_path()
        path = find_config(str(given))
        with about(given):
            file = cls._extended(_keys_in(path), path, (), count())
        keys = {"name": path.stem} | file.keys
        if path.name == "config.yaml" and (path.parent / "run.json").is_file():
            keys["output"] = str(path.parent)  # a run folder's own, even if that has been renamed
        return replace(file, name=str(given), keys=keys)

    @classmethod
    def _extended(
        cls, own: Keys, path: Path | None, chain: tuple[Path, ...], files_read: Iterator[int]
    ) -> Self:
        """Lay a config's own keys over its bases'. `chain` has the files that led to this one."""
        chain += (path.resolve(),) if path else ()
        layers: dict[Path | None, Keys] = {}
        publisher = None
        for name in as_list(own.pop("extends", None)):
            with about(f"extends {name}"):
                found = _find_base(str(name), path)
                if found.resolve() in chain:
                    raise InputError("that is a circle, as it leads back to itself. Remove a step.")
                if next(files_read) >= MOST_EXTENDED:
                    raise InputError(f"a config may extend at most {MOST_EXTENDED} files in all.")
                base = cls._extended(_keys_in(found), found, chain, files_read)
            if any("published" in base.layers[at] for at in base.layers.keys() - layers):
                publisher = base.publisher or (base if "dataset" in base.keys else None)
            layers |= base.layers  # a file that two bases share keeps its first place
        layers[path.resolve() if path else None] = own
        keys = reduce(lambda below, layer: merged(_with_named_rows(below), layer), layers.values())
        is_inherited = keys.get("published") != own.get("published")
        return cls(None, keys, publisher if is_inherited else None, layers)

    def with_overrides(self, overrides: Sequence[Override] = ()) -> Keys:
        """Return a copy of the keys with the overrides applied, and the rows as a block by name."""
        keys = _with_named_rows(self.keys)
        for override in overrides:
            with about(override.subject):
                keys = _with_named_rows(_with(keys, override.path, override.value))
        return keys

    def validate(self, keys: Keys, allow_code: bool = False) -> Config:
        """Check keys that come from this config. That reads the signature of each user's class."""
        try:
            return Config.model_validate(keys, context={"allow_code": allow_code})
        except ValidationError as error:
            where = f"{self.name}: " if self.name else ""
            raise InputError(f"{where}{explain(error)}") from error


def packaged_folder() -> Path:
    """Return the folder of the packaged configs: in the package, or at the top of a checkout."""
    here = Path(__file__).parent
    return here / "packaged" if (here / "packaged").is_dir() else here.parents[1] / "configs"


def demo_path() -> Path:
    """Return the config that runs when none is named."""
    return packaged_folder() / "demo.yaml"


def find_config(name: str) -> Path:
    """Return the file that a name stands for: here, in ./configs, or packaged."""
    folders = (Path(), Path("configs"), packaged_folder())
    if path := next(_files_named(name, folders), None):
        return path
    if Path(name).expanduser().is_dir():
        raise InputError(
            f"{name} is a folder. Name a config in it, as in {Path(name, 'config.yaml')}."
        )
    known = sorted({path.name for folder in folders for path in folder.glob("*.yaml")})
    raise InputError(f"there is no config {name}. {suggestion(name, known)}")


def _find_base(name: str, extending: Path | None) -> Path:
    """Return the file that `extends` names: beside the config, or packaged.

    A config that is named after a packaged one may extend that one.
    """
    folders = (extending.parent if extending else Path(), packaged_folder())
    found = list(_files_named(name, folders))
    if not found:
        raise InputError(f"there is no such config in {folders[0]}/, or packaged.")
    others = [path for path in found if not (extending and path.samefile(extending))]
    return (others or found)[0]


def _files_named(name: str, folders: Sequence[Path]) -> Iterator[Path]:
    for folder in folders:
        for ending in ("", ".yaml", ".yml"):
            if (path := folder / Path(name + ending).expanduser()).is_file():
                yield path


def _keys_in(path: Path) -> Keys:
    """Return the keys of one file, with the paths of its inputs as this folder needs them."""
    with path.open("rb") as file:
        keys = parse_yaml(file.read(MOST_BYTES + 1))
    if not isinstance(keys, dict):
        raise InputError("a config is a block of keys, such as name, dataset and methods.")
    if path.parent == Path() or path.is_relative_to(packaged_folder()):
        return keys
    blocks = [name for name in ("dataset", "methods") if name in keys]
    return keys | {name: _relocated(keys[name], name, path.parent) for name in blocks}


def flattened(block: Any, prefix: str = "") -> Keys:
    """Return the values of nested blocks by dotted key. An empty block counts as a value."""
    if not isinstance(block, Mapping) or not block:
        return {prefix: block}
    joint = "." if prefix else ""
    parts = [flattened(value, f"{prefix}{joint}{key}") for key, value in block.items()]
    return {key: value for part in parts for key, value in part.items()}


def _with(block: Any, path: Sequence[str], value: Any) -> Any:
    """Return a block with one value set. It is a copy, as YAML aliases may share the block."""
    if not path:
        return value
    if path in (("grid",), ("each",)):  # these replace a single value
        return {path[0]: value}
    if not isinstance(block, dict | None):
        raise InputError(f"{path[0]} cannot be set inside {block}. Set the whole value instead.")
    block = block or {}
    return block | {path[0]: _with(block.get(path[0]), path[1:], value)}


def _with_named_rows(keys: Keys) -> Keys:
    return keys | {"methods": _named_rows(keys["methods"])} if "methods" in keys else dict(keys)


def _named_rows(rows: Any) -> Any:
    """Turn a list of methods into a block with a row for each."""
    if not isinstance(rows, list | tuple | str):
        return rows
    named: Keys = {}
    for method in as_list(rows):
        if isinstance(method, type):
            named[method.__name__] = {"method": method}
        else:
            named[str(method)] = {}
    return named


def _as_json(value: Any) -> Any:
    if isinstance(value, type):
        return method_name(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray) and value.size <= MOST_LISTED and value.ndim <= 1:
        return value.tolist()
    return list(value) if isinstance(value, range) and len(value) <= MOST_LISTED else IN_MEMORY


def _relocated(value: Any, key: str, folder: Path) -> Any:
    """Return a value with each input path that exists only in the config's folder leading there."""
    if isinstance(value, dict):
        return {name: _relocated(part, name, folder) for name, part in value.items()}
    if isinstance(value, list):
        return [_relocated(part, key, folder) if isinstance(part, dict) else part for part in value]
    if not isinstance(value, str) or key in NEVER_PATHS:
        return value
    for path in _possible_paths(value, key):
        if _exists(Path(path).expanduser()):
            break
        if _exists(folder / path):
            return f"{folder / path}{value[len(path) :]}"
    return value


def _possible_paths(text: str, key: str) -> list[str]:
    """Return the whole text, and what stands before each colon, as in f.mat:I_tr."""
    starts = [text[:index] for index, character in enumerate(text) if character == ":"]
    paths = [text, *reversed(starts)]
    # A plain word is no path.
    return [path for path in paths if key in FOLDER_KEYS or "." in path or "/" in path]


def _exists(path: Path) -> bool:
    try:
        return Path(str(path).replace("{repeat}", "1")).exists()
    except (OSError, ValueError):
        return False
