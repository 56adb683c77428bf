from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from domsieve import Assignments, flag_isolated
from domsieve.core.assignments import Occurrences
from domsieve.core.families import FamilyInfo, FamilyRecord
from domsieve.flagging.model import load_model
from domsieve.flagging.trust import TrustThresholds, assess_trust

COLUMNS = ["genome", "protein", "family", "evalue", "start", "end"]
PROTEIN_LENGTH = 300
CLANS = {"host": None, "guest": "CL1", "sibling": "CL1", "loner": None, "unseen": "CL1"}
FAMILY_INFO = FamilyInfo(
    {name: FamilyRecord(name, name, clan=clan, gathering=(22, 22)) for name, clan in CLANS.items()}, "metadata"
)


def make_table(rows, library_size=4):
    """Complete rows of `COLUMNS` as `assign` would, for profiles of 80 positions with a threshold of 22 bits."""
    table = pd.DataFrame(rows, columns=COLUMNS)
    score = (7 - 3.2 * np.log10(table["evalue"].astype(float))).round(1)
    constants = {"hmm_start": 3, "hmm_end": 78, "hmm_length": 80, "bias": 0.1, "gathering": 22}
    constants |= {"protein_length": PROTEIN_LENGTH, "library_size": library_size}
    return table.assign(score=score, sequence_score=score, curated=score >= 22, **constants)


def make_architectures(guest="guest", genome="a"):
    """Return 12 proteins in which `guest` follows `host`."""
    spans = (("host", 10, 85), (guest, 200, 275))
    return [(genome, f"p{n}", family, 1e-12, start + n, end + n) for n in range(12) for family, start, end in spans]


def make_query(family="guest", evalue=0.01, genome="a"):
    return [(genome, "query", "host", 1e-12, 10, 85), (genome, "query", family, evalue, 205, 280)]


def flag_rows(rows, decoys=None, family_info=FAMILY_INFO, library_size=4, **options):
    hits = Assignments.from_frame(make_table(rows, library_size))
    if isinstance(decoys, list):
        decoys = make_table(decoys)
    return flag_isolated(hits.add_family_info(family_info) if family_info else hits, decoys=decoys, **options)


def get_hit(flags, family="guest", protein="query", genome="a"):
    hits = flags.trust.to_arrow().to_pandas()
    return hits[(hits["family"] == family) & (hits["protein"] == protein) & (hits["genome"] == genome)].iloc[0]


def reverse_row(row):
    return (*row[:4], PROTEIN_LENGTH + 1 - row[5], PROTEIN_LENGTH + 1 - row[4])


def test_flag_isolated_adds_domain_in_its_usual_context_in_one_genome():
    flags = flag_rows([*make_architectures(), *make_query(), ("a", "alone", "loner", 0.01, 205, 280)], decoys=[])
    added, rejected = get_hit(flags), get_hit(flags, "loner", "alone")
    assert (added["reason"], rejected["reason"]) == ("weak, supported", "insufficient evidence")
    assert added["evidence"].startswith("beside host, as in other proteins")
    assert added["qvalue"] <= 0.01 < rejected["qvalue"]
    assert (flags.trust.curated_count, flags.trust.addition_count) == (25, 1)
    assert flags.trust.expected_false_count == pytest.approx(1 - added["confidence"])


def test_flag_isolated_judges_strong_hit_below_gathering_threshold():
    hit = get_hit(
        flag_rows([*make_architectures(), ("a", "query", "loner", 9e-5, 205, 280)], min_confidence=1), "loner"
    )
    assert hit["reason"] == "insufficient evidence"


@pytest.mark.parametrize("family_info", [FAMILY_INFO, None])
def test_flag_isolated_scores_decoy_in_forward_context(family_info):
    host, guest = make_query()
    expected = get_hit(flag_rows([*make_architectures(), host, guest], family_info=family_info))["confidence"]
    flags = flag_rows([*make_architectures(), host], [reverse_row(guest)], family_info)
    assert flags.trust.candidates.decoy_confidence.tolist() == [expected]


def test_flag_isolated_lets_better_decoy_displace_real_hit():
    host, guest = make_query()
    flags = flag_rows([*make_architectures(), host, (*guest[:2], "loner", *guest[3:])], [reverse_row(guest)])
    assert len(flags.trust.candidates.decoy_confidence) == 1
    assert len(flags.trust.candidates.confidence) == 0


@pytest.mark.parametrize("real_genomes", ["", "a", "c"])
def test_assess_trust_counts_decoys_of_genomes_without_hits(real_genomes):
    hits = Assignments.from_frame(make_table([row for name in "abc" for row in make_architectures(genome=name)]))
    real = hits.select_rows(hits.to_frame()["genome"].isin(list(real_genomes)).to_numpy())
    decoys = Assignments.from_frame(make_table([("b", "p", "loner", 0.01, 5, 80)]))
    thresholds = TrustThresholds.from_options(None, None, has_decoys=True)
    occurrences = map(Occurrences.from_assignments, (real, decoys))
    trust = assess_trust(*occurrences, np.zeros(len(real), bool), np.ones(3), 1e-4, thresholds, load_model().predict)
    assert (len(trust.candidates.decoy_confidence), trust.summarise()["additions"]) == (1, 0)
    assert len(trust.to_arrow()) == len(real)


def test_flag_isolated_discards_decoy_under_curated_domain():
    decoy = reverse_row(("a", "p0", "loner", 0.01, 15, 90))
    assert len(flag_rows(make_architectures(), [decoy]).trust.candidates.decoy_confidence) == 0


@pytest.mark.parametrize("prefix", ["", "reversed_"])
def test_flag_isolated_drops_context_if_decoys_cannot_be_mapped(prefix):
    decoys = make_table([("a", f"{prefix}p{n}", "loner", 0.01, 110, 185) for n in range(25)])
    rows = [*make_architectures(), *make_query()]
    flags = flag_rows(rows, decoys if prefix else decoys.drop(columns="protein_length"))
    assert flags.notes["domain context"].startswith("not used")
    assert get_hit(flags)["confidence"] < get_hit(flag_rows(rows))["confidence"]


def test_flag_isolated_confidence_is_independent_of_decoys():
    rows = [*make_architectures(), *make_query()]
    decoys = [reverse_row(("a", "query", "guest", 0.001, start, start + 75)) for start in (100, 205)]
    assert get_hit(flag_rows(rows, decoys))["confidence"] == get_hit(flag_rows(rows))["confidence"]


def test_flag_isolated_gives_strains_the_confidence_of_one_genome():
    def make_genome(name):
        return [*make_architectures(genome=name), *make_query("loner", genome=name)]

    strains = [row for name in "abcdefghij" for row in make_genome(name)]
    expected = get_hit(flag_rows(make_genome("a")), "loner")["confidence"]
    assert get_hit(flag_rows(strains), "loner")["confidence"] == expected < 0.9


@pytest.mark.parametrize(
    ("family", "library_size", "sibling_evalue", "family_info", "expected"),
    [
        ("loner", 4, None, FAMILY_INFO, "family"),
        ("loner", 5, None, None, "clan"),
        ("guest", 4, None, FAMILY_INFO, "clan"),
        ("guest", 5, None, FAMILY_INFO, "family"),
        ("guest", 5, 0.5, FAMILY_INFO, "family"),
        ("guest", 5, 0.002, FAMILY_INFO, "clan"),
    ],
)
def test_flag_isolated_resolves_family_only_against_all_siblings(
    family, library_size, sibling_evalue, family_info, expected
):
    rows = [*make_architectures(family), *make_query(family, 0.001, "b")]
    rows += [("b", "query", "sibling", sibling_evalue, 205, 280)] if sibling_evalue else []
    flags = flag_rows(rows, family_info=family_info, library_size=library_size, weak_evalue=0.01)
    hit = get_hit(flags, family, genome="b")
    assert hit["resolution"] == expected
    assert ("family uncertain" in hit["evidence"]) == (family_info is None)
    assert flags.families.set_index("family")["genomes"][family] == 1 + (expected == "family")


@pytest.mark.parametrize(("end", "expected"), [(218, "too short"), (280, "weak, supported")])
def test_flag_isolated_rejects_fragments(end, expected):
    rows = [*make_architectures(), ("a", "query", "guest", 0.001, 205, end)]
    assert get_hit(flag_rows(rows, min_confidence=0))["reason"] == expected


@pytest.mark.parametrize("seed", range(3))
def test_flag_isolated_additions_are_maximal_and_do_not_overlap(seed):
    rng = np.random.default_rng(seed)
    starts, lengths = rng.integers(1, 200, 300), rng.integers(20, 100, 300)
    rows = [
        ("a", f"p{rng.integers(40)}", rng.choice(list(CLANS)), 10 ** -rng.exponential(2.5), start, start + length)
        for start, length in zip(starts, lengths, strict=True)
    ]
    trust = flag_rows(rows, min_confidence=0).trust
    hits = trust.to_arrow().to_pandas().assign(added=trust.is_addition, trusted=trust.is_trusted)
    blocked = set()
    for _, group in hits.groupby("protein"):
        for left, right in combinations(group.itertuples(), 2):
            residues = [set(range(hit.start, hit.end + 1)) for hit in (left, right)]
            if len(residues[0] & residues[1]) > 0.2 * min(map(len, residues)):
                blocked |= {hit.Index for hit, other in ((left, right), (right, left)) if other.trusted}
    assert trust.addition_count > 20
    assert set(hits.index[hits["added"]]) == set(hits.index[~hits["curated"]]) - blocked


@pytest.mark.parametrize(("gathering", "nested", "expected"), [(None, (), 0), ((22, 22), (), 1), ((22, 22), ("y",), 0)])
def test_add_family_info_nests_curated_siblings_only_as_declared(gathering, nested, expected):
    table = pd.DataFrame([("a", "p", "x", 1e-40, 1, 300), ("a", "p", "y", 1e-9, 100, 200)], columns=COLUMNS)
    hits = Assignments.from_frame(table.assign(hmm_start=1, hmm_end=[190, 100], curated=True))
    records = {name: FamilyRecord(name, name, clan="CL1", gathering=gathering, nested=nested) for name in "xy"}
    assert hits.add_family_info(FamilyInfo(records, "metadata")).is_overlapped.sum() == expected
