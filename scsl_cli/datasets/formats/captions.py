"""Lists of images with their texts: tables, records, and Flickr's, COCO's and Karpathy's files."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import model_validator

from scsl_cli.common.errors import InputError, about, reading, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.common.memory import require_memory
from scsl_cli.common.settings import Settings
from scsl_cli.datasets.formats.array_files import refuse_placeholder
from scsl_cli.datasets.formats.arrow_files import ArrowFile, json_lines
from scsl_cli.datasets.formats.caption_cells import require_whole_lists, texts_in
from scsl_cli.datasets.formats.text.delimited import open_text
from scsl_cli.datasets.formats.text.table import TextTable

IMAGE = ("image", "path", "file", "filename", "file_name", "image_name", "image_path", "filepath")
TEXT = ("tags", "caption", "captions", "text", "comment", "sentence", "sentences")
LABELS = ("labels", "label", "class", "category", "classes", "categories")
HEADINGS_OF_LISTS = ("labels", "classes", "categories")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("test", "testing", "query"), "test"),
    **dict.fromkeys(("gallery", "database", "retrieval"), "gallery"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
}
NAME_THEM = "Name other headings as in dataset.source.columns: {image: photo, text: description}."
MEMORY_PER_BYTE = 8
SNIFFED_CHARACTERS = 4096

_TOKEN_LINE = re.compile(r"(?P<image>[^\t#]+\.\w+)#\d+(?:\s+(?P<text>.*))?")
_NUMBERED_TEXT = re.compile(rf"(?:{'|'.join(TEXT)})[ ._-]?\d+")
# Sentences in a script without spaces are no words.
_ONE_WORD = re.compile(r"[^\s\u0e00-\U0010ffff]+")


class Caption(NamedTuple):
    """One text of an image. What the file does not give is empty.

    `where` is its line or image in the file, for messages.
    """

    where: str
    image: str
    text: str
    labels: str = ""
    split: str = ""
    id: str = ""


@dataclass(frozen=True)
class CaptionList:
    """The captions of a file. Only a table can have labels, under `label_heading`.

    are_tags: the texts are tags, which an image may lack.
    unread_split: the heading of a column that holds splits, though it is not `split`.
    """

    captions: list[Caption]
    is_table: bool = False
    label_heading: str | None = None
    are_tags: bool = False
    unread_split: str | None = None


class ListColumns(Settings):
    """The headings of a list of images, as in `{image: photo, text: description}`.

    A column that is not named here is sought under its usual headings.

    Attributes:
        image: The column of the images' paths.
        text: The column of their captions.
        tags: The column of their tags, in place of `text`. A list in it is one text.
        labels: The column of their labels.
        split: The column that says `train`, `test`, `gallery` or `val`.
        id: The column of their ids.
    """

    image: str | None = None
    text: str | None = None
    tags: str | None = None
    labels: str | None = None
    split: str | None = None
    id: str | None = None

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        if self.text and self.tags:
            raise InputError("give text or tags, not both.")
        return self

    @property
    def headings(self) -> dict[str, tuple[str, ...]]:
        """The lower-case headings under which each column is sought."""
        usual = {"image": IMAGE, "text": TEXT, "labels": LABELS, "split": ("split",), "id": ("id",)}
        given = self.model_dump(exclude={"tags"}) | {"text": self.text or self.tags}
        return usual | {role: (name.lower(),) for role, name in given.items() if name}


class Cells(NamedTuple):
    """A list of images as text: its headings, and each row's cells by where it is in the file."""

    header: list[str]
    rows: dict[str, list[str]]


def read_captions(path: Path, named: ListColumns | None = None) -> CaptionList:
    """Read a list of images with their texts, in whichever format its content shows."""
    with reading(path, "a list of images"):
        refuse_placeholder(path)
        found = _read(path, named or ListColumns())
        if isinstance(found, Cells):
            with about(path):
                listed = _table_captions(found, named or ListColumns())
        elif named:
            raise InputError(f"{path} has no columns to name. Remove dataset.source.columns.")
        else:
            listed = CaptionList(found)
    if not listed.captions:
        raise InputError(f"{path} lists no items.")
    return listed


def sample_cells(path: Path) -> Cells:
    """Return a list's rows, or the first of a text table, whatever its headings."""
    with reading(path, "a list of images"):
        if not (ArrowFile.from_path(path) or path.suffix.lower() == ".json"):
            table = TextTable.open(path, has_header=True)
            return Cells(table.header or [], {f"line {r.line}": r.cells for r in table.sample})
        found = _read(path, ListColumns())
    return found if isinstance(found, Cells) else Cells([], {})


def _read(path: Path, named: ListColumns) -> Cells | list[Caption]:
    """Return the cells of a table or of records, or else the captions of a publisher's format."""
    file = ArrowFile.from_path(path)
    if file and file.format != "JSON Lines":
        return _arrow_cells(file)
    require_memory(str(path), MEMORY_PER_BYTE * path.stat().st_size, "List fewer images.")
    if file:  # pyarrow would refuse captions that are now a text and now a list
        return _record_cells(dict(json_lines(path)))
    with open_text(path) as text:
        start = text.read(SNIFFED_CHARACTERS).lstrip()
    if start.startswith("{") or path.suffix.lower() == ".json":
        with open_text(path) as text:
            document = json.load(text)
        if isinstance(document, list):  # as ALBEF's
            return _record_cells({f"entry {n}": entry for n, entry in enumerate(document, 1)})
        return list(_json_captions(path, document))
    if _TOKEN_LINE.match(start):
        return list(_token_captions(path))
    wanted = [named.headings["image"], named.headings["text"]]
    table = TextTable.with_columns(path, wanted)
    if table is None or table.header is None:
        first_line = start.partition("\n")[0].strip()[:80]
        image, text_headings = ("/".join(headings[:4]) for headings in wanted)
        raise InputError(
            f"{path} needs a header row with the columns {image} and {text_headings}. "
            f"It starts: {first_line}. {NAME_THEM}"
        )
    return Cells(table.header, {f"line {row.line}": row.cells for row in table.rows()})


def _arrow_cells(file: ArrowFile) -> Cells:
    """Return the columns that may hold a list's text: neither pictures nor features."""
    schema = file.schema
    names = [f.name for f in schema if not re.search("binary|float|double", str(f.type))]
    if pictures := [f.name for f in schema if "binary" in str(f.type)]:
        note(f"{file.path}: {pictures[0]} holds bytes, and pictures are read only from their paths")
    records = file.read(names).to_pylist()
    return _record_cells({f"row {number}": record for number, record in enumerate(records, 1)})


def _record_cells(records: dict[str, Any]) -> Cells:
    """Return records as the cells that a table of them would have. A list is spelt as JSON."""

    def cell(value: Any) -> str:
        if isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False, default=str)
        return "" if value is None else str(value).strip()

    for where, record in records.items():
        if not isinstance(record, dict):
            raise ValueError(f"{where} is not an object, such as {{image: ..., caption: ...}}")
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    return Cells(keys, {at: [cell(one.get(key)) for key in keys] for at, one in records.items()})


def _table_captions(table: Cells, named: ListColumns) -> CaptionList:
    header, rows = [heading.lower() for heading in table.header], table.rows
    columns = {heading: [cells[i] for cells in rows.values()] for i, heading in enumerate(header)}
    for role, heading in named.model_dump(exclude_none=True).items():
        if heading.lower() not in header:
            hint = suggestion(heading, table.header)
            raise InputError(f"it has no column {heading}, as columns.{role} says. {hint}")
    image, text, label, split, id_ = (
        _first_heading(header, own) for own in named.headings.values()
    )
    if not rows:
        return CaptionList([])
    if image is None or text is None:
        lacking = "texts" if image else "images' paths"
        raise InputError(f"no column is headed as the {lacking}: {', '.join(header)}. {NAME_THEM}")
    _refuse_rivals(
        columns, None if named.text or named.tags else text, None if named.labels else label
    )
    are_tags = text == "tags" or bool(named.tags)
    texts = _texts(dict(zip(rows, columns[text], strict=True)), text, are_tags)
    others = [columns[name] if name else [""] * len(rows) for name in (image, label, split, id_)]
    captions = [
        Caption(where, name, one, *rest)
        for where, name, *rest in zip(rows, *others, strict=True)
        for one in texts[where]
    ]
    unread = (name for name, cells in columns.items() if name != label and _are_splits(cells))
    return CaptionList(captions, True, label, are_tags, None if split else next(unread, None))


def _first_heading(header: list[str], names: tuple[str, ...]) -> str | None:
    """Return the first of these headings that the file has, or None."""
    heading = next((name for name in names if name in header), None)
    if heading and header.count(heading) > 1:
        raise InputError(f"it has two columns named {heading}. Keep one.")
    return heading


def _refuse_rivals(columns: dict[str, list[str]], text: str | None, label: str | None) -> None:
    """Refuse a second column of texts or of labels beside these, which would go unread."""
    for heading, cells in columns.items():
        if not any(cells):
            continue
        if text and (heading in TEXT or _NUMBERED_TEXT.fullmatch(heading)):
            if cells != columns[text]:
                raise InputError(
                    f"the columns {text} and {heading} both hold texts, and only one can be read. "
                    "Name one as dataset.source.columns.text, or give each caption a row."
                )
        elif label and heading in LABELS:
            pairs = set(zip(cells, columns[label], strict=True))
            if not len(pairs) == len(set(cells)) == len(set(columns[label])):  # as ids and names do
                raise InputError(
                    f"the columns {label} and {heading} hold different labels, and only one can "
                    "be read. Name one as dataset.source.columns.labels."
                )


def _texts(cells: dict[str, str], heading: str, are_tags: bool) -> dict[str, list[str]]:
    """Return the texts of each line. A list of tags is one text, and a list of captions several."""
    texts = {line: texts_in(cell) for line, cell in cells.items()}
    if are_tags:
        return {line: [" ".join(tags)] for line, tags in texts.items()}
    require_whole_lists(cells)
    listed = [text for several in texts.values() if len(several) > 1 for text in several]
    if 2 * sum(bool(_ONE_WORD.fullmatch(text)) for text in listed) > len(listed):
        raise InputError(
            f"the column {heading} holds lists of single words, such as '{listed[0]}'. If a list "
            "is one text, head the column tags. If each word is a caption, give each a row."
        )
    return texts


def _are_splits(cells: list[str]) -> bool:
    splits = {SPLIT_NAMES.get(cell.lower()) for cell in set(cells)}
    return len(splits) > 1 and None not in splits


def _token_captions(path: Path) -> Iterator[Caption]:
    """Read Flickr's lines: `photo.jpg#0`, a tab and a caption, in which quotes mean nothing."""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            parts = _TOKEN_LINE.fullmatch(line.strip())
            if parts is None:
                raise InputError(
                    f"{path}, line {number}: '{line.strip()[:80]}' is not IMAGE#NUMBER "
                    "and a caption."
                )
            yield Caption(f"line {number}", parts["image"], parts["text"] or "")


def _json_captions(path: Path, document: Any) -> Iterator[Caption]:
    neither = f"{path} is neither COCO's captions nor Karpathy's dataset"
    if not isinstance(document, dict) or not isinstance(document.get("images"), list):
        raise InputError(f"{neither}: it has no list of images.")
    try:
        yield from _coco(path, document) if "annotations" in document else _karpathy(document)
    except KeyError as error:
        raise InputError(f"{neither}: an entry lacks {error}.") from None
    except (AttributeError, TypeError):
        raise InputError(f"{neither}: a name or a caption is not text.") from None


def _coco(path: Path, document: dict[str, Any]) -> Iterator[Caption]:
    """Yield COCO's captions in the order of the images. An image without any is left out."""
    texts: dict[Any, list[str]] = {image["id"]: [] for image in document["images"]}
    if len(texts) < len(document["images"]):
        raise InputError(f"{path} gives one id to several images.")
    for annotation in document["annotations"]:
        if annotation["image_id"] not in texts:
            raise InputError(
                f"{path} has a caption of the unlisted image {annotation['image_id']}."
            )
        texts[annotation["image_id"]].append(annotation["caption"].strip())
    for image in document["images"]:
        for text in texts[image["id"]]:
            name, split = image["file_name"].strip(), image.get("split", "").strip()
            yield Caption(f"image {image['id']}", name, text, split=split, id=str(image["id"]))


def _karpathy(document: dict[str, Any]) -> Iterator[Caption]:
    for number, image in enumerate(document["images"], 1):
        name = str(Path(image.get("filepath", ""), image["filename"].strip()))
        split = image.get("split", "").strip()
        for sentence in image["sentences"]:
            text = sentence["raw"] if "raw" in sentence else " ".join(sentence["tokens"])
            yield Caption(f"image {number}", name, text.strip(), split=split)
