"""A user's text as LaTeX that prints it, and an estimate of how wide it is."""

import re
import unicodedata

from scsl_cli.common.feedback import note
from scsl_cli.report.symbols import MATH_OF
from scsl_cli.report.text import Citation, Math, Part, Words, one_line, parts_of, printed

_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be its options
    **{character: f"${character}$" for character in "<>|"},
    **{symbol: f"${command}$" for symbol, command in MATH_OF.items()},
    "->": r"$\rightarrow$",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\`{}",
    '"': "''",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
}
_SPECIAL = re.compile("|".join(map(re.escape, _ESCAPES)))
_NEED_T1 = "«»ÐðÞþĄąĘęĮįŲųĐđŊŋ"
_NOT_LATIN_SCRIPT = re.compile(r"[^ -ž‘’“”€•]|[ĦħĸĿŀŉŦŧ]")

# In ems, at least those of Times in bold.
_WIDTHS = {
    " .,:;'!|ijl()[]ftrI-": 0.33,
    "0123456789–*†abcdeghknopqsuvxyz_": 0.51,
    "mw": 0.8,
    "MW→%@": 1,
}
_WIDTH_OF = {character: width for group, width in _WIDTHS.items() for character in group}
_USUAL_WIDTH = 0.76


def latex(words: Words) -> str:
    return "".join(map(_part, parts_of(words)))


def ems(words: Words) -> float:
    text = printed(words).replace("->", "→")
    return sum(_WIDTH_OF.get(character, _USUAL_WIDTH) for character in text)


def label_text(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9:._+-]", lambda found: f"u{ord(found[0]):x}", text)


def _part(part: Part) -> str:
    if isinstance(part, Math):
        return f"${part.source}$"
    if isinstance(part, Citation):
        return f"~\\cite{{{','.join(part.keys)}}}" if part.keys else ""
    text = unicodedata.normalize("NFC", one_line(part))
    escaped = _SPECIAL.sub(lambda found: _ESCAPES[found[0]], text)
    if not escaped.isascii():
        _note_what_it_needs(escaped)
    return escaped


def _note_what_it_needs(text: str) -> None:
    if _NOT_LATIN_SCRIPT.search(text):
        note(
            "some text has letters that pdflatex lacks. Install xelatex or lualatex and a font "
            r"that has them, such as Noto, and choose it with \usepackage{fontspec}."
        )
    elif any(character in _NEED_T1 for character in text):
        note(r"some letters need \usepackage[T1]{fontenc} in the LaTeX document.")
