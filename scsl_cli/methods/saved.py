"""A model that was trained on another dataset, scored as it is."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from scsl_cli.common.arrays import Array, Matrix
from scsl_cli.common.errors import InputError, about
from scsl_cli.common.feedback import Note
from scsl_cli.common.files import require_file
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.drawing import learns_its_words
from scsl_cli.datasets.leaks import share_trained_on
from scsl_cli.methods.base import Items, Method, Role
from scsl_cli.methods.model_files import read_model
from scsl_cli.methods.parameters import estimator, parameter
from scsl_cli.methods.spec import embeddings_store
from scsl_cli.methods.stored_embeddings import ItemsBySplit, StoredEmbeddings
from scsl_cli.numerics.steps import Mapped
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View


@estimator
class Saved(StoredEmbeddings):
    """A saved model is scored on another dataset, without being fitted again.

    The model is that of a built-in method. It applies its own preprocessing, and not the run's.
    Each of the dataset's views must be one of the model's, with the same name and width. Hash codes
    are made from the view that is searched. A model that was trained on copies of these test items
    is refused. scsl cannot tell whether its features of the same width were made in the same way.

    Example:
        >>> from scsl_cli import Saved, run
        >>> _ = run("demo", {"methods.cca.dim": 4}, methods="cca")
        >>> views = {"image": [[0] * 192], "text": [[0] * 42]}
        >>> Saved(file="runs/demo/models/cca.h5").fit_transform(views)[1].shape
        (1, 4)
    """

    name = "saved"
    reference = "a model that was trained elsewhere"
    supervised = False
    takes_missing_views = True
    two_views_only = False
    trains = False

    file: Annotated[str, BeforeValidator(str)] | None = parameter(
        None, "the model, such as runs/voc/models/scsl.h5"
    )

    def files(self) -> list[Path]:
        if self.file is None:
            raise InputError("give the model as file, such as runs/voc/models/scsl.h5.")
        return [require_file(Path(self.file).expanduser(), "Train that model first.")]

    def require_suitable(self, dataset: Dataset, run_path: Path) -> None:
        """Refuse a model that cannot embed the data, knows its test items or will be replaced."""
        provenance, data = self._read[1], dataset.handle
        if self.files()[0].resolve().is_relative_to((run_path / "models").resolve()):
            raise InputError(
                f"{self.file} is replaced by each train of this config. Name a run's own model, "
                f"under {run_path / 'history'}, or a copy."
            )
        self._require_views(dataset.widths)
        if provenance.get("dataset") == data.fingerprint:
            if provenance["split_seed"] == data.split_seed:
                return
            raise InputError(
                f"{self.file} was trained on another split of this dataset, and so on some of "
                "these test items. Remove repeats.vary: split, or name the first repeat's model."
            )
        if learns_its_words(dataset.provenance):
            raise InputError(
                f"this dataset counts the words of its own training texts, and {self.file} knows "
                "other columns. Give both datasets one sentence model, as dataset.source.text."
            )
        if share := share_trained_on(dataset.test, provenance.get("training_keys", {})):
            raise InputError(
                f"{self.file} was trained on about {share:.0%} of these test items, which "
                "inflates its scores. Test on other items, or train it again without them."
            )

    def learn(self, data: TrainingSet) -> list[View]:
        self._read = self._read_file()  # `file` may have been set since an earlier fit
        self._require_views(dict(zip(self.view_names_, self.widths_, strict=True)))
        model, provenance = self._read
        self._take_traits(np.array([model.similarity]), np.array(model.needs_role))
        text = f"it is the {model.title or model.name} model in {self.file}, not fitted here"
        if "training_keys" not in provenance:
            text += ", and it has no record of which items it was trained on"
        self.notes_.append(Note(text, "protocol"))
        return [View(view.raw) for view in data.views]

    def store_embeddings(self, splits: ItemsBySplit) -> None:
        roles: list[Role] = ["query", "gallery"] if self.has_roles else ["gallery"]
        for split, by_view in splits.items():
            for view, items in by_view.items():
                for role in roles:
                    self._store(split, view, role, self.embed(items, view, role))

    def embed(self, items: Items, view: str, role: Role) -> Matrix:
        stored = self._stored(items, view, role)
        return super().embed(items, view, role) if stored is None else stored

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        return self._read[0].transform_view(self.view_names_[view], rows.raw, role)

    @property
    def has_roles(self) -> bool:
        return bool(self._traits["has_roles"])

    def get_state(self) -> dict[str, Array]:
        return super().get_state() | self._traits

    def set_state(self, state: Mapping[str, Array]) -> None:
        super().set_state(state)
        self._take_traits(state["similarity"], state["has_roles"])

    def _take_traits(self, similarity: Array, has_roles: Array) -> None:
        """Keep what scoring needs of the model, so that a run outlives the model's file."""
        self._traits = {"similarity": similarity, "has_roles": has_roles}
        self.similarity = str(similarity[0])

    def _check_training_set(self, data: TrainingSet) -> None:
        """Take any rows, as it learns from none."""

    def _require_views(self, widths: Mapping[str, int]) -> None:
        model = self._read[0]
        with about(self.file):
            for view, width in widths.items():
                model.require_width(view, width)

    @cached_property
    def _read(self) -> tuple[Method, dict[str, Any]]:
        return self._read_file()

    def _read_file(self) -> tuple[Method, dict[str, Any]]:
        model, provenance = read_model(self.files()[0])
        if embeddings_store(model):
            raise InputError(
                f"{self.file} is not the model of a built-in method that learns. For a class of "
                "your own, run scsl embed --model, and score its output as a precomputed row."
            )
        return model, provenance
