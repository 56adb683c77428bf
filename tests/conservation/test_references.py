import pytest

from domsieve import Alignment, InputError, read_alignments, read_structures, score_columns
from tests.alignment_helpers import make_random_rows
from tests.structure_helpers import get_residue_number, join_lines, load_structure, read_atom_lines, replace_columns

SEQUENCE = load_structure("d1cih__").sequence  # numbered -5 to -1, then 1 to 103
NUMBERS = [str(number) for number in range(-5, 104) if number]


def make_alignment(sequence, name="family"):
    first, *others = make_random_rows(1, 8, len(sequence))
    return Alignment.from_sequences({"first": first, "query": sequence, **{row: row for row in others}}, name)


def get_positions(scores):
    return scores.columns["position"].fillna("").tolist()


def test_match_chains_selects_reference_despite_tag_and_mutation():
    scores = score_columns(
        make_alignment(f"HHHHHH{SEQUENCE[:50]}P{SEQUENCE[51:]}"), structure=load_structure("d1cih__")
    )
    assert (scores.references, get_positions(scores)) == ({"family": "query"}, [""] * 6 + NUMBERS)
    assert scores.columns["sequence_position"].tolist() == list(range(1, len(SEQUENCE) + 7))
    assert scores.structure_grades["grade"].tolist() == scores.columns["grade"][6:].tolist()


@pytest.mark.parametrize("missing_numbers", [range(72, 73), range(73, 74), range(24, 30), range(23, 29)])
def test_match_chains_numbers_residues_beside_missing_loop(write_file, missing_numbers):
    """Residues 72 and 73 are both lysine, and 23 and 29 both glycine, so the sequence alone is ambiguous."""
    lines = [line for line in read_atom_lines("d1cih__") if get_residue_number(line) not in missing_numbers]
    (structure,) = read_structures(write_file(join_lines(lines)))
    expected = ["" if int(number) in missing_numbers else number for number in NUMBERS]
    assert get_positions(score_columns(make_alignment(SEQUENCE), structure=structure)) == expected


def test_match_chains_keeps_insertion_codes(write_file):
    lines = [
        replace_columns(line, 22, "  17A") if get_residue_number(line) == 18 else line
        for line in read_atom_lines("d1cih__")
    ]
    (structure,) = read_structures(write_file(join_lines(lines)))
    assert get_positions(score_columns(make_alignment(SEQUENCE), structure=structure))[21:24] == ["17", "17A", "19"]


def test_match_chains_grades_each_chain_of_complex(write_file):
    chains = read_atom_lines("d1cih__"), read_atom_lines("1ard", "B", 90), read_atom_lines("d1cih__", "C", 180)
    (structure,) = read_structures(write_file(join_lines(*chains)))
    alignments = [make_alignment(SEQUENCE), make_alignment(SEQUENCE[::-1], "unrelated")]
    grades = score_columns(alignments, structure=structure).structure_grades
    assert grades.groupby("chain").size().to_dict() == {"A": len(SEQUENCE), "C": len(SEQUENCE)}
    alignments.append(make_alignment(load_structure("1ard").sequence, "zinc finger"))
    assert len(score_columns(alignments, structure=structure).structure_grades) == len(structure)


def test_match_chains_skips_a3m_insertions(write_file):
    row = SEQUENCE[:10] + SEQUENCE[10:13].lower() + SEQUENCE[13:]
    alignments = read_alignments(write_file(f">other\n{'A' * (len(SEQUENCE) - 3)}\n>query\n{row}\n"))
    assert get_positions(score_columns(alignments, structure=load_structure("d1cih__"))) == NUMBERS[:10] + NUMBERS[13:]


def test_match_chains_rejects_homologue():
    homologue = "".join("P" if index % 5 == 0 else letter for index, letter in enumerate(SEQUENCE))
    with pytest.raises(InputError, match="No chain of d1cih__ is at least 90% identical to query"):
        score_columns(make_alignment(homologue), reference="query", structure=load_structure("d1cih__"))
