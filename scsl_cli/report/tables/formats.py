"""Tables as CSV, Markdown and HTML, and the list of formats. A user's text stays text in each."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape

from scsl_cli.report.csv_rows import LEAKS, CsvRow, csv_text
from scsl_cli.report.tables.latex import to_latex
from scsl_cli.report.tables.table import (
    Cell,
    Heading,
    Number,
    Table,
    to_text,
    without_repeated_notes,
)
from scsl_cli.report.text import Words, joined, printed

CONTEXT_COLUMNS = (
    "direction",
    "metric",
    "variant",
    "relevance",
    "scored on",
    "dataset",
    "data",
    LEAKS,
)


def to_csv(tables: Sequence[Table]) -> str:
    """Return the tables as one CSV under one header, with every digit of the numbers."""
    rows = [row | dict(table.context) for table in tables for row in _csv_rows(table)]
    context = dict.fromkeys(name for table in tables for name in table.context)
    return csv_text(rows, last=[*context, *CONTEXT_COLUMNS])


def _csv_rows(table: Table) -> Iterator[CsvRow]:
    if table.csv_rows is not None:
        yield from table.csv_rows()
        return
    for row in table.rows:
        cells = zip(map(str, table.headers), row, strict=True)
        yield {name: cell.value if isinstance(cell, Number) else str(cell) for name, cell in cells}


def to_markdown(tables: Sequence[Table]) -> str:
    """Return the tables in GitHub's Markdown, without their diagnostics."""
    blocks = []
    for table in without_repeated_notes([table.for_paper() for table in tables]):
        grid = "\n".join(f"| {' | '.join(cells)} |" for cells in _markdown_rows(table))
        blocks += [f"**{_markdown(table.title)}**", grid, *map(_markdown, table.notes)]
    return "\n\n".join(blocks) + "\n"


def _markdown_rows(table: Table) -> Iterator[list[str]]:
    """Yield the cells of each line. Markdown has no shared headers, so each column repeats them."""
    count = len(table.columns)
    yield [_markdown(joined(" ", [*column.over, column.header])) for column in table.columns]
    yield ["---:" if table.is_numeric(index) else "---" for index in range(count)]
    for row in table.body():
        if not isinstance(row, Heading):
            yield list(map(_markdown_cell, row))
        elif row.text:
            stars = "*" if row.minor else "**"
            yield [f"{stars}{_markdown(row.text)}{stars}", *[""] * (count - 1)]


def _markdown_cell(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return _markdown(cell)
    text = str(cell)
    if cell.bold:
        text = f"**{text}**"
    elif cell.underlined:
        text = f"<ins>{text}</ins>"
    return text + _markdown(cell.marks)


def _markdown(words: Words) -> str:
    """Return the words with a backslash before whatever Markdown would interpret."""
    return re.sub(r"[\\`*_\[\]<|&~$]|^[#>+-](?=\s)", r"\\\g<0>", printed(words))


def to_html(tables: Sequence[Table]) -> str:
    """Return the tables as a fragment of HTML that needs no style sheet."""
    lines = [line for table in without_repeated_notes(tables) for line in _html_table(table)]
    return "\n".join(lines) + "\n"


def _html_table(table: Table) -> Iterator[str]:
    sides = ["right" if table.is_numeric(index) else "left" for index in range(len(table.columns))]
    yield f"<h3>{_html(table.title)}</h3>"
    yield '<div style="overflow-x:auto"><table>\n<thead>'
    for spans in table.spans():
        shared = (
            f'<th colspan="{span.count}" style="text-align:center">{_html(span.text)}</th>'
            for span in spans
        )
        yield f"<tr>{''.join(shared)}</tr>"
    yield _html_row("th", map(_html, table.headers), sides)
    yield "</thead>\n<tbody>"
    spreads = [table.longest_spread(index) for index in range(len(sides))]
    for row in table.body():
        if not isinstance(row, Heading):
            yield _html_row("td", map(_html_cell, row, spreads), sides)
            continue
        if not row.minor:
            yield "</tbody>\n<tbody>"
        if row.text:
            text = (
                f"<em>{_html(row.text)}</em>"
                if row.minor
                else f"<strong>{_html(row.text)}</strong>"
            )
            yield f'<tr><td colspan="{len(sides)}" style="text-align:left">{text}</td></tr>'
    yield "</tbody>\n</table></div>"
    if table.notes:
        yield f'<p class="notes"><small>{"<br>".join(map(_html, table.notes))}</small></p>'


def _html_row(tag: str, cells: Iterable[str], sides: list[str]) -> str:
    pairs = zip(cells, sides, strict=True)
    tagged = (f'<{tag} style="text-align:{side}">{cell}</{tag}>' for cell, side in pairs)
    return f"<tr>{''.join(tagged)}</tr>"


def _html_cell(cell: Cell, longest_spread: str) -> str:
    if not isinstance(cell, Number):
        return _html(cell)
    text = str(cell)
    if cell.bold:
        text = f"<strong>{text}</strong>"
    elif cell.underlined:
        text = f"<u>{text}</u>"
    if cell.marks:  # they hang outside, so that the digits line up
        text += f'<span style="display:inline-block;width:0">{cell.marks}</span>'
    if cell.spread is None and longest_spread:
        text += f'<span style="visibility:hidden">{longest_spread}</span>'
    return text


def _html(words: Words) -> str:
    """Return the words as HTML. Each $ is set apart, or a notebook would take it for TeX."""
    return escape(printed(words)).replace("$", "<span>$</span>")


TEXT_FORMATS: dict[str, Callable[[Sequence[Table]], str]] = {
    "table": to_text,
    "csv": to_csv,
    "markdown": to_markdown,
    "latex": to_latex,
    "html": to_html,
}
