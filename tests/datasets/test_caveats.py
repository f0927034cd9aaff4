import numpy as np
import pytest
from scipy import io, sparse

from scsl_cli.datasets.preparing import open_dataset
from scsl_cli.datasets.sources.registry import parse_source
from tests.support.sources import build, labelled, part

pytestmark = pytest.mark.usefixtures("folder")

BLOCK = labelled(400)
CLASSES = BLOCK["labels"].argmax(axis=1)
RANDOM = np.random.default_rng(0)


def caveats(**blocks):
    return build(**blocks).provenance["caveats"]


@pytest.mark.parametrize("stored_as", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("column", "words"),
    [
        (np.arange(400), "row number"),
        (np.arange(400) // 5, "row number"),
        (np.arange(400) % 250, "row number"),
        (np.linspace(1, 0, 400), "row number"),
        (RANDOM.permutation(400) + 5000, "row number"),
        (CLASSES, "gives away"),
        (np.array([0.3, -2, 7, 1])[CLASSES] + RANDOM.normal(0, 0.01, 400), "gives away"),
        (1 - 2.0 * BLOCK["labels"][:, 2], "gives away"),
    ],
)
def test_a_column_that_is_no_feature_is_named(caplog, column, words, stored_as):
    text = stored_as(np.insert(BLOCK["text"], 4, column, axis=1))
    (caveat,) = caveats(all=BLOCK | {"text": text})
    assert "view text, column 5 " in caveat and words in caveat
    assert caveat in caplog.messages


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"text": np.ones((400, 3))}, "text is constant"),
        ({"text": BLOCK["text"] * (np.arange(400) % 2)[:, None]}, "all zeros in 50% of test"),
        ({"text": BLOCK["image"]}, "image and text hold the same values"),
        ({"labels": np.insert(BLOCK["labels"], 0, 1, axis=1)}, "Every item has the label label0"),
        ({"image": BLOCK["image"][np.arange(400) // 4]}, "repeats 100 different rows"),
        ({"text": BLOCK["labels"] @ RANDOM.normal(size=(4, 9))}, "gives away"),
    ],
)
def test_views_and_labels_that_make_scores_meaningless(changes, words):
    (caveat,) = caveats(test=BLOCK | changes)
    assert words in caveat


def test_test_items_that_were_trained_on():
    train, test = part(BLOCK, slice(300)), part(BLOCK, slice(280, 400))
    other_captions = test | {"text": RANDOM.normal(size=(120, 9))}
    for shared in (test, other_captions):
        (caveat,) = caveats(train=train, test=shared)
        assert caveat.startswith("20 of 120 test rows repeat a training item")
    named = {"train": np.arange(300), "test": np.arange(299, 400)}
    (caveat,) = caveats(**{s: part(BLOCK, rows) | {"ids": rows} for s, rows in named.items()})
    assert caveat.startswith("1 of 101")


def test_splits_whose_labels_do_not_meet():
    (caveat,) = caveats(
        train=part(BLOCK, CLASSES < 3),
        test=part(BLOCK, CLASSES == 3)
        | {"labels": np.eye(4, dtype=np.uint8)[np.where(np.arange(100) < 40, 3, 0)]},
    )
    assert caveat.startswith("40 of 100 test rows have only labels that no train item has")


def test_sound_data_has_none():
    by_class = part(BLOCK, np.argsort(CLASSES))
    by_class["text"] = np.column_stack([by_class["text"], np.zeros(400), RANDOM.poisson(300, 400)])
    assert caveats(all=by_class) == []
    assert caveats(train=part(BLOCK, slice(300)), test=part(BLOCK, slice(300, 400))) == []
    placeholders = np.where((np.arange(400) % 2)[:, None], BLOCK["text"], BLOCK["text"][0])
    assert caveats(all=BLOCK | {"text": placeholders}) == []
    tags = {view: np.eye(6)[RANDOM.integers(6, size=400)] for view in ("image", "text")}
    assert caveats(all=BLOCK | tags) == []


def test_the_demo_has_none(folder):
    provenance = open_dataset(folder / "d.h5", parse_source({"kind": "demo"}), "all").provenance
    assert (provenance["caveats"], provenance["cites"]) == ([], ["alpaydin1998optical"])


def test_real_datasets_have_none(real_data, folder):
    wiki = parse_source({"kind": "wiki", "root": real_data / "wiki"})
    assert open_dataset(folder / "d.h5", wiki, "all").provenance["caveats"] == []
    for name in ("voc2007", "nus-wide-sample"):
        arrays = np.load(real_data / name / "features.npz")
        keys = {"image": "resnet50", "text": "tags", "labels": "labels"}
        blocks = {
            split: {view: arrays[f"{key}_{split}"] for view, key in keys.items()}
            for split in ("train", "test")
        }
        assert caveats(**blocks) == []
    handwritten = io.loadmat(real_data / "mat-files/uci_all.mat")
    labels = np.eye(10, dtype=np.uint8)[handwritten["L_tr"].ravel().astype(int) % 10]
    views = {view: handwritten[f"{view}_tr"] for view in "ITP"}
    assert caveats(all=views | {"labels": labels}) == []
