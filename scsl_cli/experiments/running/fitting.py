"""From a trial to a fitted model and the record of how it was made."""

from dataclasses import asdict, dataclass, replace
from time import perf_counter
from typing import Any
from uuid import uuid4

from scsl_cli.common.errors import InputError
from scsl_cli.experiments.planning.plan import Plan
from scsl_cli.experiments.planning.trial import Study, Trial
from scsl_cli.experiments.running.result_key import ResultKey
from scsl_cli.experiments.running.tuning import tune
from scsl_cli.experiments.running.workers import Workers
from scsl_cli.experiments.running.workspace import dataset_of, fresh_workspace, shared_workspace
from scsl_cli.methods.base import Method


@dataclass(frozen=True)
class Fitted:
    """`record` says how the model was made, and is saved with it."""

    model: Method
    record: dict[str, Any]

    @property
    def study(self) -> Study:
        return Study(**self.record.get("study", {}))

    @property
    def identity(self) -> str:
        """Of this very fit. Scores name it, so that those of another are never taken for its."""
        return self.record.get("fit_id") or self.record["key"]


def fit(trial: Trial, key: ResultKey, plan: Plan, workers: Workers) -> Fitted:
    _require_suitable_data(trial)
    record: dict[str, Any] = {
        "fit_id": uuid4().hex,
        "dataset": trial.slot.data.dataset.fingerprint,
        "split_seed": trial.slot.data.split_seed,
        "settings": key.settings,
        "source": key.source,
        "study": asdict(trial.study),
        "seconds": {},
    }
    notes = []
    if trial.grids:
        started = perf_counter()
        validation = tune(trial, plan, workers)
        record["seconds"]["tune"] = perf_counter() - started
        record["tuned"], record["candidates"] = validation.chosen, validation.scores
        record["tuning"], notes = trial.tuning.description, validation.notes
    chosen = record.get("tuned", {})
    alone = not trial.model(chosen).shares_work
    model, record["seconds"]["fit"] = workers.run(
        timed_fit, with_chosen(trial, chosen), plan, alone
    )
    model.notes_.extend(notes)
    return Fitted(model, record)


def _require_suitable_data(trial: Trial) -> None:
    model = trial.model()
    if model.trains and not len(dataset_of(trial.slot.data).train):
        raise InputError("it needs training items, and this dataset has only test items.")
    if model.keeps_embeddings and not model.trains and trial.study != Study():
        raise InputError("its embeddings were learnt elsewhere, so training cannot change them.")


def with_chosen(trial: Trial, chosen: dict[str, Any] | None) -> Trial:
    """The trial that needs no tuning."""
    return replace(trial, params=trial.params | (chosen or {}), grids={})


def timed_fit(trial: Trial, plan: Plan, alone: bool) -> tuple[Method, float]:
    """Unless `alone`, it reuses what earlier fits in this process computed."""
    workspace = fresh_workspace if alone else shared_workspace
    space, model = workspace(trial.slot.data, trial.study), trial.model()
    views = list(space.dataset.widths)
    started = perf_counter()
    model.fit_shared(space.training(trial.steps), views)
    seconds = perf_counter() - started
    if model.keeps_embeddings:
        splits = dict.fromkeys(("test", plan.gallery))
        model.keep_embeddings({s: {view: space.items(s, view) for view in views} for s in splits})
    return model, seconds
