"""Pretrained models as encoders: batched, and resumed from a cache after a kill."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import field_validator

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.feedback import track
from scsl_cli.common.files import digest, replacing, stamp
from scsl_cli.common.settings import Settings
from scsl_cli.datasets.encoders import networks
from scsl_cli.datasets.encoders.words import Words

DEFAULT_IMAGE_MODEL = "microsoft/resnet-50"
BATCH = 16


class Pretrained(Settings):
    """`model` is a Hugging Face name or a local folder."""

    model: str

    @field_validator("model")
    @classmethod
    def _absolute_folder(cls, model: str) -> str:
        folder = Path(model).expanduser()
        return str(folder.absolute()) if folder.is_dir() else model

    def _run(
        self, load: Callable[[str], networks.Network], inputs: Sequence[Any], folder: Path | None
    ) -> Matrix:
        """Equal inputs are encoded once, so they get equal rows whatever their batch."""
        place = {value: index for index, value in enumerate(dict.fromkeys(inputs))}
        distinct, network = list(place), cache(lambda: load(self.model))
        batches = [distinct[start : start + BATCH] for start in range(0, len(distinct), BATCH)]
        weights = [stamp(file) for file in sorted(Path(self.model).glob("*.*"))]

        def encode(batch: list[Any]) -> Matrix:
            if folder is None:
                return network()(batch)
            versions = [(v.absolute(), stamp(v)) if isinstance(v, Path) else v for v in batch]
            saved = folder / f"{digest(load.__name__, self.model, weights, versions)}.npy"
            if not saved.exists():
                rows = network()(batch)
                with replacing(saved) as temporary, temporary.open("wb") as file:
                    np.save(file, rows)
            return np.load(saved, allow_pickle=False)

        rows = [encode(batch) for batch in track(batches, f"running {self.model}", len(batches))]
        return np.concatenate(rows)[[place[value] for value in inputs]]


class ImageModel(Pretrained):
    kind: Literal["image-model"] = "image-model"

    def encode(self, images: Sequence[Path], folder: Path | None = None) -> Matrix:
        return self._run(networks.image_network, images, folder)


class SentenceModel(Pretrained):
    kind: Literal["sentence-model"] = "sentence-model"

    def encode(self, texts: Sequence[str], folder: Path | None = None) -> Matrix:
        return self._run(networks.sentence_network, texts, folder)


class Detector(Pretrained):
    def tags(self, images: Sequence[Path], folder: Path) -> tuple[Matrix, Words]:
        """The absolute rank of each class that it detects, largest box first."""
        ranks = self._run(networks.detector_network, images, folder)
        names = networks.detector_classes(self.model)
        real = [column for column, name in enumerate(names) if name != "N/A"]
        return ranks[:, real], Words(vocabulary=[names[i] for i in real], weighting="ranks")
