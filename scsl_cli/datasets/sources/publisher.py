"""Finding a publisher's files by name, in any folder or zip archive under a root."""

import io
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from scsl_cli.common.errors import InputError, MissingFilesError, reading
from scsl_cli.datasets.download import UNPACKING
from scsl_cli.datasets.formats.array_files import open_zip
from scsl_cli.datasets.formats.matlab import variable_spans

MOST_NAMED = 2


@dataclass(frozen=True)
class PublisherFile:
    """A file, or a member of the zip archive at `path`."""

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

    def matlab(self, **options: Any) -> dict[str, Any]:
        """Load a MATLAB file, with the options of SciPy's `loadmat`."""
        from scipy.io import loadmat

        with self.binary() as file:
            variable_spans(file, self.size, self)  # refuses one that is cut
            file.seek(0)
            return loadmat(file, **options)

    def lines(self) -> list[str]:
        with self.text() as file:
            return [line.strip() for line in file if line.strip()]


class PublisherFiles:
    """The files under a root, by name in any letter case. `advice` says where to get them."""

    def __init__(self, root: Path, advice: str) -> None:
        self.root, self.advice = root, advice
        self._by_name: dict[str, list[PublisherFile]] = {}
        for path in _files_under(root):
            for found in _contents(path):
                name = PureWindowsPath(found.member or path.name).name.lower()
                self._by_name.setdefault(name, []).append(found)

    @property
    def names(self) -> list[str]:
        return sorted(self._by_name)

    def missing(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name.lower() not in self._by_name]

    def require(self, names: Iterable[str]) -> None:
        """Raise MissingFilesError, saying where to get them, unless all these files are there."""
        missing = self.missing(names)
        if not missing:
            return
        more = f" and {len(missing) - MOST_NAMED:,} more" if len(missing) > MOST_NAMED else ""
        raise MissingFilesError(
            f"{self.root} lacks {', '.join(missing[:MOST_NAMED])}{more}.\n{self.advice}\n"
            f"Put them in {self.root}, or name their folder in dataset.source.root."
        )

    def get(self, name: str) -> PublisherFile:
        """Return the file of this name; of several copies, one that is not in an archive."""
        self.require([name])
        copies = self._by_name[name.lower()]
        if len({copy.size for copy in copies}) > 1:
            listed = " and ".join(map(str, copies))
            raise InputError(f"{listed} share a name but differ. Keep one of them under the root.")
        return min(copies, key=lambda copy: copy.member is not None)

    def paths(self, names: Sequence[str]) -> list[Path]:
        """Return the files and archives that hold these names."""
        self.require(names)
        return sorted({self.get(name).path for name in names})


def _files_under(root: Path) -> list[Path]:
    if root.is_file():
        return [root]
    paths = []
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith(UNPACKING)]
        paths += [Path(folder, name) for name in names]
    return sorted(path for path in paths if path.is_file())


def _contents(path: Path) -> list[PublisherFile]:
    is_resource_fork = path.name.startswith("._")  # macOS puts one beside each file that it copies
    if path.suffix.lower() != ".zip" or is_resource_fork:
        return [PublisherFile(path, None, path.stat().st_size)]
    with reading(path, "a zip archive"), open_zip(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    return [PublisherFile(path, member.filename, member.file_size) for member in members]
