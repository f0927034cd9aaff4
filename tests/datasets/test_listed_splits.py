"""Splits that lists give, and lists of images in the forms of records."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from scsl_cli import load_dataset
from tests.support.photos import ROWS, write_photos
from tests.support.projects import GIVEN, write_config
from tests.support.samples import sample

(IMAGE, TEXT), LABELS = sample(60)
IDS = np.array([f"{row:04}" for row in range(100, 160)])
TRAIN, TEST = np.split(np.random.default_rng(0).permutation(60)[:55], [35])
LISTS = {"train": "train.txt", "test": "test.txt"}


def write_lists(train, test):
    for name, entries in {"train": train, "test": test}.items():
        Path(f"{name}.txt").write_text("".join(f"{entry}\r\n" for entry in entries))


def write_source(split=LISTS, ids="f.npz:ids"):
    np.savez("f.npz", image=IMAGE, text=TEXT, labels=LABELS, ids=IDS, test=TEST, train=TRAIN)
    views = {"image": "f.npz:image", "text": "f.npz:text"}
    block = {"views": views, "labels": "f.npz:labels", "ids": ids}
    write_config({"kind": "arrays", "all": block, "split": split})


@pytest.mark.parametrize(
    ("entries", "split"),
    [
        (IDS, LISTS),
        (IDS.astype(int), LISTS),
        (np.arange(60), LISTS | {"count_from": 0}),
        (np.arange(1, 61), LISTS | {"count_from": 1}),
        (IDS, {"train": "f.npz:train", "test": "f.npz:test", "count_from": 0}),
        (IDS, {"train": "lists.json:train", "test": "test.json"}),
    ],
)
def test_each_split_has_its_listed_items(scsl, entries, split):
    write_source(split)
    write_lists(entries[TRAIN], entries[TEST])
    Path("lists.json").write_text(json.dumps({"train": entries[TRAIN].tolist()}))
    Path("test.json").write_text(json.dumps(entries[TEST].tolist()))
    assert "left out 5 of the items" in scsl("prepare -c run").err
    data = load_dataset("data/run.h5")
    for found, rows in ((data.train, np.sort(TRAIN)), (data.test, TEST)):
        assert np.array_equal(found.ids, IDS[rows]) and np.array_equal(found.labels, LABELS[rows])
        assert np.array_equal(found.views["image"][:], IMAGE[rows])


def test_the_rest_is_trained_on_or_searched(scsl):
    write_lists(IDS[TRAIN], IDS[TEST])
    for split, sizes in [
        ({"test": "test.txt"}, (40, None)),
        (LISTS | {"gallery": "rest"}, (35, 40)),
    ]:
        write_source(split)
        found = scsl.json("train -c run")["dataset"]
        assert (found["train"], found.get("gallery")) == sizes


def test_an_edited_list_is_followed_and_the_protocol_claims_no_draw(scsl):
    write_source()
    write_lists(IDS[TRAIN], IDS[TEST])
    scsl("train -c run")
    write_lists(IDS[TRAIN], IDS[TEST[:12]])
    assert scsl.json("report -c run --set figures.draw=[]")["dataset"]["test"] == 12
    assert "at random" not in Path("runs/run/report/protocol.tex").read_text()


@pytest.mark.parametrize(
    ("train", "test", "keys", "message"),
    [
        (IDS[:30], [*IDS[30:], "0999"], {}, "split.test: 1 of the 31 entries of test.txt are the"),
        (IDS[:31], IDS[30:], {}, "share 1 of their items, the first being 0130"),
        (
            range(31),
            range(30, 60),
            {"count_from": 0},
            "share 1 of their items, the first being row 30",
        ),
        (range(30), range(30, 60), {"count_from": 1}, "from 0 to 29, but the rows are 1 to 60"),
        (range(30), [0, 1] * 30, {"count_from": 0}, "not a mask"),
        (IDS[:30], IDS[30:], {"seed": 1}, "split.seed is not a known key"),
        (IDS[:30], IDS[30:], {"train": "gone.txt"}, "gone.txt does not exist"),
        (IDS[:30], IDS[30:], {"train": 20}, "split.train: beside a list"),
    ],
)
def test_bad_lists_are_refused(scsl, train, test, keys, message):
    write_source(LISTS | keys)
    write_lists(train, test)
    assert message in scsl.error("prepare -c run")


def test_row_numbers_are_never_taken_for_ids(scsl):
    write_source(ids=None)
    write_lists(range(1, 30), range(30, 59))
    assert "split.count_from: 0 or 1" in scsl.error("prepare -c run")


def test_flickr8k_by_its_lists_scores_as_by_its_blocks(scsl, real_data):
    file = real_data / "flickr8k/features.npz"
    names = {"image": "resnet50", "text": "minilm", "a": "images", "b": "caption_image"}
    with np.load(file) as stored:
        parts = {k: (stored[f"{n}_test"], stored[f"{n}_train"]) for k, n in names.items()}
    parts["image"] = [rows[:, :200] for rows in parts["image"]]
    np.savez("f.npz", **{k: np.concatenate(own) for k, own in parts.items()})
    write_lists(parts["a"][1], parts["a"][0])
    np.savez("g.npz", **{f"{k}{i}": own[i] for k, own in parts.items() for i in (0, 1)})

    def block(array):
        views = {view: array(view) for view in ("image", "text")}
        return {"views": views, "ids": {"image": array("a"), "text": array("b")}}

    sources = [
        {"all": block("f.npz:{}".format), "split": LISTS},
        {"train": block("g.npz:{}1".format), "test": block("g.npz:{}0".format)},
    ]
    found = []
    for source in sources:
        write_config(
            {"kind": "arrays", **source}, methods={"cca": GIVEN}, evaluation={"metrics": "hit@10"}
        )
        found.append(scsl.json("train -c run"))
    assert (found[0]["dataset"]["train"], found[0]["dataset"]["test"]) == (6000, 1000)
    assert found[0]["results"][0]["metrics"] == found[1]["results"][0]["metrics"]


# Lists of images


@pytest.fixture
def photos(folder, mean_colours):
    write_photos()


def prepared(scsl, **keys):
    write_config({"kind": "files", **keys})
    scsl("prepare -c run")
    data = load_dataset("data/run.h5")
    return {
        name: (own.ids.tolist(), own.details["texts"].tolist(), own.labels.tolist())
        for name, own in data.splits.items()
    }


@pytest.mark.parametrize("spelling", ["images/{}.png", "{}.png", "{}"])
def test_flickrs_lists_split_its_token_file(scsl, photos, mean_colours, spelling):
    lines = [f"{row[0]}#{n}\t{row[1]} take{n}\n" for row in ROWS for n in range(2)]
    Path("photos/token.txt").write_text("".join([*lines, "images/broken.jpg.1#0\tno such file\n"]))
    write_lists(map(spelling.format, range(20)), map(spelling.format, (35, 22, 30)))
    found = prepared(scsl, captions="photos/token.txt", split=LISTS)
    assert found["test"][0] == ["35", "35", "22", "22", "30", "30"]
    assert found["train"][0] == [str(row) for row in range(20) for _ in range(2)]
    assert len(mean_colours) == 23


def write_records(name, records):
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(records), name)
    elif name.endswith(".csv"):
        lines = [records[0], *(record.values() for record in records)]
        Path(name).write_text("".join(";".join(map(str, line)) + "\n" for line in lines))
    else:
        as_lines = "\n\n".join(map(json.dumps, records))
        Path(name).write_text(json.dumps(records, indent=1) if "albef" in name else as_lines)


@pytest.mark.parametrize("name", ["a.jsonl", "lines.json", "albef.json", "a.parquet", "a.csv"])
@pytest.mark.parametrize("keys", [("file_name", "text"), ("Photo", "description")])
def test_every_form_of_a_list_gives_the_same_dataset(scsl, photos, name, keys):
    expected = prepared(scsl, captions="photos/items.csv")
    records = [
        {
            "sku": f"S{row}",
            keys[0]: image,
            keys[1]: text,
            "label": label,
            "split": split,
            "price": 9.5,
        }
        for row, (image, text, label, split) in enumerate(ROWS)
    ]
    write_records(f"photos/{name}", records)
    scsl(f"inspect photos/{name} --write guess.yaml")
    source = yaml.safe_load(Path("guess.yaml").read_text())["dataset"]["source"]
    assert prepared(scsl, **source) == expected
    if source.pop("columns", None):
        write_config(source)
        assert "dataset.source.columns" in scsl.error("prepare -c run")


@pytest.mark.parametrize("name", ["a.jsonl", "albef.json"])
def test_a_record_has_one_caption_or_a_list(scsl, photos, name):
    records = [
        {"image": row[0], "caption": ["a 'dog'", "ein Hünd"], "labels": [1, 2]} for row in ROWS
    ]
    records[0] |= {"caption": "a cat", "labels": [3]}
    write_records(f"photos/{name}", records)
    assert "kind: files" in scsl(f"inspect photos/{name}").out
    found = prepared(scsl, captions=f"photos/{name}")
    texts = found["train"][1] + found["test"][1]
    assert sorted(texts) == ["a 'dog'"] * 35 + ["a cat"] + ["ein Hünd"] * 35


def test_named_columns_come_before_the_usual_ones(scsl, photos):
    records = [
        {
            "image": image,
            "caption": "no",
            "words": text.split(),
            "class": "no",
            "kind": f"a {label}",
        }
        for image, text, label, _ in ROWS
    ]
    write_records("photos/a.jsonl", records)
    found = prepared(scsl, captions="photos/a.jsonl", columns={"tags": "Words", "labels": "kind"})
    assert sorted(found["train"][1] + found["test"][1]) == sorted(row[1] for row in ROWS)
    assert len(found["test"][2][0]) == 3


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ('{"image": "images/0.png", "text": "a"}\n{"image": "im', {}, "line 2, cannot be read"),
        ('{"image": "images/0.png", "text": null}\n', {}, "line 1: images/0.png has an empty"),
        ('{"image": "images/0.png", "text": "a"}\n[1]', {}, "line 2 is not an object"),
        ('{"image": "a", "text": "a"}', {"columns": {"text": "txt"}}, "Did you mean text?"),
    ],
)
def test_a_bad_record_is_named(scsl, photos, text, keys, message):
    Path("photos/a.jsonl").write_text(text)
    write_config({"kind": "files", "captions": "photos/a.jsonl", **keys})
    assert message in scsl.error("prepare -c run")
