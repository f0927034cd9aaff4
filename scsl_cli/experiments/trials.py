"""A config's rows, expanded into trials: row × variant × repeat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from scsl_cli.common.errors import InputError, about, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import row_label
from scsl_cli.config.rows import (
    EVERY_VIEW,
    MOST_CANDIDATES,
    MethodRow,
    StepsByView,
    Tuning,
    Variant,
    matches,
    require_few_candidates,
)
from scsl_cli.config.schema import STUDIES, Config
from scsl_cli.datasets.corruption import NoiseKind
from scsl_cli.datasets.dataset import DatasetHandle
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.job import Job
from scsl_cli.methods.base import Method
from scsl_cli.methods.choice import Choice
from scsl_cli.methods.parameters import combinations, drawn_combinations, grid_size
from scsl_cli.methods.precomputed import files_name
from scsl_cli.methods.spec import MethodSpec, embeddings_store
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.training import Goal
from scsl_cli.retrieval.codes import CODE_SIMILARITIES

MOST_TRIALS = 100_000
# Varied fastest in a grid, so that kernels and graphs are built once for many candidates.
CHEAP_TO_VARY = ("ridge", "C", "power", "measure", "dim")

Steps = tuple[tuple[Preprocessing, ...], ...]
"""The preprocessing of each view, in the dataset's order."""


@dataclass(frozen=True)
class Study:
    """What a method learns from, of the training split. By default, all of it as it is.

    It has the keys of a config's `training`, and the seed that draws by them. Whatever has no
    effect is at its default, so that fits are shared. Model files store the fields by name.

    Attributes:
        labelled_only: Whether the method cannot use the rows that have no label.
        paired_only: Whether it cannot use those that lack a view.
    """

    label_noise: float = 0.0
    label_share: float = 1.0
    row_share: float = 1.0
    seed: int = 0
    labelled_only: bool = False
    noise_kind: NoiseKind = "other"
    pair_noise: float = 0.0
    paired_share: float = 1.0
    paired_only: bool = False

    @property
    def changed_keys(self) -> list[str]:
        return [key for key, declared in STUDIES.items() if getattr(self, key) != declared.default]

    @property
    def changes_data(self) -> bool:
        return bool(self.changed_keys)

    def leaves_unlabelled(self, train: Split) -> bool:
        """Return whether some of these rows have no label under the study."""
        return self.label_share < 1 or train.lacks_labels

    def narrows_gallery(self, model: Method) -> bool:
        """Return whether a model searches only the rows that are used, as no other has a code."""
        return self.row_share < 1 and model.database_mode == "learnt"

    def for_method(self, model: Method, job: Job) -> Self:
        """Return the study with what a method needs of a row, where some rows lack that."""
        lacks_labels = self.leaves_unlabelled(job.dataset.train)
        lacks_views = self.paired_share < 1 or job.has_missing_views
        return replace(
            self,
            labelled_only=lacks_labels and model.supervised and not model.takes_unlabelled,
            paired_only=lacks_views and not model.takes_missing_views,
        )


def study_of(job: Job, values: Mapping[str, Any], repeat: int) -> Study:
    """Return a repeat's study, with these values in place of the config's.

    Raises InputError if its keys contradict each other or the data.
    """
    training, labels = job.config.training, job.dataset.train.labels
    study = Study(**training.fixed | dict(values))
    if study.noise_kind != "other" and "label_noise" not in training.model_fields_set:
        raise InputError("training.noise_kind has no effect without training.label_noise. Give it.")
    if not job.dataset.label_names and (study.label_noise or study.label_share < 1):
        raise InputError(
            "training.label_noise and label_share need labels, and this data has none."
        )
    if not study.label_noise:
        study = replace(study, noise_kind="other")
    if study.noise_kind == "asymmetric" and (labels.sum(axis=1) > 1).any():
        raise InputError(
            "training.noise_kind: asymmetric maps an item's one class to another, and some items "
            "here have several labels. Use swap-one, symmetric or other."
        )
    if study.pair_noise and not study.paired_share:
        raise InputError("training.pair_noise needs pairs, and paired_share: 0 leaves none.")
    return replace(study, seed=job.seed_of(repeat)) if study.changes_data else study


@dataclass(frozen=True)
class Trial:
    """One variant of one row in one repeat: the unit that is tuned, fitted and scored.

    Attributes:
        name: The row's.
        goal: What its parameters are tuned or chosen for.
        grids: The values to choose among; empty if it is not tuned.
        open_ended: The grids that are a built-in's own, and that tuning may go beyond.
        point: The values that a sweep sets.
        model_file: A saved model to use in place of a fit.
        unnamed_keys: The keys of its study that its files of embeddings are not named by.
    """

    name: str
    variant: Variant
    repeat: int
    data: DatasetHandle
    spec: MethodSpec
    params: dict[str, Any] = field(default_factory=dict)
    steps: Steps = ()
    seed: int = 0
    grids: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    tuning: Tuning = field(default_factory=Tuning)
    study: Study = field(default_factory=Study)
    goal: Goal = field(default_factory=Goal)
    open_ended: tuple[str, ...] = ()
    point: dict[str, Any] = field(default_factory=dict)
    model_file: Path | None = None
    unnamed_keys: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return row_label(self.name, self.variant)

    @property
    def choices(self) -> dict[str, Choice]:
        """How each parameter that can be left to the data is chosen."""
        return {name: p.choice for name, p in self.spec.parameters.items() if p.choice}

    def model(self) -> Method:
        """Return its method, not yet fitted."""
        return self.spec.create(self.params, self.seed)

    def with_params(self, values: Mapping[str, Any]) -> Self:
        """Return the trial that fits these values, and needs no tuning."""
        return replace(self, params=self.params | dict(values), grids={}, model_file=None)

    def candidates(self) -> list[dict[str, Any]]:
        """Return every point of its grids or, under `tuning.trials`, so many drawn by its seed."""

        def cheapness(name: str) -> int:
            return CHEAP_TO_VARY.index(name) if name in CHEAP_TO_VARY else -1

        grids = {name: self.grids[name] for name in sorted(self.grids, key=cheapness)}
        if self.tuning.trials:
            return drawn_combinations(grids, self.tuning.trials, self.seed)
        return combinations(grids)

    @property
    def tuning_text(self) -> str:
        """How it is tuned, in words."""
        folds, trials, size = self.tuning.description, self.tuning.trials, grid_size(self.grids)
        if trials is None or trials >= size:
            return folds
        return f"{folds}, over {trials:,} of the grid's {size:,} points at random"


def trials_of(job: Job) -> list[Trial]:
    """Return the trials of every row of a job, in the table's order."""
    config, trials = job.config, []
    require_few_trials(config)
    for name, row in config.methods.items():
        _note_idle_settings(config, name)
        for variant in variants_of(config, row):
            trials += repeats_of(job, name, variant)
    require_codes(job, trials)
    return trials


def variants_of(config: Config, row: MethodRow) -> list[Variant]:
    """Return the selected variants of a row. A row without `each` has one, which is empty."""
    variants = [v for study in config.training.studies for v in combinations(row.each | study)]
    if not row.only:
        return variants
    return [v for v in variants if any(matches(v, spelt) for spelt in row.only)]


def repeats_of(
    job: Job, name: str, variant: Variant, point: Mapping[str, Any] | None = None
) -> list[Trial]:
    """Return a trial for each repeat of one variant. `point` sets further values."""
    config, row, point = job.config, job.config.methods[name], dict(point or {})
    values = variant | point
    shares = {key: value for key, value in values.items() if is_study(key, config, row)}
    row = row.with_values({key: value for key, value in values.items() if key not in shares})
    steps = tuple(steps_by_view(job, name).values())
    rule = job.plan.measurement.relevance.as_written()
    studies = [study_of(job, shares, repeat) for repeat in range(config.repeats.count)]
    of_study = {key: declared.default for key, declared in STUDIES.items()}
    of_study |= config.training.fixed | shares
    trials = []
    with about(name):
        grids, tuning = _grids(row), config.tuning_of(row)
        require_few_candidates(grids, tuning)
        for repeat in range(config.repeats.count):
            seed = job.seed_of(repeat)
            of_run = {"seed": seed, "relevance": rule}
            params = {k: v for k, v in of_run.items() if k in row.spec.parameters} | row.params
            params = row.spec.params_for_repeat(params, repeat, config.repeats.redraws, of_study)
            model, study = row.spec.create(params), studies[repeat]
            trial = Trial(
                name,
                variant,
                repeat,
                job.data_of(repeat),
                row.spec,
                params,
                steps,
                seed,
                grids,
                tuning=tuning,
                study=study.for_method(model, job),
                goal=job.goal,
                open_ended=_open_ended(row, grids),
                point=point,
                unnamed_keys=_unnamed_keys(model, row, study),
            )
            trials.append(trial)
    return trials


def is_study(key: str, config: Config, row: MethodRow) -> bool:
    """Return whether a varied key is one of `training`, and not the row's parameter of its name."""
    is_own = key in row.each or key in row.spec.parameters
    return key in config.training.each or (key in STUDIES and not is_own)


def _unnamed_keys(model: Method, row: MethodRow, study: Study) -> tuple[str, ...]:
    if not (holder := embeddings_store(model)) or not holder.reads_embeddings:
        return ()
    return tuple(key for key in study.changed_keys if not files_name(key, row.params))


def steps_by_view(job: Job, name: str) -> StepsByView:
    """Return a row's preprocessing for every view. Its own steps replace the run's."""
    views = list(job.dataset.widths)
    common, own = job.config.preprocess, job.config.methods[name].preprocess
    by_view: StepsByView = dict.fromkeys(views, ())
    for key, given in {"preprocess": common, f"methods.{name}.preprocess": own}.items():
        for view in given.keys() - {*views, EVERY_VIEW}:
            hint = suggestion(view, views)
            raise InputError(f"{key}.{view} is not a view of the dataset. {hint}")
        for view in views:
            by_view[view] = given.get(view, given.get(EVERY_VIEW, by_view[view]))
    return by_view


def require_few_trials(config: Config, points: int = 1) -> None:
    """Refuse too many trials, before any is made. `points` is the size of a sweep."""
    each = [
        row.each | study for row in config.methods.values() for study in config.training.studies
    ]
    variants = sum(map(grid_size, each))
    if (count := variants * config.repeats.count * points) > MOST_TRIALS:
        raise InputError(
            f"rows, variants and repeats make {count:,} fits, and the limit is {MOST_TRIALS:,}."
        )


def require_codes(job: Job, trials: Sequence[Trial]) -> None:
    """Refuse a metric of hash codes where no row of the config can have it.

    Nothing is known here of a user's class, which may declare its codes when it is fitted, nor of a
    saved model, nor of a row that --method leaves out or that only a record has.
    """
    metrics = [str(metric) for metric in job.plan.measurement.metrics if metric.needs_codes]
    if not metrics or not trials or job.request.rows.keys() - {trial.name for trial in trials}:
        return
    for trial in trials:
        if trial.spec.own_class or trial.name not in job.config.methods:
            return
        holder = embeddings_store(model := trial.model())
        if model.similarity in CODE_SIMILARITIES or (holder and not holder.reads_embeddings):
            return
    raise InputError(
        f"evaluation.metrics: {metrics[0]} needs hash codes, and no row gives any. Add a hashing "
        "method, or give a row binarize: sign. If the views are codes already, give identity "
        "similarity: hamming."
    )


def note_idle_parameters(name: str, row: MethodRow) -> None:
    """Say which of the parameters that a row gives have no effect."""
    for parameter, reason in _idle_parameters(row).items():
        if parameter in row.params | row.grids | row.each:
            note(f"{name}: {parameter} has no effect, because {reason}")


def _note_idle_settings(config: Config, name: str) -> None:
    """Say what a row asks for, or the table would claim of it, and cannot have."""
    row = config.methods[name]
    note_idle_parameters(name, row)
    has_grid = row.grids or any(declared.grid for declared in row.spec.parameters.values())
    if row.tune and not has_grid and row.spec.own_class:
        note(f"{name} is not tuned: its class has no grid, and its row gives none")
    if row.spec.own_class and (labels := row.spec.own_class.signature.labels):
        note(
            f"{name}: a run does not print its class's {' or '.join(labels)}. "
            "Name the row under table.names, and cite it yourself"
        )
    if row.preprocess and row.spec.reads_files:
        note(f"{name}: preprocess has no effect on a {row.method} row")
    if "seed" in row.params and config.repeats.count > 1:
        note(f"{name} sets its own seed, so the repeats do not change it")


def _idle_parameters(row: MethodRow) -> dict[str, str]:
    """Return the parameters that have no effect at any point of a row's grids, with the reasons."""
    points = drawn_combinations(row.grids | row.each, MOST_CANDIDATES, seed=0)
    models = (row.spec.create(row.params | point) for point in points)
    first, *others = (model.idle_parameters() for model in models)
    return {name: why for name, why in first.items() if all(name in idle for idle in others)}


def _grids(row: MethodRow) -> dict[str, tuple[Any, ...]]:
    """Return a row's own grids and, under `tune`, the method's for every parameter left open."""
    if not row.tune:
        return row.grids
    settled = row.params.keys() | _idle_parameters(row).keys()
    declared = row.spec.parameters.values()
    return {p.name: p.grid for p in declared if p.grid and p.name not in settled} | row.grids


def _open_ended(row: MethodRow, grids: Mapping[str, tuple[Any, ...]]) -> tuple[str, ...]:
    """Return the names of the grids that neither the row nor a user's class has written."""
    declared = [p for p in row.spec.parameters.values() if p.name not in row.grids]
    return tuple(p.name for p in declared if p.choice and p.choice.grid == grids.get(p.name))
