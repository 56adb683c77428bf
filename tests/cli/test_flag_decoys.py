import pandas as pd
import pytest

from tests.helpers import TEST_DATA

HITS, DECOYS = TEST_DATA / "assign/assignments.tsv", TEST_DATA / "assign/decoys.tsv"
HEADER = "genome\tprotein\tfamily\tevalue\tstart\tend\n"


def format_table(*rows):
    return HEADER + "".join("\t".join(map(str, (*row, 21, 80))) + "\n" for row in rows)


def test_flag_accepts_decoys_outside_family_map(run_cli, write_file):
    merges = write_file("core_1\tcore\ncore_2\tcore\ncore_3\tcore\n")
    assert run_cli("flag", HITS, "--decoys", DECOYS, "--family-map", merges).summary["decoy hits"] == "1"


def test_flag_accepts_decoys_without_shared_families(run_cli, write_file):
    genomes = ("alder", "birch", "hazel", "oak", "spruce")
    files = [
        write_file(format_table(*[(genome, "p", f"{genome}_{n}", 0.1) for n in range(10)]), genome)
        for genome in genomes
    ]
    assert run_cli("flag", HITS, *(f"--decoys={file}" for file in (DECOYS, *files))).summary["decoy hits"] == "51"


def test_flag_accepts_empty_hmmsearch_decoy_table(run_cli, write_file):
    empty_table = write_file("# target name\n# Program: hmmsearch\n# [ok]\n", "oak.domtblout")
    assert run_cli("flag", HITS, "--decoys", empty_table).summary["decoy hits"] == "0"


@pytest.mark.parametrize("listed", ["oak_core_1", "pine_backwards"])
def test_flag_accepts_decoys_missing_from_gene_table(run_cli, write_file, listed):
    genes = write_file(f"alder_core_1\tg1\nbirch_core_1\tg2\n{listed}\tg3\n", "genes.tsv")
    decoys = write_file(
        format_table(*[("pine", protein, "core_1", 0.1) for protein in ("pine_backwards", "b", "c", "d")])
    )
    assert run_cli("flag", HITS, "--decoys", decoys, "--genes", genes).summary["decoy hits"] == "4"


def test_flag_rejects_decoys_that_are_also_inputs(run_cli):
    result = run_cli("flag", HITS, DECOYS, "--decoys", DECOYS)
    assert (result.status, "both as real hits and as decoys" in result.stderr) == (2, True)


def test_flag_reads_header_only_table_as_genome_without_hits(run_cli, write_file):
    assert run_cli("flag", HITS, write_file(HEADER, "yew.tsv")).summary["genomes left out: no hits at all"] == "1: yew"


@pytest.mark.filterwarnings("error")
def test_flag_scores_and_plots_extreme_evalues(run_cli, write_file):
    extremes = write_file(format_table(*[("oak", f"p{evalue}", f"f{evalue}", evalue) for evalue in (0, 1e-320, 1e300)]))
    result = run_cli("flag", HITS, extremes, "--decoys", DECOYS, "--weak-evalue", 0, "--show-first", 0, plots=True)
    confidence = result.table("occurrences").set_index("family")["confidence"].astype(float)
    assert confidence["f0"] == confidence["f1e-320"] == 1 > 0.5 > confidence["f1e+300"]


def test_flag_with_ties_is_independent_of_threads_and_order(run_cli, write_file, monkeypatch):
    hits = pd.read_csv(TEST_DATA / "example.tsv.gz", sep="\t")
    hits["evalue"] = [float(f"{evalue:.0e}") for evalue in hits["evalue"]]
    weak = hits.query("evalue > 0.01")
    decoys = weak.assign(genome=weak["genome"].sample(frac=1, random_state=0).to_numpy())

    def run_shuffled(seed):
        parts = []
        for option, rows in (((), hits), (("--decoys",), decoys)):
            rows = rows.sample(frac=1, random_state=seed)
            for part in (0, 1):
                parts += [*option, write_file(rows[part::2].to_csv(index=False), f"{len(option)}_{part}.csv")]
        return run_cli("flag", *parts, "--max-fdr", 0.3, "--threads", seed).files

    monkeypatch.setattr("domsieve.flagging.parsimony._BATCH_CELLS", 200)
    first = run_shuffled(1)
    assert b"weak, supported" in first["trusted.tsv"]
    assert first == run_shuffled(2)
