"""A Dask worker's own memory limit, on a cluster inside this process."""

import pytest

from scsl_cli.common import memory
from scsl_cli.common.errors import InputError, OwnCodeError
from scsl_cli.experiments import cluster

distributed = pytest.importorskip("distributed", reason="needs the [cluster] extra")


@pytest.fixture
def workers(monkeypatch):
    monkeypatch.setattr(memory, "_allowance", None)
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.3)
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False}
    options |= {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(**options, memory_limit=0) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield cluster.Cluster(client, local.scheduler_address)


def test_work_is_checked_against_the_workers_limit(workers):
    workers.run(memory.require_memory, "the fit", 10**8, "Use less.")
    workers.client.cluster.workers[0].memory_manager.memory_limit = 10**8
    with pytest.raises(InputError, match=r"the fit needs .* higher --memory-limit"):
        workers.run(memory.require_memory, "the fit", 10**8, "Use less.")


def test_a_paused_worker_may_finish_its_task_and_is_then_out_of_memory(workers):
    def pause_and_finish():
        import time

        worker = distributed.get_worker()
        worker.loop.add_callback(setattr, worker, "status", distributed.Status.paused)
        time.sleep(1)
        return "finished"

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster, "POLL_SECONDS", 0.2)
        assert workers.run(pause_and_finish) == "finished"
        with pytest.raises(InputError, match=r"out of memory.*--memory-limit 0"):
            workers.run(int)


def test_a_killed_worker_is_explained(workers):
    def die():
        from types import SimpleNamespace

        raise distributed.KilledWorker("fit", SimpleNamespace(memory_limit=4e8, address=""), 3)

    with pytest.raises(OwnCodeError, match=r"memory runs out\. Dask allows it 0\.4 GB"):
        workers.run(die)
