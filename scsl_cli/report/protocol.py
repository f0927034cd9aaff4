"""A paragraph that states how the figures were measured, with its citations."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from scsl_cli.common.feedback import note
from scsl_cli.common.settings import value_text
from scsl_cli.config.schema import STUDIES
from scsl_cli.report.material import ReportMaterial
from scsl_cli.report.naming import BITS, Names, shown_metrics, values_of, variant_keys
from scsl_cli.report.tables.notes import (
    DIVISORS,
    database_text,
    relevance_text,
    search_text,
    sizes_text,
    training_text,
)
from scsl_cli.report.tables.pivot import EXTRAS, MEAN_RANK
from scsl_cli.report.tables.table import Table
from scsl_cli.report.text import Citation, Phrase, Words, joined, listed, phrase
from scsl_cli.results.schema import LEVEL, SIGNIFICANCE, Results
from scsl_cli.retrieval.metrics import Metric

Topic = Callable[[Results, Names], Iterator[Words]]

_SIMILARITIES = {"cosine": "the cosine", "dot": "the dot product", "hamming": "Hamming distance"}
_STUDIES = {
    "label_noise": "training rows that get another row's labels",
    "label_share": "training rows that keep their labels",
    "row_share": "training rows that are used",
}


def protocol(materials: Sequence[ReportMaterial], names: Names, main: Table) -> Phrase:
    """It speaks of intervals and mean ranks only if the `main` table shows them."""
    headers = list(map(str, main.headers))
    runs = [material.results for material in materials]
    sentences = [_dataset(material, names) for material in materials]
    sentences.append(_methods(materials, names))
    for topic in (_search, _metrics, _training, _tests):
        sentences += _for_each(runs, names, topic)
    if EXTRAS["interval"] in headers:
        text = f"The {LEVEL:.0%} intervals come from a bootstrap over the queries"
        sentences.append(phrase(text, cite(["efron1979bootstrap"]), "."))
    if MEAN_RANK in headers:
        sentences.append(
            phrase("Over the datasets we give mean ranks", cite(["demsar2006statistical"]), ".")
        )
    return joined(" ", sentences)


def cited_keys(paragraph: Phrase) -> list[str]:
    return [key for part in paragraph.parts if isinstance(part, Citation) for key in part.keys]


def _for_each(runs: Sequence[Results], names: Names, topic: Topic) -> Iterator[Words]:
    """Each sentence once. One that holds only for some datasets ends with their names."""
    holders: dict[Words, list[Words]] = {}
    for run in runs:
        for sentence in topic(run, names):
            holders.setdefault(sentence, []).append(names.dataset(run))
    for sentence, found in holders.items():
        where = phrase(" (", joined(", ", found), ")") if len(found) < len(runs) else ""
        yield phrase(sentence, where, ".")


def _dataset(material: ReportMaterial, names: Names) -> Words:
    run = material.results
    widths = listed(f"{width:,} {view}" for view, width in run.dataset.views.items())
    kind = " is generated data, with " if run.dataset.generated else " has "
    name = phrase(names.dataset(run), cite(material.dataset_cites))
    return phrase(name, kind, sizes_text(run), ", and ", widths, " features.")


def _methods(materials: Sequence[ReportMaterial], names: Names) -> Words:
    keys_of: dict[str, list[str]] = {}
    for material in materials:
        for name, keys in material.row_cites.items():
            keys_of.setdefault(name, []).extend(keys)
    cited = [phrase(names.row(name), cite(keys)) for name, keys in keys_of.items()]
    return phrase("We compare " if len(cited) > 1 else "We run ", listed(cited), ".")


def _search(run: Results, names: Names) -> Iterator[Words]:
    yield search_text(run).rstrip(".")
    yield relevance_text(run).rstrip(".")
    used = {row.similarity for row in run.finished}
    ways = [text for similarity, text in _SIMILARITIES.items() if similarity in used]
    if len(ways) == 1:
        yield f"Items are ranked by {ways[0]}"
    elif ways:
        yield f"Items are ranked by {' or '.join(ways)}, as each method prescribes"
    if modes := database_text([run]):
        yield f"The tables say how the database is encoded: {modes}"
    if lengths := values_of(run.finished, BITS):
        yield phrase("Codes have ", listed(map(value_text, lengths)), " bits")
    if run.skipped_queries:
        yield f"The {run.skipped_queries:,} queries with no relevant item are left out"


def _metrics(run: Results, names: Names) -> Iterator[Words]:
    metrics = [Metric.parse(metric) for metric in shown_metrics(run)]
    titles = [_in_a_sentence(metric, run) for metric in metrics] or ["MAP"]
    citation = cite(key for metric in metrics for key in metric.cites)
    yield phrase("We report ", listed(titles), citation)
    if any(metric.kind == "map" and metric.depth for metric in metrics):
        yield f"AP@k is divided by {DIVISORS[run.divisor or 'hits']}"
    yield "Where scores tie, a query's figure is its mean over all orders of the tied items"


def _in_a_sentence(metric: Metric, run: Results) -> str:
    if metric == Metric("map"):
        return "MAP over the whole ranking" if run.ap == "full" else f"{run.ap} interpolated MAP"
    title = metric.title
    return title[0].lower() + title[1:] if title[1].islower() else title


def _training(run: Results, names: Names) -> Iterator[Words]:
    tuned: dict[str, dict[Words, None]] = {}
    for row in (row for row in run.finished if row.tuned):
        tuned.setdefault(str(row.tuning or run.tuning), {})[names.row(row.name)] = None
    for way, rows in tuned.items():
        yield phrase("Parameters of ", listed(rows), f" are chosen on the training split, by {way}")
    if not tuned:
        yield "Parameters are fixed, not tuned"
    elif not all(row.tuned for row in run.finished):
        yield "Those of the other methods are fixed"
    if run.training:
        yield training_text(run).rstrip(".")
    for key in (key for key in variant_keys([run]) if key in STUDIES):
        shares = listed(f"{share * 100:g}%" for share in values_of(run.results, key))
        yield phrase(f"The share of {_STUDIES[key]} is ", shares, " in turn")
    if run.repeats > 1:
        draw = "splits, the dataset's own and random ones" if run.vary == "split" else "seeds"
        yield f"Figures are means over {run.repeats} {draw}"


def _tests(run: Results, names: Names) -> Iterator[Words]:
    if run.significance:
        test = "nadeau2003inference" if run.vary == "split" else "smucker2007comparison"
        text = f"Differences from the best are tested at the {SIGNIFICANCE:.0%} level"
        yield phrase(f"{text}: {run.significance}", cite([test, "holm1979simple"]))


_ENTRY = re.compile(r"^@\w+\{([^,]+),.*?^\}", re.MULTILINE | re.DOTALL)


@cache
def entries() -> dict[str, str]:
    """By key."""
    paths = sorted(Path(__file__).parents[1].rglob("references.bib"))
    found = (entry for path in paths for entry in _ENTRY.finditer(path.read_text("utf-8")))
    return {entry[1]: entry[0] for entry in found}


def cite(keys: Iterable[str]) -> Citation:
    known = []
    for key in dict.fromkeys(keys):
        if key in entries():
            known.append(key)
        else:
            note(f"there is no BibTeX entry for {key}, so the report does not cite it")
    return Citation(tuple(known))


def bibliography(keys: Iterable[str]) -> str:
    return "\n".join(f"{entries()[key]}\n" for key in dict.fromkeys(keys))
