import errno
import os
import pickle
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import scsl_cli.datasets
from scsl_cli import load_dataset
from scsl_cli.common.errors import InputError
from scsl_cli.common.files import link
from scsl_cli.datasets import file_hashes, preparing, reader
from scsl_cli.datasets.collection import Collection, ItemFilter, Pool, Source, Stream, no_labels
from scsl_cli.datasets.preparing import open_dataset
from scsl_cli.datasets.sources.registry import SOURCES, parse_source, source_class
from tests.support.projects import block
from tests.support.sources import build, labelled

pytestmark = pytest.mark.usefixtures("project")

PATH = Path("data/run.h5")
VERSIONS = Path("data/scsl-versions/run")


def with_seed(seed, **options):
    source = parse_source({"kind": "arrays", "all": block("train"), "split": {"seed": seed}})
    return open_dataset(PATH, source, ItemFilter(), **options)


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
        assert (file.attrs["format"], file.attrs["format_version"]) == ("scsl-dataset", 3)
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


@pytest.mark.parametrize("most_hashed", [reader.ALWAYS_HASHED_BYTES, 0])
def test_a_source_file_of_the_same_size_and_time_is_noticed(project, monkeypatch, most_hashed):
    monkeypatch.setattr(reader, "ALWAYS_HASHED_BYTES", most_hashed)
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


@pytest.fixture(params=["links", "copies"])
def any_drive(request, monkeypatch):
    def refuse(*_):
        raise PermissionError

    if request.param == "copies":
        monkeypatch.setattr(Path, "hardlink_to", refuse)


def leave_unused_for_two_days():
    for file in VERSIONS.glob("*"):
        os.utime(file, (0, file.stat().st_mtime - 2 * 24 * 3600))
    reader._record_use_once.cache_clear()


def seeds_of_versions():
    recipes = [load_dataset(path).provenance["recipe"] for path in VERSIONS.glob("*.h5")]
    return sorted(recipe["source"]["split"].get("seed", 0) for recipe in recipes)


def test_the_path_is_a_link_to_a_file_named_by_its_recipe():
    first, second = with_seed(0), with_seed(1)
    assert {path.absolute() for path in VERSIONS.glob("*.h5")} == {
        first.file.path,
        second.file.path,
    }
    assert PATH.samefile(second.file.path) and second.own_file is None
    assert with_seed(0).file == first.file and PATH.samefile(first.file.path)


@pytest.mark.usefixtures("any_drive")
def test_what_was_opened_is_read_to_the_end(project, monkeypatch):
    monkeypatch.setattr(preparing, "MOST_VERSIONS", 2)
    first = with_seed(0)
    sent = pickle.dumps((first.handle, first.test.views["image"]))
    for seed in range(1, 5):
        last = with_seed(seed).fingerprint
    assert load_dataset(PATH).fingerprint == last != first.fingerprint
    with_seed(0, force=True)
    PATH.unlink()
    handle, rows = pickle.loads(sent)
    assert_reads_its_own_rows(first, project)
    assert_reads_its_own_rows(handle.open(), project)
    assert np.array_equal(handle.open().test.views["image"], rows)


def test_a_forced_build_of_other_features_does_not_disturb_a_reader():
    old, new = labelled(seed=0), labelled(seed=1)
    first = build(test=old)
    assert np.array_equal(build(test=new).test.views["image"], new["image"])
    assert np.array_equal(first.test.views["image"], old["image"])


def test_a_handle_opens_its_split_from_any_folder(project, monkeypatch):
    data = with_seed(0)
    handle = pickle.loads(pickle.dumps(replace(data.handle, split_seed=3)))
    monkeypatch.chdir("data")
    redrawn = handle.open()
    assert {redrawn.handle, handle} == {handle} != {data.handle}
    assert handle.fingerprint == data.fingerprint != redrawn.fingerprint
    pooled = np.concatenate([data.train.ids, data.test.ids])
    drawn = np.sort(np.random.default_rng(3).permutation(100)[50:])
    assert np.array_equal(redrawn.test.ids, pooled[drawn])
    assert_reads_its_own_rows(redrawn, project)


@pytest.mark.usefixtures("any_drive")
def test_jobs_at_once_each_read_their_own_split(project, caplog):
    with ThreadPoolExecutor(8) as pool:
        opened = list(pool.map(with_seed, [*range(8), *range(8)]))
    for job, data in enumerate(opened):
        drawn = np.random.default_rng(job % 8).permutation(100)[:50]
        assert data.test.ids.tolist() == sorted(drawn)
        assert_reads_its_own_rows(data, project)
    caplog.clear()
    assert with_seed(3).fingerprint == load_dataset(PATH).fingerprint == opened[3].fingerprint
    assert builds(caplog) == 0 and seeds_of_versions() == list(range(8))


def test_two_jobs_that_build_one_recipe_at_once_both_succeed(project, monkeypatch):
    both_building, write = threading.Barrier(2), preparing.write_dataset

    def write_together(*arguments):
        both_building.wait(30)
        return write(*arguments)

    monkeypatch.setattr(preparing, "write_dataset", write_together)
    with ThreadPoolExecutor(2) as pool:
        for data in list(pool.map(with_seed, [0, 0])):
            assert_reads_its_own_rows(data, project)
    assert seeds_of_versions() == [0]


def test_a_path_replaced_just_after_it_was_checked_does_not_mislead(project, monkeypatch):
    expected = with_seed(0).test.ids
    shutil.rmtree(VERSIONS)

    def link_after_another_job(*paths):
        monkeypatch.setattr(preparing, "link", link)
        with_seed(1)
        link(*paths)

    monkeypatch.setattr(preparing, "link", link_after_another_job)
    data = with_seed(0)
    assert np.array_equal(data.test.ids, expected)
    assert_reads_its_own_rows(data, project)


@pytest.mark.usefixtures("any_drive")
def test_the_versions_can_be_deleted_even_once_the_sources_are_gone(project, caplog):
    first = with_seed(0).fingerprint
    shutil.rmtree("data/scsl-versions")
    Path("f.npz").unlink()
    assert with_seed(0).fingerprint == first and builds(caplog) == 1
    assert_reads_its_own_rows(with_seed(0), project)


def test_a_split_that_was_built_before_serves_without_its_sources(project):
    first, _ = with_seed(0), with_seed(1)
    Path("f.npz").unlink()
    assert with_seed(0).fingerprint == first.fingerprint
    with pytest.raises(InputError, match=r"f\.npz does not exist"):
        with_seed(2)


def test_a_split_of_earlier_features_does_not_serve_once_the_sources_are_gone(project):
    with_seed(0)
    np.savez("f.npz", **project | {"x_train": -project["x_train"]})
    with_seed(1)
    Path("f.npz").unlink()
    with pytest.raises(InputError, match=r"f\.npz does not exist"):
        with_seed(0)


@pytest.mark.parametrize("limit", ["MOST_VERSIONS", "MOST_VERSION_BYTES"])
def test_old_versions_go_by_last_use(monkeypatch, limit):
    opened = [with_seed(seed) for seed in range(5)]
    size = PATH.stat().st_size
    monkeypatch.setattr(preparing, limit, 4 if limit == "MOST_VERSIONS" else 4.5 * size)
    leave_unused_for_two_days()
    opened[0].test.views["image"][:]  # a long job reads on
    with_seed(1)
    with_seed(5)
    assert seeds_of_versions() == [0, 1, 4, 5]


def test_a_version_whose_sources_are_gone_is_never_removed(project, monkeypatch):
    monkeypatch.setattr(preparing, "MOST_VERSIONS", 1)
    shutil.copy("f.npz", "g.npz")
    source = {"kind": "arrays", "all": block("train", "g.npz"), "split": {"seed": 9}}
    open_dataset(PATH, parse_source(source), ItemFilter())
    Path("g.npz").unlink()
    with_seed(0), with_seed(1)
    leave_unused_for_two_days()
    with_seed(2)
    assert seeds_of_versions() == [1, 2, 9]  # 1 was at the path until then


def test_generated_data_does_not_replace_real_data():
    generated = parse_source({"kind": "synthetic", "train": 20, "test": 20})
    open_dataset(PATH, generated, ItemFilter())
    real = with_seed(0).fingerprint
    with pytest.raises(InputError, match="holds real data"):
        open_dataset(PATH, generated, ItemFilter())
    assert load_dataset(PATH).fingerprint == real


def test_a_full_disk_stops_a_build_at_once():
    resource = pytest.importorskip("resource")
    blocks = []

    class Endless(Source):
        def read(self, subset, cache):
            def rows():
                while len(blocks) < 100:
                    blocks.append(np.ones((1000, 500)))
                    yield blocks[-1]

            views = dict.fromkeys("ab", Stream((100_000, 500), float, rows))
            return Collection(
                [Pool(views, no_labels(100_000), {"test": np.arange(100_000)})], [], ""
            )

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5 << 20, limits[1]))
    try:
        with pytest.raises(InputError, match=f"{os.strerror(errno.EFBIG)}. Make room"):
            open_dataset(PATH, Endless(kind="endless"), ItemFilter())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(blocks) < 10 and not list(VERSIONS.iterdir())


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


def test_a_damaged_version_is_not_brought_back(project):
    first, second = with_seed(0), with_seed(1)
    overwrite_features(first.file.path)
    assert_reads_its_own_rows(with_seed(0), project)
    assert_reads_its_own_rows(second, project)


def test_a_dataset_copied_over_the_link_is_not_taken_for_the_one_it_overwrote(project):
    other = with_seed(1)
    expected = with_seed(0).test.ids
    shutil.copyfile(other.file.path, PATH)
    assert np.array_equal(with_seed(0).test.ids, expected)
    assert_reads_its_own_rows(with_seed(0), project)


def test_a_large_dataset_is_hashed_again_only_once_it_is_touched(monkeypatch):
    monkeypatch.setattr(reader, "ALWAYS_HASHED_BYTES", 0)
    first = with_seed(0).fingerprint
    with monkeypatch.context() as patch:
        patch.delattr(reader, "verified_checksum")
        patch.delattr(file_hashes, "content_digest")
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
        file.attrs["format_version"] = 4
    with pytest.raises(InputError, match="format_version 4"):
        with_seed(0)
    h5py.File(PATH, "w").close()
    with pytest.raises(InputError, match="either could be meant"):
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
    cited = {key for kind in SOURCES for key in source_class(kind).cites}
    cited.update(parse_source({"kind": "voc2007"}).citations())
    assert cited == set(re.findall(r"@\w+\{(\w+),", bibliography))
