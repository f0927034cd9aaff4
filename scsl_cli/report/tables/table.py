"""One table, whatever the format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from scsl_cli.report.text import Words, one_line

__all__ = ["Cell", "Column", "Heading", "Number", "Record", "Table", "columns", "one_line"]

DAGGER = "†"
CAPPED = "*"


@dataclass(frozen=True)
class Number:
    """`marks` follow it, and a note explains them."""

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
Record = dict[str, str | float]


@dataclass(frozen=True)
class Column:
    """`over` are the headers that it shares with its neighbours, from the top."""

    header: Words
    over: tuple[Words, ...] = ()


@dataclass(frozen=True)
class Heading:
    """Starts a block of rows or, if `minor`, a group within one. Without text it is a rule."""

    text: Words = ""
    minor: bool = False


@dataclass(frozen=True)
class Span:
    text: Words
    start: int
    count: int


@dataclass(frozen=True)
class Table:
    """A title, a grid and notes.

    Attributes:
        context: Repeats in every CSV row what the title and notes say in the other formats.
        headings: Those above a row, by its place.
        records: The rows of the CSV, if they are not those of the grid.
        name: For its file.
        label: For LaTeX's \\ref.
        width: In LaTeX: column, page, or auto for the narrower one that it fits.
        stubs: How many leading columns name the row. They repeat if LaTeX must fold the table.
    """

    title: Words
    columns: list[Column]
    rows: list[list[Cell]]
    notes: Sequence[Words] = ()
    context: Mapping[str, str] = field(default_factory=dict)
    headings: Mapping[int, list[Heading]] = field(default_factory=dict)
    records: list[Record] | None = None
    name: str = ""
    label: str = ""
    width: str = "auto"
    stubs: int = 1

    @property
    def headers(self) -> list[Words]:
        return [column.header for column in self.columns]

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Number) for row in self.rows)

    def spread_text(self, column: int) -> str:
        """The longest in the column. A number without one leaves its room, so digits line up."""
        cells = [row[column] for row in self.rows]
        return max((c.spread_text for c in cells if isinstance(c, Number)), key=len, default="")

    def spans(self) -> list[list[Span]]:
        """The lines of shared headers, from the top. Each covers every column."""
        depth = max(len(column.over) for column in self.columns)
        paths = [column.over + ("",) * (depth - len(column.over)) for column in self.columns]
        return [list(_spans([path[: level + 1] for path in paths])) for level in range(depth)]

    def body(self) -> Iterator[Heading | list[Cell]]:
        for place, row in enumerate(self.rows):
            yield from self.headings.get(place, ())
            yield row

    def with_columns(self, places: Sequence[int]) -> "Table":
        rows = [[row[place] for place in places] for row in self.rows]
        return replace(self, columns=[self.columns[place] for place in places], rows=rows)


def _spans(paths: list[tuple[Words, ...]]) -> Iterator[Span]:
    start = 0
    for path, alike in groupby(paths):
        count = len(list(alike))
        yield Span(path[-1], start, count)
        start += count


def columns(*headers: Words) -> list[Column]:
    return [Column(header) for header in headers]


def without_repeated_notes(tables: Sequence[Table]) -> Iterator[Table]:
    """For formats that are read from top to bottom."""
    said: set[Words] = set()
    for table in tables:
        yield replace(table, notes=[line for line in table.notes if line not in said])
        if table.name:
            said.update(table.notes)


GAP = 2
RULE = "─"


def print_tables(tables: Sequence[Table]) -> None:
    console = Console(highlight=False)
    for line in _lines(tables):
        if console.options.ascii_only:
            line.plain = line.plain.replace(RULE, "-")
        console.print(line, soft_wrap=True)


def to_text(tables: Sequence[Table]) -> str:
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
        for line in table.notes:
            yield Text(_typed(line), style="dim")


def _grid(table: Table) -> Iterator[Text]:
    by_column = [_column(table, place) for place in range(len(table.columns))]
    widths = _widths(table, by_column)
    header, *rows = (_line(cells, widths) for cells in zip(*by_column, strict=True))
    for spans in table.spans():
        rooms = [_room(span, widths) for span in spans]
        yield _line(list(map(_spanning, spans, rooms)), rooms)
    header.stylize("bold")
    yield header
    yield Text(RULE * (sum(widths) + GAP * (len(widths) - 1)))
    for place, row in enumerate(rows):
        for heading in table.headings.get(place, ()):
            yield from _heading(heading, is_first=place == 0)
        yield row


def _column(table: Table, place: int) -> list[Text]:
    """The header and the cells. Marks hang outside, so that the digits line up."""
    cells = [table.headers[place], *(row[place] for row in table.rows)]
    spread_width = len(table.spread_text(place))
    typed = [
        cell.value_text + cell.spread_text.ljust(spread_width)
        if isinstance(cell, Number)
        else _typed(cell)
        for cell in cells
    ]
    width = max(map(cell_len, typed)) if table.is_numeric(place) else 0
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
    widths = [max(text.cell_len for text in texts) for texts in by_column]
    for spans in reversed(table.spans()):
        for span in spans:
            lacking = cell_len(_typed(span.text)) - _room(span, widths)
            widths[span.start + span.count - 1] += max(lacking, 0)
    return widths


def _room(span: Span, widths: list[int]) -> int:
    return sum(widths[span.start : span.start + span.count]) + GAP * (span.count - 1)


def _spanning(span: Span, room: int) -> Text:
    text = _typed(span.text)
    spare = room - cell_len(text) - 2
    if text and spare >= 2:
        text = f"{RULE * (spare // 2)} {text} {RULE * (spare - spare // 2)}"
    return Text(text, style="bold")


def _line(cells: Sequence[Text], widths: list[int]) -> Text:
    line = Text()
    for cell, width in zip(cells, widths, strict=True):
        line.append(cell).append(" " * (width + GAP - cell.cell_len))
    line.rstrip()
    return line


def _heading(heading: Heading, is_first: bool) -> Iterator[Text]:
    if not is_first and not heading.minor:
        yield Text()
    if heading.text:
        yield Text(f"{_typed(heading.text)}:", style="italic" if heading.minor else "bold")


def _typed(cell: Cell) -> str:
    return one_line(str(cell))
