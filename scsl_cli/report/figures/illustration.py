"""A drawn figure, with its caption and the numbers behind it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from scsl_cli.report.figures.canvas import Canvas
from scsl_cli.report.figures.chart import Chart
from scsl_cli.report.figures.plots import draw_chart
from scsl_cli.report.naming import Names
from scsl_cli.report.tables.table import Record
from scsl_cli.report.text import Words, joined, phrase
from scsl_cli.results.schema import Results


@dataclass(frozen=True)
class Illustration:
    name: str
    figure: Figure
    caption: Words
    generated: bool
    records: list[Record]


@dataclass(frozen=True, eq=False)
class Subject:
    """The datasets that a figure shows."""

    runs: Sequence[Results]
    names: Names

    def illustration(
        self,
        name: str,
        figure: Figure,
        caption: Words,
        records: Iterable[Record] = (),
        remarks: Sequence[Words] = (),
    ) -> Illustration:
        whole = joined(" ", [phrase(caption, " on ", self.names.subject(self.runs), "."), *remarks])
        generated = any(run.dataset.generated for run in self.runs)
        origin: Record = {"data": "generated"} if generated else {}
        return Illustration(name, figure, whole, generated, [record | origin for record in records])

    def drawn(self, canvas: Canvas, chart: Chart) -> Illustration:
        remarks = list(chart.remarks)
        if any(series.spread for panel in chart.panels for series in panel.series):
            remarks.append("Bars are one standard deviation over the repeats.")
        figure = draw_chart(canvas, chart)
        return self.illustration(chart.name, figure, chart.caption, chart.records(), remarks)
