"""Tables as LaTeX that fits an IEEE column or page. It needs only the booktabs package.

A table too wide for the page is folded into grids, one below the other, and one too long goes on
in another float. Nothing is scaled, so the type keeps its size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from scsl_cli.report.latex_text import ems, label_text, latex
from scsl_cli.report.tables.table import CAPPED, DAGGER, Cell, Heading, Number, Span, Table
from scsl_cli.report.text import phrase, printed

COLUMN_POINTS, PAGE_POINTS = 252, 516
MOST_LINES = 66
NOTE_LETTERS_A_POINT = 0.3
LONGEST_CELL_EMS = 22  # longer text is wrapped
SPREAD_SCALE = 0.8
_MARKS = {DAGGER: r"\dagger", CAPPED: r"\ast"}


@dataclass(frozen=True)
class Fit:
    """Lengths are in points. `padding` is half the gap between two columns."""

    room: int
    font: int
    padding: float

    def holds(self, table: Table) -> bool:
        return self.width_of(table) <= self.room

    def width_of(self, table: Table) -> float:
        widths = [
            self.font * min(_column_ems(table, place), LONGEST_CELL_EMS) + 2 * self.padding
            for place in range(len(table.columns))
        ]
        for spans in reversed(table.spans()):
            for span in spans:
                end = span.start + span.count
                needed = self.font * ems(span.text) + 2 * self.padding
                widths[end - 1] += max(needed - sum(widths[span.start : end]), 0)
        headings = [self.font * ems(row.text) for row in table.body() if isinstance(row, Heading)]
        return max([sum(widths), *headings])


_IN_COLUMN = [Fit(COLUMN_POINTS, 8, padding) for padding in (6, 4, 3)]
_IN_PAGE = [Fit(PAGE_POINTS, 8, padding) for padding in (6, 4, 3)]
_FITS = {
    "auto": [*_IN_COLUMN, *_IN_PAGE, Fit(PAGE_POINTS, 7, 3)],
    "page": [*_IN_PAGE, Fit(PAGE_POINTS, 7, 3)],
    "column": [*_IN_COLUMN, Fit(COLUMN_POINTS, 7, 3)],
}


def to_latex(tables: Sequence[Table]) -> str:
    return "\n".join(text for table in tables for text in _floats(table))


def _floats(table: Table) -> Iterator[str]:
    fits = _FITS[table.width]
    fit = next((fit for fit in fits if fit.holds(table)), fits[-1])
    grids = [piece for grid in _folded(table, fit) for piece in _cut(grid)]
    note_lines = sum(len(printed(line)) for line in table.notes) / (NOTE_LETTERS_A_POINT * fit.room)
    pages: list[list[Table]] = [[]]
    for grid in grids:
        if pages[-1] and sum(map(_line_count, [*pages[-1], grid])) + note_lines > MOST_LINES:
            pages.append([])
        pages[-1].append(grid)
    for number, page in enumerate(pages, 1):
        shown = table if number == len(pages) else replace(table, notes=())
        if number > 1:
            shown = replace(shown, title=phrase(table.title, " (continued)"), label="")
        yield "\n".join(_float(shown, page, fit)) + "\n"


def _float(table: Table, grids: list[Table], fit: Fit) -> Iterator[str]:
    environment = "table*" if fit.room == PAGE_POINTS else "table"
    size = r"\footnotesize" if fit.font == 8 else r"\scriptsize"
    yield f"\\begin{{{environment}}}"
    yield f"  \\caption{{{latex(table.title)}}}"
    if table.label:
        yield f"  \\label{{{label_text(table.label)}}}"
    yield f"  \\centering{size}\\setlength{{\\tabcolsep}}{{{fit.padding:g}pt}}"
    for place, grid in enumerate(grids):
        if place:
            yield r"  \par\medskip"
        yield from _tabular(grid)
    if table.notes:
        share = min(max(max(map(fit.width_of, grids)) / fit.room, 0.7), 1)
        width = r"\linewidth" if fit.room == COLUMN_POINTS else f"{share:.2f}\\linewidth"
        yield f"  \\par\\smallskip\\parbox{{{width}}}{{\\scriptsize\\raggedright"
        yield from (f"    {latex(line)}" for line in table.notes)
        yield "  }"
    yield f"\\end{{{environment}}}"


def _folded(table: Table, fit: Fit) -> list[Table]:
    """Columns under one top header stay together, if they can."""
    stubs, others = list(range(table.stubs)), range(table.stubs, len(table.columns))
    units: list[list[int]] = []
    for top, places in groupby(others, lambda place: table.columns[place].over[:1]):
        unit = list(places)
        stays_whole = top and fit.holds(table.with_columns(stubs + unit))
        units += [unit] if stays_whole else [[place] for place in unit]
    grids: list[list[int]] = [[]]
    for unit in units:
        if grids[-1] and not fit.holds(table.with_columns(stubs + grids[-1] + unit)):
            grids.append([])
        grids[-1] += unit
    return [table.with_columns(stubs + places) for places in grids]


def _cut(table: Table) -> Iterator[Table]:
    """Into pieces that fit a page: where a block starts, or else anywhere."""
    most_rows = MOST_LINES - 14  # room for headers, headings and notes
    blocks = {p: h for p, found in table.headings.items() for h in found if not h.minor}
    start = 0
    while True:
        stop = start + most_rows
        if stop < len(table.rows):
            stop = max((place for place in blocks if start < place <= stop), default=stop)
        headings = {p - start: found for p, found in table.headings.items() if start <= p < stop}
        if start not in blocks and (earlier := [place for place in blocks if place < start]):
            headings[0] = [blocks[max(earlier)], *headings.get(0, [])]
        yield replace(table, rows=table.rows[start:stop], headings=headings)
        if (start := stop) >= len(table.rows):
            return


def _line_count(table: Table) -> int:
    return len(list(table.body())) + len(table.spans()) + 3


def _tabular(table: Table) -> Iterator[str]:
    count = len(table.columns)
    alignment = "".join(_alignment(table, place) for place in range(count))
    yield f"  \\begin{{tabular}}{{{alignment}}}"
    yield r"    \toprule"
    for spans in table.spans():
        yield _line([f"\\multicolumn{{{s.count}}}{{c}}{{{latex(s.text)}}}" for s in spans])
        yield "    " + "".join(_rule_under(span) for span in spans if span.text)
    yield _line(list(map(latex, table.headers)))
    yield r"    \midrule"
    spreads = [table.spread_text(place) for place in range(count)]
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


def _alignment(table: Table, place: int) -> str:
    if _column_ems(table, place) > LONGEST_CELL_EMS:
        return f"p{{{LONGEST_CELL_EMS}em}}"
    return "r" if table.is_numeric(place) else "l"


def _rule_under(span: Span) -> str:
    return f"\\cmidrule(lr){{{span.start + 1}-{span.start + span.count}}}"


def _line(cells: list[str]) -> str:
    return f"    {' & '.join(cells)} \\\\"


def _spread(text: str) -> str:
    return f"{{\\tiny{latex(text.replace(' ', ''))}}}"


def _cell(cell: Cell, usual_spread: str) -> str:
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
    if cell.spread is None and usual_spread:
        text += f"\\hphantom{{{_spread(usual_spread)}}}"
    return text


def _column_ems(table: Table, place: int) -> float:
    return max(map(_cell_ems, [table.headers[place], *(row[place] for row in table.rows)]))


def _cell_ems(cell: Cell) -> float:
    if not isinstance(cell, Number):
        return ems(cell)
    return ems(cell.value_text) + SPREAD_SCALE * ems(cell.spread_text.replace(" ", ""))
