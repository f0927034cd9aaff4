"""A trial: one row's variant in one repeat. It is the unit that is tuned, fitted and scored."""

from dataclasses import dataclass, field, replace
from typing import Any

from scsl_cli.common.settings import row_label
from scsl_cli.config.rows import Tuning, Variant, combinations
from scsl_cli.datasets.dataset import DatasetHandle
from scsl_cli.methods.base import Method
from scsl_cli.methods.spec import MethodSpec
from scsl_cli.numerics.preprocessing import Preprocessing

# Varied fastest in a grid, so that kernels and graphs are built once for many candidates.
CHEAP_TO_VARY = ("ridge", "C", "power", "measure", "dim")

Steps = tuple[tuple[Preprocessing, ...], ...]


@dataclass(frozen=True)
class DataKey:
    """Tells any process which rows to use: a dataset, split as it is or again by a seed."""

    dataset: DatasetHandle
    split_seed: int | None = None


@dataclass(frozen=True)
class Study:
    """What a method learns from, of the training split. By default, all of it as it is.

    `labelled_only` leaves out the rows that lose their labels.
    """

    label_noise: float = 0.0
    label_share: float = 1.0
    row_share: float = 1.0
    seed: int = 0
    labelled_only: bool = False

    @classmethod
    def of(cls, shares: dict[str, float], seed: int, supervised: bool) -> "Study":
        """What makes no difference is left at its default, so that equal studies share results."""
        study = cls(**shares)  # type: ignore[arg-type]
        if study == cls():
            return study
        labelled_only = supervised and study.label_share < 1
        return replace(study, seed=seed, labelled_only=labelled_only)


@dataclass(frozen=True)
class Slot:
    """Where a result stands in a run."""

    name: str
    variant: Variant
    repeat: int
    data: DataKey

    @property
    def label(self) -> str:
        return row_label(self.name, self.variant)


@dataclass(frozen=True)
class Trial:
    slot: Slot
    spec: MethodSpec
    params: dict[str, Any]
    steps: Steps
    seed: int
    grids: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    tuning: Tuning = field(default_factory=Tuning)
    study: Study = field(default_factory=Study)

    def model(self, chosen: dict[str, Any] | None = None) -> Method:
        return self.spec.create(self.params | (chosen or {}))

    def candidates(self) -> list[dict[str, Any]]:
        def cheapness(name: str) -> int:
            return CHEAP_TO_VARY.index(name) if name in CHEAP_TO_VARY else -1

        return combinations({name: self.grids[name] for name in sorted(self.grids, key=cheapness)})
