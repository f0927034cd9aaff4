"""The base of methods whose model file holds the embeddings that a run scores."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from scsl_cli.common.arrays import Array
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.methods.base import Items, Method, Role
from scsl_cli.methods.parameters import estimator
from scsl_cli.numerics.training import TrainingSet

PREFIX = "kept."

ItemsBySplit = Mapping[str, Mapping[str, Items]]
"""By split, then by view. The first split is `test`, and the last is the one that is searched."""


@estimator
class StoredEmbeddings(Method):
    """A method that scsl cannot run again from its arrays: a user's class, or a user's files."""

    @abstractmethod
    def store_embeddings(self, splits: ItemsBySplit) -> None:
        """Embed the items that will be scored, with `_store`. The runner calls it after the fit."""

    @classmethod
    def params_for_repeat(
        cls, params: Mapping[str, Any], repeat: int, redrawn: bool, study: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Return the parameters of one repeat, from 0.

        Args:
            redrawn: Whether each repeat has its own split.
            study: The value of each key under `training`.
        """
        return dict(params)

    @property
    def reads_embeddings(self) -> bool:
        """Whether it takes embeddings that were made elsewhere, and so cannot embed features."""
        return False

    def files(self) -> list[Path]:
        """Return the files that the embeddings or the model are read from."""
        return []

    def require_suitable(self, dataset: Dataset, run_path: Path) -> None:
        """Refuse files that do not suit a job. The runner calls it before any fit."""

    def fit_shared(self, data: TrainingSet, view_names: Sequence[str]) -> Self:
        self._embeddings: dict[str, Array] = {}
        return super().fit_shared(data, view_names)

    def get_state(self) -> dict[str, Array]:
        return dict(self._embeddings)

    def set_state(self, state: Mapping[str, Array]) -> None:
        self._embeddings = {name: state[name] for name in state if name.startswith(PREFIX)}

    def _store(self, split: str, view: str, role: Role, embeddings: Array) -> None:
        """Store a split's embeddings. Those of the gallery serve as queries too, by default."""
        self._embeddings[self._member(split, view, role)] = embeddings

    def _stored(self, items: Items, view: str, role: Role) -> Array | None:
        for serving in (role, "gallery"):
            if (
                whole := self._embeddings.get(self._member(items.split, view, serving))
            ) is not None:
                return whole if items.rows is None else whole[items.rows]
        return None

    def _member(self, split: str | None, view: str, role: str) -> str:
        return f"{PREFIX}{split}.{self._index_of(view)}.{role}"
