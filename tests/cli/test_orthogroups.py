import re
import shutil

import pytest
from Bio import SeqIO

import domsieve
from domsieve.formats.fasta import write_fasta
from tests.helpers import compute_bipartitions
from tests.orthology.helpers import ORTHOLOGS

PROTEOMES = sorted(ORTHOLOGS.glob("*.faa"))
TRUTH = {tuple(line.split()) for line in (ORTHOLOGS / "truth.tsv").read_text().splitlines()[1:]}


@pytest.fixture
def clusters(write_file):
    """The true families, which spare a test the search."""
    names = domsieve.read_proteins(PROTEOMES).names
    rows = "".join(f"{name}\t{re.search(r'_(f\d+)', name)[1]}\n" for name in names)
    return write_file(f"protein\tcluster\n{rows}", "clusters.tsv")


def test_orthogroups_writes_consistent_tables(run_cli):
    result = run_cli("orthogroups", *PROTEOMES, plots=True)
    groups, proteins = result.table("orthogroups"), domsieve.read_proteins(PROTEOMES)
    assert " ".join(groups) == "protein genome orthogroup family product"
    assert sorted(groups["protein"]) == proteins.names
    pairs = result.table("pairs").query("relation == 'ortholog'")
    assert len(set(zip(pairs["protein_a"], pairs["protein_b"], strict=True)) ^ TRUTH) < len(TRUTH) / 5

    counts = result.table("counts").set_index("family").astype(int)
    assert counts.stack()[lambda cells: cells > 0].to_dict() == groups.value_counts(["orthogroup", "genome"]).to_dict()
    layout = domsieve.read_clustering(result.out / "orthogroups_by_genome.tsv").to_frame()
    assert set(zip(layout["protein"], layout["cluster"], strict=True)) == set(
        zip(groups["protein"], groups["orthogroup"], strict=True)
    )
    assert "pangenome.png" in result.files

    with (result.out / "core.fasta").open() as file:
        rows = SeqIO.to_dict(SeqIO.parse(file, "fasta"))
    sequences = dict(zip(proteins.names, proteins.sequences, strict=True))
    partitions = re.findall(r"LG, (\w+) = (\d+)-(\d+)", (result.out / "core_partitions.txt").read_text())
    assert [name for name, _, _ in partitions] == counts.index[(counts == 1).all(axis=1)].tolist() != []
    for name, start, end in partitions:
        for member in groups[groups["orthogroup"] == name].itertuples():
            assert rows[member.genome].seq[int(start) - 1 : int(end)].replace("-", "") == sequences[member.protein]
    trees = (domsieve.read_trees(path)[0] for path in (result.out / "species_tree.nwk", ORTHOLOGS / "species.nwk"))
    assert compute_bipartitions(next(trees)) == compute_bipartitions(next(trees))


@pytest.mark.skipif(not shutil.which("diamond"), reason="diamond is not installed")
def test_orthogroups_ignores_threads_and_input_order(run_cli, tmp_path):
    for path in PROTEOMES:
        proteins = domsieve.read_proteins(path)
        write_fasta(zip(proteins.names[::-1], proteins.sequences[::-1], strict=True), tmp_path / path.name)
    reordered = [tmp_path / path.name for path in PROTEOMES[::-1]]
    expected = run_cli("orthogroups", *PROTEOMES, "--threads", 1, out="one").files
    assert run_cli("orthogroups", *reordered, "--threads", 2).files == expected


def test_orthogroups_equals_orthologs_on_the_same_families(run_cli, clusters):
    actual = run_cli("orthogroups", *PROTEOMES, "--clusters", clusters, out="groups")
    alignments = run_cli("align", *PROTEOMES, "--clusters", clusters, out="align").out / "alignments.sto"
    from_alignments = run_cli("orthologs", alignments, out="alignments")
    from_trees = run_cli("orthologs", from_alignments.out / "gene_trees.nhx")
    for name in ("orthogroups.tsv", "pairs.tsv", "families.tsv"):
        assert actual.files[name] == from_alignments.files[name] == from_trees.files[name]


def test_orthogroups_reports_proteins_of_interest(run_cli, write_file):
    core, orphan = "MKWVCHEFYLDRNGSTAPQIWLLKDEFRTYHNMCAGHPLKIERWQDSF" * 2, "MSTPLGGAAVNNQEDRKIHYFWCMPPGSTLLAVE"
    oak = write_file(f">sp|P1|A gyrase OS=oak\n{core}\n>WP_2.1 toxin [oak]\n{orphan}\n", "oak.faa")
    elm = write_file(f">e1 hypothetical protein\n{core[:-3]}\n", "elm.faa")
    result = run_cli("orthogroups", oak, elm, "--engine", "phmmer", "--show", "P1", "--show", "WP_2", plots=True)
    assert result.table("selected_orthologs").fillna("").to_numpy().tolist() == [
        ["sp|P1|A", "oak", "F1", "e1", "elm", "one-to-one", "hypothetical protein"],
        ["WP_2.1", "oak", "F2", "", "", "", ""],
    ]
    assert result.table("orthogroup_summary")["product"].tolist() == ["gyrase", "toxin"]
    assert "family_01_F1.png" in result.files


def test_orthogroups_counts_isoforms_once(run_cli, write_file):
    sequence = "MKWVCHEFYLDRNGSTAPQIWLLKDEFRTYHNMCAGHPLKIERWQDSF"
    oak = write_file(f">a pep gene:g\n{sequence}\n>b pep gene:g\nMSTPLGG\n", "oak.faa")
    result = run_cli("orthogroups", oak, write_file(f">c\n{sequence}\n", "elm.faa"), "--engine", "phmmer")
    assert result.table("orthogroups")["orthogroup"].tolist() == ["OG0000000"] * 3
    assert result.summary["single-copy core orthogroups"] == "1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (PROTEOMES[:1], "of one genome"),
        ([*PROTEOMES, "--show", "alder_f5"], "close to alder_f5"),
        ([*PROTEOMES, "--species-tree", ORTHOLOGS / "plant_species.nwk"], "lacks 4 of the 4 species"),
    ],
)
def test_orthogroups_rejects_invalid_input(run_cli, arguments, message):
    result = run_cli("orthogroups", *arguments)
    assert (result.status, message in result.stderr) == (2, True)
