"""A config with its dataset open: what train, eval, sweep and the rest have in common."""

from dataclasses import dataclass
from functools import cached_property

from scsl_cli.config.rows import Variant
from scsl_cli.config.schema import Config
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.experiments.planning.plan import Plan
from scsl_cli.experiments.planning.trial import DataKey, Slot


@dataclass(frozen=True, eq=False)
class Experiment:
    config: Config
    dataset: Dataset

    @cached_property
    def plan(self) -> Plan:
        return Plan.of(self.config.evaluation, self.dataset)

    def seed_of(self, repeat: int) -> int:
        return (self.config.seed + repeat) % 2**31

    def data_of(self, repeat: int) -> DataKey:
        """The first repeat always uses the dataset's own split."""
        if repeat and self.config.repeats.redraws:
            return DataKey(self.dataset.handle, self.seed_of(repeat))
        return DataKey(self.dataset.handle)

    @property
    def splits(self) -> list[DataKey]:
        """The different ones, in the order of the repeats."""
        return list(dict.fromkeys(map(self.data_of, range(self.config.repeats.count))))

    def slots(self, name: str, variant: Variant) -> list[Slot]:
        repeats = range(self.config.repeats.count)
        return [Slot(name, variant, repeat, self.data_of(repeat)) for repeat in repeats]
