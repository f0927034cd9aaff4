"""What one model retrieves for a few queries, as the report shows it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name
from scsl_cli.config.choosing import with_rows
from scsl_cli.config.rows import MethodRow
from scsl_cli.config.schema import DEFAULT_METHOD, STUDIES, Config
from scsl_cli.experiments.embedding import Embedder
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.experiments.planning.plan import Plan
from scsl_cli.experiments.planning.trial import Trial
from scsl_cli.experiments.running.fitting import Fitted, timed_fit, with_chosen
from scsl_cli.experiments.running.result_store import Entry
from scsl_cli.experiments.running.run_folder import RunFolder
from scsl_cli.experiments.search import Hit, row_query, search
from scsl_cli.experiments.summary.heading import blank_results
from scsl_cli.experiments.sweep import sweep
from scsl_cli.experiments.tabulating import Task, rows_of, scored_row
from scsl_cli.experiments.train import Trained
from scsl_cli.methods.registry import METHOD_NAMES
from scsl_cli.methods.spec import BuiltIn
from scsl_cli.results.schema import AVERAGE, Results, Row, SweepSummary
from scsl_cli.retrieval.metrics import CURVE, PER_LABEL, RADIUS_CURVE, Metric

EXAMPLE_QUERIES, EXAMPLE_DEPTH = 3, 6


@dataclass(frozen=True)
class Example:
    """A query, shown by its image or else its text, and what it retrieved."""

    labels: list[str]
    image: str | None
    text: str
    hits: list[Hit]


def picture_view(experiment: Experiment) -> str:
    views = list(experiment.dataset.widths)
    return "image" if "image" in views else views[0]


def retrieval_examples(experiment: Experiment, entry: Entry, fitted: Fitted) -> Iterator[Example]:
    """Queries with unlike labels, drawn by the run's seed and not picked for how well they do."""
    dataset, picture = experiment.dataset, picture_view(experiment)
    if "images" not in dataset.test.side(picture).details:
        return
    embedder = Embedder(entry.trial.slot, fitted, entry.plan)
    other = next(view for view in dataset.widths if view != picture)
    for turn, (source, target) in enumerate([(other, picture), (picture, other)]):
        side = dataset.test.side(source)
        rows = _varied_rows(side.labels, experiment.config.seed)
        for row in rows[turn * EXAMPLE_QUERIES :][:EXAMPLE_QUERIES]:
            query = row_query(embedder, "test", row, source)
            yield Example(
                [dataset.label_names[column] for column in np.flatnonzero(side.labels[row])],
                str(side.details["images"][row]) if source == picture else None,
                str(side.details["texts"][row]) if "texts" in side.details else query.description,
                search(embedder, query, target, EXAMPLE_DEPTH),
            )


def _varied_rows(labels: np.ndarray, seed: int) -> list[int]:
    drawn = np.random.default_rng(seed).permutation(len(labels)).tolist()
    first_of_set: dict[bytes, int] = {}
    for row in drawn:
        first_of_set.setdefault(labels[row].tobytes(), row)
    return list(dict.fromkeys([*first_of_set.values(), *drawn]))


PAPER_SCOPES = (10, 20, 40, 60)
LONGER_SCOPES = (100, 200, 400, 600, 1000)
HIT_DEPTHS = (1, 2, 5, 10, 20, 50, 100)
USUAL_RADIUS = 2


def measured_curves(trained: Trained, rows: list[Row]) -> Results:
    has_codes = any(row.similarity == "hamming" for row in rows)
    if not (metrics := _curve_metrics(trained.experiment, has_codes)):
        return trained.results.model_copy(update={"results": [], "metrics": []})
    experiment = _measuring(trained.experiment, metrics)
    plan = experiment.plan

    def run(entry: Entry) -> Row:
        fitted = entry.fitted()
        return scored_row(entry.trial.slot, fitted, entry.scored(fitted, plan), plan)

    def task(entry: Entry) -> Task:
        return Task(entry.trial.slot, entry.trial.spec.name, partial(run, entry))

    tasks = [list(map(task, trained.entries[row.label].values())) for row in rows]
    curves = blank_results(experiment)
    curves.results = rows_of(experiment, tasks, trained.store.workers, "curves")
    for row in curves.results:
        if row.error:
            note(f"{row.label} is left out of the curves: {row.error}")
    return curves


def _curve_metrics(experiment: Experiment, has_codes: bool) -> list[Metric]:
    look, plan = experiment.config.figures, experiment.plan
    gallery = experiment.dataset.splits[plan.gallery]
    size = min(len(gallery.side(direction.gallery)) for direction in plan.directions)

    def at_depths(kind: str, usual: Sequence[int]) -> list[Metric]:
        if beyond := [str(depth) for depth in look.top_n if depth > size]:
            note(f"figures.top_n: {', '.join(beyond)} left out, as the gallery has {size:,} items")
        depths = sorted({depth for depth in look.top_n or usual if depth <= size})
        return [Metric(kind, depth) for depth in depths or [1]]

    by_kind: dict[str, list[Metric]] = {}
    if plan.measurement.relevance.needs_labels:
        by_kind["precision-recall"] = [Metric(CURVE)]
        by_kind["precision-scope"] = at_depths("precision", PAPER_SCOPES + LONGER_SCOPES)
        by_kind["per-label"] = [Metric(PER_LABEL)]
    else:
        by_kind["recall-at-k"] = at_depths("hit", HIT_DEPTHS)
    if has_codes:
        by_kind["radius-curve"] = [Metric(RADIUS_CURVE), Metric("radius-precision", USUAL_RADIUS)]
    return [metric for kind in by_kind if kind in look.draw for metric in by_kind[kind]]


def _measuring(experiment: Experiment, metrics: list[Metric]) -> Experiment:
    config = experiment.config
    directions = [str(direction) for direction in experiment.plan.directions]
    if "precision-scope" in config.figures.draw and _has_relevant_others(experiment):
        view = picture_view(experiment)
        directions.append(f"{view}->{view}")
    evaluation = config.evaluation.model_copy(update={"metrics": metrics, "directions": directions})
    return replace(experiment, config=config.model_copy(update={"evaluation": evaluation}))


def _has_relevant_others(experiment: Experiment) -> bool:
    """Whether retrieval within one view has anything to find."""
    rule = experiment.plan.measurement.relevance
    if not rule.needs_labels:
        return False
    labels = experiment.dataset.test.side(picture_view(experiment)).labels
    relevant = rule.holds(labels[:500], labels)
    return bool(relevant.sum() > len(relevant))


DEFAULT_SWEEP = {"alpha": None}


def current_sweeps(trained: Trained, whole: Config) -> Iterator[Results]:
    """The sweeps that were run, brought up to date; with none, the default method's of alpha."""
    experiment, store = trained.experiment, trained.store
    paths = sorted(RunFolder(whole.run_path).sweeps.glob("*.json"))
    for path in paths:
        try:
            if summary := Results.read(path).sweep:
                config = with_rows(experiment.config, _swept_rows(summary, whole))
                yield sweep(replace(experiment, config=config), store, summary.values, summary.on)
        except InputError as error:
            note(f"the sweep {path.stem} is left out of the report: {error}")
    rows = {n: row for n, row in experiment.config.methods.items() if row.method == DEFAULT_METHOD}
    finished = {row.name for row in trained.results.finished}
    if not paths and (rows := {name: row for name, row in rows.items() if name in finished}):
        config = with_rows(experiment.config, rows)
        yield sweep(replace(experiment, config=config), store, DEFAULT_SWEEP, "test")


def _swept_rows(summary: SweepSummary, whole: Config) -> dict[str, MethodRow]:
    """As they were swept. A user's class comes from the config, never from the stored file."""
    rows = {}
    for name in summary.rows or summary.best:
        own, keys = whole.methods.get(name), dict((summary.rows or {}).get(name, {}))
        method = keys.pop("method", own.method if own else name)
        if own and own.method == method:
            rows[name] = MethodRow.of(own.spec.base, keys) if keys else own
        elif method in METHOD_NAMES:
            rows[name] = MethodRow.of(BuiltIn(method), keys)
        else:
            raise InputError(f"the config has no row {name} that runs {method}.")
    return rows


@dataclass(frozen=True)
class History:
    """A row's objective, `step` by step.

    Attributes:
        start: The number of the first value: 0 if it is that of the initial point.
        changed: Values under which the method iterates, if under the row's own it does not.
        changed_values: The objective under those.
    """

    label: str
    step: str
    start: int
    values: list[float]
    changed: dict[str, Any]
    changed_values: list[float]


@dataclass(frozen=True)
class ReportMaterial:
    """Rows go by their labels. What `kinds` of figure do not need is left empty.

    Attributes:
        curves: `results` again, with the metrics and directions that the figures need. Of a study
            under `training`, it has only the first variant.
        seconds: By stage. `fit` is one fit alone; a row that trains nothing has none.
        label_correlation: That of the first model which has one.
        dataset_cites: The keys of the dataset's references.
        row_cites: Those of each row's, by its name.
    """

    results: Results
    kinds: tuple[str, ...]
    curves: Results
    seconds: dict[str, dict[str, float]]
    sweeps: list[Results]
    histories: list[History]
    label_names: list[str]
    label_correlation: Matrix | None
    example_row: str
    examples: list[Example]
    dataset_cites: tuple[str, ...]
    row_cites: dict[str, tuple[str, ...]]


def gather(trained: Trained, whole: Config) -> ReportMaterial:
    """For a run with a finished row. `whole` is its config before --method narrowed it."""
    experiment, results = trained.experiment, trained.results
    kinds, rows = experiment.config.figures.draw, _at_first_study(results.finished)
    entries = {row.label: trained.entries[row.label][0] for row in rows}
    models = {label: entry.fitted() for label, entry in entries.items()}
    last_variants = {row.name: row.label for row in rows}.values()
    best = _best(rows, experiment.plan).label

    seconds, histories, examples = {}, [], []
    if "times" in kinds:
        seconds = {row.label: _seconds(row, entries[row.label], models[row.label]) for row in rows}
    if "objective" in kinds:
        histories = [_history(entries[label], models[label]) for label in last_variants]
    if "examples" in kinds:
        examples = list(retrieval_examples(experiment, entries[best], models[best]))
    correlations = [f.model.diagnostics().label_correlation for f in models.values()]
    return ReportMaterial(
        results=results,
        kinds=kinds,
        curves=measured_curves(trained, rows),
        seconds=seconds,
        sweeps=list(current_sweeps(trained, whole)) if "sweep" in kinds else [],
        histories=[history for history in histories if history],
        label_names=experiment.dataset.label_names,
        label_correlation=next((matrix for matrix in correlations if matrix is not None), None),
        example_row=best,
        examples=examples,
        dataset_cites=tuple(experiment.dataset.provenance.get("cites", ())),
        row_cites={row.name: tuple(models[row.label].model.cites) for row in rows},
    )


def report_folder(trained: Sequence[Trained], generated: bool) -> Path:
    """Several configs have a joint one, named after them all."""
    configs = [run.experiment.config for run in trained]
    if len(configs) == 1:
        return configs[0].run_path / "report"
    joint = Path("runs", "+".join(file_name(config.name) for config in configs))
    return (joint / "generated" if generated else joint) / "report"


def _at_first_study(rows: list[Row]) -> list[Row]:
    """Curves for every level of noise would be too many to read."""

    def study(row: Row) -> list[Any]:
        return [(row.variant or {}).get(key) for key in STUDIES]

    first: dict[str, list[Any]] = {}
    return [row for row in rows if first.setdefault(row.name, study(row)) == study(row)]


def _best(rows: list[Row], plan: Plan) -> Row:
    metric = Metric("map") if plan.main_metric.needs_codes else plan.main_metric
    choose = min if metric.lower_is_better else max
    return choose(rows, key=lambda row: row.values(str(metric))[AVERAGE])


def _seconds(row: Row, entry: Entry, fitted: Fitted) -> dict[str, float]:
    """In a run, methods share their moments and preprocessing, so those are fitted again alone."""
    seconds = dict(row.seconds or {})
    if not fitted.model.trains:
        seconds.pop("fit", None)
    elif fitted.model.shares_work:
        trial = with_chosen(entry.trial, fitted.record.get("tuned"))
        measure = partial(entry.store.workers.run, _seconds_alone, trial, entry.plan)
        seconds["fit"] = entry.kept("seconds", fitted.identity, measure)
    return seconds


def _seconds_alone(trial: Trial, plan: Plan) -> float:
    return timed_fit(trial, plan, alone=True)[1]


def _history(entry: Entry, fitted: Fitted) -> History | None:
    """Where the fit itself has little to show, also that of a setting which iterates."""
    found = fitted.model.diagnostics()
    if not (values := np.asarray(found.objective).tolist()):
        return None
    changed, changed_values = dict(found.iterative_params), []
    if changed:
        trial = with_chosen(entry.trial, (fitted.record.get("tuned") or {}) | changed)
        changed_values = entry.store.entry(trial, entry.plan).fitted().model.history_.tolist()
    label = entry.trial.slot.label
    return History(label, found.step, found.first_step, values, changed, changed_values)
