from pathlib import Path

import pytest

from scsl_cli import load_dataset
from scsl_cli.datasets.collection import ItemFilter
from scsl_cli.datasets.preparing import open_dataset
from scsl_cli.datasets.sources.registry import parse_source


@pytest.fixture
def prepare(scsl):
    """Prepares run.yaml and opens the result."""

    def run(*options):
        scsl("prepare -c run.yaml", *options)
        return load_dataset("data/run.h5")

    return run


@pytest.fixture
def build(folder):
    """Prepares a source, given as its keys, without the command line."""

    def run(kind="arrays", **keys):
        return open_dataset(Path("built.h5"), parse_source({"kind": kind, **keys}), ItemFilter())

    return run
