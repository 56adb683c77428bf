"""Detection of fused, fragmented and overextended gene models. Fusions chain unrelated families together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from domsieve.clustering.pairs import ProteinPairs
from domsieve.clustering.protein_index import ProteinIndex
from domsieve.util.arrays import argsort_stable, find_run_starts
from domsieve.util.typing import BoolArray, Float64Array, IndexArray, Int32Array

FULL_LENGTH_COVERAGE = 0.75
"""The minimum coverage at which a hit counts as full-length."""

_MAX_PART_OVERLAP = 30  # residues; alignments extend slightly beyond a domain
_MIN_PART_HOMOLOGUES = 2
# Lengths relative to the family's median.
_MAX_FRAGMENT_RATIO = 0.7
_MIN_OVEREXTENDED_RATIO = 1.4
_LENGTH_TOLERANCE = 0.25
_MIN_CONTAINED_COVERAGE = 0.5
_MIN_CLOSE_IDENTITY = 60.0  # percent


@dataclass(frozen=True, eq=False)
class Composites:
    """Proteins that consist of two unrelated proteins end to end."""

    nodes: Int32Array
    left: Int32Array
    """A protein that matches each composite's N-terminal part; `right` matches the C-terminal part."""
    right: Int32Array
    is_unique: BoolArray
    """The composite has no full-length homologue, which a conserved fusion would have."""
    is_bridge: BoolArray
    """A mask of the pairs that link a composite to one of its parts."""


def find_composites(pairs: ProteinPairs, lengths: Int32Array) -> Composites:
    """Find proteins with two disjoint regions that match two unrelated proteins over the full length of those.

    Fragments of a split gene give the same pattern, so each part must have full-length homologues itself: two, or as
    many as the composite has.
    """
    covers_shorter, covers_longer = (
        pairs.measures[name] >= FULL_LENGTH_COVERAGE for name in ("shorter_coverage", "longer_coverage")
    )
    is_full_length = covers_shorter & covers_longer
    homologue_counts = np.bincount(pairs.a[is_full_length], minlength=pairs.size) + np.bincount(
        pairs.b[is_full_length], minlength=pairs.size
    )
    rows = np.flatnonzero(covers_shorter & ~covers_longer)
    part, composite = pairs.sort_ends_by_length(lengths, rows)
    is_supported = homologue_counts[part] >= np.minimum(homologue_counts[composite], _MIN_PART_HOMOLOGUES)
    rows, part, composite = rows[is_supported], part[is_supported], composite[is_supported]

    start, end = pairs.measures["start"][rows], pairs.measures["end"][rows]
    first, last = _argmin_by_group(composite, end), _argmin_by_group(composite, start.max(initial=0) - start)
    is_disjoint = (end[first] <= start[last] + _MAX_PART_OVERLAP) & (part[first] != part[last])
    first, last = first[is_disjoint], last[is_disjoint]
    is_unrelated = ~_has_pair(pairs, part[first], part[last])
    first, last = first[is_unrelated], last[is_unrelated]

    is_bridge = np.zeros(len(pairs), bool)
    is_bridge[rows[np.isin(composite, composite[first])]] = True
    return Composites(composite[first], part[first], part[last], homologue_counts[composite[first]] == 0, is_bridge)


def find_suspects(
    protein_index: ProteinIndex,
    pairs: ProteinPairs,
    composites: Composites,
    family: Int32Array,
    names: list[str],
    is_eligible: BoolArray,
) -> pd.DataFrame:
    """Tabulate the fragments, fusions and overextended gene models among the `is_eligible` nodes.

    `family` holds each node's index into `names`.
    """
    lengths = protein_index.lengths
    median_length, relative_counts = _compute_leave_one_out_medians(family, lengths, is_eligible)
    is_short = is_eligible & (lengths <= _MAX_FRAGMENT_RATIO * median_length)
    is_long = is_eligible & (relative_counts >= 2) & (lengths >= _MIN_OVEREXTENDED_RATIO * median_length)

    is_outlier = is_short | is_long
    rows = np.flatnonzero(is_outlier.take(pairs.a) | is_outlier.take(pairs.b))
    rows = rows[family[pairs.a[rows]] == family[pairs.b[rows]]]
    _, longer = pairs.sort_ends_by_length(lengths, rows)
    is_contained = pairs.measures["shorter_coverage"][rows] >= _MIN_CONTAINED_COVERAGE
    is_full_length = pairs.measures["longer_coverage"][rows] >= FULL_LENGTH_COVERAGE
    nodes = np.arange(pairs.size)
    is_short &= _find_truncated(pairs, lengths, family, is_short, rows)
    # An overextended model contains a homologue and has no full-length match.
    is_long &= np.isin(nodes, longer[is_contained]) & ~np.isin(nodes, longer[is_full_length])
    is_uniform = _has_uniform_family_length(family, lengths, is_eligible)
    is_short &= is_uniform
    is_long &= is_uniform

    is_fusion = (
        composites.is_unique & is_eligible[composites.nodes] & (family[composites.left] != family[composites.right])
    )
    proteins = protein_index.get_column("protein")

    def format_part(node: int) -> str:
        return f"{proteins[node].as_py()} ({names[family[node]]})"

    diagnoses = {
        node: (kind, f"{lengths[node] / median_length[node]:.0%} of the usual length")
        for kind, mask in (("fragment", is_short), ("overextended", is_long))
        for node in np.flatnonzero(mask)
    }
    diagnoses |= {
        node: ("fusion", f"{format_part(left)} + {format_part(right)}")
        for node, left, right in zip(
            composites.nodes[is_fusion], composites.left[is_fusion], composites.right[is_fusion], strict=True
        )
    }
    suspects = np.array(sorted(diagnoses), np.int32)
    return pd.DataFrame(
        {
            "node": suspects,
            "suspect": pd.array([diagnoses[node][0] for node in suspects], "str"),
            "length": lengths[suspects],
            "family_length": median_length[suspects],
            "relatives": relative_counts[suspects],
            "reason": pd.array([diagnoses[node][1] for node in suspects], "str"),
        }
    )


def _find_truncated(
    pairs: ProteinPairs, lengths: Int32Array, family: Int32Array, is_short: BoolArray, rows: IndexArray
) -> BoolArray:
    """Mark the nodes that lack part of a conserved region, using the within-family pairs `rows`.

    The alignment with a longer homologue must cover the node and stop at its terminus. The missing part counts as
    conserved if the family's other members align over a much greater length or, without such pairs, if that
    homologue is close. Without a close homologue, a node whose length recurs in a distant one is intact.
    """
    shorter, longer = pairs.sort_ends_by_length(lengths, rows)
    is_covered = pairs.measures["shorter_coverage"][rows] >= FULL_LENGTH_COVERAGE
    is_partial = pairs.measures["longer_coverage"][rows] < FULL_LENGTH_COVERAGE
    identities = pairs.measures["identity"][rows] if "identity" in pairs.measures else np.full(len(rows), np.inf)
    is_close = identities >= _MIN_CLOSE_IDENTITY
    shared_lengths = _estimate_shared_lengths(pairs, lengths, family, is_short)
    spans_shared_region = lengths > _MAX_FRAGMENT_RATIO * shared_lengths
    is_truncation = is_covered & is_partial & pairs.measures["is_truncated"][rows] & ~spans_shared_region[shorter]
    has_conserved_length = is_covered & ~is_partial & ~is_close & is_short[longer]
    is_truncated = np.zeros(pairs.size, bool)
    is_truncated[shorter[is_truncation & np.isfinite(shared_lengths[shorter])]] = True
    is_truncated[shorter[has_conserved_length]] = is_truncated[longer[has_conserved_length]] = False
    is_truncated[shorter[is_truncation & is_close]] = True
    return is_truncated


def _estimate_shared_lengths(
    pairs: ProteinPairs, lengths: Int32Array, family: Int32Array, is_short: BoolArray
) -> Float64Array:
    """Return, per node, the median length over which the members of its family that are not `is_short` align.

    The result is infinite if the family has no such pair.
    """
    rows = np.flatnonzero((family[pairs.a] == family[pairs.b]) & ~is_short[pairs.a] & ~is_short[pairs.b])
    shorter, _ = pairs.sort_ends_by_length(lengths, rows)
    aligned_lengths = pd.Series(pairs.measures["shorter_coverage"][rows] * lengths[shorter])
    return aligned_lengths.groupby(family[shorter]).median().reindex(family, fill_value=np.inf).to_numpy(np.float64)


def _argmin_by_group(groups: Int32Array, values: Int32Array) -> IndexArray:
    order = argsort_stable(groups * (int(values.max(initial=0)) + np.int64(1)) + values)
    return order[find_run_starts(groups[order])]


def _has_pair(pairs: ProteinPairs, first_nodes: Int32Array, second_nodes: Int32Array) -> BoolArray:
    a, b = np.minimum(first_nodes, second_nodes), np.maximum(first_nodes, second_nodes)
    spans = zip(np.searchsorted(pairs.a, a), np.searchsorted(pairs.a, a, "right"), b, strict=True)
    return np.array([node in pairs.b[start:end] for start, end, node in spans], bool)


def _compute_leave_one_out_medians(
    family: Int32Array, lengths: Int32Array, is_eligible: BoolArray
) -> tuple[Float64Array, IndexArray]:
    """Return, per eligible node, the median length and the count of the other eligible members of its family."""
    order, offsets, sizes = _sort_by_family_and_length(family, lengths, is_eligible)
    other_counts = sizes - 1
    rank = np.arange(len(order)) - offsets
    middles = [offsets + middle + (middle >= rank) for middle in ((other_counts - 1) // 2, other_counts // 2)]
    median, relative_counts = np.full(len(family), np.nan), np.zeros(len(family), np.intp)
    median[order] = np.where(other_counts > 0, lengths[order].take(middles, mode="clip").mean(axis=0), np.nan)
    relative_counts[order] = other_counts
    return median, relative_counts


def _has_uniform_family_length(family: Int32Array, lengths: Int32Array, is_eligible: BoolArray) -> BoolArray:
    """Test, per node, whether at least half of its family is within `_LENGTH_TOLERANCE` of the median length."""
    order, offsets, sizes = _sort_by_family_and_length(family, lengths, is_eligible)
    median = lengths[order[offsets + sizes // 2]]
    is_near_median = abs(lengths[order] - median) <= _LENGTH_TOLERANCE * median
    is_uniform = np.zeros(len(family), bool)
    is_uniform[order] = (2 * np.bincount(offsets, is_near_median)[offsets] >= sizes) | (sizes <= 3)  # too few to test
    return is_uniform


def _sort_by_family_and_length(
    family: Int32Array, lengths: Int32Array, is_eligible: BoolArray
) -> tuple[IndexArray, IndexArray, IndexArray]:
    """Return the eligible nodes sorted by family and length, with the offset and size of each one's family."""
    nodes = np.flatnonzero(is_eligible)
    order = nodes[np.lexsort((lengths[nodes], family[nodes]))]
    sizes = np.bincount(family[order])
    return order, (np.cumsum(sizes) - sizes)[family[order]], sizes[family[order]]
