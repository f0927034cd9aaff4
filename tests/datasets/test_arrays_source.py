from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml
from scipy import io

from tests.support.matlab73 import save_matlab73
from tests.support.projects import block, write_arrays_config, write_config
from tests.support.samples import sample

(IMAGE, TEXT), ONE_HOT = sample(size=30, labels=3, multi=False)
CLASSES = ONE_HOT.argmax(axis=1)


def write_arrays(image=IMAGE, text=TEXT, labels=ONE_HOT, **source):
    io.savemat("f.mat", {"x": image, "t": text, "y": labels})
    write_arrays_config("f.mat:x", "f.mat:t", "f.mat:y", **source)


def assert_holds_the_sample(dataset):
    for split in (dataset.train, dataset.test):
        assert np.array_equal(split.views["image"], IMAGE[split.ids])
        assert np.array_equal(split.views["text"], TEXT[split.ids])
        assert np.array_equal(split.labels, ONE_HOT[split.ids])
    assert sorted([*dataset.train.ids, *dataset.test.ids]) == list(range(30))


@pytest.mark.parametrize(
    "labels",
    [
        CLASSES,
        CLASSES[:, None] + 1,
        ONE_HOT.T,
        2.0 * ONE_HOT - 1,
        np.array(["ant", "bear", "cat"])[CLASSES],
    ],
)
def test_every_label_encoding_gives_the_same_dataset(prepare, labels):
    write_arrays(labels=labels)
    assert_holds_the_sample(prepare())


@pytest.mark.parametrize("header", ["", "label\n", "Labels of the items\n\nClass\n"])
@pytest.mark.parametrize("names", [["1", "2", "3"], ["big ant", "cat", "dog"]])
def test_labels_in_a_text_file(prepare, header, names):
    write_arrays()
    Path("y.csv").write_text(header + "\n".join(np.array(names)[CLASSES]))
    assert_holds_the_sample(prepare("--set dataset.source.all.labels=y.csv"))


def test_views_stored_as_columns_are_turned_with_a_note(scsl, prepare):
    write_arrays(IMAGE.T, TEXT.T, ONE_HOT.T)
    assert "f.mat:x is features × items" in scsl("prepare -c run.yaml").err
    assert_holds_the_sample(prepare())


def test_an_orientation_that_the_counts_do_not_settle_is_asked_for(scsl, prepare):
    square = np.arange(900.0).reshape(30, 30)
    write_arrays(square, TEXT.T)
    assert "items: rows or columns" in scsl.error("prepare -c run.yaml")
    train = prepare("--set dataset.source.items=columns").train
    assert np.array_equal(train.views["image"], square.T[train.ids])


@pytest.mark.parametrize("file", ["f.npz", "f.h5", "v73.mat"])
@pytest.mark.parametrize("spare_axes", [(2, 3), (1,), (0, 1)])
def test_axes_of_length_one_are_ignored(scsl, prepare, file, spare_axes):
    arrays = {"image": np.expand_dims(IMAGE, spare_axes), "text": TEXT, "y": CLASSES[:, None, None]}
    np.savez("f.npz", **arrays)
    save_matlab73(Path("v73.mat"), arrays)
    with h5py.File("f.h5", "w") as saved:
        saved.update(arrays)
    scsl(f"inspect {file} --write run.yaml")
    assert_holds_the_sample(prepare())


def test_unlabelled_items_are_dropped_with_a_count(scsl):
    write_arrays(labels=ONE_HOT * (np.arange(30) > 3)[:, None])
    assert "dropped 4 of 30 items" in scsl("prepare -c run.yaml").err
    summary = scsl.json("prepare -c run.yaml")["dataset"]
    assert (summary["train"], summary["test"]) == (13, 13)


def test_different_numbers_of_items_are_refused_with_both_shapes(scsl):
    write_arrays(text=TEXT[1:])
    message = scsl.error("prepare -c run.yaml")
    assert "(30, 12)" in message and "(29, 8)" in message


def test_a_text_file_that_stops_early_is_suspected(scsl):
    write_arrays()
    Path("y.txt").write_text("cat\ndog\ncat\nd")
    message = scsl.error("prepare -c run.yaml --set dataset.source.all.labels=y.txt")
    assert "y.txt stops within a line" in message


def test_a_folder_is_not_a_missing_config(scsl):
    Path("mine").mkdir()
    assert "mine is a folder" in scsl.error("prepare -c mine")


def test_different_widths_are_refused_with_both_shapes(scsl, project):
    np.savez("f.npz", **project | {"x_test": project["x_test"][:, 1:]})
    assert "train is (100, 12), test is (50, 11)" in scsl.error("prepare -c run.yaml")


def test_nan_names_the_view_and_the_item(scsl):
    write_arrays(text=np.where(np.arange(30)[:, None] > 5, np.nan, TEXT))
    assert "view text holds NaN or infinity, first in item 7" in scsl.error("prepare -c run.yaml")


def test_random_splits_are_seeded(prepare):
    write_arrays(split={"test": 10, "seed": 1})
    first = prepare().test.ids.tolist()
    assert len(first) == 10 and prepare("--force").test.ids.tolist() == first
    assert prepare("--set dataset.source.split.seed=2").test.ids.tolist() != first


def test_train_per_class_is_met_or_refused(scsl, prepare):
    write_arrays(split={"train_per_class": 4})
    command = "prepare -c run.yaml --set dataset.source.split."
    assert "split.test has no effect" in scsl.error(f"{command}test=10")
    fewest = ONE_HOT.sum(axis=0).min()
    assert f"has only {fewest} to draw" in scsl.error(f"{command}train_per_class={fewest + 1}")
    per_class = prepare()
    assert per_class.train.labels.sum(axis=0).tolist() == [4, 4, 4]


@pytest.mark.parametrize(
    ("subset", "rule"), [("multi-label", np.greater), ("single-label", np.equal)]
)
def test_subsets(prepare, project, subset, rule):
    wanted = np.flatnonzero(rule(project["y_test"].sum(axis=1), 1))
    assert prepare(f"--set dataset.subset={subset}").test.ids.tolist() == wanted.tolist()


def test_a_gallery_is_stored_apart(prepare, project):
    write_config(
        {
            "kind": "arrays",
            "train": block("train"),
            "test": block("test"),
            "gallery": block("train"),
        }
    )
    assert np.array_equal(prepare().gallery.views["text"], project["t_train"])


def test_inspect_prints_a_config_that_runs(scsl, project):
    listing, _, config = scsl("inspect f.npz").out.partition("# A config")
    assert "100 × 12" in listing
    Path("mine.yaml").write_text("#" + config)
    assert yaml.safe_load("#" + config)["dataset"]["source"]["test"]["labels"] == "f.npz:y_test"
    assert scsl.json("train -c mine.yaml")["dataset"]["views"] == {"x": 12, "text": 8}
