import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact, pearsonr

import domsieve
from domsieve import Assignments, InputError, audit_flags, flag_isolated
from tests.helpers import TEST_DATA, compute_path_lengths

KEY = ["genome", "family"]


@pytest.fixture(scope="module")
def hits():
    return pd.read_csv(TEST_DATA / "example.tsv.gz", sep="\t")


@pytest.fixture(scope="module")
def flags(hits):
    return flag_isolated(hits)


def run_audit(flags, **inputs):
    sets = {name: Assignments.from_frame(inputs.pop(name)) for name in ("second", "later") if name in inputs}
    return audit_flags(flags, samples=200, **sets, **inputs)


def is_in(evidence, hits):
    return pd.MultiIndex.from_frame(evidence[KEY].astype(str)).isin(pd.MultiIndex.from_frame(hits[KEY]))


def test_audit_flags_overlap_test_matches_brute_force_and_fisher(hits, flags):
    pairs = hits.reset_index().merge(hits, on=["genome", "protein"], suffixes=("", "_other"))
    shared = pairs[["end", "end_other"]].min(axis=1) - pairs[["start", "start_other"]].max(axis=1) + 1
    stronger = pairs.eval("evalue_other < evalue or (evalue_other == evalue and score_other > score)")
    covered = stronger & (pairs.family != pairs.family_other) & (shared >= (pairs.end - pairs.start + 1) / 2)
    occurrences = flags.occurrences.assign(overlapped=~is_in(flags.occurrences, hits.drop(pairs["index"][covered])))

    tests = run_audit(flags).tests.set_index("against")
    for against, rows in (("all", occurrences), ("similar E-value", occurrences.query("evalue > 1e-4"))):
        table = pd.crosstab(~rows["flagged"], ~rows["overlapped"]).to_numpy()
        fractions = table[:, 0] / table.sum(axis=1)
        assert tests.loc[against, ["flagged_positive", "others_positive"]].tolist() == table[:, 0].tolist()
        assert tests.loc[against, "ratio"] == pytest.approx(fractions[0] / fractions[1], rel=1e-4)
        assert tests.loc[against, "p_value"] == pytest.approx(fisher_exact(table).pvalue, rel=1e-4)


def test_audit_flags_matched_comparison_ignores_stricter_cutoff(hits, flags):
    tests = run_audit(flags, later=hits[hits["evalue"] <= 0.01]).tests.query("test == 'removed'")
    assert tests["verdict"].tolist() == ["more often", "more often", "no clear difference"]
    assert tests["ratio"].iloc[-1] == 1


def test_audit_flags_detects_release_that_removes_flags(flags):
    tests = run_audit(flags, later=flags.kept).tests.query("test == 'removed'")
    assert set(tests["verdict"]) == {"more often"}
    assert tests["low"].isna().all()  # no other occurrence is removed, so the ratio has no interval
    assert tests["flagged_positive"].iloc[0] == flags.occurrences["flagged"].sum()


def test_audit_flags_ignores_what_later_release_did_not_search(hits, flags):
    retired, genome = hits.loc[hits["evalue"].idxmin(), KEY[::-1]]
    weak_only = hits.groupby("family")["evalue"].min().idxmax()
    later = hits[~hits["family"].isin([retired, weak_only]) & (hits["genome"] != genome)]
    evidence = run_audit(flags, later=later).evidence
    unknown = (evidence["family"] == retired) | (evidence["genome"] == genome)
    assert evidence["removed"].isna().tolist() == unknown.tolist()
    assert set(evidence[evidence["removed"].fillna(False)]["family"]) == {weak_only}
    assert not run_audit(flags, later=later[later["family"] < "PF01000"]).evidence["removed"].any()


def test_audit_flags_base_patterns_match_flag_isolated(hits, flags, monkeypatch):
    monkeypatch.setattr("domsieve.flagging.parsimony._BATCH_CELLS", 500)
    second = hits.sample(frac=0.5, random_state=0)
    audit = run_audit(flags, second=second)
    known = audit.evidence.dropna(subset="unconfirmed")
    assert known["unconfirmed"].tolist() == (~is_in(known, second)).tolist()
    by_consensus = flag_isolated(hits, flags.tree, second=Assignments.from_frame(second))
    assert audit.evidence["isolated_in_consensus"].tolist() == by_consensus.occurrences["isolated"].tolist()
    by_evalue = flag_isolated(hits, flags.tree, base_evalue=1e-8).occurrences["isolated"].sum()
    assert audit.ranks["isolated_base_1e-08"].sum() == pytest.approx(by_evalue, abs=0.1)
    with pytest.raises(InputError, match="made with a second method"):
        run_audit(by_consensus, second=second)


def test_audit_flags_source_distances_and_correlations_match_reference(hits, flags):
    sources = hits[KEY].sample(150, random_state=0)
    audit = run_audit(flags, sources=sources)
    names = sorted(flags.tree.tree.leaf_names)
    distances = pd.DataFrame(compute_path_lengths(flags.tree.normalised) / 2, names, names)
    nearest = {family: distances[list(set(rows["genome"]))].min(axis=1) for family, rows in sources.groupby("family")}
    evidence = audit.evidence.assign(log10_evalue=np.log10(audit.evidence["evalue"].clip(lower=1e-200)))
    expected = [nearest.get(family, {}).get(genome, np.nan) for genome, family in evidence[KEY].to_numpy()]
    assert evidence["source_distance"].tolist() == pytest.approx(expected, abs=1e-6, nan_ok=True)

    among = {
        "families": flags.families.assign(genomes=flags.occurrences.groupby("family").size().to_numpy()),
        "occurrences": evidence,
        "strong occurrences": evidence.query("evalue <= 1e-4"),
        "occurrences that are not sources": evidence[~is_in(evidence, sources)],
    }
    assert len(audit.correlations) == 5
    for row in audit.correlations.itertuples():
        result = pearsonr(*among[row.among][[row.x, row.y]].dropna().to_numpy().T)
        assert (row.r, row.p_value) == pytest.approx(tuple(result), rel=1e-4, abs=0)


def test_audit_flags_intervals_widen_if_one_family_has_the_signal():
    genomes = [f"g{number:02}" for number in range(40)]
    tree = domsieve.parse_newick(f"({','.join(genomes)});")
    rows = [(genome, f"full{family}", 0.01) for genome in genomes for family in range(20)]
    rows += [(genome, "odd", 0.01) for genome in genomes[:10]]
    rows += [(genome, f"rare{genome}", 0.01) for genome in genomes[:10]]
    hits = pd.DataFrame(rows, columns=[*KEY, "evalue"])
    later = hits[hits["family"] != "odd"].drop(range(0, 800, 39))
    row = run_audit(flag_isolated(hits, tree), later=later).tests.iloc[0]
    assert row["p_value"] < 1e-6
    assert (row["low"], row["verdict"]) == (0, "no clear difference")


def test_audit_flags_derives_classes_from_scop_codes(hits):
    codes = {family: f"{'abc'[number % 3]}.{number}.1" for number, family in enumerate(hits["family"].unique())}
    classes = run_audit(flag_isolated(hits.assign(family=hits["family"].map(codes)))).classes
    assert set(classes["class"]) == {"a: all alpha", "b: all beta", "c: alpha/beta"}


def test_audit_flags_ignores_genomes_missing_from_tree(hits, flags):
    pruned = flags.tree.tree.prune(flags.tree.tree.leaf_names[3:])
    tree = domsieve.adopt_tree(pruned, flags.assignments, skip_missing=True)
    inside = hits[hits["genome"].isin(pruned.leaf_names)]
    with_them, without = run_audit(flag_isolated(hits, tree)), run_audit(flag_isolated(inside, pruned))
    for table in ("tests", "ranks", "distributions", "correlations"):
        pd.testing.assert_frame_equal(getattr(with_them, table), getattr(without, table))
