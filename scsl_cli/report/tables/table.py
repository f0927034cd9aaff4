"""A table, whatever its format, and its plainest form: aligned text for the terminal.

The text is never folded to the terminal's width, which would cut digits.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from textwrap import wrap

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from scsl_cli.report.csv_rows import CsvRow
from scsl_cli.report.reading import Unit
from scsl_cli.report.text import Diagnostic, Words, one_line

DAGGER = "†"
CAPPED = "*"
GAP = 2
RULE = "─"
NOTE_COLUMNS = 100


@dataclass(frozen=True)
class Number:
    """A number in a cell, with its standard deviation (`spread`) and the `marks` that follow it."""

    value: float
    digits: int = 4
    signed: bool = False
    spread: float | None = None
    bold: bool = False
    underlined: bool = False
    marks: str = ""

    @property
    def value_text(self) -> str:
        return f"{self.value:{'+' if self.signed else ''}z.{self.digits}f}"

    @property
    def spread_text(self) -> str:
        return "" if self.spread is None else f" ± {self.spread:.{self.digits}f}"

    def __str__(self) -> str:
        return self.value_text + self.spread_text


Cell = Number | Words


def number_cell(value: float | None, unit: Unit, signed: bool = False) -> Cell:
    """Return a cell with a value in its unit, or an empty cell for None."""
    return "" if value is None else Number(value * unit.factor, unit.digits, signed)


@dataclass(frozen=True)
class Column:
    """A column's own header, and those `over` it that it shares with neighbours, from the top."""

    header: Words
    over: tuple[Words, ...] = ()


def columns(*headers: Words) -> list[Column]:
    return [Column(header) for header in headers]


@dataclass(frozen=True)
class Heading:
    """The start of a section of rows or, if `minor`, of a group in one. With no text, a rule."""

    text: Words = ""
    minor: bool = False


@dataclass(frozen=True)
class Span:
    """A header over `count` columns, of which the first has the index `start`."""

    text: Words
    start: int
    count: int


@dataclass(frozen=True)
class Table:
    """A title, a grid and notes.

    Attributes:
        context: Repeats in every CSV row what the title and notes say in the other formats.
        headings: Those above a row, by its index.
        csv_rows: Returns the rows of the CSV, if they are not those of the grid.
        name: The stem of its file's name.
        label: The key for LaTeX's \\ref.
        width: In LaTeX: column, page, or auto for the narrower one that it fits.
        stubs: How many leading columns name the row. They repeat if LaTeX must fold the table.
        wraps_notes: Whether the terminal breaks long notes. Otherwise each is a line, for grep.
    """

    title: Words
    columns: list[Column]
    rows: list[list[Cell]]
    notes: Sequence[Words] = ()
    context: Mapping[str, str] = field(default_factory=dict)
    headings: Mapping[int, list[Heading]] = field(default_factory=dict)
    csv_rows: Callable[[], Iterable[CsvRow]] | None = field(default=None, compare=False)
    name: str = ""
    label: str = ""
    width: str = "auto"
    stubs: int = 1
    wraps_notes: bool = False

    @property
    def headers(self) -> list[Words]:
        return [column.header for column in self.columns]

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Number) for row in self.rows)

    def longest_spread(self, column: int) -> str:
        """Return a column's longest ± text. Numbers without one leave its room, to line up."""
        cells = [row[column] for row in self.rows]
        return max((c.spread_text for c in cells if isinstance(c, Number)), key=len, default="")

    def spans(self) -> list[list[Span]]:
        """Return the lines of shared headers, from the top. Each line covers every column."""
        depth = max(len(column.over) for column in self.columns)
        paths = [column.over + ("",) * (depth - len(column.over)) for column in self.columns]
        return [list(_spans([path[: level + 1] for path in paths])) for level in range(depth)]

    def body(self) -> Iterator[Heading | list[Cell]]:
        """Yield the headings and rows, from the top."""
        for index, row in enumerate(self.rows):
            yield from self.headings.get(index, ())
            yield row

    def for_paper(self) -> "Table":
        """Return the table without its diagnostics."""
        return replace(self, notes=[n for n in self.notes if not isinstance(n, Diagnostic)])

    def with_columns(self, indices: Sequence[int]) -> "Table":
        rows = [[row[index] for index in indices] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in indices], rows=rows)


def _spans(paths: list[tuple[Words, ...]]) -> Iterator[Span]:
    """Yield a span for each run of columns whose headers agree from the top down."""
    start = 0
    for path, alike in groupby(paths):
        count = len(list(alike))
        yield Span(path[-1], start, count)
        start += count


def without_repeated_notes(tables: Sequence[Table]) -> Iterator[Table]:
    """Yield each table without the notes that an earlier table of results has given."""
    said: set[Words] = set()
    for table in tables:
        yield replace(table, notes=[line for line in table.notes if line not in said])
        if table.name:
            said.update(table.notes)


# As aligned text.


def print_tables(tables: Sequence[Table]) -> None:
    """Print tables to standard output, with bold and underlining where it is a terminal."""
    console = Console(highlight=False)
    for line in _lines(tables):
        if console.options.ascii_only:
            line.plain = line.plain.replace(RULE, "-")
        console.print(line, soft_wrap=True)


def to_text(tables: Sequence[Table]) -> str:
    """Return tables as the terminal shows them, without styles."""
    return "".join(f"{line.plain}\n" for line in _lines(tables))


def _lines(tables: Sequence[Table]) -> Iterator[Text]:
    for index, table in enumerate(without_repeated_notes(tables)):
        if index:
            yield Text()
        yield Text(_typed(table.title), style="bold")
        yield Text()
        yield from _grid(table)
        if table.notes:
            yield Text()
        for text in map(_typed, table.notes):
            for line in _wrapped(text) if table.wraps_notes else [text]:
                yield Text(line, style="dim")


def _wrapped(text: str) -> list[str]:
    """Break a note into lines that fit the terminal. Paths and hyphenated names stay whole."""
    return wrap(
        text, NOTE_COLUMNS, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )


def _grid(table: Table) -> Iterator[Text]:
    by_column = [_column(table, index) for index in range(len(table.columns))]
    widths = _widths(table, by_column)
    header, *rows = (_line(cells, widths) for cells in zip(*by_column, strict=True))
    for spans in table.spans():
        span_widths = [_span_width(span, widths) for span in spans]
        yield _line(list(map(_span_text, spans, span_widths)), span_widths)
    header.stylize("bold")
    yield header
    yield Text(RULE * (sum(widths) + GAP * (len(widths) - 1)))
    for index, row in enumerate(rows):
        for heading in table.headings.get(index, ()):
            if index and not heading.minor:
                yield Text()
            if heading.text:
                yield Text(f"{_typed(heading.text)}:", style="italic" if heading.minor else "bold")
        yield row


def _column(table: Table, index: int) -> list[Text]:
    """Return a column's header and cells, aligned. Marks hang outside, so that digits line up."""
    cells = [table.headers[index], *(row[index] for row in table.rows)]
    spread_width = len(table.longest_spread(index))
    typed = [
        cell.value_text + cell.spread_text.ljust(spread_width)
        if isinstance(cell, Number)
        else _typed(cell)
        for cell in cells
    ]
    width = max(map(cell_len, typed)) if table.is_numeric(index) else 0
    texts = []
    for cell, plain in zip(cells, typed, strict=True):
        text = Text(" " * (width - cell_len(plain)))
        text.append(plain.rstrip(), _style(cell))
        text.append(cell.marks if isinstance(cell, Number) else "")
        texts.append(text)
    return texts


def _style(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return ""
    if cell.bold:
        return "bold"
    return "underline" if cell.underlined else ""


def _widths(table: Table, by_column: list[list[Text]]) -> list[int]:
    """Return each column's width. The last under a shared header grows until the header fits."""
    widths = [max(text.cell_len for text in texts) for texts in by_column]
    for spans in reversed(table.spans()):
        for span in spans:
            lacking = cell_len(_typed(span.text)) - _span_width(span, widths)
            widths[span.start + span.count - 1] += max(lacking, 0)
    return widths


def _span_width(span: Span, widths: list[int]) -> int:
    return sum(widths[span.start : span.start + span.count]) + GAP * (span.count - 1)


def _span_text(span: Span, width: int) -> Text:
    """Return a shared header, centred between two rules if there is room for them."""
    text = _typed(span.text)
    spare = width - cell_len(text) - 2
    if text and spare >= 2:
        text = f"{RULE * (spare // 2)} {text} {RULE * (spare - spare // 2)}"
    return Text(text, style="bold")


def _line(cells: Sequence[Text], widths: list[int]) -> Text:
    line = Text()
    for cell, width in zip(cells, widths, strict=True):
        line.append(cell).append(" " * (width + GAP - cell.cell_len))
    line.rstrip()
    return line


def _typed(cell: Cell) -> str:
    return one_line(str(cell))
