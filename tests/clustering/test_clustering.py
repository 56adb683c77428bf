import warnings
from itertools import combinations, product
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import domsieve
from domsieve import DomsieveWarning, InputError
from domsieve.defaults import ClusterMethod
from tests.clustering.helpers import (
    EXAMPLE,
    PROTEOMES,
    format_family_hits,
    format_hit,
    get_partition,
    make_partition,
    make_random_graph,
)

A, B = ["a1", "a2", "a3"], ["b1", "b2", "b3"]


@pytest.fixture
def run_clustering(write_file):
    return lambda text, proteins=None, **settings: domsieve.cluster_proteins(
        domsieve.read_hits(write_file(text)), proteins, **settings
    )


def format_fusion_hits(names):
    """Format the hits of proteins that consist of domain A followed by domain B."""
    firsts = "".join(format_hit(name, other) for name, other in product(names, A))
    return (
        format_family_hits(names, 200)
        + firsts
        + "".join(format_hit(name, other, 60, (101, 200)) for name, other in product(names, B))
    )


def get_suspects(families):
    return dict(zip(families.suspects["protein"], families.suspects["suspect"], strict=True))


def test_cluster_proteins_chains_through_fusion_only_with_single_linkage(run_clustering):
    text = format_family_hits(A) + format_family_hits(B) + format_fusion_hits(["ab"])
    assert len(run_clustering(text, method="single").families) == 1
    assert get_partition(run_clustering(text)) == make_partition("a1 a2 a3", "b1 b2 b3", "ab")
    assert get_suspects(run_clustering(text)) == {"ab": "fusion"}


def test_cluster_proteins_keeps_conserved_fusion_as_family(run_clustering):
    result = run_clustering(format_family_hits(A) + format_family_hits(B) + format_fusion_hits(["ab1", "ab2", "ab3"]))
    assert get_partition(result) == make_partition("a1 a2 a3", "b1 b2 b3", "ab1 ab2 ab3")
    assert get_suspects(result) == {}


def test_cluster_proteins_keeps_split_gene_in_family(run_clustering):
    halves = "".join(format_hit(name, "head") + format_hit(name, "tail", 60, (101, 200)) for name in A)
    result = run_clustering(format_family_hits(A, 200) + halves)
    assert get_partition(result) == make_partition("a1 a2 a3 head tail")
    assert get_suspects(result) == {"head": "fragment", "tail": "fragment"}


def test_cluster_proteins_does_not_report_tandem_duplication_as_fusion(run_clustering):
    result = run_clustering(
        format_family_hits(A)
        + format_family_hits(["aa"], 200)
        + format_hit("aa", "a1")
        + format_hit("aa", "a2", 60, (101, 200))
    )
    assert get_partition(result) == make_partition("a1 a2 a3 aa")
    assert "fusion" not in get_suspects(result).values()


def test_cluster_proteins_merges_and_reports_short_fragment(run_clustering):
    text = format_family_hits(A, 1000) + format_family_hits(["bit"]) + format_hit("bit", "a1", 90)
    assert get_partition(run_clustering(text, method="average", criterion="weighted")) == make_partition(
        "a1 a2 a3", "bit"
    )
    assert get_partition(run_clustering(text)) == make_partition("a1 a2 a3 bit")
    assert run_clustering(text).suspects.iloc[0][["suspect", "length", "family_length"]].tolist() == [
        "fragment",
        100,
        1000,
    ]


def test_cluster_proteins_reports_no_fragment_that_spans_shared_region(run_clustering):
    self_hits = "".join(format_family_hits([name], 200) for name in A) + format_family_hits(["compact"])
    shared_domain = "".join(format_hit(a, b, 90) for a, b in combinations([*A, "compact"], 2))
    assert get_partition(run_clustering(self_hits + shared_domain)) == make_partition("a1 a2 a3 compact")
    assert get_suspects(run_clustering(self_hits + shared_domain)) == {}


def test_cluster_proteins_adds_most_common_product(run_clustering, write_file):
    products = zip(A, ["helicase", "kinase", "kinase"], strict=True)
    fasta = write_file("".join(f">{name} {product}\n{'M' * 100}\n" for name, product in products), "x.faa")
    result = run_clustering(format_family_hits(A), domsieve.read_proteins(fasta))
    assert result.clusters["product"].tolist() == ["helicase", "kinase", "kinase"]
    assert result.families["product"].tolist() == ["kinase"]


def test_cluster_proteins_counts_isoforms_once(run_clustering):
    text = (
        format_family_hits(A, 200)
        + format_family_hits(["short"])
        + "".join(format_hit("short", name, 90) for name in A)
    )
    files = [domsieve.Proteins.from_sequences({"a1": "M" * 200, "short": "M" * 100}, "x").rows]
    files.append(domsieve.Proteins.from_sequences({"a2": "M" * 200, "a3": "M" * 200}, "y").rows)
    proteins = domsieve.Proteins.from_arrow(pa.concat_tables(files))
    assert get_suspects(run_clustering(text, proteins)) == {"short": "fragment"}
    result = run_clustering(text, proteins, genes=pd.DataFrame({"protein": ["a1", "short"], "gene": ["g", "g"]}))
    assert get_suspects(result) == {}
    assert result.counts.to_numpy().tolist() == [["F1", 1, 2]]


def test_cluster_proteins_min_identity_reclusters_only_loose_clusters(run_clustering):
    text = format_family_hits(A, identity=35) + format_hit("x", "y", 80) + format_hit("y", "z", 50)
    result = run_clustering(text, min_identity=30)
    assert get_partition(result) == make_partition("a1 a2 a3", "x y", "z")
    assert result.families["reclustered"].tolist() == [False, True, True]
    assert get_partition(run_clustering(text, min_identity=25)) == make_partition("a1 a2 a3", "x y z")


@pytest.mark.parametrize("method", get_args(ClusterMethod))
@pytest.mark.parametrize("seed", range(3))
def test_cluster_proteins_identity_floor_holds_for_every_pair(run_clustering, method, seed):
    graph, matrix = make_random_graph(seed, 40, 0.95)
    text = "".join(format_hit(a, b, matrix[a, b]) for a, b in zip(graph.a, graph.b, strict=True))
    result = run_clustering(text, method=method, identity_floor=30, min_lek=0.5)
    members = result.clusters.groupby("cluster")["protein"].agg(list)
    assert result.families["size"].max() > 2
    for record in result.families.query("size > 1").itertuples():
        identities = [matrix[int(a), int(b)] for a, b in combinations(members[record.cluster], 2)]
        assert min(identities) >= 30
        assert (record.min_identity, record.mean_identity) == pytest.approx(
            (min(identities), np.mean(identities)), abs=1e-3
        )


def test_cluster_proteins_treats_missing_pair_as_identity_zero(run_clustering):
    result = run_clustering(format_hit("a", "m", 60) + format_hit("m", "z", 30), method="single").families.iloc[0]
    assert result[["representative", "min_identity", "mean_identity"]].tolist() == ["m", 0, 30]


def test_cluster_proteins_threshold_raises_default_max_evalue(run_clustering):
    assert get_partition(
        run_clustering(format_hit("a", "b", evalue=0.005), method="single", threshold=0.01)
    ) == make_partition("a b")
    assert get_partition(run_clustering(format_hit("a", "b", evalue=0.005))) == make_partition("a", "b")


@pytest.mark.parametrize("method", get_args(ClusterMethod))
def test_cluster_proteins_returns_singletons_for_self_hits(run_clustering, method):
    assert get_partition(
        run_clustering(format_family_hits("a") + format_family_hits("b"), method=method)
    ) == make_partition("a", "b")


def test_cluster_proteins_adds_fasta_proteins_and_matches_short_ids(run_clustering):
    proteins = domsieve.Proteins.from_sequences(dict.fromkeys(["sp|P1|A", "sp|P2|B", "sp|P3|C"], "M" * 100))
    result = run_clustering(format_hit("P1", "P2") + format_hit("P1", "extra"), proteins, method="single")
    assert get_partition(result) == make_partition("sp|P1|A sp|P2|B extra", "sp|P3|C")
    assert result.notes["proteins in the hits but not in the FASTA"] == "1: extra"


def test_cluster_proteins_matches_foldseek_file_names(run_clustering):
    proteins = domsieve.Proteins.from_sequences(dict.fromkeys(["a", "b_A", "b_B", "c"], "M" * 100))
    result = run_clustering(
        format_family_hits(["a.pdb", "b.cif.gz_A"]) + format_family_hits(["b.cif.gz_B", "c.pdb_A"]), proteins
    )
    assert get_partition(result) == make_partition("a b_A", "b_B c")


def test_cluster_proteins_distinguishes_same_id_in_two_genomes(run_clustering, write_file):
    same, other = ">WP_1\n" + "MK" * 50 + "\n", ">WP_1\n" + "WY" * 50 + "\n"
    files = {"x": write_file(same + same.replace("_1", "_2"), "x"), "y": write_file(same, "y")}
    result = run_clustering(format_hit("WP_1", "WP_2"), domsieve.read_proteins(files))
    assert result.clusters.to_numpy().tolist() == [["WP_1", "F1", "x"], ["WP_1", "F1", "y"], ["WP_2", "F1", "x"]]
    assert list(dict(result.sequences())["F1"]) == ["x|WP_1", "y|WP_1", "x|WP_2"]

    different = domsieve.read_proteins(files | {"y": write_file(other, "y")})
    with pytest.raises(InputError, match=r"WP_1.*does not say which genome"):
        run_clustering(format_hit("WP_1", "WP_2"), different)
    result = run_clustering("query\ttarget\tevalue\tquery_genome\ttarget_genome\nWP_1\tWP_2\t1e-30\ty\tx\n", different)
    assert result.clusters.to_numpy().tolist() == [["WP_1", "F1", "y"], ["WP_2", "F1", "x"], ["WP_1", "F2", "x"]]


def test_cluster_proteins_keeps_genomes_of_hits_with_concatenated_fasta(write_file):
    hits, joined = domsieve.read_hits(EXAMPLE / "hits.tsv"), write_file("".join(path.read_text() for path in PROTEOMES))
    result = domsieve.cluster_proteins(hits, domsieve.read_proteins(joined))
    assert result.clusters.equals(domsieve.cluster_proteins(hits).clusters)


def test_cluster_proteins_warns_about_capped_search(run_clustering):
    capped = "".join(format_hit(query, target) for query in range(40) for target in [*range(24), 24 + query % 10])
    with pytest.warns(DomsieveWarning, match="40 queries stop at 25 hits"):
        run_clustering(capped)
    complete_hits = "".join(format_hit(query, target) for query in range(25) for target in range(25))
    with warnings.catch_warnings(action="error"):
        run_clustering(complete_hits)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"criterion": "covered", "threshold": 1e-10}, "If it is an E-value"),
        ({"method": "single", "threshold": 30}, "must be under 1"),
        ({"criterion": "identity", "threshold": 0.3}, "in percent"),
        ({"criterion": "weighted", "threshold": 25}, "must be <= 1"),
        ({"threshold": float("nan")}, "must be finite"),
        ({"min_identity": 0.3}, "in percent"),
        ({"min_coverage": 50}, "a fraction"),
        ({"criterion": "score"}, "whose scale is not known"),
        ({"criterion": "global"}, "Provide their FASTA"),
        ({"method": "ward"}, "`method` must be one of"),
        ({"proteins": domsieve.Proteins.from_sequences({"x": "M"})}, "are in the FASTA. Not found"),
        ({"proteins": domsieve.Proteins.from_sequences(dict.fromkeys(A, "MK"))}, "the FASTA that was searched"),
    ],
)
def test_cluster_proteins_rejects_invalid_parameters(run_clustering, settings, message):
    with pytest.raises(InputError, match=message):
        run_clustering(format_family_hits(A), **settings)


def test_cluster_proteins_accepts_edge_list(run_clustering):
    edges = "a\tb\t1e-50\nb\tc\t1e-4\n"
    assert get_partition(run_clustering(edges)) == make_partition("a b", "c")
    assert "needs hits with start and end" in run_clustering(edges).notes["suspect gene models"]
    for settings in ({"min_coverage": 0.5}, {"identity_floor": 30}, {"criterion": "weighted"}):
        with pytest.raises(InputError, match="does not have"):
            run_clustering(edges, **settings)


def test_sweep_thresholds_matches_separate_runs():
    hits, domains = domsieve.read_hits(EXAMPLE / "hits.tsv"), domsieve.read_assignments(EXAMPLE / "domains.tsv")
    families = domsieve.cluster_proteins(hits, domsieve.read_proteins(PROTEOMES))
    sweep = domsieve.sweep_thresholds(families, [30, 55], methods=["single"], reference=domains)
    assert sweep["chosen"].tolist() == [True] + [False] * 5
    for record in sweep.to_dict("records"):
        separate_run = domsieve.cluster_proteins(
            hits, method=record["method"], criterion="covered", threshold=record["threshold"]
        )
        scores = domsieve.score_clusterings({"": separate_run.clustering}, domains).scores.iloc[0]
        assert all(scores[name] == record[name] for name in ("clusters", "singletons", "largest", "cdc", "f"))


def test_cluster_proteins_is_more_precise_than_mcl_on_yeast(shared_data):
    directory = shared_data / "genomes" / "clustering" / "yeast"
    hits = domsieve.read_hits(directory / "diamond.tsv.gz")
    result = {method: domsieve.cluster_proteins(hits, method=method).clustering for method in ("single", "sl-al")}
    scores = domsieve.score_clusterings(result, domsieve.read_assignments(directory / "pfam31.pfam_scan.txt.gz")).scores
    # An independent prototype's figures for single linkage. It kept overlapped domains.
    assert scores.iloc[0][["precision", "recall"]].tolist() == pytest.approx([0.885, 0.819], abs=0.004)
    mcl_precision, mcl_f = 0.861, 0.850
    assert 1 - scores["precision"][1] < 2 / 3 * (1 - mcl_precision)
    assert scores["f"][1] >= mcl_f
