from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli import run
from scsl_cli.config.extending import merged
from scsl_cli.config.loading import ConfigFile, flattened
from tests.support.projects import load_config, write_project

pytestmark = pytest.mark.usefixtures("folder")

COMMON = """
dataset: {source: {kind: demo}}
seed: 3
preprocess: [l2, sqrt]
methods: {cca: {dim: 4, ridge: {grid: [1, 2]}}, pls: {dim: 2}}
evaluation: {relevance: {shared: 2}}
published: {source: First, map: {cca: {average: 0.5}}}
"""


def extended(text):
    Path("common.yaml").write_text(COMMON)
    Path("mine.yaml").write_text(f"extends: common.yaml\n{text}")
    return load_config("mine")


def test_blocks_are_merged_by_key_and_the_own_keys_win():
    config = extended("seed: 5\npreprocess: [sqrt]\nmethods: {scsl: , cca: {dim: 7}, pls: }")
    written = config.as_written()
    assert (config.name, config.seed, written["preprocess"]) == ("mine", 5, {"*": ["sqrt"]})
    rows = {name: (row.params, row.grids) for name, row in config.methods.items()}
    assert rows == {"cca": ({"dim": 7}, {"ridge": (1, 2)}), "pls": ({}, {}), "scsl": ({}, {})}
    assert list(rows) == ["cca", "pls", "scsl"]


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("methods: [scsl]", "methods", {"scsl": {"method": "scsl", "tune": False}}),
        ("methods: {cca: {ridge: {each: [3]}}}", "methods.cca.ridge", {"each": [3]}),
        ("evaluation: {relevance: {jaccard: 0.5}}", "evaluation.relevance", {"jaccard": 0.5}),
        (
            "published: {source: Second, map: {pls: {average: 0.4}}}",
            "published.map",
            {"pls": {"average": 0.4}},
        ),
    ],
)
def test_what_is_about_another_thing_inherits_nothing(text, key, value):
    found = extended(text).as_written()
    for part in key.split("."):
        found = found[part]
    assert found == value


BLOCKS = st.recursive(st.integers(0, 3), lambda v: st.dictionaries(st.sampled_from("abc"), v))


@given(BLOCKS, BLOCKS)
def test_every_own_value_stands_and_none_is_invented(base, own):
    values = {k: v for k, v in flattened(merged(base, own)).items() if v != {}}
    assert {k: v for k, v in flattened(own).items() if v != {}}.items() <= values.items()
    assert all(v in (flattened(own).get(k), flattened(base).get(k)) for k, v in values.items())


def test_a_base_lies_beside_its_config_and_finds_its_own_inputs(scsl, monkeypatch):
    Path("paper/shared").mkdir(parents=True)
    with monkeypatch.context() as inside:
        inside.chdir("paper/shared")
        write_project()
        expected = scsl.maps("train -c run")
    Path("paper/rows.yaml").write_text("methods: {pls: {dim: 2}}")
    Path("paper/mine.yaml").write_text("extends: [shared/run, rows]")
    Path("rows.yaml").write_text("methods: {blm: }")
    found = scsl.maps("train -c paper/mine")
    assert list(found) == ["cca", "scsl", "pls"] and found["cca"] == expected["cca"]


def test_a_base_that_two_bases_share_undoes_neither():
    Path("common.yaml").write_text(COMMON)
    published = "published: {source: Second, map: {pls: {average: 0.4}}}"
    Path("a.yaml").write_text(f"extends: common\nseed: 7\n{published}")
    Path("b.yaml").write_text("extends: common\nmethods: {cca: {dim: 2}}")
    for bases in (["a", "b"], ["b", "a"]):
        file = ConfigFile.read({"extends": bases})
        assert (file.keys["seed"], file.keys["methods"]["cca"]["dim"]) == ("7", "2")
        assert file.keys["published"]["source"] == "Second" and file.publisher.keys["seed"] == "7"


def test_a_packaged_config_is_a_base_even_for_its_namesake_and_for_a_dict():
    Path("voc.yaml").write_text("extends: voc\nseed: 1")
    config = load_config("voc")
    assert (config.seed, len(config.methods), len(config.dataset.download)) == (1, 11, 4)
    assert ConfigFile.read({"extends": "wiki"}).keys["dataset"]["source"]["kind"] == "wiki"


def test_inherited_scores_are_compared_only_under_the_protocol_of_their_own_config():
    write_project(published={"relevance": "any", "map": {"cca": {"average": 0.5}}})

    def difference(**keys):
        return run({"extends": "run", **keys}, methods="cca").runs[0].results[0].difference

    assert difference(seed=1)
    assert difference(evaluation={"gallery": "train"}) is None
    own = {"source": "Another", "relevance": "any", "map": {"cca": {"average": 0.4}}}
    assert difference(evaluation={"gallery": "train"}, published=own)


def test_eval_notices_an_edit_of_the_base(scsl):
    write_project()
    Path("mine.yaml").write_text("extends: run")
    scsl("train -c mine")
    write_project(seed=1)
    assert "seed is 1, and was 0" in scsl.error("eval -c mine")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a": "extends: a"}, "a: extends a: that is a circle"),
        ({"a": "extends: b", "b": "extends: ./a.yaml"}, "extends b: extends ./a.yaml: that is a"),
        ({"a": "extends: gone"}, "extends gone: there is no such config"),
        ({"a": "extends: b", "b": "[1]"}, "extends b: a config is a block of keys"),
        ({"a": f"extends: {['b'] * 9}", "b": f"extends: {['demo'] * 9}"}, "at most 32 files"),
        ({"a": "extend: demo"}, "Did you mean extends?"),
    ],
)
def test_a_bad_base_gets_one_message(scsl, files, message):
    for name, text in files.items():
        Path(f"{name}.yaml").write_text(text)
    assert message in scsl.error("train -c a")


def test_it_cannot_be_set_afterwards(scsl):
    assert "write it there" in scsl.error("train --set extends=wiki")
