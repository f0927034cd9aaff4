"""Model files: the parameters, each view's chain of steps and the fitted state, as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import h5py

from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import Note, kind_of
from scsl_cli.common.hdf5 import (
    FORMAT_VERSIONS,
    create_stored,
    open_stored,
    read_array,
    read_json,
    write_array,
    write_json,
)
from scsl_cli.methods.base import Method
from scsl_cli.methods.binarised import Binarised
from scsl_cli.methods.hubness import Banked
from scsl_cli.methods.own.adapter import OwnMethod, Traits
from scsl_cli.methods.own.loading import OwnClass
from scsl_cli.methods.parameters import plain
from scsl_cli.methods.registry import METHOD_NAMES, method_class
from scsl_cli.methods.spec import MethodSpec, installed_methods
from scsl_cli.numerics.steps import STEP_TYPES, Step
from scsl_cli.upgrade import upgrade_model

_JSON_ATTRIBUTES = (
    "params",
    "used",
    "record",
    "view_names",
    "widths",
    "notes",
    "note_kinds",
    "own",
)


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
    if method is not None:
        return read_model(Path(path), MethodSpec.find(method).own_class)[0]
    model, _ = read_model(Path(path))
    if model.name not in METHOD_NAMES and (reference := installed_methods().get(model.name)):
        return read_model(Path(path), OwnClass.from_installed(reference))[0]
    return model


def read_model(path: Path, own_class: OwnClass | None = None) -> tuple[Method, dict[str, Any]]:
    """Return a model, and its provenance. A user's model can embed new rows given its class."""
    with open_stored(path, "model") as file:
        stored, state = _read_attributes(file), _read_state(file["details"])
        if (version := file.attrs["format_version"]) < FORMAT_VERSIONS["model"]:
            upgrade_model(stored, state, version)
        model: Method
        if stored["own"]:
            model = _own_method(stored["own"], own_class)
            model.instance_chains_ = _read_chains(file.get("own", {}))
        else:
            model = _built_in(stored["method"], stored["params"], path)
        views = dict(zip(stored["view_names"], stored["widths"], strict=True))
        model.restore_steps(views, _read_chains(file["views"]), _read_chain(file["query"]))
        model.notes_ = list(map(Note, stored["notes"], stored["note_kinds"]))
        model.effective_params_ = stored["used"]
        model.set_state(state)
        if "codes" in file:
            model = Binarised(model, **read_json(file, "codes"))
            model.set_state(_read_state(file["codes"]))
        if "bank" in file:
            model = Banked(model)
            model.set_state(_read_state(file["bank"]))
        return model, stored["record"]


def save_model(model: Method, path: Path, provenance: Mapping[str, Any] | None = None) -> None:
    """Write a fitted model. `provenance` says how it was made."""
    with create_stored(path, "model") as file:
        if isinstance(model, Binarised):
            write_json(file, "codes", {"how": model.how, "seed": model.seed})
            _write_state(file.create_group("codes"), model.get_state())
            model = model.inner
        if isinstance(model, Banked):
            _write_state(file.create_group("bank"), model.get_state())
            model = model.inner
        if isinstance(model, OwnMethod):
            own = {"arguments": model.arguments, "traits": asdict(model.traits), "seed": model.seed}
            write_json(file, "own", plain(own))
            _write_chains(file.create_group("own"), model.instance_chains_)
        file.attrs["method"] = model.name
        write_json(file, "params", plain(model.get_params()))
        write_json(file, "used", model.effective_params_)
        write_json(file, "record", plain(provenance or {}))
        write_json(file, "view_names", model.view_names_)
        write_json(file, "widths", model.widths_)
        write_json(file, "notes", model.notes_)
        write_json(file, "note_kinds", list(map(kind_of, model.notes_)))
        _write_chains(file.create_group("views"), model.chains_)
        _write_chain(file.create_group("query"), model.query_chain_)
        _write_state(file.create_group("details"), model.get_state())


def _read_attributes(file: h5py.File) -> dict[str, Any]:
    return {"method": file.attrs["method"]} | {n: read_json(file, n) for n in _JSON_ATTRIBUTES}


def _built_in(name: str, params: dict[str, Any], path: Path) -> Method:
    if name not in METHOD_NAMES:
        raise InputError(f"{path} holds the method {name}, which is unknown. Upgrade scsl.")
    tuples = {key: tuple(value) for key, value in params.items() if isinstance(value, list)}
    return method_class(name)(**params | tuples)


def _own_method(own: dict[str, Any], own_class: OwnClass | None) -> OwnMethod:
    arguments = own["arguments"]
    for name, declared in own_class.signature.parameters.items() if own_class else ():
        if isinstance(arguments.get(name), list):  # JSON has turned tuples into lists
            arguments[name] = declared.coerce(arguments[name])
    return OwnMethod(own_class, arguments, Traits(**own["traits"]), own["seed"])


def _write_state(group: h5py.Group, state: Mapping[str, Array]) -> None:
    for name, values in state.items():
        write_array(group, name, values)


def _read_state(group: h5py.Group) -> dict[str, Array]:
    return {name: read_array(stored) for name, stored in group.items()}


def _write_chains(group: h5py.Group, chains: Sequence[Sequence[Step]]) -> None:
    for index, chain in enumerate(chains):
        _write_chain(group.create_group(str(index)), chain)


def _read_chains(group: h5py.Group) -> list[tuple[Step, ...]]:
    return [_read_chain(chain) for chain in _numbered(group)]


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
