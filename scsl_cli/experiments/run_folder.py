"""Where a run keeps its settings, models, per-query scores and results."""

import json
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import yaml

from scsl_cli import __version__
from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError
from scsl_cli.common.files import file_name, write_text
from scsl_cli.common.hdf5 import create_stored, member_name, open_stored, write_array
from scsl_cli.config.schema import Config
from scsl_cli.experiments.results import Results
from scsl_cli.experiments.scoring import Scores

LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "h5py")


@dataclass(frozen=True)
class RunFolder:
    """`section` keeps the scores and results of `eval` and `report` apart from `train`'s."""

    root: Path
    section: str = ""

    @property
    def results(self) -> Path:
        return self.root / self.section / "results.json"

    @property
    def sweeps(self) -> Path:
        return self.root / "sweeps"

    def model(self, name: str, repeat: int = 0) -> Path:
        return self.root / "models" / _row_file(name, repeat)

    def scores(self, name: str, repeat: int = 0) -> Path:
        return self.root / self.section / "scores" / _row_file(name, repeat)

    def save_results(self, results: Results, protected: Path | None) -> None:
        """`protected` is a record that this run is checked against, and so must not replace."""
        if not (protected and protected.resolve() == self.results.resolve()):
            write_text(self.results, results.to_json())

    def record_settings(self, config: Config, fingerprint: str) -> None:
        written = yaml.safe_dump(config.as_written(), sort_keys=False, allow_unicode=True)
        write_text(self.root / "config.yaml", written)
        versions = {"scsl": __version__, "python": platform.python_version()}
        versions |= {library: version(library) for library in LIBRARIES}
        record = {"seed": config.seed, "dataset_fingerprint": fingerprint, "versions": versions}
        write_text(self.root / "run.json", json.dumps(record, indent=2) + "\n")


def save_scores(path: Path, key: str, scores: Scores, seconds: float, ids: Array) -> None:
    with create_stored(path, "scores") as file:
        file.attrs.update(key=key, seconds=seconds)
        write_array(file, "ids", ids)
        for direction, by_metric in scores.items():
            group = file.create_group(member_name(direction), track_order=True)
            group.attrs["direction"] = direction
            for metric, values in by_metric.items():
                write_array(group, metric, values)


def saved_scores(path: Path, key: str) -> tuple[Scores, float] | None:
    """The scores and the seconds that they took, if the file holds those of this key."""
    try:
        with open_stored(path, "scores") as file:
            if file.attrs["key"] != key:
                return None
            groups = [group for group in file.values() if "direction" in group.attrs]
            scores = {g.attrs["direction"]: {metric: g[metric][()] for metric in g} for g in groups}
            return scores, float(file.attrs["seconds"])
    except InputError:
        return None


def _row_file(name: str, repeat: int) -> Path:
    return Path(f"repeat-{repeat + 1}" if repeat else "", f"{file_name(name)}.h5")
