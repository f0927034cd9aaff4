"""What the deep methods share: their schedule, their inputs and their saved form."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector, row_blocks
from scsl_cli.common.errors import InputError, about, needs_extra
from scsl_cli.common.labels import Relevance
from scsl_cli.common.settings import Count, NonNegative, Positive, Seed
from scsl_cli.methods.adaptive import AdaptiveMethod
from scsl_cli.methods.base import Diagnostics, Role
from scsl_cli.methods.choice import Point
from scsl_cli.methods.deep.learner import Learner, TrainedNetworks
from scsl_cli.methods.deep.network import Network
from scsl_cli.methods.deep.pairs import Pairs
from scsl_cli.methods.hashing.base import Bits
from scsl_cli.methods.hashing.fitting import require_varied_labels
from scsl_cli.methods.held_out import FRUGAL, mean_map
from scsl_cli.methods.parameters import (
    RelevanceRule,
    chosen_parameter,
    estimator,
    parameter,
    relevance_parameter,
    seed_parameter,
)
from scsl_cli.numerics.linalg import require_matrix
from scsl_cli.numerics.steps import Mapped
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View, require_rows
from scsl_cli.retrieval.codes import signs
from scsl_cli.retrieval.truth import Truth

FEWEST_HELD_OUT = 10
MOST_HELD_OUT = 1000
MOST_DRAWS = 3  # of one row for each held-out item; more draws give a steadier score

Width = Annotated[int, Field(ge=1, le=65_536)]
Widths = Annotated[
    tuple[Width, ...],
    Field(max_length=16),
    BeforeValidator(lambda given: (given,) if isinstance(given, int) else given),
]
Epochs = Annotated[int, Field(ge=1, le=100_000)]
BatchSize = Annotated[int, Field(ge=2)]
WarmUp = Annotated[int, Field(ge=0)]
HeldOutShare = Annotated[float, Field(ge=0, le=0.5)]


def hidden_parameter(*widths: int) -> Any:
    return parameter(widths, "widths of the hidden layers", sweep=((128,), (512,), (2048,)))


def dim_parameter(default: int, grid: tuple[int, ...] = ()) -> Any:
    declare = chosen_parameter if grid else parameter
    return declare(default, "dimensions of the shared space", grid, sweep=(10, 40, 256))


def noise_parameter(default: float, grid: tuple[float, ...] = (0.3, 1.0, 2.0)) -> Any:
    meaning = "deviation of the noise on the scaled inputs in training"
    return chosen_parameter(default, meaning, grid, is_main=True)


def rate_parameter(default: float) -> Any:
    return parameter(default, "Adam's learning rate", sweep=(1e-4, 3e-4, 1e-3, 3e-3, 1e-2))


def batch_parameter(default: int) -> Any:
    return parameter(default, "most items in a batch", sweep=(32, 128, 512))


def epochs_parameter(default: int) -> Any:
    return parameter(default, "most passes over the items", sweep=(5, 20, 50, 200))


def held_out_parameter(default: float) -> Any:
    meaning = "share of the items that choose the epoch; 0 runs every epoch"
    return parameter(default, meaning, sweep=(0, 0.1, 0.2))


def share_parameter(default: float, meaning: str, grid: tuple[float, ...], detail: str = "") -> Any:
    """Declare a weight from 0 to 1 that is chosen among the values of its grid."""
    return chosen_parameter(default, meaning, grid, detail=detail, is_bounded=True)


def balance_parameter(default: float) -> Any:
    meaning = "the first view's weight in the features' similarity"
    grid = (0.1, 0.3, 0.6, 0.9, 0.99)
    return share_parameter(default, meaning, grid, "The second view has the rest.")


@estimator
class DeepMethod(AdaptiveMethod):
    """One network for each view, trained together.

    A subclass gives a `learner`, which holds its networks and its loss.

    Attributes:
        compares_batch_with: What the loss sets each item of a batch against, if anything: the
            batch itself, or up to a number of all the items.
        needs_one_label: Whether its loss is only defined for items of exactly one label.
        networks_: The trained network of each view.
        epochs_: How many epochs they were trained for.
        history_: The mean loss in each of those epochs.
        held_out_scores_: The held-out MAP after each epoch of the run that chose `epochs_`.
    """

    shares_work = False
    effort = FRUGAL
    compares_batch_with: ClassVar[Literal["itself"] | int | None] = None
    needs_one_label: ClassVar[bool] = False
    nature = "trained on the fixed features, by the software's procedure and not the authors'"

    hidden: Widths = hidden_parameter(512)
    noise: NonNegative = noise_parameter(1.0)
    learning_rate: Positive = rate_parameter(1e-3)
    batch_size: BatchSize = batch_parameter(100)
    epochs: Epochs = epochs_parameter(60)
    held_out: HeldOutShare = held_out_parameter(0.1)
    patience: Count = parameter(
        15, "epochs without a better held-out score that end the search", sweep=(5, 15, 40)
    )
    refit: bool = parameter(
        True, "train again on all items, for the chosen epochs", sweep=(False, True)
    )
    device: str = parameter("cpu", "where PyTorch trains, such as cuda or cuda:1")
    seed: Seed = seed_parameter("the weights, batches, noise and held-out items")

    @abstractmethod
    def learner(self, pairs: Pairs) -> Learner:
        """Return new networks for these pairs, with their loss."""

    def finished(self, outputs: Array) -> Array:
        """Return the embeddings, from a network's outputs."""
        return outputs

    def network_features(self, view: View) -> View:
        """Return the view as the features that its network takes, before they are scaled."""
        return view

    def learn(self, data: TrainingSet) -> list[View]:
        features = [self.network_features(view) for view in data.views]
        scales = list(map(_unit_variance_scale, features))
        inputs = [view.project(scale) for view, scale in zip(features, scales, strict=True)]
        origins = [
            (-view.mean * scale).astype(np.float32)
            for view, scale in zip(features, scales, strict=True)
        ]
        with about(self.name):
            trained = self.train_networks(list(map(_in_memory, inputs)), origins, data)
        self.networks_ = trained.networks
        self.history_ = np.array(trained.losses)
        self.held_out_scores_ = np.array(trained.scores)
        self.effective_params_["epochs"] = self.epochs_
        return inputs

    def train_networks(
        self, views: list[Array], origins: list[Array], data: TrainingSet
    ) -> TrainedNetworks:
        """Return the trained networks, from each view's scaled rows and its `Pairs.origins`."""
        labels = data.labels if self.supervised else None
        pairs = Pairs.from_groups(views, labels, data.item_groups)
        return self._train(replace(pairs, origins=origins))

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        def embedded(block: slice) -> Array:
            inputs = np.asarray(rows[block], np.float32)  # rounded as in training
            # In double precision, a row's embedding does not depend on the rows around it.
            return self.finished(self.networks_[view](inputs.astype(np.float64)))

        return np.concatenate(list(map(embedded, row_blocks(*rows.raw.shape))), dtype=np.float64)

    @property
    def epochs_(self) -> int:
        return len(self.history_)

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self.history_, "epoch")

    def idle_parameters(self) -> dict[str, str]:
        if self.held_out:
            return {}
        return dict.fromkeys(("patience", "refit"), "held_out is 0")

    def get_state(self) -> dict[str, Array]:
        state = {"history": self.history_, "held_out_scores": self.held_out_scores_}
        for view, network in enumerate(self.networks_):
            state |= network.to_arrays(f"view{view}")
        return state

    def set_state(self, state: Mapping[str, Array]) -> None:
        self.hidden = tuple(self.hidden)  # a file holds a list
        self.history_ = state["history"]
        self.held_out_scores_ = state["held_out_scores"]
        views = range(len(self.view_names_))
        self.networks_ = [Network.from_arrays(state, f"view{view}") for view in views]

    def _check_training_set(self, data: TrainingSet) -> None:
        with needs_extra("deep", self.name):
            import torch  # noqa: F401 - before any work is done
        super()._check_training_set(data)
        if not self.needs_one_label:
            return
        require_varied_labels(data)
        if others := np.count_nonzero(data.labels.sum(axis=1) != 1):
            raise InputError(
                f"{self.name} puts each item in one class, and {others:,} of the {data.size:,} "
                "training rows do not have exactly one label. Set dataset.subset: single-label, "
                "or use nrch, which takes several."
            )

    def _require_memory(self, data: TrainingSet) -> None:
        width = sum(self.network_features(view).width for view in data.views)
        require_rows(data.size, width, np.float32)
        if compared := self.compares_batch_with:
            items = len(np.unique(data.item_groups))
            size = min(self.batch_size, items)
            others = min(items, size if compared == "itself" else compared)
            subject = f"comparing a batch of {size:,} items with {others:,}"
            require_matrix(subject, size * others, "Lower batch_size.")

    def _candidate(self, point: Point) -> AdaptiveMethod:
        return super()._candidate(point | {"refit": False})  # which halves its time

    def _train(self, pairs: Pairs) -> TrainedNetworks:
        """Choose the number of epochs on held-out items, and then train on all for that many."""
        if pairs.item_count < 2:
            raise InputError("it needs at least two training items.")
        title = f"{self.name}: training"
        count = self._held_out_count(int(pairs.is_labelled.sum()))
        if not count:
            return self.learner(pairs).train(title, self.epochs)

        random = np.random.default_rng(self.seed)
        remaining, held = pairs.split(count, random)
        draws = [held.draw(random) for _ in range(min(held.counts.max(), MOST_DRAWS))]
        score = partial(self._score, held, draws, self._held_out_rule(held, draws))
        best = self.learner(remaining).train(f"{self.name}: choosing the epoch", self.epochs, score)
        if len(best.losses) == self.epochs:
            self.notes_.append(
                f"the held-out score was best at the last epoch, {self.epochs}; more may help"
            )
        if not self.refit:
            return best
        return replace(self.learner(pairs).train(title, len(best.losses)), scores=best.scores)

    def _held_out_count(self, items: int) -> int:
        """Return how many items to hold out, or 0 if there would be too few."""
        count = min(round(self.held_out * items), MOST_HELD_OUT)
        if count >= FEWEST_HELD_OUT:
            return count
        if self.held_out:
            self.notes_.append(
                f"held_out gives {count} of {items} items, too few to choose the epoch, "
                f"so all {self.epochs} epochs are run"
            )
        return 0

    def _held_out_rule(self, held: Pairs, draws: list[Indices]) -> Relevance:
        """Return the rule of the held-out score. Without labels, only a row's partner counts."""
        return Relevance("pair")

    def _score(
        self, held: Pairs, draws: list[Indices], rule: Relevance, networks: list[Network]
    ) -> float:
        """Return the held-out items' MAP, as the mean over all directions and draws."""
        maps = []
        for rows in draws:
            embeddings = [
                self.finished(network(view[rows]))
                for network, view in zip(networks, held.views, strict=True)
            ]
            if not np.isfinite(embeddings).all():
                raise InputError("the outputs overflowed in training. Lower learning_rate.")
            no_labels = np.zeros((len(rows), 0), np.uint8)
            labels = no_labels if held.labels is None else held.labels[rows]
            maps.append(
                mean_map(embeddings, embeddings, self.similarity, Truth(labels, labels), rule)
            )
        return float(np.mean(maps))


@estimator
class SupervisedDeepMethod(DeepMethod):
    """A deep method that learns from labels, and so chooses its epoch under the run's rule."""

    relevance: RelevanceRule = relevance_parameter("of the held-out score")

    def idle_parameters(self) -> dict[str, str]:
        return super().idle_parameters() | ({} if self.held_out else {"relevance": "held_out is 0"})

    def _held_out_rule(self, held: Pairs, draws: list[Indices]) -> Relevance:
        rule, labels = Relevance.parse(self.relevance), held.labels
        if labels is None or not rule.needs_labels:
            return Relevance("pair")
        if all(rule.holds(labels[rows], labels[rows]).any() for rows in draws):
            return rule
        self.notes_.append(
            f"no held-out item has a relevant one under the rule {rule}, "
            "so finding each row's partner chooses the epoch"
        )
        return Relevance("pair")


@estimator
class DeepHashing(DeepMethod):
    """A deep method whose codes are the signs of its outputs, for queries and gallery alike."""

    similarity = "hamming"

    bits: Bits = parameter(32, "length of the codes", sweep=(16, 32, 64, 128))

    @property
    def database_mode(self) -> str:
        return "view"

    def finished(self, outputs: Array) -> Array:
        return signs(outputs)


def _unit_variance_scale(view: View) -> Vector:
    """Return the factor, the same for every column, that gives a view a mean variance of 1."""
    squares = sum(np.square(view[block] - view.mean).sum() for block in view.blocks)
    deviation = np.sqrt(squares / (view.size * view.width))
    return np.full(view.width, 1 / (deviation or 1))


def _in_memory(view: View) -> Array:
    """Return all the view's rows in single precision."""
    rows = np.empty(view.shape, np.float32)
    for block in view.blocks:
        rows[block] = view[block]
    return rows
