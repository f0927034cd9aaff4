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
from scsl_cli.datasets.formats.text.delimited import open_text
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
    matrix, row = np.empty((count, len(numbers))), 0
    cells: dict[int, list[str]] = {column: [] for column in texts}
    try:
        for batch in csv.open_csv(
            pa.OSFile(str(table.path)),  # given a name, it would go by the ending
            csv.ReadOptions(skip_rows=skipped, column_names=names, block_size=BLOCK_BYTES),
            csv.ParseOptions(delimiter=table.separator),
            csv.ConvertOptions(include_columns=list(types), column_types=types, null_values=[]),
        ):
            if numbers:
                matrix[row : row + len(batch)] = batch.select(range(len(numbers))).to_tensor()
            for column, own in cells.items():
                own += map(str.strip, batch[names[column]].to_pylist())
            row += len(batch)
    except ValueError:
        return None
    return RegularColumns(matrix, cells) if row == count else None


@lru_cache(maxsize=8)
def _regular_lines(path: Path, version: tuple[int, ...], separator: str, skipped: int) -> int:
    """Count the lines that are not empty. Return 0 if Arrow might split one unlike `read_rows`."""
    space_that_is_skipped = "  " if separator == " " else ' "'
    count = 0
    with open_text(path) as file:
        for line in islice(file, skipped, None):
            if line in ("\n", "\r\n"):
                continue
            may_be_empty = not line[: line.find(separator)].strip('"').strip()
            has_stray_quote = '"' in line and line.count('"') % 2
            if may_be_empty or has_stray_quote or space_that_is_skipped in line:
                return 0
            count += 1
    return count
