import numpy as np
import pandas as pd
import pytest

import domsieve
from domsieve import Alignment, InputError, Proteins, Species, defaults, orthologs_from_alignments
from domsieve.orthology.distances import Distances, compute_corrected_distances
from domsieve.orthology.rearranging import EVENT_COST, MutableGeneTree, iter_spr_moves, rearrange_tree
from domsieve.orthology.reconciliation import Reconciler
from scripts.test_data.simulate_families import Setting, simulate
from tests.helpers import compute_bipartitions, compute_path_lengths, list_clades, make_random_tree
from tests.orthology.helpers import (
    compute_reference_events,
    get_pairs,
    make_random_family,
    map_species_by_initial,
    parse_pairs,
)

RESIDUES = np.array(list("ARNDCQEGHILKMFPSTWYV"))


def mutate(sequence, fraction, seed):
    """Substitute a random `fraction` of the residues; `fraction` is a scalar or one value per residue."""
    rng = np.random.default_rng(seed)
    residues = np.array(list(sequence))
    return "".join(np.where(rng.random(len(residues)) < fraction, rng.choice(RESIDUES, len(residues)), residues))


def compute_distances(*rows):
    alignment = Alignment.from_sequences(rows)
    return compute_corrected_distances(alignment.codes, alignment.alphabet).matrix


ANCESTOR = mutate("A" * 648, 1, 0)


@pytest.fixture(scope="module")
def simulated():
    simulated = simulate(Setting(species=6, length=120), 25, seed=50)
    return simulated, domsieve.align_families(simulated.proteins, simulated.clustering)


@pytest.mark.parametrize("seed", range(0, 12, 4))
@pytest.mark.parametrize("paralogs", [1, 2, 7])
def test_orthologs_from_alignments_pairs_fragment_that_best_hits_miss(paralogs, seed):
    # The slide's library: an identical match cut from 648 residues to 240, and the isoforms of three paralogues.
    genes = {"CG7235": mutate(ANCESTOR, 0.43, seed + 1), "CG16954": mutate(ANCESTOR, 0.58, seed + 2)}
    genes["CG12101"] = mutate(ANCESTOR, 0.4, seed + 3)
    isoforms = [(f"{gene}-P{letter}", sequence) for letter in "ABC" for gene, sequence in genes.items()]
    query, library = {"CG2830": ANCESTOR}, {"short": ANCESTOR[:240], **dict(isoforms[:paralogs])}
    proteins = Proteins.from_sequences(query | library)
    species = Species.from_pairs(dict.fromkeys(query, "fly") | dict.fromkeys(library, "library"))

    def get_query_pairs(result):
        return {pair for pair in get_pairs(result) if "CG2830" in pair}

    best = domsieve.reciprocal_best_hits(domsieve.search_proteins(proteins), species)
    assert get_query_pairs(best)
    assert not get_query_pairs(best) & parse_pairs("CG2830:short")
    family = domsieve.Clustering.from_frame(pd.DataFrame({"protein": proteins.names, "cluster": "Hsp60"}))
    result = orthologs_from_alignments(domsieve.align_families(proteins, family), species)
    assert get_query_pairs(result) == parse_pairs("CG2830:short")


def test_orthologs_from_alignments_halves_errors_of_best_hits(simulated):
    simulated, alignments = simulated
    best = get_pairs(domsieve.reciprocal_best_hits(domsieve.search_proteins(simulated.proteins)))
    result = orthologs_from_alignments(alignments)
    assert 2 * len(get_pairs(result) ^ simulated.orthologs) < len(best ^ simulated.orthologs)
    assert compute_bipartitions(result.species_tree) == compute_bipartitions(simulated.species_tree)


def test_orthologs_from_alignments_ignores_input_order(simulated):
    simulated, alignments = simulated
    transformed = [
        Alignment.from_sequences(
            {item.identifiers[row]: item.get_row(row) for row in range(item.depth)[::-1]}, item.name
        )
        for item in reversed(alignments.members)
    ]
    one, other = (
        orthologs_from_alignments(item, Species.from_proteins(simulated.proteins)) for item in (alignments, transformed)
    )
    assert one.pairs.equals(other.pairs)


def test_orthologs_tables_agree_with_pairs(simulated):
    result = orthologs_from_alignments(simulated[1])
    orthologs = result.pairs.query("relation == 'ortholog'").astype(str)
    assert result.families["ortholog_pairs"].sum() == len(orthologs) == result.proteins["orthologs"].sum() / 2
    between = orthologs.query("species_a == 's01' and species_b == 's04'")
    assert result.shared.loc["s01", "s04"] == between["protein_a"].nunique()
    assert result.shared.loc["s04", "s01"] == between["protein_b"].nunique()
    assert (
        orthologs_from_alignments(simulated[1], paralogs=False)
        .pairs.astype(str)
        .equals(orthologs.reset_index(drop=True))
    )


def test_compute_corrected_distances_is_additive():
    steps = [mutate("A" * 20_000, 1, 0)]
    for seed in range(1, 7):
        steps.append(mutate(steps[-1], 0.1, seed))
    distances = compute_distances(*steps)[0]
    differing = [np.mean(np.array(list(steps[0])) != np.array(list(step))) for step in steps]
    assert 6 <= distances[6] / distances[1] < 7.5
    assert differing[6] / differing[1] < 5


def test_compute_corrected_distances_corrects_rate_of_conserved_fragment():
    fractions = np.repeat([0.05, 0.3], 1500)
    rows = [mutate(mutate("A" * 3000, 1, 0), fractions, seed) for seed in range(1, 9)]
    matrix = compute_distances(*rows, rows[0][:1500] + "-" * 1500)
    assert matrix[-1, 0] == 0
    assert 0.65 < matrix[-1, 1:-1].mean() / matrix[0, 1:-1].mean() < 1.1
    assert compute_distances(rows[0][:1500], rows[1][:1500])[0, 1] < 0.3 * matrix[0, 1]


def test_orthologs_from_alignments_pairs_disjoint_fragments():
    copy = mutate(ANCESTOR, 0.4, 1)
    rows = {"a1": ANCESTOR[:200] + "-" * 448, "b1": "-" * 448 + ANCESTOR[448:], "c1": mutate(ANCESTOR, 0.05, 2)}
    rows |= {f"{species}2": mutate(copy, 0.05, seed) for seed, species in enumerate("abc", 3)}
    result = orthologs_from_alignments(Alignment.from_sequences(rows), map_species_by_initial(rows))
    assert get_pairs(result) == parse_pairs("a1:b1 a1:c1 b1:c1 a2:b2 a2:c2 b2:c2")


@pytest.mark.parametrize(
    "rows",
    [("MKW", "MKW", "MKW"), ("MK--", "--WH", "----"), ("XXW", "XXX", "WXX"), ("WW", "PP", "DD"), ("AC", "GT", "AT")],
)
def test_orthologs_from_alignments_accepts_uninformative_rows(rows):
    named = dict(zip(["a1", "b1", "c1"], rows, strict=True))
    assert (
        len(get_pairs(orthologs_from_alignments(Alignment.from_sequences(named), map_species_by_initial(named)))) == 3
    )


@pytest.mark.parametrize("rearrange", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_orthologs_from_alignments_pairs_identical_proteins(seed, rearrange):
    species_tree = make_random_tree(seed, 20)
    species = {f"p{number}": name for number, name in enumerate(sorted(species_tree.leaf_names))}
    alignment = Alignment.from_sequences(dict.fromkeys(species, ANCESTOR))
    result = orthologs_from_alignments(
        alignment, Species.from_pairs(species), species_tree=species_tree, rearrange=rearrange
    )
    assert len(get_pairs(result)) == 20 * 19 // 2


@pytest.mark.parametrize(("residues", "is_changed"), [(30, True), (3000, False)])
def test_rearrange_tree_changes_only_weak_branches(residues, is_changed):
    tree = domsieve.parse_newick("((a1:0.2,a2:0.2):0.01,(b1:0.2,b2:0.2):0.01);")
    species, names = {name: name[0] for name in tree.leaf_names}, sorted(tree.leaf_names)
    distances = Distances(compute_path_lengths(tree), np.full(4, residues))
    rearranged = rearrange_tree(tree, species, Reconciler.from_species("ab"), distances, names)
    assert len(compute_reference_events(rearranged, species)[0]) == (1 if is_changed else 2)


@pytest.mark.parametrize("seed", range(10))
def test_rearrange_tree_reduces_events_and_keeps_depths(seed):
    tree, species, species_tree = make_random_family(seed, 25, 6)
    distances = Distances(1 - np.eye(25), np.full(25, 300.0))
    rearranged = rearrange_tree(tree, species, Reconciler(species_tree), distances, sorted(tree.leaf_names))
    (before, losses_before), (after, losses_after) = (
        compute_reference_events(item, species, species_tree) for item in (tree, rearranged)
    )
    assert len(after) + losses_after < len(before) + losses_before
    depths = [dict(zip(item.leaf_names, item.depths[item.leaves], strict=True)) for item in (tree, rearranged)]
    assert all(depths[1][leaf] > depth - 1e-9 for leaf, depth in depths[0].items())
    assert np.median([depths[1][leaf] - depth for leaf, depth in depths[0].items()]) == pytest.approx(0)
    assert set(rearranged.child_counts) == {0, 2}
    assert list_clades(rearranged)[0] == list_clades(tree)[0]


@pytest.mark.parametrize("seed", range(5))
def test_iter_spr_moves_predicts_event_change(seed):
    tree, species, species_tree = make_random_family(seed, 14, 6)
    inputs = tree, species, Reconciler(species_tree), Distances(1 - np.eye(14), np.ones(14)), sorted(tree.leaf_names)

    def count_events(mutable_tree):
        duplications, losses = compute_reference_events(
            domsieve.Tree.from_parents(mutable_tree.parents, mutable_tree.lengths, tree.names), species, species_tree
        )
        return len(duplications) + losses

    mutable_tree, movable = MutableGeneTree(*inputs), np.flatnonzero(tree.parents > 0).tolist()
    moves = [(node, move) for node in movable for move in iter_spr_moves(mutable_tree, node)]
    assert moves
    for node, move in moves:
        moved = MutableGeneTree(*inputs)
        if move.target != mutable_tree.get_sibling(node):
            moved.move(node, move.target)
        assert count_events(moved) == count_events(mutable_tree) + move.event_change


def test_compute_quartet_support_protects_deep_branch():
    def format_clade(species):
        return "(" * 15 + f"{species}0:0.6" + "".join(f",{species}{n}:0.6):0" for n in range(1, 16))

    tree = domsieve.parse_newick(
        f"(({format_clade('aa')},{format_clade('ab')}):0.015,({format_clade('ba')},{format_clade('bb')}):0.015);"
    )
    species, names = {name: name[0] for name in tree.leaf_names}, sorted(tree.leaf_names)
    mutable_tree = MutableGeneTree(
        tree, species, Reconciler.from_species("ab"), Distances(compute_path_lengths(tree), np.full(64, 300)), names
    )
    sides = [(node, parent) for parent in mutable_tree.children[0] for node in mutable_tree.children[parent]]
    assert mutable_tree.compute_quartet_support(*sides) > EVENT_COST


def test_orthologs_from_alignments_rejects_oversized_family(simulated, monkeypatch):
    monkeypatch.setattr(defaults, "MAX_FAMILY_SIZE", 5)
    with pytest.raises(InputError, match="5 proteins a family"):
        orthologs_from_alignments(simulated[1])


@pytest.mark.parametrize("second_copy", ["1", "2"])
def test_orthologs_from_alignments_merges_only_parts_of_one_gene(second_copy):
    ancestors = {"1": ANCESTOR, "2": mutate(ANCESTOR, 0.5, 1)}
    rows = {
        f"{species}{copy}": mutate(ancestor, 0.1, 10 * int(copy) + seed)
        for copy, ancestor in ancestors.items()
        for seed, species in enumerate("abcd")
    }
    rows |= {"aN": rows["a1"][:300] + "-" * 348, "aC": "-" * 300 + rows[f"a{second_copy}"][300:]}
    del rows["a1"]
    rows.pop(f"a{second_copy}", None)
    result = orthologs_from_alignments(Alignment.from_sequences(rows), map_species_by_initial(rows))
    assert result.notes["duplications"] == 1
    assert parse_pairs(f"aN:b1 aC:b{second_copy}") <= get_pairs(result)
    assert set(result.pairs["type"].dropna()) == {"one-to-one"}
    assert len(result.orthogroups.single_copy_core) == 2
    assert ("split genes, counted once" in result.notes) == (second_copy == "1")
