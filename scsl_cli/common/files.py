"""Finding files, writing them whole or not at all, and noticing when they change."""

import errno
import glob
import hashlib
import json
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

from scsl_cli.common.errors import InputError, MissingFilesError

LONGEST_NAME = 80
# File systems allow 255 bytes; the rest is left for endings.
LONGEST_NAME_BYTES = 220
ABANDONED_AFTER_SECONDS = 3600
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


def require_file(path: Path, advice: str = "") -> Path:
    """Return the path of a file, or raise MissingFilesError with what is there in its place.

    `advice` is for a path at which there is nothing.
    """
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        if path.is_symlink():
            raise MissingFilesError(f"{path} links to {path.readlink()}, which is gone.") from None
        raise MissingFilesError(f"{path} does not exist. {advice}".strip()) from None
    except OSError as error:
        raise MissingFilesError(f"{path} cannot be read: {error.strerror}.") from None
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a pipe or a device"
        raise MissingFilesError(f"{path} is {kind}, where one file is needed.")
    return path


def cut_short(path: object) -> InputError:
    """Return the error for a file that ends before its contents do."""
    return InputError(f"{path} is truncated: its end is missing. Download or copy it again.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block finishes."""
    with temporary_beside(path) as temporary:
        yield temporary
        temporary.replace(path)


@contextmanager
def temporary_beside(path: Path) -> Iterator[Path]:
    """Yield a new, empty file in the folder of `path`. It is gone after the block."""
    prefix = f".{_cut(path.name, LONGEST_NAME_BYTES)}."
    temporary = path.parent / f"{prefix}{uuid4().hex[:8]}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent, prefix)
        temporary.touch()
    except OSError as error:
        raise _cannot_write(path, error) from error
    try:
        yield temporary
    except OSError as error:
        if error.errno in NO_ROOM or str(error.filename) == str(temporary):
            raise _cannot_write(path, error) from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder that becomes `path`. Raises FileExistsError if that is taken."""
    temporary = path.with_name(f".folder.{uuid4().hex[:8]}.part")
    try:
        temporary.mkdir(parents=True)
        _remove_abandoned(path.parent, ".folder.")
        yield temporary
        temporary.rename(path)
    except OSError as error:
        if path.exists():
            raise FileExistsError(path) from error
        raise _cannot_write(path, error) from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def link(source: Path, target: Path) -> None:
    """Make `target` a hard link to `source`, or a copy where links fail, in one rename."""
    with suppress(OSError):
        if target.samefile(source):
            return
    with replacing(target) as temporary:
        temporary.unlink()  # a link cannot take the name of a file that exists
        try:
            temporary.hardlink_to(source.resolve())
        except OSError:
            shutil.copyfile(source, temporary)


def _cannot_write(path: Path, error: OSError) -> InputError:
    remedy = "Make room" if error.errno in NO_ROOM else "Check its folder"
    return InputError(
        f"{path} cannot be written: {error.strerror}. {remedy}, or give another path."
    )


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Remove the old temporary files that killed processes left."""
    for leftover in folder.glob(f"{glob.escape(prefix)}*.part"):
        with suppress(OSError):
            status = leftover.stat()  # a new link has the old mtime of its file
            if time.time() - max(status.st_mtime, status.st_ctime) > ABANDONED_AFTER_SECONDS:
                (shutil.rmtree if leftover.is_dir() else os.unlink)(leftover)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def digest(*parts: object) -> str:
    """Return a short, stable hash of plain JSON values."""
    text = json.dumps(parts, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def package_digest() -> str:
    """Return a hash of all of scsl's source, as it was when this process first asked."""
    package = Path(__file__).parents[1]
    return digest([content_digest(path) for path in sorted(package.rglob("*.py"))])


def content_digest(path: Path) -> str:
    """Return a short hash of a file's bytes, which a copy shares."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def stamp(file: Path | int) -> tuple[int, ...]:
    """Return numbers that change whenever a file is written, replaced or copied.

    Programs can set the time of modification back, but not that of the last change of status.
    """
    status = os.stat(file)  # noqa: PTH116
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def file_name(text: str) -> str:
    """Return a user's name as one harmless path component. Different names stay different."""
    plain = re.sub(r"[^\w.-]", "_", text).lstrip(".")
    plain = _cut(plain[:LONGEST_NAME], LONGEST_NAME_BYTES)
    if os.name == "nt" and WINDOWS_DEVICE.fullmatch(plain):
        plain = f"_{plain}"
    return plain if plain == text else f"{plain}-{digest(text)[:6]}"


def _cut(name: str, most_bytes: int) -> str:
    return os.fsencode(name)[:most_bytes].decode(errors="ignore")
