"""Lists of images with their texts: a table, Flickr's token file, or COCO's or Karpathy's JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.memory import require_memory
from scsl_cli.datasets.formats.array_files import refuse_placeholder
from scsl_cli.datasets.formats.text.delimited import open_text
from scsl_cli.datasets.formats.text.table import TextTable

IMAGE = ("image", "path", "file", "filename", "file_name", "image_name", "image_path", "filepath")
TEXT = ("tags", "caption", "captions", "text", "comment", "sentence")
LABELS = ("labels", "label", "class", "category", "classes", "categories")
HEADINGS_OF_ONE_LABEL = ("label", "class", "category")
KARPATHY_SPLITS = {"restval": "train", "val": "validation"}
MEMORY_PER_BYTE = 8
SNIFFED_CHARACTERS = 4096

_TOKEN_LINE = re.compile(r"(?P<image>[^\t#]+\.\w+)#\d+(?:\s+(?P<text>.*))?")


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
    """The captions of a file. Only a table can have labels, under `label_heading`."""

    captions: list[Caption]
    is_table: bool = False
    label_heading: str | None = None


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
    columns = [
        _first_column(path, header, names) for names in (IMAGE, TEXT, LABELS, ["split"], ["id"])
    ]
    captions = []
    for row in table.rows():
        cells = ["" if column is None else row.cells[column] for column in columns]
        captions.append(Caption(f"line {row.line}", *cells))
    label_column = columns[2]
    return CaptionList(captions, True, None if label_column is None else header[label_column])


def _first_column(path: Path, header: list[str], names: tuple[str, ...] | list[str]) -> int | None:
    """Return the index of the first of these columns that the file has, or None."""
    for name in names:
        if header.count(name) > 1:
            raise InputError(f"{path} has two columns named {name}. Keep one.")
        if name in header:
            return header.index(name)
    return None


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
            yield Caption(
                f"image {image['id']}", image["file_name"].strip(), text, id=str(image["id"])
            )


def _karpathy(document: dict[str, Any]) -> Iterator[Caption]:
    for number, image in enumerate(document["images"], 1):
        name = str(Path(image.get("filepath", ""), image["filename"].strip()))
        split = image.get("split", "").strip().lower()
        for sentence in image["sentences"]:
            text = sentence["raw"] if "raw" in sentence else " ".join(sentence["tokens"])
            yield Caption(
                f"image {number}", name, text.strip(), split=KARPATHY_SPLITS.get(split, split)
            )
