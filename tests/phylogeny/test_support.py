import pytest

from domsieve import format_newick, parse_newick
from domsieve.phylogeny.clades import add_support
from tests.helpers import compute_bipartitions, list_clades, make_random_tree


@pytest.mark.parametrize("seed", range(5))
def test_add_support_counts_replicates_with_split(seed):
    tree, replicates = make_random_tree(seed, 6), [make_random_tree(seed + other, 6) for other in range(20)]
    everyone = frozenset(tree.leaf_names)
    expected = {
        clade: str(5 * sum(frozenset([clade, everyone - clade]) in compute_bipartitions(other) for other in replicates))
        for clade in list_clades(tree)
        if 1 < len(clade) < 5
    }
    labels = dict(zip(list_clades(tree), add_support(tree, replicates).names, strict=True))
    assert {clade: label for clade, label in labels.items() if len(clade) > 1 and label} == expected


def test_add_support_ignores_zero_length_branches():
    tree = parse_newick("((a:1,b:1):0,c:1,d:1);")
    assert format_newick(add_support(tree, [tree])) == "(c:1,d:1,(a:1,b:1)0:0);"
