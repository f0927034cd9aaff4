"""Raw images with tags or captions, listed in a CSV file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Array, Indices, Rows, as_rows
from scsl_cli.common.errors import InputError, MissingFilesError, reading
from scsl_cli.common.labels import encode_labels
from scsl_cli.common.settings import AnyCase, Count, Settings, UserPath
from scsl_cli.datasets.collection import Collection, Pool, RandomSplit, Source, Subset, choose_rows
from scsl_cli.datasets.encoders.pretrained import DEFAULT_IMAGE_MODEL, ImageModel, SentenceModel
from scsl_cli.datasets.encoders.words import Words
from scsl_cli.datasets.formats.delimited import Row, read_columns

IMAGE = ("image", "path", "file", "filename")
TEXT = ("tags", "caption", "captions", "text")
LABELS = ("labels", "label", "class", "category")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "query"), "test"),
    **dict.fromkeys(("gallery", "database", "retrieval"), "gallery"),
}


class ImageFeatures(Settings):
    model: str = DEFAULT_IMAGE_MODEL

    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"model": given} if isinstance(given, str) else given


class TextFeatures(Settings):
    kind: Annotated[Literal["counts", "tfidf", "sentence"], AnyCase] = "counts"
    max_words: Count = 1000
    model: str = "sentence-transformers/all-MiniLM-L6-v2"

    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, dict) and "model" in given:
            return {"kind": "sentence"} | given
        return {"kind": given} if isinstance(given, str) else given


@dataclass(frozen=True)
class _Table:
    header: list[str]
    rows: list[Row]

    def column(self, *names: str) -> list[str]:
        """The first of these columns that the file has; empty if it has none."""
        places = [self.header.index(name) for name in names if name in self.header]
        return [cells[places[0]] for _, cells in self.rows] if places else []


class FilesSource(Source):
    """`root` is the folder that image paths start from: by default the CSV file's."""

    csv: UserPath | None = None
    root: UserPath | None = None
    image: ImageFeatures = Field(default_factory=ImageFeatures)
    text: TextFeatures = Field(default_factory=TextFeatures)
    label_separator: Annotated[str, Field(min_length=1)] | None = None
    split: RandomSplit | None = None

    @property
    def _csv(self) -> Path:
        return self.csv or (self.root or Path()) / "items.csv"

    def files(self) -> list[Path]:
        return [self._csv, *self._images(self._table())]

    def read(self, subset: Subset, cache: Path) -> Collection:
        table = self._table()
        (labels,), names = encode_labels([self._label_lists(table.column(*LABELS))])
        rows = choose_rows(labels, subset, self.split or self._splits(table))
        images, texts = self._images(table), table.column(*TEXT)
        image_model = ImageModel(model=self.image.model)
        text_rows, text_encoder = self._encode_texts(texts, rows.get("train", np.arange(0)), cache)
        views = {"image": image_model.encode(images, cache), "text": text_rows}
        details = {
            "images": np.array([str(p.absolute()) for p in images]),
            "texts": np.array(texts),
        }
        candidates = (table.column("id"), [path.stem for path in images], table.column(*IMAGE))
        ids = next((np.array(ids) for ids in candidates if len(set(ids)) == len(images)), None)
        return Collection(
            [Pool(views, labels, rows, ids, details)],
            names,
            f"the images and texts listed in {self._csv.name}",
            encoders={"image": image_model, "text": text_encoder},
        )

    def _table(self) -> _Table:
        if not self._csv.is_file():
            raise MissingFilesError(f"{self._csv} does not exist. Set dataset.source.csv.")
        with reading(self._csv, "CSV"):
            table = _Table(*read_columns(self._csv, IMAGE, TEXT, LABELS))
        for name in {*IMAGE, *TEXT, *LABELS, "split", "id"}:
            if table.header.count(name) > 1:
                raise InputError(f"{self._csv} has two columns named {name}. Keep one.")
        if not table.rows:
            raise InputError(f"{self._csv} has a header but no items.")
        return table

    def _images(self, table: _Table) -> list[Path]:
        folder = self.root or self._csv.parent
        paths = [folder / name.replace("\\", "/") for name in table.column(*IMAGE)]
        for (line, _), path in zip(table.rows, paths, strict=True):
            if not path.is_file():
                raise MissingFilesError(
                    f"{self._csv}, line {line}: there is no image {path}. "
                    "Correct the path, or set dataset.source.root to the folder it starts from."
                )
        return paths

    def _label_lists(self, cells: list[str]) -> Array:
        """Split at commas, semicolons or bars if any cell has one, and otherwise at spaces."""
        marked = any(re.search("[,;|]", cell) for cell in cells)
        pattern = re.escape(self.label_separator or "") or ("[,;|]" if marked else r"\s")
        lists = np.empty(len(cells), object)
        for index, cell in enumerate(cells):
            lists[index] = re.split(pattern, cell)
        return lists

    def _splits(self, table: _Table) -> Array | RandomSplit:
        if not any(cells := table.column("split")):
            return RandomSplit()
        for (line, _), cell in zip(table.rows, cells, strict=True):
            if cell.lower() not in SPLIT_NAMES:
                raise InputError(
                    f"{self._csv}, line {line}: '{cell}' is no split. Write train, test or gallery."
                )
        return np.array([SPLIT_NAMES[cell.lower()] for cell in cells])

    def _encode_texts(self, texts: list[str], train: Indices, cache: Path) -> tuple[Rows, Settings]:
        if self.text.kind == "sentence":
            model = SentenceModel(model=self.text.model)
            return model.encode(texts, cache), model
        words = Words.fit([texts[row] for row in train], self.text.kind, self.text.max_words)
        return as_rows(words.encode(texts)), words
