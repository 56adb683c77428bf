"""Reading protein structures from PDB and mmCIF files."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np

from domsieve import defaults
from domsieve.core.notes import Notes
from domsieve.core.structure import Structure, Structures
from domsieve.errors import InputError, format_counted_list, validate_choice, validate_no_problems
from domsieve.formats.atom_records import (
    MMCIF_ATOM_TABLE,
    PDB_ATOM_RECORD,
    ParsedModel,
    extract_protein,
    parse_mmcif,
    parse_pdb,
)
from domsieve.formats.inputs import Input, Inputs, name_inputs
from domsieve.formats.text import BINARY_REMEDY, Text
from domsieve.util.parallel import map_in_threads, track_progress
from domsieve.util.typing import Float32Array

_EXTENSIONS = re.compile(r"(?<=.)(\.(pdb(num)?|ent|(mm)?cif|gz))+$", re.IGNORECASE)
_COORDINATE_TOLERANCE = 0.01
_TEXT_REMEDY = "Unpack it if it is an archive, and provide PDB or mmCIF as text (not BinaryCIF)."


def read_structures(
    inputs: Inputs, *, b_factors: defaults.BFactors = defaults.B_FACTORS, skip_bad: bool = False
) -> Structures:
    """Read the protein in each PDB or mmCIF file, gzipped or not. A structure is named after its file.

    Only the first model is read, and for each residue the alternate location with the highest occupancy. Files with the
    same name must hold the same structure, as the PDB and mmCIF files in AlphaFold's downloads do.

    Args:
        inputs: A path, several paths, or a mapping of names to paths.
        b_factors: Whether the B-factor column holds a predicted model's pLDDT. By default this is detected.
        skip_bad: List unreadable files under `skip_reasons` instead of raising an error.

    Returns:
        The structures, sorted by name.

    Raises:
        InputError: If a file is unreadable or holds no protein, or two different structures have the same name.
    """
    validate_choice("b_factors", b_factors, get_args(defaults.BFactors))
    # Also in a manifest, since Galaxy names datasets after their files.
    named = (replace(file, name=_EXTENSIONS.sub("", file.name)) for file in name_inputs(inputs))
    files = sorted(named, key=lambda file: (file.name, file.label, file.path))
    if not files:
        raise InputError("There is no input. Provide one or more PDB or mmCIF files.")
    by_name: dict[str, tuple[Input, Structure]] = {}
    skip_reasons, names_by_remark = [], defaultdict(list)
    outcomes = track_progress(
        map_in_threads(partial(_read_structure, b_factors=b_factors), files), "Reading", len(files)
    )
    for file, outcome in zip(files, outcomes, strict=True):
        if isinstance(outcome, InputError):
            skip_reasons.append((file.name, str(outcome)))
        elif file.name in by_name:
            _validate_same_structure(*by_name[file.name], file, outcome[0])
            names_by_remark["given twice, as in PDB and mmCIF, and taken once"].append(file.name)
        else:
            by_name[file.name] = file, outcome[0]
            for remark in outcome[1]:
                names_by_remark[remark].append(file.name)
    members = [structure for _, structure in by_name.values()]
    validate_no_problems("structures", [problem for _, problem in skip_reasons], len(members), skip_bad)
    notes: Notes = {remark: format_counted_list(names) for remark, names in sorted(names_by_remark.items())}
    return Structures(members, notes, skip_reasons)


def is_mmcif(text: Text) -> bool:
    return b"_atom_site." in text.data and MMCIF_ATOM_TABLE.search(text.data) is not None


def read_pae(inputs: Inputs) -> Mapping[str, Float32Array]:
    """Read predicted aligned errors from the JSON files of AlphaFold DB, AlphaFold 3 or ColabFold.

    Args:
        inputs: A path, several paths, or a mapping of names to paths.

    Returns:
        Matrices in ångströms, in shape (residues, residues), by file name. Each is read when it is accessed.

    Raises:
        InputError: On access, if the file is unreadable or has no such matrix.
    """
    return _PaeFiles({re.sub(r"(\.json|\.gz)+$", "", file.name): file for file in name_inputs(inputs)})


class _PaeFiles(Mapping[str, Float32Array]):
    """Reads on access, since the matrices of a proteome do not fit in memory."""

    def __init__(self, files: dict[str, Input]) -> None:
        self._files = files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, name: str) -> Float32Array:
        text = self._files[name].read()
        error = text.make_error("it has no square matrix 'predicted_aligned_error' or 'pae'. Provide the PAE as JSON.")
        try:
            content = json.loads(text.decode())
            record = content[0] if isinstance(content, list) else content
            matrix = np.array(record["pae"] if "pae" in record else record["predicted_aligned_error"], np.float32)
        except (ValueError, LookupError, TypeError) as cause:
            raise error from cause
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not np.isfinite(matrix).all():
            raise error
        return matrix


def _validate_same_structure(file: Input, structure: Structure, other_file: Input, other: Structure) -> None:
    if structure.sequence != other.sequence or not np.allclose(
        structure.get_positions("CA"), other.get_positions("CA"), atol=_COORDINATE_TOLERANCE
    ):
        raise InputError(
            f"{file.label} and {other_file.label} differ, and would both be called {file.name!r}. Provide only one of "
            "them, or name each distinctly (`manifest`)."
        )


def _read_structure(file: Input, b_factors: defaults.BFactors) -> tuple[Structure, list[str]] | InputError:
    try:
        text = file.read()
    except InputError as error:
        return InputError(str(error).replace(BINARY_REMEDY, _TEXT_REMEDY))
    try:
        return extract_protein(file.name, _parse_first_model(text), b_factors)
    except InputError as error:
        return text.make_error(str(error))


def _parse_first_model(text: Text) -> ParsedModel:
    if is_mmcif(text):
        return parse_mmcif(text.decode())
    if first_atom := PDB_ATOM_RECORD.search(text.data):
        return parse_pdb(text.data, first_atom.start())
    beginning = text.data.lstrip()[:40].decode(errors="ignore")
    problem = f"it has no atoms; it begins {beginning!r}" if beginning else "the file is empty"
    raise InputError(f"{problem}. Provide a PDB or mmCIF file.")
