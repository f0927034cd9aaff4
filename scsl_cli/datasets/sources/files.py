"""Raw images with tags or captions, and with labels or without."""

import os
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from scsl_cli.common.arrays import Array, Indices, Labels, Rows, as_rows, numbered, selected
from scsl_cli.common.errors import InputError, MissingFilesError, MissingImagesError, about
from scsl_cli.common.feedback import note
from scsl_cli.common.files import require_file
from scsl_cli.common.labels import require_few_labels
from scsl_cli.common.settings import AnyCase, Count, KeyedError, Settings, UserPath
from scsl_cli.datasets.collection import (
    Collection,
    ItemFilter,
    Pool,
    RandomSplit,
    Source,
    choose_rows,
    no_labels,
)
from scsl_cli.datasets.drawing import require_shared_classes
from scsl_cli.datasets.duplicates import joined, repeated_items
from scsl_cli.datasets.encoders.pretrained import DEFAULT_IMAGE_MODEL, ImageModel, SentenceModel
from scsl_cli.datasets.encoders.words import DEFAULT_MOST_WORDS, Words
from scsl_cli.datasets.formats.captions import (
    HEADINGS_OF_LISTS,
    SPLIT_NAMES,
    Caption,
    CaptionList,
    ListColumns,
    read_captions,
)
from scsl_cli.datasets.formats.label_text import LabelSeparator, LabelText, NoLabel
from scsl_cli.datasets.listed_split import AnySplit, ListedSplit, rows_in_order

DEFAULT_SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class ImageFeatures(Settings):
    """The model that encodes the images."""

    model: str = DEFAULT_IMAGE_MODEL

    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"model": given} if isinstance(given, str) else given


class TextFeatures(Settings):
    """How texts become features. For short, write just the kind or the model's name.

    Attributes:
        kind: Word `counts`, `tfidf` weights, or a `sentence` model.
        max_words: The size of the vocabulary, which is learnt from the training texts.
        model: The sentence model: a Hugging Face name, or a local folder.
    """

    kind: Annotated[Literal["counts", "tfidf", "sentence"], AnyCase] = "counts"
    max_words: Count = DEFAULT_MOST_WORDS
    model: str = DEFAULT_SENTENCE_MODEL

    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"model": given} if "/" in given else {"kind": given}
        if isinstance(given, dict) and "model" in given:
            return {"kind": "sentence"} | given
        return given

    @model_validator(mode="after")
    def _no_idle_key(self) -> Self:
        # Values are compared, since a config as run spells out every default.
        if self.kind == "sentence" and self.max_words != DEFAULT_MOST_WORDS:
            raise KeyedError("max_words", " has no effect on a sentence model. Remove it.")
        if self.kind != "sentence" and self.model != DEFAULT_SENTENCE_MODEL:
            raise KeyedError("model", f" has no effect with kind: {self.kind}. Remove one of them.")
        return self


@dataclass(frozen=True)
class _Pairs:
    """The captions in use, each with its image's path. `left_out` counts the others, by cause.

    Under a split by lists, `listed_images` has the images of each split, in order.
    """

    listed: CaptionList
    captions: list[Caption]
    paths: list[Path]
    left_out: dict[str, int]
    listed_images: dict[str, Array]


class FilesSource(Source):
    """Images with tags or captions, which scsl turns into features. It needs the `extract` extra.

    Attributes:
        csv: Another name for `captions`.
        captions: The list of the images and their texts. By default, `items.csv` under `root`.
        root: Where the images' paths start. By default the list's folder, or the one inside it that
            holds the images.
        image: The image model: a Hugging Face name, or a local folder.
        text: How the texts become features.
        label_separator: What separates several labels in a cell. By default a comma, semicolon, bar
            or tab. Under the heading `labels`, a space too, if no cell has one of those.
        no_label: The values that mean no label. By default `NA`, `nan`, `null` and the like, and
            -1. With `[]`, only an empty cell means no label.
        split: How to split the items: at random, or by lists. By default as the list of images
            says, or else in half. `{test: all}` takes only the test items of a list with a split.
        only_test: Read only the lines that the list marks as `test`.
        skip_missing: Leave out the lines whose image is missing or whose caption is empty.
        ignore_split: Read the list as if it had no split.
        columns: The list's own headings, where they are not the usual ones.
    """

    csv: UserPath | None = None
    root: UserPath | None = None
    image: ImageFeatures = Field(default_factory=ImageFeatures)
    text: TextFeatures = Field(default_factory=TextFeatures)
    label_separator: LabelSeparator | None = None
    split: AnySplit | None = None
    captions: UserPath | None = None
    no_label: NoLabel | None = None
    only_test: bool = False
    skip_missing: bool = False
    ignore_split: bool = False
    columns: ListColumns | None = None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.only_test and self.ignore_split:
            raise InputError("give only_test or ignore_split, not both.")
        if self.only_test and isinstance(self.split, ListedSplit):
            raise InputError("give only_test or a split by lists, not both.")
        return self

    @property
    def models(self) -> dict[str, str]:
        """The pretrained model of each view that has one."""
        text = {"text": self.text.model} if self.text.kind == "sentence" else {}
        return {"image": self.image.model} | text

    @property
    def _list(self) -> Path:
        return self.captions or self.csv or (self.root or Path()) / "items.csv"

    def files(self) -> list[Path]:
        lists = self.split.files() if isinstance(self.split, ListedSplit) else []
        return [self._list, *lists, *dict.fromkeys(self._pairs().paths)]

    def lists(self, texts: set[tuple[str, str]], label_names: list[str]) -> bool:
        """Return whether the rows in use have these labels, and these file names with texts."""
        pairs = self._pairs()
        own = {(path.name, c.text) for path, c in zip(pairs.paths, pairs.captions, strict=True)}
        return texts <= own and (not label_names or self._labels(pairs)[1] == label_names)

    def read(self, wanted: ItemFilter, cache: Path) -> Collection:
        pairs = self._pairs()
        for cause, count in pairs.left_out.items():
            note(f"left out {count:,} of {len(pairs.listed.captions):,} rows: {cause}")
        labels, label_names = self._labels(pairs)
        split = self._split(pairs, labels, label_names)
        has_training = split.test != "all" if isinstance(split, RandomSplit) else "train" in split
        if not has_training and self.text.kind != "sentence":
            raise InputError(
                f"text: {self.text.kind} learns its words from training items, and there are none. "
                "Give text a model: for zero-shot retrieval, the one that encodes the images."
            )

        real_paths = {path: str(path.resolve()) for path in set(pairs.paths)}
        image_of_pair = numbered(np.array([real_paths[path] for path in pairs.paths]))
        _, first_pairs = np.unique(image_of_pair, return_index=True)
        with about(self._list):
            _require_same_labels(pairs.captions, labels, first_pairs[image_of_pair])
            ids = _ids(pairs, image_of_pair)
        image_model = ImageModel(model=self.image.model)
        images = image_model.encode([pairs.paths[pair] for pair in first_pairs], cache)
        # Copies of one picture under several names stay in one split too.
        copies = repeated_items(selected(images, image_of_pair), labels.shape[1])
        rows = choose_rows(labels, wanted, split, joined(image_of_pair, copies))

        texts = [caption.text for caption in pairs.captions]
        text_rows, text_encoder = self._encode_texts(texts, rows.get("train", np.arange(0)), cache)
        shown_paths = [str(path.absolute()) for path in pairs.paths]
        pool = Pool(
            {"image": images, "text": text_rows},
            labels,
            rows,
            ids,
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
        listed = self._read_list()
        if listed_images := self._listed_images(listed.captions):
            wanted = set(np.concatenate(list(listed_images.values())).tolist())
            listed = replace(listed, captions=[c for c in listed.captions if c.image in wanted])
        in_splits, why_not = self._in_wanted_splits(listed)
        with_text = in_splits if listed.are_tags else self._with_text(in_splits)
        names = dict.fromkeys(caption.image for caption in with_text)
        folder = self.root or self._folder_of(list(names))
        paths = {name: folder / name.replace("\\", "/") for name in names}
        captions = self._with_image(with_text, paths)
        counts = {
            why_not: len(listed.captions) - len(in_splits),
            "they have no caption": len(in_splits) - len(with_text),
            "their images are missing": len(with_text) - len(captions),
        }
        left_out = {cause: count for cause, count in counts.items() if count}
        own_paths = [paths[caption.image] for caption in captions]
        return _Pairs(listed, captions, own_paths, left_out, listed_images)

    def _listed_images(self, captions: list[Caption]) -> dict[str, Array]:
        """Return the images of each split, if lists give it, and otherwise nothing."""
        if not isinstance(self.split, ListedSplit):
            return {}
        images = np.array([caption.image for caption in captions])
        if self.split.count_from is not None and len(np.unique(images)) < len(images):
            raise InputError(
                f"{self._list} has several captions for an image, so a row number may be that of "
                "either. List the images' names, and remove split.count_from."
            )
        paths = list(map(PureWindowsPath, images.tolist()))  # it takes both kinds of slash
        others = [c.id for c in captions], [p.name for p in paths], [p.stem for p in paths]
        alike = [
            own for own in map(np.array, others) if np.array_equal(numbered(own), numbered(images))
        ]
        return {
            name: images[rows] for name, rows in self.split.apply(images, [images, *alike]).items()
        }

    def _read_list(self) -> CaptionList:
        if self.captions and self.csv and self.csv != self.captions and self.csv.exists():
            raise InputError(
                f"dataset.source gives two lists, csv: {self.csv} and captions: {self.captions}. "
                "Remove one, as with --set dataset.source.captions=null."
            )
        require_file(self._list, "Set dataset.source.captions.")
        return read_captions(self._list, self.columns)

    def _with_text(self, captions: list[Caption]) -> list[Caption]:
        empty = [caption for caption in captions if not caption.text]
        if empty and not (self.skip_missing and len(empty) < len(captions)):
            raise InputError(
                f"{self._list}, {empty[0].where}: {empty[0].image} has an empty caption, or lacks "
                "the separator before it. Correct that, or set skip_missing to leave out such rows "
                f"({len(empty):,} of {len(captions):,}). Only a column headed tags may be empty."
            )
        return [caption for caption in captions if caption.text]

    def _with_image(self, captions: list[Caption], paths: dict[str, Path]) -> list[Caption]:
        present = {name for name, path in paths.items() if path.is_file()}
        missing = [caption for caption in captions if caption.image not in present]
        if missing and not (self.skip_missing and present):
            raise (MissingImagesError if present else MissingFilesError)(
                f"{self._list}, {missing[0].where}: there is no image {paths[missing[0].image]}. "
                "Correct the path, set dataset.source.root to the folder it starts from, or set "
                f"skip_missing to leave out such rows ({len(missing):,} of {len(captions):,})."
            )
        return [caption for caption in captions if caption.image in present]

    def _in_wanted_splits(self, listed: CaptionList) -> tuple[list[Caption], str]:
        """Return the captions to use, and why any others are left out."""
        if self.ignore_split or (self._replaces_split and not self.only_test):
            return listed.captions, ""
        if listed.unread_split:
            raise InputError(
                f"{self._list}: the column {listed.unread_split} seems to hold a split. "
                "Name it as dataset.source.columns.split, or set dataset.source.ignore_split: true."
            )
        splits = self._marked_splits(listed.captions)
        if not self.only_test and len(set(splits)) < (2 if self.split else 1):
            return listed.captions, ""
        if "test" not in splits:
            raise InputError(
                f"{self._list} marks no test items. Mark some or, to test on all, give "
                "split: {test: all} and ignore_split: true, without only_test."
            )
        marked = zip(listed.captions, splits, strict=False)
        if self.only_test or self.split:
            return [one for one, split in marked if split == "test"], "they are not test items"
        wanted = [one for one, split in marked if split != "validation"]
        return wanted, "they are validation items, and tuning holds out its own"

    @property
    def _replaces_split(self) -> bool:
        return self.split is not None and self.split.test != "all"

    def _marked_splits(self, captions: list[Caption]) -> list[str]:
        """Return the split that the list gives each caption; nothing if it gives none."""
        if not any(caption.split for caption in captions):
            return []
        for caption in captions:
            if caption.split.lower() not in SPLIT_NAMES:
                raise InputError(
                    f"{self._list}, {caption.where}: '{caption.split}' is no split. "
                    "Write train, test, gallery or val, or set ignore_split: true."
                )
        return [SPLIT_NAMES[caption.split.lower()] for caption in captions]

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
            for key in ("label_separator", "no_label"):
                if getattr(self, key) is not None:
                    raise InputError(
                        f"dataset.source.{key} has no effect, as {self._list} has no labels. "
                        "Head their column labels, or remove the key."
                    )
            if pairs.listed.is_table:
                note(f"{self._list} has nothing in a column headed labels, so the data has none")
            return no_labels(len(cells)), []
        text = LabelText(
            self.label_separator,
            self.no_label,
            spaces_separate=True,
            one_for_each_item=pairs.listed.label_heading not in HEADINGS_OF_LISTS,
        )
        with about(self._list):
            (labels,), names = text.encode([np.array(cells, object)])
            require_few_labels(len(names))
        return labels, names

    def _split(
        self, pairs: _Pairs, labels: Labels, names: list[str]
    ) -> Array | dict[str, Indices] | RandomSplit:
        if isinstance(self.split, ListedSplit):
            images = np.array([caption.image for caption in pairs.captions])
            return {name: rows_in_order(own, images) for name, own in pairs.listed_images.items()}
        if self.ignore_split or not any(caption.split for caption in pairs.captions):
            return self.split or RandomSplit()
        if self._replaces_split and not self.only_test:
            marked = np.array([SPLIT_NAMES.get(one.split.lower(), "") for one in pairs.captions])
            given = {name: labels[marked == name] for name in set(marked.tolist()) - {""}}
            remedy = "Remove it, to keep the list's own split, or set ignore_split: true."
            require_shared_classes(given, names, "dataset.source.split", remedy)
            note(f"dataset.source.split is drawn in place of the split that {self._list} gives")
        return self.split or np.array(self._marked_splits(pairs.captions))

    def _encode_texts(self, texts: list[str], train: Indices, cache: Path) -> tuple[Rows, Settings]:
        if self.text.kind == "sentence":
            model = SentenceModel(model=self.text.model)
            return model.encode(texts, cache), model
        words = Words.fit([texts[row] for row in train], self.text.kind, self.text.max_words)
        return as_rows(words.encode(texts)), words


def _require_same_labels(captions: list[Caption], labels: Labels, first_pair: Indices) -> None:
    """Refuse an image whose rows disagree. `first_pair` is the first row of each row's image."""
    differing = np.flatnonzero((labels != labels[first_pair]).any(axis=1))
    if len(differing):
        later, first = captions[differing[0]], captions[first_pair[differing[0]]]
        raise InputError(
            f"{later.image} has other labels on {later.where} than on {first.where}. "
            "Give all of an image's labels on each of its rows."
        )


def _ids(pairs: _Pairs, image_of_pair: Indices) -> Array:
    """Return ids that name each image once: the given ones, its stem, its path or its number."""
    given = [caption.id for caption in pairs.captions]
    stems = [path.stem for path in pairs.paths]
    for names in (given, stems, [caption.image for caption in pairs.captions]):
        if any(names) and np.array_equal(numbered(np.array(names)), image_of_pair):
            return np.array(names)
        if names is given and any(given):
            _require_ids_of_captions(pairs.captions, image_of_pair)
            note("the column id numbers captions, so images are known by their files' names")
    return image_of_pair


def _require_ids_of_captions(captions: list[Caption], image_of_pair: Indices) -> None:
    """Refuse ids that group images, as a product's would. A split would not keep those together."""
    ids = [caption.id for caption in captions]
    if len(set(zip(ids, image_of_pair.tolist(), strict=True))) == image_of_pair.max() + 1:
        first_image: dict[str, str] = {}
        second = next(c for c in captions if first_image.setdefault(c.id, c.image) != c.image)
        raise InputError(
            f"{second.where}: {second.image} has the id '{second.id}', and so has "
            f"{first_image[second.id]}. Give each image its own, or rename the column id."
        )
