"""A large text table, which Arrow reads, gives what the same table gives row by row."""

from math import inf
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.collection import ItemFilter
from scsl_cli.datasets.formats.text import regular
from scsl_cli.datasets.formats.text.table import TextTable
from scsl_cli.datasets.sources.registry import parse_source

NUMBERS = np.random.default_rng(0).normal(size=(70, 4))
ODD_CELLS = [
    *("", " ", "NA", "nan", "inf", "true", "1_0", "0x1A", "+1", "1.", "1d3", "−2", "#"),
    *(" 3 ", '"4"', ' "5"', '"6" ', '"1,5"', '"a""b"', 'a"b', '"a"b', '"', '"a\nb"', "\ta", "é"),
    *("a\rb", "\xa0", "\ufeffa", "\0", '" "', "sep=", '\t"a"'),
]
ODD_LINES = ["", " ", "|||||", '""|""|""|""|""|""', "# a remark", "id|label|a|b|c|d", "sep=|"]


def write(path, separator=",", ending="\n", cells=(), lines=(), above=""):
    rows = [[f"item{i}", "xyz"[i % 3], *map(str, row)] for i, row in enumerate(NUMBERS)]
    for row, column, cell in cells:
        rows[row][column] = cell
    text = ["id|label|a|b|c|d", *map("|".join, rows)]
    for place, line in lines:
        text.insert(place, line)
    path.write_bytes((above + ending.join([*text, ""]).replace("|", separator)).encode())


def outcome(path, fewest_bytes):
    views = {"image": f"{path}:a..b", "text": f"{path}:c..d"}
    block = {"views": views, "labels": f"{path}:label", "ids": f"{path}:id"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(regular, "FEWEST_BYTES", fewest_bytes)
        try:
            found = parse_source({"kind": "arrays", "all": block}).read(ItemFilter(), Path())
        except InputError as error:
            return str(error)
    pool = found.pools[0]
    arrays = [*pool.views.values(), pool.labels, pool.ids, found.label_names]
    return repr([np.asarray(array).tolist() for array in arrays])


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize("above", ["", "\ufeff", "Features\r\n\r\n"])
def test_an_ordinary_table_is_read_whole_and_to_the_last_digit(
    folder, monkeypatch, separator, above
):
    monkeypatch.setattr(regular, "FEWEST_BYTES", 0)
    monkeypatch.setattr(regular, "BLOCK_BYTES", 1000)
    write(folder / "a.csv", separator, "\r\n", lines=[(60, "")], above=above)
    numbers, cells = regular.read_regular(TextTable.open(folder / "a.csv"), [5, 2, 3], [0])
    assert np.array_equal(numbers, NUMBERS[:, [3, 0, 1]])
    assert cells == {0: [f"item{row}" for row in range(70)]}


@pytest.mark.parametrize("cell", ODD_CELLS)
@pytest.mark.parametrize("column", [0, 1, 5])
def test_an_odd_cell_gives_the_same_values_or_the_same_error(folder, cell, column):
    write(folder / "a.csv", cells=[(60, column, cell)])
    assert outcome(folder / "a.csv", 0) == outcome(folder / "a.csv", inf)


@settings(max_examples=100)
@given(
    separator=st.sampled_from(",;\t "),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    cells=st.lists(
        st.tuples(st.integers(0, 69), st.integers(0, 5), st.sampled_from(ODD_CELLS)), max_size=2
    ),
    lines=st.lists(st.tuples(st.integers(0, 71), st.sampled_from(ODD_LINES)), max_size=1),
    above=st.sampled_from(["", "\ufeff", "Features\n\n", '"two\nlines"\n', "old Mac\r"]),
)
def test_so_does_any_mix_of_oddities(tmp_path_factory, **oddities):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    write(path, **oddities)
    assert outcome(path, 0) == outcome(path, inf)
