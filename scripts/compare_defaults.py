"""Compare each baseline at its defaults with the same baseline under `tune: true`.

    python scripts/compare_defaults.py -c wiki -c mine [-m cca -m gmlda] [--splits 5]

Each config's dataset is run as it is, and after `l2`. Both fits see training rows only. The exit
status is 1 if a row fails, or if a default is more than 0.03 MAP below its tuned figure.
"""

import argparse
import logging
import sys

import scsl_cli
from scsl_cli.methods.parameters import choices_of
from scsl_cli.methods.registry import METHOD_NAMES, method_class

MOST_GAP = 0.03


def compare(config: str, steps: list[str], method: str, splits: int) -> float | None:
    """Print one line, and return how far the default is behind. It is None if either fails."""
    overrides = {
        "methods": {"default": {"method": method}, "tuned": {"method": method, "tune": True}},
        "preprocess": steps,
        "published": None,
        "repeats": {"count": splits, "vary": "split"},
    }
    default, tuned = scsl_cli.run(config, overrides).to_dict()["results"]
    heading = f"{config:14}{'+'.join(steps) or '-':4}{method:12}"
    if error := default.get("error") or tuned.get("error"):
        print(heading, error, flush=True)
        return None
    found, best = default["map"]["average"], tuned["map"]["average"]
    seconds = default["seconds"]["fit"], tuned["seconds"]["fit"], tuned["seconds"]["tune"]
    figures = f"{found:8.3f}{best:8.3f}{found - best:+8.3f}"
    print(heading + figures + "".join(f"{value:8.1f}" for value in seconds), flush=True)
    return best - found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-c", "--config", action="append", required=True)
    parser.add_argument("-m", "--method", action="append", help="by default all that have a grid")
    parser.add_argument("--splits", type=int, default=1, help="splits to average, on small data")
    options = parser.parse_args()
    logging.getLogger("scsl").setLevel(logging.ERROR)
    methods = options.method or [name for name in METHOD_NAMES if choices_of(method_class(name))]
    print(f"{'':30} default   tuned     gap   seconds: default, one fit, tuning")
    gaps = [
        compare(config, steps, method, options.splits)
        for config in options.config
        for steps in ([], ["l2"])
        for method in methods
    ]
    sys.exit(any(gap is None or gap > MOST_GAP for gap in gaps))


if __name__ == "__main__":
    main()
