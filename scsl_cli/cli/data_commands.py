"""The commands about data: prepare and inspect."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from scsl_cli.cli.options import (
    AllowCode,
    ConfigName,
    DataFile,
    Debug,
    Download,
    Format,
    OutputFormat,
    Overrides,
    Synthetic,
    requests_for,
)
from scsl_cli.common.errors import InputError


def prepare(
    file: Annotated[
        Path | None,
        Argument(
            metavar="[FILE]",
            help="Where --export writes: .npz or .mat. Default: beside the dataset.",
        ),
    ] = None,
    config: ConfigName = None,
    overrides: Overrides = None,
    data: DataFile = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    download: Download = False,
    force: Annotated[bool, Option("--force", help="Rebuild even if nothing has changed.")] = False,
    export: Annotated[
        bool, Option("--export", help="Also write each split's features, labels and ids to FILE.")
    ] = False,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """Build the dataset, and show what was read.

    `train` does this itself when it has to. Run it first to check the counts, to see any leak, or
    before many jobs start at once.
    """
    from scsl_cli.cli.output import show
    from scsl_cli.common.feedback import note
    from scsl_cli.experiments.job import open_job, prepare_job
    from scsl_cli.experiments.studies import export_repeats
    from scsl_cli.report.listings import dataset_listing

    if file and not export:
        raise InputError(f"{file}: give a config as --config FILE, or an export as --export FILE.")
    (request,) = requests_for(
        config, overrides, None, data=data, synthetic=synthetic, download=download
    )
    checked = request.config(without_rows=request.code_rows)
    if export:
        job = open_job(request, checked, force)
        export_repeats(job, file or job.config.dataset_path.with_suffix(".export.npz"))
    elif (job := prepare_job(request, checked, force)).refusal:
        note(f"scsl train will refuse {job.refusal}")
    tables, described = dataset_listing(job.dataset)
    show(tables[:1] if form == Format.csv else tables, described, form)  # CSV has one header


def inspect(
    file: Annotated[
        Path, Argument(metavar="FILE", help="An array file, a prepared dataset or a saved model.")
    ],
    form: OutputFormat = Format.table,
    write: Annotated[
        Path | None, Option(metavar="FILE", help="Save the config under this name.")
    ] = None,
    debug: Debug = False,
) -> None:
    """Describe a file of arrays, a dataset or a model.

    For arrays it also prints a config to start from. That rests on guesses from their names, shapes
    and values, so read it before you use it.
    """
    from scsl_cli.cli.output import show
    from scsl_cli.report.listings import file_listing

    tables, data = file_listing(file)
    if write:
        _save_config(data, file, write)
    show(tables, data, form)
    if form == Format.table and "config" in data:
        print(_config_text(data["config"]), end="")


def _save_config(data: dict[str, Any], inspected: Path, path: Path) -> None:
    from scsl_cli.common.feedback import note
    from scsl_cli.common.files import write_text
    from scsl_cli.datasets.inspecting import dataset_settings

    if "dataset" in data:
        found = data["dataset"]
        rows = {"scsl" if found["labels"] else "cca": {"tune": True}}
        config = {
            "dataset": {"path": str(inspected)},
            "methods": rows if found["train"] else ["identity"],
        }
    elif "config" in data:
        source = data["config"]["dataset"]["source"]
        config = data["config"] | {"dataset": dataset_settings(path.stem, source)}
    else:
        raise InputError(f"--write: {inspected} is a model, and a config starts from data.")
    if path.exists():
        raise InputError(f"--write: {path} exists already. Give another name, or remove it.")
    # With no name of its own, a copy of the file gets its own dataset and run folder.
    write_text(path, _config_text({key: config[key] for key in config if key != "name"}))
    note(f"wrote {path}. Check its guesses, then run: scsl train --config {path}")


def _config_text(config: dict[str, Any]) -> str:
    import yaml

    advice = "# A config to start from. Check the guesses, and replace any capitals.\n"
    return advice + yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
