"""A config's rows, expanded into their variants and repeats."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any

from scsl_cli.common.errors import InputError, about, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.config.rows import (
    EVERY_VIEW,
    MethodRow,
    StepsByView,
    Variant,
    combinations,
    matches,
    require_few_candidates,
)
from scsl_cli.config.schema import STUDIES, Config
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.experiments.planning.trial import Slot, Steps, Study, Trial

MOST_TRIALS = 100_000


def require_few_trials(config: Config, points: int = 1) -> None:
    variants = sum(prod(map(len, _each(config, row).values())) for row in config.methods.values())
    if (count := variants * config.repeats.count * points) > MOST_TRIALS:
        raise InputError(
            f"rows, variants and repeats make {count:,} fits, and the limit is {MOST_TRIALS:,}."
        )


def variants_of(config: Config, row: MethodRow) -> list[Variant]:
    """A row without `each` has one, which is empty."""
    variants = combinations(_each(config, row))
    if not row.only:
        return variants
    return [v for v in variants if any(matches(v, spelt) for spelt in row.only)]


def trials_of(
    experiment: Experiment, name: str, variant: Variant, point: Mapping[str, Any] | None = None
) -> list[Trial]:
    """One for each repeat. `point` sets further values, as a sweep does."""
    config, row = experiment.config, experiment.config.methods[name]
    values = variant | dict(point or {})
    shares = {k: v for k, v in values.items() if k in STUDIES and not row.spec.parameter(k)}
    row = with_values(row, {key: value for key, value in values.items() if key not in shares})
    steps = steps_of(experiment, name)
    rule = experiment.plan.measurement.relevance.as_written()
    trials = []
    with about(name):
        grids = _grids(row)
        for slot in experiment.slots(name, variant):
            seed = experiment.seed_of(slot.repeat)
            params = _params(row, slot, {"seed": seed, "relevance": rule}, config)
            supervised = row.spec.create(params).supervised
            study = Study.of(config.training.fixed | shares, seed, supervised)
            tuning = row.tuning or config.tuning
            trials.append(Trial(slot, row.spec, params, steps, seed, grids, tuning, study))
    return trials


def with_values(row: MethodRow, values: Mapping[str, Any]) -> MethodRow:
    """The row with these parameters fixed."""
    grids = {name: grid for name, grid in row.grids.items() if name not in values}
    each = {name: listed for name, listed in row.each.items() if name not in values}
    return replace(row, params=row.params | dict(values), grids=grids, each=each)


def note_idle_parameters(name: str, row: MethodRow) -> None:
    for parameter, reason in _idle_parameters(row).items():
        if parameter in row.params | row.grids | row.each:
            note(f"{name}: {parameter} has no effect, because {reason}")


def note_idle_settings(config: Config, name: str) -> None:
    """What the row asks for, or the table would claim of it, and cannot have."""
    row = config.methods[name]
    note_idle_parameters(name, row)
    has_grid = row.grids or any(declared.grid for declared in row.spec.parameters.values())
    if row.tune and not has_grid and not row.spec.base.is_built_in:
        note(f"{name} is not tuned: its class has no grid, and its row gives none")
    if "seed" in row.params and config.repeats.count > 1:
        note(f"{name} sets its own seed, so the repeats do not change it")


def _each(config: Config, row: MethodRow) -> dict[str, tuple[Any, ...]]:
    return row.each | config.training.each


def _params(row: MethodRow, slot: Slot, of_run: dict[str, Any], config: Config) -> dict[str, Any]:
    offered = {key: value for key, value in of_run.items() if key in row.spec.parameters}
    return row.spec.params_for_repeat(offered | row.params, slot.repeat, config.repeats.redraws)


def _idle_parameters(row: MethodRow) -> dict[str, str]:
    """Those that have no effect at any point of the row's grids, each with the reason."""
    varied = row.grids | row.each
    require_few_candidates(prod(map(len, varied.values())))
    models = (row.spec.create(row.params | point) for point in combinations(varied))
    first, *others = (model.idle_parameters() for model in models)
    return {name: why for name, why in first.items() if all(name in idle for idle in others)}


def _grids(row: MethodRow) -> dict[str, tuple[Any, ...]]:
    if not row.tune:
        return row.grids
    settled = row.params.keys() | _idle_parameters(row).keys()
    declared = row.spec.parameters.values()
    grids = {p.name: p.grid for p in declared if p.grid and p.name not in settled} | row.grids
    require_few_candidates(prod(map(len, grids.values())))
    return grids


def steps_of(experiment: Experiment, name: str) -> Steps:
    """A row's own steps replace the run's, view by view."""
    views = list(experiment.dataset.widths)
    common, own = experiment.config.preprocess, experiment.config.methods[name].preprocess
    by_view: StepsByView = dict.fromkeys(views, ())
    for key, given in {"preprocess": common, f"methods.{name}.preprocess": own}.items():
        for view in given.keys() - {*views, EVERY_VIEW}:
            hint = suggestion(view, views)
            raise InputError(f"{key}.{view} is not a view of the dataset. {hint}")
        for view in views:
            by_view[view] = given.get(view, given.get(EVERY_VIEW, by_view[view]))
    return tuple(by_view.values())
