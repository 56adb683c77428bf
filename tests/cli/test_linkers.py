import pandas as pd
import pytest

import domsieve
from tests.helpers import AWKWARD_NAMES
from tests.linkers.helpers import EXAMPLE_DIRECTORY, PROTEOMES

DOMAINS = ("--domains", EXAMPLE_DIRECTORY / "domains.tsv")
STRUCTURE = ("--structures", EXAMPLE_DIRECTORY / "fusion.pdb")


def test_linkers_tables_match_library(run_cli):
    result = run_cli("linkers", PROTEOMES[0], "--method", "network")
    expected = domsieve.predict_linkers(domsieve.read_proteins(PROTEOMES[0]), method="network")
    assert set(result.files) == {"residues.tsv", "linkers.tsv", "summary.tsv"}
    residues = result.table("residues")
    assert list(residues) == ["protein", "position", "probability"]
    assert residues["position"][[0, 1, len(residues) - 1]].tolist() == ["1", "2", str(expected.proteins.lengths[-1])]
    assert residues["probability"].astype("float32").tolist() == expected.residues["probability"].tolist()
    assert residues["probability"].str.len().max() <= 6
    pd.testing.assert_frame_equal(pd.read_csv(result.out / "linkers.tsv", sep="\t"), expected.linkers)


def test_linkers_is_independent_of_threads_and_order(run_cli):
    options = (*DOMAINS, "--method", "hmm", "--fit", "--evaluate", "--iterations", 20)
    one = run_cli("linkers", *PROTEOMES, *options, "--threads", 1, out="one")
    assert one.files == run_cli("linkers", *PROTEOMES[::-1], *options, "--threads", 2, out="two").files
    assert {"index.tsv", "accuracy.tsv", "cutoffs.tsv"} < set(one.files)
    assert list(one.table("residues"))[3:] == ["index", "genome"]
    assert one.summary["linker index"].startswith("fitted to 13 proteins")


def test_linkers_pieces_cluster_by_domain(run_cli):
    cut = run_cli("linkers", *PROTEOMES, *DOMAINS, "--cut", "domains", out="cut")
    pieces = sorted(cut.out.glob("pieces/*"))
    hits = run_cli("search", *pieces, out="search").out / "hits.tsv"
    clusters = run_cli("cluster", hits, *(argument for path in pieces for argument in ("--fasta", path))).table(
        "clusters"
    )
    assert set(clusters["genome"]) == {"alder", "birch"}
    table = cut.table("pieces").merge(clusters.rename(columns={"protein": "piece"}), on="piece")
    order = table.groupby("protein").cumcount()
    table["family"] = [name.split("_")[1 + index] for name, index in zip(table["protein"], order, strict=True)]
    assert len(table) == 56
    assert table["cluster"].nunique() == len(table[["cluster", "family"]].drop_duplicates()) == 4


def test_linkers_rerun_removes_stale_pieces(run_cli):
    run_cli("linkers", *PROTEOMES, "--cut", "linkers")
    result = run_cli("linkers", PROTEOMES[0], "--cut", "linkers", "--no-residues")
    assert [path.name for path in result.out.glob("pieces/*")] == ["alder.faa"]
    assert not (result.out / "residues.tsv").exists()


def test_linkers_sanitises_genome_names(run_cli, write_file):
    manifest = write_file("".join(f"{name}\t{PROTEOMES[0]}\n" for name in [*AWKWARD_NAMES, "../a", "_._a"]))
    result = run_cli("linkers", "--manifest", manifest, "--cut", "linkers", "--no-residues")
    assert set(result.table("pieces")["genome"]) == {*AWKWARD_NAMES, "../a", "_._a"}
    assert set(domsieve.read_proteins(result.out.glob("pieces/*")).genomes) == {*AWKWARD_NAMES, "_._a", "_._a_"}


def test_linkers_writes_figures(run_cli):
    options = ("--cut", "both", "--evaluate", "--iterations", 20, "--show", "birch_globin")
    result = run_cli("linkers", *PROTEOMES, *DOMAINS, *options, plots=True)
    assert {path.name for path in result.out.glob("*.png")} == {"accuracy.png", "protein_01_birch_globin.png"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--cut", "both"), "Cutting at domains needs"),
        (("--evaluate",), "The evaluation needs"),
        (("--fit", *DOMAINS), "Only the linker index can be fitted"),
        (("--pae", EXAMPLE_DIRECTORY / "fusion_pae.json"), "--pae needs the models"),
        ((*STRUCTURE, "--method", "hmm"), "uses sequence alone"),
        (STRUCTURE, "No structure (fusion) has the sequence"),
        (("--window", 5), "has a window of 9"),
        (("--method", "hmm", "--iterations", 500), "Add --fit or --evaluate"),
        (("--show", "alder_globn"), "close to alder_globin"),
    ],
)
def test_linkers_rejects_invalid_options(run_cli, options, message):
    result = run_cli("linkers", *PROTEOMES, *options)
    assert (result.status, result.out.exists()) == (2, False)
    assert message in result.stderr


def test_linkers_accepts_empty_alignment_file(run_cli, write_file):
    proteome = PROTEOMES[0]
    without = run_cli("linkers", proteome, out="without").files["residues.tsv"]
    assert run_cli("linkers", proteome, "--alignments", write_file("")).files["residues.tsv"] == without


def test_linkers_ignores_single_sequence_alignment(run_cli, write_file):
    proteins, families = domsieve.read_proteins(PROTEOMES), ("--alignments", EXAMPLE_DIRECTORY / "families.sto")
    lone = write_file(f">{proteins.names[0]}\n{proteins.sequences[0]}\n", "lone.fa")
    both = run_cli("linkers", *PROTEOMES, *families, "--alignments", lone, "--seed", 5, out="both")
    assert both.files["residues.tsv"] == run_cli("linkers", *PROTEOMES, *families).files["residues.tsv"]
    assert both.summary["seed"].startswith("not used")


def test_linkers_calls_nothing_from_sequence_alone(run_cli):
    result = run_cli("linkers", *PROTEOMES)
    assert result.table("linkers").empty
    assert "Provide --structures, --domains or --hits" in result.summary["warning"]


def test_linkers_cuts_structure_without_fasta(run_cli):
    pae = ("--pae", EXAMPLE_DIRECTORY / "fusion_pae.json")
    result = run_cli("linkers", *STRUCTURE, *pae, "--cut", "linkers", plots=True)
    assert result.table("structural_domains")["domain"].tolist() == ["1", "2"]
    assert result.table("linkers")["evidence"].tolist() == ["structure"]
    assert len(domsieve.read_proteins(result.out / "pieces" / "structures.faa")) == 2
    assert result.summary["structures with PAE"] == "1"
    assert (result.out / "protein_01_fusion.png").exists()


def test_linkers_finds_planted_linkers_from_search_hits(run_cli):
    hits = run_cli("search", *PROTEOMES, out="search").out / "hits.tsv"
    called = run_cli("linkers", *PROTEOMES, "--hits", hits).table("linkers")
    pairs = called.merge(run_cli("linkers", *PROTEOMES, *DOMAINS, out="known").table("linkers"), on="protein")
    is_correct = abs(pairs["summit_x"].astype(int) - pairs["summit_y"].astype(int)) <= 15
    assert is_correct.sum() == len(called) >= 20
