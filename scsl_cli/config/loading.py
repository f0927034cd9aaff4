"""Finding a config, and applying the command line's changes to it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from scsl_cli.common.errors import InputError, about, suggestion
from scsl_cli.common.settings import explain
from scsl_cli.config.method_row import MethodRow, as_list
from scsl_cli.config.schema import Config
from scsl_cli.config.yaml_text import MOST_BYTES, parse_yaml
from scsl_cli.methods.registry import METHOD_NAMES


def packaged_folder() -> Path:
    """Inside the package in a wheel; at the top of a checkout."""
    here = Path(__file__).parent
    return here / "packaged" if (here / "packaged").is_dir() else here.parents[1] / "configs"


def find_config(name: str) -> Path:
    folders = (Path(), Path("configs"), packaged_folder())
    for folder in folders:
        for ending in ("", ".yaml", ".yml"):
            if (path := folder / Path(name + ending).expanduser()).is_file():
                return path
    known = sorted({path.name for folder in folders for path in folder.glob("*.yaml")})
    raise InputError(f"there is no config {name}. {suggestion(name, known)}")


def load_config(name: str, overrides: Sequence[str] = ()) -> Config:
    path = find_config(name)
    with about(name), path.open("rb") as file:
        keys = parse_yaml(file.read(MOST_BYTES + 1))
        if not isinstance(keys, dict):
            raise InputError("a config is a block of keys, such as name, dataset and methods.")
    if isinstance(keys.get("methods"), list | str):
        keys["methods"] = dict.fromkeys(map(str, as_list(keys["methods"])))
    for override in overrides:
        with about(f"--set {override}"):
            keys = _overridden(keys, override)
    try:
        return Config.model_validate({"name": path.stem} | keys)
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error)}") from error


def with_methods(config: Config, names: Sequence[str]) -> Config:
    """Only these rows. A method that the config lacks runs with its defaults."""
    known = {name: (name, MethodRow(name)) for name in METHOD_NAMES}
    known |= {name.lower(): (name, row) for name, row in config.methods.items()}
    wanted = [
        part for name in names for part in ([name] if name.lower() in known else as_list(name))
    ]
    for name in wanted:
        if name.lower() not in known:
            raise InputError(f"--method {name} is not a row or a method. {suggestion(name, known)}")
    rows = dict(known[name.lower()] for name in wanted)
    return config.model_copy(update={"methods": rows or config.methods})


def with_tuning(config: Config, tune: bool) -> Config:
    """Switch `tune` on every row. Grids that the config spells out still apply."""
    rows = {name: replace(row, tune=tune) for name, row in config.methods.items()}
    return config.model_copy(update={"methods": rows})


def _overridden(keys: dict[str, Any], override: str) -> dict[str, Any]:
    dotted, equals, text = override.partition("=")
    path = dotted.strip().split(".")
    if not equals or not all(path) or len(path) > 10:
        raise InputError("write it as key=value, such as methods.scsl.alpha=0.1.")
    # Free text is taken as typed: as YAML, a name like [red]x would be a broken list.
    return _with(keys, path, text if path in (["name"], ["output"]) else parse_yaml(text))


def _with(block: Any, path: list[str], value: Any) -> Any:
    """A copy, because YAML aliases may share the block with other keys."""
    if not path:
        return value
    if not isinstance(block, dict | None):
        raise InputError(f"{path[0]} cannot be set inside {block}. Set the whole value instead.")
    return (block or {}) | {path[0]: _with((block or {}).get(path[0]), path[1:], value)}
