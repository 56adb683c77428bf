"""Find the peaks of a score track, and derive a PROSITE pattern for each."""

from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from domsieve.core.alignment import GAP, LETTERS, STANDARD_LETTERS, Alignment, compute_cell_indices, get_unknown_code
from domsieve.util.typing import BoolArray, Float64Array, IndexArray

_MIN_PROMINENCE = 0.05
"""As a fraction of the track's range."""
_MIN_SUMMIT_DISTANCE = 6

_MIN_HALF_WIDTH = 4
_MAX_HALF_WIDTH = 15

# The fraction of sequences that one pattern position may exclude, in the order tried.
_TOLERANCES = (0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35)
_INFORMATIVE_BITS = 12
_MIN_MATCHING_FRACTION = 0.9
_MAX_CLASS_AMINO_ACIDS = 6
_MAX_CLASS_BASES = 2


class Peak(NamedTuple):
    """Column indices, 0-based; `end` is inclusive."""

    summit: int
    start: int
    end: int


class PeakPattern(NamedTuple):
    pattern: str | None
    """None if no column of the peak is conserved enough to name its residues."""
    matching: int
    """The number of sequences that it matches at the peak's columns."""
    peak: Peak
    """The peak, trimmed to the columns at which the pattern starts and ends."""


class _CandidatePattern(NamedTuple):
    anchors: IndexArray
    """Offsets from the peak's start of the columns whose residues the pattern lists."""
    allowed: BoolArray
    """Shape (anchors, `LETTERS`)."""
    rows: IndexArray
    """The matching sequences."""
    bits: float


def find_peaks(track: Float64Array, eligible: BoolArray, max_count: int | None = None) -> list[Peak]:
    """Return the peaks in the `eligible` columns by descending height, then by column.

    The summits equal those of `scipy.signal.find_peaks`, except that the first and last columns can be summits.
    Importing that module takes longer than most jobs.

    >>> track = np.array([0, 1, 5, 1, 0, 0, 0, 0, 0, 2, 9.0])
    >>> [peak.summit for peak in find_peaks(track, np.ones(11, bool))]
    [10, 2]
    """
    columns = np.flatnonzero(eligible)
    heights = track[columns]
    if not len(heights):
        return []
    floor, median_height = heights.min(), np.median(heights)
    maxima = _find_local_maxima(heights)
    prominences = _compute_prominences(heights, maxima) if len(maxima) else np.empty(0)
    ranked = _suppress_close_maxima(columns[maxima], heights[maxima])
    ranked = ranked[prominences[ranked] >= _MIN_PROMINENCE * (heights.max() - floor)]
    sorted_maxima = np.sort(maxima[ranked])

    peaks = []
    for index, prominence in zip(
        maxima[ranked[:max_count]].tolist(), prominences[ranked[:max_count]].tolist(), strict=True
    ):
        # Half way to the median. Half the highest peak's prominence would extend it down to gap columns.
        rise = heights[index] - median_height
        level = heights[index] - (rise if rise > 0 else prominence) / 2
        rank = int(sorted_maxima.searchsorted(index))
        previous_summit = sorted_maxima[rank - 1] if rank else None
        next_summit = sorted_maxima[rank + 1] if rank + 1 < len(sorted_maxima) else None
        start = index - _compute_half_width(
            heights[index::-1], level, None if previous_summit is None else index - previous_summit
        )
        end = index + _compute_half_width(heights[index:], level, None if next_summit is None else next_summit - index)
        peaks.append(Peak(int(columns[index]), int(columns[start]), int(columns[end])))
    return peaks


def derive_pattern(alignment: Alignment, peak: Peak, reference_row: int | None = None) -> PeakPattern:
    """Derive the pattern of all sequences that overlap the peak or, if that is uninformative, of 90% of them.

    In a deep alignment every column has exceptions, so a pattern that matches all sequences has no information.
    If the sequence in `reference_row` overlaps the peak, the pattern always matches it.

    >>> rows = ["CAAGHW", "CS-GHF", "CT-GHW", "CKLGHW"]
    >>> derive_pattern(Alignment.from_sequences(rows), Peak(3, 1, 5))
    PeakPattern(pattern='G-H-[FW]', matching=4, peak=Peak(summit=3, start=3, end=5))
    """
    codes = alignment.codes[peak.start : peak.end + 1]
    counts = alignment.counts[peak.start : peak.end + 1].copy()
    counts[:, [GAP, get_unknown_code(alignment.alphabet)]] = 0
    sequence_count = int(np.count_nonzero(codes.any(axis=0)))
    priorities = counts.copy()
    if reference_row is not None and codes[:, reference_row].any():
        reference_cells = np.arange(len(codes)), codes[:, reference_row]
        priorities[reference_cells] = alignment.depth + 1
        counts[counts[reference_cells] == 0] = 0  # no anchor where the reference has no residue
    order = np.argsort(-priorities, axis=1, kind="stable")
    cumulative_counts, ranks = np.take_along_axis(counts, order, axis=1).cumsum(axis=1), order.argsort(axis=1)
    # A column of n sequences has at most n residues, so a class that large would be uninformative.
    max_class_size = min(
        _MAX_CLASS_AMINO_ACIDS if alignment.alphabet == "protein" else _MAX_CLASS_BASES, (sequence_count + 1) // 2
    )

    best = None
    for exception_count in sorted({int(tolerance * sequence_count) for tolerance in _TOLERANCES}):
        class_sizes = (cumulative_counts < sequence_count - exception_count).sum(axis=1) + 1
        if not len(anchors := np.flatnonzero(class_sizes <= max_class_size)):
            continue
        is_match = (ranks[anchors] < class_sizes[anchors, None]).take(compute_cell_indices(codes[anchors]))
        kept = _select_anchors(is_match, _MIN_MATCHING_FRACTION * sequence_count) if exception_count else slice(None)
        anchors, rows = anchors[kept], np.flatnonzero(is_match[kept].all(axis=0))
        bits = np.log2(len(STANDARD_LETTERS[alignment.alphabet]) / class_sizes[anchors]).sum()
        if best is None or (bits > best.bits and len(rows) >= _MIN_MATCHING_FRACTION * sequence_count):
            best = _CandidatePattern(anchors, ranks[anchors] < class_sizes[anchors, None], rows, bits)
        if best.bits >= _INFORMATIVE_BITS or exception_count > (1 - _MIN_MATCHING_FRACTION) * sequence_count:
            break
    if best is None:
        return PeakPattern(None, 0, peak)
    first_anchor, last_anchor = (peak.start + best.anchors[[0, -1]]).tolist()
    trimmed = Peak(peak.summit, min(first_anchor, peak.summit), max(last_anchor, peak.summit))
    return PeakPattern(_format_pattern(alignment, peak, best), len(best.rows), trimmed)


def _find_local_maxima(heights: Float64Array) -> IndexArray:
    """Return the middle index of each plateau that is higher than both neighbours. A flat track has none."""
    starts = np.flatnonzero(np.diff(heights, prepend=np.inf))
    ends = np.append(starts[1:], len(heights)) - 1
    steps = np.diff(heights[starts], prepend=heights.min(), append=heights.min())
    return np.asarray(((starts + ends) // 2)[(steps[:-1] > 0) & (steps[1:] < 0)])


def _compute_prominences(heights: Float64Array, maxima: IndexArray) -> Float64Array:
    """Return the topographic prominence of each maximum, with the track padded by its minimum."""
    tops, floor = heights[maxima].tolist(), float(heights.min())
    valleys = np.minimum.reduceat(heights, maxima)[:-1].tolist()
    left = _find_left_bases(tops, [floor, *valleys])
    right = _find_left_bases(tops[::-1], [floor, *valleys[::-1]])[::-1]
    return np.asarray(heights[maxima] - np.maximum(left, right))


def _find_left_bases(tops: list[float], valleys: list[float]) -> list[float]:
    """Return the lowest valley between each maximum and the nearest higher one to its left."""
    stack: list[tuple[float, float]] = []
    bases = []
    for top, base in zip(tops, valleys, strict=True):
        while stack and stack[-1][0] <= top:
            base = min(base, stack.pop()[1])
        stack.append((top, base))
        bases.append(base)
    return bases


def _suppress_close_maxima(columns: IndexArray, heights: Float64Array) -> IndexArray:
    """Return indices by descending height, without those closer than `_MIN_SUMMIT_DISTANCE` to a retained one."""
    kept, suppressed_columns, column_list = [], set[int](), columns.tolist()
    for maximum in np.argsort(-heights, kind="stable").tolist():
        if (column := column_list[maximum]) not in suppressed_columns:
            kept.append(maximum)
            suppressed_columns.update(range(column - _MIN_SUMMIT_DISTANCE + 1, column + _MIN_SUMMIT_DISTANCE))
    return np.array(kept, np.intp)


def _compute_half_width(slope: Float64Array, level: float, next_summit: int | None) -> int:
    """Count the columns of `slope` that are above `level` and before the valley towards `next_summit`.

    The count is clamped to `_MIN_HALF_WIDTH` and `_MAX_HALF_WIDTH`, but never extends to that valley.
    """
    limit = len(slope) - 1 if next_summit is None else max(int(slope[:next_summit].argmin()) - 1, 0)
    limit = min(limit, _MAX_HALF_WIDTH)
    half_width = min(_MIN_HALF_WIDTH, limit)
    while half_width < limit and slope[half_width + 1] >= level:
        half_width += 1
    return half_width


def _select_anchors(is_match: BoolArray, min_matching: float) -> IndexArray:
    """Greedily select anchors while at least `min_matching` sequences match all of them. Select at least one."""
    order = np.argsort(-is_match.sum(axis=1), kind="stable")
    remaining = np.logical_and.accumulate(is_match[order]).sum(axis=1)
    return np.sort(order[: max(int((remaining >= min_matching).sum()), 1)])


def _format_pattern(alignment: Alignment, peak: Peak, candidate: _CandidatePattern) -> str:
    """Join the anchors with spacers, and add a spacer that reaches the summit if that is outside the anchors."""
    is_residue = alignment.codes[peak.start : peak.end + 1] != GAP
    residue_counts = is_residue.astype(np.int32)
    if len((insertions := alignment.insertions).rows):
        inside = (insertions.columns > peak.start) & (insertions.columns <= peak.end)
        np.add.at(residue_counts, (insertions.columns[inside] - peak.start, insertions.rows[inside]), 1)
    positions, summit = residue_counts.cumsum(axis=0, dtype=np.int32), peak.summit - peak.start
    # The residues just outside the pattern act as two more anchors.
    before = np.minimum(positions[summit] - is_residue[summit], positions[candidate.anchors[0]] - 1)
    after = np.maximum(positions[summit], positions[candidate.anchors[-1]]) + 1
    lengths = np.diff(np.vstack([before, positions[candidate.anchors], after])[:, candidate.rows], axis=0) - 1
    spacers = map(_format_spacer, lengths.min(axis=1).tolist(), lengths.max(axis=1).tolist())
    classes = (_format_residue_class(allowed.tobytes()) for allowed in candidate.allowed)
    return "-".join(filter(None, chain.from_iterable(zip_longest(spacers, classes))))


@cache
def _format_residue_class(allowed: bytes) -> str:
    letters = "".join(letter for letter, is_allowed in zip(LETTERS, allowed, strict=True) if is_allowed)
    return letters if len(letters) == 1 else f"[{letters}]"


def _format_spacer(min_length: int, max_length: int) -> str:
    if min_length < max_length:
        return f"x({min_length},{max_length})"
    return {0: "", 1: "x"}.get(max_length, f"x({max_length})")
