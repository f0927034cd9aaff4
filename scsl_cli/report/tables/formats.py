"""Tables as CSV, Markdown and HTML, and the list of formats. A user's text stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape

from scsl_cli.report.tables.latex import to_latex
from scsl_cli.report.tables.table import (
    Cell,
    Heading,
    Number,
    Record,
    Table,
    print_tables,
    to_text,
    without_repeated_notes,
)
from scsl_cli.report.text import Words, joined, one_line, printed

__all__ = ["TEXT_FORMATS", "csv_text", "print_tables", "to_html"]

CONTEXT_COLUMNS = ("direction", "metric", "variant", "relevance", "scored on", "dataset", "data")


def to_csv(tables: Sequence[Table]) -> str:
    """One header over all tables, with numbers in full."""
    records = [record | dict(table.context) for table in tables for record in _records(table)]
    context = dict.fromkeys(name for table in tables for name in table.context)
    return csv_text(records, last=[*context, *CONTEXT_COLUMNS])


def csv_text(records: Sequence[Record], last: Sequence[str] = ()) -> str:
    """Columns stand in the order in which they first appear, but those in `last` at the end."""
    names = dict.fromkeys(name for record in records for name in record)
    ordered = sorted(names, key=lambda name: name in last)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(_inert, ordered))
    writer.writerows([_inert(record.get(name, "")) for name in ordered] for record in records)
    return output.getvalue()


def _records(table: Table) -> list[Record]:
    if table.records is not None:
        return table.records
    names = list(map(str, table.headers))
    return [dict(zip(names, map(_in_full, row), strict=True)) for row in table.rows]


def _in_full(cell: Cell) -> str | float:
    return cell.value if isinstance(cell, Number) else str(cell)


def _inert(value: str | float) -> str | float:
    """A spreadsheet would run these as formulas."""
    if not isinstance(value, str):
        return value
    text = one_line(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def to_markdown(tables: Sequence[Table]) -> str:
    blocks = []
    for table in without_repeated_notes(tables):
        grid = "\n".join(f"| {' | '.join(cells)} |" for cells in _markdown_rows(table))
        blocks += [f"**{_markdown(table.title)}**", grid, *map(_markdown, table.notes)]
    return "\n\n".join(blocks) + "\n"


def _markdown_rows(table: Table) -> Iterator[list[str]]:
    """Markdown has no shared headers, so each column spells out its own."""
    count = len(table.columns)
    yield [_markdown(joined(" ", [*column.over, column.header])) for column in table.columns]
    yield ["---:" if table.is_numeric(place) else "---" for place in range(count)]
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
    return re.sub(r"[\\`*_\[\]<|&~$]|^[#>+-](?=\s)", r"\\\g<0>", printed(words))


def to_html(tables: Sequence[Table]) -> str:
    """A fragment, which needs no style sheet."""
    lines = [line for table in without_repeated_notes(tables) for line in _html_table(table)]
    return "\n".join(lines) + "\n"


def _html_table(table: Table) -> Iterator[str]:
    sides = ["right" if table.is_numeric(place) else "left" for place in range(len(table.columns))]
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
    spreads = [table.spread_text(place) for place in range(len(sides))]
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


def _html_cell(cell: Cell, usual_spread: str) -> str:
    if not isinstance(cell, Number):
        return _html(cell)
    text = str(cell)
    if cell.bold:
        text = f"<strong>{text}</strong>"
    elif cell.underlined:
        text = f"<u>{text}</u>"
    if cell.marks:  # they hang outside, so that the digits line up
        text += f'<span style="display:inline-block;width:0">{cell.marks}</span>'
    if cell.spread is None and usual_spread:
        text += f'<span style="visibility:hidden">{usual_spread}</span>'
    return text


def _html(words: Words) -> str:
    """Notebooks would set what stands between two $ of one element as mathematics."""
    return escape(printed(words)).replace("$", "<span>$</span>")


TEXT_FORMATS: dict[str, Callable[[Sequence[Table]], str]] = {
    "table": to_text,
    "csv": to_csv,
    "markdown": to_markdown,
    "latex": to_latex,
    "html": to_html,
}
