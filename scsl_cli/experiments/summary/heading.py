"""All of a run's results but its rows: the data, the protocol and chance."""

import numpy as np

from scsl_cli.common.feedback import Note
from scsl_cli.config.schema import STUDIES
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.experiments.running.scoring import Scores, Sides, chance_scores
from scsl_cli.experiments.running.workspace import dataset_of
from scsl_cli.experiments.summary.means import mean_of_runs, means_of
from scsl_cli.results.schema import AVERAGE, DatasetSummary, Results

FEW_TEST_ITEMS = 10


def blank_results(experiment: Experiment) -> Results:
    """Chance comes before any fit, so that a hopeless rule fails at once."""
    config, plan, dataset = experiment.config, experiment.plan, experiment.dataset
    scores, means = [], []
    for split in map(dataset_of, experiment.splits):
        scores.append(chance_scores(Sides.of(split, plan), plan))
        means.append(means_of(scores[-1], plan, split.test, split.label_names))
    chance = mean_of_runs(means)
    skipped = _skipped_queries(scores[0])
    usual = skipped[plan.averaged[0]]

    notes = list(dataset.provenance.get("caveats", []))
    notes += [f"{name} leaves out {n:,} queries." for name, n in skipped.items() if n != usual]
    if len(dataset.test) < FEW_TEST_ITEMS:
        notes.append(f"A test split of {len(dataset.test)} is too small to tell methods apart.")
    if config.repeats.count > 1:
        notes.append(
            Note(
                f"Mean ± standard deviation of {config.repeats.count} repeats, each with another "
                f"{config.repeats.vary}.",
                "repeats",
            )
        )
    shares = {k: v for k, v in config.training.fixed.items() if v != STUDIES[k].default}
    measurement = plan.measurement
    return Results(
        dataset=dataset_summary(config.name, dataset),
        relevance=measurement.relevance.as_written(),
        ap=measurement.ap,
        divisor=measurement.divisor if any(name.startswith("map@") for name in chance) else None,
        metrics=[str(metric) for metric in measurement.metrics],
        gallery=plan.gallery,
        seed=config.seed,
        repeats=config.repeats.count,
        vary=config.repeats.vary if config.repeats.count > 1 else None,
        training=shares or None,
        chance=chance["map"][AVERAGE],
        chance_metrics=chance,
        skipped_queries=usual,
        folds=config.tuning.folds,
        tuning=config.tuning.description,
        notes=notes,
        results=[],
    )


def dataset_summary(name: str, dataset: Dataset) -> DatasetSummary:
    items = {split: len(np.unique(rows.items)) for split, rows in dataset.splits.items()}
    rows = {view: len(dataset.test.side(view)) for view in dataset.widths}
    return DatasetSummary(
        name=name,
        train=items["train"],
        test=items["test"],
        gallery=items.get("gallery"),
        test_rows=rows if max(rows.values()) > items["test"] else None,
        labels=len(dataset.label_names),
        views=dataset.widths,
        generated=dataset.generated,
        fingerprint=dataset.fingerprint,
    )


def _skipped_queries(scores: Scores) -> dict[str, int]:
    return {direction: int(np.isnan(found["map"]).sum()) for direction, found in scores.items()}
