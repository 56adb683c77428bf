"""Clustering of hits and mapping tables in third-party formats."""

import shutil
import subprocess

import pytest

import domsieve
from domsieve import InputError
from tests.clustering.helpers import EXAMPLE, PROTEOMES, format_family_hits, format_hit, get_partition

HITS = EXAMPLE / "hits.tsv"


@pytest.mark.skipif(not shutil.which("phmmer"), reason="phmmer is not installed")
def test_cluster_proteins_accepts_phmmer_table(write_file, tmp_path):
    lines = [line for path in PROTEOMES for line in path.read_text().splitlines()]
    fasta = write_file(
        "\n".join(line + " A kinase OS=Homo sapiens OX=9606 GN=A PE=1 SV=1" * (">" in line) for line in lines)
    )
    subprocess.run(["phmmer", "--domtblout", tmp_path / "hits", fasta, fasta], check=True, capture_output=True)
    suspects = domsieve.cluster_proteins(domsieve.read_hits(tmp_path / "hits")).suspects
    assert suspects.set_index("protein")["suspect"]["birch_fusion"] == "fusion"


def test_read_hits_accepts_decimal_commas_and_unaligned_queries(write_file):
    text = (
        format_hit("a", "b", "53,933").replace("\t", ";")
        + "c;*"
        + ";-1" * 10
        + "\n"
        + format_hit("a", "a", "100,000").replace("\t", ";")
    )
    assert domsieve.read_hits(write_file(text)).measures["identity"].tolist() == pytest.approx([53.933, 100])


def test_read_hits_rejects_id_with_two_lengths(write_file):
    with pytest.raises(InputError, match="g1 has two lengths"):
        domsieve.read_hits(write_file("query,target,evalue,qlen,tlen\ng1,g2,1e-9,100,100\ng1,g3,1e-9,250,250\n"))


def test_cluster_proteins_rejects_genome_with_unmatched_ids(write_file):
    renamed = write_file(PROTEOMES[2].read_text().replace(">", ">new_"), "oak.faa")
    with pytest.raises(InputError, match="No protein of oak is in"):
        domsieve.cluster_proteins(domsieve.read_hits(HITS), domsieve.read_proteins([*PROTEOMES[:2], renamed]))


def test_cluster_proteins_infers_evalue_threshold_and_warns_if_one_sided(write_file):
    result = domsieve.cluster_proteins(domsieve.read_hits(write_file(format_family_hits(["a", "b"]))), threshold=1e-10)
    assert (result.notes["criterion"], len(get_partition(result))) == ("evalue", 1)
    one_sided = domsieve.read_hits(write_file("".join(format_hit(f"q{number}", f"t{number}") for number in range(12))))
    with pytest.warns(domsieve.DomsieveWarning, match="not all against all"):
        domsieve.cluster_proteins(one_sided)


def test_consistency_matches_domains_by_genome(run_cli, write_file):
    clusters = write_file("protein,cluster,genome\ng1,x,A\ng2,y,A\ng1,y,B\ng2,x,B\n", "clusters.csv")
    scores = run_cli(
        "consistency", clusters, "--domains", write_file("protein,family\ng1,PF1\ng2,PF2\n", "A.csv")
    ).table("scores")
    assert scores.loc[0, ["f", "annotated"]].tolist() == ["1", "2"]


def test_consistency_rejects_headerless_domains(run_cli, write_file):
    rows = [line.split("\t") for line in (EXAMPLE / "clusters.tsv").read_text().splitlines()[1:]]
    domains = write_file(
        "".join(f"{cells[0]}\tPF1\n" + f"{cells[0]}\tPF2\n" * (n % 3 == 0) for n, cells in enumerate(rows))
    )
    assert "add the header" in run_cli("consistency", EXAMPLE / "clusters.tsv", "--domains", domains).stderr


@pytest.mark.parametrize(("command", "table"), [("consistency", "scores"), ("cluster", "sweep")])
def test_analysis_option_selects_interproscan_analysis(run_cli, write_file, command, table):
    members = [line.split("\t")[:2] for line in (EXAMPLE / "clusters.tsv").read_text().splitlines()[1:]]
    cells = "{}\t" + "0" * 32 + "\t140\tGene3D\tG3DSA:{}\t-\t1\t60\t1e-20\tT\t01-01-2020\n"
    domains = write_file("".join(cells.format(*member) for member in members))
    arguments = [command, HITS if command == "cluster" else EXAMPLE / "clusters.tsv", "--domains", domains]
    assert "--analysis" in run_cli(*arguments).stderr
    assert "1" in run_cli(*arguments, "--analysis", "Gene3D", "--no-plots").table(table)["f"].tolist()


def test_cluster_rerun_keeps_user_files(run_cli):
    arguments = ["cluster", HITS, "--write-fasta", *(part for path in PROTEOMES for part in ("--fasta", path))]
    directory = run_cli(*arguments).out / "family_fasta"
    (directory / "F1.aln").write_text("mine")
    assert run_cli(*arguments).status == 0
    assert {"F1.aln", "F1.faa"} < {path.name for path in directory.iterdir()}
