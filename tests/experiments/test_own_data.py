"""`--data`: a user's HDF5 file in place of a config's dataset, through every command."""

from pathlib import Path

import h5py
import pytest

import scsl_cli

DATA = "-c run.yaml --data mine.h5"


def write_features(arrays, train_rows=80):
    with h5py.File("mine.h5", "w") as file:
        for split, rows in {"train": slice(train_rows), "test": slice(None)}.items():
            for name, key in {"image": "x", "text": "t", "labels": "y"}.items():
                file[f"{split}/{name}"] = arrays[f"{key}_{split}"][rows]


def test_it_gives_what_the_same_arrays_give_from_a_source(scsl, project):
    write_features(project, train_rows=100)
    assert scsl.maps("train", DATA) == scsl.maps("train -c run.yaml")


def test_every_command_uses_it_and_none_changes_it(scsl, project):
    write_features(project)
    before = Path("mine.h5").read_bytes()
    own = scsl.json("train", DATA)
    usual = scsl.maps("train -c run.yaml")
    figures = {row["name"]: row["map"] for row in own["results"]}
    assert (own["dataset"]["file"], own["dataset"]["train"]) == ("mine.h5", 80) and figures != usual
    assert scsl.maps("eval", DATA) == scsl.maps("eval -c run.yaml --run 1") == figures
    assert scsl.maps("eval -c run.yaml") == usual
    assert scsl.maps("sweep alpha --values 1", DATA) == {"scsl": figures["scsl"]}
    assert "mine.h5" in scsl("report --set figures.draw=objective", DATA).out
    assert scsl.maps("train -c runs/run/config.yaml") == figures
    assert scsl_cli.run("run.yaml", data=Path("mine.h5")).to_dict()["dataset"] == own["dataset"]
    assert scsl.json("train --synthetic", DATA)["dataset"]["train"] == 80
    for command in ("prepare --force", "search --item 1", "embed"):
        scsl(command, DATA)
    assert Path("mine.h5").read_bytes() == before


def test_a_change_to_it_fails_a_check_and_is_refused_by_eval(scsl, project):
    write_features(project)
    Path("recorded.json").write_text(scsl("train -f json", DATA).out)
    check = "train --check 1e-6 --against recorded.json"
    scsl(check, DATA)
    write_features(project, train_rows=40)
    assert "trained on another dataset" in scsl.error("eval -c run.yaml")
    scsl(check, DATA, status=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--data gone.h5", "there is no file gone.h5"),
        ("--data f.npz", "scsl inspect f.npz"),
        ("--data mine.h5 --set dataset.source.split.seed=1", "Remove one of the two"),
        ("--set dataset.path=mine.h5", "either could be meant"),
    ],
)
def test_what_cannot_be_meant_is_refused(scsl, project, options, message):
    write_features(project)
    assert message in scsl.error("train -c run.yaml", options)


def test_a_subset_of_it_is_announced(scsl, project):
    write_features(project)
    assert "are used" not in scsl("train", DATA).err
    told = scsl("train --set dataset.subset=multi-label", DATA).err
    assert "only the multi-label items of mine.h5 are used" in told


def test_a_gap_in_it_is_named_by_its_split(scsl, project):
    write_features(project)
    with h5py.File("mine.h5", "a") as file:
        file["test/text"][7, 0] = float("nan")
    assert "test: view text holds NaN or infinity, first in item 8" in scsl.error("train", DATA)
