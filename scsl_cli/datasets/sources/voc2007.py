"""PASCAL VOC2007 (Everingham et al.): the devkit's labels, with a choice of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix, Rows, Selected, Stacked, as_rows
from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import Settings, UserPath
from scsl_cli.datasets.collection import Collection, ItemFilter, Pool, Source, choose_rows
from scsl_cli.datasets.encoders.pretrained import DEFAULT_IMAGE_MODEL, Detector, ImageModel
from scsl_cli.datasets.encoders.words import absolute_ranks
from scsl_cli.datasets.formats.reference import Reference
from scsl_cli.datasets.sources.publisher import PublisherFile, PublisherFiles

ADVICE = (
    "The lists and images come from thor.robots.ox.ac.uk/pascal/VOC/voc2007,\n"
    "and train.mat and test.mat from Hwang and Grauman."
)
CLASSES = (
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike "
    "person pottedplant sheep sofa train tvmonitor"
)

TAG_FILES = ("train.mat", "test.mat")
WORDS = 399
LAST_POSITION = 50


class VocLists(Settings):
    """The lists of VOC's development kit that become the splits.

    Attributes:
        train: The list to train on.
        test: The list to test on.
    """

    train: str = "trainval"
    test: str = "test"


class VocFeatures(Settings):
    """Where one view of VOC2007 comes from. Give one key, or both `train` and `test`.

    A tag's absolute rank is 1 / log₂(1 + its first position). Its relative rank is the fraction of
    its training occurrences up to position 50 that come later than its mean position here, rounded
    with halves up.

    Attributes:
        model: A pretrained image model.
        detector: A pretrained detector. The features are the absolute ranks of its tags, largest
            box first.
        ranks: The ranks of Hwang and Grauman's 399 tags: `both` kinds, or the `absolute` ones
            alone.
        field: Hwang and Grauman's image features: `gist`, `color` or `bow`.
        train: Your own array, in the order of the training list.
        test: Your own array, in the order of the test list.
    """

    model: str | None = None
    detector: str | None = None
    ranks: Literal["both", "absolute"] | None = None
    field: Literal["gist", "color", "bow"] | None = None
    train: str | None = None
    test: str | None = None

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        given = self.model_fields_set
        if given not in ({"model"}, {"detector"}, {"ranks"}, {"field"}, {"train", "test"}):
            raise InputError("give one of model, detector, ranks or field, or both train and test.")
        return self

    @property
    def needs_images(self) -> bool:
        return bool(self.model or self.detector)

    @property
    def needs_tag_files(self) -> bool:
        return bool(self.ranks or self.field)


@dataclass(frozen=True)
class _Listed:
    """The images that the devkit lists, with the labels and the split of each."""

    ids: Array
    labels: Labels
    splits: Array


class VocSource(Source):
    """PASCAL VOC2007. Objects marked difficult count as present, as the papers' subsets need.

    Attributes:
        root: The folder of the development kit, and of Hwang and Grauman's files.
        lists: Which images are trained on and tested.
        image: The image view.
        text: The text view.
    """

    cites = ("everingham2010pascal",)
    is_published = True

    root: UserPath = Path("data/voc2007")
    lists: VocLists = Field(default_factory=VocLists)
    image: VocFeatures = Field(default_factory=lambda: VocFeatures(model=DEFAULT_IMAGE_MODEL))
    text: VocFeatures = Field(default_factory=lambda: VocFeatures(ranks="both"))

    @property
    def extra(self) -> str | None:
        if self.image.detector or self.text.detector:
            return "detect"
        return "extract" if self.image.model or self.text.model else None

    def citations(self) -> tuple[str, ...]:
        if self.image.needs_tag_files or self.text.needs_tag_files:
            return (*self.cites, "hwang2010accounting")
        return self.cites

    def files(self) -> list[Path]:
        files, views = PublisherFiles(self.root, ADVICE), (self.image, self.text)
        names = list(TAG_FILES) if any(view.needs_tag_files for view in views) else []
        for list_name in (self.lists.train, self.lists.test):
            names += [f"{label}_{list_name}.txt" for label in CLASSES.split()]
        files.require(names)
        if any(view.needs_images for view in views):
            names += [f"{image}.jpg" for image in self._listed(files).ids]
        arrays = [Reference.parse(text) for v in views for text in (v.train, v.test) if text]
        return files.paths(names) + [reference.existing_path() for reference in arrays]

    def read(self, wanted: ItemFilter, cache: Path) -> Collection:
        files = PublisherFiles(self.root, ADVICE)
        listed = self._listed(files)
        chosen = choose_rows(listed.labels, wanted, listed.splits)
        used = np.sort(np.concatenate(list(chosen.values())))
        images = _image_paths(files, listed.ids[used])
        views: dict[str, Rows] = {}
        encoders: dict[str, Settings] = {}
        caveats = []
        for view, spec in {"image": self.image, "text": self.text}.items():
            if not spec.needs_images:
                views[view] = _given_features(spec, files, listed, used)
            elif not images:
                raise InputError(f"{self.root}: unpack the images; they are not read from a zip.")
            elif spec.model:
                encoders[view] = encoder = ImageModel(model=spec.model)
                views[view] = encoder.encode(images, cache)
            elif spec.detector:
                views[view], encoders[view] = Detector(model=spec.detector).tags(images, cache)
                caveats.append(f"The {view} view is model-labelled, by {spec.detector}.")
        rows = {name: np.searchsorted(used, indices) for name, indices in chosen.items()}
        details = {"images": np.array([str(path.absolute()) for path in images])} if images else {}
        pool = Pool(views, listed.labels[used], rows, listed.ids[used], details)
        origin = "PASCAL VOC2007 (Everingham et al.)"
        return Collection(
            [pool], CLASSES.split(), origin, encoders=encoders, caveats=tuple(caveats)
        )

    def _listed(self, files: PublisherFiles) -> _Listed:
        train_ids, train_labels = _read_labels(files, self.lists.train)
        test_ids, test_labels = _read_labels(files, self.lists.test)
        splits = np.repeat(["train", "test"], [len(train_ids), len(test_ids)])
        return _Listed(
            np.array(train_ids + test_ids), np.vstack([train_labels, test_labels]), splits
        )


def _read_labels(files: PublisherFiles, name: str) -> tuple[list[str], Labels]:
    """Return the ids and labels of one list.

    An object marked difficult (0) counts as present: only then do the paper's sizes come out.
    """
    columns: list[dict[str, bool]] = []
    for label in CLASSES.split():
        file = files.get(f"{label}_{name}.txt")
        rows = [line.split() for line in file.lines()]
        if strays := [row for row in rows if row[1:] not in (["1"], ["0"], ["-1"])]:
            raise InputError(f"{file}: '{' '.join(strays[0])}' is not an id and 1, 0 or -1.")
        columns.append({image: mark != "-1" for image, mark in rows})
        if columns[-1].keys() != columns[0].keys():
            first = files.get(f"{CLASSES.split()[0]}_{name}.txt")
            raise InputError(
                f"{file} lists {len(columns[-1]):,} images and {first} {len(columns[0]):,}, and "
                "they differ. One may be truncated."
            )
    ids = list(columns[0])
    return ids, np.array([[column[image] for column in columns] for image in ids], np.uint8)


def _image_paths(files: PublisherFiles, ids: Array) -> list[Path]:
    """Return the paths of all these images, or none if any is missing or in a zip."""
    names = [f"{image}.jpg" for image in ids]
    if files.missing(names):
        return []
    found = [files.get(name) for name in names]
    is_zipped = any(file.member for file in found)
    return [] if is_zipped else [file.path for file in found]


def _given_features(
    spec: VocFeatures, files: PublisherFiles, listed: _Listed, used: Indices
) -> Rows:
    """Return a view that needs no images: the user's arrays, or what the tag files hold."""
    if spec.train and spec.test:
        references = {"train": Reference.parse(spec.train), "test": Reference.parse(spec.test)}
        parts = [_array(ref, int((listed.splits == s).sum())) for s, ref in references.items()]
        if parts[0].shape[1] != parts[1].shape[1]:
            raise InputError(
                f"{spec.train} is {parts[0].shape} but {spec.test} is {parts[1].shape}."
            )
        return Selected(Stacked(parts), used)
    tag_files = [files.get(name) for name in TAG_FILES]
    values = _read_field(tag_files, spec.field or "taglist", listed.ids.tolist())
    if spec.field:
        return np.array(values, float)[used]
    training = np.flatnonzero(listed.splits == "train")
    return rank_features(values, training, relative=spec.ranks == "both")[used]


def _array(reference: Reference, count: int) -> Rows:
    values = reference.matrix()
    if count not in values.shape:
        raise InputError(
            f"{reference} is {values.shape}, but the devkit lists {count} images. "
            "Give one row for each, in the list's order."
        )
    if values.shape[0] != count:
        note(f"{reference} is features × items, and is transposed")
    return as_rows(values if values.shape[0] == count else values.T)


# Hwang and Grauman's files hold ordered tags, and their own image features.


def _read_field(files: Sequence[PublisherFile], field: str, ids: Sequence[str]) -> list[np.ndarray]:
    """Return one field of the joined struct arrays D1 and D2, for each image id."""
    by_id: dict[str, Any] = {}
    for found in files:
        stored = found.matlab(variable_names=["D1", "D2"], squeeze_me=True)
        with reading(found, "the publisher's format"):
            for name in stored.keys() & {"D1", "D2"}:
                for record in np.atleast_1d(stored[name]):
                    by_id[PureWindowsPath(str(record["filename"])).stem] = np.ravel(record[field])
    if missing := [image for image in ids if image not in by_id]:
        raise InputError(
            f"{' and '.join(map(str, files))} lack {len(missing):,} images in D1 and D2, "
            f"the first being {missing[0]}."
        )
    return [by_id[image] for image in ids]


def rank_features(taglists: Sequence[np.ndarray], training: Indices, relative: bool) -> Matrix:
    """Return each word's absolute rank and, if asked, its relative rank after those."""
    lists = [np.asarray(tags, int) - 1 for tags in taglists]
    if any(((tags < 0) | (tags >= WORDS)).any() for tags in lists):
        raise InputError(f"a taglist holds an index outside 1 to {WORDS}.")
    absolute = np.array([absolute_ranks(tags.tolist(), WORDS) for tags in lists])
    if not relative:
        return absolute
    return np.hstack([absolute, _relative_ranks(lists, training)])


def _relative_ranks(lists: list[np.ndarray], training: Indices) -> Matrix:
    """Return, of a word's training occurrences up to position 50, the share after its mean here."""
    counts = np.zeros((WORDS, LAST_POSITION + 1))
    for item in training:
        tags = lists[item][:LAST_POSITION]
        counts[tags, np.arange(1, len(tags) + 1)] += 1
    totals = counts.sum(axis=1, keepdims=True)
    share_later = (totals - counts.cumsum(axis=1)) / np.maximum(totals, 1)
    ranks = np.zeros((len(lists), WORDS))
    for row, tags in zip(ranks, lists, strict=True):
        for word in np.unique(tags):
            mean_position = np.flatnonzero(tags == word).mean() + 1
            rounded = int(mean_position + 0.5)  # halves go up, as in MATLAB
            row[word] = share_later[word, min(rounded, LAST_POSITION)]
    return ranks
