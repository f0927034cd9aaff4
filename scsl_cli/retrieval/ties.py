"""From a block of scores to each query's metrics, as means over all orders of tied items.

`locate_ties` reduces the rankings to `Ties`: where the relevant items stand, and what they tie
with. Every metric follows from those, and `Expectations` computes it.

The means follow McSherry and Najork (2008). A maximum has no simple mean, so interpolated precision
puts each relevant item at its expected rank instead. A median rank is the median over the orders. A
*hit* is a relevant item, and a *slot* is a position within a tie.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector
from scsl_cli.retrieval.metrics import CURVE, RECALL_LEVELS, RSUM_DEPTHS, Measurement, Metric
from scsl_cli.retrieval.truth import Judgements

LOWEST_SCORE = -1.5  # an irrelevant item with this score is below all others, and changes no metric

FEWEST_MAXIMA = 512
MOST_COUNTED = 16  # rows of one item; for more, sorting is quicker
CACHED_SCORES = 1 << 17

QueryScores = dict[str, Matrix]
"""For each metric, a value (or a curve) per query; NaN where no item is relevant."""


@dataclass(frozen=True, eq=False)
class Ties:
    """One entry for each set of equal scores that holds a relevant item; a lone item is one too.

    The entries of a query stand together, best first.
    """

    query: Indices
    ahead: Indices  # items with a better score
    found: Indices  # the relevant ones among those
    size: Indices
    hits: Indices  # relevant items in the tie
    gain: Array  # the sum of their grades

    def select(self, chosen: Array) -> "Ties":
        """Return the ties that a mask or an array of indices chooses."""
        return Ties(*(values[chosen] for values in vars(self).values()))

    @classmethod
    def from_histogram(cls, items: Array, hits: Array, gain: Array) -> "Ties":
        """Find the ties from totals for each query and each possible score, best first."""
        ahead = items.cumsum(axis=1) - items
        found = hits.cumsum(axis=1) - hits
        held = np.nonzero(hits)
        return cls(held[0], ahead[held], found[held], items[held], hits[held], gain[held])

    @classmethod
    def from_scores(cls, scores: Matrix, grades: Array) -> "Ties":
        """Find the ties by sorting each query's float32 scores, which lie within (-2, 2)."""
        count, width = scores.shape
        grade_bits = max(1, int(grades.max()).bit_length())
        keys = _sort_keys(scores, grades, grade_bits)
        keys.sort(axis=1)
        keys = keys.ravel()
        ranked_grades = keys.astype(np.uint8) & ((1 << grade_bits) - 1)
        keys >>= grade_bits

        is_edge = np.ones(len(keys) + 1, bool)  # whether a tie starts here, and one ends before
        np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
        is_edge[::width] = True
        opens, closes = is_edge[:-1], is_edge[1:]

        # Within a tie the relevant items come last, so each of these ties ends in one.
        relevant = np.flatnonzero(ranked_grades > 0)
        last_hits = np.flatnonzero(closes[relevant])
        hits = np.diff(last_hits, prepend=-1)
        ends = relevant[last_hits]
        starts = ends.copy()
        is_long = ~opens[ends]
        long_starts = np.flatnonzero(opens & ~closes)
        starts[is_long] = long_starts[np.searchsorted(long_starts, ends[is_long]) - 1]

        query = starts // width
        of_earlier_queries = np.searchsorted(relevant, np.arange(count) * width)
        found = last_hits + 1 - hits - of_earlier_queries[query]
        gain = hits
        if grade_bits > 1:
            gain = np.diff(ranked_grades[relevant].cumsum(dtype=np.int64)[last_hits], prepend=0)
        return cls(query, starts - query * width, found, ends + 1 - starts, hits, gain)


def _sort_keys(scores: Matrix, grades: Array, grade_bits: int) -> Array:
    """Return integers that rise as the score falls, with the grade in their lowest bits.

    Below 2 the top bit of a float32's exponent is clear, which leaves room for one bit of grade.
    """
    bits = scores.view(np.int32)
    signs = bits >> 31  # -1 or 0
    keys = bits & 0x7FFFFFFF
    keys ^= signs
    np.subtract(signs, keys, out=keys)
    if grade_bits > 1:
        keys = keys.astype(np.int64)
    keys <<= grade_bits
    keys |= grades
    return keys


def locate_ties(scores: Matrix, judgements: Judgements, metrics: list[Metric]) -> Ties:
    """Find the ties as far down as these metrics look, with no more sorting than that needs.

    `scores` is queries × columns, and may be changed.
    """
    scores[judgements.leaving_out()] = LOWEST_SCORE
    judge = judgements.judge
    if not judge.rule.needs_labels and judge.largest_group <= MOST_COUNTED:
        return _counted(scores, judgements)
    depth = max(1, *(metric.cut_off for metric in metrics))
    if any(metric.needs_whole_list for metric in metrics) or 4 * depth > scores.shape[1]:
        grades = judgements.by_column()
        grades[judgements.leaving_out()] = 0
        return Ties.from_scores(scores, grades)
    floors = _floors_of_leading(scores, depth)
    if not all(metric.cut_off for metric in metrics):  # the first hit, however far down
        best_relevant = np.where(judgements.by_column(), scores, LOWEST_SCORE).max(axis=1)
        floors = np.where(best_relevant > LOWEST_SCORE, np.minimum(floors, best_relevant), floors)
    return Ties.from_scores(*_from_floors_up(scores, floors, judgements))


def _floors_of_leading(scores: Matrix, depth: int) -> Vector:
    """Return for each query a score that at least `depth` items reach, and seldom many more."""
    count, size = scores.shape
    width = min(max(4 * depth, FEWEST_MAXIMA), size)
    maxima = scores[:, : size - size % width].reshape(count, -1, width).max(axis=1)
    return np.partition(maxima, -depth, axis=1)[:, -depth]


def _from_floors_up(scores: Matrix, floors: Vector, judgements: Judgements) -> tuple[Matrix, Array]:
    """Return the scores that reach each query's floor, and their grades, padded to one width."""
    queries, columns = np.divmod(np.flatnonzero(scores >= floors[:, None]), scores.shape[1])
    starts = np.searchsorted(queries, np.arange(len(scores)))
    slots = np.arange(len(queries)) - starts[queries]
    leading = np.full((len(scores), slots.max() + 1), LOWEST_SCORE, np.float32)
    leading[queries, slots] = scores[queries, columns]
    grades = np.zeros(leading.shape, np.uint8)
    is_other = columns != judgements.own_columns[queries]
    grades[queries, slots] = judgements.at(queries, columns) * is_other
    return leading, grades


def _counted(scores: Matrix, judgements: Judgements) -> Ties:
    """Find the ties under `pair`, by counting the scores above each of the few relevant ones."""
    groups = judgements.grades.argmax(axis=1)[judgements.of_query]
    starts, stops = judgements.judge.group_starts[[groups, groups + 1], None]
    columns = starts + np.arange(max(1, np.max(stops - starts)))
    relevant = np.take_along_axis(scores, np.minimum(columns, stops - 1), axis=1)
    relevant[columns >= stops] = LOWEST_SCORE

    ahead, reached = np.empty((2, *relevant.shape), np.int64)
    step = max(1, CACHED_SCORES // scores.shape[1])
    relevant = -np.sort(-relevant, axis=1)
    for start in range(0, len(scores), step):
        part = slice(start, start + step)
        ahead[part] = _count_true(scores[part, None] > relevant[part, :, None])
        reached[part] = _count_true(scores[part, None] >= relevant[part, :, None])

    hits = (relevant[:, :, None] == relevant[:, None]).sum(axis=2)
    opens_tie = np.diff(relevant, axis=1, prepend=np.inf) < 0
    is_tie = opens_tie & (relevant > LOWEST_SCORE)
    query, found = np.nonzero(is_tie)
    return Ties(query, ahead[is_tie], found, (reached - ahead)[is_tie], hits[is_tie], hits[is_tie])


def _count_true(holds: Array) -> Indices:
    """Count the true values along the last axis. Packed, it takes a fraction of `sum`'s time."""
    return np.bitwise_count(np.packbits(holds, axis=-1)).sum(axis=-1)


class BlockScores(NamedTuple):
    """The metrics of some of the queries, and whether each has any relevant item."""

    scores: QueryScores
    has_relevant: Array

    @classmethod
    def from_counts(cls, scores: QueryScores, counts: Array) -> "BlockScores":
        """Mark with NaN the queries that have no relevant item, by `counts`: queries × grades."""
        has_relevant = counts[:, 1:].sum(axis=1) > 0
        for values in scores.values():
            values[~has_relevant] = np.nan
        return cls(scores, has_relevant)

    @classmethod
    def joined(cls, parts: Iterable["BlockScores"]) -> "BlockScores":
        """Return the scores of consecutive blocks as one."""
        scores, has_relevant = zip(*parts, strict=True)
        joined = {name: np.concatenate([part[name] for part in scores]) for name in scores[0]}
        return cls(joined, np.concatenate(has_relevant))


@dataclass(frozen=True, eq=False)
class Expectations:
    """Computes the expected metrics of a block of queries from their ties.

    Attributes:
        ties: They must reach as deep as each metric looks.
        counts: Queries × grades from 0: how many rows of the gallery have each.
    """

    ties: Ties
    counts: Array
    measurement: Measurement

    def block_scores(self) -> BlockScores:
        """Return every metric of the measurement."""
        return BlockScores.from_counts(self.scores(self.measurement.per_query()), self.counts)

    def scores(self, metrics: list[Metric]) -> QueryScores:
        """Return these metrics, by name."""
        return {str(metric): self.score(metric) for metric in metrics}

    def score(self, metric: Metric) -> Matrix:
        """Return a value or a curve for each query. It means nothing where no item is relevant."""
        depth = metric.depth
        match metric.kind:
            case "map" if depth:
                return self._average_precision_at(depth)
            case "map" if self.measurement.ap == "full":
                return self._total(self.ties, _precision_sums(self.ties)) / self._relevant
            case "map":
                return self._interpolated_precisions.mean(axis=1)
            case "precision":
                return self._hits_at(depth) / depth
            case "recall":
                return self._hits_at(depth) / self._relevant
            case "ndcg":
                return self._discounted_gain(depth) / self._ideal_gain(depth)
            case "hit":
                return self._any_hit_at(depth)
            case "rsum":
                return 100 * np.sum([self._any_hit_at(depth) for depth in RSUM_DEPTHS], axis=0)
            case "mean-rank":
                first = self._first_ties
                return self._total(first, first.ahead + (first.size + 1) / (first.hits + 1))
            case "median-rank":
                first = self._first_ties
                return self._total(first, first.ahead + _median_slot_of_first_hit(first))
        assert metric.kind == CURVE
        return self._interpolated_precisions

    @cached_property
    def _relevant(self) -> Indices:
        return np.maximum(self.counts[:, 1:].sum(axis=1), 1)

    @cached_property
    def _first_ties(self) -> Ties:
        return self.ties.select(self.ties.found == 0)

    def _total(self, ties: Ties, values: Array) -> Vector:
        """Sum a value of each tie by query."""
        return np.bincount(ties.query, values, len(self.counts)).astype(float)

    def _hits_at(self, depth: int) -> Vector:
        ties, slots = _within(self.ties, depth)
        return self._total(ties, slots * ties.hits / ties.size)

    def _any_hit_at(self, depth: int) -> Vector:
        first, slots = _within(self._first_ties, depth)
        return self._total(first, 1 - _chance_of_no_hit(first, slots))

    def _average_precision_at(self, depth: int) -> Vector:
        ties, slots = _within(self.ties, depth)
        if self.measurement.divisor != "hits":
            most = depth if self.measurement.divisor == "min" else np.inf
            total = self._total(ties, _precision_sums(ties, slots))
            return total / np.minimum(self._relevant, most)
        is_cut = slots < ties.size
        whole, cut = ties.select(~is_cut), ties.select(is_cut)
        total = self._total(whole, _precision_sums(whole))
        values = total / np.maximum(self._total(whole, whole.hits), 1)
        if is_cut.any():
            values[cut.query] = _average_precision_of_cut(cut, slots[is_cut], total[cut.query])
        return values

    def _discounted_gain(self, depth: int) -> Vector:
        ties, slots = _within(self.ties, depth)
        discounts = _discount_sums(ties.ahead + slots) - _discount_sums(ties.ahead)
        return self._total(ties, ties.gain / ties.size * discounts)

    def _ideal_gain(self, depth: int) -> Vector:
        """Return the discounted gain of the best order.

        An item adds its discount once for each grade that it reaches.
        """
        reaching = self.counts[:, :0:-1].cumsum(axis=1)
        return np.maximum(_discount_sums(np.minimum(reaching, depth)).sum(axis=1), 1)

    @cached_property
    def _interpolated_precisions(self) -> Matrix:
        """The best precision at or beyond recall 0, 0.1, ..., 1.

        Along a tie precision only rises or only falls, so the best is at the first or last hit of a
        tie, or at the hit that reaches a level.
        """
        steps, best = RECALL_LEVELS - 1, np.zeros(len(self.counts) * RECALL_LEVELS)

        def offer(ties: Ties, hit: Indices | int) -> None:
            rank = ties.ahead + hit * (ties.size + 1) / (ties.hits + 1)
            level = (ties.found + hit) * steps // self._relevant[ties.query]
            np.maximum.at(best, ties.query * RECALL_LEVELS + level, (ties.found + hit) / rank)

        offer(self.ties, 1)
        long = self.ties.select(self.ties.hits > 1)
        for level in range(1, RECALL_LEVELS):
            needed = -(-level * self._relevant[long.query] // steps)
            offer(long, np.clip(needed - long.found, 1, long.hits))
        from_the_end = best.reshape(-1, RECALL_LEVELS)[:, ::-1]
        return np.maximum.accumulate(from_the_end, axis=1)[:, ::-1]


def _within(ties: Ties, depth: int) -> tuple[Ties, Indices]:
    """Return the ties that start among the first `depth` items, and their slots among those."""
    ties = ties.select(ties.ahead < depth)
    return ties, np.minimum(depth - ties.ahead, ties.size)


def _precision_sums(ties: Ties, slots: Indices | None = None) -> Vector:
    """Return the expected sum of the precisions at the hits in each tie's first `slots`."""
    sums = (ties.found + 1) / (ties.ahead + 1)
    is_long = np.flatnonzero(ties.size > 1)
    long = ties.select(is_long)
    alone, per_companion = _slot_sums(long, long.size if slots is None else slots[is_long])
    companions = (long.hits - 1) / (long.size - 1)
    sums[is_long] = long.hits / long.size * (alone + companions * per_companion)
    return sums


def _slot_sums(ties: Ties, slots: Indices) -> tuple[Vector, Vector]:
    """Return the sums of (found + 1) / r and of s / r, over the slots s = 0, 1, ... of rank r."""
    reciprocals = _harmonic(ties.ahead + slots) - _harmonic(ties.ahead)
    return (ties.found + 1) * reciprocals, slots - (ties.ahead + 1) * reciprocals


def _average_precision_of_cut(ties: Ties, slots: Indices, sum_ahead: Vector) -> Vector:
    """Return the expected AP@K of queries whose rank K falls inside a tie.

    The divisor is then random too: the number of hits that get in is hypergeometric.
    """
    drawn = np.arange(np.minimum(slots, ties.hits).max() + 1)[:, None]
    log_ways = _log_choose(ties.hits, drawn) + _log_choose(ties.size - ties.hits, slots - drawn)
    ways = np.exp(log_ways - log_ways.max(axis=0))
    alone, per_companion = _slot_sums(ties, slots)
    companions = (drawn - 1) / np.maximum(slots - 1, 1)
    sums = sum_ahead + drawn / slots * (alone + companions * per_companion)
    return np.average(sums / np.maximum(ties.found + drawn, 1), axis=0, weights=ways)


def _chance_of_no_hit(ties: Ties, slots: Indices) -> Vector:
    """Return the probability that a tie's first `slots` hold no relevant item."""
    return np.exp(_log_choose(ties.size - ties.hits, slots) - _log_choose(ties.size, slots))


def _median_slot_of_first_hit(ties: Ties) -> Vector:
    """Return the median slot, from 1, of each tie's first hit, by bisection.

    Where exactly half the orders have a hit by some slot, it is half a slot further.
    """
    rounding = 1e-8
    too_few, enough = np.zeros_like(ties.size), ties.size
    while (enough - too_few > 1).any():
        middle = (too_few + enough) // 2
        is_enough = _chance_of_no_hit(ties, middle) < 0.5 + rounding
        too_few, enough = np.where(is_enough, too_few, middle), np.where(is_enough, middle, enough)
    return enough + 0.5 * (_chance_of_no_hit(ties, enough) > 0.5 - rounding)


def _log_choose(total: Array, chosen: Array) -> Array:
    """Return the log of the binomial coefficient, or minus infinity where that is 0."""
    from scipy.special import gammaln

    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)


def _harmonic(ranks: Indices) -> Array:
    """Return 1 + 1/2 + ... + 1/rank for each rank."""
    return _partial_sums(int(ranks.max(initial=0)).bit_length())[0][ranks]


def _discount_sums(ranks: Indices) -> Array:
    """Return the sum of 1 / log₂(1 + r) for r up to each rank."""
    return _partial_sums(int(ranks.max(initial=0)).bit_length())[1][ranks]


@cache
def _partial_sums(bits: int) -> Matrix:
    ranks = np.arange(1, 1 << bits)
    terms = np.array([1 / ranks, 1 / np.log2(1 + ranks)])
    return np.pad(terms.cumsum(axis=1), ((0, 0), (1, 0)))
