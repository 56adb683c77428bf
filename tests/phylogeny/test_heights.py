import pytest

from domsieve import format_newick, parse_newick
from domsieve.phylogeny.clades import normalise_tree
from tests.helpers import make_random_tree


@pytest.mark.parametrize(
    ("newick", "expected"),
    [
        ("((a:1,b:5):1,c:9);", "(c:1,(a:0.75,b:0.75):0.25);"),  # m = 3 and b = 1
        ("((a,b),c);", "(c:1,(a:0.5,b:0.5):0.5);"),
        ("(((a:1,b:1):1,c:2):8,d:10);", "(d:1,(c:0.2,(a:0.1,b:0.1):0.1):0.8);"),
        ("((a:0,b:0):0,c:0);", "(c:1,(a:0,b:0):1);"),
    ],
)
def test_compute_normalised_heights_matches_worked_examples(newick, expected):
    assert format_newick(normalise_tree(parse_newick(newick))) == expected


@pytest.mark.parametrize("seed", range(5))
def test_normalise_tree_puts_leaves_at_distance_one(seed):
    tree = normalise_tree(make_random_tree(seed, 30, max_children=4))
    assert tree.depths[tree.leaves] == pytest.approx(1)
