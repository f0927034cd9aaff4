"""Pretrained models as encoders: batched, and resumed from a cache after a kill."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile, ZipFile

import numpy as np
from pydantic import field_validator

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import track
from scsl_cli.common.files import digest, replacing, stamp
from scsl_cli.datasets.encoders import networks
from scsl_cli.datasets.encoders.base import Encoder
from scsl_cli.datasets.encoders.pictures import is_deep_or_profiled
from scsl_cli.datasets.encoders.words import Words

DEFAULT_IMAGE_MODEL = "microsoft/resnet-50"
BATCH = 16
PICTURES_VERSION = 3


class Pretrained(Encoder):
    """An encoder that runs `model`, which is a Hugging Face name or a local folder."""

    model: str

    @field_validator("model")
    @classmethod
    def _absolute_folder(cls, model: str) -> str:
        folder = Path(model).expanduser()
        return str(folder.absolute()) if folder.is_dir() else model

    def _run(
        self, load: Callable[[str], networks.Network], inputs: Sequence[Any], folder: Path | None
    ) -> Matrix:
        """Encode the inputs in batches, which are cached in `folder` if there is one.

        Equal inputs are encoded once, so they get equal rows whatever their batch.
        """
        if self.version == 1:
            raise _needs_rebuilding("pools a model's output")
        distinct = list(dict.fromkeys(inputs))
        batches = [distinct[start : start + BATCH] for start in range(0, len(distinct), BATCH)]
        network = cache(partial(load, self.model))  # not loaded if every batch is in the folder
        identity = [type(self).__name__, self.version, self.model, self._weight_stamps()]

        def encode(batch: list[Any]) -> Matrix:
            if folder is None:
                return network()(batch)
            key = digest(identity, [_stamped(value) for value in batch])
            return _cached(folder / f"{key}.npz", lambda: network()(batch))

        rows = [encode(batch) for batch in track(batches, f"running {self.model}", len(batches))]
        row_of = {value: index for index, value in enumerate(distinct)}
        return np.concatenate(rows)[[row_of[value] for value in inputs]]

    def _weight_stamps(self) -> list[Any]:
        """Return the stamps of a local model's files. Its pooling may be one level down."""
        folder = Path(self.model)
        files = sorted([*folder.glob("*.*"), *folder.glob("[0-9]*/*.*")])
        return [stamp(file) for file in files if file.is_file()]


class ImageModel(Pretrained):
    """An encoder of picture files."""

    kind: Literal["image-model"] = "image-model"
    version: int = PICTURES_VERSION

    def encode(self, images: Sequence[Path], folder: Path | None = None) -> Matrix:
        if self.version == 2 and any(map(is_deep_or_profiled, images)):
            raise _needs_rebuilding("converts deep greys and colour profiles")
        return self._run(networks.image_network, images, folder)


class SentenceModel(Pretrained):
    """An encoder of texts."""

    kind: Literal["sentence-model"] = "sentence-model"

    def encode(self, texts: Sequence[str], folder: Path | None = None) -> Matrix:
        return self._run(networks.sentence_network, texts, folder)


class Detector(Pretrained):
    """An object detector, whose findings serve as tags."""

    version: int = PICTURES_VERSION

    def tags(self, images: Sequence[Path], folder: Path) -> tuple[Matrix, Words]:
        """Return the absolute rank of each class in each image, and the classes as a vocabulary."""
        ranks = self._run(networks.detector_network, images, folder)
        names = networks.detector_classes(self.model)
        real = [column for column, name in enumerate(names) if name != "N/A"]
        return ranks[:, real], Words(vocabulary=[names[i] for i in real], weighting="ranks")


def _needs_rebuilding(difference: str) -> InputError:
    return InputError(
        f"this dataset was encoded by an earlier scsl, which {difference} otherwise, so the query "
        "would not match its items. Run scsl prepare --force and train again, or use --item."
    )


def _stamped(value: Path | str) -> Any:
    return (str(value.absolute()), stamp(value)) if isinstance(value, Path) else value


def _cached(path: Path, compute: Callable[[], Matrix]) -> Matrix:
    """Return the rows saved at `path`, after computing and saving them if need be."""
    if not _is_sound(path):
        rows = compute()
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, rows=rows)
    with np.load(path, allow_pickle=False) as saved:
        return saved["rows"]


def _is_sound(path: Path) -> bool:
    """Return whether a file is there, and matches the checksum that a zip archive carries."""
    try:
        with ZipFile(path) as archive:
            return archive.namelist() == ["rows.npy"] and archive.testzip() is None
    except (OSError, EOFError, BadZipFile, RuntimeError):
        return False
