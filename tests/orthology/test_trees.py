from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from Bio import Phylo
from hypothesis import given
from hypothesis import strategies as st

import domsieve
from domsieve import InputError, Species, orthologs_from_trees, parse_newick
from domsieve.orthology.reconciliation import Reconciler, resolve_polytomies
from domsieve.orthology.rooting import Root, count_events_by_root, find_min_variance_points, root_by_min_duplications
from domsieve.phylogeny.clades import compute_leaf_distances
from domsieve.phylogeny.rooting import reroot_tree
from tests.helpers import (
    AWKWARD_NAMES,
    compute_bipartitions,
    compute_path_lengths,
    get_lineage,
    get_root_sides,
    list_clades,
    make_random_tree,
)
from tests.orthology.helpers import (
    ORTHOLOGS,
    compute_reference_events,
    get_pairs,
    make_random_family,
    map_species_by_initial,
    parse_pairs,
)

with_random_families = given(st.integers(0, 10**6), st.integers(2, 14), st.integers(2, 7), st.booleans())


def make_reconciler(species_tree, is_used):
    return Reconciler(species_tree) if is_used else Reconciler.from_species(species_tree.leaf_names)


@pytest.mark.parametrize("with_species_tree", [False, True])
def test_orthologs_from_trees_solves_plant_example_from_any_root(with_species_tree):
    (tree,) = domsieve.read_trees(ORTHOLOGS / "plant_genes.nwk")
    species = domsieve.read_species(ORTHOLOGS / "plant_species.tsv")
    species_tree = domsieve.read_trees(ORTHOLOGS / "plant_species.nwk") if with_species_tree else None
    ones, twos = ([name for name in tree.leaf_names if f"-{number}" in name] for number in "12")
    paralogs = {frozenset([one, two]) for one in ones for two in twos} | parse_pairs("Rice-2a:Rice-2b")
    for node in range(1, len(tree)):
        result = orthologs_from_trees(reroot_tree(tree, node, 0.5), species, species_tree=species_tree, reroot=True)
        assert frozenset(["Arabidopsis"]) in get_root_sides(result.trees["tree"].tree)
        assert get_pairs(result, "paralog") == paralogs
        assert get_pairs(result) == set(map(frozenset, combinations(tree.leaf_names, 2))) - paralogs
    types = result.pairs.set_index(["protein_a", "protein_b"])["type"]
    assert types["Barley-1", "Wheat-1"] == "one-to-one"
    assert (types["Maize-2", "Rice-2a"], types["Rice-2a", "Wheat-2"]) == ("one-to-many", "many-to-one")


@with_random_families
def test_count_events_by_root_matches_reference(seed, leaves, species, with_species_tree):
    tree, species_of, species_tree = make_random_family(seed, leaves, species)
    counts = count_events_by_root(tree, species_of, make_reconciler(species_tree, with_species_tree))
    assert list(map(Root, range(1, len(tree)))) == sorted(counts)
    for root, (duplications, losses) in counts.items():
        transformed = reroot_tree(tree, root.node, 0.01)
        expected, losses_expected = compute_reference_events(
            transformed, species_of, species_tree if with_species_tree else None
        )
        assert duplications == len(expected)
        assert not with_species_tree or losses == losses_expected


@with_random_families
def test_count_events_by_root_matches_resolved_polytomies(seed, leaves, species, with_species_tree):
    tree, species_of, species_tree = make_random_family(seed, leaves, species, 5)
    reconciler = make_reconciler(species_tree, with_species_tree)
    for root, (duplications, losses) in count_events_by_root(tree, species_of, reconciler).items():
        transformed = reroot_tree(tree, root.node, None if root.is_polytomy else 0.01)
        binary = resolve_polytomies(transformed, species_of, reconciler)
        assert binary.child_counts.max() == 2
        assert set(list_clades(transformed)) <= set(list_clades(binary))
        expected, losses_expected = compute_reference_events(
            binary, species_of, species_tree if with_species_tree else None
        )
        assert duplications == len(expected)
        assert not with_species_tree or losses == losses_expected


@given(st.integers(0, 10**6), st.integers(2, 14))
def test_resolve_polytomies_follows_species_tree(seed, leaves):
    species_tree = make_random_tree(seed, leaves)
    names = species_tree.leaf_names
    binary = resolve_polytomies(
        parse_newick(f"({','.join(names)});"), {name: name for name in names}, Reconciler(species_tree)
    )
    assert set(list_clades(binary)) == set(list_clades(species_tree))


@with_random_families
def test_root_by_min_duplications_is_optimal(seed, leaves, species, with_species_tree):
    tree, species_of, species_tree = make_random_family(seed, leaves, species)
    misleading = Reconciler(make_random_tree(seed + 2, species))
    rooted = root_by_min_duplications(tree, species_of, make_reconciler(species_tree, with_species_tree), misleading)

    def count(tree):
        return len(compute_reference_events(tree, species_of, species_tree if with_species_tree else None)[0])

    assert count(rooted) == min(count(reroot_tree(tree, node, 0.01)) for node in range(1, len(tree)))
    assert compute_bipartitions(rooted) == compute_bipartitions(tree)


@with_random_families
def test_orthologs_from_trees_classifies_by_last_common_ancestor(seed, leaves, species, with_species_tree):
    tree, species_of, species_tree = make_random_family(seed, leaves, species)
    if len(set(species_of.values())) > 1:
        used = species_tree if with_species_tree else None
        result = orthologs_from_trees(tree, Species.from_pairs(species_of), species_tree=used, keep_root=True)
        duplications, below = compute_reference_events(tree, species_of, used)[0], list_clades(tree)
        expected = {True: set(), False: set()}
        for a, b in combinations(tree.leaves, 2):
            ancestor = max(set(get_lineage(tree, a)) & set(get_lineage(tree, b)))
            expected[below[ancestor] in duplications].add(below[a] | below[b])
        assert (get_pairs(result, "paralog"), get_pairs(result)) == (expected[True], expected[False])


@pytest.mark.parametrize("seed", range(3))
def test_find_min_variance_points_matches_grid_search(seed):
    tree = make_random_tree(seed, 9, 3)
    for node, (height, *measures) in list(enumerate(zip(*find_min_variance_points(tree), strict=True)))[1:]:
        transformed = [reroot_tree(tree, node, up) for up in (height, *np.linspace(0, tree.spans[node], 9))]
        paths, *others = (item.depths[item.leaves] for item in transformed)
        assert measures == pytest.approx([paths.mean(), paths.var(), paths.min()])
        assert paths.var() <= min(map(np.var, others)) + 1e-9


def test_orthologs_from_trees_finds_hidden_paralogs_with_species_tree():
    tree, species = parse_newick("((a1,c1),b2);"), map_species_by_initial(["a1", "b2", "c1"])
    assert len(get_pairs(orthologs_from_trees(tree, species))) == 3
    assert get_pairs(
        orthologs_from_trees(tree, species, species_tree=parse_newick("((a,b),c);"), keep_root=True)
    ) == parse_pairs("a1:c1")
    assert len(get_pairs(orthologs_from_trees(tree, species, species_tree=parse_newick("(a,b,c);")))) == 3


def test_orthologs_from_trees_classifies_polytomy_children_pairwise():
    tree = parse_newick("((a1,b1),(a2,b2),c1,d1);")
    result = orthologs_from_trees(tree, map_species_by_initial(tree.leaf_names))
    assert get_pairs(result, "paralog") == parse_pairs("a1:a2 a1:b2 b1:a2 b1:b2")


@pytest.fixture
def infer_from_newick(write_file):
    def find(newick, species_tree=None, **options):
        trees = domsieve.read_gene_trees(write_file(newick, "tree.nwk"))
        species = map_species_by_initial(name for tree in trees.values() for name in tree.leaf_names)
        return orthologs_from_trees(trees, species, species_tree=species_tree and parse_newick(species_tree), **options)

    return find


@pytest.mark.parametrize("newick", ["(a1,b1,c1,(a2,b2,c2));", "((a1,b1,(c1,(a2,b2,c2))));"])
def test_orthologs_from_trees_treats_basal_polytomy_as_unrooted(infer_from_newick, newick):
    assert get_pairs(infer_from_newick(newick)) == parse_pairs("a1:b1 a1:c1 b1:c1 a2:b2 a2:c2 b2:c2")


def test_orthologs_from_trees_roots_at_polytomy(infer_from_newick, tmp_path):
    result = infer_from_newick("[&U](a1,b1,c1,d1);", "((a,b),(c,d));")
    assert (len(get_pairs(result)), result.notes["duplications"]) == (6, 0)
    domsieve.write_nhx(result.trees.values(), tmp_path / "trees.nhx")
    assert domsieve.read_gene_trees(tmp_path / "trees.nhx")["trees"].rooted


@pytest.mark.parametrize(("tip", "inner", "orthologs"), [(0.1, 2e-6, 6), (0.1, 0.01, 4), (0, 0, 4)])
def test_orthologs_from_trees_collapses_zero_length_branch(infer_from_newick, tip, inner, orthologs):
    result = infer_from_newick(f"((a1:{tip},c1:{tip}):{inner},b1:{tip},d1:{tip});", "(((a,b),c),d);")
    assert len(get_pairs(result)) == orthologs


@pytest.mark.parametrize(("label", "is_kept"), [("69", False), ("0.69", False), ("99/60", False), ("0.7", True)])
def test_orthologs_from_trees_collapses_unsupported_branch(infer_from_newick, label, is_kept):
    newick = f"(((a1,c1){label},b1),d1);"
    assert get_pairs(
        infer_from_newick(newick, "(((a,b),c),d);", min_support=0, keep_root=True), "paralog"
    ) == parse_pairs("a1:b1 b1:c1")
    assert bool(get_pairs(infer_from_newick(newick, "(((a,b),c),d);", keep_root=True), "paralog")) == is_kept


def test_orthologs_from_trees_rejects_min_support_without_labels(infer_from_newick):
    with pytest.raises(InputError, match="no support values"):
        infer_from_newick("((a1,b1)n1,c1);", min_support=70)


def test_orthologs_from_trees_reports_protein_in_several_families(infer_from_newick):
    assert infer_from_newick("(a1,b1);(a1,b2);").notes["proteins in several families, paired in each"] == "1: a1"


def test_orthologs_from_trees_breaks_ties_independently_of_input_root():
    # Rooting on any of the three inner branches is as good as on the others.
    tree = parse_newick("((a1:1,b1:1):1,(a2:1,c2:1):1,(b3:1,c3:1):1);")
    species = map_species_by_initial(tree.leaf_names)
    result = [orthologs_from_trees(reroot_tree(tree, node, 0.5), species, reroot=True) for node in range(1, len(tree))]
    assert len({frozenset(get_root_sides(item.trees["tree"].tree)) for item in result}) == 1


def test_orthologs_from_trees_replaces_worse_root_unless_keep_root():
    tree = parse_newick("(a1,(b1,(a2,b2)));")
    species = map_species_by_initial(tree.leaf_names)
    assert get_pairs(orthologs_from_trees(tree, species)) == parse_pairs("a1:b1 a2:b2")
    assert get_pairs(orthologs_from_trees(tree, species, keep_root=True)) == parse_pairs("a2:b2")
    unrooted = replace(tree, rooted=False)
    assert get_pairs(orthologs_from_trees(unrooted, species, keep_root=True)) == parse_pairs("a1:b1 a2:b2")


def test_orthologs_from_trees_keeps_weak_branches_under_true_duplication(infer_from_newick):
    result = infer_from_newick("(((a1,b1)40,(a2,b2,d2)40)99,c1);", keep_root=True)
    assert parse_pairs("a1:b2 a2:b1") <= get_pairs(result, "paralog")
    assert set(result.pairs.query("relation == 'paralog'")["consistency"]) == {0.67}


@pytest.mark.parametrize(
    ("newick", "expected"),
    [
        ("(((a1,b1),c1),((a2,b2),c2));", {"a1 b1 c1", "a2 b2 c2"}),
        ("(((a1,b1),(a2,b2)),c1);", {"a1 a2 b1 b2 c1"}),
        ("(((a1,b1),c1),(a2,b2));", {"a1 b1 c1", "a2 b2"}),
        ("((a1,c1),b1);", {"a1 b1 c1"}),
    ],
)
def test_orthologs_from_trees_cuts_orthogroups_at_species_root(infer_from_newick, newick, expected):
    groups = infer_from_newick(newick, "((a,b),c);", keep_root=True).orthogroups.proteins
    assert set(groups.groupby("orthogroup")["protein"].agg(lambda names: " ".join(sorted(names)))) == expected


@pytest.mark.parametrize("seed", range(3))
def test_compute_leaf_distances_matches_path_lengths(seed):
    tree = make_random_tree(seed, 9, 3)
    order = np.argsort(tree.leaf_names)
    assert compute_leaf_distances(tree)[np.ix_(order, order)] == pytest.approx(compute_path_lengths(tree))


def test_orthologs_from_trees_handles_deep_tree():
    count = 1500
    tree = parse_newick("(" * (count - 1) + "a0" + "".join(f",{'ab'[n % 2]}{n})" for n in range(1, count)) + ";")
    result = orthologs_from_trees(tree, map_species_by_initial(tree.leaf_names), reroot=True, paralogs=False)
    assert result.notes["duplications"] == count - 3


def test_orthologs_from_trees_reports_species_missing_from_tree():
    species = Species.from_pairs({"x": "Zea mays", "y": "Oryza sativa"})
    with pytest.raises(InputError, match=r"lacks 1 of the 2 species: Oryza sativa \(close to Oryza_sativva\)"):
        orthologs_from_trees(parse_newick("(x,y);"), species, species_tree=parse_newick("(Zea_mays,Oryza_sativva);"))


@pytest.mark.parametrize("leaves", ["oak|p,elm|p", "oak_p,elm_p"])
def test_orthologs_from_trees_accepts_species_prefix(leaves):
    result = orthologs_from_trees(parse_newick(f"({leaves});"), Species.from_pairs([("p", "oak"), ("p", "elm")]))
    assert result.pairs.iloc[0, :5].tolist() == ["p", "p", "elm", "oak", "ortholog"]


def test_orthologs_from_trees_rejects_ambiguous_identifier():
    with pytest.raises(InputError, match=r"p is a protein of elm, oak.*elm\|p"):
        orthologs_from_trees(parse_newick("(p,q);"), Species.from_pairs([("p", "oak"), ("p", "elm"), ("q", "elm")]))


def test_write_nhx_round_trips_through_biopython(tmp_path):
    tree = make_random_tree(1, len(AWKWARD_NAMES))
    renamed = dict(zip(tree.leaf_names, AWKWARD_NAMES, strict=True))
    tree = replace(tree, names=tuple(renamed.get(name, "") for name in tree.names))
    species = Species.from_pairs({name: AWKWARD_NAMES[-1 - index % 3] for index, name in enumerate(AWKWARD_NAMES)})
    result = orthologs_from_trees({"F 1": tree, "F2": parse_newick("(NA,001);")}, species)
    domsieve.write_nhx(result.trees.values(), tmp_path / "trees.nhx")
    again = domsieve.read_gene_trees(tmp_path / "trees.nhx")
    assert orthologs_from_trees(again, species).pairs.equals(result.pairs)
    second = tmp_path.joinpath("trees.nhx").read_text().splitlines()[1]
    tmp_path.joinpath("second.nhx").write_text(second)
    root = Phylo.read(tmp_path / "second.nhx", "newick").root
    assert (root.name, root.comment) == ("F2", "&&NHX:D=N")
    assert [leaf.comment for leaf in root.clades] == ["&&NHX:S=#7", "&&NHX:S=a__b___c_"]
