"""Choosing parameters on held-out training rows. The test split is never read here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError, OwnCodeError, describe
from scsl_cli.common.feedback import Note
from scsl_cli.common.settings import value_text
from scsl_cli.datasets.split import select_rows
from scsl_cli.experiments.planning.plan import Plan
from scsl_cli.experiments.planning.trial import Trial
from scsl_cli.experiments.running.scoring import Sides, chance_scores, rank
from scsl_cli.experiments.running.workers import Workers
from scsl_cli.experiments.running.workspace import (
    Fold,
    Workspace,
    fresh_workspace,
    items_of,
    shared_workspace,
)
from scsl_cli.experiments.summary.means import Means, mean_of_runs, means_of
from scsl_cli.methods.base import Items, Method, Role
from scsl_cli.results.schema import AVERAGE

MOST_VALUES_HELD = 1 << 24


@dataclass(frozen=True)
class Validation:
    """The best candidate and its means; every candidate's score; what the user should know."""

    chosen: dict[str, Any]
    means: Means
    scores: list[dict[str, Any]]
    notes: list[str]


def tune(trial: Trial, plan: Plan, workers: Workers) -> Validation:
    """Measures only what decides: the main metric, with its depth fitted to the fold."""
    asked, deciding = plan.main_metric, deciding_plan(plan)
    space = fresh_workspace(trial.slot.data, trial.study)
    in_fold = len(_sides(space, _folds(trial)[0], plan).gallery)
    in_run = len(space.dataset.splits[plan.gallery])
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


def deciding_plan(plan: Plan) -> Plan:
    measurement = replace(plan.measurement, metrics=(plan.main_metric,), with_map=False)
    directions = tuple(d for d in plan.directions if str(d) in plan.averaged)
    return Plan(measurement, directions, plan.gallery)


def cross_validate(trial: Trial, plan: Plan, workers: Workers) -> Validation:
    """Of equally good candidates, the first wins."""
    rankings = len(trial.candidates()) * len(_folds(trial)) * len(plan.directions)
    plan = replace(plan, measurement=replace(plan.measurement, rankings=rankings))
    tasks = [(trial, fold, plan) for fold in _folds(trial)]
    by_fold = workers.map(_score_fold, tasks, f"tuning {trial.slot.label}")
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
        notes += _edges(trial.grids, chosen)
    scores = [{"params": params, metric: found[metric][AVERAGE]} for params, found in scored]
    return Validation(chosen, means, scores, notes)


def chance_on_folds(trial: Trial, plan: Plan) -> Means:
    space = fresh_workspace(trial.slot.data, trial.study)
    by_fold = []
    for fold in _folds(trial):
        sides = _sides(space, fold, plan)
        scores = chance_scores(sides, plan)
        by_fold.append(means_of(scores, plan, sides.queries, space.dataset.label_names))
    return mean_of_runs(by_fold)


def _folds(trial: Trial) -> list[Fold]:
    return Fold.all_of(trial.tuning, trial.seed)


def _edges(grids: dict[str, tuple[Any, ...]], chosen: dict[str, Any]) -> list[str]:
    def at_edge() -> Iterator[str]:
        for name, grid in grids.items():
            is_ordered = all(type(value) in (int, float) for value in grid)
            if len(grid) > 1 and is_ordered and chosen[name] in (min(grid), max(grid)):
                yield f"{name} {value_text(chosen[name])}"

    edges = ", ".join(at_edge())
    return [Note(f"tuned to the edge of the grid: {edges}", "grid")] if edges else []


def _sides(space: Workspace, fold: Fold, plan: Plan) -> Sides:
    """As in the run: the held-out rows search one another, or else the rows that are fitted."""
    held_out = space.held_out(fold)
    asking = held_out
    if plan.measurement.relevance.needs_labels:  # a study may have taken some labels away
        asking = held_out[space.train.labels[held_out].any(axis=1)]
    queries = select_rows(space.train, asking)
    if not _searches_training_rows(space, plan):
        return Sides(queries, queries)
    return Sides(queries, select_rows(space.train, np.setdiff1d(range(len(space.train)), held_out)))


def _searches_training_rows(space: Workspace, plan: Plan) -> bool:
    rows = None if plan.gallery == "test" else space.dataset.training_rows_of(plan.gallery)
    return rows is not None and bool(np.mean(rows >= 0) > 0.5)


def _score_fold(trial: Trial, fold: Fold, plan: Plan) -> list[Means | Exception]:
    """The means of each candidate, or why it failed. One task, so that they share their work."""
    space = shared_workspace(trial.slot.data, trial.study)
    data, sides = space.training(trial.steps, fold), _sides(space, fold, plan)
    views = list(space.dataset.widths)
    queries = gallery = {view: _in_memory(items_of(sides.queries, view)) for view in views}
    if sides.gallery is not sides.queries:
        every_row = np.arange(len(sides.gallery))
        gallery = {view: items_of(sides.gallery, view, every_row) for view in views}

    def score(model: Method) -> Means:
        def embed(view: str, role: Role) -> Matrix:
            return model.embed((queries if role == "query" else gallery)[view], view, role)

        scores = rank(model, embed, sides, plan, Workers())
        return means_of(scores, plan, sides.queries, space.dataset.label_names)

    outcomes: list[Means | Exception] = []
    for candidate in trial.candidates():
        try:
            outcomes.append(score(trial.model(candidate).fit_shared(data, views)))
        except (ValueError, ArithmeticError, OwnCodeError) as error:  # LinAlgError is a ValueError
            outcomes.append(error.with_traceback(None))  # its frames would hold their arrays
    return outcomes


def _in_memory(items: Items) -> Items:
    """Every candidate reads them."""
    if sum(prod(rows.shape) for rows in items.views.values()) > MOST_VALUES_HELD:
        return items
    return replace(items, views={view: rows[:] for view, rows in items.views.items()})
