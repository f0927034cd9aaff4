"""scripts/reproduce.sh and scripts/ci_example.sh."""

import json
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.stats import rankdata

from scripts import reproduce
from scsl_cli.cli.app import main
from tests.support.projects import PROJECT, load_config, write_plain_file

ROWS = ["cca", "blm", "pls", "scsl"]
QUICK = ["--data", "features.h5", "--no-tune", "--method", ",".join(ROWS)]


def script(name, *arguments):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", PROJECT / "scripts" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})


@pytest.fixture
def reproduced(folder, capfd):
    def run(*words, status=0):
        with pytest.raises(SystemExit) as stop:
            main(words, reproduce.program)
        out, err = capfd.readouterr()
        assert stop.value.code == status, err
        return out, err

    return run


def test_the_summary_follows_from_the_tables(folder):
    write_plain_file()
    done = script("reproduce.sh", "voc", *QUICK)
    assert done.returncode == 0, done.stderr
    tables, summary = done.stdout.split("Summary of voc")
    assert tables.count("MAP on voc") == 5 and "order boat, Cat, dog, sky, tree." in tables
    assert "other features" in summary and "Nearest" not in summary

    published = load_config("voc").published.map
    theirs = np.array([list(published[name].values()) for name in ROWS])
    rules = ["any", "exact", "first", "jaccard 0.5", "single-label"]
    for rule, line in zip(rules, summary.splitlines()[4:], strict=False):
        found = json.loads(Path(f"runs/voc-{rule.split()[0]}/results.json").read_text())
        maps = {row["name"]: list(row["map"].values()) for row in found["results"]}
        ours = np.array([maps[name] for name in ROWS])
        rms = np.sqrt(np.mean((ours - theirs)[:, :2] ** 2))
        correlation = np.corrcoef(rankdata(ours[:, 2]), rankdata(theirs[:, 2]))[0, 1]
        rank = rankdata(-ours[:, 2], "min")[-1]
        expected = f"{rule} {found['chance']:.3f} {rms:.3f} {correlation:z.2f} {rank} of 4"
        assert line.split() == expected.split()


def test_on_the_papers_features_it_finds_the_rule_behind_a_table(reproduced, scsl):
    write_plain_file()
    keys = {"dataset": {"path": "features.h5"}, "methods": ["blm", "pls", "cca"]}
    Path("paper.yaml").write_text(json.dumps(keys))
    first = "--set evaluation.relevance=first --set dataset.label_order=alphabetical"
    keys["published"] = {"map": scsl.maps("train -c paper", first)}
    Path("paper.yaml").write_text(json.dumps(keys))
    out, _ = reproduced("paper", "--no-tune")
    assert "by RMS difference: first." in out and "single-label" not in out
    assert [line.split()[2:4] for line in out.splitlines() if line.startswith("first ")] == [
        ["0.000", "1.00"]
    ]


def test_missing_data_costs_only_its_own_table_and_no_single_labels_cost_nothing(reproduced):
    Path("data").mkdir()
    write_plain_file("data/voc.h5")
    with h5py.File("data/voc.h5", "r+") as file:
        for labels in (file["train/labels"], file["test/labels"]):
            labels[:] = labels[:] | np.roll(labels[:], 1, axis=1)
    out, err = reproduced("nuswide", "voc", "--no-tune", "-m", "blm", status=2)
    assert err.count("error: ") == 1 and "single-label images are left out" in err
    assert out.count("MAP on voc") == 4 and "Summary of voc" in out


def test_a_rule_that_finds_nothing_costs_only_itself_and_rules_that_tie_are_all_named(reproduced):
    write_plain_file()
    with h5py.File("features.h5", "r+") as file:  # queries have sky and dog; the gallery has no dog
        file["test/labels"][:] = [1, 0, 0, 0, 1]
        file["train/labels"][:] = np.eye(5)[np.arange(120) % 2]
    keys = {"dataset": {"path": "features.h5"}, "methods": ["blm"]}
    keys |= {"evaluation": {"gallery": "train"}, "published": {"map": {"blm": {"image->text": 1}}}}
    keys["dataset"]["allow"] = ["unmatched-labels"]
    Path("paper.yaml").write_text(json.dumps(keys))
    out, err = reproduced("paper", "--no-tune", status=2)
    assert "no query has a relevant item under the rule exact" in err
    assert "by RMS difference: any and jaccard 0.5." in out


@pytest.mark.parametrize(
    ("options", "message"),
    [("--data features.h5", "name its table"), ("--set evaluation.relevance=any", "scsl train")],
)
def test_options_that_would_mislabel_a_table_are_refused(reproduced, options, message):
    assert message in reproduced(*options.split(), status=2)[1]


def test_the_ci_example_records_checks_and_passes_on_each_status(project):
    def status(step, *options):
        return script("ci_example.sh", step, "expected.json", "-c", "run.yaml", *options).returncode

    assert status("record") == 0
    recorded = Path("expected.json").read_text()
    assert status("check") == 0
    assert status("check", "--set", "methods.scsl.dim=1") == 3
    assert status("check", "--no-such-option") == 2
    assert status("record", "--set", "methods.dch={database: learnt, penalty: 1}") in (1, 2)
    assert Path("expected.json").read_text() == recorded and not Path("expected.json.new").exists()
    assert status("compare") == 2
