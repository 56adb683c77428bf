"""An alignment's score tracks: LOGOS and ARCS (Song et al. 2006), AL2CO, Jensen-Shannon, motif and rate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

import numpy as np

from domsieve import defaults
from domsieve.conservation.motif import compute_motif_score, drop_fragments, find_core_columns
from domsieve.conservation.peaks import Peak, find_peaks
from domsieve.conservation.rates import Rates, estimate_rates
from domsieve.core.alignment import LETTERS, Alignment, iter_column_blocks
from domsieve.errors import InputError, validate_choice
from domsieve.sequence.profiles import ColumnProfile, compute_entropy
from domsieve.util.arrays import compute_window_means
from domsieve.util.neural import WindowCNN
from domsieve.util.parallel import map_in_threads
from domsieve.util.typing import Float64Array, UInt8Array

_MIN_RADIX_SORT_DEPTH = 256

WINDOWED_SCORES = ("arcs", "jsd")
"""The scores that depend on the neighbourhood."""

_DECIMALS = 6
_MAX_SUMMIT_SPARSITY = 25  # residues of the fullest column per residue of a summit


@dataclass(frozen=True)
class Scoring:
    """The validated parameters of a score track."""

    score: defaults.ColumnScore = defaults.COLUMN_SCORE
    neighbourhood: int = defaults.NEIGHBOURHOOD
    smooth: int = defaults.SMOOTH
    gaps: defaults.Gaps = defaults.GAPS

    def __post_init__(self) -> None:
        validate_choice("score", self.score, get_args(defaults.ColumnScore))
        validate_choice("gaps", self.gaps, get_args(defaults.Gaps))
        for parameter, size in (("neighbourhood", self.neighbourhood), ("smooth", self.smooth)):
            if size % 2 != 1 or not 1 <= size <= defaults.MAX_COLUMN_WINDOW:
                raise InputError(
                    f"`{parameter}` must be an odd number from 1 to {defaults.MAX_COLUMN_WINDOW}; got {size}."
                )


@dataclass(eq=False)
class Tracks:
    """Computes the score tracks of one alignment, caching the intermediate results that they share."""

    alignment: Alignment
    gaps: defaults.Gaps = defaults.GAPS
    _supports: list[Float64Array] = field(default_factory=list)

    @cached_property
    def logos(self) -> Float64Array:
        return compute_logos(self.alignment) * (self.alignment.occupancy if self.gaps == "discount" else 1)

    @cached_property
    def weighted_profile(self) -> ColumnProfile:
        return ColumnProfile.from_alignment(self.alignment, weighted=True)

    @cached_property
    def unweighted_profile(self) -> ColumnProfile:
        return ColumnProfile.from_alignment(self.alignment, weighted=False)

    @cached_property
    def rates(self) -> Rates:
        return estimate_rates(self.alignment)

    @cached_property
    def complete_rows(self) -> Alignment:
        """The input of the `motif` score."""
        return drop_fragments(self.alignment)

    def compute_motif_score(self, networks: Sequence[WindowCNN] = ()) -> Float64Array:
        """Return the unsmoothed `motif` track, from the shipped networks unless `networks` is given."""
        is_unfiltered = self.complete_rows is self.alignment
        profile = (
            self.weighted_profile if is_unfiltered else ColumnProfile.from_alignment(self.complete_rows, weighted=True)
        )
        return compute_motif_score(self.complete_rows, profile, networks)

    def compute_arcs(self, neighbourhood: int) -> Float64Array:
        """Return the unsmoothed ARCS track."""
        radius = neighbourhood // 2
        for distance in range(len(self._supports) + 1, radius + 1):
            self._supports.append(compute_neighbour_support(self.alignment, self.logos, distance))
        return sum(self._supports[:radius], self.logos)

    def compute_score(self, scoring: Scoring) -> Float64Array:
        """Return the smoothed track that `scoring` selects."""
        return smooth_track(self._compute_raw_score(scoring.score, scoring.neighbourhood), scoring.smooth)

    def find_peaks(self, track: Float64Array, score: defaults.ColumnScore, max_count: int | None = None) -> list[Peak]:
        """Find the peaks of `track`. With gaps discounted, sparse columns cannot be summits.

        A nearly empty column depends fully on its neighbours, so ARCS can rate an insertion above the motif around it.
        """
        known = self.alignment.known
        eligible = known >= (max(2, known.max() / _MAX_SUMMIT_SPARSITY) if self.gaps == "discount" else 0)
        if score == "motif" and self.alignment.alphabet == "protein":
            eligible &= np.bincount(find_core_columns(self.complete_rows), minlength=len(track)) > 0
        return find_peaks(track, eligible, max_count)

    def _compute_raw_score(self, score: defaults.ColumnScore, neighbourhood: int) -> Float64Array:
        if score == "arcs":
            return self.compute_arcs(neighbourhood)
        if score == "logos":
            return self.logos
        if score == "motif":
            return self.compute_motif_score()
        profile = self.unweighted_profile if score.endswith("-unweighted") else self.weighted_profile
        if score == "rate":
            return self._discount_gaps(np.exp(-self.rates.mean), profile)
        if score == "jsd":
            return _blend_with_neighbours(self._discount_gaps(profile.divergence, profile), neighbourhood)
        if score.startswith("al2co-variance"):
            return self._discount_gaps(profile.deviation, profile)
        if score.startswith("al2co-pairs"):
            return self._discount_gaps(profile.sum_of_pairs, profile)
        return self._discount_gaps(profile.information, profile)

    def _discount_gaps(self, values: Float64Array, profile: ColumnProfile) -> Float64Array:
        return values * profile.occupancy * (self.alignment.known >= 2) if self.gaps == "discount" else values


def compute_column_entropy(alignment: Alignment) -> Float64Array:
    """Return each column's entropy in bits, counting the gap as a letter."""
    return compute_entropy(alignment.counts / alignment.depth)


def compute_logos(alignment: Alignment) -> Float64Array:
    """Return LOGOS, the paper's Definition 1. This is its Example 1:

    >>> compute_logos(Alignment.from_sequences(["MLQL", "MLQL", "WQQL", "W-LW"])).round(4).tolist()
    [1.0, 0.5, 1.1887, 1.1887]
    """
    letter_count = int(alignment.counts.any(axis=0).sum())
    return np.asarray((np.log2(min(letter_count, alignment.depth)) - compute_column_entropy(alignment)).clip(0))


def compute_dependencies(alignment: Alignment, distance: int) -> tuple[Float64Array, Float64Array]:
    """Return FD(i -> i + distance) and FD(i + distance -> i), where FD(i -> j) = 1 - H(j given i) / log2 n."""
    single, joint = compute_column_entropy(alignment), _compute_joint_entropy(alignment.codes, distance)
    max_entropy = np.log2(alignment.depth)
    return 1 - (joint - single[:-distance]) / max_entropy, 1 - (joint - single[distance:]) / max_entropy


def compute_neighbour_support(alignment: Alignment, logos: Float64Array, distance: int) -> Float64Array:
    """Return the terms FD(j -> i) * `logos`[j] of ARCS(i), summed over the two columns j at `distance` from i."""
    support = np.zeros(alignment.width)
    if distance < alignment.width:
        rightwards, leftwards = compute_dependencies(alignment, distance)
        support[distance:] += rightwards * logos[:-distance]
        support[:-distance] += leftwards * logos[distance:]
    return support


def smooth_track(values: Float64Array, window: int) -> Float64Array:
    """Return the rounded moving average, so that floating-point error never breaks a tie between columns."""
    return round_track(compute_window_means(values, np.ones(window)))


def round_track(values: Float64Array) -> Float64Array:
    return values.round(_DECIMALS) + 0.0  # adding zero turns -0 into 0


def _compute_joint_entropy(codes: UInt8Array, distance: int) -> Float64Array:
    """Return the joint entropy in bits of columns i and i + `distance`.

    Letter pairs are counted by sorting, which is linear in the depth. A table of all 729 pairs would cost 40 times
    as much at a depth of 20.
    """
    left, right, depth = codes[:-distance], codes[distance:], codes.shape[1]

    def compute_block_entropy(block: slice) -> Float64Array:
        pairs = left[block] * np.uint16(len(LETTERS)) + right[block]
        pairs.sort(axis=1, kind="stable" if depth >= _MIN_RADIX_SORT_DEPTH else "quicksort")
        is_run_start = np.ones(pairs.shape, bool)
        np.not_equal(pairs[:, 1:], pairs[:, :-1], out=is_run_start[:, 1:])
        starts = np.flatnonzero(is_run_start)
        frequencies = np.diff(starts, append=pairs.size) / depth
        return -np.bincount(starts // depth, frequencies * np.log2(frequencies)).astype(np.float64)

    return np.concatenate(list(map_in_threads(compute_block_entropy, iter_column_blocks(left))))


def _blend_with_neighbours(values: Float64Array, neighbourhood: int) -> Float64Array:
    """Average each value with the mean of the others in its window (Capra and Singh 2007)."""
    if neighbourhood == 1 or len(values) == 1:
        return values
    kernel = np.ones(neighbourhood)
    kernel[neighbourhood // 2] = 0
    return (values + compute_window_means(values, kernel)) / 2
