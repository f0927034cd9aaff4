"""A recorded run as a zip file, with which someone who has the data can check its results."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import yaml

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import replacing
from scsl_cli.datasets.formats.reference import DESCRIPTION
from scsl_cli.experiments.bundled_code import bundled_code
from scsl_cli.experiments.history import Record
from scsl_cli.methods.spec import names_code
from scsl_cli.results.schema import Row

MARK = b"a run of scsl"
README = """\
# Run {id} of {name}

config.yaml is the config as it was run on {date}, and results.json has its results.
versions.json has the versions and the processor. To check the results, put the data in this
folder, under the names that config.yaml gives, and run:

    {command}
"""
CHECK = "scsl train --config config.yaml --fresh --check 0.001 --against results.json"
OF_THE_MACHINE = {"id", "date", "versions", "processor", "git_commit", "dataset_fingerprint"}


def write_bundle(
    record: Record, history: Mapping[str, Record], path: Path, config_folder: Path
) -> None:
    """Write a record's config, results, versions and users' code. `history` has all by id."""
    if not record.has_models:
        raise InputError(
            f"run {record.id} is of scsl {record.command}. Bundle a train or a report."
        )
    if DESCRIPTION.search(json.dumps(record.config)):
        raise InputError(f"run {record.id} was given arrays in memory, which no config can name.")
    if path.suffix.lower() != ".zip" or (path.exists() and not _is_bundle(path)):
        raise InputError(f"--bundle {path}: give a name that ends in .zip, and is no other file's.")
    origins = {
        row.label: history.get(record.earlier_rows.get(row.label, record.id))
        for row in record.results.finished
    }
    rows = [row for row in record.results.finished if _repeats(record, row, origins[row.label])]
    config = _portable_config(record, rows, [Path.cwd(), config_folder.absolute()])
    files: dict[str, bytes] = {}
    for name, origin in {row.name: origins[row.label] or record for row in rows}.items():
        if names_code(config["methods"][name]["method"]):
            config["methods"][name]["method"], code = bundled_code(name, origin)
            files |= code
    command = f"{CHECK} --allow-code" if files else CHECK
    texts = {
        "README.md": README.format(
            id=record.id, name=config["name"], date=record.date, command=command
        ),
        "config.yaml": yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
        "results.json": record.results.model_copy(update={"results": rows}).to_json(),
        "versions.json": record.model_dump_json(indent=2, include=OF_THE_MACHINE) + "\n",
    }
    with replacing(path) as temporary, ZipFile(temporary, "w", ZIP_DEFLATED) as archive:
        archive.comment = MARK
        for name, content in ({at: text.encode() for at, text in texts.items()} | files).items():
            archive.writestr(name, content)
    note(f"wrote {path}. Unpacked beside the data, it is checked by: {command}")


def _is_bundle(path: Path) -> bool:
    with suppress(BadZipFile, OSError), ZipFile(path) as archive:
        return archive.comment == MARK
    return False


def _repeats(record: Record, row: Row, origin: Record | None) -> bool:
    """Return whether a record's config gives a row again. An earlier job's may have had another."""

    def settings(of: Record) -> list[Any]:
        keys = {
            k: v for k, v in of.config["methods"].get(row.name, {}).items() if k != "preprocess"
        }
        return [keys, row.tuned and of.config["tuning"]]

    if origin and settings(origin) == settings(record):
        return True
    note(f"{row.label} is left out: run {record.earlier_rows[row.label]} had other settings for it")
    return False


def _portable_config(
    record: Record, rows: Sequence[Row], folders: Sequence[Path]
) -> dict[str, Any]:
    """Return the config of these rows, without the paths of these folders or of any output."""
    config = deepcopy(record.config)
    config["methods"] = {row.name: config["methods"][row.name] for row in rows}
    del config["output"]
    if record.methods or len(rows) < len(record.results.results):  # these may name the others
        config.pop("table", None)
        config.pop("figures", None)
    if any(row.published and not row.difference for row in rows):
        config.pop("published", None)  # here they would pass for this protocol's scores
    for block in ("dataset", "methods"):
        config[block] = _relative(config[block], [f"{folder}{os.sep}" for folder in folders])
    if "source" in config["dataset"] and not _stays_inside(config["dataset"]["path"]):
        del config["dataset"]["path"]
    return config


def _stays_inside(path: str) -> bool:
    return Path(path).resolve().is_relative_to(Path.cwd()) and not Path(path).is_absolute()


def _relative(value: Any, prefixes: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {key: _relative(part, prefixes) for key, part in value.items()}
    if isinstance(value, list):
        return [_relative(part, prefixes) for part in value]
    found = (p for p in prefixes if isinstance(value, str) and value.startswith(p))
    return value.removeprefix(prefix) if (prefix := next(found, None)) else value
