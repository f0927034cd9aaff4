"""A named class runs in a process of its own, and every process ends with the job."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import scsl_cli
from scsl_cli.common.errors import OwnCodeError
from scsl_cli.experiments.workers import Workers
from tests.support.projects import write_project

TRAIN = "train -c run.yaml --allow-code"
BASE = """
import ctypes, os, random, subprocess, sys
import numpy as np

class Base:
    def __init__(self, k=3): self.k = k
    def fit(self, views, labels): pass
    def transform_view(self, view, rows): return rows[:, :3]
"""


def write_rows(classes, names, **keys):
    Path("mine.py").write_text(BASE + classes)
    rows = {name: {"method": f"mine.py:{name}"} | keys.get("row", {}) for name in names}
    write_project(methods=keys.get("beside", {}) | rows, repeats=keys.get("repeats", 1))


def wait_until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_global_generators_are_seeded_by_the_repeat(scsl):
    pytest.importorskip("torch", reason="needs the [deep] extra")
    drawing = """
class Drawing(Base):
    def fit(self, views, labels):
        import torch
        from torch.utils.data import DataLoader
        loaded = next(iter(DataLoader([1], num_workers=1))).item()
        torch_seed = torch.initial_seed()
        print("drew", random.random(), np.random.rand(), torch_seed, loaded)
"""
    write_rows(drawing, ["Drawing"], repeats=2)
    printed = scsl(TRAIN, "--set seed=5 --jobs 2").err
    for seed in (5, 6):
        draws = __import__("random").Random(seed).random(), np.random.RandomState(seed).rand()
        assert f"drew {draws[0]} {draws[1]} {seed} 1" in printed


@pytest.mark.parametrize("jobs", [1, 2])
def test_whatever_a_class_does_only_its_row_is_affected(scsl, jobs):
    classes = """
class Dying(Base):
    def fit(self, views, labels): os.kill(os.getpid(), 9)

class Wandering(Base):
    def fit(self, views, labels):
        os.chdir("data")
        os.system("echo chatter")
        np.linalg.eigh = np.linalg.svd = None
"""
    write_rows(classes, ["Dying", "Wandering"], beside={"cca": {}}, repeats=2)
    rows = scsl.rows(TRAIN, f"--jobs {jobs}", status=1)
    assert [row["status"] for row in rows.values()] == ["ok", "failed", "ok"]
    assert "signal 9" in rows["Dying"]["error"] and "memory" in rows["Dying"]["error"]
    assert Path("runs/run/models/repeat-2/Wandering.h5").exists()


def test_the_death_of_a_shared_process_fails_only_its_task():
    def attempt(task):
        try:
            return task, workers.run(*task)
        except OwnCodeError as error:
            return task, str(error)

    tasks = [(time.sleep, 1), (os._exit, 3), (abs, -2), (abs, -4)]
    with Workers(2) as workers:
        found = dict(workers.each(attempt, tasks))
    assert [found[task] for task in tasks] == [None, "its process exited with status 3.", 2, 4]


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's C library")
@pytest.mark.parametrize(("ending", "jobs"), [(signal.SIGINT, 2), (signal.SIGKILL, 1)])
def test_a_signal_to_the_job_ends_every_process(folder, ending, jobs):
    slow = """
class Slow(Base):
    def fit(self, views, labels):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
        open(f"{self.k}.fitting", "w").close()
        ctypes.PyDLL(None).sleep(100)  # as a solver does, it holds the interpreter's lock
"""
    write_rows(slow, ["Slow"], row={"k": {"each": [3, 4]}})
    job = psutil.Popen([sys.executable, "-m", "scsl_cli", *TRAIN.split(), f"--jobs={jobs}"])
    wait_until(lambda: len(list(folder.glob("*.fitting"))) == jobs)
    children = job.children(recursive=True)
    job.send_signal(ending)
    assert (
        job.wait(20) == (130 if ending == signal.SIGINT else -ending) and len(children) == 2 * jobs
    )
    wait_until(lambda: not any(map(is_running, children)), 20)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_class_may_import_libraries_from_pythonpath(folder):
    write_rows("", ["Base"])
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    folders = (str(Path(module.__file__).parents[1]) for module in (scsl_cli, np))
    command = [folder / "bare/bin/python", "-m", "scsl_cli", *TRAIN.split()]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)})
    assert done.returncode == 0
