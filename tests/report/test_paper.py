import runpy
import sys
from pathlib import Path

import pytest

from tests.support.latex import needs_ieeetran

SCRIPT = Path(__file__).parents[2] / "examples/paper/build.py"


@pytest.mark.slow
@needs_ieeetran
def test_the_example_paper_builds_with_no_overfull_box(folder, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["build.py", "--output", "out"])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    log, labels = (Path(f"out/paper.{kind}").read_text(errors="replace") for kind in ("log", "aux"))
    assert "Output written on paper.pdf" in log and "Overfull" not in log and "undefined" not in log
    assert labels.count(r"\newlabel{tab:") == 5 and labels.count(r"\newlabel{fig:") == 3
    assert "Nadeau" in Path("out/paper.bbl").read_text("utf-8")
    floats = [*Path("out").rglob("table-*.tex"), *Path("out").rglob("figure-*.tex")]
    assert all("(generated data)" in path.read_text("utf-8") for path in floats)
