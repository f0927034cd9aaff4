"""What is found in a dataset: leaks, which refuse a job, and caveats, which do not."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io, sparse

from scsl_cli.common.labels import Relevance
from scsl_cli.datasets.collection import ItemFilter
from scsl_cli.datasets.leaks import find_leaks, find_ranking_leaks
from scsl_cli.datasets.preparing import open_dataset
from scsl_cli.datasets.sources.registry import parse_source
from scsl_cli.datasets.split import Split
from tests.support.sources import build, labelled, part

pytestmark = pytest.mark.usefixtures("folder")

BLOCK = labelled(400)
CLASSES = BLOCK["labels"].argmax(axis=1)
RANDOM = np.random.default_rng(0)
TAGS = (RANDOM.random((400, 60)) < 0.05).astype(np.uint8)


def findings(split=None, **blocks):
    return build(split, **blocks).findings


def as_split(block, first_item=0):
    views = {view: block[view] for view in ("image", "text")}
    items = first_item + np.arange(len(block["labels"]))
    return Split(views, block["labels"], items, item_numbers=items)


def in_ranking(test, gallery, rule="any"):
    found = find_ranking_leaks(as_split(test), as_split(gallery), [*"abcde"], Relevance.parse(rule))
    return [leak.kind for leak in found]


@pytest.mark.parametrize("stored_as", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (np.arange(400), "row-numbers"),
        (np.arange(400) // 5, "row-numbers"),
        (np.arange(400) % 250, "row-numbers"),
        (np.linspace(1, 0, 400), "row-numbers"),
        (RANDOM.permutation(400) + 5000, "row-numbers"),
        (CLASSES, "labels-in-view"),
        (np.array([0.3, -2, 7, 1])[CLASSES] + RANDOM.normal(0, 0.01, 400), "labels-in-view"),
        (1 - 2.0 * BLOCK["labels"][:, 2], "labels-in-view"),
    ],
)
def test_a_column_that_is_no_feature_is_named(column, kind, stored_as):
    text = stored_as(np.insert(BLOCK["text"], 4, column, axis=1))
    (leak,) = build(all=BLOCK | {"text": text}).leaks
    assert leak.kind == kind and "view text, column 5 " in leak.finding


def test_a_tag_may_equal_a_label_but_tags_may_not_hold_them_all():
    assert findings(all=BLOCK | {"text": np.c_[TAGS, BLOCK["labels"][:, :2]]}) == []
    (leak,) = build(all=BLOCK | {"text": np.c_[TAGS, BLOCK["labels"]]}).leaks
    assert leak.kind == "labels-in-view" and "columns 61, 62, 63 and 1 more" in leak.finding


def test_features_may_part_the_classes_but_not_be_the_class():
    far_apart = RANDOM.normal(BLOCK["labels"] @ RANDOM.normal(size=(4, 9)), 0.02)
    assert findings(all=BLOCK | {"text": far_apart}) == []
    (finding,) = findings(all=BLOCK | {"text": np.c_[far_apart, CLASSES]})
    assert "column 10 (counting from 1) gives away" in finding


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({"text": np.ones((400, 3))}, "constant-view"),
        ({"text": BLOCK["image"]}, "copied-view"),
        ({"text": BLOCK["labels"] @ RANDOM.normal(size=(4, 9))}, "labels-in-view"),
    ],
)
def test_views_that_make_scores_meaningless(changes, kind):
    block = BLOCK | changes
    (leak,) = build(train=part(block, slice(300)), test=part(block, slice(300, 400))).leaks
    assert leak.kind == kind


def test_a_label_of_every_item_matters_only_where_it_makes_all_relevant():
    block = BLOCK | {"labels": np.insert(BLOCK["labels"], 0, 1, axis=1)}
    assert in_ranking(block, block) == in_ranking(block, block, {"shared": 1}) == ["common-label"]
    assert in_ranking(block, block, "exact") == []


def test_repeated_test_rows_matter_only_where_a_query_has_one_partner():
    block = BLOCK | {"image": BLOCK["image"][np.arange(400) // 4]}
    assert (in_ranking(block, block), in_ranking(block, block, "pair")) == ([], ["repeated-rows"])
    assert "repeats 100 different rows" in build(test=block).caveats[0]


def test_classes_that_count_from_0_and_from_1_are_not_a_class_that_the_gallery_lacks():
    from_0, from_1 = (BLOCK | {"labels": np.eye(5, dtype="u1")[CLASSES + n]} for n in (0, 1))
    assert in_ranking(from_0, from_1) == ["unmatched-labels"]
    assert in_ranking(from_0, part(from_0, CLASSES > 0)) == []


def test_test_items_that_were_trained_on():
    train, test = part(BLOCK, slice(300)), part(BLOCK, slice(280, 400))
    other_captions = test | {"text": RANDOM.normal(size=(120, 9))}
    for shared in (test, other_captions):
        (finding,) = findings(train=train, test=shared)
        assert finding.startswith("20 of 120 test rows repeat a training item")
    named = {"train": np.arange(300), "test": np.arange(299, 400)}
    (finding,) = findings(**{s: part(BLOCK, rows) | {"ids": rows} for s, rows in named.items()})
    assert finding.startswith("1 of 101")


def test_different_images_may_have_one_caption_but_an_image_is_one_item():
    stock = np.where(np.arange(400) % 10, np.arange(400), np.arange(400) % 70)
    for view, count in (("text", 0), ("image", 1)):
        block = BLOCK | {view: BLOCK[view][stock]}
        assert (
            len(findings(train=part(block, slice(300)), test=part(block, slice(300, 400)))) == count
        )
    captioned = BLOCK | {"image": BLOCK["image"][np.arange(400) // 5], "text": BLOCK["text"][stock]}
    assert len(set(as_split(captioned).groups)) == 80
    by_caption = BLOCK | {"text": BLOCK["text"][np.arange(400) % 100]}
    assert findings(train=part(by_caption, slice(300)), test=part(by_caption, slice(300, 400)))


def test_sparse_copies_are_found_though_the_training_rows_repeat_too():
    words = {view: RANDOM.random((400, 400)) < 0.04 for view in ("image", "text")}
    train, test = (part(BLOCK | words, rows) for rows in (np.arange(300) % 200, slice(150, 250)))
    (finding,) = findings(train=train, test=test)
    assert finding.startswith("50 of 100 test rows repeat")


@pytest.mark.parametrize(
    ("size", "is_drawn", "allowed"), [(40, False, 3), (300, False, 6), (300, True, 13)]
)
def test_a_few_copies_are_taken_for_chance(size, is_drawn, allowed):
    def leaks(copies):
        train, test = part(BLOCK, slice(100)), part(BLOCK, np.arange(size) + 100 - copies)
        return find_leaks({"train": as_split(train), "test": as_split(test, 100)}, is_drawn)

    assert not leaks(allowed) and leaks(allowed + 1)


def test_caveats_beside_right_figures():
    halved = build(test=BLOCK | {"text": BLOCK["text"] * (np.arange(400) % 2)[:, None]})
    assert halved.findings == ["View text is all zeros in 50% of test rows, which are kept."]
    unseen = build(train=part(BLOCK, CLASSES < 2), test=part(BLOCK, CLASSES >= 2))
    assert unseen.findings == ["200 of 200 test rows have only labels that no train item has."]
    assert not halved.leaks and not unseen.leaks


def test_sound_data_has_none():
    by_class = part(BLOCK, np.argsort(CLASSES))
    by_class["text"] = np.column_stack([by_class["text"], np.zeros(400), RANDOM.poisson(300, 400)])
    assert findings(all=by_class) == []
    assert findings(train=part(BLOCK, slice(300)), test=part(BLOCK, slice(300, 400))) == []
    assert findings({"test": 50, "gallery": "rest", "train": 200}, all=BLOCK) == []
    placeholders = np.where((np.arange(400) % 2)[:, None], BLOCK["text"], BLOCK["text"][0])
    assert findings(all=BLOCK | {"text": placeholders}) == []
    tags = {view: np.eye(6)[RANDOM.integers(6, size=400)] for view in ("image", "text")}
    assert findings(all=BLOCK | tags) == []


@settings(max_examples=60)
@given(st.integers(8, 300), st.integers(2, 8), st.sampled_from([0.05, 1, 30]), st.integers(0, 99))
def test_counts_and_measurements_have_no_leak(size, classes, rate, seed):
    block = labelled(size, seed, classes)
    block["text"] = np.random.default_rng(seed).poisson(rate, (size, 20))
    train, test = part(block, slice(size // 2)), part(block, slice(size // 2, None))
    assert find_leaks({"train": as_split(train), "test": as_split(test, size)}, False) == []


def test_the_demo_has_none(folder):
    demo = open_dataset(folder / "d.h5", parse_source({"kind": "demo"}), ItemFilter())
    assert (demo.findings, demo.provenance["cites"]) == ([], ["alpaydin1998optical"])


def test_real_datasets_have_none(real_data, folder):
    wiki = parse_source({"kind": "wiki", "root": real_data / "wiki"})
    assert open_dataset(folder / "d.h5", wiki, ItemFilter()).findings == []
    for name in ("voc2007", "nus-wide-sample"):
        arrays = np.load(real_data / name / "features.npz")
        keys = {"image": "resnet50", "text": "tags", "labels": "labels"}
        blocks = {
            split: {view: arrays[f"{key}_{split}"] for view, key in keys.items()}
            for split in ("train", "test")
        }
        assert findings(**blocks) == []
    handwritten = io.loadmat(real_data / "mat-files/uci_all.mat")
    labels = np.eye(10, dtype=np.uint8)[handwritten["L_tr"].ravel().astype(int) % 10]
    views = {view: handwritten[f"{view}_tr"] for view in "ITP"}
    assert findings(all=views | {"labels": labels}) == []
