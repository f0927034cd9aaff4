"""A user's plain class as a row."""

import os
import re
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import scsl_cli
from scsl_cli import load_model, mean_average_precision
from tests.support.projects import PROJECT, documented_class, write_project

TRAIN = "train -c run.yaml --allow-code"
MINE = {"method": "mine.py:Mine"}
STATE = """
    def get_state(self):
        return {f"{v}/{i}": part for v, parts in self.maps.items() for i, part in enumerate(parts)}

    def set_state(self, state):
        self.maps = {v: (state[f"{v}/0"], state[f"{v}/1"]) for v in ("image", "text")}
"""


@pytest.fixture
def arrays(folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delenv("SCSL_ALLOW_CODE", raising=False)
    Path("mine.py").write_text(documented_class())
    yield write_project(methods={"scsl": {"dim": 4}, "mine": MINE})
    sys.modules.pop("plugged", None)


def edit(old, new, file="mine.py"):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def fit_identity(name):
    with h5py.File(f"runs/run/models/{name}.h5") as file:
        return re.search(r'"fit_id": "(\w+)"', file.attrs["record"])[1]


def direct_map(arrays, ridge, prepare=lambda rows: rows):
    scope = {}
    exec(documented_class(), scope)
    model = scope["Mine"](ridge)
    model.fit({"i": prepare(arrays["x_train"]), "t": arrays["t_train"]}, arrays["y_train"])
    sides = (
        model.transform_view("i", prepare(arrays["x_test"])),
        model.transform_view("t", arrays["t_test"]),
    )
    return mean_average_precision(*sides, arrays["y_test"], arrays["y_test"])


def test_the_documented_class_is_short_and_scores_as_it_does_by_hand(scsl, arrays):
    assert len(documented_class().splitlines()) < 20
    row = scsl.rows(TRAIN, "--tune --set preprocess.image=sqrt")["mine"]
    expected = direct_map(arrays, row["tuned"]["ridge"], lambda x: np.sign(x) * np.abs(x) ** 0.5)
    assert row["map"]["image->text"] == pytest.approx(expected, abs=1e-6)
    assert row["intervals"] and row["method"] == "mine.py:Mine"


@pytest.mark.parametrize("method", ["mine.py:Mine", "mine:Mine"])
@pytest.mark.parametrize("command", ["train", "eval", "report", "sweep ridge", "search --item 1"])
def test_without_permission_nothing_is_imported(scsl, arrays, method, command):
    Path("mine.py").write_text("open('ran', 'w')")
    message = scsl.error(command, f"-c run.yaml --set methods.mine.method={method}")
    assert method in message and "--allow-code" in message
    scsl("prepare -c run.yaml")
    assert not Path("ran").exists()


def test_no_stored_file_causes_an_import(scsl, arrays):
    write_project(methods={"scsl": {"dim": 4}})
    trained = scsl.maps(TRAIN, "--set methods.mine.method=mine.py:Mine")
    scsl("sweep ridge -c run.yaml --allow-code -m mine.py:Mine")
    Path("mine.py").write_text("open('ran', 'w')")
    assert scsl.maps("eval -c run.yaml --allow-code") == trained
    scsl("inspect runs/run/models/mine.h5")
    assert "is left out of the report" in scsl("report -c run.yaml --allow-code").err
    assert not Path("ran").exists()


def test_every_run_has_the_code_that_is_on_disk(scsl, arrays):
    Path("helper.py").write_text("SCALE = 1")
    edit("self.ridge * np", "__import__('helper').SCALE * self.ridge * np")
    assert "reuse: TAG" in scsl(TRAIN).err
    before = fit_identity("scsl")
    for file, old, new, ridge in [
        ("helper.py", "1", "9", 9),
        ("mine.py", ".SCALE", ".SCALE * 50", 450),
    ]:
        edit(old, new, file)
        expected = pytest.approx(direct_map(arrays, ridge), abs=1e-6)
        swept = scsl.maps("sweep ridge -c run.yaml --allow-code -m mine --values 1")
        assert swept["mine"]["image->text"] == expected
        assert scsl.maps(TRAIN)["mine"]["image->text"] == expected
    assert fit_identity("scsl") == before
    assert Path("runs/run/history/1/code/mine/mine.py").read_text().count("* 50") == 0
    assert "mine.py has been edited since" in scsl("eval -c run --allow-code --run 1").err


def test_a_tag_stands_for_the_code(scsl, arrays):
    write_project(methods={"mine": MINE | {"reuse": "v1"}})
    first = scsl.rows(TRAIN)["mine"]
    edit("self.ridge * np", "900 * np")
    outcome = scsl(TRAIN)
    assert f"{first['map']['average']:.4f}" in outcome.out and "v1" in outcome.out
    for err in (outcome.err, scsl("eval -c run.yaml --allow-code").err):
        assert "mine.py has been edited since mine was fitted" in err
    assert first["reuse"] == "v1" and "reuse: TAG" not in outcome.err
    found = scsl.maps(TRAIN, "--set methods.mine.reuse=v2")["mine"]["image->text"]
    assert found == pytest.approx(direct_map(arrays, 900), abs=1e-6)
    assert "give a tag" in scsl.error(TRAIN, "--set methods.mine.reuse=false")
    assert "always reused" in scsl.error("train -c demo --set methods.cca.reuse=v1")


def test_its_exception_fails_its_row_with_its_own_traceback(scsl, arrays):
    edit("        for view", "        print('chatter')\n        1 / 0\n        for view")
    for options in ("", "--tune"):
        outcome = scsl(TRAIN, options, status=1)
        assert 'mine.py", line' in outcome.err and "error: mine: ZeroDivisionError" in outcome.err
        assert "scsl_cli" not in outcome.err and "chatter" not in outcome.out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Mine", "class Mein", "has no class Mine. Did you mean Mein?"),
        ("def transform_view", "def transform", "needs a method transform_view"),
        ("import numpy", "import nonesuch", "line 2 cannot be imported: ModuleNotFoundError"),
        ("def fit", "def fit(", "SyntaxError"),
        ('{"ridge"', '{"rigde"', "Did you mean ridge?"),
    ],
)
def test_a_faulty_class_gets_one_message(scsl, arrays, old, new, message):
    edit(old, new)
    assert message in scsl.error(TRAIN)


@pytest.mark.parametrize(
    ("result", "message"), [("rows[:1]", "must return items ×"), ("rows * np.nan", "NaN")]
)
def test_bad_embeddings_fail_the_row(scsl, arrays, result, message):
    edit("(rows - mean) @ weights", result)
    assert message in scsl.rows(TRAIN, status=1)["mine"]["error"]


def test_values_take_the_types_of_the_defaults(scsl, arrays):
    edit("ridge=1.0", "ridge=1.0, hidden=(4,), tag='', norm=True, size=None, seed=0")
    edit(
        "        self.ridge, self.maps",
        "        print([ridge, hidden, tag, norm, size, seed])\n        self.ridge, self.maps",
    )
    given = {"ridge": "2", "hidden": [8, 2], "tag": "007", "norm": "no", "size": "1e-2"}
    write_project(methods={"mine": MINE | given}, seed=5, repeats=2)
    printed = scsl(TRAIN).err
    assert "[2.0, (8, 2), '007', False, 0.01, 5]" in printed and "0.01, 6]" in printed
    assert "(8, 2), None, False" in scsl(TRAIN, "--set methods.mine.tag=").err
    assert "'0,5' is not allowed" in scsl.error(TRAIN, "--set methods.mine.ridge=0,5")
    scsl(TRAIN, "--set", ["methods.mine.hidden={each: [[1], [2, 3]]}"])
    assert Path("runs/run/models/mine@hidden=2-3.h5").exists()


def test_state_lets_it_embed_new_rows(scsl, arrays):
    scsl(TRAIN)
    search = "search -c run.yaml --allow-code -m mine --item 3"
    assert scsl.json(search)["results"]
    assert "get_state and set_state" in scsl.error(search, "--split train")
    Path("mine.py").write_text(documented_class() + STATE)
    scsl(TRAIN)
    assert len(scsl.json(search, "--split train -k 999")["results"]) == 100
    with pytest.raises(ValueError, match="a model file imports nothing"):
        load_model("runs/run/models/mine.h5").transform_view("text", arrays["t_test"])
    scope = {}
    exec(Path("mine.py").read_text(), scope)
    model, labels = load_model("runs/run/models/mine.h5", scope["Mine"]), arrays["y_test"]
    sides = model.transform([arrays["x_test"], arrays["t_test"]])
    assert mean_average_precision(*sides, labels, labels) == pytest.approx(direct_map(arrays, 1))


def test_a_state_that_restores_another_model_is_not_kept(scsl, arrays):
    Path("mine.py").write_text(documented_class() + STATE.replace('state[f"{v}/0"]', "0"))
    assert "do not restore the model" in scsl(TRAIN).out
    found = scsl.maps("eval -c run.yaml --allow-code")["mine"]["image->text"]
    assert found == pytest.approx(direct_map(arrays, 1), abs=1e-6)


def test_an_installed_entry_point_needs_no_flag(scsl, arrays, folder):
    site = folder / "site"
    (site / "plugin-1.dist-info").mkdir(parents=True)
    (site / "plugin-1.dist-info/METADATA").write_text("Name: plugin\nVersion: 1\n")
    (site / "plugin-1.dist-info/entry_points.txt").write_text("[scsl.methods]\nplug = plugged:Mine")
    (site / "plugged.py").write_text(documented_class() + STATE)
    Path("plugged.py").write_text("open('ran', 'w')")
    sys.path.insert(0, str(site))
    write_project()
    found = scsl.maps("train -c run.yaml -m plug")["plug"]["image->text"]
    assert not Path("ran").exists()
    assert found == pytest.approx(direct_map(arrays, 1), abs=1e-6)
    assert load_model("runs/run/models/plug.h5").transform_view(1, arrays["t_test"]).shape == (
        50,
        5,
    )


def passed(own, **keys):
    row = {"method": own} | keys.pop("row", {})
    return scsl_cli.run("run.yaml", {"methods": {"mine": row}} | keys).to_dict()["results"][0]


def test_a_class_that_is_passed_in_runs_here_as_it_is_now(scsl, arrays):
    settings, labels = {"columns": 2}, arrays["y_test"]

    class FirstColumns:
        def fit(self, views, labels):
            settings["process"] = os.getpid()

        def transform_view(self, view, rows, role):
            return rows[:, : settings["columns"]] * (1 if role == "query" else -1)

    for count in (2, 3):
        settings["columns"] = count
        results = scsl_cli.run("run.yaml", {"methods": [FirstColumns]}, jobs=count - 1)
        found = results.to_dict()["results"][0]["map"]
        sides = arrays["x_test"][:, :count], -arrays["t_test"][:, :count]
        assert found["image->text"] == mean_average_precision(*sides, labels, labels)
        assert settings["process"] == os.getpid()
    assert scsl.maps("eval -c run.yaml --allow-code") == {"FirstColumns": found}


def test_a_class_that_is_passed_in_is_seeded_and_leaves_the_caller_as_it_was(arrays, folder):
    class Drawing:
        def fit(self, views, labels):
            os.chdir("data")
            self.maps = {view: np.random.randn(rows.shape[1], 3) for view, rows in views.items()}

        def transform_view(self, view, rows):
            return rows @ self.maps[view]

    np.random.seed(7)
    first, again = (passed(Drawing, repeats=3)["runs"] for _ in range(2))
    assert first == again and len({run["average"] for run in first}) == 3
    assert np.random.rand() == np.random.RandomState(7).rand() and Path.cwd() == folder


@pytest.mark.parametrize(
    ("imports", "helper"),
    [
        ("import utils", "{}/utils.py"),
        ("import sys; sys.path.append('{}/src'); import model as utils", "{}/src/model.py"),
    ],
)
def test_each_row_gets_its_own_helper(scsl, arrays, imports, helper):
    rows = {name: {"method": f"{name}/mine.py:Mine"} for name in ("pa", "pb")}
    write_project(methods=rows)
    for name in rows:
        Path(name, "src").mkdir(parents=True)
        source = documented_class().replace("self.ridge * np", "utils.RIDGE * np")
        Path(name, "mine.py").write_text(f"{imports.format(name)}\nprint('hi')\n{source}")
    ridges = {"pa": 1, "pb": 900}
    for name, ridge in ridges.items():
        Path(helper.format(name)).write_text(f"RIDGE = {ridge}")
    found = {name: figures["image->text"] for name, figures in scsl.maps(TRAIN).items()}
    assert found == pytest.approx({n: direct_map(arrays, r) for n, r in ridges.items()}, abs=1e-6)


def test_a_subclass_keeps_its_bases_grids_and_seed(scsl, arrays):
    Path("mine.py").write_text(
        "from scsl_cli import KCCA\nclass Mine(KCCA):\n"
        "    def __init__(self, **keywords): super().__init__(**keywords)"
    )
    fixed = {"landmarks": 20, "dim": 3, "width": 1, "tune": {"holdout": 0.3}}
    write_project(methods={"kcca": fixed, "mine": MINE | fixed}, repeats=2)
    rows = scsl.rows(TRAIN)
    assert rows["mine"]["tuned_runs"] == rows["kcca"]["tuned_runs"]
    assert rows["mine"]["runs"] == [pytest.approx(run, abs=1e-6) for run in rows["kcca"]["runs"]]


def test_edited_code_never_embeds_beside_the_saved_embeddings(scsl, arrays):
    Path("mine.py").write_text(documented_class() + STATE)
    scsl(TRAIN)
    edit("(rows - mean) @ weights", "(mean - rows) @ weights")
    found = scsl.rows("eval -c run.yaml --allow-code --set evaluation.gallery=train", status=1)
    assert "gives other embeddings than it did" in found["mine"]["error"]


@pytest.mark.parametrize("row", ["ridge", pytest.param("network", marks=pytest.mark.slow)])
def test_the_examples_learn_and_search_from_another_folder(scsl, row):
    if row == "network":
        pytest.importorskip("torch", reason="needs the [deep] extra")
    config = ["--config", PROJECT / "examples/own-methods.yaml", "--allow-code", "-m", row]
    config += ["--set", "methods.network.steps=30"]
    if row == "ridge":
        config += ["--set", "methods.network.method=cca", "--set", "methods.network.steps="]
    found = scsl.json("train", config)
    assert found["results"][0]["map"]["average"] > found["chance"] + 0.2
    assert not any("restore" in note for note in found["results"][0]["notes"])
    assert "seven" in scsl.json("search --text seven", config)["results"][0]["labels"]
