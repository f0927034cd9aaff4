"""Lists of images with their texts: a table, Flickr's token file, or COCO's or Karpathy's JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from scsl_cli.common.errors import InputError, about, reading
from scsl_cli.common.memory import require_memory
from scsl_cli.datasets.formats.array_files import refuse_placeholder
from scsl_cli.datasets.formats.caption_cells import require_whole_lists, texts_in
from scsl_cli.datasets.formats.text.delimited import open_text
from scsl_cli.datasets.formats.text.table import TextTable

IMAGE = ("image", "path", "file", "filename", "file_name", "image_name", "image_path", "filepath")
TEXT = ("tags", "caption", "captions", "text", "comment", "sentence", "sentences")
LABELS = ("labels", "label", "class", "category", "classes", "categories")
HEADINGS_OF_ONE_LABEL = ("label", "class", "category")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("test", "testing", "query"), "test"),
    **dict.fromkeys(("gallery", "database", "retrieval"), "gallery"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
}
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


def read_captions(path: Path) -> CaptionList:
    """Read a list of images with their texts, in whichever format its content shows."""
    with reading(path, "a list of images"):
        refuse_placeholder(path)
        require_memory(str(path), MEMORY_PER_BYTE * path.stat().st_size, "List fewer images.")
        with open_text(path) as file:
            start = file.read(SNIFFED_CHARACTERS).lstrip()
        if start.startswith("{") or path.suffix.lower() == ".json":
            listed = CaptionList(list(_json_captions(path)))
        elif _TOKEN_LINE.match(start):
            listed = CaptionList(list(_token_captions(path)))
        else:
            listed = _table_captions(path, start)
    if not listed.captions:
        raise InputError(f"{path} lists no items.")
    return listed


def _table_captions(path: Path, start: str) -> CaptionList:
    table = TextTable.with_columns(path, [IMAGE, TEXT])
    if table is None or table.header is None:
        first_line = start.partition("\n")[0].strip()[:80]
        raise InputError(
            f"{path} needs a header row with the columns {'/'.join(IMAGE[:4])} and "
            f"{'/'.join(TEXT[:4])}. It starts: {first_line}"
        )
    header = [heading.lower() for heading in table.header]
    rows = {row.line: row.cells for row in table.rows()}
    columns = {heading: [cells[i] for cells in rows.values()] for i, heading in enumerate(header)}
    with about(path):
        roles = (IMAGE, TEXT, LABELS, ("split",), ("id",))
        image, text, label, split, id_ = (_first_heading(header, names) for names in roles)
        assert text is not None
        _refuse_rivals(columns, text, label)
        texts = _texts(dict(zip(rows, columns[text], strict=True)), text)
    others = [columns[name] if name else [""] * len(rows) for name in (image, label, split, id_)]
    captions = [
        Caption(f"line {line}", name, one, *rest)
        for line, name, *rest in zip(rows, *others, strict=True)
        for one in texts[line]
    ]
    unread = (name for name, cells in columns.items() if name != label and _are_splits(cells))
    return CaptionList(captions, True, label, text == "tags", None if split else next(unread, None))


def _first_heading(header: list[str], names: tuple[str, ...]) -> str | None:
    """Return the first of these headings that the file has, or None."""
    heading = next((name for name in names if name in header), None)
    if heading and header.count(heading) > 1:
        raise InputError(f"it has two columns named {heading}. Keep one.")
    return heading


def _refuse_rivals(columns: dict[str, list[str]], text: str, label: str | None) -> None:
    """Refuse a second column of texts or of labels, which would go unread."""
    for heading, cells in columns.items():
        if not any(cells):
            continue
        if heading in TEXT or _NUMBERED_TEXT.fullmatch(heading):
            if cells != columns[text]:
                raise InputError(
                    f"the columns {text} and {heading} both hold texts, and only one can be read. "
                    "Rename the other, or give each caption a row."
                )
        elif label and heading in LABELS:
            pairs = set(zip(cells, columns[label], strict=True))
            if not len(pairs) == len(set(cells)) == len(set(columns[label])):  # as ids and names do
                raise InputError(
                    f"the columns {label} and {heading} hold different labels, and only one can "
                    "be read. Rename the other."
                )


def _texts(cells: dict[int, str], heading: str) -> dict[int, list[str]]:
    """Return the texts of each line. A list of tags is one text, and a list of captions several."""
    texts = {line: texts_in(cell) for line, cell in cells.items()}
    if heading == "tags":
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


def _json_captions(path: Path) -> Iterator[Caption]:
    with open_text(path) as file:
        document = json.load(file)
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
