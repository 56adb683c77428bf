"""Manifests and two-column tables, as people save them."""

import pytest

from domsieve import InputError, read_clustering, read_completeness, read_species
from domsieve.formats.inputs import collect_inputs
from domsieve.formats.mappings import read_family_map
from domsieve.formats.text import Text


@pytest.mark.parametrize(
    "content",
    [
        "oak\ta.faa\nelm\tb.faa\n",
        '\n"name"\t"path"\n"oak"\t"a.faa"\n"elm"\t"b.faa"\n',
        "Path\tName\na.faa\toak\nb.faa\telm\n",
        "genome;file;note\noak;a.faa;new\n;;\nelm;b.faa;\n",
        "# mine, of today\noak,a.faa\nelm,b.faa\n",
    ],
)
def test_collect_inputs_reads_manifest_variants(write_file, content):
    assert [(entry.name, str(entry.path)) for entry in collect_inputs([], write_file(content))] == [
        ("oak", "a.faa"),
        ("elm", "b.faa"),
    ]


@pytest.mark.parametrize("name", ["file", '"a', '"a"', "#1", "a,b;c", "a\tb"])
def test_collect_inputs_preserves_dataset_names(write_file, name):
    assert [entry.name for entry in collect_inputs([], write_file(f"{name}\t/data/1.dat\n"))] == [name]


def test_collect_inputs_reports_line_of_invalid_path(write_file):
    with pytest.raises(InputError, match="line 1: File name too long"):
        collect_inputs([], write_file("oak\t" + "a" * 300))


@pytest.mark.parametrize(
    "content",
    [
        "Species\tUniProt entry\noak\tp1\nelm\tp2\n",
        "protein\tlatin name\np1\toak\np2\telm\n",
        '"protein" "species"\n"1" "p1" "oak"\n"2" "p2" "elm"\n',
        "p1\toak\np2\telm\np3\t#N/A\np4\t-\n",
    ],
)
def test_read_species_reads_table_variants(write_file, content):
    rows = read_species(write_file(content)).rows.to_pylist()
    assert {row["protein"]: row["species"] for row in rows} == {"p1": "oak", "p2": "elm"}


@pytest.mark.parametrize("content", ["p1\tsample\np2\telm\n", "pa\tsample\npb\tsample\n"])
def test_read_species_accepts_value_equal_to_heading(write_file, content):
    assert len(read_species(write_file(content)).rows) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("p1 Homo sapiens\np2 Homo erectus\n", "line 1: with spaces between the columns"),
        ("protein species\np1 Homo sapiens\np2 Homo erectus\n", "line 2: the row has 3 cells"),
        ("protein,species\np1,oak\np2,E. coli, K12\n", "line 3: the row has 3 cells"),
        ("protein\tlength\tlatin name\np1\t90\toak\np2\t80\telm\n", "clearly the species"),
    ],
)
def test_read_species_rejects_ambiguous_table(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_species(write_file(content))


def test_read_clustering_rejects_unquoted_spaces(write_file):
    with pytest.raises(InputError, match="line 2: the row has 3 cells"):
        read_clustering(write_file("protein cluster\np1 ABC transporter\np2 ABC kinase\np3 globin\n"))


def test_read_family_map_skips_null_families(write_file):
    pairs = read_family_map(Text.read(write_file("a\tCL1\nb\t\\N\nc\t\\N\nd\tNA\n")))
    assert pairs.to_pydict() == {"model": ["a", "d"], "family": ["CL1", "NA"]}


@pytest.mark.parametrize(
    "content",
    [
        "Name;Completeness\noak;97,531\nelm;50\n",
        "Name\tCompleteness\n1\toak\t97.531\n2\telm\t50\n",
        "------------ \n  Bin Id   Completeness \n------------ \n  oak   97.531 \n  elm   50 \n------------ \n",
    ],
)
def test_read_completeness_reads_resaved_tables(write_file, content):
    assert read_completeness(write_file(content)) == {"oak": 0.97531, "elm": 0.5}


def test_read_species_keeps_quoted_names(write_file):
    rows = read_species(write_file('"p1" "Homo sapiens"\n"p2" "Homo erectus"\n')).rows
    assert rows["species"].to_pylist() == ["Homo sapiens", "Homo erectus"]


@pytest.mark.parametrize("variant", ["zea mays", "Zea_mays", "Zea mays."])
def test_read_species_rejects_spelling_variants(write_file, variant):
    with pytest.raises(InputError, match="look like one"):
        read_species(write_file(f"protein\tspecies\np1\tZea mays\np2\t{variant}\n"))
