"""What a method learns from: the training rows under a study, and those of them that it can use."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scsl_cli.common.arrays import Array, Indices
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import value_text
from scsl_cli.config.schema import STUDIES
from scsl_cli.datasets.corruption import mismatched, noisy_labels, with_one_view
from scsl_cli.datasets.drawing import drawn_share
from scsl_cli.datasets.export import export_splits
from scsl_cli.datasets.split import Split, select_rows
from scsl_cli.experiments.job import Job
from scsl_cli.experiments.trials import Study, study_of

# Each draw has a stream of its own, so that one share does not decide another's rows.
ROWS, LABELLED, NOISY, NOISE, PAIRED, KEPT_VIEWS, MISMATCHED, PARTNERS = range(1, 9)


class Studied(NamedTuple):
    """Training rows as methods see them.

    Attributes:
        origins: For each view, the row of the true training split that each row has it from.
    """

    split: Split
    origins: dict[str, Indices]

    def select(self, rows: Indices) -> "Studied":
        return Studied(select_rows(self.split, rows), {v: o[rows] for v, o in self.origins.items()})


def apply_study(train: Split, study: Study) -> Studied:
    """Return the training rows under a study, whatever the method.

    Each share is of the rows that the one before leaves: of all rows, some stay labelled and some
    of those get noise; and some stay paired, and some of those are mismatched.
    """
    whole = Studied(train, dict.fromkeys(train.views, np.arange(len(train))))
    if not study.changes_data:
        return whole
    split, origins = whole.select(used_rows(train, study))
    if len(split) < 2:
        raise InputError(f"training.row_share leaves {len(split)} of {len(train):,} training rows.")
    if study.label_share < 1 or study.label_noise:
        split = _with_study_labels(split, study)
    if study.paired_share < 1:
        paired = _drawn(split, study.paired_share, study, PAIRED, split.paired)
        others = np.setdiff1d(np.arange(len(split)), paired)
        split = with_one_view(split, others, _random(study, KEPT_VIEWS))
    if study.pair_noise:
        picked = _drawn(split, study.pair_noise, study, MISMATCHED, split.paired)
        split, hosts, donors = mismatched(split, picked, _random(study, PARTNERS))
        *first_views, last = origins
        origins = {v: origins[v][hosts] for v in first_views} | {last: origins[last][donors]}
    return Studied(split, origins)


def used_rows(train: Split, study: Study) -> Indices:
    """Return the training rows that `row_share` keeps."""
    return _drawn(train, study.row_share, study, ROWS)


def usable_rows(split: Split, study: Study) -> Indices:
    """Return the training rows that a method can learn from, given what it needs of a row."""
    has_labels = split.labelled if study.labelled_only else np.ones(len(split), bool)
    return np.flatnonzero(has_labels & split.paired if study.paired_only else has_labels)


def _with_study_labels(split: Split, study: Study) -> Split:
    rows = _drawn(split, study.label_share, study, LABELLED, split.labelled)
    labelled, labels = select_rows(split, rows), np.zeros_like(split.labels)
    labels[rows] = labelled.labels
    if len(noisy := _drawn(labelled, study.label_noise, study, NOISY)):
        labels[rows] = noisy_labels(labelled, noisy, study.noise_kind, _random(study, NOISE))
    return replace(split, labels=labels)


def _drawn(
    split: Split, share: float, study: Study, stream: int, among: Array | None = None
) -> Indices:
    """Return the rows of a share of the items: of all, or of those that `among` marks."""
    rows = np.arange(len(split)) if among is None else np.flatnonzero(among)
    if not len(rows):
        return rows
    return rows[drawn_share(select_rows(split, rows), share, [study.seed, stream])]


def _random(study: Study, stream: int) -> np.random.Generator:
    return np.random.default_rng([study.seed, stream])


def export_repeats(job: Job, path: Path) -> None:
    """Write the splits with the training rows and labels that the built-in rows learn from.

    Where the repeats differ in those, each is also written, as NAME-1, NAME-2 and so on.
    """
    training, repeats = job.config.training, job.config.repeats
    if len(training.variants) > 1:
        key, values = max(training.each.items(), key=lambda listed: len(listed[1]))
        option = f"training.{key}={value_text(values[-1])}"
        if training.separately:  # the other lists must go, and not be given a value each
            given = {k: v for k, v in training.fixed.items() if v != STUDIES[k].default}
            keys = (f"{k}: {value_text(v)}" for k, v in (given | training.variants[-1]).items())
            option = f"'training={{{', '.join(keys)}}}'"
        raise InputError(
            f"training lists {len(training.variants)} studies, and an export holds one. Export "
            f"each to a file of its own, as with --set {option}."
        )
    studies = [study_of(job, training.variants[0], repeat) for repeat in range(repeats.count)]
    files = [(path, 0)]
    if repeats.redraws or len(set(studies)) > 1:
        files += [(path.with_stem(f"{path.stem}-{r + 1}"), r) for r in range(repeats.count)]
    datasets = {data: data.open() for data in job.splits}  # a refused redraw comes before any file
    for file, repeat in files:
        dataset, changed = datasets[job.data_of(repeat)], {}
        if studies[repeat].changes_data:
            whole = dataset.with_distinct_ids("train")
            changed["train"] = apply_study(whole, studies[repeat]).split
            if job.plan.gallery == "train":  # which is searched whole, under its true labels
                changed["gallery"] = whole
        export_splits(dataset, file, changed)
    if studies[0].leaves_unlabelled(job.dataset.train):
        note("a training row without labels is all zeros. Most supervised methods leave those out")
    if studies[0].paired_share < 1 or job.has_missing_views:
        note("some training items lack a view. Most methods leave those out")
