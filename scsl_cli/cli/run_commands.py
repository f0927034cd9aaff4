"""train, eval, sweep and report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from scsl_cli.cli.options import (
    Against,
    AllowCode,
    ConfigName,
    ConfigNames,
    Debug,
    Download,
    Format,
    Fresh,
    Jobs,
    MethodNames,
    OutputFormat,
    Overrides,
    Scheduler,
    ScoredOn,
    Synthetic,
    Tolerance,
    Tune,
)
from scsl_cli.common.errors import InputError

if TYPE_CHECKING:
    from scsl_cli.experiments.request import Request


def train(
    configs: ConfigNames = None,
    overrides: Overrides = None,
    methods: MethodNames = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    download: Download = False,
    tune: Tune = None,
    fresh: Fresh = False,
    check: Tolerance = None,
    against: Against = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """Fit the methods, save the models and print the MAP table."""
    from scsl_cli.api import run_requests
    from scsl_cli.cli.ending import conclude
    from scsl_cli.results.check import Check

    checker = Check.of(check, against)
    requests = _requests(configs, overrides, methods, tune, synthetic, allow_code, download)
    results = run_requests(requests, jobs, scheduler, fresh, Path(against) if against else None)
    conclude(results, form, debug, checker)


def evaluate(
    configs: ConfigNames = None,
    overrides: Overrides = None,
    methods: MethodNames = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    trec: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write TREC runs and qrels here.")
    ] = None,
    depth: Annotated[int, Option(min=1, metavar="N", help="Items a query in a TREC run.")] = 1000,
    check: Tolerance = None,
    against: Against = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """Score the saved models again, with no refit."""
    from scsl_cli.cli.ending import conclude
    from scsl_cli.common.files import file_name
    from scsl_cli.experiments import evaluate as evaluating
    from scsl_cli.experiments.embedding import Embedder
    from scsl_cli.experiments.exports import export_trec
    from scsl_cli.experiments.planning.configuring import require_apart
    from scsl_cli.experiments.running.workers import open_workers
    from scsl_cli.report.tables.run_results import RunResults
    from scsl_cli.results.check import Check

    checker, protected = Check.of(check, against), Path(against) if against else None
    requests = _requests(configs, overrides, None, None, synthetic, allow_code)
    opened = [evaluating.open_saved(request) for request in requests]
    require_apart([saved.experiment.config for saved in opened])
    runs = []
    with open_workers(jobs, scheduler) as workers:
        for saved in opened:
            results = evaluating.evaluate(saved, saved.rows(methods or ()), workers, protected)
            runs.append(results)
            if trec and results.finished:
                rows = [(row.name, row.variant or {}) for row in results.finished]
                folder = trec if len(opened) == 1 else trec / file_name(results.dataset.name)
                export_trec([Embedder.of(saved, row) for row in rows], folder, depth)
    conclude(RunResults(runs, opened[0].experiment.config.table), form, debug, checker)


def sweep(
    parameters: Annotated[
        list[str],
        Argument(metavar="PARAMETER [PARAMETER]", help="One for a curve, two for a grid."),
    ],
    config: ConfigName = None,
    values: Annotated[
        list[str] | None,
        Option(metavar="A,B,C", help="Once for each parameter, in order, or as NAME=A,B,C."),
    ] = None,
    on: Annotated[
        ScoredOn, Option(help="Score the test split, as the paper does, or cross-validation folds.")
    ] = ScoredOn.test,
    overrides: Overrides = None,
    methods: MethodNames = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    tune: Tune = None,
    fresh: Fresh = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """Vary one or two parameters, mark the best value and save the figure."""
    from dataclasses import replace

    from scsl_cli.cli.ending import conclude
    from scsl_cli.experiments import sweep as sweeping
    from scsl_cli.experiments.planning.configuring import (
        chosen_config,
        open_experiment,
        whole_config,
    )
    from scsl_cli.experiments.request import Request
    from scsl_cli.experiments.running.resources import open_resources
    from scsl_cli.experiments.running.run_folder import RunFolder
    from scsl_cli.report.figures.sweep import save_sweep_figure
    from scsl_cli.report.tables.run_results import RunResults

    wanted = _values_by_parameter(parameters, values or [])
    request = Request(config, overrides or (), (), tune, synthetic, allow_code)
    whole = whole_config(request)
    rows = methods or sweeping.default_rows(whole, wanted)
    chosen = chosen_config(replace(request, methods=rows))
    with open_resources(jobs, scheduler, fresh) as resources:
        experiment = open_experiment(request, chosen)
        results = sweeping.sweep(experiment, resources.store(chosen), wanted, on.value)
    sweeping.save_sweep(results, chosen)
    names = list(whole.methods | chosen.methods)
    save_sweep_figure(results, names, chosen.figures, RunFolder(chosen.run_path).sweeps)
    conclude(RunResults([results], chosen.table), form, debug)


def report(
    configs: ConfigNames = None,
    overrides: Overrides = None,
    methods: MethodNames = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    download: Download = False,
    tune: Tune = None,
    fresh: Fresh = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """Write a paper's tables, figures and references, computing what is missing."""
    from scsl_cli.cli.ending import conclude
    from scsl_cli.experiments.jobs import train_all
    from scsl_cli.experiments.planning.configuring import whole_config
    from scsl_cli.experiments.running.resources import open_resources
    from scsl_cli.report.material import gather, report_folder
    from scsl_cli.report.page import write_report
    from scsl_cli.report.tables.run_results import RunResults

    requests = _requests(configs, overrides, methods, tune, synthetic, allow_code, download)
    with open_resources(jobs, scheduler, fresh) as resources:
        trained = train_all(requests, resources)
        pairs = zip(trained, requests, strict=True)
        materials = [gather(run, whole_config(r)) for run, r in pairs if run.results.finished]
    first = trained[0].experiment.config
    if materials:
        write_report(materials, first.table, first.figures, report_folder(trained, synthetic))
    conclude(RunResults([run.results for run in trained], first.table), form, debug)


def _requests(
    configs: list[str] | None, overrides: list[str] | None, methods: list[str] | None, *options: Any
) -> "list[Request]":
    from scsl_cli.experiments.request import Request

    names: list[str | None] = [*configs] if configs else [None]
    return [Request(name, overrides or (), methods or (), *options) for name in names]


def _values_by_parameter(parameters: list[str], lists: list[str]) -> dict[str, list[Any] | None]:
    names = [name.removeprefix("training.") for name in parameters]
    wanted: dict[str, list[Any] | None] = dict.fromkeys(names)
    if len(wanted) > 2 or len(wanted) < len(names) or len(lists) > len(wanted):
        raise InputError("give one or two different parameters, and at most one --values for each.")
    for parameter, text in zip(names, lists, strict=False):
        name, _, listed = text.removeprefix("training.").rpartition("=")
        if name and name not in wanted:
            raise InputError(f"--values {text}: {name} is not being swept.")
        wanted[name or parameter] = _listed(listed.strip())
    return wanted


def _listed(text: str) -> list[Any]:
    """`1,2`, `[1, 2]`, or lists as in `[64],[64, 32]`."""
    from scsl_cli.config.yaml_text import parse_yaml

    if text.count("[") < 2:
        return [value.strip() for value in text.strip("[]").split(",")]
    return parse_yaml(text if text.replace(" ", "").startswith("[[") else f"[{text}]")
