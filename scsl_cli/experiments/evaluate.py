"""Scoring saved models again. It never fits."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from scsl_cli.common.errors import InputError
from scsl_cli.experiments.planning.configuring import chosen_config, data_config, open_experiment
from scsl_cli.experiments.planning.trial import Slot
from scsl_cli.experiments.request import Request
from scsl_cli.experiments.running.fitting import Fitted
from scsl_cli.experiments.running.result_store import timed_scores
from scsl_cli.experiments.running.run_folder import RunFolder
from scsl_cli.experiments.running.saved_models import SavedModels, SavedRow
from scsl_cli.experiments.running.score_files import save_scores
from scsl_cli.experiments.running.scoring import Scores
from scsl_cli.experiments.running.workers import Workers
from scsl_cli.experiments.running.workspace import dataset_of
from scsl_cli.experiments.summary.heading import blank_results
from scsl_cli.experiments.summary.published import add_published, check_published_directions
from scsl_cli.experiments.summary.uncertainty import add_uncertainty
from scsl_cli.experiments.tabulating import Task, in_order, rows_of, scored_row
from scsl_cli.results.schema import Results, Row


def open_saved(request: Request) -> SavedModels:
    """The run that was trained, with the request's own changes on top."""
    job = RunFolder(data_config(request).run_path).last_job()
    try:
        config = chosen_config(request.after(job))
    except InputError:  # what it set on a row does not fit the config's rows
        config = chosen_config(request.after(job, with_rows=False))
    fits = () if request.differs_from(job) else job.get("fits") or ()
    return SavedModels(open_experiment(request, config), frozenset(map(str, fits)))


def evaluate(
    saved: SavedModels, rows: Sequence[SavedRow], workers: Workers, protected: Path | None = None
) -> Results:
    experiment, plan = saved.experiment, saved.experiment.plan
    folder = RunFolder(experiment.config.run_path, "eval")
    scores: dict[str, dict[int, Scores]] = {}
    writable = folder.is_writable

    def run(slot: Slot, fitted: Fitted) -> Row:
        scored = timed_scores(fitted, slot.data, plan, workers)
        scores.setdefault(slot.label, {})[slot.repeat] = scored.scores
        if writable:
            queries = dataset_of(slot.data).test
            save_scores(folder.scores(slot), fitted.identity, scored, queries, plan)
        return scored_row(slot, fitted, scored, plan)

    def task(slot: Slot) -> Task:
        fitted = saved.load(slot)
        return Task(slot, fitted.model.name, partial(run, slot, fitted))

    # All load first, so that a wrong model is an error of the input, not a failed row.
    tasks = [[task(slot) for slot in experiment.slots(*row)] for row in rows]
    check_published_directions(experiment)
    results = blank_results(experiment)
    results.results = rows_of(experiment, tasks, workers, "methods")
    add_uncertainty(results, experiment, {label: in_order(runs) for label, runs in scores.items()})
    add_published(results, experiment)
    if writable:
        folder.save_results(results, protected)
    return results
