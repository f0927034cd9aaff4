import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import io

from scsl_cli import load_dataset
from scsl_cli.datasets.sources.voc2007 import rank_features
from tests.support.projects import write_config
from tests.support.publishers import write_lines, write_nus_features, write_voc_lists

RANDOM = np.random.default_rng(0)
WORDS, TAGS = RANDOM.integers(300, size=(40, 6)), RANDOM.integers(2, size=(40, 4))
CONCEPTS = {
    "lake": np.arange(40) % 3 == 0,
    "sky": np.arange(40) % 4 != 1,
    "zebra": np.arange(40) == 1,
}
LABELS = np.column_stack([CONCEPTS["sky"], CONCEPTS["lake"]])


@pytest.fixture
def nuswide(folder):
    parts = [
        (slice(None), "", "BoW_int.dat", "AllTags1k.txt"),
        (slice(25), "_Train", "BoW_Train_int.dat", "Train_Tags1k.dat"),
        (slice(25, None), "_Test", "BoW_Test_int.dat", "Test_Tags1k.dat"),
    ]
    for rows, suffix, image, text in parts:
        write_nus_features(f"nus/any name/{image}", WORDS[rows], " ")
        write_nus_features(f"nus/tags/{text}", TAGS[rows], "\t")
        for concept, marks in CONCEPTS.items():
            write_lines(f"truth/Labels_{concept}{suffix}.txt", marks[rows].astype(int))
    shutil.make_archive("nus/Groundtruth", "zip", "truth")
    write_config({"kind": "nuswide", "root": "nus", "concepts": 2})


@pytest.mark.parametrize("split", ["official", "{test: 0.5}"])
def test_nuswide_from_folders_and_archives(nuswide, prepare, split):
    dataset = prepare(["--set", f"dataset.source.split={split}"])
    assert dataset.label_names == ["sky", "lake"]
    assert (
        sorted([*dataset.train.ids, *dataset.test.ids])
        == np.flatnonzero(LABELS.any(axis=1)).tolist()
    )
    assert (dataset.train.ids.max() < 25 <= dataset.test.ids.min()) == (split == "official")
    for part in dataset.splits.values():
        found = np.hstack([*part.views.values(), part.labels])
        assert np.array_equal(found, np.hstack([WORDS, TAGS, LABELS])[part.ids])


def test_nuswide_features_with_a_row_missing(nuswide, scsl):
    write_nus_features("nus/any name/BoW_int.dat", WORDS[1:], " ")
    assert "BoW_int.dat has 39 rows, but its labels have 40" in scsl.error("prepare -c run.yaml")


def test_require_tags_says_why_it_drops_items(nuswide, scsl):
    said = scsl("prepare -c run.yaml --set dataset.source.require_tags=true").err
    is_tagged, is_labelled = TAGS.any(axis=1), LABELS.any(axis=1)
    assert f"dropped {sum(~is_tagged)} of 40 items by require_tags" in said
    assert f"{sum(is_tagged & ~is_labelled)} of {sum(is_tagged)} items: they have no label" in said
    kept = np.concatenate([split.ids for split in load_dataset("data/run.h5").splits.values()])
    assert sorted(kept) == np.flatnonzero(is_tagged & is_labelled).tolist()


@pytest.mark.parametrize("file", ["nus/Groundtruth.zip", "nus/any name/BoW_int.dat"])
def test_a_truncated_file_of_a_publisher_is_called_so(nuswide, scsl, file):
    Path(file).write_bytes(Path(file).read_bytes()[:-12])
    assert f"{file} is truncated" in scsl.error("prepare -c run.yaml")


def test_a_tag_list_of_another_length_is_named(nuswide, scsl):
    write_lines("nus/TagList1k.txt", ["sky", "sea"])
    assert "has 2 words for 4 tags" in scsl("prepare -c run.yaml").err


@pytest.mark.parametrize(
    ("name", "needed"),
    [("voc", "train.mat"), ("nuswide", "BoW_int.dat"), ("wiki", "raw_features.mat")],
)
def test_packaged_configs_say_what_they_need(scsl, name, needed):
    message = scsl(f"train --config {name}.yaml", status=2).err
    assert len(message.splitlines()) < 15
    assert needed in message.splitlines()[0] and "from" in message and "--synthetic" in message


def test_a_relative_rank_rounds_halves_up_and_ignores_positions_past_50():
    training = [[7], [1, 7], [1, 1, 7], [1, 1, 1, 7], [1] * 50 + [7]]
    lists = [np.array(tags) for tags in (*training, [1, 7, 7], [1] * 60 + [7])]
    relative = rank_features(lists, np.arange(5), relative=True)[:, 399 + 6]
    assert relative.tolist() == [3 / 4, 2 / 4, 1 / 4, 0, 0, 1 / 4, 0]


def test_voc_with_tag_ranks_and_own_image_features(folder, prepare):
    listed = write_voc_lists(folder / "voc")
    for file, (ids, _) in zip(("train.mat", "test.mat"), listed.values(), strict=True):
        lists = [[1, 2, 1] if place % 4 else [2, 399] for place in range(len(ids))]
        records = [(f"{image}.jpg", np.array(tags)) for image, tags in zip(ids, lists, strict=True)]
        records = np.array(records[::-1], [("filename", object), ("taglist", object)])
        io.savemat(folder / "voc" / file, {"D1": records[:3], "D2": records[3:]})
    np.savez("x.npz", a=np.arange(36.0).reshape(12, 3), b=np.arange(24.0).reshape(3, 8))
    write_config(
        {"kind": "voc2007", "root": "voc", "image": {"train": "x.npz:a", "test": "x.npz:b"}}
    )

    test, (ids, marks) = prepare().test, listed["test"]
    assert test.ids.tolist() == ids and np.array_equal(test.labels, marks >= 0)
    assert test.views["image"][1].tolist() == [1, 9, 17]
    # In training, word 1 stands first and third nine times each; word 2 is first 3 times of 12.
    expected = np.zeros((2, 798))
    expected[0, [1, 398, 399 + 1]] = 1, 1 / np.log2(3), 9 / 12
    expected[1, [0, 1, 399]] = 1, 1 / np.log2(3), 1 / 2
    assert test.views["text"][:2] == pytest.approx(expected)

    Path("voc/VOC2007/ImageSets/Main/cat_test.txt").unlink()
    assert len(prepare().test) == 8
