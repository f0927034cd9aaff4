"""Items that lack a view or a label, and classes that are held out."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from scsl_cli import load_dataset
from scsl_cli.common.arrays import sparse_matrix
from scsl_cli.common.errors import InputError
from scsl_cli.datasets.collection import ItemFilter
from scsl_cli.datasets.preparing import open_dataset
from scsl_cli.datasets.sources.registry import parse_source
from tests.support.sources import build, captioned, labelled, part

pytestmark = pytest.mark.usefixtures("folder")

MISSING, KEEP = ItemFilter(missing_views=True), ItemFilter(unlabelled="keep")


def with_nan():
    block = labelled()
    block["image"][:20], block["text"][18:50] = np.nan, np.nan
    return block


def from_arrays(wanted=MISSING, **keys):
    return open_dataset(Path("d.h5"), parse_source({"kind": "arrays", **keys}), wanted)


def arrays(block, **keys):
    views = {view: block[view] for view in ("image", "text")}
    return {"views": views, "labels": block["labels"]} | keys


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_a_row_of_nan_is_a_missing_view(stored):
    block = with_nan()
    first = build(all=block | {"text": stored(block["text"])}, wanted=MISSING)
    for data in (first, first.resplit(1)):
        assert sorted([*data.train.ids, *data.test.ids]) == [*range(18), *range(20, 120)]
        for split in data.splits.values():
            assert np.array_equal(split.present["image"], split.ids >= 20)
            assert np.array_equal(split.views["text"][:], block["text"][split.ids], equal_nan=True)
            side = split.side("text")
            assert sorted(side.ids) == sorted(split.ids[(split.ids < 18) | (split.ids >= 50)])
            assert np.array_equal(side.labels, block["labels"][side.ids])
            assert (sparse_matrix(side.views["text"]) is None) == (stored is np.asarray)
            assert len(np.unique(split.groups)) == len(split)
    assert not first.leaks and "View image is missing in" in first.caveats[0]


def test_it_is_refused_without_the_key_and_if_only_part_of_a_row_is_nan():
    with pytest.raises(InputError, match=r"view image .* item 1 .* dataset.missing_views: true"):
        build(all=with_nan())
    block = with_nan()
    block["text"][60, 2] = np.nan
    with pytest.raises(InputError, match=r"view text .* item 61 .* Only a whole row"):
        build(all=block, wanted=MISSING)


def test_an_id_that_a_view_lacks_is_a_missing_view():
    block, names = labelled(), np.array([f"i{number}" for number in range(120)])
    images, texts = np.arange(20, 120), np.r_[119:49:-1, 0:20]
    ids = {"image": names[images], "text": names[texts], "labels": names}
    given = {"image": block["image"][images], "text": block["text"][texts]}
    every = arrays(block | given, ids=ids)
    with pytest.raises(InputError, match=r"ids.image lacks 20 .* dataset.missing_views: true"):
        from_arrays(ItemFilter(), all=every)
    for split in from_arrays(all=every).splits.values():
        rows = np.array([int(name[1:]) for name in split.ids])
        assert np.array_equal(split.labels, block["labels"][rows])
        for view, had in {"image": images, "text": texts}.items():
            expected = np.where(np.isin(rows, had)[:, None], block[view][rows], np.nan)
            assert np.array_equal(split.views[view][:], expected, equal_nan=True)
    del ids["labels"]
    every = arrays(block | given | {"labels": block["labels"][images]}, ids=ids)
    with pytest.raises(InputError, match="follow view image, which lacks the item i0"):
        from_arrays(all=every)


def test_an_image_without_captions_stays_one_item():
    block = captioned()
    has_text = block["text"][:, 0] >= 5
    block |= {"text": block["text"][has_text]}
    block["ids"]["text"] = block["ids"]["text"][has_text]
    test = build(all=block, split={"test": "all"}, wanted=MISSING).test
    assert (test.item_count, len(test.side("image")), len(test.side("text"))) == (30, 30, 75)


@pytest.mark.parametrize("cell", ["", "NA", "nan"])
def test_a_table_marks_a_missing_view_as_pandas_and_r_do(cell):
    block = with_nan()
    lines = [",".join(["id", *"abcdefghi"])]
    for number, row in enumerate(block["text"]):
        lines.append(
            ",".join([f"i{number}", *(cell if np.isnan(v) else repr(float(v)) for v in row)])
        )
    Path("text.csv").write_text("\n".join(lines) + "\n")
    expected = from_arrays(all=arrays(block)).fingerprint
    assert from_arrays(all=arrays(block | {"text": "text.csv"})).fingerprint == expected


def test_a_line_of_empty_cells_above_the_header_is_no_item():
    Path("text.csv").write_text("Features,\n,\na,b\n1.5,2\nNaN,NaN\n3,4.5\n5,6\n7,8\n9,1\n")
    data = from_arrays(all=arrays(part(labelled(), slice(6)) | {"text": "text.csv"}))
    lacking = [split.ids[~split.present["text"]] for split in data.splits.values()]
    assert np.concatenate(lacking).tolist() == [1]


@pytest.mark.parametrize("first", ["1.5,2", "a,b"])
def test_a_line_of_empty_cells_without_an_id_is_ambiguous(first):
    Path("text.csv").write_text(f"{first}\n,\n3,4.5\n5,6\n" + "7,8\n" * (first == "a,b"))
    block = part(labelled(), slice(3)) | {"text": "text.csv"}
    with pytest.raises(InputError, match=r"text.csv, line 2 has only empty cells"):
        from_arrays(all=arrays(block))


@pytest.mark.parametrize("split", [{"test": 30}, {"test": 30, "gallery": "rest"}])
def test_unlabelled_rows_are_kept_for_training_alone(split):
    block = labelled()
    block["labels"][:40] = 0
    both = [
        build(all=block, split=split, wanted=own, path=f"{at}.h5")
        for at, own in enumerate([ItemFilter(), KEEP])
    ]
    for dropped, kept in (both, [data.resplit(1) for data in both]):
        assert set(kept.train.ids) == {*dropped.train.ids, *range(40)}
        assert np.array_equal(kept.train.labelled, kept.train.ids >= 40)
        assert all(
            np.array_equal(kept.splits[n].ids, dropped.splits[n].ids)
            for n in kept.splits
            if n != "train"
        )
    assert both[1].caveats == ["40 of 90 train rows have no label."]
    assert len(both[1].handle.open().train) == 90


def test_an_unlabelled_row_of_a_test_item_is_not_trained_on():
    block = labelled() | {"ids": np.arange(120) // 2}
    block["labels"][::2] = 0
    first = build(all=block, wanted=KEEP)
    for data in (first, first.resplit(1)):
        assert data.train.lacks_labels and not set(data.train.ids) & set(data.test.ids)


def test_a_gallery_that_is_trained_on_is_searched_without_its_unlabelled_rows():
    block = labelled()
    block["labels"] = block["labels"].astype(float)
    block["labels"][:10] = np.nan
    gallery, test = (arrays(part(block, rows)) for rows in (slice(90), slice(90, None)))
    data = from_arrays(KEEP, gallery=gallery, test=test)
    assert (len(data.train), len(data.gallery)) == (90, 80)


def unseen(classes, block=None, **keys):
    block = block or labelled(classes=6)
    split = {"test": 0.3, "unseen_classes": classes}
    from_arrays(keys.pop("wanted", ItemFilter()), all=arrays(block), split=split | keys)
    return load_dataset("d.h5")


def used(split):
    return set(np.flatnonzero(split.labels.any(axis=0)))


def test_unseen_classes_are_queried_and_searched_and_never_trained_on():
    block = labelled(classes=6)
    whole, data = build(all=block, split={"test": 0.3}), unseen(0.5)
    held = {data.label_names.index(name) for name in data.unseen_classes}
    is_unseen = block["labels"][:, list(held)].any(axis=1)
    assert len(held) == 3 and not data.caveats and not data.leaks
    assert list(data.train.ids) == [row for row in whole.train.ids if not is_unseen[row]]
    assert list(data.gallery.ids) == [row for row in whole.train.ids if is_unseen[row]]
    assert list(data.test.ids) == [row for row in whole.test.ids if is_unseen[row]]


def test_each_repeat_draws_its_classes_unless_they_are_named():
    drawn = unseen(0.5).handle
    repeats = [replace(drawn, split_seed=seed).open() for seed in range(1, 5)]
    assert len({data.unseen_classes for data in repeats}) > 1
    for data in repeats:
        assert (
            used(data.train)
            == set(range(6)) - used(data.test)
            == set(range(6)) - used(data.gallery)
        )
    names = repeats[0].label_names[:2]
    assert replace(unseen(names).handle, split_seed=1).open().unseen_classes == tuple(names)


def test_an_item_with_an_unseen_label_among_others_matches_by_that_alone():
    block = labelled(classes=6)
    block["labels"][::2, 5] = 1
    data = unseen(unseen(0.5).label_names[:2], block)
    assert used(data.test) == used(data.gallery) == {0, 1} and used(data.train) == {2, 3, 4, 5}
    assert not block["labels"][data.train.ids, :2].any()


def test_a_given_split_takes_unseen_classes():
    block = labelled(classes=6)
    train, test = (arrays(part(block, rows)) for rows in (slice(90), slice(90, None)))
    from_arrays(train=train, test=test, split={"unseen_classes": 0.5})
    data = load_dataset("d.h5")
    assert len(data.train) + len(data.gallery) == 90 and not used(data.train) & used(data.test)


@pytest.mark.parametrize(
    ("classes", "keys", "message"),
    [
        (1, {}, "share between 0 and 1"),
        (0.1, {}, "makes 1 of the 6 labels unseen"),
        (0.9, {}, "makes 5 of the 6 labels unseen"),
        (["cat", "dog"], {}, "cat is no label"),
        (0.5, {"gallery": "rest"}, "Remove gallery"),
        (0.5, {"test": "all"}, "leaves no items"),
        (0.5, {"wanted": KEEP}, "contradict"),
    ],
)
def test_unseen_classes_that_cannot_be_are_refused(classes, keys, message):
    block = labelled(classes=6)
    block["labels"][0] = 0
    with pytest.raises(ValueError, match=message):
        unseen(classes, block, **keys)
