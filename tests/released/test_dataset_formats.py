"""Datasets of every format version open whole, and keep their fingerprints."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml

from scsl_cli import load_dataset, upgrade
from scsl_cli.common.arrays import sparse_matrix
from scsl_cli.common.files import digest
from scsl_cli.datasets.collection import ItemFilter
from scsl_cli.datasets.dataset import fingerprint_of
from scsl_cli.datasets.duplicates import row_keys
from scsl_cli.datasets.preparing import open_dataset
from scsl_cli.datasets.queries import encode_image, encode_text
from scsl_cli.datasets.sources.registry import parse_source

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["every", "gallery", "repeated"])
def test_version_1_has_its_fingerprint_as_stored_and_as_rebuilt(folder, name):
    shutil.copytree(HERE / "f77326d", folder, dirs_exist_ok=True)
    recorded = json.loads(Path(f"runs/{name}/run.json").read_text())["dataset_fingerprint"]
    source = parse_source(yaml.safe_load(Path(f"{name}.yaml").read_text())["dataset"]["source"])
    path = Path(f"data/{name}.h5")
    assert load_dataset(path).fingerprint == recorded
    assert open_dataset(path, source, ItemFilter(), force=True).fingerprint == recorded


@pytest.fixture
def version_1(folder):
    """Opens data/every.h5, as if version 1.0 had built it here with these encoders."""
    shutil.copytree(HERE / "f77326d", folder, dirs_exist_ok=True)
    source = parse_source(yaml.safe_load(Path("every.yaml").read_text())["dataset"]["source"])

    def opened(**encoders):
        with h5py.File("data/every.h5", "r+") as file:
            provenance = json.loads(file.attrs["provenance"])
            statuses = [path.stat() for path in source.files()]
            provenance["recipe"]["files"] = digest([(s.st_size, s.st_mtime_ns) for s in statuses])
            provenance["encoders"] |= encoders
            file.attrs["provenance"] = json.dumps(provenance)
        return open_dataset(Path("data/every.h5"), source, ItemFilter())

    opened.source = source
    return opened


def stored_version():
    with h5py.File("data/every.h5") as file:
        return file.attrs["format_version"]


def test_version_1_is_built_again_once(version_1):
    recorded = load_dataset("data/every.h5")
    assert recorded.provenance["encoders"]["text"]["version"] == 1
    assert recorded.fingerprint == version_1().fingerprint and stored_version() == 3


def test_version_1_stays_where_its_fingerprint_might_change(version_1, monkeypatch):
    monkeypatch.setattr(upgrade, "MOST_VALUES_REBUILT", 10)
    assert version_1().provenance["cites"] == [] and stored_version() == 1
    Path("f.npz").touch()
    open_dataset(Path("data/every.h5"), version_1.source, ItemFilter())
    assert stored_version() == 3


def test_version_1_keeps_pretrained_features_and_refuses_a_raw_query(version_1):
    data = version_1(image={"kind": "image-model", "model": "any"})
    assert stored_version() == 1
    assert encode_text(data, "sea dog")[1].tolist() == [[0, 1, 1, 0, 0, 0]]
    with pytest.raises(ValueError, match="prepare --force"):
        encode_image(data, Path("query.png"))


def test_version_1_escapes_only_the_slashes_in_a_views_name(version_1):
    expected = load_dataset("data/every.h5").test.views["text"][:]
    with h5py.File("data/every.h5", "r+") as file:
        file.attrs["views"] = json.dumps(["image", "50%/50%"])
        for split in ("train", "test"):
            file.move(f"{split}/views/text", f"{split}/views/50%%2F50%")
    assert np.array_equal(load_dataset("data/every.h5").test.views["50%/50%"], expected)


@pytest.mark.parametrize("has_sources", [True, False])
def test_versions_that_are_named_by_checksum_still_serve(folder, caplog, has_sources):
    shutil.copytree(HERE / "be061a0", folder, dirs_exist_ok=True)
    if not has_sources:
        Path("f.npz").unlink()
    keys = yaml.safe_load(Path("jobs.yaml").read_text())["dataset"]["source"]
    for seed, fingerprint in [(1, "0beb90458e471193"), (0, "56b0c37f7aa8baad")] * 2:
        source = parse_source(keys | {"split": {"test": 0.4, "seed": seed}})
        assert open_dataset(Path("data/jobs.h5"), source, ItemFilter()).fingerprint == fingerprint
        assert load_dataset("data/jobs.h5").fingerprint == fingerprint
    assert "prepared" not in caplog.text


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
