"""Fetching a config's files by checksum, and unpacking those that are archives."""

import hashlib
import json
import os
import re
import shutil
import tarfile
import time
import zipfile
from contextlib import suppress
from email.message import Message
from math import ceil
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import Field, field_validator

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note, track
from scsl_cli.common.files import (
    ABANDONED_AFTER_SECONDS,
    LONGEST_NAME_BYTES,
    digest,
    file_name,
    stamp,
    temporary_beside,
    write_text,
)
from scsl_cli.common.settings import Settings, UserPath
from scsl_cli.datasets.formats.array_files import ZIP_SIGNATURE

if TYPE_CHECKING:
    from urllib3 import PoolManager

# In hexadecimal digits. A checksum that names no kind is of the first kind with its length.
CHECKSUM_LENGTHS = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128, "git": 40}
ARCHIVE_ENDINGS = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
SCRIPT_ENDINGS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".pl", ".do", ".action")
UNPACKING = ".unpacking."  # starts the name of a folder whose files may be half written
RETRIES = 3
BACKOFF_SECONDS = 1
RETRIED_STATUSES = (408, 429, *range(500, 600))
MOST_REDIRECTS = 20
SILENT_SECONDS = 30
CHUNK_BYTES = 1 << 20


class Download(Settings):
    """A file to fetch into a folder, unless it is there already.

    A file there with another checksum is kept as `NAME.old`. A zip or tar archive is unpacked whole
    or not at all, never outside the folder, and may then be deleted. A failed transfer is tried
    again up to three times. Redirects are followed, `https_proxy`, `http_proxy` and `no_proxy` are
    obeyed, and certificates are checked against the system's or those in `SSL_CERT_FILE`.

    Attributes:
        url: Its address.
        checksum: `md5:`, `sha1:`, `sha256:`, `sha512:` or `git:` and the digits, for the bytes on
            the server. Only `git:` needs its prefix.
        into: The folder.
        save_as: The file's name. By default the end of the address or, if that is no file name,
            what the server calls it.
    """

    url: Annotated[str, Field(pattern=r"^https?://")]
    checksum: str
    into: UserPath = Path("data")
    save_as: Annotated[str, Field(pattern=r"^[^./\\\x00][^/\\\x00]*$")] | None = None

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
        """Where the file is kept. A name that only the server knows is there once it is fetched."""
        if self.save_as:
            return self.into / self.save_as
        name = _last_part(self.url)
        if not _is_file_name(name):
            with suppress(OSError, ValueError):
                name = self._name_record.read_text(encoding="utf-8")
        return self.into / _harmless(name or "download")

    @property
    def _name_record(self) -> Path:
        return self.into / f".{digest(self.url, self.checksum)}.name"

    def fetch(self) -> None:
        """Download and unpack the file, unless it is there, or all that came out of it is."""
        if self._is_unpacked():
            return
        if not self._is_here():
            self._download()
        if _is_archive(self.path):
            self._unpack()

    def _is_here(self) -> bool:
        """Return whether the file is there, hashing it again only once its stamp has changed."""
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
        from urllib3.exceptions import HTTPError, MaxRetryError

        note(f"downloading {self.url}")
        with temporary_beside(self.path) as temporary:
            try:
                offered = _transfer(self.url, temporary)
            except HTTPError as error:
                cause = error.reason if isinstance(error, MaxRetryError) else error
                raise InputError(
                    f"{self.url} could not be downloaded: {cause}. "
                    f"Try later, or save it yourself as {self.path}."
                ) from error
            if (found := self._checksum_of(temporary)) != self.checksum:
                raise InputError(
                    f"{self.url} does not match its checksum: it has {found}, and the config gives "
                    f"{self.checksum}. Nothing was kept. Try again, or correct the checksum."
                )
            if not self.save_as and not _is_file_name(_last_part(self.url)):
                self._record_name(offered)
            if self.path.exists() and not self._is_here():  # another job may have fetched it
                aside = self.path.replace(self.path.with_name(f"{self.path.name}.old"))
                note(f"{self.path} had another checksum, and is kept as {aside}")
            temporary.replace(self.path)

    def _record_name(self, offered: list[str]) -> None:
        """Remember the first file name that the server offers, or that lies within the address."""
        address = urlsplit(self.url)
        in_query = [value for _, value in parse_qsl(address.query)]
        candidates = [*offered, *in_query, *unquote(address.path).split("/")[::-1]]
        names = (PureWindowsPath(candidate).name for candidate in candidates)
        if name := next(filter(_is_file_name, names), None):
            write_text(self._name_record, name)
        if self.path.exists() and not self._is_here():
            raise InputError(
                f"{self.url} would be saved as {self.path}, which is another file. Remove that, "
                "or give save_as in its entry of dataset.download."
            )
        note(f"saving it as {self.path}")

    @property
    def _unpacked_record(self) -> Path:
        return self.path.with_name(f".{self.path.name}.unpacked")

    def _is_unpacked(self) -> bool:
        """Return whether all that came out of the archive is there. The archive need not be."""
        try:
            record = json.loads(self._unpacked_record.read_text())
            is_same, names = record["checksum"] == self.checksum, record["members"]
        except (OSError, ValueError, LookupError, TypeError):
            return False
        return is_same and all(os.access(self.into / name, os.F_OK) for name in names)

    def _unpack(self) -> None:
        """Unpack into a hidden folder, and move the files out only once all of them are whole."""
        for leftover in self.into.glob(f"{UNPACKING}*"):  # of a job that was killed
            with suppress(OSError):
                if time.time() - leftover.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(leftover)
        try:
            with TemporaryDirectory(prefix=UNPACKING, dir=self.into) as folder:
                if self.path.suffix.lower() == ".zip" or _starts_as_zip(self.path):
                    # shutil would leave out any name with two dots in it, without a word.
                    with zipfile.ZipFile(self.path) as archive:
                        archive.extractall(folder)
                else:
                    shutil.unpack_archive(self.path, folder, "tar", filter="data")
                files = [p for p in Path(folder).rglob("*") if p.is_symlink() or not p.is_dir()]
                names = [str(file.relative_to(folder)) for file in files]
                for file, name in zip(files, names, strict=True):
                    (self.into / name).parent.mkdir(parents=True, exist_ok=True)
                    file.replace(self.into / name)
        except Exception as error:  # each format raises errors of its own
            raise InputError(
                f"{self.path} is not unpacked: {error}. Unpack it yourself, into {self.into}."
            ) from error
        write_text(self._unpacked_record, json.dumps({"checksum": self.checksum, "members": names}))


def _last_part(url: str) -> str:
    return unquote(PurePosixPath(urlsplit(url).path).name)


def _is_file_name(name: str) -> bool:
    """Return whether a name has a file's ending: not that of a script, a DOI or a version."""
    ending = PurePosixPath(name).suffix.lower()
    return bool(re.fullmatch(r"\.\d?[a-z][a-z0-9]*", ending)) and ending not in SCRIPT_ENDINGS


def _harmless(name: str) -> str:
    """Return a name as one path component, with its ending kept."""
    if re.fullmatch(r"\w[\w .,+()=@~-]*", name) and len(os.fsencode(name)) <= LONGEST_NAME_BYTES:
        return name
    ending = re.search(r"(\.tar)?\.[a-z0-9]{1,4}$|$", name, re.IGNORECASE)
    assert ending is not None
    return f"{file_name(name)}{ending[0]}"


def _is_archive(path: Path) -> bool:
    """Return whether a file is to be unpacked: by its ending or, without one, by its contents."""
    if _is_file_name(path.name):
        return path.name.lower().endswith(ARCHIVE_ENDINGS)
    if not _starts_as_zip(path):
        with suppress(tarfile.TarError, EOFError), tarfile.open(path) as tar:
            return tar.next() is not None
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:  # an .npz is a zip too
        return not all(name.endswith(".npy") for name in archive.namelist())
    return False


def _starts_as_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE


def _transfer(url: str, target: Path) -> list[str]:
    """Save the bytes that a server holds, which a Content-Encoding must not change.

    Returns the names that it offers for them: in Content-Disposition, and by redirecting.
    """
    from urllib3 import Retry
    from urllib3.exceptions import ProtocolError, ReadTimeoutError

    retries = Retry(
        total=None,
        connect=RETRIES,
        read=RETRIES,
        status=RETRIES,
        other=0,
        redirect=MOST_REDIRECTS,
        status_forcelist=RETRIED_STATUSES,
        backoff_factor=BACKOFF_SECONDS,
        respect_retry_after_header=False,
    )
    with _connections(url) as connections:
        while True:
            with connections.request(
                "GET", url, retries=retries, preload_content=False
            ) as response:
                if response.status >= 400:
                    raise InputError(
                        f"{url} could not be downloaded: the server answered {response.status} "
                        f"{response.reason}. Check the address."
                    )
                chunks = response.stream(CHUNK_BYTES, decode_content=False)
                count = ceil((response.length_remaining or 0) / CHUNK_BYTES)
                try:
                    with target.open("wb") as file:
                        file.writelines(track(chunks, "downloading", count))
                    headers = Message()
                    headers["Content-Disposition"] = response.headers.get("Content-Disposition", "")
                    return [headers.get_filename(""), _last_part(response.url or "")]
                except (ProtocolError, ReadTimeoutError) as error:  # Retry ends with the headers
                    retries = retries.increment("GET", url, error=error)
                    retries.sleep()


def _connections(url: str) -> "PoolManager":
    """Return a pool for an address, through the proxy that the environment gives for it."""
    from urllib.request import getproxies, proxy_bypass

    from urllib3 import PoolManager, ProxyManager, make_headers
    from urllib3.util import parse_url

    address, proxies = parse_url(url), getproxies()
    headers = make_headers(basic_auth=address.auth and unquote(address.auth))
    proxy = proxies.get(str(address.scheme)) or proxies.get("all")
    if not proxy or proxy_bypass(str(address.netloc)):
        return PoolManager(headers=headers, timeout=SILENT_SECONDS)
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    login = make_headers(proxy_basic_auth=unquote(parse_url(proxy).auth or "") or None)
    return ProxyManager(proxy, headers=headers, proxy_headers=login, timeout=SILENT_SECONDS)
