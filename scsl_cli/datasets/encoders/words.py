"""Text as a bag of known words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Vector
from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import Settings

Weighting = Literal["counts", "tfidf", "ranks"]


def split_words(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())


def absolute_ranks(columns: Sequence[int], width: int) -> Vector:
    """1 / log2(1 + first position) for each listed word (Hwang and Grauman, 2010)."""
    ranks = np.zeros(width)
    for position, column in reversed(list(enumerate(columns, 1))):
        ranks[column] = 1 / np.log2(1 + position)
    return ranks


class Words(Settings):
    """An entry of the vocabulary may be a phrase, such as a detector's "traffic light"."""

    kind: Literal["words"] = "words"
    vocabulary: list[str]
    weighting: Weighting = "counts"
    idf: list[float] | None = None

    @classmethod
    def fit(cls, texts: Sequence[str], weighting: Weighting, most: int) -> "Words":
        """The commonest words of the training texts; equally common ones go alphabetically."""
        frequency = Counter(word for text in texts for word in set(split_words(text)))
        if not frequency:
            raise InputError("the training items have no words in their tags or captions.")
        vocabulary = sorted(frequency, key=lambda word: (-frequency[word], word))[:most]
        idf = [1 + np.log((1 + len(texts)) / (1 + frequency[word])) for word in vocabulary]
        return cls(
            vocabulary=vocabulary, weighting=weighting, idf=idf if weighting == "tfidf" else None
        )

    def encode(self, texts: Sequence[str]) -> sparse.csr_array:
        rows = sparse.lil_array((len(texts), len(self.vocabulary)), dtype=np.float32)
        for index, text in enumerate(texts):
            columns = self.look_up(text)[0]
            if self.weighting == "ranks":
                rows[index] = absolute_ranks(columns, len(self.vocabulary))
                continue
            for column, count in Counter(columns).items():
                rows[index, column] = count * (self.idf[column] if self.idf else 1)
        return rows.tocsr()

    def look_up(self, text: str) -> tuple[list[int], list[str]]:
        """The columns of the text's entries, in order, and its unknown words."""
        words, columns, unknown = split_words(text), [], []
        while words:
            phrases = (tuple(words[:length]) for length in (3, 2, 1))
            if phrase := next((phrase for phrase in phrases if phrase in self._columns), ()):
                columns.append(self._columns[phrase])
            else:
                unknown.append(words[0])
            del words[: len(phrase) or 1]
        return columns, unknown

    @cached_property
    def _columns(self) -> dict[tuple[str, ...], int]:
        return {tuple(split_words(entry)): column for column, entry in enumerate(self.vocabulary)}
