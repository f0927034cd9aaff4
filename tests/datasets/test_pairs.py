from itertools import product

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from scsl_cli.common.arrays import sparse_matrix, take
from scsl_cli.common.errors import InputError
from scsl_cli.datasets import dataset, pairing
from scsl_cli.datasets.collection import ItemFilter
from scsl_cli.datasets.dataset import Shape
from scsl_cli.datasets.duplicates import row_keys
from scsl_cli.datasets.preparing import open_dataset
from scsl_cli.datasets.sources.synthetic import SyntheticSource
from scsl_cli.datasets.split import select_rows
from tests.support.sources import build, captioned, labelled, part

pytestmark = pytest.mark.usefixtures("folder")


def test_methods_see_each_pair_and_rankings_see_each_row_once():
    block = captioned()
    data = build(train=captioned(seed=1), test=block)
    test = data.test
    assert test.labels.shape == (90, 0) and data.label_names == []
    assert np.array_equal(test.views["image"][:][:, 0], test.views["text"][:][:, 0])
    for view in ("image", "text"):
        side = test.side(view)
        assert np.array_equal(side.views[view], block[view])
        assert np.array_equal(side.ids, block["ids"][view])
    same_item = test.side("image").items[:, None] == test.side("text").items
    assert np.array_equal(same_item, block["ids"]["image"][:, None] == block["ids"]["text"])
    assert not np.isin(test.items, data.train.items).any()
    with h5py.File(data.path) as file:
        assert file["test/views/image"].shape == (30, 8)


def test_the_sides_of_selected_pairs():
    test = build(test=captioned()).test
    chosen = select_rows(test, np.array([80, 3, 4, 5, 81]))
    assert chosen.side("image").views["image"][:][:, 0].tolist() == [1, 26, 27]
    assert sorted(chosen.side("text").views["text"][:][:, 0]) == [1, 1, 1, 26, 27]


@given(st.lists(st.tuples(*[st.integers(1, 3)] * 3), min_size=1, max_size=4), st.integers(0, 99))
def test_ids_pair_every_combination_of_an_items_rows(counts, seed):
    random = np.random.default_rng(seed)
    ids = {
        view: random.permutation(np.repeat(np.arange(len(counts)), column))
        for view, column in zip("abc", np.transpose(counts), strict=True)
    }
    paired = pairing.pair_by_ids({v: random.normal(size=(len(ids[v]), 2)) for v in ids}, ids, False)
    every = product(*(range(len(ids[view])) for view in "abc"))
    expected = [(a, b, c) for a, b, c in every if ids["a"][a] == ids["b"][b] == ids["c"][c]]
    assert sorted(zip(*paired.view_rows.values(), strict=True)) == expected
    assert np.array_equal(paired.ids, ids["b"][paired.view_rows["b"]])


@pytest.mark.parametrize("naming", ["none", "one array", "by view"])
def test_an_image_repeated_for_its_captions_is_ranked_once(naming):
    random = np.random.default_rng(0)
    images, names = random.normal(size=(20, 8)), np.arange(20).repeat(5)
    ids = {"none": None, "one array": names, "by view": {"image": names, "text": names}}[naming]
    test = build(
        test={"image": images[names], "text": random.normal(size=(100, 6)), "ids": ids}
    ).test
    assert len(test) == len(test.side("text")) == 100
    assert np.array_equal(test.side("image").views["image"], images)
    assert np.array_equal(test.items, names)


def test_labels_follow_their_ids_and_subsets_apply():
    block, labels = captioned(), np.eye(3, dtype=np.uint8)[np.arange(30) % 3]
    labels[::3, 1] = 1
    backwards = {
        "labels": labels[::-1],
        "ids": block["ids"] | {"labels": block["ids"]["image"][::-1]},
    }
    for given_labels in ({"labels": labels}, backwards):
        side = build(test=block | given_labels, subset="multi-label").test.side("text")
        numbers = side.views["text"][:][:, 0].astype(int)
        assert len(side) == 30 and np.array_equal(side.labels, labels[numbers])


def test_an_image_has_the_labels_of_all_its_captions():
    block = captioned()
    labels = np.eye(90, dtype=np.uint8)
    side = build(test=block | {"labels": labels}).test.side("image")
    assert np.array_equal(side.labels, block["ids"]["image"][:, None] == block["ids"]["text"])


def test_bad_ids_are_refused(monkeypatch):
    block = captioned()
    stray = np.where(block["ids"]["text"] == "0-7.jpg", "other.jpg", block["ids"]["text"])
    with pytest.raises(InputError, match=r"ids\.image lacks 1 .* other\.jpg"):
        build(test=block | {"ids": block["ids"] | {"text": stray}})
    with pytest.raises(InputError, match="needs labels"):
        build(test=block, subset="single-label")
    monkeypatch.setattr(pairing, "MOST_PAIRS", 89)
    with pytest.raises(InputError, match="90 pairs"):
        build(test=block)


def test_a_dataset_for_testing_only():
    data = build(all=captioned(), split={"test": "all"})
    assert (len(data.train), len(data.test), data.widths) == (0, 90, {"image": 8, "text": 6})
    assert data.train.views["text"][:].shape == (0, 6)
    assert data.handle.open().fingerprint == data.fingerprint


def test_the_fingerprint_covers_which_rows_are_paired():
    block = captioned(captions=2)
    names = block["ids"]["text"]
    other = block | {"ids": block["ids"] | {"text": np.roll(names, 1)}}
    assert build(test=block).fingerprint != build(test=other).fingerprint


def test_colliding_row_numbers_become_distinct_ids():
    block = labelled()
    data = build(
        train=part(block, slice(60, 100)),
        test=part(block, slice(100, 120)),
        gallery=part(block, slice(100)),
    )
    train, test, gallery = (data.distinct_ids(name) for name in data.splits)
    assert (train[0], test[0], gallery[0]) == ("train-0", "test-0", "gallery-0")
    assert np.array_equal(gallery[60:], train) and len({*train, *test, *gallery}) == 120
    assert not np.isin(data.test.items, data.gallery.items).any()


def test_ids_that_name_items_are_kept_and_captions_are_numbered():
    data = build(train=captioned(seed=1), test=captioned())
    assert np.array_equal(data.distinct_ids("test"), data.test.ids)
    assert data.distinct_ids("test", "image")[2] == "0-2.jpg"
    expected = {f"0-{image}.jpg#{caption}" for image in range(30) for caption in range(3)}
    assert set(data.distinct_ids("test", "text")) == expected


def test_an_item_has_one_number_in_the_queries_and_the_gallery():
    block = labelled() | {"ids": np.arange(120) + 1000}
    data = build(test=part(block, slice(50, 70)), gallery=part(block, slice(None, None, -1)))
    assert np.array_equal(
        data.test.items[:, None] == data.gallery.items, data.test.ids[:, None] == data.gallery.ids
    )


def test_scattered_rows_come_from_disk_as_from_memory():
    block = labelled(size=3000) | {"image": np.random.default_rng(0).normal(size=(3000, 300))}
    stored = build(test=block).test.views["image"]
    for rows in ([2900, 5, 2, 9, 5], np.arange(2999, 0, -2)):
        assert np.array_equal(take(stored, np.array(rows)), block["image"][rows])


def test_a_sparse_view_is_stored_sparse_and_known_by_its_values(monkeypatch):
    words = sparse.random_array((120, 5000), density=0.004, format="csr", rng=0)
    dense = build(all=labelled() | {"text": words.toarray()}, path="dense.h5")
    data = build(all=labelled() | {"text": words})
    assert data.path.stat().st_size < 100_000
    assert np.array_equal(data.test.views["text"][3:9], words[data.test.ids[3:9]].toarray())
    assert (sparse_matrix(data.train.views["text"]) != words[data.train.ids]).nnz == 0
    assert np.array_equal(row_keys(data.test.views["text"]), row_keys(dense.test.views["text"]))
    assert data.fingerprint == dense.fingerprint

    monkeypatch.setattr(dataset, "MOST_HASHED_DENSE", 0)
    moved = words[:, np.roll(np.arange(5000), 1)]
    found = [
        build(all=labelled() | {"text": text}).fingerprint for text in (words, 2 * words, moved)
    ]
    assert len(set(found)) == 3
    assert build(all=labelled() | {"text": words.tocsc()}).fingerprint == found[0]


def test_nan_in_a_sparse_view_names_its_item():
    words = sparse.lil_array((120, 50))
    words[3, 1], words[17, 4] = 1, np.nan
    with pytest.raises(InputError, match="first in item 18"):
        build(test=labelled() | {"text": words})


@pytest.mark.parametrize(
    "keys", [{"gallery": 90}, {"gallery": 30}, {"labels": 0, "captions": 5}, {"train": 0}]
)
def test_generated_data_has_the_shape_that_was_asked_for(folder, keys):
    shape = Shape(**{"train": 40, "test": 25} | keys)
    data = open_dataset(
        folder / "g.h5", SyntheticSource(kind="synthetic", **dict(shape)), ItemFilter()
    )
    assert dict(data.shape) == dict(shape)
    assert (data.training_rows_of("gallery") is not None) == (shape.gallery == 90)
    assert data.provenance["caveats"] == []


@pytest.mark.parametrize(
    "keys",
    [
        {"train": 10**12},
        {"train": 10**6, "captions": 50},
        {"train": 10**6, "labels": 5000},
        {"views": {"a": 2, "b": 10**9}},
    ],
)
def test_shapes_past_the_limits_are_refused(keys):
    with pytest.raises(ValueError, match=r"limit|less than"):
        Shape(**keys)
