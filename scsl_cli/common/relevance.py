"""When a gallery item counts as relevant to a query."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scsl_cli.common.arrays import Array, Labels, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import label_counts

# Each takes the counts of shared, query and gallery labels, and the rule's threshold.
_Test = Callable[[Matrix, Matrix, Matrix, float], Array]
_RULES: dict[str, tuple[_Test, str]] = {
    "any": (lambda shared, q, g, t: shared >= 1, "a shared label"),
    "exact": (lambda shared, q, g, t: (shared == q) & (shared == g), "the same label set"),
    "contains": (lambda shared, q, g, t: shared == q, "all the query's labels"),
    "shared": (lambda shared, q, g, t: shared >= t, "at least {:g} shared labels"),
    "jaccard": (
        lambda shared, q, g, t: shared >= t * (q + g - shared).astype(float) - 1e-9,
        "a Jaccard index of at least {:g}",
    ),
}


@dataclass(frozen=True)
class Relevance:
    kind: str = "any"
    threshold: float = 0

    @classmethod
    def parse(cls, rule: object) -> "Relevance":
        """From `any`, `exact`, `contains`, `{shared: 2}`, `{jaccard: 0.5}` or `shared:2`."""
        if isinstance(rule, Relevance):
            return rule
        text = " ".join(f"{k}:{v}" for k, v in rule.items()) if isinstance(rule, Mapping) else rule
        text = str(text).strip("{} ").lower()
        if text in ("any", "exact", "contains"):
            return cls(text)
        if shared := re.fullmatch(r"shared[:= ]+([1-9]\d*)", text):
            return cls("shared", int(shared[1]))
        jaccard = re.fullmatch(r"jaccard[:= ]+(\d*\.?\d+(?:e-\d+)?)", text)
        if jaccard and 0 < float(jaccard[1]) <= 1:
            return cls("jaccard", float(jaccard[1]))
        raise InputError(
            f"{rule} is not a relevance rule. Choose any, exact, contains, {{shared: N}} "
            "with N from 1, or {jaccard: J} with J above 0 and at most 1."
        )

    def as_written(self) -> str | dict[str, float]:
        return {self.kind: self.threshold} if self.threshold else self.kind

    def __str__(self) -> str:
        return f"{self.kind} {self.threshold:g}" if self.threshold else self.kind

    @property
    def meaning(self) -> str:
        return _RULES[self.kind][1].format(self.threshold)

    def holds(self, queries: Labels, gallery: Labels) -> NDArray[np.bool_]:
        """Queries × gallery. Items that share no label are never relevant."""
        return self._holds(*label_counts(queries, gallery))

    def grades(self, queries: Labels, gallery: Labels) -> NDArray[np.uint8]:
        """The Jaccard index in whole percents (at least 1) where the rule holds, else 0."""
        shared, in_query, in_gallery = label_counts(queries, gallery)
        percents = np.floor(100 * shared / np.maximum(in_query + in_gallery - shared, 1) + 0.5)
        return np.maximum(percents, 1).astype(np.uint8) * self._holds(shared, in_query, in_gallery)

    def _holds(self, shared: Matrix, in_query: Matrix, in_gallery: Matrix) -> NDArray[np.bool_]:
        return (shared > 0) & _RULES[self.kind][0](shared, in_query, in_gallery, self.threshold)
