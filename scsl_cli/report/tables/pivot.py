"""The grid of a table of results: a pivot of datasets, rows, variants and measures.

A measure is a metric in one direction. Without a variant to put across, measures are the columns.
With one, its values are the columns, and each measure is a block of lines.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from scsl_cli.common.settings import row_label, settings_text, value_text
from scsl_cli.config.presentation import TableSettings
from scsl_cli.report.naming import (
    BITS,
    Names,
    apart_from,
    conditions_of,
    directions_of,
    is_of_pairs,
    metric_title,
    only,
    values_of,
    variant_keys,
)
from scsl_cli.report.tables.cells import MISSING, Cells, mean_ranks
from scsl_cli.report.tables.table import Cell, Column, Heading, Number, Table
from scsl_cli.report.text import Words, joined, phrase
from scsl_cli.results.schema import AVERAGE, LEVEL, Results, Row
from scsl_cli.retrieval.metrics import Metric

EXTRAS = {"published": "published", "difference": "diff.", "interval": f"{LEVEL:.0%} CI"}
NO_VALUE = "n/a"
MEAN_RANK = "mean rank"


class Measure(NamedTuple):
    metric: str
    direction: str


@dataclass(frozen=True)
class Place:
    """A column of figures: those of one run, at one `value` across or else in one `measure`."""

    run: int
    column: Column
    value: str | None = None
    measure: Measure | None = None
    extra: str | None = None


@dataclass
class Line:
    """One method, with its rows by run and by the value across."""

    first: Row
    own_variant: dict[str, Any]
    rows: dict[tuple[int, str | None], Row] = field(default_factory=dict)

    def at(self, place: Place) -> Row | None:
        return self.rows.get((place.run, place.value))


@dataclass(frozen=True)
class Block:
    heading: Words
    lines: list[Line]
    measure: Measure | None = None


@dataclass(frozen=True, eq=False)
class Pivot:
    runs: Sequence[Results]
    metrics: Sequence[str]
    settings: TableSettings
    names: Names

    def table(self) -> Table:
        """Without a title or notes."""
        stubs = [self.names.word("method"), *map(self.names.parameter, self._swept)]
        if self.shows_database:
            stubs.append(self.names.word("database"))
        head = [*map(Column, stubs), *(place.column for place in self._places)]
        if self.shows_ranks:
            head.append(Column(self.names.word(MEAN_RANK)))
        if self._swept:
            head.append(Column(self.names.word("best")))

        rows: list[list[Cell]] = []
        headings: dict[int, list[Heading]] = {}
        for item in self._body(len(stubs)):
            if isinstance(item, Heading):
                headings.setdefault(len(rows), []).append(item)
            else:
                rows.append(item + [""] * (len(head) - len(item)))
        return Table("", head, rows, headings=headings, stubs=len(stubs))

    @cached_property
    def across(self) -> str | None:
        """Of the variants that rows share, the one with the most values."""
        keys = variant_keys(self.runs)
        if self._swept or self.settings.across == "none":
            return None
        if self.settings.across in keys:
            return self.settings.across
        if len({row.name for row in self._rows}) > 1:
            keys = conditions_of(self.runs)
        return max(keys, key=lambda key: len(values_of(self._rows, key)), default=None)

    @cached_property
    def extras(self) -> list[str]:
        """Those that are wanted, and that some row has."""
        usual = ["published"]
        if self._extras_are_columns:
            usual = list(EXTRAS) if len(self.metrics) == 1 else ["published", "difference"]
        wanted = [kind for kind in EXTRAS if kind in (self.settings.columns or usual)]
        return [kind for kind in wanted if any(self._has(kind, m) for m in self.metrics)]

    @cached_property
    def shows_database(self) -> bool:
        """Modes that differ are never hidden. One mode for all is also in the notes."""
        modes = {row.database for row in self._rows if row.database}
        if not modes or "database" in variant_keys(self.runs):
            return False
        return len(modes) > 1 or self._wants("database")

    @cached_property
    def shows_ranks(self) -> bool:
        if len(self.runs) < 2 or not self._wants("rank"):
            return False
        return any(map(self._ranks, self._blocks))

    @property
    def ranked_by(self) -> str:
        return "rsum" if "rsum" in self.metrics else self.metrics[0]

    # Columns.

    @cached_property
    def _places(self) -> list[Place]:
        places: list[Place] = []
        for index, run in enumerate(self.runs):
            over = (self.names.dataset(run),) if len(self.runs) > 1 else ()
            if self.across:
                places += self._value_places(index, self.across, over)
            else:
                places += self._measure_places(index, over)
        return places

    def _value_places(self, run: int, key: str, over: tuple[Words, ...]) -> Iterator[Place]:
        rows = list(filter(self._has_figures, self.runs[run].results))
        if key != BITS:
            over = (*over, self.names.parameter(key))
        for text in map(value_text, values_of(rows, key)):
            yield Place(run, Column(f"{text} bits" if key == BITS else text, over), text)
        if any(key not in (row.variant or {}) for row in rows):
            yield Place(run, Column(NO_VALUE, over))

    def _measure_places(self, run: int, over: tuple[Words, ...]) -> Iterator[Place]:
        for measure in self._measures(self.runs[run]):
            *shared, header = self._measure_name(measure)
            place = Place(run, Column(header, (*over, *shared)), measure=measure)
            yield place
            for kind in self.extras if self._extras_are_columns else ():
                has_column = kind != "interval" or measure.direction == AVERAGE
                if has_column and self._has(kind, measure.metric):
                    column = replace(place.column, header=self.names.word(EXTRAS[kind]))
                    yield replace(place, column=column, extra=kind)

    def _measures(self, run: Results) -> list[Measure]:
        """Papers on pairs give each direction's figures, and then only rSum of them all."""
        found = [Measure(m, d) for m in self.metrics for d in directions_of(run, m)]
        directions = list(dict.fromkeys(measure.direction for measure in found))
        chosen = [name for name in self.settings.columns if "->" in name or name == AVERAGE]
        if not set(chosen) & set(directions):  # this dataset's views have other names
            chosen = []
        if len(self.metrics) > 1:
            found = [m for m in found if m.metric != "rsum" or m.direction == AVERAGE]
            if is_of_pairs(run) and AVERAGE not in chosen:
                found = [m for m in found if m.metric == "rsum" or m.direction != AVERAGE]
                chosen = [*(chosen or directions), AVERAGE]
        return [
            m for name in dict.fromkeys(chosen or directions) for m in found if m.direction == name
        ]

    def _measure_name(self, measure: Measure) -> list[Words]:
        direction = self.names.direction(measure.direction, measure.metric)
        if len(self.metrics) == 1:
            return [direction]
        metric = self.names.of(metric_title(measure.metric, self.runs))
        return [metric] if measure.metric == "rsum" else [direction, metric]

    # Lines.

    @cached_property
    def _blocks(self) -> list[Block]:
        by_conditions = self._lines()
        if not self.across:
            return [Block(heading, lines) for heading, lines in by_conditions.items()]
        measures = dict.fromkeys(m for run in self.runs for m in self._measures(run))
        return [
            Block(
                joined(", ", filter(str, [*self._measure_name(measure), heading])), lines, measure
            )
            for measure in sorted(measures, key=lambda measure: measure.direction == AVERAGE)
            for heading, lines in by_conditions.items()
        ]

    def _lines(self) -> dict[Words, list[Line]]:
        """By the conditions that are not across."""
        conditions = [key for key in conditions_of(self.runs) if key != self.across]
        found: dict[Words, dict[tuple, Line]] = {}
        for index, run in enumerate(self.runs):
            for row in filter(self._has_figures, run.results):
                own = apart_from(row, [self.across, *conditions])
                key = row_label(row.name, own), settings_text(row.point or {})
                lines = found.setdefault(self.names.settings(only(row, conditions)), {})
                line = lines.setdefault(key, Line(row, own))
                variant = row.variant or {}
                value = value_text(variant[self.across]) if self.across in variant else None
                line.rows[index, value] = row
        return {heading: list(lines.values()) for heading, lines in found.items()}

    def _body(self, stubs: int) -> Iterator[Heading | list[Cell]]:
        for block in self._blocks:
            yield Heading(block.heading if str(block.heading) else "")
            ranks = self._ranks(block) if self.shows_ranks else {}
            for group, lines in self._groups(block.lines):
                if group is not None:
                    yield Heading(group, minor=True)
                for line in lines:
                    yield self._measured(line, block, ranks)
                    yield from self._extra_lines(line, block, stubs)
            if self.across or block is self._blocks[-1]:
                yield from self._chance(block, stubs)

    def _groups(self, lines: list[Line]) -> Iterator[tuple[Words | None, list[Line]]]:
        """In the order of `table.groups`. The rest follow."""
        rest = list(lines)
        for title, members in self.settings.groups.items():
            group = []
            for member in members:
                group += [line for line in rest if _is_called(line, member)]
                rest = [line for line in rest if not _is_called(line, member)]
            if group:
                yield self.names.of(title), group
        if rest:
            yield (None if len(rest) == len(lines) else self.names.word("others")), rest

    def _measured(self, line: Line, block: Block, ranks: dict[int, Number]) -> list[Cell]:
        first = line.first
        cells: list[Cell] = [self.names.row(first.name, line.own_variant)]
        cells += [value_text((first.point or {})[name]) for name in self._swept]
        if self.shows_database:
            cells.append(self._database(line))
        cells += [self._cell(line, place, block, place.extra) for place in self._places]
        if self.shows_ranks:
            cells.append(ranks.get(id(line), MISSING))
        if (sweep := self.runs[0].sweep) and sweep.best.get(first.label) == first.point:
            cells.append("best")
        return cells

    def _database(self, line: Line) -> str:
        """By dataset, if their configs disagree."""
        modes = {run: row.database for (run, _), row in line.rows.items() if row.database}
        distinct = set(modes.values())
        return " / ".join(distinct if len(distinct) == 1 else modes.values())

    def _extra_lines(self, line: Line, block: Block, stubs: int) -> Iterator[list[Cell]]:
        for kind in () if self._extras_are_columns else self.extras:
            cells = [self._cell(line, place, block, kind) for place in self._places]
            if any(cells):
                yield [phrase(f"  ({EXTRAS[kind]})"), *[""] * (stubs - 1), *cells]

    def _cell(self, line: Line, place: Place, block: Block, extra: str | None) -> Cell:
        measure, cells = _measure_at(place, block), self._cells[place.run]
        if (row := line.at(place)) is None:
            return "" if extra else MISSING
        return cells.extra(extra, row, *measure) if extra else cells.measured(row, *measure)

    def _chance(self, block: Block, stubs: int) -> Iterator[Heading | list[Cell]]:
        cells = [
            "" if place.extra else self._cells[place.run].chance(*_measure_at(place, block))
            for place in self._places
        ]
        if not self.settings.chance or not any(cells):
            return
        if self.settings.groups or (len(self._blocks) > 1 and not self.across):
            yield Heading(minor=bool(self.across))
        yield [self.names.word("chance"), *[""] * (stubs - 1), *cells]

    def _ranks(self, block: Block) -> dict[int, Number]:
        """Only among the lines that have every figure, since no others can be compared."""
        metric, direction = block.measure or Measure(self.ranked_by, AVERAGE)
        places = [place for place in self._places if place.value or not self.across]
        keys = list(dict.fromkeys((place.run, place.value) for place in places))
        if len({run for run, _ in keys}) < 2:
            return {}
        complete = {}
        for line in block.lines:
            rows = [line.rows[key] for key in keys if key in line.rows]
            values = [
                row.values(metric)[direction] for row in rows if direction in row.values(metric)
            ]
            if len(values) == len(keys):
                complete[id(line)] = values
        if len(complete) < 2:
            return {}
        ranks = mean_ranks(list(complete.values()), Metric.parse(metric).lower_is_better)
        best, second = [*sorted(set(ranks)), None][:2]
        bold, underline = self.settings.bold, self.settings.underline
        return {
            line: Number(
                rank, 2, bold=bold and rank == best, underlined=underline and rank == second
            )
            for line, rank in zip(complete, ranks, strict=True)
        }

    # What the runs hold.

    @cached_property
    def _rows(self) -> list[Row]:
        return [row for run in self.runs for row in run.results]

    @cached_property
    def _cells(self) -> list[Cells]:
        return [Cells(run, self.settings) for run in self.runs]

    @property
    def _swept(self) -> list[str]:
        sweep = self.runs[0].sweep
        return list(sweep.values) if sweep else []

    @property
    def _extras_are_columns(self) -> bool:
        return len(self.runs) == 1 and not self.across

    def _wants(self, column: str) -> bool:
        return not self.settings.columns or column in self.settings.columns

    def _has(self, extra: str, metric: str) -> bool:
        if extra == "interval":
            return any(metric in row.intervals for row in self._rows)
        return metric == "map" and any(row.published for row in self._rows)

    def _has_figures(self, row: Row) -> bool:
        return row.status != "ok" or any(map(row.values, self.metrics))


def _measure_at(place: Place, block: Block) -> Measure:
    measure = place.measure or block.measure
    assert measure is not None
    return measure


def _is_called(line: Line, name: str) -> bool:
    label = row_label(line.first.name, line.own_variant)
    return name.lower() in (line.first.name.lower(), label.lower())
