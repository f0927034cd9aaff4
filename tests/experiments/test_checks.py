"""`--check --against` passes only if it has compared all that was recorded."""

import json
from pathlib import Path

import pytest

from tests.support.projects import write_project

CHECK = "train -c run.yaml --check 1e-9 --against recorded.json"


@pytest.fixture
def recorded(scsl):
    rows = {"cca": {"dim": {"each": [2, 3]}}, "pls": {"dim": 2}}
    write_project(methods=rows, evaluation={"metrics": ["map", "p@5", "per-label"]})
    found = scsl.json("train -c run.yaml")
    Path("recorded.json").write_text(json.dumps(found))
    return found


def test_a_row_metric_or_direction_that_is_gone_fails(scsl, recorded):
    for option, line in {
        "methods=[pls]": "cca@dim=2 was recorded, and is missing",
        "methods.cca.dim.each=2 -m cca": "cca@dim=3 was recorded, and is missing",
        "evaluation.metrics=[map,per-label]": "pls precision@5 average is missing",
        "evaluation.directions=image->text": "pls map text->image is missing",
    }.items():
        assert line in scsl(CHECK, "--set", option, status=3).err
    assert "--method leaves them out: cca@dim=3, pls" in scsl(CHECK, "-m cca@dim=2").err


def test_so_do_one_number_of_a_breakdown_and_a_dataset_that_is_gone(scsl, recorded):
    other = recorded | {"dataset": recorded["dataset"] | {"name": "other"}}
    Path("recorded.json").write_text(json.dumps({"runs": [recorded, other]}))
    assert "the dataset other was recorded" in scsl(CHECK, status=3).err
    by_label = recorded["results"][2]["metrics"]["per-label"]["average"]
    by_label[label := list(by_label)[-1]] += 0.01
    Path("recorded.json").write_text(json.dumps(recorded))
    assert f"pls per-label average[{label}] is" in scsl(CHECK, status=3).err
