from collections import defaultdict

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from hypothesis import given
from hypothesis import strategies as st

import domsieve
from domsieve.clustering import pairs
from domsieve.sequence import pairwise
from tests.clustering.helpers import EXAMPLE, PROTEOMES, format_family_hits, format_hit


def get_strengths(families):
    names, graph = families.network.protein_index.get_column("protein").to_pylist(), families.network.graph
    return {(names[a], names[b]): value for a, b, value in zip(graph.a, graph.b, graph.strength, strict=True)}


@pytest.mark.parametrize("seed", range(5))
def test_merge_hits_by_pair_matches_residue_sets(write_file, monkeypatch, seed):
    monkeypatch.setattr(pairs, "_CHUNK_ROWS", 20)
    rng = np.random.default_rng(seed)
    lengths = dict(zip("abcdefg", rng.integers(50, 200, 7).tolist(), strict=True))
    text, residues, best = (
        "".join(format_family_hits([name], length) for name, length in lengths.items()),
        defaultdict(set),
        {},
    )
    for _ in range(80):
        query, target = rng.choice(list(lengths), 2, replace=False).tolist()
        spans = {name: sorted(rng.integers(1, lengths[name] + 1, 2).tolist()) for name in (query, target)}
        identity, score, evalue = rng.integers(20, 99), rng.integers(50, 55), rng.choice([1e-9, 1e-8, 1])
        text += format_hit(query, target, identity, spans[query], spans[target], evalue, score)
        if evalue < 1:
            pair = (min(query, target), max(query, target))
            best[pair] = max(best.get(pair, ()), (score, -evalue, identity))
            for name, (start, end) in spans.items():
                residues[pair, name] |= set(range(start, end + 1))
    coverage = {key: len(covered) / lengths[key[1]] for key, covered in residues.items()}
    expected = {pair: best[pair][2] * coverage[pair, pair[0]] * coverage[pair, pair[1]] for pair in best}
    assert get_strengths(domsieve.cluster_proteins(domsieve.read_hits(write_file(text)))) == pytest.approx(
        expected, rel=1e-5
    )


def test_merge_hits_by_pair_filters_on_shorter_coverage(write_file):
    hits = domsieve.read_hits(
        write_file(
            format_family_hits("a", 100) + format_family_hits("b", 400) + format_hit("b", "a", 60, (1, 60), (1, 60))
        )
    )
    assert len(domsieve.cluster_proteins(hits, method="single", min_coverage=0.6).families) == 1
    assert len(domsieve.cluster_proteins(hits, method="single", min_coverage=0.61).families) == 2


def test_compute_link_strengths_weighted_uses_longer_self_score(write_file):
    hits = domsieve.read_hits(
        write_file(format_family_hits("a", 100) + format_family_hits("b", 400) + format_hit("a", "b", score=120))
    )
    assert get_strengths(domsieve.cluster_proteins(hits, criterion="weighted")) == {("a", "b"): 0.15}


def test_compute_link_strengths_imputes_self_scores(write_file):
    hits = domsieve.read_hits(write_file(format_hit("a", "b", score=100)))
    proteins = domsieve.Proteins.from_sequences({"a": "W" * 100, "b": "A" * 200})
    bits = (0.267 * 4 * 200 - np.log(0.041)) / np.log(2)
    actual = domsieve.cluster_proteins(hits, proteins, criterion="weighted")
    assert get_strengths(actual) == {("a", "b"): pytest.approx(100 / bits)}
    with pytest.raises(domsieve.InputError, match="Provide the FASTA"):
        domsieve.cluster_proteins(hits, criterion="weighted")


def test_compute_link_strengths_breaks_evalue_ties_by_score(write_file):
    hits = domsieve.read_hits(
        write_file(format_hit("a", "b", evalue="0.0", score=700) + format_hit("a", "c", evalue="1e-320", score=900))
    )
    actual = get_strengths(domsieve.cluster_proteins(hits, criterion="evalue"))
    assert 200 < actual["a", "b"] < actual["a", "c"] < 200.001


@given(st.lists(st.text("ACWWX", min_size=1, max_size=150), min_size=2, max_size=2))
def test_compute_global_scores_matches_biopython(pair):
    expected = max(PairwiseAligner(scoring="blastp").score(*pair), 0) / max(map(len, pair))
    assert pairwise.compute_global_scores(pair, np.array([0]), np.array([1])).tolist() == [expected]


def test_compute_link_strengths_global_matches_biopython(monkeypatch):
    monkeypatch.setattr(pairwise, "_BATCH_CELLS", 10**6)
    proteins = domsieve.read_proteins(PROTEOMES)
    sequences = dict(zip(proteins.names, proteins.sequences, strict=True))
    matrix = substitution_matrices.load("BLOSUM62")
    aligner = PairwiseAligner(substitution_matrix=matrix, open_gap_score=-12, extend_gap_score=-1)
    actual = get_strengths(
        domsieve.cluster_proteins(domsieve.read_hits(EXAMPLE / "hits.tsv"), proteins, criterion="global")
    )
    assert len(actual) > 100
    for pair, strength in actual.items():
        first, second = map(sequences.get, pair)
        assert strength == max(aligner.score(first, second), 0) / max(len(first), len(second))
