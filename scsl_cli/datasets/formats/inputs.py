"""The type of a setting that names an array in a file, or holds one."""

from dataclasses import replace
from os import PathLike, fspath
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, StrictInt

from scsl_cli.common.settings import Settings, under_key
from scsl_cli.datasets.formats.reference import InMemory, Reference

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, int | str) else given


def _as_text(given: Any) -> Any:
    return fspath(given) if isinstance(given, PathLike) else given


def _as_character(given: Any) -> Any:
    return SEPARATOR_NAMES.get(given, given) if isinstance(given, str) else given


Columns = Annotated[tuple[StrictInt | str, ...], BeforeValidator(_as_list)]
Separator = Annotated[str, Field(pattern=r'^[^"\r\n]$'), BeforeValidator(_as_character)]


class Selection(Settings):
    """The long form of an array's name, for a table whose reading has to be spelt out.

    Attributes:
        file: The file. `columns` and `drop` also work on an array in a binary file.
        columns: The columns to take, as in `[f1..f128, 200]`. A number is a position, from 1, or
            from -1 at the end. Text is a heading. `a..b` includes both ends.
        drop: The columns to leave out, named in the same way.
        header: Whether the first line holds headings. By default it is detected.
        separator: The character between cells. By default it is detected.
    """

    file: Annotated[str, BeforeValidator(_as_text)]
    columns: Columns = ()
    drop: Columns = ()
    header: bool | None = None
    separator: Separator | None = None

    def __str__(self) -> str:
        return self.file


def _validated(given: Any) -> str | Selection | InMemory:
    if isinstance(given, str | PathLike):
        return fspath(given)
    if isinstance(given, dict):
        return Selection.model_validate(given)
    return given if isinstance(given, Selection | InMemory) else InMemory.from_values(given)


def _as_json(value: Any) -> Any:
    """Return a setting as JSON. An array in memory becomes its shape and a hash of its contents."""
    value = _validated(value)
    if isinstance(value, Selection):
        return value.model_dump(mode="json", exclude_defaults=True)
    return str(value)


def _is_by_view(given: Any) -> bool:
    is_dict = isinstance(given, dict)
    return is_dict and not ("file" in given and given.keys() <= Selection.model_fields.keys())


def _each_validated(given: Any) -> Any:
    if not _is_by_view(given):
        return _validated(given)
    by_view = {}
    for view, value in given.items():
        with under_key(str(view)):
            by_view[str(view)] = _validated(value)
    return by_view


def _each_as_json(value: Any) -> Any:
    if _is_by_view(value):
        return {view: _as_json(one) for view, one in value.items()}
    return _as_json(value)


ArrayInput = Annotated[Any, PlainValidator(_validated), PlainSerializer(_as_json, when_used="json")]
# Once validated, it is a dict only if it is by view.
ByViewOrOne = Annotated[
    Any, PlainValidator(_each_validated), PlainSerializer(_each_as_json, when_used="json")
]


def open_input(given: Any) -> Reference:
    """Return the reference that reads an ArrayInput, whether or not that is validated yet."""
    value = _validated(given)
    if isinstance(value, InMemory):
        return Reference.from_array(value)
    if isinstance(value, Selection):
        return replace(Reference.parse(value.file), **value.model_dump(exclude={"file"}))
    return Reference.parse(value)
