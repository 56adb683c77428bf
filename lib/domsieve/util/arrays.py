"""Array routines that NumPy lacks or runs slowly: runs of sorted keys, ranges and sliding windows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def find_run_starts(keys: NDArray[Any]) -> NDArray[np.intp]:
    """Return the index at which each run of equal `keys` begins."""
    is_start = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def compute_run_indices(starts: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """Return the run index of each of `count` keys, from the `starts` of the runs."""
    indices = np.zeros(count, np.intp)
    indices[starts[1:]] = 1
    return np.cumsum(indices, out=indices)


def reduce_runs(
    reduction: np.ufunc, values: NDArray[Any], run_indices: NDArray[np.intp], starts: NDArray[np.intp]
) -> NDArray[Any]:
    """Reduce each run with `np.minimum` or `np.maximum`. `reduceat` is slow on runs of one or two elements."""
    reduced = values.take(starts)
    reduction.at(reduced, run_indices, values)
    return reduced


def argsort_stable(keys: NDArray[np.integer]) -> NDArray[np.intp]:
    """Argsort non-negative `keys` stably. Packing each index into its key is several times faster than `np.argsort`."""
    index_bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + index_bits > 64:
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.uint64)
    packed <<= np.uint64(index_bits)
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    packed &= np.uint64((1 << index_bits) - 1)
    return packed.view(np.intp)


def find_unique(keys: NDArray[Any]) -> NDArray[Any]:
    """Return the sorted distinct `keys`. On large arrays, sorting is many times faster than `np.unique`'s hashing."""
    sorted_keys = np.sort(keys)
    return sorted_keys.take(find_run_starts(sorted_keys))


def is_in_sorted(values: NDArray[Any], sorted_values: NDArray[Any]) -> NDArray[np.bool_]:
    """Test membership by binary search; `sorted_values` must be ascending.

    >>> is_in_sorted(np.array([7, 1, 9]), np.array([3, 7])).tolist()
    [True, False, False]
    """
    return np.asarray(np.searchsorted(sorted_values, values) < np.searchsorted(sorted_values, values, "right"))


def concatenate_ranges(starts: NDArray[np.integer], counts: NDArray[np.integer]) -> NDArray[np.intp]:
    """Concatenate `range(start, start + count)` for all `starts` and `counts`.

    >>> concatenate_ranges(np.array([5, 0]), np.array([2, 3]))
    array([5, 6, 0, 1, 2])
    """
    positions: NDArray[np.intp] = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return positions


def compute_window_sums(values: NDArray[np.float64], kernel: NDArray[np.float64]) -> NDArray[np.float64]:
    """Convolve `values` with a centred `kernel`, padding with zeros. The kernel may be longer than `values`."""
    radius = len(kernel) // 2
    return np.convolve(values, kernel)[radius : radius + len(values)]


def compute_window_means(values: NDArray[np.float64], kernel: NDArray[np.float64]) -> NDArray[np.float64]:
    """Compute `kernel`-weighted means, renormalised where the window extends past an end.

    >>> compute_window_means(np.array([3.0, 0, 0, 6]), np.ones(3)).tolist()
    [1.5, 1.0, 2.0, 3.0]
    """
    return np.asarray(compute_window_sums(values, kernel) / compute_window_sums(np.ones(len(values)), kernel))


def make_gaussian_kernel(sigma: float) -> NDArray[np.float64]:
    """Return a normalised Gaussian kernel, truncated at three standard deviations."""
    radius = int(3 * sigma + 0.5)
    density = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(density / density.sum())
