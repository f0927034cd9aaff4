"""From the outcomes of a job's trials to its results: rows, repeats, intervals and tests."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from scsl_cli.common.errors import InputError, OwnCodeError, describe
from scsl_cli.common.feedback import Note, note
from scsl_cli.config.loading import flattened
from scsl_cli.config.schema import STUDIES, Published
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.experiments.fitting import Fitted
from scsl_cli.experiments.job import Job
from scsl_cli.experiments.plan import EvaluationPlan
from scsl_cli.experiments.scoring import Means, Scores, Sides, chance_scores, mean_of_runs, means_of
from scsl_cli.experiments.store import Scored
from scsl_cli.experiments.training_data import dataset_of, searched_dataset
from scsl_cli.experiments.trials import Trial
from scsl_cli.methods.base import Method
from scsl_cli.methods.parameters import plain
from scsl_cli.results.published import Comparison, check_published_directions
from scsl_cli.results.schema import AVERAGE, ByDirection, DatasetSummary, Results, Row
from scsl_cli.results.significance import FEWEST_TEST_ITEMS, Sample, add_uncertainty


@dataclass(frozen=True)
class Outcome:
    """What came of one trial. It names its model's file, as the models of a table may be large.

    Attributes:
        row: Its figures, or its error.
        scored: None if it failed, or was scored on folds.
    """

    trial: Trial
    row: Row
    scored: Scored | None = None
    model_file: Path | None = None
    provenance: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_scores(
        cls, trial: Trial, fitted: Fitted, scored: Scored, plan: EvaluationPlan
    ) -> Self:
        dataset = dataset_of(trial.data)
        means = means_of(scored.scores, plan, dataset.test, dataset.label_names)
        row = row_of(trial, fitted.model, fitted.provenance, means)
        row.seconds = fitted.provenance["seconds"] | {"rank": scored.seconds}
        rule = row.params.get("relevance", fitted.provenance.get("relevance"))
        wanted = trial.params.get("relevance", trial.goal.relevance.as_written())
        if trial.model_file and rule not in (None, wanted):
            row.notes.append(Note(f"it was fitted for the relevance rule {rule}", "protocol"))
        if fitted.study.narrows_gallery(fitted.model):
            _describe_gallery(row, searched_dataset(trial.data, fitted.study, fitted.model), plan)
        return cls(trial, row, scored, fitted.path, fitted.provenance)

    @classmethod
    def from_error(cls, trial: Trial, error: Exception) -> Self:
        row = Row(
            name=trial.name,
            method=trial.spec.name,
            variant=plain(trial.variant) or None,
            point=plain(trial.point) or None,
            status="failed",
            error=describe(error),
            bad_input=isinstance(error, InputError),
            traceback="".join(traceback.format_exception(error)),
            own_traceback=error.traceback if isinstance(error, OwnCodeError) else None,
        )
        return cls(trial, row)


def row_of(trial: Trial, model: Method, provenance: Mapping[str, Any], means: Means) -> Row:
    """Return the row of one repeat. `provenance` may say what was `tuned`, and how."""
    effective = getattr(model, "effective_params_", {})
    tuned = provenance.get("tuned", {})
    counts_items = model.trains and _has_partial_rows(trial)
    return Row(
        name=trial.name,
        method=model.name,
        title=model.title if model.title and trial.name.lower() == model.name else None,
        variant=plain(trial.variant) or None,
        point=plain(trial.point) or None,
        similarity=model.similarity,
        database=model.database_mode,
        trains=model.trains,
        training_items=provenance.get("items") if counts_items else None,
        reuse=trial.spec.reuse,
        params=plain(model.get_params() | effective),
        chosen=plain(model.chosen_params()) or None,
        tuned=plain({name: effective.get(name, value) for name, value in tuned.items()}) or None,
        tuning=provenance.get("tuning"),
        map=means["map"],
        metrics={name: values for name, values in means.items() if name != "map"} or None,
        notes=list(getattr(model, "notes_", [])),
    )


def _describe_gallery(row: Row, searched: Dataset, plan: EvaluationPlan) -> None:
    """Give a row the size and the chance levels of a gallery that is its own."""
    sides = Sides.from_dataset(searched, plan)
    scores = chance_scores(sides, plan)
    row.gallery_items = sides.gallery.item_count
    row.chance_metrics = means_of(scores, plan, sides.queries, searched.label_names)
    if skipped := np.isnan(scores[plan.averaged[0]]["map"]).sum():
        text = f"{skipped:,} queries have no relevant item among its rows, and are left out"
        row.notes.append(Note(text, "protocol"))


def _has_partial_rows(trial: Trial) -> bool:
    """Return whether some training rows lack a label or a view, so that methods get other ones."""
    train, study = dataset_of(trial.data).train, trial.study
    return study.leaves_unlabelled(train) or study.paired_share < 1 or not train.paired.all()


def empty_results(job: Job) -> Results:
    """Return all of a job's results but the rows: the data, the protocol and chance.

    Call it before any fit, so that a rule under which nothing is relevant fails at once.
    """
    config, plan, dataset = job.config, job.plan, job.dataset
    if config.published and dataset.generated:
        note("published is left out, as the data is generated")
    elif config.published:
        check_published_directions(config.published, list(dataset.widths))
    scores, means = [], []
    for split in map(dataset_of, job.splits):
        scores.append(chance_scores(Sides.from_dataset(split, plan), plan))
        means.append(means_of(scores[-1], plan, split.test, split.label_names))
    chance = mean_of_runs(means)
    skipped = {name: int(np.isnan(found["map"]).sum()) for name, found in scores[0].items()}
    usual = skipped[plan.averaged[0]]

    summary, notes = _dataset_summary(job), list(job.caveats)
    notes += [
        Note(f"{name} leaves out {count:,} queries{' instead' * bool(usual)}.", "skipped")
        for name, count in skipped.items()
        if count != usual
    ]
    if (size := summary.test) < FEWEST_TEST_ITEMS:
        notes.append(f"A test split of {size} is too small to tell methods apart.")
    if (repeats := config.repeats).count > 1:
        text = f"Mean ± standard deviation of {repeats.count} repeats, each with another"
        notes.append(Note(f"{text} {repeats.vary}.", "repeats"))
    shares = {k: v for k, v in config.training.fixed.items() if v != STUDIES[k].default}
    measurement = plan.measurement
    return Results(
        dataset=summary,
        relevance=measurement.relevance.as_written(),
        label_order=dataset.label_names if measurement.relevance.depends_on_label_order else None,
        ap=measurement.ap,
        divisor=measurement.divisor if any(name.startswith("map@") for name in chance) else None,
        metrics=[str(metric) for metric in measurement.metrics],
        gallery=plan.gallery,
        blocks=plan.blocks if plan.blocks > 1 else None,
        seed=config.seed,
        repeats=repeats.count,
        vary=repeats.vary if repeats.count > 1 else None,
        training=shares or None,
        chance=chance["map"][AVERAGE],
        chance_metrics=chance,
        skipped_queries=usual,
        folds=config.tuning.folds,
        tuning=config.tuning.description,
        notes=notes,
        results=[],
    )


def summarise(job: Job, empty: Results, outcomes: Sequence[Outcome]) -> Results:
    """Return a job's table: its rows over the repeats, with their statistics."""
    rows = shown_rows(job, outcomes)
    note_rows_without_codes(job, rows)
    return with_statistics(job, empty, rows, scores_by_label(outcomes))


def shown_rows(job: Job, outcomes: Sequence[Outcome]) -> list[Row]:
    """Return `rows_of` a job, without those that cannot run on its data and may be left out."""
    return [row for row in rows_of(job, outcomes) if not _is_left_out(row, job)]


def note_rows_without_codes(job: Job, rows: Sequence[Row]) -> None:
    """Name the finished rows that lack a metric because it needs hash codes."""
    for metric in (str(metric) for metric in job.plan.measurement.metrics if metric.needs_codes):
        if names := dict.fromkeys(row.name for row in rows if row.map and not row.values(metric)):
            note(f"{metric} is only for hash codes, so there is none for {', '.join(names)}")


def rows_of(job: Job, outcomes: Sequence[Outcome]) -> list[Row]:
    """Return a row for each variant, and each point of a sweep, with its repeats averaged."""
    repeats: dict[tuple[str, str], list[Row]] = {}
    for outcome in outcomes:
        repeats.setdefault((outcome.trial.label, repr(outcome.trial.point)), []).append(outcome.row)
    return [_over_repeats(rows, job.config.repeats.redraws) for rows in repeats.values()]


def scores_by_label(outcomes: Sequence[Outcome]) -> dict[str, list[Scores]]:
    """Return the scores of each row's repeats."""
    scores: dict[str, list[Scores]] = {}
    for outcome in outcomes:
        if outcome.scored:
            scores.setdefault(outcome.trial.label, []).append(outcome.scored.scores)
    return scores


def with_statistics(
    job: Job, heading: Results, rows: Sequence[Row], scores: Mapping[str, Sequence[Scores]]
) -> Results:
    """Return results with these rows, compared with one another and with published figures."""
    results = heading.model_copy(update={"results": list(rows)}).model_copy(deep=True)
    if not results.finished:
        return results
    config, plan, test = job.config, job.plan, job.dataset.test
    items = np.unique(test.items)
    item_of_query = {
        str(d): np.searchsorted(items, test.side(d.query).items) for d in plan.directions
    }
    blocks = {str(d): plan.block_rows(test, d.query) for d in plan.directions}
    add_uncertainty(results, scores, Sample(item_of_query, len(items), plan.averaged, blocks))
    if config.published and not job.dataset.generated:
        _comparison(job, config.published).add_to(results)
    return results


def _comparison(job: Job, published: Published) -> Comparison:
    """Return a job's comparison. The figures are for the config, or the --set, that gives them."""
    request = job.request
    is_set = any(o.path in (("published",), ("published", "map")) for o in request.overrides)
    given = flattened(request.keys)
    written_for = request.file.publisher or request.file
    written = given if is_set else flattened(written_for.with_overrides())
    return Comparison(published, job.config, list(request.rows), job.plan.averaged, written, given)


def _dataset_summary(job: Job) -> DatasetSummary:
    dataset = job.dataset
    items = {split: rows.item_count for split, rows in dataset.splits.items()}
    rows = {view: len(dataset.test.side(view)) for view in dataset.widths}
    return DatasetSummary(
        name=job.config.name,
        train=items["train"],
        test=items["test"],
        gallery=items.get("gallery"),
        test_rows=rows if set(rows.values()) != {items["test"]} else None,
        labels=len(dataset.label_names),
        views=dataset.widths,
        subset=None if dataset.subset == "all" else dataset.subset,
        unseen_classes=list(dataset.unseen_classes) or None,
        generated=dataset.generated,
        fingerprint=dataset.fingerprint,
        file=dataset.own_file,
        leaks=job.allowed_leaks or None,
    )


def _is_left_out(row: Row, job: Job) -> bool:
    """Return whether a row cannot run on this data and may be left out, and say so."""
    configured, has_labels = job.config.methods.get(row.name), bool(job.dataset.label_names)
    if not (row.bad_input and configured and configured.may_be_left_out(has_labels)):
        return False
    note(f"{row.label} is left out: {row.error}")
    return True


def _over_repeats(rows: Sequence[Row], redrawn: bool) -> Row:
    """Return the repeats' means and sample standard deviations. If any failed, so does the row."""
    first = rows[0]
    if failed := [row for row in rows if row.error]:
        return failed[0]
    if len(rows) == 1:
        return first
    # A deviation of 0 would claim that it is stable, where it has only been read again.
    if not first.trains and not redrawn and all(row.params == first.params for row in rows):
        return first

    runs = {metric: [_numbers(row, metric) for row in rows] for metric in first.measured}
    deviations = {metric: _deviations(values) for metric, values in runs.items()}
    merged: dict[str, Any] = {
        "repeats": len(rows),
        "map": mean_of_runs([row.map for row in rows]),
        "std": deviations.pop("map"),
        "runs": runs.pop("map"),
        "notes": list(dict.fromkeys(message for row in rows for message in row.notes)),
    }
    for name in ("training_items", "gallery_items"):
        if counts := [getattr(row, name) for row in rows if getattr(row, name) is not None]:
            merged[name] = round(np.mean(counts))
    if first.chance_metrics:
        merged["chance_metrics"] = mean_of_runs([row.chance_metrics for row in rows])
    if first.seconds:
        merged["seconds"] = mean_of_runs([row.seconds for row in rows])
    if first.chosen:
        merged["chosen_runs"] = [row.chosen or {} for row in rows]
    if first.tuned:
        merged["tuned_runs"] = [row.tuned for row in rows]
    if first.metrics:
        merged["metrics"] = mean_of_runs([row.metrics for row in rows])
        merged["metrics_std"] = deviations
        merged["metrics_runs"] = {metric: values for metric, values in runs.items() if values[0]}
    return first.model_copy(update=merged)


def _numbers(row: Row, metric: str) -> ByDirection:
    return {name: value for name, value in row.values(metric).items() if isinstance(value, float)}


def _deviations(runs: list[ByDirection]) -> ByDirection:
    return {name: float(np.std([run[name] for run in runs], ddof=1)) for name in runs[0]}
