"""What rows, datasets, directions, metrics and parameters are called."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import row_label, value_text
from scsl_cli.config.presentation import DisplayName
from scsl_cli.report.text import Phrase, Words, joined, listed, phrase, with_math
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


def is_of_pairs(run: Results) -> bool:
    return not Relevance.parse(run.relevance).needs_labels


def shown_metrics(run: Results) -> list[str]:
    """MAP leads under a rule on labels. For pairs it is shown only if the config lists it."""
    if not is_of_pairs(run):
        return run.measured
    implied = [metric for metric in run.measured if metric not in ("map", *run.metrics)]
    return [metric for metric in run.metrics if metric in run.measured] + implied


def scalars(metrics: Iterable[str]) -> list[str]:
    return [metric for metric in metrics if Metric.parse(metric).is_scalar]


def directions_of(run: Results, metric: str) -> list[str]:
    """With the average. Chance lacks the metrics that need codes."""
    sources = [run.chance_metrics.get(metric, {}), *(row.values(metric) for row in run.finished)]
    return list(next(filter(None, sources), ()))


def single_directions(run: Results, metric: str = "map") -> list[str]:
    return [direction for direction in directions_of(run, metric) if direction != AVERAGE]


def conditions_of(runs: Sequence[Results]) -> list[str]:
    return list(dict.fromkeys(key for run in runs for key in run.conditions))


def variant_keys(runs: Sequence[Results]) -> list[str]:
    rows = [row for run in runs for row in run.results]
    return list(dict.fromkeys(key for row in rows for key in row.variant or {}))


def only(row: Row, keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in (row.variant or {}).items() if key in keys}


def apart_from(row: Row, keys: Collection[str | None]) -> dict[str, Any]:
    return {key: value for key, value in (row.variant or {}).items() if key not in keys}


def values_of(rows: Iterable[Row], key: str) -> list[Any]:
    """A variant's different values: numbers rising, and anything else as the config lists it."""
    found = [row.variant[key] for row in rows if row.variant and key in row.variant]
    values = list({value_text(value): value for value in found}.values())
    are_numbers = all(isinstance(value, int | float) for value in values)
    return sorted(values) if are_numbers else values


def capped_values(row: Row) -> dict[str, int]:
    """What was used in place of a variant's value, where the data allows no more."""
    capped = {}
    for key, asked in (row.variant or {}).items():
        used = row.params.get(key)
        if key == BITS and used is None:  # the codes of a real-valued method
            used = row.params.get("dim")
        if isinstance(asked, int) and isinstance(used, int) and used < asked:
            capped[key] = used
    return capped
