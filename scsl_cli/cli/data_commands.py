"""prepare and inspect."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from scsl_cli.cli.options import ConfigName, Format, OutputFormat, Overrides, Synthetic
from scsl_cli.common.errors import InputError


def prepare(
    file: Annotated[
        Path | None,
        Argument(help="Where --export writes: .npz or .mat. Default: beside the dataset."),
    ] = None,
    config: ConfigName = None,
    overrides: Overrides = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    download: Annotated[bool, Option("--download", help="Fetch dataset.download first.")] = False,
    force: Annotated[bool, Option("--force", help="Rebuild even if nothing has changed.")] = False,
    export: Annotated[
        bool, Option("--export", help="Also write each split's rows, labels and ids to FILE.")
    ] = False,
) -> None:
    """Build the HDF5 dataset from its source files."""
    from scsl_cli.cli.opening import configure
    from scsl_cli.cli.output import show
    from scsl_cli.datasets.export import export_splits
    from scsl_cli.experiments import data
    from scsl_cli.report.listings import dataset_listing

    if file and not export:
        raise InputError(f"{file}: give a config as --config FILE, or an export as --export FILE.")
    dataset = data.prepare(configure(config, overrides, synthetic=synthetic), download, force)
    if export:
        export_splits(dataset, file or dataset.path.with_suffix(".export.npz"))
    show(*dataset_listing(dataset, with_labels=False), form)


def inspect(
    file: Annotated[Path, Argument(help="An array file, a prepared dataset or a saved model.")],
    form: OutputFormat = Format.table,
) -> None:
    """List a file's arrays with a config to start from, or describe a dataset or model."""
    import yaml

    from scsl_cli.cli.output import show
    from scsl_cli.report.listings import file_listing

    tables, data = file_listing(file)
    show(tables, data, form)
    if form == Format.table and "config" in data:
        print("# A config to start from. Check the guesses, and replace any capitals.")
        print(yaml.safe_dump(data["config"], sort_keys=False, allow_unicode=True), end="")
