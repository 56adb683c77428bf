"""Detecting profile drift: an iterated search that was taken over by the family of one false positive.

The drifted sequences resemble each other, but the query fits neither them singly nor their profile. Remote homologues
also fail the first test, and pass the second.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from domsieve.core.alignment import (
    GAP,
    LETTERS,
    STANDARD_LETTERS,
    Alignment,
    Insertions,
    encode_letters,
)
from domsieve.sequence.profiles import ColumnProfile, get_background, load_substitution_probabilities
from domsieve.sequence.substitution import load_blosum62
from domsieve.util.typing import BoolArray, Float32Array, UInt8Array

_GAP_OPEN, _GAP_EXTEND = 11, 1
_MIN_ANCHOR_SCORE = 118
"""A BLOSUM62 score of about 50 bits, which shows homology to the query without a profile."""
_MIN_GROUP_SIZE = 10
"""The profile of fewer sequences often misses a true homologue too."""
_PSEUDOCOUNT_WEIGHT = 0.5
_MIN_QUERY_BITS = 65
"""High, because the search selected and aligned the rows to fit the query, and gaps cost nothing here."""
_MIN_RELATIVE_SCORE = 0.6
"""As a fraction of the members' median score, which is low for a short domain."""
_STANDARD_CODES = encode_letters(STANDARD_LETTERS["protein"])


def remove_drifted_rows(alignment: Alignment) -> Alignment:
    """Drop the families that dominate a region of a protein alignment but are unrelated to its first row, the query."""
    is_kept = ~_find_drifted_rows(alignment.codes[alignment.codes[:, 0] != GAP])
    if is_kept.all():
        return alignment
    rows, insertions = np.flatnonzero(is_kept), alignment.insertions
    is_kept_insertion = is_kept[insertions.rows]
    return replace(
        alignment,
        identifiers=[alignment.identifiers[row] for row in rows.tolist()],
        origins=[alignment.origins[row] for row in rows.tolist()] if alignment.origins else (),
        codes=alignment.codes[:, rows],
        insertions=Insertions(
            np.searchsorted(rows, insertions.rows[is_kept_insertion]),
            insertions.columns[is_kept_insertion],
            insertions.letters[is_kept_insertion],
        ),
    )


def _find_drifted_rows(codes: UInt8Array) -> BoolArray:
    """Test the distant rows in groups that cover the same region, so that each domain is judged separately."""
    has_residue = codes != GAP
    pair_scores = _load_pair_scores()[codes[:, :1], codes]
    pair_scores[1:] -= np.float32(_GAP_OPEN) * (has_residue[:-1] & ~has_residue[1:])
    is_untested = _score_best_segments(pair_scores) < _MIN_ANCHOR_SCORE
    is_untested[0] = False
    in_span = np.logical_or.accumulate(has_residue) & np.logical_or.accumulate(has_residue[::-1])[::-1]
    anchor_counts = in_span[:, ~is_untested].sum(axis=1)
    is_drifted = np.zeros_like(is_untested)
    while (counts := in_span[:, is_untested].sum(axis=1)).max(initial=0) >= _MIN_GROUP_SIZE:
        column = counts.argmax()
        in_region = in_span[:, is_untested & in_span[column]].mean(axis=1) > 0.5
        in_group = is_untested & (in_span[column] | (2 * in_span[in_region].sum(axis=0) > in_span.sum(axis=0)))
        if counts[column] >= anchor_counts[column]:
            is_drifted[in_group] = not _fits_profile(codes[:, 0], codes[:, in_group])
        is_untested &= ~in_group
    return is_drifted


def _fits_profile(query: UInt8Array, members: UInt8Array) -> bool:
    """Test whether `query` scores well against the profile of `members`, absolutely or relative to them."""
    profile = ColumnProfile.from_alignment(Alignment("", [], members, "protein"), weighted=True)
    pseudocounts = profile.frequencies @ load_substitution_probabilities()
    frequencies = (1 - _PSEUDOCOUNT_WEIGHT) * profile.frequencies + _PSEUDOCOUNT_WEIGHT * pseudocounts
    occupancy = profile.occupancy[:, None]
    bits = np.zeros((len(query), len(LETTERS)), np.float32)
    bits[:, _STANDARD_CODES] = np.log2(occupancy * frequencies / get_background("protein") + 1 - occupancy)
    scores = _score_best_segments(np.take_along_axis(bits, np.column_stack([query, members]), axis=1))
    return bool(scores[0] >= min(_MIN_QUERY_BITS, _MIN_RELATIVE_SCORE * np.median(scores[1:])))


def _score_best_segments(scores: Float32Array) -> Float32Array:
    """Return each sequence's maximum sum over consecutive columns; `scores` has shape (columns, sequences)."""
    cumulative = scores.cumsum(axis=0)
    return np.asarray((cumulative - np.minimum.accumulate(cumulative).clip(max=0)).max(axis=0, initial=0))


@cache
def _load_pair_scores() -> Float32Array:
    """Return BLOSUM62 indexed by alignment codes, with the gap extension cost and 0 for non-standard residues."""
    scores = np.zeros((len(LETTERS), len(LETTERS)), np.float32)
    scores[np.ix_(_STANDARD_CODES, _STANDARD_CODES)] = load_blosum62()
    scores[:, GAP] = -_GAP_EXTEND
    return scores
