"""Finding the equal rows of a matrix, so that each is scored or judged once."""

from typing import NamedTuple

import numpy as np

from scsl_cli.common.arrays import Array, Indices, distinct_rows

WORD = 8  # bytes


class Distinct(NamedTuple):
    """The distinct rows of a matrix, in an order that depends on their values alone.

    Attributes:
        examples: For each distinct row, the index of a row that equals it.
        of_row: For each row, the number of its distinct row.
        counts: How often each distinct row occurs.
    """

    examples: Indices
    of_row: Indices
    counts: Indices

    @classmethod
    def from_matrix(cls, matrix: Array) -> "Distinct":
        """Find the distinct rows, as `numpy.unique(axis=0)` would, but many times as fast.

        The first eight bytes tell most rows apart, so only the others are compared whole.
        """
        as_bytes = np.ascontiguousarray(matrix).view(np.uint8)
        words = np.zeros((len(matrix), WORD), np.uint8)
        words[:, : as_bytes.shape[1]] = as_bytes[:, :WORD]
        keys = words.view(np.int64).ravel()
        _, of_row, counts = np.unique(keys, return_inverse=True, return_counts=True)
        if as_bytes.shape[1] > WORD and len(counts) < len(matrix):
            keys, unsettled = of_row * len(matrix), counts[of_row] > 1
            keys[unsettled] += distinct_rows(as_bytes[unsettled])[1]
            _, of_row, counts = np.unique(keys, return_inverse=True, return_counts=True)
        examples = np.empty_like(counts)
        examples[of_row] = np.arange(len(matrix))
        return cls(examples, of_row, counts)

    def rarest_first(self) -> "Distinct":
        """Return the same rows in ascending order of their counts.

        Loops over the copies of each row are then alike in length, which processors foresee.
        """
        order = np.argsort(self.counts, kind="stable")
        return Distinct(self.examples[order], np.argsort(order)[self.of_row], self.counts[order])
