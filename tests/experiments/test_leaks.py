"""No command gives a figure from data with a leak, unless the config allows that by name."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml

from scsl_cli import run
from scsl_cli.common.feedback import kind_of
from scsl_cli.common.hdf5 import write_json
from scsl_cli.config.loading import ConfigFile, Override
from scsl_cli.experiments.job import Request, open_jobs
from scsl_cli.upgrade import config_is_unchanged, upgrade_dataset
from tests.support.projects import PROJECT, write_arrays_config, write_config
from tests.support.publishers import write_image, write_lines
from tests.support.sources import labelled

BLOCK = labelled()
CLASSES = BLOCK["labels"].argmax(axis=1)
LEAKY = BLOCK | {"text": np.c_[np.arange(120), BLOCK["text"], CLASSES]}
KEY = "dataset.allow: [row-numbers, labels-in-view]"
ALLOW = "--set dataset.allow=[row-numbers,labels-in-view]"


@pytest.fixture
def leaky(folder):
    np.savez("f.npz", **LEAKY)
    write_arrays_config("f.npz:image", "f.npz:text", "f.npz:labels", row={"dim": 4, "ridge": 0})


def allow_in_config(file, kinds):
    config = yaml.safe_load(Path(file).read_text())
    config["dataset"]["allow"] = kinds
    Path(file).write_text(yaml.safe_dump(config, sort_keys=False))


def test_every_way_to_a_figure_is_refused(scsl, leaky):
    assert KEY in scsl("prepare -c run").err
    for command in ("train", "sweep alpha", "report", "prepare --export out.npz"):
        assert scsl.error(command, "-c run").endswith(KEY)
    assert scsl.error("train -c run --set dataset.allow=row-numbers").endswith(KEY)
    assert scsl.error("train -c run --data data/run.h5").endswith(KEY)
    with pytest.raises(ValueError, match="column 11"):
        run("run")
    assert not Path("runs").exists() and not Path("out.npz").exists()


def test_the_remedy_works(scsl, leaky):
    text = "dataset.source.all.views.text={file: 'f.npz:text', drop: [1, 11]}"
    assert "leaks" not in scsl.json("train -c run", ["--set", text])["dataset"]


def test_an_allowed_leak_is_in_the_results_and_needs_no_new_dataset(scsl, leaky):
    scsl("prepare -c run")
    assert "prepared" not in scsl("train -c run", ALLOW).err
    found = scsl.json("eval -c run")
    assert found["dataset"]["leaks"] == ["labels-in-view", "row-numbers"]
    assert "column 11 (counting from 1) gives away the labels." in found["notes"][1]
    request = Request(ConfigFile.read("run"), [Override.from_text(ALLOW.split()[1])])
    assert list(map(kind_of, open_jobs([request])[0].caveats)) == ["leak", "leak"]


def test_a_saved_run_is_scored_only_while_its_leaks_are_allowed(scsl, leaky):
    kinds = ["row-numbers", "labels-in-view"]
    allow_in_config("run.yaml", kinds)
    trained = scsl.maps("train -c run")
    allow_in_config("run.yaml", None)
    for command in ("eval", "report --run latest"):
        assert scsl.error(command, "-c run").endswith(KEY)
    assert scsl.maps("eval -c run", ALLOW) == trained


def test_allow_is_no_change_to_a_released_run(scsl, folder):
    shutil.copytree(PROJECT / "tests/released/be061a0", folder, dirs_exist_ok=True)
    before = scsl.maps("eval -c added")
    allow_in_config("added.yaml", ["shared-items"])
    assert scsl.maps("eval -c added") == before
    digest = yaml.safe_load(Path("runs/added/run.json").read_text())["config"]
    assert config_is_unchanged(digest, ConfigFile.read("added").keys)


def test_what_an_earlier_release_found_is_sought_again(folder):
    of_source = "The text view is model-labelled, by a detector."
    found = ["In view text, column 5 gives away", "1,020 of 2,000 test rows repeat"]
    with h5py.File("old.h5", "w") as file:
        file.attrs["format_version"] = 2
        write_json(file, "provenance", {"caveats": [of_source, *found]})
        assert upgrade_dataset(file)[1]["caveats"] == [of_source]


def test_a_plain_file_is_examined_in_the_subset_that_is_used(scsl, folder):
    block = labelled(400)
    block["labels"][np.r_[:6, 200:220], :2] = 1
    block["image"][200:204] = block["image"][:4]
    with h5py.File("own.h5", "w") as file:
        for name, values in block.items():
            file[f"train/{name}"], file[f"test/{name}"] = values[:200], values[200:]
    write_config(None, methods=["cca"])
    scsl("train -c run --data own.h5")
    refusal = scsl("train -c run --data own.h5 --set dataset.subset=multi-label", status=2).err
    assert "4 of 20 test rows repeat a training item" in refusal


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("dataset.allow=all", "'shared-items'"),
        ("repeats.vary=split", "repeats.vary has no effect"),
        ("evaluation.divisor=min", "evaluation.divisor is for map@K"),
    ],
)
def test_a_key_that_could_have_no_effect_is_refused(scsl, leaky, setting, words):
    assert words in scsl.error("train -c run --set", setting)


def test_a_list_with_unseen_test_classes_is_not_drawn_again(scsl, folder, mean_colours):
    rows = [f"{n}.png,word{n % 7},{n % 4},{'train' if n % 4 < 2 else 'test'}" for n in range(24)]
    for number in range(24):
        write_image(f"{number}.png", 10 * number)
    write_lines("items.csv", ["image,caption,label,split", *rows])
    write_config({"kind": "files", "csv": "items.csv", "split": {"test": 0.5}})
    assert "dataset.source.split would pool splits" in scsl.error("prepare -c run")


def test_labels_among_the_features_are_found_after_each_row_is_scaled(scsl):
    random, labels = np.random.default_rng(0), np.arange(120) % 4
    noise = random.normal(size=(2, 120, 6))
    rows = np.hstack([noise[0], np.eye(4)[labels]])
    np.savez("f.npz", a=rows / np.linalg.norm(rows, axis=1)[:, None], b=noise[1], y=labels)
    write_arrays_config("f.npz:a", "f.npz:b", "f.npz:y")
    assert "columns 7, 8, 9 and 1 more" in scsl.error("train -c run.yaml")


def test_two_items_with_one_caption_are_no_leak(scsl):
    image, text = np.random.default_rng(0).normal(size=(2, 8, 5))
    text[1] = text[0]
    np.savez("f.npz", a=image, b=text)
    block = {"views": {"image": "f.npz:a", "text": "f.npz:b"}}
    write_config({"kind": "arrays", "test": block, "items": "rows"}, methods=["identity"])
    assert "leaks" not in scsl.json("train -c run.yaml")["dataset"]
