"""The one loop over trials, and the jobs that are made of it: train and eval."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import count_down
from scsl_cli.common.files import link
from scsl_cli.experiments.fitting import require_suitable_files
from scsl_cli.experiments.history import Command, record_job, row_file, save_results
from scsl_cli.experiments.job import Job
from scsl_cli.experiments.plan import EvaluationPlan
from scsl_cli.experiments.saved_run import SavedRun
from scsl_cli.experiments.store import Store
from scsl_cli.experiments.summary import Outcome, empty_results, summarise
from scsl_cli.experiments.trials import Trial, trials_of
from scsl_cli.experiments.workers import Workers
from scsl_cli.results.schema import Results

RunTrial = Callable[[Trial, EvaluationPlan, Store, Workers], Outcome]


@dataclass(frozen=True)
class Run:
    """A finished job. If it could not be saved, `store.failure` says why."""

    job: Job
    store: Store
    outcomes: list[Outcome]
    results: Results


def train(job: Job, workers: Workers, fresh: bool = False, command: Command = "train") -> Run:
    """Fit and score every row of a job, reusing what the store holds, and record it."""
    trials = trials_of(job)
    store = Store(job.config.run_path, fresh)
    empty = empty_results(job)
    outcomes = run_trials(trials, job.plan, store, workers)
    run = Run(job, store, outcomes, summarise(job, empty, outcomes))
    record(run, command)
    return run


def evaluate(saved: SavedRun, workers: Workers, fresh: bool = True) -> Run:
    """Score saved models under their job's plan. Unless `fresh`, stored scores are reused."""
    job, recorded = saved.job, saved.recorded
    store = Store(job.config.run_path, fresh, may_fit=False)
    empty = empty_results(job)
    if recorded and recorded.protocol == empty.protocol:
        # Interpolated chance is a Monte Carlo estimate, and a run keeps the one that it printed.
        empty.chance, empty.chance_metrics = recorded.chance, recorded.chance_metrics
    outcomes = run_trials(saved.trials, job.plan, store, workers, description="scoring")
    return Run(job, store, outcomes, summarise(job, empty, outcomes))


def fit_and_score(trial: Trial, plan: EvaluationPlan, store: Store, workers: Workers) -> Outcome:
    """Get a trial's model, and score it on the test split."""
    fitted = store.get_or_fit(trial, plan, workers)
    scored = store.get_or_score(trial, fitted, plan, workers)
    return Outcome.from_scores(trial, fitted, scored, plan)


def run_trials(
    trials: Sequence[Trial],
    plan: EvaluationPlan,
    store: Store,
    workers: Workers,
    run_trial: RunTrial = fit_and_score,
    description: str = "training",
) -> list[Outcome]:
    """Run trials, and return their outcomes in the same order. A failure costs only its own row.

    The later repeats of a row that has failed are not run, and have no outcome.
    """
    require_suitable_files(trials, store.root.parent)
    outcomes: dict[int, Outcome] = {}
    failed: set[tuple[str, str]] = set()
    here = Workers()  # this process, one task at a time

    def attempt(index: int) -> str:
        trial = trials[index]
        if (row := (trial.label, repr(trial.point))) in failed:
            return trial.label
        try:
            outcome = run_trial(trial, plan, store, here if _runs_here(trial) else workers)
        except Exception as error:
            outcome = Outcome.from_error(trial, error)
            failed.add(row)
        outcomes[index] = outcome
        return trial.label

    order = _running_order(trials)
    in_turn = [index for index in order if _runs_here(trials[index])]
    at_once = [index for index in order if not _runs_here(trials[index])]
    finished = chain(workers.each(attempt, at_once), here.each(attempt, in_turn))
    count_down(finished, description, [trials[index].label for index in at_once + in_turn])
    return [outcomes[index] for index in sorted(outcomes)]


def _runs_here(trial: Trial) -> bool:
    """Return whether the caller gave the class itself, which then uses this process's state."""
    return bool(trial.spec.own_class and trial.spec.own_class.given)


def _running_order(trials: Sequence[Trial]) -> list[int]:
    """Return the trials' indices, with those that gain from one another side by side.

    Built-ins on the same training rows share their moments. A user's row then keeps one process.
    """
    own_rows = dict.fromkeys(trial.name for trial in trials if trial.spec.own_class)
    turn = {name: number for number, name in enumerate(own_rows, 1)}
    keys = [(turn.get(trial.name, 0), trial.repeat, repr(trial.study)) for trial in trials]
    return sorted(range(len(trials)), key=keys.__getitem__)


def record(run: Run, command: Command) -> None:
    """Add a run to the history, unless no row finished or a file of it is missing."""
    if run.results.finished and not run.store.failure:
        with run.store.saving():
            record_job(command, run.job, run.outcomes, run.results)


def save_evaluation(run: Run) -> None:
    """Write the scores and results of `eval` apart from those of `train`, where that is allowed."""
    run_path = run.job.config.run_path
    if not os.access(run_path, os.W_OK):
        run.store.failure = None
        return
    with run.store.saving():
        for outcome in run.outcomes:
            if outcome.scored and outcome.scored.path:
                name = row_file(outcome.trial.name, outcome.trial.variant, outcome.trial.repeat)
                link(outcome.scored.path, run_path / "eval" / "scores" / name)
        save_results(run.results, run_path / "eval" / "results.json", run.job.request.against)
    record(run, "eval")


@contextmanager
def open_workers(jobs: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    """Start what --jobs or --scheduler asks for."""
    if scheduler is None:
        with Workers.from_jobs(jobs) as workers:
            yield workers
        return
    if jobs != 1:
        raise InputError("give --jobs or --scheduler, not both.")
    from scsl_cli.experiments.cluster import open_cluster

    with open_cluster(scheduler) as cluster:
        yield cluster
