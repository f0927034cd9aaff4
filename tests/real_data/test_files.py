"""The publishers' and researchers' own files."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from scsl_cli import load_dataset
from tests.support.projects import write_config
from tests.support.publishers import write_lines


@pytest.fixture
def inspected(scsl, real_data):
    """Writes the config that scsl inspect proposes for a file, and gives the command for it."""

    def command(name):
        config = scsl.json("inspect", [real_data / "mat-files" / f"{name}.mat"])["config"]
        Path("run.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        return "train -c run.yaml --no-tune"

    return command


@pytest.mark.parametrize("name", ["wikiData_STMH", "wikipedia_raw_features_labelled"])
def test_copies_of_wiki_give_its_map(scsl, configs, inspected, name):
    expected = scsl.maps("train -c wiki -m scsl")["scsl"]
    assert scsl.maps(inspected(name))["scsl"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "items", "labels", "views"),
    [
        ("uci_all", 2000, 10, 3),
        ("Handwritten_fea", 2000, 10, 6),
        ("emotions_SIMM", 593, 6, 2),
        ("3-sources", 169, 6, 3),
        ("BBC4view", 685, 5, 4),
    ],
)
def test_researchers_files_go_from_inspect_to_a_table(scsl, inspected, name, items, labels, views):
    found = scsl.json(inspected(name))
    data, figures = found["dataset"], found["results"][0]["map"]
    assert (data["train"] + data["test"], data["labels"], len(figures)) == (
        items,
        labels,
        views * (views - 1) + 1,
    )
    assert figures["average"] > found["chance"]


def test_missing_views_are_refused(scsl, inspected):
    assert "view view1 holds NaN or infinity, first in item" in scsl.error(inspected("NGs_Per0.1"))


@pytest.mark.parametrize(
    ("subset", "sizes"), [("multi-label", [2203, 2111]), ("single-label", [2808, 2841])]
)
def test_voc_has_the_papers_sizes(scsl, real_data, subset, sizes):
    np.savez("x.npz", a=np.ones((5011, 2)), b=np.ones((4952, 2)))
    features = {"train": "x.npz:a", "test": "x.npz:b"}
    write_config(
        {"kind": "voc2007", "root": str(real_data / "voc2007"), "image": features, "text": features}
    )
    found = scsl.json(f"prepare -c run.yaml --set dataset.subset={subset}")["dataset"]
    assert [found["train"], found["test"]] == sizes


def test_nuswide_has_the_known_sizes(scsl, real_data, folder):
    for split, size in (("Train", 161_789), ("Test", 107_859)):
        write_lines(f"nus/BoW_{split}_int.dat", ["3 4 "] * size)
        write_lines(f"nus/{split}_Tags1k.dat", ["0\t1\t"] * size)
    (folder / "nus/truth").symlink_to(real_data / "nus-wide")
    write_config({"kind": "nuswide", "root": "nus", "split": "official"})
    assert "line 78373: the publisher's -1130179 is read as 0" in scsl("prepare -c run.yaml").err
    dataset = load_dataset("data/run.h5")
    counts = np.concatenate([split.labels.sum(axis=1) for split in dataset.splits.values()])
    assert (len(counts), (counts > 1).sum()) == (195_834, 105_972)
    assert (dataset.label_names[0], dataset.label_names[-1]) == ("sky", "mountain")
