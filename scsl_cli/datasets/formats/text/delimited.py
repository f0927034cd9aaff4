"""Text into cells. CleverCSV finds the separator, and the csv module splits the rows."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from scsl_cli.common.errors import InputError

SEPARATORS = ("\t", ";", ",", "|", " ")
NO_SEPARATOR = "\x1f"
SNIFFED_LINES = 8
SNIFFED_CHARACTERS = 20_000
SAMPLE_ROWS = 50
MOST_COMMENTS = 1000

_PADDING = "".join(SEPARATORS) + "\r\n"
# The sniffer would split 1,5 2,5 at its commas.
_SPACED_DECIMAL_COMMAS = re.compile(r"(?<!\S)[-+\d]+,[-+\deE]+( +[-+\d]+,[-+\deE]+)+(?!\S)")


class TextRow(NamedTuple):
    """The cells of one row, and the line where it starts.

    `cells` lacks the empty ones that end the row, and `written` counts them too.
    """

    line: int
    cells: list[str]
    written: int


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text, nor an array file that scsl knows. Save it as "
            "CSV UTF-8, .npy, .npz, .mat or HDF5."
        ) from error


def is_comment(text: str) -> bool:
    """Return whether text starts with #, and is not a spreadsheet's error such as #DIV/0!."""
    return text.startswith("#") and not re.match(r"#N/A|#[A-Z/0]+[!?]", text)


def sniff_separator(path: Path) -> str:
    from clevercsv import Sniffer

    with open_text(path) as file:
        content = (line for line in file if line.strip(_PADDING) and not is_comment(line))
        lines = list(islice(content, SAMPLE_ROWS))
    if not lines:
        return NO_SEPARATOR
    # The last lines lie below any title.
    count = min(SNIFFED_LINES, len(lines) // 2, SNIFFED_CHARACTERS // len(lines[-1]))
    unpadded = "\n".join(line.strip(_PADDING) for line in lines[-max(count, 1) :])
    sample = _SPACED_DECIMAL_COMMAS.sub(lambda found: found[0].replace(",", "."), unpadded)
    dialect = Sniffer().sniff(re.sub(" +", " ", sample), delimiters=list(SEPARATORS))
    if dialect and dialect.delimiter:
        return dialect.delimiter
    padding = lines[-1].rstrip()[-1]  # a spreadsheet may pad a lone column with empty ones
    return padding if padding in SEPARATORS else NO_SEPARATOR


def occurs_early(path: Path, separator: str) -> bool:
    with open_text(path) as file:
        return separator in file.read(SNIFFED_CHARACTERS)


def read_rows(path: Path, separator: str) -> Iterator[TextRow]:
    """Yield every row that is not empty."""
    lines_of_row: list[str] = []

    def remembered(file: TextIO) -> Iterator[str]:
        for text in file:
            lines_of_row.append(text)
            yield text

    line, width_above = 1, 0
    with open_text(path) as file:
        try:
            for written in csv.reader(remembered(file), delimiter=separator, skipinitialspace=True):
                runs_on = len(lines_of_row) > 1 or "".join(written[-1:]).endswith("\n")
                if runs_on:
                    _check_quotes(lines_of_row, separator, width_above)
                if cells := _trimmed(written):
                    width_above = len(written)
                    yield TextRow(line, cells, len(written))
                line += len(lines_of_row)
                lines_of_row.clear()
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: a cell does not end ({error}). If it starts with a "
                'quotation mark, write it as """like"" this".'
            ) from error


def sample_rows(path: Path, separator: str) -> list[TextRow]:
    """Return the first rows, with any comments above them."""
    rows: list[TextRow] = []
    uncommented = 0
    for row in islice(read_rows(path, separator), MOST_COMMENTS + SAMPLE_ROWS):
        rows.append(row)
        uncommented += not is_comment(row.cells[0])
        if uncommented == SAMPLE_ROWS:
            break
    return rows


def _trimmed(written: list[str]) -> list[str]:
    cells = [cell.strip() for cell in written]
    while cells and not cells[-1]:
        cells.pop()
    is_excel_hint = len(cells) == 1 and re.fullmatch(r"sep=.?", cells[0])
    return [] if is_excel_hint else cells


def _check_quotes(lines: list[str], separator: str, width: int) -> None:
    """Raise csv.Error for a row of several lines in which a stray quote swallows other rows."""
    list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    between_cells = re.escape(separator) + "(?! )"  # in prose, a space follows a comma
    widths = [len(re.split(between_cells, text)) for text in lines if text.strip()]
    if width > 1 and len(widths) > 1 and min(widths) >= width:
        raise csv.Error(f"it would swallow the next {len(widths) - 1} rows")
