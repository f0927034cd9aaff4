"""The time and the peak memory of whole commands. Needs Linux or macOS."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas

from benchmarks.timing import NUS_ITEMS, best_seconds, longer, smaller, write_config
from scsl_cli.methods.registry import METHOD_NAMES, family_of

# A child inherits its parent's peak, so the command is started from a small Python of its own.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)
LIBRARIES = "import numpy, scipy.linalg, h5py, rich, typer, pydantic, yaml"
SEARCH = "search -c run.yaml --item 7"


def start_up() -> Iterator[str]:
    ours, bare = best_seconds(_scsl("--help"), partial(_python, ["-c", "import typer, rich"]))
    yield longer("`scsl --help`", ours, "`import typer, rich`", bare, 2)

    with TemporaryDirectory() as folder:
        write_config(folder, 200, {"scsl": {}})
        train, search, imports = best_seconds(
            _scsl("train -c run.yaml --fresh", folder),
            _scsl(SEARCH, folder),
            partial(_python, ["-c", LIBRARIES]),
        )
    yield longer("`train` of SCSL on 200 items", train, f"`{LIBRARIES}`", imports, 1.75)
    yield longer("`search` among them", search, "the same imports", imports, 1.75)


def searching() -> Iterator[str]:
    with TemporaryDirectory() as small, TemporaryDirectory() as large, TemporaryDirectory() as many:
        write_config(small, 200, {"scsl": {}})
        write_config(large, 20_000, {"ppr": {}}, train=3000)
        write_config(many, 200, {name: _quick_row(name) for name in _first_methods(43)})
        for folder in (small, large, many):
            _scsl("train -c run.yaml", folder)()
        (first,) = best_seconds(_scsl(SEARCH, large), rounds=1)
        bare, later, among = best_seconds(
            _scsl(SEARCH, small), _scsl(SEARCH, large), _scsl(f"{SEARCH} -m scsl", many)
        )
    rival = "`search` with SCSL in 200 items"
    yield longer("The first `search` with PPR in 20,000 items", first, rival, bare)
    yield longer("A later one", later, rival, bare, 1.1)
    yield longer("`search` with 43 saved models", among, rival, bare, 1.1)


def preparing() -> Iterator[str]:
    random, headings = np.random.default_rng(0), [f"x{column}" for column in range(576)]
    table = pandas.DataFrame(random.standard_normal((30_000, 576), np.float32), columns=headings)
    table.insert(0, "label", random.choice(list("abcdefghij"), len(table)))
    table.insert(0, "id", [f"item{row}" for row in range(len(table))])
    views = {"image": "all.csv:x0..x511", "text": "all.csv:x512..x575"}
    block = {"views": views, "labels": "all.csv:label", "ids": "all.csv:id"}
    source = {"kind": "arrays", "all": block, "split": {"test": 0.5}}
    with TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "all.csv"), index=False)
        Path(folder, "run.yaml").write_text(json.dumps({"dataset": {"source": source}}))
        ours, peer = best_seconds(
            _scsl("prepare -c run.yaml --force", folder),
            partial(_python, ["-c", "import pandas; pandas.read_csv('all.csv')"], folder),
            rounds=3,
        )
    yield longer("`prepare` from one CSV of 30,000 × 576", ours, "pandas reading it", peer, 2)


def memory() -> Iterator[str]:
    (fit, peak), (long_fit, long_peak) = _train(NUS_ITEMS), _train(10 * NUS_ITEMS)
    yield smaller("Peak memory of `train`, SCSL, NUS-WIDE's size", peak, 1)
    yield smaller("The same with ten times the training rows", long_peak, 1)
    yield longer("The fit from disk, ten times the rows", long_fit, "NUS-WIDE's size", fit, 12)


def _python(arguments: list[str], folder: str | None = None) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)


def _scsl(words: str, folder: str | None = None) -> Callable[[], object]:
    return partial(_python, ["-m", "scsl_cli", *words.split()], folder)


def _first_methods(count: int) -> list[str]:
    return [name for name in METHOD_NAMES if family_of(name) and name != "identity"][:count]


def _quick_row(name: str) -> dict[str, int]:
    return {"epochs": 1} if family_of(name) == "deep" else {}


def _train(rows: int) -> tuple[float, int]:
    """Prepare and train on so many rows. Return the fit's seconds and the command's peak bytes."""
    options = f"--config nuswide --synthetic --method scsl --set dataset.shape.train={rows} -f json"
    options += " --set methods.scsl.ridge=1"
    with TemporaryDirectory() as folder:
        command = ["-c", MEASURE, sys.executable, "-m", "scsl_cli", "train", *options.split()]
        done = _python(command, folder)
    peak = int(done.stderr.split()[-1]) * (1 if sys.platform == "darwin" else 1024)
    return json.loads(done.stdout)["results"][0]["seconds"]["fit"], peak
