from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.collection import ItemFilter, RandomSplit, no_labels
from scsl_cli.datasets.drawing import drawn_share, folds
from scsl_cli.datasets.preparing import open_dataset
from scsl_cli.datasets.sources.registry import parse_source
from tests.support.publishers import write_image, write_lines
from tests.support.sources import build, captioned, labelled, part

pytestmark = pytest.mark.usefixtures("folder")


def images(split):
    return {row.tobytes() for row in split.views["image"][:]}


def sizes(data):
    return {name: len(split) for name, split in data.splits.items()}


def repeated_images(count=40):
    block = part(labelled(count), np.arange(count).repeat(5))
    return block | {"text": np.random.default_rng(1).normal(size=(5 * count, 9))}


def test_ordinary_rows_are_drawn_by_plain_permutations():
    block = labelled()
    data = build(all=block, split={"test": 0.25, "seed": 3})
    assert data.test.ids.tolist() == sorted(np.random.default_rng(3).permutation(120)[:30])
    pooled = np.concatenate([data.train.ids, data.test.ids])
    redrawn = np.sort(np.random.default_rng(7).permutation(120)[:90])
    assert np.array_equal(data.resplit(7).train.views["text"], block["text"][pooled[redrawn]])
    expected = [held for _, held in KFold(4, shuffle=True, random_state=2).split(range(90))]
    assert all(map(np.array_equal, folds(data.train, 4, 2), expected))


@given(st.lists(st.integers(0, 11), min_size=12), st.integers(0, 99))
def test_a_draw_divides_whole_groups(groups, seed):
    groups = np.array([*groups, *range(12)])
    rule = RandomSplit(test=3, gallery="rest", train=4, seed=seed)
    rows = rule.apply(np.arange(len(groups)), no_labels(len(groups)), groups)
    drawn = {name: set(groups[rows[name]]) for name in rows}
    assert [len(drawn[name]) for name in ("test", "gallery", "train")] == [3, 9, 4]
    assert drawn["train"] < drawn["gallery"] and not drawn["test"] & drawn["gallery"]
    assert all(len(rows[name]) == np.isin(groups, list(drawn[name])).sum() for name in rows)


@pytest.mark.parametrize("train", [30, None])
def test_queries_database_and_training_rows_are_redrawn_in_their_sizes(train):
    first = build(all=labelled(), split={"test": 20, "gallery": "rest", "train": train})
    again = first.resplit(1)
    for data in (first, again, again.handle.open()):
        assert sizes(data) == {"train": train or 100, "test": 20, "gallery": 100}
        assert images(data.train) <= images(data.gallery)
        assert len(images(data.test) | images(data.gallery)) == 120
        rows = data.training_rows_of("gallery")
        assert np.array_equal(data.gallery.ids[rows >= 0], data.train.ids[rows[rows >= 0]])
        assert sorted(rows[rows >= 0]) == list(range(train or 100))
        assert data.training_rows_of("test") is None
    assert images(again.test) != images(first.test)
    assert images(replace(first.handle, split_seed=1).open().test) == images(again.test)


def test_a_given_gallery_holds_training_rows_of_equal_features_and_labels():
    block, chosen = labelled(), np.array([70, 3, 41, 12, 99, 56])
    block["image"] = block["image"].astype(np.float32)
    train = part(block, chosen) | {"image": block["image"][chosen].astype(float)}
    data = build(train=train, test=part(block, slice(100, 120)), gallery=part(block, slice(100)))
    expected = np.full(100, -1)
    expected[chosen] = range(6)
    assert np.array_equal(data.training_rows_of("gallery"), expected)
    again = data.resplit(1)
    assert sizes(again) == sizes(data) and not images(again.test) & images(again.gallery)
    assert np.count_nonzero(again.training_rows_of("gallery") >= 0) == 6


def test_a_gallery_apart_from_training_stays_apart():
    block = labelled()
    parts = {"train": slice(50), "test": slice(50, 70), "gallery": slice(70, 120)}
    data = build(**{name: part(block, rows) for name, rows in parts.items()}).resplit(1)
    assert sizes(data) == {"train": 50, "test": 20, "gallery": 50}
    assert len(set.union(*map(images, data.splits.values()))) == 120
    assert data.training_rows_of("gallery") is None


@pytest.mark.parametrize(
    ("gallery", "cause"), [(slice(120), "holds test items"), (slice(25, 100), "only some")]
)
def test_galleries_with_no_rule_to_redraw_are_refused(gallery, cause):
    block = labelled()
    parts = {"train": slice(50), "test": slice(100, 120), "gallery": gallery}
    with pytest.raises(InputError, match=cause):
        build(**{name: part(block, rows) for name, rows in parts.items()}).resplit(1)


@pytest.mark.parametrize("keys", [{}, {"gallery": "rest", "test": 20}])
def test_a_redraw_keeps_the_number_for_each_class(keys):
    first = build(all=labelled(), split={"train_per_class": 7, **keys})
    again = first.resplit(1)
    assert again.train.labels.sum(axis=0).tolist() == [7] * 4
    assert sizes(again) == sizes(first) and images(again.train) != images(first.train)


@pytest.mark.parametrize("kind", ["repeated rows", "repeated ids", "ids by view"])
def test_no_draw_parts_an_item(kind):
    block = {
        "repeated rows": repeated_images(),
        "repeated ids": labelled(200) | {"ids": np.arange(200) % 40},
        "ids by view": captioned(40, 5),
    }[kind]

    def names(split):
        return split.views["image"][:][:, 1] if kind == "repeated rows" else split.ids

    first = build(all=block, split={"test": 10})
    for data in (first, first.resplit(1)):
        assert sizes(data) == {"train": 150, "test": 50}
        assert not np.isin(names(data.test), names(data.train)).any()
        for rows in (*folds(data.train, 3, 0), drawn_share(data.train, 1 / 3, 0)):
            assert (len(rows), len(set(names(data.train)[rows]))) == (50, 10)
    assert len(first.resplit(1).test.side("image")) == (10 if kind == "ids by view" else 50)


@pytest.mark.parametrize("kind", ["in either view", "sparse"])
def test_copies_stay_on_one_side_whichever_views_show_them(kind):
    block, random, rows = labelled(200), np.random.default_rng(0), np.arange(200)
    if kind == "sparse":
        block |= {view: random.random((200, 400)) < 0.04 for view in ("image", "text")}
        block = part(block, rows // 2 * 2)
    else:
        block["image"][1:120:2], block["text"][121::2] = (
            block["image"][:120:2],
            block["text"][120::2],
        )
    first = build(all=block)
    for data in (first, first.resplit(1)):
        assert not np.isin(data.test.ids // 2, data.train.ids // 2).any()
        for held in folds(data.train, 3, 0):
            assert 2 * len(set(data.train.ids[held] // 2)) == len(held)


@pytest.mark.parametrize(
    ("classes", "in_training", "in_test"),
    [
        (4, [0, 1], [2, 3]),
        (4, [0, 1, 2], [0, 1, 2, 3]),
        (4, [0, 1, 2, 3], [0, 1]),
        (60, None, None),
    ],
)
def test_splits_with_classes_of_their_own_are_not_pooled(classes, in_training, in_test):
    blocks = {"train": labelled(classes=classes), "test": labelled(seed=1, classes=classes)}
    kept = {"train": in_training or range(30), "test": in_test or range(30, 60)}
    data = build(**{s: part(b, b["labels"][:, kept[s]].any(axis=1)) for s, b in blocks.items()})
    with pytest.raises(InputError, match="vary: split would pool splits that do not share"):
        data.resplit(1)


def test_a_rare_label_that_one_split_lacks_does_not_stop_a_redraw():
    block = labelled()
    block["labels"] = np.c_[block["labels"], np.arange(120) >= 118].astype(np.uint8)
    data = build(train=part(block, slice(80)), test=part(block, slice(80, None)))
    assert sizes(data.resplit(1)) == {"train": 80, "test": 40}


def test_a_redraw_mends_a_given_split_that_shares_items():
    block = repeated_images()
    is_test = np.arange(200) % 5 == 0
    data = build(train=part(block, ~is_test), test=part(block, is_test)).resplit(1)
    assert sizes(data) == {"train": 160, "test": 40}
    assert not images(data.train) & images(data.test)


@pytest.mark.parametrize("kind", ["tags", "tag ranks", "zeros", "class vectors", "placeholder"])
def test_equal_rows_that_are_no_item_are_drawn_one_by_one(kind):
    block, random = labelled(), np.random.default_rng(0)
    tags = np.eye(30)[random.integers(30, size=120)]
    block["text"] = {
        "tags": tags,
        "tag ranks": tags + 0.63 * np.roll(tags, 1, axis=1),
        "zeros": block["text"] * (np.arange(120) % 3 > 0)[:, None],
        "class vectors": block["labels"] @ random.normal(size=(4, 9)),
        "placeholder": np.where((np.arange(120) % 2)[:, None], block["text"], block["text"][0]),
    }[kind]
    assert np.array_equal(build(test=block).test.groups, range(120))
    assert np.array_equal(build(all=block).test.ids, build(all=labelled()).test.ids)


def test_a_redraw_fits_the_vocabulary_on_its_own_training_texts(folder, mean_colours):
    for number in range(12):
        write_image(f"{number}.png", 15 * number)
    rows = [f"{number}.png,common word{number},{number % 2}" for number in range(12)]
    write_lines("items.csv", ["image,caption,label", *rows])
    source = parse_source({"kind": "files", "csv": "items.csv", "text": "tfidf"})
    data = open_dataset(folder / "d.h5", source, ItemFilter()).resplit(1)
    vocabulary = data.provenance["encoders"]["text"]["vocabulary"]
    assert set(vocabulary) == {"common", *(f"word{name}" for name in data.train.ids)}
    assert np.array_equal(data.test.views["text"], np.eye(7)[[0] * 6])
    assert np.count_nonzero(data.train.views["text"][:]) == 12


def test_relative_tag_ranks_cannot_be_redrawn():
    data = build(all=labelled())
    source = parse_source({"kind": "voc2007"}).model_dump(mode="json", exclude_defaults=True)
    with pytest.raises(InputError, match=r"text\.ranks to absolute"):
        replace(data, provenance={"recipe": {"source": source}}).resplit(1)


@pytest.mark.parametrize(
    "split",
    [
        {"test": 2.5},
        {"test": "nan"},
        {"train": 0},
        {"test": 20, "train": 101},
        {"test": 120},
        {"test": "all", "gallery": "rest"},
        {"train": 5, "train_per_class": 5},
    ],
)
def test_impossible_splits_are_refused(split):
    with pytest.raises(ValueError, match=r"test|train"):
        build(all=labelled(), split=split)
