"""Text tables: which columns are features, which labels, and which ids."""

import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.collection import ItemFilter
from scsl_cli.datasets.formats.columns_in_use import matrix_beside
from scsl_cli.datasets.formats.inputs import open_input
from scsl_cli.datasets.formats.text.delimited import read_rows
from scsl_cli.datasets.sources.registry import parse_source
from tests.support.projects import write_arrays_config

pytestmark = pytest.mark.usefixtures("folder")
SIZE = 12
IMAGE, TEXT = (np.random.default_rng(w).normal(size=(SIZE, w)).round(4) for w in (4, 3))
CLASSES = np.arange(SIZE) % 3
NAMES = np.array(["ant", "big bear", "cat"])[CLASSES]
ROWS = np.arange(SIZE)
SHUFFLED = np.random.default_rng(0).permutation(SIZE)


def write(file, columns, header=True, order=ROWS, **dialect):
    """`columns` are (heading, values)."""
    rows = [[values[row] for _, values in columns] for row in order]
    with Path(file).open("w", newline="", encoding="utf-8") as text:
        csv.writer(text, **dialect).writerows([[name for name, _ in columns]] * header + rows)


def features(matrix, prefix="f"):
    return [(f"{prefix}{place}", column) for place, column in enumerate(matrix.T)]


def read(image="a.csv", text=TEXT, labels=CLASSES, ids=None, **keys):
    block = {"views": {"image": image, "text": text}, "labels": labels, "ids": ids}
    collection = parse_source({"kind": "arrays", "all": block, **keys}).read(ItemFilter(), Path())
    return collection.pools[0], collection.label_names


def assert_is_the_sample(**inputs):
    pool, _ = read(**inputs)
    for view, expected in (("image", IMAGE), ("text", TEXT)):
        rows = np.asarray(pool.views[view])[pool.view_rows.get(view, ROWS)]
        assert rows.tolist() == expected.tolist()
    assert pool.labels.tolist() == np.eye(3)[CLASSES].tolist()


@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize(
    "column",
    [
        ("image_id", ROWS),
        ("photoId", ROWS // 2 + 100),
        ("Unnamed: 0", ROWS),
        ("X", ROWS + 1),
        ("index", SHUFFLED),
        ("file", [f"{row:04}_77" for row in ROWS]),
        ("note", NAMES),
        ("Class", CLASSES),
    ],
)
def test_ids_text_and_labels_are_left_out_wherever_they_stand(column, place, caplog):
    columns = features(IMAGE)
    write("a.csv", [*columns[:place], column, *columns[place:]])
    assert_is_the_sample()
    assert f"left out of the features: {column[0]}" in caplog.text


def test_counted_words_stay_but_those_that_may_be_labels_are_asked():
    counts = np.random.default_rng(0).poisson(0.3, (SIZE, 5))
    write("a.csv", list(zip(["sky", "name", "id", "class", "label"], counts.T, strict=True)))
    with pytest.raises(InputError, match="class, label may be labels"):
        open_input("a.csv").matrix()
    assert open_input("a.csv:1..-1").matrix().tolist() == counts.tolist()
    without_labels = open_input({"file": "a.csv", "drop": ["class", "label"]})
    assert without_labels.matrix().tolist() == counts[:, :3].tolist()


COUNTS = np.random.default_rng(0).poisson(20, (SIZE, 8))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ([17, 3, 8, 5], IMAGE),
        ([400.5, 410.5, 420.5, 430.5], IMAGE),
        ([1990, 2010, 2000], COUNTS[:, :3]),
        ([0, 1, 2, 0, 1], COUNTS[:, :5]),
        ([0, 1], COUNTS[:, :2]),
        (range(2, 18, 2), COUNTS),
    ],
)
def test_what_may_be_a_header_of_numbers_is_asked(header, rows):
    write("a.csv", list(zip(header, rows.T, strict=True)))
    with pytest.raises(InputError, match="line 1 may be a header of numbers"):
        open_input("a.csv").matrix()
    assert open_input({"file": "a.csv", "header": True}).matrix().tolist() == rows.tolist()
    assert len(open_input({"file": "a.csv", "header": False}).matrix()) == SIZE + 1
    np.savetxt("a.csv", rows, "%g", ",")
    assert open_input("a.csv").matrix().tolist() == rows.tolist()


@pytest.mark.parametrize(
    ("header", "row_start", "separator"),
    [
        ("# a,b,c,d", "", ","),
        ("# id a b c d", "{} ", " "),
        ("# item features by class", "", " "),
        (",Unnamed: 0,0,1,2,3", "{0},{0},", ","),
        ('"","X","V1","V2","V3","V4"', '"{0}",{0},', ","),
        ('"V1" "V2" "V3" "V4"', '"{}" ', " "),
        ("id,1990,2000,2010,2020", "{},", ","),
        ("Name,My features,,", "", ","),
        ("Name,My features,,\na,b,c,d", "", ","),
        ("id,a,b,c,d\n-,cm,cm,kg,s", "{},", ","),
    ],
)
def test_headers_as_numpy_pandas_and_r_write_them(header, row_start, separator):
    lines = [row_start.format(n) + separator.join(map(str, x)) for n, x in enumerate(IMAGE, 1)]
    Path("a.csv").write_text("\n".join([header, *lines]))
    assert_is_the_sample()


def test_a_first_item_of_zeros_is_no_header():
    np.savetxt("a.csv", rows := np.r_[np.zeros((1, 3)), TEXT], "%g", ",")
    assert open_input("a.csv").matrix().tolist() == rows.tolist()


def test_the_class_that_pandas_joined_on_is_reached_by_position():
    write("a.csv", [*features(IMAGE, ""), ("0", CLASSES)])
    assert_is_the_sample(labels="a.csv:-1")
    with pytest.raises(InputError, match="has 0 at columns 1 and 5"):
        read(labels="a.csv:0")


def test_a_column_used_as_labels_or_ids_is_no_feature_in_any_file():
    used = [("y", CLASSES), ("sample", SHUFFLED)]
    write("a.csv", features(IMAGE) + used)
    write("b.csv", used + features(TEXT))
    assert_is_the_sample(text="b.csv", labels="a.csv:y", ids="a.csv:sample")
    assert_is_the_sample(image="a.csv:1..6", text="b.csv", labels="b.csv:1", ids="b.csv:2")
    assert matrix_beside(open_input("b.csv"), open_input("b.csv:sample")).shape == (SIZE, 4)


def test_a_feature_that_only_shares_the_labels_heading_stays():
    write("a.csv", list(zip("wxyz", IMAGE.T, strict=True)))
    write("y.csv", [("y", CLASSES)])
    assert_is_the_sample(labels="y.csv:y")


def test_columns_of_an_array_file():
    np.save("a.npy", np.c_[ROWS, IMAGE, CLASSES])
    assert_is_the_sample(
        image={"file": "a.npy", "drop": 1}, labels={"file": "a.npy", "columns": -1}
    )
    with pytest.raises(InputError, match="cannot be a view too"):
        read(image=np.eye(3)[CLASSES], labels=np.eye(3)[CLASSES])


@pytest.mark.parametrize(
    ("image", "text"),
    [
        ("a.csv:i0..i3", "a.csv:-3..-1"),
        ({"file": "a.csv", "drop": ["t0", 6, -1]}, {"file": "a.csv", "columns": ["T0", "6..7"]}),
    ],
)
def test_two_views_in_one_table(image, text):
    write("a.csv", features(IMAGE, "i") + features(TEXT, "t"))
    assert_is_the_sample(image=image, text=text)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        ("a.csv:ff1", "no column ff1. Did you mean f1"),
        ({"file": "a.csv", "columns": 0}, "Count from 1 to 4"),
        ("a.csv:1..99999999999", "Count from 1 to 4"),
        ("a.csv:3..2", "run backwards"),
        ({"file": "a.csv", "drop": "1..4"}, "no rows of numbers"),
        ({"file": "a.csv", "colums": 1}, "Did you mean columns"),
    ],
)
def test_a_wrong_choice_of_columns_is_named(image, message):
    write("a.csv", features(IMAGE))
    with pytest.raises(ValueError, match=message):
        read(image=image)


def test_a_wrong_heading_in_a_very_wide_table_is_named():
    Path("a.csv").write_text("\n".join(",".join([cell] * 30) for cell in ["x" * 5000, "1", "2"]))
    with pytest.raises(InputError, match="no column label"):
        open_input("a.csv:label").per_item()


def test_the_long_form_in_a_config_file(scsl, prepare):
    write("a.csv", [*features(IMAGE), *features(TEXT, "t"), ("y", CLASSES)], delimiter=":")
    table = {"file": "a.csv", "separator": ":"}
    write_arrays_config(
        table | {"drop": "t0..t2"}, table | {"columns": [5, 6, 7]}, table | {"columns": -1}
    )
    assert prepare().widths == {"image": 4, "text": 3}
    assert "rebuilding" not in scsl("prepare -c run.yaml").err
    message = scsl.error("prepare -c run.yaml --set dataset.source.all.labels.colums=1")
    assert "dataset.source.all.labels.colums is not a known key" in message


def test_header_and_separator_settle_what_is_unclear():
    Path("a.csv").write_text("1:2:3\n4:5:6\n")
    keys = {"file": "a.csv", "separator": ":"}
    assert open_input(keys | {"header": False}).matrix().tolist() == [[1, 2, 3], [4, 5, 6]]
    Path("a.csv").write_text("7:9\n4:5\n")
    assert open_input(keys | {"header": True}).matrix().tolist() == [[4, 5]]
    write("y.csv", [("0", CLASSES)])
    with pytest.raises(InputError, match="header: true"):
        read(image=IMAGE, labels="y.csv")


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["12%"] * SIZE, "'12%' is not a number"),
        (["NA"] * (SIZE - 1) + ["3"], "'NA' is not a number"),
        (["low"] * (SIZE - 2) + ["3", "low"], "'low' is not a number"),
    ],
)
def test_faulty_numbers_do_not_pass_for_text(column, message):
    write("a.csv", [*features(IMAGE), ("odd", column)])
    with pytest.raises(InputError, match=message):
        read()


def test_a_column_that_starts_with_gaps_does_not_pass_for_text():
    Path("a.csv").write_text("a,b,c\n" + "1.5,,2\n" * 60 + "1.5,7,2\n")
    with pytest.raises(InputError, match="b mixes text and numbers"):
        open_input("a.csv").matrix()


def write_with_ids(first, second, order):
    write("a.csv", [first, *features(IMAGE), ("label", NAMES)])
    write("b.csv", [*features(TEXT), second], order=order)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("id", ROWS), ("id", ROWS)),
        (("", ROWS), ("", ROWS)),
        (("id", [f"{row:03}" for row in ROWS]), ("item_id", ROWS * 1.0)),
        (("file", [f"img/a{r}.jpg" for r in ROWS]), ("doc", [f"txt/a{r}.txt" for r in ROWS])),
        (("id", [f"img{row}" for row in ROWS]), ("id", [f"txt{row}" for row in ROWS])),
    ],
)
def test_ids_in_another_order_are_refused(first, second):
    write_with_ids(first, second, ROWS)
    assert_is_the_sample(text="b.csv")
    write_with_ids(first, second, SHUFFLED)
    with pytest.raises(InputError, match="the id columns disagree"):
        read(text="b.csv")


def test_a_table_of_labels_needs_no_column_name_where_one_is_headed_so():
    flags = [("is_new", ROWS % 2), ("is_old", 1 - ROWS % 2)]
    write("y.csv", [("id", ROWS), *flags, ("label", NAMES)])
    assert_is_the_sample(image=IMAGE, labels="y.csv")
    write("y.csv", [("id", ROWS), ("year", ROWS % 5), ("species", NAMES)])
    with pytest.raises(InputError, match=r"Name one: y\.csv:species"):
        read(image=IMAGE, labels="y.csv")


def test_flags_beside_a_column_of_names_are_not_taken_for_the_labels():
    flags = [("is_new", ROWS % 2), ("is_old", 1 - ROWS % 2)]
    write("y.csv", [("id", ROWS), *flags, ("species", NAMES)])
    with pytest.raises(InputError, match=r"Name one: y\.csv:species"):
        read(image=IMAGE, labels="y.csv")


def test_labels_are_not_read_in_an_order_that_may_be_wrong():
    names = np.array([f"p{row}" for row in ROWS])
    shuffled = {"image": IMAGE, "text": TEXT[SHUFFLED]}
    ids = {"image": names, "text": names[SHUFFLED]}
    with pytest.raises(InputError, match=r"order of view image or of view text.*ids\.labels"):
        read(**shuffled, labels=CLASSES[SHUFFLED], ids=ids)
    assert_is_the_sample(**shuffled, labels=CLASSES[SHUFFLED], ids=ids | {"labels": ids["text"]})

    write("y.csv", [("file", np.char.add(names, ".jpg")), ("label", NAMES)], order=SHUFFLED)
    with pytest.raises(InputError, match="the id columns disagree"):
        read(image=IMAGE, labels="y.csv", ids={"image": names, "text": names})


def test_the_ids_of_labels_must_agree_too():
    write("a.csv", [("id", ROWS), *features(IMAGE)])
    write("y.csv", [("id", ROWS), ("label", NAMES)], order=SHUFFLED)
    for labels in ("y.csv", "y.csv:label"):
        with pytest.raises(InputError, match="the id columns disagree"):
            read(labels=labels)
    assert_is_the_sample(labels="y.csv", ids={"image": "a.csv:id", "text": ROWS})


def test_ids_of_different_things_and_row_numbers_may_differ():
    write_with_ids(("image_id", ROWS + 100), ("text_id", SHUFFLED + 500), ROWS)
    assert_is_the_sample(text="b.csv")
    write_with_ids(("id", ROWS), ("id", ROWS + 1), ROWS)
    assert_is_the_sample(text="b.csv")
    write_with_ids(("id", ROWS + 100), ("id", ROWS + 101), ROWS)
    with pytest.raises(InputError, match=r"item 1 is 100 in a\.csv"):
        read(text="b.csv")


def test_long_ids_stay_exact():
    ids = 2**60 + ROWS
    np.savetxt("ids.txt", ids, "%d")
    assert open_input("ids.txt").names().tolist() == ids.tolist()


@pytest.mark.parametrize(
    "lines",
    [
        ['2\t"open all night', "3\tshut", "4\tshut"],
        ['2\t"open all night', '3\ta "red" bus'],
        ['2\t"open all night', '3\ta nail of 5"', "4\tshut"],
        ['2\t"open all night'],
    ],
)
def test_a_quote_that_swallows_rows_is_named(lines):
    Path("a.tsv").write_text("\n".join(["1\tshut", *lines, ""]))
    with pytest.raises(InputError, match="line 2: a cell does not end"):
        list(read_rows(Path("a.tsv"), "\t"))


def test_a_quoted_cell_may_hold_lines():
    Path("a.csv").write_text('a,b,c\n1,"one, two\nthree, four",x\n2,"five" ,y\n')
    rows = list(read_rows(Path("a.csv"), ","))
    assert [(row.line, row.cells[1]) for row in rows[1:]] == [
        (2, "one, two\nthree, four"),
        (4, "five"),
    ]


@st.composite
def saved_table(draw, file, matrix, extra):
    """Writes a table, and gives a reference to each extra column."""
    separator = draw(st.sampled_from(",;\t |"))
    style = draw(st.sampled_from(["{}", "{:.4f}", "{:.18e}"]))
    mark = draw(st.sampled_from(".," if separator == ";" else "."))
    cells = np.vectorize(lambda value: style.format(value).replace(".", mark))(matrix)
    columns = features(cells, draw(st.sampled_from(["f", "V", "", "size in cm "])))
    for column in extra:
        columns.insert(draw(st.integers(0, len(columns))), column)
    header = draw(st.sampled_from([True, True, False]))
    order = SHUFFLED if file == "b.csv" and draw(st.booleans()) else ROWS
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    write(file, columns, header, order, delimiter=separator, quoting=quoting)
    start = draw(st.sampled_from(["", "\ufeff", "My features\n\n", "# saved by NumPy\n"]))
    end = draw(st.sampled_from(["", "\n\n", separator * 3 + "\n"]))
    Path(file).write_text(start + Path(file).read_text() + end, encoding="utf-8")
    places = {name: place for place, (name, _) in enumerate(columns, 1)}
    by_name = header and draw(st.booleans())
    references = [{"file": file, "columns": n if by_name else places[n]} for n, _ in extra]
    return references, order is SHUFFLED


@settings(max_examples=60)
@given(st.data())
def test_any_dialect_and_column_order_gives_the_same_data_or_a_refusal(data):
    ids = data.draw(st.sampled_from([ROWS, ROWS * 7 + 100, [f"p{row}.jpg" for row in ROWS]]))
    id_column = data.draw(st.sampled_from(["id", "image_id", "sample"])), ids
    classes = data.draw(st.sampled_from([CLASSES, CLASSES + 1.0, NAMES]))
    label_column = data.draw(st.sampled_from(["label", "y", "species"])), classes
    (a_ids, labels), _ = data.draw(saved_table("a.csv", IMAGE, [id_column, label_column]))
    (b_ids,), is_shuffled = data.draw(saved_table("b.csv", TEXT, [id_column]))

    assert_is_the_sample(text="b.csv", labels=labels, ids={"image": a_ids, "text": b_ids})
    if is_shuffled:
        with pytest.raises(InputError, match="the id columns disagree"):
            read(text="b.csv", labels=labels, ids=a_ids)
    else:
        assert_is_the_sample(text="b.csv", labels=labels, ids=a_ids)


@pytest.mark.parametrize("names", [["upper class", "polar bear"], ["cat,dog", "dog"]])
def test_a_lone_column_under_its_heading_is_not_split(folder, names):
    Path("labels.csv").write_text("\n".join(["class", *names * 3]))
    assert open_input("labels.csv:class").per_item().values.tolist() == names * 3


@pytest.mark.parametrize("separator", ",;\t |")
def test_a_title_that_is_the_wanted_heading_is_no_header(separator):
    write("y.csv", [("label", CLASSES), ("weight", ROWS / 2)], delimiter=separator)
    Path("y.csv").write_text("Label\n\n" + Path("y.csv").read_text())
    assert_is_the_sample(image=IMAGE, labels="y.csv:label")
