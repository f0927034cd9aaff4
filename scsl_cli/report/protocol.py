"""A paragraph that states how the results were measured, and the BibTeX for its citations."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from scsl_cli.common.feedback import note
from scsl_cli.common.settings import value_text
from scsl_cli.config.schema import STUDIES
from scsl_cli.report.material import ReportMaterial
from scsl_cli.report.naming import Names
from scsl_cli.report.reading import (
    BITS,
    rows_by_tuning,
    shown_metrics,
    variant_keys,
    variant_values,
)
from scsl_cli.report.tables.notes import (
    database_text,
    divisor_text,
    relevance_text,
    search_text,
    sizes_text,
    training_text,
)
from scsl_cli.report.tables.pivot import EXTRAS, MEAN_RANK
from scsl_cli.report.tables.table import Table
from scsl_cli.report.text import Citation, PathText, Phrase, Words, joined, listed, phrase
from scsl_cli.results.schema import LEVEL, SIGNIFICANCE, Results
from scsl_cli.retrieval.metrics import Metric

# Yields a run's sentences on one subject, without their full stops.
Topic = Callable[[Results, Names], Iterator[Words]]

_SIMILARITIES = {"cosine": "the cosine", "dot": "the dot product", "hamming": "Hamming distance"}
_BIBTEX_ENTRY = re.compile(r"^@\w+\{([^,]+),.*?^\}", re.MULTILINE | re.DOTALL)
_STUDIES = {
    "label_noise": "training rows that get another row's labels",
    "label_share": "training rows that keep their labels",
    "row_share": "training rows that are used",
}


def protocol_paragraph(materials: Sequence[ReportMaterial], names: Names, main: Table) -> Phrase:
    """Return a paragraph on the datasets, methods, metrics and tests, with citations.

    It speaks of intervals and mean ranks only if the `main` table shows them.
    """
    headers = list(map(str, main.headers))
    runs = [material.results for material in materials]
    sentences = [_dataset_sentence(material, names) for material in materials]
    sentences.append(_methods_sentence(materials, names))
    for topic in (
        _retrieval_sentences,
        _metric_sentences,
        _training_sentences,
        _significance_sentences,
    ):
        sentences += _merged_sentences(runs, names, topic)
    if EXTRAS["interval"] in headers:
        text = f"The {LEVEL:.0%} intervals come from a bootstrap over the queries"
        sentences.append(phrase(text, cite(["efron1979bootstrap"]), "."))
    if MEAN_RANK in headers:
        sentences.append(
            phrase("Over the datasets we give mean ranks", cite(["demsar2006statistical"]), ".")
        )
    return joined(" ", sentences)


def _merged_sentences(runs: Sequence[Results], names: Names, topic: Topic) -> Iterator[Words]:
    """Yield a topic's sentences, each once. One that holds only for some datasets names them."""
    holders: dict[Words, list[Words]] = {}
    for run in runs:
        for sentence in topic(run, names):
            holders.setdefault(sentence, []).append(names.dataset(run))
    for sentence, found in holders.items():
        where = phrase(" (", joined(", ", found), ")") if len(found) < len(runs) else ""
        yield phrase(sentence, where, ".")


def _dataset_sentence(material: ReportMaterial, names: Names) -> Words:
    run = material.results
    widths = listed(f"{width:,} {view}" for view, width in run.dataset.views.items())
    kind = " is generated data, with " if run.dataset.generated else " has "
    name = phrase(names.dataset(run), cite(material.dataset_cites))
    origin = "" if run.dataset.file is None else phrase(", read from ", PathText(run.dataset.file))
    return phrase(name, kind, sizes_text(run), ", and ", widths, " features", origin, ".")


def _methods_sentence(materials: Sequence[ReportMaterial], names: Names) -> Words:
    keys_of: dict[str, list[str]] = {}
    for material in materials:
        for name, keys in material.row_cites.items():
            keys_of.setdefault(name, []).extend(keys)
    cited = [phrase(names.row(name), cite(keys)) for name, keys in keys_of.items()]
    return phrase("We compare " if len(cited) > 1 else "We run ", listed(cited), ".")


def _retrieval_sentences(run: Results, names: Names) -> Iterator[Words]:
    yield search_text(run)
    yield relevance_text(run)
    used = {row.similarity for row in run.finished}
    ways = [text for similarity, text in _SIMILARITIES.items() if similarity in used]
    if len(ways) == 1:
        yield f"Items are ranked by {ways[0]}"
    elif ways:
        yield f"Items are ranked by {' or '.join(ways)}, as each method prescribes"
    if modes := database_text([run]):
        yield f"The tables say how the database is encoded: {modes}"
    if lengths := variant_values(run.finished, BITS):
        yield phrase("Codes have ", listed(map(value_text, lengths)), " bits")
    if run.skipped_queries:
        yield f"The {run.skipped_queries:,} queries with no relevant item are left out"


def _metric_sentences(run: Results, names: Names) -> Iterator[Words]:
    metrics = [Metric.parse(metric) for metric in shown_metrics(run)]
    titles = [_metric_in_a_sentence(metric, run) for metric in metrics] or ["MAP"]
    citation = cite(key for metric in metrics for key in metric.cites)
    yield phrase("We report ", listed(titles), citation)
    if run.divisor:
        yield divisor_text(run.divisor)
    yield "Where scores tie, a query's figure is its mean over all orders of the tied items"


def _metric_in_a_sentence(metric: Metric, run: Results) -> str:
    if metric == Metric("map"):
        return "MAP over the whole ranking" if run.ap == "full" else f"{run.ap} interpolated MAP"
    title = metric.title
    return title[0].lower() + title[1:] if title[1].islower() else title


def _training_sentences(run: Results, names: Names) -> Iterator[Words]:
    tuned = rows_by_tuning(run)
    for tuning, rows in tuned.items():
        how = f" are chosen on the training split, by {tuning}"
        yield phrase("Parameters of ", listed(map(names.row, rows)), how)
    if not tuned:
        yield "Parameters are fixed, not tuned"
    elif not all(row.tuned for row in run.finished):
        yield "Those of the other methods are fixed"
    if run.training:
        yield training_text(run)
    for key in (key for key in variant_keys([run]) if key in STUDIES):
        shares = listed(f"{share * 100:g}%" for share in variant_values(run.results, key))
        yield phrase(f"The share of {_STUDIES[key]} is ", shares, " in turn")
    if run.repeats > 1:
        draw = "splits, the dataset's own and random ones" if run.vary == "split" else "seeds"
        yield f"Figures are means over {run.repeats} {draw}"


def _significance_sentences(run: Results, names: Names) -> Iterator[Words]:
    if run.significance:
        test = "nadeau2003inference" if run.vary == "split" else "smucker2007comparison"
        text = f"Differences from the best are tested at the {SIGNIFICANCE:.0%} level"
        yield phrase(f"{text}: {run.significance}", cite([test, "holm1979simple"]))


# References.


def cite(keys: Iterable[str]) -> Citation:
    """Return a citation of the keys that have a BibTeX entry, with a note on any other."""
    known = []
    for key in dict.fromkeys(keys):
        if key in bibtex_entries():
            known.append(key)
        else:
            note(f"there is no BibTeX entry for {key}, so the report does not cite it")
    return Citation(tuple(known))


def bibliography(paragraph: Phrase) -> str:
    """Return the BibTeX of all that a paragraph cites."""
    keys = [key for part in paragraph.parts if isinstance(part, Citation) for key in part.keys]
    return "\n".join(f"{bibtex_entries()[key]}\n" for key in dict.fromkeys(keys))


@cache
def bibtex_entries() -> dict[str, str]:
    """Return the package's BibTeX entries by key. Each lies beside the code that cites it."""
    paths = sorted(Path(__file__).parents[1].rglob("references.bib"))
    found = (entry for path in paths for entry in _BIBTEX_ENTRY.finditer(path.read_text("utf-8")))
    return {entry[1]: entry[0] for entry in found}
