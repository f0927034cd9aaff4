import ast
import re
from pathlib import Path

import scsl_cli
from scsl_cli.methods.registry import METHOD_NAMES, method_class
from scsl_cli.report.references import SOFTWARE, bibliography, bibtex_entries, cite, reference_text
from scsl_cli.report.text import phrase

PACKAGE = Path(scsl_cli.__file__).parent
KEY = re.compile(r"[a-z]+(19|20)\d\d[a-z]+")


def test_every_key_in_the_source_has_an_entry():
    trees = [ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")]
    texts = {n.value for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Constant)}
    keys = {text for text in texts if isinstance(text, str) and KEY.fullmatch(text)}
    keys |= {key for name in METHOD_NAMES for key in method_class(name).cites}
    keys |= {key for name in METHOD_NAMES for key in method_class(name).builds_on}
    assert {"xu2018towards", "chua2009nus", "holm1979simple", "hodosh2013framing"} <= keys
    assert keys <= bibtex_entries().keys()


def test_every_entry_is_read_whole_and_has_an_author_a_title_a_venue_and_a_year():
    text = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("references.bib"))
    assert sorted(re.findall(r"@\w+\{([^,]+),", text)) == sorted(bibtex_entries())
    for key, entry in bibtex_entries().items():
        fields = set(re.findall(r"^\s*(\w+)\s*=", entry, re.MULTILINE))
        assert {"author", "title", "year"} <= fields, key
        assert fields & {"journal", "booktitle", "publisher", "howpublished"}, key
        assert entry.count("{") == entry.count("}") and "\n\n" not in entry, key


def test_every_entry_reads_as_plain_text():
    assert not [key for key in bibtex_entries() if set(reference_text(key)) & set("{}\\\n")]
    assert reference_text("demsar2006statistical") == (
        "Janez Demšar. Statistical Comparisons of Classifiers over Multiple Data Sets. "
        "Journal of Machine Learning Research, 2006."
    )


def test_a_key_without_an_entry_is_not_cited(caplog):
    assert cite(["holm1979simple", "mine"]).keys == ("holm1979simple",)
    assert "no BibTeX entry for mine" in caplog.text


def test_an_entry_names_its_authors_or_says_in_print_that_it_does_not(caplog):
    assert not [key for key, entry in bibtex_entries().items() if "and others" in entry]
    text = bibliography(phrase(cite(["wang2020batch", "holm1979simple"])))
    assert "{Wang and {[author list incomplete]}}" in text
    (message,) = caplog.messages
    assert "wang2020batch names only its first author" in message


def test_this_projects_methods_cite_the_software_at_its_version():
    assert method_class("ppr").cites == method_class("ppr-hash").cites == (SOFTWARE,)
    assert f"version {scsl_cli.__version__}" in bibtex_entries()[SOFTWARE]
