"""What one process remembers of a dataset between tasks: its training rows, folds and moments."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from scsl_cli.common.arrays import Indices, held_if_small, indices_in, selected
from scsl_cli.common.errors import InputError
from scsl_cli.config.rows import Tuning
from scsl_cli.datasets.dataset import Dataset, DatasetHandle
from scsl_cli.datasets.drawing import drawn_share, folds
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.studies import apply_study, usable_rows, used_rows
from scsl_cli.experiments.trials import Study, Trial
from scsl_cli.methods.base import Items, Method
from scsl_cli.numerics.training import TrainingSet


@dataclass(frozen=True)
class Fold:
    """One part of the training rows to hold out."""

    index: int
    tuning: Tuning
    seed: int


class TrainingData:
    """A dataset, with the training rows that one kind of method gets under one study.

    Given a model, `dataset` and `items` are those that it searches: see `searched_dataset`.
    """

    def __init__(self, data: DatasetHandle, study: Study, model: Method | None = None) -> None:
        self.dataset = dataset_of(data)
        if model is not None and study.narrows_gallery(model):
            self.dataset, study = searched_dataset(data, study, model), replace(study, row_share=1)
        studied = apply_study(self.dataset.train, study)
        self.train, self._origins = studied.select(usable_rows(studied.split, study))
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
        items = items_of(whole, view, self._fitted_rows(split, view))
        return replace(items, split=split, exported_ids=exported_ids)

    def _fitted_rows(self, split: str, view: str) -> Indices | None:
        """Return for each of a split's rows the fitted row that has its view, or -1."""
        if (in_training := self.dataset.training_rows_of(split)) is None:
            return None
        origins = np.where(self.train.present[view], self._origins[view], len(self.dataset.train))
        return indices_in(origins, in_training)

    @cached_property
    def held_train(self) -> Split:
        """`train`, with any small view in memory, as every fold and candidate reads it."""
        views = {view: held_if_small(rows) for view, rows in self.train.views.items()}
        return replace(self.train, views=views)

    @cached_property
    def _whole(self) -> TrainingSet:
        train, present = self.train, self.train.present
        by_view = self.held_train.views.items()
        views = [selected(rows, np.flatnonzero(present[view])) for view, rows in by_view]
        return replace(
            TrainingSet.from_arrays(views, train.labels, train.groups),
            present=None if train.paired.all() else np.column_stack(list(present.values())),
            labelled=train.labelled if train.lacks_labels else None,
        )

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
    rows = None if training_rows is None else training_rows[split.side_pairs(view)]
    is_in_pairs = split.paired.all() and not split.repeats_rows
    views = side.views if is_in_pairs else {view: side.views[view]}
    return Items(views, side.ids, training_rows=None if rows is None or -1 in rows else rows)


def searched_dataset(data: DatasetHandle, study: Study, model: Method) -> Dataset:
    """Return the dataset as a model searches it.

    Under `row_share`, learnt codes exist only for the rows that were used. So the others leave the
    gallery, which then grows with the share, as a stream's does.
    """
    dataset = dataset_of(data)
    if not study.narrows_gallery(model):
        return dataset
    return dataset.with_training_rows(used_rows(dataset.train, study))


@lru_cache(maxsize=8)
def dataset_of(data: DatasetHandle) -> Dataset:
    """Open a dataset, once in each process."""
    return data.open()
