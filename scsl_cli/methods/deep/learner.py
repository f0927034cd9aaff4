"""Networks in training, and the loop that trains them. PyTorch is imported on use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import isfinite
from typing import TYPE_CHECKING, Protocol

import numpy as np

from scsl_cli.common.arrays import Indices, row_blocks
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import track
from scsl_cli.common.memory import require_memory
from scsl_cli.methods.deep.network import Activation, Network
from scsl_cli.methods.deep.pairs import Batch, Pairs

if TYPE_CHECKING:
    from torch import Generator, Tensor, nn, optim

BYTES_PER_WEIGHT = 24  # in float32: itself, its gradient, Adam's two moments and two frozen copies


class Schedule(Protocol):
    """The parameters of a deep method that say how to train, whatever the loss."""

    noise: float
    learning_rate: float
    batch_size: int
    patience: int
    device: str
    seed: int


@dataclass(frozen=True)
class TrainedNetworks:
    """The networks of one epoch, the losses up to it, and the score of every epoch tried."""

    networks: list[Network]
    losses: list[float]
    scores: list[float]

    @classmethod
    def side_by_side(cls, parts: Sequence[TrainedNetworks]) -> TrainedNetworks:
        """Join networks that were trained apart, with the means of their curves."""
        networks = [network for part in parts for network in part.networks]
        losses, scores = [part.losses for part in parts], [part.scores for part in parts]
        return cls(networks, _mean_curve(losses), _mean_curve(scores))


class Learner:
    """The networks of one fit, with their loss.

    A subclass builds `encoders`, one for each view, and gives `loss` or `losses`. Every PyTorch
    module or parameter among its attributes is trained. Each learner has its own random numbers, so
    fits can share a process.

    Attributes:
        warm_up: The epochs before the loss takes its full form. Training never stops within them.
    """

    encoders: nn.ModuleList
    adam_moments = (0.9, 0.999)
    warm_up = 0

    def __init__(self, schedule: Schedule, pairs: Pairs) -> None:
        import torch

        self.schedule, self.pairs = schedule, pairs
        try:
            self.device = torch.device(schedule.device)
            torch.ones(1, device=self.device).item()
        except Exception as error:  # each kind of device fails in its own way
            cause = str(error).partition("\n")[0].rstrip(".")
            message = f"device {schedule.device} cannot be used: {cause}. Set device to cpu."
            raise InputError(message) from error
        self.generator = torch.Generator(self.device).manual_seed(schedule.seed)

    def loss(self, batch: Batch) -> Tensor:
        """Return the loss of one batch."""
        raise NotImplementedError

    def losses(self, batches: list[Batch], epoch: int) -> Iterator[Tensor]:
        """Yield the losses of one epoch, counted from 0. The loop takes a step after each."""
        return map(self.loss, batches)

    def networks(self) -> list[Network]:
        """Return the model, as it would be if training ended here."""
        return [encoder.frozen() for encoder in self.encoders]

    def train(
        self, title: str, epochs: int, score: Callable[[list[Network]], float] | None = None
    ) -> TrainedNetworks:
        """Run every epoch or, given a score, stop early when it no longer rises.

        With a score, the result is that of its best epoch. `title` names the progress bar.
        """
        schedule, optimiser = self.schedule, self._optimiser()
        random = np.random.default_rng(schedule.seed)
        losses: list[float] = []
        scores: list[float] = []
        best_networks: list[Network] = []
        best_epoch = 0
        for epoch in track(range(epochs), title, epochs):
            batches = self.pairs.draw_batches(schedule.batch_size, random)
            losses.append(_descend(self.losses(batches, epoch), optimiser))
            if score is None:
                continue
            networks = self.networks()
            scores.append(score(networks))
            if epoch <= self.warm_up or scores[epoch] > scores[best_epoch]:
                best_networks, best_epoch = networks, epoch
            if epoch - best_epoch >= schedule.patience:
                break
        if score is None:
            return TrainedNetworks(self.networks(), losses, scores)
        return TrainedNetworks(best_networks, losses[: best_epoch + 1], scores)

    def new_encoders(
        self, widths: Sequence[int], activation: Activation, shortcut: bool = False
    ) -> nn.ModuleList:
        """Build a network for each view, whose layers after the input have these widths."""
        layouts = [(width, *widths) for width in self.pairs.widths]
        return new_networks(layouts, activation, self.generator, shortcut)

    def inputs(self, view: int, rows: Indices) -> Tensor:
        """Return these rows of a view on the device, without noise."""
        import torch

        return torch.from_numpy(self.pairs.views[view][rows]).to(self.device)

    def labels(self, rows: Indices) -> Tensor:
        """Return the 0/1 labels of these rows on the device."""
        import torch

        assert self.pairs.labels is not None
        return torch.from_numpy(self.pairs.labels[rows].astype(np.float32)).to(self.device)

    def outputs(self, view: int, rows: Indices) -> Tensor:
        """Return the outputs of a view's encoder for these rows, with noise on its inputs."""
        inputs, noise = self.inputs(view, rows), self.schedule.noise
        if noise:
            inputs += inputs.new_empty(inputs.shape).normal_(0, noise, generator=self.generator)
        return self.encoders[view](inputs)

    def batch_outputs(self, batch: Batch) -> tuple[Tensor, ...]:
        """Return the outputs of every view's encoder for a batch."""
        return tuple(self.outputs(view, batch.rows) for view in range(len(self.encoders)))

    def clean_outputs(self, view: int, rows: Indices) -> Tensor:
        """Return a view's outputs for any number of rows, without noise or gradient."""
        import torch

        encoder, blocks = self.encoders[view], row_blocks(len(rows), self.pairs.widths[view])
        with torch.no_grad():
            return torch.cat([encoder(self.inputs(view, rows[block])) for block in blocks])

    def blended_directions(self, rows: Indices, balance: float) -> Tensor:
        """Return vectors whose inner products say how alike these rows are, from 0 to 1.

        That is `balance` times the first view's cosine, plus the rest times the second's. A view
        without negative values is taken as it was before centring. Any other has cosines from -1 to
        1, and gives the mean of 1 and its cosine after centring.
        """
        import torch

        weights = enumerate((balance, 1 - balance))
        return torch.hstack([share**0.5 * self._directions(view, rows) for view, share in weights])

    def _directions(self, view: int, rows: Indices) -> Tensor:
        from torch.nn.functional import normalize, pad

        inputs = self.inputs(view, rows)
        if self._is_signed[view]:
            return pad(normalize(inputs), (0, 1), value=1) / 2**0.5
        return normalize(inputs - inputs.new_tensor(self.pairs.origins[view]))

    @cached_property
    def _is_signed(self) -> list[bool]:
        views = zip(self.pairs.views, self.pairs.origins, strict=True)
        return [bool((rows.min(axis=0) < origin).any()) for rows, origin in views]

    def _optimiser(self) -> optim.Optimizer:
        from torch import nn, optim

        modules = nn.ModuleList(part for part in vars(self).values() if isinstance(part, nn.Module))
        loose = [part for part in vars(self).values() if isinstance(part, nn.Parameter)]
        rate = self.schedule.learning_rate
        return optim.Adam([*modules.parameters(), *loose], rate, self.adam_moments, fused=True)


def new_networks(
    layouts: Sequence[Sequence[int]],
    activation: Activation,
    generator: Generator,
    shortcut: bool = False,
) -> nn.ModuleList:
    """Build a trainable network for each list of layer widths."""
    from torch import nn

    from scsl_cli.methods.deep.layers import Perceptron

    weights = sum(inputs * outputs for widths in layouts for inputs, outputs in pairwise(widths))
    remedy = "Lower hidden, or preprocess with pca."
    require_memory(f"training {weights:,} weights", BYTES_PER_WEIGHT * weights, remedy)
    return nn.ModuleList(Perceptron(widths, activation, generator, shortcut) for widths in layouts)


def orthonormal(rows: int, columns: int, generator: Generator) -> Tensor:
    """Return a random matrix with orthonormal rows or, if those outnumber them, columns."""
    import torch

    start = torch.empty(rows, columns, device=generator.device, dtype=torch.float32)
    return torch.nn.init.orthogonal_(start, generator=generator)


def share_a_label(first: Tensor, second: Tensor) -> Tensor:
    """Return whether each row of `first` shares a label with each row of `second`."""
    return first @ second.T > 0


def cosines(first: Tensor, second: Tensor) -> Tensor:
    """Return the cosine of each row of `first` with each row of `second`."""
    from torch.nn.functional import normalize

    return normalize(first, dim=1) @ normalize(second, dim=1).T


def _mean_curve(curves: Sequence[list[float]]) -> list[float]:
    """Return the mean at each step. A curve that has ended stays at its last value."""
    steps = max(map(len, curves))
    extended = [curve + curve[-1:] * (steps - len(curve)) for curve in curves if curve]
    return np.mean(extended, axis=0).tolist() if extended else []


def _descend(losses: Iterator[Tensor], optimiser: optim.Optimizer) -> float:
    """Take a step on each loss, and return their mean."""
    import torch

    values = []
    with torch.enable_grad():
        for loss in losses:
            values.append(loss.item())
            if not isfinite(values[-1]):
                raise InputError(f"the loss became {values[-1]} in training. Lower learning_rate.")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return float(np.mean(values))
