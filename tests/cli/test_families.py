"""`search`, `cluster` and `consistency` as commands."""

from typing import get_args

import numpy as np
import pyarrow as pa
import pytest

import domsieve
from domsieve.defaults import ClusterMethod
from tests.clustering.helpers import EXAMPLE, PROTEOMES, format_hit, make_random_graph

HITS, DOMAINS = EXAMPLE / "hits.tsv", EXAMPLE / "domains.tsv"
FASTA = [argument for path in PROTEOMES for argument in ("--fasta", path)]


@pytest.fixture(autouse=True)
def _restore_thread_count():
    before = pa.cpu_count()
    yield
    domsieve.use_threads(before)


def test_search_cluster_tree_and_consistency_chain(run_cli):
    searched = run_cli("search", *PROTEOMES, out="search")
    clustered = run_cli("cluster", searched.out / "hits.tsv", out="cluster")
    assert list(clustered.table("clusters")) == ["protein", "cluster", "genome"]
    assert list(clustered.table("families"))[:6] == [
        *("cluster", "size", "representative", "min_identity", "mean_identity", "reclustered")
    ]
    assert run_cli("tree", clustered.out / "counts.tsv", out="tree").summary["genomes in the tree"] == "3"
    scored = run_cli("consistency", clustered.out / "clusters.tsv", "--domains", DOMAINS)
    assert scored.table("scores").iloc[0].tolist()[:8] == ["clusters", "8", "2", "6", "1", "1", "1", "1"]


def test_search_passes_ensembl_genes_to_cluster(run_cli, write_file):
    sequence = domsieve.read_proteins(PROTEOMES[0]).sequences[0]
    first_proteome = write_file(
        f">long gene:G\n{sequence}\n>short gene:G\n{sequence[:70]}\n>other\n{sequence}\n", "one.faa"
    )
    hits = run_cli("search", first_proteome, write_file(f">long\n{sequence}\n", "two.faa")).out / "hits.tsv"
    families = domsieve.cluster_proteins(domsieve.read_hits(hits))
    assert families.counts.to_numpy().tolist() == [["F1", 2, 1]]
    assert families.suspects.empty


def test_search_is_independent_of_threads_and_file_order(run_cli):
    assert (
        run_cli("search", *PROTEOMES, "--threads", 1).files == run_cli("search", *PROTEOMES[::-1], "--threads", 3).files
    )


@pytest.mark.parametrize("method", get_args(ClusterMethod))
def test_cluster_is_independent_of_threads_and_row_order(run_cli, write_file, method):
    graph, _ = make_random_graph(1, 80, 0.9)
    rng = np.random.default_rng(1)
    rows = [
        format_hit(a, b, rng.choice([30, 60]), (1, rng.choice([40, 100])), evalue=rng.choice([0, 1e-12]))
        for a, b in [*zip(graph.a, graph.b, strict=True), *zip(graph.b, graph.a, strict=True)]
    ]
    first = run_cli("cluster", write_file("".join(rows)), "--method", method, "--threads", 1).files
    rng.shuffle(rows)
    assert run_cli("cluster", write_file("".join(rows)), "--method", method, "--threads", 3).files == first


def test_cluster_writes_family_fasta_and_removes_stale_files(run_cli):
    result = run_cli("cluster", HITS, *FASTA, "--write-fasta", "--fasta-min-size", 1, "--sweep")
    written, expected = domsieve.read_proteins(result.out.glob("family_fasta/*")), domsieve.read_proteins(PROTEOMES)
    assert written.sequences == expected.sequences
    assert written.genomes == result.table("clusters").sort_values("protein")["cluster"].tolist()
    run_cli("cluster", HITS, *FASTA, "--write-fasta")
    assert len(list(result.out.glob("family_fasta/*"))) == 6
    assert not (result.out / "sweep.tsv").exists()


def test_cluster_criterion_interprets_edge_list(run_cli, write_file):
    result = run_cli("cluster", write_file("a b 80\nb c 20\n"), "--criterion", "identity", "--method", "single")
    assert result.table("clusters")["cluster"].tolist() == ["F1", "F1", "F2"]


@pytest.mark.parametrize("criterion", ["evalue", "covered"])
def test_cluster_plots_sweep(run_cli, criterion):
    result = run_cli(
        "cluster", HITS, "--criterion", criterion, "--domains", DOMAINS, "--sweep-method", "single", plots=True
    )
    assert {"sweep.png", "figures.pdf"} <= result.files.keys()
    families = domsieve.cluster_proteins(domsieve.read_hits(HITS), criterion=criterion)
    line = domsieve.plot_sweep(domsieve.sweep_thresholds(families)).axes[0].lines[0]
    assert list(map(str, line.get_ydata())) == result.table("sweep").query("method == 'sl-al'")["clusters"].tolist()


def test_consistency_accepts_same_file_names_and_curated_families(run_cli, write_file):
    files = [run_cli("cluster", HITS, "--method", name, out=name).out / "clusters.tsv" for name in ("single", "sl-al")]
    truth = write_file("".join(f"{line}\n" for line in files[1].read_text().splitlines()))
    result = run_cli("consistency", *files, "--domains", truth, plots=True)
    scores = result.table("scores")[["clustering", "cdc", "precision"]].to_numpy().tolist()
    assert scores == [["single", "", "0.489879"], ["sl-al", "", "1"]]
    assert "scores.png" in result.files


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cluster", PROTEOMES[0]], "alder.faa, line 1: these are not hits"),
        (["cluster", HITS, "--fasta", PROTEOMES[0]], "Provide all the FASTA files"),
        (["cluster", HITS, "--write-fasta"], "--fasta"),
        (["cluster", HITS, "--sweep-threshold", 500], "must be <= 100"),
        (["consistency", HITS, "--domains", DOMAINS], "not a clustering"),
        (["consistency", "--domains", DOMAINS], "no clustering"),
        (["search", HITS], "not FASTA"),
        (["search"], "no input"),
    ],
)
def test_commands_reject_invalid_input(run_cli, arguments, message):
    result = run_cli(*arguments)
    assert (result.status, result.stderr.count("\n"), result.out.exists()) == (2, 1, False)
    assert message in result.stderr
