from collections import Counter

import pandas as pd
import pytest

import domsieve
from domsieve import InputError, flag_isolated, parse_newick, tabulate_domains
from domsieve.annotation.tables import format_result
from tests.helpers import TEST_DATA, get_lineage

COLUMNS = ["genome", "protein", "family", "evalue", "start", "end"]


@pytest.fixture(scope="module")
def annotation():
    return tabulate_domains(flag_isolated(domsieve.read_assignments(TEST_DATA / "example.tsv.gz")))


def flag_rows(rows, tree=None, **columns):
    return flag_isolated(pd.DataFrame(rows, columns=COLUMNS).assign(**columns), tree and parse_newick(tree))


def test_trusted_and_rejected_partition_the_hits(annotation):
    actual = pd.concat([annotation.trusted, annotation.rejected])[COLUMNS].to_numpy().tolist()
    assert sorted(actual) == sorted(pd.read_csv(TEST_DATA / "example.tsv.gz", sep="\t")[COLUMNS].to_numpy().tolist())
    assert set(annotation.trusted["reason"]).isdisjoint(annotation.rejected["reason"])


def test_counts_equal_distinct_proteins_resolved_to_a_family(annotation):
    assert "clan" in set(annotation.trusted["resolution"])
    resolved = annotation.trusted.query("resolution == 'family'")
    expected = Counter(
        (family, genome) for family, genome, _ in set(map(tuple, resolved[["family", "genome", "protein"]].to_numpy()))
    )
    actual = annotation.counts.set_index("family").stack()
    assert actual[actual > 0].to_dict() == expected


def test_architectures_list_each_proteins_domains_in_order(annotation):
    expected = {}
    for row in annotation.trusted.sort_values(["start", "end", "family"]).itertuples():
        expected.setdefault((row.genome, row.protein), []).append(row.name + "?" * (row.resolution == "clan"))
    actual = annotation.architectures.set_index(["genome", "protein"])
    assert actual["architecture"].str.split("~").to_dict() == expected
    assert actual["additions"].sum() == annotation.notes["additions"] > 0


def test_events_replay_to_the_counts_of_each_genome(annotation):
    tree, counts = annotation.labelled_tree, annotation.counts.set_index("family")
    branches = annotation.branches.set_index("node")
    for leaf in tree.leaves:
        families = set()
        for node in sorted(get_lineage(tree, leaf)):
            events = annotation.events[annotation.events["node"] == tree.names[node]]
            families |= set(events["family"][events["event"] == "gain"])
            families -= set(events["family"][events["event"] == "loss"])
            assert len(families) == branches.loc[tree.names[node], "families"]
        counted = set(counts.index[counts[tree.names[leaf]] > 0])
        unresolved = set(annotation.trusted["family"][annotation.trusted["genome"] == tree.names[leaf]]) - counted
        assert families - unresolved == counted
        assert unresolved.isdisjoint(events["family"])
    assert branches[["gains", "losses"]].sum().equals(annotation.flags.families[["gains", "losses"]].sum())


def test_labelled_tree_avoids_the_names_of_genomes():
    flags = flag_rows([(genome, "p", "x", 1e-30, 1, 90) for genome in ("N1", "N_0", "c")], "((N1,N_0),c);")
    assert set(tabulate_domains(flags).labelled_tree.names) == {"N1", "N_0", "c", "N__0", "N__1"}


@pytest.mark.parametrize(
    ("family", "curated", "expected"),
    [
        ("PF00001", [True, True], "2 domains pass Pfam's thresholds."),
        ("TIGR00001", [True, False], "1 domain passes curated thresholds."),
        ("x", [None, None], "1 domain passes an E-value cutoff of 0.0001."),
    ],
)
def test_format_result_names_the_threshold(family, curated, expected):
    flags = flag_rows([("a", "p", family, 1e-30, 1, 90), ("a", "q", family, 1, 1, 20)], curated=curated)
    assert format_result(flags) == f"{expected} domsieve adds none."


def test_format_result_counts_additions_and_marks_model_estimates(annotation):
    added = int(annotation.trusted["evidence"].notna().sum())
    base = len(annotation.trusted) - added
    expected = f"{base:,} domains pass an E-value cutoff of 0.0001. domsieve adds {added:,} ("
    assert annotation.notes["result"].startswith(expected)
    assert annotation.notes["result"].endswith("expected to be false (a model's estimate, without decoys).")


def test_tabulate_domains_matches_genomes_and_keeps_proteins_without_domains(write_file):
    flags = flag_rows([("E coli", "p", "x", 1e-30, 1, 3), ("b", "p", "y", 1e-30, 1, 3)])
    files = [write_file(">p kinase\nMKVL\n>q porin\nMK\n", "E_coli.faa"), write_file(">p lyase\nMKV\n", "b.faa")]
    table = tabulate_domains(flags, proteins=domsieve.read_proteins(files).drop_sequences()).architectures
    assert table.fillna({"architecture": ""}).to_numpy().tolist() == [
        ["E coli", "p", "kinase", 4, "x", 0],
        ["E coli", "q", "porin", 2, "", 0],
        ["b", "p", "lyase", 3, "y", 0],
    ]


@pytest.mark.parametrize(
    ("genome", "protein", "message"), [("z", "p", "genomes of the hits"), ("a", "z", "proteins of the hits")]
)
def test_tabulate_domains_rejects_other_proteomes(genome, protein, message):
    proteins = domsieve.Proteins.from_sequences({protein: "MKV"}, genome).drop_sequences()
    with pytest.raises(InputError, match=message):
        tabulate_domains(flag_rows([("a", "p", "x", 1e-30, 1, 3)]), proteins=proteins)


def test_plot_events_collapses_a_large_tree():
    genomes = [f"g{number}" for number in range(200)]
    ladder = "(" * 199 + genomes[0] + "".join(f",{genome})" for genome in genomes[1:]) + ";"
    annotation = tabulate_domains(flag_rows([(genome, "p", "x", 1e-30, 1, 90) for genome in genomes], ladder))
    names = domsieve.plot_events(annotation).axes[0].artists[0].labels
    assert (len(names), names[-1].text) == (60, "N59: 141 genomes")
