"""The texts in one cell of a table: a single one, or a list as Python, NumPy, JSON or R writes."""

import ast
import json
import re
import warnings
from contextlib import suppress

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.formats.text.cells import MISSING

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# NumPy puts no commas between the entries, so Python itself would read them as one text.
_ENTRY = rf"(?:np\.str_\((?:{_QUOTED})\)|u?(?:{_QUOTED}))"
_OPENING = r"(?:[\[({]|c\()\s*"
_LIST = re.compile(rf"{_OPENING}(?:{_ENTRY}[\s,]*)*[\])}}]", re.DOTALL)
_START_OF_LIST = re.compile(rf"""(?:array\()?{_OPENING}(?:[bu]?['"]|[\[{{]|np\.)""")


def texts_in(cell: str) -> list[str]:
    """Return a list's entries, or else the cell itself. A cell without any gives one empty text."""
    if _LIST.fullmatch(cell):
        return _entries(cell) or [""]
    return ["" if cell in MISSING else cell]


def require_whole_lists(cells: dict[str, str]) -> None:
    """Refuse a column of lists, keyed by their places, in which one would be read as one text."""
    given = {line: cell for line, cell in cells.items() if cell and cell not in MISSING}
    others = {line: cell for line, cell in given.items() if not _LIST.fullmatch(cell)}
    suspects = [
        line
        for line, cell in others.items()
        if _START_OF_LIST.match(cell) or (cell.startswith("[") and cell.endswith("]"))
    ]
    # Among plain captions, a few may have brackets by chance.
    list_like = len(suspects) + len(given) - len(others)
    if suspects and 2 * list_like > len(given):
        raise InputError(
            f"{suspects[0]}: {given[suspects[0]][:60]} is not a whole list of quoted texts. "
            'Write it as ["one", "another"], or give each caption a row.'
        )


def _entries(cell: str) -> list[str]:
    return [_unquoted(quoted).strip() for quoted in re.findall(_QUOTED, cell, re.DOTALL)]


def _unquoted(quoted: str) -> str:
    with suppress(ValueError):
        return json.loads(quoted)  # unlike Python, it joins the two halves of an escaped emoji
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(quoted)
    return quoted[1:-1]
