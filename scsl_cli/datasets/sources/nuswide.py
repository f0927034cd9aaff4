"""NUS-WIDE (Chua et al.) from the publisher's text files, which are streamed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from scsl_cli.common.arrays import BLOCK_ROWS, Array, Indices, Labels
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note, track
from scsl_cli.common.files import cut_short
from scsl_cli.common.settings import Count, UserPath
from scsl_cli.datasets.collection import (
    Collection,
    ItemFilter,
    Pool,
    RandomSplit,
    Source,
    Stream,
    choose_rows,
)
from scsl_cli.datasets.encoders.words import Words
from scsl_cli.datasets.sources.publisher import PublisherFile, PublisherFiles

ADVICE = "Get Groundtruth, Tags and Low-Level Features (unpack the .rar) from lms.comp.nus.edu.sg."
TAG_LIST = "TagList1k.txt"
LABEL_FILE = re.compile(r"labels_([a-z]+)(_train|_test)?\.txt")
PUBLISHERS_SLIP = -1130179  # line 78,373 of Labels_lake_Train.txt


@dataclass(frozen=True)
class _Part:
    """One run of rows, and the names of its files."""

    split: str
    image: str
    text: str
    suffix: str

    def labels(self, concept: str) -> str:
        return f"Labels_{concept}{self.suffix}.txt"


WHOLE = (_Part("", "BoW_int.dat", "AllTags1k.txt", ""),)
OFFICIAL = (
    _Part("train", "BoW_Train_int.dat", "Train_Tags1k.dat", "_Train"),
    _Part("test", "BoW_Test_int.dat", "Test_Tags1k.dat", "_Test"),
)


class NusWideSource(Source):
    """NUS-WIDE's 500 visual words and 1,000 tags, from the publisher's files.

    Attributes:
        root: The folder of those files. They are found by name, in any subfolder or zip archive.
        concepts: Keep so many of the commonest labels, with the commonest first.
        split: How to split the items, or `official` for the publisher's split. By default in half,
            as in the SCSL paper.
        require_tags: Drop the images that have none of the tags.
    """

    cites = ("chua2009nus",)
    is_published = True

    root: UserPath = Path("data/nuswide")
    concepts: Count = 21
    split: RandomSplit | Literal["official"] = Field(default_factory=RandomSplit)
    require_tags: bool = False

    @field_validator("split", mode="before")
    @classmethod
    def _official_or_random(cls, split: Any) -> RandomSplit | str:
        if not isinstance(split, str):
            return RandomSplit.model_validate(split)
        if split.lower() != "official":
            raise InputError(f"{split} is not a split. Write official, or {{test: 0.5, seed: 0}}.")
        return "official"

    def files(self) -> list[Path]:
        files, parts, concepts = self._find()
        optional = [] if files.missing([TAG_LIST]) else [TAG_LIST]
        return files.paths(_file_names(parts, concepts) + optional)

    def read(self, wanted: ItemFilter, cache: Path) -> Collection:
        files, parts, concepts = self._find()
        by_part = [
            _read_labels([files.get(part.labels(concept)) for concept in concepts])
            for part in parts
        ]
        sizes = [len(matrix) for matrix in by_part]
        labels = np.concatenate(by_part)
        commonest = np.argsort(-labels.sum(axis=0, dtype=int), kind="stable")[: self.concepts]
        labels = labels[:, commonest]
        images = _stream([files.get(part.image) for part in parts], sizes, np.float32)
        tags = _stream([files.get(part.text) for part in parts], sizes, np.uint8)
        kept = _tagged_rows(tags) if self.require_tags else np.arange(len(labels))
        official = np.repeat([part.split for part in parts], sizes)[kept]
        split = official if isinstance(self.split, str) else self.split
        rows = {name: kept[at] for name, at in choose_rows(labels[kept], wanted, split).items()}
        words = [] if files.missing([TAG_LIST]) else files.get(TAG_LIST).lines()
        if words and len(words) != tags.shape[1]:
            note(
                f"{files.get(TAG_LIST)} has {len(words):,} words for {tags.shape[1]:,} tags, "
                "so search cannot take --text"
            )
        return Collection(
            [Pool({"image": images, "text": tags}, labels, rows)],
            [concepts[column] for column in commonest],
            "NUS-WIDE (Chua et al.)",
            encoders={"text": Words(vocabulary=words)} if len(words) == tags.shape[1] else {},
        )

    def _find(self) -> tuple[PublisherFiles, tuple[_Part, ...], list[str]]:
        """Return the files, their layout and the concepts. A drawn split takes the fullest."""
        files = PublisherFiles(self.root, ADVICE)
        matches = [LABEL_FILE.fullmatch(name) for name in files.names]
        concepts = sorted({match[1] for match in matches if match})
        if not concepts:
            concepts = ["<concept>"]  # for the message that lists what is missing
        layouts = [OFFICIAL] if isinstance(self.split, str) else [WHOLE, OFFICIAL]
        parts = min(layouts, key=lambda layout: len(files.missing(_file_names(layout, concepts))))
        files.require(_file_names(parts, concepts))
        if len(concepts) < self.concepts:
            raise InputError(
                f"{self.root} has labels for {len(concepts)} concepts, fewer than the "
                f"{self.concepts} of dataset.source.concepts."
            )
        return files, parts, concepts


def _file_names(parts: tuple[_Part, ...], concepts: list[str]) -> list[str]:
    names = []
    for part in parts:
        names += [part.image, part.text, *map(part.labels, concepts)]
    return names


def _tagged_rows(tags: Stream) -> Indices:
    has_tags = np.concatenate([block.any(axis=1) for block in tags.blocks()])
    if dropped := np.count_nonzero(~has_tags):
        note(f"dropped {dropped:,} of {len(has_tags):,} items by require_tags: they have no tag")
    return np.flatnonzero(has_tags)


def _read_labels(files: list[PublisherFile]) -> Labels:
    columns: list[Array] = []
    for file in track(files, "reading labels", len(files)):
        with file.text() as lines:
            column = np.loadtxt(lines, np.int64, ndmin=1)
        for row in np.flatnonzero((column != 0) & (column != 1)):
            if column[row] != PUBLISHERS_SLIP:
                raise InputError(f"{file}, line {row + 1}: {column[row]} is neither 0 nor 1.")
            note(f"{file}, line {row + 1}: the publisher's {column[row]} is read as 0")
        if columns and len(column) != len(columns[0]):
            raise InputError(
                f"{file} has {len(column):,} lines; {files[0]} has {len(columns[0]):,}. "
                "The shorter may be truncated."
            )
        columns.append((column == 1).astype(np.uint8))
    return np.column_stack(columns)


def _stream(files: list[PublisherFile], sizes: list[int], dtype: type) -> Stream:
    with files[0].text() as lines:
        width = len(next(filter(str.strip, lines), "").split())
    if not width:
        raise InputError(f"{files[0]} is empty.")

    def blocks() -> Iterator[Array]:
        for file, size in zip(files, sizes, strict=True):
            yield from _read_blocks(file, size, width, dtype)

    return Stream((sum(sizes), width), dtype, blocks)


def _read_blocks(file: PublisherFile, size: int, width: int, dtype: type) -> Iterator[Array]:
    count = 0
    with file.text() as text:
        lines = filter(str.strip, text)
        while chunk := list(islice(lines, BLOCK_ROWS)):
            if not chunk[-1].endswith("\n") and len(chunk[-1].split()) < width:
                raise cut_short(file)
            if len(chunk[0].split()) != width:  # loadtxt holds the other rows to this one
                raise InputError(f"{file}, row {count + 1:,}: there should be {width} values.")
            try:
                yield np.loadtxt(chunk, dtype, ndmin=2)
            except ValueError as error:
                raise InputError(f"{file}, counting rows after row {count:,}: {error}") from error
            count += len(chunk)
    if count != size:
        raise InputError(
            f"{file} has {count:,} rows, but its labels have {size:,}. One may be truncated."
        )
