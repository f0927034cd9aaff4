from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli.common.files import file_name, replacing


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "f").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@given(st.text(min_size=1), st.text(min_size=1))
def test_names_become_distinct_and_harmless_file_names(first, second):
    name = file_name(first)
    assert Path(name).name == name and not name.startswith(".")
    assert (name == file_name(second)) == (first == second)
