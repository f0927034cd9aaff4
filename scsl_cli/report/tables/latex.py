"""Tables as LaTeX that fits an IEEE column or page. It needs only the booktabs package.

A table too wide for the page is folded into grids, one below the other, and one too long goes on
in another float. Nothing is scaled, so the type keeps its size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from scsl_cli.report.escapes import latex_label
from scsl_cli.report.tables.table import CAPPED, DAGGER, Cell, Heading, Number, Span, Table
from scsl_cli.report.text import ems, latex, phrase, printed

COLUMN_POINTS, PAGE_POINTS = 252, 516
MOST_LINES = 66
NOTE_LETTERS_A_POINT = 0.3
LONGEST_CELL_EMS = 22  # longer text is wrapped
SPREAD_SCALE = 0.8
_MARKS = {DAGGER: r"\dagger", CAPPED: r"\ast"}


@dataclass(frozen=True)
class Layout:
    """The width that a table may take, its font's size and half its column gap, in points."""

    width: int
    font: int
    padding: float

    def holds(self, table: Table) -> bool:
        return self.width_of(table) <= self.width

    def width_of(self, table: Table) -> float:
        """Estimate a table's width in points."""
        widths = [
            self.font * min(_column_ems(table, index), LONGEST_CELL_EMS) + 2 * self.padding
            for index in range(len(table.columns))
        ]
        for spans in reversed(table.spans()):
            for span in spans:
                end = span.start + span.count
                needed = self.font * ems(span.text) + 2 * self.padding
                widths[end - 1] += max(needed - sum(widths[span.start : end]), 0)
        headings = [self.font * ems(row.text) for row in table.body() if isinstance(row, Heading)]
        return max([sum(widths), *headings])


# For each `table.width`, the layouts that are tried in turn.
_IN_COLUMN = [Layout(COLUMN_POINTS, 8, 6), Layout(COLUMN_POINTS, 8, 4), Layout(COLUMN_POINTS, 8, 3)]
_IN_PAGE = [Layout(PAGE_POINTS, 8, 6), Layout(PAGE_POINTS, 8, 4), Layout(PAGE_POINTS, 8, 3)]
_LAYOUTS = {
    "auto": [*_IN_COLUMN, *_IN_PAGE, Layout(PAGE_POINTS, 7, 3)],
    "page": [*_IN_PAGE, Layout(PAGE_POINTS, 7, 3)],
    "column": [*_IN_COLUMN, Layout(COLUMN_POINTS, 7, 3)],
}


def to_latex(tables: Sequence[Table]) -> str:
    """Return the tables as LaTeX floats, without their diagnostics."""
    return "\n".join(text for table in tables for text in _floats(table.for_paper()))


def _floats(table: Table) -> Iterator[str]:
    """Yield a table's floats: one, unless the table is longer than a page."""
    layouts = _LAYOUTS[table.width]
    layout = next((layout for layout in layouts if layout.holds(table)), layouts[-1])
    grids = [piece for grid in _fold_columns(table, layout) for piece in _split_rows(grid)]
    note_letters = sum(len(printed(line)) for line in table.notes)
    note_lines = note_letters / (NOTE_LETTERS_A_POINT * layout.width)
    pages: list[list[Table]] = [[]]
    for grid in grids:
        if pages[-1] and sum(map(_line_count, [*pages[-1], grid])) + note_lines > MOST_LINES:
            pages.append([])
        pages[-1].append(grid)
    for number, page in enumerate(pages, 1):
        shown = table if number == len(pages) else replace(table, notes=())
        if number > 1:
            shown = replace(shown, title=phrase(table.title, " (continued)"), label="")
        yield "\n".join(_float(shown, page, layout)) + "\n"


def _float(table: Table, grids: list[Table], layout: Layout) -> Iterator[str]:
    """Yield the lines of one float: the table's caption, these grids and the table's notes."""
    environment = "table*" if layout.width == PAGE_POINTS else "table"
    size = r"\footnotesize" if layout.font == 8 else r"\scriptsize"
    yield f"\\begin{{{environment}}}"
    yield f"  \\caption{{{latex(table.title)}}}"
    if table.label:
        yield f"  \\label{{{latex_label(table.label)}}}"
    yield f"  \\centering{size}\\setlength{{\\tabcolsep}}{{{layout.padding:g}pt}}"
    for index, grid in enumerate(grids):
        if index:
            yield r"  \par\medskip"
        yield from _tabular(grid)
    if table.notes:
        share = min(max(max(map(layout.width_of, grids)) / layout.width, 0.7), 1)
        width = r"\linewidth" if layout.width == COLUMN_POINTS else f"{share:.2f}\\linewidth"
        yield f"  \\par\\smallskip\\parbox{{{width}}}{{\\scriptsize\\raggedright"
        yield from (f"    {latex(line)}" for line in table.notes)
        yield "  }"
    yield f"\\end{{{environment}}}"


def _fold_columns(table: Table, layout: Layout) -> list[Table]:
    """Split a table's columns into grids that fit the layout, each with the stubs.

    Columns under one top header stay together, if they can.
    """
    stubs, others = list(range(table.stubs)), range(table.stubs, len(table.columns))
    groups: list[list[int]] = []
    for top, indices in groupby(others, lambda index: table.columns[index].over[:1]):
        group = list(indices)
        stays_whole = top and layout.holds(table.with_columns(stubs + group))
        groups += [group] if stays_whole else [[index] for index in group]
    grids: list[list[int]] = [[]]
    for group in groups:
        if grids[-1] and not layout.holds(table.with_columns(stubs + grids[-1] + group)):
            grids.append([])
        grids[-1] += group
    return [table.with_columns(stubs + indices) for indices in grids]


def _split_rows(table: Table) -> Iterator[Table]:
    """Split a table's rows into grids that fit a page, where a section starts if possible."""
    most_rows = MOST_LINES - 14  # room for headers, headings and notes
    sections = {i: h for i, found in table.headings.items() for h in found if not h.minor}
    start = 0
    while True:
        stop = start + most_rows
        if stop < len(table.rows):
            stop = max((index for index in sections if start < index <= stop), default=stop)
        headings = {i - start: found for i, found in table.headings.items() if start <= i < stop}
        if start not in sections and (earlier := [index for index in sections if index < start]):
            headings[0] = [sections[max(earlier)], *headings.get(0, [])]
        yield replace(table, rows=table.rows[start:stop], headings=headings)
        if (start := stop) >= len(table.rows):
            return


def _line_count(table: Table) -> int:
    return len(list(table.body())) + len(table.spans()) + 3


def _tabular(table: Table) -> Iterator[str]:
    count = len(table.columns)
    alignment = "".join(_alignment(table, index) for index in range(count))
    yield f"  \\begin{{tabular}}{{{alignment}}}"
    yield r"    \toprule"
    for spans in table.spans():
        yield _line([f"\\multicolumn{{{s.count}}}{{c}}{{{latex(s.text)}}}" for s in spans])
        yield "    " + "".join(_rule_under(span) for span in spans if span.text)
    yield _line(list(map(latex, table.headers)))
    yield r"    \midrule"
    spreads = [table.longest_spread(index) for index in range(count)]
    follows_rule = True
    for row in table.body():
        if not isinstance(row, Heading):
            yield _line(list(map(_cell, row, spreads)))
        else:
            yield from _heading(row, count, follows_rule)
        follows_rule = isinstance(row, Heading)
    yield r"    \bottomrule"
    yield r"  \end{tabular}"


def _heading(heading: Heading, count: int, follows_rule: bool) -> Iterator[str]:
    if not follows_rule:
        yield r"    \addlinespace" if heading.minor else r"    \midrule"
    if heading.text:
        font = "textit" if heading.minor else "textbf"
        yield _line([f"\\multicolumn{{{count}}}{{l}}{{\\{font}{{{latex(heading.text)}}}}}"])


def _alignment(table: Table, index: int) -> str:
    if _column_ems(table, index) > LONGEST_CELL_EMS:
        return f"p{{{LONGEST_CELL_EMS}em}}"
    return "r" if table.is_numeric(index) else "l"


def _rule_under(span: Span) -> str:
    return f"\\cmidrule(lr){{{span.start + 1}-{span.start + span.count}}}"


def _line(cells: list[str]) -> str:
    return f"    {' & '.join(cells)} \\\\"


def _spread(text: str) -> str:
    return f"{{\\tiny{latex(text.replace(' ', ''))}}}"


def _cell(cell: Cell, longest_spread: str) -> str:
    """Return a cell's LaTeX. Marks take no room and a missing ± leaves its own, to align digits."""
    if not isinstance(cell, Number):
        return latex(cell)
    text = cell.value_text.replace("-", "$-$")
    if cell.bold:
        text = f"\\textbf{{{text}}}"
    elif cell.underlined:
        text = f"\\underline{{{text}}}"
    if cell.spread is not None:
        text += _spread(cell.spread_text)
    if cell.marks:
        marks = "".join(_MARKS[mark] for mark in cell.marks)
        text += f"\\rlap{{\\smash{{$^{{{marks}}}$}}}}"
    if cell.spread is None and longest_spread:
        text += f"\\hphantom{{{_spread(longest_spread)}}}"
    return text


def _column_ems(table: Table, index: int) -> float:
    return max(map(_cell_ems, [table.headers[index], *(row[index] for row in table.rows)]))


def _cell_ems(cell: Cell) -> float:
    if not isinstance(cell, Number):
        return ems(cell)
    return ems(cell.value_text) + SPREAD_SCALE * ems(cell.spread_text.replace(" ", ""))
