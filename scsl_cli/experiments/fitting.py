"""From a trial to a fitted model, with the provenance that is saved beside it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple
from uuid import uuid4

from scsl_cli.common.errors import InputError, about, describe
from scsl_cli.common.files import content_digest
from scsl_cli.experiments.plan import EvaluationPlan
from scsl_cli.experiments.scoring import require_unseen_queries
from scsl_cli.experiments.training_data import TrainingData, dataset_of, training_data_for
from scsl_cli.experiments.trials import Study, Trial
from scsl_cli.experiments.tuning import tune
from scsl_cli.experiments.workers import Workers
from scsl_cli.methods.base import Method
from scsl_cli.methods.held_out import FEWEST_ITEMS
from scsl_cli.methods.hubness import Banked
from scsl_cli.methods.spec import embeddings_store


@dataclass(frozen=True)
class Fitted:
    """A fitted model, how it was made, and the file that holds it, if it has been saved."""

    model: Method
    provenance: dict[str, Any]
    path: Path | None = None

    @property
    def id(self) -> str:
        """Tells this very fit from every other, so that no other's scores are taken for its."""
        return self.provenance["fit_id"]

    @property
    def settled(self) -> dict[str, Any]:
        """The tuned and the chosen values, with which the fit can be repeated without a search."""
        return self.provenance.get("tuned", {}) | self.model.chosen_params()

    @property
    def study(self) -> Study:
        return Study(**self.provenance["study"])


class TimedFit(NamedTuple):
    """A fitted model, the seconds that it took, and PyTorch's version if its process had it."""

    model: Method
    seconds: float
    torch: str | None


def fit(trial: Trial, plan: EvaluationPlan, workers: Workers) -> Fitted:
    """Tune a trial if it has grids, and fit it on all its training rows."""
    items = _training_items(trial)
    require_unseen_queries(trial.model(), trial.data, plan)
    provenance: dict[str, Any] = {
        "fit_id": uuid4().hex,
        "dataset": trial.data.fingerprint,
        "split_seed": trial.data.split_seed,
        "training_keys": dataset_of(trial.data).training_keys,
        "study": asdict(trial.study),
        "items": items,
        "files": file_digests(trial),
        "seconds": {},
    }
    if source := trial.spec.own_class and trial.spec.own_class.source:
        provenance["code"] = source.digest
    notes = []
    with _on_few_items(trial, items):
        if trial.grids:
            started = perf_counter()
            validation = tune(trial, plan, workers)
            provenance["seconds"]["tune"] = perf_counter() - started
            provenance["tuned"], provenance["candidates"] = validation.chosen, validation.scores
            provenance["tuning"], notes = trial.tuning_text, validation.notes
            trial = trial.with_params(validation.chosen)
        if provenance["files"] and trial.spec.own_class is None:
            workers = Workers()  # a worker's folder may hold other files of the same names
        timed = workers.run(timed_fit, trial, plan, own_class=trial.spec.own_class)
    provenance["seconds"]["fit"], provenance["torch"] = timed.seconds, timed.torch
    timed.model.notes_.extend(notes)
    if timed.model.chosen_params():
        provenance["relevance"] = trial.goal.relevance.as_written()
    return Fitted(timed.model, provenance)


def timed_fit(trial: Trial, plan: EvaluationPlan, alone: bool = False) -> TimedFit:
    """Fit a trial that needs no tuning. Unless `alone`, it reuses the work of earlier fits."""
    model = trial.model()
    data = training_data_for(trial, alone or not model.shares_work)
    views = list(data.dataset.widths)
    started = perf_counter()
    model.fit_shared(data.training_set(trial), views)
    seconds = perf_counter() - started
    if holder := embeddings_store(model):
        data = TrainingData(trial.data, trial.study, model)
        splits = {s: {view: data.items(s, view) for view in views} for s in ("test", plan.gallery)}
        if isinstance(model, Banked) and holder.reads_embeddings:
            splits["train"] = {view: data.items("train", view) for view in views}
            with about("hubness: bank needs the embeddings of the training items too"):
                holder.store_embeddings(splits)
            model.fill(splits["train"])
        else:
            holder.store_embeddings(splits)
    torch = sys.modules.get("torch")
    return TimedFit(model, seconds, str(torch.__version__) if torch else None)


def require_suitable_files(trials: Sequence[Trial], run_path: Path) -> None:
    """Refuse a row whose files do not suit the data, such as a saved model of other widths."""
    for trial in trials:
        if trial.spec.reads_files and trial.model_file is None:
            holder = embeddings_store(trial.model())
            assert holder is not None
            with about(f"methods.{trial.name}"):
                holder.require_suitable(dataset_of(trial.data), run_path)


def file_digests(trial: Trial) -> dict[str, str]:
    """Return a hash of each file that a trial's precomputed embeddings or saved model are in."""
    holder = embeddings_store(trial.model())
    return {str(path): content_digest(path) for path in (holder.files() if holder else ())}


def _training_items(trial: Trial) -> int:
    """Return how many training items a trial gets. Raises InputError if it cannot be fitted."""
    if keys := trial.unnamed_keys:
        raise InputError(
            "its embeddings were learnt elsewhere, so training cannot change them. Learn them from "
            "scsl prepare --export under this study, and say so in their files' names, as in "
            f"mine-{'-'.join(f'{{{key}}}' for key in keys)}.npz."
        )
    data, trains = TrainingData(trial.data, trial.study), trial.model().trains
    if trains and not len(data.dataset.train):
        raise InputError("it needs training items, and this dataset has only test items.")
    return data.train.item_count


@contextmanager
def _on_few_items(trial: Trial, count: int) -> Iterator[None]:
    """Refuse a fit that is left with hardly any items, and explain any that fails on so few."""
    total, study = dataset_of(trial.data).train.item_count, trial.study
    needs = {"a label": study.labelled_only, "every view": study.paired_only}
    wanted = " and ".join(need for need, is_needed in needs.items() if is_needed)
    left = f"it is left with {count:,} of the {total:,} training items"
    if wanted:
        left += f", as it needs each to have {wanted}"
    is_few = count < min(total, FEWEST_ITEMS) and trial.model().trains
    if is_few and count < 2:
        raise InputError(f"{left}. That is too few.")
    try:
        yield
    except (ValueError, ArithmeticError) as error:
        if not is_few:
            raise
        raise InputError(f"{describe(error).rstrip('.')} ({left}).") from error
