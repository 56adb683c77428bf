import gzip
import io
from dataclasses import replace

import numpy as np
import pytest
from Bio.PDB import MMCIFParser, PDBParser

import domsieve
from domsieve import InputError
from tests.structure_helpers import (
    assert_same_rows,
    get_residue_number,
    join_lines,
    load_structure,
    read_atom_lines,
    read_structure_text,
    replace_columns,
)

FINGER = read_atom_lines("1zaa1")
WATER = replace_columns(replace_columns(FINGER[3], 0, "HETATM"), 17, "HOH")  # it even has a residue's number
SEQUENCE = "RPYACPVESCDRRFSRSDELTRHIRIHTGQK"


@pytest.fixture
def read(write_file):
    def read_content(content, **options):
        structures = domsieve.read_structures({"1zaa1": write_file(content)}, **options)
        return structures[0], structures.notes

    return read_content


def format_mmcif(lines, header=""):
    names = "group_PDB label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id pdbx_PDB_ins_code"
    names += " Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv"
    spans = [(0, 6), (12, 16), (16, 17), (17, 20), (21, 22), (22, 26), (26, 27), (30, 38), (38, 46), (46, 54)]
    rows = [" ".join(line[a:b].strip() or "." for a, b in [*spans, (54, 60), (60, 66)]) for line in lines]
    return join_lines(["data_test", header, "loop_"], [f"_atom_site.{name}" for name in names.split()], rows)


both_formats = pytest.mark.parametrize("format_file", [join_lines, format_mmcif])


@pytest.mark.parametrize(("name", "parser"), [("2sdf", PDBParser), ("1A8O", MMCIFParser), ("1A7G", MMCIFParser)])
def test_read_structures_matches_biopython(name, parser):
    reference = parser(QUIET=True).get_structure(name, io.StringIO(read_structure_text(name)))[0]
    atoms = [atom for atom in reference.get_atoms() if "CA" in atom.parent and atom.element != "H"]
    np.testing.assert_allclose(load_structure(name).coordinates, [atom.coord for atom in atoms], atol=1e-4)
    assert load_structure(name).residue_ids.tolist() == [str(atom.parent.id[1]) for atom in atoms if atom.id == "CA"]


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(join_lines(FINGER).encode()),
        "\ufeff" + join_lines(FINGER).replace("\n", "\r\n"),
        join_lines(line[:54] for line in FINGER),
        join_lines(f"{line}      1ZAA{n:4}" for n, line in enumerate(FINGER)),
        join_lines(FINGER[:100], ["TER"], FINGER[100:], ["END"]),
        format_mmcif(FINGER),
    ],
    ids=["gzip", "windows", "coordinates only", "line numbers", "TER within", "mmcif"],
)
def test_read_structures_accepts_format_variants(read, content):
    structure, notes = read(content)
    assert (structure.sequence, notes) == (SEQUENCE, {})
    assert_same_rows(structure, load_structure("1zaa1"))


@both_formats
def test_read_structures_drops_water_ions_ligands_and_hydrogens(read, format_file):
    far = read_atom_lines("1zaa1", shift=50)
    calcium = replace_columns(replace_columns(FINGER[1], 12, "CA    CA"), 22, " 901")
    free_arginine = [
        replace_columns(replace_columns(line, 0, "HETATM"), 22, " 902") for line in far if get_residue_number(line) == 3
    ]
    hydrogens = [replace_columns(FINGER[-1], 12, name) for name in (" HA ", "1HB ", "HG12")]
    assert_same_rows(
        read(format_file([*FINGER, *hydrogens, WATER, calcium, *free_arginine]))[0], load_structure("1zaa1")
    )


@both_formats
@pytest.mark.parametrize(("occupancies", "letter"), [((0.3, 0.7), "G"), ((0.7, 0.3), "A"), ((0.5, 0.5), "A")])
def test_read_structures_takes_highest_occupancy_location(read, format_file, occupancies, letter):
    alanine = [replace_columns(line, 16, "A") for line in FINGER if get_residue_number(line) == 6]
    glycine = [
        replace_columns(line, 16, "BGLY")
        for line in read_atom_lines("1zaa1", shift=0.2)
        if get_residue_number(line) == 6
    ][:4]
    both = [
        replace_columns(line, 54, f"{occupancy:6.2f}")
        for residue_lines, occupancy in zip((alanine, glycine), occupancies, strict=True)
        for line in residue_lines
    ]
    structure, notes = read(
        format_file(
            [
                *(x for x in FINGER if get_residue_number(x) < 6),
                *both,
                *(x for x in FINGER if get_residue_number(x) > 6),
            ]
        )
    )
    assert structure.sequence == SEQUENCE[:3] + letter + SEQUENCE[4:]
    moved = structure.get_positions("CA")[3, 0] - load_structure("1zaa1").get_positions("CA")[3, 0]
    assert moved == pytest.approx(0.2 if letter == "G" else 0, abs=1e-4)
    assert notes == {"alternate locations, the fullest taken": "1: 1zaa1"}


@both_formats
def test_read_structures_keeps_insertion_codes_and_file_order(read, format_file):
    codes = {10: "   9C", 11: "   9B", 12: "  -4 "}
    structure, _ = read(
        format_file([replace_columns(line, 22, codes.get(get_residue_number(line), "")) for line in FINGER])
    )
    assert structure.residue_ids[6:11].tolist() == ["9", "9C", "9B", "-4", "13"]
    assert_same_rows(replace(structure, residue_ids=load_structure("1zaa1").residue_ids), load_structure("1zaa1"))


def test_read_structures_maps_modified_residues_to_parents(read):
    assert load_structure("1A8O").sequence.startswith(
        "MDIRQGPKEPFRDYVDRFYKTLRAEQASQEVKNWMTETLL"
    )  # two selenomethionines
    names = {11: "SEP", 25: "HSE", 28: "ZZZ"}
    lines = [replace_columns(line, 17, names.get(get_residue_number(line), "")) for line in FINGER]
    structure, notes = read(
        join_lines(
            replace_columns(line, 0, "HETATM") if get_residue_number(line) in (11, 28) else line for line in lines
        )
    )
    assert structure.sequence == SEQUENCE[:25] + "X" + SEQUENCE[26:]
    assert "modified residues, read as their parents" in notes


def test_read_structures_takes_first_model(read):
    structure, notes = read(
        join_lines(["MODEL 1"], FINGER, ["ENDMDL", "MODEL 2"], read_atom_lines("1zaa2"), ["ENDMDL"])
    )
    assert_same_rows(structure, load_structure("1zaa1"))
    assert notes == {"several models, the first taken": "1: 1zaa1"}
    rows = [
        f"{row} {n}"
        for n, residue_lines in enumerate([FINGER, read_atom_lines("1zaa2")], 1)
        for row in format_mmcif(residue_lines).split("\n")[15:-1]
    ]
    structure, notes = read(join_lines([format_mmcif([]) + "_atom_site.pdbx_PDB_model_num"], rows))
    assert_same_rows(structure, load_structure("1zaa1"))
    assert notes == {"several models, the first taken": "1: 1zaa1"}


def set_b_factors(value):
    return [replace_columns(line, 60, f"{value(get_residue_number(line)):6.2f}") for line in FINGER]


def renumber_from_one(lines):
    return [replace_columns(line, 22, f"{get_residue_number(line) - 2:4}") for line in lines]


ALPHAFOLD = ["TITLE     ALPHAFOLD MONOMER V2.0 PREDICTION FOR ZINC FINGER"]


@pytest.mark.parametrize(
    ("content", "options", "first"),
    [
        (join_lines(ALPHAFOLD, set_b_factors(lambda n: 20 + n)), {}, 23),
        (format_mmcif(set_b_factors(lambda n: 20 + n), "_ma_qa_metric.name pLDDT"), {}, 23),
        (join_lines(["TITLE     ESMFOLD V1 PREDICTION FOR INPUT"], set_b_factors(lambda n: 0.6 + n / 100)), {}, 63),
        (join_lines(set_b_factors(lambda n: 60 + n)), {}, 63),
        (join_lines(FINGER), {"b_factors": "plddt"}, 39.38),
        (join_lines(ALPHAFOLD, set_b_factors(lambda n: 60 + n)), {"b_factors": "ignore"}, np.nan),
        (
            join_lines(["EXPDTA    ELECTRON MICROSCOPY", "REMARK   3 PLDDT"], set_b_factors(lambda n: 60 + n)),
            {},
            np.nan,
        ),
        (format_mmcif(set_b_factors(lambda n: 60 + n), "_exptl.method 'X-RAY DIFFRACTION'"), {}, np.nan),
        (join_lines(set_b_factors(lambda n: 10 + n)), {}, np.nan),
        (join_lines(renumber_from_one(set_b_factors(lambda n: 20 + n))), {}, 23),
        (join_lines(renumber_from_one(set_b_factors(lambda n: 0.6 + n / 100))), {}, 63),
        (join_lines(renumber_from_one(set_b_factors(lambda n: 20 + n)), [WATER]), {}, np.nan),
        (join_lines(["REMARK  99 ASTRAL SCOPe-sid: d1zaac1"], set_b_factors(lambda n: 60 + n)), {}, np.nan),
    ],
    ids=[
        *("alphafold", "modelcif", "esmfold", "colabfold", "stated", "denied", "cryo-em", "x-ray", "grouped"),
        *("poor colabfold", "bare esmfold", "grouped, with water", "astral"),
    ],
)
def test_read_structures_detects_plddt(read, content, options, first):
    assert read(content, **options)[0].plddt[0] == pytest.approx(first, nan_ok=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (">a\nMKV\n", "no atoms; it begins '>a"),
        (join_lines(FINGER)[:-18], f"line {len(FINGER)} is truncated"),
        (
            join_lines(["REMARK"], FINGER[:4], [" ".join(FINGER[4].split()).replace(" ", "  ", 1)]),
            "line 6 is truncated",
        ),
        (join_lines(FINGER[:100])[:-5], "last line is truncated"),
        (join_lines(line[:21] + "é" + line[23:] for line in FINGER), "line 1 "),
        (b"PK\3\4\0\0", "Unpack it if it is an archive"),
        (join_lines([replace_columns(FINGER[0], 30, "     nan")]), "line 1 "),
        (join_lines(FINGER).replace(" ", "\N{NO-BREAK SPACE}", 3), "line 1 "),
        (join_lines(FINGER, ["TER"], FINGER), "residue 3 of chain A appears twice"),
        (join_lines([replace_columns(FINGER[3], 17, "HOH")]), "no protein"),
        (format_mmcif(FINGER)[:-18], "damaged or truncated"),
        (format_mmcif(FINGER).replace("Cartn_x", "fract_x"), "no column Cartn_x"),
        (join_lines(ALPHAFOLD, set_b_factors(lambda n: 90 + n)), "from 93 to 123, so they are not pLDDT"),
    ],
    ids=lambda value: value[:12],
)
def test_read_structures_names_invalid_file_and_cause(read, content, message):
    with pytest.raises(InputError, match=f"^1zaa1 .*{message}"):
        read(content)


def test_read_structures_reports_or_skips_all_invalid_files(write_file):
    files = [write_file(join_lines(FINGER), "good.pdb.gz"), write_file("", "a.cif"), write_file("x", "b.ent")]
    with pytest.raises(InputError, match=r"(?s)2 structures cannot be used.*a\.cif.*b\.ent.*other 1.*skip_bad"):
        domsieve.read_structures(files)
    structures = domsieve.read_structures(files, skip_bad=True)
    assert ([structure.name for structure in structures], [name for name, _ in structures.skip_reasons]) == (
        ["good"],
        ["a", "b"],
    )


def test_read_structures_merges_identical_files_with_same_name(write_file):
    finger = write_file(join_lines(FINGER), "x.pdb.gz")
    both = domsieve.read_structures([finger, write_file(format_mmcif(FINGER), "x.cif")])
    assert [structure.name for structure in both] == ["x"]
    assert both.notes == {"given twice, as in PDB and mmCIF, and taken once": "1: x"}
    moved = [f"{line[:30]}{float(line[30:38]) + 1:8.3f}{line[38:]}" for line in FINGER]
    for other in (moved, FINGER[:-40]):
        with pytest.raises(InputError, match="differ, and would both be called 'x'"):
            domsieve.read_structures([finger, write_file(join_lines(other), "x.ent")])


def test_read_structures_prefers_author_fields_in_mmcif(read):
    rows = [f"{row} H ?" for row in format_mmcif(FINGER).split("\n")[15:-1]]
    structure, _ = read(join_lines([format_mmcif([]) + "_atom_site.auth_asym_id", "_atom_site.auth_seq_id"], rows))
    assert (structure.sequence, set(structure.chains)) == (SEQUENCE, {"H"})


@both_formats
def test_read_structures_sorts_appended_modified_residues(read, format_file):
    moved = [replace_columns(line, 0, "HETATM") for line in FINGER if get_residue_number(line) in (3, 11, 20, 21)]
    lines = [line for line in FINGER if get_residue_number(line) not in (3, 11, 20, 21)]
    assert_same_rows(read(format_file([*lines, *moved]))[0], load_structure("1zaa1"))


def test_read_structures_drops_peptide_ligand(read):
    far = [
        replace_columns(line, 0, "HETATM")
        for line in read_atom_lines("1zaa1", shift=50)
        if get_residue_number(line) < 6
    ]
    assert_same_rows(
        read(join_lines(FINGER, (replace_columns(line, 22, " 90") for line in far)))[0], load_structure("1zaa1")
    )
    assert_same_rows(
        read(join_lines(replace_columns(line, 0, "HETATM") for line in FINGER))[0], load_structure("1zaa1")
    )


def test_read_structures_distinguishes_side_chain_o1(read):
    lines = [
        replace_columns(line, 12, " O1  TYS") if line[12:20] == " OH  TYR" else line.replace("TYR", "TYS")
        for line in FINGER
    ]
    np.testing.assert_array_equal(
        read(join_lines(lines))[0].get_positions("O"), load_structure("1zaa1").get_positions("O")
    )
    terminal = [line.replace(" O   LYS", " O1  LYS") for line in FINGER]
    assert terminal != FINGER
    assert_same_rows(read(join_lines(terminal))[0], load_structure("1zaa1"))


def test_read_structures_prefers_location_with_main_chain(read):
    lines = [
        replace_columns(replace_columns(line, 16, "A"), 54, "  0.40") if get_residue_number(line) == 6 else line
        for line in FINGER
    ]
    alpha = next(line for line in lines if line[12:17] == " CA A")
    assert_same_rows(
        read(join_lines(lines, [replace_columns(replace_columns(alpha, 16, "B"), 54, "  0.60")]))[0],
        load_structure("1zaa1"),
    )


@pytest.mark.parametrize("placeholder", ["   0.000", "9999.999"])
def test_read_structures_drops_placeholder_coordinates(read, placeholder):
    structure, notes = read(
        join_lines(
            replace_columns(line, 30, 3 * placeholder) if get_residue_number(line) in (6, 7) else line
            for line in FINGER
        )
    )
    assert structure.sequence == SEQUENCE[:3] + SEQUENCE[5:]
    assert list(notes) == ["atoms with placeholders for coordinates, dropped"]


def test_read_structures_accepts_long_serial_numbers(read):
    assert_same_rows(
        read(join_lines(replace_columns(line, 4, f"{999_900 + n:7}") for n, line in enumerate(FINGER)))[0],
        load_structure("1zaa1"),
    )


@pytest.mark.parametrize(("header", "scale"), [(["PARENT N/A"], 1), (["PARENT N/A"], 0.01), ([], 0.01)])
def test_read_structures_detects_plddt_per_atom(read, header, scale):
    lines = [replace_columns(line, 60, f"{(30 + index % 7) * scale:6.2f}") for index, line in enumerate(FINGER)]
    structure, _ = read(join_lines(header, renumber_from_one(lines)))
    assert structure.plddt[0] == pytest.approx(31)


def test_read_structures_accepts_parent_record_without_b_factors(read):
    structure, _ = read(join_lines(["PARENT N/A"], (line[:54] for line in FINGER)))
    assert np.isnan(structure.plddt).all()


@pytest.mark.parametrize("name", ["1A8O", "2sdf"])
@pytest.mark.parametrize("atom_count", [30, 249, 400])
def test_read_structures_rejects_file_truncated_at_line_end(read, name, atom_count):
    lines = read_structure_text(name).splitlines()
    atom_indices = [index for index, line in enumerate(lines) if line.startswith("ATOM")]
    with pytest.raises(InputError, match="it is truncated"):
        read(join_lines(lines[: atom_indices[atom_count]]))


@pytest.mark.parametrize(("declared_count", "ending"), [(31, []), (40, ["TER"]), (40, ["END"])])
def test_read_structures_accepts_complete_or_terminated_chain(read, declared_count, ending):
    structure, _ = read(join_lines([f"SEQRES   1 A {declared_count:4}  ARG PRO"], FINGER, ending))
    assert structure.sequence == SEQUENCE
