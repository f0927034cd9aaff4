"""The inverted softmax over a bank of training queries, which corrects for hubs in a gallery.

A hub is a gallery item that is similar to many queries, and so displaces their true matches. The
probability that item g answers query q is exp(βs(q, g)) over its sum across all the queries that
could have been asked (Smith et al., ICLR 2017). A bank of training queries b stands for those
(Bogolin et al., CVPR 2022), and so the ranking is by

    s(q, g) − (1/β) log mean_b exp(βs(b, g)).
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Matrix, Rows, held_if_small, row_blocks, selected
from scsl_cli.common.errors import InputError
from scsl_cli.common.threads import map_blocks
from scsl_cli.methods.base import Diagnostics, Items, Role
from scsl_cli.methods.stored_embeddings import StoredEmbeddings
from scsl_cli.methods.wrapper import Wrapper
from scsl_cli.numerics.kernels import draw_rows
from scsl_cli.numerics.steps import Mapped, UnitLength
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

Hubness = Literal["bank"]

CITES = ("smith2017offline", "bogolin2022cross")
MOST_QUERIES = 6000  # of each view
EFFECTIVE_QUERIES = 400
LEAST_SHARPNESS = 0.1
SAMPLED_ITEMS = 500


@dataclass(frozen=True, eq=False)
class QueryBank:
    """Extends embeddings so that their dot product is the corrected similarity.

    A gallery item gets minus its correction for each view that may query it. A query gets a 1 in
    the place of its own view.

    Attributes:
        queries: For each view, the embeddings of its training queries.
        beta: For each view that queries, and each view that it searches.
    """

    queries: tuple[Matrix, ...]
    beta: Matrix

    @classmethod
    def from_embeddings(cls, queries: Sequence[Matrix], gallery: Sequence[Matrix]) -> Self:
        """Return the bank of each view's training items, which are given in both roles.

        Where n similarities are Gaussian with deviation σ, about n / exp(β²σ²) of them decide the
        mean above. β holds that number at `EFFECTIVE_QUERIES`. So it suits any method's scale, and
        a bank that is too small to tell hubs from noise changes little.
        """
        items = [rows[draw_rows(len(rows), SAMPLED_ITEMS, 0)] for rows in gallery]
        deviations = np.array([[(b @ g.T).std(axis=0).mean() for g in items] for b in queries])
        sizes = np.array([[len(own)] for own in queries])
        sharpness = np.sqrt(np.log(sizes / EFFECTIVE_QUERIES).clip(LEAST_SHARPNESS**2))
        return cls(tuple(queries), sharpness / np.where(deviations > 0, deviations, 1))

    def extended(self, embeddings: Matrix, view: int, role: Role) -> Matrix:
        """Return one view's embeddings with one more column for each view."""
        if role == "query":
            own_view = np.eye(len(self.queries))[view]
            return np.hstack([embeddings, np.tile(own_view, (len(embeddings), 1))])

        def corrections(block: slice) -> Matrix:
            by_view = zip(self.queries, self.beta[:, view], strict=True)
            return np.column_stack(
                [_log_mean(embeddings[block] @ b.T, beta) for b, beta in by_view]
            )

        blocks = row_blocks(len(embeddings), MOST_QUERIES)
        return np.hstack([embeddings, -np.concatenate(list(map_blocks(corrections, blocks)))])


def _log_mean(similarities: Matrix, beta: float) -> Matrix:
    """Return (1/β) log mean exp(βs) of each row. It overwrites the rows, to spare copies."""
    largest = similarities.max(axis=1)
    similarities -= largest[:, None]
    similarities *= beta
    return largest + np.log(np.exp(similarities, out=similarities).mean(axis=1)) / beta


def bank_rows(items: Array) -> Indices:
    """Return the ascending rows that go into a bank, given their items: one row of each of some."""
    shuffled = np.random.default_rng(0).permutation(len(items))
    one_each = shuffled[np.unique(items[shuffled], return_index=True)[1]]
    return np.sort(one_each[draw_rows(len(one_each), MOST_QUERIES, 0)])


class Banked(Wrapper):
    """The inner method's similarities, corrected by a `QueryBank` of its training items."""

    reference = "Bogolin, Croitoru, Jin, Liu and Albanie, CVPR 2022"
    similarity = "dot"

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"Banked({self.inner!r})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self.inner.get_params() | {"hubness": "bank"}

    @property
    def has_roles(self) -> bool:
        return True

    @property
    def needs_role(self) -> bool:
        return True

    @property
    def database_mode(self) -> str | None:
        return self.inner.database_mode

    def diagnostics(self) -> Diagnostics:
        return self.inner.diagnostics()

    def fit_shared(self, data: TrainingSet, view_names: Sequence[str]) -> Self:
        self._require_real_values()
        if not data.size:
            raise InputError("hubness: bank needs training items, as no test query may enter it.")
        self.inner.fit_shared(data, view_names)
        self._require_real_values()  # a user's class may have declared its codes only now
        # A method that embeds no features has its bank filled afterwards, by `fill`.
        if not (isinstance(self.inner, StoredEmbeddings) and self.inner.reads_embeddings):
            self.learn(data)
        return self

    def learn(self, data: TrainingSet) -> list[View]:
        def own_rows(view: int) -> Rows:
            rows = bank_rows(data.item_groups[data.rows_with(view)])
            return held_if_small(selected(data.views[view].raw, rows))

        raw = list(map(own_rows, range(len(data.views))))
        self._fill(lambda view, role: self.inner.transform_view(view, raw[view], role))
        return data.views

    def fill(self, training: Mapping[str, Items]) -> None:
        """Fill the bank with the embeddings that the inner method has read for these items."""

        def stored(view: int, role: Role) -> Matrix:
            name = self.view_names_[view]
            return self.inner.embed(training[name], name, role)[bank_rows(training[name].ids)]

        self._fill(stored)

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        return self.bank_.extended(
            self._for_dot(self.inner.embed_rows(view, rows, role)), view, role
        )

    def embed(self, items: Items, view: str, role: Role) -> Matrix:
        embeddings = self._for_dot(self.inner.embed(items, view, role))
        return self.bank_.extended(embeddings, self._index_of(view), role)

    def get_state(self) -> dict[str, Array]:
        return {"beta": self.bank_.beta} | {
            str(view): b for view, b in enumerate(self.bank_.queries)
        }

    def set_state(self, state: Mapping[str, Array]) -> None:
        queries = tuple(state[str(view)] for view in range(len(state["beta"])))
        self.bank_ = QueryBank(queries, state["beta"])

    def _fill(self, embed: Callable[[int, Role], Matrix]) -> None:
        views = range(len(self.view_names_))
        queries = gallery = [self._for_dot(embed(view, "query")) for view in views]
        if self.inner.has_roles:
            gallery = [self._for_dot(embed(view, "gallery")) for view in views]
        self.bank_ = QueryBank.from_embeddings(queries, gallery)

    def _for_dot(self, embeddings: Matrix) -> Matrix:
        """Return embeddings whose dot product is the inner method's similarity."""
        rows = np.asarray(embeddings, np.float64)
        return UnitLength()(rows) if self.inner.similarity == "cosine" else rows

    def _require_real_values(self) -> None:
        if self.inner.similarity not in ("cosine", "dot"):
            raise InputError("hubness: bank is for real values, and this row gives hash codes.")
