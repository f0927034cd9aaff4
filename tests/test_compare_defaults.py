"""The exit status of scripts/compare_defaults.py."""

import logging
import runpy
import sys

import numpy as np
import pytest

from tests.support.projects import PROJECT, write_project

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(("fails", "status"), [(False, 0), (True, 1)])
def test_a_row_that_fails_is_no_pass(fails, status, monkeypatch, caplog, capsys):
    arrays = write_project()
    if fails:
        arrays["x_train"][:, 0] *= 1e6
        np.savez("f.npz", **arrays)
    caplog.set_level(logging.ERROR, "scsl")  # so that the script's level is undone
    monkeypatch.setattr(sys, "argv", ["compare_defaults.py", "-c", "run.yaml", "-m", "regression"])
    with pytest.raises(SystemExit) as stopped:
        runpy.run_path(str(PROJECT / "scripts/compare_defaults.py"), run_name="__main__")
    assert ("drowns them" in capsys.readouterr().out) == fails
    assert stopped.value.code == status
