"""What online hashing methods share: the stream of chunks, and the sums that stand for its past."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from scsl_cli.common.arrays import Indices, Matrix, take
from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import Seed
from scsl_cli.common.threads import one_blas_thread
from scsl_cli.methods.hashing.base import HashingMethod, database_parameter, shared_between_modes
from scsl_cli.methods.held_out import FRUGAL, NARROW
from scsl_cli.methods.parameters import estimator, parameter, seed_parameter
from scsl_cli.numerics.linalg import require_matrix
from scsl_cli.numerics.steps import Affine
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View, require_rows

MOST_READS = 8  # shuffled rows lie all over a file, so each read of them is a pass through it


class Chunk(NamedTuple):
    """The rows that arrive together: their indices in the training set, and each view of them."""

    rows: Indices
    views: list[Matrix]


@estimator
class OnlineHashing(HashingMethod):
    """A hashing method that sees its training rows a chunk at a time, and each chunk once."""

    effort = replace(FRUGAL, patience=1, thorough_up_to=NARROW)

    database: Literal["view", "learnt"] = database_parameter(authors="learnt")
    chunk: Annotated[int, Field(ge=2)] = parameter(
        500,
        "rows that arrive together",
        sweep=(250, 500, 1000, 2000),
        detail="The remainder joins the last chunk.",
    )
    shuffle: bool = parameter(
        True,
        "stream the rows in a random order",
        sweep=(False, True),
        detail="Otherwise they come in the data's order, which does harm if that is by class.",
    )
    seed: Seed = seed_parameter("the order of the rows and the starting point")

    @shared_between_modes
    def learn(self, data: TrainingSet) -> list[View]:
        random = np.random.default_rng(self.seed)
        with one_blas_thread():  # a chunk's matrices are small
            means = self.learn_from(self.stream(data, random), data, random)
        return [
            view.then(Affine(mean, np.ones(view.width)))
            for view, mean in zip(data.views, means, strict=True)
        ]

    @abstractmethod
    def learn_from(
        self, chunks: Iterator[Chunk], data: TrainingSet, random: np.random.Generator
    ) -> list[Matrix]:
        """Fit on a stream, and return each view's mean. `data` gives only labels and sizes."""

    def stream(self, data: TrainingSet, random: np.random.Generator) -> Iterator[Chunk]:
        """Yield the training rows in chunks. No row is read again once its chunk has passed."""
        first_rows: list[Matrix] = []
        varies = np.zeros(len(data.views), bool)
        for chunk in self._chunks(data, random):
            first_rows = first_rows or [view[0].copy() for view in chunk.views]
            varies |= list(map(np.any, map(np.not_equal, chunk.views, first_rows)))
            yield chunk
        if not varies.all():
            raise InputError("nothing can be learnt: a view is the same for all items.")

    def _chunks(self, data: TrainingSet, random: np.random.Generator) -> Iterator[Chunk]:
        order = random.permutation(data.size) if self.shuffle else np.arange(data.size)
        chunks = np.split(order, range(self.chunk, data.size - self.chunk + 1, self.chunk))
        step = -(-len(chunks) // MOST_READS)
        for first in range(0, len(chunks), step):
            ahead = chunks[first : first + step]
            rows, ends = np.concatenate(ahead), np.cumsum([len(chunk) for chunk in ahead])
            require_rows(len(rows), sum(view.raw.shape[1] for view in data.views))
            raw = [np.split(take(view.raw, rows), ends[:-1]) for view in data.views]
            for chunk, *parts in zip(ahead, *raw, strict=True):
                views = [view.apply(part) for view, part in zip(data.views, parts, strict=True)]
                yield Chunk(chunk, [np.asarray(view, np.float64) for view in views])

    def _require_memory(self, data: TrainingSet) -> None:
        super()._require_memory(data)
        width = max(view.width for view in data.views)
        require_matrix(f"summing the products of {width:,} features", width**2)


class Sums:
    """Products of matrices, summed over a stream. `sums["VB"]` is the Σ[VᵀB] of the formulas.

    That is the stored sum over the earlier chunks, plus the product of the present chunk's V and B
    as they now are.

    Attributes:
        present: The present chunk's matrices, each under its letter.
    """

    def __init__(self, *products: str) -> None:
        self.present: dict[str, Matrix] = {}
        self._earlier: dict[str, Matrix | float] = dict.fromkeys(products, 0.0)

    def __getitem__(self, product: str) -> Matrix:
        if not self.present:
            return np.asarray(self._earlier[product])
        left, right = (self.present[letter] for letter in product)
        return self._earlier[product] + left.T @ right

    def end_chunk(self) -> None:
        """Store the present chunk's products, and forget its matrices."""
        self._earlier = {product: self[product] for product in self._earlier}
        self.present = {}
