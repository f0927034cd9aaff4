import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from scsl_cli.cli.app import main
from scsl_cli.datasets.encoders import networks
from tests.support.projects import write_project

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("SCSL_TEST_DATA") and Path(os.environ["SCSL_TEST_DATA"]).absolute()


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Command:
    """Runs scsl in this process. A string is split at spaces; a list is taken as it is."""

    def __init__(self, capfd):
        self.capfd = capfd

    def __call__(self, *parts, status=0):
        words = [str(w) for p in parts for w in (p.split() if isinstance(p, str) else p)]
        with pytest.raises(SystemExit) as stop:
            main(words)
        outcome = Outcome(stop.value.code, *self.capfd.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    def json(self, *parts, status=0):
        return json.loads(self(*parts, "--format json", status=status).out)

    def rows(self, *parts, status=0):
        return {row["name"]: row for row in self.json(*parts, status=status)["results"]}

    def maps(self, *parts):
        return {name: row["map"] for name, row in self.rows(*parts).items()}

    def error(self, *parts):
        """The one message of a run that exits 2."""
        outcome = self(*parts, status=2)
        (message,) = [line for line in outcome.err.splitlines() if not line.startswith("note: ")]
        assert message.startswith("error: ") and not outcome.out
        return message


@pytest.fixture(autouse=True, scope="session")
def ctrl_c():
    """A shell script's background job ignores SIGINT, and so would the jobs that tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def scsl(folder, capfd):
    return Command(capfd)


@pytest.fixture
def project(folder):
    """f.npz and run.yaml in the working directory. Gives the arrays."""
    return write_project()


@pytest.fixture
def real_data():
    if not REAL_DATA:
        pytest.skip("SCSL_TEST_DATA does not name the folder of real datasets")
    return REAL_DATA


@pytest.fixture
def mean_colours(monkeypatch):
    """Stands in for the image network. Gives the list of images that it has encoded."""
    seen = []

    def encode(paths):
        seen.extend(paths)
        return np.array([np.mean(networks.open_image(path), axis=(0, 1)) for path in paths])

    monkeypatch.setattr(networks, "image_network", lambda name: encode)
    return seen


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("SCSL_SLOW_TESTS"):
        pytest.skip("takes minutes; set SCSL_SLOW_TESTS=1")
