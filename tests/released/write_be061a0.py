"""Writes the fixtures of release be061a0: a run folder with several jobs, and golden output.

Run it in an empty folder, with that release installed. It uses the released surface alone.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

SOURCE = """
dataset:
  source:
    kind: arrays
    all: {views: {image: "f.npz:image", text: "f.npz:text"}, labels: "f.npz:labels"}
    split: {test: 0.4}
"""
CONFIGS = {
    "jobs": """
preprocess: {image: [standardize]}
evaluation: {gallery: train}
methods:
  scsl: {dim: 3}
  cca: {dim: 3, tune: true, preprocess: [l2, {pca: 4}]}
  scratch: {landmarks: 20, bits: 8, database: learnt}
  dscmr: {hidden: [8], dim: 4, epochs: 2}
  mine: {method: "mine.py:Mine"}
  subclass: {method: "mine.py:Subclass", dim: 2}
""",
    "added": "methods: {cca: {dim: 3}, scsl: {dim: 3}}",
    "paper": """
evaluation: {metrics: [map, ndcg@5, median-rank]}
methods:
  cca: {tune: true}
  pls: {dim: 9}
  mine: {method: "mine.py:Mine", tune: true}
  scsl: {dim: 3}
published: {source: A paper, map: {scsl: {image->text: 0.3, text->image: 0.2}}}
figures: {draw: [precision-recall, sweep, objective, per-label]}
""",
    "codes": """
repeats: 2
methods:
  cvh: {bits: {each: [4, 8]}}
  cca: {binarize: itq, bits: {each: [4, 8]}}
""",
    "study": """
repeats: {count: 3, vary: split}
training: {label_noise: {each: [0, 0.4]}, row_share: 0.9}
methods: {gmlda: {dim: 3}, scsl: {dim: 3}}
""",
}
OWN_CLASSES = """
import numpy as np

from scsl_cli import CCA


class Mine:
    grid = {"ridge": (0.1, 10, 1000)}  # noqa: RUF012

    def __init__(self, ridge=1.0):
        self.ridge = ridge

    def fit(self, views, labels):
        self.weights = {
            view: np.linalg.solve(x.T @ x + self.ridge * np.eye(x.shape[1]), x.T @ labels)
            for view, x in views.items()
        }

    def transform_view(self, view, rows):
        return rows @ self.weights[view]

    def get_state(self):
        return self.weights

    def set_state(self, state):
        self.weights = state


class Subclass(CCA):
    pass
"""
# These leave their run folders behind.
JOBS = [
    "train -c jobs --set methods.scsl.dim=2 --set dataset.source.split.seed=1",
    "train -c jobs --set methods.mine.ridge=30",
    "train -c added -m cca --tune --set methods.cca.dim=2",
    "train -c added -m scsl",
]
# These leave only what they print.
GOLDEN = [
    "train -c demo",
    *(
        f"train -c paper -f {form}"
        for form in ("table", "json", "csv", "markdown", "latex", "html")
    ),
    "eval -c paper --set evaluation.relevance=exact",
    "search -c paper --item 4 -k 3",
    "sweep alpha -c paper",
    "sweep ridge dim -c paper -m cca --values 0.1,10 --values 1,3 --on folds",
    *(f"train -c {name} -f {form}" for name in ("codes", "study") for form in ("table", "json")),
    "train -c paper -c added -f latex",
]


def scsl(line, folder="."):
    command = [sys.executable, "-m", "scsl_cli", *line.split(), "--allow-code"]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def write_inputs():
    random = np.random.default_rng(0)
    labels = np.eye(4, dtype=np.uint8)[np.arange(100) % 4] | (random.random((100, 4)) < 0.2)
    image, text = (
        labels @ random.normal(size=(4, width)) + random.normal(size=(100, width))
        for width in (7, 6)
    )
    np.savez_compressed("f.npz", image=image, text=text, labels=labels)
    Path("mine.py").write_text(OWN_CLASSES.lstrip())
    for name, text in CONFIGS.items():
        Path(f"{name}.yaml").write_text(f"{SOURCE.strip()}\n{text.strip()}\n")


def write_json(name, value):
    Path(name).write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    write_inputs()
    with TemporaryDirectory() as scratch:
        shutil.copytree(".", scratch, dirs_exist_ok=True)
        write_json("golden.json", {line: scsl(line, scratch).splitlines() for line in GOLDEN})
    write_json("jobs.json", {line: json.loads(scsl(f"{line} -f json")) for line in JOBS})
    for receipt in Path("runs").rglob("receipt.json"):  # it holds absolute paths
        receipt.unlink()
