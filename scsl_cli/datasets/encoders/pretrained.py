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
from scsl_cli.datasets.encoders.on_disk import is_siglip2, model_stamp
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
        files = self._cache_files(batches, folder) if folder else []
        if folder and not all(map(_is_sound, files)):
            network()  # which may fetch the model, or a later commit of it
            files = self._cache_files(batches, folder)

        def encode(index: int) -> Matrix:
            if folder is None:
                return network()(batches[index])
            return _cached(files[index], lambda: network()(batches[index]))

        indices = track(range(len(batches)), f"running {self.model}", len(batches))
        rows = [encode(index) for index in indices]
        row_of = {value: index for index, value in enumerate(distinct)}
        return np.concatenate(rows)[[row_of[value] for value in inputs]]

    def _cache_files(self, batches: list[list[Any]], folder: Path) -> list[Path]:
        identity = [type(self).__name__, self.version, self.model, model_stamp(self.model, folder)]
        return [folder / f"{digest(identity, list(map(_stamped, one)))}.npz" for one in batches]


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
    version: int = 3

    @property
    def kept_capitals(self) -> bool:
        """Whether this version gave capitals to a model that was trained without them."""
        return self.version < 3 and is_siglip2(self.model)

    def encode(self, texts: Sequence[str], folder: Path | None = None) -> Matrix:
        if self.kept_capitals:
            raise _needs_rebuilding("reads capital letters")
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
