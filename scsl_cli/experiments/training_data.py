"""What one process remembers of a dataset between tasks: its training rows, folds and moments."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from scsl_cli.common.arrays import Indices
from scsl_cli.common.errors import InputError
from scsl_cli.config.rows import Tuning
from scsl_cli.datasets.dataset import Dataset, DatasetHandle
from scsl_cli.datasets.drawing import drawn_share, folds
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.studies import apply_study
from scsl_cli.experiments.trials import Study, Trial
from scsl_cli.methods.base import Items
from scsl_cli.numerics.training import TrainingSet


@dataclass(frozen=True)
class Fold:
    """One part of the training rows to hold out."""

    index: int
    tuning: Tuning
    seed: int


class TrainingData:
    """A dataset, with its training rows as one study has them."""

    def __init__(self, data: DatasetHandle, study: Study) -> None:
        self.dataset = dataset_of(data)
        self.train = self.dataset.train
        self._rows: Indices = np.arange(len(self.train))
        if study != Study():
            self.train, self._rows = apply_study(self.train, study)
        self._without = lru_cache(maxsize=10)(self._leave_out)

    def training_set(self, trial: Trial, fold: Fold | None = None) -> TrainingSet:
        """Return a trial's preprocessed training rows, without those that a fold holds out.

        Only the latest set keeps its kernels and graphs. Moments stay with the views.
        """
        raw = self._without(fold) if fold else self._whole

        def prepare() -> TrainingSet:
            return replace(raw.preprocessed(trial.steps), goal=trial.goal)

        return self._whole.shared("preprocessed", repr((trial.steps, fold, trial.goal)), prepare)

    def held_out(self, fold: Fold) -> Indices:
        """Return the indices of the training rows that a fold holds out."""
        if not fold.tuning.holdout:
            return folds(self.train, fold.tuning.folds, fold.seed)[fold.index]
        rows = drawn_share(self.train, fold.tuning.holdout, fold.seed)
        if not 2 <= len(rows) <= len(self.train) - 2:
            raise InputError(
                f"tuning.holdout = {fold.tuning.holdout:g} holds out {len(rows)} of "
                f"{len(self.train)} training rows. Each side needs at least two."
            )
        return rows

    def items(self, split: str, view: str) -> Items:
        """Return one view's queries or gallery, as a method may see them."""
        whole = self.dataset.splits[split]
        exported_ids = self.dataset.distinct_ids(split, view if whole.view_rows else None)
        items = items_of(whole, view, self._fitted_rows(split))
        return replace(items, split=split, exported_ids=exported_ids)

    def _fitted_rows(self, split: str) -> Indices | None:
        """Return the index of each of a split's rows among those fitted; None unless all are."""
        in_training = self.dataset.training_rows_of(split)
        if in_training is None or not np.isin(in_training, self._rows).all():
            return None
        return np.searchsorted(self._rows, in_training)

    @cached_property
    def _whole(self) -> TrainingSet:
        train = self.train
        whole = TrainingSet.from_arrays(list(train.views.values()), train.labels, train.groups)
        if train is self.dataset.train:
            return whole
        return replace(whole, true_labels=self.dataset.train.labels[self._rows])

    def _leave_out(self, fold: Fold) -> TrainingSet:
        return self._whole.without(self.held_out(fold))


def training_data_for(trial: Trial, alone: bool = False) -> TrainingData:
    """Return a trial's training data, with the work of this process's earlier fits unless `alone`.

    A user's class is always alone, as it might change what it is given.
    """
    if alone or trial.spec.own_class:
        return TrainingData(trial.data, trial.study)
    return _shared_training_data(trial.data, trial.study)


_shared_training_data = lru_cache(maxsize=1)(TrainingData)


def items_of(split: Split, view: str, training_rows: Indices | None = None) -> Items:
    """Return one view's side of a split, with the other views where they pair up row by row."""
    side = split.side(view)
    if any(len(split.side(name)) < len(split) for name in split.views):
        return Items({view: side.views[view]}, side.ids)
    rows = None if training_rows is None else training_rows[split.side_pairs(view)]
    return Items(side.views, side.ids, training_rows=rows)


@lru_cache(maxsize=8)
def dataset_of(data: DatasetHandle) -> Dataset:
    """Open a dataset, once in each process."""
    return data.open()
