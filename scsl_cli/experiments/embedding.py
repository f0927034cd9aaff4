"""One saved model with its dataset, for search and exports."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scsl_cli.common.arrays import Matrix, take
from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.experiments.planning.plan import Plan
from scsl_cli.experiments.planning.trial import Slot
from scsl_cli.experiments.running.fitting import Fitted
from scsl_cli.experiments.running.saved_models import SavedModels, SavedRow
from scsl_cli.experiments.running.workspace import Workspace, fresh_workspace
from scsl_cli.methods.base import Method, Role


@dataclass(frozen=True, eq=False)
class Embedder:
    slot: Slot
    fitted: Fitted
    plan: Plan

    @classmethod
    def of(cls, saved: SavedModels, row: SavedRow) -> "Embedder":
        """With the first repeat's model."""
        slot = saved.experiment.slots(*row)[0]
        return cls(slot, saved.load(slot), saved.experiment.plan)

    @classmethod
    def choose(cls, saved: SavedModels, label: str | None, preferred: Sequence[str]) -> "Embedder":
        """The row that is named, else a preferred one, else the first."""
        rows = saved.rows([label] if label else [])
        favourites = [row for name in preferred for row in rows if row[0].lower() == name]
        return cls.of(saved, (favourites or rows)[0])

    @property
    def model(self) -> Method:
        return self.fitted.model

    @property
    def dataset(self) -> Dataset:
        return self._space.dataset

    def whole(self, split: str, view: str, role: Role) -> Matrix:
        if not len(self.dataset.splits.get(split, ())):
            known = [name for name, rows in self.dataset.splits.items() if len(rows)]
            raise InputError(f"the dataset has no {split} split. {suggestion(split, known)}")
        return self.model.embed(self._space.items(split, view), view, role)

    def as_query(self, split: str, view: str, row: int) -> Matrix:
        items, places = self._space.items(split, view), np.array([row])
        views = {view: take(items.views[view], places)}
        one = replace(items, views=views, ids=items.ids[places], training_rows=None, places=places)
        return self.model.embed(one, view, "query")

    @cached_property
    def _space(self) -> Workspace:
        return fresh_workspace(self.slot.data, self.fitted.study)
