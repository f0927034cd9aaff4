"""The best items for one query."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.queries import encode_image, encode_text
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.embedding import Embedder
from scsl_cli.methods.base import Items, Method
from scsl_cli.retrieval.codes import CODE_SIMILARITIES, packed_sides
from scsl_cli.retrieval.listing import best_items
from scsl_cli.retrieval.truth import Truth

SCORE_NAMES = {"cosine": "cosine", "dot": "dot product"}
SCORE_NAMES |= dict.fromkeys(CODE_SIMILARITIES, "Hamming distance")


@dataclass(frozen=True)
class Query:
    """`place` is the split and row of a query that is one of the dataset's items."""

    description: str
    view: str
    embedding: Matrix
    place: tuple[str, int] | None = None


@dataclass(frozen=True)
class Hit:
    id: str
    score: float
    labels: list[str]
    relevant: bool | None
    image: str | None
    text: str | None


def item_query(embedder: Embedder, item: str, view: str | None) -> Query:
    """By id, among the test items first."""
    dataset = embedder.dataset
    view = known_view(dataset, view or next(iter(dataset.widths)))
    for name in dict.fromkeys(("test", dataset.gallery_name, "train")):
        side = dataset.splits[name].side(view)
        found = side.ids.astype(str) == item
        if side is dataset.splits[name]:
            found |= dataset.distinct_ids(name).astype(str) == item
        if found.any():
            return row_query(embedder, name, int(found.argmax()), view)
    examples = ", ".join(dataset.test.side(view).ids[:3].astype(str))
    raise InputError(f"no item has the id {item}. The test ids begin: {examples}.")


def row_query(embedder: Embedder, split: str, row: int, view: str) -> Query:
    description = f"{split} item {embedder.dataset.splits[split].side(view).ids[row]}"
    return Query(description, view, embedder.as_query(split, view, row), (split, row))


def raw_query(embedder: Embedder, given: str | Path) -> Query:
    """Free text, or the path of an image."""
    if isinstance(given, Path):
        view, row = encode_image(embedder.dataset, given)
    else:
        view, row = encode_text(embedder.dataset, given)
    embedding = embedder.model.embed(Items({view: row}, np.array(["query"])), view, "query")
    return Query(f'"{given}"', view, embedding)


def known_view(dataset: Dataset, view: str) -> str:
    if view not in dataset.widths:
        raise InputError(f"{view} is not a view. {suggestion(view, dataset.widths)}")
    return view


def search(
    embedder: Embedder, query: Query, view: str, depth: int, split: str | None = None
) -> list[Hit]:
    dataset, model = embedder.dataset, embedder.model
    split = split or embedder.plan.gallery
    embeddings = embedder.whole(split, known_view(dataset, view), "gallery")
    itself = None
    if query.place and (query.place[0], query.view) == (split, view):
        itself = np.array([query.place[1]])
    rows, scores = next(best_items(query.embedding, embeddings, model.similarity, depth, itself))
    if model.gives_probabilities:  # a shortened inner product can stray just past its range
        scores = np.clip(scores, 0, 1)
    elif model.similarity in CODE_SIMILARITIES:
        bits = packed_sides(query.embedding, embeddings, model.similarity)[2]
        scores = np.rint((bits - scores) / 2)

    gallery = dataset.splits[split].side(view)
    relevant = _relevant(embedder, query, split, gallery)

    def detail(name: str, row: int) -> str | None:
        return str(gallery.details[name][row]) if name in gallery.details else None

    def hit(row: int, score: float) -> Hit:
        return Hit(
            id=str(gallery.ids[row]),
            score=score,
            labels=[dataset.label_names[column] for column in np.flatnonzero(gallery.labels[row])],
            relevant=None if relevant is None else bool(relevant[row]),
            image=detail("images", row),
            text=detail("texts", row),
        )

    return [hit(*pair) for pair in zip(rows.tolist(), scores.tolist(), strict=True)]


def score_name(model: Method) -> str:
    return "probability" if model.gives_probabilities else SCORE_NAMES[model.similarity]


def _relevant(embedder: Embedder, query: Query, split: str, gallery: Split) -> Matrix | None:
    """For each gallery row; None where that cannot be known."""
    rule = embedder.plan.measurement.relevance
    if query.place is None or (not rule.needs_labels and query.place[0] != split):
        return None
    queries = embedder.dataset.splits[query.place[0]].side(query.view)
    truth = Truth(queries.labels, gallery.labels, queries.items, gallery.items)
    return truth.grades(rule, np.array([query.place[1]]))[0]
