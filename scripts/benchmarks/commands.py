"""Start-up times, and the peak memory of whole commands. Needs Linux or macOS."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import NUS_ITEMS, best_seconds, longer, smaller

# A child inherits its parent's peak, so the command is started from a small Python of its own.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)
DEMO = "-m scsl_cli train --config demo --set evaluation.metrics=[map@50,ndcg@10]"
LIBRARIES = "import numpy, h5py, rich, typer, pydantic, yaml"


def start_up() -> Iterator[str]:
    ours, bare = best_seconds(
        partial(_python, ["-m", "scsl_cli", "--help"]),
        partial(_python, ["-c", "import typer, rich"]),
    )
    yield longer("`scsl --help`", ours, "`import typer, rich`", bare, 2)

    with TemporaryDirectory() as lasting:
        first, warm = best_seconds(_train_demo, partial(_train_demo, lasting), rounds=3)
        yield longer("The demo's `train`, with nothing compiled", first, "a warm run", warm, 2)
        again = partial(_python, DEMO.split(), lasting)
        again()
        finished, imports = best_seconds(again, partial(_python, ["-c", LIBRARIES]))
    yield longer("The demo's `train`, when all is finished", finished, f"`{LIBRARIES}`", imports, 3)


def memory() -> Iterator[str]:
    (fit, peak), (long_fit, long_peak) = _train(NUS_ITEMS), _train(10 * NUS_ITEMS)
    yield smaller("Peak memory of `train`, SCSL, NUS-WIDE's size", peak, 1)
    yield smaller("The same with ten times the training rows", long_peak, 1)
    yield longer("The fit from disk, ten times the rows", long_fit, "NUS-WIDE's size", fit, 12)


def _python(
    arguments: list[str], folder: str | None = None, **variables: str
) -> subprocess.CompletedProcess[str]:
    command, environment = [sys.executable, *arguments], os.environ | variables
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True, text=True
    )


def _train_demo(cache_folder: str | None = None) -> None:
    """Train the demo in a new folder, which also holds the compiled loops unless given another."""
    with TemporaryDirectory() as folder:
        _python(DEMO.split(), folder, NUMBA_CACHE_DIR=str(Path(cache_folder or folder, "compiled")))


def _train(rows: int) -> tuple[float, int]:
    """Prepare and train on so many rows. Return the fit's seconds and the command's peak bytes."""
    options = f"--config nuswide --synthetic --method scsl --set dataset.shape.train={rows} -f json"
    options += " --set methods.scsl.ridge=1"
    with TemporaryDirectory() as folder:
        command = ["-c", MEASURE, sys.executable, "-m", "scsl_cli", "train", *options.split()]
        done = _python(command, folder)
    peak = int(done.stderr.split()[-1]) * (1 if sys.platform == "darwin" else 1024)
    return json.loads(done.stdout)["results"][0]["seconds"]["fit"], peak
