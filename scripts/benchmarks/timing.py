"""Timing rivals fairly, and printing the comparison."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from time import perf_counter

NUS_ITEMS, NUS_LABELS = 51_875, 21


def write_config(folder: str, items: int, methods: Mapping[str, object], train: int = 0) -> None:
    """Write `run.yaml`, for generated data with so many test items and, by default, to train on."""
    shape = {"train": train or items, "test": items, "labels": NUS_LABELS}
    source = {"kind": "synthetic", "views": {"image": 128, "text": 64}, **shape}
    config = {"dataset": {"source": source}, "methods": methods}
    Path(folder, "run.yaml").write_text(json.dumps(config))


def best_seconds(*rivals: Callable[[], object], rounds: int = 7) -> list[float]:
    """Return each rival's best time. They take turns, so a slow spell hits them all."""
    best = [float("inf")] * len(rivals)
    for _ in range(rounds):
        for index, rival in enumerate(rivals):
            started = perf_counter()
            rival()
            best[index] = min(best[index], perf_counter() - started)
    return best


def faster(what: str, ours: float, rival: str, theirs: float, target: float | None = None) -> str:
    verdict = f"at least {target:g}: {_met(theirs / ours >= target)}" if target else ""
    return line(
        what, f"{ours:.2f} s", rival, f"{theirs:.2f} s", f"{theirs / ours:.1f} × as fast", verdict
    )


def longer(what: str, ours: float, rival: str, theirs: float, target: float | None = None) -> str:
    verdict = f"at most {target:g}: {_met(ours / theirs <= target)}" if target else ""
    return line(
        what, f"{ours:.2f} s", rival, f"{theirs:.2f} s", f"{ours / theirs:.2f} × as long", verdict
    )


def smaller(what: str, size: int, limit_gb: float) -> str:
    verdict = f"under {limit_gb:g} GB: {_met(size < limit_gb * 1e9)}"
    return line(what, f"{size / 1e9:.2f} GB", "", "", "", verdict)


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _met(is_met: bool) -> str:
    return "met" if is_met else "MISSED"
