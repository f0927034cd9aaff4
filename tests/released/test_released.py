"""What a release stored still opens and scores alike, and a program written for it still runs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from scsl_cli.experiments.store import read_scores
from tests.released.user_program import assert_holds
from tests.support.projects import old_defaults

HERE = Path(__file__).parent


@pytest.fixture
def released(folder):
    shutil.copytree(HERE / "f77326d", folder, dirs_exist_ok=True)
    return json.loads((folder / "runs/every/results.json").read_text())


def test_a_program_written_for_the_release_runs(released):
    done = subprocess.run([sys.executable, HERE / "user_program.py"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_a_released_dataset_and_models_serve_without_their_source_files(scsl, released):
    Path("f.npz").unlink()
    Path("mine.npz").unlink()
    assert_holds(scsl.json("eval -c every"), released)


def test_training_again_gives_the_released_figures(scsl, released):
    corrected = {"ml-cca", "ppr"}
    config = yaml.safe_load(Path("every.yaml").read_text())
    found = scsl.maps("train -c every --fresh", old_defaults(config["methods"]))
    for row in released["results"]:
        if row["name"] not in corrected:
            assert_holds(found[row["name"]], row["map"], row["name"])


def test_a_run_folder_of_format_2_scores_alike_and_embeds_new_rows(scsl, folder):
    shutil.copytree(HERE / "run-format-2", folder, dirs_exist_ok=True)
    recorded = json.loads(Path("runs/run/results.json").read_text())
    assert_holds(scsl.json("eval -c run --allow-code"), recorded)
    found = scsl.json("search -c run --allow-code -m mine --item 60 --split test")
    assert len(found["results"]) == 10
    for path in Path("runs/run/scores").iterdir():
        assert read_scores(path).scores["image->text"]["map"].shape == (20,)


@pytest.fixture
def jobs(folder):
    """What each job of release be061a0 printed, beside the folders that they left."""
    shutil.copytree(HERE / "be061a0", folder, dirs_exist_ok=True)
    return list(json.loads(Path("jobs.json").read_text("utf-8")).values())


def test_the_last_of_two_released_jobs_scores_alike(scsl, jobs):
    assert_holds(scsl.json("eval -c jobs --allow-code"), jobs[1])
    assert_holds(scsl.json("eval -c jobs --allow-code --set methods.mine.ridge=30"), jobs[1])


def test_released_rows_that_were_added_one_at_a_time_score_alike(scsl, jobs):
    table = json.loads(Path("runs/added/results.json").read_text())
    assert_holds(scsl.json("eval -c added"), table)
    assert [row["map"] for row in table["results"]] == [j["results"][0]["map"] for j in jobs[2:]]


def test_the_first_of_them_is_found_in_the_released_store(scsl, jobs):
    first = "eval -c jobs --allow-code --set methods.scsl.dim=2 --set dataset.source.split.seed=1"
    assert_holds(scsl.json(first), jobs[0])
    assert "scsl train" in scsl.error("eval -c jobs --allow-code --set methods.scsl.dim=1")


def test_a_released_job_outlives_the_next_and_adds_up_with_it(scsl, jobs):
    table = json.loads(Path("runs/added/results.json").read_text())
    scsl("train -c added -m pls")
    assert list(scsl.rows("eval -c added")) == ["cca", "scsl", "pls"]
    scsl("train -c added --set seed=1")
    assert_holds(scsl.json("eval -c added --run 0"), table)
    Path("added.yaml").write_text(
        Path("added.yaml").read_text().replace("scsl: {dim: 3", "scsl: {dim: 2")
    )
    assert "Run scsl train" in scsl.error("eval -c added --run 0")


def test_the_first_release_kept_models_that_its_last_job_did_not_name(scsl, released):
    folder = Path("runs/every")
    config = yaml.safe_load((folder / "config.yaml").read_text())
    config["methods"] = {"pls": config["methods"]["pls"]}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    rows = {row["name"]: row for row in released["results"]}
    (folder / "results.json").write_text(json.dumps(released | {"results": [rows["pls"]]}))
    found = scsl.maps("eval -c every -m scsl,cca,pls,dscmr")
    assert_holds(found, {name: rows[name]["map"] for name in ("scsl", "cca", "pls", "dscmr")})


def test_a_row_is_added_to_a_table_of_the_first_release(scsl, released):
    scsl("train -c repeated -m pls")
    assert list(scsl.rows("eval -c repeated")) == ["cca", "pls"]
    scsl("report -c gallery --run latest --set figures.draw=objective")


@pytest.fixture
def records(folder):
    """The tables of the two trains in a run folder of format 3, beside its config and data."""
    shutil.copytree(HERE / "be061a0", folder, dirs_exist_ok=True, ignore=lambda *_: ("runs",))
    shutil.copytree(HERE / "run-format-3", folder, dirs_exist_ok=True)
    return [json.loads(Path(f"runs/jobs/history/{n}/results.json").read_text()) for n in (1, 2)]


def test_each_record_of_format_3_scores_alike(scsl, records):
    assert [len(table["results"]) for table in records] == [6, 7]
    assert_holds(scsl.json("eval -c jobs --allow-code --run 1"), records[0])
    assert_holds(scsl.json("eval -c jobs --allow-code"), records[1])


def test_a_record_of_format_3_is_searched_and_adds_up_with_the_next(scsl, records):
    for row in ("mine", "subclass"):
        found = scsl.json("search -c jobs --allow-code --run 1 --item 4 -k 3 -m", row)
        assert len(found["results"]) == 3
    scsl("train -c jobs --allow-code -m pls")
    *earlier, added = json.loads(Path("runs/jobs/results.json").read_text())["results"]
    assert added["name"] == "pls"
    assert [row["map"] for row in earlier] == [row["map"] for row in records[1]["results"]]


def test_a_dataset_of_format_3_and_models_of_format_4_score_alike(scsl, folder):
    shutil.copytree(HERE / "partial-items", folder, dirs_exist_ok=True)
    recorded = json.loads(Path("runs/partial/results.json").read_text())
    assert [row["training_items"] for row in recorded["results"]][:2] == [49, 49]
    assert_holds(scsl.json("eval -c partial"), recorded)
