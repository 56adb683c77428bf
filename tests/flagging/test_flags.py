import pandas as pd
import pytest

from domsieve import flag_isolated, parse_newick, read_assignments, read_trees
from domsieve.errors import DomsieveWarning
from tests.helpers import TEST_DATA

TREE = parse_newick("(((a,b),(c,d)),((e,f),(g,h)));")


def flag_rows(*rows, tree=TREE, **options):
    """Flag `rows`, after adding the family `core` to every genome."""
    core = [(genome, "p0", "core", 1e-50) for genome in tree.leaf_names]
    hits = pd.DataFrame([*core, *rows], columns=["genome", "protein", "family", "evalue"])
    return flag_isolated(hits, tree, **options)


@pytest.mark.parametrize(
    ("rows", "options", "flagged"),
    [
        ([("a", "p1", "x", 0.01)], {}, ["a"]),
        ([("a", "p1", "x", 1e-4)], {}, []),
        ([("a", "p1", "x", 1e-6)], {"weak_evalue": 1e-8}, ["a"]),
        ([("a", "p1", "x", None)], {}, []),
        ([("a", "p1", "x", 0.01), ("a", "p1", "x", 0.5)], {}, ["a", "a"]),
        ([("a", "p1", "x", 0.01), ("a", "p2", "x", 0.5)], {}, []),
        ([("a", "p1", "x", 0.01), ("a", "p2", "x", 0.5)], {"max_copies": 2}, ["a", "a"]),
        ([("a", "p1", "x", 0.01), ("b", "p1", "x", 0.01)], {}, []),
        ([("a", "p1", "x", 0.01), ("b", "p1", "x", 0.01)], {"base_evalue": 1e-5}, ["a", "b"]),
        ([("a", "p1", "x", 0.01), ("b", "p1", "x", 1e-9)], {"base_evalue": 1e-5}, []),
        ([("a", "p1", "x", 0.01), ("c", "p1", "x", 0.01)], {}, []),  # a tie
        ([("a", "p1", "x", 0.01), ("c", "p1", "x", 0.01)], {"gain_cost": 1}, ["a", "c"]),
    ],
)
def test_flag_isolated_applies_published_rule(rows, options, flagged):
    result = flag_rows(*rows, **options)
    assert result.flagged["genome"].tolist() == flagged
    assert len(result.kept) == 8 + len(rows) - len(flagged)


def test_flag_isolated_computes_gains_losses_and_age():
    result = flag_rows(*[(genome, "p1", "x", 1e-9) for genome in "abc"])
    columns = ["genomes", "gains", "losses", "cost", "leaf_gains", "potential_leaf_gains", "age"]
    families = result.families.set_index("family")[columns]
    assert families.loc["core"].tolist() == [8, 1, 0, 2, 0, 0, 1]
    assert families.loc["x"].tolist() == [3, 1, 1, 3, 0, 0, 0.666667]


def test_flag_isolated_ignores_unary_nodes():
    assert len(flag_rows(("a", "p1", "x", 0.01), tree=parse_newick("((((a)),b),(c,d));")).flagged) == 1


def test_flag_isolated_counts_other_genomes():
    flagged = flag_rows(("a", "p1", "x", 0.01), ("h", "p1", "x", 0.3), ("c", "p1", "y", 0.5)).flagged
    assert flagged["other_genomes"].tolist() == [1, 0, 1]


def test_flag_isolated_warns_without_weak_hits():
    with pytest.warns(DomsieveWarning, match="domsieve assign"):
        assert flag_rows().notes["occurrences weak enough to be judged"] == 0


def test_flag_isolated_handles_ladder_of_20000_leaves():
    ladder = parse_newick("(" * 19_999 + "g0" + "".join(f",g{leaf})" for leaf in range(1, 20_000)) + ";")
    assert flag_rows(("g77", "p1", "x", 0.01), tree=ladder).flagged["genome"].tolist() == ["g77"]


def test_flag_isolated_is_independent_of_batch_size(monkeypatch):
    hits = read_assignments(TEST_DATA / "example.tsv.gz")
    whole = flag_isolated(hits)
    monkeypatch.setattr("domsieve.flagging.parsimony._BATCH_CELLS", 250)
    batched = flag_isolated(hits)
    pd.testing.assert_frame_equal(batched.occurrences, whole.occurrences)
    pd.testing.assert_frame_equal(batched.families, whole.families)


def test_flag_isolated_matches_reference_values_on_real_data(shared_data):
    hits = read_assignments(shared_data / "assignments/real.tsv.gz")
    (tree,) = read_trees(shared_data / "genomes/proteomes/tree_three_domains_topology.nwk")
    result = flag_isolated(hits, tree)
    occurrences = result.occurrences
    assert (len(occurrences), occurrences["isolated"].sum(), (occurrences["margin"] == 0).sum()) == (20_471, 560, 312)
    assert occurrences["flagged"].sum() == 397
    assert result.families[["cost", "potential_leaf_gains"]].sum().tolist() == [5_861, 7_394]
    with_base = flag_isolated(hits, tree, base_evalue=1e-5).occurrences
    assert with_base[["isolated", "flagged"]].sum().tolist() == [2_330, 1_336]
