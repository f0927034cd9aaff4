"""Raw images with tags or captions, and with labels or without."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Array, Indices, Labels, Rows, as_rows, numbered, selected
from scsl_cli.common.errors import InputError, MissingFilesError, about
from scsl_cli.common.feedback import note
from scsl_cli.common.labels import encode_labels, require_few_labels
from scsl_cli.common.settings import AnyCase, Count, Settings, UserPath
from scsl_cli.datasets.collection import (
    Collection,
    Pool,
    RandomSplit,
    Source,
    Subset,
    choose_rows,
    no_labels,
)
from scsl_cli.datasets.duplicates import joined, repeated_items
from scsl_cli.datasets.encoders.pretrained import DEFAULT_IMAGE_MODEL, ImageModel, SentenceModel
from scsl_cli.datasets.encoders.words import DEFAULT_MOST_WORDS, Words
from scsl_cli.datasets.formats.captions import (
    HEADINGS_OF_ONE_LABEL,
    Caption,
    CaptionList,
    read_captions,
)
from scsl_cli.datasets.formats.label_text import LabelSeparator, LabelText, NoLabel

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "query"), "test"),
    **dict.fromkeys(("gallery", "database", "retrieval"), "gallery"),
}
VALIDATION = ("val", "validation", "dev")


class ImageFeatures(Settings):
    """The model that encodes the images."""

    model: str = DEFAULT_IMAGE_MODEL

    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"model": given} if isinstance(given, str) else given


class TextFeatures(Settings):
    """How texts become features: as counts or tf-idf of words, or by a sentence model."""

    kind: Annotated[Literal["counts", "tfidf", "sentence"], AnyCase] = "counts"
    max_words: Count = DEFAULT_MOST_WORDS
    model: str = "sentence-transformers/all-MiniLM-L6-v2"

    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"model": given} if "/" in given else {"kind": given}
        if isinstance(given, dict) and "model" in given:
            return {"kind": "sentence"} | given
        return given


@dataclass(frozen=True)
class _Pairs:
    """The captions in use, each with its image's path. `left_out` counts the others, by cause."""

    listed: CaptionList
    captions: list[Caption]
    paths: list[Path]
    left_out: dict[str, int]


class FilesSource(Source):
    """Images and texts that scsl encodes itself.

    `captions`, or `csv`, lists the images. `root` is the folder that their paths start from.
    """

    csv: UserPath | None = None
    root: UserPath | None = None
    image: ImageFeatures = Field(default_factory=ImageFeatures)
    text: TextFeatures = Field(default_factory=TextFeatures)
    label_separator: LabelSeparator | None = None
    split: RandomSplit | None = None
    captions: UserPath | None = None
    no_label: NoLabel | None = None
    only_test: bool = False
    skip_missing: bool = False

    @property
    def _list(self) -> Path:
        return self.captions or self.csv or (self.root or Path()) / "items.csv"

    def files(self) -> list[Path]:
        return [self._list, *dict.fromkeys(self._pairs().paths)]

    def read(self, subset: Subset, cache: Path) -> Collection:
        pairs = self._pairs()
        for cause, count in pairs.left_out.items():
            note(f"left out {count:,} of {len(pairs.listed.captions):,} rows: {cause}")
        labels, label_names = self._labels(pairs)
        split = self._split(pairs.captions)
        has_training = split.test != "all" if isinstance(split, RandomSplit) else "train" in split
        if not has_training and self.text.kind != "sentence":
            raise InputError(
                f"text: {self.text.kind} learns its words from training items, and there are none. "
                "Give text a model: for zero-shot retrieval, the one that encodes the images."
            )

        real_paths = {path: str(path.resolve()) for path in set(pairs.paths)}
        image_of_pair = numbered(np.array([real_paths[path] for path in pairs.paths]))
        _, first_pairs = np.unique(image_of_pair, return_index=True)
        image_model = ImageModel(model=self.image.model)
        images = image_model.encode([pairs.paths[pair] for pair in first_pairs], cache)
        # Copies of one picture under several names stay in one split too.
        copies = repeated_items(selected(images, image_of_pair), labels.shape[1])
        rows = choose_rows(labels, subset, split, joined(image_of_pair, copies))

        texts = [caption.text for caption in pairs.captions]
        text_rows, text_encoder = self._encode_texts(texts, rows.get("train", np.arange(0)), cache)
        shown_paths = [str(path.absolute()) for path in pairs.paths]
        pool = Pool(
            {"image": images, "text": text_rows},
            labels,
            rows,
            _ids(pairs, image_of_pair),
            {"images": np.array(shown_paths), "texts": np.array(texts)},
            view_rows={"image": image_of_pair},
        )
        return Collection(
            [pool],
            label_names,
            f"the images and texts listed in {self._list.name}",
            encoders={"image": image_model, "text": text_encoder},
        )

    def _pairs(self) -> _Pairs:
        if not self._list.is_file():
            raise MissingFilesError(f"{self._list} does not exist. Set dataset.source.captions.")
        listed = read_captions(self._list)
        captions, left_out = self._in_wanted_splits(listed.captions)
        names = dict.fromkeys(caption.image for caption in captions)
        folder = self.root or self._folder_of(list(names))
        paths = {name: folder / name.replace("\\", "/") for name in names}
        present = {name for name, path in paths.items() if path.is_file()}
        missing = [caption for caption in captions if caption.image not in present]
        if missing and not (self.skip_missing and present):
            raise MissingFilesError(
                f"{self._list}, {missing[0].where}: there is no image {paths[missing[0].image]}. "
                "Correct the path, set dataset.source.root to the folder it starts from, or set "
                f"skip_missing to leave out such rows ({len(missing):,} of {len(captions):,})."
            )
        if missing:
            left_out["their images are missing"] = len(missing)
        captions = [caption for caption in captions if caption.image in present]
        return _Pairs(listed, captions, [paths[caption.image] for caption in captions], left_out)

    def _in_wanted_splits(self, captions: list[Caption]) -> tuple[list[Caption], dict[str, int]]:
        """Return the captions to use, and how many others there are, by cause."""
        if self.only_test:
            wanted = [one for one in captions if SPLIT_NAMES.get(one.split.lower()) == "test"]
            cause = "they are not test items"
        elif self.split is None:
            wanted = [one for one in captions if one.split.lower() not in VALIDATION]
            cause = "they are validation items, and tuning holds out its own"
        else:
            return captions, {}
        if not wanted:
            raise InputError(
                f"{self._list} marks no test items. To test on all, set split.test: all."
            )
        return wanted, {cause: len(captions) - len(wanted)} if len(wanted) < len(captions) else {}

    def _folder_of(self, names: list[str]) -> Path:
        """Return the images' folder: the list's own, or the one in it that has the first image."""
        beside, first = self._list.parent, names[0].replace("\\", "/")
        if (beside / first).is_file():
            return beside
        folders = [folder for folder in beside.iterdir() if os.access(folder / first, os.R_OK)]
        return folders[0] if len(folders) == 1 else beside

    def _labels(self, pairs: _Pairs) -> tuple[Labels, list[str]]:
        cells = [caption.labels for caption in pairs.captions]
        if not any(cells):
            if pairs.listed.is_table:
                note(f"{self._list} has nothing in a column headed labels, so the data has none")
            return no_labels(len(cells)), []
        text = LabelText(
            self.label_separator,
            self.no_label,
            spaces_separate=True,
            one_for_each_item=pairs.listed.label_heading in HEADINGS_OF_ONE_LABEL,
        )
        with about(self._list):
            (labels,), names = encode_labels([text.read(cells)])
            require_few_labels(len(names))
        return labels, names

    def _split(self, captions: list[Caption]) -> Array | RandomSplit:
        if self.split or not any(caption.split for caption in captions):
            return self.split or RandomSplit()
        for caption in captions:
            if caption.split.lower() not in SPLIT_NAMES:
                raise InputError(
                    f"{self._list}, {caption.where}: '{caption.split}' is no split. "
                    "Write train, test, gallery or val."
                )
        return np.array([SPLIT_NAMES[caption.split.lower()] for caption in captions])

    def _encode_texts(self, texts: list[str], train: Indices, cache: Path) -> tuple[Rows, Settings]:
        if self.text.kind == "sentence":
            model = SentenceModel(model=self.text.model)
            return model.encode(texts, cache), model
        words = Words.fit([texts[row] for row in train], self.text.kind, self.text.max_words)
        return as_rows(words.encode(texts)), words


def _ids(pairs: _Pairs, image_of_pair: Indices) -> Array:
    """Return ids that name each image once: the given ones, its stem, its path or its number."""
    candidates = (
        [caption.id for caption in pairs.captions],
        [path.stem for path in pairs.paths],
        [caption.image for caption in pairs.captions],
    )
    for names in candidates:
        if any(names) and np.array_equal(numbered(np.array(names)), image_of_pair):
            return np.array(names)
    return image_of_pair
