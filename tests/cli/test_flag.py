import gzip
import random

import pandas as pd
import pytest

import domsieve
from tests.helpers import TEST_DATA

EXAMPLE = TEST_DATA / "example.tsv.gz"
SIMULATED = sorted(TEST_DATA.glob("hmmsearch/*.domtblout"))
HIT_COLUMNS = ["genome", "protein", "family", "evalue", "score", "start", "end"]


def test_flag_partitions_assignments_into_flagged_and_kept(run_cli):
    result = run_cli("flag", EXAMPLE)
    flagged, kept = (pd.read_csv(result.out / f"{name}.tsv", sep="\t") for name in ("flagged", "kept"))
    assert (list(kept), list(flagged)) == (HIT_COLUMNS, [*HIT_COLUMNS, "reason", "other_genomes"])
    assert len(flagged) > 10
    both = pd.concat([flagged[HIT_COLUMNS], kept]).to_numpy().tolist()
    assert sorted(both) == sorted(pd.read_csv(EXAMPLE, sep="\t").to_numpy().tolist())


def test_flag_tables_equal_library_tables(run_cli, tmp_path):
    written = run_cli("flag", EXAMPLE).files
    flags = domsieve.flag_isolated(pd.read_csv(EXAMPLE, sep="\t", engine="pyarrow"))
    annotation = domsieve.tabulate_domains(flags)
    tables = {
        name: getattr(flags, name) for name in ("occurrences", "flagged", "kept", "missing", "families", "genomes")
    }
    for name in ("trusted", "rejected", "architectures", "counts", "events", "branches"):
        tables[name] = getattr(annotation, name)
    for name, table in tables.items():
        domsieve.write_table(table, tmp_path / name)
        assert (tmp_path / name).read_bytes() == written[f"{name}.tsv"]


def test_flag_is_independent_of_row_order_and_threads(run_cli, write_file):
    header, *lines = gzip.decompress(EXAMPLE.read_bytes()).splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    shuffled = run_cli("flag", write_file(b"".join([header, *lines])), "--threads", 1, out="shuffled")
    assert shuffled.files == run_cli("flag", EXAMPLE, "--threads", 3).files


def test_flag_reuses_tree_in_output_directory(run_cli):
    built = run_cli("flag", EXAMPLE, out="built").files
    tree = run_cli("tree", EXAMPLE).out / "tree.nwk"
    provided = run_cli("flag", EXAMPLE, "--tree", tree).files
    assert all(provided[name] == built[name] for name in ("tree.nwk", "occurrences.tsv", "families.tsv"))
    rerooted = run_cli("flag", EXAMPLE, "--tree", tree, "--outgroup", "Vibrio_cholerae")
    assert (rerooted.status, rerooted.files) == (2, provided)


def test_flag_keeps_hits_of_genome_missing_from_tree(run_cli, write_file):
    result = run_cli("flag", *SIMULATED, "--tree", write_file("((birch,oak),(pine,spruce),hazel);"), "--skip-missing")
    alder = result.table("occurrences").query("genome == 'alder'")
    assert set(alder["margin"]) == set(alder["isolated"]) == {""}
    assert "planted_weak" in result.table("kept")["family"].tolist()
    assert result.summary["occurrences not judged: genome not in the tree"] == str(len(alder))


def test_flag_skips_empty_file_without_inferring_losses(run_cli, write_file):
    tree = write_file("(((alder,(birch,elm)),(hazel,oak)),(pine,spruce));")
    result = run_cli("flag", *SIMULATED, write_file("", "elm.txt"), "--tree", tree)
    assert result.summary["genomes left out: no hits at all"] == "1: elm"
    assert result.table("families").set_index("family").loc["everywhere", "losses"] == "0"


def test_flag_warns_on_matrix_without_evalues(run_cli, write_file):
    result = run_cli("flag", write_file("family,a,b,c,d\nx,1,1,1,1\ny,0,0,0,2\n"), "--show-first", 1, plots=True)
    assert result.table("occurrences").query("isolated == 'yes'")["copies"].tolist() == ["2"]
    assert (len(result.table("flagged")), len(result.table("kept"))) == (0, 5)
    assert "no E-values" in result.summary["warning"]


def test_flag_warns_on_weak_hits_with_several_copies(run_cli, write_file):
    rows = "".join(f"{genome},p,x,1e-30\n{genome},q,y,0.5\n{genome},r,y,0.7\n" for genome in "abc")
    assert "--max-copies" in run_cli("flag", write_file("genome,protein,family,evalue\n" + rows)).summary["warning"]


def test_flag_rerun_removes_only_its_stale_files(run_cli):
    first = run_cli("flag", *SIMULATED, "--show", "cone", "--write-distances", plots=True)
    assert {"family_01_cone.png", "evalues.png", "genomes.png", "figures.pdf", "distances.tsv"} < set(first.files)
    (first.out / "my_notes.png").write_text("mine")
    second = run_cli("flag", *SIMULATED)
    assert [name for name in second.files if name.endswith(("png", "pdf", "distances.tsv"))] == ["my_notes.png"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "There is no input"),
        ([*SIMULATED, "--show", "cones"], "cones (close to cone)"),
        ([*SIMULATED, "--tree", TEST_DATA / "example_tree.nwk"], "The tree lacks 6 of the 6"),
        ([*SIMULATED, "--root", "keep"], "no root to keep"),
        ([*SIMULATED, "--weak-evalue", "nan"], "must be finite"),
    ],
)
def test_flag_rejects_bad_input_with_status_2(run_cli, arguments, message):
    result = run_cli("flag", *arguments)
    assert (result.status, result.stderr.count("\n"), result.out.exists()) == (2, 1, False)
    assert message in result.stderr


def test_flag_keeps_previous_results_if_writing_fails(run_cli, monkeypatch):
    def raise_disk_full(*_):
        raise OSError("No space left on device")

    earlier = run_cli("flag", EXAMPLE).files
    monkeypatch.setattr(domsieve, "write_tree", raise_disk_full)
    failed = run_cli("flag", *SIMULATED)
    assert (failed.status, failed.files) == (1, earlier)


def test_flag_never_overwrites_an_input(run_cli):
    earlier = run_cli("flag", EXAMPLE)
    files = earlier.files
    again = run_cli("flag", earlier.out / "kept.tsv")
    assert (again.status, again.files) == (2, files)


@pytest.mark.parametrize(
    ("pattern", "genomes"),
    [("pfam200_hmmsearch/*.gz", 79), ("airway_eggnog/*.gz", 126), ("matrices/plants30*/counts*", 30)],
)
def test_flag_reads_real_collections(run_cli, shared_data, pattern, genomes):
    assert len(run_cli("flag", *shared_data.glob(f"genomes/{pattern}")).table("genomes")) == genomes


def test_flag_recovers_planted_verdicts(run_cli):
    hits, decoys, quality = (TEST_DATA / "assign" / f"{name}.tsv" for name in ("assignments", "decoys", "checkm2"))
    result = run_cli("flag", hits, "--decoys", decoys, "--completeness", quality, plots=True)
    trusted = result.table("trusted")
    assert trusted["protein"][trusted["reason"] != "strong"].tolist() == ["birch_weak_faint_in_birch"]
    assert "cousin_of_core_1" not in set(trusted["family"])
    assert list(result.table("occurrences"))[-3:] == ["confidence", "qvalue", "trusted"]
    assert ["oak", "lost_in_oak", "0.8"] in result.table("missing")[
        ["genome", "family", "completeness"]
    ].to_numpy().tolist()
    assert "cousin_of_core_1" not in set(result.table("missing")["family"])
    assert result.summary["decoys that would be trusted"] == "0"
    assert {"assignments trusted", "decoys that would be trusted"} <= set(list(result.summary)[:5])
    assert "columns not read" not in result.summary


def test_flag_accepts_decoy_files_without_hits(run_cli, write_file):
    decoys = [write_file("genome\tprotein\tfamily\tevalue\n", f"{genome}.tsv") for genome in ("alder", "birch")]
    result = run_cli(
        "flag", TEST_DATA / "assign/assignments.tsv", "--decoys", decoys[0], "--decoys", decoys[1], plots=True
    )
    assert result.summary["decoy hits"] == "0"
    assert (result.table("occurrences")["qvalue"] != "").all()


def test_flag_accepts_duplicate_names_on_pruned_leaves(run_cli, write_file):
    hits = write_file("genome\tfamily\tevalue\na\tf\t1e-9\nb\tf\t1e-9\nc\tf\t1e-9\n", "hits")
    tree = write_file("((a:1,x:1):1,(b:1,x:1):1,c:2);")
    assert run_cli("flag", hits, "--tree", tree).summary["genomes in the tree"] == "3"
    assert "several leaves are named x" in run_cli("flag", hits, "--tree", tree, "--outgroup", "x").stderr
    assert "several leaves are named a" in run_cli("flag", hits, "--tree", write_file("((a,b),(a,c));")).stderr
