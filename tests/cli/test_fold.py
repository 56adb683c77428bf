"""`domsieve fold`, on simulated descendants of the test library's templates."""

import numpy as np
import pytest

import domsieve
from tests.helpers import AWKWARD_NAMES, TEST_DATA

LIBRARY = ("--library", TEST_DATA / "structures" / "library_v1.zip")
PROTEOMES = sorted((TEST_DATA / "folds").glob("*.faa"))
REMOTE = TEST_DATA / "folds" / "remote.afa"
METHODS = [("combined",), ("3d-pssm",), ("fugue",), ("hmap",), ("hmap", "--hmap-form", "123"), ("agape",)]


def get_sequence(name):
    proteins = domsieve.read_proteins(PROTEOMES)
    return proteins.sequences[proteins.names.index(name)]


@pytest.mark.parametrize("method", METHODS, ids=" ".join)
def test_fold_finds_template_and_deletion(run_cli, method):
    result = run_cli("fold", REMOTE, PROTEOMES[0], *LIBRARY, "--method", *method)
    best = result.table("queries").set_index("query")
    assert best.loc[["remote", "alder_cyc"], "target_class"].tolist() == ["a.3.1.1"] * 2
    assert float(best.loc["remote", "evalue"]) < 0.01 < float(best.loc["alder_orphan", "evalue"] or 10)
    row = result.table("alignments").set_index(["query", "target"]).loc["remote", "d1cih__"]
    has_residue = np.array([list(row.query_row), list(row.target_row)]).T != "-"
    positions = (has_residue.cumsum(axis=0) + np.array([row.qstart, row.tstart], int) - 1)[has_residue.all(axis=1)]
    partners = dict(positions.tolist())
    assert (partners[35], partners[65]) == (35, 70)


def test_fold_alignment_rows_match_coordinates(run_cli):
    result = run_cli("fold", PROTEOMES[0], *LIBRARY, "--max-alignments", 8)
    library, table = domsieve.read_fold_library(LIBRARY[1]), result.table("alignments")
    assert len(table) == len(result.table("hits")) > 8
    for hit in table.itertuples():
        template = library.profile[library.get_rows(library.names.index(hit.target))].sequence
        assert hit.query_row.replace("-", "") == get_sequence(hit.query)[int(hit.qstart) - 1 : int(hit.qend)]
        assert hit.target_row.replace("-", "") == template[int(hit.tstart) - 1 : int(hit.tend)]
        assert sum("-" not in pair for pair in zip(hit.query_row, hit.target_row, strict=True)) == int(hit.aligned)


def test_fold_assigns_both_domains_of_fusion(run_cli):
    result = run_cli("fold", PROTEOMES[0], *LIBRARY, "--max-evalue", 0.001, "--max-alignments", 1)
    assigned = result.table("assignments").set_index("family")
    assert sorted(assigned.index) == ["a.28.3", "a.3.1", "d.9.1"]  # two cytochromes hit one region, and count once
    spans = assigned.loc[["d.9.1", "a.28.3"], ["start", "end"]].astype(int).to_numpy().ravel()
    assert spans == pytest.approx([31, 97, 138, 207], abs=6)
    assert sorted(result.table("alignments").query("query == 'alder_fusion'").target) == ["1A8O", "2sdf"]


def test_fold_assignments_are_accepted_by_flag(run_cli):
    fold_result = run_cli("fold", *PROTEOMES, *LIBRARY, "--max-evalue", 0.001)
    flagged = run_cli("flag", fold_result.out / "assignments.tsv", out="flag")
    genomes = flagged.table("families").set_index("family").genomes
    assert genomes.to_dict() == {"a.28.3": "2", "a.3.1": "3", "d.9.1": "2"}


def test_fold_hits_are_accepted_by_rocn(run_cli, write_file):
    queries = "".join(f">{name}\n{get_sequence(name)}\n" for name in ("alder_cyc", "oak_cyc", "oak_orphan"))
    fold_result = run_cli("fold", fasta := write_file(queries), *LIBRARY)
    truth = (TEST_DATA / "structures" / "classes.tsv").read_text()
    truth += "alder_cyc\ta.3.1.1\noak_cyc\ta.3.1.1\noak_orphan\tb.1.1.1\n"
    scored = run_cli(
        "rocn", fold_result.out / "hits.tsv", "--truth", write_file(truth, "truth"), "--queries", fasta, out="rocn"
    )
    assert scored.table("queries").set_index("query").true_found.loc[["alder_cyc", "oak_cyc"]].tolist() == ["2", "2"]


def test_fold_accepts_search_alignments(run_cli):
    searched = run_cli("search", *PROTEOMES, "--engine", "jackhmmer", "--write-alignments", out="search")
    result = run_cli("fold", *PROTEOMES, *LIBRARY, "--alignments", searched.out / "alignments.sto")
    queries = result.table("queries").set_index("query")
    assert queries.loc[["oak_cyc", "oak_orphan"], ["query_genome", "sequences"]].values.tolist() == [
        ["oak", "3"],
        ["oak", "1"],
    ]


def test_fold_accepts_empty_alignments_file(run_cli, write_file):
    orphan = write_file(f">orphan\n{get_sequence('oak_orphan')}\n")
    empty = (
        run_cli("search", orphan, "--engine", "jackhmmer", "--write-alignments", out="search").out / "alignments.sto"
    )
    result = run_cli("fold", orphan, *LIBRARY, "--alignments", empty)
    assert result.summary["empty files, read as no alignments"] == "1: alignments"
    assert result.table("hits").equals(run_cli("fold", orphan, *LIBRARY, out="bare").table("hits"))


def test_fold_is_independent_of_threads_order_and_other_queries(run_cli):
    one = run_cli("fold", *PROTEOMES, *LIBRARY, "--threads", 1, out="one")
    assert one.files == run_cli("fold", *PROTEOMES[::-1], *LIBRARY, "--threads", 3, out="three").files
    alone = run_cli("fold", PROTEOMES[2], *LIBRARY, out="alone").table("hits")
    assert alone.equals(one.table("hits").query("query_genome == 'oak'").reset_index(drop=True))


def test_fold_preserves_names_in_tables_and_figures(run_cli, write_file):
    names = [name for name in AWKWARD_NAMES if " " not in name]
    files = [
        write_file("".join(f">{name}\n{get_sequence('oak_cyc')[n:]}\n" for n, name in enumerate(names)), g)
        for g in "ab"
    ]
    result = run_cli("fold", *files, *LIBRARY, "--show", "$x$", plots=True)
    assert set(result.table("queries")["query"]) == set(names)
    assert sum(name.endswith(".png") for name in result.files) == 2


@pytest.mark.parametrize("method", METHODS, ids=" ".join)
def test_fold_reports_no_hits_for_uninformative_queries(run_cli, write_file, method):
    queries = write_file(f">one\nM\n>unknown\n{'X' * 20}\n>run\n{'Q' * 20}\n")
    result = run_cli(
        "fold", queries, *LIBRARY, "--method", *method, "--max-evalue", 0.001, "--show-first", 1, plots=True
    )
    assert (result.status, result.summary["hits"]) == (0, "0")
    assert result.table("queries").target.tolist() == [""] * 3


def test_fold_masks_low_complexity(run_cli, write_file):
    queries = write_file(f">glutamine\n{'Q' * 60}\n>linker\n{'GGGGS' * 20}\n>real\n{get_sequence('oak_cyc')}\n")
    result = run_cli("fold", queries, *LIBRARY)
    assert set(result.table("hits")["query"]) == {"real"}
    assert result.table("queries").masked.tolist() == ["60", "100", "0"]
    assert result.summary["queries with masked runs of low complexity or of X"] == "2: glutamine, linker"


def test_plot_fold_hits_reports_masked_residues():
    queries = domsieve.Queries.from_sequences({"glutamine": "Q" * 60})
    figure = domsieve.plot_fold_hits(domsieve.recognise_folds(queries, domsieve.read_fold_library(LIBRARY[1])))
    assert any("60 residues" in text.get_text() for text in figure.texts)


def test_fold_positions_include_masked_residues(run_cli, write_file):
    domain = get_sequence("oak_cyc")
    residues = "H" * 40 + domain[:50] + "X" * 30 + domain[50:]
    best = run_cli("fold", write_file(f">tagged\n{residues}\n"), *LIBRARY).table("alignments").iloc[0]
    assert (best.target, best.qstart, best.qend) == ("d1cih__", "41", str(len(residues)))
    assert best.query_row.replace("-", "") == residues[40:]
    assert "-" * 30 in best.target_row


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*LIBRARY,), "There is no input"),
        ((REMOTE, *LIBRARY, "--show", "nobody"), "There is no query nobody"),
        ((REMOTE, *LIBRARY, "--hmap-form", "12"), "--hmap-form is for hmap"),
        ((REMOTE, "--library", REMOTE), "remote.afa"),
        ((PROTEOMES[0], *LIBRARY, "--alignments", REMOTE), "No query has the sequence"),
    ],
)
def test_fold_reports_invalid_arguments(run_cli, arguments, message):
    result = run_cli("fold", *arguments)
    assert result.status == 2
    assert message in result.stderr
    assert not result.out.exists()


def test_fold_reports_class_names_and_template_residue_numbers(run_cli, write_file):
    structures = TEST_DATA / "structures"
    names = write_file(
        "1\tcf\ta.28\t-\tAcyl carrier protein-like\n2\tsf\ta.28.3\t-\tCapsid dimerization domain\n", "des"
    )
    library = run_cli(
        "fold-library",
        structures / "models",
        "--classes",
        structures / "classes.tsv",
        "--class-names",
        names,
        out="lib",
    )
    capsid = domsieve.read_fold_library(LIBRARY[1]).sequences["1A8O"]
    query = write_file(f">query\n{capsid[4:]}\n")
    result = run_cli("fold", query, "--library", library.out / "library.zip")
    best = result.table("queries").iloc[0]
    assert (best.fold_name, best.superfamily_name) == ("Acyl carrier protein-like", "Capsid dimerization domain")
    assert result.table("assignments")["name"][0] == "Capsid dimerization domain"
    assert result.table("alignments").target_residues[0].split() == [str(number) for number in range(155, 221)]
    assert f"template    155 {capsid[4:]} 220\n" in (result.out / "alignments.txt").read_text()
    # A library without residue numbers counts from 1.
    result = run_cli("fold", query, *LIBRARY, out="old")
    assert f"template      5 {capsid[4:]} 70\n" in (result.out / "alignments.txt").read_text()
