import csv
import errno
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import pytest

from scsl_cli.config.presentation import FigureSettings, TableSettings
from scsl_cli.experiments.store import Store
from scsl_cli.report import page
from scsl_cli.report.figure_request import FigureRequest
from scsl_cli.report.figures import canvas
from scsl_cli.report.material import ReportMaterial
from scsl_cli.report.run_setup import RowSetup, RunSetup
from tests.support.photos import write_photos
from tests.support.projects import write_config, write_project
from tests.support.results import row, run

FOLDER = Path("runs/run/report")
FIGURES = """precision-recall precision-scope precision-scope-within per-label examples
objective-scsl label-correlation times"""


@pytest.fixture
def undrawn(monkeypatch):
    """Saving is what takes the time."""
    monkeypatch.setattr(canvas, "_saved", lambda *_: b"")


def numbers(name, **wanted):
    with (FOLDER / f"{name}.csv").open(encoding="utf-8") as file:
        return [line for line in csv.DictReader(file) if wanted.items() <= line.items()]


def test_the_report_computes_what_is_missing_and_needs_no_other_file(scsl, mean_colours):
    write_photos()
    scsl("report -c run.yaml -m scsl --set evaluation.metrics=per-label")
    for kind in ("pdf", "png"):
        assert {path.stem for path in FOLDER.glob(f"*.{kind}")} == set(FIGURES.split())
    html = (FOLDER / "index.html").read_text("utf-8")
    assert re.findall(r'(?:src|href)="(.{10})', html) == ["data:image"] * len(FIGURES.split())
    assert ">&lt;b&gt;x&lt;/b&gt;</td>" in html and "<b>" not in html
    cited = ",".join(re.findall(r"\\cite\{(.*?)\}", (FOLDER / "protocol.tex").read_text("utf-8")))
    held = re.findall(r"@\w+\{(.*),", (FOLDER / "references.bib").read_text("utf-8"))
    assert sorted(set(cited.split(","))) == sorted(held) and "xu2018towards" in held
    listed = re.findall(r"<li>(.*)</li>", html)
    assert len(listed) == len(held) and not any(key in html for key in held)
    assert (
        "Semantic-Consistent".lower()
        in listed[int(re.search(r"SCSL \[(\d+)", html)[1]) - 1].lower()
    )
    assert "diagonal lies below 1" in html


def test_the_objective_starts_at_the_initial_point_and_shows_a_setting_that_iterates(scsl, undrawn):
    write_project(figures={"draw": "objective"})
    scsl("report -c run.yaml -m scsl")
    assert [line["iteration"] for line in numbers("objective-scsl", panel="the table's fit")] == [
        "0",
        "1",
    ]
    values = [
        float(line["objective"]) for line in numbers("objective-scsl", panel="an iterative fit")
    ]
    assert len(values) > 2 and values == sorted(values, reverse=True)
    assert "optimum in one step" in (FOLDER / "figure-objective-scsl.tex").read_text("utf-8")


def test_hashing_has_figures_for_each_length_whose_numbers_are_the_runs(scsl, undrawn):
    lengths = {"bits": {"each": [4, 8]}}
    look = {"draw": ["variants", "radius-curve", "precision-scope"], "top_n": [7, 3]}
    write_project(
        methods={"cmfh": lengths | {"gamma": 1}, "dlfh": lengths | {"penalty": 1}},
        repeats=2,
        figures=look,
    )
    scsl("report -c run.yaml")
    metrics = ["--set", "evaluation.metrics=precision@7,radius-precision@2,radius-curve"]
    last = scsl.json("train -c run.yaml", metrics)["results"][-1]
    way = "text->image"

    def point(name):
        return numbers(name, method="dlfh", panel=way)[-1]

    assert float(point("map-by-bits")["MAP"]) == last["map"][way]
    assert float(point("map-by-bits")["std"]) == last["std"][way]
    assert float(point("precision-scope-bits-8")["precision"]) == pytest.approx(
        last["metrics"]["precision@7"][way]
    )
    within = point("radius-precision-2-by-bits")["Precision within radius 2"]
    assert float(within) == pytest.approx(last["metrics"]["radius-precision@2"][way])
    assert (
        float(point("radius-curve-bits-8")["precision"])
        == last["metrics"]["radius-curve"][way][-1][1]
    )
    assert (FOLDER / "radius-curve-bits-4.pdf").exists()


def test_pairs_have_recall_against_k(scsl, undrawn):
    source = {"kind": "synthetic", "train": 60, "test": 20, "labels": 0, "captions": 2}
    write_config(source, methods={"cca": {"dim": 4}})
    (result,) = scsl.json("report -c run.yaml")["results"]
    (point,) = numbers("recall-at-k", method="cca", panel="text->image", K="5")
    assert float(point["R@K (%)"]) == pytest.approx(100 * result["metrics"]["hit@5"]["text->image"])
    assert {path.stem for path in FOLDER.glob("*.pdf")} == {"recall-at-k", "times"}


def test_an_earlier_report_goes_and_the_users_files_stay(scsl, project, undrawn):
    scsl("report -c run.yaml --set figures.draw=times --set evaluation.metrics=map@5")
    (FOLDER / "mine.tex").write_text("mine")
    scsl("report -c run.yaml --set figures.draw=[]")
    left = "index.html mine.tex protocol.tex references.bib results.csv table-map.tex"
    assert {path.name for path in FOLDER.glob("[!.]*")} == set(left.split())


def write_bare_report(results, seconds):
    """Write a report that asks for every figure, and has material for none but the times."""
    figures = FigureSettings()
    material = ReportMaterial(
        results=results,
        setup=RunSetup({"a": RowSetup()}),
        request=FigureRequest(figures),
        curves=run([], metrics=[]),
        seconds=seconds,
        sweeps=[],
        histories=[],
        label_names=[],
        label_correlation=None,
        example_row="a",
        examples=[],
    )
    page.write_report([material], TableSettings(), figures, FOLDER, Store(FOLDER.parent))
    return {path.name for path in FOLDER.glob("[!.]*")}


@pytest.mark.parametrize("seconds", [{}, {"a": {}}])
def test_a_figure_without_material_is_left_out(folder, seconds, caplog):
    written = write_bare_report(run([row("a", 0.5)]), seconds)
    assert written == {
        "index.html",
        "protocol.tex",
        "references.bib",
        "results.csv",
        "table-map.tex",
    }
    assert "Figures" not in (FOLDER / "index.html").read_text("utf-8")
    assert len(caplog.messages) == 1


def test_the_protocol_and_the_table_of_times_name_the_users_file(folder, undrawn):
    results = run([row("a", 0.5)])
    results.dataset.file = "<b>50%.h5"
    write_bare_report(results, {"a": {"fit": 1.0}})
    html = (FOLDER / "index.html").read_text("utf-8")
    assert "text features, read from &lt;b&gt;50%.h5. We run" in html and "<b>" not in html
    for name in ("protocol.tex", "table-times.tex"):
        assert r"$<$b$>$50\%.h5" in (FOLDER / name).read_text("utf-8")


def test_a_drive_without_locks_gets_its_report(folder, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    assert "index.html" in write_bare_report(run([row("a", 0.5)]), {})


def test_jobs_at_once_leave_one_whole_report(folder):
    def write(job):
        files = dict.fromkeys(
            [f"{job}-{n}.csv" for n in range(10)] + ["both.csv"], str(job).encode()
        )
        listing = "".join(f"<code>{name}</code>" for name in files)
        page._replace_report(folder, {"index.html": listing.encode()} | files)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    contents = [(folder / name).read_text() for name in page._earlier_files(folder)]
    assert len(contents) == 11 and len(set(contents)) == 1


def test_an_allowed_leak_is_in_every_file_of_a_report(folder, monkeypatch):
    monkeypatch.setattr(canvas, "_saved", lambda figure, *_: figure.get_suptitle().encode())
    results = run([row("a", 0.5)])
    results.dataset.leaks = ["row-numbers"]
    for name in write_bare_report(results, {"a": {"fit": 1.0}}) - {"references.bib"}:
        assert "row-numbers" in (FOLDER / name).read_text("utf-8"), name


def test_figures_are_drawn_again_only_when_something_has_changed(scsl, project, monkeypatch):
    saved = []
    monkeypatch.setattr(canvas, "_saved", lambda *_: saved.append(1) or b"%d" % len(saved))

    def report(options=""):
        saved.clear()
        scsl("report -c run.yaml --set figures.draw=precision-recall", options)
        return {path.name: path.read_bytes() for path in FOLDER.glob("*precision-recall*")}

    first = report()
    assert len(first) == 4 and report() == first and not saved
    for change in ("methods.scsl.ridge=99", "table.names.cca=Mine", "evaluation.relevance=exact"):
        assert report(f"--set {change}") and saved
    assert report("--fresh") and saved
    with matplotlib.rc_context({"font.size": 31}):
        assert report() and saved
