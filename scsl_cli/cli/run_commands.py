"""train, eval, sweep and report."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from scsl_cli.cli.options import (
    Against,
    Check,
    ConfigName,
    Format,
    Fresh,
    Jobs,
    MethodNames,
    OutputFormat,
    Overrides,
    Scheduler,
    ScoredOn,
    Synthetic,
    Tune,
)
from scsl_cli.common.errors import InputError


def train(
    config: ConfigName = None,
    overrides: Overrides = None,
    methods: MethodNames = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    tune: Tune = None,
    fresh: Fresh = False,
    check: Check = None,
    against: Against = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Fit the methods, save the models and print the MAP table."""
    from scsl_cli.cli.opening import configure, open_experiment
    from scsl_cli.cli.verdict import Checker, conclude
    from scsl_cli.experiments import train as training

    settings = configure(config, overrides, methods, synthetic, tune)
    checker = Checker.of(check, against)
    with open_experiment(settings, jobs, scheduler, fresh) as experiment:
        results = training.train(experiment, protected=Path(against) if against else None)
    conclude(results, form, checker)


def evaluate(
    config: ConfigName = None,
    overrides: Overrides = None,
    methods: MethodNames = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    trec: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write TREC runs and qrels here.")
    ] = None,
    depth: Annotated[int, Option(min=1, metavar="N", help="Items a query in a TREC run.")] = 1000,
    check: Check = None,
    against: Against = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Score the saved models again, with no refit."""
    from scsl_cli.cli.opening import configure, open_experiment
    from scsl_cli.cli.verdict import Checker, conclude
    from scsl_cli.experiments import train as training
    from scsl_cli.experiments.exports import export_trec
    from scsl_cli.experiments.models import with_saved_rows

    settings = configure(config, overrides, methods, synthetic)
    checker = Checker.of(check, against)
    settings = settings if methods else with_saved_rows(settings)
    with open_experiment(settings, jobs, scheduler) as experiment:
        results = training.evaluate(experiment, protected=Path(against) if against else None)
        if trec:
            export_trec(experiment, [row.name for row in results.finished], trec, depth)
    conclude(results, form, checker)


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
) -> None:
    """Vary one or two parameters, mark the best value and save the figure."""
    from scsl_cli.cli.opening import configure, open_experiment
    from scsl_cli.cli.verdict import conclude
    from scsl_cli.experiments import sweep as sweeping
    from scsl_cli.report.sweep_figure import save_sweep_figure

    wanted = _values_by_parameter(parameters, values or [])
    whole = configure(config, overrides, None, synthetic)
    rows = methods or sweeping.default_rows(whole, wanted)
    settings = configure(config, overrides, rows, synthetic, tune)
    with open_experiment(settings, jobs, scheduler, fresh) as experiment:
        results = sweeping.sweep(experiment, wanted, on.value)
    save_sweep_figure(results, list(whole.methods | settings.methods), settings.run_path)
    conclude(results, form)


def report(
    config: ConfigName = None,
    overrides: Overrides = None,
    methods: MethodNames = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    tune: Tune = None,
    fresh: Fresh = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Write an HTML report and its figures, computing what is missing."""
    from scsl_cli.cli.opening import configure, open_experiment
    from scsl_cli.cli.verdict import conclude
    from scsl_cli.experiments import train as training
    from scsl_cli.experiments.evidence import gather
    from scsl_cli.report.page import write_report

    settings = configure(config, overrides, methods, synthetic, tune)
    with open_experiment(settings, jobs, scheduler, fresh) as experiment:
        results = training.train(experiment)
        if results.finished:
            write_report(gather(experiment, results), settings.run_path / "report")
    conclude(results, form)


def _values_by_parameter(parameters: list[str], lists: list[str]) -> dict[str, list[str] | None]:
    wanted: dict[str, list[str] | None] = dict.fromkeys(parameters)
    if len(wanted) > 2 or len(wanted) < len(parameters) or len(lists) > len(wanted):
        raise InputError("give one or two different parameters, and at most one --values for each.")
    for parameter, text in zip(parameters, lists, strict=False):
        name, _, listed = text.rpartition("=")
        if name and name not in wanted:
            raise InputError(f"--values {text}: {name} is not being swept.")
        wanted[name or parameter] = [value.strip() for value in listed.strip("[]").split(",")]
    return wanted
