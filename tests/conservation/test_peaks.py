from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from domsieve import Alignment, read_alignments, score_columns
from domsieve.conservation.peaks import Peak, derive_pattern, find_peaks
from tests.alignment_helpers import compile_pattern, draw_aligned_rows, read_test_families


def find_all_peaks(track, max_count=None):
    return find_peaks(np.array(track, float), np.ones(len(track), bool), max_count)


@given(st.integers(0, 10**6), st.integers(2, 300))
def test_find_peaks_matches_scipy(seed, width):
    rng = np.random.default_rng(seed)
    track = np.repeat(rng.normal(size=width).cumsum(), rng.choice([1, 1, 1, 2, 5], width))
    padded = np.pad(track, 1, constant_values=track.min())
    expected = signal.find_peaks(padded, distance=6, prominence=0.05 * np.ptp(track))[0] - 1
    assert [peak.summit for peak in find_all_peaks(track)] == sorted(expected, key=lambda column: -track[column])


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1, max_size=80))
def test_find_peaks_returns_disjoint_ranges(cells):
    track, eligible = map(np.array, zip(*cells, strict=True))
    peaks = find_peaks(track.astype(float), eligible)
    assert all(peak.start <= peak.summit <= peak.end and eligible[list(peak)].all() for peak in peaks)
    assert all(one.end < other.start for one, other in pairwise(sorted(peaks)))
    assert find_peaks(track.astype(float), eligible, 2) == peaks[:2]


def test_find_peaks_ends_at_half_height():
    assert find_all_peaks([0] * 30 + [4, 6] + [9] * 5 + [10] + [9] * 5 + [6, 4] + [0] * 30) == [Peak(37, 31, 43)]


def test_find_peaks_ignores_flat_track():
    assert find_all_peaks([2] * 20) == find_all_peaks([2]) == []


def derive_full_pattern(alignment):
    return derive_pattern(alignment, Peak(0, 0, alignment.width - 1))[:2]


@given(draw_aligned_rows(max_rows=30, max_columns=12))
def test_derive_pattern_matches_reported_count(rows):
    pattern, matching = derive_full_pattern(Alignment.from_sequences(rows))
    match_count = sum(bool(compile_pattern(pattern).search(row.replace("-", ""))) for row in rows) if pattern else 0
    assert match_count >= matching
    assert (matching > 0) == (pattern is not None)


@pytest.mark.parametrize("score", ["arcs", "motif"])
def test_derive_pattern_matches_all_members_of_real_families(score):
    scores = score_columns(read_test_families(), score=score, max_peaks=1)
    for peak in scores.peaks.itertuples():
        family = scores.alignments[peak.alignment]
        segments = [family.get_row(row)[peak.start - 1 : peak.end].replace("-", "") for row in range(family.depth)]
        assert (
            sum(bool(compile_pattern(peak.pattern).search(segment)) for segment in segments)
            == peak.matching
            == family.depth
        )


def test_derive_pattern_tolerates_rare_exceptions():
    assert derive_full_pattern(Alignment.from_sequences(["CWHD"] * 990 + ["C--D", "-WH-"] + ["----"] * 500)) == (
        "C-W-H-D",
        990,
    )


@given(draw_aligned_rows(letters="DDDDEFK--X", max_rows=30, max_columns=25))
def test_score_columns_starts_and_ends_patterns_at_reference_positions(rows):
    sequence = rows[0].replace("-", "")
    peaks = score_columns(Alignment.from_sequences(rows), first_as_reference=True).peaks
    for peak in peaks.dropna(subset=["pattern", "start_position"]).itertuples():
        assert compile_pattern(peak.pattern).fullmatch(sequence[peak.start_position - 1 : peak.end_position])
        assert peak.start <= peak.column <= peak.end


def test_derive_pattern_includes_exceptional_reference():
    alignment = Alignment.from_sequences(["-FH-", *["CWHD"] * 990])
    assert derive_pattern(alignment, Peak(2, 0, 3)).pattern == "C-W-H-D"
    assert derive_pattern(alignment, Peak(2, 0, 3), reference_row=0) == ("[FW]-H", 991, Peak(2, 1, 2))


def test_derive_pattern_extends_to_summit_outside_anchors():
    alignment = Alignment.from_sequences(["ADCW", "EFCW", "HICW", "K-CW"])
    assert derive_pattern(alignment, Peak(1, 0, 3)) == ("x(0,1)-C-W", 4, Peak(1, 1, 3))


def test_derive_pattern_counts_a3m_insertions(write_file):
    (alignment,) = read_alignments(write_file(">a\nCWHDK\n>b\nmCWggHDK\n>c\nCWHDKll\n"))
    assert derive_full_pattern(alignment) == ("C-W-x(0,2)-H-D-K", 3)


def test_derive_pattern_returns_none_without_conservation():
    assert derive_full_pattern(Alignment.from_sequences(["DE", "FH", "IK", "LM"])) == (None, 0)
