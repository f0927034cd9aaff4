"""`run`: a whole experiment from Python. The command `scsl train` is a thin caller of it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scsl_cli.common.errors import InputError
from scsl_cli.config.keys import GivenConfig
from scsl_cli.config.presentation import TableSettings
from scsl_cli.experiments.receipt import repeated_results
from scsl_cli.experiments.request import Request
from scsl_cli.report.tables.run_results import RunResults


def run(
    config: str | Path | Mapping[str, Any] | Sequence[GivenConfig] | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    methods: str | Sequence[str] = (),
    tune: bool | None = None,
    allow_code: bool = False,
    synthetic: bool = False,
    download: bool = False,
    fresh: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
) -> RunResults:
    """Tune, fit and score a config's methods, as `scsl train` does.

    Models and results are saved in the run folder, and what is finished there is reused. A method
    that fails gives a failed row, and the others go on.

    Args:
        config: A config's name or path, its keys as a dict, or a list of these for several
            datasets. In a dict, a class may stand where a method's name does, and an array where a
            file reference does. By default, the demo.
        overrides: Values that replace the config's, by key. A key may be dotted.
        methods: Only these rows, as `--method` names them.
        tune: Set `tune` on every row.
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
    chosen = [methods] if isinstance(methods, str) else methods
    options = dict(overrides or {}), chosen, tune, synthetic, allow_code, download
    return run_requests([Request(given, *options) for given in configs], jobs, scheduler, fresh)


def run_requests(
    requests: Sequence[Request],
    jobs: int = 1,
    scheduler: str | None = None,
    fresh: bool = False,
    protected: Path | None = None,
) -> RunResults:
    """`protected` is a results file that must not be replaced. Tables look as the first says."""
    if not requests:
        raise InputError("give at least one config.")
    if (jobs, scheduler, fresh) == (1, None, False) and (repeated := _repeated(requests)):
        return repeated

    from scsl_cli.experiments.jobs import train_all
    from scsl_cli.experiments.running.resources import open_resources

    with open_resources(jobs, scheduler, fresh) as resources:
        trained = train_all(requests, resources, protected)
    return RunResults([job.results for job in trained], trained[0].experiment.config.table)


def _repeated(requests: Sequence[Request]) -> RunResults | None:
    runs = [results for request in requests if (results := repeated_results(request))]
    if len({results.dataset.name for results in runs}) < len(requests):
        return None
    return RunResults(runs, TableSettings.model_validate(requests[0].keys.get("table") or {}))
