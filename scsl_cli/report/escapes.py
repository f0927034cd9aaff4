"""Plain text as LaTeX that prints it, and LaTeX's mathematics as plain text."""

import re
import unicodedata
from functools import cache

from pylatexenc import latexencode

from scsl_cli.common.feedback import note

# Where pylatexenc has no command, or one that takes another font or a package.
_OWN_COMMANDS = {
    **{"[": "{[}", "]": "{]}", "*": "{*}"},  # after \\ they would be its options
    **{"|": "$|$", "`": r"\`{}", "–": "--", "—": "---", "…": r"\dots"},
    **{"→": r"$\rightarrow$", "←": r"$\leftarrow$", "↑": r"$\uparrow$", "↓": r"$\downarrow$"},
    **{"×": r"$\times$", "÷": r"$\div$", "†": r"$\dagger$", "‡": r"$\ddagger$"},
    **{"¹": "$^1$", "²": "$^2$", "³": "$^3$", "ᵀ": "$^T$", "∅": r"$\emptyset$", "√": r"$\surd$"},
}
# All but the characters that pdflatex sets with no package. The tests typeset each of those.
_MAY_NEED_MORE = re.compile(
    r"[^ -žΑ-ώ‘’“”–—…†‡•€←→↑↓−≤≥≠≈∞∅√ℓᵀ⁰⁴-⁻₀-₉]|[«»ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų]"
)
_SYNONYMS = {r"\le": "≤", r"\ge": "≥", r"\ne": "≠", r"\to": "→", r"\|": "‖", r"\,": " "}
_FONT = re.compile(r"\\(math[a-z]+|text[a-z]*|boldsymbol|operatorname)(?![a-zA-Z])")


def escape_latex(text: str) -> str:
    """Return LaTeX that prints a line of text, and note any character that may need a package."""
    if _MAY_NEED_MORE.search(unicodedata.normalize("NFC", text)):
        note(
            "some text has characters that pdflatex may lack. If LaTeX stops at one, load amssymb "
            r"for a sign, or \usepackage[T1]{fontenc} for a Latin letter. For another script, use "
            "xelatex or lualatex with fontspec and a font that has it, such as Noto."
        )
    return _encoder().unicode_to_latex(text.replace("->", "→"))


def latex_label(text: str) -> str:
    r"""Return text as a key for \label, with each unsafe character spelt by its code point."""
    return re.sub(r"[^A-Za-z0-9:._+-]", lambda found: f"u{ord(found[0]):x}", text)


def math_as_text(source: str) -> str:
    r"""Return LaTeX's mathematics in plain Unicode. A command with no symbol keeps its name.

    pylatexenc's own converter is not used, since it drops \ne, \| and whatever it does not know.
    """
    unbraced = re.sub(r"([_^])\{([-+\dT])\}", r"\1\2", _FONT.sub("", source))
    token = r"\\[a-zA-Z]+|\\.|[_^][-+\dT]"
    text = re.sub(token, lambda found: _symbols().get(found[0], found[0].lstrip("\\")), unbraced)
    return text.replace("{", "").replace("}", "")


@cache
def _commands() -> dict[int, str]:
    """Return the LaTeX for special characters, Greek letters and signs, by code point.

    Other letters stay as typed: LaTeX reads UTF-8, and their commands suit only some engines.
    """
    commands = {
        code: re.sub(r"^\\ensuremath\{(.*)\}$", r"$\1$", command)
        for code, command in latexencode.get_builtin_uni2latex_dict().items()
        if re.match(r"[ -~Ά-ΏΑ-ώ]", chr(code)) or command.startswith(r"\ensuremath")
    }
    return commands | {ord(character): command for character, command in _OWN_COMMANDS.items()}


@cache
def _encoder() -> latexencode.UnicodeToLatexEncoder:
    return latexencode.UnicodeToLatexEncoder(
        conversion_rules=[
            latexencode.UnicodeToLatexConversionRule(latexencode.RULE_DICT, _commands())
        ],
        replacement_latex_protection="braces-after-macro",
        unknown_char_warning=False,
    )


@cache
def _symbols() -> dict[str, str]:
    """Return the character for each command of mathematics. Of several, the first in Unicode."""
    commands = sorted(_commands().items(), reverse=True)
    return {text[1:-1]: chr(code) for code, text in commands if text.startswith("$")} | _SYNONYMS
