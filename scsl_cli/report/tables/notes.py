"""The notes below a table: what was measured on what, and what its marks mean.

A note that advises or warns whoever runs the job is a `Diagnostic`, which a paper leaves out.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from textwrap import shorten

from scsl_cli.common.feedback import kind_of
from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import settings_text
from scsl_cli.config.schema import STUDIES
from scsl_cli.datasets.collection import SUBSETS
from scsl_cli.report.naming import Names, metric_title, scored_on
from scsl_cli.report.reading import (
    capped_values,
    conditions_of,
    has_codes,
    matches_pairs,
    variant_keys,
)
from scsl_cli.report.tables.pivot import NO_VALUE, Pivot
from scsl_cli.report.tables.quoted import citation_of
from scsl_cli.report.tables.table import CAPPED, DAGGER, Number, Table
from scsl_cli.report.text import (
    PathText,
    Phrase,
    Words,
    diagnostic,
    joined,
    listed,
    merge_notes,
    phrase,
)
from scsl_cli.results.schema import SIGNIFICANCE, Results, Row
from scsl_cli.retrieval.metrics import Metric

LONGEST_ERROR = 200
_DIVISORS = {
    "hits": "the hits in the top k",
    "min": "min(k, R)",
    "relevant": "R, all relevant items",
}
_GALLERIES = {"train": "the training items", "gallery": "the gallery", "test": "the test items"}
DATABASE_MODES = {
    "view": "each item is encoded from the view that is searched",
    "fused": "each item is encoded from all its views",
    "learnt": "training items keep the codes learnt for them",
}
_TRAINING = {
    "label_noise": "{} of the training rows have wrong labels",
    "pair_noise": "{} of the paired training rows have their last view shuffled",
    "paired_share": "only {} of the training rows keep every view",
    "label_share": "only {} of the training rows keep their labels",
    "row_share": "only {} of the training rows are used",
}
# Under these, a row that gets noise may keep its labels.
_OF_NOISE_KIND = "{} of the training rows get label noise"
NOISE_KINDS = {
    "other": "a row gets another row's labels",
    "symmetric": "a row's labels are drawn evenly from all",
    "asymmetric": "half of the classes are each mapped to one of the others",
    "swap-one": "one of a row's labels is swapped for another",
}


def table_notes(pivot: Pivot, grid: Table) -> list[Words]:
    """Return the notes for a table of scalar metrics: each run's, and then the legend."""
    runs, names = pivot.runs, pivot.names

    def run_notes(run: Results) -> Iterator[Words]:
        yield from _data_notes(run)
        yield from origin_notes(run, names)
        yield from _metric_notes(run, pivot.metrics, runs)
        if {"published", "difference"} & set(pivot.extras) and run.published_source:
            yield phrase(f"Published: {run.published_source}", citation_of(run), ".")
        elsewhere = ("leak",) if pivot.settings.std else ("leak", "repeats")
        yield from (line for line in run.notes if kind_of(line) not in elsewhere)
        if not pivot.settings.std and run.repeats > 1:
            yield f"Means of {run.repeats} repeats, each with another {run.vary}."
        yield from (phrase(text, ".") for text in training_item_sentences(run, names))
        yield from (phrase(text, ".") for text in own_gallery_sentences(run.finished, names))
        yield from _capped_notes(run, names)
        yield from row_notes(run, names, about_tuning=False)
        for row in (row for row in run.results if row.error):
            error = shorten(row.error or "", LONGEST_ERROR, placeholder="...")
            point = f" at {settings_text(row.point)}" if row.point else ""
            yield diagnostic(names.row(row.name, row.variant), f"{point} failed: {error}")

    return [*by_dataset(runs, names, run_notes), *_legend(pivot, grid)]


def by_dataset(
    runs: Sequence[Results], names: Names, notes_of: Callable[[Results], Iterable[Words]]
) -> list[Words]:
    """Return the runs' notes, each once. One that does not hold for all names its datasets."""
    return merge_notes([(names.dataset(run), notes_of(run)) for run in runs])


def origin_notes(run: Results, names: Names) -> Iterator[Words]:
    """Yield what every table of a run must say: leaks, label order, the file and reused fits."""
    yield from leak_notes(run)
    if run.label_order:
        yield f"{relevance_text(run)}."
    if run.dataset.file is not None:
        yield phrase("The features are read from ", PathText(run.dataset.file), ".")
    tags = {row.name: row.reuse for row in run.finished if row.reuse is not None}
    for name, tag in tags.items():
        reused = f": its fits are reused under the tag {tag}, whatever its code now is."
        yield phrase(names.row(name), reused)


def leak_notes(run: Results) -> list[str]:
    """Return a sentence on the leaks that a run's config allows, and then what was found of each.

    The first rests on `dataset.leaks` alone, since notes lose their kinds in JSON.
    """
    if not run.dataset.leaks:
        return []
    found = [line for line in run.notes if kind_of(line) == "leak"]
    kinds = listed(run.dataset.leaks)
    return [
        f"The data has a leak, which was allowed and may distort every score: {kinds}.",
        *found,
    ]


def row_notes(run: Results, names: Names, about_tuning: bool) -> Iterator[Words]:
    """Yield the rows' own notes on their tuning grids, or else all their others.

    Each names the rows that have it. A capped variant has a mark in place of its note. A paper
    prints only those on the protocol, and on codes that are shorter than was asked.
    """
    rows_of: dict[str, list[Row]] = {}
    for row in run.finished:
        for message in row.notes:
            is_marked = bool(capped_values(row)) and kind_of(message) == "capped"
            if not is_marked and about_tuning == (kind_of(message) == "grid"):
                rows_of.setdefault(message, []).append(row)
    for message, rows in rows_of.items():
        caps_codes = kind_of(message) == "capped" and any(map(has_codes, rows))
        line = phrase if caps_codes or kind_of(message) == "protocol" else diagnostic
        yield line(joined(", ", names.rows(rows, run)), f": {message.rstrip('.')}.")


def _data_notes(run: Results) -> Iterator[Words]:
    yield f"{sizes_text(run)}."
    if run.dataset.subset:
        yield f"Each item has {SUBSETS[run.dataset.subset]}; any others are left out."
    if run.sweep and run.sweep.on == "folds":
        yield f"Scored on {scored_on(run)} of the training split; the test split is unused."
    else:
        yield f"{search_text(run)}."
    if run.dataset.unseen_classes:
        yield f"{unseen_text(run)}."
    yield f"{relevance_text(run)}."
    if run.sweep and run.sweep.on == "test":
        advice = "Scored on the test split, as in the paper. To choose a value, use --on folds."
        yield Phrase(advice, ("Scored on the test split.",))
    if run.training:
        yield f"{training_text(run)}."
    if run.skipped_queries:
        yield f"{run.skipped_queries:,} queries have no relevant item and are left out."


def _metric_notes(run: Results, metrics: Sequence[str], runs: Sequence[Results]) -> Iterator[str]:
    kinds = {Metric.parse(metric).kind for metric in metrics}
    if "map" in metrics and run.ap != "full" and len({other.ap for other in runs}) > 1:
        yield f"MAP is {run.ap} interpolated."
    if run.divisor and any(metric.startswith("map@") for metric in metrics):
        yield f"{divisor_text(run.divisor)}."
    if "hit" in kinds:
        yield "R@K counts the queries with a relevant item in the top K."
    if "rsum" in kinds:
        yield "rSum adds R@1, R@5 and R@10 in percent over the directions."
    if "radius-precision" in kinds:
        yield "A query with no item within the radius counts as 0."


def _capped_notes(run: Results, names: Names) -> Iterator[Words]:
    rows_at: dict[Words, dict[Words, None]] = {}
    for row in run.finished:
        if capped := capped_values(row):
            rows_at.setdefault(names.settings(capped), {})[names.row(row.name)] = None
    for values, rows in rows_at.items():
        yield phrase(
            f"{CAPPED} ", listed(rows), " capped at ", values, ", all that the data allows."
        )


def _legend(pivot: Pivot, grid: Table) -> Iterator[Words]:
    """Yield what the columns, type styles and marks of this grid mean."""
    numbers = [cell for row in grid.rows for cell in row if isinstance(cell, Number)]
    lower = [Metric.parse(m).title for m in pivot.metrics if Metric.parse(m).lower_is_better]
    if "difference" in pivot.extras:
        yield "diff. is measured minus published."
    used = {row.database for run in pivot.runs for row in run.finished}
    if modes := [f"{mode}, {text}" for mode, text in DATABASE_MODES.items() if mode in used]:
        yield f"Database: {'; '.join(modes)}."
    if len({mode or "view" for mode in used}) > 1:
        real_valued = " Real-valued rows count as view." if None in used else ""
        yield f"Rows are compared only under one database mode.{real_valued}"
    if NO_VALUE in grid.headers and pivot.across:
        yield phrase(
            f"{NO_VALUE}: rows that do not vary ", pivot.names.parameter(pivot.across), "."
        )
    deviations = [max(row.std.values()) for run in pivot.runs for row in run.finished if row.std]
    if pivot.settings.std and any(round(deviation, 4) == 0 for deviation in deviations):
        yield "A score without ± is the same in every repeat."
    if lower:
        yield f"{' and '.join(lower)}: lower is better."
    if any(number.underlined for number in numbers):
        best = "The best is in bold. " if pivot.settings.bold else ""
        yield f"{best}The second best is underlined."
    if conditions := conditions_of(pivot.runs):
        keys = listed(map(pivot.names.parameter, conditions))
        yield phrase("Rows are compared at equal ", keys, ".")
    has_daggers = any(DAGGER in number.marks for number in numbers)
    significance = partial(_significance_notes, pivot.metrics, has_daggers)
    yield from by_dataset(pivot.runs, pivot.names, significance)
    if pivot.shows_ranks:
        yield _rank_note(pivot)


def _significance_notes(metrics: Sequence[str], has_daggers: bool, run: Results) -> Iterator[str]:
    if not any(metric in row.p_values for row in run.results for metric in metrics):
        return
    level = f"at the {SIGNIFICANCE:.0%} level"
    test = f" ({run.significance})" if run.significance else ""
    if has_daggers:
        yield f"{DAGGER} Worse than the best {level}{test}."
    else:
        yield f"No difference from the best is significant {level}{test}."


def _rank_note(pivot: Pivot) -> str:
    if pivot.across:
        return "Mean rank: over a block's columns, among the rows that have them all."
    metric = metric_title(pivot.ranked_by, pivot.runs)
    ranked_by = metric if pivot.ranked_by == "rsum" else f"average {metric}"
    return f"Mean rank: by {ranked_by} over the datasets, among the rows that have them all."


# Wording that the protocol's paragraph shares. None ends with a full stop.


def sizes_text(run: Results) -> str:
    """Say how many items each split has, and how many labels there are."""
    data = run.dataset
    training = f"{data.train:,} training and " if data.train else ""
    text = f"{training}{data.test:,} test items"
    if data.test_rows:
        counts = listed(f"{count:,} {view} rows" for view, count in data.test_rows.items())
        text += f" ({counts})"
    if data.gallery and run.gallery == "gallery":
        text += f", a gallery of {data.gallery:,}"
    return f"{text}, {data.labels} labels" if data.labels else text


def search_text(run: Results) -> str:
    if not run.blocks:
        return f"Test items query {_GALLERIES[str(run.gallery)]}"
    size, spare = divmod(run.dataset.test, run.blocks)
    sizes = f"{size:,} or {size + 1:,}" if spare else f"{size:,}"
    return (
        f"Test items query their own block of {sizes} consecutive test items, and each score is "
        f"the mean over the {run.blocks:,} blocks"
    )


def relevance_text(run: Results) -> str:
    if matches_pairs(run):
        return "Only a query's own partners are relevant"
    order = f", in the order {', '.join(run.label_order)}" if run.label_order else ""
    return f"A relevant item has {Relevance.parse(run.relevance).meaning}{order}"


def divisor_text(divisor: str) -> str:
    return f"AP@k is divided by {_DIVISORS[divisor]}"


def training_text(run: Results) -> str:
    """Say how the config's `training` block changes what every row learns from."""
    training = dict(run.training or {})
    kind, wording = training.pop("noise_kind", None), dict(_TRAINING)
    if kind or "noise_kind" in (*variant_keys([run]), *(run.sweep.values if run.sweep else ())):
        wording["label_noise"] = _OF_NOISE_KIND
    clauses = [wording[key].format(f"{float(share) * 100:g}%") for key, share in training.items()]
    if kind:
        clauses.append(f"label noise is {kind}: {NOISE_KINDS[str(kind)]}")
    text = "; ".join(clauses)
    return text[:1].upper() + text[1:]


def unseen_text(run: Results) -> str:
    """Say which classes are tested without being trained on."""
    when = ". In the first repeat they are" if run.vary == "split" else ":"
    names = listed(run.dataset.unseen_classes or ())
    return f"Queries and gallery are of classes that are never trained on{when} {names}"


def training_item_sentences(run: Results, names: Names) -> Iterator[Words]:
    """Say how many training items each row got, wherever some lack a label or a view."""
    by_study: dict[Words, dict[int, dict[Words, None]]] = {}
    for row in (row for row in run.finished if row.training_items is not None):
        by_count = by_study.setdefault(_study_of(row, names), {})
        by_count.setdefault(row.training_items or 0, {})[names.row(row.name)] = None
    for setting, by_count in by_study.items():
        parts = [
            phrase(f"{count:,} for ", listed(rows) if len(by_count) > 1 else "every row")
            for count, rows in sorted(by_count.items(), reverse=True)
        ]
        yield phrase("Training items used", setting, ": ", joined("; ", parts))


def own_gallery_sentences(rows: Iterable[Row], names: Names) -> Iterator[Words]:
    """Say how many items are searched by the rows whose gallery is the rows trained on."""
    galleries = dict.fromkeys(
        phrase(f"{row.gallery_items:,} items", _study_of(row, names, ["row_share"]))
        for row in rows
        if row.gallery_items is not None
    )
    if galleries:
        sizes = joined("; ", galleries)
        yield phrase("With learnt codes, the gallery is the rows trained on: ", sizes)


def _study_of(row: Row, names: Names, keys: Collection[str] = STUDIES) -> Words:
    """Return " at" and those keys of `training` that a row varies, or nothing."""
    values = (row.variant or {}) | (row.point or {})
    study = names.settings({key: value for key, value in values.items() if key in keys})
    return phrase(" at ", study) if str(study) else ""
