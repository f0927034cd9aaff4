"""Making the run folder show a job: its models, scores, settings and results."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name
from scsl_cli.config.rows import EVERY_VIEW
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.experiments.request import Request
from scsl_cli.experiments.running.result_store import Entry
from scsl_cli.experiments.running.run_folder import RunFolder, show
from scsl_cli.experiments.running.score_files import saved_scores
from scsl_cli.experiments.running.scoring import Scores
from scsl_cli.experiments.summary.published import add_published
from scsl_cli.experiments.summary.uncertainty import add_uncertainty
from scsl_cli.methods.model_files import read_record
from scsl_cli.results.schema import Results, Row
from scsl_cli.retrieval.metrics import PER_LABEL

# Rows of two jobs may stand in one table only if these agree.
PROTOCOL = ("relevance", "ap", "divisor", "gallery", "seed", "repeats", "vary", "training")


def show_entry(experiment: Experiment, entry: Entry) -> None:
    folder, slot = RunFolder(experiment.config.run_path), entry.trial.slot
    shown = folder.model(slot)
    if shown.exists() and not shown.samefile(entry.model_path):
        with suppress(InputError):
            _keep_replaced(folder, shown, entry)
    show(entry.model_path, shown)
    show(entry.scores_path(entry.plan), folder.scores(slot))


def show_run(
    request: Request,
    experiment: Experiment,
    results: Results,
    entries: Sequence[Entry],
    scores: Mapping[str, Sequence[Scores]],
    protected: Path | None,
) -> None:
    """A job that runs some rows adds them to the others that are finished."""
    config, folder = experiment.config, RunFolder(experiment.config.run_path)
    with folder.locked():
        for entry in entries:  # again, in case a job beside this one has shown its own since
            show_entry(experiment, entry)
        written = config.as_written()
        if request.methods:
            results = _with_earlier_rows(results, experiment, scores, folder)
            rows = _earlier_rows(folder.last_config(), written) | written["methods"]
            names = dict.fromkeys(row.name for row in results.results)
            written["methods"] = {name: rows[name] for name in names if name in rows}
        job = {
            "seed": config.seed,
            "dataset_fingerprint": experiment.dataset.fingerprint,
            "fits": _shown_fits(results, experiment, folder),
        }
        folder.record_job(written, job | request.job_record())
        folder.save_results(results, protected)


def _earlier_rows(last: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    """As config.yaml has them. Each keeps its preprocessing, though the run's has changed."""
    rows, common = last.get("methods") or {}, last.get("preprocess") or {}
    if common == written["preprocess"]:
        return rows
    for row in rows.values():
        own = row.get("preprocess", {})
        row["preprocess"] = own if EVERY_VIEW in own else {EVERY_VIEW: []} | common | own
    return rows


def _shown_fits(results: Results, experiment: Experiment, folder: RunFolder) -> list[str]:
    fits = []
    for row in results.finished:
        for slot in experiment.slots(row.name, row.variant or {}):
            with suppress(InputError, KeyError):
                fits.append(read_record(folder.model(slot))["fit_id"])
    return fits


def _keep_replaced(folder: RunFolder, shown: Path, entry: Entry) -> None:
    record = read_record(shown)
    if "source" not in record:  # format 1, which the store does not hold
        name = file_name(str(record.get("key", "model")))
        show(shown, folder.store / "earlier" / f"{shown.stem}-{name}.h5")
    elif record.get("tuned") and not entry.trial.grids:
        label = entry.trial.slot.label
        note(f"{label} is not tuned this time. Its tuned model is kept, and --tune brings it back")


def _with_earlier_rows(
    results: Results,
    experiment: Experiment,
    scores: Mapping[str, Sequence[Scores]],
    folder: RunFolder,
) -> Results:
    last = folder.last_results()
    if last is None or not _same_protocol(last, results):
        return results
    every_score, rows = dict(scores), {}
    own = {row.label: row for row in results.results}
    for row in last.finished:
        if row.label in own and not own[row.label].error:
            rows[row.label] = own[row.label]
        elif found := _shown_scores(row, experiment, folder):
            rows[row.label], every_score[row.label] = row, found
    joint = results.model_copy(update={"results": list((rows | own | rows).values())})
    joint = joint.model_copy(deep=True)
    add_uncertainty(joint, experiment, every_score)
    add_published(joint, experiment)
    joint.notes = list(dict.fromkeys(joint.notes))
    return joint


def _same_protocol(last: Results, results: Results) -> bool:
    """Results that do not record a key are told apart by chance, which depends on the rest."""
    keys = PROTOCOL if last.seed is not None else PROTOCOL[:3]
    return (
        last.dataset.fingerprint == results.dataset.fingerprint
        and all(getattr(last, key) == getattr(results, key) for key in keys)
        and all((row.repeats or results.repeats) == results.repeats for row in last.finished)
        and _layout(last) == _layout(results)
        and abs(last.chance - results.chance) < 1e-9
    )


def _layout(results: Results) -> dict[str, list[str]]:
    return {metric: list(directions) for metric, directions in results.chance_metrics.items()}


def _shown_scores(row: Row, experiment: Experiment, folder: RunFolder) -> list[Scores] | None:
    """None unless they are still the scores behind this row: another job may have shown its own."""
    slots = experiment.slots(row.name, row.variant or {})
    files = [saved_scores(folder.scores(slot)) for slot in slots]
    runs = [found.scores for found in files if found]
    if len(runs) < len(slots):
        return None
    for run, figures in zip(runs, row.each_run("map") or [row.values("map")], strict=False):
        for direction in map(str, experiment.plan.directions):
            if not run.get(direction, {}).keys() >= set(row.measured) - {PER_LABEL}:
                return None
            if abs(np.nanmean(run[direction]["map"]) - figures[direction]) > 1e-9:
                return None
    return runs
