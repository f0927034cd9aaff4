"""Choosing parameters on held-out training rows. The test split is never read here."""

from dataclasses import dataclass, replace
from itertools import islice
from math import inf
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Array, Matrix, numbered
from scsl_cli.common.errors import InputError, OwnCodeError, describe
from scsl_cli.common.feedback import Note
from scsl_cli.common.settings import value_text
from scsl_cli.datasets.split import select_rows
from scsl_cli.experiments.plan import EvaluationPlan
from scsl_cli.experiments.scoring import Means, Sides, chance_scores, mean_of_runs, means_of, rank
from scsl_cli.experiments.training_data import Fold, TrainingData, items_of, training_data_for
from scsl_cli.experiments.trials import CHEAP_TO_VARY, Trial
from scsl_cli.experiments.workers import Workers
from scsl_cli.methods.base import Items, Method, Role
from scsl_cli.methods.choice import LARGEST_FACTOR, Choice, Point, climb
from scsl_cli.numerics.scales import Scales
from scsl_cli.numerics.steps import revisited
from scsl_cli.results.schema import AVERAGE

MOST_QUERIES = 5000  # items, over all the folds. More would hardly tell candidates apart better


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
    data = TrainingData(trial.data, trial.study, trial.model())
    in_fold = len(_sides(trial, data, _folds(trial)[0], plan).gallery)
    in_run = len(data.dataset.splits[plan.gallery])
    # So deep in a small gallery, every order would score alike.
    if not (in_fold < in_run and 2 * asked.cut_off >= in_fold):
        return cross_validate(trial, deciding, workers)
    scaled = asked.scaled(in_fold / in_run)
    measurement = replace(deciding.measurement, metrics=(scaled,))
    validation = cross_validate(trial, replace(deciding, measurement=measurement), workers)
    if scaled != asked:
        reason = f"a fold's gallery has {in_fold:,} rows, not {in_run:,}"
        validation.notes.append(Note(f"tuned by {scaled} for {asked}, as {reason}", "protocol"))
    return validation


def cross_validate(trial: Trial, plan: EvaluationPlan, workers: Workers) -> Validation:
    """Score every candidate on every fold. Of equally good candidates, the first is chosen.

    Where the best lies at the edge of a built-in's own grid, the search goes on beyond that edge,
    unless `tuning.trials` has set the number of candidates.
    """
    if any(trial.choices[name].follows_scale for name in trial.open_ended):
        grids = workers.run(_grids_to_scale, trial, own_class=trial.spec.own_class)
        trial = replace(trial, grids=grids)
    board = Scoreboard(trial, plan, workers)
    board.add(trial.candidates())
    if not board.means:
        raise board.failures[0]
    best_of_grid = max(trial.candidates(), key=board.merit)
    values = list(map(board.merit, board.scored))
    notes = _note_of_sampled_queries(trial, plan)
    if failures := board.failures:
        notes.append(f"{len(failures)} candidates failed: {describe(failures[0])}")

    edges = _at_an_edge(trial.grids, best_of_grid)
    may_climb = () if trial.tuning.trials else trial.open_ended
    open_ended = {name: trial.choices[name] for name in edges if name in may_climb}

    def merit(point: Point) -> float:
        if not board.has_tried(point):
            board.add([point, *_cheap_neighbours(point, open_ended)])
        return board.merit(point)

    chosen = climb(best_of_grid, open_ended, merit)
    if chosen == best_of_grid and len(values) > 1 and np.ptp(values) < 1e-12:
        notes.append(f"all {len(values)} candidates tie in {board.metric}, so the first is used")
    elif closed := [f"{n} {value_text(chosen[n])}" for n in edges if n not in open_ended]:
        notes.append(Note(f"tuned to the edge of the grid: {', '.join(closed)}", "grid"))
    scores = [{"params": point, board.metric: board.value(point)} for point in board.scored]
    return Validation(chosen, board.means[repr(chosen)], scores, notes)


class Scoreboard:
    """The means over a trial's folds of each candidate so far.

    Attributes:
        scored: The candidates that did not fail.
        means: Theirs, by `repr`.
    """

    def __init__(self, trial: Trial, plan: EvaluationPlan, workers: Workers) -> None:
        rankings = len(trial.candidates()) * len(_folds(trial)) * len(plan.directions)
        self.plan = replace(plan, measurement=replace(plan.measurement, rankings=rankings))
        self.trial, self.workers, self.metric = trial, workers, str(plan.main_metric)
        self.scored: list[Point] = []
        self.means: dict[str, Means] = {}
        self.failures: list[Exception] = []
        self._tried: set[str] = set()

    def add(self, candidates: list[Point]) -> None:
        """Score those of these candidates that are new, on every fold."""
        trial = self.trial
        candidates = [point for point in candidates if not self.has_tried(point)]
        tasks = [(trial, candidates, fold, self.plan) for fold in _folds(trial)]
        by_fold = self.workers.map(
            _score_fold, tasks, f"tuning {trial.label}", trial.spec.own_class
        )
        self._tried.update(map(repr, candidates))
        for candidate, outcomes in zip(candidates, zip(*by_fold, strict=True), strict=True):
            if errors := [outcome for outcome in outcomes if isinstance(outcome, Exception)]:
                self.failures.append(errors[0])
                continue
            if self.metric not in outcomes[0]:
                raise InputError(
                    f"it has no {self.metric} to be tuned by. List another metric first."
                )
            self.scored.append(candidate)
            self.means[repr(candidate)] = mean_of_runs(outcomes)

    def has_tried(self, candidate: Point) -> bool:
        return repr(candidate) in self._tried

    def value(self, candidate: Point) -> float:
        """Return a scored candidate's main metric."""
        return self.means[repr(candidate)][self.metric][AVERAGE]

    def merit(self, candidate: Point) -> float:
        """Return a number that is higher for a better candidate, and -inf for one that failed."""
        if repr(candidate) not in self.means:
            return -inf
        sign = -1 if self.plan.main_metric.lower_is_better else 1
        return sign * self.value(candidate)


def chance_on_folds(trial: Trial, plan: EvaluationPlan) -> Means:
    """Return what a random order scores on a trial's folds."""
    data = TrainingData(trial.data, trial.study)
    by_fold = []
    for fold in _folds(trial):
        sides = _sides(trial, data, fold, plan)
        scores = chance_scores(sides, plan)
        by_fold.append(means_of(scores, plan, sides.queries, data.dataset.label_names))
    return mean_of_runs(by_fold)


def _folds(trial: Trial) -> list[Fold]:
    count = 1 if trial.tuning.holdout else trial.tuning.folds
    return [Fold(index, trial.tuning, trial.seed) for index in range(count)]


def _grids_to_scale(trial: Trial) -> dict[str, tuple[Any, ...]]:
    """Return a trial's grids, with values to suit the features' scale where that is far beyond."""
    scales = list(map(Scales.from_view, training_data_for(trial).training_set(trial).views))
    grids = dict(trial.grids)
    for name in trial.open_ended:
        if (choice := trial.choices[name]).follows_scale:
            low, high = min(choice.grid) / LARGEST_FACTOR, max(choice.grid) * LARGEST_FACTOR
            grids[name] += tuple(v for v in choice.starts(scales) if not low <= v <= high)
    return grids


def _cheap_neighbours(point: Point, choices: dict[str, Choice]) -> list[Point]:
    """Return the points a step away that share this one's kernels and graphs, to score with it."""
    return [
        point | {name: value}
        for name in reversed(CHEAP_TO_VARY)
        if name in choices
        for upward in (True, False)
        for value in islice(choices[name].beyond(point[name], upward), 1)
    ]


def _at_an_edge(grids: dict[str, tuple[Any, ...]], chosen: Point) -> list[str]:
    """Return the parameters whose chosen value is the smallest or the largest of their grid.

    Only a grid of two or more numbers has edges. A smallest value of 0 is not one, as there is
    nothing below it to try.
    """
    return [
        name
        for name, grid in grids.items()
        if len(grid) > 1
        and all(type(value) in (int, float) for value in grid)
        and chosen[name] in (min(grid) or None, max(grid))
    ]


def _sides(
    trial: Trial, data: TrainingData, fold: Fold, plan: EvaluationPlan, to_embed: bool = False
) -> Sides:
    """Return a fold's queries and gallery: as in the run, the held-out or the fitted rows.

    No features are read, unless they are `to_embed`.
    """
    train = data.held_train if to_embed else data.train
    query_rows = held_out = data.held_out(fold)
    gallery_rows = None
    if trial.goal.searches_training:
        gallery_rows = np.setdiff1d(range(len(data.train)), held_out)
    elif may_be_fused(trial):  # a query must not search a code that was made from it
        is_query = numbered(data.train.groups[held_out]) % 2 == 0
        query_rows, gallery_rows = held_out[is_query], held_out[~is_query]
    is_scored = _is_scored(data, plan)
    query_rows = query_rows[is_scored[query_rows]]
    queries = gallery = select_rows(train, query_rows)
    if gallery_rows is not None:
        gallery = select_rows(train, gallery_rows[is_scored[gallery_rows]])
    if queries.item_count > (most := _most_queries(trial, plan)):
        items = numbered(data.train.groups[query_rows])
        drawn = np.random.default_rng(fold.seed).permutation(items.max() + 1)[items] < most
        queries = select_rows(train, query_rows[drawn])
    if not all(has.any() for side in (queries, gallery) for has in side.present.values()):
        raise InputError("a fold of tuning has no item to be scored by. Use fewer tuning.folds.")
    return Sides(queries, gallery)


def _most_queries(trial: Trial, plan: EvaluationPlan) -> float:
    """Return how many of a fold's held-out items may be queries."""
    # Within one view, a query is told from itself by its place in the gallery.
    if any(direction.query == direction.gallery for direction in plan.directions):
        return inf
    return max(MOST_QUERIES // len(_folds(trial)), 1)


def _note_of_sampled_queries(trial: Trial, plan: EvaluationPlan) -> list[str]:
    data, folds = TrainingData(trial.data, trial.study, trial.model()), _folds(trial)
    count = _sides(trial, data, folds[0], plan).queries.item_count
    if count < _most_queries(trial, plan):
        return []
    where = " in each fold" if len(folds) > 1 else ""
    return [Note(f"a sample of {count:,} held-out items were the queries{where}", "protocol")]


def _is_scored(data: TrainingData, plan: EvaluationPlan) -> Array:
    """Return which training rows can be queries or gallery. Some may have no label to go by."""
    return data.train.labelled | (not plan.measurement.relevance.needs_labels)


def may_be_fused(trial: Trial) -> bool:
    return "fused" in (trial.params.get("database"), *trial.grids.get("database", ()))


def _score_fold(
    trial: Trial, candidates: list[Point], fold: Fold, plan: EvaluationPlan
) -> list[Means | Exception]:
    """Return each candidate's means on one fold, or why it failed. They share their work."""
    data = training_data_for(trial)
    rows, sides = data.training_set(trial, fold), _sides(trial, data, fold, plan, to_embed=True)
    views = list(data.dataset.widths)
    queries = gallery = {view: _in_memory(items_of(sides.queries, view)) for view in views}
    if sides.gallery is not sides.queries:
        fitted = None
        if trial.goal.searches_training:
            fitted = np.flatnonzero(np.delete(_is_scored(data, plan), data.held_out(fold)))
        gallery = {view: _in_memory(items_of(sides.gallery, view, fitted)) for view in views}

    def score(model: Method) -> Means:
        def embed(view: str, role: Role) -> Matrix:
            return model.embed((queries if role == "query" else gallery)[view], view, role)

        scores = rank(model, embed, sides, plan, Workers())
        return means_of(scores, plan, sides.queries, data.dataset.label_names)

    outcomes: list[Means | Exception] = []
    for candidate in candidates:
        try:
            outcomes.append(score(trial.with_params(candidate).model().fit_shared(rows, views)))
        except (ValueError, ArithmeticError, OwnCodeError) as error:  # LinAlgError is a ValueError
            outcomes.append(error.with_traceback(None))  # its frames would hold their arrays
    return outcomes


def _in_memory(items: Items) -> Items:
    """Read items into memory if they are few, as every candidate will embed them."""
    return replace(items, views={view: revisited(rows) for view, rows in items.views.items()})
