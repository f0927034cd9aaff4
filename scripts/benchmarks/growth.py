"""Prints how each method's time and memory grow from 2,000 to 20,000 rows. Needs Linux or macOS.

    python scripts/benchmarks/growth.py METHOD [METHOD ...]

Each fit is a `scsl train` of its own, on generated data of Wiki's widths. Nothing is searched, and
a deep method runs ten epochs, so that both sizes do the same work for each row.
"""

import json
import sys
from tempfile import TemporaryDirectory

from hashing import authors_values, measured_scsl

from scsl_cli.methods.parameters import parameters_of
from scsl_cli.methods.registry import method_class

SIZES = (2000, 20_000)
SCHEDULE = {"epochs": 10, "held_out": 0, "warm_up": 0}


def main() -> None:
    print(f"| method | fit of {SIZES[0]:,} | of {SIZES[1]:,} | ratio | peak memory | |")
    print("|---|---:|---:|---:|---:|---:|")
    for name in sys.argv[1:]:
        (small, small_gb), (large, large_gb) = (_measured(name, size) for size in SIZES)
        times = f"{small:.2f} s | {large:.2f} s | {large / small:.1f}"
        print(f"| `{name}` | {times} | {small_gb:.2f} GB | {large_gb:.2f} GB |", flush=True)


def _measured(name: str, size: int) -> tuple[float, float]:
    """Return the seconds of a fit, and the command's peak memory in GB."""
    declared = parameters_of(method_class(name))
    row = authors_values(name) | {key: SCHEDULE[key] for key in SCHEDULE if key in declared}
    # The second seed is timed, as the first also pays for PyTorch's imports.
    seeds = {"seed": {"each": [0, 1]}} if "seed" in declared else {}
    keys = {"methods": {name: row | seeds}, "dataset.shape.train": size}
    keys["dataset.subset"] = "single-label"
    options = [word for key in keys for word in ("--set", f"{key}={json.dumps(keys[key])}")]
    with TemporaryDirectory() as folder:
        command = ["train", "--config", "wiki", "--synthetic", *options, "--format", "json"]
        output, _, peak_gb = measured_scsl(command, folder)
    results = json.loads(output)
    assert results["dataset"]["train"] == size
    return results["results"][-1]["seconds"]["fit"], peak_gb


if __name__ == "__main__":
    main()
