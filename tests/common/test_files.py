import os
import shutil
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli.common.errors import InputError
from scsl_cli.common.files import content_digest, file_name, link, replacing, stamp, write_text


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "f").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("has_links", [True, False])
def test_a_link_replaces_its_target_and_is_a_copy_where_links_fail(
    tmp_path, monkeypatch, has_links
):
    def refuse(*_):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    (source := tmp_path / "source").write_text("new")
    (target := tmp_path / "target").write_text("old")
    for _ in range(2):
        link(source, target)
    assert target.read_text() == "new" and target.samefile(source) == has_links
    assert sorted(tmp_path.iterdir()) == [source, target]


@given(st.text(min_size=1), st.text(min_size=1))
def test_names_become_distinct_and_harmless_file_names(first, second):
    name = file_name(first)
    assert Path(name).name == name and not name.startswith(".")
    assert (name == file_name(second)) == (first == second)


def test_the_longest_names_can_be_written(tmp_path):
    for name in (f"{file_name('图' * 300)}.generated.h5", "a" * 255):
        write_text(tmp_path / name, "text")
        assert (tmp_path / name).read_text() == "text"


@pytest.mark.parametrize("name", ["file/below", "a" * 256, "folder"])
def test_a_path_that_cannot_be_written_is_one_error(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match="cannot be written"):
        write_text(tmp_path / name, "text")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder"]


def test_new_contents_of_the_same_size_and_time_are_noticed(tmp_path):
    (path := tmp_path / "f").write_text("old")
    copy = shutil.copy(path, tmp_path / "copy")
    before, status = stamp(path), path.stat()
    assert content_digest(path) == content_digest(copy)
    time.sleep(0.02)  # file times advance in ticks
    path.write_text("new")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert stamp(path) != before and content_digest(path) != content_digest(copy)
