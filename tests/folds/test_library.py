from dataclasses import replace

import numpy as np
import pytest

import domsieve
from domsieve import Alignment, Classification, InputError, alignment_profile, build_fold_library
from tests.structure_helpers import STRUCTURES, assert_same_rows, join_lines, load_structure, read_atom_lines

(FAMILY,) = domsieve.read_alignments(STRUCTURES / "alignments/d1cih__.afa")
CYTOCHROME = load_structure("d1cih__")


def make_alignment(name, *rows):
    return Alignment.from_sequences([*rows, "A" * len(rows[0])], name)


def test_build_fold_library_finds_structure_in_any_row():
    rows = [FAMILY.get_row(row) for row in reversed(range(FAMILY.depth))]
    library = build_fold_library([CYTOCHROME], [Alignment.from_sequences(rows, "D1CIH__.a3m")])
    assert_same_rows(library.profile, alignment_profile(FAMILY).round_to_half_precision())


def test_build_fold_library_drops_residues_without_coordinates():
    has_coordinates = np.ones(len(CYTOCHROME), bool)
    has_coordinates[:4] = has_coordinates[44:55] = has_coordinates[-3:] = False
    library = build_fold_library([CYTOCHROME.select_residues("d1cih__", has_coordinates)], [FAMILY])
    assert_same_rows(library.profile, alignment_profile(FAMILY)[has_coordinates].round_to_half_precision())


def test_build_fold_library_keeps_mutant_residue_and_family_profile():
    mutant = replace(CYTOCHROME, sequence=CYTOCHROME.sequence[:30] + "W" + CYTOCHROME.sequence[31:])
    library = build_fold_library([mutant], [FAMILY])
    assert library.profile.sequence == mutant.sequence
    assert (library.profile.frequencies == alignment_profile(FAMILY).round_to_half_precision().frequencies).all()
    assert library.notes["alignment's row differs by a few mutations"] == "1: d1cih__"


def test_build_fold_library_leaves_expression_tags_unaligned():
    finger = load_structure("1zaa1")
    tagged = replace(finger, sequence="GM" + finger.sequence[2:-3] + "NNN")
    library = build_fold_library([tagged], [make_alignment("1zaa1", "WWWWW" + finger.sequence + "WWWWW")])
    assert np.flatnonzero(library.profile.depth > 1).tolist() == list(range(2, 28))


def test_build_fold_library_rejects_alignment_without_identical_residues():
    alignment = Alignment.from_sequences([*["-" * 12] * 6, "W" * 12], "1zaa1")
    with pytest.raises(InputError, match="shares 0 of its 31 residues"):
        build_fold_library([load_structure("1zaa1")], [alignment])


def test_build_fold_library_accepts_alignment_of_one_domain():
    library = build_fold_library([CYTOCHROME], [make_alignment("d1cih__", CYTOCHROME.sequence[20:60])])
    assert np.flatnonzero(library.profile.depth > 1).tolist() == list(range(20, 60))
    assert "alignment lacks some of the structure's residues" in library.notes


@pytest.mark.parametrize(
    "row", [load_structure("d1lfma_").sequence, load_structure("2sdf").sequence, CYTOCHROME.sequence[:12]]
)
def test_build_fold_library_rejects_alignment_of_other_protein(row):
    inputs = [CYTOCHROME, load_structure("1ard")], [make_alignment("d1cih__", row)]
    with pytest.raises(InputError, match=r"d1cih__: its sequence is not in the alignment .* of its 108 residues"):
        build_fold_library(*inputs)
    library = build_fold_library(*inputs, skip_bad=True)
    assert (library.names, library.skipped.input.tolist()) == (("1ard",), ["d1cih__"])


def test_build_fold_library_reports_unmatched_names():
    with pytest.raises(
        InputError, match=r"Only 0 of the \d+ structures are in the set of classes\. .* d1cih__ \(close to d1ciha_\)"
    ):
        build_fold_library([CYTOCHROME], classes=Classification.from_classes({"d1ciha_": "a.3.1.1"}, "scop"))
    notes = build_fold_library([CYTOCHROME, load_structure("1ard")], [FAMILY, replace(FAMILY, name="spare")]).notes
    assert (notes["without an alignment"], notes["alignments of no structure, not used"]) == ("1: 1ard", "1: spare")


ONE, OTHER = load_structure("1zaa1").sequence, load_structure("1ard").sequence


@pytest.fixture
def trimer(write_file):
    text = join_lines(
        read_atom_lines("1zaa1", "A"), read_atom_lines("1ard", "B", 60), read_atom_lines("1zaa1", "C", 5)[20:]
    )
    return domsieve.read_structures(write_file(text, "x.pdb"))


def test_build_fold_library_separates_distinct_chains(trimer):
    library = build_fold_library(trimer)
    assert library.sequences == {"x_A": ONE, "x_B": OTHER}
    assert_same_rows(library.observed[library.get_rows(0)], domsieve.observe_structure(load_structure("1zaa1")))
    assert library.notes["chains left out, as copies or peptides"] == "1: x_C"


def test_build_fold_library_reduces_homodimer_to_one_template(trimer):
    dimer = trimer[0].select_residues("x", trimer[0].chains != "B")
    library = build_fold_library([dimer], [make_alignment("x", ONE)], Classification.from_classes({"x": "finger"}))
    assert (library.sequences, library.classes) == ({"x": ONE}, ("finger",))


@pytest.mark.parametrize(
    ("alignments", "classes", "chains", "expected"),
    [
        ([make_alignment("x", OTHER)], {"x": "f"}, "auto", {"x_A": (False, ""), "x_B": (True, "f")}),
        ([make_alignment("x_A", ONE)], {"x_B": "f"}, "auto", {"x_A": (True, ""), "x_B": (False, "f")}),
        ([make_alignment("x", ONE + OTHER)], {}, "auto", {"x": (True, "")}),
        ([], {"x": "f"}, "auto", {"x": (False, "f")}),
        ([], {"x": "f"}, "separate", {"x_A": (False, "f"), "x_B": (False, "f")}),
        ([], {}, "join", {"x": (False, "")}),
    ],
)
def test_build_fold_library_matches_alignments_and_classes_to_chains(trimer, alignments, classes, chains, expected):
    dimer = trimer[0].select_residues("x", trimer[0].chains != "C")
    known = Classification.from_classes(classes) if classes else None
    table = domsieve.template_table(build_fold_library([dimer], alignments, known, chains=chains))
    assert dict(zip(table.template, zip(table.depth > 1, table["class"], strict=True), strict=True)) == expected


def test_build_fold_library_does_not_join_copies_by_class(trimer):
    library = build_fold_library(trimer, classes=Classification.from_classes({"x": "finger"}))
    assert (library.sequences, library.classes) == ({"x_A": ONE, "x_B": OTHER}, ("finger", "finger"))


def test_build_fold_library_rejects_peptide():
    with pytest.raises(InputError, match="short: it has 4 residues"):
        build_fold_library([CYTOCHROME.select_residues("short", np.arange(len(CYTOCHROME)) < 4)])


def test_build_fold_library_prefixes_residue_ids_of_joined_chains(trimer):
    library = build_fold_library(trimer, chains="join")
    assert library.residue_ids[[0, len(ONE)]].tolist() == ["A:3", f"B:{load_structure('1ard').residue_ids[0]}"]
