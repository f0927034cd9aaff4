"""Writing files whole or not at all, and noticing when they change."""

import glob
import hashlib
import json
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from scsl_cli.common.errors import InputError

LONGEST_NAME = 80
ABANDONED_AFTER_SECONDS = 3600


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path)
    temporary = path.with_name(f".{path.name}.{uuid4().hex[:8]}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _remove_abandoned(path: Path) -> None:
    """A killed process cannot clean up after itself."""
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                leftover.unlink()


def require_disk_space(subject: str, needed: int, near: Path) -> None:
    folder = next(p for p in (near.absolute(), *near.absolute().parents) if p.exists())
    if needed > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{subject} takes {needed / 1e9:,.1f} GB, and the limit is the {free / 1e9:,.1f} GB "
            f"free in {folder}. Free some space, or use fewer items or features."
        )


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def digest(*parts: object) -> str:
    """A short, stable hash of JSON-like values."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def stamp(path: Path) -> tuple[int, int]:
    """Changes whenever the file is written."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def file_name(text: str) -> str:
    """A user's name as one harmless path component. Different names stay different."""
    plain = re.sub(r"[^\w.-]", "_", text).lstrip(".")[:LONGEST_NAME]
    return plain if plain == text else f"{plain}-{digest(text)[:6]}"
