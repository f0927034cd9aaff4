"""Any real-valued method, with its embeddings turned into binary codes."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from scsl_cli.common.arrays import Array, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.methods.base import Diagnostics, Items, Method, Role
from scsl_cli.methods.wrapper import Wrapper
from scsl_cli.numerics.kernels import draw_rows
from scsl_cli.numerics.steps import Mapped
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs

Binarization = Literal["sign", "itq"]

ITQ_ROUNDS = 50
MOST_ROWS = 20_000  # of each view, for the mean and the rotation


class Binarised(Wrapper):
    """The signs of the inner method's embeddings, centred on their training mean.

    With `itq`, they are first rotated by iterative quantisation (Gong and Lazebnik, CVPR 2011).
    """

    reference = "Gong and Lazebnik, CVPR 2011"
    similarity = "hamming"

    def __init__(self, inner: Method, how: Binarization, seed: int = 0) -> None:
        super().__init__(inner, ("gong2011iterative",) if how == "itq" else ())
        self.how, self.seed = how, seed
        self.centres: dict[str, Array] = {}
        self.rotation: Array | None = None

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"Binarised({self.inner!r}, {self.how})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        seed = {"seed": self.seed} if self.how == "itq" else {}
        return seed | self.inner.get_params() | {"binarize": self.how}

    @property
    def has_roles(self) -> bool:
        return self.inner.has_roles

    @property
    def needs_role(self) -> bool:
        return self.inner.needs_role

    @property
    def database_mode(self) -> str:
        return "view"

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(label_correlation=self.inner.diagnostics().label_correlation)

    def fit_shared(self, data: TrainingSet, view_names: Sequence[str]) -> Self:
        if self.inner.similarity == "hamming" or (self.how == "itq" and not self.trains):
            raise InputError(f"binarize: {self.how} needs a trained, real-valued method.")
        self.inner.fit_shared(data, view_names)
        if self.trains:
            self.learn(data)
        return self

    def learn(self, data: TrainingSet) -> list[View]:
        raw = [View(view.raw).sample(draw_rows(view.size, MOST_ROWS, 0)) for view in data.views]
        centred = []
        for role in ("query", "gallery"):
            embedded = np.vstack([self.inner.transform_view(*v, role) for v in enumerate(raw)])
            self.centres[role] = embedded.mean(axis=0)
            centred.append(embedded - self.centres[role])
        if self.how == "itq":
            self.rotation = itq_rotation(np.vstack(centred), self.seed)
        return data.views

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        return self._codes(self.inner.embed_rows(view, rows, role), role)

    def embed(self, items: Items, view: str, role: Role) -> Matrix:
        return self._codes(self.inner.embed(items, view, role), role)

    def get_state(self) -> dict[str, Array]:
        return self.centres | ({} if self.rotation is None else {"rotation": self.rotation})

    def set_state(self, state: Mapping[str, Array]) -> None:
        self.centres = dict(state)
        self.rotation = self.centres.pop("rotation", None)

    def _codes(self, embeddings: Matrix, role: Role) -> Matrix:
        if not self.trains:  # with no mean to take off, codes of 0 and 1 must keep their zeros
            return np.where(embeddings > 0, 1.0, -1.0)
        centred = embeddings - self.centres[role]
        return signs(centred if self.rotation is None else centred @ self.rotation)


def itq_rotation(centred: Matrix, seed: int) -> Matrix:
    """Return the orthogonal R that brings XR nearest to its signs, by alternating minimisation."""
    width = centred.shape[1]
    rotation = np.linalg.qr(np.random.default_rng(seed).standard_normal((width, width))).Q
    for _ in range(ITQ_ROUNDS):
        left, _, right = np.linalg.svd(centred.T @ signs(centred @ rotation))
        rotation = left @ right
    return rotation
