from pathlib import Path

import pytest
import yaml

from scsl_cli.config.loading import packaged_folder
from tests.support.projects import load_config

BASE = "dataset: {source: {kind: demo}}\n"
BOMB = "a: &a [x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


def load(text, *overrides):
    Path("c.yaml").write_bytes(text.encode())
    return load_config("c.yaml", overrides)


@pytest.mark.parametrize("name", ["695e0514", "2007", "no", "1.10", "2024-01-01"])
def test_names_stay_text_and_numbers_are_numbers(folder, name):
    config = load(f"{BASE}name: {name}\nmethods: {{scsl: {{alpha: 1e-2}}}}")
    assert (config.name, config.methods["scsl"].params) == (name, {"alpha": 0.01})


def test_a_config_saved_on_windows(folder):
    text = f"{BASE}methods:\n  scsl:\n    dim: 3\n"
    assert load("\ufeff" + text.replace("\n", "\r\n\r\n")) == load(text)


def test_an_override_leaves_other_users_of_an_alias_alone(folder):
    config = load(f"{BASE}methods: {{cca: &a {{dim: 3}}, pls: *a}}", "methods.cca.dim=5")
    assert [row.params["dim"] for row in config.methods.values()] == [5, 3]


def test_the_search_order(folder):
    Path("configs").mkdir()
    assert load_config("demo.yaml").name == "demo"
    Path("configs/demo.yaml").write_text(f"{BASE}name: near")
    assert load_config("demo.yaml").name == "near"
    Path("demo.yaml").write_text(f"{BASE}name: nearest")
    assert load_config("demo.yaml").name == "nearest"


@pytest.mark.parametrize(
    "path", sorted(packaged_folder().glob("*.yaml")), ids=lambda path: path.stem
)
def test_a_resolved_config_loads_as_itself(folder, path):
    written = load_config(path.name).as_written()
    assert load(yaml.safe_dump(written, sort_keys=False)).as_written() == written


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", "line 3: the key seed is given twice"),
        ("sede: 1", "sede is not a known key. Did you mean seed?"),
        (
            "methods: {scsl: {alpah: 1}}",
            "c.yaml: methods.scsl.alpah is not a parameter of scsl. Did you mean alpha?",
        ),
        ("methods: {scsl: {alpha: -1}}", "methods.scsl.alpha"),
        ("methods: {scsl: {alpha: .nan}}", "methods.scsl.alpha"),
        ("methods:\n  scsl:\n    alpha: 0,01", "methods.scsl.alpha: '0,01'"),
        ("methods: {scsl: {alpha: [1, 2]}}", "write {grid: [...]}"),
        ("methods: {Chance: {method: ppr}}", "a row called chance"),
        ("methods: {mine: {dim: 3}}", "mine is not a method"),
        ("evaluation: {relevance: {jaccard: 2}}", "evaluation.relevance"),
        ("evaluation: {metrics: [map@0]}", "map@0 is not a metric"),
        ("preprocess: {image: [l3]}", "l3 is not a preprocessing step"),
        ("preprocess: {imgae: [l2]}", "Did you mean image?"),
        ("name: !!python/object/apply:os.mkdir [ran]", "is refused"),
        ("name: [", "not valid YAML"),
        pytest.param("name: " + "[" * 5000, "nested deeper", id="deep"),
        pytest.param(BOMB, "with aliases expanded", id="aliases"),
        pytest.param("#" * 2**20, "at most 1 MB", id="long"),
    ],
)
def test_a_bad_config_gets_one_message(scsl, text, message):
    Path("c.yaml").write_text(BASE + text)
    assert message in scsl.error("train -c c.yaml")
    assert not Path("ran").exists()
