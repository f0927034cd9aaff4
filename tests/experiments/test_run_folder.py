"""A result never belongs to other data or code, and finished work is kept."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import scsl_cli
from scsl_cli import CCA, SCSL
from scsl_cli.methods import spec
from tests.support.projects import write_arrays_config, write_project

pytestmark = pytest.mark.usefixtures("project")
TRAIN = "train -c run.yaml"


@pytest.fixture
def fits(monkeypatch):
    """The names of the methods that have been fitted."""
    fitted = []
    for method in (CCA, SCSL):

        def watched(model, data, learn=method.learn):
            fitted.append(model.name)
            return learn(model, data)

        monkeypatch.setattr(method, "learn", watched)
    return fitted


def shown():
    return json.loads(Path("runs/run/results.json").read_text())


def damage(path, member):
    with h5py.File(path) as file:
        offset = file[member].id.get_offset()
    with Path(path).open("r+b") as file:
        file.seek(offset)
        file.write(bytes(64))


def test_jobs_with_other_splits_share_a_folder(scsl, folder):
    write_arrays_config("f.npz:x_train", "f.npz:t_train", "f.npz:y_train")
    options = [f"-m cca -m scsl --set dataset.source.split.seed={seed}" for seed in range(8)]
    alone = [scsl.maps(TRAIN, own) for own in options]
    for made in ("data", "runs"):
        shutil.rmtree(made)
    commands = [
        [sys.executable, "-m", "scsl_cli", *f"{TRAIN} -f json {o}".split()] for o in options
    ]
    jobs = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    printed = [json.loads(job.communicate()[0]) for job in jobs]
    assert [{row["name"]: row["map"] for row in run["results"]} for run in printed] == alone
    assert len({str(maps) for maps in alone}) == 8 and shown() in printed
    assert scsl.maps("eval -c run.yaml") == {row["name"]: row["map"] for row in shown()["results"]}
    assert [scsl.maps("eval -c run.yaml", own) for own in options[:3]] == alone[:3]


def test_train_and_sweep_share_their_trials(scsl, fits):
    scsl(TRAIN)
    scsl("sweep alpha -c run.yaml --values 1,2")
    scsl(TRAIN, "--set methods.scsl.alpha=2")
    assert fits == ["cca", "scsl", "scsl"]


def test_an_edit_of_a_built_in_method_makes_it_stale(scsl, fits, monkeypatch):
    scsl(TRAIN)
    usual = spec._source_of
    monkeypatch.setattr(spec, "_source_of", lambda name: usual(name) + "!" * (name == "cca"))
    assert "cca is used as it was saved, though its code" in scsl("eval -c run.yaml").err
    Path("runs/run/store/receipt.json").unlink()  # it watches the files, which this leaves alone
    scsl(TRAIN)
    assert fits == ["cca", "scsl", "cca"]


def test_any_change_ends_that_shortcut(scsl, project):
    first = scsl.maps(TRAIN)
    for made in ("runs/run/models/cca.h5", "runs/run/results.json", "data/run.h5"):
        Path(made).unlink()
        assert scsl.maps(TRAIN) == first and Path(made).exists()
    receipt = Path("runs/run/store/receipt.json")
    receipt.write_text(receipt.read_text().replace(str(first["cca"]["average"]), "0.99"))
    assert scsl.maps(TRAIN) == first
    times = Path("f.npz").stat()
    np.savez("f.npz", **project | {"x_train": project["x_train"][::-1]})
    os.utime("f.npz", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert scsl.maps(TRAIN)["cca"]["average"] < first["cca"]["average"] - 0.02


def test_damaged_files_are_made_again_or_refused(scsl):
    intact = scsl.maps(TRAIN)
    damage("runs/run/scores/scsl.h5", "image->text/map")
    assert scsl.maps(TRAIN) == intact
    damage("runs/run/models/scsl.h5", "views/0/0/weights")
    assert "scsl.h5" in scsl.error("eval -c run.yaml")
    assert scsl.maps(TRAIN) == scsl.maps("eval -c run.yaml") == intact


def test_rows_trained_one_at_a_time_add_up(scsl):
    together = scsl.json(TRAIN, "--set output=other")
    assert list(scsl.rows(TRAIN, "-m cca")) == ["cca"]
    scsl(TRAIN, "-m scsl")
    for row in (*together["results"], *(rows := shown()["results"])):
        del row["seconds"]
    assert rows == together["results"]
    assert list(scsl.rows("eval -c runs/run/config.yaml")) == ["cca", "scsl"]
    scsl(TRAIN, "-m cca --set evaluation.relevance=exact")
    assert [row["name"] for row in shown()["results"]] == ["cca"]


def test_forgetting_tune_loses_no_tuned_model(scsl, fits):
    tuned = scsl.maps(TRAIN, "--tune")
    assert "--tune brings it back" in scsl(TRAIN).err
    fits.clear()
    assert scsl.maps(TRAIN, "--tune") == tuned and not fits


@pytest.mark.parametrize(
    "options",
    [
        "--tune",
        "--set dataset.subset=multi-label",
        "--set methods.scsl.dim=2 --set preprocess=l2",
        "--set methods.scsl.dim.each=2,3",
        "--set repeats.count=2 --set repeats.vary=split --set seed=4",
    ],
)
def test_eval_and_search_find_the_run_that_was_trained(scsl, options):
    trained = scsl.json(TRAIN, options)["results"]
    outcome = scsl("eval -c run.yaml -f json")
    assert [row["map"] for row in json.loads(outcome.out)["results"]] == [r["map"] for r in trained]
    assert "as it was saved" not in outcome.err + scsl("search -c run.yaml --item 4").err


def test_eval_says_when_the_config_has_changed(scsl):
    trained = scsl.maps(TRAIN)
    write_project(methods={"cca": {"dim": 4}, "scsl": {"dim": 2}})
    outcome = scsl("eval -c run.yaml")
    assert "scsl is used as it was saved" in outcome.err and "cca is" not in outcome.err
    assert scsl.maps("eval -c run.yaml") == trained


def test_eval_never_shows_a_model_under_another_study(scsl, monkeypatch):
    clean = scsl.maps(TRAIN)
    noise = "--set training.label_noise=0.8"
    with monkeypatch.context() as patch:
        patch.setattr(
            "scsl_cli.experiments.train.show_run", lambda *_: None
        )  # as if it were killed
        scsl(TRAIN, noise)
    assert scsl.maps("eval -c run.yaml") == clean
    noisy = scsl.maps(TRAIN, "-m sm --set training.label_noise=0.6")
    assert scsl.maps("eval -c run.yaml") == noisy
    from_python = scsl_cli.run("run.yaml", {"training.row_share": 0.5}).to_dict()
    assert scsl.json("eval -c run.yaml")["training"] == from_python["training"]


def test_a_rows_settings_outlast_other_jobs_and_options(scsl):
    scsl(TRAIN)
    narrow = scsl.maps(TRAIN, "--set methods.cca.dim=1")
    assert scsl.maps("eval -c run.yaml --set seed=0") == narrow
    both = narrow | scsl.maps(TRAIN, "-m scsl --set preprocess=l2")
    assert scsl.maps("eval -c run.yaml") == both
    assert scsl.maps("train -c runs/run/config.yaml --set output=again") == both


def test_a_report_on_one_row_keeps_the_sweep_of_another(scsl):
    scsl("sweep alpha -c run.yaml --values 1,2 --set methods.scsl.dim=2")
    path = Path("runs/run/sweeps/scsl-alpha-test.json")
    saved = path.read_bytes()
    scsl("report -c run.yaml -m cca")
    assert path.read_bytes() == saved
    assert len(list(Path("runs/run/store").rglob("model.h5"))) == 3


def test_a_check_against_nan_fails(scsl):
    recorded = scsl.json(TRAIN)
    recorded["results"][0]["map"]["average"] = np.nan
    Path("nan.json").write_text(json.dumps(recorded))
    assert "cca map average" in scsl(TRAIN, "--check 0.5 --against nan.json", status=3).err
