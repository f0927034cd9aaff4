"""Text into cells. CleverCSV finds the separator, and the csv module splits the rows."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO, TypeVar

from scsl_cli.common.errors import InputError
from scsl_cli.common.files import cut_short

T = TypeVar("T")

SEPARATORS = ("\t", ";", ",", "|", " ")
NO_SEPARATOR = "\x1f"
SNIFFED_LINES = 8
SNIFFED_CHARACTERS = 20_000
SAMPLE_ROWS = 50
WIDE = 30  # separators in a line of features
MOST_COMMENTS = 1000

_PADDING = "".join(SEPARATORS) + "\r\n"
_HEADING = r'(^|[{marks}])[\s#"]*?(?:{names})"?\s*?([{marks}]|$)'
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
        if error.reason == "unexpected end of data":
            raise cut_short(path) from error
        raise InputError(
            f"{path} is not UTF-8 text, nor an array file that scsl knows. Save it as "
            "CSV UTF-8, .npy, .npz, .mat or HDF5."
        ) from error


def unended_line(path: Path) -> int | None:
    """Return the number of a file's last line if it has no line ending, as after a cut."""
    with open_text(path) as file:
        return next((n for n, line in enumerate(file, 1) if line[-1] not in "\r\n"), None)


def line_of_empty_cells(path: Path, first_item: int) -> int | None:
    """Return the number of the first line of only separators that lies directly above an item."""
    first = None
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if not line.strip(_PADDING):
                first = first or (number if line.strip(" \r\n") else None)
            elif number < first_item:
                first = None
            elif first:
                return first
    return None


def is_comment(text: str) -> bool:
    """Return whether text starts with #, and is not a spreadsheet's error such as #DIV/0!."""
    return text.startswith("#") and not re.match(r"#N/A|#[A-Z/0]+[!?]", text)


def sniff_separator(path: Path) -> str:
    """Return the separator of a file's first rows, or NO_SEPARATOR for a single column."""
    with open_text(path) as file:
        content = (line for line in file if line.strip(_PADDING) and not is_comment(line))
        lines = list(islice(content, SAMPLE_ROWS))
    if not lines:
        return NO_SEPARATOR
    # The last lines lie below any title.
    count = min(SNIFFED_LINES, len(lines) // 2, SNIFFED_CHARACTERS // len(lines[-1]))
    unpadded = "\n".join(line.strip(_PADDING) for line in lines[-max(count, 1) :])
    sample = _SPACED_DECIMAL_COMMAS.sub(lambda found: found[0].replace(",", "."), unpadded)
    if separator := _sniff(sample, SEPARATORS):
        return separator
    padding = lines[-1].rstrip()[-1]  # a spreadsheet may pad a lone column with empty ones
    return padding if padding in SEPARATORS else NO_SEPARATOR


def separator_of_header(path: Path, wanted: Sequence[Collection[str]]) -> str | None:
    """Return the separator of the line that has a heading of each collection; None without one.

    The header decides and the items do not, since prose is full of commas and spaces.
    """
    with open_text(path) as file:
        content = (line.strip("\r\n") for line in file if line.strip(_PADDING))
        lines = _first_items(content, is_comment)
    for marks in ("\t;,|", " "):  # any title has spaces
        patterns = [
            re.compile(_HEADING.format(marks=marks, names="|".join(map(re.escape, names))), re.I)
            for names in wanted
        ]
        headers = (line for line in lines if all(p.search(line) for p in patterns))
        if header := max(headers, key=lambda line: sum(map(line.count, marks)), default=None):
            beside = [mark for p in patterns for mark in p.findall(header)[0] if mark]
            if len(set(beside)) > 1:
                return _sniff(header, beside) or beside[0]
            if beside:
                return beside[0]
            below = lines[lines.index(header) + 1 :]  # a lone heading may be a title
            return " " if _is_spaced_table(below, wanted) else NO_SEPARATOR
    return None


def _is_spaced_table(lines: Sequence[str], wanted: Sequence[Collection[str]]) -> bool:
    """Return whether lines have equally many words, under a header with the wanted headings.

    A first line that recurs, such as "upper class", is an item instead.
    """
    rows = [line.lower().split() for line in lines]
    is_table = len(set(map(len, rows))) == 1 and len(rows[0]) > 1 and rows[0] not in rows[1:]
    return is_table and all(set(rows[0]) & set(names) for names in wanted)


def _sniff(sample: str, separators: Sequence[str]) -> str | None:
    found = [separator for separator in separators if separator in sample]
    if (
        len(found) == 1
        and found != [" "]
        and min(line.count(found[0]) for line in sample.split("\n")) >= WIDE
    ):
        return found[0]  # which spares the sniffer's import, a fifth of a second

    from clevercsv import Sniffer

    dialect = Sniffer().sniff(re.sub(" +", " ", sample), delimiters=list(separators))
    return dialect.delimiter if dialect else None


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
    return _first_items(read_rows(path, separator), lambda row: is_comment(row.cells[0]))


def _first_items(rows: Iterable[T], is_commented: Callable[[T], bool]) -> list[T]:
    first: list[T] = []
    uncommented = 0
    for row in islice(rows, MOST_COMMENTS + SAMPLE_ROWS):
        first.append(row)
        uncommented += not is_commented(row)
        if uncommented == SAMPLE_ROWS:
            break
    return first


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
