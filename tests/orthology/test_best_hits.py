import warnings
from itertools import product

import numpy as np
import pytest

from domsieve import InputError, Species, read_genes, read_hits, reciprocal_best_hits
from tests.orthology.helpers import get_pairs, map_species_by_initial, parse_pairs


@pytest.fixture
def make_hits(write_file):
    def read(rows, measure="score", name="make_hits.tsv"):
        lines = rows.split(",") if isinstance(rows, str) else [" ".join(map(str, row)) for row in rows]
        return read_hits(
            write_file("".join("\t".join(line.split()) + "\n" for line in [f"query target {measure}", *lines]), name)
        )

    return read


@pytest.mark.parametrize("seed", range(8))
def test_reciprocal_best_hits_matches_brute_force(make_hits, seed):
    rng = np.random.default_rng(seed)
    names = [f"{species}{number}" for species in "abc" for number in range(5)]
    rows = [(a, b, rng.integers(50, 60)) for a, b in product(names, names) for _ in range(rng.integers(3))]

    def is_best(query, target):
        competing_hits = [(score, b) for a, b, score in rows if a == query and b[0] == target[0]]
        return bool(competing_hits) and (max(competing_hits)[0], target) in competing_hits

    expected = {frozenset([a, b]) for a, b in product(names, names) if a[0] != b[0] and is_best(a, b) and is_best(b, a)}
    assert get_pairs(reciprocal_best_hits(make_hits(rows), map_species_by_initial(names))) == expected != set()


def test_reciprocal_best_hits_ranks_and_filters_by_evalue(make_hits):
    result = make_hits("a1 b1 1e-320, a1 b2 1e-300, b1 a1 0, b2 a1 1e-300, a2 b3 1e-4, b3 a2 1e-4", "evalue")
    species = map_species_by_initial(result.names.to_pylist())
    assert get_pairs(reciprocal_best_hits(result, species)) == parse_pairs("a1:b1")
    assert get_pairs(reciprocal_best_hits(result, species, max_evalue=1e-3)) == parse_pairs("a1:b1 a2:b3")


def test_reciprocal_best_hits_needs_both_search_directions(make_hits):
    there, back, species = (
        make_hits("a1 b1 90, a1 b2 80"),
        make_hits("b1 a1 90, b2 a1 80"),
        map_species_by_initial(["a1", "b1", "b2"]),
    )
    assert get_pairs(reciprocal_best_hits([there, back], species)) == parse_pairs("a1:b1")
    with pytest.raises(InputError, match=r"one way only \(a against b\)"):
        reciprocal_best_hits(there, species)


def test_reciprocal_best_hits_rejects_deduplicated_pairs(make_hits):
    with pytest.raises(InputError, match="listed both ways"):
        reciprocal_best_hits(make_hits("a1 b1 90, b2 a2 80"), map_species_by_initial(["a1", "a2", "b1", "b2"]))


def test_reciprocal_best_hits_combines_isoforms(make_hits, write_file):
    result, species = (
        make_hits("a1 b1 90, b1 a2 95, a2 b2 60, b2 a2 60"),
        map_species_by_initial(["a1", "a2", "b1", "b2"]),
    )
    assert get_pairs(reciprocal_best_hits(result, species)) == parse_pairs("a2:b2")
    genes = read_genes(write_file("a1\tg\na2\tg\n", "genes.tsv"))
    assert get_pairs(reciprocal_best_hits(result, species, genes=genes)) == parse_pairs("a1:b1")


def test_reciprocal_best_hits_expands_shared_identifier(make_hits):
    species = Species.from_pairs([("WP_1", "a"), ("WP_1", "b"), ("c1", "c")])
    result = reciprocal_best_hits(make_hits("WP_1 WP_1 200, WP_1 c1 90, c1 WP_1 90"), species).pairs
    assert result.iloc[:, :4].to_numpy().tolist() == [
        ["WP_1", "WP_1", "a", "b"],
        ["WP_1", "c1", "a", "c"],
        ["WP_1", "c1", "b", "c"],
    ]


def test_reciprocal_best_hits_warns_of_capped_multi_species_search(make_hits):
    names = [f"{species}{number}" for species in "ab" for number in range(60)]

    def make_capped_hits(queries, targets, name):
        targets_by_query = [(query, targets[index % 7 * 5 :][:25]) for index, query in enumerate(queries)]
        return make_hits([(query, target, 50) for query, result in targets_by_query for target in result], name=name)

    def is_reported(*searches):
        with warnings.catch_warnings(record=True, action="always") as records:
            reciprocal_best_hits(searches, map_species_by_initial(names))
        return any("search was capped" in str(record.message) for record in records)

    assert is_reported(make_capped_hits(names, sorted(names, key=lambda name: name[1:]), "all"))
    assert not is_reported(
        make_capped_hits(names[:60], names[60:], "ab"), make_capped_hits(names[60:], names[:60], "ba")
    )
