"""Varying one or two parameters. A point is the row that `train` gives with those values set."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from math import prod
from typing import Any, Literal

from scsl_cli.common.errors import InputError, about, suggestion
from scsl_cli.common.files import write_text
from scsl_cli.config.choosing import with_rows
from scsl_cli.config.rows import MethodRow, combinations
from scsl_cli.config.schema import DEFAULT_METHOD, STUDIES, Config
from scsl_cli.experiments.planning.expansion import (
    note_idle_parameters,
    require_few_trials,
    steps_of,
    trials_of,
    variants_of,
    with_values,
)
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.experiments.planning.trial import Trial
from scsl_cli.experiments.running.result_store import ResultStore
from scsl_cli.experiments.running.run_folder import RunFolder
from scsl_cli.experiments.running.tuning import chance_on_folds, cross_validate
from scsl_cli.experiments.summary.heading import blank_results
from scsl_cli.experiments.summary.means import mean_of_runs
from scsl_cli.experiments.summary.rows import row_of
from scsl_cli.experiments.tabulating import Task, rows_of, scored_row
from scsl_cli.methods.parameters import Parameter, plain
from scsl_cli.methods.spec import BuiltIn
from scsl_cli.results.schema import AVERAGE, Results, Row, SweepSummary

ScoredOn = Literal["test", "folds"]
Values = Mapping[str, Sequence[Any] | None]


def default_rows(config: Config, parameters: Values) -> list[str]:
    """With no --method: the default method if it has the parameters, or else each row that has."""

    def has_them(row: MethodRow) -> bool:
        return all(_parameter(row, name) for name in parameters)

    able = [name for name, row in config.methods.items() if has_them(row)]
    if parameters.keys() <= STUDIES.keys():
        return able
    favourites = [name for name, row in config.methods.items() if row.method == DEFAULT_METHOD]
    if favourites and has_them(MethodRow(BuiltIn(DEFAULT_METHOD))):
        return favourites
    if able:
        return able
    return favourites or [DEFAULT_METHOD]


def sweep(experiment: Experiment, store: ResultStore, wanted: Values, on: ScoredOn) -> Results:
    """`wanted` gives each parameter's values, or None for the method's own."""
    config = experiment.config
    values = {name: _values(config, name, given) for name, given in wanted.items()}
    experiment = replace(experiment, config=_without_variants(config, values))
    require_few_trials(experiment.config, prod(map(len, values.values())))
    jobs = []
    for name, row in experiment.config.methods.items():
        swept = {key: tuple(listed) for key, listed in values.items() if row.spec.parameter(key)}
        note_idle_parameters(name, _varied(row, swept))
        for variant in variants_of(experiment.config, row):
            jobs += [(p, trials_of(experiment, name, variant, p)) for p in combinations(values)]

    results = _blank(experiment, jobs[0][1], on)
    run = partial(_on_folds if on == "folds" else _on_test, experiment, store)
    tasks = [[Task(t.slot, t.spec.name, partial(run, t), t.study) for t in ts] for _, ts in jobs]
    results.results = rows_of(experiment, tasks, store.workers, f"sweeping {' and '.join(values)}")
    for result, (point, _) in zip(results.results, jobs, strict=True):
        result.point = plain(point)
    results.sweep = SweepSummary(
        values=plain(values),
        on=on,
        metric=str(experiment.plan.main_metric),
        best=_best_points(results, experiment),
        rows={name: _standalone(experiment, name) for name in config.methods},
    )
    return results


def save_sweep(results: Results, config: Config) -> None:
    if results.sweep and results.finished:
        path = RunFolder(config.run_path).sweeps / f"{results.sweep.name}.json"
        write_text(path, results.to_json())


def _parameter(row: MethodRow, name: str) -> Parameter | None:
    return row.spec.parameter(name) or STUDIES.get(name)


def _values(config: Config, name: str, given: Sequence[Any] | None) -> list[Any]:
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


def _without_variants(config: Config, swept: Mapping[str, Any]) -> Config:
    """The sweep's values take the place of any `each` on the same parameter."""
    rows = {}
    for name, row in config.methods.items():
        each = {key: listed for key, listed in row.each.items() if key not in swept}
        only = tuple({k: text for k, text in spelt.items() if k not in swept} for spelt in row.only)
        rows[name] = replace(row, each=each, only=only)
    defaults = {name: STUDIES[name].default for name in swept if name in STUDIES}
    training = config.training.model_copy(update=defaults)
    return with_rows(config, rows).model_copy(update={"training": training})


def _varied(row: MethodRow, swept: dict[str, tuple[Any, ...]]) -> MethodRow:
    params = {name: value for name, value in row.params.items() if name not in swept}
    return replace(with_values(row, swept), params=params, grids=row.grids | swept)


def _blank(experiment: Experiment, trials: list[Trial], on: ScoredOn) -> Results:
    results = blank_results(experiment)
    if on == "folds":
        chance = mean_of_runs([chance_on_folds(trial, experiment.plan) for trial in trials])
        results.chance, results.chance_metrics = chance["map"][AVERAGE], chance
        results.skipped_queries = 0
    return results


def _on_test(experiment: Experiment, store: ResultStore, trial: Trial) -> Row:
    entry = store.entry(trial, experiment.plan)
    fitted = entry.fitted()
    return scored_row(trial.slot, fitted, entry.scored(fitted, experiment.plan), experiment.plan)


def _on_folds(experiment: Experiment, store: ResultStore, trial: Trial) -> Row:
    plan = experiment.plan

    def validate() -> dict[str, Any]:
        return asdict(cross_validate(trial, plan, store.workers))

    found = store.entry(trial, plan).kept("folds", (plan, trial.tuning, trial.seed), validate)
    record = {"tuned": found["chosen"], "tuning": trial.tuning.description if trial.grids else None}
    row = row_of(trial.slot, trial.model(found["chosen"]), record, found["means"])
    return row.model_copy(update={"notes": found["notes"]})


def _best_points(results: Results, experiment: Experiment) -> dict[str, dict[str, Any]]:
    """Of equally good points, the first."""
    metric = experiment.plan.main_metric
    sign = -1 if metric.lower_is_better else 1
    best: dict[str, tuple[float, dict[str, Any]]] = {}
    for row in results.finished:
        if (value := row.values(str(metric)).get(AVERAGE)) is None:
            raise InputError(f"{row.label} has no {metric}. List another metric first.")
        if row.label not in best or sign * value > best[row.label][0]:
            best[row.label] = sign * value, row.point or {}
    return {label: point for label, (_, point) in best.items()}


def _standalone(experiment: Experiment, name: str) -> dict[str, Any]:
    """The row as a config writes it, with the run's preprocessing as its own."""
    steps = dict(zip(experiment.dataset.widths, steps_of(experiment, name), strict=True))
    return replace(experiment.config.methods[name], preprocess=steps).as_written()
