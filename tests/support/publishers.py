"""Generated files in the layouts of the datasets' publishers."""

from pathlib import Path

import numpy as np
from PIL import Image

from scsl_cli.datasets.sources.voc2007 import CLASSES


def write_lines(path, lines, ending="\n"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("w", newline="") as file:
        file.writelines(f"{line}{ending}" for line in lines)


def write_nus_features(path, rows, separator):
    write_lines(path, (separator.join(map(str, row)) + separator for row in rows.tolist()))


def write_image(path, colour):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(list(Path(path).name.encode())).integers(60, size=(40, 48, 3))
    Image.fromarray((noise + colour).astype(np.uint8)).save(path)


def write_voc_lists(root, sizes=(12, 8)):
    """Gives each list's ids and marks: 1, -1, or 0 for a difficult object."""
    random, listed = np.random.default_rng(0), {}
    for start, name, size in zip((1, 101), ("trainval", "test"), sizes, strict=True):
        ids = [f"{number:06}" for number in range(start, start + size)]
        marks = random.choice([-1, 0, 1], (size, 20), p=[0.9, 0.03, 0.07])
        marks[:, 14] = 1
        for label, column in zip(CLASSES.split(), marks.T, strict=True):
            lines = (f"{image} {mark:2}" for image, mark in zip(ids, column, strict=True))
            write_lines(root / f"VOC2007/ImageSets/Main/{label}_{name}.txt", lines, "\r\n")
        listed[name] = ids, marks
    return listed
