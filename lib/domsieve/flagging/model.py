"""Gradient-boosted decision trees that tell real hits from decoys. `scripts/training/confidence.py` fits them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from domsieve.flagging.features import Features
from domsieve.util.typing import Float64Array

WEIGHTS_FILE = "confidence_weights.json"
MAX_LEAF_COUNT = 16

_BATCH_ROWS = 512  # the leaf masks of a batch fit in the processor's cache
_DECIMALS = 4
_MAX_FITTED_STRENGTH = 8  # candidates are rare above it, where trees would predict a constant


@dataclass(frozen=True, eq=False)
class TreeEnsemble:
    """An additive ensemble, evaluated with a bit mask of reachable leaves for each feature value and tree.

    Reference: Lucchese C et al. (2015) QuickScorer. Proc SIGIR, 73-82.
    """

    features: list[str]
    thresholds: list[Float64Array]
    """For each feature, the sorted thresholds that divide its values into bins."""
    masks: list[NDArray[np.uint16]]
    """For each feature, the leaves that each bin can reach; shape (bin_count, tree_count)."""
    leaf_values: NDArray[np.float32]
    """Shape (tree_count, MAX_LEAF_COUNT)."""

    @classmethod
    def from_trees(cls, features: list[str], trees: Sequence[Any]) -> Self:
        """A tree is a leaf value, or `[feature_index, threshold, left, right]`. Values <= `threshold` go left.

        >>> ensemble = TreeEnsemble.from_trees(["x"], [0.5, [0, 2.0, -1.0, 1.0]])
        >>> ensemble.predict({"x": np.array([2, 3])}).tolist()
        [-0.5, 1.5]
        """
        leaves: list[list[float]] = [[] for _ in trees]
        splits: list[list[tuple[float, int, int, int]]] = [[] for _ in features]

        def add_node(node: Any, tree_index: int) -> int:
            """Record the subtree, and return the mask of its leaves."""
            if not isinstance(node, list):
                leaves[tree_index].append(node)
                return 1 << len(leaves[tree_index]) - 1
            left, right = add_node(node[2], tree_index), add_node(node[3], tree_index)
            splits[node[0]].append((node[1], tree_index, left, right))
            return left | right

        all_leaves = np.array([add_node(tree, index) for index, tree in enumerate(trees)], np.uint16)
        thresholds = [np.unique([split[0] for split in feature_splits]) for feature_splits in splits]
        masks = [np.tile(all_leaves, (len(values) + 1, 1)) for values in thresholds]
        for feature_splits, values, mask in zip(splits, thresholds, masks, strict=True):
            for threshold, tree_index, left, right in feature_splits:
                first_right_bin = values.searchsorted(threshold) + 1
                mask[:first_right_bin, tree_index] &= ~np.uint16(right)
                mask[first_right_bin:, tree_index] &= ~np.uint16(left)
        leaf_values = np.array([values + [0] * (MAX_LEAF_COUNT - len(values)) for values in leaves], np.float32)
        return cls(features, thresholds, masks, leaf_values)

    def predict(self, table: Mapping[str, NDArray[Any]]) -> Float64Array:
        """Return the sum of the leaf values for each row of the columns in `table`."""
        bins = [values.searchsorted(table[name]) for name, values in zip(self.features, self.thresholds, strict=True)]
        sums = np.empty(len(bins[0]))
        offsets = np.arange(len(self.leaf_values)) * MAX_LEAF_COUNT
        for first in range(0, len(sums), _BATCH_ROWS):
            rows = slice(first, first + _BATCH_ROWS)
            leaf_bits = self.masks[0].take(bins[0][rows], axis=0)
            for mask, feature_bins in zip(self.masks[1:], bins[1:], strict=True):
                leaf_bits &= mask.take(feature_bins[rows], axis=0)
            sums[rows] = self.leaf_values.take(offsets + np.bitwise_count(leaf_bits - 1)).sum(axis=1)
        return sums


class ConfidenceModel:
    """Ensembles for inputs with more or fewer columns. A hit is scored by the first whose features it has."""

    def __init__(self, weights: Mapping[str, Mapping[str, Any]]) -> None:
        self.weights = weights
        self._get_ensemble = cache(lambda name: TreeEnsemble.from_trees(**weights[name]))

    def predict(self, features: Features) -> Float64Array:
        """Return the probability that each hit is not a false positive, rounded as the tables print it.

        An ensemble gives the log ratio of real hits to decoys with these features. False positives are as frequent as
        decoys, so the reciprocal of that ratio is the local false discovery rate.
        """
        log_ratios = np.maximum(features["strength"] - _MAX_FITTED_STRENGTH, 0, dtype=np.float64)
        is_unknown = {name: np.isnan(values) for name, values in features.items()}
        is_pending = np.ones(len(log_ratios), bool)
        for name, entry in self.weights.items():
            rows = np.flatnonzero(is_pending & ~np.any([is_unknown[feature] for feature in entry["features"]], axis=0))
            if len(rows):
                columns = {feature: features[feature][rows] for feature in entry["features"]}
                log_ratios[rows] += self._get_ensemble(name).predict(columns)
                is_pending[rows] = False
        return np.asarray((1 - np.exp(-np.maximum(log_ratios, 0))).round(_DECIMALS))


@cache
def load_model() -> ConfidenceModel:
    """Load the model that ships with the package."""
    return ConfidenceModel(json.loads(files(__package__).joinpath(WEIGHTS_FILE).read_text()))
