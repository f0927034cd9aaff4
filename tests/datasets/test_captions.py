"""Images with several captions each, in the lists that their publishers ship."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.encoders import networks
from scsl_cli.datasets.formats.captions import read_captions
from scsl_cli.datasets.inspecting import survey
from tests.support.publishers import write_image, write_lines

SPLITS = ["train"] * 3 + ["restval", "val"] + ["test"] * 3
IMAGES = range(len(SPLITS))


def texts(image):
    return [f'"a word{image}, take {take}' for take in range(3)]


@pytest.fixture(autouse=True)
def lists(folder):
    for image in IMAGES:
        write_image(f"photos/p{image}.png", (20 * image, 0, 0))
    pairs = [(image, take, text) for image in IMAGES for take, text in enumerate(texts(image))]
    write_lines("token.txt", [f"p{image}.png#{take}\t{text}" for image, take, text in pairs])
    rows = [f'p{image}.png,"""{text[1:]}",{image % 2}' for image, _, text in pairs]
    write_lines("labelled.csv", ["image,caption,label", *rows])
    write_lines("plain.csv", ["image,caption", *(row[:-2] for row in rows)])
    coco = {
        "images": [{"id": image, "file_name": f"p{image}.png"} for image in IMAGES],
        "annotations": [{"image_id": image, "caption": text} for image, _, text in pairs[::-1]],
    }
    karpathy = [
        {
            "filepath": "photos",
            "filename": f"p{image}.png",
            "split": split,
            "sentences": [{"raw": text} for text in texts(image)],
        }
        for image, split in enumerate(SPLITS)
    ]
    Path("coco.json").write_text(json.dumps(coco))
    Path("karpathy.json").write_text(json.dumps({"images": karpathy}))


@pytest.mark.parametrize("file", ["token.txt", "plain.csv", "labelled.csv", "coco.json"])
def test_an_image_and_its_captions_are_one_item(build, mean_colours, file):
    dataset = build(**survey(Path(file))[1])
    assert len(mean_colours) == len(IMAGES)
    assert not set(dataset.train.details["images"]) & set(dataset.test.details["images"])
    assert dataset.label_names == (["0", "1"] if "label" in file else [])
    for split in (dataset.train, dataset.test):
        assert (len(split), len(split.side("image")), len(set(split.items))) == (12, 4, 4)
        for features, text in zip(
            np.asarray(split.views["image"]), split.details["texts"], strict=True
        ):
            assert text in texts(round((features[0] - features[1]) / 20))


def test_karpathys_splits_are_kept(build, mean_colours, caplog):
    dataset = build("files", captions="karpathy.json")
    assert sorted(set(dataset.train.ids)) == ["p0", "p1", "p2", "p3"]
    assert sorted(set(dataset.test.ids)) == ["p5", "p6", "p7"]
    assert "left out 3 of 24 rows: they are validation items" in caplog.text


def test_all_items_or_only_the_test_items_may_be_tested(build, mean_colours, monkeypatch):
    monkeypatch.setattr(networks, "sentence_network", lambda name: lambda x: np.ones((len(x), 3)))
    dataset = build("files", captions="karpathy.json", only_test=True, text="joint/model")
    assert (len(dataset.train), len(dataset.test), len(mean_colours)) == (0, 9, 3)
    dataset = build("files", captions="token.txt", split={"test": "all"}, text="joint/model")
    assert (len(dataset.train), len(dataset.test)) == (0, 24)
    with pytest.raises(InputError, match="learns its words from training items"):
        build("files", captions="token.txt", split={"test": "all"})


def test_missing_images_are_refused_or_skipped(build, mean_colours):
    Path("photos/p1.png").unlink()
    with pytest.raises(InputError, match=r"line 4: there is no image.*skip_missing"):
        build("files", captions="token.txt")
    dataset = build("files", captions="token.txt", skip_missing=True)
    assert len(dataset.train) + len(dataset.test) == 21


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p0.png#0\tone\np0.png two\n", "line 2: .* is not IMAGE#NUMBER"),
        ('{"images": [{"id": 1}], "annotations": [{"image_id": 1}]}', "lacks 'caption'"),
        ('{"images": [], "annotations": [{"image_id": 1}]}', "unlisted image 1"),
        ('{"images": [', "cannot be read"),
        ("photo,words\np0.png,one\n", "needs a header row"),
        ('image\tcaption\np0.png\t"open\np1.png\tshut\n', "line 2: a cell does not end"),
    ],
)
def test_a_faulty_list_is_named(build, text, message):
    Path("list.txt").write_text(text)
    with pytest.raises(InputError, match=f"list.txt.*{message}"):
        build("files", captions="list.txt")


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " | ", " "])
@pytest.mark.parametrize("title", ["", "Images, with a caption\n\n", "# one image; its text\n"])
def test_the_header_shows_the_separator_whatever_the_captions_hold(folder, separator, title):
    texts = ["red; green; blue", "a,b,c", "x | y", "An image with text on it"]
    rows = [separator.join([f"{number}.jpg", f'"{text}"']) for number, text in enumerate(texts)]
    Path("list.csv").write_text(title + "\n".join([f"Image{separator}CAPTION", *rows]))
    found = [(one.image, one.text) for one in read_captions(Path("list.csv")).captions]
    assert found == [(f"{number}.jpg", text) for number, text in enumerate(texts)]


def write_table(*rows):
    with Path("list.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return Path("list.csv")


SPELLINGS = [
    str,
    json.dumps,
    lambda texts: str(tuple(texts)),
    lambda texts: str(np.array(texts, object)),  # no commas, and broken into lines
    lambda texts: str(list(np.array(texts))),
    lambda texts: f"c({json.dumps(texts, ensure_ascii=False)[1:-1]})",
]
# A space follows each comma, as in prose. Without one, a cell's lines could be rows of their own.
SENTENCES = st.text("ab'\"\\,[]) é犬😀", max_size=40).map(
    lambda text: f"a {text}.".replace(",", ", ")
)


@given(st.lists(st.lists(SENTENCES, min_size=1, max_size=5), min_size=1, max_size=3))
def test_a_list_in_a_cell_gives_one_caption_each(by_image):
    expected = [(f"{n}.png", text) for n, several in enumerate(by_image) for text in several]
    for spelt in SPELLINGS:
        rows = [(f"{n}.png", spelt(several)) for n, several in enumerate(by_image)]
        found = read_captions(write_table(("image", "captions"), *rows)).captions
        assert [(one.image, one.text) for one in found] == expected


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("tags", ["['sea', 'sky']", "[]", "NA", "[a, b]"], ["sea sky", "", "", "[a, b]"]),
        ("caption", ["[no title]", "a dog", "(a) cat"], ["[no title]", "a dog", "(a) cat"]),
        ("caption", ["['犬が走る', '猫が寝る']"], ["犬が走る", "猫が寝る"]),
    ],
)
def test_tags_stay_one_text_and_brackets_alone_make_no_list(heading, cells, expected):
    path = write_table(("image", heading), *(("p0.png", cell) for cell in cells))
    assert [one.text for one in read_captions(path).captions] == expected


@pytest.mark.parametrize(
    ("header", "first", "second", "message"),
    [
        ("caption", ["['a b', 'c d']"], ["['a b', 'c"], "line 3: .* not a whole list"),
        ("caption", ["[a b, c d]"], ["[e f]"], "line 2: .* not a whole list"),
        ("caption", ["{'raw': 'a b'}"], ["{'raw': 'c d'}"], "line 2: .* not a whole list"),
        ("text", ["['a', 'dog']"], ["['a', 'cat']"], "lists of single words"),
        ("caption", ["a dog"], ["nan"], "line 3: p1.png has an empty caption"),
        ("caption,tags", ["a dog", "pet"], ["a cat", "pet"], "tags and caption both hold"),
        ("caption,caption_2", ["a", "b"], ["c", "d"], "caption and caption_2 both hold"),
        ("tags,label,class", "a1x", "b2x", "label and class hold different labels"),
        ("tags,set", ["a", "train"], ["b", "Test"], "column set seems to hold a split"),
        ("tags,id", "a7", "b7", "line 3: p1.png has the id '7', and so has p0.png"),
    ],
)
def test_what_would_be_misread_or_go_unread_is_refused(build, header, first, second, message):
    write_table(("image", *header.split(",")), ("p0.png", *first), ("p1.png", *second))
    with pytest.raises(InputError, match=f"list.csv.*{message}"):
        build("files", captions="list.csv")


def test_class_ids_beside_their_names_are_no_rivals():
    path = write_table(("image", "tags", "label", "class"), "pa1x", "qb2y", "rc1x")
    assert [one.labels for one in read_captions(path).captions] == ["1", "2", "1"]


@pytest.mark.parametrize("key", ["label_separator", "no_label"])
def test_a_key_about_labels_is_refused_without_any(build, key):
    with pytest.raises(InputError, match=f"{key} has no effect"):
        build("files", captions="plain.csv", **{key: ";"})


def test_a_line_that_lacks_a_separator_is_named_or_skipped(build, mean_colours):
    rows = [f"p{image}.png| {take}| A dog , {take} ." for image in IMAGES for take in range(2)]
    rows[3] = "p1.png| 1   A dog runs ."
    write_lines("results.csv", ["image_name| comment_number| comment", *rows])
    with pytest.raises(InputError, match=r"results.csv, line 5: .*separator.*skip_missing"):
        build("files", captions="results.csv")
    dataset = build("files", captions="results.csv", skip_missing=True)
    assert len(dataset.train) + len(dataset.test) == 15


@pytest.mark.parametrize("file", ["karpathy.json", "list.csv"])
def test_zero_shot_is_scored_on_the_lists_own_test_items(scsl, mean_colours, monkeypatch, file):
    draw = np.random.default_rng(0).random
    monkeypatch.setattr(networks, "sentence_network", lambda name: lambda x: draw((len(x), 3)))
    rows = [(f"p{image}.png", texts(image), split) for image, split in enumerate(SPLITS)]
    write_table(("filename", "sentences", "split"), *rows)
    train = f"train -c zero-shot --set dataset.source.captions={file}"
    assert scsl.json(train)["dataset"]["test_rows"] == {"image": 3, "text": 9}
    assert sorted(path.stem for path in mean_colours) == ["p5", "p6", "p7"]
    assert scsl.json(train, "--set dataset.source.ignore_split=true")["dataset"]["test"] == 8


def test_the_images_config_leaves_out_rows_only_for_want_of_labels(scsl, mean_colours):
    train = "train -c images --no-tune --set dataset.source.csv="
    outcome = scsl(f"{train}plain.csv --format json")
    assert [row["name"] for row in json.loads(outcome.out)["results"]] == ["cca", "ppr"]
    assert all(f"{name} is left out" in outcome.err for name in ("regression", "scsl"))
    assert list(scsl.rows("eval -c images")) == ["cca", "ppr"]
    assert "labels" in scsl.rows(f"{train}plain.csv -m cca,scsl", status=1)["scsl"]["error"]
