"""Freeing the disk that a run folder's models take, while every result stays.

A file is removed only if a record names it, or if it has a name that only the store gives.
"""

import filecmp
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from scsl_cli.common.errors import InputError
from scsl_cli.config.loading import flattened
from scsl_cli.experiments.history import Record, records
from scsl_cli.experiments.store import read_scores

IN_USE_SECONDS = 24 * 3600
_STORED = re.compile(r"models/[0-9a-f]{16}/[0-9a-f]{32}\.h5|(scores|values)/[0-9a-f]{16}\.h5")
_STORED_BY_1_1 = re.compile(r"([0-9a-f]{16}/){3}model\.h5")


class Freed(NamedTuple):
    """The files that were removed, their bytes on the disk, and the runs that lost their models."""

    files: int
    bytes: int
    runs: list[str]


def clean(run_path: Path, keep: int | None, rows: Mapping[str, Any]) -> Freed:
    """Remove from the store what no record names, unless it was used in the last day.

    With `keep`, remove every model but those of the last so many runs that fitted. A model also
    stays if it is an input of a kept run, or of `rows`, the config's present rows.
    """
    fitting = [record for record in records(run_path) if record.has_models]
    kept, dropped = (fitting, []) if keep is None else (fitting[:keep], fitting[keep:])
    fits = {_fit_of(path) for record in kept for path in _files(record, "scores")}
    paths = [path for path in _stored(run_path, keep is not None) if _fit_of(path) not in fits]
    if keep is None:
        paths = [path for path in paths if time.time() - path.stat().st_mtime > IN_USE_SECONDS]
    shown = {
        path.relative_to(record.folder) for record in kept for path in _files(record, "models")
    }
    models = {record.id: list(_files(record, "models")) for record in dropped}
    for record in dropped:
        for path in models[record.id]:
            name = path.relative_to(record.folder)
            is_shown_alone = name not in shown and _is_copy(run_path / name, path)
            paths += [path, run_path / name] if is_shown_alone else [path]
    inputs = _named_models([rows, *(record.config["methods"] for record in kept)])
    own = [p for p in dict.fromkeys(paths) if _lies_in(p, run_path) and p.resolve() not in inputs]
    emptied = [run for run, files in models.items() if not set(files).isdisjoint(own)]
    return Freed(len(own), _remove(own), emptied)


def _files(record: Record, kind: Literal["models", "scores"]) -> Iterator[Path]:
    """Yield the files that a record names, if they are still there."""
    for row in record.results.finished:
        paths = (record.file(kind, row, repeat) for repeat in range(record.results.repeats))
        yield from filter(Path.is_file, paths)


def _stored(run_path: Path, of_earlier_releases: bool) -> Iterator[Path]:
    store = run_path / "store"
    for path in filter(Path.is_file, store.rglob("*.h5")):
        name = path.relative_to(store).as_posix()
        if _STORED.fullmatch(name) or (of_earlier_releases and _STORED_BY_1_1.fullmatch(name)):
            yield path


def _named_models(blocks: Sequence[Mapping[str, Any]]) -> set[Path]:
    values = [str(value) for block in blocks for value in flattened(block).values()]
    return {Path(value).expanduser().resolve() for value in values if value.endswith(".h5")}


def _fit_of(path: Path) -> str:
    """Return the fit that a file of scores is of. A stored model is named by its own."""
    if "scores" in (path.parent.name, path.parent.parent.name):
        with suppress(InputError):
            return read_scores(path).fit_id
    return path.stem


def _is_copy(path: Path, original: Path) -> bool:
    return path.is_file() and (
        path.samefile(original) or filecmp.cmp(path, original, shallow=False)
    )


def _lies_in(path: Path, run_path: Path) -> bool:
    """Return whether a path leads to a file of the run folder, through no symbolic link."""
    return path.resolve() == run_path.resolve() / path.relative_to(run_path)


def _remove(paths: Sequence[Path]) -> int:
    """Remove files, and any folder that this empties. Return the bytes that no link now holds."""
    statuses = [path.stat() for path in paths]
    links = Counter(status.st_ino for status in statuses)
    for path in paths:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # it holds other files
            path.parent.rmdir()
    return sum({s.st_ino: s.st_size for s in statuses if links[s.st_ino] == s.st_nlink}.values())
