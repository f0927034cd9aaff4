"""A figure of curves as plain data, from which both the drawing and its CSV are made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from scsl_cli.report.tables.table import Record
from scsl_cli.report.text import Words

CHANCE_KEY = ""
Spacing = Literal["linear", "log", "even", "whole", "whole-log"]


@dataclass(frozen=True)
class Series:
    """One curve.

    Attributes:
        key: Decides its colour and marker, in every figure alike.
        look: Overrides those.
        spread: The standard deviation over the repeats, at each point.
        best: The place of a point to ring.
    """

    key: str
    name: Words
    x: Sequence[Any]
    y: Sequence[float]
    spread: Sequence[float] | None = None
    look: Mapping[str, Any] = field(default_factory=dict)
    best: int | None = None


@dataclass(frozen=True)
class Panel:
    """`spacing` of the x values: even suits powers, zeros and words alike; whole, counts."""

    title: Words
    x_label: Words
    y_label: Words
    series: list[Series]
    spacing: Spacing = "linear"


@dataclass(frozen=True)
class Chart:
    """`caption` ends with no full stop, as the datasets' names follow, and then `remarks`."""

    name: str
    caption: Words
    panels: list[Panel]
    remarks: Sequence[Words] = ()
    has_legend: bool = True

    def records(self) -> Iterator[Record]:
        for panel in self.panels:
            for series in panel.series:
                where: Record = {"panel": str(panel.title), "method": str(series.name)}
                for place, (x, y) in enumerate(zip(series.x, series.y, strict=True)):
                    spread: Record = {"std": series.spread[place]} if series.spread else {}
                    yield where | {str(panel.x_label): x, str(panel.y_label): y} | spread
