import io

import numpy as np
import pandas as pd
import pytest
from Bio.PDB import MMCIFParser, PDBParser

from domsieve import write_graded_structure
from tests.structure_helpers import get_structure_path, join_lines, load_structure, read_atom_lines, read_structure_text


def make_grades(chains, positions):
    grades = np.arange(len(positions)) % 9 + 1
    return pd.DataFrame({"chain": chains, "position": positions, "grade": grades, "insufficient_data": grades == 2})


@pytest.mark.parametrize(
    ("name", "extension", "parser"),
    [("d1cih__", "pdb", PDBParser), ("2sdf", "pdb", PDBParser), ("1A8O", "cif", MMCIFParser)],
)
def test_write_graded_structure_changes_only_b_factors(tmp_path, name, extension, parser):
    structure = load_structure(name)
    grades = make_grades(structure.chains, structure.residue_ids)[3:]
    write_graded_structure(grades, get_structure_path(name), tmp_path)
    original, graded = (
        list(parser(QUIET=True).get_structure(name, io.StringIO(text)).get_atoms())
        for text in (read_structure_text(name), (tmp_path / f"grades.{extension}").read_text())
    )
    assert [(atom.full_id, *atom.coord, atom.occupancy) for atom in graded] == [
        (atom.full_id, *atom.coord, atom.occupancy) for atom in original
    ]
    grade_by_position = dict(zip(grades["position"], grades["grade"], strict=True))
    assert [atom.bfactor for atom in graded] == [grade_by_position.get(str(atom.parent.id[1]), 0) for atom in graded]


def test_write_graded_structure_handles_short_lines_and_waters(tmp_path, write_file):
    line = read_atom_lines("d1cih__")[0][:54]
    source = write_file(join_lines([line, f"HETATM{line[6:17]}HOH{line[20:]}"]).replace("\n", "\r\n"))
    write_graded_structure(make_grades("A", ["-5"]), source, tmp_path)
    assert [line[60:] for line in (tmp_path / "grades.pdb").read_text().splitlines()] == ["  1.00", "  0.00"]


def test_write_graded_structure_selects_uncertain_residues_in_scripts(tmp_path):
    grades = make_grades(["A", "A", "A", "B;quit"], ["-5", "52A", "7;quit", "9"]).assign(insufficient_data=True)
    write_graded_structure(grades, get_structure_path("d1cih__"), tmp_path)
    pymol, chimerax = ((tmp_path / f"grades.{extension}").read_text().splitlines() for extension in ("pml", "cxc"))
    assert pymol[-2:] == ["color 0xffff96, b > 0.5 and resi \\-5+52A and chain A", "color 0xffff96, b > 0.5 and resi 9"]
    assert chimerax[-2:] == ["color /A:-5,52A #ffff96", "color :9 #ffff96"]
