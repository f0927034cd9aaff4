"""Published figures have a difference only under their own protocol, and none is dropped."""

import csv
import io
from pathlib import Path

import pytest

from tests.support.projects import write_project

REPORT = Path("runs/run/report")
TRAIN = "train -c run.yaml"
FIGURES = {"image->text": 0.9, "text->image": 0.8}
CCA = {"cca": {"dim": 2}}


def publish(rows=CCA, figures=None, **keys):
    block = {"source": "A paper", "map": figures or {"cca": FIGURES}}
    return write_project(methods=rows, published=block | keys.pop("published", {}), **keys)


def test_under_its_own_protocol_a_figure_has_a_difference_and_is_checked(scsl):
    publish(published={"relevance": "exact"}, evaluation={"relevance": "exact"})
    row = scsl.rows(TRAIN, "--check 0.9 --set dataset.path=elsewhere.h5")["cca"]
    assert row["difference"]["average"] == pytest.approx(row["map"]["average"] - 0.85)
    assert "check failed: cca map image->text" in scsl(TRAIN, "--check 0.01", status=3).err


def test_figures_of_the_top_k_go_with_that_metric_alone(scsl):
    figures = {"cca": FIGURES, "theirs": {"image->text": 0.77, "text->image": 0.66}}
    publish(figures=figures, published={"metric": "map@5"}, evaluation={"metrics": ["map@5"]})
    row = scsl.rows(TRAIN)["cca"]
    assert row["difference"]["average"] == pytest.approx(row["metrics"]["map@5"]["average"] - 0.85)
    outcome = scsl(TRAIN, "--check 0.001", status=3)
    of_all, of_top = outcome.out.split("MAP@5 on run")
    assert all(text in of_top and text not in of_all for text in ("0.9000", "0.7700"))
    assert "cca map@5 image->text" in outcome.err and "cca map " not in outcome.err
    lines = csv.DictReader(io.StringIO(scsl(TRAIN, "--format csv").out))
    shown = {line["method"]: line["metric"] for line in lines if line["image->text published"]}
    assert shown == {"cca": "map@5", "theirs": "map@5"}
    for option, cause in {
        "evaluation.divisor=min": "own evaluation.divisor",
        "evaluation.metrics=map": "they are of map@5, which evaluation.metrics lacks",
    }.items():
        assert cause in scsl(TRAIN, f"--check 1 --set {option}", status=2).err
    assert "map or map@K" in scsl.error(TRAIN, "--set published.metric=hit@5")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("published.ap=11-point", "they use evaluation.ap: 11-point"),
        ("published.relevance=exact", "they use evaluation.relevance: exact"),
        ("evaluation.relevance=exact", "their rule (published.relevance) is unknown"),
        ("published.map.cca.average=0.01", "1 of the 3 scores lie below chance"),
        ("dataset.shape={train:7}", "not the published data"),
        ("dataset.subset=multi-label", "not the config's own data"),
        ("evaluation.gallery=train", "evaluation.gallery"),
        ("repeats={count:2,vary:split}", "own split"),
        ("training.row_share=0.5", "training.row_share"),
    ],
)
def test_under_another_it_is_shown_with_none_and_cannot_be_checked(scsl, option, cause):
    publish()
    outcome = scsl(TRAIN, "--check 1", ["--set", option.replace(":", ": ")], status=2)
    assert "0.9000" in outcome.out and "diff." not in outcome.out and cause in outcome.out
    assert "--check cannot compare" in outcome.err and cause in outcome.err


def test_nor_has_a_row_under_another_database_mode(scsl):
    rows = {"cmfh": {"bits": 4, "database": "fused", "max_iter": 2}}
    publish(rows, {"cmfh@bits=4": FIGURES}, evaluation={"gallery": "train"})
    assert "difference" in scsl.rows(TRAIN)["cmfh"]
    row = scsl.rows(TRAIN, "--set methods.cmfh.database=view")["cmfh"]
    assert row["published"] and "difference" not in row


def test_an_average_over_other_directions_is_not_compared(scsl):
    publish(figures={"cca": FIGURES | {"average": 0.85}}, evaluation={"directions": "image->text"})
    found = scsl.json(TRAIN, "--check 1", status=3)
    assert list(found["results"][0]["difference"]) == ["image->text"]
    assert "text->image and average cannot be compared" in found["notes"][-1]


def test_a_row_with_no_method_is_quoted_and_competes_with_none(scsl):
    best = {"image->text": 0.99, "text->image": 0.97}
    publish(CCA | {"pls": {"dim": 2}}, {"cca": FIGURES, "pls": FIGURES, "ucch": best})
    assert scsl.json(TRAIN)["quoted"] == {"ucch": best | {"average": pytest.approx(0.98)}}
    table = scsl(TRAIN, "-f markdown").out
    (line,) = [line for line in table.splitlines() if line.startswith("| ucch (quoted)")]
    assert "0.9900" in line and "**" not in line and "†" not in line and table.count("| **") == 3
    last = list(csv.DictReader(io.StringIO(scsl(TRAIN, "-f csv").out)))[-1]
    assert (last["method"], last["average"], last["text->image published"]) == ("ucch", "", "0.97")
    assert list(scsl.json(TRAIN, "-m cca")["quoted"]) == ["ucch"]


@pytest.mark.parametrize("cite", ["hu:2021_a", {"theirs": "hu:2021_a"}])
def test_a_quoted_row_has_the_configs_citation(scsl, cite):
    figures = {"cca": FIGURES, "theirs": FIGURES}
    publish(figures=figures, published={"cite": cite})
    scsl("report -c run.yaml --set figures.draw=[]")
    report = {path.name: " ".join(path.read_text("utf-8").split()) for path in REPORT.glob("*.*")}
    assert r"theirs~\cite{hu:2021_a} (quoted)" in report["table-map.tex"]
    assert (r"A paper~\cite" in report["table-map.tex"]) == isinstance(cite, str)
    assert r"theirs~\cite{hu:2021_a} are quoted from A paper" in report["protocol.tex"]
    assert "hu:2021_a" not in report["references.bib"]


@pytest.mark.parametrize(
    ("cite", "message"),
    [(r"a}\input{b", "is no BibTeX key"), ({"ccb": "key"}, "cite.ccb is not a row")],
)
def test_a_citation_is_a_key_and_of_a_row(scsl, cite, message):
    publish(published={"cite": cite})
    assert message in scsl.error(TRAIN)


def test_a_mistyped_variant_is_quoted_but_not_one_that_method_leaves_out(scsl):
    figures = dict.fromkeys(["cca@dim=2", "cca@dim=3", "cca@dim=33"], FIGURES)
    publish({"cca": {"dim": {"each": [2, 3]}}}, figures)
    assert list(scsl.json(TRAIN, "-m cca@dim=2")["quoted"]) == ["cca@dim=33"]


def test_under_pair_they_bring_the_table_of_map(scsl):
    publish(published={"relevance": "pair"}, evaluation={"relevance": "pair"})
    assert "90.0" in scsl(TRAIN).out
