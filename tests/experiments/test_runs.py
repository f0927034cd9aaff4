"""`scsl runs`: listing, comparing, bundling and cleaning."""

import json
import os
import re
import shutil
import time
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from scsl_cli import run
from tests.support.projects import PROJECT, write_plain_file, write_project

pytestmark = pytest.mark.usefixtures("project")

RUN = Path("runs/run")
MINE = """
from tools.sizes import WIDTH

class Mine:
    def fit(self, views, labels):
        pass
    def transform_view(self, view, rows):
        return rows[:, :WIDTH]
"""


def test_runs_are_listed_latest_first(scsl):
    assert scsl.json("runs -c run")["runs"] == []
    scsl("train -c run")
    scsl("train -c run -m cca --set methods.cca.dim=2")
    scsl("eval -c run -m scsl")
    listed = [(one["id"], one["command"], one["rows"]) for one in scsl.json("runs -c run")["runs"]]
    rows = ["cca", "scsl"]
    assert listed == [("3", "eval", ["scsl"]), ("2", "train", rows), ("1", "train", rows)]
    assert "train --set methods.cca.dim=2 --method cca  cca, scsl" in scsl("runs -c run").out


def test_runs_are_compared_by_their_scores_and_their_keys(scsl):
    first = scsl.maps("train -c run")
    second = scsl.maps("train -c run --set methods.cca.dim=2 --set methods.pls.dim=2")
    found = scsl.json("runs -c run 1 latest")
    assert found["differences"] == {
        "methods.cca.dim": {"1": 4, "2": 2},
        "methods.pls": {"1": None, "2": "pls"},
    }
    line = next(line for line in scsl("runs -c run 1 2").out.splitlines() if line.startswith("cca"))
    expected = [f"{value:.4f}" for maps in (first, second) for value in maps["cca"].values()]
    assert re.findall(r"0\.\d+", line) == expected


def test_runs_on_other_data_are_told_apart(scsl, project):
    scsl("train -c run")
    np.savez("f.npz", **project | {"x_test": project["x_test"] + 1})
    scsl("train -c run")
    assert list(scsl.json("runs -c run 1 2")["differences"]) == ["dataset_fingerprint"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("1 7", "runs/run has no run 7"),
        ("1 2", "run 2 is a sweep"),
        ("2 --bundle out.zip", "Bundle a train or a report"),
        ("1 --bundle data.zip", "is no other file's"),
        ("--keep 1", "Add --clean"),
        ("1 --clean", "takes no id"),
    ],
)
def test_bad_arguments(scsl, monkeypatch, arguments, message):
    monkeypatch.setattr("scsl_cli.report.figures.sweep.save_sweep_figure", lambda *_: None)
    scsl("train -c run -m cca")
    scsl("sweep dim -c run -m cca --values 1")
    ZipFile("data.zip", "w").close()
    assert message in scsl.error("runs -c run", arguments)


# Bundles


def check_elsewhere(scsl, monkeypatch, data):
    """Unpack out.zip beside the data alone, and run the command in its README."""
    here = Path.cwd()
    there = here.with_name(f"{here.name}-elsewhere")
    shutil.unpack_archive("out.zip", there)
    shutil.move(data, there)
    monkeypatch.chdir(there)
    assert not any(str(here) in path.read_text() for path in there.glob("*.yaml"))
    command = Path("README.md").read_text().splitlines()[-1].replace("0.001", "0")
    outcome = scsl(command.removeprefix("    scsl"), "-f json")
    assert "check passed" in outcome.err
    return [row["name"] for row in json.loads(outcome.out)["results"]]


@pytest.mark.parametrize("method", ["lab/mine.py:Mine", "lab.mine:Mine"])
def test_a_bundle_has_the_code_as_it_ran(scsl, monkeypatch, method):
    for name, text in {"lab/mine.py": MINE, "tools/sizes.py": "WIDTH = 3"}.items():
        Path(name).parent.mkdir()
        Path(name).write_text(text)
    Path("tools/__init__.py").write_text("from . import more")
    Path("tools/more.py").touch()
    write_project(methods={"mine": {"method": method}, "cca": {"dim": 2}})
    scsl("train -c run --allow-code -m mine")
    scsl("train -c run --allow-code -m cca --set methods.cca.ridge=3")
    Path("lab/mine.py").write_text("raise SystemExit")
    scsl("runs -c run --bundle out.zip")
    assert check_elsewhere(scsl, monkeypatch, "f.npz") == ["mine", "cca"]


def test_a_bundle_holds_no_path_of_this_folder(scsl, monkeypatch, folder):
    write_plain_file()
    options = f"-c run --set output={folder}/out"
    scsl("train", options, f"--data {folder}/features.h5 --set repeats=2")
    scsl("runs 1 --bundle out.zip", options)
    scsl("runs 1 --bundle out.zip", options)
    assert check_elsewhere(scsl, monkeypatch, "features.h5") == ["cca", "scsl"]


def test_a_bundle_leaves_out_what_its_config_cannot_repeat(scsl, monkeypatch):
    write_project(
        methods={"cca": {"ridge": 1}, "mine": {"method": "pls"}}, table={"names": {"mine": "Ours"}}
    )
    scsl("train -c run -m cca@dim=2")
    scsl("train -c run -m cca@dim=3")
    assert "cca@dim=2 is left out" in scsl("runs -c run --bundle out.zip").err
    assert check_elsewhere(scsl, monkeypatch, "f.npz") == ["cca"]


def test_arrays_in_memory_cannot_be_bundled(scsl, project):
    run("run", {"dataset.source.test.labels": project["y_test"]})
    assert "arrays in memory" in scsl.error("runs -c run --bundle out.zip")


# Cleaning


def files(root=Path()):
    return {path for path in root.rglob("*") if path.is_file()}


def disk_used():
    return sum({path.stat().st_ino: path.stat().st_size for path in files()}.values())


def age(days=2):
    for path in files():
        os.utime(path, (time.time() - days * 86400,) * 2)


def clean(scsl, options=""):
    before, used = files(), disk_used()
    freed = scsl.json("runs -c run --clean", options)["freed"]
    removed = before - files()
    assert (freed["files"], freed["bytes"]) == (len(removed), used - disk_used())
    return removed


def test_clean_frees_only_what_no_record_names_and_no_job_has_used_today(scsl, monkeypatch):
    monkeypatch.setattr("scsl_cli.report.figures.sweep.save_sweep_figure", lambda *_: None)
    scsl("train -c run")
    named = files()
    scsl("sweep dim -c run -m cca --values 1,2,3,4")
    assert not clean(scsl)
    age()
    scsl("sweep dim -c run -m cca --values 1")
    removed = clean(scsl)
    assert len(removed) == 4 and not removed & named  # a model and scores, of 2 and 3
    monkeypatch.setattr("scsl_cli.experiments.store.fit", None)
    scsl("train -c run")
    scsl("sweep dim -c run -m cca --values 1,4")


@pytest.mark.parametrize("has_links", [True, False])
def test_keep_frees_the_models_of_earlier_runs_and_nothing_else(scsl, monkeypatch, has_links):
    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", lambda *_: (_ for _ in ()).throw(OSError()))
    scsl("train -c run --set methods.pls.dim=2")
    latest = scsl.maps("train -c run --set methods.cca.dim=2")
    theirs = [RUN / at / "best.h5" for at in ("models", "history/1/models", "store/scores")]
    for path in theirs:
        shutil.copyfile(RUN / "models/pls.h5", path)
    compared = scsl("runs -c run 1 2").out

    outside_store = {
        p.relative_to(RUN).as_posix() for p in clean(scsl, "--keep 1") if "store" not in p.parts
    }
    assert outside_store == {
        "models/pls.h5",
        *(f"history/1/models/{n}.h5" for n in ("cca", "scsl", "pls")),
    }
    assert len(files(RUN / "store/models")) == 2 and scsl.maps("eval -c run") == latest
    assert "as after scsl runs --clean" in scsl.error("eval -c run --run 1")

    clean(scsl, "--keep 0")
    assert {path for path in files(RUN) if "models" in path.parts} == set(theirs[:2])
    assert theirs[2].exists() and scsl("runs -c run 1 2").out == compared
    assert scsl.maps("train -c run --set methods.cca.dim=2") == latest


def test_keep_spares_a_model_that_a_row_reads(scsl):
    first = scsl.maps("train -c run -m cca")["cca"]
    rows = {"cca": {"dim": 2}, "old": {"method": "saved", "file": "runs/run/models/cca.h5"}}
    write_project(methods=rows)
    assert "is replaced by each train of this config" in scsl.error("train -c run")
    rows["old"]["file"] = "runs/run/history/1/models/cca.h5"
    write_project(methods=rows)
    clean(scsl, "--keep 0")
    assert scsl.json("runs -c run --clean --keep 0")["freed"]["without_models"] == []
    assert scsl.maps("train -c run")["old"] == first


def test_clean_follows_no_link_out_of_the_run_folder(scsl, folder):
    scsl("train -c run")
    for number, name in enumerate(("store", "history/1/models")):
        (RUN / name).rename(f"moved-{number}")
        (RUN / name).symlink_to(folder / f"moved-{number}")
    assert all(path.parent == RUN / "models" for path in clean(scsl, "--keep 0"))


def test_the_files_of_an_earlier_release_go_only_with_keep(scsl, folder):
    shutil.copytree(PROJECT / "tests/released/be061a0", folder, dirs_exist_ok=True)
    Path("run.yaml").write_text("extends: jobs\nname: jobs")
    age()
    assert scsl.json("runs -c run")["runs"][0]["id"] == "0" and not clean(scsl)
    assert {path.name for path in clean(scsl, "--keep 1")} == {"model.h5"}
    assert scsl.maps("eval -c jobs -m scsl --allow-code")
