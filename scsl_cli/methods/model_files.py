"""Model files: the parameters, each view's chain of steps and the fitted state, as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import h5py

from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import Note
from scsl_cli.common.hdf5 import (
    create_stored,
    open_stored,
    read_array,
    read_json,
    write_array,
    write_json,
)
from scsl_cli.methods.base import Method
from scsl_cli.methods.binarised import Binarised
from scsl_cli.methods.own.arguments import converted
from scsl_cli.methods.own.own_class import OwnClass, installed_methods, method_spec
from scsl_cli.methods.own.own_method import OwnMethod
from scsl_cli.methods.parameters import plain
from scsl_cli.methods.registry import METHOD_NAMES
from scsl_cli.methods.spec import BuiltIn, MethodSpec
from scsl_cli.numerics.steps import STEP_TYPES, Step

_PLAIN_ATTRIBUTES = {
    "view_names": "view_names_",
    "widths": "widths_",
    "notes": "notes_",
    "used": "effective_params_",
}


def load_model(path: str | Path, method: type | None = None) -> Method:
    """Open a model that `scsl train` saved. Nothing that the file names is imported.

    Args:
        path: Such as `runs/demo/models/scsl.h5`.
        method: For a model of your own class, that class. An installed one is found by its name.

    Returns:
        The fitted method with its preprocessing, ready to transform raw features.

    Example:
        >>> from scsl_cli import load_model, run
        >>> _ = run("demo", {"methods": {"scsl": {"dim": 5}}})
        >>> load_model("runs/demo/models/scsl.h5").transform_view("text", [[0] * 42]).shape
        (1, 5)
    """
    return read_model(Path(path), None if method is None else method_spec(method))[0]


def read_model(path: Path, spec: MethodSpec | None = None) -> tuple[Method, dict[str, Any]]:
    """The model and the record of how it was made. `spec` may supply a user's class."""
    with open_stored(path, "model") as file:
        model = _own_method(file, spec) if "own" in file.attrs else _built_in(file, path)
        for stored, name in _PLAIN_ATTRIBUTES.items():
            setattr(model, name, read_json(file, stored))
        model.notes_ = list(
            map(Note, model.notes_, read_json(file, "note_kinds", map(_kind, model.notes_)))
        )
        model.chains_ = [_read_chain(group) for group in _numbered(file["views"])]
        model.query_chain_ = _read_chain(file["query"])
        model.set_state(_read_state(file["details"]))
        if "codes" in file:
            model = Binarised(model, **read_json(file, "codes"))
            model.set_state(_read_state(file["codes"]))
        return model, read_json(file, "record", {})


def _kind(text: str) -> str:
    return "capped" if "capped" in text else "grid" if "grid" in text else "other"


def read_record(path: Path) -> dict[str, Any]:
    with open_stored(path, "model") as file:
        return read_json(file, "record", {})


def save_model(model: Method, path: Path, record: Mapping[str, Any] | None = None) -> None:
    """`record` says how the model was made."""
    with create_stored(path, "model") as file:
        if isinstance(model, Binarised):
            write_json(file, "codes", {"how": model.how, "seed": model.seed})
            _write_state(file.create_group("codes"), model.get_state())
            model = model.inner
        if isinstance(model, OwnMethod):
            write_json(file, "own", {"arguments": model.arguments, "traits": model.traits})
        file.attrs["method"] = model.name
        write_json(file, "params", plain(model.get_params()))
        write_json(file, "record", plain(record or {}))
        for stored, name in _PLAIN_ATTRIBUTES.items():
            write_json(file, stored, getattr(model, name))
        for index, chain in enumerate(model.chains_):
            _write_chain(file.create_group(f"views/{index}"), chain)
        _write_chain(file.create_group("query"), model.query_chain_)
        _write_state(file.create_group("details"), model.get_state())


def _built_in(file: h5py.File, path: Path) -> Method:
    if (name := file.attrs["method"]) not in METHOD_NAMES:
        raise InputError(f"{path} holds the method {name}, which is unknown. Upgrade scsl.")
    spec, params = BuiltIn(name), read_json(file, "params")
    lists = {key: tuple(value) for key, value in params.items() if isinstance(value, list)}
    return spec.create(params | lists)


def _own_method(file: h5py.File, spec: MethodSpec | None) -> Method:
    own, name = read_json(file, "own"), file.attrs["method"]
    if spec is None and ":" not in name and name in installed_methods():
        spec = method_spec(name)
    spec = spec and spec.base
    if not isinstance(spec, OwnClass):
        return OwnMethod(None, own["arguments"], own["traits"])
    defaults = {key: declared.default for key, declared in spec.parameters.items()}
    arguments = {  # JSON has turned tuples into lists
        key: converted(value, defaults.get(key)) if isinstance(value, list) else value
        for key, value in own["arguments"].items()
    }
    return OwnMethod(spec.code, arguments, own["traits"])


def _write_state(group: h5py.Group, state: Mapping[str, Array]) -> None:
    for name, values in state.items():
        write_array(group, name, values)


def _read_state(group: h5py.Group) -> dict[str, Array]:
    return {name: read_array(stored) for name, stored in group.items()}


def _write_chain(group: h5py.Group, chain: Sequence[Any]) -> None:
    for index, step in enumerate(chain):
        stored = group.create_group(str(index))
        stored.attrs["step"] = type(step).__name__
        for field in fields(step):
            write_array(stored, field.name, getattr(step, field.name))


def _read_chain(group: h5py.Group) -> tuple[Step, ...]:
    return tuple(
        STEP_TYPES[stored.attrs["step"]](**{key: read_array(stored[key])[()] for key in stored})
        for stored in _numbered(group)
    )


def _numbered(group: h5py.Group) -> list[h5py.Group]:
    return [group[str(index)] for index in range(len(group))]
