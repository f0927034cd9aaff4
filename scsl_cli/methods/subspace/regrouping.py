"""SCSM's compiled step, apart so that only a fit has to load numba."""

import numpy as np

from scsl_cli.common.arrays import Indices, Matrix, Vector
from scsl_cli.common.compiling import compiled


@compiled
def regroup(a: Matrix, b: Matrix, groups: Indices, selected: Vector, alpha: float) -> Indices:
    """Move each item in turn to its cheapest group. All at once, the objective might rise."""
    count = a.shape[1]
    energies = (a**2).sum(axis=1) + (b**2).sum(axis=1)
    sizes, totals = np.zeros(count), np.zeros(count)
    sums_a, sums_b = np.zeros((count, count)), np.zeros((count, count))

    def add(item: int, sign: float) -> None:
        group = groups[item]
        sizes[group] += sign
        totals[group] += sign * energies[item]
        for k in range(count):
            sums_a[group, k] += sign * a[item, k]
            sums_b[group, k] += sign * b[item, k]

    for item in range(len(groups)):
        add(item, 1.0)
    costs = np.empty(count)
    for item in range(len(groups)):
        add(item, -1.0)
        for group in range(count):
            pairs = sizes[group] * energies[item] + totals[group]
            for k in range(count):
                pairs -= 2 * (a[item, k] * sums_b[group, k] + b[item, k] * sums_a[group, k])
            costs[group] = alpha * pairs - 2 * selected[item] * (a[item, group] + b[item, group])
        if costs.min() < costs[groups[item]]:
            groups[item] = costs.argmin()
        add(item, 1.0)
    return groups
