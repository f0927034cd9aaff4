"""Running a table's trials, and gathering their rows. A failure costs only its own row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from scsl_cli.common.feedback import note
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.experiments.planning.plan import Plan
from scsl_cli.experiments.planning.trial import Slot
from scsl_cli.experiments.running.fitting import Fitted
from scsl_cli.experiments.running.score_files import Scored
from scsl_cli.experiments.running.workers import Workers
from scsl_cli.experiments.running.workspace import dataset_of
from scsl_cli.experiments.summary.means import means_of
from scsl_cli.experiments.summary.rows import failed_row, over_repeats, row_of
from scsl_cli.results.schema import Row

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    """`run` gives the row of one repeat. Tasks with the same `shares` gain from running in turn."""

    slot: Slot
    method: str
    run: Callable[[], Row]
    shares: Any = None


def rows_of(
    experiment: Experiment, tasks: Sequence[Sequence[Task]], workers: Workers, description: str
) -> list[Row]:
    """A row for each list of repeats."""
    outcomes: list[dict[int, Row]] = [{} for _ in tasks]

    def run(job: tuple[int, Task]) -> None:
        place, task = job
        if any(row.error for row in list(outcomes[place].values())):
            return
        try:
            row = task.run()
        except Exception as error:
            row = failed_row(task.slot, task.method, error)
        outcomes[place][task.slot.repeat] = row
        for message in row.notes:
            note(f"{row.label}: {message}")

    jobs = [(place, task) for place, repeats in enumerate(tasks) for task in repeats]
    jobs.sort(key=lambda job: (job[1].slot.repeat, repr(job[1].shares)))
    workers.each(run, jobs, description)
    redrawn = experiment.config.repeats.redraws
    return [over_repeats(in_order(found), redrawn) for found in outcomes]


def scored_row(slot: Slot, fitted: Fitted, scored: Scored, plan: Plan) -> Row:
    dataset = dataset_of(slot.data)
    means = means_of(scored.scores, plan, dataset.test, dataset.label_names)
    seconds = fitted.record["seconds"] | {"rank": scored.seconds}
    return row_of(slot, fitted.model, fitted.record | {"seconds": seconds}, means)


def in_order(by_repeat: Mapping[int, T]) -> list[T]:
    """Repeats that run side by side finish in any order."""
    return [by_repeat[repeat] for repeat in sorted(by_repeat)]
