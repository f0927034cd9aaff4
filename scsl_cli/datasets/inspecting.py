"""A first guess at the source for a file, from its names and shapes."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.feedback import note
from scsl_cli.datasets.array_names import NO_FILE, NO_VIEW, Named, guess_source
from scsl_cli.datasets.formats.array_files import list_entries
from scsl_cli.datasets.formats.entry import Entry
from scsl_cli.datasets.formats.reference import Reference
from scsl_cli.datasets.formats.text import cells
from scsl_cli.datasets.formats.text.captions import read_captions
from scsl_cli.datasets.formats.text.headers import mostly_numbers
from scsl_cli.datasets.formats.text.id_columns import holds_ids
from scsl_cli.datasets.formats.text.text_table import TextTable

_ONE_OF_A_SET = re.compile(r"(?P<before>.*(?<![a-z]))[ivxyl]all(?P<after>[^a-z].*)", re.IGNORECASE)


def survey(path: Path) -> tuple[dict[str, Entry], dict[str, Any]]:
    """The file's arrays, and a source in which capitals mark what could not be guessed."""
    entries = list_entries(path)
    if entries is None:
        return _survey_text(path)
    arrays = _named(path, entries)
    for companion in _companions(path):
        with suppress(InputError):
            arrays = _named(companion, list_entries(companion) or {}) | arrays
    source = guess_source(arrays)
    if "labels" not in source["all" if "all" in source else "test"]:
        note(f"no labels were found in {path}. If they are in another file, add labels: {NO_FILE}")
    return entries, source


def _named(path: Path, entries: Mapping[str, Entry]) -> dict[str, Named]:
    return {
        name: Named(f"{path}:{name}" if name else str(path), entry.shape, entry.kind)
        for name, entry in entries.items()
    }


def _companions(path: Path) -> list[Path]:
    """DCMH's data comes as NAME-iall.mat, NAME-yall.mat and NAME-lall.mat."""
    own = _ONE_OF_A_SET.fullmatch(path.name)
    if own is None:
        return []
    others = {other: _ONE_OF_A_SET.fullmatch(other.name) for other in sorted(path.parent.iterdir())}
    return [
        other
        for other, parts in others.items()
        if parts and parts.groups() == own.groups() and other != path
    ]


def _survey_text(path: Path) -> tuple[dict[str, Entry], dict[str, Any]]:
    try:
        listed = read_captions(path)
    except InputError:
        if path.suffix.lower() == ".json":
            raise
        return _survey_table(path)
    width = 2 if listed.label_heading is None else 3
    entry = Entry((len(listed.captions), width), "text", lambda: listed.captions)
    return {"": entry}, {"kind": "files", "csv" if listed.is_table else "captions": str(path)}


def _survey_table(path: Path) -> tuple[dict[str, Entry], dict[str, Any]]:
    with reading(path, "text"):
        table = TextTable.open(path)
        ids = [place for place in range(table.width) if table.width > 1 and holds_ids(table, place)]
        others = [place for place in range(table.width) if place not in ids]
        numeric = [place for place in others if mostly_numbers(table.sampled(place))]
        label = _label_column(table, others, numeric)
        features = [place for place in numeric if place != label]

    block: dict[str, Any] = {"views": dict(NO_VIEW), "labels": NO_FILE}
    if len(numeric) < 2 or not features:
        values = Reference(path).per_item().values if label is None else _column(path, label)
        block["labels"] = str(path) if label is None else _column_reference(table, label)
    else:
        values = Reference(path, columns=tuple(place + 1 for place in numeric)).matrix()
        block["views"] = _table_views(table, features)
        if label is not None:
            block["labels"] = _column_reference(table, label)
    kind = "text" if values.dtype == object else values.dtype.name
    source = {"kind": "arrays", "all": block, "split": {"test": 0.5, "seed": 0}}
    return {"": Entry(values.shape, kind, lambda: values)}, source


def _column(path: Path, place: int) -> Any:
    return Reference(path, columns=(place + 1,)).per_item().values


def _label_column(table: TextTable, places: list[int], numeric: list[int]) -> int | None:
    """One that is headed so, or a lone column of text, or what pandas joined on at the end."""
    if table.header is None:
        return None
    for place in places:
        if cells.heads_labels(table.header[place]):
            return place
    text = [place for place in places if place not in numeric and any(table.sampled(place))]
    if len(text) == 1:
        return text[0]
    last = table.width - 1
    are_whole = all(cells.whole_number(cell) is not None for cell in table.sampled(last))
    if last in numeric and are_whole and table.header[last].lower() in ("y", "0"):
        return last
    return None


def _column_reference(table: TextTable, place: int) -> Any:
    heading = table.heading(place) or ""
    is_plain = heading.isidentifier() and (table.header or []).count(heading) == 1
    if is_plain:
        return f"{table.path}:{heading}"
    return {"file": str(table.path), "columns": place + 1}


def _table_views(table: TextTable, places: list[int]) -> dict[str, Any]:
    """Runs of headings such as img0, img1, ... and txt0, txt1, ... are a view each."""

    def stem(place: int) -> str:
        return (table.heading(place) or "").rstrip("0123456789").rstrip("_.- ")

    runs = [(name, list(run)) for name, run in groupby(places, stem)]
    are_views = all(name and len(run) == run[-1] - run[0] + 1 > 1 for name, run in runs)
    if not are_views or not 2 <= len(runs) == len(dict(runs)):
        note(f"{table.path} holds one view. Name another, in place of {NO_FILE}")
        return {"view1": str(table.path), "OTHER": NO_FILE}
    return {name: f"{table.path}:{run[0] + 1}..{run[-1] + 1}" for name, run in runs}
