"""The tables of one run, of several, or of a sweep. Datasets stand side by side."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.common.labels import Relevance
from scsl_cli.config.presentation import TableSettings
from scsl_cli.report.csv_rows import CsvRow, scalar_rows
from scsl_cli.report.naming import Names, data_mark, display_phrase, metric_title
from scsl_cli.report.reading import (
    Unit,
    matches_pairs,
    scalar_metrics,
    shown_metrics,
    single_directions,
    variant_keys,
)
from scsl_cli.report.tables.formats import TEXT_FORMATS
from scsl_cli.report.tables.notes import table_notes
from scsl_cli.report.tables.pivot import Pivot
from scsl_cli.report.tables.quoted import quoted_csv_rows
from scsl_cli.report.tables.side_tables import (
    breakdown_tables,
    chosen_table,
    radius_table,
    tuned_table,
)
from scsl_cli.report.tables.table import Table
from scsl_cli.report.text import Phrase, Words, listed, phrase, printed, slug
from scsl_cli.results.schema import Results, as_json
from scsl_cli.retrieval.metrics import CURVE, PER_LABEL, RADIUS_CURVE


@dataclass(frozen=True, repr=False)
class RunResults:
    """The results of one config or several. It prints as a table, in a notebook too.

    Attributes:
        runs: Each config's results.
        settings: The first config's `table` block.
    """

    runs: Sequence[Results]
    settings: TableSettings

    def to_dict(self) -> dict[str, Any]:
        """Return the results as `--format json` prints them."""
        return as_json(self.runs)

    def table(self, format: str = "table") -> str:
        """Return the tables as text.

        Args:
            format: table (as in the terminal), csv, markdown, latex, html or json.

        Raises:
            ValueError: If there is no such format.
        """
        if format == "json":
            return json.dumps(self.to_dict(), indent=2) + "\n"
        if format not in TEXT_FORMATS:
            raise InputError(
                f"{format} is not a format. {suggestion(format, [*TEXT_FORMATS, 'json'])}"
            )
        return TEXT_FORMATS[format](self.tables())

    def row_notes(self) -> list[str]:
        """Return what the fits had to say, each after its row's label. The tables show it too."""
        rows = [row for run in self.runs for row in run.results]
        return [f"{row.label}: {message}" for row in rows for message in row.notes]

    def tables(self) -> list[Table]:
        """Return the tables in no format yet, the main one first."""
        return result_tables(self.runs, self.settings)

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        return self.table("html")


def result_tables(runs: Sequence[Results], settings: TableSettings) -> list[Table]:
    """Return every table of the runs. The first takes the config's caption and label."""
    if runs[0].sweep:
        settings = settings.model_copy(update={"caption": None, "label": None, "metrics": ()})
    else:
        _check_settings(settings, runs)
        _note_empty_columns(settings, runs)
    names = Names(runs, settings.names, in_terminal=settings.style == "paper")
    is_joint = len(runs) > 1
    tables: list[Table] = []
    for of_pairs in dict.fromkeys(map(matches_pairs, runs)):
        alike = [run for run in runs if matches_pairs(run) == of_pairs]
        for metrics in _metrics_by_table(alike, settings):
            tables += _metric_tables(metrics, alike, settings, names, is_joint)
    if tuned := [run for run in runs if any(row.tuned for row in run.finished)]:
        tables.append(tuned_table(tuned, names, name_datasets=is_joint))
    if chosen := [run for run in runs if any(row.chosen for row in run.finished)]:
        tables.append(chosen_table(chosen, names, name_datasets=is_joint))
    main, *others = (with_settings(table, runs, settings) for table in _with_unique_names(tables))
    return [_with_caption(main, runs, settings), *others]


def with_settings(table: Table, runs: Sequence[Results], settings: TableSettings) -> Table:
    """Return a table with its LaTeX label, and with `table.width`, `notes` and `style` applied."""
    label = f"tab:{report_name(runs)}:{table.name}"
    notes = table.notes if settings.notes else ()
    wraps = settings.style == "paper"
    return replace(table, label=label, notes=notes, width=settings.width, wraps_notes=wraps)


def report_name(runs: Sequence[Results]) -> str:
    """Return the name of the runs in LaTeX's labels, as in `wiki+voc`."""
    return "+".join(run.dataset.name for run in runs)


def _check_settings(settings: TableSettings, runs: Sequence[Results]) -> None:
    """Refuse a `table` block that names a direction or a metric which no run has."""
    directions = [direction for run in runs for direction in single_directions(run)]
    for column in settings.columns:
        if "->" in column and column not in directions:
            hint = suggestion(column, directions)
            raise InputError(f"table.columns: {column} is not a direction of this run. {hint}")
    if settings.across not in (None, "none", *(keys := variant_keys(runs))):
        hint = f". {suggestion(str(settings.across), keys)}" if keys else ""
        note(f"table.across: no row varies {settings.across}{hint}")
    for metric in settings.metrics:
        if not any(metric in (*run.measured, *run.metrics) for run in runs):
            raise InputError(
                f"table.metrics: {metric} is not measured. Add it to evaluation.metrics."
            )


def _note_empty_columns(settings: TableSettings, runs: Sequence[Results]) -> None:
    """Name the columns under `table.columns` that the runs have nothing for."""
    rows = [row for run in runs for row in run.finished]
    is_filled = {
        "published": any(run.published_source for run in runs),
        "difference": any(row.difference for row in rows),
        "interval": any(row.intervals for row in rows),
        "database": any(row.database for row in rows),
        "rank": len(runs) > 1,
    }
    if empty := [column for column in settings.columns if not is_filled.get(column, True)]:
        note(f"table.columns: this run has nothing to show under {listed(empty)}")


def _metrics_by_table(runs: Sequence[Results], settings: TableSettings) -> list[list[str]]:
    """Group the metrics by table: `table.metrics`, or the scalars of pairs, share the first."""
    metrics = list(dict.fromkeys(metric for run in runs for metric in shown_metrics(run)))
    for run in (run for run in runs if run.published_source):
        if run.compared_metric in run.measured and run.compared_metric not in metrics:
            metrics.append(run.compared_metric)  # the published figures need its table
    together = [m for m in settings.metrics if any(m in run.measured for run in runs)]
    if not together and matches_pairs(runs[0]):
        together = scalar_metrics(metrics)
    alone = [[metric] for metric in metrics if metric not in together]
    if together:
        return [together, *alone]
    return alone or [["map"]]


def _metric_tables(
    metrics: list[str],
    runs: Sequence[Results],
    settings: TableSettings,
    names: Names,
    is_joint: bool,
) -> Iterator[Table]:
    """Yield one table of all the runs for scalar metrics, or else each run's own tables."""
    runs = [run for run in runs if set(metrics) & set(run.measured)]
    if scalar_metrics(metrics):
        for suffix, alike in _by_study(runs).items():
            table = _scalar_table(Pivot(alike, metrics, settings, names))
            yield replace(table, name=table.name + suffix)
        return
    for run in runs:
        tables: Iterable[Table] = ()
        if metrics[0] in (CURVE, PER_LABEL):
            tables = breakdown_tables(run, metrics[0], settings, names)
        elif metrics[0] == RADIUS_CURVE:
            tables = [radius_table(run, settings, names)]
        for table in tables:
            yield replace(table, name=f"{run.dataset.name}-{table.name}") if is_joint else table


def _by_study(runs: Sequence[Results]) -> dict[str, Sequence[Results]]:
    """Return the runs of each table, by the end of its name. Separate studies each have one."""
    parts = [run.by_study() for run in runs]
    if all(len(own) < 2 for own in parts):
        return {"": runs}
    studies = dict.fromkeys(keys for own in parts for keys in own)
    return {
        "-by-".join(["", *keys]): [own[keys] for own in parts if keys in own] for keys in studies
    }


def _scalar_table(pivot: Pivot) -> Table:
    runs, metrics, grid = pivot.runs, pivot.metrics, pivot.table()
    return replace(
        grid,
        title=_title(pivot),
        notes=table_notes(pivot, grid),
        csv_rows=partial(_csv_rows, runs, metrics),
        name="pairs" if matches_pairs(runs[0]) and len(metrics) > 1 else slug("-".join(metrics)),
    )


def _csv_rows(runs: Sequence[Results], metrics: Sequence[str]) -> Iterator[CsvRow]:
    yield from scalar_rows(runs, metrics)
    yield from quoted_csv_rows([run for run in runs if run.compared_metric in metrics])


def _title(pivot: Pivot) -> Words:
    runs = pivot.runs
    titles = []
    for metric in pivot.metrics:
        is_one_of_several_hits = metric.startswith("hit@") and len(pivot.metrics) > 1
        name = "R@K" if is_one_of_several_hits else metric_title(metric, runs)
        titles.append(name + Unit.from_metric(metric, runs[0], pivot.settings).suffix)
    title = phrase(listed(dict.fromkeys(titles)), " on ", pivot.names.datasets(runs))
    rules = {str(Relevance.parse(run.relevance)) for run in runs}
    if len(rules) > 1:
        return title
    return Phrase(f"{title}, relevance: {rules.pop()}", title.parts)  # a paper has it in the notes


def _with_unique_names(tables: list[Table]) -> Iterator[Table]:
    """Number the tables that share a name, as those of runs on pairs and on labels can."""
    seen: list[str] = []
    for table in tables:
        earlier = seen.count(table.name)
        seen.append(table.name)
        yield replace(table, name=f"{table.name}-{earlier + 1}") if earlier else table


def _with_caption(table: Table, runs: Sequence[Results], settings: TableSettings) -> Table:
    """Return a table with `table.caption` and `table.label`. It still warns of its data."""
    table = replace(table, label=settings.label or table.label)
    if settings.caption is None:
        return table
    caption = display_phrase(settings.caption, "")
    return replace(table, title=phrase(Phrase(printed(caption), caption.parts), data_mark(runs)))
