"""Reading a matrix from Parquet, Arrow, safetensors and JSON Lines, against each one's library."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.json
import safetensors.numpy
from pyarrow import feather, parquet

from benchmarks.timing import best_seconds, longer
from scsl_cli.datasets.formats.arrow_files import release_parsed_file
from scsl_cli.datasets.formats.reference import Reference

ROWS, WIDTH = 50_000, 576


def reading() -> Iterator[str]:
    rows = np.random.default_rng(0).normal(size=(ROWS, WIDTH)).astype(np.float32)
    with TemporaryDirectory() as folder:
        for what, (array, by_library) in _written(rows, Path(folder)).items():
            assert np.allclose(_read(array), rows) and np.allclose(by_library(), rows)
            ours, theirs = best_seconds(partial(_read, array), by_library, rounds=5)
            yield longer(f"{ROWS:,} × {WIDTH} from {what}", ours, "its library", theirs, 2)


def _read(array: str) -> np.ndarray:
    release_parsed_file()
    return Reference.parse(array).matrix()


def _written(rows: np.ndarray, folder: Path) -> dict[str, tuple[str, Callable[[], np.ndarray]]]:
    """Write each format. Return how a config names its matrix, and how its library reads it."""
    lists = pa.table({"x": list(rows)})
    columns = pa.table({f"f{number}": column for number, column in enumerate(rows.T)})
    parquet.write_table(lists, folder / "lists.parquet")
    parquet.write_table(columns, folder / "columns.parquet")
    feather.write_feather(lists, folder / "lists.arrow", "uncompressed")
    safetensors.numpy.save_file({"x": rows}, folder / "x.safetensors")
    with (folder / "lists.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"x": row.tolist()}) + "\n" for row in rows)

    def of_lists(table: pa.Table) -> np.ndarray:
        return table["x"].combine_chunks().flatten().to_numpy().reshape(ROWS, WIDTH)

    return {
        "Parquet, a column of lists": (
            f"{folder}/lists.parquet:x",
            lambda: of_lists(parquet.read_table(folder / "lists.parquet")),
        ),
        "Parquet, a range of columns": (
            f"{folder}/columns.parquet:f0..f{WIDTH - 1}",
            lambda: (
                np.array([c.to_numpy() for c in parquet.read_table(folder / "columns.parquet")]).T
            ),
        ),
        "Arrow": (
            f"{folder}/lists.arrow:x",
            lambda: of_lists(feather.read_table(folder / "lists.arrow", memory_map=False)),
        ),
        "safetensors": (
            f"{folder}/x.safetensors:x",
            lambda: safetensors.numpy.load_file(folder / "x.safetensors")["x"],
        ),
        "JSON Lines": (
            f"{folder}/lists.jsonl:x",
            lambda: of_lists(pa.json.read_json(folder / "lists.jsonl")),
        ),
    }
