"""A program written against the released functions, flags and JSON. It must never need an edit.

Run it in a copy of a release's fixtures.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.base import clone

import scsl_cli
from scsl_cli import SCSL, load_dataset, load_model, mean_average_precision

NAMES = """load_dataset load_model mean_average_precision SCSL CCA KCCA CCA3V BLM PLS KPLS GMLDA SCM
JFSSL MLCCA SCSM GMBLM GMMFA CDFE LCFS UCDFE UGMLDA UGMMFA SM Regression PPR Precomputed"""


def scsl(line):
    command = [sys.executable, "-m", "scsl_cli", *line.split(), "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_holds(found, recorded, path="results"):
    """Everything recorded is still there. A later release may add keys."""
    if isinstance(recorded, dict):
        for key in recorded.keys() - {"seconds", "notes", "p_values"}:
            assert_holds(found[key], recorded[key], f"{path}.{key}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), path
        for place, pair in enumerate(zip(found, recorded, strict=True)):
            assert_holds(*pair, f"{path}[{place}]")
    elif isinstance(recorded, float):
        assert abs(found - recorded) < 1e-5, (path, found, recorded)
    else:
        assert found == recorded, (path, found, recorded)


def recorded_results(name):
    return json.loads(Path(f"runs/{name}/results.json").read_text())


def use_the_api():
    assert set(NAMES.split()) <= set(scsl_cli.__all__)
    data = load_dataset("data/every.h5")
    labels = data.test.labels
    assert (len(data.label_names), len(data.gallery.ids)) == (4, 30)
    for row in recorded_results("every")["results"]:
        model = load_model(f"runs/every/models/{row['name']}.h5")
        assert clone(model).get_params() == model.get_params()
        if row["method"] != "precomputed":
            images, texts = model.transform(data.test.views)
            found = mean_average_precision(images, texts, labels, labels, "any", model.similarity)
            assert_holds(found, row["map"]["image->text"], row["name"])
    model = clone(SCSL(alpha=2)).set_params(dim=3).fit(data.train.views, data.train.labels)
    rows = np.asarray(data.test.views["text"][:5])
    assert model.transform_view("text", rows, role="query").shape == (5, 3)


def use_the_commands():
    for name in ("every", "gallery", "repeated"):
        assert_holds(scsl(f"eval --config {name}"), recorded_results(name))
    for query, recorded in json.loads(Path("searches.json").read_text()).items():
        assert_holds(scsl(f"search --config every {query}"), recorded)
    recorded = recorded_results("repeated")
    scsl("train -c repeated --fresh --check 1e-5 --against runs/repeated/results.json")
    assert_holds(scsl("train -c repeated --jobs 1"), recorded)


if __name__ == "__main__":
    use_the_api()
    use_the_commands()
