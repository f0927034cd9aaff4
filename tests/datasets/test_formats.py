import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import io, sparse

from scsl_cli import load_dataset, load_model
from scsl_cli.common.arrays import as_rows
from scsl_cli.common.errors import InputError
from scsl_cli.datasets.formats.reference import Reference
from tests.support.matlab73 import save_matlab73

pytestmark = pytest.mark.usefixtures("folder")
SQUARE = np.arange(9.0).reshape(3, 3)


def read(reference):
    return np.asarray(as_rows(Reference.parse(reference).matrix())).tolist()


def cell(*values):
    return np.array([*values, None], object)[:-1]


@pytest.mark.parametrize(
    "reference", ["a.npy", "a.npz:x", "a.npz", "s.npz", "a.h5:g/x", "a.h5:/g/x", "v4.mat:x"]
)
def test_numpy_scipy_and_hdf5_files(reference):
    np.save("a.npy", SQUARE)
    np.savez("a.npz", x=SQUARE)
    sparse.save_npz("s.npz", sparse.csr_array(SQUARE))
    io.savemat("v4.mat", {"x": SQUARE}, format="4")
    with h5py.File("a.h5", "w") as file:
        file["g/x"] = SQUARE
    assert read(reference) == SQUARE.tolist()


@pytest.mark.parametrize("name", ["x", "sp", "X{2}", "X{1,2}", "s.inner.y", "s.views{1}"])
@pytest.mark.parametrize("version", ["5", "7.3", "7.3 with an older header"])
def test_matlab_files_read_as_matlab_shows_them(name, version):
    make_cell = cell if version == "5" else lambda *values: list(values)
    variables = {
        "x": SQUARE,
        "sp": sparse.csc_array(SQUARE),
        "X": make_cell(np.ones((2, 2)), sparse.csc_array(SQUARE)),
        "s": {"inner": {"y": SQUARE}, "views": make_cell(SQUARE)},
    }
    if version == "5":
        io.savemat("f.mat", variables, do_compression=True)
    else:
        save_matlab73(
            Path("f.mat"), variables, b"MATLAB 5.0" if "older" in version else b"MATLAB 7.3"
        )
    assert read(f"f.mat:{name}") == SQUARE.tolist()


def test_cells_of_names():
    io.savemat("old.mat", {"y": cell("cat", "horse")})
    save_matlab73(Path("new.mat"), {"y": ["cat", "horse"]})
    for file in ("old.mat", "new.mat"):
        assert Reference.parse(f"{file}:y").names().tolist() == ["cat", "horse"]


def test_stray_bytes_after_the_last_variable():
    io.savemat("f.mat", {"x": SQUARE})
    with Path("f.mat").open("ab") as file:
        file.write(b"stray bytes at the end")
    assert read("f.mat:x") == SQUARE.tolist()


def test_a_wrong_name_lists_the_arrays():
    io.savemat("f.mat", {"I_tr": SQUARE, "X": cell(np.ones((2, 5)))})
    with pytest.raises(InputError, match=r"no array I_train.*I_tr \(3, 3\).*X\{1\} \(2, 5\)"):
        read("f.mat:I_train")


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize("reference", ["f.npy", "f.npz:x", "f.pkl", "f.dat"])
def test_pickles_are_refused_unopened(reference):
    np.save("f.npy", cell(Trap()))
    np.savez("f.npz", x=cell(Trap()))
    for name in ("f.pkl", "f.dat"):
        Path(name).write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="pickle"):
        read(reference)
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["f.npy", "f.npz", "v4.mat", "v7.mat", "v73.mat", "f.h5"])
def test_a_truncated_file_is_called_so_wherever_it_is_cut(name):
    arrays = dict(zip("xy", np.random.default_rng(0).random((2, 20, 20)), strict=True))
    np.save("f.npy", arrays["x"])
    np.savez("f.npz", **arrays)
    io.savemat("v4.mat", arrays, format="4")
    io.savemat("v7.mat", arrays, do_compression=True)
    save_matlab73(Path("v73.mat"), arrays)
    with h5py.File("f.h5", "w") as file:
        file.update(arrays)
    whole = Path(name).read_bytes()
    for size in (0, 50, 130, 530, 2000, len(whole) - 1):
        Path(name).write_bytes(whole[:size])
        with pytest.raises(InputError, match=f"{name} is {'truncated' if size else 'empty'}"):
            read(name if name == "f.npy" else f"{name}:y")


@pytest.mark.parametrize("text", [b"1,2,5\n4,5", b"1,2,5\n4,5,", b"1,2,a\n4,5,\xc3"])
def test_truncated_text_is_called_so(text):
    Path("f.csv").write_bytes(text)
    with pytest.raises(InputError, match="truncated"):
        read("f.csv")


def test_what_is_in_a_files_place_is_named():
    Path("features").mkdir()
    Path("link.npy").symlink_to("gone.npy")
    for name, cause in {"features": "is a folder", "link.npy": "links to gone.npy"}.items():
        for opening in (read, load_dataset, load_model):
            with pytest.raises(InputError, match=cause):
                opening(name)


def test_an_array_past_the_limit_of_size_is_refused_unread():
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("x", (10**8, 10**7), float, chunks=(10, 10))
    with pytest.raises(InputError, match="the limit is"):
        read("f.h5:x")


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3\n4,5.25,6e-1\n",
        "\ufeff1.5,-2,3\r\n4,5.25,0.6",
        "1,5;-2;3\n4;5,25;0,6\n",
        "sep=;\n1,5;-2;3;;\n;;;;\n4;5,25;0,6;;\n",
        '"1,5",-2,3\n4,"5,25","0,6"\n',
        "1.5\t-2\t3\t\n\n4\t5.25\t.6\t\n",
        "  1.5   -2   3 \n  4   5.25   0.6\n",
        "# saved by NumPy\n1.5 -2 3\n4 5.25 0.6\n",
        "Features, 2007\n\na,b,c\n1.5, -2, 3\n4, 5.25, 0.6\n",
        ",0,1,2\n0,1.5,-2,3\n1,4,5.25,0.6\n",
        "ID,a,b,c\n7,1.5,-2,3\n8,4,5.25,0.6\n",
        '"a" "b" "c"\n"x" 1.5 -2 3\n"y" 4 5.25 0.6\n',
        "a,b,c,Label\n1.5,-2,3,1\n4,5.25,0.6,2\n",
    ],
)
def test_text_as_people_save_it(text):
    Path("f.csv").write_bytes(text.encode())
    assert read("f.csv") == [[1.5, -2, 3], [4, 5.25, 0.6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"1,2,5\n4,5\n", "line 2: 2 cells"),
        (b"1,2,5\n4,,6\n", "line 2: an empty cell"),
        (b"1,2,x5\n4,5,6\n", "line 1: 'x5' is not a number"),
        (b"#DIV/0!,2,5\n4,5,6\n", "line 1: '#DIV/0!' is not a number"),
        (b"1,234;5\n2,500;6\n", "decimals or thousands"),
        (b"1.5;2,5\n3;4\n", "decimals or thousands"),
        (b"a,b\n", "no rows of numbers"),
        ("1,5\n3,4\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_ambiguous_text_names_its_cause(text, message):
    Path("f.csv").write_bytes(text)
    with pytest.raises(InputError, match=message):
        read("f.csv")
