"""Zero-shot retrieval, on features that already share a space."""

from typing import Annotated

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import AnyCase
from scsl_cli.methods.base import Method, Role
from scsl_cli.methods.parameters import estimator, parameter
from scsl_cli.numerics.steps import Mapped
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import HAMMING
from scsl_cli.retrieval.similarity import Similarity


@estimator
class Identity(Method):
    """Zero-shot retrieval compares the features as they are, after preprocessing.

    It is for views of equal width that one joint model, such as CLIP or SigLIP, has put in the same
    space, or that are the hash codes which another program saved. It learns nothing, and needs
    neither labels nor training items. `transform` returns each view's features.

    Example:
        >>> from scsl_cli import Identity
        >>> image, text = Identity().fit_transform([[[3, 4]], [[0, 2]]])
        >>> image, text
        (array([[3., 4.]]), array([[0., 2.]]))
    """

    name = "identity"
    title = "Zero-shot"
    reference = "the features as they are"
    nature = "the features compared as they are, with no training"
    supervised = False
    two_views_only = False
    trains = False

    similarity: Annotated[Similarity, AnyCase] = parameter(
        "cosine",
        "cosine, dot, or hamming for codes of 0/1, -1/+1 or bytes",
        detail="packed-hamming takes bytes of any number type.",
    )

    def learn(self, data: TrainingSet) -> list[View]:
        widths = dict(zip(self.view_names_, (view.width for view in data.views), strict=True))
        if len(set(widths.values())) > 1:
            listed = ", ".join(f"{name} has {width:,}" for name, width in widths.items())
            raise InputError(
                f"identity needs views of one width, and {listed} features. "
                "Encode them with one joint model, or choose a method that learns, such as cca."
            )
        return data.views

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        if self.similarity == HAMMING and not rows.steps:  # bytes are known by their type
            return rows.raw[:]
        return super().embed_rows(view, rows, role)

    def _check_training_set(self, data: TrainingSet) -> None:
        if len(data.views) < 2:
            super()._check_training_set(data)
