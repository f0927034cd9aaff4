"""A leak is in every format, and a diagnostic only in those that are not for a paper."""

import csv
import io

import pytest

from scsl_cli.common.feedback import Note
from scsl_cli.results.schema import Results, Row, SweepSummary
from tests.support.results import both_ways, row, run, shown

FORMATS = ["table", "markdown", "latex", "html", "csv"]
FINDING = "Column 3 numbers the rows."


def leaking(name="set", **fields):
    curves = {"pr-curve": {"average": [0.9, 0.1]}, "radius-curve": {"average": [[1, 0.2]]}}
    chance = {"map": both_ways(0.1), "pr-curve": curves["pr-curve"]}
    rows = [row("a", 0.5, metrics=curves, tuned={"dim": 2})]
    results = run(rows, name, chance_metrics=chance, notes=[Note(FINDING, "leak")], **fields)
    results.dataset.leaks = ["row-numbers"]
    return results


@pytest.mark.parametrize("form", FORMATS)
def test_no_setting_and_no_trip_through_json_hides_a_leak(form):
    read_back = Results.model_validate_json(leaking().to_json())
    assert "row-numbers" in shown(read_back, notes=False, caption="Mine").table(form)
    sweep = SweepSummary(values={"x": [1]}, on="test", metric="map", best={})
    swept = run([row("a", 0.5, point={"x": 1})], sweep=sweep)
    assert "leak" not in shown(swept).table(form)
    swept.dataset.leaks = ["row-numbers"]
    assert "row-numbers" in shown(swept, notes=False).table(form)


def test_every_table_has_the_leak_in_its_title_and_the_finding_once_in_its_notes():
    tables = shown(leaking(), caption="Mine").tables()
    assert len(tables) == 4
    for table in tables:
        assert "(leak allowed: row-numbers)" in str(table.title)
        assert list(map(str, table.notes)).count(FINDING) == 1


def test_a_joint_table_says_which_dataset_leaks():
    results = shown(run([row("a", 0.4)], "clean"), leaking("dirty"))
    assert "MAP on clean and dirty (leak allowed: row-numbers)" in str(results)
    lines = csv.DictReader(io.StringIO(results.table("csv")))
    found = {(line["dataset"], line["allowed leaks"]) for line in lines}
    assert found == {("clean", ""), ("dirty", "row-numbers")}


@pytest.mark.parametrize("others", [[], [run([row("a", 0.4)], "other")]], ids=["alone", "joint"])
@pytest.mark.parametrize("form", FORMATS[:4])
def test_a_paper_gets_the_facts_of_a_run_and_no_diagnostics(form, others):
    advice = [Note("edge of the grid", "grid"), "more epochs may help", Note("dim cut", "capped")]
    rows = [
        row("a", 0.5, tuned={"dim": 2}, notes=[*advice, Note("from a sample", "protocol")]),
        row("b", 0.4, similarity="hamming", notes=[Note("bits cut", "capped")]),
        Row(name="c", method="c", status="failed", error="no memory"),
    ]
    text = shown(run(rows), *others).table(form)
    assert "from a sample" in text and "bits cut" in text and "failed" in text
    found = [line in text for line in [*advice, "no memory"]]
    assert found == [form in ("table", "html")] * 4
