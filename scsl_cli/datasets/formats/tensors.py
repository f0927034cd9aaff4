"""The tensors of a safetensors file, as NumPy arrays."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import safetensors

from scsl_cli.common.arrays import Array, row_blocks
from scsl_cli.common.errors import reading
from scsl_cli.datasets.formats.entry import ArrayEntry, Members

_KINDS = {"F": "float", "I": "int", "U": "uint", "BF": "bfloat", "BOOL": "bool"}


def safetensors_arrays(path: Path) -> Members:
    with reading(path, "safetensors"), safetensors.safe_open(path, "numpy") as file:
        names = file.keys()
    return {name: partial(_entry, path, name) for name in names}


def _entry(path: Path, name: str) -> ArrayEntry:
    with safetensors.safe_open(path, "numpy") as file:
        stored = file.get_slice(name)
        shape = tuple(stored.get_shape())
        kind = re.sub("^[A-Z]+", lambda found: _KINDS.get(found[0], found[0]), stored.get_dtype())
    if kind == "bfloat16":
        return ArrayEntry(shape, kind, partial(_from_bfloat16, path, name))
    blocks = partial(_blocks, path, name, shape) if len(shape) == 2 else None
    return ArrayEntry(shape, kind, partial(_load, path, name), blocks=blocks)


def _load(path: Path, name: str) -> Array:
    with safetensors.safe_open(path, "numpy") as file:
        return file.get_tensor(name)


def _blocks(path: Path, name: str, shape: tuple[int, ...]) -> Iterator[Array]:
    for block in row_blocks(*shape):
        with safetensors.safe_open(path, "numpy") as file:  # closing it unmaps the rows so far
            yield file.get_slice(name)[block]


def _from_bfloat16(path: Path, name: str) -> Array:
    """Return bfloat16, which NumPy lacks, as the float32 whose upper half it is."""
    stored = dict(safetensors.deserialize(path.read_bytes()))[name]
    halves = np.frombuffer(stored["data"], "<u2").reshape(stored["shape"])
    return (halves.astype(np.uint32) << 16).view(np.float32)
