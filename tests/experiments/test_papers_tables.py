"""`voc.yaml` and `nuswide.yaml`, from no data to a table, and the rule `first`."""

import csv
import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import scsl_cli
from scsl_cli.common.labels import Relevance
from scsl_cli.datasets.download import Download
from tests.support.literal_metrics import expected_average_precision
from tests.support.projects import load_config, write_plain_file
from tests.support.samples import unit

PAPERS_NAMES = [
    "CCA",
    "KCCA",
    "CCA-3V",
    "BLM",
    "PLS",
    "KPLS",
    "GMLDA",
    "SCM",
    "JFSSL",
    "ML-CCA",
    "SCSL",
]
OWN = "-c voc.yaml --data features.h5 --no-tune"
QUICK = f"{OWN} -m scsl --set methods.scsl.ridge=1"
FIRST = "--set evaluation.relevance=first"
SMALL = "--set dataset.shape={train:40,test:30,labels:4}".replace(":", ": ").split(" ", 1)


def printed_commands(scsl, config):
    """What is missing, and the commands that the message offers, without the word scsl."""
    first, *lines = scsl("train --config", [config], status=2).err.splitlines()
    return first, [shlex.split(line)[1:] for line in lines if line.startswith("  scsl ")]


@pytest.mark.parametrize(("name", "fetch"), [("voc", ["--download"]), ("nuswide", [])])
def test_with_no_data_the_cause_comes_first_and_then_three_commands(scsl, name, fetch):
    cause, (own, fetching, generating) = printed_commands(scsl, f"{name}.yaml")
    assert cause.startswith(f"error: the data is missing: there is no data/{name}.h5, and data/")
    assert fetching == ["train", "--config", f"{name}.yaml", *fetch]
    write_plain_file(own[-1])
    assert "features.h5" in scsl(own, "-m blm").out
    assert "generated data" in scsl(generating, "-m blm", SMALL).out


def test_the_command_to_download_fetches_the_files_and_is_not_offered_twice(scsl, monkeypatch):
    fetched = []
    monkeypatch.setattr(Download, "fetch", lambda file: fetched.append(file.url))
    _, commands = printed_commands(scsl, "voc.yaml")
    assert "--download" not in scsl(commands[1], status=2).err and len(fetched) == 4


def test_a_config_with_a_space_in_its_name_is_quoted(scsl):
    Path("my voc.yaml").write_text("dataset: {source: {kind: voc2007}}")
    assert printed_commands(scsl, "my voc.yaml")[1][0][2] == "my voc.yaml"


@pytest.mark.parametrize("name", ["voc", "nuswide"])
def test_the_table_has_the_papers_rows_in_100_columns_and_each_note_once(scsl, name):
    write_plain_file()
    command = f"train -c {name} --data features.h5 --no-tune {FIRST}"
    outcome = scsl(command)
    lines = outcome.out.splitlines()
    assert max(map(len, lines)) <= 100
    assert [line.split()[0] for line in lines[4:16]] == [*PAPERS_NAMES, "chance"]
    published = load_config(name).published.map["scsl"]
    assert lines[14].split()[2::2] == [f"{value:.4f}" for value in published.values()]
    assert "Each item has several labels; any others are left out." in lines
    assert (outcome.out + outcome.err).count("is capped at 5") == 1

    as_csv = scsl(command, "--format csv")
    rows = list(csv.DictReader(as_csv.out.splitlines()))
    assert [row["method"] for row in rows] == [*map(str.lower, PAPERS_NAMES), "chance"]
    assert {"average low", "image->text difference"} <= rows[0].keys()
    assert "scsl: dim 20 is capped at 5" in as_csv.err  # a CSV has no notes


def test_it_still_fits_with_differences(folder):
    write_plain_file()
    alike = {"dataset.shape": {"labels": 5}, "published.relevance": "any"}
    results = scsl_cli.run("voc", alike, data="features.h5", tune=False, methods=["scsl", "blm"])
    lines = results.table().splitlines()
    assert lines[2].split()[-3:] == ["average", "published", "diff."] and len(lines[3]) <= 100


def test_a_breakdown_gives_the_order_too_and_keeps_its_typed_names_in_the_csv(scsl):
    write_plain_file()
    command = f"train {QUICK} {FIRST} --set evaluation.metrics=per-label --set published="
    assert scsl(command).out.count("in the order sky, Cat") == 1
    out = scsl(command, "--format csv").out
    assert "scsl" in out.splitlines()[0].split(",") and "SCSL" not in out


def test_single_labels_are_told_how_to_keep_their_items(scsl):
    Path("one.yaml").write_text("dataset: {source: {kind: synthetic}, subset: single-label}")
    scsl("prepare -c one --set dataset.source.train=40 --set dataset.source.test=30")
    assert "--set dataset.subset=all" in scsl.error("train -c voc --data data/one.h5")


@given(arrays(np.uint8, (6, 4), elements=st.integers(0, 1)))
def test_first_compares_the_lowest_columns_and_finds_nothing_for_no_label(labels):
    firsts = [min(np.flatnonzero(row), default=None) for row in labels]
    expected = [[a is not None and a == b for b in firsts] for a in firsts]
    assert Relevance.parse("First").holds(labels, labels).tolist() == expected
    assert (Relevance("first").grades(labels, labels) > 0).tolist() == expected


@pytest.mark.parametrize(
    ("order", "columns", "jobs"),
    [("given", [0, 1, 2, 3, 4], 1), ("alphabetical", [3, 1, 4, 0, 2], 2)],
)
def test_first_follows_the_order_that_the_table_prints(scsl, order, columns, jobs):
    labels = write_plain_file()
    options = f"{QUICK} {FIRST} --set dataset.subset=all --set dataset.label_order={order}"
    found = scsl.json("train", options, f"--jobs {jobs}")
    names = [["sky", "Cat", "tree", "boat", "dog"][column] for column in columns]
    assert found["label_order"] == names
    for form in ("table", "latex", "markdown", "html"):
        text = " ".join(scsl("eval -c voc --format", form).out.split())
        assert f"the same first label, in the order {', '.join(names)}." in text

    scsl("embed -c voc -o e.npz")
    with np.load("e.npz") as embedded:
        image, text = embedded["test_image"], embedded["test_text"]
    cosines = image @ unit(text).T
    classes = labels[:, columns].argmax(axis=1)
    relevant = classes[:, None] == classes
    expected = np.mean(list(map(expected_average_precision, cosines, relevant)))
    assert found["results"][0]["map"]["image->text"] == pytest.approx(expected, abs=1e-5)


def test_alphabetical_order_ignores_the_case_of_a_lone_letter_too(folder):
    write_plain_file(names=["M", "apple", "k", "class10", "Class2"])
    keys = {"dataset": {"path": "features.h5", "label_order": "alphabetical"}, "methods": ["blm"]}
    found = scsl_cli.run(keys, {"evaluation.relevance": "first"}).to_dict()["label_order"]
    assert found == ["apple", "Class2", "class10", "k", "M"]


def test_labels_without_names_keep_their_order_and_other_rules_print_none(folder):
    write_plain_file(names=None)
    keys = {"dataset": {"path": "features.h5", "label_order": "alphabetical"}, "methods": ["blm"]}
    first = scsl_cli.run(keys, {"evaluation.relevance": "first"})
    assert first.to_dict()["label_order"] == ["1", "2", "3", "4", "5"]
    usual = scsl_cli.run(keys)
    assert "label_order" not in usual.to_dict() and "in the order" not in usual.table()


def test_scores_that_were_published_for_another_order_have_no_difference(scsl):
    write_plain_file()
    Path("mine.yaml").write_text(
        "dataset: {path: features.h5}\nmethods: [blm]\nevaluation: {relevance: first}\n"
        "published: {relevance: first, map: {blm: {average: 0.5}}}"
    )
    assert "difference" in scsl.rows("train -c mine")["blm"]
    other = scsl.rows("train -c mine --set dataset.label_order=alphabetical")["blm"]
    assert "difference" not in other
