"""Prints every speed and memory ratio of docs/performance.md from one run.

    python scripts/benchmark.py [ranking] [spreads] [fitting] [commands]

Needs the [benchmark] extra. All data is generated. Run it on an otherwise idle machine.
"""

import os
import sys

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # as the scsl command does

from benchmarks import commands, fitting, ranking

SECTIONS = {
    "ranking": ranking.against_peers,
    "spreads": ranking.on_hard_scores,
    "fitting": fitting.compare,
    "commands": commands.compare,
}


def main() -> None:
    if unknown := set(sys.argv[1:]) - SECTIONS.keys():
        sys.exit(f"error: {unknown.pop()} is not a section. Choose from: {', '.join(SECTIONS)}.")
    print("| what | scsl | against | its figure | ratio | target |\n|---|---:|---|---:|---:|---|")
    for section in sys.argv[1:] or SECTIONS:
        for line in SECTIONS[section]():
            print(line, flush=True)


if __name__ == "__main__":
    main()
