"""One saved model with its dataset, and the best items that it finds for a query."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from scsl_cli.common.arrays import Matrix, take
from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.queries import encode_image, encode_text
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.fitting import Fitted
from scsl_cli.experiments.plan import EvaluationPlan
from scsl_cli.experiments.store import Store, read_fitted
from scsl_cli.experiments.training_data import TrainingData
from scsl_cli.experiments.trials import Trial
from scsl_cli.methods.base import Items, Method, Role
from scsl_cli.retrieval.codes import CODE_SIMILARITIES, packed_sides
from scsl_cli.retrieval.similarity import best_items
from scsl_cli.retrieval.truth import Truth

SLOW_SECONDS = 0.2  # to embed a gallery
SCORE_NAMES = {"cosine": "cosine", "dot": "dot product"}
SCORE_NAMES |= dict.fromkeys(CODE_SIMILARITIES, "Hamming distance")


@dataclass(frozen=True, eq=False)
class Embedder:
    """A fitted model, which embeds the items of the dataset that it was trained on."""

    trial: Trial
    fitted: Fitted
    plan: EvaluationPlan

    @classmethod
    def from_saved(cls, trial: Trial, plan: EvaluationPlan) -> Self:
        assert trial.model_file is not None
        return cls(trial, read_fitted(trial.model_file, trial), plan)

    @property
    def model(self) -> Method:
        return self.fitted.model

    @property
    def has_own_gallery(self) -> bool:
        """Whether its `dataset` lacks the training rows that it has no codes for."""
        return self.fitted.study.narrows_gallery(self.model)

    @property
    def dataset(self) -> Dataset:
        return self._data.dataset

    def embed_split(self, split: str, view: str, role: Role) -> Matrix:
        if not len(self.dataset.splits.get(split, ())):
            known = [name for name, rows in self.dataset.splits.items() if len(rows)]
            raise InputError(f"the dataset has no {split} split. {suggestion(split, known)}")
        return self.model.embed(self._data.items(split, view), view, role)

    def gallery(self, split: str, view: str, store: Store) -> Matrix:
        """Return the embeddings that a query searches. Slow ones are stored for the next."""
        embed, data = partial(self.embed_split, split, view, "gallery"), self.trial.data
        if self.trial.spec.own_class:  # its code may have changed since the last query
            return embed()
        key = [self.fitted.id, self.trial.label, data.fingerprint, data.split_seed, split, view]
        return store.get_or_make(key, lambda: {"rows": embed()}, SLOW_SECONDS)["rows"]

    def embed_query(self, split: str, view: str, row: int) -> Matrix:
        items, rows = self._data.items(split, view), np.array([row])
        views = {view: take(items.views[view], rows)}
        one = replace(items, views=views, ids=items.ids[rows], training_rows=None, rows=rows)
        return self.model.embed(one, view, "query")

    @cached_property
    def _data(self) -> TrainingData:
        return TrainingData(self.trial.data, self.fitted.study, self.model)


@dataclass(frozen=True)
class Query:
    """An embedded query. `item` is its split and row, if it is one of the dataset's."""

    description: str
    view: str
    embedding: Matrix
    item: tuple[str, int] | None = None


@dataclass(frozen=True)
class Hit:
    """One retrieved item. `relevant` is None where that cannot be known."""

    id: str
    score: float
    labels: list[str]
    relevant: bool | None
    image: str | None
    text: str | None


def item_query(embedder: Embedder, item: str, view: str | None) -> Query:
    """Return the query for an item's id, looking among the test items first."""
    dataset = embedder.dataset
    view = _known_view(dataset, view or next(iter(dataset.widths)))
    for name in dict.fromkeys(("test", dataset.gallery_name, "train")):
        side = dataset.splits[name].side(view)
        found = side.ids.astype(str) == item
        if side is dataset.splits[name]:
            found |= dataset.distinct_ids(name).astype(str) == item
        if found.any():
            return row_query(embedder, name, int(found.argmax()), view)
    if any(item in dataset.distinct_ids(name).astype(str) for name in dataset.splits):
        raise InputError(f"the item {item} lacks the view {view}. Name another with --from.")
    examples = ", ".join(dataset.test.side(view).ids[:3].astype(str))
    raise InputError(f"no item has the id {item}. The test ids begin: {examples}.")


def row_query(embedder: Embedder, split: str, row: int, view: str) -> Query:
    description = f"{split} item {embedder.dataset.splits[split].side(view).ids[row]}"
    return Query(description, view, embedder.embed_query(split, view, row), (split, row))


def raw_query(embedder: Embedder, given: str | Path) -> Query:
    """Return the query for free text, or for the path of an image."""
    if isinstance(given, Path):
        view, row = encode_image(embedder.dataset, given)
    else:
        view, row = encode_text(embedder.dataset, given)
    embedding = embedder.model.embed(Items({view: row}, np.array(["query"])), view, "query")
    return Query(f'"{given}"', view, embedding)


def _known_view(dataset: Dataset, view: str) -> str:
    if view not in dataset.widths:
        raise InputError(f"{view} is not a view. {suggestion(view, dataset.widths)}")
    return view


def search(
    embedder: Embedder, store: Store, query: Query, view: str, depth: int, split: str | None = None
) -> list[Hit]:
    """Return the best `depth` items of one view of a split; by default, of the run's gallery."""
    dataset, model = embedder.dataset, embedder.model
    split = split or embedder.plan.gallery
    embeddings = embedder.gallery(split, _known_view(dataset, view), store)
    itself = None
    holds_query = query.view == view or model.database_mode == "fused"
    if query.item and query.item[0] == split and holds_query:
        itself = np.array([query.item[1]])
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
    """Return each gallery row's grade of relevance to a query, or None if it cannot be known."""
    rule = embedder.plan.measurement.relevance
    if query.item is None or (not rule.needs_labels and query.item[0] != split):
        return None
    queries = embedder.dataset.splits[query.item[0]].side(query.view)
    truth = Truth(queries.labels, gallery.labels, queries.items, gallery.items)
    return truth.grades(rule, np.array([query.item[1]]))[0]
