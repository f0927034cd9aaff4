"""Methods whose unset parameters follow the data, by a search on held-out training items."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from math import inf
from typing import Any, ClassVar, NamedTuple

import numpy as np

from scsl_cli.common.arrays import Labels, Matrix
from scsl_cli.common.errors import InputError, describe
from scsl_cli.methods.base import Items, Method, Role
from scsl_cli.methods.choice import Choice, Point, climb, open_choices
from scsl_cli.methods.held_out import Effort, HeldOut, Sample, held_out_folds, mean_map, usable_rule
from scsl_cli.methods.parameters import choices_of, combinations, estimator
from scsl_cli.numerics.preprocessing import Preprocessing, preprocessed
from scsl_cli.numerics.scales import Scales
from scsl_cli.numerics.steps import Mapped
from scsl_cli.numerics.training import Origin, TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.truth import Truth

THOROUGH_HELD_OUT = 1500
HARMFUL = 0.02  # of MAP


class Search(NamedTuple):
    """What a search found.

    Attributes:
        values: The best values of the open parameters, or their starts if there is no score.
        score: Their held-out MAP. It is None if the items are too few, or every candidate failed.
        failure: Why the first candidate failed, if they all did.
    """

    values: Point
    score: float | None
    failure: str | None = None


@estimator
class AdaptiveMethod(Method):
    """A method that chooses the parameters that are left unset, and refuses a drowned view.

    Held-out items are scored by the labels that the fit is given. So where those are wrong or few,
    even an unsupervised method may choose other values.
    """

    effort: ClassVar[Effort] = Effort()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name, with None for those that a fit chooses."""
        params = super().get_params(deep)
        return params | dict.fromkeys(params.keys() & self._open_choices().keys())

    def _settle_parameters(self, data: TrainingSet) -> None:
        # l2 and pca would hide a huge column, after it has done its harm.
        origin = data.origin or [(view, ()) for view in data.views]
        # In a fold of tuning, a drowned candidate simply loses.
        huge = [] if data.is_fold else [_huge_columns(*pair) for pair in origin]
        if not (any(huge) or self._open_choices()):
            return
        chosen, score, failure = self._search(data)
        if any(huge) and (score is None or self._score_if_tamed(data, origin) > score + HARMFUL):
            name, columns = next(p for p in zip(self.view_names_, huge, strict=True) if p[1])
            raise InputError(
                f"column {columns[0] + 1} of view {name} has a far larger scale than most, and "
                "drowns them. Put standardize first in preprocess, or leave that column out."
            )
        if failure and (searched := self._searched_choices()):
            self._candidate(chosen).learn(data)  # a fault of all the rows is no fault of the search
            keys = [name for name, choice in searched.items() if choice.is_main] or list(searched)
            raise InputError(
                f"no value of {', '.join(searched)} could be scored on held-out training items "
                f"({failure.rstrip('.')}). Give {' and '.join(keys)}, and no search is made."
            )
        self.effective_params_ |= chosen

    def _score_if_tamed(self, data: TrainingSet, origin: Origin) -> float:
        """Return the best held-out MAP when every huge column is shrunk before preprocessing."""

        def tamed() -> TrainingSet:
            views = [preprocessed(Scales.from_view(view).tamed(), steps) for view, steps in origin]
            return data.with_views(views)

        return self._search(data.shared("tamed", (), tamed)).score or 0

    def _open_choices(self) -> dict[str, Choice]:
        return open_choices(choices_of(type(self)), vars(self))

    def _searched_choices(self) -> dict[str, Choice]:
        """Return the open parameters that have an effect."""
        idle = self.idle_parameters()
        return {name: c for name, c in self._open_choices().items() if name not in idle}

    def _search(self, data: TrainingSet) -> Search:
        """Search for the values of the open parameters that have the best held-out MAP."""
        choices = self._searched_choices()
        fixed = {name: choice.fixed for name, choice in self._open_choices().items()}
        scales = list(map(Scales.from_view, data.views))
        starts = combinations({name: choice.starts(scales) for name, choice in choices.items()})
        effort, orders = self.effort, [choices]
        if sum(view.width for view in data.views) <= effort.thorough_up_to:
            effort = replace(effort, held_out=THOROUGH_HELD_OUT)
            orders.append(dict(reversed(choices.items())))
        if any(view.is_large_and_sparse for view in data.views):  # each ridge is a whole new solve
            effort = replace(effort, held_out=1, patience=0)
        key = effort.items, effort.held_out
        paired = data.paired()
        folds = data.shared("held out", key, lambda: held_out_folds(paired, effort))
        if not folds:
            return Search(fixed | starts[len(starts) // 2], None)
        scores: dict[str, float] = {}
        failures: list[str] = []

        def score(point: Point) -> float:
            if repr(point) not in scores:
                try:
                    found = self._held_out_score(fixed | point, folds, paired.labels)
                except (ValueError, ArithmeticError) as error:
                    found = -inf
                    failures.append(describe(error))
                scores[repr(point)] = found
            return scores[repr(point)]

        start = max(starts, key=score)
        best = max((climb(start, order, score, effort.patience) for order in orders), key=score)
        if score(best) == -inf:
            return Search(fixed | best, None, failures[0])
        return Search(fixed | best, score(best))

    def _held_out_score(self, point: Point, folds: Sequence[HeldOut], labels: Labels) -> float:
        """Return the mean MAP over the folds with these values."""
        scores = []
        for fold in folds:
            model = self._candidate(point)
            model.chains_ = [view.steps for view in model.learn(fold.training)]
            scores.append(model._fold_map(fold, labels))
        return float(np.mean(scores))

    def _fold_map(self, fold: HeldOut, labels: Labels) -> float:
        """Return the MAP of a fold's held-out items, against a gallery like the run's."""
        goal, own = fold.training.goal, labels[fold.queries.rows]
        rule = usable_rule(goal.relevance, own)
        queries = self._embedded(fold.queries, "query")
        if not (rule.needs_labels and (goal.searches_training or self.database_mode == "learnt")):
            gallery = self._embedded(fold.queries, "gallery") if self.needs_role else queries
            return mean_map(queries, gallery, self.similarity, Truth(own, own), rule)
        if self.database_mode in ("fused", "learnt"):
            views = dict(zip(self.view_names_, fold.gallery.views, strict=True))
            items = Items(views, fold.gallery.rows, training_rows=fold.gallery.rows)
            gallery = [self.embed(items, name, "gallery") for name in views]
        else:
            gallery = self._embedded(fold.gallery, "gallery")
        truth = Truth(own, labels[fold.fitted_rows[fold.gallery.rows]])
        return mean_map(queries, gallery, self.similarity, truth, rule)

    def _embedded(self, sample: Sample, role: Role) -> list[Matrix]:
        mapped = map(Mapped, sample.views, self.chains_)
        return [self.embed_rows(view, rows, role) for view, rows in enumerate(mapped)]

    def _candidate(self, point: Point) -> "AdaptiveMethod":
        """Return an unfitted copy of the method that uses these values."""
        model = copy(self)
        model._reset(self.view_names_, self.widths_)
        for name, value in point.items():
            setattr(model, name, value)
        model._coerce_parameters()
        return model


def _huge_columns(view: View, steps: Sequence[Preprocessing]) -> list[int]:
    """Return the columns that dwarf the others of a view, unless it is first standardized."""
    is_standardized = bool(steps) and steps[0].name == "standardize"
    return [] if is_standardized else Scales.from_view(view).huge_columns.tolist()
