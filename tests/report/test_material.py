"""A report draws only what belongs to its table, and under --run it never fits."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest

from scsl_cli import SCSL
from scsl_cli.report.figures import canvas
from tests.support.projects import load_config, write_config, write_project

SWEEP = "sweep alpha -c run.yaml --values 1,100"
FIGURE = Path("runs/run/report/sweep-scsl-alpha-test.csv")


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Saving is what takes the time."""
    monkeypatch.setattr(canvas.Canvas, "files", lambda *_: {"pdf": b"", "png": b""})


def write_scsl(dim, **keys):
    write_project(methods={"scsl": {"dim": dim, "ridge": 1}, "cca": {}}, **keys)


def drawn():
    with FIGURE.open(encoding="utf-8") as file:
        lines = [line for line in csv.DictReader(file) if line["method"] == "scsl"]
    return {float(line["alpha"]): float(line["MAP"]) for line in lines}


def test_a_sweep_is_drawn_only_beside_a_table_of_its_settings(scsl):
    write_scsl(2)
    scsl("report -c run.yaml")
    assert not FIGURE.exists()
    scsl(SWEEP)
    table = scsl.maps("report -c run.yaml")["scsl"]["average"]
    assert list(drawn()) == [1, 100] and drawn()[1] == pytest.approx(table)
    assert "the table has none of its rows" in scsl("report -c run.yaml -m cca").err
    write_scsl(4)
    assert "not of the table's settings" in scsl("report -c run.yaml").err and not FIGURE.exists()


def test_where_draw_names_it_a_sweep_is_run_under_the_tables_settings(scsl):
    write_scsl(2, figures={"draw": ["sweep"]})
    scsl("report -c run.yaml")
    assert len(drawn()) == 9
    scsl(SWEEP)
    write_scsl(4, figures={"draw": ["sweep"]})
    table = scsl.maps("report -c run.yaml")["scsl"]["average"]
    assert list(drawn()) == [1, 100] and drawn()[1] == pytest.approx(table)


def test_a_note_of_a_sweep_is_said_once_whether_or_not_the_table_has_it(scsl):
    write_scsl(2, figures={"draw": ["sweep"]})
    scsl("sweep dim -c run.yaml --values 2,50")
    for table_dim in (2, 50):
        outcome = scsl(f"report -c run.yaml --set methods.scsl.dim={table_dim}")
        assert (outcome.out + outcome.err).count("dim 50 is capped") == 1


@pytest.mark.parametrize("name", ["voc", "nuswide"])
def test_the_papers_configs_name_its_sweep(folder, name):
    assert load_config(name).figures.runs_sweeps and not load_config("demo").figures.runs_sweeps


def test_a_report_of_a_run_never_fits(scsl, monkeypatch):
    write_scsl(2)
    trained = scsl.maps("train -c run.yaml")
    scsl(SWEEP)
    scsl("train -c run.yaml -m cca")
    with monkeypatch.context() as patch:
        patch.setattr(SCSL, "learn", lambda *_: pytest.fail("it fitted"))
        assert scsl.maps("report -c run.yaml --run latest") == trained
    assert list(drawn()) == [1, 100] and FIGURE.with_name("precision-recall.csv").exists()
    times = FIGURE.with_name("times.csv")
    assert not times.exists()
    scsl("report -c run.yaml")
    measured = times.read_text()
    scsl("report -c run.yaml --run latest")
    assert times.read_text() == measured
    assert "never fits" in scsl.error("report -c run.yaml --run latest --tune")


def figures(folder="run"):
    return {path.stem for path in Path("runs", folder, "report").glob("*.pdf")}


def test_only_the_featured_row_gets_figures_of_its_own(scsl):
    rows = {"scsl": {"dim": 2}, "cmfh": {"bits": {"each": [4, 8]}}}
    write_project(methods=rows, figures={"ours": "cmfh"})
    scsl("report -c run.yaml")
    curves = {"precision-recall", "precision-scope"}
    at_longest = {f"{name}-bits-8" for name in (*curves, "radius-curve", "objective-cmfh")}
    by_bits = {"map-by-bits", "radius-precision-2-by-bits"}
    assert figures() == curves | at_longest | by_bits | {"per-label", "times"}
    per_label = FIGURE.with_name("per-label.csv").read_text("utf-8")
    assert ",scsl," in per_label and ",cmfh@bits=8," in per_label
    scsl("report -c run.yaml --set figures.draw=label-correlation,radius-curve")
    assert figures() == {"label-correlation", "radius-curve-bits-4", "radius-curve-bits-8"}


def test_the_first_configs_ours_holds_for_every_dataset(scsl):
    source = {"kind": "synthetic", "train": 40, "test": 20, "labels": 3}
    keys = {"methods": {"scsl": {"dim": 2}, "cmfh": {"bits": 4}}}
    write_config(source, "a.yaml", name="a", figures={"ours": "cmfh", "draw": []}, **keys)
    write_config(source, "b.yaml", name="b", figures={"draw": "objective"}, **keys)
    scsl("report -c a.yaml -c b.yaml")
    assert figures("a+b") == {"objective-cmfh"}


@pytest.mark.parametrize(
    ("look", "cause"),
    [
        ({"draw": ["recall-at-k", "examples"]}, "recall-at-k needs .*; examples needs"),
        ({"draw": "precision-scope", "top_n": [5, 51]}, "top_n: the gallery has 50 items.* 51"),
        ({"draw": [], "ours": "pls"}, "ours: there is no row pls"),
    ],
)
def test_what_figures_names_and_is_not_drawn_is_refused(scsl, look, cause):
    write_project(methods={"cca": {"dim": 2}}, figures=look)
    outcome = scsl("report -c run.yaml", status=2)
    assert re.search(f"error: figures.*{cause}", outcome.err) and "cca" in outcome.out
    assert not FIGURE.parent.exists()


def test_a_part_of_the_config_goes_without_its_figures_unless_they_are_asked_of_it(scsl):
    write_scsl(2, figures={"draw": "objective", "top_n": 900})
    notes = scsl("report -c run.yaml -m cca").err
    assert "objective needs" in notes and "top_n has no effect" in notes
    scsl("report -c run.yaml -m cca --set figures.draw=objective", status=2)


@pytest.mark.parametrize("has_labels", [True, False])
def test_t_sne_maps_the_shared_space_on_request(scsl, has_labels):
    classes, rng = np.arange(45) % 3, np.random.default_rng(0)
    lengths = rng.lognormal(0, 2, (2, 45, 1))  # under the cosine, they must not move a point
    image, text = lengths * rng.normal(np.eye(3)[classes], 0.05, (2, 45, 3))
    np.savez("f.npz", x=image, t=text, y=classes)
    test = {"views": {"image": "f.npz:x", "text": "f.npz:t"}, "labels": "f.npz:y"}
    source = {"kind": "arrays", "test": test if has_labels else {"views": test["views"]}}
    write_config(source, methods=["identity"])
    figure = FIGURE.with_name("t-sne.csv")
    scsl("report -c run.yaml")
    assert not figure.exists()
    scsl("report -c run.yaml --set figures.draw=tsne")
    with figure.open(encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    assert [line["view"] for line in lines] == ["image"] * 45 + ["text"] * 45
    points = np.array([[float(line["x"]), float(line["y"])] for line in lines])
    of_point = classes[[int(line["id"]) for line in lines]]
    neighbours = np.linalg.norm(points[:, None] - points, axis=2).argsort()[:, :30]
    assert (of_point[neighbours] == of_point[:, None]).all()
    assert [line["label"] for line in lines] == [str(c) if has_labels else "" for c in of_point]
