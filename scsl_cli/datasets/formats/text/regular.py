"""Reading a large text table whole, by Arrow, if every line of it is one ordinary row.

Any other table is read row by row, which copes with stray lines and can name a faulty one.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.files import stamp
from scsl_cli.datasets.formats.text.table import TextTable

FEWEST_BYTES = 1 << 20  # a smaller file is read before Arrow would have loaded
BLOCK_BYTES = 1 << 23


class RegularColumns(NamedTuple):
    """A matrix of some columns of numbers, and the cells of some others, by column."""

    numbers: Matrix
    cells: dict[int, list[str]]


def read_regular(
    table: TextTable, numbers: Sequence[int], texts: Sequence[int]
) -> RegularColumns | None:
    """Return these columns, or None if the table is small, irregular or lacks a plain number."""
    if table.path.stat().st_size < FEWEST_BYTES or table.width < 2:
        return None
    skipped = table.sample[0].line - 1
    if not (count := _regular_lines(table.path, stamp(table.path), table.separator, skipped)):
        return None

    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, range(table.width)))
    types = {names[c]: pa.float64() for c in numbers} | {names[c]: pa.string() for c in texts}
    try:
        found = csv.read_csv(
            pa.OSFile(str(table.path)),  # given a name, it would go by the ending
            csv.ReadOptions(skip_rows=skipped, column_names=names, block_size=BLOCK_BYTES),
            csv.ParseOptions(delimiter=table.separator),
            csv.ConvertOptions(include_columns=list(types), column_types=types, null_values=[]),
        )
    except ValueError:
        return None
    if len(found) != count:
        return None
    cells = {c: list(map(str.strip, found[names[c]].to_pylist())) for c in texts}
    batches = found.select(range(len(numbers))).to_batches() if numbers else []
    del found  # so that each batch is freed once it is copied
    matrix, stop = np.empty((count, len(numbers))), count
    while batches:
        batch = batches.pop()
        matrix[stop - len(batch) : stop] = batch.to_tensor()
        stop -= len(batch)
    return RegularColumns(matrix, cells)


@lru_cache(maxsize=8)
def _regular_lines(path: Path, version: tuple[int, ...], separator: str, skipped: int) -> int:
    """Count the lines that are not empty. Return 0 if Arrow might split one unlike `read_rows`."""
    count, mark = 0, separator.encode()
    with path.open("rb", BLOCK_BYTES) as file:
        for line in islice(file, skipped, None):
            if line in (b"\n", b"\r\n"):
                continue
            may_be_empty = not line[: line.find(mark)].decode(errors="ignore").strip('"').strip()
            has_odd_quote = b'"' in line and (
                line.count(b'"') % 2 or b' "' in line.replace(mark, b"|")
            )
            if may_be_empty or has_odd_quote or (mark == b" " and b"  " in line):
                return 0
            count += 1
    return count
