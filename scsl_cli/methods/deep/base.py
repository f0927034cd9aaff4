"""What the deep methods share: their schedule, their inputs and their saved form."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from scsl_cli.common.arrays import Array, Indices, Labels
from scsl_cli.common.errors import InputError, about, needs_extra
from scsl_cli.common.memory import require_memory
from scsl_cli.common.settings import Count, NonNegative, Positive, Seed
from scsl_cli.methods.array_method import ArrayMethod
from scsl_cli.methods.base import Diagnostics, Role
from scsl_cli.methods.deep.network import Network
from scsl_cli.methods.deep.pairs import Pairs, retrieval_score
from scsl_cli.methods.parameters import estimator, parameter, seed_parameter
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View

if TYPE_CHECKING:
    from scsl_cli.methods.deep.learners.learner import Learner

FEWEST_HELD_OUT = 10
MOST_HELD_OUT = 1000
MOST_DRAWS = 3  # of one row for each held-out item; more draws give a steadier score
BYTES_PER_WEIGHT = 48  # float32: itself, its gradient, two moments and copies; twice for decoders
BYTES_PER_BATCH_PAIR = 64  # a loss and its gradient keep several batch × batch matrices

Width = Annotated[int, Field(ge=1, le=65_536)]
Widths = Annotated[
    tuple[Width, ...],
    Field(max_length=16),
    BeforeValidator(lambda given: (given,) if isinstance(given, int) else given),
]
Epochs = Annotated[int, Field(ge=1, le=100_000)]
BatchSize = Annotated[int, Field(ge=2)]


def hidden_parameter(*widths: int) -> Any:
    return parameter(widths, "widths of the hidden layers", sweep=((128,), (512,), (2048,)))


def dim_parameter(default: int, grid: tuple[int, ...] = ()) -> Any:
    return parameter(default, "dimensions of the shared space", grid, sweep=(10, 40, 256))


def noise_parameter(default: float, grid: tuple[float, ...] = (0.3, 1.0, 2.0)) -> Any:
    return parameter(default, "deviation of the noise on the scaled inputs in training", grid)


def rate_parameter(default: float) -> Any:
    return parameter(default, "Adam's learning rate", sweep=(1e-4, 3e-4, 1e-3, 3e-3, 1e-2))


def batch_parameter(default: int) -> Any:
    return parameter(default, "most items in a batch", sweep=(32, 128, 512))


def epochs_parameter(default: int) -> Any:
    return parameter(default, "most passes over the items", sweep=(5, 20, 50, 200))


@estimator
class DeepMethod(ArrayMethod):
    """One network for each of two views, trained together.

    Attributes:
        networks_: The trained network of each view.
        epochs_: How many epochs they were trained for.
        history_: The mean loss in each of those epochs.
        held_out_scores_: The held-out MAP after each epoch of the run that chose `epochs_`.
    """

    hidden: Widths = hidden_parameter(512)
    noise: NonNegative = noise_parameter(1.0)
    learning_rate: Positive = rate_parameter(1e-3)
    batch_size: BatchSize = batch_parameter(100)
    epochs: Epochs = epochs_parameter(60)
    held_out: Annotated[float, Field(ge=0, le=0.5)] = parameter(
        0.1, "share of the items that choose the epoch; 0 runs every epoch", sweep=(0, 0.1, 0.2)
    )
    patience: Count = parameter(
        15, "epochs without a better held-out score that end the search", sweep=(5, 15, 40)
    )
    refit: bool = parameter(
        True, "train again on all items, for the chosen epochs", sweep=(False, True)
    )
    device: str = parameter("cpu", "where PyTorch trains, such as cuda or cuda:1")
    seed: Seed = seed_parameter("the weights, batches, noise and held-out items")

    @abstractmethod
    def learner(self, pairs: Pairs) -> "Learner":
        """New networks for these pairs, with their loss."""

    @property
    @abstractmethod
    def output_width(self) -> int:
        """The columns of an embedding."""

    def finished(self, outputs: Array) -> Array:
        """The embeddings, from a network's outputs."""
        return outputs

    def network_input(self, view: View) -> View:
        """Centred, and scaled by one factor so that the mean variance of the features is 1."""
        squares = sum(np.square(view[block] - view.mean).sum() for block in view.blocks)
        deviation = np.sqrt(squares / (view.size * view.width))
        return view.project(np.full(view.width, 1 / (deviation or 1)))

    def learn(self, data: TrainingSet) -> list[View]:
        with needs_extra("deep", self.name):
            import torch  # noqa: F401 - before any work is done
        inputs = [self.network_input(view) for view in data.views]
        self._require_room([view.width for view in inputs], data.size)
        return super().learn(TrainingSet(inputs, data.label_view, data.groups))

    def fit_arrays(self, views: dict[str, Array], labels: Labels | None, groups: Indices) -> None:
        from scsl_cli.methods.deep.learners.loop import train

        pairs = Pairs.of(list(views.values()), labels if self.supervised else None, groups)
        if pairs.item_count < 2:
            raise InputError(f"{self.name} needs at least two training items.")
        with about(self.name):
            if held_out := self._held_out_count(pairs.item_count):
                random = np.random.default_rng(self.seed)
                kept, held = pairs.split(held_out, random)
                draws = [held.draw(random) for _ in range(min(held.counts.max(), MOST_DRAWS))]
                run = train(self, kept, self.epochs, partial(self._score, held, draws))
                self._note_if_still_rising(run.scores)
                if self.refit:
                    run = replace(train(self, pairs, len(run.losses)), scores=run.scores)
            else:
                run = train(self, pairs, self.epochs)
        self.networks_ = run.networks
        self.history_ = np.array(run.losses)
        self.held_out_scores_ = np.array(run.scores)
        self.effective_params_["epochs"] = self.epochs_

    def embed_array(self, view: str, rows: Array, role: Role) -> Array:
        network = self.networks_[self.view_names_.index(view)]
        # In double precision, a row's embedding does not depend on the rows around it.
        return self.finished(network(rows.astype(np.float64)))

    @property
    def number_type(self) -> type:
        return np.float32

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
        self.networks_ = [Network.from_arrays(state, f"view{view}") for view in range(2)]

    def _held_out_count(self, items: int) -> int:
        count = min(round(self.held_out * items), MOST_HELD_OUT)
        if count >= FEWEST_HELD_OUT:
            return count
        if self.held_out:
            self.notes_.append(
                f"held_out gives {count} of {items} items, too few to choose the epoch, "
                f"so all {self.epochs} epochs are run"
            )
        return 0

    def _score(self, held: Pairs, draws: list[Indices], networks: list[Network]) -> float:
        scores = []
        for rows in draws:
            first = self.finished(networks[0](held.views[0][rows]))
            second = self.finished(networks[1](held.views[1][rows]))
            labels = None if held.labels is None else held.labels[rows]
            scores.append(retrieval_score(first, second, labels))
        return float(np.mean(scores))

    def _note_if_still_rising(self, scores: list[float]) -> None:
        if np.argmax(scores) == self.epochs - 1:
            self.notes_.append(
                f"the held-out score was best at the last epoch, {self.epochs}; more may help"
            )

    def _require_room(self, input_widths: list[int], rows: int) -> None:
        layers = [(width, *self.hidden, self.output_width) for width in input_widths]
        weights = sum(inputs * outputs for widths in layers for inputs, outputs in pairwise(widths))
        batch_pairs = min(self.batch_size, rows) ** 2
        copied_rows = rows * sum(input_widths) * np.dtype(self.number_type).itemsize
        require_memory(
            f"{self.name}, with {weights:,} weights and {rows:,} rows,",
            BYTES_PER_WEIGHT * weights + BYTES_PER_BATCH_PAIR * batch_pairs + copied_rows,
            "Lower hidden or batch_size, or preprocess with pca.",
        )
