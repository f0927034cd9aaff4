import pytest

from scsl_cli import load_dataset


@pytest.fixture
def prepare(scsl):
    """Prepares run.yaml and opens the result."""

    def run(*options):
        scsl("prepare -c run.yaml", *options)
        return load_dataset("data/run.h5")

    return run
