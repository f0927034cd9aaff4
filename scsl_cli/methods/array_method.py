"""Methods that learn from whole arrays in memory, such as networks and users' own classes."""

from abc import abstractmethod

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix, row_blocks
from scsl_cli.methods.base import Method, Role
from scsl_cli.methods.parameters import estimator
from scsl_cli.numerics.steps import Mapped
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View


@estimator
class ArrayMethod(Method):
    """Sees preprocessed arrays, and saves what it learnt through `get_state` and `set_state`."""

    shares_work = False

    @abstractmethod
    def fit_arrays(self, views: dict[str, Array], labels: Labels | None, groups: Indices) -> None:
        """Learn from copies of the rows. Rows with one number in `groups` belong to one item."""

    @abstractmethod
    def embed_array(self, view: str, rows: Array, role: Role) -> Array:
        """The embeddings of one block of preprocessed rows."""

    def learn(self, data: TrainingSet) -> list[View]:
        pairs = zip(self.view_names_, data.views, strict=True)
        views = {name: self._copied(view) for name, view in pairs}
        labels = data.labels.copy() if data.label_view.width else None
        self.fit_arrays(views, labels, data.item_groups)
        return data.views

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        name = self.view_names_[view]
        parts = [
            self.embed_array(name, np.array(rows[block], self.number_type), role)
            for block in row_blocks(*rows.raw.shape)
        ]
        return np.concatenate(parts, dtype=np.float64)

    @property
    def number_type(self) -> type:
        return np.float64

    def _copied(self, view: View) -> Array:
        rows: Array = np.empty(view.shape, self.number_type)
        for block in view.blocks:
            rows[block] = view[block]
        return rows
