import tarfile
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from biotite.structure.alphabet import to_protein_blocks
from biotite.structure.io.pdb import PDBFile

import domsieve
from domsieve import InputError, observe_structure
from domsieve.core.residues import DSSP_STATES
from domsieve.structures.dssp import Backbone
from domsieve.structures.observation import compute_accessible_areas
from tests.structure_helpers import STRUCTURES, get_structure_path, load_structure

MKDSSP = pd.read_csv(STRUCTURES / "mkdssp.tsv", sep="\t")


def format_dssp(structure):
    return "".join(DSSP_STATES[code] for code in observe_structure(structure).dssp)


def select_atoms(structure, mask):
    arrays = {name: getattr(structure, name)[mask] for name in ("atom_residues", "atom_names", "coordinates")}
    return replace(structure, **arrays)


@pytest.mark.parametrize(("name", "expected"), list(MKDSSP.groupby("structure")), ids=MKDSSP.structure.unique())
def test_observe_structure_matches_mkdssp_states_and_areas(name, expected):
    structure = load_structure(name)
    assert format_dssp(structure) == "".join(expected.dssp).replace("P", "C")
    assert np.abs(compute_accessible_areas(structure, Backbone.from_structure(structure)) - expected.area).mean() < 4


def test_observe_structure_matches_mkdssp_on_homstrad(shared_data, tmp_path):
    table = pd.read_csv(shared_data / "scop/homstrad/dssp.tsv.gz", sep="\t", index_col="family", keep_default_na=False)
    with tarfile.open(shared_data / "scop/homstrad/pdb.tar.bz2") as archive:
        for _ in range(60):
            archive.extract(archive.next(), tmp_path, filter="data")
    known = [
        structure for structure in domsieve.read_structures(tmp_path.glob("pdb/*")) if structure.name in table.index
    ]
    actual, expected = (
        "".join(map(format_dssp, known)),
        "".join(table.dssp8[structure.name] for structure in known).replace("P", "C"),
    )
    assert set(expected) >= set(DSSP_STATES)
    assert np.mean([one == other for one, other in zip(actual, expected, strict=True)]) > 0.999


def test_observe_structure_environments_match_brute_force():
    structure = load_structure("d1cih__")
    observed, names = observe_structure(structure), structure.atom_names.astype(str)
    atoms = [
        (r, structure.sequence[r], n, x)
        for r, n, x in zip(structure.atom_residues, names, structure.coordinates, strict=True)
    ]
    polar = [atom for atom in atoms if atom[2][0] in "NOS" and atom[2] != "OXT"]

    def is_donor(letter, name):
        return letter in "STYC" or name[0] == "N"

    def is_acceptor(letter, name):
        return letter == "H" or name[0] in "OS"

    bits = np.zeros(len(structure), int)
    for (residue, letter, name, position), (partner, partner_letter, partner_name, partner_position) in product(
        polar, polar
    ):
        if len(name) == 1 or residue == partner or np.linalg.norm(position - partner_position) > 3.5:
            continue
        can_donate, can_accept = is_donor(letter, name), is_acceptor(letter, name)
        if partner_name == "O":
            bits[residue] |= can_donate
        elif partner_name == "N":
            bits[residue] |= 2 * (can_accept and partner_letter != "P")
        else:
            bits[residue] |= 4 * (
                (can_donate and is_acceptor(partner_letter, partner_name))
                or (can_accept and is_donor(partner_letter, partner_name))
            )
    assert set(bits) >= {0, 1, 2, 4}
    assert (observed.environments % 8 == bits).all()
    assert (observed.environments // 8 % 2 == (observed.accessibility >= 0.07)).all()
    is_positive = observed.environments // 16 == 3
    assert (observed.environments // 16 == observed.secondary)[~is_positive].all()
    letters = np.array(list(structure.sequence))[is_positive]
    assert np.isin(letters, ["G", "N"]).mean() > 0.7


@pytest.mark.filterwarnings("ignore:.*elements were guessed")
def test_observe_structure_matches_biotite_protein_blocks():
    (expected,), _ = to_protein_blocks(PDBFile.read(get_structure_path("1zaa1")).get_structure(1))
    assert (observe_structure(load_structure("1zaa1")).backbone_shapes == expected.code)[2:-2].all()


def test_observe_structure_limits_effect_of_missing_atoms():
    whole = load_structure("d1cih__")
    assert format_dssp(whole)[93:105] == "H" * 12
    incomplete = select_atoms(whole, (whole.atom_residues != 30) | (whole.atom_names != b"N"))
    assert np.flatnonzero(~observe_structure(incomplete).reliable).tolist() == [30]
    assert format_dssp(incomplete)[40:] == format_dssp(whole)[40:]
    broken = format_dssp(whole.select_residues("broken", ~np.isin(np.arange(len(whole)), [99])))
    assert broken[98:100] == "CC"
    assert broken[:93] == format_dssp(whole)[:93]


def test_observe_structure_estimates_burial_without_side_chains():
    whole = load_structure("1A7G")
    main_chain = select_atoms(whole, np.isin(whole.atom_names, [b"N", b"CA", b"C", b"O"]))
    actual, expected = (observe_structure(structure).accessibility for structure in (main_chain, whole))
    assert np.corrcoef(actual, expected)[0, 1] > 0.9
    assert abs(actual.mean() - expected.mean()) < 0.04


def test_observe_structure_marks_low_plddt_unreliable():
    structure = replace(load_structure("1zaa1"), plddt=np.arange(55, 86, dtype=np.float32))
    assert observe_structure(structure).reliable.tolist() == [False] * 15 + [True] * 16
    assert observe_structure(structure, min_plddt=0).reliable.all()


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (
            lambda structure: select_atoms(structure, structure.atom_names == b"CA"),
            "31 of its 31 residues lack main-chain atoms",
        ),
        (lambda structure: replace(structure, coordinates=structure.coordinates / 10), "0.38 apart; expected 3.8"),
        (
            lambda structure: replace(structure, coordinates=np.vstack([structure.coordinates[:-1], [9999] * 3])),
            "placeholders",
        ),
    ],
)
def test_observe_structure_rejects_implausible_coordinates(corrupt, message):
    with pytest.raises(InputError, match=f"1zaa1: .*{message}"):
        observe_structure(corrupt(load_structure("1zaa1")))
