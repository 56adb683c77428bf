"""Initialise a `WindowCNN`, compute its gradient, and train it with AdamW."""

from collections.abc import Callable, Sequence

import numpy as np

from domsieve.util.neural import GAIN, Activations, GaussianWindows, WindowCNN
from domsieve.util.typing import Float32Array

MAX_LEARNING_RATE = 0.01
WEIGHT_DECAY = 1.0


def initialise_network(
    feature_count: int, unit_count: int, windows: GaussianWindows, rng: np.random.Generator
) -> WindowCNN:
    """Return a network with weights drawn uniformly from +/- 1 / sqrt(fan-in)."""

    def draw_weights(fan_in: int, *shape: int) -> Float32Array:
        return np.asarray(rng.uniform(-1, 1, shape) / np.sqrt(fan_in), np.float32)

    context_size = len(windows) * unit_count
    detect, combine = (
        draw_weights(feature_count, feature_count, unit_count),
        draw_weights(context_size, context_size, unit_count),
    )
    return WindowCNN(
        detect,
        draw_weights(feature_count, unit_count),
        combine,
        draw_weights(context_size, unit_count),
        draw_weights(unit_count, unit_count),
    )


def compute_mean_gradient(
    model: WindowCNN,
    features: Float32Array,
    windows: GaussianWindows,
    layers: Activations,
    logit_gradient: Float32Array,
    example_count: int,
) -> WindowCNN:
    """Backpropagate `logit_gradient` through `model`, and divide by `example_count`."""
    output_gradient = logit_gradient * np.float32(GAIN / example_count)
    combined_gradient = np.outer(output_gradient, model.output) * (layers.combined > 0)
    window_gradients = np.hsplit(combined_gradient @ model.combine.T, len(windows))
    unpooled_gradients = [
        windows.mirrored.compute_means(gradient, slice(window, window + 1))
        for window, gradient in enumerate(window_gradients)
    ]
    detected_gradient = np.sum(unpooled_gradients, axis=0)
    detected_gradient *= layers.detected > 0
    return WindowCNN(
        features.T @ detected_gradient,
        detected_gradient.sum(axis=0),
        layers.surroundings.T @ combined_gradient,
        combined_gradient.sum(axis=0),
        layers.combined.T @ output_gradient,
    )


def optimise[Batch](model: WindowCNN, batches: Sequence[Batch], compute_gradient: Callable[[Batch], WindowCNN]) -> None:
    """Run AdamW in place. The learning rate warms up for 20% of the steps, and then decays to zero."""
    first_moments, second_moments = ([np.zeros_like(weights) for weights in model] for _ in range(2))
    for step, batch in enumerate(batches, start=1):
        learning_rate = (
            MAX_LEARNING_RATE * float(np.sin(np.interp(step / len(batches), [0, 0.2, 1], [0.2, np.pi / 2, np.pi]))) ** 2
        )
        for weights, gradient, first_moment, second_moment in zip(
            model, compute_gradient(batch), first_moments, second_moments, strict=True
        ):
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.001 * (gradient**2 - second_moment)
            direction = first_moment / (1 - 0.9**step) / (np.sqrt(second_moment / (1 - 0.999**step)) + 1e-8)
            weights -= learning_rate * (direction + WEIGHT_DECAY * weights)
