"""The grid of a table of results: a pivot of datasets, rows, variants and measures.

A measure is a metric in one direction. Without a variant to put across, measures are the columns.
With one, its values are the columns, and each measure is a section of lines.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from scsl_cli.common.settings import row_label, settings_text, value_text
from scsl_cli.config.presentation import TableSettings
from scsl_cli.config.schema import STUDIES
from scsl_cli.report.naming import Names, metric_title
from scsl_cli.report.reading import (
    BITS,
    FAILED,
    Unit,
    capped_values,
    conditions_of,
    directions_of,
    matches_pairs,
    variant_keys,
    variant_values,
    variant_with,
    variant_without,
)
from scsl_cli.report.tables.quoted import citation_of, is_quoted, quoted_rows
from scsl_cli.report.tables.table import (
    CAPPED,
    DAGGER,
    Cell,
    Column,
    Heading,
    Number,
    Table,
    number_cell,
)
from scsl_cli.report.text import Words, joined, phrase
from scsl_cli.results.schema import AVERAGE, LEVEL, SIGNIFICANCE, Results, Row
from scsl_cli.retrieval.metrics import Metric

# What may stand beside a measured value, with its header.
EXTRAS = {"published": "published", "difference": "diff.", "interval": f"{LEVEL:.0%} CI"}
MISSING = "–"
NO_VALUE = "n/a"
MEAN_RANK = "mean rank"
QUOTED = "quoted"
USUAL_DIGITS = 4


class Measure(NamedTuple):
    metric: str
    direction: str


@dataclass(frozen=True)
class ValueColumn:
    """A column of one run's numbers.

    Attributes:
        run: The run's index.
        value: That of the variant that goes across, if one does.
        measure: What the column shows, if no variant goes across.
        extra: A key of EXTRAS, if the column does not hold the measured values.
    """

    run: int
    column: Column
    value: str | None = None
    measure: Measure | None = None
    extra: str | None = None


@dataclass
class Line:
    """One line of the table, with its rows of results by run and by the value across.

    Attributes:
        own_variant: The part of the variant that neither the columns nor the section give.
    """

    first: Row
    own_variant: dict[str, Any]
    rows: dict[tuple[int, str | None], Row] = field(default_factory=dict)

    def is_named(self, name: str) -> bool:
        label = row_label(self.first.name, self.own_variant)
        return name.lower() in (self.first.name.lower(), label.lower())


@dataclass(frozen=True)
class Section:
    """The lines under one heading. If a variant goes across, they all show one `measure`."""

    heading: Words
    lines: list[Line]
    measure: Measure | None = None

    def measure_in(self, column: ValueColumn) -> Measure:
        measure = column.measure or self.measure
        assert measure is not None
        return measure


@dataclass(frozen=True, eq=False)
class Pivot:
    """Lays out the scalar `metrics` of one or more runs as one grid."""

    runs: Sequence[Results]
    metrics: Sequence[str]
    settings: TableSettings
    names: Names

    def table(self) -> Table:
        """Return the grid as a table with no title or notes."""
        stubs = [self.names.word("method"), *map(self.names.parameter, self._swept)]
        if self._shows_database:
            stubs.append(self.names.word("database"))
        head = [*map(Column, stubs), *(column.column for column in self._columns)]
        if self.shows_ranks:
            head.append(Column(self.names.word(MEAN_RANK)))
        if self._best_points:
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
        """The variant whose values are the columns: by default, the shared one with the most."""
        keys = variant_keys(self.runs)
        if self._swept or self.settings.across == "none":
            return None
        if self.settings.across in keys:
            return self.settings.across
        if len({row.name for row in self._rows}) > 1:
            keys = conditions_of(self.runs)
        return max(keys, key=lambda key: len(variant_values(self._rows, key)), default=None)

    @cached_property
    def extras(self) -> list[str]:
        """The keys of EXTRAS that the table shows: those that are wanted, and that some row has."""
        usual = ["published"]
        if self._extras_are_columns:
            has_room = len(self.metrics) == 1 and not self._is_compact
            usual = list(EXTRAS) if has_room else ["published", "difference"]
        wanted = [extra for extra in EXTRAS if extra in (self.settings.columns or usual)]
        return [extra for extra in wanted if any(self._has_extra(extra, m) for m in self.metrics)]

    @cached_property
    def shows_ranks(self) -> bool:
        """Whether there is a column of mean ranks over the datasets."""
        if len(self.runs) < 2 or not self._wants("rank"):
            return False
        return any(map(self._mean_ranks, self._sections))

    @property
    def ranked_by(self) -> str:
        """The metric behind the mean ranks, where no variant goes across."""
        return "rsum" if "rsum" in self.metrics else self.metrics[0]

    # Columns.

    @cached_property
    def _shows_database(self) -> bool:
        """Whether there is a column of database modes. Modes that differ are never hidden."""
        if not any(row.database for row in self._rows) or "database" in variant_keys(self.runs):
            return False
        modes = {row.gallery_mode for run in self.runs for row in run.finished}
        return len(modes) > 1 or self._wants("database")

    @cached_property
    def _columns(self) -> list[ValueColumn]:
        columns: list[ValueColumn] = []
        for index, run in enumerate(self.runs):
            over = (self.names.dataset(run),) if len(self.runs) > 1 else ()
            if self.across:
                columns += self._variant_columns(index, self.across, over)
            else:
                columns += self._measure_columns(index, over)
        return columns

    def _variant_columns(
        self, run: int, key: str, over: tuple[Words, ...]
    ) -> Iterator[ValueColumn]:
        """Yield a column for each value of a variant, and one for the rows that do not vary it."""
        rows = self._shown_rows(self.runs[run])
        if key != BITS:
            over = (*over, self.names.parameter(key))
        for text in map(value_text, variant_values(rows, key)):
            yield ValueColumn(run, Column(f"{text} bits" if key == BITS else text, over), text)
        if any(key not in (row.variant or {}) for row in rows):
            yield ValueColumn(run, Column(NO_VALUE, over))

    def _measure_columns(self, run: int, over: tuple[Words, ...]) -> Iterator[ValueColumn]:
        """Yield a column for each measure, each followed by those of its extras."""
        of_average_only = ["interval", "difference"] if self._is_compact else ["interval"]
        for measure in self._measures(self.runs[run]):
            *shared, header = self._measure_headers(measure)
            measured = ValueColumn(run, Column(header, (*over, *shared)), measure=measure)
            yield measured
            for extra in self.extras if self._extras_are_columns else ():
                has_column = extra not in of_average_only or measure.direction == AVERAGE
                if has_column and self._has_extra(extra, measure.metric):
                    column = replace(measured.column, header=self.names.word(EXTRAS[extra]))
                    yield replace(measured, column=column, extra=extra)

    def _measures(self, run: Results) -> list[Measure]:
        """Return the measures that are shown for a run, direction by direction."""
        found = [Measure(m, d) for m in self.metrics for d in directions_of(run, m)]
        directions = list(dict.fromkeys(measure.direction for measure in found))
        chosen = [name for name in self.settings.columns if "->" in name or name == AVERAGE]
        if not set(chosen) & set(directions):  # this dataset's views have other names
            chosen = []
        if len(self.metrics) > 1:
            # Papers on pairs give each direction's values, and then only the rSum of them all.
            found = [m for m in found if m.metric != "rsum" or m.direction == AVERAGE]
            if matches_pairs(run) and AVERAGE not in chosen:
                found = [m for m in found if m.metric == "rsum" or m.direction != AVERAGE]
                chosen = [*(chosen or directions), AVERAGE]
        return [
            m for name in dict.fromkeys(chosen or directions) for m in found if m.direction == name
        ]

    def _measure_headers(self, measure: Measure) -> list[Words]:
        """Return what names a measure, from the top: its direction, its metric or both."""
        direction = self.names.direction(measure.direction, measure.metric)
        if len(self.metrics) == 1:
            return [direction]
        metric = self.names.spell(metric_title(measure.metric, self.runs))
        return [metric] if measure.metric == "rsum" else [direction, metric]

    # Lines.

    @cached_property
    def _sections(self) -> list[Section]:
        by_conditions = self._lines_by_conditions()
        if not self.across:
            return [Section(heading, lines) for heading, lines in by_conditions.items()]
        measures = dict.fromkeys(m for run in self.runs for m in self._measures(run))
        sections = []
        for measure in sorted(measures, key=lambda measure: measure.direction == AVERAGE):
            for conditions, lines in by_conditions.items():
                heading = joined(", ", filter(str, [*self._measure_headers(measure), conditions]))
                sections.append(Section(heading, lines, measure))
        return sections

    def _lines_by_conditions(self) -> dict[Words, list[Line]]:
        """Return the lines, grouped by the shared variants that do not go across."""
        conditions = [key for key in conditions_of(self.runs) if key != self.across]
        found: dict[Words, dict[tuple, Line]] = {}
        for index, run in enumerate(self.runs):
            for row in self._shown_rows(run):
                own = variant_without(row, [self.across, *conditions])
                key = row_label(row.name, own), settings_text(row.point or {}), is_quoted(row)
                lines = found.setdefault(self.names.settings(variant_with(row, conditions)), {})
                line = lines.setdefault(key, Line(row, own))
                variant = row.variant or {}
                value = value_text(variant[self.across]) if self.across in variant else None
                line.rows[index, value] = row
        return {heading: list(lines.values()) for heading, lines in found.items()}

    def _body(self, stubs: int) -> Iterator[Heading | list[Cell]]:
        for section in self._sections:
            yield Heading(section.heading if str(section.heading) else "")
            ranks = self._mean_ranks(section) if self.shows_ranks else {}
            for group, lines in self._groups(section.lines):
                if group is not None:
                    yield Heading(group, minor=True)
                for line in lines:
                    yield self._measured_line(line, section, ranks)
                    yield from self._extra_lines(line, section, stubs)
            if self.settings.chance:
                yield from self._own_chance_lines(section)
            if self.across or section is self._sections[-1]:
                yield from self._chance_line(section, stubs)

    def _groups(self, lines: list[Line]) -> Iterator[tuple[Words | None, list[Line]]]:
        """Yield the title and lines of each group of `table.groups`, and then the other lines."""
        rest = list(lines)
        for title, members in self.settings.groups.items():
            group = []
            for member in members:
                group += [line for line in rest if line.is_named(member)]
                rest = [line for line in rest if not line.is_named(member)]
            if group:
                yield self.names.spell(title), group
        if rest:
            yield (None if len(rest) == len(lines) else self.names.word("others")), rest

    def _measured_line(self, line: Line, section: Section, ranks: dict[int, Number]) -> list[Cell]:
        first = line.first
        name = self.names.row(first.name, line.own_variant)
        if is_quoted(first):
            run = self.runs[next(iter(line.rows))[0]]
            name = phrase(name, citation_of(run, first.name), f" ({QUOTED})")
        cells: list[Cell] = [name]
        cells += [value_text((first.point or {})[name]) for name in self._swept]
        if self._shows_database:
            cells.append(self._database_cell(line))
        cells += [self._cell(line, column, section, column.extra) for column in self._columns]
        if self.shows_ranks:
            cells.append(ranks.get(id(line), MISSING))
        if first.point and self._best_points.get(first.label) == first.point:
            cells.append("best")
        return cells

    def _extra_lines(self, line: Line, section: Section, stubs: int) -> Iterator[list[Cell]]:
        """Yield the extras as lines below the measured one, where they are not columns."""
        for extra in () if self._extras_are_columns or is_quoted(line.first) else self.extras:
            cells = [self._cell(line, column, section, extra) for column in self._columns]
            if any(cells):
                yield [phrase(f"  ({EXTRAS[extra]})"), *[""] * (stubs - 1), *cells]

    def _own_chance_lines(self, section: Section) -> Iterator[list[Cell]]:
        """Yield the distinct chance levels of the lines that have a gallery of their own.

        That is the rows trained on, under learnt codes, or else the line's own folds.
        """
        found: dict[str, list[Cell]] = {}
        for line in filter(_has_own_gallery, section.lines):
            name: Words = self.names.row(line.first.name, line.own_variant)
            if any(row.gallery_items for row in line.rows.values()):
                share = {k: value for k, value in line.own_variant.items() if k == "row_share"}
                name = joined(", ", filter(str, ["learnt", self.names.settings(share)]))
            cells: list[Cell] = [phrase(self.names.word("chance"), " (", name, ")")]
            point = line.first.point or {}
            cells += [value_text(point[key]) if key in STUDIES else "" for key in self._swept]
            cells += [""] * self._shows_database
            for column in self._columns:
                row = None if column.extra else line.rows.get((column.run, column.value))
                chance = self._cells[column.run].chance
                cells.append(chance(*section.measure_in(column), row) if row and row.map else "")
            found[repr(list(map(str, cells)))] = cells
        yield from found.values()

    def _chance_line(self, section: Section, stubs: int) -> Iterator[Heading | list[Cell]]:
        cells = [
            "" if column.extra else self._cells[column.run].chance(*section.measure_in(column))
            for column in self._columns
        ]
        lines = [line for each in self._sections for line in each.lines]
        if not self.settings.chance or not any(cells) or all(map(_has_own_gallery, lines)):
            return
        if self.settings.groups or (len(self._sections) > 1 and not self.across):
            yield Heading(minor=bool(self.across))
        yield [self.names.word("chance"), *[""] * (stubs - 1), *cells]

    # Cells.

    def _cell(self, line: Line, column: ValueColumn, section: Section, extra: str | None) -> Cell:
        measure, cells = section.measure_in(column), self._cells[column.run]
        if (row := line.rows.get((column.run, column.value))) is None:
            return "" if extra else MISSING
        if is_quoted(row):  # under `published` if that is a column, or else in the figure's place
            has_column = self._extras_are_columns and "published" in self.extras
            is_its_column = extra == ("published" if has_column else None)
            return cells.extra("published", row, *measure) if is_its_column else ""
        return cells.extra(extra, row, *measure) if extra else cells.measured(row, *measure)

    def _database_cell(self, line: Line) -> str:
        """Return a line's database mode, or each dataset's if their configs disagree."""
        modes = {run: row.database for (run, _), row in line.rows.items() if row.database}
        distinct = set(modes.values())
        return " / ".join(distinct if len(distinct) == 1 else modes.values())

    def _mean_ranks(self, section: Section) -> dict[int, Number]:
        """Return the mean rank of each line that has every value, by the line's `id`.

        A line is ranked among those that have its database mode in every column.
        """
        metric, direction = section.measure or Measure(self.ranked_by, AVERAGE)
        columns = [column for column in self._columns if column.value or not self.across]
        keys = list(dict.fromkeys((column.run, column.value) for column in columns))
        if len({run for run, _ in keys}) < 2:
            return {}
        by_modes: dict[tuple[str, ...], dict[int, list[float]]] = {}
        for line in section.lines:
            rows = [line.rows[key] for key in keys if key in line.rows]
            values = [
                row.values(metric)[direction] for row in rows if direction in row.values(metric)
            ]
            if len(values) == len(keys):
                by_modes.setdefault(tuple(row.gallery_mode for row in rows), {})[id(line)] = values
        ranked = [self._ranked(rivals, metric) for rivals in by_modes.values() if len(rivals) > 1]
        return {line: rank for ranks in ranked for line, rank in ranks.items()}

    def _ranked(self, by_line: dict[int, list[float]], metric: str) -> dict[int, Number]:
        ranks = mean_ranks(list(by_line.values()), Metric.parse(metric).lower_is_better)
        best, second = [*sorted(set(ranks)), None][:2]
        bold, underline = self.settings.bold, self.settings.underline
        return {
            line: Number(
                rank, 2, bold=bold and rank == best, underlined=underline and rank == second
            )
            for line, rank in zip(by_line, ranks, strict=True)
        }

    # What the runs hold, and what the settings ask for.

    @cached_property
    def _rows(self) -> list[Row]:
        return [row for run in self.runs for row in run.results]

    @cached_property
    def _cells(self) -> "list[RunCells]":
        return [RunCells(run, self.settings) for run in self.runs]

    @property
    def _swept(self) -> list[str]:
        sweep = self.runs[0].sweep
        return list(sweep.values) if sweep else []

    @property
    def _best_points(self) -> dict[str, dict[str, Any]]:
        sweep = self.runs[0].sweep
        return sweep.best if sweep else {}

    @property
    def _extras_are_columns(self) -> bool:
        return len(self.runs) == 1 and not self.across

    @property
    def _is_compact(self) -> bool:
        """Whether the table keeps to a paper's few columns, as `table.columns` names no others."""
        return self.settings.style == "paper" and not self.settings.columns

    def _wants(self, column: str) -> bool:
        return not self.settings.columns or column in self.settings.columns

    def _has_extra(self, extra: str, metric: str) -> bool:
        if extra == "interval":
            return any(metric in row.intervals for row in self._rows)
        runs = [run for run in self.runs if run.compared_metric == metric]
        return any(getattr(row, extra) for run in runs for row in run.results)

    def _shown_rows(self, run: Results) -> list[Row]:
        """Return the rows that have one of the metrics or have failed, and then the quoted ones."""
        rows = [r for r in run.results if r.status != "ok" or any(map(r.values, self.metrics))]
        return rows + quoted_rows(run) if run.compared_metric in self.metrics else rows


@dataclass(frozen=True, eq=False)
class RunCells:
    """Makes cells of one run's values: in their unit, with the best in bold, and with marks."""

    run: Results
    settings: TableSettings

    def measured(self, row: Row, metric: str, direction: str) -> Cell:
        if row.status != "ok":
            return FAILED
        if (value := row.values(metric).get(direction)) is None:
            return MISSING
        unit, rank = self._unit(metric), self._rank(row, metric, direction)
        spread = row.spread(metric).get(direction, 0) * unit.factor
        # A row that the seed does not move has no deviation to show.
        shows_spread = self.settings.std and round(spread, max(unit.digits, USUAL_DIGITS)) > 0
        marks = CAPPED if capped_values(row) else ""
        if row.p_values.get(metric, {}).get(direction, 1) < SIGNIFICANCE:
            marks += DAGGER
        return Number(
            value * unit.factor,
            unit.digits,
            spread=spread if shows_spread else None,
            bold=self.settings.bold and rank == 1,
            underlined=self.settings.underline and rank == 2,
            marks=marks,
        )

    def extra(self, extra: str, row: Row, metric: str, direction: str) -> Cell:
        """Return the published figure, the difference from it, or the confidence interval."""
        unit = self._unit(metric)
        if extra == "interval":
            bounds = row.intervals.get(metric, {}).get(direction, ())
            return "-".join(str(number_cell(bound, unit)) for bound in bounds)
        values = row.published if extra == "published" else row.difference
        if metric != self.run.compared_metric or values is None:
            return ""
        return number_cell(values.get(direction), unit, signed=extra == "difference")

    def chance(self, metric: str, direction: str, row: Row | None = None) -> Cell:
        levels = self.run.chance_for([row]) if row else self.run.chance_metrics
        value = levels.get(metric, {}).get(direction)
        return number_cell(value, self._unit(metric))

    def _unit(self, metric: str) -> Unit:
        return Unit.from_metric(metric, self.run, self.settings)

    @cached_property
    def _rivals(self) -> dict[int, list[Row]]:
        return {id(row): rivals for rivals in self.run.rivals() for row in rivals}

    def _rank(self, row: Row, metric: str, direction: str) -> int | None:
        """Return a row's dense rank among its rivals, from 1, or None if it has no rival.

        In a sweep that names no best point, a rank would name one.
        """
        if self.run.sweep and not self.run.sweep.best:
            return None
        found = [rival.values(metric).get(direction) for rival in self._rivals[id(row)]]
        values = [value for value in found if value is not None]
        if len(values) < 2:
            return None
        ordered = sorted(set(values), reverse=not Metric.parse(metric).lower_is_better)
        return ordered.index(row.values(metric)[direction]) + 1


def _has_own_gallery(line: Line) -> bool:
    return any(row.chance_metrics for row in line.rows.values())


def mean_ranks(by_line: Sequence[Sequence[float]], lower_is_better: bool) -> list[float]:
    """Return each line's rank in a column, averaged over the columns. Ties get their mid-rank."""
    sign = 1 if lower_is_better else -1
    columns = [[sign * value for value in column] for column in zip(*by_line, strict=True)]
    ranks = [[_mid_rank(value, column) for value in column] for column in columns]
    return [sum(own) / len(own) for own in zip(*ranks, strict=True)]


def _mid_rank(value: float, column: list[float]) -> float:
    return sum(other < value for other in column) + (column.count(value) + 1) / 2
