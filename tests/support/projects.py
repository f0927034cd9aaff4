"""A user's files, written into the working directory."""

from pathlib import Path

import h5py
import numpy as np
import yaml

from scsl_cli.config.loading import ConfigFile, Override
from scsl_cli.experiments.job import Request
from scsl_cli.methods.parameters import choices_of
from scsl_cli.methods.registry import METHOD_NAMES, method_class
from tests.support.samples import sample

PROJECT = Path(__file__).parents[2]
GIVEN = {"dim": 4, "ridge": 1}  # which spares each fit its search
OPEN = {"cca": {"dim": 4}, "scsl": {"dim": 4}}


def block(split, file="f.npz"):
    views = {"image": f"{file}:x_{split}", "text": f"{file}:t_{split}"}
    return {"views": views, "labels": f"{file}:y_{split}"}


def write_config(source, file="run.yaml", **keys):
    config = {"name": "run", "dataset": {"source": source}, "methods": {"scsl": dict(GIVEN)}}
    Path(file).write_text(yaml.safe_dump(config | keys, sort_keys=False))


def write_project(**keys):
    (image, text), labels = sample(size=150)
    arrays = {}
    for split, rows in {"train": slice(100), "test": slice(100, None)}.items():
        arrays |= {f"x_{split}": image[rows], f"t_{split}": text[rows], f"y_{split}": labels[rows]}
    np.savez("f.npz", **arrays)
    source = {"kind": "arrays", "train": block("train"), "test": block("test")}
    write_config(source, **{"methods": {"cca": dict(GIVEN), "scsl": dict(GIVEN)}} | keys)
    return arrays


def write_plain_file(path="features.h5", size=240, names=("sky", "Cat", "tree", "boat", "dog")):
    """A user's HDF5 file, with labels that are not in alphabetical order. Gives the test labels."""
    (image, text), labels = sample(size)
    with h5py.File(path, "w") as file:
        for split, rows in {"train": slice(size // 2), "test": slice(size // 2, None)}.items():
            for name, values in {"image": image, "text": text, "labels": labels}.items():
                file[f"{split}/{name}"] = values[rows]
        if names:
            file["label_names"] = list(names)
    return labels[size // 2 :]


def write_arrays_config(image, text, labels, row=GIVEN, **source):
    """All items in one block, to be split at random."""
    every = {"views": {"image": image, "text": text}, "labels": labels}
    write_config({"kind": "arrays", "all": every, **source}, methods={"scsl": row})


def load_config(name, overrides=()):
    return Request(ConfigFile.read(name), list(map(Override.from_text, overrides))).config()


def old_defaults(rows):
    """The --set options that give each row the fixed values, or the closed grids, of 1.1."""
    options = []
    for name, row in rows.items():
        keys = row or {}
        method = keys.get("method", name)
        choices = choices_of(method_class(method)) if method in METHOD_NAMES else {}
        for key in [
            key for key in choices if key not in keys and not (key == "dim" and "bits" in keys)
        ]:
            value = {"grid": list(choices[key].grid)} if keys.get("tune") else choices[key].fixed
            options += ["--set", f"methods.{name}.{key}={value}"]
    return options


def documented_class():
    """The source of the class that the page "Add your method" shows."""
    page = (PROJECT / "docs/how-to/own-method.md").read_text("utf-8")
    return page.split("```python\n")[1].split("```")[0]
