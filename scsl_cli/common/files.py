"""Writing files whole or not at all, and noticing when they change."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

LONGEST_NAME = 80


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid4().hex[:8]}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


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
