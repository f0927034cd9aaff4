"""The tables of `scsl runs`: a run folder's records, some of them side by side, and a clean-up."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

from scsl_cli.common.errors import InputError
from scsl_cli.common.files import content_digest
from scsl_cli.config.loading import flattened
from scsl_cli.config.presentation import TableSettings
from scsl_cli.experiments.cleaning import Freed
from scsl_cli.experiments.history import Record
from scsl_cli.report.listings import Listing
from scsl_cli.report.reading import directions_of
from scsl_cli.report.tables.run_results import result_tables
from scsl_cli.report.tables.table import Cell, Number, Table, columns
from scsl_cli.results.schema import as_json

LONGEST_ROWS = 50
NOT_SET = "not set"
COMPARED = (
    "This compares the config, the dataset, the versions and each class's own file, "
    "but no other file that a row imports or reads."
)


def history_listing(run_path: Path, records: Sequence[Record]) -> Listing:
    described = list(map(_described, records))
    rows: list[list[Cell]] = [
        [
            one["id"],
            one["date"][:16].replace("T", " "),
            " ".join([one["command"], *_options(record)]),
            shorten(", ".join(one["rows"]), LONGEST_ROWS, placeholder=f" ... ({len(one['rows'])})"),
        ]
        for record, one in zip(records, described, strict=True)
    ]
    table = Table(f"Runs in {run_path}", columns("id", "date (UTC)", "command", "rows"), rows)
    return Listing([table], {"runs": described})


def _described(record: Record) -> dict[str, Any]:
    keys = {"id", "date", "command", "command_line", "overrides", "git_commit"}
    labels = dict.fromkeys(row.label for row in record.results.finished)
    return record.model_dump(include=keys) | {"rows": list(labels)}


def _options(record: Record) -> list[str]:
    """Return what sets a job apart from its config, also if it was run from Python."""
    options = list(record.results.sweep.values) if record.results.sweep else []
    options += [f"--set {shlex.quote(text)}" for text in record.overrides or ()]
    options += [f"--data {shlex.quote(record.data)}"] if record.data else []
    if record.methods and record.command_line:  # an upgraded record lists all its rows there
        options.append(f"--method {shlex.quote(','.join(record.methods))}")
    return options + {True: ["--tune"], False: ["--no-tune"], None: []}[record.tune]


def comparison_listing(records: Sequence[Record]) -> Listing:
    """List the runs' scores side by side, and then the keys in which they differ."""
    if len(records) > 1 and (sweeps := [record.id for record in records if record.results.sweep]):
        raise InputError(f"run {sweeps[0]} is a sweep, whose table stands alone. Name only that.")
    runs = [record.results.model_copy(deep=True) for record in records]
    for run, record in zip(runs, records, strict=True):
        run.dataset.name = f"run {record.id}"
    directions = dict.fromkeys(name for run in runs for name in directions_of(run, "map"))
    shown = tuple(directions) if len(runs) > 1 else ()  # a mean rank is for datasets
    tables = result_tables(runs, TableSettings(columns=shown))

    differences = _differences(records)
    rows: list[list[Cell]] = [
        [key, *map(_as_text, values.values())] for key, values in differences.items()
    ]
    if len(records) > 1:
        head = columns("key", *(run.dataset.name for run in runs))
        notes = [COMPARED] if rows else ["None was found.", COMPARED]
        tables.append(Table("Differences", head, rows, notes, name="differences"))
    described = [_described(r) | {"results": as_json([r.results])} for r in records]
    return Listing(tables, {"runs": described, "differences": differences})


def _differences(records: Sequence[Record]) -> dict[str, dict[str, Any]]:
    """Return, by key and then by run, the values that differ. A missing row counts as one key."""
    shared_rows = set.intersection(*(set(record.config["methods"]) for record in records))
    setups = {}
    for record in records:
        rows = {
            name: row if name in shared_rows else row["method"]
            for name, row in record.config["methods"].items()
        }
        code = {name: content_digest(record.folder / path) for name, path in record.code.items()}
        of_run = record.model_dump(include={"dataset_fingerprint", "versions", "git_commit"})
        setups[record.id] = flattened(record.config | {"methods": rows, "code": code} | of_run)
    keys = dict.fromkeys(key for setup in setups.values() for key in setup)
    by_key = {key: {run: setup.get(key) for run, setup in setups.items()} for key in keys}
    return {key: own for key, own in by_key.items() if len(set(map(_as_text, own.values()))) > 1}


def _as_text(value: Any) -> str:
    if value in (None, {}, []):
        return NOT_SET
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def cleaning_listing(run_path: Path, freed: Freed, keep: int | None) -> Listing:
    notes = ["Every result is kept."]
    if freed.runs:
        notes.append(f"These runs no longer have their models: {', '.join(freed.runs)}.")
    if keep is None:
        notes.append("So is all that a run names, or that was used in the last day: see --keep.")
    row: list[Cell] = [Number(freed.files, 0), Number(freed.bytes / 1e6, 2)]
    table = Table(f"Cleaned {run_path}", columns("files removed", "MB freed"), [row], notes)
    data = {"files": freed.files, "bytes": freed.bytes, "without_models": freed.runs}
    return Listing([table], {"freed": data})
