import shutil

import pytest

from domsieve import read_proteins, search_proteins
from domsieve.search import proteomes
from scripts.test_data.simulate_families import Setting, simulate
from tests.orthology.helpers import ORTHOLOGS


def get_interspecies_pairs(hits):
    table = hits.to_frame().query("query_genome != target_genome and evalue < 1e-20")
    return set(map(frozenset, zip(table["query"], table["target"], strict=True)))


@pytest.mark.skipif(not shutil.which("diamond"), reason="diamond is not installed")
def test_search_proteomes_matches_all_against_all_between_genomes(monkeypatch):
    monkeypatch.setattr(proteomes, "_MAX_SELF_SEARCH_RESIDUES", 0)
    proteins = simulate(Setting(species=3, depth=0.6, fragments=0), 12, seed=1).proteins
    search = proteomes.search_proteomes(proteins, "diamond", "sensitive")
    expected = get_interspecies_pairs(
        search_proteins(search.representatives, engine="diamond", sensitivity="sensitive")
    )
    fast = get_interspecies_pairs(search_proteins(search.representatives, engine="diamond", sensitivity="fast"))
    assert fast < expected
    assert len(get_interspecies_pairs(search.hits) ^ expected) < len(expected - fast) / 2
    representatives = [search.representatives.names[index] for index in search.representative_indices]
    assert [name.split("_")[0] for name in representatives] == [name.split("_")[0] for name in proteins.names]


def test_search_proteomes_searches_identical_sequences_once():
    proteins = read_proteins({"one": ORTHOLOGS / "oak.faa", "two": ORTHOLOGS / "oak.faa"})
    search = proteomes.search_proteomes(proteins, "phmmer", "sensitive")
    assert len(search.representatives) == len(set(proteins.sequences))
    assert [search.representatives.sequences[index] for index in search.representative_indices] == proteins.sequences
