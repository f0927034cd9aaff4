"""Training times that can be compared. In a run, methods share their moments and preprocessing."""

from contextlib import suppress
from functools import partial

from scsl_cli.common.files import write_text
from scsl_cli.experiments.experiment import Experiment
from scsl_cli.experiments.fitting import timed_fit
from scsl_cli.experiments.models import saved_model
from scsl_cli.experiments.run_folder import RunFolder
from scsl_cli.experiments.trial import Trial
from scsl_cli.experiments.workspace import Workspace, workspace


def training_seconds(experiment: Experiment, names: list[str]) -> dict[str, float]:
    """Each row's fit, alone and from the stored features, with its chosen parameters."""
    seconds = experiment.workers.each(partial(_kept_seconds, experiment), names, "timing")
    return dict(zip(names, seconds, strict=True))


def _kept_seconds(experiment: Experiment, name: str) -> float:
    trial = experiment.trials(name)[0]
    record = saved_model(experiment, trial).record
    path = RunFolder(experiment.config.run_path).root / "report" / "times" / f"{record['key']}.txt"
    with suppress(OSError, ValueError):
        if not experiment.fresh:
            return float(path.read_text())
    seconds = experiment.workers.run(_fit_alone, trial, record.get("tuned"))
    write_text(path, f"{seconds}\n")
    return seconds


def _fit_alone(trial: Trial, chosen: dict | None) -> float:
    return timed_fit(trial, chosen, Workspace(workspace(trial.data).dataset))[1]
