"""What reaches a fit under each study, and what the tables say of it."""

import csv
import io
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

from scsl_cli import CCA, load_model, mean_average_precision, run
from scsl_cli.methods import base
from tests.support.projects import GIVEN, block, write_config, write_project
from tests.support.quick_methods import LEARNING_METHODS, quick
from tests.support.samples import sample

TRAIN = "train -c run.yaml"
STUDIES = {
    "symmetric": {"label_noise": 0.6, "noise_kind": "symmetric"},
    "asymmetric": {"label_noise": 0.6, "noise_kind": "asymmetric"},
    "swap-one": {"label_noise": 0.6, "noise_kind": "swap-one"},
    "pairs": {"pair_noise": 0.6},
    "views": {"paired_share": 0.6},
    "labels": {"label_share": 0.6},
    "all": {"label_noise": 0.2, "pair_noise": 0.2, "paired_share": 0.8, "label_share": 0.8},
}


class Probe:
    """Remembers what each fit was given."""

    fits: ClassVar = []

    def fit(self, views, labels, present, labelled, items):
        self.fits.append(
            {
                "views": views,
                "labels": labels,
                "present": present,
                "labelled": labelled,
                "items": items,
            }
        )

    def transform_view(self, view, rows):
        return rows[:, :4]


def write_classes(size=150, change=None, **keys):
    """A project whose items have one of five classes. Gives the arrays, after `change`."""
    (image, text), labels = sample(size, multi=False)
    arrays = {}
    for split, rows in {"train": slice(100), "test": slice(100, None)}.items():
        arrays |= {f"x_{split}": image[rows], f"t_{split}": text[rows], f"y_{split}": labels[rows]}
    if change:
        change(arrays)
    np.savez("f.npz", **arrays)
    source = {"kind": "arrays", "train": block("train"), "test": block("test")}
    source |= keys.pop("source", {})
    write_config(None, dataset={"source": source, **keys.pop("dataset", {})}, **keys)
    return arrays


def probed(probe=Probe, **row):
    Probe.fits.clear()
    results = run("run.yaml", {"methods": {"probe": {"method": probe, **row}}})
    return Probe.fits[-1], results


def rows_of(array):
    return {row.tobytes() for row in np.asarray(array, float) if not np.isnan(row).any()}


@pytest.mark.parametrize("study", [*STUDIES, "unseen"])
def test_no_test_row_or_true_label_reaches_a_fit_or_its_tuning(scsl, monkeypatch, study):
    """Every fit, fold and held-out score has only rows of the export, which is the study's."""
    rows = {
        "cca": {"dim": 2},
        "scsl": {"ridge": {"grid": [1, 2]}},
        "ppr": {"dim": {"grid": [8, 9]}},
    }
    keys = (
        {"source": {"split": {"unseen_classes": 0.4}}}
        if study == "unseen"
        else {"training": STUDIES[study]}
    )
    arrays = write_classes(
        methods=rows, tuning={"holdout": 0.3}, preprocess=["standardize"], **keys
    )
    scsl("prepare -c run --export out.npz")
    out = np.load("out.npz")
    views, labels = [out["train_image"], out["train_text"]], out["train_labels"]
    assert rows_of(np.hstack([*views, labels])) != rows_of(
        np.hstack([arrays[f"{n}_train"] for n in "xty"])
    )
    seen, fit_shared = [], base.Method.fit_shared

    def recording(model, data, names):
        seen.append(model.name)
        assert {name for name, value in vars(data).items() if isinstance(value, np.ndarray)} <= {
            "groups",
            "present",
            "labelled",
        }
        for at, view in enumerate(data.views):
            given = np.hstack([view.raw[:], data.labels[data.rows_with(at)]])
            assert rows_of(given) <= rows_of(np.hstack([views[at], labels]))
            assert not rows_of(view.raw[:]) & rows_of(arrays[f"{'xt'[at]}_test"])
        assert rows_of(np.hstack([view.raw[:] for view in data.paired().views])) <= rows_of(
            np.hstack(views)
        )
        return fit_shared(model, data, names)

    monkeypatch.setattr(base.Method, "fit_shared", recording)
    assert all(row["status"] == "ok" for row in scsl.rows(TRAIN).values())
    assert [seen.count(name) for name in rows] == [1, 3, 3]


def test_what_a_study_hides_changes_no_model(scsl):
    def spoil(arrays):
        out = np.load("out.npz")
        arrays["x_train"][~out["train_image_present"]] += 5
        unlabelled = ~out["train_labels"].any(axis=1)
        arrays["y_train"][unlabelled] = np.roll(arrays["y_train"][unlabelled], 1, axis=1)
        arrays["t_test"] *= -1

    rows = {
        "cca": {},
        "ppr": {},
        "bank": {"method": "scsl", "hubness": "bank", "ridge": {"grid": [1, 9]}},
    }
    found = []
    for change in (None, spoil):
        arrays = write_classes(
            change=change,
            methods=rows,
            training={"paired_share": 0.8, "label_share": 0.7},
            preprocess=["standardize"],
        )
        scsl("prepare -c run --export out.npz")
        scsl(TRAIN)
        models = [load_model(f"runs/run/models/{name}.h5") for name in rows]
        found.append(
            np.hstack([m.transform_view("image", arrays["x_test"], "gallery") for m in models])
        )
    assert np.array_equal(*found)


@pytest.mark.parametrize("study", ["all", "unseen"])
def test_every_method_runs_on_the_rows_that_it_can_use(scsl, study):
    rows = {method.name: quick(method).get_params() for method in LEARNING_METHODS}
    rows = {
        name: {k: list(v) if isinstance(v, tuple) else v for k, v in row.items()}
        for name, row in rows.items()
    }
    if study == "unseen":
        write_classes(methods=rows, source={"split": {"unseen_classes": 0.4}})
    else:
        write_classes(methods=rows, training=STUDIES[study])
    found = scsl.rows(TRAIN)
    for method in LEARNING_METHODS if study == "all" else ():
        count = found[method.name]["training_items"]
        assert (
            count == 100
            if method.name in ("ppr", "ppr-hash", "sdml")
            else 60 <= count < 80
            if method.supervised
            else count == 80
        )
    assert len(found) == len(rows) and all(
        np.isfinite(row["map"]["average"]) for row in found.values()
    )


def test_a_method_gets_exactly_the_rows_that_it_can_use(scsl):
    arrays = write_classes(methods={"cca": GIVEN, "ppr": {}}, training={"paired_share": 0.3})
    assert "Training items used: 100 for ppr; 30 for cca." in scsl(TRAIN).out
    lines = csv.DictReader(io.StringIO(scsl(TRAIN, "--format csv").out))
    assert [line["training items"] for line in lines] == ["30", "100", ""]
    scsl("prepare -c run --export out.npz")
    out = np.load("out.npz")
    paired = out["train_image_present"] & out["train_text_present"]
    tests = [arrays["x_test"], arrays["t_test"]]
    expected = CCA(**GIVEN).fit([arrays[name][paired] for name in ("x_train", "t_train")])
    found = load_model("runs/run/models/cca.h5")
    assert found.transform(tests)[0] == pytest.approx(expected.transform(tests)[0])


def test_too_few_rows_fail_only_the_row_that_needs_more(scsl):
    write_classes(methods={"cca": GIVEN, "ppr": {}}, training={"paired_share": 0})
    rows = scsl.rows(TRAIN, status=1)
    assert (
        "left with 0 of the 100 training items, as it needs each to have every view"
        in rows["cca"]["error"]
    )
    assert rows["ppr"]["map"]["average"] > 0.6


@pytest.mark.parametrize(
    ("training", "message"),
    [
        ({"pair_noise": 1.5}, "training.pair_noise"),
        ({"paired_share": {"each": [0.5, -0.1]}}, "training.paired_share"),
        ({"noise_kind": "flip", "label_noise": 0.2}, "training.noise_kind"),
        ({"noise_kind": "symmetric"}, "no effect without training.label_noise"),
        ({"noise_kind": "asymmetric", "label_noise": 0.2}, "several labels"),
        ({"pair_noise": 0.2, "paired_share": 0}, "leaves none"),
    ],
)
def test_bad_studies_are_refused(scsl, training, message):
    write_project(training=training)
    assert message in scsl.error(TRAIN) and message in scsl.error("prepare -c run --export")


def test_separate_studies_each_have_a_table_and_a_curve_and_can_be_swept(scsl):
    training = {
        "separately": True,
        "label_noise": {"each": [0, 0.5]},
        "noise_kind": "Symmetric",
        "paired_share": {"each": [0.5, 1]},
    }
    write_classes(
        methods={"cca": GIVEN, "scsl": GIVEN}, training=training, figures={"draw": ["variants"]}
    )
    out = scsl("report -c run.yaml").out
    assert out.count("MAP on run") == 2 and "n/a" not in out
    drawn = {path.stem for path in Path("runs/run/report").rglob("*.pdf")}
    assert drawn == {"map-by-label_noise", "map-by-paired_share"}
    table = scsl.json(TRAIN, "-m scsl")["results"]
    assert [row["variant"] for row in table] == [
        {"label_noise": 0}, {"label_noise": 0.5}, {"paired_share": 0.5}, {"paired_share": 1}
    ]  # fmt: skip
    swept = scsl.json("sweep paired_share -c run.yaml -m scsl")["results"]
    assert [row["map"] for row in swept] == [row["map"] for row in table[2:]]
    kinds = scsl.json("sweep noise_kind -c run.yaml -m scsl --set training.label_noise=0.5")
    assert len({row["map"]["average"] for row in kinds["results"]}) == 4
    assert kinds["results"][1]["map"] == table[1]["map"]


def test_a_test_item_without_a_view_is_neither_query_nor_gallery_in_it(scsl):
    def spoil(arrays):
        arrays["x_test"][:20], arrays["t_test"][25:], arrays["t_train"][:30] = [np.nan] * 3

    arrays = write_classes(change=spoil, dataset={"missing_views": True})
    row, labels = scsl.rows(TRAIN)["scsl"], arrays["y_test"]
    sides = load_model("runs/run/models/scsl.h5").transform(
        [arrays["x_test"][20:], arrays["t_test"][:25]]
    )
    assert row["map"]["image->text"] == mean_average_precision(*sides, labels[20:], labels[:25])
    # Only five items have both views, and the average's interval must not rest on those.
    low, high = row["intervals"]["map"]["average"]
    widths = [np.ptp(row["intervals"]["map"][name]) for name in ("image->text", "text->image")]
    assert (low + high) / 2 == pytest.approx(row["map"]["average"], abs=0.01)
    assert (
        high - low == pytest.approx(np.hypot(*widths) / 2, rel=0.25) and row["training_items"] == 70
    )
    scsl("embed -c run --split test --output e.npz")
    assert np.load("e.npz")["test_image"] == pytest.approx(sides[0], abs=1e-5)
    assert np.load("e.npz")["test_image_ids"][0] == "test-20"
    assert "test-0 lacks the view image" in scsl.error("search -c run --item test-0")
    by_pair = "--set evaluation.relevance=pair"
    assert "text->image leaves out 20 queries instead" in scsl(TRAIN, by_pair).out
    assert "leaves out" not in scsl("sweep dim -c run --values 2 --on folds", by_pair).out


def test_items_without_a_label_are_never_searched(scsl):
    def spoil(arrays):
        arrays["y_train"][:30] = 0

    rows = {"cca": {"dim": 4, "ridge": {"grid": [1]}}}
    write_classes(change=spoil, dataset={"unlabelled": "keep"}, methods=rows)
    assert "relevance is unknown" in scsl.error(TRAIN, "--set evaluation.gallery=train")
    config = Path("run.yaml")
    config.write_text(config.read_text().replace("    train:", "    gallery:"))
    assert scsl.json(TRAIN)["dataset"]["gallery"] == 70
    # With five classes, chance among the labelled rows is above a fifth, and among all it is below.
    assert scsl.json("sweep dim -c run.yaml --values 4 --on folds")["chance"] > 0.22


def test_unseen_classes_are_named_and_cannot_be_sought_in_training(scsl):
    write_classes(source={"split": {"unseen_classes": ["1", "3"]}})
    assert "never trained on: 1 and 3." in scsl(TRAIN).out
    assert "none of the unseen" in scsl.error(TRAIN, "--set evaluation.gallery=train")


def test_learnt_codes_serve_images_with_several_captions(scsl):
    shape = {"train": 30, "test": 10, "labels": 3, "captions": 2, "views": {"a": 8, "b": 8}}
    row = {"bits": 8, "database": "learnt", "penalty": 1}
    write_config({"kind": "synthetic", **shape}, methods={"dlfh": row})
    found = scsl.json(TRAIN, "--set evaluation.gallery=train --set dataset.subset=single-label")
    assert min(found["results"][0]["map"].values()) > found["chance"] + 0.1


def test_views_in_different_orders_are_exported_with_their_own_ids(scsl):
    (image, text), labels = sample()
    np.savez("f.npz", x=image, t=text[::-1], y=labels, a=np.arange(90), b=np.arange(90)[::-1])
    ids = {"image": "f.npz:a", "text": "f.npz:b", "labels": "f.npz:a"}
    every = {"views": {"image": "f.npz:x", "text": "f.npz:t"}, "labels": "f.npz:y", "ids": ids}
    write_config({"kind": "arrays", "all": every})
    scsl("prepare -c run --export out.npz")
    out = np.load("out.npz")
    for split in ("train", "test"):
        assert np.array_equal(out[f"{split}_text"], text[out[f"{split}_text_ids"]])
        assert np.array_equal(out[f"{split}_text_labels"], labels[out[f"{split}_text_ids"]])


def test_embeddings_from_elsewhere_join_a_study_by_their_files_names(scsl):
    arrays = write_classes(training={"pair_noise": {"each": [0, 0.5]}})
    for name, sign in {"0": 1, "0.5": -1}.items():
        np.savez(f"mine-{name}.npz", a=arrays["y_test"], b=sign * arrays["y_test"].astype(float))

    def maps(file, status):
        row = {"method": "precomputed", "views": {"image": f"{file}:a", "text": f"{file}:b"}}
        write_classes(training={"pair_noise": {"each": [0, 0.5]}}, methods={"mine": row})
        return scsl.json(TRAIN, status=status)["results"]

    assert "mine-{pair_noise}.npz" in maps("mine-0.npz", 1)[1]["error"]
    clean, noisy = (row["map"]["average"] for row in maps("mine-{pair_noise}.npz", 0))
    assert clean == 1 and noisy < 0.2


def test_a_class_gets_the_masks_and_the_rows_that_it_names(folder):
    class Plain(Probe):
        def fit(self, views, labels, **others):
            self.fits.append({"labels": labels, "others": others})

    class Unpaired(Probe):
        def fit(self, views, labels, present):
            self.fits.append({"labels": labels})

    arrays = write_classes(training={"paired_share": 0.5, "label_share": 0.6})
    given, _ = probed()
    assert given["labelled"].sum() == 60 and np.array_equal(given["items"], np.arange(100))
    assert np.array_equal(given["labels"], arrays["y_train"] * given["labelled"][:, None])
    for view, name in {"image": "x_train", "text": "t_train"}.items():
        expected = np.where(given["present"][view][:, None], arrays[name], np.nan)
        assert given["present"][view].sum() == 75
        assert np.array_equal(given["views"][view], expected, equal_nan=True)
    usable = given["labelled"] & given["present"]["image"] & given["present"]["text"]
    plain = probed(Plain)[0]
    assert np.array_equal(plain["labels"], arrays["y_train"][usable]) and not plain["others"]
    assert len(probed(Unpaired)[0]["labels"]) == 60


def test_a_class_is_told_which_captions_are_one_images(folder):
    shape = {"train": 20, "test": 10, "labels": 0, "captions": 3, "views": {"a": 8, "b": 8}}
    write_config({"kind": "synthetic", **shape})
    given, _ = probed()
    assert np.array_equal(given["items"], np.arange(60) // 3) and not given["labelled"].any()


def test_a_class_that_takes_any_keyword_is_under_the_study_too(folder):
    class Open(Probe):
        def __init__(self, **options):
            assert not options

    arrays = write_classes(training={"label_noise": {"each": [1]}})
    assert not (probed(Open)[0]["labels"] * arrays["y_train"]).any()


def test_learnt_codes_follow_a_view_to_the_row_that_it_was_fitted_in(folder):
    class Coder(Probe):
        """Its training codes are those of the text that it was given."""

        similarity = "hamming"

        def fit(self, views, labels):
            self.fits.append(None)
            self.views = views

        def transform_view(self, view, rows):
            return rows[:, :8] > 1

        def training_codes(self, view):
            return self.views[view][:, :8] > 1

    class Labels(Coder):
        def fit(self, views, labels):
            super().fit(dict.fromkeys(views, 2 * labels[:, [0, 1, 2, 3, 4, 0, 1, 2]]), labels)

    write_classes(training={"pair_noise": 0.8}, evaluation={"gallery": "train"})
    view, learnt = probed(Coder, database={"each": ["view", "learnt"]})[1].runs[0].results
    assert (view.database, learnt.database) == ("view", "learnt") and view.map == learnt.map
    assert probed(Labels, database="learnt")[1].runs[0].results[0].map != view.map


def test_named_curves_are_stored_and_drawn(scsl):
    Path("mine.py").write_text(
        "class Mine:\n"
        "    def fit(self, views, labels):\n"
        "        self.history_ = {'total loss': [3, 2, 1], 'a/b': [0.5, 0.25]}\n"
        "    def transform_view(self, view, rows):\n"
        "        return rows[:, :4]\n"
    )
    write_classes(methods={"mine": {"method": "mine.py:Mine"}}, figures={"draw": ["objective"]})
    scsl("report -c run.yaml --allow-code")
    curves = load_model("runs/run/models/mine.h5").diagnostics().curves
    assert {name: list(values) for name, values in curves.items()} == {
        "total loss": [3, 2, 1],
        "a/b": [0.5, 0.25],
    }
    (drawn,) = Path("runs/run/report").rglob("objective-mine.csv")
    assert drawn.read_text().count("total loss") == 3
