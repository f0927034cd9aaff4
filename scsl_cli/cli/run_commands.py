"""The commands that print a table of results: train, eval, sweep and report."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from scsl_cli.cli.options import (
    Against,
    AllowCode,
    ConfigName,
    ConfigNames,
    DataFile,
    Debug,
    Download,
    Format,
    Fresh,
    Jobs,
    MethodNames,
    OutputFormat,
    Overrides,
    RunId,
    Scheduler,
    ScoredOn,
    Synthetic,
    Tolerance,
    Tune,
    requests_for,
)
from scsl_cli.common.errors import InputError

if TYPE_CHECKING:
    from scsl_cli.experiments.job import Job, Request
    from scsl_cli.experiments.saved_run import SavedRun
    from scsl_cli.results.check import Check

TREC_DEPTH = 1000


def train(
    configs: ConfigNames = None,
    overrides: Overrides = None,
    methods: MethodNames = None,
    data: DataFile = None,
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
    """Fit the methods, and print the table of their MAP.

    It prepares the dataset if need be, tunes the rows that ask for it, and saves the models, the
    results and a record of the run. Fits that the run folder already holds for the same data,
    settings and version of scsl are reused.
    """
    from scsl_cli.cli.output import conclude
    from scsl_cli.experiments import runner

    checker = _check(check, against, methods)
    options = {"tune": tune, "data": data, "download": download, "against": against}
    requests = requests_for(
        configs, overrides, methods, synthetic=synthetic, allow_code=allow_code, **options
    )
    with runner.open_workers(jobs, scheduler) as workers:
        runs = [runner.train(job, workers, fresh) for job in _open(requests)]
    conclude(runs, form, debug, checker)


def evaluate(
    configs: ConfigNames = None,
    overrides: Overrides = None,
    methods: MethodNames = None,
    data: DataFile = None,
    form: OutputFormat = Format.table,
    run: RunId = None,
    synthetic: Synthetic = False,
    trec: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Also write rankings and qrels for trec_eval here."),
    ] = None,
    depth: Annotated[
        int | None,
        Option(min=1, metavar="N", help=f"Items for each query in --trec. Default: {TREC_DEPTH}."),
    ] = None,
    check: Tolerance = None,
    against: Against = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """Score saved models again, without fitting them.

    It uses one recorded run: the one that `--run` names, or else the latest with exactly the
    `--set` and `--data` that you give, or else the latest of all. Keys under `evaluation`, `table`,
    `figures` and `published` may differ from that run's. Any other change to the config or the data
    is refused.
    """
    from scsl_cli.cli.output import conclude
    from scsl_cli.experiments import runner
    from scsl_cli.experiments.exports import export_trec

    if depth is not None and trec is None:
        raise InputError("--depth is the length of a TREC run. Add --trec FOLDER, or remove it.")
    checker = _check(check, against, methods)
    options = {"data": data, "against": against, "synthetic": synthetic, "allow_code": allow_code}
    opened = _open_saved(requests_for(configs, overrides, methods, **options), run)
    with runner.open_workers(jobs, scheduler) as workers:
        runs = [runner.evaluate(saved, workers) for saved in opened]
    for done in runs:
        runner.save_evaluation(done)
        if trec:
            with done.store.saving():
                export_trec(done, trec, depth or TREC_DEPTH, in_subfolder=len(runs) > 1)
    conclude(runs, form, debug, checker)


def sweep(
    parameters: Annotated[
        list[str],
        Argument(metavar="PARAMETER [PARAMETER]", help="One for a curve, two for a grid."),
    ],
    config: ConfigName = None,
    values: Annotated[
        list[str] | None,
        Option(
            metavar="A,B,C",
            help="The values to try: once for each parameter, in order, or as NAME=A,B,C. "
            "Default: the row's grid, or else the method's.",
        ),
    ] = None,
    on: Annotated[
        ScoredOn,
        Option(
            metavar="|".join(ScoredOn),
            help="Score the test split, or cross-validation folds. Only folds name a best value.",
        ),
    ] = ScoredOn.test,
    overrides: Overrides = None,
    methods: MethodNames = None,
    data: DataFile = None,
    form: OutputFormat = Format.table,
    synthetic: Synthetic = False,
    tune: Tune = None,
    fresh: Fresh = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """Vary one or two parameters, and draw the effect.

    Without `--method` it sweeps SCSL, or else every row that has the parameter. Parameters that a
    row tunes or leaves unset are chosen again at each point. The figure goes to `sweeps/` in the
    run folder.
    """
    from dataclasses import replace

    from scsl_cli.cli.output import conclude
    from scsl_cli.common.feedback import note
    from scsl_cli.config.loading import demo_path
    from scsl_cli.experiments import sweep as sweeping
    from scsl_cli.experiments.job import open_job
    from scsl_cli.experiments.runner import open_workers
    from scsl_cli.experiments.store import Store
    from scsl_cli.report.asked import require_known_names
    from scsl_cli.report.figures.sweep import save_sweep_figure

    wanted = _values_by_parameter(parameters, values or [])
    options = {"tune": tune, "data": data, "synthetic": synthetic, "allow_code": allow_code}
    if not config:
        config = str(demo_path())
        command = shlex.join(["scsl", "sweep", *parameters, "--config", "voc.yaml"])
        swept = f"the demo's config on {data}" if data else "the demo, whose data is generated"
        note(f"no --config, so this sweeps {swept}")
        note(f"to sweep VOC2007, run: {command} --data {shlex.quote(data or 'features.h5')}")
    (request,) = requests_for(config, overrides, None, **options)
    whole = request.config()
    request = replace(request, methods=methods or sweeping.default_rows(whole, wanted))
    chosen = request.chosen(whole)
    with open_workers(jobs, scheduler) as workers:
        store, job = Store(chosen.run_path, fresh), open_job(request, chosen)
        require_known_names([job])
        done = sweeping.sweep(job, wanted, on.value, store, workers)
    sweeping.save_sweep(done)
    with store.saving():
        names = list(whole.methods | chosen.methods)
        save_sweep_figure(done.results, names, chosen, sweeping.sweeps_folder(chosen))
    conclude([done], form, debug)


def report(
    configs: ConfigNames = None,
    overrides: Overrides = None,
    methods: MethodNames = None,
    data: DataFile = None,
    form: OutputFormat = Format.table,
    run: RunId = None,
    synthetic: Synthetic = False,
    download: Download = False,
    tune: Tune = None,
    fresh: Fresh = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
    debug: Debug = False,
) -> None:
    """Write a paper's tables, figures and references.

    It trains whatever is missing, unless `--run` names a recorded run. It replaces the earlier
    report in the run folder's `report/`, and leaves other files there alone. Several configs share
    a folder, such as `runs/wiki+voc/report/`.
    """
    from scsl_cli.cli.output import conclude
    from scsl_cli.experiments import runner
    from scsl_cli.report.material import gather, report_folder
    from scsl_cli.report.page import write_report

    if run and (fresh or tune is not None):
        raise InputError("--run never fits, so it cannot go with --fresh, --tune or --no-tune.")
    options = {"tune": tune, "data": data, "download": download, "synthetic": synthetic}
    requests = requests_for(configs, overrides, methods, allow_code=allow_code, **options)
    with runner.open_workers(jobs, scheduler) as workers:
        if run:
            opened = _open_saved(requests, run)
            runs = [runner.evaluate(saved, workers, fresh=False) for saved in opened]
        else:
            runs = [runner.train(job, workers, fresh, "report") for job in _open(requests)]
        with runs[0].store.saving():
            look, finished = runs[0].job.config, [done for done in runs if done.results.finished]
            if materials := [gather(done, workers, look.figures.ours) for done in finished]:
                folder = report_folder([done.job for done in runs])
                write_report(materials, look.table, look.figures, folder, runs[0].store)
    conclude(runs, form, debug)


def _check(
    tolerance: float | None, against: Path | None, methods: list[str] | None
) -> "Check | None":
    from scsl_cli.results.check import Check

    if tolerance is None and against is None:
        return None
    return Check.from_options(tolerance, against, methods or ())


def _open(requests: "list[Request]") -> "list[Job]":
    from scsl_cli.experiments.job import open_jobs
    from scsl_cli.report.asked import require_known_names

    jobs = open_jobs(requests)
    require_known_names(jobs)
    return jobs


def _open_saved(requests: "list[Request]", run_id: str | None) -> "list[SavedRun]":
    from scsl_cli.experiments.job import require_apart
    from scsl_cli.experiments.saved_run import open_saved
    from scsl_cli.report.asked import require_known_names

    opened = [open_saved(request, run_id) for request in requests]
    require_apart([saved.job.config for saved in opened])
    recorded = [row for saved in opened if saved.recorded for row in saved.recorded.results]
    names = [name for row in recorded for name in (row.name, row.label)]
    require_known_names([saved.job for saved in opened], names)
    return opened


def _values_by_parameter(parameters: list[str], lists: list[str]) -> dict[str, list[Any] | None]:
    names = [name.removeprefix("training.") for name in parameters]
    wanted: dict[str, list[Any] | None] = dict.fromkeys(names)
    if len(wanted) > 2 or len(wanted) < len(names) or len(lists) > len(wanted):
        raise InputError("give one or two different parameters, and at most one --values for each.")
    for parameter, text in zip(names, lists, strict=False):
        name, _, listed = text.removeprefix("training.").rpartition("=")
        if name and name not in wanted:
            raise InputError(f"--values {text}: {name} is not being swept.")
        if wanted[name or parameter] is not None:
            raise InputError(f"--values gives {name or parameter} twice. Write each as NAME=A,B,C.")
        wanted[name or parameter] = _listed(listed.strip())
    return wanted


def _listed(text: str) -> list[Any]:
    """Parse the values in `1,2` or `[1, 2]`, or the lists in `[64],[64, 32]`."""
    from scsl_cli.config.yaml_text import parse_yaml

    if text.count("[") < 2:
        return [value.strip() for value in text.strip("[]").split(",")]
    return parse_yaml(text if text.replace(" ", "").startswith("[[") else f"[{text}]")
