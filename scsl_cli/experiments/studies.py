"""The training rows under a study: fewer of them, fewer labels, or wrong labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from scsl_cli.common.arrays import Indices, Labels
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.labels import LabelSets
from scsl_cli.datasets.drawing import drawn_share
from scsl_cli.datasets.export import export_splits
from scsl_cli.datasets.split import Split, select_rows
from scsl_cli.experiments.job import Job
from scsl_cli.experiments.trials import Study

# Each draw has a stream of its own, so that one share does not decide another's rows.
ROWS, LABELLED, NOISY, DONORS = range(1, 5)


def apply_study(train: Split, study: Study) -> tuple[Split, Indices]:
    """Return the training split as methods see it, and the indices of its rows in the true one.

    Each share is of the rows that the one before leaves: rows, then labels, then noise.
    """
    if not train.labels.shape[1] and (study.label_noise or study.label_share < 1):
        raise InputError(
            "training.label_noise and label_share need labels, and this data has none."
        )
    rows = drawn_share(train, study.row_share, [study.seed, ROWS])
    used = _selected(train, rows, "row_share")
    labelled_rows = drawn_share(used, study.label_share, [study.seed, LABELLED])
    labelled = _selected(used, labelled_rows, "label_share")
    labels = _with_noise(labelled, study)
    if study.labelled_only:
        return replace(labelled, labels=labels), rows[labelled_rows]
    partial = np.zeros_like(used.labels)
    partial[labelled_rows] = labels
    return replace(used, labels=partial), rows


def export_repeats(job: Job, path: Path) -> None:
    """Write the splits with the training rows and labels that the built-in rows learn from.

    Where the repeats differ in those, each is also written, as NAME-1, NAME-2 and so on.
    """
    training, repeats = job.config.training, job.config.repeats
    for key, values in training.each.items():
        if len(values) > 1:
            raise InputError(
                f"training.{key} has {len(values)} values, and an export holds one. Export each "
                f"to a file of its own, as with --set training.{key}={values[-1]:g}."
            )
    shares = training.fixed | {key: values[0] for key, values in training.each.items()}
    studies = [Study.from_shares(shares, job.seed_of(r), False) for r in range(repeats.count)]
    files = [(path, 0)]
    if repeats.redraws or len(set(studies)) > 1:
        files += [(path.with_stem(f"{path.stem}-{r + 1}"), r) for r in range(repeats.count)]
    datasets = {data: data.open() for data in job.splits}  # a refused redraw comes before any file
    for file, repeat in files:
        dataset, changed = datasets[job.data_of(repeat)], {}
        if studies[repeat] != Study():
            whole = dataset.with_distinct_ids("train")
            changed["train"], _ = apply_study(whole, studies[repeat])
            if job.plan.gallery == "train":  # which is searched whole, under its true labels
                changed["gallery"] = whole
        export_splits(dataset, file, changed)
    if shares["label_share"] < 1:
        note("a training row without labels is all zeros. Supervised methods leave those out")


def _selected(split: Split, rows: Indices, key: str) -> Split:
    if len(rows) < 2:
        raise InputError(f"training.{key} leaves {len(rows)} of {len(split):,} training rows.")
    return select_rows(split, rows)


def _with_noise(split: Split, study: Study) -> Labels:
    noisy = drawn_share(split, study.label_noise, [study.seed, NOISY])
    if not len(noisy):
        return split.labels
    donors = _donors(split.labels, np.random.default_rng([study.seed, DONORS]))
    _, first_of_item, item_of_row = np.unique(split.items, return_index=True, return_inverse=True)
    labels = split.labels.copy()
    labels[noisy] = split.labels[donors[first_of_item[item_of_row[noisy]]]]  # alike for one item
    return labels


def _donors(labels: Labels, random: np.random.Generator) -> Indices:
    """Return, for each row, one drawn uniformly from the rows with another label set."""
    sets = LabelSets.from_labels(labels)
    if len(sets.sets) < 2:
        raise InputError("training.label_noise needs training rows with different labels.")
    by_set = np.argsort(sets.set_of_item, kind="stable")
    own_size = sets.counts[sets.set_of_item]
    own_start = (np.cumsum(sets.counts) - sets.counts)[sets.set_of_item]
    draws = random.integers(len(labels) - own_size)
    return by_set[np.where(draws < own_start, draws, draws + own_size)]
