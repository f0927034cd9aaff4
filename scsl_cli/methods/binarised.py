"""Any real-valued method, with its embeddings turned into binary codes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from scsl_cli.common.arrays import Array, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.files import digest
from scsl_cli.methods.base import Items, Method, Role
from scsl_cli.methods.parameters import Parameter
from scsl_cli.methods.source_code import files_digest
from scsl_cli.methods.spec import MethodSpec
from scsl_cli.numerics.steps import Mapped
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.codes import signs

Binarization = Literal["sign", "itq"]

ITQ_ROUNDS = 50
MOST_ROWS = 20_000  # of each view, for the mean and the rotation
_DELEGATED = ("name", "title", "supervised", "trains", "shares_work", "keeps_embeddings")


class Binarised(Method):
    """The signs of the inner method's embeddings, centred on their training mean.

    With `itq`, they are first rotated by iterative quantisation (Gong and Lazebnik, CVPR 2011).
    """

    reference = "Gong and Lazebnik, CVPR 2011"
    similarity = "hamming"

    def __init__(self, inner: Method, how: Binarization, seed: int = 0) -> None:
        self.inner, self.how, self.seed = inner, how, seed
        for trait in _DELEGATED:
            setattr(self, trait, getattr(inner, trait))
        own_cites = ("gong2011iterative",) if how == "itq" else ()
        setattr(self, "cites", inner.cites + own_cites)  # noqa: B010
        self.centres: dict[str, Array] = {}
        self.rotation: Array | None = None

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_"):  # a fitted attribute
            return getattr(self.inner, name)
        raise AttributeError(name)

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"Binarised({self.inner!r}, {self.how})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        seed = {"seed": self.seed} if self.how == "itq" else {}
        return seed | self.inner.get_params() | {"binarize": self.how}

    @property
    def has_roles(self) -> bool:
        return self.inner.has_roles

    @property
    def database_mode(self) -> str:
        return "view"

    def idle_parameters(self) -> dict[str, str]:
        return self.inner.idle_parameters()

    def files(self) -> list[Path]:
        return self.inner.files()

    def fit_shared(self, data: TrainingSet, view_names: Sequence[str]) -> Self:
        if self.inner.similarity == "hamming" or (self.how == "itq" and not self.trains):
            raise InputError(f"binarize: {self.how} needs a trained, real-valued method.")
        self.inner.fit_shared(data, view_names)
        if self.trains:
            self.learn(data)
        return self

    def learn(self, data: TrainingSet) -> list[View]:
        rows = np.sort(np.random.default_rng(0).permutation(data.size)[:MOST_ROWS])
        raw = [View(view.raw).sample(rows) for view in data.views]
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

    def keep_embeddings(self, splits: Mapping[str, Mapping[str, Items]]) -> None:
        self.inner.keep_embeddings(splits)

    def get_state(self) -> dict[str, Array]:
        return self.centres | ({} if self.rotation is None else {"rotation": self.rotation})

    def set_state(self, state: Mapping[str, Array]) -> None:
        self.centres = dict(state)
        self.rotation = self.centres.pop("rotation", None)

    def _codes(self, embeddings: Matrix, role: Role) -> Matrix:
        centred = embeddings - self.centres.get(role, 0)
        return signs(centred if self.rotation is None else centred @ self.rotation)


def itq_rotation(centred: Matrix, seed: int) -> Matrix:
    """The orthogonal R that brings XR nearest to its signs, by alternating between the two."""
    width = centred.shape[1]
    rotation = np.linalg.qr(np.random.default_rng(seed).standard_normal((width, width))).Q
    for _ in range(ITQ_ROUNDS):
        left, _, right = np.linalg.svd(centred.T @ signs(centred @ rotation))
        rotation = left @ right
    return rotation


@dataclass(frozen=True)
class BinarisedSpec(MethodSpec):
    """Adds `bits` as another name for `dim`, so that its row lines up with the hashing methods'."""

    name: str
    inner: MethodSpec
    how: Binarization

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        declared = dict(self.inner.parameters)
        if self._renames_dim:
            declared["dim"] = replace(declared["dim"], grid=())  # a code's length is not tuned
            declared["bits"] = replace(declared["dim"], name="bits", meaning="the code's length")
        if self.how == "itq":
            declared.setdefault("seed", Parameter("seed", 0, "seeds the rotation", (), (), int))
        return declared

    def parameter(self, name: str) -> Parameter | None:
        return self.parameters.get(name) or self.inner.parameter(name)

    @property
    def base(self) -> MethodSpec:
        return self.inner

    @property
    def source(self) -> str:
        return digest(self.inner.source, files_digest([Path(__file__)]))

    def create(self, params: Mapping[str, Any]) -> Method:
        own = dict(params)
        if self._renames_dim and "bits" in own:
            own["dim"] = own.pop("bits")
        if "seed" not in self.inner.parameters:
            own.pop("seed", None)
        return Binarised(self.inner.create(own), self.how, params.get("seed", 0))

    def params_for_repeat(
        self, params: Mapping[str, Any], repeat: int, redrawn: bool
    ) -> dict[str, Any]:
        return self.inner.params_for_repeat(params, repeat, redrawn)

    @property
    def _renames_dim(self) -> bool:
        return "dim" in self.inner.parameters and "bits" not in self.inner.parameters
