"""Choosing parameters on held-out training rows. The test split is never read here."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError, OwnCodeError, describe
from scsl_cli.common.feedback import Note
from scsl_cli.common.settings import value_text
from scsl_cli.datasets.split import select_rows
from scsl_cli.experiments.plan import EvaluationPlan
from scsl_cli.experiments.scoring import Means, Sides, chance_scores, mean_of_runs, means_of, rank
from scsl_cli.experiments.training_data import Fold, TrainingData, items_of, training_data_for
from scsl_cli.experiments.trials import Trial
from scsl_cli.experiments.workers import Workers
from scsl_cli.methods.base import Items, Method, Role
from scsl_cli.results.schema import AVERAGE

MOST_VALUES_HELD = 1 << 24


@dataclass(frozen=True)
class Validation:
    """The outcome of tuning: the best candidate with its means, and every candidate's score."""

    chosen: dict[str, Any]
    means: Means
    scores: list[dict[str, Any]]
    notes: list[str]


def tune(trial: Trial, plan: EvaluationPlan, workers: Workers) -> Validation:
    """Choose among a trial's candidates by the main metric, with its depth scaled to the fold."""
    asked, deciding = plan.main_metric, plan.for_tuning()
    data = TrainingData(trial.data, trial.study)
    in_fold = len(_sides(data, _folds(trial)[0], plan).gallery)
    in_run = len(data.dataset.splits[plan.gallery])
    # So deep in a small gallery, every order would score alike.
    if not (in_fold < in_run and 2 * asked.cut_off >= in_fold):
        return cross_validate(trial, deciding, workers)
    scaled = asked.scaled(in_fold / in_run)
    measurement = replace(deciding.measurement, metrics=(scaled,))
    validation = cross_validate(trial, replace(deciding, measurement=measurement), workers)
    if scaled != asked:
        validation.notes.append(
            f"tuned by {scaled} for {asked}, as a fold's gallery has {in_fold:,} rows, "
            f"not {in_run:,}"
        )
    return validation


def cross_validate(trial: Trial, plan: EvaluationPlan, workers: Workers) -> Validation:
    """Score every candidate on every fold. Of equally good candidates, the first is chosen."""
    rankings = len(trial.candidates()) * len(_folds(trial)) * len(plan.directions)
    plan = replace(plan, measurement=replace(plan.measurement, rankings=rankings))
    tasks = [(trial, fold, plan) for fold in _folds(trial)]
    by_fold = workers.map(_score_fold, tasks, f"tuning {trial.label}", trial.spec.own_class)
    scored, failures = [], []
    for candidate, outcomes in zip(trial.candidates(), zip(*by_fold, strict=True), strict=True):
        if errors := [outcome for outcome in outcomes if isinstance(outcome, Exception)]:
            failures.append(errors[0])
        else:
            scored.append((candidate, mean_of_runs(outcomes)))
    if not scored:
        raise failures[0]

    metric = str(plan.main_metric)
    if metric not in scored[0][1]:
        raise InputError(f"it has no {metric} to be tuned by. List another metric first.")
    values = [means[metric][AVERAGE] for _, means in scored]
    best = np.argmin(values) if plan.main_metric.lower_is_better else np.argmax(values)
    chosen, means = scored[best]
    notes = [f"{len(failures)} candidates failed: {describe(failures[0])}"] if failures else []
    if len(values) > 1 and np.ptp(values) < 1e-12:
        notes.append(f"all {len(values)} candidates tie in {metric}, so the first is used")
    else:
        notes += _edge_notes(trial.grids, chosen)
    scores = [{"params": params, metric: found[metric][AVERAGE]} for params, found in scored]
    return Validation(chosen, means, scores, notes)


def chance_on_folds(trial: Trial, plan: EvaluationPlan) -> Means:
    """Return what a random order scores on a trial's folds."""
    data = TrainingData(trial.data, trial.study)
    by_fold = []
    for fold in _folds(trial):
        sides = _sides(data, fold, plan)
        scores = chance_scores(sides, plan)
        by_fold.append(means_of(scores, plan, sides.queries, data.dataset.label_names))
    return mean_of_runs(by_fold)


def _folds(trial: Trial) -> list[Fold]:
    count = 1 if trial.tuning.holdout else trial.tuning.folds
    return [Fold(index, trial.tuning, trial.seed) for index in range(count)]


def _edge_notes(grids: dict[str, tuple[Any, ...]], chosen: dict[str, Any]) -> list[str]:
    edges = [
        f"{name} {value_text(chosen[name])}"
        for name, grid in grids.items()
        if len(grid) > 1
        and all(type(value) in (int, float) for value in grid)
        and chosen[name] in (min(grid), max(grid))
    ]
    return [Note(f"tuned to the edge of the grid: {', '.join(edges)}", "grid")] if edges else []


def _sides(data: TrainingData, fold: Fold, plan: EvaluationPlan) -> Sides:
    """Return a fold's queries and gallery: as in the run, the held-out or the fitted rows."""
    held_out = data.held_out(fold)
    query_rows = held_out
    if plan.measurement.relevance.needs_labels:  # a study may have taken some labels away
        query_rows = held_out[data.train.labels[held_out].any(axis=1)]
    queries = select_rows(data.train, query_rows)
    if not _searches_training_rows(data, plan):
        return Sides(queries, queries)
    return Sides(queries, select_rows(data.train, np.setdiff1d(range(len(data.train)), held_out)))


def _searches_training_rows(data: TrainingData, plan: EvaluationPlan) -> bool:
    rows = None if plan.gallery == "test" else data.dataset.training_rows_of(plan.gallery)
    return rows is not None and bool(np.mean(rows >= 0) > 0.5)


def _score_fold(trial: Trial, fold: Fold, plan: EvaluationPlan) -> list[Means | Exception]:
    """Return each candidate's means on one fold, or why it failed. They share their work."""
    data = training_data_for(trial)
    rows, sides = data.training_set(trial.steps, fold), _sides(data, fold, plan)
    views = list(data.dataset.widths)
    queries = gallery = {view: _in_memory(items_of(sides.queries, view)) for view in views}
    if sides.gallery is not sides.queries:
        every_row = np.arange(len(sides.gallery))
        gallery = {view: items_of(sides.gallery, view, every_row) for view in views}

    def score(model: Method) -> Means:
        def embed(view: str, role: Role) -> Matrix:
            return model.embed((queries if role == "query" else gallery)[view], view, role)

        scores = rank(model, embed, sides, plan, Workers())
        return means_of(scores, plan, sides.queries, data.dataset.label_names)

    outcomes: list[Means | Exception] = []
    for candidate in trial.candidates():
        try:
            outcomes.append(score(trial.with_params(candidate).model().fit_shared(rows, views)))
        except (ValueError, ArithmeticError, OwnCodeError) as error:  # LinAlgError is a ValueError
            outcomes.append(error.with_traceback(None))  # its frames would hold their arrays
    return outcomes


def _in_memory(items: Items) -> Items:
    """Read items into memory if they are few, as every candidate will embed them."""
    if sum(prod(rows.shape) for rows in items.views.values()) > MOST_VALUES_HELD:
        return items
    return replace(items, views={view: rows[:] for view, rows in items.views.items()})
