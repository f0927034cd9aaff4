"""Hashing layouts and pairs without labels: from the arrays' names to a dataset and back."""

from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

from scsl_cli.common.errors import InputError
from scsl_cli.datasets import export
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.export import export_splits
from scsl_cli.datasets.inspecting import survey
from tests.support.samples import sample

pytestmark = pytest.mark.usefixtures("folder")
(IMAGE, TEXT), LABELS = sample(size=40)
TEST, GALLERY, TRAIN = np.arange(10), np.arange(10, 40), np.arange(12, 32, 2)
IMAGE_IDS = np.array([f"p{row}.jpg" for row in range(20)])
ITEM_OF_TEXT = np.random.default_rng(0).permutation(40) // 2


def named(names, rows):
    return dict(zip(names.split(), (IMAGE[rows], TEXT[rows], LABELS[rows]), strict=True))


def block(rows):
    return {"views": {"image": IMAGE[rows], "text": TEXT[rows]}, "labels": LABELS[rows]}


def guessed(file):
    return survey(Path(file))[1]


def assert_holds(split, rows):
    assert np.array_equal(split.views["image"], IMAGE[rows])
    assert np.array_equal(split.views["text"], TEXT[rows])
    assert np.array_equal(split.labels, LABELS[rows])


@pytest.mark.parametrize(
    ("arrays", "train"),
    [
        (named("I_tr T_tr L_tr", TRAIN) | named("I_db T_db L_db", GALLERY), TRAIN),
        (named("I_tr T_tr L_tr", GALLERY) | {"sampleInds": TRAIN[::-1] - 9.0}, TRAIN),
        (named("I_db T_db L_db", GALLERY), GALLERY),
        (named("I_tr T_tr L_tr", TRAIN) | named("I_re T_re L_re", GALLERY), TRAIN),
    ],
    ids=["toolbox", "seph", "no training block", "retrieval set"],
)
def test_hashing_layouts_run_as_guessed(build, arrays, train):
    io.savemat("f.mat", arrays | named("I_te T_te L_te", TEST))
    dataset = build(**guessed("f.mat"))
    for split, rows in {"train": train, "test": TEST, "gallery": GALLERY}.items():
        assert_holds(dataset.splits[split], rows)
    assert (GALLERY[dataset.training_rows_of("gallery") >= 0] == train).all()


@pytest.mark.parametrize(
    ("test", "gallery"),
    [
        ("q_img q_txt q_l", "r_img r_txt r_l"),
        ("Xtest Ytest Ltest", "Xdatabase Ydatabase Ldatabase"),
        ("Ite Tte Cte", "Idb Tdb Cdb"),
    ],
)
def test_short_and_joined_marks_of_splits(build, test, gallery):
    io.savemat("f.mat", named(test, TEST) | named(gallery, GALLERY))
    dataset = build(**guessed("f.mat"))
    assert_holds(dataset.test, TEST)
    assert_holds(dataset.gallery, GALLERY)


@pytest.mark.parametrize("names", ["I_{0} T_{0} L_{0}", "img txt label"])
def test_a_file_for_each_split(build, names):
    io.savemat("mir_train.mat", named(names.format("tr"), TRAIN))
    alone = guessed("mir_train.mat")["all"]
    assert list(alone["views"]) == ["image", "text"] and "labels" in alone
    io.savemat("mir_query.mat", named(names.format("te"), TEST))
    io.savemat("mir_database.mat", named(names.format("db"), GALLERY))
    io.savemat("nus_query.mat", named(names.format("te"), TRAIN))
    dataset = build(**guessed("mir_train.mat"))
    for split, rows in {"train": TRAIN, "test": TEST, "gallery": GALLERY}.items():
        assert_holds(dataset.splits[split], rows)


def test_values_tell_labels_from_views():
    np.savez("two.npz", X=IMAGE, Y=TEXT)
    assert list(guessed("two.npz")["all"]["views"]) == ["X", "Y"]
    np.savez("f.npz", a=IMAGE, vit_l=TEXT, annotations=LABELS)
    found = guessed("f.npz")["all"]
    assert (list(found["views"]), found["labels"]) == (["a", "vit_l"], "f.npz:annotations")


def test_what_inspect_leaves_out_is_named_and_the_rest_runs(build, caplog):
    arrays = named("I_tr T_tr L_val", TRAIN) | named("I_te T_te L_te", TEST)
    io.savemat("f.mat", arrays)
    assert build(**guessed("f.mat")).label_names == []
    assert "train has no labels" in caplog.text and "leaves out: L_val, L_te" in caplog.text


def test_inspect_states_a_header_of_numbers():
    np.savetxt("f.csv", IMAGE[:, :3], delimiter=",", header="400,410,420", comments="")
    assert guessed("f.csv")["all"]["views"]["view1"] == {"file": "f.csv", "header": True}


def test_in_dlfhs_files_y_is_the_text(build):
    arrays = named("XTest YTest testL", TEST) | named("XDatabase YDatabase databaseL", GALLERY)
    io.savemat("f.mat", {"VTest": IMAGE[TEST, :3], "VDatabase": IMAGE[GALLERY, :3]} | arrays)
    dataset = build(**guessed("f.mat"))
    assert list(dataset.widths) == ["image", "text"]
    for split, rows in {"train": GALLERY, "test": TEST, "gallery": GALLERY}.items():
        assert_holds(dataset.splits[split], rows)


def test_dcmhs_three_files_are_found_together(build, caplog):
    for name, values in named("IAll YAll LAll", slice(None)).items():
        io.savemat(f"set-{name.lower()}.mat", {name: values})
    dataset = build(**guessed("set-yall.mat"))
    assert (len(dataset.test), len(dataset.gallery)) == (4, 36)
    assert_holds(dataset.gallery, dataset.gallery.ids)
    io.savemat("set-iall.mat", {"IAll": np.zeros((40, 3, 8, 8))})
    assert guessed("set-yall.mat")["all"]["views"]["image"] == "FILE:NAME"
    assert "holds pixels" in caplog.text


def test_a_table_of_two_views_runs_as_guessed(build):
    header = ["id", *(f"image{n}" for n in range(12)), *(f"text_{n}" for n in range(8)), "y"]
    table = np.c_[np.arange(40), IMAGE, TEXT, np.arange(40) % 4]
    np.savetxt("f.csv", table, delimiter=",", header=",".join(header))
    train = build(**guessed("f.csv")).train
    assert np.array_equal(train.views["text"], TEXT[train.ids])
    assert np.array_equal(train.labels.argmax(axis=1), train.ids % 4)


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ({"gallery_rows": [3, 4]}, "train.count_from"),
        ({"gallery_rows": [0, 4], "count_from": 1}, "rows are 1 to 30"),
        ({"gallery_rows": [0, 31]}, "rows are 0 to 29"),
        ({"gallery_rows": [0, 1, 1, 0]}, "repeats a row"),
    ],
)
def test_unclear_training_rows_are_refused(build, train, message):
    with pytest.raises(InputError, match=message):
        build(train=train, test=block(TEST), gallery=block(GALLERY))


def test_training_rows_count_the_gallery_before_unlabelled_items_go(build):
    gallery = block(GALLERY)
    gallery["labels"][1] = 0
    dataset = build(train={"gallery_rows": [0, 1, 5]}, test=block(TEST), gallery=gallery)
    assert_holds(dataset.train, GALLERY[[0, 5]])


def captioned(**more):
    ids = {"image": IMAGE_IDS, "text": IMAGE_IDS[ITEM_OF_TEXT]}
    return {"views": {"image": IMAGE[:20].T, "text": TEXT}, "ids": ids, **more}


def assert_pairs_are_right(split):
    for image, text, name in zip(*map(np.asarray, split.views.values()), split.ids, strict=True):
        (row,) = np.flatnonzero((text == TEXT).all(axis=1))
        assert name == IMAGE_IDS[ITEM_OF_TEXT[row]] and (image == IMAGE[ITEM_OF_TEXT[row]]).all()


def test_ids_by_view_pair_each_caption_with_its_image(build):
    dataset = build(all=captioned())
    assert dataset.label_names == [] and not set(dataset.train.ids) & set(dataset.test.ids)
    for split in (dataset.train, dataset.test):
        assert (len(split), len(split.side("image"))) == (20, 10)
        assert_pairs_are_right(split)


def test_labels_follow_the_view_that_has_as_many_rows(build):
    for labels in (LABELS[:20], LABELS[ITEM_OF_TEXT].T):
        test = build(test=captioned(labels=labels)).test
        items = [IMAGE_IDS.tolist().index(name) for name in test.ids]
        assert np.array_equal(test.labels, LABELS[items])


def test_views_of_one_width_are_not_turned_to_make_them_pair(build):
    with pytest.raises(InputError, match="give ids by view"):
        build(all={"views": {"image": IMAGE[:20, :8], "text": TEXT}})


def test_without_labels_the_blocks_widths_show_the_orientation(build):
    def wide(rows):
        return {"views": {"image": IMAGE[rows, :8], "text": TEXT[rows]}}

    assert len(build(train=wide(slice(5)), test=wide(slice(5, 9))).test) == 4
    with pytest.raises(InputError, match="items: rows or columns"):
        build(test=wide(slice(5)))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"all": captioned(ids={"image": IMAGE_IDS})}, "ids.text is missing"),
        ({"all": captioned(ids={"image": [1], "txet": [1]})}, "Did you mean text"),
        ({"train": block(TRAIN), "test": captioned()}, "test has no labels"),
        ({"train": {"gallery_rows": [0]}, "test": block(TEST)}, "needs a gallery"),
    ],
)
def test_a_layout_that_cannot_work_is_refused(build, source, message):
    with pytest.raises(ValueError, match=message):
        build(**source)


@pytest.mark.parametrize("file", ["out.npz", "out.mat"])
def test_an_export_of_pairs_has_each_row_once_and_loads_again(build, file):
    export_splits(build(all=captioned()), Path(file))
    entries, source = survey(Path(file))
    assert (entries["test_image"].shape, entries["test_text"].shape) == ((10, 12), (20, 8))
    assert_pairs_are_right(build(**source).test)


def test_exported_ids_tell_the_splits_items_apart(build):
    dataset = build(train=block(TRAIN), test=block(TEST))
    export_splits(dataset, Path("out.npz"))
    with np.load("out.npz") as saved:
        assert len({*saved["train_ids"], *saved["test_ids"]}) == 20
    assert dataset.test.ids.tolist() == dataset.train.ids.tolist() == list(range(10))


def test_a_mat_export_has_names_that_matlab_allows(build):
    views = {"labels": IMAGE, "bag of wörds": sparse.csr_array(TEXT), "v" * 70: IMAGE}
    dataset = build(all={"views": views, "labels": LABELS})
    export_splits(dataset, Path("out.mat"))
    saved, rows = io.loadmat("out.mat"), dataset.test.ids
    assert np.array_equal(saved["test_labels"], LABELS[rows])
    assert np.array_equal(saved["test_view_labels"], IMAGE[rows])
    assert np.array_equal(saved["test_bag_of_w_rds"].toarray(), TEXT[rows])
    assert max(map(len, saved)) == 63


def test_what_a_mat_file_cannot_hold_is_refused_first():
    dataset = Dataset(Path(), {}, [], {})
    with pytest.raises(InputError, match=r"2\.0 GiB, and the limit"):
        export.save_arrays({"x": np.broadcast_to(0.0, (2**14, 2**14))}, Path("out.mat"), dataset)
    with pytest.raises(InputError, match="two arrays as test_a_b"):
        export.save_arrays({"test_a-b": IMAGE, "test_a b": IMAGE}, Path("out.mat"), dataset)
    assert not list(Path().iterdir())
