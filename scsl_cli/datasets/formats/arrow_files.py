"""Parquet, Arrow and JSON Lines files, as pyarrow reads them. It is imported only for these."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from scsl_cli.common.arrays import BLOCK_ROWS
from scsl_cli.common.errors import reading
from scsl_cli.common.files import cut_short, stamp
from scsl_cli.common.memory import require_memory
from scsl_cli.datasets.formats.text.delimited import open_text

if TYPE_CHECKING:
    import pyarrow as pa

Format = Literal["Parquet", "Arrow", "an Arrow stream", "JSON Lines"]

CONTINUATION = b"\xff\xff\xff\xff"
# What a whole file starts with, and ends with.
_SIGNATURES: dict[Format, tuple[bytes, bytes]] = {
    "Parquet": (b"PAR1", b"PAR1"),
    "Arrow": (b"ARROW1", b"ARROW1"),
    "an Arrow stream": (CONTINUATION, CONTINUATION + bytes(4)),
}
JSON_LINES_ENDINGS = (".jsonl", ".ndjson")
LONGEST_LINE = 1 << 22  # bytes
_TWO_OBJECTS = re.compile(rb"(\xef\xbb\xbf)?\s*\{.*\}\s*\n\s*\{")
TOO_LARGE = "Save it as .npy or HDF5, which are read a block at a time."


@dataclass(frozen=True)
class ArrowFile:
    """A file of named columns. Nothing is parsed until it is asked for.

    `stamp` tells it from a later file of the same name.
    """

    path: Path
    format: Format
    stamp: tuple[int, ...]

    @classmethod
    def from_path(cls, path: Path) -> "ArrowFile | None":
        """Return the file if it has one of these formats. Raises InputError if it is cut."""
        with path.open("rb") as file:
            start = file.read(8)
            for name, (first, last) in _SIGNATURES.items():
                if start.startswith(first):
                    file.seek(-len(last), 2)
                    if file.read() != last:
                        raise cut_short(path)
                    return cls(path, name, stamp(path))
            is_lines = path.suffix.lower() in JSON_LINES_ENDINGS
            if is_lines or (b"{" in start and _TWO_OBJECTS.match(start + file.read(LONGEST_LINE))):
                return cls(path, "JSON Lines", stamp(path))
        return None

    @cached_property
    def schema(self) -> "pa.Schema":
        """The columns. Those of JSON Lines are inferred from its first lines."""
        with self._reading(), self._reader() as reader:
            return reader.schema_arrow if self.format == "Parquet" else reader.schema

    @property
    def row_count(self) -> int:
        with self._reading():
            if self.format != "Parquet":
                return _parsed(self).num_rows
            with self._reader() as reader:
                return reader.metadata.num_rows

    def read(self, names: Sequence[str] | None = None) -> "pa.Table":
        """Read some columns whole; by default, all."""
        with self._reading():
            if self.format == "Parquet":
                with self._reader() as reader:
                    require_memory(str(self.path), _bytes_of(reader.metadata, names), TOO_LARGE)
                    return reader.read(names)
            return _parsed(self) if names is None else _parsed(self).select(names)

    def batches(self, names: Sequence[str]) -> Iterator["pa.Table"]:
        """Yield some columns a few rows at a time, however large the file is."""
        import pyarrow as pa

        with self._reading(), self._reader(names) as reader:
            batches = reader
            if self.format == "Parquet":
                batches = reader.iter_batches(BLOCK_ROWS, columns=names)
            elif self.format == "Arrow":
                batches = map(reader.get_batch, range(reader.num_record_batches))
            for batch in batches:
                batch.validate(full=True)
                yield pa.table(batch).select(names)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Name the file in pyarrow's errors, and the line that it does not name."""
        with reading(self.path, self.format):
            try:
                yield
            except ValueError as error:
                if "JSON parse error" in str(error):
                    for _ in json_lines(self.path, parse_constant=_refuse_constant):
                        pass
                raise

    def _reader(self, names: Sequence[str] = ()) -> Any:
        import pyarrow as pa

        if self.format == "Parquet":
            from pyarrow.parquet import ParquetFile

            options = {"buffer_size": 1 << 16, "pre_buffer": False}
            return ParquetFile(self.path, page_checksum_verification=True, **options)
        if self.format != "JSON Lines":
            open_ipc = pa.ipc.open_file if self.format == "Arrow" else pa.ipc.open_stream
            return open_ipc(pa.OSFile(str(self.path)))
        from pyarrow.json import ParseOptions, ReadOptions, open_json

        parse = None
        if names:  # a column that starts with whole numbers may go on with fractions
            real = [(name, _as_real(self.schema.field(name).type)) for name in names]
            parse = ParseOptions(pa.schema(real), unexpected_field_behavior="ignore")
        return open_json(self.path, ReadOptions(block_size=LONGEST_LINE), parse)


@lru_cache(maxsize=1)
def _parsed(file: ArrowFile) -> "pa.Table":
    """Read a file that has no way to read one column alone, once for all its columns."""
    from pyarrow.json import ReadOptions, read_json

    require_memory(str(file.path), file.stamp[0], TOO_LARGE)
    if file.format == "JSON Lines":
        return read_json(file.path, ReadOptions(block_size=LONGEST_LINE))
    with file._reader() as reader:
        table = reader.read_all()
    table.validate(full=True)  # damaged offsets would lead outside the file
    return table


def release_parsed_file() -> None:
    """Free the table that `ArrowFile.read` keeps for its next call."""
    _parsed.cache_clear()


def json_lines(path: Path, **options: Any) -> Iterator[tuple[str, Any]]:
    """Yield each line's place and record, as `json.loads` reads it with these options."""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                with reading(f"{path}, line {number},", "JSON"):
                    record = json.loads(line.strip(), **options)
                yield f"line {number}", record


def _refuse_constant(word: str) -> None:
    raise ValueError(f"it holds {word}, which JSON lacks. Remove that line, or save it as Parquet")


def _bytes_of(metadata: Any, names: Sequence[str] | None) -> int:
    """Estimate the memory that columns of a Parquet file take, at four bytes a value."""
    if not metadata.num_row_groups:
        return 0
    first = metadata.row_group(0)
    columns = map(first.column, range(first.num_columns))
    wanted = None if names is None else set(names)
    values = [
        c.num_values for c in columns if not wanted or c.path_in_schema.split(".")[0] in wanted
    ]
    return 4 * sum(values) * metadata.num_rows // max(first.num_rows, 1)


def _as_real(kind: "pa.DataType") -> "pa.DataType":
    import pyarrow as pa

    if pa.types.is_list(kind):
        return pa.list_(_as_real(kind.value_type))
    return pa.float64() if pa.types.is_integer(kind) else kind
