"""From a request to its config, and to an experiment with its dataset open."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scsl_cli.common.errors import InputError, MissingFilesError
from scsl_cli.common.files import file_name
from scsl_cli.config.choosing import with_methods, with_tuning
from scsl_cli.config.keys import config_keys
from scsl_cli.config.loading import validated
from scsl_cli.config.schema import Config
from scsl_cli.experiments.planning.data import prepare, with_generated_data
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.experiments.request import Request
from scsl_cli.methods.own.own_class import names_code


def whole_config(request: Request) -> Config:
    """With every row, whatever --method selects."""
    return _config(request, dict(request.keys))


def chosen_config(request: Request) -> Config:
    config = with_methods(whole_config(request), request.methods, request.allow_code)
    return config if request.tune is None else with_tuning(config, request.tune)


def data_config(request: Request) -> Config:
    """Without the rows that name code, which preparing a dataset has no need to import."""
    keys = dict(request.keys)
    if isinstance(rows := keys.get("methods"), dict):
        kept = {name: row for name, row in rows.items() if not _names_code(name, row)}
        keys["methods"] = kept or None
    return _config(request, keys)


def open_experiment(request: Request, config: Config, force: bool = False) -> Experiment:
    set_keys = [str(override).partition("=")[0].strip() for override in request.overrides]
    source_is_set = any(key.startswith("dataset.source") for key in set_keys)
    own_path = None
    if "dataset.path" in set_keys and not request.synthetic:
        written = config_keys(request.origin).get("dataset", {}).get("path")
        own_path = Path(written or f"data/{file_name(config.name)}.h5").expanduser()
        own_path = None if own_path.resolve() == config.dataset_path.resolve() else own_path
    try:
        download = request.download and not request.synthetic
        dataset = prepare(config, download, force, own_path, source_is_set)
    except MissingFilesError as error:
        if request.download or not config.dataset.download:
            raise
        command = f"scsl train --config {request.origin} --download"
        raise MissingFilesError(f"to fetch the data, run: {command}\n{error}") from error
    return Experiment(config, dataset)


def require_apart(configs: Sequence[Config]) -> None:
    names = [f"the name {config.name}" for config in configs]
    folders = [f"the run folder {config.run_path}" for config in configs]
    for texts in (names, folders):
        if repeated := [text for text in texts if texts.count(text) > 1]:
            raise InputError(f"two configs have {repeated[0]}. Give each its own.")


def _config(request: Request, keys: dict[str, Any]) -> Config:
    config = validated(keys, request.origin, request.allow_code)
    return with_generated_data(config) if request.synthetic else config


def _names_code(name: object, row: object) -> bool:
    method = row.get("method") if isinstance(row, dict) else None
    return names_code(method or name)
