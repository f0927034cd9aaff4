"""Parquet, Arrow, JSON Lines and safetensors, against the arrays that they were written from."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from safetensors.numpy import save_file

from scsl_cli import load_dataset
from scsl_cli.common.errors import InputError
from scsl_cli.datasets.formats.reference import Reference
from tests.support.projects import write_arrays_config, write_config
from tests.support.samples import sample

pytestmark = pytest.mark.usefixtures("folder")

TABLES = ["f.parquet", "f.arrow", "stream.arrow", "f.jsonl"]
(IMAGE, TEXT), LABELS = sample(60)
NAMES = np.array(list("abcde"))


def write(name, columns):
    table = pa.table(columns)
    if name.endswith(".parquet"):
        pq.write_table(table, name, row_group_size=7)
    elif name.endswith(".arrow"):
        with (pa.ipc.new_stream if "stream" in name else pa.ipc.new_file)(
            name, table.schema
        ) as file:
            file.write_table(table, 7)
    else:
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))


def by_column(stem, matrix):
    return {f"{stem}{index}": column for index, column in enumerate(matrix.T)}


def read(reference):
    whole = Reference.parse(reference).matrix()
    assert np.array_equal(np.vstack(list(Reference.parse(reference).blocks())), whole)
    return whole


def assert_holds_the_sample(path="data/run.h5"):
    data = load_dataset(path)
    for split in (data.train, data.test):
        rows = [np.flatnonzero((row == IMAGE).all(axis=1))[0] for row in split.views["image"][:]]
        assert np.array_equal(split.views["text"][:], TEXT[rows])
        assert np.array_equal(split.labels, LABELS[rows])
    assert len(data.train) + len(data.test) == len(LABELS)


@pytest.mark.parametrize("name", [*TABLES, "f.safetensors"])
@given(data=st.data())
def test_a_matrix_comes_back_as_it_was(name, data):
    kinds = ["f8", "i8"] if name == "f.jsonl" else ["f8", "f4", "f2", "i8", "u1", "?"]
    shape = array_shapes(min_dims=2, max_dims=2, max_side=16)
    values = {"min_value": 0, "max_value": 100}
    kind = data.draw(st.sampled_from(kinds))
    matrix = data.draw(arrays(kind, shape, elements=None if kind == "?" else values))
    if name == "f.safetensors":
        save_file({"x": matrix, "other": matrix[:1]}, name)
    else:
        lists = pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])
        write(name, {"x": lists.cast(pa.list_(lists.type.value_type)), **by_column("f", matrix)})
        assert np.array_equal(read(f"{name}:f0..f{matrix.shape[1] - 1}"), matrix)
    found = read(f"{name}:x")
    assert found.dtype == matrix.dtype and np.array_equal(found, matrix)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    "labels",
    [
        LABELS.tolist(),
        [NAMES[row > 0].tolist() for row in LABELS],
        [np.flatnonzero(row).tolist() for row in LABELS],
    ],
    ids=["indicators", "names", "class ids"],
)
def test_inspect_writes_a_config_that_reads_lists(scsl, name, labels):
    ids = [f"p{row}" for row in range(60)]
    write(name, {"id": ids, "image": list(IMAGE), "text": list(TEXT), "labels": labels})
    scsl("inspect", name, "--write run.yaml")
    scsl("prepare -c run")
    assert_holds_the_sample()
    assert load_dataset("data/run.h5").test.ids[0].startswith("p")


@pytest.mark.parametrize("name", TABLES)
def test_inspect_joins_a_run_of_columns_into_a_view(scsl, name):
    write(name, by_column("img_", IMAGE) | by_column("txt", TEXT) | by_column("label", LABELS))
    scsl("inspect", name, "--write run.yaml")
    views = yaml.safe_load(Path("run.yaml").read_text())["dataset"]["source"]["all"]["views"]
    assert views == {"image": f"{name}:img_0..img_11", "text": f"{name}:txt0..txt7"}
    scsl("prepare -c run")
    assert_holds_the_sample()


def test_inspect_reads_safetensors_whatever_their_header_starts_with(scsl):
    save_file({"image": IMAGE, "text": TEXT, "labels": LABELS}, "f.safetensors")
    scsl("inspect f.safetensors --write run.yaml")
    scsl("prepare -c run")
    assert_holds_the_sample()
    for padding in range(64):  # a length of 128 starts as a pickle does
        save_file({"x": IMAGE}, "f.bin", {"note": "x" * padding})
        assert np.array_equal(read("f.bin"), IMAGE)


def test_labels_and_ids_are_never_features(scsl):
    other = {"id": np.arange(60) + 100, "__index_level_0__": np.arange(60), "note": ["x"] * 60}
    write("a.parquet", by_column("", IMAGE) | {"class": LABELS.argmax(axis=1)} | other)
    write("b.parquet", by_column("t", TEXT) | by_column("y", LABELS))
    write_arrays_config("a.parquet", "b.parquet:1..-1", "b.parquet:y0..y4")
    assert "left out of the features: class, id, note" in scsl("prepare -c run").err
    assert_holds_the_sample()


def test_files_in_different_orders_are_refused_until_ids_match_them(scsl):
    ids, order = np.array([f"p{row}" for row in range(60)]), np.arange(60)[::-1]
    write("a.parquet", {"id": ids, "x": list(IMAGE), "y": LABELS.tolist()})
    write("b.jsonl", {"id": ids[order], "x": list(TEXT[order])})
    write_arrays_config("a.parquet:x", "b.jsonl:x", "a.parquet:y")
    assert "item 1 is p0 in a.parquet (id), but p59 in b.jsonl (id)" in scsl.error("prepare -c run")
    scsl("prepare -c run --set", ["dataset.source.all.ids={image: a.parquet:id, text: b.jsonl:id}"])
    assert_holds_the_sample()


def test_categories_and_tensors_are_read_as_their_values():
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(IMAGE)
    write("f.parquet", {"x": tensors, "y": pa.array(["cat", "dog"] * 30).dictionary_encode()})
    assert np.array_equal(read("f.parquet:x"), IMAGE)
    assert Reference.parse("f.parquet:Y").names()[:3].tolist() == ["cat", "dog", "cat"]


def test_json_lines_as_they_are_saved(monkeypatch):
    monkeypatch.setattr("scsl_cli.datasets.formats.arrow_files.LONGEST_LINE", 64)
    lines = ['{"x": [0, 1]}'] * 20 + ["", '{"z": 1, "x": [0.5, 1e3]}']
    Path("f.json").write_text("\ufeff" + "\r\n".join(lines), "utf-8")
    assert read("f.json:x").tolist() == [[0, 1]] * 20 + [[0.5, 1000]]


@pytest.mark.parametrize("line", ['{"x": [1, NaN]}', '{"x": [1, 2],}', "# a remark", '{"x": [1, '])
def test_a_line_that_is_no_json_is_named(line):
    Path("f.jsonl").write_text('{"x": [0, 1]}\n\n' + line)
    with pytest.raises(InputError, match=r"^f.jsonl, line 3, cannot be read as JSON"):
        Reference.parse("f.jsonl:x").matrix()


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1.0], r"x is ragged: item 18 \(counting from 1; row 17 from 0\) has 1 values"),
        (None, r"x holds a null, first in item 18 "),
        ([None, 1.0], r"x holds a null, first in item 18 "),
    ],
)
def test_a_bad_row_is_named(name, row, message):
    write(name, {"x": [[0.5, 1.0]] * 17 + [row] + [[0.5, 1.0]] * 9})
    with pytest.raises(InputError, match=message):
        Reference.parse(f"{name}:x").matrix()
    with pytest.raises(InputError, match=message):
        list(Reference.parse(f"{name}:x").blocks())


@pytest.mark.parametrize("name", [*TABLES, "f.safetensors"])
@pytest.mark.parametrize("command", ["prepare -c run", "inspect FILE"])
def test_a_cut_file_is_refused(scsl, name, command):
    if name == "f.safetensors":
        save_file({"x": IMAGE, "t": TEXT}, name)
    else:
        write(name, {"x": list(IMAGE), "t": list(TEXT)})
    whole = Path(name).read_bytes()
    write_config({"kind": "arrays", "all": {"views": {"a": f"{name}:x", "b": f"{name}:t"}}})
    for size in (3, len(whole) // 2, len(whole) - 8):  # the last is a stream's end marker
        Path(name).write_bytes(whole[:size])
        assert name in scsl.error(command.replace("FILE", name))


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("f.parquet:imag", "no column imag. Did you mean image"),
        ("f.parquet", "image holds lists, so name it alone"),
        ("f.parquet:name", "name holds string, where numbers are needed"),
    ],
)
def test_a_wrong_column_is_named(reference, message):
    write("f.parquet", {"image": list(IMAGE), "text": list(TEXT), "name": ["x"] * 60})
    with pytest.raises(InputError, match=message):
        Reference.parse(reference).matrix()


def test_the_line_that_converts_a_pt_file_works(scsl):
    torch = pytest.importorskip("torch")
    tensors = {"x": torch.tensor(IMAGE).T, "half": torch.tensor(TEXT).bfloat16(), "name": "a"}
    torch.save(tensors, "my features.pt")
    _, *words = shlex.split(scsl.error("inspect", ["my features.pt"]).partition("run: ")[2])
    subprocess.run([sys.executable, *words], check=True)
    assert np.array_equal(read("my features.safetensors:x"), IMAGE.T)
    assert np.array_equal(read("my features.safetensors:half"), tensors["half"].float())
