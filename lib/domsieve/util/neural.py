"""Neural-network layers along a sequence, for the motif score and the linker predictor."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from domsieve.util.typing import Float32Array

GAIN = 3


@dataclass(frozen=True)
class GaussianWindows:
    """Gaussian pooling windows over the neighbours of a sequence position."""

    sigmas: tuple[float, ...]
    centres: tuple[float, ...]
    """The offset of each window's centre from the position, in rows."""

    def __len__(self) -> int:
        return len(self.sigmas)

    @cached_property
    def reach(self) -> int:
        """The maximum distance, in rows, that any window covers."""
        return int(max(np.abs(self.centres) + 3 * np.array(self.sigmas)) + 0.5)

    @cached_property
    def mirrored(self) -> "GaussianWindows":
        return GaussianWindows(self.sigmas, tuple(-centre for centre in self.centres))

    def compute_means(self, values: Float32Array, only: slice = slice(None)) -> Float32Array:
        """Pool `values`, of shape (rows, units), into shape (rows, windows * units), for the windows in `only`.

        Multiplying by a band matrix is much faster than one convolution for each unit.
        """
        bands, reach, (row_count, unit_count) = self._bands[only], self.reach, values.shape
        padded = np.zeros((row_count + 2 * reach + -row_count % reach, unit_count), np.float32)
        padded[reach : reach + row_count] = values
        blocks = sliding_window_view(padded, 3 * reach, axis=0)[::reach].transpose(0, 2, 1)
        means = np.empty((len(blocks), reach, len(bands), unit_count), np.float32)
        np.matmul(bands, blocks[:, None], out=means.transpose(0, 2, 1, 3))
        return means.reshape(len(blocks) * reach, -1)[:row_count]

    @cached_property
    def _bands(self) -> Float32Array:
        """Shape (windows, reach, 3 * reach): the weights from one block of rows to itself and its two neighbours."""
        offsets = np.arange(3 * self.reach) - self.reach - np.arange(self.reach)[:, None]
        bands = []
        for sigma, centre in zip(self.sigmas, self.centres, strict=True):
            densities = np.exp(-0.5 * ((offsets - centre) / sigma) ** 2) * (abs(offsets - centre) <= 3 * sigma + 0.5)
            bands.append(np.asarray(densities / densities.sum(axis=1, keepdims=True), np.float32))
        return np.stack(bands)


class Activations(NamedTuple):
    """The output of each layer, which back-propagation needs."""

    detected: Float32Array
    surroundings: Float32Array
    combined: Float32Array
    logits: Float32Array


class WindowCNN(NamedTuple):
    """A pointwise ReLU layer, Gaussian pooling, a second ReLU layer, and a linear output of log-odds."""

    detect: Float32Array
    detect_bias: Float32Array
    combine: Float32Array
    combine_bias: Float32Array
    output: Float32Array

    @classmethod
    def from_lists(cls, weights_by_name: Mapping[str, Any]) -> Self:
        return cls(*(np.array(weights_by_name[name], np.float32) for name in cls._fields))

    def to_lists(self) -> dict[str, Any]:
        return {name: weights.astype(float).round(4).tolist() for name, weights in self._asdict().items()}

    def run(
        self, features: Float32Array, windows: GaussianWindows, is_filled: NDArray[np.bool_] | None = None
    ) -> Activations:
        """Run the forward pass. Batched sequences need `windows.reach` rows between them that are not `is_filled`."""
        detected = _apply_relu_layer(features, self.detect, self.detect_bias)
        if is_filled is not None:
            detected *= is_filled[:, None]
        surroundings = windows.compute_means(detected)
        combined = _apply_relu_layer(surroundings, self.combine, self.combine_bias)
        return Activations(detected, surroundings, combined, GAIN * (combined @ self.output))


def _apply_relu_layer(inputs: Float32Array, weights: Float32Array, bias: Float32Array) -> Float32Array:
    sums: Float32Array = inputs @ weights
    sums += bias
    np.maximum(sums, 0, out=sums)
    return sums


def compute_logistic(log_odds: NDArray[Any]) -> NDArray[Any]:
    """Convert natural log-odds to probabilities of the same dtype, without overflow or SciPy's import time.

    >>> compute_logistic(np.array([-1000, 0, np.log(3), 1000])).round(6).tolist()
    [0.0, 0.5, 0.75, 1.0]
    """
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))
