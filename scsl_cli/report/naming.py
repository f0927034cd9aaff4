"""What rows, datasets, directions, metrics and parameters are called."""

from collections.abc import Mapping, Sequence
from typing import Any

from scsl_cli.common.settings import row_label, value_text
from scsl_cli.config.presentation import DisplayName
from scsl_cli.config.rows import Tuning
from scsl_cli.report.reading import BITS
from scsl_cli.report.text import Phrase, Words, joined, listed, phrase, printed, with_math
from scsl_cli.results.schema import AVERAGE, Results, Row
from scsl_cli.retrieval.metrics import Metric


class Names:
    """Spells names for print: as `table.names` gives them, or else as the methods' papers do.

    With `in_terminal`, rows have those names in the terminal too.
    """

    def __init__(
        self, runs: Sequence[Results], given: Mapping[str, DisplayName], in_terminal: bool = False
    ) -> None:
        self.in_terminal = in_terminal
        self.given = {key.lower(): name for key, name in given.items()}
        rows = [row for run in runs for row in run.results if row.title]
        self.titles = {row.name: _method_title(row) for row in rows}

    def spell(self, typed: str, default: str | None = None) -> Phrase:
        """Return a name that prints as `table.names` gives it, or else as `default` or as typed."""
        if name := self.given.get(typed.lower()):
            return display_phrase(name, typed)
        return Phrase(typed, (default or typed,))

    def row(self, name: str, variant: Mapping[str, Any] | None = None) -> Phrase:
        """Return a row's name: typed as `cmfh@bits=16`, and printed as "CMFH (16 bits)"."""
        label, title = row_label(name, variant), self.titles.get(name)
        if not variant or label.lower() in self.given:
            spelt = self.spell(label, title)
        else:
            spelt = phrase(self.spell(name, title), " (", self.settings(variant), ")")
        return Phrase(printed(spelt) if self.in_terminal else label, spelt.parts)

    def labelled(self, label: str, run: Results) -> Phrase:
        """Return the name of the row of a run that has this label."""
        return next(self.row(row.name, row.variant) for row in run.results if row.label == label)

    def rows(self, rows: Sequence[Row], run: Results) -> list[Phrase]:
        """Name some of a run's rows, with a row's bare name where all its variants are there."""
        labels = {row.label for row in rows}
        partly = {row.name for row in run.finished if row.label not in labels}
        named = (self.row(row.name, row.variant if row.name in partly else None) for row in rows)
        return list(dict.fromkeys(named))

    def parameter(self, key: str) -> Phrase:
        return self.spell(key, key.replace("_", " "))

    def settings(self, values: Mapping[str, Any]) -> Phrase:
        """Return parameters with their values, as in "16 bits, alpha = 0"."""
        return joined(", ", (self._setting(key, value) for key, value in values.items()))

    def direction(self, direction: str, metric: str = "") -> Phrase:
        if direction == AVERAGE:
            return self.word("sum" if metric == "rsum" else AVERAGE)
        return self.spell(direction, direction.replace("->", " → "))

    def word(self, word: str) -> Phrase:
        """Return one of the tables' own words, such as method or chance, capitalised for print."""
        return self.spell(word, word[:1].upper() + word[1:])

    def dataset(self, run: Results) -> Phrase:
        return self.spell(run.dataset.name)

    def datasets(self, runs: Sequence[Results]) -> Words:
        """List the runs' datasets for a title, and say which of them are generated or leak."""
        if all(run.dataset.generated and not run.dataset.leaks for run in runs):
            return phrase(listed(map(self.dataset, runs)), data_mark(runs))
        return listed(phrase(self.dataset(run), data_mark([run])) for run in runs)

    def _setting(self, key: str, value: Any) -> Phrase:
        if key == BITS:
            return phrase(f"{value_text(value)} bits")
        return phrase(self.parameter(key), " = ", value_text(value))


def data_warnings(runs: Sequence[Results]) -> str:
    """Say why the runs' figures are no fair measurement: generated data, or a leak. Or nothing."""
    warnings = ["generated data"] if any(run.dataset.generated for run in runs) else []
    if leaks := dict.fromkeys(kind for run in runs for kind in run.dataset.leaks or ()):
        warnings.append(f"leak allowed: {', '.join(leaks)}")
    return "; ".join(warnings)


def data_mark(runs: Sequence[Results]) -> str:
    """Return the runs' `data_warnings` as they follow a name or a caption, in brackets."""
    return f" ({warnings})" if (warnings := data_warnings(runs)) else ""


def _method_title(row: Row) -> str:
    how = row.params.get("binarize") or row.params.get("hubness")
    return f"{row.title}-{'ITQ' if how == 'itq' else how}" if how else str(row.title)


def display_phrase(name: DisplayName, typed: str) -> Phrase:
    """Return a phrase that is typed as `typed`, and prints as a name from the config."""
    return with_math(typed, name.math) if name.math else Phrase(typed, (name.text or typed,))


def metric_title(metric: str, runs: Sequence[Results]) -> str:
    """Return a metric's name in print. MAP names its interpolation, if the runs share one."""
    variants = {run.ap for run in runs}
    if metric == "map" and len(variants) == 1 and variants != {"full"}:
        return f"{variants.pop()} interpolated MAP"
    return Metric.parse(metric).title


def scored_on(run: Results) -> str:
    """Name the items on which a run was scored: the test split, folds or a held-out share."""
    if run.sweep is None or run.sweep.on == "test":
        return "the test split"
    # `folds` is also set where a held-out share is used.
    uses_folds = run.tuning == Tuning.model_validate({"folds": run.folds}).description
    return f"{run.folds} cross-validation folds" if uses_folds else str(run.tuning)
