import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from scsl_cli.experiments import cluster as clusters
from tests.support.projects import documented_class, write_config

TRAIN = "train -c run.yaml --fresh --allow-code"


@pytest.fixture
def serial(scsl):
    source = {"kind": "synthetic", "train": 400, "test": 2100, "views": {"image": 20, "text": 10}}
    Path("mine.py").write_text(documented_class())
    mine = {"method": "mine.py:Mine", "tune": True}
    write_config(
        source,
        methods={"scsl": {"tune": True, "alpha": 1}, "mine": mine, "gmlda": {"dim": 5, "alpha": 1}},
    )
    return {name: pytest.approx(figures, abs=1e-9) for name, figures in scsl.maps(TRAIN).items()}


@pytest.fixture
def address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(address, folder):
    """A real scheduler with two workers, in another working directory. Gives a client."""
    distributed = pytest.importorskip("distributed", reason="needs the [cluster] extra")
    common = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    commands = [
        f"scheduler --port {address.rpartition(':')[2]}",
        *[f"worker {address} --nthreads 1 --no-nanny"] * 2,
    ]
    with ExitStack() as stack:
        for command in commands:
            words = [sys.executable, "-m", "dask", *f"{command} {common}".split()]
            process = stack.enter_context(
                subprocess.Popen(words, cwd=folder.parent, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
        client = stack.enter_context(distributed.Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        yield client


def test_local_processes_give_the_serial_figures(scsl, serial):
    assert scsl.maps(TRAIN, "--jobs 2") == serial
    sweep = "sweep ridge -c run.yaml -m gmlda --values 1,2,3 --fresh --allow-code"
    together, alone = (scsl.json(sweep, jobs)["results"] for jobs in ("--jobs 2", ""))
    assert [row["map"] for row in together] == [pytest.approx(row["map"]) for row in alone]
    assert len({row["map"]["average"] for row in alone}) == 3


@pytest.mark.slow
def test_a_cluster_gives_the_serial_figures_even_if_a_worker_is_killed(
    scsl, serial, cluster, address, monkeypatch
):
    assert scsl.maps(TRAIN, f"--scheduler {address}") == serial
    victim, process = cluster.run(os.getpid).popitem()

    def kill_when_busy():
        deadline = time.monotonic() + 60
        while not (busy := cluster.processing()[victim]) and time.monotonic() < deadline:
            time.sleep(0.01)
        os.kill(process, 9)
        return busy

    with ThreadPoolExecutor() as pool:
        interrupted = pool.submit(kill_when_busy)
        assert scsl.maps(TRAIN, f"--scheduler {address}") == serial
        assert interrupted.result() and len(cluster.nthreads()) == 1

    with monkeypatch.context() as patch:
        patch.setattr(clusters, "package_digest", lambda: "newer")
        assert "Install the same version" in scsl.error(TRAIN, f"--scheduler {address}")

    monkeypatch.setattr(clusters, "WORKER_SECONDS", 1)
    with clusters.open_cluster(address) as workers, pytest.raises(ValueError, match="no workers"):
        workers.run(os._exit, 1)


def test_an_unreachable_scheduler_is_named(scsl, address):
    pytest.importorskip("distributed", reason="needs the [cluster] extra")
    assert f"no Dask scheduler answers at {address}" in scsl.error(f"train --scheduler {address}")
