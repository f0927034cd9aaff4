"""A drawn figure, with its caption and the numbers behind it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from scsl_cli.report.csv_rows import LEAKS, CsvRow
from scsl_cli.report.figures.canvas import COLUMN_INCHES, Canvas
from scsl_cli.report.figures.chart import Chart, draw_chart
from scsl_cli.report.naming import Names, data_warnings
from scsl_cli.report.text import Words, joined, phrase
from scsl_cli.results.schema import Results


@dataclass(frozen=True)
class Illustration:
    """A figure, its whole caption and its numbers.

    Attributes:
        name: The stem of its files' names.
        stamp: What the figure itself must say of its data, since it may be shown with no caption.
    """

    name: str
    figure: Figure
    caption: Words
    stamp: str
    csv_rows: list[CsvRow]

    @property
    def is_wide(self) -> bool:
        return bool(self.figure.get_figwidth() > COLUMN_INCHES)


@dataclass(frozen=True, eq=False)
class Captioner:
    """Makes illustrations whose captions name the datasets of `runs`, and what is amiss in them."""

    runs: Sequence[Results]
    names: Names

    def caption(
        self,
        name: str,
        figure: Figure,
        subject: Words,
        csv_rows: Iterable[CsvRow] = (),
        remarks: Sequence[Words] = (),
    ) -> Illustration:
        """Return a drawn figure with the caption "SUBJECT on DATASETS. REMARKS"."""
        whole = joined(
            " ", [phrase(subject, " on ", self.names.datasets(self.runs), "."), *remarks]
        )
        rows = [row | self._data_columns() for row in csv_rows]
        return Illustration(name, figure, whole, data_warnings(self.runs), rows)

    def draw(self, canvas: Canvas, chart: Chart) -> Illustration:
        """Draw a chart, and return it with its caption and its numbers."""
        remarks = list(chart.remarks)
        if any(series.spread for panel in chart.panels for series in panel.series):
            remarks.append("Bars are one standard deviation over the repeats.")
        figure = draw_chart(canvas, chart)
        return self.caption(chart.name, figure, chart.caption, chart.csv_rows(), remarks)

    def _data_columns(self) -> CsvRow:
        """Return the columns that mark generated data, and leaks with their datasets if several."""
        datasets = [run.dataset for run in self.runs]
        columns: CsvRow = {"data": "generated"} if any(d.generated for d in datasets) else {}
        if leaks := {data.name: " ".join(data.leaks) for data in datasets if data.leaks}:
            named = (f"{name}: {kinds}" for name, kinds in leaks.items())
            columns[LEAKS] = "; ".join(named if len(datasets) > 1 else leaks.values())
        return columns
