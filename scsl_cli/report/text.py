"""Text with two spellings: as it is typed in commands, and as a paper prints it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from scsl_cli.report.symbols import math_as_text


@dataclass(frozen=True)
class Math:
    """LaTeX that the user has marked as mathematics. Nothing else goes unescaped."""

    source: str

    def __str__(self) -> str:
        return math_as_text(self.source)


@dataclass(frozen=True)
class Citation:
    keys: tuple[str, ...]

    def __str__(self) -> str:
        return f" [{', '.join(self.keys)}]" if self.keys else ""


Part = str | Math | Citation


@dataclass(frozen=True)
class Phrase:
    typed: str
    parts: tuple[Part, ...]

    def __str__(self) -> str:
        return self.typed


Words = str | Phrase


def parts_of(words: Words | Part) -> tuple[Part, ...]:
    return words.parts if isinstance(words, Phrase) else (words,)


def phrase(*pieces: Words | Part) -> Phrase:
    parts = tuple(part for piece in pieces for part in parts_of(piece))
    return Phrase("".join(map(str, pieces)), parts)


def joined(separator: str, pieces: Iterable[Words]) -> Phrase:
    separated = [item for piece in pieces for item in (separator, piece)]
    return phrase(*separated[1:])


def listed(pieces: Iterable[Words]) -> Words:
    """As in "a, b and c"."""
    *others, last = pieces
    return phrase(joined(", ", others), " and ", last) if others else last


def with_math(typed: str, marked: str) -> Phrase:
    """What stands between two $ of `marked` is mathematics."""
    pieces = enumerate(marked.split("$"))
    return Phrase(typed, tuple(Math(text) if place % 2 else text for place, text in pieces if text))


def printed(words: Words) -> str:
    """The paper's spelling, in plain Unicode."""
    return one_line("".join(map(str, parts_of(words))))


def one_line(text: str) -> str:
    """Line breaks and terminal controls in a user's text become spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def slug(text: str) -> str:
    """`cmfh@bits=16` as `cmfh-bits-16`, which LaTeX takes in the name of a file or a label."""
    return re.sub(r"[@=,]", "-", text)
