"""Labels as pandas, R and people write them."""

import csv
from pathlib import Path

import numpy as np
import pytest

from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import encode_labels
from scsl_cli.datasets.formats.label_text import LabelText
from scsl_cli.datasets.sources.registry import parse_source

pytestmark = pytest.mark.usefixtures("folder")
EXPECTED = [[1, 0, 0], [0, 1, 1], [0, 0, 0], [0, 1, 0], [0, 0, 1]]


def read(labels, size=5, **keys):
    views = {"image": np.arange(size * 2.0).reshape(size, 2) ** 2, "text": np.eye(size, 3)}
    source = parse_source({"kind": "arrays", "all": {"views": views, "labels": labels}, **keys})
    collection = source.read("all", Path())
    return collection.pools[0].labels.tolist(), collection.label_names


def column(cells):
    with Path("y.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "labels"), *enumerate(cells)])
    return "y.csv:labels"


@pytest.mark.parametrize(
    "cells",
    [
        ["['cat']", "['dog', 'sea lion']", "[]", "['dog']", "['sea lion']"],
        ["['cat']", "['dog' 'sea lion']", "", "['dog']", "['sea lion']"],
        ['["cat"]', '["dog","sea lion"]', "null", '["dog"]', '["sea lion"]'],
        ["('cat',)", "{'dog', 'sea lion'}", "set()", "[np.str_('dog')]", "[sea lion]"],
        ["cat", 'c("dog", "sea lion")', "character(0)", "dog", "sea lion"],
        ["cat", "dog; sea lion", "NA", "dog", "sea lion"],
        ["cat", "dog|sea lion", "nan", "dog", "sea lion"],
    ],
)
def test_lists_of_names(cells):
    assert read(column(cells)) == (EXPECTED, ["cat", "dog", "sea lion"])


@pytest.mark.parametrize(
    "cells",
    [
        ["[1, 0, 0]", "[0, 1, 1]", "[0, 0, 0]", "[0, 1, 0]", "[0, 0, 1]"],
        ["[1. 0. 0.]", "[0. 1. 1.]", "nan", "[0. 1. 0.]", "[0. 0. 1.]"],
        ["1 0 0", "0 1 1", "0 0 0", "0 1 0", "0 0 1"],
        ["[1]", "[2, 3]", "[]", "[2]", "[3]"],
        ["1.0", "2 3", "-1.0", "2", "3.0"],
        ["1", "2:3", "integer(0)", "2", "3"],
        ["1", "2,3", "None", "2", "3"],
    ],
)
def test_lists_of_numbers(cells):
    assert read(column(cells)) == (EXPECTED, ["1", "2", "3"])


def test_lists_on_lines_of_their_own_or_in_an_array():
    lines = [str(row) for row in EXPECTED]
    Path("y.txt").write_text("\n".join(lines))
    assert read("y.txt")[0] == read(np.array(lines))[0] == EXPECTED


@pytest.mark.parametrize("missing", ["NA", "nan", "<NA>", "#N/A", "", "-1", "-1.0"])
def test_a_missing_class_id_is_no_class(missing):
    labels, names = read(column(["0", "1.0", missing, "1", "0"]))
    assert names == ["0", "1"] and labels[2] == [0, 0]


def test_no_label_says_what_is_missing():
    assert read(column(["NA", "cat", "cat", "NA", "?"]), no_label="?")[1] == ["cat", "NA"]
    assert read(column(["NA", "EU", "SA", "NA", "EU"]))[1] == ["EU", "NA", "SA"]
    assert read(np.array([0, 1, 2, 1, 0.0]), no_label=0)[1] == ["1", "2"]
    with pytest.raises(InputError, match="no item has a label"):
        read(column(["NA"] * 5), no_label="NA")


def test_a_decimal_comma_does_not_separate_class_ids():
    assert read(column(["1,0", "2,0", "3,0", "1,0", "2,0"]))[1] == ["1", "2", "3"]


@pytest.mark.parametrize("heading", ["0", "x", "species"])
def test_the_count_shows_a_heading_of_any_name(heading):
    Path("y.csv").write_text("\n".join([heading, *["ant", "bee"] * 4]))
    assert read("y.csv", size=8) == ([[1, 0], [0, 1]] * 4, ["ant", "bee"])


def test_what_may_be_one_label_or_several_is_asked():
    cells = column(["cat dog", "dog sea", "cat", "dog", "sea"])
    with pytest.raises(InputError, match=r"'cat dog' may be one label or several.*label_separator"):
        read(cells)
    assert read(cells, label_separator=" ")[1] == ["cat", "dog", "sea"]
    assert len(read(cells, label_separator=";")[1]) == 5


@pytest.mark.parametrize(
    ("cells", "one_for_each_item", "count"),
    [
        (["brown bear", "polar bear", "golden retriever", "golden eagle"], True, 4),
        (["sky sea", "sky", "sea", "dog"], True, 3),
        (["sunset ocean", "animal grass"], False, 4),
    ],
)
def test_spaces_in_a_list_of_images_get_a_note(cells, one_for_each_item, count, caplog):
    text = LabelText(spaces_separate=True, one_for_each_item=one_for_each_item)
    assert len(encode_labels([text.read(cells)])[1]) == count
    assert "label_separator" in caplog.text


def test_a_repeated_label_name_is_refused():
    np.savetxt("y.csv", EXPECTED, "%d", ",", header="cat,dog,cat", comments="")
    with pytest.raises(InputError, match="2 labels are named 'cat'"):
        read("y.csv")
    assert read("y.csv", label_names=["cat", "dog", 7])[1] == ["cat", "dog", "7"]
    with pytest.raises(InputError, match="2 labels are named 'a'"):
        read(EXPECTED, label_names=np.array(["a", "b", "a"]))


def test_label_names_in_another_order_rename_nothing():
    labels, names = read(["dog", "cat", "cat", "dog", "cat"], label_names=["dog", "cat"])
    assert names[labels[0].index(1)] == "dog"


def test_the_limit_on_labels_holds_for_a_matrix_too():
    with pytest.raises(InputError, match="10,001 labels; the limit is 10,000"):
        read(np.eye(5, 10_001))
