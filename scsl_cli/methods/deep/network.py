"""A trained network, as plain arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from scsl_cli.common.arrays import Array

Activation = Literal["relu", "sigmoid", "tanh"]

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda values: np.maximum(values, 0),
    "sigmoid": expit,
    "tanh": np.tanh,
}


@dataclass(frozen=True, eq=False)
class Network:
    """Fully connected layers, with the activation between them and none after the last.

    Attributes:
        weights: Inputs × outputs, for each layer.
        shortcut: A linear map from the input, added to the output.
    """

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    activation: Activation
    shortcut: Array | None = None

    def __call__(self, rows: Array) -> Array:
        values = rows @ self.weights[0] + self.biases[0]
        for weight, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            values = _ACTIVATIONS[self.activation](values) @ weight + bias
        return values if self.shortcut is None else values + rows @ self.shortcut

    def projected(self, mean: Array, projection: Array) -> "Network":
        """Return the network whose output is this one's, less `mean`, times `projection`."""
        return replace(
            self,
            weights=(*self.weights[:-1], self.weights[-1] @ projection),
            biases=(*self.biases[:-1], (self.biases[-1] - mean) @ projection),
            shortcut=None if self.shortcut is None else self.shortcut @ projection,
        )

    def to_arrays(self, prefix: str) -> dict[str, Array]:
        """Return the arrays of a model file, whose names start with `prefix`."""
        arrays = {f"{prefix}.activation": np.array(self.activation)}
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays[f"{prefix}.weight{layer}"] = weight
            arrays[f"{prefix}.bias{layer}"] = bias
        if self.shortcut is not None:
            arrays[f"{prefix}.shortcut"] = self.shortcut
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str) -> "Network":
        """Rebuild the network that `to_arrays` stored under `prefix`."""
        layers = range(sum(name.startswith(f"{prefix}.weight") for name in arrays))
        return cls(
            tuple(arrays[f"{prefix}.weight{layer}"] for layer in layers),
            tuple(arrays[f"{prefix}.bias{layer}"] for layer in layers),
            arrays[f"{prefix}.activation"].item(),
            arrays.get(f"{prefix}.shortcut"),
        )
