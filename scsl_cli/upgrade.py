"""All that scsl knows of the files of earlier releases. Each is upgraded in memory, as it is read.

| format | written by | of |
|---|---|---|
| 1 | 1.0 | datasets, models, scores and run folders |
| 2 | 1.1 | the same; scores still have it |
| 3 | 1.2 | models; datasets and run folders still have it |
"""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import filterfalse
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import yaml

from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.hdf5 import member_name, open_stored, read_json

UPGRADED_ID = "0"  # of the record of an old run folder's last job, which comes before all others

# Format 1 stores every view dense. Built again, a larger sparse one gets another fingerprint.
MOST_VALUES_REBUILT = 1 << 25
# 1.1 stored what it found in the rows beside its source's caveats. Now that is sought on use.
FOUND_CAVEAT = re.compile(r"Views? |In view |Every item has |[\d,]+ of [\d,]+ test rows ")


# Datasets


def upgrade_dataset(file: h5py.File) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the HDF5 name of each of a dataset's views, and its provenance, in today's terms.

    Format 1 records the sizes and times of its source files, where format 2 has their hash. So no
    recipe matches it, and it is built again once, which also mends what version 1.0 misread.
    Where that would cost it its models, `serves_as_built` spares it.
    """
    views, provenance = read_json(file, "views", []), read_json(file, "provenance", {})
    if "caveats" in provenance:
        provenance["caveats"] = list(filterfalse(FOUND_CAVEAT.match, provenance["caveats"]))
    if file.attrs["format_version"] > 1:
        return {view: member_name(view) for view in views}, provenance
    for encoder in provenance.get("encoders", {}).values():
        encoder["version"] = 1
    path = Path(file.filename)
    if not os.access(path.parent, os.W_OK) or _may_change_if_rebuilt(file, provenance):
        provenance["written_ns"] = path.stat().st_mtime_ns
    return {view: view.replace("/", "%2F") for view in views}, provenance


def serves_as_built(path: Path, provenance: dict[str, Any], source_files: list[Path]) -> bool:
    """Return whether an upgraded dataset is better left, and its sources are untouched."""
    if "written_ns" not in provenance:
        return False
    statuses = [file.stat() for file in source_files]
    sizes_and_times = _digest([(status.st_size, status.st_mtime_ns) for status in statuses])
    # A new file may have the size and time of an old one, but not its last change of status.
    is_newer = any(status.st_ctime_ns > provenance["written_ns"] for status in statuses)
    if is_newer or provenance["recipe"].get("files") != sizes_and_times:
        return False
    note(f"using {path.name} as an earlier scsl built it; scsl prepare --force builds it afresh")
    return True


def _may_change_if_rebuilt(file: h5py.File, provenance: dict[str, Any]) -> bool:
    if any(encoder.get("kind") != "words" for encoder in provenance.get("encoders", {}).values()):
        return True
    splits = [file[name] for name in ("train", "test", "gallery") if name in file]
    return any(
        view.size > MOST_VALUES_REBUILT for split in splits for view in split["views"].values()
    )


# Models


def upgrade_model(stored: dict[str, Any], state: dict[str, Array], version: int) -> None:
    """Bring a model file's JSON attributes, and the arrays under `details`, up to date."""
    # Up to format 3, PPR's calibration was piecewise linear between these knots.
    for name in [name for name in state if name.endswith(".calibration.type")]:
        state[name.replace(".type", ".knots")] = np.array([-np.inf, 0.1, 0.3, 0.6, np.inf])
    if version == 3:
        return
    provenance = stored["record"]
    if version == 1:
        provenance |= {"fit_id": provenance.get("key"), "study": {}}
        if provenance.get("tuned"):
            provenance["tuning"] = "cross-validation"
        _upgrade_state(stored, state)
    provenance["files"] = {}
    stored["note_kinds"] = [_note_kind(text) for text in stored["notes"]]
    if own := stored["own"]:
        traits = own["traits"]
        own["seed"] = 0
        own["traits"] = {
            **{name: traits[name] for name in ("name", "params", "similarity")},
            "supervised": traits["needs_labels"] or (None if traits["supervised"] else False),
            "has_roles": traits["takes_role"],
            "step": traits["history_step"] or "step",
        }


def _upgrade_state(stored: Mapping[str, Any], state: dict[str, Array]) -> None:
    match stored["method"]:
        case "precomputed":  # it stacked the views in one array
            for split in ("test", "gallery"):
                for view, embeddings in enumerate(state.pop(f"{split}_embeddings", ())):
                    state[f"kept.{split}.{view}.gallery"] = embeddings
        case "scsl":
            state["label_rank"] = np.array(len(state["label_weights"]) - 1)
        case "ppr":  # its chains were the whole model, so the last step of each view does nothing
            state["embeddings.type"] = np.array("tuple")
            width = stored["used"]["dim"]
            identity = {
                "shift": np.zeros(width),
                "weights": np.ones(width),
                "offset": np.array(0.0),
            }
            for view in range(len(stored["view_names"])):
                members = identity | {"type": np.array("Affine")}
                state |= {f"embeddings.{view}.{name}": array for name, array in members.items()}


def _note_kind(text: str) -> str:
    if "is capped at" in text:
        return "capped"
    return "grid" if "edge of the grid" in text else "other"


# Run folders


def upgrade_results(results: dict[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the JSON of a run's results with the keys that 1.0 left to its config."""
    repeats = config["repeats"]
    if "seed" in results:
        return results
    return results | {
        "seed": config["seed"],
        "repeats": repeats["count"],
        "vary": repeats["vary"] if repeats["count"] > 1 else None,
        "metrics": config["evaluation"]["metrics"],
        "gallery": "gallery" if results["dataset"].get("gallery") else "test",
    }


def upgrade_run(stored: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Return the record of an old run folder's last job, given its `run.json`.

    1.0 did not record its options, so its `overrides` are None, and any --set may be tried on it.
    """
    config = yaml.safe_load((folder / "config.yaml").read_bytes())
    rows = config["methods"]
    written = datetime.fromtimestamp((folder / "run.json").stat().st_mtime, UTC)
    record = {
        **{name: stored[name] for name in ("seed", "dataset_fingerprint", "versions")},
        "id": UPGRADED_ID,
        "date": written.isoformat(timespec="seconds"),
        "command": "train",
        "methods": list(rows),
        "config": config,
        "given_keys": [key for key in config if key != "dataset"],
    }
    if "fits" in stored:
        options = {name: stored[name] for name in ("overrides", "tune", "fits")}
        return record | options | {"config_digest": stored["config"]}
    return record | {"overrides": None, "tune": all(row["tune"] for row in rows.values()) or None}


def config_is_unchanged(config_digest: str | None, keys: Mapping[str, Any]) -> bool:
    """Return whether a config file is as it was when 1.1 trained on it.

    Its table may hold rows of earlier jobs, whose --set it did not record.
    """
    ignored = ("evaluation", "table", "figures", "published")
    if config_digest is None:
        return False
    compared = {name: value for name, value in keys.items() if name not in ignored}
    if isinstance(dataset := keys.get("dataset"), dict):
        compared["dataset"] = {name: value for name, value in dataset.items() if name != "allow"}
    return config_digest == _digest(compared)


def holds_old_models(run_path: Path) -> bool:
    """Return whether a run folder has the store of 1.1, with the models of unrecorded jobs."""
    return any(run_path.glob("store/*/*/*/model.h5"))


def find_old_model(run_path: Path, shown: Path, key: Mapping[str, Any]) -> Path | None:
    """Return the model that an earlier release fitted for one of today's keys, if there is one.

    1.1 kept every model in its store. 1.0 kept only each row's last, which is `shown`.
    """
    data = _digest(key["dataset"], key["split_seed"])
    # Deep methods had no `relevance`, and identity was always by the cosine.
    older = {k: v for k, v in key["params"].items() if k != "relevance"}
    for params in (key["params"], {} if older == {"similarity": "cosine"} else older):
        # PPR left out the rows without labels.
        for study in (key["study"], key["study"] | {"labelled_only": True}):
            settings = _settings_of_1_1({**key, "params": params, "study": study})
            if found := list((run_path / "store" / data / settings).glob("*/model.h5")):
                return max(found, key=lambda path: path.stat().st_mtime)
    with suppress(InputError), open_stored(shown, "model") as file:
        params = {name: key["params"].get(name) for name in read_json(file, "params")}
        if read_json(file, "record").get("settings") == _settings_of_1_0({**key, "params": params}):
            return shown
    return None


def _settings_of_1_0(key: Mapping[str, Any]) -> str:
    tuning = key.get("tuning")
    grids = dict(tuning["grids"]) if tuning else {}
    folds = (tuning["folds"]["folds"], tuning["seed"]) if tuning else {}
    data = key["dataset"], key["split_seed"]
    return _digest("1.0.0", key["method"], key["params"], grids, _steps(key), data, folds)


def _settings_of_1_1(key: Mapping[str, Any]) -> str:
    """Return the hash by which 1.1 stored a fit. It was of the `repr` of its classes."""
    settings = {name: key[name] for name in ("method", "params", "gallery") if name in key}
    settings |= {"steps": _steps(key), "study": _study(key["study"])}
    if tuning := key.get("tuning"):
        folds = "folds={folds} holdout={holdout}".format(**tuning["folds"])
        settings["tuning"] = [dict(tuning["grids"]), folds, tuning["seed"], _plan(tuning["plan"])]
    return _digest(settings)


def _study(study: Mapping[str, Any]) -> str:
    """Return a study as 1.1 spelt it. One that 1.1 did not have matches none of its fits."""
    added = {"noise_kind": "other", "pair_noise": 0, "paired_share": 1, "paired_only": False}
    return _repr("Study", **{k: v for k, v in study.items() if k not in added or v != added[k]})


def _steps(key: Mapping[str, Any]) -> list[list[str]]:
    def as_text(step: Any) -> str:
        name, size = _name_and_number(step)
        return _repr("Preprocessing", name=name, size=size)

    return [[as_text(step) for step in steps] for steps in key["preprocess"]]


def _plan(plan: Mapping[str, Any]) -> str:
    rule, threshold = _name_and_number(plan["relevance"])
    relevance = _repr("Relevance", kind=rule, threshold=threshold)
    metric, _, depth = plan["metrics"][0].partition("@")
    directions = [_repr("Direction", query=a, gallery=b) for a, b in plan["directions"]]
    return (
        f"Plan(measurement=Measurement(relevance={relevance}, "
        f"metrics=({_repr('Metric', kind=metric, depth=int(depth or 0))},), ap={plan['ap']!r}, "
        f"divisor={plan['divisor']!r}, with_map=False, rankings=1), "
        f"directions=({', '.join(directions)}{',' * (len(directions) == 1)}), "
        f"gallery={plan['gallery']!r})"
    )


def _name_and_number(written: str | Mapping[str, float]) -> tuple[str, float]:
    return (written, 0) if isinstance(written, str) else next(iter(written.items()))


def _repr(class_name: str, /, **fields: Any) -> str:
    return f"{class_name}({', '.join(f'{name}={value!r}' for name, value in fields.items())})"


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]
