"""Each job has one record, later commands use one whole, and finished work is never lost."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import scsl_cli
from scsl_cli import CCA, SCSL
from scsl_cli.experiments import history, store
from tests.support.projects import OPEN, write_arrays_config, write_project

pytestmark = pytest.mark.usefixtures("project")
TRAIN = "train -c run.yaml"


@pytest.fixture
def fits(monkeypatch):
    """The names of the methods that have been fitted."""
    fitted = []
    for method in (CCA, SCSL):

        def watched(model, *arguments, fit=method.fit_shared):
            fitted.append(model.name)
            return fit(model, *arguments)

        monkeypatch.setattr(method, "fit_shared", watched)
    return fitted


def shown():
    return json.loads(Path("runs/run/results.json").read_text())


def record(number):
    return json.loads(Path(f"runs/run/history/{number}/run.json").read_text())


def maps_of(results):
    return {row["name"]: row["map"] for row in results["results"]}


def start(options):
    command = [sys.executable, "-m", "scsl_cli", *f"{TRAIN} -f json {options}".split()]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def damage(path, member):
    with h5py.File(path) as file:
        offset = file[member].id.get_offset()
    with Path(path).open("r+b") as file:
        file.seek(offset)
        file.write(bytes(64))


def test_jobs_with_other_splits_share_a_folder(scsl, folder):
    write_arrays_config("f.npz:x_train", "f.npz:t_train", "f.npz:y_train")
    options = [f"-m cca -m scsl --set dataset.source.split.seed={seed}" for seed in range(3)]
    alone = [scsl.maps(TRAIN, own) for own in options]
    for made in ("data", "runs"):
        shutil.rmtree(made)
    jobs = list(map(start, options))
    printed = [json.loads(job.communicate()[0]) for job in jobs]
    assert [{row["name"]: row["map"] for row in run["results"]} for run in printed] == alone
    assert len({str(maps) for maps in alone}) == 3 and shown() in printed
    assert scsl.maps("eval -c run.yaml") == {row["name"]: row["map"] for row in shown()["results"]}
    assert [scsl.maps("eval -c run.yaml", own) for own in options] == alone


def test_train_and_sweep_share_their_trials(scsl, fits):
    scsl(TRAIN)
    scsl("sweep alpha -c run.yaml --values 1,2")
    scsl(TRAIN, "--set methods.scsl.alpha=2")
    assert fits == ["cca", "scsl", "scsl"]


def test_another_version_of_scsl_fits_again_and_still_scores_the_record(scsl, fits, monkeypatch):
    trained = scsl.maps(TRAIN)
    monkeypatch.setattr(store, "package_digest", lambda: "another")
    assert scsl.maps("eval -c run.yaml") == trained and len(fits) == 2
    scsl(TRAIN)
    assert fits == ["cca", "scsl"] * 2


def test_what_is_deleted_or_changed_is_made_again(scsl, project):
    first = scsl.maps(TRAIN)
    for made in ("runs/run/models/cca.h5", "runs/run/results.json", "data/run.h5"):
        Path(made).unlink()
        assert scsl.maps(TRAIN) == first and Path(made).exists()
    times = Path("f.npz").stat()
    np.savez("f.npz", **project | {"x_train": project["x_train"][::-1]})
    os.utime("f.npz", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert scsl.maps(TRAIN)["cca"]["average"] < first["cca"]["average"] - 0.02


@pytest.mark.parametrize(
    "deleted", ["runs/run/store", "runs/run/history", "runs/run/models", "data/scsl-versions"]
)
def test_eval_needs_no_one_of_the_folders(scsl, deleted):
    trained = scsl.maps(TRAIN, "--set methods.cca.dim=2")
    shutil.rmtree(deleted)
    assert scsl.maps("eval -c run.yaml") == trained
    scsl(TRAIN)
    assert scsl.maps("eval -c run.yaml --run 1") == trained


def test_a_record_says_what_ran_and_never_changes(scsl, monkeypatch):
    write_project(methods=OPEN)
    subprocess.run(["git", "init", "-q"], check=True)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    subprocess.run(["git", *author, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    monkeypatch.setattr(sys, "argv", ["/bin/scsl", "train", "--tune"])
    printed = scsl.json(TRAIN, "--set methods.cca.dim=2 --tune")
    first, folder = record(1), Path("runs/run/history/1")
    assert first == json.loads(Path("runs/run/run.json").read_text())
    assert (first["id"], first["command_line"]) == ("1", ["scsl", "train", "--tune"])
    assert first["config"]["methods"]["cca"] == {"method": "cca", "dim": 2, "tune": True}
    assert first["versions"]["scsl"] == scsl_cli.__version__ and first["processor"]
    assert first["git_commit"] == subprocess.getoutput("git rev-parse HEAD")
    assert json.loads((folder / "results.json").read_text()) == printed
    assert (folder / "models/cca.h5").samefile("runs/run/models/cca.h5")

    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    for command in (f"{TRAIN} --fresh", "eval -c run", "sweep alpha -c run --values 1"):
        scsl(command)
    Path("runs/run/results.json").write_text("edited")
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before
    assert [record(number)["command"] for number in (2, 3, 4)] == ["train", "eval", "sweep"]


def test_files_are_copied_where_they_cannot_be_linked(scsl, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "no links")

    monkeypatch.setattr(os, "link", refuse)
    assert scsl.maps(TRAIN) == scsl.maps("eval -c run.yaml")
    assert Path("runs/run/models/cca.h5").stat().st_nlink == 1


def test_a_drive_without_locks(scsl, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    assert scsl.maps(TRAIN) == maps_of(shown())


@pytest.mark.parametrize("command", [TRAIN, "eval -c run.yaml", "sweep alpha -c run --values 1"])
@pytest.mark.parametrize("full", ["store", "history", "results.json"])
def test_a_full_disk_never_loses_the_table(scsl, monkeypatch, command, full):
    trained = scsl.maps(TRAIN)
    shutil.rmtree("runs/run/store")
    replace = Path.replace

    def fill(path, target):
        if full in Path(target).parts:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", fill)
    outcome = scsl(command, "-f json", status=2)
    assert maps_of(json.loads(outcome.out))["scsl"] == trained["scsl"]
    assert "cannot be written: No space left" in outcome.err
    assert maps_of(scsl_cli.run("run.yaml").to_dict()) == trained


@pytest.mark.parametrize("written", [1, 2, 3, 5, 8, 11, 14])
def test_a_job_that_stops_at_any_write_loses_no_finished_row(scsl, fits, monkeypatch, written):
    before = scsl.maps(TRAIN)
    options, replace, done = "--set seed=1 --set preprocess=l2", Path.replace, []

    def stop(path, target):
        if len(done) == written:
            raise KeyboardInterrupt
        done.append(Path(target))
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stop)
        scsl(TRAIN, options, status=130)
    meanwhile = scsl.maps("eval -c run.yaml")
    fits.clear()
    after = scsl.maps(TRAIN, options)
    saved = sum(path.parts[2:4] == ("store", "models") for path in done)
    assert len(fits) == 2 - saved and meanwhile in (before, after) and before != after


def test_a_killed_job_loses_only_the_row_in_flight(scsl, fits):
    Path("slow.py").write_text(
        "import time\nclass Slow:\n"
        "    def fit(self, views, labels): open('fitting', 'w'); time.sleep(60)\n"
        "    def transform_view(self, view, rows): return rows"
    )
    with start("--allow-code -m cca -m scsl -m slow.py:Slow") as job:
        while not Path("fitting").exists() and job.poll() is None:
            time.sleep(0.05)
        job.kill()
    assert list(scsl.rows(TRAIN)) == ["cca", "scsl"] and not fits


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


def test_a_job_that_takes_the_number_first_is_added_too(scsl, monkeypatch):
    write = history._write

    def after_another_job(*arguments):
        monkeypatch.setattr(history, "_write", write)
        scsl_cli.run("run.yaml", methods="scsl")
        write(*arguments)

    monkeypatch.setattr(history, "_write", after_another_job)
    scsl(TRAIN, "-m cca")
    assert list(maps_of(shown())) == ["scsl", "cca"] and record(2)["earlier_rows"] == {"scsl": "1"}


def test_a_job_that_is_slow_to_show_its_table_does_not_hide_a_later_one(scsl, monkeypatch):
    save = history.save_results

    def after_another_job(*arguments):
        monkeypatch.setattr(history, "save_results", save)
        scsl_cli.run("run.yaml", methods="scsl")
        save(*arguments)

    monkeypatch.setattr(history, "save_results", after_another_job)
    scsl(TRAIN, "-m cca")
    assert list(maps_of(shown())) == ["cca", "scsl"]


def test_an_earlier_row_whose_config_has_changed_is_left_out_of_eval(scsl):
    scsl(TRAIN)
    write_project(methods={"cca": {"dim": 1}, "scsl": {"dim": 4}})
    scsl(TRAIN, "-m scsl")
    outcome = scsl("eval -c run.yaml -f json")
    assert list(maps_of(json.loads(outcome.out))) == ["scsl"]
    assert "methods.cca.dim is 1, and was 4 in run 1" in outcome.err
    assert "no saved model" not in outcome.err


def test_the_unchanged_rows_of_that_job_stay_and_name_its_options(scsl):
    write_project(methods={"cca": {"dim": 4}, "pls": {}, "scsl": {}})
    earlier = scsl.maps(TRAIN, "--set methods.pls.dim=2")
    write_project(methods={"cca": {"dim": 1}, "pls": {}, "scsl": {}})
    scsl(TRAIN, "-m scsl")
    outcome = scsl("eval -c run.yaml -f json")
    assert maps_of(json.loads(outcome.out)) == {name: earlier[name] for name in ("pls", "scsl")}
    assert "pls: as in run 1: --set methods.pls.dim=2" in outcome.err


def test_forgetting_tune_loses_no_tuned_model(scsl, fits):
    tuned = scsl.maps(TRAIN, "--tune")
    assert scsl.maps(TRAIN) != tuned
    fits.clear()
    assert scsl.maps("eval -c run.yaml --run 1") == tuned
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
    for again in ("", options.replace("--tune", "--run latest"), "-c runs/run/config.yaml"):
        found = scsl.json("eval", again, "" if "-c" in again.split() else "-c run.yaml")["results"]
        assert [row["map"] for row in found] == [row["map"] for row in trained]
    scsl("search -c run.yaml --item 4")


def test_set_selects_one_whole_job(scsl):
    first = scsl.maps(TRAIN, "--set methods.cca.dim=2 --set methods.cca.ridge=0.1")
    second = scsl.maps(TRAIN, "--set methods.scsl.dim=2")
    as_typed_otherwise = "--set methods.cca.ridge=1e-1 --set methods.cca.dim=2 --set table.digits=2"
    assert scsl.maps("eval -c run.yaml", as_typed_otherwise) == first != second
    assert scsl.maps("eval -c run.yaml --run 1") == first
    assert scsl.maps("eval -c run.yaml") == scsl.maps("eval -c run.yaml --run latest") == second
    for command in ("eval", "search --item 1", "embed"):
        message = scsl.error(command, "-c run.yaml --set methods.cca.dim=2")
        assert "exactly --set methods.cca.dim=2" in message and "scsl train" in message
    assert "methods.scsl.dim is 3" in scsl.error("eval -c run --run 2 --set methods.scsl.dim=3")
    assert "Choose from: latest, 2, 1." in scsl.error("eval -c run.yaml --run 3")


def test_a_train_that_fits_nothing_is_recorded_too(scsl):
    first = scsl.maps(TRAIN, "--set methods.cca.dim=1")
    scsl(TRAIN)
    scsl(TRAIN, "--set methods.cca.dim=1")
    assert scsl.maps("eval -c run.yaml") == first


@pytest.mark.parametrize(
    ("before", "after", "key"),
    [
        ({}, {"methods": OPEN | {"scsl": {"dim": 2}}}, "methods.scsl.dim is 2, and was 4"),
        ({}, {"methods": OPEN | {"scsl": {}}}, "methods.scsl.dim is not set, and was 4"),
        ({}, {"methods": OPEN | {"scsl": {"dim": 4, "tune": True}}}, "methods.scsl.tune"),
        ({}, {"methods": OPEN | {"pls": {}}}, "methods.pls is not in run 1"),
        ({}, {"methods": {"cca": {"dim": 4}}}, "methods.scsl is gone"),
        ({}, {"training": {"label_noise": 0.5}}, "training.label_noise"),
        ({}, {"repeats": 2}, "repeats.count"),
        ({"seed": 3}, {}, "seed is 0, and was 3"),
        ({"preprocess": [{"pca": 1}]}, {"preprocess": [{"pca": 1.0}]}, "preprocess"),
    ],
)
def test_a_config_that_differs_from_the_record_is_refused(scsl, before, after, key):
    write_project(**{"methods": OPEN} | before)
    scsl(TRAIN)
    write_project(**{"methods": OPEN} | after)
    for command in ("eval", "search --item 1", "embed", "report --run latest"):
        message = scsl.error(command, "-c run.yaml")
        assert key in message and "Run scsl train" in message


def test_how_a_run_is_scored_and_shown_may_differ_and_so_may_a_default(scsl):
    trained = scsl.maps(TRAIN)
    path = Path("runs/run/history/1/run.json")
    path.write_text(path.read_text().replace('"folds": 5', '"folds": 10'))
    published = {"map": {"cca": {"average": 0.5}}}
    write_project(seed=0, table={"digits": 2}, published=published, evaluation={"metrics": "p@5"})
    assert scsl.maps("eval -c run.yaml") == trained


def test_an_edit_of_the_config_during_a_job_is_not_taken_for_what_it_ran(scsl, monkeypatch):
    learn = CCA.learn

    def edit(model, data):
        Path("run.yaml").write_text("methods: {")
        return learn(model, data)

    monkeypatch.setattr(CCA, "learn", edit)
    assert scsl.maps(TRAIN) == maps_of(shown())
    assert record(1)["config"]["methods"]["scsl"]["dim"] == 4


def test_the_config_of_a_renamed_run_folder_scores_that_folder(scsl):
    first = scsl.maps(TRAIN, "--set methods.cca.dim=1")
    Path("runs/run").rename("runs/first")
    assert scsl.maps(TRAIN) != first == scsl.maps("eval -c runs/first/config.yaml")


def test_eval_repeats_the_study_of_a_run_from_python(scsl):
    from_python = scsl_cli.run("run.yaml", {"training.row_share": np.float64(0.5)}).to_dict()
    found = scsl.json("eval -c run.yaml --set training.row_share=.5")
    assert (found["training"], maps_of(found)) == ({"row_share": 0.5}, maps_of(from_python))


def test_a_rows_settings_outlast_other_jobs_and_options(scsl):
    narrow = scsl.maps(TRAIN, "--set methods.cca.dim=1")
    both = narrow | scsl.maps(TRAIN, "-m scsl --set preprocess=l2")
    assert scsl.maps("eval -c run.yaml") == both
    assert scsl.maps("train -c runs/run/config.yaml --set output=again") == both


def test_a_model_that_was_fitted_for_another_rule_says_so(scsl):
    scsl(TRAIN, "-m ppr --set methods.ppr.landmarks=20")
    row = scsl.rows("eval -c run.yaml --set evaluation.relevance=exact")["ppr"]
    assert "it was fitted for the relevance rule any" in row["notes"]


def test_a_check_against_nan_fails(scsl):
    recorded = scsl.json(TRAIN)
    recorded["results"][0]["map"]["average"] = np.nan
    Path("nan.json").write_text(json.dumps(recorded))
    assert "cca map average" in scsl(TRAIN, "--check 0.5 --against nan.json", status=3).err
