"""The main job: a row of figures for each method and variant, fitting what is stale."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from scsl_cli.common.feedback import note
from scsl_cli.experiments.planning.expansion import (
    note_idle_settings,
    require_few_trials,
    trials_of,
    variants_of,
)
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.experiments.planning.trial import Trial
from scsl_cli.experiments.request import Request
from scsl_cli.experiments.running.resources import Resources
from scsl_cli.experiments.running.result_store import Entry, ResultStore
from scsl_cli.experiments.running.scoring import Scores
from scsl_cli.experiments.showing import show_entry, show_run
from scsl_cli.experiments.summary.heading import blank_results
from scsl_cli.experiments.summary.published import add_published, check_published_directions
from scsl_cli.experiments.summary.uncertainty import add_uncertainty
from scsl_cli.experiments.tabulating import Task, in_order, rows_of, scored_row
from scsl_cli.results.schema import Results, Row


@dataclass(frozen=True, eq=False)
class Trained:
    """A run's results, and what stands behind each finished row: by its label, then by repeat."""

    experiment: Experiment
    store: ResultStore
    results: Results
    entries: dict[str, dict[int, Entry]] = field(default_factory=dict)
    scores: dict[str, dict[int, Scores]] = field(default_factory=dict)


def train(
    request: Request, experiment: Experiment, resources: Resources, protected: Path | None = None
) -> Trained:
    """`protected` is a results file that must not be replaced."""
    config = experiment.config
    trials = _trials(experiment)
    check_published_directions(experiment)
    trained = Trained(experiment, resources.store(config), blank_results(experiment))
    tasks = [
        [Task(t.slot, t.spec.name, partial(_run, trained, t), t.study) for t in repeats]
        for repeats in trials
    ]
    results = trained.results
    rows = rows_of(experiment, tasks, resources.workers, "methods")
    results.results = [row for row in rows if not _is_left_out(row, experiment)]
    if results.finished:
        scores = {row.label: in_order(trained.scores[row.label]) for row in results.finished}
        entries = [e for row in results.finished for e in trained.entries[row.label].values()]
        add_uncertainty(results, experiment, scores)
        add_published(results, experiment)
        show_run(request, experiment, results, entries, scores, protected)
    return trained


def _trials(experiment: Experiment) -> list[list[Trial]]:
    config = experiment.config
    require_few_trials(config)
    trials = []
    for name, row in config.methods.items():
        note_idle_settings(config, name)
        trials += [trials_of(experiment, name, variant) for variant in variants_of(config, row)]
    return trials


def _run(trained: Trained, trial: Trial) -> Row:
    plan, slot = trained.experiment.plan, trial.slot
    entry = trained.store.entry(trial, plan)
    fitted = entry.fitted()
    scored = entry.scored(fitted, plan)
    show_entry(trained.experiment, entry)  # at once, so that it outlives a kill
    trained.entries.setdefault(slot.label, {})[slot.repeat] = entry
    trained.scores.setdefault(slot.label, {})[slot.repeat] = scored.scores
    return scored_row(slot, fitted, scored, plan)


def _is_left_out(row: Row, experiment: Experiment) -> bool:
    if not (row.bad_input and experiment.config.methods[row.name].optional):
        return False
    note(f"{row.label} is left out: {row.error}")
    return True
