from pathlib import Path

import pytest

from scsl_cli import SCSL
from scsl_cli.methods.model_files import read_model

pytestmark = pytest.mark.usefixtures("project")


def test_alpha_needs_no_other_argument(scsl):
    found = scsl.json("sweep alpha")
    assert [row["point"] for row in found["results"]] == [
        {"alpha": float(f"1e{n}")} for n in range(-4, 5)
    ]
    assert all(row["map"]["average"] > found["chance"] for row in found["results"])
    assert Path("runs/demo/sweeps/scsl-alpha-test.pdf").read_bytes().startswith(b"%PDF")


def test_a_point_of_a_grid_is_what_train_gives(scsl):
    command = "sweep ridge dim -c run.yaml -m cca --values 0.1,10 --values dim=1,3"
    found = scsl.json(command)
    best = max(found["results"], key=lambda row: row["map"]["average"])
    assert len(found["results"]) == 4
    options = (f"--set methods.cca.{name}={value}" for name, value in best["point"].items())
    assert scsl.maps("train -c run.yaml", *options)["cca"] == best["map"]
    assert "Scored on the test split" in scsl(command).out


def test_only_folds_name_a_best_point(scsl, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "scsl_cli.report.figures.sweep.save_sweep_figure", lambda results, *_: drawn.append(results)
    )
    command = "sweep dim -c run.yaml -m cca --values 1,3 -f markdown --set tuning.folds=2"
    on_test, on_folds = scsl(command).out, scsl(command, "--on folds").out
    assert "| **" not in on_test and "| Best" not in on_test and "| best" in on_folds
    assert [results.sweep.best for results in drawn] == [{}, {"cca": {"dim": 3}}]


def test_on_folds_it_scores_as_tuning_does(scsl, folder):
    command = "sweep ridge -c run.yaml --values 0.1,10 --on folds"
    swept = [row["map"]["average"] for row in scsl.json(command)["results"]]
    scsl("train -c run.yaml --set methods.scsl.ridge.grid=0.1,10")
    assert swept == [
        c["map"] for c in read_model(folder / "runs/run/models/scsl.h5")[1]["candidates"]
    ]
    assert "the test split is unused" in scsl(command).out


@pytest.mark.parametrize(
    ("fault", "status", "again"), [(KeyboardInterrupt, 130, [2, 3]), (ArithmeticError, 1, [2])]
)
def test_finished_points_outlive_a_kill_or_a_failure(scsl, monkeypatch, fault, status, again):
    learn, fitted, broken = SCSL.learn, [], {2}

    def watched(model, data):
        if model.alpha in broken:
            raise fault
        fitted.append(model.alpha)
        return learn(model, data)

    monkeypatch.setattr(SCSL, "learn", watched)
    sweep = "sweep alpha -c run.yaml --values 1,2,3"
    scsl(sweep, status=status)
    fitted.clear()
    broken.clear()
    assert len(scsl.json(sweep)["results"]) == 3
    assert fitted == again


def test_an_idle_parameter_gets_a_note(scsl):
    assert "gamma has no effect" in scsl("sweep gamma -c run.yaml --values 1,2").err


@pytest.mark.parametrize(
    ("arguments", "message"), [("alpah", "Did you mean alpha?"), ("alpha --values 1,x", "'x'")]
)
def test_bad_arguments(scsl, arguments, message):
    assert message in scsl.error("sweep -c run.yaml", arguments)


def test_folds_that_differ_each_have_their_own_chance_level(scsl):
    command = "sweep dim -c run.yaml -m cca --values 2,3 --on folds"
    alone = [scsl.json(command, f"--set training.row_share={share}") for share in (0.3, 1)]
    assert not any("chance_metrics" in row for found in alone for row in found["results"])
    levels = [found["chance"] for found in alone]
    assert levels[0] > levels[1] + 0.05

    command += " --set training.row_share.each=0.3,1"
    rows = scsl.json(command)["results"]
    assert [row["chance_metrics"]["map"]["average"] for row in rows[::2]] == levels
    lines = [line for line in scsl(command).out.splitlines() if line.startswith("chance")]
    assert [line.split()[-1] for line in lines] == [f"{level:.4f}" for level in levels]
    assert all(str(level) in scsl(command, "-f csv").out for level in levels)
