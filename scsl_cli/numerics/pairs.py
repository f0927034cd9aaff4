"""Moments over all cross-view pairs whose weight depends on the two label sets alone."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Array, Matrix
from scsl_cli.common.labels import LabelSets
from scsl_cli.common.threads import map_blocks
from scsl_cli.numerics.label_pairs import SetWeights, weighted_sums
from scsl_cli.numerics.moments import weighted_scatter
from scsl_cli.numerics.room import require_room
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View


@dataclass(frozen=True, eq=False)
class PairMoments:
    """For pair weights S: Aᵀ diag(row sums) A, Aᵀ S B, Bᵀ diag(column sums) B, and Σ S."""

    first: Matrix
    cross: Matrix
    second: Matrix
    total: float

    def distance_form(self) -> Matrix:
        """M with Σᵢⱼ Sᵢⱼ ‖aᵢU_a - bⱼU_b‖² = tr(UᵀMU), for U_a stacked on U_b."""
        return np.block([[self.first, -self.cross], [-self.cross.T, self.second]])


def pair_moments(data: TrainingSet, weigh: SetWeights) -> PairMoments:
    """Items with one label set are summed first, so nothing is n × n."""
    a, b = data.views
    groups = data.label_sets
    subject = f"summing {a.width:,} and {b.width:,} features over {len(groups.sets):,} label sets"
    require_room(subject, len(groups.sets) * (a.width + b.width + 5 * min(a.width, b.width)))
    sums_a, sums_b = data.shared(
        "group sums", (), lambda: (_group_sums(a, groups), _group_sums(b, groups))
    )

    narrower = sums_a if a.width < b.width else sums_b
    weighted = weighted_sums(groups.sets, weigh, np.column_stack([narrower, groups.counts]))
    weighted_narrower, set_degrees = weighted[:, :-1], weighted[:, -1]
    cross = weighted_narrower.T @ sums_b if narrower is sums_a else sums_a.T @ weighted_narrower

    degrees = np.maximum(set_degrees, 0)[groups.set_of_item]
    first, second = weighted_scatter(a, a, degrees), weighted_scatter(b, b, degrees)
    return PairMoments(first, cross, second, float(degrees.sum()))


def shared_label_pairs(data: TrainingSet) -> PairMoments:
    """Weight 1 where two items share a label."""
    return data.shared("shared label", (), lambda: pair_moments(data, _shares_a_label))


def _shares_a_label(shared: Matrix, left: Matrix, right: Matrix) -> Array:
    return shared > 0


def _group_sums(view: View, groups: LabelSets) -> Matrix:
    """The sum of each label set's centred rows."""
    mean = view.mean

    def sum_block(block: slice) -> tuple[Array, Matrix]:
        present, group = np.unique(groups.set_of_item[block], return_inverse=True)
        members = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
        return present, members @ (view[block] - mean)

    sums = np.zeros((len(groups.sets), view.width))
    for present, part in map_blocks(sum_block, view.blocks):
        sums[present] += part
    return sums
