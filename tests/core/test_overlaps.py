import numpy as np
import pandas as pd
import pytest

from domsieve import Assignments, FamilyInfo
from domsieve.core.families import FamilyRecord

CLANS = {"x": "CL1", "y": "CL1", "z": None}


def make_family_info(nested=()):
    records = {name: FamilyRecord(name, name, clan=clan, nested=nested) for name, clan in CLANS.items()}
    return FamilyInfo(records, "families")


def get_rank(hit):
    return not hit.curated, not hit.tiles, hit.evalue, -hit.score


def is_displaced(hit, other, uses_clans, fraction):
    overlap = len(set(range(hit.start, hit.end + 1)) & set(range(other.start, other.end + 1)))
    if (hit.genome, hit.protein) != (other.genome, other.protein):
        return False
    if uses_clans and hit.curated and other.curated:
        return get_rank(other) < get_rank(hit) and overlap > 0 and CLANS[hit.family] == CLANS[other.family] == "CL1"
    return (
        hit.family != other.family
        and get_rank(other) < get_rank(hit)
        and overlap >= fraction * (hit.end - hit.start + 1)
    )


def select_greedily(hits, uses_clans, fraction):
    accepted = []
    for hit in sorted(hits.itertuples(), key=get_rank):
        if not any(is_displaced(hit, other, uses_clans, fraction) for other in accepted):
            accepted.append(hit)
    return [hit.Index for hit in accepted]


@pytest.mark.parametrize("uses_clans", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_is_overlapped_equals_sequential_greedy_selection(seed, uses_clans):
    rng = np.random.default_rng(seed)
    choices = {"genome": "ab", "protein": "pqr", "family": "xyz", "evalue": [0, 1e-9, 0.1], "score": [10, 20]}
    hits = pd.DataFrame({name: rng.choice(list(values), 90) for name, values in choices.items()})
    hits["start"] = rng.integers(1, 60, len(hits))
    hits["end"] = hits["start"] + rng.integers(0, 25, len(hits))
    hits["curated"] = rng.random(len(hits)) < 0.5
    tiling = select_greedily(hits[hits["curated"]].assign(tiles=False), uses_clans, 0.2)
    expected = ~hits.index.isin(select_greedily(hits.assign(tiles=hits.index.isin(tiling)), uses_clans, 0.5))
    assert 0 < expected.sum() < len(hits)

    for _ in ("forward", "reverse strand"):
        assignments = Assignments.from_frame(hits)
        assignments = assignments.add_family_info(make_family_info()) if uses_clans else assignments
        assert assignments.is_overlapped.tolist() == expected.tolist()
        hits.loc[::2, ["start", "end"]] = hits.loc[::2, ["end", "start"]].to_numpy()


def make_pair(host_hmm_end, guest_range, evalues):
    columns = {"start": [10, guest_range[0]], "end": [320, guest_range[1]], "hmm_end": [host_hmm_end, 180]}
    hits = {"genome": "a", "protein": "p", "family": ["x", "y"], "evalue": evalues, "hmm_start": 1} | columns
    return Assignments.from_frame(pd.DataFrame(hits))


@pytest.mark.parametrize("evalues", [(1e-60, 1e-20), (1e-20, 1e-60)])
@pytest.mark.parametrize(
    ("host_hmm_end", "guest_range", "expected_count"),
    [(130, (110, 290), 0), (305, (110, 290), 1), (130, (10, 200), 1), (130, (16, 312), 1)],
    ids=["in the insertion", "no insertion", "no flank", "covers the match states"],
)
def test_is_overlapped_keeps_a_domain_in_an_insertion(host_hmm_end, guest_range, expected_count, evalues):
    assert make_pair(host_hmm_end, guest_range, evalues).is_overlapped.sum() == expected_count


def test_is_overlapped_keeps_declared_nesting():
    hits = make_pair(305, (110, 290), (1e-60, 1e-20))
    assert hits.add_family_info(make_family_info()).is_overlapped.tolist() == [False, True]
    assert not hits.add_family_info(make_family_info(nested=("y",))).is_overlapped.any()


def test_is_overlapped_ranks_by_score_without_evalues():
    hits = {"genome": "a", "protein": "p", "family": ["x", "y"], "score": [20, 90], "start": 1, "end": 50}
    assert Assignments.from_frame(pd.DataFrame(hits)).is_overlapped.tolist() == [True, False]


def test_is_overlapped_is_false_without_position_or_protein():
    hits = pd.DataFrame({"genome": "a", "family": list("wxyz"), "evalue": [1e-9, 0.1, 1e-9, 0.1]})
    assert not Assignments.from_frame(hits).is_overlapped.any()
    hits = hits.assign(protein=["p", "p", None, None], start=[1, None, 1, 1], end=[9, None, 9, 9])
    assert not Assignments.from_frame(hits).is_overlapped.any()
