"""`run`: a whole experiment from Python, as the command `scsl train` runs it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.config.loading import ConfigFile, GivenConfig, Override
from scsl_cli.experiments.job import Request, open_jobs
from scsl_cli.experiments.runner import open_workers, train
from scsl_cli.report.asked import require_known_names
from scsl_cli.report.tables.run_results import RunResults


def run(
    config: str | Path | Mapping[str, Any] | Sequence[GivenConfig] | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    methods: str | Sequence[str] = (),
    tune: bool | None = None,
    data: str | Path | None = None,
    allow_code: bool = False,
    synthetic: bool = False,
    download: bool = False,
    fresh: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
) -> RunResults:
    """Tune, fit and score a config's methods, as `scsl train` does.

    Models and results are saved in the run folder, and the built-ins' fits there are reused. A
    method that fails gives a failed row, and the others go on.

    Args:
        config: A config's name or path, its keys as a dict, or a list of these for several
            datasets. In a dict, a class may stand where a method's name does, and an array where a
            file reference does. By default, the demo.
        overrides: Values that replace the config's, by key. A key may be dotted.
        methods: Only these rows, as `--method` names them.
        tune: Set `tune` on every row.
        data: An HDF5 file of features, or a prepared dataset, in place of the config's.
        allow_code: Let a config name code to run, as in `mine.py:Mine`.
        synthetic: Use generated data of the config's shape.
        download: Fetch `dataset.download` first.
        fresh: Compute again what the run folder holds.
        jobs: The number of local processes, or -1 for one a core.
        scheduler: The address of a Dask cluster.

    Returns:
        The results, with `to_dict()` and `table(format)`.

    Raises:
        ValueError: On bad input, with a message that names the cause.

    Example:
        >>> from scsl_cli import run
        >>> results = run("demo", {"methods": {"cca": {}, "scsl": {"dim": 5}}})
        >>> [row["name"] for row in results.to_dict()["results"]]
        ['cca', 'scsl']
    """
    configs: Sequence[Any] = config if isinstance(config, list | tuple) else [config]
    if not configs:
        raise InputError("give at least one config.")
    requests = [
        Request(
            ConfigFile.read(given),
            [Override.from_value(str(key), value) for key, value in (overrides or {}).items()],
            [methods] if isinstance(methods, str) else methods,
            tune,
            None if data is None else str(data),
            synthetic,
            allow_code,
            download,
        )
        for given in configs
    ]
    with open_workers(jobs, scheduler) as workers:
        opened = open_jobs(requests)
        require_known_names(opened)
        runs = [train(job, workers, fresh) for job in opened]
    for failure in filter(None, (done.store.failure for done in runs)):
        note(f"the run was not saved: {failure}")
    results = RunResults([done.results for done in runs], runs[0].job.config.table)
    for message in results.row_notes():
        note(message)
    return results
