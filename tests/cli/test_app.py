import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import scsl_cli
from scsl_cli.cli.app import COMMANDS
from scsl_cli.methods.registry import METHOD_NAMES


def test_with_no_config_it_runs_the_demo_and_says_so(scsl):
    outcome = scsl("train")
    assert "demo" in outcome.err and "generated" in outcome.out and "\x1b" not in outcome.err
    found = scsl.json("train")
    averages = [row["map"]["average"] for row in found["results"]]
    assert found["chance"] < min(averages) < max(averages) - 0.05 < 0.9


def test_a_sweep_with_no_config_says_what_it_sweeps_and_how_to_sweep_voc(scsl):
    said = scsl("sweep alpha --values 1 --set methods.scsl.ridge=1").err
    assert said.count("demo,") == 1 and "sweeps the demo" in said
    assert "scsl sweep alpha --config voc.yaml --data features.h5" in said


@pytest.mark.parametrize("columns", ["50", "80"])
def test_no_summary_of_a_command_is_cut_off(scsl, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", columns)
    shown = " ".join(scsl("--help").out.split())
    for name, command in COMMANDS.items():
        assert f"{name} {command.__doc__.splitlines()[0]}" in shown


def test_version(scsl):
    assert scsl("--version").out == f"scsl {scsl_cli.__version__}\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "scsl_cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "train" in done.stdout and "numpy" not in done.stderr and "pydantic" not in done.stderr


def test_tables_print_in_any_locale(folder, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "scsl_cli", "train", "-m", "cca", "-m", "scsl"]
    assert "†" in subprocess.run(command, capture_output=True, check=True).stdout.decode()


def test_methods_lists_each_with_its_parameters_and_reference(scsl):
    listed = scsl.json("methods")["methods"]
    assert [method["name"] for method in listed] == list(METHOD_NAMES)
    assert all(method["reference"] and method["summary"] for method in listed)
    assert "weight of the HSIC term" in scsl("methods scsl").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train -c wikki.yaml", "Did you mean wiki.yaml?"),
        ("train -c demo -m jfsl", "Did you mean jfssl?"),
        ("train -c demo --set seed", "key=value"),
        ("train -c demo --jobs 0", "--jobs"),
        ("train -c demo --against gone.json --check 0", "gone.json"),
        ("inspect gone.mat", "gone.mat does not exist"),
    ],
)
def test_bad_input_gets_one_message(scsl, command, message):
    assert message in scsl.error(command)


def test_a_ctrl_c_that_lands_in_a_finaliser_still_stops_the_run(scsl, project, monkeypatch):
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def learn(*_):
        Interrupted()
        for _ in range(500):
            time.sleep(0.01)

    monkeypatch.setattr(scsl_cli.CCA, "learn", learn)
    assert "Traceback" not in scsl("train -c run.yaml", status=130).err


def test_eval_needs_no_right_to_write(scsl, project, monkeypatch):
    trained = scsl.maps("train -c run.yaml")
    monkeypatch.setattr(
        "scsl_cli.experiments.runner.os.access", lambda path, mode: mode != os.W_OK
    )  # root can write anywhere
    assert scsl.maps("eval -c run.yaml") == trained and not Path("runs/run/eval").exists()


def test_a_small_run_and_a_search_load_no_library_that_they_do_not_use(project):
    unused = {"sklearn", "numba", "matplotlib", "pyarrow", "torch", "scipy.stats", "scipy.optimize"}
    for words in ("train -c run.yaml", "search -c run.yaml --item 7"):
        command = [sys.executable, "-X", "importtime", "-m", "scsl_cli", *words.split()]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "h5py" in loaded and not loaded & unused
