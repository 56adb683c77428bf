"""The best ungapped segment of every pair of a profile and a sequence, in the byte scores of HMMER's MSV filter.

Each vector lane holds its own chain of profiles, so no value moves between lanes. The kernel keeps one tile of columns
in registers while it reads a whole sequence: a cell costs one aligned load, one addition and one maximum.
"""

import heapq
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from domsieve.search.encoding import CODE_COUNT, ROUNDING_SLACK, EncodedProfiles, EncodedSequences
from domsieve.util.simd import Array, Code, Kernel, Value, Variable, copy_aligned, count_lanes
from domsieve.util.typing import IndexArray

UNITS_PER_NAT = 3 / np.log(2)

_ZERO = -128  # scores count up from the lowest byte, so that saturation restarts a segment
_MAX_BYTE = 127
_TILE_WIDTH = 12  # with two running maxima, it fits 16 registers


@dataclass(frozen=True, eq=False)
class UngappedScorer:
    table: NDArray[np.int8]
    """Match scores, of shape (tile_count, CODE_COUNT, _TILE_WIDTH, lane_count)."""
    ceilings: NDArray[np.int8]
    """Of shape (tile_count, lane_count): `_ZERO` where a profile starts, which resets that lane; else `_MAX_BYTE`."""
    last_tiles: IndexArray
    lanes: IndexArray

    @classmethod
    def from_profiles(cls, profiles: EncodedProfiles) -> Self:
        lane_count = count_lanes(np.int8)
        tile_counts = -(-profiles.lengths // _TILE_WIDTH)
        lanes, first_tiles = _pack_lanes(tile_counts, lane_count)
        tile_count = (first_tiles + tile_counts).max()

        node_count = profiles.offsets[-1]
        nodes = np.full((tile_count * _TILE_WIDTH, lane_count), node_count)
        columns = profiles.spread_over_nodes(first_tiles * _TILE_WIDTH) + profiles.get_node_positions()
        nodes[columns, profiles.spread_over_nodes(lanes)] = np.arange(node_count)
        scores = np.full((CODE_COUNT, node_count + 1), _ZERO, np.int8)
        scores[:, :-1] = np.rint(profiles.match_scores * np.float32(UNITS_PER_NAT) + ROUNDING_SLACK)
        table = scores.take(nodes, axis=1).reshape(CODE_COUNT, tile_count, _TILE_WIDTH, lane_count).swapaxes(0, 1)

        ceilings = np.full((tile_count, lane_count), _MAX_BYTE, np.int8)
        ceilings[first_tiles, lanes] = _ZERO
        return cls(copy_aligned(table, np.int8), ceilings, first_tiles + tile_counts - 1, lanes)

    def score_all(self, sequences: EncodedSequences) -> NDArray[np.int16]:
        """Return scores of shape (profile_count, sequence_count), in `1 / UNITS_PER_NAT` nats, capped at 255."""
        tile_count, lane_count = self.ceilings.shape
        edge = copy_aligned(np.zeros((sequences.lengths.max(), lane_count), np.int8), np.int8)
        peaks = np.empty((len(sequences), tile_count, lane_count), np.int8)
        _find_peaks(
            self.table, self.ceilings, tile_count, sequences.codes, sequences.offsets, len(sequences), edge, peaks
        )
        return peaks[:, self.last_tiles, self.lanes].T.astype(np.int16) - _ZERO


def _pack_lanes(sizes: IndexArray, lane_count: int) -> IndexArray:
    """Return the lane and the offset in it of each item, longest first into the shortest lane."""
    lane_ends = [(0, lane) for lane in range(lane_count)]
    positions = np.empty((2, len(sizes)), np.int64)
    for item in np.argsort(-sizes):
        end, lane = lane_ends[0]
        positions[:, item] = lane, end
        heapq.heapreplace(lane_ends, (end + sizes[item], lane))
    return positions


@Kernel
def _find_peaks(
    code: Code,
    table: Array,
    ceilings: Array,
    tile_count: Value,
    residues: Array,
    offsets: Array,
    sequence_count: Value,
    edge: Array,
    peaks: Array,
) -> None:
    """Set `peaks[sequence, tile]` to each lane's best score since its current profile started.

    `edge[row]` passes the previous row's last column from one tile to the next.
    """
    table, ceilings, edge, peaks = (array.as_vectors() for array in (table, ceilings, edge, peaks))
    zero = table.make_item(_ZERO)
    for sequence in code.loop(0, sequence_count):
        start = offsets[sequence]
        length = offsets[sequence + 1] - start
        maxima = [Variable(zero), Variable(zero)]  # two shorten the dependency chain
        for tile in code.loop(0, tile_count):
            ceiling = Variable(ceilings[tile])
            for maximum in maxima:
                maximum.value = maximum.value.minimum(ceiling.value)
            cells = [Variable(zero) for _ in range(_TILE_WIDTH)]
            for row in code.loop(0, length):
                scores = table.offset((tile * CODE_COUNT + residues[start + row].to_index()) * _TILE_WIDTH)
                diagonals = [edge[row].minimum(ceiling.value), *(cell.value for cell in cells)]
                edge[row] = diagonals[-1]
                for column in reversed(range(_TILE_WIDTH)):
                    cells[column].value = diagonals[column].add_saturating(scores[column])
                    maxima[column % 2].value = maxima[column % 2].value.maximum(cells[column].value)
            peaks[sequence * tile_count + tile] = maxima[0].value.maximum(maxima[1].value)
