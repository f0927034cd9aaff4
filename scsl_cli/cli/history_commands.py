"""The command about earlier runs: runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from scsl_cli.cli.options import (
    AllowCode,
    ConfigName,
    Debug,
    Format,
    OutputFormat,
    Overrides,
    Synthetic,
    requests_for,
)
from scsl_cli.common.errors import InputError


def runs(
    ids: Annotated[
        list[str] | None,
        Argument(
            metavar="[ID]...", help="Compare these runs. `latest` is the last train or report."
        ),
    ] = None,
    config: ConfigName = None,
    bundle: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write one run as a .zip, for someone else to check."),
    ] = None,
    clean: Annotated[
        bool, Option("--clean", help="Remove the stored models that no run names.")
    ] = False,
    keep: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Make --clean keep only the models of the last N runs."),
    ] = None,
    overrides: Overrides = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """List, compare, bundle or clean the recorded runs.

    Without an id it lists them, the latest first. With ids it prints their scores in one table, and
    the keys in which they differ. It reads only the run folder, and never fits or runs your code.
    """
    from scsl_cli.cli.output import show
    from scsl_cli.config.loading import find_config
    from scsl_cli.experiments import cleaning
    from scsl_cli.experiments.bundle import write_bundle
    from scsl_cli.experiments.history import LATEST, named_record, records
    from scsl_cli.report import run_listings

    if keep is not None and not clean:
        raise InputError("--keep says what --clean spares. Add --clean, or remove it.")
    if clean and (ids or bundle):
        raise InputError("--clean is for the whole run folder, so it takes no id and no --bundle.")
    if bundle and len(ids or ()) > 1:
        raise InputError("--bundle takes one run.")
    (request,) = requests_for(config, overrides, None, synthetic=synthetic)
    run_path = request.run_path
    if clean:
        freed = cleaning.clean(run_path, keep, request.rows)
        show(*run_listings.cleaning_listing(run_path, freed, keep), form)
        return
    history = {record.id: record for record in records(run_path)}
    if bundle:
        record = named_record(history, ids[0] if ids else LATEST, run_path)
        write_bundle(record, history, bundle, find_config(str(request.file.name)).parent)
        print(bundle)
    elif ids:
        named = [named_record(history, run_id, run_path) for run_id in ids]
        show(*run_listings.comparison_listing(list({r.id: r for r in named}.values())), form)
    else:
        show(*run_listings.history_listing(run_path, list(history.values())), form)
