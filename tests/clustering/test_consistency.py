from functools import cache
from itertools import combinations, groupby
from statistics import mean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domsieve import Assignments, Clustering, InputError, read_assignments, score_clusterings
from domsieve.clustering.consistency import compute_pair_cdc
from tests.helpers import TEST_DATA

architectures = st.text("abcd", min_size=1, max_size=6)


@cache
def compute_lcs_length(first, second):
    if not first or not second:
        return 0
    if first[0] == second[0]:
        return 1 + compute_lcs_length(first[1:], second[1:])
    return max(compute_lcs_length(first[1:], second), compute_lcs_length(first, second[1:]))


def compute_naive_cdc(first, second):
    return 2 * compute_lcs_length(first, second) / (len(first) + len(second))


def make_clustering(clusters, **columns):
    return Clustering.from_frame(
        pd.DataFrame({"protein": list(clusters), "cluster": list(clusters.values()), **columns})
    )


def make_assignments(rows):
    frame = pd.DataFrame(rows, columns=["protein", "family", "start", "end", "evalue"])
    return Assignments.from_frame(frame.assign(genome="g"))


def make_architectures(domain_lists):
    """Make one domain per letter, with the rows in reverse order."""
    return make_assignments(
        [
            (name, letter, 10 * index + 1, 10 * index + 9, 1e-9)
            for name in domain_lists
            for index, letter in enumerate(domain_lists[name])
        ][::-1]
    )


def compute_scores(clusters, reference, **settings):
    return score_clusterings({"x": clusters}, reference, **settings).scores.iloc[0]


@given(st.text("abc", min_size=1, max_size=80), st.text("abc", min_size=1, max_size=80))
def test_compute_pair_cdc_matches_naive_lcs(first, second):
    assert compute_pair_cdc(first, second) == compute_naive_cdc(first, second)


@given(st.lists(st.tuples(st.integers(0, 3), architectures), min_size=1, max_size=20))
def test_score_clusterings_matches_definitions(rows):
    clusters, domain_lists = ({f"p{index}": row[side] for index, row in enumerate(rows)} for side in (0, 1))
    kinds = {name: [letter for letter, _ in groupby(text)] for name, text in domain_lists.items()}
    precision = mean(
        mean(kinds[b] == kinds[a] for b in domain_lists if clusters[b] == clusters[a]) for a in domain_lists
    )
    recall = mean(mean(clusters[b] == clusters[a] for b in domain_lists if kinds[b] == kinds[a]) for a in domain_lists)
    members = [[domain_lists[name] for name in domain_lists if clusters[name] == cluster] for cluster in range(4)]
    cdcs = [
        mean(compute_naive_cdc(*pair) for pair in combinations(member_architectures, 2))
        for member_architectures in members
        if len(member_architectures) > 1
    ]
    expected = [mean(cdcs) if cdcs else np.nan, precision, recall, 2 * precision * recall / (precision + recall)]
    actual = compute_scores(make_clustering(clusters | {"unannotated": 0}), make_architectures(domain_lists))
    assert actual[["cdc", "precision", "recall", "f"]].tolist() == pytest.approx(expected, abs=1e-6, nan_ok=True)


def test_score_clusterings_reproduces_bagga_and_baldwin_example():
    truth = make_clustering(dict(zip("123456789ABC", "xxxxxyyzzzzz", strict=True)))
    response = make_clustering(dict(zip("123456789ABC", "xxxxxyyyyyyy", strict=True)))
    assert compute_scores(response, truth)[["precision", "recall"]].tolist() == pytest.approx([16 / 21, 1])


def test_score_clusterings_handles_missing_proteins():
    truth = make_architectures(dict.fromkeys("pqrs", "a"))
    assert compute_scores(make_clustering(dict.fromkeys("pqr", 1)), truth)[["recall", "missing"]].tolist() == [
        10 / 16,
        1,
    ]
    assert compute_scores(make_clustering(dict.fromkeys("pqr", 1)), truth, missing="ignore")["recall"] == 1
    with pytest.raises(InputError, match="lacks 3 of the 4"):
        compute_scores(make_clustering({"p": 1}), truth)


def test_score_clusterings_drops_overlapped_domain():
    rows = [("p", "a", 1, 100, 1e-30), ("q", "a", 1, 100, 1e-30)]
    both = make_clustering({"p": 1, "q": 1})
    assert compute_scores(both, make_assignments([*rows, ("q", "b", 51, 150, 1e-9)]))["cdc"] == 1
    assert compute_scores(both, make_assignments([*rows, ("q", "b", 52, 151, 1e-9)]))["cdc"] == pytest.approx(2 / 3)


def test_score_clusterings_filters_only_raw_searches():
    raw = read_assignments(TEST_DATA / "hmmsearch" / "alder.domtblout")
    everyone = make_clustering(dict.fromkeys(raw.to_frame()["protein"], 1))
    assert score_clusterings({"x": everyone}, raw).notes["domains left out: larger E-value"] > 0
    table = Assignments.from_frame(raw.to_frame())
    assert score_clusterings({"x": everyone}, table).notes["domains left out: larger E-value"] == 0


def test_score_clusterings_distinguishes_same_id_in_two_genomes():
    frame = pd.DataFrame({"protein": ["p", "p", "q", "q"], "genome": ["x", "y", "x", "y"]})
    truth = Assignments.from_frame(frame.assign(family=list("abab")))
    assert compute_scores(Clustering.from_frame(frame.assign(cluster=[1, 2, 1, 2])), truth)["f"] == 1
    assert compute_scores(Clustering.from_frame(frame.assign(cluster=[1, 1, 2, 2])), truth)["f"] == 0.5


def test_score_clusterings_sorts_mixed_clusters():
    clusters = make_clustering({"p": "near", "q": "near", "r": "far", "s": "far", "t": "pure", "u": "pure"})
    truth = make_architectures({"p": "ab", "q": "a", "r": "c", "s": "d", "t": "e", "u": "ee"})
    listed = score_clusterings({"x": clusters}, truth).inconsistent
    assert listed[["cluster", "commonest"]].to_numpy().tolist() == [
        ["far", "c (1); d (1)"],
        ["near", "a (1); a ~ b (1)"],
    ]


def test_score_clusterings_rejects_unmatched_ids_and_overlapping_clusters():
    with pytest.raises(InputError, match=r"Not found: x; the reference has p"):
        compute_scores(make_clustering({"x": 1}), make_architectures({"p": "a"}))
    with pytest.raises(InputError, match="p in several clusters"):
        compute_scores(
            Clustering.from_frame(pd.DataFrame({"protein": ["p", "p"], "cluster": [1, 2]})),
            make_architectures({"p": "a"}),
        )
