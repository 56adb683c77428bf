import gzip
import re
from functools import cache

import numpy as np
import pytest
from pyhmmer import easel, plan7

import domsieve
from domsieve.engines.hmmer import digitise_sequences
from domsieve.search.encoding import EncodedProfiles, EncodedSequences
from domsieve.search.gapped import FORWARD, VITERBI, GappedScorer
from domsieve.search.prefilter import Prefilter
from tests.helpers import TEST_DATA
from tests.hmmer_helpers import list_hit_rows, run_hmmsearch

PROFILES = TEST_DATA / "assign/profiles.hmm.gz"
AMINO = easel.Alphabet.amino()
RESIDUES = list("ACDEFGHIKLMNPQRSTVWY")


@pytest.fixture(params=[16, 32, 64])
def vector_bytes(request, monkeypatch):
    """LLVM emulates the vector widths that this processor lacks."""
    monkeypatch.setattr("domsieve.util.simd.get_vector_bytes", lambda: request.param)


@cache
def read_hmms():
    return list(domsieve.ProfileLibrary.read(PROFILES))


@cache
def make_borderline_sequences():
    """Make degraded copies of the profiles' consensus sequences, with gaps, repeats and biased flanks."""
    rng, sequences = np.random.default_rng(0), []
    for hmm in read_hmms()[:4] * 600:
        consensus = np.array(list(hmm.consensus.upper()))
        domain = np.tile(consensus, rng.integers(1, 3))
        domain = domain[rng.random(len(domain)) > rng.uniform(0, 0.3)]
        is_mutated = rng.random(len(domain)) < rng.uniform(0.4, 0.8)
        domain[is_mutated] = rng.choice([*RESIDUES * 5, *"XBZJUO"], is_mutated.sum())
        positions = rng.integers(len(domain), size=rng.integers(15))
        domain = np.insert(domain, positions, rng.choice(RESIDUES, len(positions)))
        favoured = np.array(RESIDUES)[
            np.argsort(np.array(hmm.composition) / plan7.Background(AMINO).residue_frequencies)
        ]
        flank = rng.choice(favoured[-rng.integers(8, 21) :], rng.integers(200))
        sequences.append("".join([*flank, *domain]))
    return sequences


@cache
def find_hmmer_pairs(**filters):
    pipeline, targets = plan7.Pipeline(AMINO, E=1e9, **filters), digitise_sequences(make_borderline_sequences())
    return {
        (index, int(hit.name)) for index, hmm in enumerate(read_hmms()[:4]) for hit in pipeline.search_hmm(hmm, targets)
    }


@cache
def make_varied_hmms():
    """Sample profiles with arbitrary transitions, at lengths around the numbers of lanes."""
    randomness = easel.Randomness(1)
    hmms = [plan7.HMM.sample(AMINO, length, randomness) for length in (1, 2, 7, 8, 9, 16, 33, 70)]
    return hmms + read_hmms()[:2]


def compute_reference_score(hmm, sequence, add):
    """Score a multihit local alignment cell by cell. `add` is `np.maximum` for Viterbi, `np.logaddexp` for Forward."""
    length, occupancy = len(sequence), [1.0]
    for mm, mi, _, _, _, dm, _ in np.array(hmm.transition_probabilities, float)[:-1]:
        occupancy.append(occupancy[-1] * (mm + mi) + (1 - occupancy[-1]) * dm)
    occupancy = np.array(occupancy[1:])
    entry = np.log(occupancy / (occupancy @ np.arange(hmm.M, 0, -1)))
    mm, mi, md, im, ii, dm, dd = np.log(np.maximum(np.array(hmm.transition_probabilities)[1:], 1e-3).T)
    scores = np.array(hmm.to_profile().emission_scores)[:, 2 : 2 * hmm.M + 2 : 2]
    move, loop = np.log(3 / (length + 3)), np.log(length / (length + 3)) * (add is np.logaddexp)
    if add is np.maximum:  # HMMER's Viterbi filter rounds each score to 1/500 bit
        unit = np.log(2) / 500
        entry, mm, mi, md, im, ii, dm, dd, scores = (
            np.rint(nats / unit) * unit for nats in (entry, mm, mi, md, im, ii, dm, dd, scores)
        )
    match, insert, delete = np.full((3, hmm.M), -np.inf)
    before_hit, after_hit = 0, -np.inf
    for residue in sequence.sequence:
        diagonal = np.append(-np.inf, add.reduce([match + mm, insert + im, delete + dm])[:-1])
        insert = add(match + mi, insert + ii)
        match = add(diagonal, add(before_hit, after_hit) + move + entry) + scores[residue]
        for node in range(1, hmm.M):
            delete[node] = add(match[node - 1] + md[node - 1], delete[node - 1] + dd[node - 1])
        before_hit, after_hit = before_hit + loop, add(after_hit + loop, add.reduce([*match, *delete]) + np.log(0.5))
    return after_hit + move - 3 * (add is np.maximum)


@pytest.mark.parametrize(("semiring", "add"), [(VITERBI, np.maximum), (FORWARD, np.logaddexp)])
def test_score_pairs_matches_reference(vector_bytes, semiring, add):
    hmms, consensus = make_varied_hmms(), read_hmms()[0].consensus.upper()
    long_deletion, two_hits = consensus[:7] + consensus[-7:], consensus[10:18] + "XBZ" + consensus[5:13]
    targets = digitise_sequences(["W", long_deletion, two_hits, *make_borderline_sequences()[:2]])
    pairs = np.argwhere(np.ones((len(hmms), len(targets)))).copy()
    scorer = GappedScorer.from_profiles(EncodedProfiles.from_hmms(hmms), semiring)
    scores = scorer.score_pairs(EncodedSequences.from_digital(targets), pairs)
    expected = np.array(
        [compute_reference_score(hmms[index], targets[target], add) for index, target in pairs.tolist()]
    )
    is_finite = np.isfinite(scores)
    assert is_finite.mean() > 0.9
    assert scores[is_finite] == pytest.approx(expected[is_finite], abs=0.008)
    assert (expected[~is_finite] > 13).all()


@pytest.mark.parametrize(
    ("relaxed", "tightened"),
    [
        ({"F1": 0.04}, {"F1": 0.01}),
        ({"bias_filter": False}, {"F1": 0.01}),
        ({"F2": 2e-3}, {"F2": 5e-4}),
        ({"F3": 2e-5}, {"F3": 5e-6}),
    ],
    ids=["msv", "bias", "viterbi", "forward"],
)
def test_borderline_sequences_straddle_threshold(relaxed, tightened):
    assert find_hmmer_pairs(**tightened) < find_hmmer_pairs() < find_hmmer_pairs(**relaxed)


def test_find_candidates_keeps_hmmer_hits_and_few_others(vector_bytes):
    candidates = Prefilter(read_hmms()[:4]).find_candidates(digitise_sequences(make_borderline_sequences()))
    expected = find_hmmer_pairs()
    assert expected <= set(map(tuple, candidates.tolist()))
    assert len(candidates) < 1.2 * len(expected)


def test_find_candidates_keeps_hits_of_profile_without_composition(write_file):
    text = re.sub(rb" +COMPO.*\n", b"", gzip.decompress(PROFILES.read_bytes()))
    hmm, *_ = domsieve.ProfileLibrary.read(write_file(text))
    targets = digitise_sequences(make_borderline_sequences()[::4])
    expected = {int(hit.name) for hit in plan7.Pipeline(AMINO).search_hmm(hmm, targets)}
    assert hmm.composition is None
    assert len(expected) > 50
    assert expected <= set(Prefilter([hmm]).find_candidates(targets)[:, 1])


def test_find_candidates_keeps_overflowing_scores():
    consensus = read_hmms()[0].consensus.upper()
    targets = digitise_sequences(["A", consensus * (100_000 // len(consensus)), "A" * 99_000 + consensus])
    assert Prefilter(read_hmms()[:1]).find_candidates(targets).tolist() == [[0, 1], [0, 2]]


def test_assign_matches_hmmsearch_on_borderline_sequences(run_cli, write_file, monkeypatch):
    monkeypatch.setattr("domsieve.search.hmmsearch._should_prefilter", lambda *_: True)
    records = (f">p{index}\n{sequence}\n" for index, sequence in enumerate(make_borderline_sequences()))
    proteome, profiles = write_file("".join(records), "genome.faa"), write_file(gzip.decompress(PROFILES.read_bytes()))
    expected = list_hit_rows(domsieve.read_assignments(run_hmmsearch(profiles, proteome)))
    result = run_cli("assign", proteome, "--profiles", profiles)
    assert len(expected) > 400
    assert list_hit_rows(domsieve.read_assignments(result.out / "assignments.tsv")) == expected
