"""The files that a bundle needs for a user's class: its own, and the local ones that it imports."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name
from scsl_cli.experiments.history import Record


def bundled_code(name: str, record: Record) -> tuple[str, dict[str, bytes]]:
    """Return how a bundle names a row's class, and its files by their names in the bundle.

    The class's own file is the record's copy. No record has the modules that it imports.
    """
    method = record.config["methods"][name]["method"]
    location, _, class_name = method.rpartition(":")
    file = Path(location).expanduser() if location.lower().endswith(".py") else None
    # A module of the working directory keeps its place, as its package may hold relative imports.
    packages = {} if file else dict(_modules(location.split("."), [Path()]))
    in_place = [at for at in packages if location in ".".join(at.parts)][-1:]
    own = (
        record.folder / record.code[name]
        if name in record.code
        else file or next(iter(in_place), None)
    )
    if own is None or not own.is_file():
        raise InputError(f"run {record.id} has no copy of {location}. Run scsl train again.")

    folder, target = (
        (Path(), in_place[0]) if in_place else (Path("code", file_name(name)), Path(own.name))
    )
    if file or (location == "__main__" and not in_place):
        method = f"{(folder / target).as_posix()}:{class_name}"
    elif not in_place:
        note(f"{name}: whoever checks the bundle must install the package of {location}")
    files = _with_imports(packages | {target: own}, [file.parent, Path()] if file else [Path()])
    if others := [str(path) for at, path in files.items() if at != target]:
        note(f"{name}: no record holds {', '.join(others)}, so the bundle has today's")
    return method, {(folder / at).as_posix(): path.read_bytes() for at, path in files.items()}


def _with_imports(files: dict[Path, Path], folders: Sequence[Path]) -> dict[Path, Path]:
    """Add all that some files import from these folders. Each goes by its path within one."""
    waiting = list(files)
    for at in waiting:  # it grows
        for parts in _imported_names(files[at], at.parent.parts):
            for other, path in _modules(parts, folders):
                if other not in files:
                    files[other] = path
                    waiting.append(other)
    return files


def _imported_names(file: Path, package: tuple[str, ...]) -> Iterator[list[str]]:
    """Yield the dotted names in a file's import statements. Nothing is run."""
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = package[: len(package) + 1 - node.level] if node.level else ()
                module = [*start, *(node.module.split(".") if node.module else ())]
                yield from ([*module, alias.name] for alias in node.names)


def _modules(parts: Sequence[str], folders: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Yield the local files of a dotted name and of its packages, each after its inner path."""
    for depth in range(1, len(parts) + 1):
        for at in (Path(*parts[:depth], "__init__.py"), Path(f"{Path(*parts[:depth])}.py")):
            if found := [folder / at for folder in folders if (folder / at).is_file()]:
                yield at, found[0]
