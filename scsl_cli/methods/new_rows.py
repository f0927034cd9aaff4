"""Embedding arrays of new rows with a model's file alone, a block at a time."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryFile
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from scsl_cli.common.arrays import Array, as_rows, first_bad_row, row_blocks
from scsl_cli.common.errors import InputError, about
from scsl_cli.common.feedback import note
from scsl_cli.common.files import replacing
from scsl_cli.datasets.formats.reference import Reference
from scsl_cli.methods.base import Method, Role
from scsl_cli.methods.model_files import load_model, read_model
from scsl_cli.methods.own.loading import OwnClass
from scsl_cli.methods.own.process import Process
from scsl_cli.methods.spec import embeddings_store
from scsl_cli.retrieval.codes import CODE_SIMILARITIES, packed_sides
from scsl_cli.retrieval.similarity import for_inner_product


def embed_arrays(
    model_file: Path,
    arrays: Mapping[str, Reference],
    output: Path,
    packed: bool = False,
    own_class: OwnClass | None = None,
) -> None:
    """Write each view's embeddings as `VIEW`, and as `VIEW_query` where queries differ.

    Their inner products rank as the model does. A user's class runs in a process of its own.
    """
    if output.suffix.lower() != ".npz":
        raise InputError(f"--output {output}: give a file name that ends in .npz.")
    inputs = [model_file, *(path for array in arrays.values() for path in array.files())]
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"--output {output} is also an input, and would be lost. Give another.")
    if own_class is None:
        _write(model_file, arrays, output, packed, None)
        return
    with Process() as process:
        process.call(_write, model_file, arrays, output, packed, own_class)


def _write(
    model_file: Path,
    arrays: Mapping[str, Reference],
    output: Path,
    packed: bool,
    own_class: OwnClass | None,
) -> None:
    output = output.absolute()  # a user's class may change folder
    model = read_model(model_file, own_class)[0] if own_class else load_model(model_file)
    if (holder := embeddings_store(model)) and holder.reads_embeddings:
        raise InputError(f"{model_file} holds precomputed embeddings, and cannot make others.")
    if packed and model.similarity not in CODE_SIMILARITIES:
        raise InputError(f"--packed is for hash codes, and {model_file} gives real values.")
    readers = {view: _reader(model, view, array) for view, array in arrays.items()}
    roles: dict[str, Role] = (
        {"": "gallery", "_query": "query"} if model.needs_role else {"": "gallery"}
    )
    with replacing(output) as temporary, ZipFile(temporary, "w") as archive:
        for view, array in arrays.items():
            for suffix, role in roles.items():
                blocks = _embedded(model, view, _finite(readers[view](), array), role, packed)
                _add_array(archive, view + suffix, blocks, output.parent)
    if model.needs_role:
        note(f"{model.name} embeds a query differently: index VIEW, and search with VIEW_query")
    if model.database_mode in ("fused", "learnt"):
        note(f"the run searched {model.database_mode} codes; these are made from one view alone")


def _reader(model: Method, view: str, array: Reference) -> Callable[[], Iterator[Array]]:
    """Return a function that yields an array's items in blocks, transposed if they are columns."""
    with about(f"{view}={array}"):
        known, width = model.width_of(view), next(array.blocks(), np.zeros((0, 0))).shape[1]
        if width != known and _has_rows(array, known):
            rows = as_rows(array.matrix().T)
            return lambda: (np.asarray(rows[block]) for block in row_blocks(*rows.shape))
        model.require_width(view, width)
    return array.blocks


def _has_rows(array: Reference, count: int) -> bool:
    """Return whether an array has just so many rows, without reading far past them."""
    seen = 0
    for block in array.blocks():
        if (seen := seen + len(block)) > count:
            break
    return seen == count


def _finite(blocks: Iterator[Array], array: Reference) -> Iterator[Array]:
    start = 0
    for block in blocks:
        if (bad := first_bad_row(block)) is not None:
            raise InputError(f"{array} holds NaN or infinity, first in item {start + bad}, from 0.")
        start += len(block)
        yield block


def _embedded(
    model: Method, view: str, blocks: Iterator[Array], role: Role, packed: bool
) -> Iterator[Array]:
    for block in blocks:
        rows = model.transform_view(view, block, role)
        if packed:
            yield packed_sides(rows, rows, model.similarity).queries
        else:
            yield for_inner_product(rows, model.similarity)


def _add_array(archive: ZipFile, name: str, blocks: Iterator[Array], folder: Path) -> None:
    """Add an array to a .npz file. It waits on disk, since its header needs the number of rows."""
    with TemporaryFile(dir=folder) as waiting:
        count = 0
        for block in blocks:
            waiting.write(np.ascontiguousarray(block).data)
            count += len(block)
        header = {
            "descr": block.dtype.str,
            "fortran_order": False,
            "shape": (count, block.shape[1]),
        }
        waiting.seek(0)
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            npy.write_array_header_1_0(member, header)
            shutil.copyfileobj(waiting, member)
