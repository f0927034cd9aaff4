import os
import pickle
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest

import scsl_cli.datasets
from scsl_cli import load_dataset
from scsl_cli.common.errors import InputError
from scsl_cli.datasets import known_hashes, reader, recipe, versions
from scsl_cli.datasets.preparing import prepared
from scsl_cli.datasets.sources.registry import SOURCES, parse_source
from tests.support.projects import block
from tests.support.sources import build, labelled

pytestmark = pytest.mark.usefixtures("project")

PATH = Path("data/run.h5")


def with_seed(seed, **options):
    source = parse_source({"kind": "arrays", "all": block("train"), "split": {"seed": seed}})
    return prepared(PATH, source, "all", **options)


def builds(caplog):
    return caplog.messages.count(f"prepared {PATH}")


def assert_reads_its_own_rows(data, project):
    assert np.array_equal(data.test.views["image"], project["x_train"][data.test.ids])


def overwrite_features(path):
    with h5py.File(path) as file:
        offset = file["test/views/image"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(16))


def test_the_stored_layout(prepare, project):
    prepare()
    with h5py.File("data/run.h5") as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("scsl-dataset", 2)
        assert np.array_equal(file["train/views/image"], project["x_train"])
        assert file["train/views/image"].chunks[1] == 12
        assert np.array_equal(file["test/labels"], project["y_test"])
        assert np.array_equal(file["test/ids"], range(50))
        assert len(file["label_names"]) == 5


def test_inspect_describes_a_prepared_dataset(scsl, prepare, project):
    prepare()
    found = scsl.json("inspect data/run.h5")
    assert found["dataset"]["origin"] == "arrays from f.npz"
    assert list(found["label_counts"]["test"].values()) == project["y_test"].sum(axis=0).tolist()


def test_it_is_rebuilt_only_when_settings_or_files_change(scsl, prepare, project):
    first = prepare().fingerprint
    Path("f.npz").touch()
    assert not scsl("prepare -c run.yaml").err
    np.savez("f.npz", **project | {"x_test": -project["x_test"]})
    assert prepare().fingerprint != first
    assert "rebuilding" in scsl("prepare -c run.yaml --set dataset.subset=multi-label").err


@pytest.mark.parametrize("most_hashed", [known_hashes.ALWAYS_HASHED_BYTES, 0])
def test_a_source_file_of_the_same_size_and_time_is_noticed(project, monkeypatch, most_hashed):
    monkeypatch.setattr(known_hashes, "ALWAYS_HASHED_BYTES", most_hashed)
    with_seed(0)
    status = Path("f.npz").stat()
    project["x_train"] *= -1
    np.savez("f.npz", **project)
    os.utime("f.npz", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert_reads_its_own_rows(with_seed(0), project)


def test_a_prepared_dataset_outlives_its_source_files(scsl, prepare):
    first = prepare().fingerprint
    Path("f.npz").unlink()
    assert prepare().fingerprint == first


def test_a_killed_prepare_leaves_the_old_file_whole(prepare):
    first = prepare().fingerprint
    die = "import os, scsl_cli.datasets.writer as w; w._write_view = lambda *_: os._exit(9)"
    run = "from scsl_cli.cli.app import main; main('prepare -c run.yaml --force'.split())"
    assert subprocess.run([sys.executable, "-c", f"{die}; {run}"]).returncode == 9
    assert prepare().fingerprint == first


def test_what_was_opened_is_read_to_the_end(project, monkeypatch):
    monkeypatch.setattr(versions, "MOST_IDLE_FILES", 2)
    first = with_seed(0)
    sent = pickle.dumps((first.handle, first.test.views["image"]))
    for seed in range(1, 7):
        last = with_seed(seed).fingerprint
    handle, rows = pickle.loads(sent)
    assert_reads_its_own_rows(first, project)
    assert_reads_its_own_rows(handle.open(), project)
    assert np.array_equal(handle.open().test.views["image"], rows)
    assert load_dataset(PATH).fingerprint == last != first.fingerprint
    in_use, idle, just_replaced = 1, 2, 1
    assert len(list(versions.kept_folder(PATH).glob("*.h5"))) <= in_use + idle + just_replaced


def test_jobs_with_different_splits_each_build_once(project, caplog):
    with ThreadPoolExecutor(8) as pool:
        opened = list(pool.map(with_seed, [*range(8), *range(8)]))
    assert builds(caplog) == 8
    for job, data in enumerate(opened):
        drawn = np.random.default_rng(job % 8).permutation(100)[:50]
        assert data.test.ids.tolist() == sorted(drawn)
        assert_reads_its_own_rows(data, project)
    assert with_seed(3).fingerprint == load_dataset(PATH).fingerprint == opened[3].fingerprint
    assert builds(caplog) == 8


def test_without_hard_links_the_old_file_is_copied(project, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    first, _ = with_seed(0), with_seed(1)
    assert_reads_its_own_rows(first, project)


def test_a_file_changed_under_a_run_stops_it():
    data = with_seed(0)
    overwrite_features(PATH)
    with pytest.raises(InputError, match="changed while it was in use"):
        data.test.views["image"][:]


@pytest.mark.parametrize("length", [None, 0, 100, 3000, 9000])
def test_a_damaged_dataset_is_built_again_or_refused(project, length):
    def damage():
        overwrite_features(PATH) if length is None else os.truncate(PATH, length)

    with_seed(0)
    damage()
    assert_reads_its_own_rows(with_seed(0), project)
    damage()
    Path("f.npz").unlink()
    with pytest.raises(InputError, match="damaged"):
        with_seed(0)


def test_a_damaged_kept_file_is_not_brought_back(project):
    with_seed(0)
    second = with_seed(1)
    overwrite_features(*versions.kept_folder(PATH).glob("*.h5"))
    assert_reads_its_own_rows(with_seed(0), project)
    assert_reads_its_own_rows(second, project)


def test_a_large_dataset_is_hashed_again_only_once_it_is_touched(monkeypatch):
    monkeypatch.setattr(known_hashes, "ALWAYS_HASHED_BYTES", 0)
    first = with_seed(0).fingerprint
    with monkeypatch.context() as patch:
        patch.delattr(reader, "verified_checksum")
        patch.delattr(recipe, "content_digest")
        patch.delattr("scsl_cli.datasets.dataset.fingerprint_of")
        assert with_seed(0).handle.open().fingerprint == first
    status = PATH.stat()
    overwrite_features(PATH)
    os.utime(PATH, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(InputError, match="checksum"):
        load_dataset(PATH)


def test_an_edit_without_the_checksum_changes_the_fingerprint():
    first = with_seed(0).fingerprint
    with h5py.File(PATH, "r+") as file:
        del file.attrs["checksum"]
        assert load_dataset(PATH).fingerprint == first
        file["test/views/image"][0, 0] = 5
    assert load_dataset(PATH).fingerprint != first


def test_newer_and_foreign_files_are_refused_and_not_replaced():
    with_seed(0)
    with h5py.File(PATH, "r+") as file:
        file.attrs["format_version"] = 3
    with pytest.raises(InputError, match="format_version 3"):
        with_seed(0)
    h5py.File(PATH, "w").close()
    with pytest.raises(InputError, match="not an scsl-dataset"):
        with_seed(0, force=True)
    PATH.write_text("the user's notes")
    with pytest.raises(InputError, match="not an HDF5"):
        with_seed(0)
    assert len(with_seed(0, force=True).test) == 50


def test_it_opens_where_nothing_can_be_written_beside_it(project):
    with_seed(0)
    shutil.rmtree("data/scsl-versions")
    Path("data/scsl-versions").touch()  # unlike permissions, this also stops root
    assert_reads_its_own_rows(with_seed(0), project)
    with pytest.raises(InputError, match="cannot be written"):
        with_seed(1)
    assert sorted(os.listdir("data")) == ["run.h5", "scsl-versions"]  # noqa: PTH208


def test_any_view_name_and_a_long_file_name():
    random, names = np.random.default_rng(0), [".", "", "a/b", "a%2Fb", "labels.x"]
    views = {name: random.normal(size=(120, 2)) for name in names}
    for _ in range(2):
        data = build(test=views | {"labels": labelled()["labels"]}, path=f"{'n' * 250}.h5")
    assert all(np.array_equal(data.test.views[name], views[name]) for name in names)


def test_every_source_cites_entries_that_exist():
    bibliography = Path(scsl_cli.datasets.__file__).with_name("references.bib").read_text()
    cited = {key for source in SOURCES.values() for key in source.cites}
    cited.update(parse_source({"kind": "voc2007"}).citations())
    assert cited == set(re.findall(r"@\w+\{(\w+),", bibliography))
