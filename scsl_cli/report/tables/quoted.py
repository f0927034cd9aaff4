"""Published figures that have no method, as rows of a table. They compete with none."""

from collections.abc import Iterator, Sequence

from scsl_cli.config.rows import split_label
from scsl_cli.methods.own.signature import converted
from scsl_cli.report.csv_rows import CsvRow, method_columns, protocol_columns
from scsl_cli.report.text import Citation
from scsl_cli.results.schema import Results, Row


def quoted_rows(run: Results) -> list[Row]:
    """Return a row for each quoted label, with `published` and nothing measured."""
    rows = []
    for label, figures in (run.quoted or {}).items():
        name, spelt = split_label(label)
        rows.append(Row(name=name, method="", variant=converted(spelt) or None, published=figures))
    return rows


def citation_of(run: Results, name: str | None = None) -> Citation:
    """Return the config's citation for a quoted row or, without a name, for the whole source."""
    cite = run.published_cite
    key = cite.get(name or "") if isinstance(cite, dict) else cite
    return Citation((key,) if key else ())


def is_quoted(row: Row) -> bool:
    return not row.method


def quoted_csv_rows(runs: Sequence[Results]) -> Iterator[CsvRow]:
    """Yield a CSV row for each quoted row. Its columns of measured figures stay empty."""
    for run in runs:
        for row in quoted_rows(run):
            figures = {f"{name} published": value for name, value in (row.published or {}).items()}
            yield method_columns(row) | figures | protocol_columns(run, run.compared_metric)
