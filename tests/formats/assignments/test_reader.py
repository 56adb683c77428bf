"""Several files, and mapping tables."""

import pytest

from domsieve import InputError, read_assignments
from domsieve.core.assignments import Occurrences

HITS = "protein\tfamily\tevalue\np1\tPF00069.28\t1e-9\np2\tPF00069.31\t1e-3\np3\tPF00001\t1e-9\n"


def count_copies(assignments):
    return Occurrences.from_assignments(assignments).copies.tolist()


def test_read_assignments_names_genomes_after_files(write_file):
    hits = read_assignments([write_file(HITS, "b.x.tsv"), write_file(HITS, "a.txt"), write_file("", "empty.tsv")])
    assert (hits.genomes, hits.families) == (("a", "b.x", "empty"), ("PF00001", "PF00069"))
    assert count_copies(hits) == [1, 2, 1, 2]


def test_read_assignments_rejects_duplicate_genome_name(write_file):
    with pytest.raises(InputError, match="would all be the genome 'a'"):
        read_assignments([write_file(HITS, "one/a.tsv"), write_file(HITS, "two/a.txt")])


@pytest.mark.parametrize("table", ["p1\tG\np2\tG\n", "Gene ID,Protein\nG,p1\nG,p2\n", ">p1 gene:G x\nM\n>p2 gene:G\nM"])
def test_read_assignments_counts_isoforms_once(write_file, table):
    hits = read_assignments(write_file(HITS), genes=[write_file(table, "genes")])
    assert count_copies(hits) == [1, 1]
    assert hits.notes["proteins not in the gene table, each counted as a gene"] == "1: p3"


def test_read_assignments_merges_models_by_family_map(write_file):
    hits = read_assignments(
        write_file(HITS), family_map=write_file("PF00069.1\tCL1\tnote\nPF00001\tCL1\tnote\n", "map")
    )
    assert (hits.families, count_copies(hits)) == (("CL1",), [3])


def test_read_assignments_copies_protein_to_each_genome(write_file):
    hits = read_assignments(write_file(HITS), protein_genomes=write_file("p1\ta\np1\tb\np2\tb\np9\tc\n", "owners"))
    assert sorted(hits.to_frame()[["genome", "protein"]].to_numpy().tolist()) == [["a", "p1"], ["b", "p1"], ["b", "p2"]]
    assert hits.genomes == ("a", "b", "c")
    assert hits.notes["proteins left out: not in the table of genomes"] == "1: p3"


@pytest.mark.parametrize(
    ("option", "table", "message"),
    [
        ("family_map", "x\tCL1\ny\tCL1\n", "Only 0 of the 2 models of the input"),
        ("family_map", "PF00001\ta\nPF00001\tb\n", "more than one family is given for PF00001"),
        ("family_map", "PF00001\nPF00069\n", "two columns"),
        ("family_map", "model\tfamily\n", "gives no model a family"),
        ("protein_genomes", "p1\ta\n", "Only 1 of the 3 proteins of the input"),
    ],
)
def test_read_assignments_rejects_mismatched_mapping_table(write_file, option, table, message):
    with pytest.raises(InputError, match=message):
        read_assignments(write_file(HITS), **{option: write_file(table, "side")})


def test_read_assignments_rejects_gene_table_without_genes(write_file):
    with pytest.raises(InputError, match="no protein is given a gene"):
        read_assignments(write_file(HITS), genes=[write_file("protein\tgene\np1\tNA\n", "side")])


@pytest.mark.parametrize("variant", ["Cafe\u0301 au lait", "Caf\u00e9  au lait", "Caf\u00e9\u00a0au lait"])
def test_read_assignments_merges_invisible_spelling_variants(write_file, variant):
    assert read_assignments(write_file(f"genome,family\nCaf\u00e9 au lait,x\n{variant},y\n")).genomes == (
        "Caf\u00e9 au lait",
    )


@pytest.mark.parametrize("variant", ["e. coli", "E. coli.", "E._coli"])
def test_read_assignments_names_both_visible_spelling_variants(write_file, variant):
    with pytest.raises(InputError, match=f"'E. coli' and '{variant}' look like one"):
        read_assignments(write_file(f"genome,family\nE. coli,x\n{variant},y\n"))


def test_read_assignments_rejects_one_file_per_profile(write_file):
    paths = [write_file(f"protein,family\np,{family}\nq,{family}\n", family) for family in ("K00001", "K00002")]
    with pytest.raises(InputError, match="one search for each profile"):
        read_assignments(paths)
    assert read_assignments(paths, protein_genomes=write_file("p\ta\nq\tb\n")).genomes == ("a", "b")


def test_read_assignments_rejects_parts_with_generic_genome_name(write_file):
    with pytest.raises(InputError, match="would all be the genome 'protein'"):
        read_assignments([write_file("genome,family\nprotein,x\n", name) for name in "ab"])


@pytest.mark.parametrize(
    ("text", "name"),
    [("item\tvalue\ngenomes\t6\n", "summary.tsv"), ("genome\tfamily\trelatives\tgenomes\na\tx\t3\t5\n", "missing.tsv")],
)
def test_read_assignments_names_domsieve_reports(write_file, text, name):
    with pytest.raises(InputError, match=f"this is domsieve's {name}"):
        read_assignments(write_file(text))


def test_read_assignments_rejects_two_files_of_one_species(write_file):
    text = "species,protein,family\nE. coli,p,f\n"
    with pytest.raises(InputError, match=r"would all be the genome 'E\. coli'"):
        read_assignments([write_file(text, "K12"), write_file(text, "O157")])


def test_read_assignments_joins_table_parts(write_file):
    first, second = (write_file(f"genome,family\na,{family}\n", family) for family in "xy")
    assert read_assignments([first, second]).families == ("x", "y")
    with pytest.raises(InputError, match="would all be"):
        read_assignments([first, first])


def test_read_assignments_rejects_file_with_disjoint_families(write_file):
    def format_hits(prefix):
        return "protein,family\n" + "".join(f"p,{prefix}{number}\n" for number in range(12))

    with pytest.raises(InputError, match="odd: no other file has any of its 12 families"):
        read_assignments(
            [
                write_file(format_hits("PF"), "a"),
                write_file(format_hits("PF"), "b"),
                write_file(format_hits("name"), "odd"),
            ]
        )


@pytest.mark.parametrize(
    "tables",
    [
        {"a.tsv": "p1,A\np2,A\n", "b.tsv": "p1,B\np2,C\n"},
        {"genes": "genome,protein,gene\na,p1,A\na,p2,A\nb,p1,B\nb,p2,C\n"},
    ],
)
def test_read_assignments_looks_up_genes_per_genome(write_file, tables):
    genes = [write_file(text, f"genes/{name}") for name, text in tables.items()]
    assert count_copies(read_assignments([write_file(HITS, "a"), write_file(HITS, "b")], genes=genes)) == [1, 1, 1, 2]
