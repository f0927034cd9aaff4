"""Text with two spellings: as it is typed in commands, and as a paper prints it.

The terminal and CSV use the first, which `str` gives. The other formats use the second, through
`printed` or `latex`.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scsl_cli.report.escapes import escape_latex, math_as_text

# In ems, at least those of Times in bold.
_WIDTHS = {
    **dict.fromkeys(" .,:;'!|ijl()[]ftrI-", 0.33),
    **dict.fromkeys("0123456789–*†abcdeghknopqsuvxyz_", 0.51),
    **dict.fromkeys("mw", 0.8),
    **dict.fromkeys("MW→%@", 1),
}
_USUAL_WIDTH = 0.76


@dataclass(frozen=True)
class Math:
    """LaTeX that the user has marked as mathematics. Nothing else goes unescaped."""

    source: str

    def __str__(self) -> str:
        return math_as_text(self.source)


@dataclass(frozen=True)
class Citation:
    """The BibTeX keys that are cited after a word."""

    keys: tuple[str, ...]

    def __str__(self) -> str:
        return f" [{', '.join(self.keys)}]" if self.keys else ""


@dataclass(frozen=True)
class PathText:
    """A file's path, which LaTeX must print letter for letter and may break over lines."""

    path: str

    def __str__(self) -> str:
        return self.path


Part = str | Math | Citation | PathText


@dataclass(frozen=True)
class Phrase:
    """Text as it is `typed`, and the `parts` in which a paper prints it."""

    typed: str
    parts: tuple[Part, ...]

    def __str__(self) -> str:
        return self.typed


class Diagnostic(Phrase):
    """A note for whoever runs the job. The terminal and HTML show it; a paper does not print it."""


Words = str | Phrase


def parts_of(words: Words | Part) -> tuple[Part, ...]:
    return words.parts if isinstance(words, Phrase) else (words,)


def phrase(*pieces: Words | Part) -> Phrase:
    """Concatenate pieces of text, in both spellings."""
    parts = tuple(part for piece in pieces for part in parts_of(piece))
    return Phrase("".join(map(str, pieces)), parts)


def diagnostic(*pieces: Words | Part) -> Diagnostic:
    """Concatenate pieces of text into a note that a paper does not print."""
    whole = phrase(*pieces)
    return Diagnostic(whole.typed, whole.parts)


def joined(separator: str, pieces: Iterable[Words]) -> Phrase:
    """Join pieces of text as `str.join` does, in both spellings."""
    separated = [item for piece in pieces for item in (separator, piece)]
    return phrase(*separated[1:])


def listed(pieces: Iterable[Words]) -> Words:
    """Join one or more pieces of text as in "a, b and c"."""
    *others, last = pieces
    return phrase(joined(", ", others), " and ", last) if others else last


def with_math(typed: str, marked: str) -> Phrase:
    """Return a phrase that prints as `marked`, with what stands between two $ as mathematics."""
    pieces = enumerate(marked.split("$"))
    return Phrase(typed, tuple(Math(text) if index % 2 else text for index, text in pieces if text))


def merge_notes(by_owner: Sequence[tuple[Words, Iterable[Words]]]) -> list[Words]:
    """Return the notes of several owners, such as datasets, with each note once.

    Notes that only some owners have come first, after the names of those owners.
    """
    owners_of: dict[Words, dict[Words, None]] = {}
    for owner, lines in by_owner:
        for line in lines:
            owners_of.setdefault(line, {})[owner] = None
    common: list[Words] = []
    lines_of: dict[tuple[tuple[Words, ...], bool], list[Words]] = {}
    for line, owners in owners_of.items():
        if len(owners) == len(by_owner):
            common.append(line)
        else:
            lines_of.setdefault((tuple(owners), isinstance(line, Diagnostic)), []).append(line)
    own = [
        (diagnostic if is_diagnostic else phrase)(listed(owners), ": ", joined(" ", lines))
        for (owners, is_diagnostic), lines in lines_of.items()
    ]
    return [*own, *common]


def printed(words: Words) -> str:
    """Return a paper's spelling of the words, in plain Unicode."""
    return one_line("".join(map(str, parts_of(words))))


def latex(words: Words) -> str:
    """Return a paper's spelling of the words, in LaTeX."""
    return "".join(map(_latex_part, parts_of(words)))


def _latex_part(part: Part) -> str:
    if isinstance(part, Math):
        return f"${part.source}$"
    if isinstance(part, Citation):
        return f"~\\cite{{{','.join(part.keys)}}}" if part.keys else ""
    if isinstance(part, PathText):
        # The break also keeps -- from becoming a dash, and -> an arrow.
        pieces = re.split(r"(?<=[-_/\\])", one_line(part.path))
        return r"\hspace{0pt}".join(map(escape_latex, pieces))
    return escape_latex(one_line(part))


def ems(words: Words) -> float:
    """Estimate how wide the words print in Times, in ems, erring on the wide side."""
    text = printed(words).replace("->", "→")
    return sum(_WIDTHS.get(character, _USUAL_WIDTH) for character in text)


def one_line(text: str) -> str:
    """Replace line breaks, terminal controls and other unprintable characters with spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def slug(text: str) -> str:
    """Spell `cmfh@bits=16` as `cmfh-bits-16`, which LaTeX takes in a file's name or a label."""
    return re.sub(r"[@=,]", "-", text)
