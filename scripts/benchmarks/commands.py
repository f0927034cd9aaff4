"""Start-up time, and the peak memory of whole commands. Needs Linux or macOS."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.timing import NUS_ITEMS, best_seconds, longer, smaller

# A child inherits its parent's peak, so the command is started from a small Python of its own.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)


def compare() -> Iterator[str]:
    commands = (["-m", "scsl_cli", "--help"], ["-c", "import typer, rich"])
    ours, bare = best_seconds(*(partial(_python, command) for command in commands), rounds=15)
    yield longer("`scsl --help`", ours, '`python -c "import typer, rich"`', bare, 2)
    (fit, peak), (long_fit, long_peak) = _train(NUS_ITEMS), _train(10 * NUS_ITEMS)
    yield smaller("Peak memory of `train`, SCSL, NUS-WIDE's size", peak, 1)
    yield smaller("The same with ten times the training rows", long_peak, 1)
    yield longer("The fit from disk, ten times the rows", long_fit, "NUS-WIDE's size", fit, 12)


def _python(arguments: list[str], folder: str | None = None) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)


def _train(rows: int) -> tuple[float, int]:
    """The seconds of the fit, and the peak bytes of the command, which also prepares the data."""
    options = f"--config nuswide --synthetic --method scsl --set dataset.shape.train={rows} -f json"
    with TemporaryDirectory() as folder:
        command = ["-c", MEASURE, sys.executable, "-m", "scsl_cli", "train", *options.split()]
        done = _python(command, folder)
    peak = int(done.stderr.split()[-1]) * (1 if sys.platform == "darwin" else 1024)
    return json.loads(done.stdout)["results"][0]["seconds"]["fit"], peak
