import subprocess
import sys

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli.common.errors import InputError
from scsl_cli.common.hdf5 import SEAL_BYTES, create_stored, member_name, open_stored, write_array


@pytest.fixture
def stored(tmp_path):
    with create_stored(tmp_path / "m.h5", "model") as file:
        file.attrs["method"] = "cca"
        group = file.create_group("views")
        group.attrs["scale"] = 2.0
        contents = {"weights": np.ones((4, 3)), "mean": 0.5, "words": ["a", "é"], "none": []}
        for name, values in contents.items():
            write_array(group, name, values)
    return tmp_path / "m.h5"


def read(path):
    with open_stored(path, "model") as file:
        return file["views/weights"][()]


EDITS = {
    "value": lambda file: file["views/weights"].__setitem__((3, 2), 0),
    "scalar": lambda file: file["views/mean"].__setitem__((), 0),
    "text": lambda file: file["views/words"].__setitem__(1, "e"),
    "attribute": lambda file: file["views"].attrs.modify("scale", 3.0),
    "root attribute": lambda file: file.attrs.modify("method", "pls"),
    "name": lambda file: file.move("views/mean", "views/means"),
    "loss": lambda file: file.pop("views/none"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_any_change_breaks_the_checksum(stored, edit):
    assert read(stored).sum() == 12
    with h5py.File(stored, "r+") as file:
        EDITS[edit](file)
    with pytest.raises(InputError, match="checksum"):
        read(stored)


def test_zeros_anywhere_are_found_before_hdf5_meets_them(stored):
    sound = stored.read_bytes()
    for start in range(64, len(sound) - SEAL_BYTES - 64, 64):
        damaged = sound[:start] + bytes(64) + sound[start + 64 :]
        if damaged != sound:
            stored.write_bytes(damaged)
            with pytest.raises(InputError, match="checksum"):
                read(stored)


def test_a_file_without_a_checksum_opens(stored):
    with h5py.File(stored, "r+") as file:
        del file.attrs["checksum"]
        EDITS["value"](file)
    assert read(stored).sum() == 11


def test_a_file_that_another_program_holds_is_read(stored):
    hold = "import h5py, sys; f = h5py.File(sys.argv[1], 'a'); print(flush=True); input()"
    command = [sys.executable, "-c", hold, stored]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert read(stored).sum() == 12
        holder.communicate(b"\n")


def test_a_write_that_fails_is_one_error_and_leaves_the_old_file(stored):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        with pytest.raises(InputError, match="too large"), create_stored(stored, "model") as file:
            write_array(file, "weights", np.ones(10_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(stored.parent.iterdir()) == [stored] and read(stored).sum() == 12


@given(st.sets(st.text("a./%2F\0", max_size=4)))
def test_any_names_become_different_members(names):
    with h5py.File("names", "w", driver="core", backing_store=False) as file:
        for name in names:
            file[member_name(name)] = 0
        assert len(file) == len(names)


def test_text_that_hdf5_cannot_hold_is_refused(tmp_path):
    refusal = pytest.raises(InputError, match=r"'c\\x00at', in names, has a null character")
    with refusal, create_stored(tmp_path / "a.h5", "dataset") as file:
        write_array(file, "names", ["dog", "c\0at"])
    assert not list(tmp_path.iterdir())
