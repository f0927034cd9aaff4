"""Nested parts of a model as named arrays, which is what a model file holds."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError
from scsl_cli.methods.hubness import QueryBank
from scsl_cli.methods.ppr.calibration import Calibration
from scsl_cli.methods.ppr.codes import ItemCoder, QueryCoder, SampleGallery
from scsl_cli.methods.ppr.predictors import Cues, Embedding, Predictor
from scsl_cli.numerics.steps import STEP_TYPES

# The names of these classes and of their fields are part of the model file format.
_OWN_TYPES = (
    Calibration,
    Cues,
    Embedding,
    ItemCoder,
    Predictor,
    QueryBank,
    QueryCoder,
    SampleGallery,
)
PART_TYPES = STEP_TYPES | {part.__name__: part for part in _OWN_TYPES}


def as_arrays(name: str, part: Any) -> dict[str, Array]:
    """Flatten a nested part of a model into arrays, by dotted names.

    A tuple's or a class's members go under `name.member`, and its type under `name.type`.
    """
    if isinstance(part, tuple):
        members = {str(index): member for index, member in enumerate(part)}
    elif type(part) in PART_TYPES.values():
        members = {field.name: getattr(part, field.name) for field in fields(part)}
    else:
        return {name: np.asarray(part)}
    arrays = {f"{name}.type": np.array(type(part).__name__)}
    for key, member in members.items():
        arrays |= as_arrays(f"{name}.{key}", member)
    return arrays


def from_arrays(name: str, arrays: Mapping[str, Array]) -> Any:
    """Rebuild the part that `as_arrays` stored under `name`."""
    if name in arrays:
        return arrays[name][()]
    kind = str(arrays[f"{name}.type"])
    if kind == "tuple":
        members: list[Any] = []
        while {f"{name}.{len(members)}", f"{name}.{len(members)}.type"} & arrays.keys():
            members.append(from_arrays(f"{name}.{len(members)}", arrays))
        return tuple(members)
    if kind not in PART_TYPES:
        raise InputError(f"the model has a part {kind}, which is unknown. Upgrade scsl.")
    keys = [field.name for field in fields(PART_TYPES[kind])]
    return PART_TYPES[kind](**{key: from_arrays(f"{name}.{key}", arrays) for key in keys})


def plain_arrays(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Return the arrays that belong to no nested part."""
    return {name: array for name, array in arrays.items() if "." not in name}
