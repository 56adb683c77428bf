"""Files as Galaxy's wrappers of other programs deliver them, with the wrappers' default settings."""

import shutil
import subprocess

import pytest

from domsieve import InputError, read_assignments, read_clustering, read_completeness, read_hits
from tests.helpers import TEST_DATA

DIAMOND_FIELDS = (
    "qseqid sseqid qstart qend sstart send evalue bitscore length pident mismatch gapopen corrected_bitscore"
)
PROTEINS = TEST_DATA / "families" / "birch.faa"


def skip_without(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def run_program(*command):
    subprocess.run(command, check=True, capture_output=True)


def format_table(*rows):
    return "".join("\t".join(row.split(" ")) + "\n" for row in rows)


@skip_without("diamond")
@pytest.mark.parametrize("header", ["0", "simple", "verbose"])
def test_read_hits_reads_galaxy_diamond_columns(tmp_path, header):
    def search(*options):
        out = tmp_path / "hits"
        run_program("diamond", "blastp", "-p1", "-b0.01", "-c1", "-q", PROTEINS, "-d", PROTEINS, "-o", out, *options)
        return read_hits(out).to_frame()

    standard = search()
    assert len(standard) > 10
    assert search("--header", header, "--outfmt", "6", *DIAMOND_FIELDS.split()).equals(standard)


@skip_without("phmmer")
@pytest.mark.parametrize("read", [read_hits, read_assignments])
@pytest.mark.parametrize(
    ("output", "cause"), [("-o", "report, not its table"), ("--pfamtblout", "not name its queries")]
)
def test_readers_reject_other_hmmer_outputs(tmp_path, read, output, cause):
    run_program("phmmer", "--cpu", "0", output, tmp_path / "out", PROTEINS, PROTEINS)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "out")


def test_read_assignments_reads_long_interproscan_rows(write_file):
    pathways = "|".join(f"Reactome:R-HSA-{number}" for number in range(20_000))
    rows = [
        f"p{protein} {'0a' * 16} 300 {match} a,b 10 200 {evalue} T 15-03-2023 IPR000719 c,d GO:0004672 {pathways}"
        for protein in range(3)
        for match, evalue in (("Coils Coil", "-"), ("Pfam PF00069", "1.2E-40"))
    ]
    hits = read_assignments(write_file(format_table(*rows))).to_frame()
    assert hits[["protein", "family", "evalue"]].values.tolist() == [[f"p{n}", "PF00069", 5.9e-45] for n in range(3)]


def test_readers_accept_orthofinder_hogs(write_file):
    path = write_file("HOG\tOG\tGene Tree Parent Clade\talder\toak\r\nN0.HOG0000000\tOG0000000\tn0\ta1, a2\to1\r\n")
    assert read_assignments(path).genomes == ("alder", "oak")
    assert read_clustering(path).to_frame()["protein"].tolist() == ["a1", "a2", "o1"]


def test_read_completeness_prefers_checkm2_general_model(write_file):
    report = format_table(
        "Name Completeness_General Contamination Completeness_Specific Completeness_Model_Used",
        "oak 80.0 0.5 70.0 Neural",
    )
    assert read_completeness(write_file(report)) == {"oak": 0.8}
