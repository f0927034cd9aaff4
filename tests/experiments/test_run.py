"""`scsl_cli.run`, several datasets, and pairs without labels."""

from pathlib import Path

import numpy as np
import pytest

import scsl_cli
from scsl_cli import CCA, SCSL, load_model
from tests.support.projects import OPEN, write_config, write_project
from tests.support.samples import cosines


def without_times(found):
    return found | {"results": [row | {"seconds": None} for row in found["results"]]}


def test_it_returns_what_the_command_prints(scsl, project):
    printed = scsl.json("train -c run.yaml --set methods.cca.dim=2 --set output=other")
    results = scsl_cli.run(Path("run.yaml"), {"methods.cca.dim": 2})
    assert without_times(results.to_dict()) == without_times(printed)
    assert results.table("latex") == scsl("train -c run.yaml --set methods.cca.dim=2 -f latex").out
    with pytest.raises(ValueError, match="Did you mean alpha"):
        scsl_cli.run("run.yaml", {"methods.scsl.alpah": 2})


def test_arrays_and_classes_stand_where_files_and_names_do(scsl, project):
    write_project(methods=OPEN)

    def block(split):
        views = {"image": project[f"x_{split}"], "text": project[f"t_{split}"]}
        return {"views": views, "labels": project[f"y_{split}"]}

    def maps(own):
        mine = {"method": "precomputed", "views": {"image": own, "text": project["y_test"]}}
        source = {"kind": "arrays", "train": block("train"), "test": block("test")}
        methods = {"scsl": {"method": SCSL, "dim": np.int64(4)}, "mine": mine}
        found = scsl_cli.run({"dataset": {"source": source}, "methods": methods}).to_dict()
        return {row["name"]: row["map"] for row in found["results"]}

    first = maps(project["y_test"])
    assert first["scsl"] == scsl.maps("train -c run.yaml")["scsl"]
    assert first["mine"]["average"] == pytest.approx(1) != maps(-1.0 * project["y_test"])["mine"]


def test_several_configs_print_what_each_prints_alone(scsl, project):
    write_config({"kind": "synthetic", "train": 60, "test": 30}, "other.yaml", name="other")
    for command in ("train", "eval"):
        joint = scsl.json(command, "-c run -c other")
        alone = [without_times(scsl.json(command, f"-c {name}")) for name in ("run", "other")]
        assert (
            joint.keys() == {"schema", "runs"} and list(map(without_times, joint["runs"])) == alone
        )
    Path("joint.json").write_text(scsl("train -c run -c other -f json").out)
    check = "train -c other -c run --check 0 --against joint.json"
    scsl(check)
    assert "check failed: run: scsl" in scsl(check, "--set methods.scsl.dim=1", status=3).err
    assert "two configs have the name run" in scsl.error("train -c run -c run.yaml")


def test_a_config_works_from_another_folder(scsl, project, folder, monkeypatch):
    here = scsl.maps("train -c run.yaml")
    (folder / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert scsl.maps("train -c ../run.yaml") == here
    np.savez("f.npz", **project | {"x_train": project["x_train"][::-1]})
    assert scsl.maps("train -c ../run.yaml") != here


def test_inspect_writes_a_config_that_runs(scsl, project):
    write_project(methods=OPEN)
    np.savez(
        "g.npz",
        I_tr=project["x_train"],
        T_tr=project["t_train"],
        L_tr=project["y_train"],
        I_te=project["x_test"],
        T_te=project["t_test"],
        L_te=project["y_test"],
    )
    scsl("inspect g.npz --write mine.yaml")
    assert (
        scsl.maps("train -c mine --no-tune --set methods.scsl.dim=4")["scsl"]
        == scsl.maps("train -c run")["scsl"]
    )
    assert "exists already" in scsl.error("inspect g.npz --write mine.yaml")


def test_an_id_column_beside_own_embeddings_is_not_one_of_them(scsl, project):
    rows = np.column_stack([project["y_test"], np.arange(50)])[::-1]
    np.savetxt("e.csv", rows, "%d", ",", header="a,b,c,d,e,which", comments="")
    mine = {"method": "precomputed", "views": {"image": "e.csv", "text": "e.csv"}}
    found = scsl_cli.run("run", {"methods": {"mine": mine | {"ids": "e.csv:which"}}}).to_dict()
    assert found["results"][0]["map"]["average"] == pytest.approx(1)


def test_debug_shows_the_traceback(scsl, project, monkeypatch):
    assert "Traceback" in scsl("train -c gone --debug", status=2).err
    monkeypatch.setattr(CCA, "learn", lambda *_: 1 / 0)
    assert "Traceback" not in scsl("train -c run", status=1).err
    assert "in fit_shared" in scsl("train -c run --debug", status=1).err


@pytest.fixture
def captions(folder):
    """Three captions for most images, shuffled."""
    random, arrays, blocks = np.random.default_rng(0), {}, {}
    mixing = random.normal(size=(6, 5))
    for split, count, first in (("train", 80, 0), ("test", 30, 100)):
        images = random.normal(size=(count, 6))
        owners = random.permutation(np.repeat(np.arange(count), 3)[2:])
        texts = images[owners] @ mixing + 2 * random.normal(size=(len(owners), 5))
        own = {"x": images, "t": texts, "i": first + np.arange(count), "o": first + owners}
        arrays |= {f"{name}_{split}": values for name, values in own.items()}
        blocks[split] = {
            "views": {"image": f"f.npz:x_{split}", "text": f"f.npz:t_{split}"},
            "ids": {"image": f"f.npz:i_{split}", "text": f"f.npz:o_{split}"},
        }
    np.savez("f.npz", **arrays)
    write_config({"kind": "arrays", **blocks}, methods={"cca": {"tune": True}, "pls": {"dim": 1}})
    return arrays


def test_pairs_get_recall_at_k_by_default(scsl, captions):
    found = scsl.json("train -c run")
    model = load_model("runs/run/models/cca.h5")
    scores = cosines(model.transform([captions["x_test"], captions["t_test"]]))
    own = captions["i_test"][:, None] == captions["o_test"]
    row, total = found["results"][0], 0
    for direction, (ranked, relevant) in {
        "image->text": (scores, own),
        "text->image": (scores.T, own.T),
    }.items():
        ranks = 1 + np.take_along_axis(relevant, np.argsort(-ranked), 1).argmax(axis=1)
        assert row["metrics"]["hit@5"][direction] == pytest.approx(np.mean(ranks <= 5))
        assert row["metrics"]["median-rank"][direction] == np.floor(np.median(ranks))
        for metric in ("hit@5", "median-rank"):
            low, high = row["intervals"][metric][direction]
            assert low <= row["metrics"][metric][direction] <= high > low
        total += 100 * sum(np.mean(ranks <= depth) for depth in (1, 5, 10))
    assert row["metrics"]["rsum"]["average"] == pytest.approx(total)
    assert found["chance_metrics"]["hit@1"]["text->image"] == pytest.approx(1 / 30)
    assert (found["relevance"], found["dataset"]["test_rows"]) == (
        "pair",
        {"image": 30, "text": 88},
    )

    hits = scsl.json("search -c run --item 105 -k 88")["results"]
    assert [hit["relevant"] for hit in hits] == own[5, np.argsort(-scores[5])].tolist()
    assert "scsl is supervised" in scsl.error("train -c run -m scsl")


def test_embeddings_of_pairs_go_out_and_come_back(scsl, captions):
    trained = scsl.rows("train -c run -m pls")["pls"]
    scsl("embed -c run -m pls -o e.npz")
    mine = {
        "method": "precomputed",
        "views": {view: f"e.npz:test_{view}" for view in ("image", "text")},
        "ids": {view: f"e.npz:test_{view}_ids" for view in ("image", "text")},
    }
    (row,) = scsl_cli.run("run", {"methods": {"mine": mine}}).to_dict()["results"]
    assert row["metrics"] == trained["metrics"]
    scsl("eval -c run -m pls --run 1 --trec trec")
    assert len(Path("trec/text-to-image.qrels").read_text().splitlines()) == 88
