"""What a user asks for appears in the output, or is refused by name."""

from pathlib import Path

import numpy as np
import pytest

import scsl_cli
from tests.support.projects import write_config, write_project

TRAIN = "train -c run.yaml"
RADIUS = "--set evaluation.metrics=[map,radius-precision@2]"


@pytest.fixture(autouse=True)
def two_rows(folder):
    return write_project(methods={"cca": {"dim": {"each": [2]}}, "pls": {"dim": 2}})


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("table.names.ccca=X", "table.names: ccca is not a row"),
        ("table.names={cca@dim=5: X}", "table.names: cca@dim=5 is not"),
        ("table.groups.Ours=[cca, mine]", "table.groups.Ours: mine is not a row"),
        ("figures.ours=pl", "figures.ours: pl is not a row. Did you mean pls?"),
        ("table.across=dims", "table.across: dims is not a parameter"),
        ("evaluation.metrics=[radius-precision@2]", "radius-precision@2 needs hash codes"),
        ("evaluation.metrics=[R@1]", "hit@1"),
        ("table.metrics=[r@5]", "recall@5"),
    ],
)
def test_it_is_refused_before_any_fit(scsl, option, message):
    assert message in scsl.error(TRAIN, ["--set", option]) and not Path("runs").exists()


def test_python_refuses_it_too():
    with pytest.raises(ValueError, match="ccca is not a row"):
        scsl_cli.run("run.yaml", {"table.names.ccca": "X"})
    with pytest.raises(ValueError, match=r"hit@1 .* recall@1"):
        scsl_cli.evaluate_embeddings([[1]], [[1]], [1], [1], "r@1")


def test_a_name_for_another_command_line_is_accepted(scsl):
    write_config({"kind": "synthetic"}, "other.yaml")
    names = ["PLS", "cca@dim=2", "run", "image->text", "ridge", "chance", "other", "gmlda"]
    table = f"table={{names: {dict.fromkeys(names, 'X')}, groups: {{A: [pls]}}, columns: [rank]}}"
    notes = scsl(TRAIN, "-m cca", ["--set", table]).err
    assert "has no other" in notes and "has no gmlda" in notes and "PLS" not in notes
    assert "nothing to show under rank" in notes


def test_a_metric_of_codes_names_the_rows_that_lack_it(scsl):
    outcome = scsl(TRAIN, RADIUS, "--set methods.pls.binarize=sign")
    assert "Precision within radius 2" in outcome.out and "there is none for cca" in outcome.err
    scsl(TRAIN, "--set output=real")
    assert "needs hash codes" in scsl.error("eval -c run.yaml --set output=real", RADIUS)


def test_per_label_needs_labels(scsl):
    write_config({"kind": "synthetic", "train": 20, "test": 10, "labels": 0}, methods=["cca"])
    assert "per-label needs labels" in scsl.error(TRAIN, "--set evaluation.metrics=per-label")


def test_no_option_is_ignored(scsl):
    assert "dim twice" in scsl.error("sweep ridge dim -c run.yaml --values dim=1,2 --values 3,4")
    scsl(TRAIN)
    assert "--trec" in scsl.error("eval -c run.yaml --depth 5")
    assert "takes one row" in scsl.error("embed -c run.yaml -m cca,pls")


def test_embed_names_what_a_model_cannot_give_and_fails_on_anything_else(scsl, monkeypatch):
    np.savez("e.npz", codes=np.ones((50, 4)))
    views = dict.fromkeys(["image", "text"], "e.npz:codes")
    write_project(methods={"cca": {"dim": 2}, "mine": {"method": "precomputed", "views": views}})
    scsl(TRAIN)
    assert "train_image, train_text cannot be written" in scsl("embed -c run.yaml -m mine").err

    def embed(model, items, view, role):
        if view == "text":
            raise scsl_cli.common.errors.InputError("it broke.")
        return np.ones((len(items.ids), 2))

    monkeypatch.setattr(scsl_cli.CCA, "embed", embed)
    assert "train_text: it broke" in scsl.error("embed -c run.yaml -m cca")


def test_a_zero_in_a_code_is_named_with_its_file_and_row(scsl):
    codes = np.where(np.eye(50, 4), -1, 1)
    codes[7, 2] = 0
    np.savez("e.npz", codes=codes)
    views = dict.fromkeys(["image", "text"], "e.npz:codes")
    write_project(methods={"precomputed": {"views": views, "similarity": "hamming"}})
    message = scsl.error(TRAIN)
    assert "e.npz:codes are -1/+1 but hold a 0, first in row 7" in message
    assert "cosine" not in message


class Plain:
    def __init__(self, ridge=1):
        pass

    def fit(self, views, labels):
        pass

    def transform_view(self, view, rows):
        return rows[:, :2]


def run_with(base=Plain, **members):
    row = {"method": type("Mine", (base,), members)}
    return scsl_cli.run("run.yaml", {"methods": {"mine": row}}).to_dict()["results"][0]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"similarty": "dot"}, "Mine.similarty. To have it used, call it similarity"),
        ({"param_grid": {"ridge": [1]}}, "call it grid"),
        ({"preprocess": ["l2"]}, "give preprocess in its row"),
        ({"database": "learnt"}, "Mine.database"),
        ({"supervised": property(lambda self: False)}, "not a property"),
        ({"get_state": lambda self: {}}, "both get_state and set_state"),
        ({"grid": {"ridge": []}}, "the grid of ridge"),
    ],
)
def test_a_class_attribute_that_a_run_would_not_read_is_refused(members, message):
    with pytest.raises(ValueError, match=message):
        run_with(**members)


@pytest.mark.parametrize("attribute", [{"grid": {"ridge": [1, 2]}}, {"supervised": False}])
def test_so_is_one_that_the_constructor_sets(attribute):
    row = run_with(__init__=lambda self, ridge=1: vars(self).update(attribute))
    assert f"sets {next(iter(attribute))} in __init__" in row["error"]


def test_what_cannot_be_printed_of_a_class_is_named(caplog):
    row = run_with(history_={1: 0.5}, title="Ours", trains=False, similarity="dot", similarities=3)
    assert (row["status"], row["trains"]) == ("ok", False)
    assert "Mine.history_[1] is not drawn" in caplog.text and "class's title" in caplog.text
