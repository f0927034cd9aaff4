import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.projects import write_project

NAMES = ["[red]x", "a_b&c", "=1+1", "<b>x</b>", r"\input{f}|50%#$~^"]


@pytest.fixture
def table(scsl):
    """Prints a run whose rows, labels and name are all awkward."""
    rows = {name: {"method": "cca", "dim": dim} for dim, name in enumerate(NAMES, 1)}
    published = {"map": {NAMES[0]: {"average": 0.99}}}
    write_project(
        name="=1+1 [red]x",
        methods=rows,
        published=published,
        evaluation={"metrics": ["map@5", "per-label", "pr-curve"]},
    )
    labels = [f"--set=dataset.source.label_names={json.dumps(NAMES)}"]
    return lambda form: scsl(f"train -c run.yaml --format {form}", labels).out


def test_the_terminal_prints_names_as_typed(table):
    text = table("table")
    assert all(f"\n{name} " in text for name in NAMES) and "\x1b" not in text
    assert "AP@k is divided by the hits" in text and "relevance: any" in text


def test_csv_is_inert_and_keeps_every_digit(table, scsl):
    rows = list(csv.DictReader(io.StringIO(table("csv"))))
    assert [row["method"] for row in rows[:6]] == [*NAMES[:2], "'=1+1", *NAMES[3:], "chance"]
    assert not any(cell.startswith("=") for row in rows for cell in [*row, *row.values()])
    assert float(rows[0]["average"]) == scsl.maps("train -c run.yaml")[NAMES[0]]["average"]


def test_markdown_bolds_the_best_and_marks_the_significant(table, scsl):
    lines = table("markdown").splitlines()[4:9]
    rows = list(scsl.rows("train -c run.yaml").values())
    assert lines[0].startswith(r"| \[red\]x |") and lines[3].startswith(r"| \<b>x\</b> |")
    for line, row in zip(lines, rows, strict=True):
        cell, p_value = line.split(" | ")[7], row["p_values"].get("map", {}).get("average")
        assert cell.startswith("**") == (p_value is None)
        assert cell.endswith("†") == (p_value is not None and p_value < 0.05)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs")
def test_latex_compiles(table, scsl):
    body = (
        table("latex")
        + scsl("methods -f latex").out
        + scsl("methods scsl scsm kcca lcfs -f latex").out
    )
    assert r"a\_b\&c" in body and r"\input" not in body
    Path("t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
