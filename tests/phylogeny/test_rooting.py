import dendropy
import pytest

from domsieve import InputError, format_newick, parse_newick
from domsieve.phylogeny.rooting import root_at_midpoint, root_by_outgroup
from tests.helpers import compute_bipartitions, compute_path_lengths, get_root_sides, make_random_tree


@pytest.mark.parametrize("seed", range(20))
def test_root_at_midpoint_matches_dendropy(seed):
    tree = make_random_tree(seed, 5 + seed, max_children=3)
    theirs = dendropy.Tree.get(data=format_newick(tree), schema="newick", rooting="force-rooted")
    theirs.reroot_at_midpoint()
    ours = root_at_midpoint(tree)
    depths = {leaf.taxon.label: leaf.distance_from_root() for leaf in theirs.leaf_node_iter()}
    assert dict(zip(ours.leaf_names, ours.depths[ours.leaves], strict=True)) == pytest.approx(depths)
    assert compute_path_lengths(ours) == pytest.approx(compute_path_lengths(tree))


def test_root_at_midpoint_on_node_adds_no_branch():
    rooted = root_at_midpoint(parse_newick("(a:1,(b:2,c:1):1);"))
    assert format_newick(rooted) == "(a:2,b:2,c:1);"


@pytest.mark.parametrize("seed", range(5))
def test_root_by_outgroup_accepts_any_split(seed):
    tree = make_random_tree(seed, 9, max_children=3)
    for sides in compute_bipartitions(tree):
        for outgroup in sides:
            rooted = root_by_outgroup(tree, outgroup)
            assert get_root_sides(rooted) == sides
            assert compute_path_lengths(rooted) == pytest.approx(compute_path_lengths(tree))


def test_root_by_outgroup_resolves_polytomy():
    assert format_newick(root_by_outgroup(parse_newick("(a,b,c,d,e);"), "de")) == "((d,e),(a,b,c));"


def test_root_by_outgroup_names_interleaved_leaves():
    with pytest.raises(InputError, match="e lies among"):
        root_by_outgroup(parse_newick("((a,b),(c,(d,e)));"), "cd")
