"""Text as a bag of known words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain, pairwise
from typing import Any, Literal

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Vector
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.datasets.encoders.base import Encoder

Weighting = Literal["counts", "tfidf", "ranks"]

DEFAULT_MOST_WORDS = 1000
MANY_ROWS = 0.1  # the share of texts with no known word that earns a note

# The letters of scripts that put no spaces between words. Complex_Context is Thai, Lao, Khmer,
# Burmese and their kin.
_UNSPACED = (
    r"[\p{L}&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Yi}\p{Javanese}\p{Balinese}"
    r"\p{Line_Break=Complex_Context}]]"
)
# One such letter with its marks, or a run of other letters with theirs.
_WORD = rf"(?={_UNSPACED})\X|[[\p{{L}}\p{{N}}_]--{_UNSPACED}][\w--{_UNSPACED}]*"
_SOFT_HYPHEN, _DOTTED_I = "\u00ad", "i\u0307"


def split_words(text: str) -> list[str]:
    """Return the case-folded words of a text. In a script without spaces, each character is one."""
    return list(chain.from_iterable(map(_words_between_spaces, text.split())))


@lru_cache(maxsize=1 << 16)  # most words recur
def _words_between_spaces(token: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", token).casefold()
    return _pattern(_WORD).findall(folded.replace(_SOFT_HYPHEN, "").replace(_DOTTED_I, "i"))


def absolute_ranks(columns: Sequence[int], width: int) -> Vector:
    """Return 1 / log2(1 + first position) for each listed word (Hwang and Grauman, 2010)."""
    ranks = np.zeros(width)
    for position, column in reversed(list(enumerate(columns, 1))):
        ranks[column] = 1 / np.log2(1 + position)
    return ranks


class Words(Encoder):
    """A bag of words over a vocabulary, whose entries may be phrases such as "traffic light".

    The longest entry at each position of a text counts, or under `overlapping` every entry.
    """

    kind: Literal["words"] = "words"
    vocabulary: list[str]
    weighting: Weighting = "counts"
    idf: list[float] | None = None
    overlapping: bool = False

    @classmethod
    def fit(cls, texts: Sequence[str], weighting: Weighting, most: int) -> "Words":
        """Choose the commonest words of the training texts; ties go alphabetically."""
        frequency = Counter(chain.from_iterable(map(_candidate_entries, texts)))
        if not frequency:
            raise InputError("the training items have no words in their tags or captions.")
        vocabulary = sorted(frequency, key=lambda word: (-frequency[word], word))[:most]
        idf = None
        if weighting == "tfidf":
            idf = [1 + np.log((1 + len(texts)) / (1 + frequency[word])) for word in vocabulary]
        return cls(vocabulary=vocabulary, weighting=weighting, idf=idf, overlapping=True)

    def encode(self, texts: Sequence[str]) -> sparse.csr_array:
        """Return a sparse row for each text, weighted as `weighting` says."""
        found, width = [self.look_up(text)[0] for text in texts], len(self.vocabulary)
        without_words = found.count([])
        if without_words > MANY_ROWS * len(texts):
            note(
                f"{without_words:,} of {len(texts):,} texts have no word of the vocabulary, so "
                "their features are all zero. Raise text.max_words, or use text: sentence."
            )
        starts = np.cumsum([0, *map(len, found)])
        columns = np.fromiter(chain.from_iterable(found), np.int32, starts[-1])
        rows = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(texts), width))
        rows.sum_duplicates()
        if self.weighting == "ranks":
            ranks = (absolute_ranks(own, width)[sorted(set(own))] for own in found)
            rows.data = np.fromiter(chain.from_iterable(ranks), float)
        elif self.idf:
            rows.data *= np.take(self.idf, rows.indices)
        return rows.astype(np.float32)

    def look_up(self, text: str) -> tuple[list[int], list[str]]:
        """Return the columns of a text's entries, in order, and its unknown words."""
        words, entries = self._split(text), self._entries_by_first_word
        columns: list[int] = []
        unknown: list[str] = []
        covered = 0  # the words before this index lie within an entry
        for start, word in enumerate(words):
            for rest, column in entries.get(word, ()):
                stop = start + 1 + len(rest)
                may_count = start >= covered or self.overlapping
                if may_count and (not rest or words[start + 1 : stop] == rest):
                    columns.append(column)
                    covered = stop if stop > covered else covered
            if start >= covered:
                unknown.append(word)
        return columns, unknown

    def _split(self, text: str) -> list[str]:
        if self.version == 1:  # it breaks words at every sign that is not a letter or digit
            return re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())
        return split_words(text)

    @cached_property
    def _entries_by_first_word(self) -> dict[str, list[tuple[list[str], int]]]:
        """The further words and the column of each entry, longest first."""
        columns = {tuple(self._split(entry)): i for i, entry in enumerate(self.vocabulary)}
        entries: dict[str, list[tuple[list[str], int]]] = {}
        for words in sorted(filter(None, columns), key=len, reverse=True):
            if self.version > 1 or len(words) <= 3:
                entries.setdefault(words[0], []).append((list(words[1:]), columns[words]))
        return entries


def _candidate_entries(text: str) -> set[str]:
    """Return a text's words. Without spaces, pairs of characters stand in for longer words."""
    words = split_words(text)
    if text.isascii():
        return set(words)
    is_unspaced = _pattern(_UNSPACED).match
    pairs = {a + b for a, b in pairwise(words) if is_unspaced(a) and is_unspaced(b)}
    return {*words, *pairs}


@cache
def _pattern(source: str) -> Any:
    import regex  # unlike re, it knows scripts, and that a vowel sign is part of its word

    return regex.compile(source, regex.VERSION1)
