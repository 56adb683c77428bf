import numpy as np
import pandas as pd
import pytest

from domsieve import (
    Assignments,
    InputError,
    adopt_tree,
    build_tree,
    defaults,
    format_newick,
    parse_newick,
    read_assignments,
)
from tests.helpers import TEST_DATA, get_root_sides, list_clades


def make_assignments(**genomes):
    """Lower-case families are strong hits, and capitals weak ones."""
    rows = [(genome, f.lower(), 1e-20 if f.islower() else 0.1) for genome, text in genomes.items() for f in text]
    return Assignments.from_frame(pd.DataFrame(rows, columns=["genome", "family", "evalue"]))


def test_build_tree_ignores_weak_hits_and_copies():
    plain = build_tree(make_assignments(a="xyz", b="xy", c="xw", d="w"))
    noisy = build_tree(make_assignments(a="xyzzzW", b="xy", c="xwYZ", d="w"))
    assert format_newick(noisy.tree) == format_newick(plain.tree)


def test_build_tree_lists_genome_with_only_weak_hits():
    built = build_tree(make_assignments(a="xy", b="x", c="XY"))
    assert built.tree.leaf_names == ("a", "b")
    assert built.notes["genomes left out: no hit with an E-value of 1e-05 or less"] == "1: c"


def test_build_tree_gives_identical_genomes_no_lengths_or_support():
    built = build_tree(make_assignments(a="xyz", b="xyz", c="xyz", d="xyz", e="xyz"), bootstrap=5)
    assert not built.tree.depths.any()
    assert set(built.tree.names) == {*"abcde", "", "0"}


def test_build_tree_clamps_and_counts_negative_lengths():
    built = build_tree(make_assignments(a="x", b="y", c="xy"), distance="simpson")
    assert built.notes["negative branch lengths set to zero"] == 1
    assert np.nanmin(built.tree.lengths) == 0


def test_build_tree_groups_real_relatives_with_high_support():
    archaea = {"Saccharolobus_islandicus", "Saccharolobus_solfataricus"}
    tree = build_tree(read_assignments(TEST_DATA / "example.tsv.gz"), outgroup=sorted(archaea), bootstrap=30).tree
    assert archaea in get_root_sides(tree)
    support = dict(zip(list_clades(tree), tree.names, strict=True))
    assert int(support[frozenset(["Mycobacterium_avium", "Mycobacterium_tuberculosis"])]) >= 90


def test_build_tree_resolves_strains_of_distant_species():
    """Three species share a few families at random, which must not obscure the pairs of strains within each."""
    rng = np.random.default_rng(0)
    rows = []
    for species in "abc":
        for pair in "123":
            for strain in "xy":
                families = [f"{species}{n}" for n in range(300)] + [f"{species}{pair}_{n}" for n in range(30)]
                families += [f"mobile{n}" for n in range(12) if rng.random() < 0.4]
                rows += [(species + pair + strain, family) for family in families]
    hits = Assignments.from_frame(pd.DataFrame(rows, columns=["genome", "family"]))
    pairs = {frozenset([species + pair + "x", species + pair + "y"]) for species in "abc" for pair in "123"}
    assert pairs <= set(list_clades(build_tree(hits).tree))
    assert not pairs <= set(list_clades(build_tree(hits, distance="log-korbel").tree))


def test_build_tree_bootstrap_is_independent_of_process_count(monkeypatch):
    hits = read_assignments(TEST_DATA / "example.tsv.gz")
    expected = format_newick(build_tree(hits, bootstrap=10).tree)
    monkeypatch.setattr("domsieve.genome_tree.building._MIN_JOINS_PER_PROCESS", 1)
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 2)
    assert format_newick(build_tree(hits, bootstrap=10).tree) == expected


def test_build_tree_rejects_one_genome():
    with pytest.raises(InputError, match=r"two genomes.*only a"):
        build_tree(make_assignments(a="xy"))


def test_build_tree_rejects_too_many_genomes():
    many = pd.DataFrame({"genome": range(2 * defaults.MAX_JOINED_GENOMES), "family": "x"})
    with pytest.raises(InputError, match=r"100,000 genomes would need \d+ GB"):
        build_tree(Assignments.from_frame(many))


def adopt_newicks(newicks, genomes="abcd", **options):
    hits = Assignments.from_frame(pd.DataFrame({"genome": list(genomes), "family": "x"}))
    return adopt_tree([parse_newick(newick) for newick in newicks.split()], hits, **options)


@pytest.mark.parametrize(
    ("newick", "options", "expected", "root"),
    [
        ("(a:1,(b:1,(c:1,d:9):1):1);", {}, "(a:1,(b:1,(c:1,d:9):1):1);", "as given"),
        ("(a,b,(c,d));", {}, "(a,b,(c,d));", "as given"),
        ("[&R](a:1,b:1,(c:1,d:8):1);", {}, "(a:1,b:1,(c:1,d:8):1);", "as given"),
        ("(a:1,b:1,(c:1,d:8):1);", {}, "(d:5,(c:1,(a:1,b:1):1):3);", "midpoint, because the tree was unrooted"),
        ("(a:1,b:1,(c:1,d:8):1);", {"root": "keep"}, "(a:1,b:1,(c:1,d:8):1);", "as given"),
        ("(a:1,(b:1,(c:1,d:9):1):1);", {"root": "midpoint"}, "(d:6,(c:1,(a:2,b:1):1):3);", "midpoint"),
        ("((a,b),(c,(d,z)));", {"outgroup": ["z"]}, "(d,(c,(a,b)));", "outgroup z"),
        ("(a:1,b:2); ((c:1,z:1):1,d:1);", {}, "((a:1,b:2):0,(c:2,d:1):0);", "as given; 2 trees were joined"),
        ("((((a),b)),(c,(d)));", {}, "((a,b),(c,d));", "as given"),
    ],
)
def test_adopt_tree_roots_and_prunes(newick, options, expected, root):
    adopted = adopt_newicks(newick, **options)
    assert (format_newick(adopted.tree), adopted.notes["root"]) == (expected, root)


def test_adopt_tree_renames_leaves_and_reports_inexact_matches():
    adopted = adopt_newicks("(E_coli,(RS_GCF_000000001.1,other));", ["E coli", "GCF_000000001.1"])
    assert adopted.tree.leaf_names == ("E coli", "GCF_000000001.1")
    assert "E coli = E_coli" in adopted.notes["genomes matched to leaves spelled otherwise"]
    assert adopted.notes["leaves left out: no data"] == "1: other"


def test_adopt_tree_rejects_or_skips_missing_genome():
    with pytest.raises(InputError, match=r"yeasst \(close to yeast\).*skip_missing"):
        adopt_newicks("(a,b,yeast);", ["a", "b", "yeasst"])
    skipped = adopt_newicks("(a,b,yeast);", ["a", "b", "yeasst"], skip_missing=True)
    assert skipped.notes["genomes left out: not in the tree"] == "1: yeasst"


@pytest.mark.parametrize(
    ("newick", "options", "message"),
    [
        ("((a,b),(c,d)); ((a,c),(b,d));", {}, "2 trees, and they share leaves"),
        ("((a,b),(c,d));", {"root": "outgroup"}, "Name at least one"),
        ("((a,b),(c,d));", {"root": "keep", "outgroup": ["a"]}, "Choose one of the two"),
        ("((a,b),(c,d));", {"outgroup": ["z"]}, "outgroup is not in the tree: z"),
    ],
)
def test_adopt_tree_rejects_contradictory_options(newick, options, message):
    with pytest.raises(InputError, match=message):
        adopt_newicks(newick, **options)
