"""Fetching a config's files by checksum."""

import hashlib
import json
import os
import re
import tarfile
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from math import ceil
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import Field, field_validator

from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.feedback import note, track
from scsl_cli.common.files import (
    LONGEST_NAME_BYTES,
    digest,
    file_name,
    replacing,
    require_disk_space,
    stamp,
    write_text,
)
from scsl_cli.common.locks import taking_turns
from scsl_cli.common.settings import Settings, UserPath

# In hexadecimal digits. A checksum that names no kind is of the first kind with its length.
CHECKSUM_LENGTHS = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128, "git": 40}
RETRY_AFTER_SECONDS = (1, 2, 4)
SILENT_SECONDS = 30
CHUNK_BYTES = 1 << 20
BUSY_STATUSES = (408, 429)

ENDINGS = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


class _TransientError(Exception):
    """Another attempt may succeed."""


class Download(Settings):
    """A file to fetch into a folder. An archive is also unpacked there."""

    url: Annotated[str, Field(pattern=r"^https?://")]
    checksum: str
    into: UserPath = Path("data")

    @field_validator("checksum")
    @classmethod
    def _with_its_kind(cls, given: str) -> str:
        named, _, digits = given.strip().lower().rpartition(":")
        if re.fullmatch("[0-9a-f]+", digits):
            for kind, length in CHECKSUM_LENGTHS.items():
                if named in ("", kind) and len(digits) == length:
                    return f"{kind}:{digits}"
        kinds = ", ".join(f"{kind}: with {length}" for kind, length in CHECKSUM_LENGTHS.items())
        raise InputError(f"{given!r:.80} is not a checksum. Write {kinds} hexadecimal digits.")

    @property
    def path(self) -> Path:
        name = unquote(PurePosixPath(urlsplit(self.url).path).name) or "download"
        is_plain = re.fullmatch(r"\w[\w .,+()=@~-]*", name) is not None
        if is_plain and len(os.fsencode(name)) <= LONGEST_NAME_BYTES:
            return self.into / name
        ending = re.search(r"(\.tar)?\.[a-z0-9]{1,4}$|$", name, re.IGNORECASE)
        assert ending is not None
        return self.into / f"{file_name(name)}{ending[0]}"

    def fetch(self) -> None:
        """Quick and silent if the file is there already, or all that was unpacked from it is."""
        if self._is_done():
            return
        with taking_turns(self.into / ".download.lock", f"downloading into {self.into}"):
            if self._is_done():
                return
            if not self._is_here():
                self._download()
            if is_archive(self.path):
                unpack(self.path, self.checksum)

    def _is_done(self) -> bool:
        return is_unpacked(self.path, self.checksum) if is_archive(self.path) else self._is_here()

    def _is_here(self) -> bool:
        """The file is hashed again only once its stamp has changed."""
        if not self.path.is_file():
            return False
        record = self.path.with_name(f".{self.path.name}.verified")
        state = digest(self.checksum, stamp(self.path))
        with suppress(OSError, ValueError):
            if record.read_text() == state:
                return True
        if self._checksum_of(self.path) != self.checksum:
            return False
        with suppress(InputError):  # the folder may be read-only
            write_text(record, state)
        return True

    def _checksum_of(self, path: Path) -> str:
        kind = self.checksum.partition(":")[0]
        hasher = hashlib.new("sha1" if kind == "git" else kind, usedforsecurity=False)
        if kind == "git":
            hasher.update(f"blob {path.stat().st_size}\0".encode())
        with path.open("rb") as file:
            return f"{kind}:{hashlib.file_digest(file, lambda: hasher).hexdigest()}"

    def _download(self) -> None:
        note(f"downloading {self.url}")
        with replacing(self.path) as temporary:
            self._download_with_retries(temporary)
            if self.path.exists():
                aside = self.path.replace(self.path.with_name(f"{self.path.name}.old"))
                note(f"{self.path} had another checksum, and is kept as {aside}")

    def _download_with_retries(self, target: Path) -> None:
        wrong_checksums: list[str] = []
        for pause in (*RETRY_AFTER_SECONDS, None):
            try:
                _transfer(self.url, target)
                self._verify(target, wrong_checksums)
                return
            except _TransientError as error:
                if pause is None:
                    raise InputError(
                        f"{self.url} could not be downloaded in {len(RETRY_AFTER_SECONDS) + 1} "
                        f"attempts: {error}. Try later, or save it yourself as {self.path}."
                    ) from error
                note(f"{error}; trying again in {pause} s")
                time.sleep(pause)

    def _verify(self, target: Path, wrong_checksums: list[str]) -> None:
        found = self._checksum_of(target)
        if found == self.checksum:
            return
        if found in wrong_checksums:  # the same bytes twice are no accident of the transfer
            raise InputError(
                f"{self.url} does not match its checksum: it has {found}, and the config gives "
                f"{self.checksum}. Nothing was kept."
            )
        wrong_checksums.append(found)
        raise _TransientError("what arrived does not match the checksum")


def _transfer(url: str, target: Path) -> None:
    import requests

    try:
        with requests.get(url, stream=True, timeout=SILENT_SECONDS) as response:
            answer = f"the server answered {response.status_code} {response.reason}"
            if response.status_code >= 500 or response.status_code in BUSY_STATUSES:
                raise _TransientError(answer)
            if not response.ok:
                raise InputError(f"{url} could not be downloaded: {answer}. Check the address.")
            length = response.headers.get("Content-Length", "")
            size = int(length) if length.isdecimal() else 0
            require_disk_space(url, size, target)
            chunks = response.iter_content(CHUNK_BYTES)
            with target.open("wb") as file:
                file.writelines(track(chunks, "downloading", ceil(size / CHUNK_BYTES)))
    except requests.exceptions.SSLError as error:
        raise InputError(f"{url} could not be downloaded securely: {error}") from error
    except requests.Timeout as error:
        raise _TransientError(f"the server was silent for {SILENT_SECONDS} s") from error
    except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
        raise _TransientError("the connection failed") from error
    except requests.RequestException as error:
        raise InputError(f"{url} could not be downloaded: {error}") from error


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    is_file_or_folder: bool = True


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ENDINGS)


def is_unpacked(archive: Path, checksum: str) -> bool:
    """Whether all that came out of it is still there. The archive itself need not be."""
    try:
        record = json.loads(_record(archive).read_text())
        is_same, names = record["checksum"] == checksum, record["members"]
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return is_same and all(os.access(archive.parent / name, os.F_OK) for name in names)


def unpack(archive: Path, checksum: str) -> None:
    _record(archive).unlink(missing_ok=True)
    with reading(archive, "an archive"):
        members = _unpack_zip(archive) if archive.suffix.lower() == ".zip" else _unpack_tar(archive)
    record = {"checksum": checksum, "members": [member.name for member in members]}
    write_text(_record(archive), json.dumps(record))


def _record(archive: Path) -> Path:
    return archive.with_name(f".{archive.name}.unpacked")


def _unpack_zip(archive: Path) -> list[_Member]:
    with zipfile.ZipFile(archive) as zipped:
        members = [_Member(entry.filename, entry.file_size) for entry in zipped.infolist()]
        _check(archive, members)
        zipped.extractall(archive.parent)
    return members


def _unpack_tar(archive: Path) -> list[_Member]:
    with tarfile.open(archive) as tar:
        members = [
            _Member(entry.name, entry.size, entry.isfile() or entry.isdir()) for entry in tar
        ]
        _check(archive, members)
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        tar.extractall(archive.parent)
    return members


def _check(archive: Path, members: list[_Member]) -> None:
    for member in members:
        path = PureWindowsPath(member.name)  # reads both kinds of slash, and drives
        if not member.is_file_or_folder or path.anchor or ".." in path.parts:
            raise InputError(
                f"{archive} is not unpacked: {member.name} is a link or leaves the folder."
            )
    size = sum(member.size for member in members)
    require_disk_space(f"{archive}, unpacked,", size, archive.parent)
