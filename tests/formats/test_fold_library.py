import io
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import domsieve
from domsieve import InputError
from tests.structure_helpers import STRUCTURES, assert_same_rows, load_structure

VERSION_1 = STRUCTURES / "library_v1.zip"
RECORDS = ("profile", "observed", "predicted", "superpositions", "equivalences")


def write_modified_library(path, name, change):
    """Write the version 1 library with `change` applied to one array; None removes the array."""
    with np.load(VERSION_1) as stored:
        arrays = {**stored, name: change(stored[name])}
    with path.open("wb") as file:
        np.savez(file, **{name: array for name, array in arrays.items() if array is not None})
    return path


def test_read_fold_library_opens_version_1():
    library = domsieve.read_fold_library(VERSION_1)
    assert library.names == ("1A7G", "1A8O", "1ard", "1zaa1", "1zaa2", "2sdf", "d1cih__", "d1lfma_")
    assert (library.scheme, library.classes[3], len(library.superpositions)) == ("scop", "g.37.1.1", 4)
    assert library.sequences["1zaa1"] == load_structure("1zaa1").sequence
    assert (library.observed.coordinates[library.get_rows(3)] == load_structure("1zaa1").get_positions("CA")).all()


def test_write_fold_library_round_trips(tmp_path):
    classes = domsieve.Classification.from_classes({"1zaa1": "Zn é", "1ard": "Zn é"})
    alignments = domsieve.read_alignments(STRUCTURES / "alignments/1zaa1.afa")
    built = domsieve.build_fold_library(map(load_structure, ["1zaa1", "1ard", "2sdf"]), alignments, classes)
    domsieve.write_fold_library(built, tmp_path / "library.zip")
    read = domsieve.read_fold_library(tmp_path / "library.zip")
    assert (read.names, read.classes, read.scheme) == (built.names, ("Zn é", "Zn é", ""), "labels")
    assert read.get_residue_ids(1).tolist() == load_structure("1zaa1").residue_ids.tolist()
    for record in RECORDS:
        assert_same_rows(getattr(read, record), getattr(built, record))


def test_write_fold_library_writes_plain_arrays_without_dates(tmp_path):
    domsieve.write_fold_library(domsieve.read_fold_library(VERSION_1), path := tmp_path / "again.zip")
    with np.load(path, allow_pickle=False) as rewritten, np.load(VERSION_1) as old:
        assert [rewritten[name].tobytes() for name in old] == [old[name].tobytes() for name in old]
        assert {entry.date_time for entry in rewritten.zip.infolist()} == {(1980, 1, 1, 0, 0, 0)}
        assert rewritten["written_by"] == domsieve.VERSION


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("version", lambda _: np.int64(2), "format version 2, and this domsieve reads up to version 1. Update"),
        ("version", lambda _: np.int64(0), "no format version 0"),
        ("observed/coordinates", lambda points: points * np.float32("nan"), "out of range"),
        ("superpositions/tm_scores", lambda scores: scores + 1, "out of range"),
        ("format", lambda _: None, "not a fold library"),
        ("names", lambda names: names.astype(object), "damaged"),
        ("names", lambda names: names[::-1], "not distinct and sorted"),
        ("classes", lambda classes: classes[1:], "differ in length"),
        ("offsets", lambda offsets: offsets * 2, "offsets do not fit"),
        ("profile/depth", lambda _: None, "lacks profile/depth"),
        ("profile/gaps", lambda gaps: gaps[1:], "arrays of profile differ in length"),
        ("profile/frequencies", lambda values: values[:, 1:], "wrong type or shape"),
        ("predicted/burial", lambda values: values * np.float16("nan"), "out of range"),
        ("observed/environments", lambda codes: codes + 64, "out of range"),
        ("equivalences/first", lambda rows: rows + 500, "do not fit its templates"),
    ],
)
def test_read_fold_library_rejects_newer_or_inconsistent_file(tmp_path, name, change, message):
    with pytest.raises(InputError, match=message):
        domsieve.read_fold_library(write_modified_library(tmp_path / "library.zip", name, change))


def recompress(**replacements):
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, replacements.get(name.removesuffix(".npy")) or old.read(name))
    return data.getvalue()


def test_read_fold_library_accepts_recompressed_archive(write_file):
    assert len(domsieve.read_fold_library(write_file(recompress()))) == 8


def make_npy_header(count):
    np.lib.format.write_array_header_1_0(
        data := io.BytesIO(), {"descr": "<i8", "fortran_order": False, "shape": (count,)}
    )
    return data.getvalue()


@pytest.mark.parametrize(
    ("offsets", "message"),
    [
        (make_npy_header(10**15), "wrong type or shape"),
        (make_npy_header(2**21) + bytes(2**24), "far larger than the archive"),
        (make_npy_header(9).replace(b"}", b"("), "damaged"),
        (VERSION_1.read_bytes(), "damaged"),
    ],
    ids=["petabytes in the header", "inflating", "broken header", "archive within"],
)
def test_read_fold_library_validates_member_headers(write_file, offsets, message):
    with pytest.raises(InputError, match=message):
        domsieve.read_fold_library(write_file(recompress(offsets=offsets)))


def test_read_fold_library_rejects_other_files(write_file):
    with zipfile.ZipFile(other := io.BytesIO(), "w") as archive:
        archive.writestr("1abc.pdb", "END")
    for content in (b"", b"ATOM", other.getvalue()):
        with pytest.raises(InputError, match="not a fold library"):
            domsieve.read_fold_library(write_file(content))


@given(offset=st.integers(2, VERSION_1.stat().st_size - 1) | st.integers(-2500, -1), is_truncated=st.booleans())
def test_read_fold_library_detects_corruption(tmp_path_factory, offset, is_truncated):
    data = bytearray(VERSION_1.read_bytes())
    data[offset] ^= 0x55
    (path := tmp_path_factory.getbasetemp() / "damaged.zip").write_bytes(data[:offset] if is_truncated else data)
    try:
        read = domsieve.read_fold_library(path)
    except InputError:
        return
    for record in RECORDS:
        assert_same_rows(getattr(read, record), getattr(domsieve.read_fold_library(VERSION_1), record))
