"""The protocol's sentences on the rows: whose code they are, their inputs and their parameters.

Each function yields a run's sentences on one subject, without their full stops.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from scsl_cli.common.feedback import kind_of
from scsl_cli.common.settings import value_text
from scsl_cli.config.rows import StepsByView
from scsl_cli.config.schema import STUDIES
from scsl_cli.methods import hubness
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.report.naming import Names, metric_title
from scsl_cli.report.reading import (
    BITS,
    NO_SEARCH,
    has_codes,
    may_lack_items,
    variant_keys,
    variant_values,
)
from scsl_cli.report.references import SOFTWARE, cite
from scsl_cli.report.run_setup import RowSetup, RunSetup
from scsl_cli.report.tables.notes import DATABASE_MODES
from scsl_cli.report.text import Phrase, Words, joined, listed, phrase
from scsl_cli.results.schema import Results, Row

Trait = TypeVar("Trait", bound=Hashable)

# Stated by the sentences on codes, and so not among the other parameters.
_OF_CODES = (BITS, "database")
_SIMILARITIES = {"cosine": "by the cosine", "dot": "by the dot product"}
_STEPS = {
    "l2": "scaled to unit L2 norm",
    "sqrt": "replaced by their signed square roots (sqrt)",
    "standardize": "standardized to zero mean and unit variance",
}


@dataclass(frozen=True, eq=False)
class Described:
    """A run, with all that its sentences are made from."""

    results: Results
    setup: RunSetup
    names: Names

    @property
    def rows(self) -> list[tuple[Row, RowSetup]]:
        return [(row, self.setup.rows[row.name]) for row in self.results.finished]

    def grouped(self, traits: Iterable[tuple[Row, Trait | None]]) -> dict[Trait, list[Phrase]]:
        """Return the names of the rows that have each trait. A row with None has no trait."""
        rows_of: dict[Trait, list[Row]] = {}
        for row, trait in traits:
            if trait is not None:
                rows_of.setdefault(trait, []).append(row)
        return {trait: self.names.rows(rows, self.results) for trait, rows in rows_of.items()}


def origin_sentences(run: Described) -> Iterator[Words]:
    """Say whose code each row is, and how it departs from the work that it cites."""
    origins = run.grouped((row, setup.origin) for row, setup in run.rows)
    software = phrase("the scsl software", cite([SOFTWARE]))
    if names := origins.get("built-in"):
        subject = "every method" if len(origins) == 1 and len(names) > 1 else listed(names)
        yield phrase("For ", subject, " we use the implementation in ", software)
    else:
        yield phrase("Scores are computed by ", software)
    if names := origins.get("own"):
        yield phrase("For ", listed(names), " we use code from outside that software")
    if names := origins.get("elsewhere"):
        yield phrase("The embeddings of ", listed(names), " are computed elsewhere")

    natures = [
        (row, phrase(setup.nature, cite(setup.builds_on)) if setup.builds_on else setup.nature)
        for row, setup in run.rows
        if setup.nature
    ]
    for nature, names in run.grouped(natures).items():
        yield phrase(listed(names), " is " if len(names) == 1 else " are each ", nature)
    for row_note, names in run.grouped(_protocol_notes(run.results)).items():
        yield phrase(listed(names), ": ", row_note)
    unknown = ((row, True) for row, setup in run.rows if setup.fixed is None)
    for names in run.grouped(unknown).values():
        yield phrase("The settings of ", listed(names), " are not stated here")


def _protocol_notes(run: Results) -> Iterator[tuple[Row, str]]:
    for row in run.finished:
        yield from ((row, text.rstrip(".")) for text in row.notes if kind_of(text) == "protocol")


def preprocessing_sentences(run: Described) -> Iterator[Words]:
    """Say what is done to each view before each row's method gets it."""
    steps = [(row, setup.steps) for row, setup in run.rows if setup.steps]
    used = {step.name for _, by_view in steps for chain in by_view.values() for step in chain}
    if not used:
        return
    is_common = len(steps) == len(run.rows)
    groups = run.grouped((row, _steps_text(by_view)) for row, by_view in steps)
    for text, names in groups.items():
        whose = "For every method" if is_common and len(groups) == 1 and len(names) > 1 else None
        yield phrase(whose or phrase("For ", listed(names)), f", {text}")
    if used & {"pca", "standardize"}:
        yield "Preprocessing is fitted on training items alone"


def _steps_text(by_view: StepsByView) -> str:
    views_of: dict[tuple[Preprocessing, ...], list[str]] = {}
    for view, chain in by_view.items():
        views_of.setdefault(chain, []).append(view)
    clauses = []
    for chain, views in views_of.items():
        done = ", then ".join(map(_step_text, chain)) or "not preprocessed"
        clauses.append(f"the {listed(views)} features are {done}")
    return "; ".join(clauses)


def _step_text(step: Preprocessing) -> str:
    if step.name != "pca":
        return _STEPS[step.name]
    if isinstance(step.size, int):  # the data's rank may allow fewer
        return f"reduced by PCA to at most {step.size:,} component{'s' * (step.size > 1)}"
    return f"reduced by PCA to the components that keep {step.size * 100:g}% of the variance"


def parameter_sentences(run: Described) -> Iterator[Words]:
    """Say which parameters are tuned, chosen, varied or fixed, and that the rest are defaults."""
    yield from _tuned_sentences(run)
    yield from _chosen_sentences(run)
    yield from _early_stopping_sentences(run)
    yield from _varied_sentences(run)
    yield from _fixed_sentences(run)
    if any(row.params and setup.origin != "elsewhere" for row, setup in run.rows):
        yield "Parameters not mentioned here keep the defaults of their implementation"


def _tuned_sentences(run: Described) -> Iterator[Words]:
    by_tuning: dict[str, list[tuple[Row, Words]]] = {}
    for row, setup in run.rows:
        if keys := [key for key in row.tuned or () if key not in (setup.fixed or ())]:
            parameters = listed(map(run.names.parameter, keys))
            by_tuning.setdefault(str(row.tuning), []).append((row, parameters))
    metric = metric_title(run.setup.main_metric, [run.results])
    when = " of each repeat" if run.results.repeats > 1 else ""
    for tuning, tuned in by_tuning.items():
        how = f"On the training split{when}, by {tuning}, we tune for the best {metric}: "
        yield phrase(how, _by_row(run, tuned))


def _chosen_sentences(run: Described) -> Iterator[Words]:
    rows = [row for row in run.results.finished if row.chosen]
    if chosen := [(row, listed(map(run.names.parameter, row.chosen or ()))) for row in rows]:
        how = "By a coordinate search for the best MAP on held-out training items"
        yield phrase(f"{how}, we choose ", _by_row(run, chosen))
        if may_lack_items(run.results):
            yield NO_SEARCH.rstrip(".")


def _early_stopping_sentences(run: Described) -> Iterator[Words]:
    for names in run.grouped((row, setup.stops_early or None) for row, setup in run.rows).values():
        yield phrase("For ", listed(names), ", held-out training items choose the number of epochs")


def _varied_sentences(run: Described) -> Iterator[Words]:
    rows = run.results.finished
    for key in variant_keys([run.results]):
        if key in STUDIES or key in _OF_CODES:
            continue
        values = [
            (row, variant_values((r for r in rows if r.name == row.name), key)) for row in rows
        ]
        texts = ((row, listed(map(value_text, found))) for row, found in values if found)
        for text, names in run.grouped(texts).items():
            yield phrase(
                "For ", listed(names), ", ", run.names.parameter(key), " is ", text, " in turn"
            )


def _fixed_sentences(run: Described) -> Iterator[Words]:
    fixed = []
    for row, setup in run.rows:
        given = {key: value for key, value in (setup.fixed or {}).items() if key not in _OF_CODES}
        if given:
            fixed.append((row, listed(_setting(run.names, row, *item) for item in given.items())))
    if fixed:
        yield phrase("We fix ", _by_row(run, fixed))


def _setting(names: Names, row: Row, key: str, value: Any) -> Words:
    """Return a given value, with the number that the fit used where the data allowed less."""
    text, used = names.settings({key: value}), row.params.get(key)
    is_capped = isinstance(value, int) and isinstance(used, int) and used < value
    return phrase(text, f" ({used} in effect)") if is_capped else text


def _by_row(run: Described, texts: Iterable[tuple[Row, Words]]) -> Words:
    """Return each distinct text with its rows, as in "ridge for CCA and PLS; alpha for SCSL"."""
    groups = run.grouped(texts).items()
    return joined("; ", (phrase(text, " for ", listed(names)) for text, names in groups))


def ranking_sentences(run: Described) -> Iterator[Words]:
    """Say how items are compared and, for hash codes, how they are made and how long they are."""
    rows = run.results.finished
    codes = list(filter(has_codes, rows))
    ways = [(row, _SIMILARITIES[row.similarity]) for row in rows if row.similarity in _SIMILARITIES]
    if ways := ways + [(row, "by Hamming distance") for row in codes]:
        yield phrase("Items are ranked ", _for_all_or_by_row(run, ways, rows))
    for names in run.grouped((row, setup.has_bank or None) for row, setup in run.rows).values():
        how = " are corrected for hubs by an inverted softmax over a bank of training queries"
        yield phrase("The similarities of ", listed(names), how, cite(hubness.CITES))
    for how, names in run.grouped((row, _binarization(row)) for row in rows).items():
        yield phrase("The codes of ", listed(names), f" are the signs of the embeddings{how}")

    lengths: dict[str, set[int]] = {}
    for row in codes:
        if length := _code_length(row):
            lengths.setdefault(row.name, set()).add(length)
    bits = {
        name: phrase(listed(map(str, sorted(found))), " bits") for name, found in lengths.items()
    }
    if bits:
        texts = [(row, bits[row.name]) for row in codes if row.name in bits]
        yield phrase("Codes have ", _for_all_or_by_row(run, texts, codes))
    for mode, names in run.grouped((row, row.database) for row in rows).items():
        yield phrase("In the database of ", listed(names), f", {DATABASE_MODES.get(mode, mode)}")


def _for_all_or_by_row(
    run: Described, texts: Iterable[tuple[Row, Words]], among: list[Row]
) -> Words:
    """Return the one text that all of some rows have, or else each text with its rows."""
    pairs = list(texts)
    is_shared = len(pairs) == len(among) and len({text for _, text in pairs}) == 1
    return pairs[0][1] if is_shared else _by_row(run, pairs)


def _binarization(row: Row) -> str | None:
    """Say what is done to a real-valued row's embeddings before their signs are taken."""
    if not (how := row.params.get("binarize")):
        return None
    centring = ", centred on their training mean" if row.trains else ""
    return f"{centring} and rotated by ITQ" if how == "itq" else centring


def _code_length(row: Row) -> int | None:
    """Return the number of bits that a row's fit used, if its parameters tell it."""
    length = row.params.get(BITS) or (row.params.get("binarize") and row.params.get("dim"))
    return length if isinstance(length, int) else None
