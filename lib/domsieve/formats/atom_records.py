"""Parsing the atom records of PDB and mmCIF (or ModelCIF) files, and extracting the protein from them.

PDB columns after the B-factor are ignored, because ASTRAL and other old files keep line numbers there.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from Bio.Data.IUPACData import protein_letters_3to1
from numpy.typing import NDArray

from domsieve.core.residues import AMINO_ACIDS, StructOfArrays
from domsieve.core.structure import Structure
from domsieve.defaults import BFactors
from domsieve.errors import InputError
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, Int32Array

_STANDARD_RESIDUES = {name.upper().encode(): letter for name, letter in protein_letters_3to1.items()} | {b"UNK": "X"}
# Amber's and CHARMM's protonation states. The PDB gives these names to other compounds, in HETATM records.
_FORCE_FIELD_RESIDUES = dict.fromkeys([b"HID", b"HIE", b"HIP", b"HSD", b"HSE", b"HSP"], "H")
_FORCE_FIELD_RESIDUES |= {b"CYX": "C", b"CYM": "C", b"ASH": "D", b"GLH": "E", b"LYN": "K"}
_ATOM_SYNONYMS = {b"O": [b"OT1", b"OC1", b"O1"], b"SD": [b"SE"]}
_MAIN_CHAIN = [b"N", b"C", b"O"]
_PLACEHOLDER_COORDINATE = 9999
_INTEGER = re.compile(rb"-?\d+")
_CALCIUM = b"CA"
_MAX_ALPHA_CARBON_SPACING = 4.3
_MIN_PLDDT, _MIN_MEDIAN_PLDDT = 10, 50

PDB_ATOM_RECORD = re.compile(rb"^(?:ATOM(?:\b|\d)|HETATM).*", re.MULTILINE)

_END_OF_MODEL = re.compile(rb"\n(?:ENDMDL|END\b|MODEL )")
_EXPERIMENT = re.compile(rb"^(?:EXPDTA +(?!THEORETICAL|PREDICT)\w|REMARK +99 ASTRAL)", re.MULTILINE)
_PREDICTION = re.compile(rb"^(?:TITLE.*(?:ALPHAFOLD|ESMFOLD).*PREDICTION|REMARK.*PLDDT)", re.MULTILINE | re.IGNORECASE)
_PARENT_RECORD = re.compile(rb"^PARENT ", re.MULTILINE)
"""ESMFold and OpenFold write this instead of a title."""
_SEQRES_LENGTH = re.compile(rb"^SEQRES   1 . +(\d+)", re.MULTILINE)
_TRUNCATION_ERROR = "it is truncated: its atoms end before the sequence in its header does. Copy the file again."
_RECORD_WIDTH = 66
_END_OF_COORDINATES = 54

MMCIF_ATOM_TABLE = re.compile(rb"^[ \t]*_atom_site\.", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class AtomRecords(StructOfArrays):
    """One row per atom, as in the file."""

    chains: NDArray[np.bytes_]
    numbers: NDArray[np.bytes_]
    """The residue number, followed by its insertion code."""
    residue_names: NDArray[np.bytes_]
    names: NDArray[np.bytes_]
    locations: NDArray[np.bytes_]
    is_hetero: BoolArray
    coordinates: Float32Array
    occupancies: Float32Array
    b_factors: Float32Array


class ParsedModel(NamedTuple):
    """The first model of a file."""

    atoms: AtomRecords
    has_more_models: bool
    is_predicted: bool | None
    """None if the header does not state it."""


def extract_protein(name: str, model: ParsedModel, b_factors: BFactors) -> tuple[Structure, list[str]]:
    """Return the model's amino acids as a `Structure`, and remarks for the summary on how it was interpreted."""
    remarks = ["several models, the first taken"] if model.has_more_models else []
    if (is_placeholder := _is_placeholder(model.atoms.coordinates)).any():
        remarks.append("atoms with placeholders for coordinates, dropped")
    atoms = _select_amino_acid_atoms(model.atoms[~is_placeholder])
    if (atoms.locations != b"").any():
        atoms = atoms[_select_alternate_locations(atoms)]
        remarks.append("alternate locations, the fullest taken")
    _validate_unique_residues(atoms)
    atoms = _remove_ligands(_sort_atoms(atoms))
    alpha_carbons = atoms[atoms.names == b"CA"]
    if not len(alpha_carbons):
        raise InputError("it holds no protein. Provide a structure with amino acids.")
    if not set(alpha_carbons.residue_names.tolist()) <= _STANDARD_RESIDUES.keys():
        remarks.append("modified residues, read as their parents")

    residues = _index_residues(atoms)
    is_plddt = {"plddt": True, "ignore": False, "auto": model.is_predicted}[b_factors]
    if is_plddt is None and (is_plddt := _has_plddt_values(atoms, model)):
        remarks.append("B-factors read as pLDDT, by their values alone")
    plddt = _scale_plddt(alpha_carbons.b_factors) if is_plddt else np.full(len(alpha_carbons), np.nan, np.float32)
    sequence = "".join(
        map(_get_one_letter_code, alpha_carbons.residue_names.tolist(), alpha_carbons.is_hetero.tolist())
    )
    names = atoms.names.astype("S4")
    for standard_name, synonyms in _ATOM_SYNONYMS.items():
        # Where a residue has both, as sulfotyrosine has O and O1, they are different atoms.
        names[np.isin(names, synonyms) & ~np.isin(residues, residues[names == standard_name])] = standard_name
    residue_ids = np.array(["".join(number.decode().split()) for number in alpha_carbons.numbers.tolist()])
    chains = np.strings.decode(alpha_carbons.chains)
    return Structure(name, sequence, chains, plddt, residues, names, atoms.coordinates, residue_ids), remarks


def parse_pdb(data: bytes, first_atom: int) -> ParsedModel:
    """Parse the first model. `first_atom` is the byte offset of the first atom record."""
    ending = _END_OF_MODEL.search(data, first_atom)
    end = ending.start() if ending else len(data)
    lines = PDB_ATOM_RECORD.findall(data, first_atom, end)
    try:
        atoms = _parse_atom_lines(lines)
    except ValueError:
        line = next(line for line in lines if not _is_valid_atom_line(line))
        number = data.count(b"\n", 0, (b"\n" + data + b"\n").index(b"\n" + line + b"\n")) + 1
        raise InputError(
            f"the atom on line {number} is truncated, or its numbers are not in the columns of the PDB format. "
            "Export or copy the file again."
        ) from None
    if not ending and _has_truncated_last_line(data, lines):
        raise InputError("its last line is truncated. Export or copy the file again.")
    header = data[:first_atom]
    if not ending and data.rfind(b"\nTER") < data.rfind(b"\nATOM"):
        declared_count = sum(map(int, _SEQRES_LENGTH.findall(header)))
        if np.count_nonzero(atoms.names == b"CA") < declared_count:
            raise InputError(_TRUNCATION_ERROR)
    # CASP's model format also has PARENT records, and may leave the B-factors empty.
    has_confidence = 0 < atoms.b_factors.max() <= 100
    states_prediction = _PREDICTION.search(header) or (_PARENT_RECORD.search(header) and has_confidence)
    is_predicted = False if _EXPERIMENT.search(header) else True if states_prediction else None
    return ParsedModel(atoms, PDB_ATOM_RECORD.search(data, end) is not None, is_predicted)


def parse_mmcif(text: str) -> ParsedModel:
    """Parse the first model of the first data block that has atoms."""
    from biotite import DeserializationError
    from biotite.structure.io.pdbx import CIFFile

    try:
        blocks = [block for block in CIFFile.deserialize(text).values() if "atom_site" in block]
        if _is_truncated_mmcif(text, blocks[-1]):
            raise InputError(_TRUNCATION_ERROR)
        return _parse_atom_site(blocks)
    except InputError:
        raise
    except (DeserializationError, ValueError, IndexError):
        raise InputError("its mmCIF table of atoms is damaged or truncated. Export or copy the file again.") from None


def _index_distinct_rows(*columns: NDArray[np.bytes_]) -> Int32Array:
    """Give equal rows the same index, counting from 0 in order of first appearance."""
    cells = np.hstack([np.ascontiguousarray(column)[:, None].view(np.uint8) for column in columns])
    _, first_rows, groups = np.unique(cells.view(f"S{cells.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return first_rows.argsort().argsort().astype(np.int32)[groups]


def _index_residues(atoms: AtomRecords) -> Int32Array:
    return _index_distinct_rows(atoms.chains, atoms.numbers)


def _parse_residue_numbers(numbers: NDArray[np.bytes_]) -> Float64Array:
    """Parse residue numbers, dropping insertion codes; NaN where there is no number."""
    return np.array([float(match[0]) if (match := _INTEGER.match(number)) else np.nan for number in numbers.tolist()])


def _is_placeholder(coordinates: Float32Array) -> BoolArray:
    """Detect unmodelled atoms, which some programs write at 9999.999 or all at the origin."""
    at_origin = (coordinates == 0).all(axis=1)
    return np.asarray((coordinates >= _PLACEHOLDER_COORDINATE).all(axis=1) | (at_origin & (at_origin.sum() > 1)))


def _select_amino_acid_atoms(atoms: AtomRecords) -> AtomRecords:
    """Keep the non-hydrogen atoms of residues that have an alpha carbon."""
    is_hydrogen = np.isin(np.strings.lstrip(atoms.names, b"0123456789").astype("S1"), [b"H", b"D", b"Q"])
    groups = _index_distinct_rows(atoms.chains, atoms.numbers, atoms.residue_names)
    is_alpha = (atoms.names == b"CA") & (atoms.residue_names != _CALCIUM)
    return atoms[~is_hydrogen & np.isin(groups, groups[is_alpha])]


def _select_alternate_locations(atoms: AtomRecords) -> BoolArray:
    """Return a mask that keeps one location per residue; locations may be different amino acids."""
    residues = _index_residues(atoms)
    is_kept: BoolArray = atoms.locations == b""
    alternates = np.flatnonzero(~is_kept)[np.argsort(residues[~is_kept], kind="stable")]
    for indices in np.split(alternates, np.flatnonzero(np.diff(residues[alternates])) + 1):
        locations, location_indices = np.unique(atoms.locations[indices], return_inverse=True)
        mean_occupancies = (
            np.bincount(location_indices, atoms.occupancies[indices]) / np.bincount(location_indices)
        ).round(3)
        has_alpha = np.isin(locations, atoms.locations[indices[atoms.names[indices] == b"CA"]])
        main_chain = np.bincount(location_indices, np.isin(atoms.names[indices], _MAIN_CHAIN))
        is_kept[indices[location_indices == np.lexsort([-mean_occupancies, -main_chain, ~has_alpha])[0]]] = True
    return is_kept


def _validate_unique_residues(atoms: AtomRecords) -> None:
    alpha_carbons = atoms[atoms.names == b"CA"]
    if len(repeats := np.flatnonzero(_index_residues(alpha_carbons) != np.arange(len(alpha_carbons)))):
        chain, number = alpha_carbons.chains[repeats[0]].decode(), alpha_carbons.numbers[repeats[0]].decode()
        raise InputError(
            f"residue {number}{f' of chain {chain}' if chain else ''} appears twice. Use a different identifier for "
            "each chain, and a MODEL record for each model."
        )


def _sort_atoms(atoms: AtomRecords) -> AtomRecords:
    """Group atoms by chain and residue in file order. Modified residues appended to a chain are sorted by number."""
    residues, chains = _index_residues(atoms), _index_distinct_rows(atoms.chains)
    by_number = np.zeros(len(atoms))
    for chain in np.unique(chains[atoms.is_hetero]):
        indices = np.flatnonzero(chains == chain)
        numbers = _parse_residue_numbers(atoms.numbers[indices])
        last_standard = np.flatnonzero(~atoms.is_hetero[indices]).max(initial=0)
        if (np.diff(numbers[: last_standard + 1]) >= 0).all():
            by_number[indices] = numbers
    return atoms[np.lexsort(np.stack([residues, by_number, chains]))]


def _remove_ligands(atoms: AtomRecords) -> AtomRecords:
    """Drop connected segments without a standard residue, except peptides in chains that have none."""
    residues = _index_residues(atoms)
    is_alpha = atoms.names == b"CA"
    alpha_carbons = atoms[is_alpha]
    spacings = np.linalg.norm(np.diff(alpha_carbons.coordinates, axis=0, prepend=np.inf), axis=1)
    segments = np.cumsum(
        (spacings >= _MAX_ALPHA_CARBON_SPACING) | (alpha_carbons.chains != np.roll(alpha_carbons.chains, 1))
    )
    is_standard = (
        np.isin(alpha_carbons.residue_names, [*_STANDARD_RESIDUES, *_FORCE_FIELD_RESIDUES]) & ~alpha_carbons.is_hetero
    )
    is_peptide = (np.bincount(segments)[segments] > 1) & ~np.isin(
        alpha_carbons.chains, alpha_carbons.chains[is_standard]
    )
    return atoms[np.isin(residues, residues[is_alpha][np.isin(segments, segments[is_standard]) | is_peptide])]


@cache
def _get_one_letter_code(residue_name: bytes, is_hetero: bool) -> str:
    if letter := (_STANDARD_RESIDUES if is_hetero else _STANDARD_RESIDUES | _FORCE_FIELD_RESIDUES).get(residue_name):
        return letter
    from biotite.structure.info import one_letter_code

    parent = one_letter_code(residue_name.decode())
    return str(parent) if parent in tuple(AMINO_ACIDS) else "X"


def _has_plddt_values(atoms: AtomRecords, model: ParsedModel) -> bool:
    """Detect pLDDT in a file without a header: one value per residue, higher than typical B-factors.

    A poor model has low values, and ESMFold may write a fraction for each atom. Both are recognised by gapless
    numbering from 1 and the absence of HETATM records.
    """
    alpha_carbons = atoms[atoms.names == b"CA"]
    values = alpha_carbons.b_factors
    is_per_residue = (atoms.b_factors == values[_index_residues(atoms)]).all()
    if not (is_per_residue or atoms.b_factors.max() <= 1) or not 0 < values.min() < values.max() <= 100:
        return False
    numbers = np.unique(_parse_residue_numbers(alpha_carbons.numbers))
    is_complete = np.array_equal(numbers, np.arange(len(numbers)) + 1) and not model.atoms.is_hetero.any()
    is_high = _MIN_MEDIAN_PLDDT < np.median(atoms.b_factors) < values.max()
    return bool(is_high or (is_complete and _scale_plddt(values).min() >= _MIN_PLDDT))


def _scale_plddt(values: Float32Array) -> Float32Array:
    """Validate pLDDT values, and scale them to the range 0 to 100."""
    if not 0 <= values.min() <= values.max() <= 100 or not values.any():
        raise InputError(
            f"its B-factors range from {values.min():g} to {values.max():g}, so they are not pLDDT. "
            "Set `b_factors` to ignore."
        )
    return values * 100 if values.max() <= 1 else values  # ESMFold writes fractions


def _has_truncated_last_line(data: bytes, lines: list[bytes]) -> bool:
    *others, last = (line.rstrip() for line in lines)
    return data.rstrip().endswith(last) and len(last) < min(map(len, others), default=0)


def _is_valid_atom_line(line: bytes) -> bool:
    try:
        _parse_atom_lines([line])
    except ValueError:
        return False
    return True


@np.errstate(over="ignore")  # overflow gives infinity, which is rejected below
def _parse_atom_lines(lines: list[bytes]) -> AtomRecords:
    cells = np.array(lines, f"S{_RECORD_WIDTH}").view(np.uint8).reshape(len(lines), _RECORD_WIDTH)

    def read_field(start: int, stop: int) -> NDArray[np.bytes_]:
        return np.strings.strip(cells[:, start:stop].copy().view(f"S{stop - start}").ravel())

    def read_optional_field(start: int, stop: int) -> Float32Array:
        return np.where((values := read_field(start, stop)) == b"", b"0", values).astype(np.float32)

    coordinates = np.column_stack([read_field(start, start + 8).astype(np.float32) for start in (30, 38, 46)])
    is_ascii = (cells < 128).all()
    if not (is_ascii and cells[:, _END_OF_COORDINATES - 1].all() and np.isfinite(coordinates).all()):
        raise ValueError
    return AtomRecords(
        chains=read_field(21, 22),
        numbers=read_field(22, 27),
        residue_names=read_field(17, 20),
        names=read_field(12, 16),
        locations=read_field(16, 17),
        is_hetero=read_field(0, 6) == b"HETATM",
        coordinates=coordinates,
        occupancies=read_optional_field(54, 60),
        b_factors=read_optional_field(60, 66),
    )


@np.errstate(over="ignore")  # overflow gives infinity, which is rejected below
def _parse_atom_site(blocks: list[Any]) -> ParsedModel:
    block, *others = blocks
    table = block["atom_site"]

    def read_column(*names: str, missing: str | None = None) -> NDArray[np.bytes_]:
        """Read the first of `names` that is present and, unless a `missing` value is set, not empty."""
        for name in filter(table.__contains__, names):
            values = np.asarray(table[name].as_array(str, missing or ""), np.bytes_)
            if missing is not None or (values != b"").any():
                return values
        if missing is None:
            raise InputError(f"its mmCIF table of atoms has no column {names[-1]}. Export the file again.")
        return np.full(table.row_count, missing.encode())

    atoms = AtomRecords(
        chains=read_column("auth_asym_id", "label_asym_id", missing=""),
        numbers=np.strings.add(
            read_column("auth_seq_id", "label_seq_id"), read_column("pdbx_PDB_ins_code", missing="")
        ),
        residue_names=read_column("auth_comp_id", "label_comp_id"),
        names=read_column("auth_atom_id", "label_atom_id"),
        locations=read_column("label_alt_id", missing=""),
        is_hetero=read_column("group_PDB", missing="ATOM") == b"HETATM",
        coordinates=np.column_stack([read_column(f"Cartn_{axis}").astype(np.float32) for axis in "xyz"]),
        occupancies=read_column("occupancy", missing="1").astype(np.float32),
        b_factors=read_column("B_iso_or_equiv", missing="0").astype(np.float32),
    )
    if not np.isfinite(atoms.coordinates).all():
        raise ValueError
    models = read_column("pdbx_PDB_model_num", missing="1")
    in_first = models == models[0]
    return ParsedModel(atoms[in_first], bool(others) or not in_first.all(), _is_predicted(block))


def _is_truncated_mmcif(text: str, block: Any) -> bool:
    """Detect a file whose tables end in ``#``, as the PDB's do, but whose last line is an atom within a chain."""
    table, last_line = block["atom_site"], text.rstrip().rpartition("\n")[2]
    if "entity_poly_seq" not in block or "\n#" not in text or not last_line.startswith(("ATOM", "HETATM")):
        return False
    if "label_entity_id" not in table or "label_seq_id" not in table:
        return False
    is_last_entity = block["entity_poly_seq"]["entity_id"].as_array() == table["label_entity_id"].as_array()[-1]
    declared_numbers = block["entity_poly_seq"]["num"].as_array()[is_last_entity]
    return table["label_seq_id"].as_array()[-1] in declared_numbers[:-1]


def _is_predicted(block: Any) -> bool | None:
    if "ma_qa_metric" in block and "plddt" in block["ma_qa_metric"].serialize().lower():
        return True
    return False if "exptl" in block and "theoretical" not in block["exptl"].serialize().lower() else None
