"""The best items themselves, for search, examples and exports."""

from collections.abc import Iterator

import numpy as np

from scsl_cli.common.arrays import Indices, Vector, row_blocks
from scsl_cli.retrieval.product import Panels, multiply
from scsl_cli.retrieval.similarity import Scorer


def best_items(
    scorer: Scorer, depth: int, left_out: Indices | None = None
) -> Iterator[tuple[Indices, Vector]]:
    """For each query, its `depth` best items and their similarities. Ties keep gallery order.

    `left_out[q]` is an item that query q must not retrieve: itself.
    """
    size, panels = len(scorer.gallery), Panels.of(scorer.gallery, scorer.gallery_scale)
    depth = min(depth, size - (left_out is not None))
    for block in row_blocks(len(scorer.queries), size):
        queries = scorer.queries[block]
        multiply(queries, panels, room := panels.room(len(queries)))
        similarities = room[: len(queries), :size] * scorer.query_scale[block, None]
        if left_out is not None:
            similarities[np.arange(len(similarities)), left_out[block]] = -np.inf
        for row in similarities:
            leading = np.flatnonzero(row >= np.partition(row, -depth)[-depth])
            items = leading[np.argsort(-row[leading], kind="stable")[:depth]]
            yield items, row[items]
