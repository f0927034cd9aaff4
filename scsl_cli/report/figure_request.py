"""What a config asks for under `figures`, and what follows when a report cannot draw it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.config.presentation import FigureSettings
from scsl_cli.config.rows import matches, split_label
from scsl_cli.experiments.runner import Run
from scsl_cli.results.schema import Row

_NEEDS = {
    "variants": "a row that is run at several values of an {each: [...]}",
    "precision-recall": "a rule of relevance on labels",
    "precision-scope": "a rule of relevance on labels",
    "per-label": "a rule of relevance on labels",
    "recall-at-k": "evaluation.relevance: pair",
    "radius-curve": "a row of hash codes",
    "examples": "a dataset with pictures",
    "sweep": "a row of scsl, or an earlier scsl sweep of the table's rows",
    "objective": "a method that records its objective",
    "label-correlation": "a row of scsl",
    "times": "each row to be fitted alone, which --run never does",
    "t-sne": "a row that has finished",
}
_USE_TOP_N = {"precision-scope", "recall-at-k"}


@dataclass(frozen=True)
class FigureRequest:
    """The `figures` block of one run.

    Attributes:
        is_partial: Whether the run is less than, or other than, the config that the block was
            written for: options changed its rows, data or scoring, or a row failed.
        overridden: The keys of the block that --set gives, and so were written for this very run.
    """

    settings: FigureSettings
    is_partial: bool = False
    overridden: Collection[str] = ()

    @classmethod
    def from_run(cls, run: Run, ours: str | None) -> Self:
        request = run.job.request
        settings = run.job.config.figures.model_copy(update={"ours": ours})
        if not run.store.may_fit:  # what --run lacks, it cannot make
            return cls(settings, is_partial=True)
        is_partial = (
            bool(request.methods or request.data or request.synthetic)
            or any(change.path[0] not in ("figures", "table") for change in request.overrides)
            or any(row.error for row in run.results.results)
        )
        overridden = [key for key in settings.model_fields_set if request.sets("figures", key)]
        return cls(settings, is_partial, overridden)

    @property
    def names_kinds(self) -> bool:
        """Whether `draw` is given. Each kind that it names is then drawn in full, or refused."""
        return "draw" in self.settings.model_fields_set

    def ours_among(self, rows: Sequence[Row]) -> list[Row]:
        """Return the rows that `ours` names, which may be some of one row's variants."""
        name, spelt = split_label(self.settings.ours or "")
        named = [row for row in rows if row.name.lower() == name.lower()]
        return [row for row in named if matches(row.variant or {}, spelt)]

    def refuse(self, key: str, problem: str, remedy: str) -> None:
        """Refuse a key that cannot be obeyed. If it was written for a fuller run, only say so."""
        if self.is_partial and key not in self.overridden:
            note(f"figures.{key}: {problem}. This report goes without.")
        else:
            raise InputError(f"figures.{key}: {problem}. {remedy}")

    def require_drawn(self, drawn: Collection[str]) -> None:
        """Refuse the kinds of figure that `draw` names, and that are not among those drawn."""
        if self.names_kinds and (missing := [k for k in self.settings.draw if k not in drawn]):
            needs = "; ".join(f"{kind} needs {_NEEDS[kind]}" for kind in missing)
            self.refuse("draw", needs, "List only what this run can draw.")
        if self.settings.top_n and _USE_TOP_N.isdisjoint(drawn):
            note("figures.top_n has no effect, as draw has neither precision-scope nor recall-at-k")
