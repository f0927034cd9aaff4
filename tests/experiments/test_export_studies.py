"""An export holds what the built-in rows learn from, in types that other code can compute with."""

from pathlib import Path

import numpy as np
import pytest
from scipy import io

from scsl_cli.config.loading import ConfigFile, Override
from scsl_cli.datasets import export
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.experiments.job import Request, open_jobs
from scsl_cli.experiments.training_data import training_data_for
from scsl_cli.experiments.trials import trials_of

STUDY = ["training.label_noise=0.4", "training.row_share=0.8", "training.label_share=0.5"]


def exported(scsl, *settings):
    scsl("prepare -c run --export out.npz", *(f"--set {setting}" for setting in settings))


@pytest.mark.parametrize("vary", ["seed", "split"])
def test_each_repeat_has_the_rows_and_labels_that_its_fits_get(scsl, project, vary):
    settings = [*STUDY, "repeats.count=2", f"repeats.vary={vary}"]
    exported(scsl, *settings)
    (job,) = open_jobs([Request(ConfigFile.read("run"), list(map(Override.from_text, settings)))])
    for trial in trials_of(job):
        learnt, saved = training_data_for(trial).train, np.load(f"out-{trial.repeat + 1}.npz")
        rows = saved["train_labels"].any(axis=1) if trial.name == "scsl" else slice(None)
        assert len(learnt) == (40 if trial.name == "scsl" else 80)
        assert np.array_equal(saved["train_labels"][rows], learnt.labels)
        assert np.array_equal(saved["train_image"][rows], learnt.views["image"][:])
    assert np.array_equal(np.load("out.npz")["train_labels"], np.load("out-1.npz")["train_labels"])


def test_a_searched_training_split_is_also_there_whole_and_true(scsl, project):
    exported(scsl, *STUDY, "evaluation.gallery=train")
    saved = np.load("out.npz")
    assert np.array_equal(saved["gallery_labels"], project["y_train"])
    rows = [saved["gallery_ids"].tolist().index(name) for name in saved["train_ids"]]
    assert np.array_equal(saved["train_image"], project["x_train"][rows])


def test_several_values_of_a_share_are_refused(scsl, project):
    each = "--set training.label_noise.each=[0,0.4]"
    message = scsl.error("prepare -c run --export out.npz", each)
    assert "--set training.label_noise=0.4" in message and not Path("out.npz").exists()


def test_a_mat_file_holds_doubles(scsl, project):
    scsl("prepare -c run --export splits.mat")
    scsl("train -c run -m cca --set methods.cca.binarize=sign")
    scsl("embed -c run --output codes.mat")
    for file in ("splits.mat", "codes.mat"):
        assert {kind for _, _, kind in io.whosmat(file)} == {"double", "cell"}


def test_what_doubles_cannot_hold_keeps_its_type(folder, monkeypatch):
    monkeypatch.setattr(export, "MATLAB_MOST_BYTES", 100)
    arrays = {"ids": np.array([2**53 + 1]), "wide": np.ones((4, 4), "f4"), "x": np.ones(4, "f4")}
    export.save_arrays(arrays, Path("out.mat"), Dataset(Path(), {}, [], {}))
    assert [kind for _, _, kind in io.whosmat("out.mat")] == ["int64", "single", "double"]
