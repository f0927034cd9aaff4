"""What a random order of the gallery scores."""

import numpy as np

from scsl_cli.common.arrays import Indices, Matrix, Vector
from scsl_cli.common.threads import map_blocks
from scsl_cli.retrieval.metrics import CURVE, RECALL_LEVELS, Measurement
from scsl_cli.retrieval.ties import BlockScores, Expectations, QueryScores, Ties
from scsl_cli.retrieval.truth import Judge, Truth

GROUPS_AT_ONCE = 128
# Random orders for a level of recall, over all the queries. The first hit's precision varies most.
ORDERS, ORDERS_AT_RECALL_0 = 1500, 15_000


def chance_of(truth: Truth, measurement: Measurement) -> QueryScores:
    """Return each query's expected metrics under a random order of the gallery.

    Tying every score gives the exact mean, but for interpolated precision. That is a maximum, which
    luck raises, so its mean is estimated from seeded random orders.
    """
    judge = Judge.from_truth(truth, measurement)
    kinds = judge.group_of_query
    if not judge.rule.needs_labels:  # then only the number of an item's rows matters
        kinds = np.diff(judge.group_starts)[kinds]
    _, examples, of_query = np.unique(kinds, return_index=True, return_inverse=True)

    def all_tied(queries: Indices) -> tuple[BlockScores, Indices]:
        counts = judge.judge(queries).counts()
        items, hits = counts.sum(axis=1), counts[:, 1:].sum(axis=1)
        gain = counts @ np.arange(counts.shape[1])
        ties = Ties.from_histogram(items[:, None], hits[:, None], gain[:, None])
        return Expectations(ties, counts, measurement).block_scores(), hits

    blocks = np.split(examples, range(GROUPS_AT_ONCE, len(examples), GROUPS_AT_ONCE))
    parts, hits = zip(*map_blocks(all_tied, blocks), strict=True)
    tied = BlockScores.joined(parts)
    if not tied.has_relevant.any():
        raise judge.nothing_relevant()
    scores = {name: values[of_query] for name, values in tied.scores.items()}
    if not measurement.interpolated:
        return scores
    size = judge.gallery_size - truth.leave_self_out
    curves = _random_curves(np.concatenate(hits)[of_query], size)
    drawn = {CURVE: curves, "map": curves.mean(axis=1)}
    return scores | {name: drawn[name] for name in measurement.interpolated}


def _random_curves(relevant: Indices, size: int) -> Matrix:
    """Return the mean interpolated precisions of queries with so many relevant items of `size`."""
    is_scored, levels = relevant > 0, np.arange(RECALL_LEVELS)
    counts, of_query = np.unique(relevant[is_scored], return_inverse=True)
    hits = np.maximum(-(-np.outer(counts, levels) // levels[-1]), 1)
    shares = np.bincount(of_query) / len(of_query)
    orders = np.outer(shares, np.where(levels, ORDERS, ORDERS_AT_RECALL_0))
    # Levels and queries that need the same hit of as many pool their orders.
    cases, of_cell = np.unique((counts[:, None] * (size + 1) + hits).ravel(), return_inverse=True)
    drawn = np.repeat(
        np.arange(len(cases)), np.ceil(np.bincount(of_cell, orders.ravel())).astype(int)
    )
    of_how_many, needed = np.divmod(cases[drawn], size + 1)
    best = best_precisions(needed, of_how_many, size, np.random.default_rng(0))
    means = np.bincount(drawn, best) / np.bincount(drawn)
    curves = np.full((len(relevant), RECALL_LEVELS), np.nan)
    curves[is_scored] = means[of_cell].reshape(hits.shape)[of_query]
    return curves


def best_precisions(
    hits: Indices, relevant: Indices, size: int, random: np.random.Generator
) -> Vector:
    """Return the best precision from hit number `hits` on, in one random order for each entry.

    No order is listed. Against rank, the hits found are a random walk, and precision is best at a
    corner of the concave majorant of the rest of that walk. The majorant's sides are distributed
    as random pieces of it, broken off one by one and sorted by slope (Abramson and Pitman, 2011).
    There are about log(`size`) of them.
    """
    ranks = hits + random.binomial(size - relevant, random.beta(hits, relevant - hits + 1))
    items_left, hits_left = size - ranks, relevant - hits
    pieces = [np.zeros((3, 0), int)]
    while len(orders := np.flatnonzero(hits_left)):
        lengths = random.integers(items_left[orders]) + 1
        found = random.hypergeometric(hits_left[orders], (items_left - hits_left)[orders], lengths)
        pieces.append(np.stack([orders, lengths, found]))
        items_left[orders] -= lengths
        hits_left[orders] -= found

    # The best corner follows all the sides that are steeper than its own precision.
    orders, lengths, found = np.hstack(pieces)
    while True:
        corner_hits = hits + np.bincount(orders, found, len(hits))
        best = corner_hits / (ranks + np.bincount(orders, lengths, len(hits)))
        if (is_steeper := found > best[orders] * lengths).all():
            return best
        orders, lengths, found = orders[is_steeper], lengths[is_steeper], found[is_steeper]
