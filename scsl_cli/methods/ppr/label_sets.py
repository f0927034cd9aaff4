"""The sets of labels that get a probability."""

from dataclasses import dataclass

import numpy as np

from scsl_cli.common.arrays import Indices, Labels, Vector
from scsl_cli.numerics.training import TrainingSet

MOST_SETS = 3000


@dataclass(frozen=True, eq=False)
class KnownSets:
    """The commonest label sets of the training items.

    Attributes:
        sets: A 0/1 row for each.
        counts: How many items have it.
        of_row: Each training row's place among them, or -1.
    """

    sets: Labels
    counts: Vector
    of_row: Indices

    @classmethod
    def of(cls, data: TrainingSet) -> "KnownSets":
        every = data.label_sets
        _, item, sizes = np.unique(data.item_groups, return_inverse=True, return_counts=True)
        counts = np.bincount(every.set_of_item, weights=1 / sizes[item]).astype(np.float64)
        commonest = np.argsort(-counts, kind="stable")[:MOST_SETS]
        place = np.full(len(counts), -1)
        place[commonest] = np.arange(len(commonest))
        return cls(every.sets[commonest], counts[commonest], place[every.set_of_item])
