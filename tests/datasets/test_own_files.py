"""A user's plain HDF5 file, or a prepared dataset, in place of a config's source."""

import errno
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml

from scsl_cli import load_dataset
from scsl_cli.common.errors import InputError
from scsl_cli.datasets import reader
from scsl_cli.datasets.collection import ItemFilter
from scsl_cli.datasets.preparing import open_dataset, shape_of
from scsl_cli.datasets.sources.registry import parse_source
from tests.support.projects import block
from tests.support.publishers import write_voc_lists
from tests.support.samples import sample

pytestmark = pytest.mark.usefixtures("folder")

OWN, NAMED = Path("data/voc.h5"), Path("theirs/mine.h5")
VOC = parse_source({"kind": "voc2007"})


def features(**changes):
    """The arrays of a plain file, by path. A change gives an array for all 150 items, or None."""
    (image, text), labels = sample(size=150)
    whole = {"image": image, "text": text, "labels": labels} | changes
    splits = {"train": slice(100), "test": slice(100, None)}
    return {
        f"{split}/{name}": values[rows]
        for split, rows in splits.items()
        for name, values in whole.items()
        if values is not None
    }


def save(arrays, path=OWN):
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "w", track_order=True) as file:
        for name, values in arrays.items():
            file[name] = values
    return Path(path)


def plain(arrays, subset="all"):
    return open_dataset(save(arrays), None, ItemFilter(subset))


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@pytest.mark.parametrize("source", [None, "voc2007", "nuswide", "wiki"])
def test_a_plain_file_stands_in_for_a_publisher_and_is_only_read(source):
    arrays = features()
    before = save(arrays).read_bytes()
    for force in (False, True):
        data = open_dataset(
            OWN, source and parse_source({"kind": source}), ItemFilter(), force=force
        )
        assert (data.own_file, data.provenance["cites"]) == (str(OWN), [])
        for name, split in data.handle.open().splits.items():
            assert np.array_equal(split.labels, arrays[f"{name}/labels"])
            assert all(np.array_equal(split.views[v], arrays[f"{name}/{v}"]) for v in split.views)
    assert OWN.read_bytes() == before and OWN.stat().st_nlink == 1


def test_the_papers_table_on_a_plain_file_is_that_of_the_same_arrays(scsl):
    save(features())
    options = "-m cca --no-tune --set methods.cca.preprocess=l2 --set preprocess=l2"
    found = scsl.maps("train -c voc", options)
    scsl(f"inspect {OWN} --write mine.yaml")
    assert found == scsl.maps("train -c mine --set dataset.subset=multi-label", options)


@pytest.mark.parametrize(
    ("kind", "is_set"), [("voc2007", True), ("demo", False), ("arrays", False)]
)
def test_beside_a_source_of_the_users_either_could_be_meant(project, kind, is_set):
    before = save(features()).read_bytes()
    source = parse_source({"kind": kind} | ({"all": block("train")} if kind == "arrays" else {}))
    with pytest.raises(InputError, match=f"either could be meant.*--data {OWN}.*dataset.path"):
        open_dataset(OWN, source, ItemFilter(), source_is_set=is_set, force=True)
    assert OWN.read_bytes() == before


@pytest.mark.parametrize("most_hashed", [reader.ALWAYS_HASHED_BYTES, 0])
def test_a_change_is_seen_by_the_next_run_and_not_by_this_one(monkeypatch, caplog, most_hashed):
    monkeypatch.setattr(reader, "ALWAYS_HASHED_BYTES", most_hashed)
    arrays = features()
    first = plain(arrays)
    assert open_dataset(OWN, None, ItemFilter()).file == first.file and len(caplog.messages) == 1
    status = OWN.stat()
    with h5py.File(OWN, "r+") as file:
        file["test/image"][:] *= -1
    os.utime(OWN, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.array_equal(
        open_dataset(OWN, None, ItemFilter()).test.views["image"], -arrays["test/image"]
    )
    assert np.array_equal(first.test.views["image"], arrays["test/image"])


def test_a_change_to_a_linked_file_is_seen():
    arrays = features()
    save(arrays | {"test/image": h5py.ExternalLink("images.h5", "x")})
    for sign in (1, -1):
        save({"x": sign * arrays["test/image"]}, "data/images.h5")
        found = open_dataset(OWN, None, ItemFilter()).test.views["image"]
        assert np.array_equal(found, sign * arrays["test/image"])


def test_it_gets_the_subset_the_checks_and_the_caveats():
    arrays = features()
    is_multi = arrays["test/labels"].sum(axis=1) > 1
    data = plain(arrays, "multi-label")
    assert np.array_equal(data.test.views["text"], arrays["test/text"][is_multi])
    assert shape_of(OWN, ItemFilter("multi-label")).test == is_multi.sum() < 50
    copied = plain(features(text=sample(size=150)[0][0]))
    assert "hold the same values" in copied.leaks[0].finding
    arrays["test/text"][3, 0] = np.nan
    with pytest.raises(InputError, match="NaN or infinity, first in item 4"):
        plain(arrays)


def test_views_are_in_order_and_names_in_any_case():
    arrays = features(video=noise(150, 3), audio=noise(150, 4), ids=np.arange(150.0)[:, None] + 7)
    arrays["label_names"] = list("abcde")
    expected = plain(arrays)
    assert list(expected.widths) == ["image", "text", "audio", "video"]
    assert expected.test.ids.tolist() == list(range(107, 157))
    assert expected.label_names == list("abcde")
    respelt = {n.upper() if "test" in n else n.title(): arrays[n] for n in reversed(arrays)}
    assert plain(respelt).fingerprint == expected.fingerprint


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (np.array([0, 1, 2]), ["cat", "ant", "bee"]),
        (np.array([[1.0], [2.0], [10.0]]), ["cat", "ant", "bee"]),
        (np.array([b"cat", b"ant", b"bee"]), ["bee", "cat", "ant"]),
    ],
)
def test_classes_get_their_own_names(classes, names):
    of_item = np.arange(150) % 3
    data = plain(features(labels=classes[of_item]) | {"label_names": names})
    found = [data.label_names[column] for column in data.test.labels.argmax(axis=1)]
    assert found == [["cat", "ant", "bee"][number] for number in of_item[100:]]


def test_pairs_without_labels_and_a_gallery():
    image = np.repeat(noise(30, 8), 5, axis=0)
    data = plain(features(labels=None, image=image))
    assert (data.label_names, len(data.test), len(data.test.side("image"))) == ([], 50, 10)
    arrays = features()
    arrays |= {n.replace("train", "gallery"): arrays[n] for n in arrays if "train" in n}
    assert plain(arrays).training_rows_of("gallery").tolist() == list(range(100))


def without(name, arrays):
    return {path: values for path, values in arrays.items() if not path.startswith(name)}


OTHER_LAYOUTS = {
    "val is none of": features() | {"val/image": noise(5, 12)},
    "no group train": {"image": noise(40, 3), "text": noise(40, 4), "labels": np.arange(40) % 2},
    "no array test/audio": features() | {"train/audio": noise(100, 3)},
    "no array train/image": features(image=None, images=noise(150, 3)),
    "test/label may be a view": features(labels=None, label=sample(size=150)[1]),
    "train/weights is not a matrix": features(weights=noise(150)),
    "number of items": {name: values.T for name, values in features().items()},
}
FAULTY_FILES = {
    "no group train": {},
    "no array test/labels": without("test/labels", features()),
    "differ only in letter case": features() | {"test/Image": noise(50, 12)},
    "number of features": features() | {"test/text": noise(50, 2)},
    "is empty, or is not an array": without("test/text", features()) | {"test/text/data": [1]},
    "one whole number or one name": features(ids=np.ones((150, 2), int)),
    "must hold 0/1": features(labels=noise(150, 3)),
    "a label of its own": features(labels=np.arange(150)),
    "2 names for 5 labels": features() | {"label_names": ["a", "b"]},
    "but no labels": features(labels=None) | {"label_names": ["a", "b"]},
}


@pytest.mark.parametrize(("cause", "arrays"), [*OTHER_LAYOUTS.items(), *FAULTY_FILES.items()])
def test_what_would_be_ignored_or_guessed_is_refused(cause, arrays):
    before = save(arrays).read_bytes()
    with pytest.raises(InputError, match=f"{cause}.*scsl inspect {OWN} "):
        open_dataset(OWN, VOC, ItemFilter(), force=True)
    assert OWN.read_bytes() == before


def test_matlabs_reversed_axes_are_not_taken_for_items():
    save({f"{s}/{view}": noise(8, 30) for s in ("train", "test") for view in ("image", "text")})
    with h5py.File(OWN, "r+") as file:
        file["train"].attrs["MATLAB_class"] = "struct"
    with pytest.raises(InputError, match="MATLAB wrote it"):
        open_dataset(OWN, None, ItemFilter())


def test_a_file_that_is_cut_or_not_hdf5_is_never_replaced(project):
    demo = parse_source({"kind": "demo"})
    os.truncate(save(features()), 9000)
    for source, cause in [(VOC, "is truncated"), (demo, "either could be meant")]:
        with pytest.raises(InputError, match=cause):
            open_dataset(OWN, source, ItemFilter(), force=True)
    with pytest.raises(InputError, match=r"scsl inspect f\.npz"):
        open_dataset(Path("f.npz"), demo, ItemFilter(), own_path=OWN, force=True)
    assert OWN.stat().st_size == 9000 and "x_test" in np.load("f.npz")


def test_a_named_file_leaves_its_folder_and_the_configs_dataset_alone(project):
    source = parse_source({"kind": "arrays", "all": block("train")})
    own = open_dataset(OWN, source, ItemFilter()).fingerprint
    data = open_dataset(save(features(), NAMED), None, ItemFilter(), own_path=OWN)
    assert (data.own_file, len(data.train)) == (str(NAMED), 100)
    assert list(NAMED.parent.iterdir()) == [NAMED] and load_dataset(OWN).fingerprint == own


def test_a_plain_file_serves_where_nothing_can_be_written_beside_it():
    save(features())
    Path("data/scsl-versions").touch()  # unlike permissions, this also stops root
    assert open_dataset(OWN, VOC, ItemFilter()).file.path.parent.samefile("scsl-versions/voc")


def test_a_plain_file_serves_on_a_drive_without_locks(monkeypatch):
    save(features())
    start = h5py.File.__init__

    def start_without_locks(self, name, *arguments, **options):
        if isinstance(name, Path) and options.get("locking") is not False:
            raise OSError(errno.ENOLCK, "Unable to open file (unable to lock file, errno = 37)")
        start(self, name, *arguments, **options)

    monkeypatch.setattr(h5py.File, "__init__", start_without_locks)
    assert open_dataset(OWN, VOC, ItemFilter()).test.views["text"][:].shape[0] == 50


def test_load_dataset_says_what_to_do_with_a_plain_file():
    with pytest.raises(ValueError, match=f"scsl inspect {OWN}"):
        load_dataset(save(features()))


def test_generated_data_takes_the_shape_of_a_plain_file(scsl):
    save(features(), "data/mine.h5")
    Path("mine.yaml").write_text("dataset: {path: data/mine.h5}")
    found = scsl.json("prepare -c mine --synthetic")["dataset"]
    assert [found[key] for key in ("train", "test", "labels", "generated")] == [100, 50, 5, True]


@pytest.mark.parametrize("arrays", [features(), features(labels=None), *OTHER_LAYOUTS.values()])
def test_inspect_writes_a_config_that_trains_whatever_the_layout(scsl, arrays):
    before = save(arrays).read_bytes()
    scsl(f"inspect {OWN} --write voc.yaml")
    assert len(scsl.rows("train -c voc.yaml --no-tune")) == 1
    assert OWN.read_bytes() == before


@pytest.mark.parametrize("file", ["data/mine.h5", "data/mine.npz", "a b: {1}.hdf5", "mine"])
def test_inspect_reads_a_plain_file_of_any_name_as_the_path_does(scsl, file):
    arrays = features(audio=noise(150, 4), ids=np.arange(150)[:, None] + 7)
    arrays = {name.title(): values for name, values in arrays.items()}
    save(arrays | {"Label_Names": list("abcde")}, file)
    save({}, "data/mine.prepared.h5")
    printed = scsl.json("inspect", [file])["config"]
    Path("printed.yaml").write_text(yaml.safe_dump(printed, sort_keys=False))
    scsl("inspect", [file], "--write mine.yaml")
    for config in ("printed.yaml", "mine.yaml"):
        path = scsl.json("prepare -c", config)["dataset"]["path"]
        assert (
            load_dataset(path).fingerprint
            == open_dataset(Path(file), None, ItemFilter()).fingerprint
        )


def test_inspect_chooses_a_method_that_runs_on_a_prepared_dataset(scsl):
    scsl("inspect", [save(features(labels=None))], "--write pairs.yaml")
    scsl("prepare -c pairs")
    scsl("inspect data/pairs.h5 --write again.yaml")
    assert list(scsl.rows("train -c again --no-tune")) == ["cca"]


@pytest.fixture
def mine(project):
    """The source of a dataset that has been prepared at NAMED."""
    source = parse_source({"kind": "arrays", "train": block("train"), "test": block("test")})
    assert open_dataset(NAMED, source, ItemFilter(), own_path=OWN).own_file is None
    return source


def spoil(project):
    np.savez("f.npz", **project | {"x_test": -project["x_test"]})


@pytest.mark.parametrize(("source", "own_path"), [(VOC, OWN), (None, OWN), (None, None)])
def test_a_prepared_dataset_follows_its_own_recipe(project, mine, caplog, source, own_path):
    def images():
        data = open_dataset(NAMED, source, ItemFilter(), own_path=own_path)
        assert data.own_file == (own_path and str(NAMED))
        return data.test.views["image"][:]

    caplog.clear()
    assert np.array_equal(images(), project["x_test"]) and not caplog.messages
    spoil(project)
    assert np.array_equal(images(), -project["x_test"])
    Path("f.npz").unlink()
    assert np.array_equal(images(), -project["x_test"]) and "as it is" in caplog.messages[-1]
    assert not OWN.exists()


def test_one_that_is_copied_to_the_configs_path_stands_in_and_does_not_go_stale(project, mine):
    OWN.parent.mkdir()
    shutil.copy(NAMED, OWN)
    spoil(project)
    data = open_dataset(OWN, VOC, ItemFilter())
    assert data.own_file == str(OWN)
    assert np.array_equal(data.test.views["image"], -project["x_test"])
    with pytest.raises(InputError, match="data/voc2007 lacks"):
        open_dataset(OWN, VOC, ItemFilter(), source_is_set=True)


@pytest.mark.parametrize("force", [False, True])
def test_a_named_dataset_is_never_replaced_by_other_data(project, mine, force):
    expected = load_dataset(NAMED).fingerprint
    other = parse_source({"kind": "arrays", "all": block("train")})
    for source, is_set in [(other, False), (VOC, True)]:
        with pytest.raises(InputError, match="either could be meant"):
            open_dataset(
                NAMED, source, ItemFilter(), own_path=OWN, source_is_set=is_set, force=force
            )
    write_voc_lists(Path("data/voc2007"))
    assert open_dataset(NAMED, VOC, ItemFilter(), own_path=OWN, force=force).fingerprint == expected
    assert load_dataset(NAMED).fingerprint == expected


def test_a_named_dataset_of_the_configs_source_is_the_configs_dataset(project, mine):
    spoil(project)
    data = open_dataset(NAMED, mine, ItemFilter(), own_path=OWN, source_is_set=True)
    assert data.own_file is None and NAMED.samefile(data.file.path)
    assert np.array_equal(data.test.views["image"], -project["x_test"])


def test_a_recipes_files_are_sought_where_it_was_built(project, mine, folder, monkeypatch):
    spoil(project)
    Path("other").mkdir()
    monkeypatch.chdir("other")
    np.savez("f.npz", **project | {"x_test": 0 * project["x_test"]})
    data = open_dataset(".." / NAMED, None, ItemFilter(), own_path=OWN)
    assert np.array_equal(data.test.views["image"], -project["x_test"])
    assert Path.cwd() == folder / "other"


def test_a_dataset_from_elsewhere_is_not_rebuilt_from_a_namesake(project, mine, monkeypatch):
    Path("other").mkdir()
    monkeypatch.chdir("other")
    path = Path(shutil.copy(".." / NAMED, "copy.h5"))
    spoil(project)
    with pytest.raises(InputError, match=r"other contents than f\.npz"):
        open_dataset(path, None, ItemFilter(), own_path=OWN)
    data = open_dataset(path, None, ItemFilter(), own_path=OWN, force=True)
    assert np.array_equal(data.test.views["image"], -project["x_test"])


def test_a_dataset_in_a_read_only_folder_is_rebuilt_elsewhere(project, mine, monkeypatch):
    before, access = NAMED.read_bytes(), os.access
    is_read_only = lambda path, mode: mode == os.W_OK and "theirs" in str(path)  # noqa: E731
    monkeypatch.setattr(os, "access", lambda *asked: access(*asked) and not is_read_only(*asked))
    spoil(project)
    data = open_dataset(NAMED, VOC, ItemFilter(), own_path=OWN)
    assert np.array_equal(data.test.views["image"], -project["x_test"])
    assert NAMED.read_bytes() == before and not OWN.exists()
