"""The curves of one run, as data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np

from scsl_cli.common.settings import row_label, value_text
from scsl_cli.config.presentation import TableSettings
from scsl_cli.config.schema import STUDIES
from scsl_cli.report.figures.chart import CHANCE_KEY, Chart, Panel, Series, Spacing
from scsl_cli.report.material import PAPER_SCOPES, History, ReportMaterial
from scsl_cli.report.naming import (
    BITS,
    Names,
    apart_from,
    capped_values,
    is_of_pairs,
    metric_title,
    only,
    scalars,
    shown_metrics,
    single_directions,
    values_of,
    variant_keys,
)
from scsl_cli.report.tables.cells import Unit
from scsl_cli.report.tables.notes import shared_once
from scsl_cli.report.text import Words, joined, phrase, slug
from scsl_cli.results.schema import Results, Row
from scsl_cli.retrieval.metrics import CURVE, RADIUS_CURVE, RECALL_LEVELS, Metric

MOST_EVEN_STEPS = 50  # with more, the first steps, where the objective falls, could not be seen


@dataclass(frozen=True)
class Rivals:
    """Rows under the same `conditions`, such as one code length. They share a figure."""

    conditions: dict[str, Any]
    rows: list[Row]

    @classmethod
    def among(cls, rows: Sequence[Row], keys: Sequence[str]) -> list["Rivals"]:
        found: dict[str, Rivals] = {}
        for row in rows:
            conditions = only(row, keys)
            found.setdefault(row_label("", conditions), cls(conditions, [])).rows.append(row)
        return list(found.values())

    def file_name(self, stem: str) -> str:
        return slug(row_label(stem, self.conditions))

    def caption(self, text: Words, names: Names) -> Words:
        return phrase(text, " at ", names.settings(self.conditions)) if self.conditions else text


@dataclass(frozen=True, eq=False)
class Charts:
    material: ReportMaterial
    names: Names
    settings: TableSettings

    def __iter__(self) -> Iterator[Chart]:
        if "variants" in self.material.kinds:
            yield from self._by_variants()
        for rivals in self.rivals:
            yield from self._curves(rivals)
        yield from map(self._objective, self.material.histories)

    @property
    def rivals(self) -> list[Rivals]:
        """A code length has figures of its own, even if only one row varies it."""
        return Rivals.among(
            self.material.curves.finished, [BITS, *self.material.results.conditions]
        )

    def series(self, row: Row, hidden: Sequence[str], *data: Any) -> Series:
        """Named without the `hidden` variants, which the figure shows in another way."""
        name = self.names.row(row.name, apart_from(row, hidden))
        return Series(str(name), _with_mode(name, row, self.material.results), *data)

    # Curves of one ranking.

    def _curves(self, rivals: Rivals) -> Iterator[Chart]:
        curves = self.material.curves
        directions = single_directions(self.material.results)
        within = [d for d in single_directions(curves) if len(set(d.split("->"))) == 1]
        if CURVE in curves.metrics:
            panels = [self._precision_recall(rivals, direction) for direction in directions]
            yield self._chart("precision-recall", "Precision against recall", rivals, panels)
        if scopes := _depths(curves, "precision"):
            caption = "Precision of the top N items"
            panels = [self._by_depth(rivals, "precision", scopes, d) for d in directions]
            yield self._chart("precision-scope", caption, rivals, panels)
            first = scopes[: len(PAPER_SCOPES)]
            if panels := [self._by_depth(rivals, "precision", first, d) for d in within]:
                yield self._chart(
                    "precision-scope-within", f"{caption} within one view", rivals, panels
                )
        if depths := _depths(curves, "hit"):
            panels = [self._by_depth(rivals, "hit", depths, d) for d in directions]
            yield self._chart("recall-at-k", "R@K against K", rivals, panels)
        if any(row.values(RADIUS_CURVE) for row in rivals.rows):
            panels = [self._by_radius(rivals, direction) for direction in directions]
            caption = "Precision against recall by Hamming radius"
            yield self._chart(RADIUS_CURVE, caption, rivals, panels)

    def _chart(self, stem: str, caption: Words, rivals: Rivals, panels: list[Panel]) -> Chart:
        remarks = list(self._capped(rivals.rows))
        return Chart(rivals.file_name(stem), rivals.caption(caption, self.names), panels, remarks)

    def _precision_recall(self, rivals: Rivals, direction: str) -> Panel:
        levels = np.linspace(0, 1, RECALL_LEVELS).round(6).tolist()
        hidden = list(rivals.conditions)
        series = [self.series(r, hidden, levels, r.values(CURVE)[direction]) for r in rivals.rows]
        series += self._chance(levels, self.material.curves.chance_metrics[CURVE][direction])
        return self._panel(direction, "recall", "interpolated precision", series)

    def _by_depth(self, rivals: Rivals, kind: str, depths: list[int], direction: str) -> Panel:
        curves, metrics = self.material.curves, [f"{kind}@{depth}" for depth in depths]
        factor = Unit.of(metrics[0], curves, self.settings).factor
        series = []
        for row in rivals.rows:
            figures = _figures([(row, metric) for metric in metrics], direction, factor)
            series.append(self.series(row, list(rivals.conditions), depths, *figures))
        series += self._chance(
            depths, [factor * curves.chance_metrics[m][direction] for m in metrics]
        )
        unit = " (%)" if factor == 100 else ""
        if kind == "hit":
            return self._panel(direction, "K", f"R@K{unit}", series, "log")
        return self._panel(direction, "N", f"precision{unit}", series)

    def _by_radius(self, rivals: Rivals, direction: str) -> Panel:
        series = []
        for row in (row for row in rivals.rows if row.values(RADIUS_CURVE)):
            points = [point for point in row.values(RADIUS_CURVE)[direction] if point[0] > 0]
            series.append(self.series(row, list(rivals.conditions), *zip(*points, strict=True)))
        return self._panel(direction, "recall", "precision", series)

    # A metric against a variant's values.

    def _by_variants(self) -> Iterator[Chart]:
        results, curves = self.material.results, self.material.curves
        measured = dict.fromkeys(_variant_metrics(results), results)
        for key in variant_keys([results]):
            extra = [m for m in curves.metrics if m.startswith("radius-precision") and key == BITS]
            others = [other for other in results.conditions if other != key]
            for metric, run in (dict.fromkeys(extra, curves) | measured).items():
                rows = [r for r in run.finished if key in (r.variant or {}) and r.values(metric)]
                for rivals in Rivals.among(rows, others):
                    if len(values_of(rivals.rows, key)) > 1:
                        yield self._by_variant(run, rivals, metric, key)

    def _by_variant(self, run: Results, rivals: Rivals, metric: str, key: str) -> Chart:
        hidden, values = [key, *rivals.conditions], values_of(rivals.rows, key)
        lines: dict[str, dict[str, Row]] = {}
        for row in rivals.rows:
            label = row_label(row.name, apart_from(row, hidden))
            lines.setdefault(label, {})[value_text((row.variant or {})[key])] = row
        x = [v if isinstance(v, int | float) else value_text(v) for v in values]
        factor, title = Unit.of(metric, run, self.settings).factor, metric_title(metric, [run])
        y_label = f"{title} (%)" if factor == 100 else title
        directions = ["average"] if metric == "rsum" else single_directions(self.material.results)

        def panel(direction: str) -> Panel:
            series = []
            for rows in lines.values():
                points = [(rows.get(value_text(value)), metric) for value in values]
                first = next(iter(rows.values()))
                series.append(self.series(first, hidden, x, *_figures(points, direction, factor)))
            if (chance := run.chance_metrics.get(metric, {}).get(direction)) is not None:
                series += self._chance(x, [chance * factor] * len(x))
            spacing: Spacing = "linear" if key in STUDIES else "even"
            heading = "" if metric == "rsum" else self.names.direction(direction)
            return Panel(heading, self.names.parameter(key), y_label, series, spacing)

        caption = phrase(f"{title} against ", self.names.parameter(key))
        return self._chart(
            f"{slug(metric)}-by-{key}", caption, rivals, list(map(panel, directions))
        )

    # The objective.

    def _objective(self, history: History) -> Chart:
        row = next(row for row in self.material.results.finished if row.label == history.label)
        name = self.names.row(row.name, row.variant)

        def panel(title: Words, values: list[float]) -> Panel:
            steps = list(range(history.start, history.start + len(values)))
            series = Series(row.name, name, steps, values)
            spacing: Spacing = "whole-log" if len(values) > MOST_EVEN_STEPS else "whole"
            return Panel(title, history.step, "objective", [series], spacing)

        panels = [panel("", history.values)]
        remarks: list[Words] = []
        if history.start == 0:
            remarks.append(f"{history.step.capitalize()} 0 is the initial point.")
        if history.changed:
            panels = [
                panel("as run: one step", history.values),
                panel("a setting that iterates", history.changed_values),
            ]
            setting = self.names.settings(history.changed)
            remarks.append(phrase("As run, one step suffices. It iterates with ", setting, "."))
        caption = phrase("The objective of ", name)
        return Chart(slug(f"objective-{row.label}"), caption, panels, remarks, has_legend=False)

    def _panel(
        self,
        direction: str,
        x_label: str,
        y_label: str,
        series: list[Series],
        spacing: Spacing = "linear",
    ) -> Panel:
        return Panel(self.names.direction(direction), x_label, y_label, series, spacing)

    def _chance(self, x: Sequence[Any], y: Sequence[float]) -> list[Series]:
        return [Series(CHANCE_KEY, self.names.word("chance"), x, y)] if self.settings.chance else []

    def _capped(self, rows: list[Row]) -> Iterator[Words]:
        capped = {row.name: capped_values(row) for row in rows if capped_values(row)}
        for name, values in capped.items():
            yield phrase(self.names.row(name), " is capped at ", self.names.settings(values), ".")


def merged(by_dataset: Sequence[tuple[Words, Chart]]) -> Chart:
    """The same chart of several datasets. Each direction makes a line of panels."""
    first = by_dataset[0][1]
    placed = [
        (place, replace(panel, title=joined(": ", filter(str, [dataset, panel.title]))))
        for dataset, chart in by_dataset
        for place, panel in enumerate(chart.panels)
    ]
    remarks = shared_once([(dataset, chart.remarks) for dataset, chart in by_dataset])
    panels = [panel for _, panel in sorted(placed, key=lambda pair: pair[0])]
    return replace(first, panels=panels, remarks=remarks)


def _with_mode(name: Words, row: Row, run: Results) -> Words:
    """A legend says how each row encodes the database, if they differ."""
    modes = {other.database for other in run.finished} - {None}
    if len(modes) < 2 or row.database is None or "database" in (row.variant or {}):
        return name
    return phrase(name, f" ({row.database})")


def _depths(run: Results, kind: str) -> list[int]:
    metrics = map(Metric.parse, run.metrics)
    return sorted(metric.depth for metric in metrics if metric.kind == kind)


def _variant_metrics(run: Results) -> list[str]:
    metrics = scalars(shown_metrics(run))
    if is_of_pairs(run):
        return ["rsum"] if "rsum" in metrics else metrics[:1]
    return [metric for metric in metrics if metric == "map" or metric in run.metrics]


def _figures(
    points: Sequence[tuple[Row | None, str]], direction: str, factor: int
) -> tuple[list[float], list[float] | None]:
    """The value of each row and metric, and its spread if any has one."""
    values = [row.values(m).get(direction, nan) if row else nan for row, m in points]
    spreads = [row.spread(m).get(direction, 0) if row else 0 for row, m in points]
    scaled = [factor * spread for spread in spreads] if any(spreads) else None
    return [factor * value for value in values], scaled
