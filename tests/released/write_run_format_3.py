"""Writes run-format-3: the run folder of several jobs on the inputs of the be061a0 fixture.

Run it in an empty folder, with a version that writes records and models of format 3.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from write_be061a0 import scsl

INPUTS = Path(__file__).parent / "be061a0"
JOBS = [
    "train -c jobs --set methods.mine.ridge=30 --set methods.subclass.reuse=v1",
    "train -c jobs -m ppr",
    "sweep alpha -c jobs --values 1",
]

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        shutil.copytree(INPUTS, scratch, dirs_exist_ok=True, ignore=lambda *_: ("runs", "data"))
        for line in JOBS:
            scsl(line, scratch)
        shutil.copytree(Path(scratch, "runs"), "runs", ignore=shutil.ignore_patterns("store"))
