"""Competition between hits on one protein.

Hits are accepted greedily: curated hits first, then by E-value and bit score. A hit is overlapped when an accepted hit
of another family covers half of it (Abeln et al. 2007). Two curated hits whose clans are known follow pfam_scan
instead: they compete only within a clan, on any overlap. A domain in an insertion of another never competes with it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

NO_CLAN = ""
"""The `clan` of a family that is known to be in none. A null `clan` is unknown."""

_OVERLAP_FRACTION = 0.5
_TILING_OVERLAP_FRACTION = 0.2
_MIN_FLANK_LENGTH = 5
_MIN_INSERTION_LENGTH = 20
_SORT_COLUMNS = ("genome", "protein", "start")


def is_overlapped_unsorted(hits: pa.Table) -> NDArray[np.bool_]:
    """Test whether each hit loses to another, for rows in any order."""
    return find_competitors(hits) >= 0


def is_overlapped_sorted(hits: pa.Table) -> NDArray[np.bool_]:
    """Test whether each hit loses to another, for rows sorted by genome, protein and start."""
    return find_sorted_competitors(hits) >= 0


def find_competitors(hits: pa.Table) -> NDArray[np.intp]:
    """Return the row of an accepted hit that displaces each hit, or -1. Rows may be in any order."""
    competitors = np.full(len(hits), -1)
    if _has_positions(hits):
        endpoints = hits["start"], hits["end"]
        hits = hits.drop_columns(["start", "end"])
        for name, select in (("start", pc.min_element_wise), ("end", pc.max_element_wise)):
            hits = hits.append_column(name, select(*endpoints, skip_nulls=False))
        order = pc.sort_indices(hits, [(name, "ascending") for name in _SORT_COLUMNS]).to_numpy().astype(np.intp)
        competitors[order] = np.append(order, -1)[find_sorted_competitors(hits.take(order))]
    return competitors


def find_sorted_competitors(hits: pa.Table) -> NDArray[np.intp]:
    """`find_competitors` for rows sorted by genome, protein and start. Time is linear in the intersecting pairs."""
    if not _has_positions(hits):
        return np.full(len(hits), -1)
    columns = _HitColumns(hits)
    if (columns.start > columns.end).any():  # reverse-strand rows are not sorted by their first residue
        return find_competitors(hits)
    pairs = np.hstack([np.empty((2, 0), np.intp), *_iter_intersecting_pairs(hits, columns.start, columns.end)])
    pairs = pairs[:, ~columns.is_nested(*pairs)]
    # Repeats are matched in several registers. Curated hits that tile the protein go before the other curated hits.
    curated_pairs = pairs[:, columns.is_curated[pairs].all(axis=0)]
    is_tiling = columns.resolve_conflicts(curated_pairs, columns.is_curated, _TILING_OVERLAP_FRACTION) < 0
    priority = columns.is_curated * (1 + is_tiling)
    return columns.resolve_conflicts(pairs, priority, _OVERLAP_FRACTION)


class _HitColumns:
    """The columns that decide a competition, as NumPy arrays. Missing numbers are NaN."""

    def __init__(self, hits: pa.Table) -> None:
        self.hits = hits
        self.family, self.start, self.end = (self._get_column(name) for name in ("family", "start", "end"))
        self.evalue, self.score = np.nan_to_num(self._get_column("evalue"), nan=np.inf), self._get_column("score")
        self.is_curated, self.may_nest = (self._get_mask(name) for name in ("curated", "may_nest"))
        self.length = self.end - self.start + 1
        self.insertion_length = self.length - (self._get_column("hmm_end") - self._get_column("hmm_start") + 1)

    def resolve_conflicts(self, pairs: NDArray[np.intp], priority: NDArray[Any], fraction: float) -> NDArray[np.intp]:
        """Return each hit's competitor, or -1. `pairs`, of shape (2, pair_count), are rows that intersect."""
        left, right = pairs
        overlap = np.minimum(self.end[left], self.end[right]) - self.start[right] + 1
        is_clan_known, is_same_clan = self._compare_clans(left, right)
        is_decided_by_clan = is_clan_known & self.is_curated[left] & self.is_curated[right]
        is_other_family = self.family[left] != self.family[right]
        conflicts = []
        for hit, other in ((left, right), (right, left)):
            is_covered = is_other_family & (overlap >= fraction * self.length[hit])
            is_conflict = np.where(is_decided_by_clan, is_same_clan, is_covered)
            conflicts.append(np.stack([hit, other])[:, is_conflict & self._is_stronger(other, hit, priority)])
        losers, winners = np.hstack(conflicts)
        return accept_greedily(losers, winners, len(self.hits))

    def _is_stronger(self, hit: NDArray[np.intp], other: NDArray[np.intp], priority: NDArray[Any]) -> NDArray[np.bool_]:
        is_tie = self.evalue[hit] == self.evalue[other]
        is_better = np.where(is_tie, self.score[hit] > self.score[other], self.evalue[hit] < self.evalue[other])
        return np.where(priority[hit] == priority[other], is_better, priority[hit] > priority[other])

    def is_nested(self, host: NDArray[np.intp], guest: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Test whether `guest` fits an insertion of `host`, by profile coordinates or by the profile library."""
        flank_length = np.minimum(self.start[guest] - self.start[host], self.end[host] - self.end[guest])
        inserted = self.insertion_length[host]
        # Most of the guest must fit the insertion, and its remainder must spare most of the host's match states.
        max_remainder = np.minimum(self.length[guest], self.length[host] - inserted) / 2
        fits = (inserted >= _MIN_INSERTION_LENGTH) & (self.length[guest] - inserted <= max_remainder)
        # Where the library declares its nesting, curated families of one clan nest only as declared, as in pfam_scan.
        is_curated_pair = self.is_curated[host] & self.is_curated[guest]
        needs_declaration = is_curated_pair & self._compare_clans(host, guest)[1] & self._has_declarations(host)
        is_nested = (flank_length >= _MIN_FLANK_LENGTH) & (fits | self.may_nest[host]) & ~needs_declaration
        return np.asarray(is_nested | self._declares_nesting(host, guest) | self._declares_nesting(guest, host))

    def _has_declarations(self, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Test whether `nested_families` is known, even if it is empty."""
        if "nested_families" not in self.hits.column_names:
            return np.zeros(len(rows), bool)
        return np.asarray(self.hits["nested_families"].is_valid().to_numpy()[rows])

    def _declares_nesting(self, host: NDArray[np.intp], guest: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Test whether `nested_families` of `host` lists the family of `guest`, as Pfam's NE lines do."""
        is_declared = np.zeros(len(host), bool)
        if "nested_families" in self.hits.column_names:
            lists = self.hits["nested_families"].take(host).combine_chunks()
            pairs = lists.value_parent_indices().to_numpy()
            is_declared[pairs[lists.flatten().to_numpy() == self.family[guest[pairs]]]] = True
        return is_declared

    def _compare_clans(
        self, left: NDArray[np.intp], right: NDArray[np.intp]
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return whether both clans are known, and whether they are equal."""
        if "clan" not in self.hits.column_names:
            return np.zeros(len(left), bool), np.zeros(len(left), bool)
        clans = [self.hits["clan"].take(rows).cast(pa.string()) for rows in (left, right)]
        is_equal = pc.and_(pc.equal(*clans), pc.not_equal(clans[0], NO_CLAN))
        return is_equal.is_valid().to_numpy(), is_equal.fill_null(False).to_numpy()

    def _get_column(self, name: str) -> NDArray[Any]:
        is_present = name in self.hits.column_names
        return np.asarray(self.hits[name].to_numpy() if is_present else np.full(len(self.hits), np.nan))

    def _get_mask(self, name: str) -> NDArray[np.bool_]:
        is_present = name in self.hits.column_names
        return self.hits[name].fill_null(False).to_numpy() if is_present else np.zeros(len(self.hits), bool)


def _iter_intersecting_pairs(hits: pa.Table, start: NDArray[Any], end: NDArray[Any]) -> Iterator[NDArray[np.intp]]:
    """Yield the rows of intersecting hits on one protein, by increasing distance between the two rows."""
    genome = hits["genome"].to_numpy()
    is_same_protein = pc.equal(hits["protein"][1:], hits["protein"][:-1]).fill_null(False).to_numpy()
    has_next = np.append(is_same_protein & (genome[1:] == genome[:-1]), False)
    left = np.flatnonzero(has_next)
    right = left + 1
    while len(left):
        intersects = start[right] <= end[left]
        left, right = left[intersects], right[intersects]
        yield np.stack([left, right])
        left, right = left[has_next[right]], right[has_next[right]] + 1


def accept_greedily(losers: NDArray[np.intp], winners: NDArray[np.intp], hit_count: int) -> NDArray[np.intp]:
    """Resolve acyclic conflicts in rounds. A hit that loses only to rejected hits is accepted."""
    competitors = np.full(hit_count, -1)
    while len(losers):
        is_contested = np.zeros(hit_count, bool)
        is_contested[losers] = True
        is_final = ~is_contested[winners]
        np.maximum.at(competitors, losers[is_final], winners[is_final])
        is_open = (competitors[losers] < 0) & (competitors[winners] < 0)
        losers, winners = losers[is_open], winners[is_open]
    return competitors


def _has_positions(hits: pa.Table) -> bool:
    return len(hits) > 1 and {"protein", "start", "end"} <= set(hits.column_names)
