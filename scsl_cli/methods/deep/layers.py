"""Trainable networks. Importing this module imports PyTorch, so the others do so only on use."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from scsl_cli.common.arrays import Array
from scsl_cli.methods.deep.network import Activation, Network


class Layer(nn.Module):
    """A linear layer, xW + b, which unlike nn.Linear leaves PyTorch's global generator alone."""

    def __init__(self, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        bound = inputs**-0.5
        start = torch.empty(inputs, outputs, device=generator.device, dtype=torch.float32)
        self.weight = nn.Parameter(start.uniform_(-bound, bound, generator=generator))
        self.bias = nn.Parameter(start.new_zeros(outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.bias, rows, self.weight)


class Perceptron(nn.Module):
    """The trainable form of a `Network`."""

    def __init__(
        self,
        widths: Sequence[int],
        activation: Activation,
        generator: torch.Generator,
        shortcut: bool = False,
    ) -> None:
        super().__init__()
        self.activation = activation
        self.layers = nn.ModuleList(Layer(*sizes, generator) for sizes in pairwise(widths))
        self.shortcut = Layer(widths[0], widths[-1], generator).weight if shortcut else None

    def forward(self, rows: Tensor) -> Tensor:
        first, *others = self.layers
        values = first(rows)
        for layer in others:
            values = layer(getattr(torch, self.activation)(values))
        return values if self.shortcut is None else values + rows @ self.shortcut

    def frozen(self) -> Network:
        """Return the network as it is now, in plain arrays."""
        return Network(
            tuple(as_array(layer.weight) for layer in self.layers),
            tuple(as_array(layer.bias) for layer in self.layers),
            self.activation,
            None if self.shortcut is None else as_array(self.shortcut),
        )


def as_array(tensor: Tensor) -> Array:
    """Return a copy in NumPy, which further training leaves alone."""
    return tensor.detach().cpu().numpy().copy()
