import pytest

import domsieve
from domsieve.folds import library as building
from domsieve.folds import neighbours
from tests.helpers import AWKWARD_NAMES
from tests.structure_helpers import MODELS, STRUCTURES, get_structure_path, load_structure, read_structure_text

EXTRAS = ("--alignments", STRUCTURES / "alignments", "--classes", STRUCTURES / "classes.tsv")


def test_fold_library_reads_directories(run_cli):
    result = run_cli("fold-library", MODELS, *EXTRAS, "--write-residues")
    library = domsieve.read_fold_library(result.out / "library.zip")
    assert (len(library), result.summary["templates with an alignment"]) == (8, "2")
    templates = result.table("templates").set_index("template")
    assert templates.loc["d1lfma_", ["class", "length", "depth", "neighbours"]].tolist() == ["a.3.1.1", "103", "1", "1"]
    pair = result.table("superpositions").iloc[-1].tolist()
    assert pair == ["d1cih__", "d1lfma_", "0.973", "0.63", "103", "yes"]  # as TM-align has it
    assert "".join(result.table("residues").query("template == '2sdf'").residue) == load_structure("2sdf").sequence
    assert list(domsieve.read_proteins(result.out / "templates.fasta").sequences) == list(library.sequences.values())


def test_fold_library_accepts_empty_alignments_file(run_cli, write_file):
    result = run_cli("fold-library", get_structure_path("2sdf"), "--alignments", write_file("", "alignments.sto"))
    assert result.summary["empty files, read as no alignments"] == "1: alignments"
    assert (
        result.files["library.zip"]
        == run_cli("fold-library", get_structure_path("2sdf"), out="bare").files["library.zip"]
    )


def test_fold_library_is_independent_of_order_and_processes(run_cli, monkeypatch):
    first = run_cli("fold-library", MODELS, *EXTRAS, "--threads", 1)
    monkeypatch.setattr(building, "_MIN_TEMPLATES_PER_PROCESS", 1)
    monkeypatch.setattr(neighbours, "_MIN_PAIRS_PER_PROCESS", 1)
    second = run_cli("fold-library", *sorted(MODELS.iterdir(), reverse=True), *EXTRAS, "--threads", 2, out="again")
    assert first.files == second.files


def test_fold_library_preserves_names(run_cli, write_file):
    manifest = write_file("".join(f"{name}\t{get_structure_path('1ard')}\n" for name in AWKWARD_NAMES))
    result = run_cli("fold-library", "--manifest", manifest)
    assert result.table("templates").template.tolist() == sorted(AWKWARD_NAMES)
    assert list(domsieve.read_fold_library(result.out / "library.zip").names) == sorted(AWKWARD_NAMES)


def test_fold_library_accepts_search_alignments(run_cli):
    plain = run_cli("fold-library", MODELS)
    search_result = run_cli(
        "search", plain.out / "templates.fasta", "--engine", "jackhmmer", "--write-alignments", out="found"
    )
    templates = run_cli(
        "fold-library", MODELS, "--alignments", search_result.out / "alignments.sto", out="again"
    ).table("templates")
    assert set(templates.template[templates.depth != "1"]) == {"1ard", "1zaa1", "1zaa2", "d1cih__", "d1lfma_"}


def test_fold_library_accepts_single_row_alignment(run_cli, write_file):
    result = run_cli(
        "fold-library",
        get_structure_path("1ard"),
        "--alignments",
        write_file(f">q\n{load_structure('1ard').sequence}", "1ard.a3m"),
    )
    assert result.table("templates")["depth"].tolist() == ["1"]


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (
            ("d1zaa.1.ent", "d1arda_.ent"),
            "# dir.cla\nd1zaa.1\t1zaa\tC:\tg.37.1.1\t1\tcl=1\nd1arda_\t1ard\tA:\tg.37.1.2\t2\tcl=1\n",
        ),
        (
            ("e1zaaC1.pdbnum.pdb", "e1ardA1.pdb"),
            "#uid\tecod_domain_id\tf_id\n01\te1zaaC1\t386.1.1.1\n02\te1ardA1\t386.1.1\n",
        ),
    ],
    ids=["SCOPe", "ECOD"],
)
def test_fold_library_reads_nested_directories(run_cli, write_file, tmp_path, names, classes):
    write_file("", "download/.hidden")
    for name, source in zip(names, ("1zaa1", "1ard"), strict=True):
        write_file(read_structure_text(source), f"download/{source}/{name}")
    assert (
        run_cli("fold-library", tmp_path / "download", "--classes", write_file(classes)).summary["superposed pairs"]
        == "1"
    )


def test_fold_library_accepts_unique_labels(run_cli, write_file):
    classes = write_file("1ard\tfinger\n2sdf\tchemokine\n1zaa1\tunknown\n")
    result = run_cli("fold-library", get_structure_path("1ard"), get_structure_path("2sdf"), "--classes", classes)
    assert result.table("templates")["class"].tolist() == ["finger", "chemokine"]
    assert result.summary["skipped in the classes: no class"] == "1: 1zaa1"


@pytest.mark.parametrize(
    ("option", "contents", "remedy"),
    [
        ("--classes", ["1ard\t386.1.1\n"], "Set --classes-format to one of them."),
        ("--classes", [">1ard finger\nRSFVC\n"], "set --classes-format to labels"),
        ("--classes", ["1ard\tg.37.1.1\n1ard\tg.3.1.1\n"], "Provide one for each."),
        ("--alignments", [">a\nMK\n>b\nMK\n", "no alignment"], "(--skip-bad)"),
    ],
)
def test_fold_library_names_its_options_in_errors(run_cli, write_file, option, contents, remedy):
    options = [argument for n, content in enumerate(contents) for argument in (option, write_file(content, f"{n}.txt"))]
    assert remedy in run_cli("fold-library", get_structure_path("1ard"), *options).stderr


def test_fold_library_fails_on_invalid_input_unless_skipped(run_cli, write_file):
    inputs = ("fold-library", get_structure_path("1ard"), write_file("no atoms", "bad.pdb"))
    failed = run_cli(*inputs)
    assert (failed.status, failed.out.exists()) == (2, False)
    assert "bad.pdb: it has no atoms" in failed.stderr
    assert run_cli(*inputs, "--skip-bad").table("skipped").input.tolist() == ["bad"]


def test_fold_library_reads_ecod_names_from_classes(run_cli, write_file):
    classes = "#uid\tecod_domain_id\tf_id\tx_name\th_name\tt_name\n01\t1ard\t386.1.1\tFingers\tNO_H_NAME\tC2H2\n"
    result = run_cli(
        "fold-library", get_structure_path("1ard"), "--classes", write_file(classes), "--classes-format", "ecod"
    )
    assert result.table("templates").iloc[0][["fold_name", "superfamily_name"]].tolist() == ["Fingers", "C2H2"]


def test_fold_library_rejects_names_of_another_classification(run_cli, write_file):
    result = run_cli("fold-library", MODELS, *EXTRAS, "--class-names", write_file("1.10.10  1aaaA00  :Repressor\n"))
    assert "--class-names names none of the structures' classes; its codes are 1.10.10" in result.stderr
