"""Everything that the report shows, computing what the run folder lacks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from scsl_cli.common.arrays import Matrix, Vector
from scsl_cli.config.loading import with_methods
from scsl_cli.experiments.experiment import Experiment
from scsl_cli.experiments.fitting import fit
from scsl_cli.experiments.models import saved_model
from scsl_cli.experiments.results import Results
from scsl_cli.experiments.run_folder import RunFolder
from scsl_cli.experiments.scoring import AVERAGE
from scsl_cli.experiments.search import Hit, row_query, search
from scsl_cli.experiments.sweep import sweep
from scsl_cli.experiments.timing import training_seconds
from scsl_cli.experiments.train import score_saved
from scsl_cli.experiments.trial import Trial
from scsl_cli.methods.registry import METHOD_NAMES
from scsl_cli.methods.scsl.problem import label_correlation
from scsl_cli.retrieval.metrics import CURVE, PER_LABEL, Metric

PAPER_SCOPES = (10, 20, 40, 60)
LONGER_SCOPES = (100, 200, 400, 600, 1000)
EXAMPLE_QUERIES, EXAMPLE_DEPTH = 3, 6


@dataclass(frozen=True)
class Example:
    """A query, shown by its image or else its text, and what it retrieved."""

    labels: list[str]
    image: str | None
    text: str
    hits: list[Hit]


@dataclass(frozen=True)
class Evidence:
    """`curves` repeats `results` with the metrics and directions that the figures need."""

    results: Results
    curves: Results
    seconds: dict[str, dict[str, float]]
    sweeps: list[Results]
    histories: dict[str, Vector]
    label_names: list[str]
    label_correlation: Matrix
    example_row: str
    examples: list[Example]


def gather(experiment: Experiment, results: Results) -> Evidence:
    """`results` are the run's own, from `train`, with at least one finished row."""
    finished = with_methods(experiment.config, [row.name for row in results.finished])
    alone = training_seconds(experiment, list(finished.methods))
    folder = RunFolder(finished.run_path, "report")
    iterative = [row.name for row in results.finished if row.method in ("scsl", "scsm")]
    best = max(results.finished, key=lambda row: row.figures("map")[AVERAGE]).name
    return Evidence(
        results,
        score_saved(_for_curves(replace(experiment, config=finished)), folder),
        {row.name: (row.seconds or {}) | {"fit": alone[row.name]} for row in results.finished},
        list(_sweeps(experiment)),
        {name: _history(experiment, experiment.trials(name)[0]) for name in iterative},
        experiment.dataset.label_names,
        label_correlation(experiment.dataset.train.labels),
        best,
        list(_examples(experiment, experiment.trials(best)[0])),
    )


def _for_curves(experiment: Experiment) -> Experiment:
    dataset, config = experiment.dataset, experiment.config
    scopes = [scope for scope in PAPER_SCOPES + LONGER_SCOPES if scope < len(dataset.gallery)]
    metrics = (Metric(CURVE), Metric(PER_LABEL), *(Metric("precision", k) for k in scopes or [1]))
    directions, view = [str(d) for d in experiment.plan.directions], _picture_view(experiment)
    relevant = config.evaluation.relevance.holds(dataset.test.labels[:500], dataset.test.labels)
    if relevant.sum() > len(relevant):  # else no image has a relevant one but itself
        directions.append(f"{view}->{view}")
    evaluation = config.evaluation.model_copy(update={"metrics": metrics, "directions": directions})
    return replace(experiment, config=config.model_copy(update={"evaluation": evaluation}))


def _picture_view(experiment: Experiment) -> str:
    views = list(experiment.dataset.widths)
    return "image" if "image" in views else views[0]


def _sweeps(experiment: Experiment) -> Iterator[Results]:
    """The sweeps that were run, brought up to date; with none, the paper's sweep of alpha."""
    config = experiment.config
    known = {*config.methods, *METHOD_NAMES}
    paths = sorted(RunFolder(config.run_path).sweeps.glob("*.json"))
    saved = [Results.read(path).sweep for path in paths]
    current = [summary for summary in saved if summary and summary.best.keys() <= known]
    for summary in current:
        rows = with_methods(config, list(summary.best))
        yield sweep(replace(experiment, config=rows), summary.values, summary.on)
    if not current and (scsl := [n for n, row in config.methods.items() if row.method == "scsl"]):
        yield sweep(replace(experiment, config=with_methods(config, scsl)), {"alpha": None}, "test")


def _history(experiment: Experiment, trial: Trial) -> Vector:
    """The closed form has no iterations, so SCSL is then fitted again by alternating."""
    fitted = saved_model(experiment, trial)
    if not len(fitted.model.history_):
        params = fitted.model.get_params() | {"solver": "alternating"}
        fitted = fit(replace(trial, params=params, grids={}), experiment.plan, experiment.workers)
    return fitted.model.history_


def _examples(experiment: Experiment, trial: Trial) -> Iterator[Example]:
    """Queries with unlike labels, drawn by the run's seed and not picked for how well they do."""
    dataset, test = experiment.dataset, experiment.dataset.test
    if "images" not in test.details:
        return
    picture, model = _picture_view(experiment), saved_model(experiment, trial).model
    other = next(view for view in dataset.widths if view != picture)
    drawn = np.random.default_rng(experiment.config.seed).permutation(len(test))
    varied = drawn[np.sort(np.unique(test.labels[drawn], axis=0, return_index=True)[1])]
    rows = list(dict.fromkeys([*varied.tolist(), *drawn.tolist()]))
    for place, row in enumerate(rows[: 2 * EXAMPLE_QUERIES]):
        source, target = (other, picture) if place < EXAMPLE_QUERIES else (picture, other)
        query = row_query(model, dataset, "test", row, source)
        rule = experiment.plan.protocol.relevance
        yield Example(
            [dataset.label_names[column] for column in np.flatnonzero(test.labels[row])],
            str(test.details["images"][row]) if source == picture else None,
            str(test.details["texts"][row]) if "texts" in test.details else query.description,
            search(model, dataset, query, target, EXAMPLE_DEPTH, rule),
        )
