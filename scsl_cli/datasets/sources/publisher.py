"""Finding a publisher's files by name, in any folder or zip archive under a root."""

import io
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO

from scsl_cli.common.errors import InputError, MissingFilesError, reading


@dataclass(frozen=True)
class Found:
    path: Path
    member: str | None
    size: int

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with reading(self, "the publisher's format"), ExitStack() as stack:
            if self.member is None:
                yield stack.enter_context(self.path.open("rb"))
            else:
                archive = stack.enter_context(zipfile.ZipFile(self.path))
                yield stack.enter_context(archive.open(self.member))

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self.binary() as file:
            yield io.TextIOWrapper(file, encoding="utf-8-sig")

    def lines(self) -> list[str]:
        with self.text() as file:
            return [line.strip() for line in file if line.strip()]


class PublisherFiles:
    """Names match in any letter case. `advice` says where missing files come from."""

    def __init__(self, root: Path, advice: str) -> None:
        self.root, self.advice = root, advice
        self._by_name: dict[str, list[Found]] = {}
        walk = os.walk(root, followlinks=True)
        paths = (
            [root] if root.is_file() else [Path(top, n) for top, _, names in walk for n in names]
        )
        for path in sorted(filter(Path.is_file, paths)):
            for found in _contents(path):
                name = PureWindowsPath(found.member or path.name).name.lower()
                self._by_name.setdefault(name, []).append(found)

    @property
    def names(self) -> list[str]:
        return sorted(self._by_name)

    def missing(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name.lower() not in self._by_name]

    def require(self, names: Iterable[str]) -> None:
        if missing := self.missing(names):
            more = f" and {len(missing) - 6:,} more" if len(missing) > 6 else ""
            raise MissingFilesError(
                f"{self.root} lacks {', '.join(missing[:6])}{more}. {self.advice} "
                "Put them there, or set dataset.source.root. Without them, scsl train runs the "
                "demo, and --synthetic runs this config on generated data."
            )

    def get(self, name: str, folder: str = "") -> Found:
        """Among several files of one name, those in `folder` count."""
        self.require([name])
        every = self._by_name[name.lower()]
        copies = [f for f in every if Path(str(f)).parent.name.lower() == folder.lower()] or every
        if len({copy.size for copy in copies}) > 1:
            listed = " and ".join(map(str, copies))
            raise InputError(f"{listed} share a name but differ. Keep one of them under the root.")
        return min(copies, key=lambda copy: copy.member is not None)

    def paths(self, names: Iterable[str], folder: str = "") -> list[Path]:
        self.require(names := list(names))
        return sorted({self.get(name, folder).path for name in names})


def _contents(path: Path) -> list[Found]:
    if path.suffix.lower() != ".zip" or path.name.startswith("._"):
        return [Found(path, None, path.stat().st_size)]
    with reading(path, "a zip archive"), zipfile.ZipFile(path) as archive:
        return [Found(path, m.filename, m.file_size) for m in archive.infolist() if not m.is_dir()]
