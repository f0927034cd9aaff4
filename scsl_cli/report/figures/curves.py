"""The charts of one run, as data: curves of the ranking, of the variants and of the objective."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np

from scsl_cli.common.settings import row_label, value_text
from scsl_cli.config.presentation import TableSettings
from scsl_cli.config.schema import STUDIES
from scsl_cli.report.figures.canvas import CHANCE_KEY
from scsl_cli.report.figures.chart import Chart, Panel, Series, Spacing
from scsl_cli.report.material import PAPER_SCOPES, History, ReportMaterial
from scsl_cli.report.naming import Names, metric_title
from scsl_cli.report.reading import (
    BITS,
    Unit,
    capped_values,
    matches_pairs,
    scalar_metrics,
    shown_metrics,
    single_directions,
    variant_keys,
    variant_values,
    variant_with,
    variant_without,
)
from scsl_cli.report.tables.notes import own_gallery_sentences
from scsl_cli.report.text import Phrase, Words, joined, listed, merge_notes, phrase, slug
from scsl_cli.results.schema import AVERAGE, Results, Row
from scsl_cli.retrieval.metrics import CURVE, RADIUS_CURVE, RECALL_LEVELS, Metric

MOST_EVEN_STEPS = 50  # with more, the first steps, where the objective falls, could not be seen


@dataclass(frozen=True)
class Rivals:
    """Rows under the same `conditions`, such as one code length. They share a figure."""

    conditions: dict[str, Any]
    rows: list[Row]

    def file_name(self, stem: str) -> str:
        return slug(row_label(stem, self.conditions))

    def caption(self, text: Words, names: Names) -> Words:
        return phrase(text, " at ", names.settings(self.conditions)) if self.conditions else text


def group_rivals(rows: Sequence[Row], keys: Sequence[str]) -> list[Rivals]:
    """Group rows by their variants' values for these keys."""
    groups: dict[str, Rivals] = {}
    for row in rows:
        conditions = variant_with(row, keys)
        groups.setdefault(row_label("", conditions), Rivals(conditions, [])).rows.append(row)
    return list(groups.values())


@dataclass(frozen=True, eq=False)
class RunCharts:
    """Yields every chart for which a run's material has the numbers."""

    material: ReportMaterial
    names: Names
    settings: TableSettings

    def __iter__(self) -> Iterator[tuple[str, Chart]]:
        """Yield each chart after its kind, as `figures.draw` names it."""
        if "variants" in self.material.request.settings.draw:
            yield from (("variants", chart) for chart in self._variant_charts())
        for rivals in self.rivals:
            yield from self._ranking_charts(rivals)
        for history in self.material.histories:
            yield "objective", self._objective_chart(history)

    @property
    def rivals(self) -> list[Rivals]:
        """The rows that share a chart. Each code length is apart, even if only one row has it.

        Unless `figures.draw` is given, a length is drawn only if it is some row's longest.
        """
        rows = self.material.curves.finished
        groups = group_rivals(rows, [BITS, *self.material.results.conditions])
        if self.material.request.names_kinds:
            return groups
        longest = [
            variant_values((r for r in rows if r.name == row.name), BITS)[-1:] for row in rows
        ]
        return [group for group in groups if variant_values(group.rows, BITS) in longest]

    @property
    def failure_remarks(self) -> list[Words]:
        """A caption's sentence on the table's rows that could not be scored for the curves."""
        rows = self.material.curves.results
        failed = [self.names.row(row.name, row.variant) for row in rows if row.error]
        return [phrase("Not drawn: ", listed(failed), ".")] if failed else []

    def series(self, row: Row, hidden: Sequence[str], *data: Any) -> Series:
        """Return a row's curve from the x, y and spread in `data`.

        Its name leaves out the `hidden` variants, which the chart shows in another way.
        """
        name = self.names.row(row.name, variant_without(row, hidden))
        return Series(str(name), _with_database_mode(name, row, self.material.results), *data)

    # Curves of one ranking.

    def _ranking_charts(self, rivals: Rivals) -> Iterator[tuple[str, Chart]]:
        curves = self.material.curves
        directions = single_directions(self.material.results)
        within = [d for d in single_directions(curves) if len(set(d.split("->"))) == 1]

        def chart(
            kind: str, caption: str, panels: list[Panel], suffix: str = ""
        ) -> tuple[str, Chart]:
            return kind, self._chart(kind + suffix, caption, rivals, panels, self.failure_remarks)

        if CURVE in curves.metrics:
            panels = [self._precision_recall_panel(rivals, direction) for direction in directions]
            yield chart("precision-recall", "Precision against recall", panels)
        if scopes := _depths(curves, "precision"):
            caption = "Precision of the top N items"
            panels = [self._depth_panel(rivals, "precision", scopes, d) for d in directions]
            yield chart("precision-scope", caption, panels)
            first = scopes if self.material.request.settings.top_n else scopes[: len(PAPER_SCOPES)]
            if panels := [self._depth_panel(rivals, "precision", first, d) for d in within]:
                yield chart("precision-scope", f"{caption} within one view", panels, "-within")
        if depths := _depths(curves, "hit"):
            panels = [self._depth_panel(rivals, "hit", depths, d) for d in directions]
            yield chart("recall-at-k", "R@K against K", panels)
        if any(row.values(RADIUS_CURVE) for row in rivals.rows):
            panels = [self._radius_panel(rivals, direction) for direction in directions]
            caption = "Precision against recall by Hamming radius"
            yield chart(RADIUS_CURVE, caption, panels)

    def _chart(
        self,
        stem: str,
        caption: Words,
        rivals: Rivals,
        panels: list[Panel],
        remarks: Sequence[Words] = (),
    ) -> Chart:
        galleries = [phrase(text, ".") for text in own_gallery_sentences(rivals.rows, self.names)]
        remarks = [*self._capped_remarks(rivals.rows), *galleries, *remarks]
        return Chart(rivals.file_name(stem), rivals.caption(caption, self.names), panels, remarks)

    def _precision_recall_panel(self, rivals: Rivals, direction: str) -> Panel:
        levels = np.linspace(0, 1, RECALL_LEVELS).round(6).tolist()
        hidden = list(rivals.conditions)
        series = [self.series(r, hidden, levels, r.values(CURVE)[direction]) for r in rivals.rows]
        if chance := self.material.curves.chance_for(rivals.rows):
            series += self.chance(levels, chance[CURVE][direction])
        return self._panel(direction, "recall", "interpolated precision", series)

    def _depth_panel(self, rivals: Rivals, kind: str, depths: list[int], direction: str) -> Panel:
        """Return the panel of precision@N against N or, if `kind` is hit, of R@K against K."""
        curves, metrics = self.material.curves, [f"{kind}@{depth}" for depth in depths]
        unit = Unit.from_metric(metrics[0], curves, self.settings)
        series = []
        for row in rivals.rows:
            y = _values_and_spreads([(row, metric) for metric in metrics], direction, unit)
            series.append(self.series(row, list(rivals.conditions), depths, *y))
        if chance := curves.chance_for(rivals.rows):
            series += self.chance(depths, [unit.factor * chance[m][direction] for m in metrics])
        if kind == "hit":
            return self._panel(direction, "K", f"R@K{unit.suffix}", series, "log")
        depth = Phrase("N", ("items retrieved, N",))
        return self._panel(direction, depth, f"precision{unit.suffix}", series)

    def _radius_panel(self, rivals: Rivals, direction: str) -> Panel:
        series = []
        for row in (row for row in rivals.rows if row.values(RADIUS_CURVE)):
            points = [point for point in row.values(RADIUS_CURVE)[direction] if point[0] > 0]
            series.append(self.series(row, list(rivals.conditions), *zip(*points, strict=True)))
        return self._panel(direction, "recall", "precision", series)

    # A metric against a variant's values.

    def _variant_charts(self) -> Iterator[Chart]:
        """Yield a chart for each varied key, metric and setting of the other shared variants."""
        results, curves = self.material.results, self.material.curves
        measured = dict.fromkeys(_variant_metrics(results), results)
        for key in variant_keys([results]):
            extra = [m for m in curves.metrics if m.startswith("radius-precision") and key == BITS]
            others = [other for other in results.conditions if other != key]
            for metric, run in (dict.fromkeys(extra, curves) | measured).items():
                rows = [r for r in run.finished if key in (r.variant or {}) and r.values(metric)]
                for rivals in group_rivals(rows, others):
                    if len(variant_values(rivals.rows, key)) > 1:
                        yield self._variant_chart(run, rivals, metric, key)

    def _variant_chart(self, run: Results, rivals: Rivals, metric: str, key: str) -> Chart:
        """Return the chart of a metric against a varied key, with a panel for each direction."""
        hidden, values = [key, *rivals.conditions], variant_values(rivals.rows, key)
        lines: dict[str, dict[str, Row]] = {}
        for row in rivals.rows:
            label = row_label(row.name, variant_without(row, hidden))
            lines.setdefault(label, {})[value_text((row.variant or {})[key])] = row
        x = [v if isinstance(v, int | float) else value_text(v) for v in values]
        unit, title = Unit.from_metric(metric, run, self.settings), metric_title(metric, [run])
        directions = [AVERAGE] if metric == "rsum" else single_directions(self.material.results)

        def panel(direction: str) -> Panel:
            series = []
            for rows in lines.values():
                points = [(rows.get(value_text(value)), metric) for value in values]
                y = _values_and_spreads(points, direction, unit)
                series.append(self.series(next(iter(rows.values())), hidden, x, *y))
            if (chance := run.chance_for(rivals.rows).get(metric, {}).get(direction)) is not None:
                series += self.chance(x, [chance * unit.factor] * len(x))
            spacing: Spacing = "linear" if key in STUDIES and key != "noise_kind" else "even"
            heading = "" if metric == "rsum" else self.names.direction(direction)
            return Panel(heading, self.names.parameter(key), title + unit.suffix, series, spacing)

        caption = phrase(f"{title} against ", self.names.parameter(key))
        return self._chart(
            f"{slug(metric)}-by-{key}", caption, rivals, list(map(panel, directions))
        )

    # The objective.

    def _objective_chart(self, history: History) -> Chart:
        row = next(row for row in self.material.results.finished if row.label == history.label)
        name = self.names.row(row.name, row.variant)

        def panel(title: Words, values: list[float]) -> Panel:
            steps = list(range(history.start, history.start + len(values)))
            series = Series(row.name, name, steps, values)
            spacing: Spacing = "whole-log" if len(values) > MOST_EVEN_STEPS else "whole"
            return Panel(title, history.step, "objective", [series], spacing)

        panels = [panel("", history.values)]
        if history.curves:  # each has a panel, as their scales may differ
            panels = [replace(panel(*curve), y_label="value") for curve in history.curves.items()]
        remarks: list[Words] = []
        if history.start == 0:
            remarks.append(f"{history.step.capitalize()} 0 is the initial point.")
        if history.changed:
            panels = [
                panel("the table's fit", history.values),
                panel("an iterative fit", history.changed_values),
            ]
            setting = self.names.settings(history.changed)
            solved = "The table's fit reaches the optimum in one step. The iterative fit has "
            remarks.append(phrase(solved, setting, "."))
        caption = phrase("The objective of ", name)
        return Chart(slug(f"objective-{row.label}"), caption, panels, remarks, has_legend=False)

    # Pieces that the charts share.

    def _panel(
        self,
        direction: str,
        x_label: Words,
        y_label: str,
        series: list[Series],
        spacing: Spacing = "linear",
    ) -> Panel:
        return Panel(self.names.direction(direction), x_label, y_label, series, spacing)

    def chance(self, x: Sequence[Any], y: Sequence[float]) -> list[Series]:
        """Return the curve of chance in a list, which is empty under `table.chance: false`."""
        return [Series(CHANCE_KEY, self.names.word("chance"), x, y)] if self.settings.chance else []

    def _capped_remarks(self, rows: list[Row]) -> Iterator[Words]:
        capped = {row.name: capped_values(row) for row in rows if capped_values(row)}
        for name, values in capped.items():
            yield phrase(self.names.row(name), " is capped at ", self.names.settings(values), ".")


def merge_charts(by_dataset: Sequence[tuple[Words, Chart]]) -> Chart:
    """Join the same chart of several datasets into one, with its panels ordered by direction."""
    first = by_dataset[0][1]
    indexed = [
        (index, replace(panel, title=joined(": ", filter(str, [dataset, panel.title]))))
        for dataset, chart in by_dataset
        for index, panel in enumerate(chart.panels)
    ]
    remarks = merge_notes([(dataset, chart.remarks) for dataset, chart in by_dataset])
    panels = [panel for _, panel in sorted(indexed, key=lambda pair: pair[0])]
    return replace(first, panels=panels, remarks=remarks)


def _with_database_mode(name: Words, row: Row, run: Results) -> Words:
    """Add a row's database mode to its name in a legend, if the run's rows differ in it."""
    modes = {other.database for other in run.finished} - {None}
    if len(modes) < 2 or row.database is None or "database" in (row.variant or {}):
        return name
    return phrase(name, f" ({row.database})")


def _depths(run: Results, kind: str) -> list[int]:
    """Return the depths at which a run has a kind of metric, rising."""
    metrics = map(Metric.parse, run.metrics)
    return sorted(metric.depth for metric in metrics if metric.kind == kind)


def _variant_metrics(run: Results) -> list[str]:
    """Return the metrics that are drawn against a variant."""
    metrics = scalar_metrics(shown_metrics(run))
    if matches_pairs(run):
        return ["rsum"] if "rsum" in metrics else metrics[:1]
    return [metric for metric in metrics if metric == "map" or metric in run.metrics]


def _values_and_spreads(
    points: Sequence[tuple[Row | None, str]], direction: str, unit: Unit
) -> tuple[list[float], list[float] | None]:
    """Return the value of each row and metric, NaN if it has none, and the spreads if any."""
    values = [row.values(m).get(direction, nan) if row else nan for row, m in points]
    spreads = [row.spread(m).get(direction, 0) if row else 0 for row, m in points]
    scaled = [unit.factor * spread for spread in spreads] if any(spreads) else None
    return [unit.factor * value for value in values], scaled
