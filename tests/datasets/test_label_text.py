"""Labels as pandas, R and people write them."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.collection import ItemFilter
from scsl_cli.datasets.formats.label_text import LabelText
from scsl_cli.datasets.sources.registry import parse_source
from tests.support.projects import write_arrays_config

pytestmark = pytest.mark.usefixtures("folder")
EXPECTED = [[1, 0, 0], [0, 1, 1], [0, 0, 0], [0, 1, 0], [0, 0, 1]]


def read(labels, size=5, **keys):
    views = {"image": np.arange(size * 2.0).reshape(size, 2) ** 2, "text": np.eye(size, 3)}
    source = parse_source({"kind": "arrays", "all": {"views": views, "labels": labels}, **keys})
    collection = source.read(ItemFilter(), Path())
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
    labels, names = read(column(["0", "2.0", missing, "2", "0"]))
    assert names == ["0", "2"] and labels[2] == [0, 0]


@pytest.mark.parametrize("mark", ["?", "-", "--", "None", "none", "(none)", "n.a.", "Unknown"])
@pytest.mark.parametrize("form", [column, np.array, lambda cells: [[c, c] for c in cells]])
def test_what_may_be_a_class_or_a_gap_is_asked(mark, form):
    labels = form(["cat", mark, "dog", "cat", mark])
    with pytest.raises(InputError, match=re.escape(f"no_label: ['{mark}']; if a class")):
        read(labels)
    assert read(labels, no_label=mark) == ([[1, 0], [0, 0], [0, 1], [1, 0], [0, 0]], ["cat", "dog"])
    assert mark in read(labels, no_label=[])[1]


@pytest.mark.parametrize("ids", [[-1, 0, 1], [-1, -2, 2], [-100, 1, 2]])
def test_a_negative_id_that_may_be_a_class_is_asked(ids):
    labels = np.array(ids)[[0, 1, 2, 1, 0]]
    with pytest.raises(InputError, match=f"'{ids[0]}' may be a class"):
        read(labels)
    assert sorted(map(int, read(labels, no_label=[])[1])) == sorted(ids)
    assert sorted(map(int, read(labels, no_label=ids[0])[1])) == ids[1:]


def test_the_answers_offered_keep_the_usual_marks():
    with pytest.raises(InputError, match=re.escape("['?', 'NA']; if a class, no_label: ['NA']")):
        read(column(["NA", "cat", "cat", "dog", "?"]))


@pytest.mark.parametrize(
    ("labels", "key"),
    [
        (None, {"no_label": "?"}),
        (None, {"label_separator": ";"}),
        (np.array(EXPECTED), {"no_label": 0}),
        (np.array(EXPECTED), {"label_separator": ";"}),
        ([0, 1, 2, 1, 0], {"label_separator": ";"}),
        (["cat", "unknown", "dog", "cat", "dog"], {"no_label": "unkown"}),
    ],
)
def test_a_key_without_effect_is_refused(labels, key):
    with pytest.raises(InputError, match=f"{next(iter(key))} (has no effect|is given, but)"):
        read(labels, **key)


def test_a_separator_does_not_leave_brackets_in_the_names():
    cells = column(["['cat']", "['dog', 'sea lion']", "[]", "['dog']", "['sea lion']"])
    assert read(cells, label_separator=",") == (EXPECTED, ["cat", "dog", "sea lion"])


def test_no_label_says_what_is_missing():
    assert read(column(["NA", "cat", "cat", "NA", "?"]), no_label="?")[1] == ["cat", "NA"]
    with pytest.raises(InputError, match="'NA' may be a class"):
        read(column(["NA", "EU", "SA", "NA", "EU"]))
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
    ("cells", "count_under_label", "count_under_labels"),
    [
        (["brown bear", "polar bear", "golden retriever", "golden eagle"], 4, None),
        (["sky sea", "sky", "sea", "dog"], None, 3),
        (["red car", "red bus", "tan car", "tan bus", "old car", "old bus"], None, None),
    ],
)
def test_spaces_follow_the_heading_or_are_asked(cells, count_under_label, count_under_labels):
    for is_singular, count in ((True, count_under_label), (False, count_under_labels)):
        text = LabelText(spaces_separate=True, one_for_each_item=is_singular)
        if count:
            assert len(text.encode([np.array(cells)])[1]) == count
        else:
            with pytest.raises(InputError, match="label_separator"):
                text.read(cells)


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


@given(st.lists(st.integers(-12, 12), min_size=2, max_size=5, unique=True))
def test_label_names_follow_the_ids_in_ascending_order(ids):
    of_item = (ids * 3)[:5]
    labels, names = read(of_item, no_label=[], label_names=[f"n{n}" for n in sorted(ids)])
    assert [names[row.index(1)] for row in labels] == [f"n{n}" for n in of_item]


def test_label_names_that_could_name_the_wrong_classes_are_refused():
    with pytest.raises(InputError, match="names already"):
        read(["d", "c", "c", "d", "c"], label_names=["dog", "cat"])
    np.savetxt("y.csv", EXPECTED, "%d", ",", header="cat,dog,owl", comments="")
    assert read("y.csv", label_names=["Owl", "Cat", "Dog"])[1] == ["Cat", "Dog", "Owl"]
    with pytest.raises(InputError, match="heads another"):
        read("y.csv", label_names=["dog", "kitten", "owl"])
    Path("names.csv").write_text("id,name\n2,owl\n0,cat\n1,dog\n")
    with pytest.raises(InputError, match="numbers them in another order"):
        read([0, 1, 2, 1, 0], label_names="names.csv")
    with pytest.raises(ValueError, match="a set has no order"):
        read([0, 1, 2, 1, 0], label_names={"cat", "dog", "owl"})


def test_the_limit_on_labels_holds_for_a_matrix_too():
    with pytest.raises(InputError, match="10,001 labels; the limit is 10,000"):
        read(np.eye(5, 10_001))


@pytest.mark.parametrize("mark", ["??", "NaT", "TBD"])
def test_a_mark_on_the_first_item_is_asked_about_and_is_no_header(scsl, folder, mark):
    np.savez(
        "f.npz", **dict(zip("ab", np.random.default_rng(0).normal(size=(2, 30, 3)), strict=True))
    )
    (folder / "y.csv").write_text("\n".join(["label", mark, *"12" * 14, "1"]))
    write_arrays_config("f.npz:a", "f.npz:b", "y.csv")
    assert f"'{mark}' may be a class" in scsl.error("prepare -c run.yaml")
