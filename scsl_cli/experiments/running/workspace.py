"""What one process remembers about a dataset between tasks: its splits, folds and moments."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from scsl_cli.common.arrays import Indices
from scsl_cli.common.errors import InputError
from scsl_cli.config.rows import Tuning
from scsl_cli.datasets.dataset import Dataset, DatasetHandle
from scsl_cli.datasets.drawing import drawn_share, folds
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.planning.trial import DataKey, Steps, Study
from scsl_cli.experiments.running.studies import studied
from scsl_cli.methods.base import Items
from scsl_cli.numerics.training import TrainingSet


@dataclass(frozen=True)
class Fold:
    """One part of the training rows to hold out."""

    index: int
    tuning: Tuning
    seed: int

    @classmethod
    def all_of(cls, tuning: Tuning, seed: int) -> list["Fold"]:
        return [cls(index, tuning, seed) for index in range(1 if tuning.holdout else tuning.folds)]


class Workspace:
    """A dataset, with its training rows as one study has them."""

    def __init__(self, dataset: Dataset, study: Study) -> None:
        self.dataset = dataset
        found = studied(dataset.train, study)
        self.train, self._rows = found.split, found.rows
        self._without = lru_cache(maxsize=10)(self._leave_out)

    def training(self, steps: Steps, fold: Fold | None = None) -> TrainingSet:
        """Only the latest keeps its kernels and graphs; moments stay with the views."""
        raw = self._without(fold) if fold else self._whole
        key = repr((steps, fold))
        return self._whole.shared("preprocessed", key, lambda: raw.preprocessed(steps))

    def held_out(self, fold: Fold) -> Indices:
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
        """One view's queries or gallery, as a method may see them."""
        whole = self.dataset.splits[split]
        exported_ids = self.dataset.distinct_ids(split, view if whole.view_rows else None)
        items = items_of(whole, view, self._fitted_rows(split))
        return replace(items, split=split, exported_ids=exported_ids)

    def _fitted_rows(self, split: str) -> Indices | None:
        in_training = self.dataset.training_rows_of(split)
        if in_training is None or not np.isin(in_training, self._rows).all():
            return None
        return np.searchsorted(self._rows, in_training)

    @cached_property
    def _whole(self) -> TrainingSet:
        train = self.train
        return TrainingSet.from_arrays(list(train.views.values()), train.labels, train.groups)

    def _leave_out(self, fold: Fold) -> TrainingSet:
        return self._whole.without(self.held_out(fold))


def items_of(split: Split, view: str, training_rows: Indices | None = None) -> Items:
    """Where an image has several captions, no one of them stands with it as its pair."""
    side = split.side(view)
    if any(len(split.side(name)) < len(split) for name in split.views):
        return Items({view: side.views[view]}, side.ids)
    rows = None if training_rows is None else training_rows[split.side_pairs(view)]
    return Items(side.views, side.ids, training_rows=rows)


@lru_cache(maxsize=1)
def shared_workspace(data: DataKey, study: Study) -> Workspace:
    """The one in which this process's fits share their work."""
    return fresh_workspace(data, study)


def fresh_workspace(data: DataKey, study: Study) -> Workspace:
    return Workspace(dataset_of(data), study)


@lru_cache(maxsize=8)
def dataset_of(data: DataKey) -> Dataset:
    dataset = _opened(data.dataset)
    return dataset if data.split_seed is None else dataset.resplit(data.split_seed)


@lru_cache(maxsize=2)
def _opened(handle: DatasetHandle) -> Dataset:
    return handle.open()
