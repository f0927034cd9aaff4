"""The names of the metrics, and the settings that they are measured under."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import Relevance

if TYPE_CHECKING:
    from scsl_cli.common.arrays import Matrix

CURVE = "pr-curve"
RADIUS_CURVE = "radius-curve"
PER_LABEL = "per-label"
RSUM_DEPTHS = (1, 5, 10)
RECALL_LEVELS = 11

ApVariant = Literal["full", "11-point"]
Divisor = Literal["hits", "min", "relevant"]

# Each metric as it is typed, with its title. K is a number of items, and R a Hamming radius.
_TITLES = {
    "map": "MAP",
    "map@K": "MAP@{}",
    "precision@K": "P@{}",
    "recall@K": "Recall@{}",
    "ndcg@K": "NDCG@{}",
    "hit@K": "R@{}",
    "median-rank": "Median rank",
    "mean-rank": "Mean rank",
    "rsum": "rSum",
    "radius-precision@R": "Precision within radius {}",
    "radius-recall@R": "Recall within radius {}",
    "radius-empty@R": "Empty within radius {}",
    CURVE: "Precision against recall",
    RADIUS_CURVE: "Precision against recall by radius",
    PER_LABEL: "MAP by label",
}
_SPELLINGS = {
    "p": "precision",
    "pr": CURVE,
    "precision-recall": CURVE,
    "per-label-map": PER_LABEL,
}


@dataclass(frozen=True)
class Metric:
    """A metric of a ranking, such as map@50.

    `depth` is the number after the @: a count of items, or a Hamming radius.
    """

    kind: str
    depth: int = 0

    @classmethod
    def parse(cls, text: str) -> Metric:
        """Read a metric as a config or a flag spells it."""
        kind, at, number = text.strip().lower().replace("_", "-").partition("@")
        if kind == "r" and at:
            raise InputError(
                f"{text} has two meanings. Write hit@{number} for the R@K of papers on images and "
                f"captions, or recall@{number} for the share of the relevant items that is found."
            )
        kind = _SPELLINGS.get(kind, kind)
        if not at and kind in _TITLES:
            return cls(kind)
        if f"{kind}@K" in _TITLES and re.fullmatch(r"[1-9]\d{0,8}", number):
            return cls(kind, int(number))
        if f"{kind}@R" in _TITLES and re.fullmatch(r"\d{1,9}", number):
            return cls(kind, int(number))
        raise InputError(
            f"{text} is not a metric. Choose from: {', '.join(_TITLES)} (K from 1, R from 0)."
        )

    def __str__(self) -> str:
        return self.kind if self._form == self.kind else f"{self.kind}@{self.depth}"

    @property
    def _form(self) -> str:
        if f"{self.kind}@R" in _TITLES:
            return f"{self.kind}@R"
        return f"{self.kind}@K" if self.depth else self.kind

    @property
    def title(self) -> str:
        """The metric's name as papers spell it."""
        return _TITLES[self._form].format(self.depth)

    @property
    def cites(self) -> tuple[str, ...]:
        """The keys of its sources in the `references.bib` beside this file."""
        if self.needs_codes:
            return ("weiss2008spectral",)
        if self.kind in ("hit", "median-rank", "mean-rank", "rsum"):
            return ("hodosh2013framing",)
        if self.kind == "ndcg":
            return ("jarvelin2002cumulated", "mcsherry2008computing")
        return ("manning2008introduction", "mcsherry2008computing")

    @property
    def needs_codes(self) -> bool:
        """Whether it exists only for rows that are ranked by Hamming distance."""
        return self.kind.startswith("radius-")

    @property
    def needs_whole_list(self) -> bool:
        return self._form in ("map", CURVE, PER_LABEL)

    @property
    def cut_off(self) -> int:
        """How many of the leading items settle it, or 0 if no fixed number does."""
        if self.kind == "rsum":
            return max(RSUM_DEPTHS)
        return 0 if self.needs_codes else self.depth

    @property
    def is_scalar(self) -> bool:
        return self.kind not in (CURVE, RADIUS_CURVE, PER_LABEL)

    @property
    def lower_is_better(self) -> bool:
        return self.kind in ("median-rank", "mean-rank", "radius-empty")

    @property
    def is_mean(self) -> bool:
        """Whether `over_queries` is the plain mean, which paired tests need."""
        return self.kind not in ("median-rank", RADIUS_CURVE)

    def scaled(self, factor: float) -> Metric:
        """Return the like metric for a gallery of `factor` times the size. Only a K changes."""
        if not self._form.endswith("@K"):
            return self
        return replace(self, depth=max(1, round(self.depth * factor)))

    def over_queries(self, scores: Matrix) -> Any:
        """Return one direction's figure from its queries' scores: a number, or a curve's list."""
        if self.kind == "median-rank":
            return float(np.floor(np.nanmedian(scores)))
        if self.kind == RADIUS_CURVE:
            return _pooled_curve(scores)
        return np.nanmean(scores, axis=0).tolist()

    def over_directions(self, figures: Sequence[Any]) -> Any:
        """Return the figure that stands under `average`: the mean or, for rSum, the sum."""
        if self.kind == "rsum":
            return np.sum(figures, axis=0).tolist()
        return np.mean(figures, axis=0).tolist()


def _pooled_curve(counts: Matrix) -> list[list[float]]:
    """Return [recall, precision] at each radius from 0, from counts pooled over the queries.

    A query's row holds its items within each radius, and then its hits. A radius that holds no item
    has recall 0, and takes the precision of the first that holds one.
    """
    items, hits = np.split(np.nansum(counts, axis=0, dtype=float), 2)
    radii = np.maximum(np.arange(len(items)), np.argmax(items > 0))
    return np.column_stack([hits / hits[-1], hits[radii] / items[radii]]).tolist()


@dataclass(frozen=True)
class Measurement:
    """What to measure. MAP is added to `metrics`, unless `with_map` spares the full ranking.

    `rankings` says how many of one size are to come, as in tuning. Many repay the compiler.
    """

    relevance: Relevance = field(default_factory=Relevance)
    metrics: tuple[Metric, ...] = ()
    ap: ApVariant = "full"
    divisor: Divisor = "hits"
    with_map: bool = True
    rankings: int = 1

    def per_query(self, of_codes: bool = False) -> list[Metric]:
        """Return the metrics that each query gets a score for."""
        metrics = [Metric("map")] if self.with_map or not self.metrics else []
        for metric in self.metrics:
            if metric.needs_codes and not of_codes:
                continue
            metrics.append(Metric("map") if metric.kind == PER_LABEL else metric)
            if metric.kind == "radius-precision":  # it counts an empty ball as 0
                metrics.append(Metric("radius-empty", metric.depth))
        return list(dict.fromkeys(metrics))

    @property
    def is_graded(self) -> bool:
        """Whether some metric asks how relevant an item is."""
        return any(metric.kind == "ndcg" for metric in self.metrics)

    @property
    def interpolated(self) -> list[str]:
        """The measured metrics that rest on interpolated precision."""
        names = [CURVE] if self.ap == "full" else ["map", CURVE]
        return [name for name in names if Metric(name) in self.per_query()]

    @property
    def main_metric(self) -> str:
        """The metric that tuning and sweeps go by: the first scalar one listed."""
        return next((str(metric) for metric in self.metrics if metric.is_scalar), "map")
