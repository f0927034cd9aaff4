"""The store of a run folder: every model and score so far, by all that it depends on.

Each file appears whole and never changes, so any number of jobs can share a store.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from time import perf_counter, time
from typing import Any

from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import digest, package_digest
from scsl_cli.common.hdf5 import (
    create_stored,
    member_name,
    open_stored,
    read_array,
    read_json,
    write_array,
    write_json,
)
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.fitting import Fitted, file_digests, fit
from scsl_cli.experiments.plan import EvaluationPlan
from scsl_cli.experiments.scoring import Scores, score_model
from scsl_cli.experiments.training_data import dataset_of
from scsl_cli.experiments.trials import Trial
from scsl_cli.experiments.workers import Workers
from scsl_cli.methods.choice import open_choices
from scsl_cli.methods.model_files import read_model, save_model
from scsl_cli.methods.parameters import plain
from scsl_cli.methods.spec import embeddings_store

USE_RECORDED_AFTER_SECONDS = 600


class NotStoredError(InputError):
    """A store that may not fit lacks what was asked for."""


@dataclass(frozen=True)
class Scored:
    """One fit's scores, the seconds that they took, and their file, if they have been saved."""

    scores: Scores
    fit_id: str
    seconds: float
    path: Path | None = None


class Store:
    """Gives a trial's model and scores, computing what it lacks. A damaged file counts as missing.

    Args:
        run_path: The run folder.
        fresh: Ignore what earlier jobs left.
        may_fit: If False, what would need a fit raises NotStoredError.

    Attributes:
        failure: Why a file could not be written. The job goes on, so that its table is not lost.
    """

    def __init__(self, run_path: Path, fresh: bool = False, may_fit: bool = True) -> None:
        self.root, self.fresh, self.may_fit = run_path / "store", fresh, may_fit
        self.failure: Exception | None = None
        self._written: set[Path] = set()

    def get_or_fit(self, trial: Trial, plan: EvaluationPlan, workers: Workers) -> Fitted:
        """Return a trial's model: its own file, the latest fit with its key, or a new fit."""
        if trial.model_file:
            return read_fitted(trial.model_file, trial)
        key = store_key(trial, plan)
        folder = self.root / "models" / digest(key)
        for path in sorted(folder.glob("*.h5"), key=lambda path: -path.stat().st_mtime_ns):
            with suppress(InputError):
                if self._may_reuse(path):
                    return self._reused(path, trial)
        self._before_fit(trial)
        fitted = fit(trial, plan, workers)
        path = folder / f"{fitted.id}.h5"
        with self.saving(path):
            save_model(fitted.model, path, fitted.provenance | {"key": key})
            return replace(fitted, path=path)
        return fitted  # it could not be saved

    def get_or_score(
        self, trial: Trial, fitted: Fitted, plan: EvaluationPlan, workers: Workers
    ) -> Scored:
        """Return the scores of a fit under a plan."""
        path = self._path("scores", fitted.id, plan.as_written())
        with suppress(InputError):
            if self._may_reuse(path):
                return read_scores(path)
        started = perf_counter()
        scores = score_model(fitted.model, trial.data, fitted.study, plan, workers)
        scored = Scored(scores, fitted.id, perf_counter() - started)
        with self.saving(path):
            _save_scores(path, scored, dataset_of(trial.data).test, plan)
            return replace(scored, path=path)
        return scored  # they could not be saved

    def get_or_compute(self, trial: Trial, key: object, compute: Callable[[], Any]) -> Any:
        """Return any other small result that takes fits of a trial, as plain data."""
        path = self._path("values", key)
        if self._may_reuse(path):
            with suppress(InputError), open_stored(path, "scores") as file:
                return read_json(file, "value")
        self._before_fit(trial)
        value = plain(compute())
        with self.saving(path), create_stored(path, "scores") as file:
            write_json(file, "value", value)
        return value

    def get_or_make(
        self, key: object, make: Callable[[], dict[str, Array]], fewest_seconds: float = 0
    ) -> dict[str, Array]:
        """Return named arrays that take no fit. They are stored if they took so long to make.

        Nothing is lost if they cannot be written, so that is no failure.
        """
        path = self._path("values", key)
        if self._may_reuse(path):
            with suppress(InputError), open_stored(path, "scores") as file:
                return {name: read_array(stored) for name, stored in file.items()}
        started = perf_counter()
        arrays = make()
        if perf_counter() - started >= fewest_seconds:
            with suppress(InputError, OSError), create_stored(path, "scores") as file:
                for name, values in arrays.items():
                    write_array(file, name, values)
        return arrays

    @contextmanager
    def saving(self, path: Path | None = None) -> Iterator[None]:
        """Run a block that writes files. If it fails, keep the error in `failure` and go on.

        `path` is the file that the block writes, if that is one of the store's own.
        """
        try:
            yield
            if path:
                self._written.add(path)
        except (InputError, OSError) as error:
            self.failure = self.failure or error

    def _path(self, kind: str, *key: object) -> Path:
        return self.root / kind / f"{digest(package_digest(), *key)}.h5"

    def _may_reuse(self, path: Path) -> bool:
        if path in self._written or self.fresh or not path.exists():
            return path in self._written
        with suppress(OSError):  # its time tells `runs --clean` that it is in use
            if time() - path.stat().st_mtime > USE_RECORDED_AFTER_SECONDS:
                os.utime(path)
        return True

    def _reused(self, path: Path, trial: Trial) -> Fitted:
        fitted = read_fitted(path, trial)
        if path not in self._written:
            note(f"reusing the unchanged models in {self.root}; --fresh fits them again")
        return fitted

    def _before_fit(self, trial: Trial) -> None:
        """Refuse a fit if none is allowed, or say why a user's class is fitted again."""
        if not self.may_fit:
            raise NotStoredError(f"{trial.label} has not been fitted with these settings.")
        if trial.spec.own_class and not trial.spec.reuse:
            note(
                f"{trial.name} is your own class, so every run fits it again. To keep its fits, "
                "give its row reuse: TAG. To report on the last run, use scsl report --run latest"
            )


def store_key(trial: Trial, plan: EvaluationPlan) -> dict[str, Any]:
    """Return all that decides a trial's model, as plain JSON.

    The row's name and the data's path are no part of it. Nothing can tell whether a user's code
    has changed, so its key is new in every job, unless the row has a tag to stand for the code.
    """
    model, spec = trial.model(), trial.spec
    key: dict[str, object] = {
        "package": package_digest(),
        "dataset": trial.data.fingerprint,
        "split_seed": trial.data.split_seed,
        "method": spec.name,
        "params": model.get_params(),
        "preprocess": [[step.as_written() for step in steps] for steps in trial.steps],
        "study": asdict(trial.study),
    }
    if trial.grids:
        key["tuning"] = {
            "grids": list(trial.grids.items()),  # their order settles ties
            "folds": trial.tuning.model_dump(),
            "seed": trial.seed,
            "plan": plan.for_tuning().as_written(),
            "open_ended": trial.open_ended,
        }
    if open_choices(trial.choices, trial.params):
        key["goal"] = [trial.goal.relevance.as_written(), trial.goal.searches_training]
    if embeddings_store(model):
        key |= {"gallery": plan.gallery, "files": file_digests(trial)}
    if spec.own_class:
        key |= {"code": spec.reuse or spec.own_class.token, "seed": trial.seed}
    return plain(key)


def read_fitted(path: Path, trial: Trial) -> Fitted:
    """Read a trial's saved model, and say so if its class's file has been edited since the fit."""
    fitted = Fitted(*read_model(path, trial.spec.own_class), path)
    source = trial.spec.own_class and trial.spec.own_class.source
    if source and fitted.provenance.get("code") not in (None, source.digest):
        note(f"{source.path.name} has been edited since {trial.label} was fitted")
    return fitted


def read_scores(path: Path) -> Scored:
    """Read a file of scores. Raises InputError if it is missing or damaged."""
    with open_stored(path, "scores") as file:
        scores = {
            group.attrs["direction"]: {name: group[name][()] for name in group if name != "ids"}
            for group in file.values()
            if "direction" in group.attrs
        }
        return Scored(scores, file.attrs["key"], float(file.attrs["seconds"]), path)


def _save_scores(path: Path, scored: Scored, queries: Split, plan: EvaluationPlan) -> None:
    with create_stored(path, "scores") as file:
        file.attrs.update(key=scored.fit_id, seconds=scored.seconds)
        write_array(file, "ids", queries.ids)
        for direction in plan.directions:
            group = file.create_group(member_name(str(direction)), track_order=True)
            group.attrs["direction"] = str(direction)
            for metric, values in scored.scores[str(direction)].items():
                write_array(group, metric, values)
            if (side := queries.side(direction.query)) is not queries:
                write_array(group, "ids", side.ids)
