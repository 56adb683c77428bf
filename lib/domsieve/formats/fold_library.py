"""Reading and writing library.zip: a ZIP archive of .npy arrays without pickles. See docs/fold-library-format.md."""

import math
import zipfile
import zlib
from dataclasses import fields
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from domsieve.core import residues
from domsieve.core.classification import SCHEMES
from domsieve.core.fold_library import Equivalences, FoldLibrary, Superpositions
from domsieve.errors import InputError
from domsieve.formats.text import PathLike, translate_read_errors
from domsieve.version import VERSION as RELEASE

FORMAT = "domsieve fold library"
VERSION = 1

_REBUILD_REMEDY = "Copy it again, or rebuild it with domsieve fold-library."
_UNIX_SYSTEM_ID = 3
_MAX_COMPRESSION_RATIO = 100  # a recompressed library stays far below this


class _ColumnSpec(NamedTuple):
    stored_dtype: str
    """The dtype in the file. All floats are float32 in memory."""
    width: int | None = None
    max_value: float | None = 1
    """Values must lie in [0, `max_value`]; None disables the check."""


_RECORDS: dict[str, type[residues.StructOfArrays]] = {
    "profile": residues.SequenceProfile,
    "observed": residues.ObservedStates,
    "predicted": residues.PredictedStates,
    "superpositions": Superpositions,
    "equivalences": Equivalences,
}
_INDEX = _ColumnSpec("<i4", max_value=2**31)
_COLUMNS = {
    "profile/residues": _ColumnSpec("u1", max_value=residues.UNKNOWN_RESIDUE),
    "profile/frequencies": _ColumnSpec("<f2", residues.UNKNOWN_RESIDUE),
    "profile/depth": _ColumnSpec("<f2", max_value=residues.UNKNOWN_RESIDUE),
    **{f"profile/{name}": _ColumnSpec("<f2") for name in ("coverage", "gaps", "deletions", "insertions")},
    "observed/coordinates": _ColumnSpec("<f4", 3, None),
    "observed/dssp": _ColumnSpec("u1", max_value=len(residues.DSSP_STATES) - 1),
    "observed/accessibility": _ColumnSpec("<f4"),
    "observed/environments": _ColumnSpec("u1", max_value=residues.ENVIRONMENTS - 1),
    "observed/backbone_shapes": _ColumnSpec("u1", max_value=residues.BACKBONE_SHAPES - 1),
    "observed/contact_shapes": _ColumnSpec("u1", max_value=residues.CONTACT_SHAPES - 1),
    "observed/plddt": _ColumnSpec("<f4", max_value=None),
    "observed/reliable": _ColumnSpec("?"),
    "predicted/secondary": _ColumnSpec("<f2", len(residues.SECONDARY_STATES)),
    "predicted/burial": _ColumnSpec("<f2", len(residues.BURIAL_EDGES) + 1),
    "predicted/backbone_shapes": _ColumnSpec("<f2", residues.BACKBONE_SHAPES),
    "predicted/contact_shapes": _ColumnSpec("<f2", residues.CONTACT_SHAPES),
    **{f"superpositions/{name}": _INDEX for name in ("first", "second", "lengths")},
    "superpositions/tm_scores": _ColumnSpec("<f4"),
    "superpositions/rmsd": _ColumnSpec("<f4", max_value=None),
    **{f"equivalences/{name}": _INDEX for name in ("first", "second")},
    "equivalences/distances": _ColumnSpec("<f4", max_value=100),
}


def write_fold_library(library: FoldLibrary, path: PathLike) -> None:
    """Write a library reproducibly: the archive has no timestamps and no compression.

    Args:
        library: From `build_fold_library`.
        path: The output file, conventionally library.zip.
    """
    with zipfile.ZipFile(path, "w") as archive:

        def write_array(name: str, values: Any, stored_dtype: str) -> None:
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.create_system, entry.external_attr = _UNIX_SYSTEM_ID, 0o644 << 16
            with archive.open(entry, "w", force_zip64=True) as file:
                np.save(file, np.asarray(values, stored_dtype, order="C"), allow_pickle=False)

        write_array("format", FORMAT, "<U")
        write_array("version", VERSION, "<i8")
        write_array("written_by", RELEASE, "<U")
        write_array("scheme", library.scheme, "<U")
        write_array("names", library.names, "<U")
        write_array("classes", library.classes, "<U")
        write_array("offsets", library.offsets, "<i8")
        if library.residue_ids is not None:
            write_array("residue_ids", library.residue_ids, "<U")
        if library.class_names:
            write_array("class_names", sorted(library.class_names.items()), "<U")
        for name, column in _COLUMNS.items():
            record, field = name.split("/")
            write_array(name, getattr(getattr(library, record), field), column.stored_dtype)


def read_fold_library(path: PathLike) -> FoldLibrary:
    """Read a library written by `write_fold_library` or `domsieve fold-library`.

    Args:
        path: The library.zip file.

    Returns:
        The library, with empty `notes` and `skip_reasons`.

    Raises:
        InputError: If the file is not a fold library, is damaged, or has a newer format version.
    """
    with translate_read_errors(str(path)), Path(path).open("rb") as file:
        if file.read(2) != b"PK":
            raise _make_format_error(path)
        try:
            with zipfile.ZipFile(file) as archive:
                _validate_version(archive, path)
                return _read_library(archive)
        except InputError:
            raise
        except _CorruptLibraryError as error:
            raise InputError(f"{path}: the library is damaged: {error}. {_REBUILD_REMEDY}") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, TokenError, ValueError):
            raise InputError(f"{path}: the library is damaged or truncated. {_REBUILD_REMEDY}") from None


class _CorruptLibraryError(Exception):
    """A valid ZIP archive with invalid contents."""


def _check(condition: Any, problem: str) -> None:
    if not condition:
        raise _CorruptLibraryError(problem)


def _make_format_error(path: PathLike) -> InputError:
    return InputError(f"{path}: this is not a fold library. Provide the library.zip of domsieve fold-library.")


def _validate_version(archive: zipfile.ZipFile, path: PathLike) -> None:
    if "format.npy" not in archive.namelist() or _read_array(archive, "format", "<U", 0) != FORMAT:
        raise _make_format_error(path)
    _check((version := int(_read_array(archive, "version", "<i8", 0))) > 0, f"there is no format version {version}")
    if version > VERSION:
        raise InputError(
            f"{path}: the library has format version {version}, and this domsieve reads up to version {VERSION}. "
            "Update domsieve, or rebuild the library with this one."
        )


def _read_array(archive: zipfile.ZipFile, name: str, stored_dtype: str, dimensions: int) -> NDArray[Any]:
    _check(f"{name}.npy" in archive.namelist(), f"it lacks {name}")
    entry = archive.getinfo(f"{name}.npy")
    _check(entry.file_size <= _MAX_COMPRESSION_RATIO * archive.start_dir, f"{name} is far larger than the archive")
    data = BytesIO(archive.read(entry))  # read in full, so that the CRC is checked first
    np.lib.format.read_magic(data)
    shape, _, dtype = np.lib.format.read_array_header_1_0(data)
    has_expected_type = dtype.kind == "U" if stored_dtype == "<U" else dtype == stored_dtype
    # np.load allocates the size that the header states, so validate it first.
    has_expected_size = dtype.itemsize > 0 and math.prod(shape) * dtype.itemsize == entry.file_size - data.tell()
    _check(has_expected_type and has_expected_size and len(shape) == dimensions, f"{name} has the wrong type or shape")
    data.seek(0)
    return np.asarray(np.load(data, allow_pickle=False))


def _read_column(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    stored_dtype, width, max_value = _COLUMNS[name]
    values = _read_array(archive, name, stored_dtype, 2 if width else 1)
    _check(not width or values.shape[1] == width, f"{name} has the wrong type or shape")
    values = values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values
    _check(
        max_value is None or 0 <= values.min(initial=0) <= values.max(initial=0) <= max_value, f"{name} is out of range"
    )
    return values


def _read_library(archive: zipfile.ZipFile) -> FoldLibrary:
    records: dict[str, Any] = {}
    for record, record_type in _RECORDS.items():
        columns = [_read_column(archive, f"{record}/{field.name}") for field in fields(record_type)]
        _check(len(set(map(len, columns))) == 1, f"the arrays of {record} differ in length")
        records[record] = record_type(*columns)
    if "residue_ids.npy" in archive.namelist():
        records["residue_ids"] = _read_array(archive, "residue_ids", "<U", 1)
        _check(len(records["residue_ids"]) == len(records["profile"]), "residue_ids has the wrong length")
    if "class_names.npy" in archive.namelist():
        records["class_names"] = dict(_read_array(archive, "class_names", "<U", 2).tolist())
    library = FoldLibrary(
        names=tuple(_read_array(archive, "names", "<U", 1).tolist()),
        offsets=_read_array(archive, "offsets", "<i8", 1),
        classes=tuple(_read_array(archive, "classes", "<U", 1).tolist()),
        scheme=str(_read_array(archive, "scheme", "<U", 0)),
        **records,
    )
    _validate_consistency(library)
    return library


def _validate_consistency(library: FoldLibrary) -> None:
    offsets, pairs, equivalences = library.offsets, library.superpositions, library.equivalences
    _check(0 < len(library) == len(library.classes) == len(offsets) - 1, "its lists of templates differ in length")
    _check(list(library.names) == sorted(set(library.names)), "its names are not distinct and sorted")
    _check(library.scheme in [*SCHEMES, "labels"], "its scheme of classes is not known")
    sizes = {int(offsets[-1]), len(library.profile), len(library.observed), len(library.predicted)}
    _check(len(sizes) == 1 and offsets[0] == 0 and library.lengths.min() > 0, "its offsets do not fit its residues")
    _check(np.isfinite(library.observed.coordinates).all(), "observed/coordinates is out of range")
    _check(pairs.lengths.sum() == len(equivalences), "its superpositions do not fit its equivalences")
    for templates, rows in ((pairs.first, equivalences.first), (pairs.second, equivalences.second)):
        is_inside = templates.max(initial=0) < len(library) and rows.max(initial=0) < offsets[-1]
        is_consistent = is_inside and (library.template_index[rows] == templates.repeat(pairs.lengths)).all()
        _check(is_consistent, "its superpositions do not fit its templates")
