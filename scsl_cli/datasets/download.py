"""Fetching a config's files by checksum, and unpacking them safely."""

import logging
import tarfile
import zipfile
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field

from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name, require_disk_space, write_text
from scsl_cli.common.settings import Settings, UserPath


class Download(Settings):
    url: Annotated[str, Field(pattern=r"^https?://")]
    checksum: Annotated[str, Field(pattern=r"^((md5|sha1|sha256|sha512):)?[0-9a-fA-F]{32,128}$")]
    into: UserPath = Path("data")

    def fetch(self) -> None:
        import pooch

        name = file_name(PurePosixPath(urlsplit(self.url).path).name or "download")
        if not (self.into / name).exists():
            note(f"downloading {self.url}")
        pooch.get_logger().setLevel(logging.ERROR)
        with reading(self.url, "a download"):
            archive = Path(pooch.retrieve(self.url, self.checksum, fname=name, path=self.into))
        done = archive.with_name(f".{name}.unpacked")
        is_archive = name.lower().endswith(
            (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
        )
        if is_archive and not (done.exists() and done.read_text() == self.checksum):
            with reading(archive, "an archive"):
                _unpack(archive, self.into)
            write_text(done, self.checksum)


def _unpack(archive: Path, folder: Path) -> None:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            _check(archive, [(m.filename, m.file_size, True) for m in zipped.infolist()], folder)
            zipped.extractall(folder)
        return
    with tarfile.open(archive) as tar:
        _check(archive, [(m.name, m.size, m.isfile() or m.isdir()) for m in tar], folder)
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        tar.extractall(folder)


def _check(archive: Path, members: list[tuple[str, int, bool]], folder: Path) -> None:
    """Each member's name, its size, and whether it is a plain file or folder."""
    for name, _, is_plain in members:
        path = PureWindowsPath(name)  # reads both kinds of slash, and drives
        if not is_plain or path.anchor or ".." in path.parts:
            raise InputError(f"{archive} is not unpacked: {name} is a link or leaves the folder.")
    require_disk_space(f"{archive}, unpacked,", sum(size for _, size, _ in members), folder)
