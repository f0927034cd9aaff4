"""Where the compiled ranking spends its time, on one thread and a sample of the queries."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np
from numba import njit

from benchmarks.ranking import generated_case
from benchmarks.timing import line
from scsl_cli.common.arrays import Indices
from scsl_cli.common.labels import Relevance
from scsl_cli.retrieval.compiled import buckets, interleaving, kernel, product
from scsl_cli.retrieval.metrics import Measurement
from scsl_cli.retrieval.ranking import ranking_of
from scsl_cli.retrieval.truth import Truth

SAMPLES, AT_A_TIME = 60, 24


def profile() -> Iterator[str]:
    case = generated_case()
    truth = Truth(case.labels, case.labels)
    for rule in ("any", "exact"):
        measurement = Measurement(Relevance(rule))
        ranking = ranking_of(case.queries, case.gallery, "cosine", truth, measurement)
        queries = ranking.distinct[:: case.count // SAMPLES]
        _seconds_by_stage(ranking.ranker, queries)  # compiles
        for stage, seconds in _seconds_by_stage(ranking.ranker, queries).items():
            each = 1e6 * seconds / len(queries) / AT_A_TIME
            yield line(f"A query, `{rule}`: {stage}", f"{each:.0f} µs", *[""] * 4)


def _seconds_by_stage(ranker: Any, queries: Indices) -> dict[str, float]:
    """Time each stage, ranking each query AT_A_TIME times, since that many share a product."""
    seconds: dict[str, float] = defaultdict(float)

    def timed(stage: str, function: Callable[..., Any], *arguments: Any) -> Any:
        started = perf_counter()
        result = function(*arguments)
        seconds[stage] += perf_counter() - started
        return result

    gallery, buffer = ranker.gallery, ranker.panels.buffer(AT_A_TIME)
    size = len(gallery.copies)
    counts = interleaving.Interleaving(*np.zeros((4, size + 2), np.int32))
    of_row, opposed, left = np.empty((3, size + 1), np.uint32)
    for query in queries:
        grades = ranker.judge.judge(np.array([query])).grades
        _, rows, relevant = kernel._divide(grades, 0, gallery)
        alike = ranker.queries[[query] * AT_A_TIME]
        timed("the product", product.multiply, alike, ranker.panels, buffer)
        for scores in buffer[:, :size]:
            spread = scores, rows.marked, interleaving.bucket_count(rows), of_row
            filled = timed("filling the buckets", _entry(buckets.spread), *spread)
            singles = rows.unmarked_singles
            if rows.is_sparse:
                counting = _entry(interleaving._count_unopposed), rows.singles, filled, counts.gap
                singles = timed("counting the items in empty buckets", *counting, opposed)
            comparing = (
                _entry(interleaving._count_untied),
                scores,
                singles,
                filled,
                counts.gap,
                left,
            )
            count = timed("comparing items with their bucket", *comparing)
            comparing_rest = (
                _entry(interleaving._count_any),
                scores,
                left[:count],
                rows,
                filled,
                counts,
            )
            timed("comparing items with their bucket", *comparing_rest)
            walk = counts, len(rows.marked), 2 * relevant > size, relevant, gallery.harmonic, None
            timed("summing the precisions", _entry(kernel._walk), *walk)
    return seconds


@cache
def _entry(inner_loop: Callable[..., Any]) -> Any:
    return njit(inner_loop, error_model="numpy")
