"""PPR's model of pairs: a space in which a softmax of the cosines finds a query's partner.

Each view becomes the leading components of a Gaussian kernel. Two linear maps of those are fitted,
which err in different ways: a CCA, and one that minimises the softmax's own loss (InfoNCE). They
are joined side by side, and shortened together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from scipy import linalg

from scsl_cli.common.arrays import Indices, Matrix, distinct_rows, row_blocks, selected
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import track
from scsl_cli.methods.hubness import QueryBank, bank_rows
from scsl_cli.methods.ppr.calibration import probabilities
from scsl_cli.methods.ppr.closeness import NEGLIGIBLE, canonical_directions
from scsl_cli.methods.ppr.kernel_ridge import TRIAL_ROWS, HeldOut, Scaling, choose_scaling, scaled
from scsl_cli.numerics.kernels import draw_rows, kernel_on
from scsl_cli.numerics.linalg import plus_diagonal
from scsl_cli.numerics.steps import Affine, Mapped, UnitLength
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

MOST_ROWS = 50_000  # their components are held in memory
KERNEL_WIDTH = 1.5
COMPONENTS = 1024
DIRECTIONS = 256  # of each of the two maps

TEMPERATURE = 0.06
BATCH_ITEMS = 1000
STEPS = 500
START_LENGTH = 0.3  # of each direction
LEARNING_RATE = 5e-3
MOMENTUM, SECOND_MOMENTUM = 0.9, 0.999


@dataclass(frozen=True)
class PartnerSettings:
    """The share of a cosine that each map gives. Only the ablation departs from the defaults."""

    canonical: float = 1 / 3
    contrastive: float = 2 / 3


def fit_partners(
    data: TrainingSet, dim: int, landmarks: int, seed: int, settings: PartnerSettings
) -> tuple[list[View], list[Scaling]]:
    """Return each view as unit vectors of at most `dim` dimensions, and the scaling that it got."""
    if len(np.unique(data.item_groups)) < 2:
        raise InputError("nothing can be learnt: it needs two items that have every view.")
    sample = data.only(HeldOut.drawn(data.item_groups, MOST_ROWS, seed).rows)
    items, scalings = sample.item_groups, _scalings(sample, seed)
    views = [
        _kernel_pca(scaled(view, scaling), items, landmarks, seed)
        for view, scaling in zip(sample.views, scalings, strict=True)
    ]
    components = list(map(_in_memory, views))
    parts = []
    if share := settings.canonical:
        parts.append(_with_share(share, canonical_maps(components, items), components))
    if share := settings.contrastive:
        parts.append(_with_share(share, contrastive_maps(components, items, seed), components))
    maps = _shortened([np.hstack(own) for own in zip(*parts, strict=True)], components, dim)
    steps = [Affine(np.zeros(len(weights)), weights) for weights in maps]
    return [v.then(step).then(UnitLength()) for v, step in zip(views, steps, strict=True)], scalings


def bank_of(data: TrainingSet, views: Sequence[View]) -> QueryBank:
    """Return the bank of a training set's items, under the steps that `fit_partners` gave."""
    rows, pairs = bank_rows(data.item_groups), zip(data.views, views, strict=True)
    embedded = [Mapped(selected(own.raw, rows), view.steps) for own, view in pairs]
    queries = [np.vstack([own[b] for b in row_blocks(*own.raw.shape)]) for own in embedded]
    return QueryBank.from_embeddings(queries, queries)


def _scalings(data: TrainingSet, seed: int) -> list[Scaling]:
    """Return for each view the scaling under which it best predicts the others."""
    trial = data.only(draw_rows(data.size, TRIAL_ROWS, seed))
    targets = [UnitLength()(view.centred()) for view in trial.views]
    return [
        choose_scaling(view, np.hstack(targets[:at] + targets[at + 1 :]), trial.item_groups, seed)
        for at, view in enumerate(trial.views)
    ]


def _kernel_pca(view: View, items: Indices, landmarks: int, seed: int) -> View:
    """Return a view's leading kernel components, as found on one row of each of some items."""
    first_rows = np.unique(items, return_index=True)[1]
    rows = first_rows[draw_rows(len(first_rows), landmarks, seed)]
    kernel, matrix = kernel_on(view, rows, "rbf", KERNEL_WIDTH)
    mean = matrix.mean(axis=0)
    variances, axes = np.linalg.eigh(matrix - mean - mean[:, None] + mean.mean())
    count = np.sum(variances > NEGLIGIBLE * len(rows)).clip(1, COMPONENTS)
    weights = axes[:, -count:] / np.sqrt(variances[-count:].clip(NEGLIGIBLE))
    return view.then(kernel).then(Affine(mean, weights))


def _in_memory(view: View) -> Matrix:
    """Return a view's rows in single precision. An image is mapped once for all its captions."""
    by_block = (distinct_rows(view.raw[block]) for block in view.blocks)
    return np.vstack([view.apply(rows).astype(np.float32)[index] for rows, index in by_block])


def canonical_maps(components: Sequence[Matrix], items: Indices) -> list[Matrix]:
    """Return the maps of a multiset CCA, whose ridge is the scatter's trace over the items."""
    whitenings = []
    for rows in components:
        scatter = (rows.T @ rows).astype(np.float64)
        ridge = np.trace(scatter) / len(np.unique(items)) + NEGLIGIBLE
        whitenings.append(linalg.inv(linalg.cholesky(plus_diagonal(scatter, ridge))))
    directions = canonical_directions(_mapped(components, whitenings), DIRECTIONS)
    return [whitening @ own for whitening, own in zip(whitenings, directions, strict=True)]


def contrastive_maps(components: Sequence[Matrix], items: Indices, seed: int) -> list[Matrix]:
    """Minimise `contrastive_loss` by Adam, on batches with one row of each of some items.

    Gaussian noise on the rows is the regulariser. A view gets less of it where its rows differ
    within an item, as captions do, since drawing one of them is noise already.
    """
    random = np.random.default_rng(seed)
    by_item = np.argsort(items, kind="stable")
    _, starts, sizes = np.unique(items[by_item], return_index=True, return_counts=True)
    deviations = [float(rows.std()) + NEGLIGIBLE for rows in components]
    noises = [_share_between_items(rows[by_item], starts, sizes) for rows in components]
    maps = [
        random.standard_normal((width, DIRECTIONS), np.float32) * (START_LENGTH / width**0.5)
        for width in (rows.shape[1] for rows in components)
    ]
    means, squares = ([np.zeros_like(weights) for weights in maps] for _ in range(2))
    for step in track(range(1, STEPS + 1), "pairs", STEPS):
        drawn = random.permutation(len(starts))[:BATCH_ITEMS]
        rows = by_item[starts[drawn] + random.integers(sizes[drawn])]
        batch = [
            own[rows] / deviation + noise * random.standard_normal(own[rows].shape, np.float32)
            for own, deviation, noise in zip(components, deviations, noises, strict=True)
        ]
        _, gradients = contrastive_loss(batch, maps)
        unbiasing = (1 - SECOND_MOMENTUM**step) ** 0.5 / (1 - MOMENTUM**step)
        rate = LEARNING_RATE * (1 - step / STEPS) * unbiasing
        for weights, gradient, mean, square in zip(maps, gradients, means, squares, strict=True):
            mean += (1 - MOMENTUM) * (gradient - mean)
            square += (1 - SECOND_MOMENTUM) * (gradient**2 - square)
            weights -= rate * mean / (np.sqrt(square) + NEGLIGIBLE)
    return maps


def contrastive_loss(batch: Sequence[Matrix], maps: Sequence[Matrix]) -> tuple[float, list[Matrix]]:
    """Return the mean log loss of finding each row's partner in the batch, and its gradients.

    It is summed over the directions. The logits are the mapped rows' cosines over `TEMPERATURE`.
    """
    mapped = _mapped(batch, maps)
    lengths = [np.linalg.norm(rows, axis=1, keepdims=True) + NEGLIGIBLE for rows in mapped]
    units = [rows / length for rows, length in zip(mapped, lengths, strict=True)]
    size, loss, by_unit = len(units[0]), 0.0, [np.zeros_like(rows) for rows in units]
    for query, gallery in permutations(range(len(units)), 2):
        errors = probabilities(units[query] @ units[gallery].T / TEMPERATURE)
        loss -= float(np.log(errors.diagonal()).mean())
        errors[np.diag_indices(size)] -= 1
        errors /= size * TEMPERATURE
        by_unit[query] += errors @ units[gallery]
        by_unit[gallery] += errors.T @ units[query]
    return loss, [
        rows.T @ ((gradient - unit * np.sum(gradient * unit, axis=1, keepdims=True)) / length)
        for rows, gradient, unit, length in zip(batch, by_unit, units, lengths, strict=True)
    ]


def _share_between_items(rows: Matrix, starts: Indices, sizes: Indices) -> float:
    """Return the share of the variance of centred rows that their items' means explain."""
    between = np.sum(np.add.reduceat(rows, starts) ** 2, axis=1) @ (1 / sizes)
    return float(between / (np.sum(rows**2) + NEGLIGIBLE))


def _with_share(share: float, maps: Sequence[Matrix], components: Sequence[Matrix]) -> list[Matrix]:
    """Return the maps scaled so that each view's rows have `share` as their sum of squares."""
    sizes = [np.linalg.norm(rows) + NEGLIGIBLE for rows in _mapped(components, maps)]
    return [weights * share**0.5 / size for weights, size in zip(maps, sizes, strict=True)]


def _shortened(maps: Sequence[Matrix], components: Sequence[Matrix], dim: int) -> list[Matrix]:
    """Return the maps followed by the `dim` principal axes of all the views' rows together."""
    scatter = np.sum([rows.T @ rows for rows in _mapped(components, maps)], axis=0, dtype=float)
    axes = np.linalg.eigh(scatter).eigenvectors[:, ::-1][:, :dim]
    return [weights @ axes for weights in maps]


def _mapped(components: Sequence[Matrix], maps: Sequence[Matrix]) -> list[Matrix]:
    """Return each view's rows times its map, in the rows' own precision."""
    pairs = zip(components, maps, strict=True)
    return [rows @ weights.astype(rows.dtype, copy=False) for rows, weights in pairs]
