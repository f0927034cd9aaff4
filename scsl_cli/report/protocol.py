"""A paragraph that states how the results were measured, with its citations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from scsl_cli.config.schema import STUDIES
from scsl_cli.datasets.collection import SUBSETS
from scsl_cli.datasets.listed_split import is_listed
from scsl_cli.report import protocol_rows
from scsl_cli.report.naming import Names
from scsl_cli.report.protocol_rows import Described
from scsl_cli.report.reading import shown_metrics, single_directions, variant_keys, variant_values
from scsl_cli.report.references import cite
from scsl_cli.report.run_setup import RowSetup
from scsl_cli.report.tables.notes import (
    NOISE_KINDS,
    divisor_text,
    leak_notes,
    own_gallery_sentences,
    relevance_text,
    search_text,
    sizes_text,
    training_item_sentences,
    training_text,
    unseen_text,
)
from scsl_cli.report.tables.pivot import EXTRAS, MEAN_RANK
from scsl_cli.report.tables.quoted import citation_of, quoted_rows
from scsl_cli.report.tables.table import Table
from scsl_cli.report.text import PathText, Phrase, Words, joined, listed, phrase
from scsl_cli.results.schema import LEVEL, SIGNIFICANCE, Results
from scsl_cli.retrieval.metrics import Metric

# Yields a run's sentences on one subject, without their full stops.
Topic = Callable[[Described], Iterator[Words]]

_WEIGHTINGS = {"counts": "counts", "tfidf": "TF-IDF weights", "ranks": "ranks"}
_STUDIES = {
    "label_noise": "training rows that get label noise",
    "pair_noise": "paired training rows whose last view is shuffled",
    "paired_share": "training rows that keep every view",
    "label_share": "training rows that keep their labels",
    "row_share": "training rows that are used",
}


def protocol_paragraph(runs: Sequence[Described], main: Table) -> Phrase:
    """Return a paragraph on the datasets, methods, metrics and tests, with citations.

    It speaks of intervals and mean ranks only if the `main` table shows them.
    """
    sentences = [phrase(sentence, ".") for run in runs for sentence in _dataset_sentences(run)]
    sentences.append(_methods_sentence(runs))
    for topic in (
        _failure_sentences,
        _quoted_sentences,
        protocol_rows.origin_sentences,
        protocol_rows.preprocessing_sentences,
        _study_sentences,
        protocol_rows.parameter_sentences,
        _query_sentences,
        protocol_rows.ranking_sentences,
        _metric_sentences,
        _repeat_sentences,
        _significance_sentences,
    ):
        sentences += _merged_sentences(runs, topic)
    headings = [*map(str, main.headers), *(str(line[0]).strip(" ()") for line in main.rows)]
    if EXTRAS["interval"] in headings:
        text = f"The {LEVEL:.0%} intervals come from a bootstrap over the test items"
        sentences.append(phrase(text, cite(["efron1979bootstrap"]), "."))
    if MEAN_RANK in headings:
        sentences.append(
            phrase("Over the datasets we give mean ranks", cite(["demsar2006statistical"]), ".")
        )
    return joined(" ", sentences)


def _merged_sentences(runs: Sequence[Described], topic: Topic) -> Iterator[Phrase]:
    """Yield a topic's sentences, each once. One that holds only for some datasets names them."""
    holders: dict[Words, list[Words]] = {}
    for run in runs:
        for sentence in topic(run):
            holders.setdefault(sentence, []).append(run.names.dataset(run.results))
    for sentence, found in holders.items():
        where = phrase(" (", joined(", ", found), ")") if len(found) < len(runs) else ""
        yield phrase(sentence, where, ".")


# The data


def _dataset_sentences(run: Described) -> Iterator[Words]:
    results, setup, data = run.results, run.setup, run.results.dataset
    widths = listed(f"{width:,} {view}" for view, width in data.views.items())
    kind = " is generated data, with " if data.generated else " has "
    name = phrase(run.names.dataset(results), cite(setup.cites))
    origin = "" if data.file is None else phrase(", read from ", PathText(data.file))
    yield phrase(name, kind, sizes_text(results), ", and ", widths, " features", origin)
    if setup.source.get("kind") == "nuswide":
        tagged = ", and only the images with a tag" if setup.source.get("require_tags") else ""
        yield f"We use its {data.labels} commonest labels{tagged}"
    if setup.subset in SUBSETS:
        yield f"These are its {setup.subset} items: those with {SUBSETS[setup.subset]}"
    if data.train:
        yield from _split_sentences(setup.source)
    if data.unseen_classes:
        yield unseen_text(results)
    for view, encoder in setup.encoders.items():
        if made_by := _encoder_text(encoder, setup.source.get(view)):
            yield phrase(f"Its {view} features are ", made_by)
    yield from (text.rstrip(".") for text in leak_notes(results))


def _split_sentences(source: Mapping[str, Any]) -> Iterator[str]:
    """Say that the split is drawn at random, if the source's settings show that it is."""
    if "test" in source or is_listed(source.get("split")):  # the files give it
        return
    is_drawn_by_default = "all" in source or source.get("kind") == "nuswide"
    rule = source.get("split", {} if is_drawn_by_default else None)
    if isinstance(rule, dict):
        count = rule.get("train_per_class")
        by_class = f", with {count:,} training items from each class" if count else ""
        yield f"Its split is drawn at random{by_class}"


def _encoder_text(encoder: Mapping[str, Any], view_settings: Any) -> Words | None:
    """Say how an encoder made a view's features, from its record and the source's settings."""
    if "model" in encoder:
        return phrase("those of the pretrained model ", _model_name(encoder["model"]))
    if "vocabulary" not in encoder:
        return None
    weights = _WEIGHTINGS[encoder.get("weighting", "counts")]
    words = f"{weights} of {len(encoder['vocabulary']):,} words"
    if isinstance(view_settings, dict) and (detector := view_settings.get("detector")):
        return phrase(f"{words}, model-labelled by ", _model_name(detector))
    return words


def _model_name(model: str) -> PathText:
    """Return a model's name, without the folders above a local one."""
    path = PurePath(model)
    return PathText(path.name if path.is_absolute() else model)


# The rows


def _methods_sentence(runs: Sequence[Described]) -> Phrase:
    cited = dict.fromkeys(
        _cited_row(run.names, name, setup) for run in runs for name, setup in run.setup.rows.items()
    )
    return phrase("We compare " if len(cited) > 1 else "We run ", listed(cited), ".")


def _cited_row(names: Names, name: str, setup: RowSetup) -> Phrase:
    """Return a row's name with its citation, and with its method's where the two differ."""
    if setup.title and name not in names.titles:
        return phrase(names.row(name), f" ({setup.title}", cite(setup.cites), ")")
    return phrase(names.row(name), cite(setup.cites))


def _failure_sentences(run: Described) -> Iterator[Words]:
    if failed := [run.names.row(row.name, row.variant) for row in run.results.results if row.error]:
        yield phrase("There are no results for ", listed(failed), ", which failed")


def _quoted_sentences(run: Described) -> Iterator[Words]:
    results = run.results
    if names := dict.fromkeys(row.name for row in quoted_rows(results)):
        cited = listed(phrase(run.names.row(name), citation_of(results, name)) for name in names)
        source = f" are quoted from {results.published_source}, and not measured here"
        yield phrase("The scores of ", cited, source)


def _study_sentences(run: Described) -> Iterator[Words]:
    results = run.results
    varied = [key for key in variant_keys([results]) if key in STUDIES]
    if results.training:
        yield training_text(results)
    for key in varied:
        values = variant_values(results.results, key)
        if key == "noise_kind":
            kinds = listed(f"{kind} ({NOISE_KINDS[kind]})" for kind in values)
            yield phrase("The label noise is ", kinds, " in turn")
        else:
            shares = listed(f"{share * 100:g}%" for share in values)
            yield phrase(f"The share of {_STUDIES[key]} is ", shares, " in turn")
    studied = [*(results.training or ()), *varied]
    if "label_noise" in varied and "noise_kind" not in studied:
        yield f"Under label noise, {NOISE_KINDS['other']}"
    if len(results.by_study()) > 1:
        yield "These studies are run one at a time"
    yield from training_item_sentences(results, run.names)
    if studied:
        yield "Parameters are chosen on training items as the study has them"
        own_galleries = list(own_gallery_sentences(results.finished, run.names))
        whole = "Queries and other galleries" if own_galleries else "Queries and galleries"
        yield from own_galleries
        yield f"{whole} keep every item and its true labels"


# The scores


def _query_sentences(run: Described) -> Iterator[Words]:
    results = run.results
    overlaps = results.gallery == "gallery" and run.setup.gallery_has_training_items
    yield search_text(results) + (", which holds training items" if overlaps else "")
    directions = single_directions(results)
    text = phrase("We score ", listed(map(run.names.direction, directions)))
    has_unaveraged = len(directions) > len(run.setup.averaged) > 0
    yield phrase(text, ", and average only across the views") if has_unaveraged else text
    yield relevance_text(results)
    if results.skipped_queries:
        count = "" if results.vary == "split" else f"{results.skipped_queries:,} "
        yield f"The {count}queries with no relevant item are left out"


def _metric_sentences(run: Described) -> Iterator[Words]:
    results = run.results
    metrics = [Metric.parse(metric) for metric in shown_metrics(results)]
    titles = [_metric_in_a_sentence(metric, results) for metric in metrics] or ["MAP"]
    citation = cite(key for metric in metrics for key in metric.cites)
    yield phrase("We report ", listed(titles), citation)
    if results.divisor:
        yield divisor_text(results.divisor)
    yield "Where similarities tie, a query's score is its mean over all orders of the tied items"


def _metric_in_a_sentence(metric: Metric, run: Results) -> str:
    if metric == Metric("map"):
        return "MAP over the whole ranking" if run.ap == "full" else f"{run.ap} interpolated MAP"
    title = metric.title
    return title[0].lower() + title[1:] if title[1].islower() else title


def _repeat_sentences(run: Described) -> Iterator[Words]:
    count, seed = run.results.repeats, run.results.seed or 0
    if count == 1:
        yield f"Results are from one run, with seed {seed}"
    elif run.results.vary == "split":
        yield f"Results are means over {count} splits, all but the first redrawn (seed {seed})"
    else:
        yield f"Results are means over {count} seeds, from {seed} up, on one split"


def _significance_sentences(run: Described) -> Iterator[Words]:
    if how := run.results.significance:
        test = "nadeau2003inference" if run.results.vary == "split" else "smucker2007comparison"
        text = f"Differences from the best are tested at the {SIGNIFICANCE:.0%} level"
        yield phrase(f"{text}: {how}", cite([test, "holm1979simple"]))
