"""What rows, datasets, directions, metrics and parameters are called."""

from collections.abc import Mapping, Sequence
from typing import Any

from scsl_cli.common.settings import row_label, value_text
from scsl_cli.config.presentation import DisplayName
from scsl_cli.report.phrase import Phrase, Words, joined, listed, phrase, with_math
from scsl_cli.results.schema import AVERAGE, Results, Row
from scsl_cli.retrieval.metrics import Metric

BITS = "bits"
GENERATED = " (generated data)"


class Names:
    """The config's `table.names` come first, then the spelling of the methods' own papers."""

    def __init__(self, runs: Sequence[Results], given: Mapping[str, DisplayName]) -> None:
        self.given = {key.lower(): name for key, name in given.items()}
        rows = [row for run in runs for row in run.results if row.title]
        self.titles = {row.name: _title(row) for row in rows}

    def of(self, typed: str, usual: str | None = None) -> Phrase:
        if name := self.given.get(typed.lower()):
            return displayed(name, typed)
        return Phrase(typed, (usual or typed,))

    def row(self, name: str, variant: Mapping[str, Any] | None = None) -> Phrase:
        label, title = row_label(name, variant), self.titles.get(name)
        if not variant or label.lower() in self.given:
            return self.of(label, title)
        spelt = phrase(self.of(name, title), " (", self.settings(variant), ")")
        return Phrase(label, spelt.parts)

    def parameter(self, key: str) -> Phrase:
        return self.of(key, key.replace("_", " "))

    def settings(self, values: Mapping[str, Any]) -> Phrase:
        return joined(", ", (self._setting(key, value) for key, value in values.items()))

    def direction(self, direction: str, metric: str = "") -> Phrase:
        if direction == AVERAGE and metric == "rsum":
            return self.word("sum")
        if direction == AVERAGE:
            return self.word(AVERAGE)
        return self.of(direction, direction.replace("->", " → "))

    def word(self, word: str) -> Phrase:
        """One of the tables' own, such as method or chance."""
        return self.of(word, word[:1].upper() + word[1:])

    def dataset(self, run: Results) -> Phrase:
        return self.of(run.dataset.name)

    def subject(self, runs: Sequence[Results]) -> Words:
        """The datasets. It always says which are generated."""
        if all(run.dataset.generated for run in runs):
            return phrase(listed(map(self.dataset, runs)), GENERATED)
        marks = [GENERATED if run.dataset.generated else "" for run in runs]
        return listed(map(phrase, map(self.dataset, runs), marks))

    def _setting(self, key: str, value: Any) -> Phrase:
        if key == BITS:
            return phrase(f"{value_text(value)} bits")
        return phrase(self.parameter(key), " = ", value_text(value))


def displayed(name: DisplayName, typed: str) -> Phrase:
    return with_math(typed, name.math) if name.math else Phrase(typed, (name.text or typed,))


def metric_title(metric: str, runs: Sequence[Results]) -> str:
    variants = {run.ap for run in runs}
    if metric == "map" and len(variants) == 1 and variants != {"full"}:
        return f"{variants.pop()} interpolated MAP"
    return Metric.parse(metric).title


def scored_on(run: Results) -> str:
    if run.sweep is None or run.sweep.on == "test":
        return "the test split"
    if run.tuning and "cross-validation" not in run.tuning:
        return run.tuning
    return f"{run.folds} cross-validation folds"


def _title(row: Row) -> str:
    how = row.params.get("binarize")
    return f"{row.title}-{'ITQ' if how == 'itq' else how}" if how else str(row.title)
