"""Whole commands, beside the same ones under release 1.1, which comes from the git history."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.timing import best_seconds, faster, longer, write_config

PROJECT = Path(__file__).parents[2]
RELEASE, RIVAL = "be061a0", "release 1.1"


@dataclass(frozen=True)
class Version:
    """One version's source, and a folder to run it in."""

    source: Path
    folder: Path

    def run(self, words: str, **variables: str) -> str:
        command = [sys.executable, "-m", "scsl_cli", *words.split()]
        variables = os.environ | variables | {"PYTHONPATH": str(self.source)}
        done = subprocess.run(
            command, cwd=self.folder, env=variables, check=True, capture_output=True, text=True
        )
        return done.stdout

    def train(self, words: str, **variables: str) -> tuple[list[dict[str, Any]], float, float]:
        """Return the rows of a fresh `train`, its seconds, and its seconds of CPU."""
        before = os.times()
        rows = json.loads(self.run(f"train {words} --fresh -f json", **variables))["results"]
        after = os.times()
        return rows, after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


def quick_commands() -> Iterator[str]:
    with _versions() as versions:
        tuned = [partial(version.train, "-c run.yaml --tune") for version in versions]
        ours, theirs = best_seconds(*tuned, rounds=2)
        yield faster("`--tune` of SCSL, 20,000 items", ours, RIVAL, theirs, 3)
        reports = [partial(version.run, "report -c run.yaml") for version in versions]
        ours, theirs = best_seconds(*reports, rounds=3)
        yield faster("A second `report` of them", ours, RIVAL, theirs, 3)


def tables() -> Iterator[str]:
    with _versions() as versions:
        for what, config, options, target in [
            ("Table 2, tuned", "voc", "", 6),
            ("Table 1", "nuswide", "", 1.5),
            ("PPR at NUS-WIDE's size", "nuswide", "-m ppr", 2),
        ]:
            for version in versions:
                version.run(f"prepare -c {config} --synthetic")
            words = f"-c {config} --synthetic {options}"
            (rows, ours, _), (_, theirs, _) = (version.train(words) for version in versions)
            yield faster(what, ours, RIVAL, theirs, target)
            if what == "Table 1":
                fits = sum(row["seconds"]["fit"] for row in rows)
                yield longer("Its fits, with their searches", fits, "the whole", ours, 0.1)


def wiki() -> Iterator[str]:
    root = Path(os.environ.get("SCSL_TEST_DATA", "data"), "wiki").absolute()
    words = f"-c wiki --set dataset.source.root={root}"
    with _versions() as (current, released):
        rows, _, theirs = released.train(f"{words} -m all", OMP_NUM_THREADS="1")
        names = ",".join(row["name"] for row in rows)
        _, _, ours = current.train(f"{words} -m {names}", OMP_NUM_THREADS="1")
    yield faster(f"CPU time of its {len(rows)} methods on Wiki, one thread", ours, RIVAL, theirs, 2)


@contextmanager
def _versions() -> Iterator[tuple[Version, Version]]:
    """Give this version and the release. A first `train` has compiled the loops of each."""
    with TemporaryDirectory() as current, TemporaryDirectory() as released:
        archive, source = Path(released, "source.tar"), Path(released, "source")
        subprocess.run(["git", "archive", "--output", archive, RELEASE], cwd=PROJECT, check=True)
        shutil.unpack_archive(archive, source, filter="data")
        versions = Version(PROJECT, Path(current)), Version(source, Path(released))
        for version in versions:
            write_config(str(version.folder), 20_000, {"scsl": {}})
            version.train("-c run.yaml")
        yield versions
