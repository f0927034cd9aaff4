"""Where a run keeps its store, and shows the models, scores and results of its last job."""

import json
import os
import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from scsl_cli import __version__
from scsl_cli.common.files import digest, file_name, replacing, write_text
from scsl_cli.common.settings import row_label
from scsl_cli.experiments.planning.trial import Slot
from scsl_cli.results.schema import Results

LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "h5py")


@dataclass(frozen=True)
class RunFolder:
    """`section` keeps the scores and results of `eval` apart from `train`'s."""

    root: Path
    section: str = ""

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def results(self) -> Path:
        return self.root / self.section / "results.json"

    @property
    def sweeps(self) -> Path:
        return self.root / "sweeps"

    def model(self, slot: Slot) -> Path:
        return self.root / "models" / _slot_file(slot)

    def scores(self, slot: Slot) -> Path:
        return self.root / self.section / "scores" / _slot_file(slot)

    @property
    def is_writable(self) -> bool:
        return os.access(self.root, os.W_OK)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Jobs that finish together show their results one after the other."""
        from filelock import FileLock

        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / ".lock"):
            yield

    def save_results(self, results: Results, protected: Path | None) -> None:
        """`protected` is a record that this run is checked against, and so must not replace."""
        if protected is None or protected.resolve() != self.results.resolve():
            write_text(self.results, results.to_json())

    def last_results(self) -> Results | None:
        with suppress(OSError, ValueError):
            return Results.read(self.results)
        return None

    def last_job(self) -> dict[str, Any]:
        return _block(self.root / "run.json", json.loads)

    def last_config(self) -> dict[str, Any]:
        """Plain data, which is only ever written back and never run."""
        return _block(self.root / "config.yaml", yaml.safe_load)

    def record_job(self, config: dict[str, Any], job: dict[str, Any]) -> None:
        text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        write_text(self.root / "config.yaml", text)
        versions = {"scsl": __version__, "python": platform.python_version()}
        versions |= {library: version(library) for library in LIBRARIES}
        record = job | {"versions": versions}
        write_text(self.root / "run.json", json.dumps(record, indent=2) + "\n")


def show(stored: Path, shown: Path) -> None:
    """Give a file of the store a second name, which takes no room where links are possible."""
    if shown.exists() and shown.samefile(stored):
        return
    with replacing(shown) as temporary:
        try:
            os.link(stored, temporary)
        except OSError:
            shutil.copyfile(stored, temporary)


def row_stem(name: str, variant: dict[str, Any]) -> str:
    """`ROW` or `ROW@bits=16`, as one harmless path component."""
    spelt = row_label("", variant)
    if not re.fullmatch(r"[\w@=,.+-]{0,100}", spelt, re.ASCII):
        spelt = f"@{digest(spelt)}"
    return file_name(name) + spelt


def _slot_file(slot: Slot) -> Path:
    folder = f"repeat-{slot.repeat + 1}" if slot.repeat else ""
    return Path(folder, f"{row_stem(slot.name, slot.variant)}.h5")


def _block(path: Path, parse: Any) -> dict[str, Any]:
    try:
        found = parse(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError):
        return {}
    return found if isinstance(found, dict) else {}
