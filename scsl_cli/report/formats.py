"""Tables as terminal text, CSV, Markdown and LaTeX. A user's text stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from scsl_cli.report.table import DAGGER, Cell, Number, Table, one_line

UNLIMITED_WIDTH = 10_000


def print_tables(tables: Sequence[Table]) -> None:
    """Never folded or cut to the terminal's width, because that would cut digits."""
    console = Console(width=UNLIMITED_WIDTH, highlight=False)
    for index, table in enumerate(tables):
        console.print(Text(("\n" if index else "") + one_line(table.title), style="bold"))
        grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        by_column = [_terminal_column(table, place) for place in range(len(table.columns))]
        for header, *_ in by_column:
            grid.add_column(header)
        for cells in list(zip(*by_column, strict=True))[1:]:
            grid.add_row(*cells)
        console.print("", grid, "")
        for line in table.notes:
            console.print(Text(one_line(line), style="dim"))


def _terminal_column(table: Table, place: int) -> list[Text]:
    """The header and the cells. Marks hang outside, so that the digits line up."""
    cells = [table.headers[place], *(row[place] for row in table.rows)]
    texts = [one_line(str(cell)) for cell in cells]
    width = max(map(len, texts)) if table.is_numeric(place) else 0
    return [
        Text(text.rjust(width) + DAGGER * cell.marked, style="bold" if cell.bold else "")
        if isinstance(cell, Number)
        else Text(text.rjust(width))
        for cell, text in zip(cells, texts, strict=True)
    ]


def to_csv(tables: Sequence[Table]) -> str:
    """One header over all tables, with numbers in full."""
    records = [_record(table, row) for table in tables for row in table.rows]
    context = dict.fromkeys(name for table in tables for name in table.context)
    names = [*dict.fromkeys(n for record in records for n in record if n not in context), *context]
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(_inert, names))
    writer.writerows([record.get(name, "") for name in names] for record in records)
    return output.getvalue()


def _record(table: Table, row: list[Cell]) -> dict[str, str | float]:
    record: dict[str, str | float] = {}
    for column, cell in zip(table.columns, row, strict=True):
        name = column.header if column.csv_name is None else column.csv_name
        if name and isinstance(cell, Number):
            spread = {} if cell.spread is None else {"std": cell.spread}
            record[name] = cell.value
            record |= {f"{name} {key}": value for key, value in {**spread, **cell.details}.items()}
        elif name:
            record[name] = _inert(str(cell))
    return record | {name: _inert(value) for name, value in table.context.items()}


def _inert(text: str) -> str:
    """A spreadsheet would run these as formulas."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def to_markdown(tables: Sequence[Table]) -> str:
    def cell_text(cell: Cell) -> str:
        if not isinstance(cell, Number):
            return _markdown(cell)
        return (f"**{cell}**" if cell.bold else str(cell)) + DAGGER * cell.marked

    blocks = []
    for table in tables:
        rule = ["---:" if table.is_numeric(place) else "---" for place in range(len(table.columns))]
        rows = [list(map(cell_text, table.headers)), rule, *(map(cell_text, r) for r in table.rows)]
        grid = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
        blocks += [f"**{_markdown(table.title)}**", grid, *map(_markdown, table.notes)]
    return "\n\n".join(blocks) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<|&~$]|^[#>+-](?=\s)", r"\\\g<0>", one_line(text))


_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be its options
    **{character: f"${character}$" for character in "<>|"},
    "->": r"$\rightarrow$",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "‖": r"$\|$",
    "ℓ": r"$\ell$",
    "Φ": r"$\Phi$",
    DAGGER: r"$\dagger$",
}
_LATEX_PATTERN = re.compile("|".join(map(re.escape, _LATEX)))


def to_latex(tables: Sequence[Table]) -> str:
    """Needs only the booktabs package."""
    return "\n".join(map(_latex_table, tables))


def _latex_table(table: Table) -> str:
    def line(cells: Sequence[Cell]) -> str:
        return f"    {' & '.join(map(_latex_cell, cells))} \\\\"

    alignment = "".join(
        "r" if table.is_numeric(place) else "l" for place in range(len(table.columns))
    )
    lines = [
        r"\begin{table}",
        r"  \centering\small",
        f"  \\caption{{{_latex(' '.join([f'{table.title}.', *table.notes]))}}}",
        f"  \\begin{{tabular}}{{{alignment}}}",
        r"    \toprule",
        line(table.headers),
        r"    \midrule",
        *map(line, table.rows),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return _latex(cell)
    text = _latex(str(cell)).replace("-", "$-$")
    return (f"\\textbf{{{text}}}" if cell.bold else text) + r"\rlap{$^\dagger$}" * cell.marked


def _latex(text: str) -> str:
    return _LATEX_PATTERN.sub(lambda match: _LATEX[match[0]], one_line(text))


TEXT_FORMATS: dict[str, Callable[[Sequence[Table]], str]] = {
    "csv": to_csv,
    "markdown": to_markdown,
    "latex": to_latex,
}
