"""Writes partial-items: a dataset of format 3 and models of format 4, with all that those added.

Run it in an empty folder, with a version that writes these formats.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from write_be061a0 import scsl

from scsl_cli.common.hdf5 import create_stored, open_stored, read_json, write_json

CONFIG = """\
dataset:
  missing_views: true
  unlabelled: keep
  source:
    kind: arrays
    all: {views: {image: "f.npz:image", text: "f.npz:text"}, labels: "f.npz:labels"}
methods:
  ppr: {landmarks: 20}
  pairs: {method: ppr, relevance: pair, dim: 6, landmarks: 20}
  bank: {method: cca, dim: 2, ridge: 1, hubness: bank}
training: {label_noise: 0.2, noise_kind: symmetric, pair_noise: 0.1, paired_share: 0.9}
"""


def forget_folder(path):
    """Write a dataset again without the name of the folder that it was built in."""
    with open_stored(path, "dataset") as old, create_stored(path, "dataset") as new:
        for name in old:
            old.copy(name, new)
        new.attrs.update({name: old.attrs[name] for name in ("views", "fingerprint")})
        provenance = read_json(old, "provenance")
        del provenance["built"]
        write_json(new, "provenance", provenance)


if __name__ == "__main__":
    random, labels = np.random.default_rng(0), np.arange(90) % 3
    image, text = (random.normal(size=(3, n))[labels] + random.normal(size=(90, n)) for n in (6, 5))
    image[:8], text[8:16], labels[16:24] = np.nan, np.nan, -1
    with TemporaryDirectory() as scratch:
        np.savez(Path(scratch, "f.npz"), image=image, text=text, labels=labels)
        Path(scratch, "partial.yaml").write_text(CONFIG)
        scsl("train -c partial", scratch)
        spare = shutil.ignore_patterns("store", "scsl-versions", "f.npz")
        shutil.copytree(scratch, ".", ignore=spare, dirs_exist_ok=True)
    forget_folder(Path("data/partial.h5"))
