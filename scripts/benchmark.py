"""Prints every speed and memory ratio of docs/background/performance.md from one run.

    python scripts/benchmark.py [SECTION ...] [EMBEDDINGS.npz ...]

All sections but the slow `tables` and `wiki` run by default. They generate their data, but for
`mirflickr` and `wiki`, which read the folder of that name under $SCSL_TEST_DATA or data/. The files
come from `scsl embed`. `release`, `tables` and `wiki` need the git history.
Needs the [benchmark] extra and an otherwise idle machine.
"""

import os
import sys
from itertools import chain
from pathlib import Path

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # as the scsl command does

from benchmarks import (
    codes_and_pairs,
    commands,
    fitting,
    floors,
    formats,
    ppr,
    ranking,
    release,
    stages,
)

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
    "release": release.quick_commands,
}
SLOW_SECTIONS = {"tables": release.tables, "wiki": release.wiki}


def main() -> None:
    files = [Path(word) for word in sys.argv[1:] if word.endswith(".npz")]
    sections = [word for word in sys.argv[1:] if not word.endswith(".npz")]
    sections, known = sections or list(SECTIONS), SECTIONS | SLOW_SECTIONS
    if unknown := set(sections) - known.keys():
        sys.exit(f"error: {unknown.pop()} is not a section. Choose from: {', '.join(known)}.")
    print("| what | scsl | against | its figure | ratio | target |\n|---|---:|---|---:|---:|---|")
    for line in chain(*(known[name]() for name in sections), *map(ranking.on_embeddings, files)):
        print(line, flush=True)


if __name__ == "__main__":
    main()
