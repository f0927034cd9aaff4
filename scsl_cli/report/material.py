"""Everything that a report shows of one run besides its table, computing what the store lacks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Labels, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name
from scsl_cli.config.schema import DEFAULT_METHOD, STUDIES
from scsl_cli.experiments.fitting import Fitted, timed_fit
from scsl_cli.experiments.job import GENERATED, Job
from scsl_cli.experiments.plan import EvaluationPlan
from scsl_cli.experiments.runner import Run, run_trials
from scsl_cli.experiments.search import Embedder, Hit, row_query, search
from scsl_cli.experiments.store import NotStoredError, Store
from scsl_cli.experiments.summary import empty_results, rows_of
from scsl_cli.experiments.sweep import sweep, sweeps_folder
from scsl_cli.experiments.trials import Trial
from scsl_cli.experiments.workers import Workers
from scsl_cli.methods.base import Diagnostics
from scsl_cli.report.figure_request import FigureRequest
from scsl_cli.report.reading import has_codes
from scsl_cli.report.run_setup import RunSetup
from scsl_cli.report.space_map import SpaceMap
from scsl_cli.results.schema import AVERAGE, Results, Row
from scsl_cli.retrieval.metrics import CURVE, PER_LABEL, RADIUS_CURVE, Metric

PAPER_SCOPES = (10, 20, 40, 60)
LONGER_SCOPES = (100, 200, 400, 600, 1000)
HIT_DEPTHS = (1, 2, 5, 10, 20, 50, 100)
USUAL_RADIUS = 2
EXAMPLE_QUERIES, EXAMPLE_DEPTH = 3, 6
DEFAULT_SWEEP = {"alpha": None}


@dataclass(frozen=True)
class Example:
    """A query, shown by its image or else its text, and what it retrieved."""

    labels: list[str]
    image: str | None
    text: str
    hits: list[Hit]


@dataclass(frozen=True)
class History:
    """A row's objective, `step` by step.

    Attributes:
        start: The number of the first value: 0 if it is that of the initial point.
        curves: Those that a user's class names, in place of `values`.
        changed: Values under which the method iterates, if under the row's own it does not.
        changed_values: The objective under those.
    """

    label: str
    step: str
    start: int
    values: list[float]
    changed: dict[str, Any]
    changed_values: list[float]
    curves: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class ReportMaterial:
    """What the figures of one run are drawn from. Rows go by their labels.

    What the requested figures do not need, or what would take a fit under --run, is left empty.

    Attributes:
        curves: `results` again, with the metrics and directions that the figures need. Of a study
            under `training`, it has only the first variant.
        seconds: By stage. `fit` is one fit alone; a row that trains nothing has none.
        label_correlation: A row's label, and the matrix that its fit used.
    """

    results: Results
    setup: RunSetup
    request: FigureRequest
    curves: Results
    seconds: dict[str, dict[str, float]]
    sweeps: list[Results]
    histories: list[History]
    label_names: list[str]
    label_correlation: tuple[str, Matrix] | None
    example_row: str
    examples: list[Example]
    space_map: SpaceMap | None = None


def gather(run: Run, workers: Workers, ours: str | None) -> ReportMaterial:
    """Gather the material of a run that has a finished row. It fits only if the run's store may.

    `ours` is the report's `figures.ours`, which with several configs is the first one's.
    """
    job, request = run.job, FigureRequest.from_run(run, ours)
    kinds = request.settings.draw
    rows = _at_first_study(run.results.finished)
    labels = {row.label for row in rows}
    saved = [
        replace(o.trial, model_file=o.model_file) for o in run.outcomes if o.trial.label in labels
    ]
    trials = {trial.label: trial for trial in saved if trial.repeat == 0}
    models = {
        label: run.store.get_or_fit(trial, job.plan, workers) for label, trial in trials.items()
    }
    setup = RunSetup.from_job(job, rows, {label: one.model for label, one in models.items()})
    diagnostics = {label: fitted.model.diagnostics() for label, fitted in models.items()}
    featured = _featured_rows(request, setup, rows)
    best = _best(request.ours_among(rows) or rows, job.plan).label

    def subjects(has_it: Callable[[Diagnostics], bool]) -> list[Row]:
        """Return the featured rows that have a diagnostic. Others stand in if it is asked for."""
        able = [row for row in rows if has_it(diagnostics[row.label])]
        if request.names_kinds:
            return request.ours_among(able) or able
        return [row for row in able if row in featured]

    seconds, histories, examples, correlation = {}, [], [], None
    if "times" in kinds:
        try:
            seconds = {
                r.label: _seconds(run, r, trials[r.label], models[r.label], workers) for r in rows
            }
        except NotStoredError:
            if not request.names_kinds:
                note("the times are left out: each row must be fitted alone, and --run never fits")
    if "objective" in kinds:
        iterating = subjects(lambda found: len(found.objective) > 0 or bool(found.curves))
        last_variants = {row.name: row.label for row in iterating}.values()
        histories = [
            _history(run, trials[label], models[label], workers) for label in last_variants
        ]
    embedder = Embedder(trials[best], models[best], job.plan)
    if "examples" in kinds:
        examples = list(_examples(job, embedder, run.store))
    if "label-correlation" in kinds:
        for row in subjects(lambda found: found.label_correlation is not None)[:1]:
            correlation = row.label, np.asarray(diagnostics[row.label].label_correlation)
    sweeps = list(_sweeps(run, workers)) if "sweep" in kinds else []
    _note_sweeps(sweeps, run.results)
    # Retrieval within one view is a figure of the SCSL paper, and of few others.
    within = request.names_kinds or any(row.method == DEFAULT_METHOD for row in featured)
    return ReportMaterial(
        results=run.results,
        setup=setup,
        request=request,
        curves=_curves(run, request, saved, within, workers),
        seconds=seconds,
        sweeps=sweeps,
        histories=histories,
        label_names=job.dataset.label_names,
        label_correlation=correlation,
        example_row=best,
        examples=examples,
        space_map=SpaceMap.from_model(embedder, job.config.seed) if "t-sne" in kinds else None,
    )


def report_folder(jobs: Sequence[Job]) -> Path:
    """Return where a report goes. Several configs have a joint folder, named after them all."""
    if len(jobs) == 1:
        return jobs[0].config.run_path / "report"
    joint = Path("runs", "+".join(file_name(job.config.name) for job in jobs))
    return (joint / GENERATED if jobs[0].request.synthetic else joint) / "report"


def _at_first_study(rows: list[Row]) -> list[Row]:
    """Return each row at a study's first value only, as more curves could not be read."""

    def study(row: Row) -> list[Any]:
        return [(row.variant or {}).get(key) for key in STUDIES]

    first: dict[str, list[Any]] = {}
    return [row for row in rows if first.setdefault(row.name, study(row)) == study(row)]


def _featured_rows(request: FigureRequest, setup: RunSetup, rows: list[Row]) -> list[Row]:
    """Return the rows that the paper is about: `figures.ours`, or else the user's own, or SCSL.

    Only they get figures of their inner workings unasked. A lone row is featured too.
    """
    if len(setup.rows) == 1:
        return rows
    if request.settings.ours:
        return request.ours_among(rows)
    own = [row for row in rows if setup.rows[row.name].origin != "built-in"]
    return own or [row for row in rows if row.method == DEFAULT_METHOD]


def _best(rows: list[Row], plan: EvaluationPlan) -> Row:
    metric = Metric("map") if plan.main_metric.needs_codes else plan.main_metric
    choose = min if metric.lower_is_better else max
    return choose(rows, key=lambda row: row.values(str(metric))[AVERAGE])


# The fits


def _seconds(
    run: Run, row: Row, trial: Trial, fitted: Fitted, workers: Workers
) -> dict[str, float]:
    """Return a row's seconds by stage. A fit that shared work, or searched, is timed again."""
    seconds = dict(row.seconds or {})
    if not fitted.model.trains:
        seconds.pop("fit", None)
    elif fitted.model.shares_work or (row.chosen and not trial.spec.own_class):
        settled = trial.with_params(fitted.settled)
        measure = partial(workers.run, _seconds_alone, settled, run.job.plan)
        seconds["fit"] = run.store.get_or_compute(trial, ["seconds", fitted.id], measure)
    return seconds


def _seconds_alone(trial: Trial, plan: EvaluationPlan) -> float:
    return timed_fit(trial, plan, alone=True).seconds


def _history(run: Run, trial: Trial, fitted: Fitted, workers: Workers) -> History:
    """Return a fit's objective and, if it has a closed form, that of a setting which iterates."""
    found = fitted.model.diagnostics()
    values = np.asarray(found.objective).tolist()
    curves = {name: curve.tolist() for name, curve in found.curves.items()}
    history = History(trial.label, found.step, found.first_step, values, {}, [], curves)
    if changed := dict(found.iterative_params):
        iterating = trial.with_params(fitted.settled | changed)
        with suppress(NotStoredError):
            objective = (
                run.store.get_or_fit(iterating, run.job.plan, workers).model.diagnostics().objective
            )
            return replace(history, changed=changed, changed_values=np.asarray(objective).tolist())
    return history


# Curves


def _curves(
    run: Run, request: FigureRequest, saved: Sequence[Trial], within: bool, workers: Workers
) -> Results:
    """Score the run's models again, with the metrics and directions that the curves need.

    `within` adds retrieval within one view to the precision of the top N.
    """
    if not (metrics := _curve_metrics(run, request)):
        return run.results.model_copy(update={"results": [], "metrics": []})
    directions = [str(direction) for direction in run.job.plan.directions]
    if within and "precision-scope" in request.settings.draw and _has_relevant_others(run.job):
        view = _picture_view(run.job)
        directions.append(f"{view}->{view}")
    changes = {"metrics": metrics, "directions": directions}
    job = run.job.with_config(evaluation=run.job.config.evaluation.model_copy(update=changes))
    curves = empty_results(job)
    curves.results = rows_of(
        job, run_trials(saved, job.plan, run.store, workers, description="curves")
    )
    for row in curves.results:
        if row.error:
            note(f"{row.label} is left out of the curves: {row.error}")
    return curves


def _curve_metrics(run: Run, request: FigureRequest) -> list[Metric]:
    look, plan = request.settings, run.job.plan
    gallery = run.job.dataset.splits[plan.gallery]
    size = min(len(rows) for d in plan.directions for rows in plan.block_rows(gallery, d.gallery))
    size = min([size, *(row.gallery_items for row in run.results.finished if row.gallery_items)])

    def at_depths(figure: str, kind: str, usual: Sequence[int]) -> list[Metric]:
        beyond = [str(depth) for depth in look.top_n if depth > size]
        if beyond and figure in look.draw:
            problem = f"the gallery has {size:,} items, too few for {', '.join(beyond)}"
            request.refuse("top_n", problem, f"Give values up to {size}.")
        depths = sorted({depth for depth in look.top_n or usual if depth <= size})
        return [Metric(kind, depth) for depth in depths or [1]]

    by_kind: dict[str, list[Metric]] = {}
    if plan.measurement.relevance.needs_labels:
        by_kind["precision-recall"] = [Metric(CURVE)]
        by_kind["precision-scope"] = at_depths(
            "precision-scope", "precision", PAPER_SCOPES + LONGER_SCOPES
        )
        by_kind["per-label"] = [Metric(PER_LABEL)]
    else:
        by_kind["recall-at-k"] = at_depths("recall-at-k", "hit", HIT_DEPTHS)
    if any(map(has_codes, run.results.finished)):
        by_kind["radius-curve"] = [Metric(RADIUS_CURVE), Metric("radius-precision", USUAL_RADIUS)]
    return [metric for kind in by_kind if kind in look.draw for metric in by_kind[kind]]


def _has_relevant_others(job: Job) -> bool:
    """Return whether retrieval within one view has anything to find."""
    rule = job.plan.measurement.relevance
    if not rule.needs_labels:
        return False
    labels = job.dataset.test.side(_picture_view(job)).labels
    relevant = rule.holds(labels[:500], labels)
    return bool(relevant.sum() > len(relevant))


# Sweeps


def _sweeps(run: Run, workers: Workers) -> Iterator[Results]:
    """Yield the sweeps that have been run on the table's rows, each under the table's settings.

    If `figures.draw` names `sweep`, their missing points are fitted, and with no such sweep the
    default method's `alpha` is swept. Otherwise only what the store holds is drawn.
    """
    config = run.job.config
    may_fit = run.store.may_fit and config.figures.runs_sweeps
    store = run.store if may_fit else Store(config.run_path, may_fit=False)
    finished = {row.name for row in run.results.finished}
    rows = {name: row for name, row in config.methods.items() if name in finished}
    drawn = False
    for path in sorted(sweeps_folder(config).glob("*.json")):
        try:
            yield _swept_again(
                run.job.with_config(methods=rows), Results.read(path), store, workers
            )
            drawn = True
        except InputError as error:
            note(f"the sweep {path.stem} is left out of the report: {error}")
    defaults = {name: row for name, row in rows.items() if row.method == DEFAULT_METHOD}
    if config.figures.runs_sweeps and defaults and not drawn:
        job = run.job.with_config(methods=defaults)
        results = sweep(job, DEFAULT_SWEEP, "test", store, workers).results
        if may_fit or len(results.finished) == len(results.results):
            yield results
        else:
            note("the sweep is left out: it has not been run, and --run never fits")


def _note_sweeps(sweeps: Sequence[Results], table: Results) -> None:
    """Show the notes of the sweeps' fits, but for those that the table has already."""
    in_table = {(row.label, message) for row in table.results for message in row.notes}
    for row in (row for swept in sweeps for row in swept.results):
        for message in row.notes:
            if (row.label, message) not in in_table:
                note(f"{row.label}: {message}")


def _swept_again(job: Job, saved: Results, store: Store, workers: Workers) -> Results:
    """Return a saved sweep's points under a job's settings. Raises InputError if it cannot."""
    names = {row.name for row in saved.results}
    rows = {name: row for name, row in job.config.methods.items() if name in names}
    if saved.sweep is None or not rows:
        raise InputError("the table has none of its rows.")
    again = sweep(job.with_config(methods=rows), saved.sweep.values, saved.sweep.on, store, workers)
    results = again.results
    if store.may_fit:
        return results
    points = {(row.label, repr(row.point)) for row in saved.finished if row.name in rows}
    results.results = [row for row in results.finished if (row.label, repr(row.point)) in points]
    if len(results.results) < len(points):
        raise InputError(
            "it is not of the table's settings, or is of your own class without a reuse tag. "
            "Run it again, or name sweep in figures.draw."
        )
    return results


# Examples


def _picture_view(job: Job) -> str:
    views = list(job.dataset.widths)
    return "image" if "image" in views else views[0]


def _examples(job: Job, embedder: Embedder, store: Store) -> Iterator[Example]:
    """Yield what is retrieved for a few queries, drawn by the run's seed, not by success."""
    dataset, picture = job.dataset, _picture_view(job)
    if "images" not in dataset.test.side(picture).details:
        return
    other = next(view for view in dataset.widths if view != picture)
    for turn, (source, target) in enumerate([(other, picture), (picture, other)]):
        side = dataset.test.side(source)
        rows = _varied_rows(side.labels, job.config.seed)
        for row in rows[turn * EXAMPLE_QUERIES :][:EXAMPLE_QUERIES]:
            query = row_query(embedder, "test", row, source)
            yield Example(
                [dataset.label_names[column] for column in np.flatnonzero(side.labels[row])],
                str(side.details["images"][row]) if source == picture else None,
                str(side.details["texts"][row]) if "texts" in side.details else query.description,
                search(embedder, store, query, target, EXAMPLE_DEPTH),
            )


def _varied_rows(labels: Labels, seed: int) -> list[int]:
    """Return every row in a random order, with one of each label set first."""
    drawn = np.random.default_rng(seed).permutation(len(labels)).tolist()
    first_of_set: dict[bytes, int] = {}
    for row in drawn:
        first_of_set.setdefault(labels[row].tobytes(), row)
    return list(dict.fromkeys([*first_of_set.values(), *drawn]))
