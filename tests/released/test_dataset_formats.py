"""Datasets of every format version open whole, and keep their fingerprints."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from scsl_cli import load_dataset
from scsl_cli.common.arrays import sparse_matrix
from scsl_cli.datasets.dataset import fingerprint_of
from scsl_cli.datasets.duplicates import row_keys
from scsl_cli.datasets.preparing import prepared
from scsl_cli.datasets.sources.registry import parse_source

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["every", "gallery", "repeated"])
def test_version_1_has_its_fingerprint_as_stored_and_as_rebuilt(folder, name):
    shutil.copytree(HERE / "f77326d", folder, dirs_exist_ok=True)
    recorded = json.loads(Path(f"runs/{name}/run.json").read_text())["dataset_fingerprint"]
    source = parse_source(yaml.safe_load(Path(f"{name}.yaml").read_text())["dataset"]["source"])
    path = Path(f"data/{name}.h5")
    stored = load_dataset(path)
    assert prepared(path, source, "all", force=True).fingerprint == recorded
    assert stored.fingerprint == recorded


def test_version_2_with_pairs_a_sparse_view_and_a_gallery():
    data = load_dataset(HERE / "dataset-format-2/pairs.h5")
    arrays = np.load(HERE / "dataset-format-2/arrays.npz")
    assert [len(split) for split in data.splits.values()] == [18, 12, 24]
    assert data.fingerprint == fingerprint_of(data.splits, []) == "7c5ae5cbe8b6482b"
    assert np.count_nonzero(data.training_rows_of("gallery") >= 0) == 18
    for split in data.splits.values():
        assert sparse_matrix(split.views["text"]) is not None
        for view in ("image", "text"):
            rows = split.side(view).views[view]
            expected = arrays[view][np.isin(arrays[f"{view}_ids"], split.ids)]
            assert np.array_equal(rows, expected)
            assert np.array_equal(row_keys(rows), row_keys(expected))
