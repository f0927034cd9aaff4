"""The main job: a row of figures for each method, from new or from saved models."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from scsl_cli.common.files import digest
from scsl_cli.experiments import statistics
from scsl_cli.experiments.data import shape_of
from scsl_cli.experiments.experiment import Experiment, note_idle_parameters, over_repeats, row_of
from scsl_cli.experiments.fitting import Fitted
from scsl_cli.experiments.models import current_model, saved_model
from scsl_cli.experiments.published import add_published, check_published_directions
from scsl_cli.experiments.results import Results, Row
from scsl_cli.experiments.run_folder import RunFolder, save_scores, saved_scores
from scsl_cli.experiments.scoring import Scores, per_query
from scsl_cli.experiments.trial import Trial
from scsl_cli.experiments.workspace import workspace


def train(experiment: Experiment, protected: Path | None = None) -> Results:
    config, folder = experiment.config, RunFolder(experiment.config.run_path)
    for name, row in config.methods.items():
        note_idle_parameters(name, row)
    results = _tabulate(experiment, lambda trial: current_model(experiment, trial), folder)
    if results.finished:
        folder.record_settings(config, experiment.dataset.fingerprint)
        folder.save_results(results, protected)
    return results


def evaluate(experiment: Experiment, protected: Path | None = None) -> Results:
    """Ranks again with the saved models, and never fits."""
    folder = RunFolder(experiment.config.run_path, "eval")
    results = score_saved(replace(experiment, fresh=True), folder)
    folder.save_results(results, protected)
    return results


def score_saved(experiment: Experiment, folder: RunFolder) -> Results:
    """All models load first, so that a wrong one is an error of the input, not a failed row."""
    trials = [trial for name in experiment.config.methods for trial in experiment.trials(name)]
    models = {(trial.name, trial.repeat): saved_model(experiment, trial) for trial in trials}
    return _tabulate(experiment, lambda trial: models[trial.name, trial.repeat], folder)


def _tabulate(
    experiment: Experiment, obtain: Callable[[Trial], Fitted], folder: RunFolder
) -> Results:
    config = experiment.config
    trials = {name: experiment.trials(name) for name in config.methods}
    if not experiment.dataset.generated:
        check_published_directions(config, list(experiment.dataset.widths))
    results = experiment.blank_results(next(iter(trials.values())))
    scores: dict[str, list[Scores]] = {name: [] for name in trials}

    def run(trial: Trial) -> Row:
        fitted = obtain(trial)
        found, seconds = _kept_scores(experiment, trial, fitted, folder)
        scores[trial.name].append(found)
        return row_of(trial, fitted, experiment.figures(trial, found), seconds)

    rows = list(trials.values())
    results.results = experiment.workers.each(lambda ts: over_repeats(ts, run), rows, "methods")
    if config.repeats.count > 1:
        results.notes.append(
            f"Mean ± standard deviation of {config.repeats.count} repeats, each with another "
            f"{config.repeats.vary}."
        )
    if results.finished and (config.repeats.count == 1 or config.repeats.vary == "seed"):
        _add_statistics(experiment, results.finished, scores)
    add_published(results, config, shape_of(experiment.dataset), experiment.plan.averaged)
    return results


def _kept_scores(
    experiment: Experiment, trial: Trial, fitted: Fitted, folder: RunFolder
) -> tuple[Scores, float]:
    path = folder.scores(trial.name, trial.repeat)
    key = digest(fitted.record["key"], experiment.plan)
    if not experiment.fresh and (saved := saved_scores(path, key)):
        return saved
    scores, seconds = experiment.score(trial, fitted)
    save_scores(path, key, scores, seconds, workspace(trial.data).dataset.test.ids)
    return scores, seconds


def _add_statistics(
    experiment: Experiment, rows: list[Row], scores: dict[str, list[Scores]]
) -> None:
    """Over the queries. With repeats, a query's score is its mean over them."""
    plan, sample = experiment.plan, next(iter(scores[rows[0].name][0].values()))
    for metric in (name for name, values in sample.items() if values.ndim == 1):
        by_row = [[per_query(run, metric, plan) for run in scores[row.name]] for row in rows]
        for direction in by_row[0][0]:
            means = [np.mean([run[direction] for run in runs], axis=0) for runs in by_row]
            columns = np.column_stack(means)[~np.isnan(means[0])]
            bounds = statistics.bootstrap_intervals(columns, experiment.config.seed)
            for row, (low, high) in zip(rows, bounds.T.tolist(), strict=True):
                row.intervals.setdefault(metric, {})[direction] = (low, high)
            for index, p_value in statistics.tests_against_best(columns).items():
                rows[index].p_values.setdefault(metric, {})[direction] = p_value
