"""A map of a model's shared space in two dimensions, by t-SNE."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.experiments.search import Embedder
from scsl_cli.methods.hubness import Banked
from scsl_cli.retrieval.similarity import for_inner_product

MOST_ITEMS = 1000
PERPLEXITY = 30


@dataclass(frozen=True, eq=False)
class SpaceMap:
    """Some test items of one row, as a point in each view.

    Attributes:
        points: Their two coordinates.
        views, ids: The view and the item of each point.
        labels: The rarest of each point's labels, which says most about it. Empty if it has none.
    """

    row: str
    points: Matrix
    views: list[str]
    ids: list[str]
    labels: list[str]

    @classmethod
    def from_model(cls, embedder: Embedder, seed: int) -> Self:
        """Map the test items, or so many drawn by the seed, with all their views together."""
        from sklearn.manifold import TSNE

        test, names = embedder.dataset.test, np.array(["", *embedder.dataset.label_names])
        drawn = np.random.default_rng(seed).permutation(np.unique(test.items))[:MOST_ITEMS]
        rarity = 1 / test.labels.sum(axis=0).clip(1)
        embeddings, views, ids, labels = [], [], [], []
        for view in test.views:
            side = test.side(view)
            items, first_rows = np.unique(side.items, return_index=True)
            rows = first_rows[np.isin(items, drawn)]
            embeddings.append(_directions(embedder, view)[rows])
            views += [view] * len(rows)
            ids += side.ids[rows].astype(str).tolist()
            labels += names[
                np.c_[np.zeros(len(rows)), side.labels[rows] * rarity].argmax(1)
            ].tolist()
        perplexity = min(PERPLEXITY, (len(views) - 1) / 3)
        tsne = TSNE(perplexity=perplexity, init="random", random_state=seed)
        return cls(
            embedder.trial.label, tsne.fit_transform(np.vstack(embeddings)), views, ids, labels
        )


def _directions(embedder: Embedder, view: str) -> Matrix:
    """Return the test queries at unit length. Their distances then follow the cosine or Hamming."""
    rows, similarity = embedder.embed_split("test", view, "query"), embedder.model.similarity
    if isinstance(embedder.model, Banked):  # its last columns only name the view
        rows = rows[:, : -len(embedder.dataset.widths)]
    return for_inner_product(for_inner_product(rows, similarity), "cosine")
