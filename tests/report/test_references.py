import ast
import re
from pathlib import Path

import scsl_cli
from scsl_cli.methods.registry import METHOD_NAMES, method_class
from scsl_cli.report.protocol import bibtex_entries, cite

PACKAGE = Path(scsl_cli.__file__).parent
KEY = re.compile(r"[a-z]+(19|20)\d\d[a-z]+")


def test_every_key_in_the_source_has_an_entry():
    trees = [ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")]
    texts = {n.value for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Constant)}
    keys = {text for text in texts if isinstance(text, str) and KEY.fullmatch(text)}
    keys |= {key for name in METHOD_NAMES for key in method_class(name).cites}
    assert {"xu2018towards", "chua2009nus", "holm1979simple", "hodosh2013framing"} <= keys
    assert keys <= bibtex_entries().keys()


def test_every_entry_is_read_whole_and_has_an_author_a_title_a_venue_and_a_year():
    text = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("references.bib"))
    assert set(re.findall(r"@\w+\{([^,]+),", text)) == bibtex_entries().keys()
    for key, entry in bibtex_entries().items():
        fields = set(re.findall(r"^\s*(\w+)\s*=", entry, re.MULTILINE))
        assert {"author", "title", "year"} <= fields, key
        assert fields & {"journal", "booktitle", "publisher", "howpublished"}, key
        assert entry.count("{") == entry.count("}") and "\n\n" not in entry, key


def test_a_key_without_an_entry_is_not_cited(caplog):
    assert cite(["holm1979simple", "mine"]).keys == ("holm1979simple",)
    assert "no BibTeX entry for mine" in caplog.text
