"""Write conservation grades into a structure's B-factors, with scripts that colour it in PyMOL and ChimeraX."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from domsieve.defaults import GRADE_COLOURS, INSUFFICIENT_DATA_COLOUR
from domsieve.formats.structures import is_mmcif
from domsieve.formats.text import PathLike, Text

type _GradeByResidue = Mapping[tuple[str, str], int]
"""The key is a chain and a residue number with its insertion code."""

_UNGRADED_COLOUR = "#999999"
_PDB_ATOM = re.compile(r"^(?=ATOM|HETATM)(.{54,60}).{0,6}", re.MULTILINE)
_PDB_ANISOTROPIC_FACTORS = re.compile(r"^ANISOU.*\n", re.MULTILINE)
_WATERS = ("HOH", "WAT", "DOD")  # they can have the same chain and number as a residue
# Only these can be written in a script, where other characters could be commands.
_CHAIN_ID, _RESIDUE_ID = re.compile(r"[A-Za-z0-9]+"), re.compile(r"-?[0-9]+[A-Za-z]?")


def write_graded_structure(grades: pd.DataFrame, source: PathLike, directory: PathLike) -> None:
    """Copy a structure file with the grades as B-factors, and write scripts that colour it as ConSurf does.

    Args:
        grades: `ColumnScores.structure_grades`. All other atoms get the B-factor 0.
        source: The PDB or mmCIF file that was graded.
        directory: Receives grades.pdb or grades.cif, as well as grades.pml and grades.cxc.
    """
    text = Text.read(source)
    grade_by_residue = dict(zip(zip(grades["chain"], grades["position"], strict=True), grades["grade"], strict=True))
    extension, set_b_factors = ("cif", _set_mmcif_b_factors) if is_mmcif(text) else ("pdb", _set_pdb_b_factors)
    uncertain = grades[grades["insufficient_data"] & grades["position"].map(_RESIDUE_ID.fullmatch).notna()]
    uncertain_residues = [
        (str(chain) if _CHAIN_ID.fullmatch(str(chain)) else "", positions.tolist())
        for chain, positions in uncertain.groupby("chain")["position"]
    ]
    contents = {
        extension: set_b_factors(text.decode(), grade_by_residue),
        "pml": _format_pymol_script(uncertain_residues),
        "cxc": _format_chimerax_script(uncertain_residues),
    }
    for suffix, content in contents.items():
        Path(directory, f"grades.{suffix}").write_text(content, encoding="utf-8", newline="\n")


def _set_pdb_b_factors(content: str, grade_by_residue: _GradeByResidue) -> str:
    def replace_b_factor(match: re.Match[str]) -> str:
        line = match[1]
        grade = grade_by_residue.get((line[21].strip(), line[22:27].replace(" ", "")), 0)
        return f"{line:<60}{0 if line[17:20] in _WATERS else grade:6.2f}"

    return _PDB_ATOM.sub(replace_b_factor, _PDB_ANISOTROPIC_FACTORS.sub("", content))


def _set_mmcif_b_factors(content: str, grade_by_residue: _GradeByResidue) -> str:
    from biotite.structure.io.pdbx import CIFFile

    file = CIFFile.deserialize(content)
    block = next(block for block in file.values() if "atom_site" in block)
    table = block["atom_site"]

    def get_column(*names: str) -> list[str]:
        """Return the first of `names` that has values, or else empty strings."""
        columns = (table[name].as_array(str, "").tolist() for name in names if name in table)
        return next(filter(any, columns), [""] * table.row_count)

    chains = get_column("auth_asym_id" if "auth_asym_id" in table else "label_asym_id")
    residue_ids = np.strings.add(get_column("auth_seq_id", "label_seq_id"), get_column("pdbx_PDB_ins_code"))
    table["B_iso_or_equiv"] = [
        f"{0 if name in _WATERS else grade_by_residue.get((chain, residue_id), 0):.2f}"
        for chain, residue_id, name in zip(chains, residue_ids, get_column("label_comp_id"), strict=True)
    ]
    block.pop("atom_site_anisotrop", None)
    return str(file.serialize())


def _format_pymol_script(uncertain_residues: list[tuple[str, list[str]]]) -> str:
    lines = ["# Open the graded structure, then run this script.", f"color 0x{_UNGRADED_COLOUR[1:]}, polymer"]
    for grade, colour in enumerate(GRADE_COLOURS, start=1):
        lines.append(f"color 0x{colour[1:]}, b > {grade - 0.5} and b < {grade + 0.5}")
    for chain, residue_ids in uncertain_residues:
        selection = "resi " + "+".join(residue_ids).replace("-", "\\-") + (f" and chain {chain}" if chain else "")
        lines.append(f"color 0x{INSUFFICIENT_DATA_COLOUR[1:]}, b > 0.5 and {selection}")
    return "\n".join(lines) + "\n"


def _format_chimerax_script(uncertain_residues: list[tuple[str, list[str]]]) -> str:
    palette = ":".join(f"{grade},{colour}" for grade, colour in enumerate([_UNGRADED_COLOUR, *GRADE_COLOURS]))
    lines = ["# Open the graded structure, then this script.", f"color byattribute a:bfactor protein palette {palette}"]
    for chain, residue_ids in uncertain_residues:
        lines.append(f"color {f'/{chain}' if chain else ''}:{','.join(residue_ids)} {INSUFFICIENT_DATA_COLOUR}")
    return "\n".join(lines) + "\n"
