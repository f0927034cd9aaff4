"""Prints every speed and memory ratio of docs/background/performance.md from one run.

    python scripts/benchmark.py [SECTION ...] [EMBEDDINGS.npz ...]

All sections run by default. They generate their data, but for `mirflickr`, which reads the folder
of that name under $SCSL_TEST_DATA or data/. The files come from `scsl embed`.
Needs the [benchmark] extra and an otherwise idle machine.
"""

import os
import sys
from itertools import chain
from pathlib import Path

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # as the scsl command does

from benchmarks import codes_and_pairs, commands, fitting, floors, formats, ppr, ranking, stages

SECTIONS = {
    "ranking": ranking.against_peers,
    "profile": stages.profile,
    "spreads": ranking.on_hard_scores,
    "mirflickr": ranking.on_mirflickr,
    "codes": codes_and_pairs.codes,
    "pairs": codes_and_pairs.pairs,
    "fitting": fitting.compare,
    "ppr": ppr.compare,
    "formats": formats.reading,
    "floors": floors.compare,
    "csv": commands.preparing,
    "start-up": commands.start_up,
    "search": commands.searching,
    "memory": commands.memory,
}


def main() -> None:
    files = [Path(word) for word in sys.argv[1:] if word.endswith(".npz")]
    sections = [word for word in sys.argv[1:] if not word.endswith(".npz")]
    if not sections:
        sections = list(SECTIONS)
    if unknown := set(sections) - SECTIONS.keys():
        sys.exit(f"error: {unknown.pop()} is not a section. Choose from: {', '.join(SECTIONS)}.")
    print("| what | scsl | against | its figure | ratio | target |\n|---|---:|---|---:|---:|---|")
    for line in chain(*(SECTIONS[name]() for name in sections), *map(ranking.on_embeddings, files)):
        print(line, flush=True)


if __name__ == "__main__":
    main()
