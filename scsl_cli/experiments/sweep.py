"""Varying one or two parameters. A point is the row that `train` gives with those values set."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

from scsl_cli.common.errors import InputError, about, suggestion
from scsl_cli.common.feedback import Note, kind_of, note
from scsl_cli.common.files import write_text
from scsl_cli.config.rows import MethodRow
from scsl_cli.config.schema import DEFAULT_METHOD, STUDIES, Config
from scsl_cli.experiments.job import Job
from scsl_cli.experiments.plan import EvaluationPlan
from scsl_cli.experiments.runner import Run, fit_and_score, record, run_trials
from scsl_cli.experiments.scoring import Means, mean_of_runs
from scsl_cli.experiments.store import Store, store_key
from scsl_cli.experiments.summary import (
    Outcome,
    empty_results,
    note_rows_without_codes,
    row_of,
    shown_rows,
)
from scsl_cli.experiments.trials import (
    Trial,
    is_study,
    note_idle_parameters,
    repeats_of,
    require_codes,
    require_few_trials,
    steps_by_view,
    variants_of,
)
from scsl_cli.experiments.tuning import chance_on_folds, cross_validate, may_be_fused
from scsl_cli.experiments.workers import Workers
from scsl_cli.methods.parameters import Parameter, combinations, grid_size, plain
from scsl_cli.methods.spec import MethodSpec
from scsl_cli.results.schema import AVERAGE, Results, SweepSummary

ScoredOn = Literal["test", "folds"]
Values = Mapping[str, Sequence[Any] | None]
"""The values of each swept parameter, or None for those that the config or the method has."""


def sweep(job: Job, wanted: Values, on: ScoredOn, store: Store, workers: Workers) -> Run:
    """Run every row of a job at every point. On folds, find the best point of each."""
    if on == "folds" and (shares := _shares_of_items(job.config, wanted)):
        raise InputError(
            f"{shares[0]} changes the items that a fold holds out, so its values cannot be "
            "compared --on folds. Remove that option, to score them on the test items."
        )
    if on == "folds":  # blocks are of the test items
        job = job.with_config(evaluation=job.config.evaluation.model_copy(update={"blocks": 1}))
    job = replace(job, config=_without_unable_rows(job.config, wanted))
    values = {name: _values(job.config, name, given) for name, given in wanted.items()}
    job = replace(job, config=_without_variants(job.config, values))
    trials = _trials(job, values)
    require_codes(job, trials)
    results = empty_results(job)
    run = _score_on_folds if on == "folds" else fit_and_score
    outcomes = run_trials(trials, job.plan, store, workers, run, f"sweeping {' and '.join(values)}")
    results.results = shown_rows(job, outcomes)
    if on == "folds":
        _set_chance_on_folds(results, trials, job.plan)
    note_rows_without_codes(job, results.results)
    best = _best_points(results, job.plan)
    # The test split must choose nothing, and database modes do not compete.
    may_choose = on == "folds" and "database" not in values
    results.sweep = SweepSummary(
        values=plain(values),
        on=on,
        metric=str(job.plan.main_metric),
        best=best if may_choose else {},
        rows={
            name: replace(row, preprocess=steps_by_view(job, name)).as_written()
            for name, row in job.config.methods.items()
        },
    )
    return Run(job, store, outcomes, results)


def default_rows(config: Config, parameters: Values) -> list[str]:
    """Return the rows to sweep without --method: the default method's, or all that can be."""

    def has_them(row: MethodRow) -> bool:
        return all(_parameter(row, name) for name in parameters)

    able = [name for name, row in config.methods.items() if has_them(row)]
    if parameters.keys() <= STUDIES.keys():
        return able
    favourites = [name for name, row in config.methods.items() if row.method == DEFAULT_METHOD]
    if favourites and has_them(MethodRow(MethodSpec(DEFAULT_METHOD))):
        return favourites
    return able or favourites or [DEFAULT_METHOD]


def sweeps_folder(config: Config) -> Path:
    return config.run_path / "sweeps"


def save_sweep(run: Run) -> None:
    """Write a sweep's results under `sweeps/`, and record it."""
    if run.results.sweep and run.results.finished:
        with run.store.saving():
            path = sweeps_folder(run.job.config) / f"{run.results.sweep.name}.json"
            write_text(path, run.results.to_json())
    record(run, "sweep")


def _parameter(row: MethodRow, name: str) -> Parameter | None:
    return row.spec.parameters.get(name) or STUDIES.get(name) or row.spec.parameter(name)


def _values(config: Config, name: str, given: Sequence[Any] | None) -> list[Any]:
    """Return the distinct values of one swept parameter, checked for every row."""
    if name == "unseen_classes":
        raise InputError(
            "unseen_classes changes the queries, so its values cannot share a sweep. Train once "
            "for each, as with --set dataset.source.split.unseen_classes=0.5."
        )
    owners = [own for own, row in config.methods.items() if name in row.spec.parameters]
    if name in STUDIES and 0 < len(owners) < len(config.methods):
        raise InputError(
            f"{name} is a study, and also a parameter of {owners[0]}. For the study, give "
            f"training.{name}: {{each: [...]}}. For the parameter, add --method {owners[0]}."
        )
    for row in config.methods.values():
        if (declared := _parameter(row, name)) is None:
            hint = suggestion(name, [*row.spec.parameters, *STUDIES])
            raise InputError(f"{name} is not a parameter of {row.method}. {hint}")
        of_config = config.training.each | row.each | row.grids
        given = given or of_config.get(name, declared.sweep)
        if not given:
            raise InputError(f"{name} has no values of its own. Give them with --values.")
        with about(f"--values for {name}"):
            given = [declared.coerce(value) for value in given]
    return list({repr(value): value for value in given or ()}.values())


def _shares_of_items(config: Config, swept: Values) -> list[str]:
    """Return the swept keys of `training` that decide which items a method gets."""
    keys = [key for key in swept if key in ("row_share", "label_share", "paired_share")]
    return [k for k in keys if any(is_study(k, config, row) for row in config.methods.values())]


def _without_unable_rows(config: Config, swept: Values) -> Config:
    """Return the config without the rows that a family has added, and that lack a parameter."""
    unable = [
        name
        for name, row in config.methods.items()
        if row.optional and not all(_parameter(row, key) for key in swept)
    ]
    if len(unable) in (0, len(config.methods)):
        return config
    note(f"left out, as they lack {' or '.join(swept)}: {', '.join(unable)}")
    return config.with_rows({n: row for n, row in config.methods.items() if n not in unable})


def _without_variants(config: Config, swept: Mapping[str, Any]) -> Config:
    """Return the config without any `each` on a swept parameter."""
    rows = {}
    for name, row in config.methods.items():
        each = {key: listed for key, listed in row.each.items() if key not in swept}
        only = tuple({k: text for k, text in spelt.items() if k not in swept} for spelt in row.only)
        rows[name] = replace(row, each=each, only=only)
    reset = swept.keys() & STUDIES.keys()
    if reset and config.training.separately:  # the other studies are then no part of this one
        others = (study for study in config.training.studies if not reset & study.keys())
        reset.update(*others)
    training = config.training.model_copy(update={name: STUDIES[name].default for name in reset})
    return config.model_copy(update={"methods": rows, "training": training})


def _trials(job: Job, values: Mapping[str, Sequence[Any]]) -> list[Trial]:
    require_few_trials(job.config, grid_size(values))
    trials = []
    for name, row in job.config.methods.items():
        swept = {
            k: tuple(listed) for k, listed in values.items() if not is_study(k, job.config, row)
        }
        params = {key: value for key, value in row.params.items() if key not in swept}
        note_idle_parameters(name, replace(row, params=params, grids=row.grids | swept))
        for variant in variants_of(job.config, row):
            for point in combinations(values):
                trials += repeats_of(job, name, variant, point)
    return trials


def _score_on_folds(trial: Trial, plan: EvaluationPlan, store: Store, workers: Workers) -> Outcome:
    """Score a trial by cross-validation on its training rows, as tuning does."""

    def validate() -> dict[str, Any]:
        found = cross_validate(trial, plan, workers)
        return asdict(found) | {"notes": [(text, kind_of(text)) for text in found.notes]}

    key = [store_key(trial, plan), plan.as_written(), trial.tuning.model_dump(), trial.seed]
    found = store.get_or_compute(trial, key, validate)
    tuning = {"tuned": found["chosen"], "tuning": trial.tuning_text if trial.grids else None}
    row = row_of(trial, trial.with_params(found["chosen"]).model(), tuning, found["means"])
    row.notes = [Note(*pair) for pair in found["notes"]]
    return Outcome(trial, row)


def _set_chance_on_folds(results: Results, trials: Sequence[Trial], plan: EvaluationPlan) -> None:
    """Replace the test split's chance levels by the folds'.

    A study changes the items and labels of a fold, so where those differ each row gets its own.
    """
    by_folds: dict[str, Means] = {}

    def chance_of(trial: Trial) -> Means:
        key = repr((trial.data, trial.study, trial.tuning, trial.seed, may_be_fused(trial)))
        if key not in by_folds:
            by_folds[key] = chance_on_folds(trial, plan)
        return by_folds[key]

    repeats: dict[str, list[Trial]] = {}
    for trial in trials:
        repeats.setdefault(repr((trial.label, plain(trial.point))), []).append(trial)
    for row in results.finished:
        own = repeats[repr((row.label, row.point))]
        row.chance_metrics = mean_of_runs(list(map(chance_of, own)))
    if results.finished and (first := results.finished[0].chance_metrics):
        results.chance, results.chance_metrics = first["map"][AVERAGE], first
    if results.chance_for(results.finished):
        for row in results.finished:
            row.chance_metrics = None
    results.skipped_queries = 0  # those were of the test split
    results.notes = [text for text in results.notes if kind_of(text) != "skipped"]


def _best_points(results: Results, plan: EvaluationPlan) -> dict[str, dict[str, Any]]:
    """Return the best point of each row, by its label. Of equally good points, the first."""
    metric = plan.main_metric
    sign = -1 if metric.lower_is_better else 1
    best: dict[str, tuple[float, dict[str, Any]]] = {}
    for row in results.finished:
        if (value := row.values(str(metric)).get(AVERAGE)) is None:
            raise InputError(f"{row.label} has no {metric}. List another metric first.")
        if row.label not in best or sign * value > best[row.label][0]:
            best[row.label] = sign * value, row.point or {}
    return {label: point for label, (_, point) in best.items()}
