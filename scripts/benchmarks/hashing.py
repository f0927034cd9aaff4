"""Prints each hashing method's time and memory at NUS-WIDE's size. Needs Linux or macOS.

    python scripts/benchmarks/hashing.py [METHOD ...]

Each method gets a `scsl train` of its own, at 64 bits and with its authors' penalty, on generated
data of NUS-WIDE's shape.
"""

import json
import os
import subprocess
import sys
from tempfile import TemporaryDirectory
from typing import Any

from scsl_cli.methods.parameters import choices_of
from scsl_cli.methods.registry import method_class

DATA = ["--config", "nuswide-hashing", "--synthetic"]
LIMIT_GB = 2
# The costliest mode that each has for a gallery beyond the training rows.
MODES = {
    **dict.fromkeys(["cvh", "scm-orth", "scm-seq"], "view"),
    **dict.fromkeys(["cmfh", "lssh", "seph", "ppr-hash"], "fused"),
    **dict.fromkeys(["dch", "dlfh", "kdlfh", "lcmfh", "scratch", "batch"], "view"),
    **dict.fromkeys(["alech", "lemon", "ocmfh"], "view"),
}


def main() -> None:
    print(f"| method | database | fit | whole command, CPU | peak memory | under {LIMIT_GB} GB |")
    print("|---|---|---:|---:|---:|---|")
    with TemporaryDirectory() as folder:
        measured_scsl(["prepare", *DATA], folder)
        for name in sys.argv[1:] or MODES:
            print(_line(name, MODES.get(name, "view"), folder), flush=True)


def _line(name: str, mode: str, folder: str) -> str:
    row = json.dumps({name: {"bits": 64, "database": mode, **authors_values(name)}})
    command = ["train", *DATA, "--set", f"methods={row}", "--format", "json"]
    output, cpu, peak_gb = measured_scsl(command, folder)
    fit = json.loads(output)["results"][0]["seconds"]["fit"]
    verdict = "met" if peak_gb < LIMIT_GB else "MISSED"
    return f"| `{name}` | {mode} | {fit:.1f} s | {cpu:.0f} s | {peak_gb:.2f} GB | {verdict} |"


def authors_values(name: str) -> dict[str, Any]:
    """Return the fixed values of a method's chosen parameters, with which nothing is searched."""
    return {key: choice.fixed for key, choice in choices_of(method_class(name)).items()}


def measured_scsl(arguments: list[str], folder: str) -> tuple[bytes, float, float]:
    """Run a command, and return what it prints, its CPU seconds and its peak memory in GB."""
    command = [sys.executable, "-m", "scsl_cli", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"error: scsl {' '.join(arguments)} failed.")
    peak_gb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return output, usage.ru_utime + usage.ru_stime, peak_gb


if __name__ == "__main__":
    main()
