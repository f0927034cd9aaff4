"""Citations, and the BibTeX behind them. Each `references.bib` lies beside the code that cites it.

An entry whose authors could not be confirmed says so in its author field, where BibTeX prints it.
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pylatexenc.latex2text import LatexNodes2Text

from scsl_cli.common.feedback import note
from scsl_cli.common.version import __version__
from scsl_cli.report.text import Citation, Phrase, phrase

SOFTWARE = "scsl-software"
INCOMPLETE = "[author list incomplete]"
_ENTRY = re.compile(r"^@\w+\{([^,]+),.*?^\}", re.MULTILINE | re.DOTALL)
_FIELD = re.compile(r"^ +(\w+) *= \{(.*?)\},?$", re.MULTILINE | re.DOTALL)
_VENUES = ("journal", "booktitle", "publisher", "howpublished")


def cite(keys: Iterable[str]) -> Citation:
    """Return a citation of the keys that have a BibTeX entry, with a note on any other."""
    known = []
    for key in dict.fromkeys(keys):
        if key in bibtex_entries():
            known.append(key)
        else:
            note(f"there is no BibTeX entry for {key}, so the report does not cite it")
    return Citation(tuple(known))


def cited_keys(paragraph: Phrase) -> list[str]:
    """Return the package's keys that a paragraph cites, in the order in which it first does."""
    keys = [key for part in paragraph.parts if isinstance(part, Citation) for key in part.keys]
    return [key for key in dict.fromkeys(keys) if key in bibtex_entries()]


def with_numbers(paragraph: Phrase) -> Phrase:
    """Return a paragraph that cites by number, counting `cited_keys` from 1. Other keys stay."""
    numbers = {key: str(number) for number, key in enumerate(cited_keys(paragraph), 1)}
    parts = [
        Citation(tuple(numbers.get(k, k) for k in part.keys))
        if isinstance(part, Citation)
        else part
        for part in paragraph.parts
    ]
    return phrase(*parts)


def reference_text(key: str) -> str:
    """Return an entry as a reader would have it: its authors, title, venue and year."""
    as_text = LatexNodes2Text().latex_to_text
    found = _FIELD.findall(bibtex_entries()[key])
    fields = {name: " ".join(as_text(value).split()) for name, value in found}
    authors = [" ".join(name.split(", ")[::-1]) for name in fields["author"].split(" and ")]
    venue = [fields[name] for name in (*_VENUES, "year") if name in fields]
    return f"{', '.join(authors)}. {fields['title']}. {', '.join(venue)}."


def bibliography(paragraph: Phrase) -> str:
    """Return the BibTeX of all that a paragraph cites, with a note on each incomplete entry."""
    entries = {key: bibtex_entries()[key] for key in cited_keys(paragraph)}
    for key in (key for key, entry in entries.items() if INCOMPLETE in entry):
        note(f"references.bib: {key} names only its first author. Add the others from its DOI.")
    return "\n".join(f"{entry}\n" for entry in entries.values())


@cache
def bibtex_entries() -> dict[str, str]:
    """Return the package's BibTeX entries by key."""
    paths = sorted(Path(__file__).parents[1].rglob("references.bib"))
    text = "".join(path.read_text("utf-8") for path in paths).replace("<version>", __version__)
    return {entry[1]: entry[0] for entry in _ENTRY.finditer(text)}
