"""Loading the test structures, and editing their PDB records."""

import gzip
from dataclasses import fields

import numpy as np

import domsieve
from tests.helpers import TEST_DATA

STRUCTURES = TEST_DATA / "structures"
MODELS = STRUCTURES / "models"


def get_structure_path(name):
    (path,) = MODELS.glob(f"{name}.*")
    return path


def load_structure(name):
    return domsieve.read_structures(get_structure_path(name))[0]


def read_structure_text(name):
    path = get_structure_path(name)
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()


def read_atom_lines(name, chain="A", shift=0.0):
    """Read ATOM records up to the B-factor, with the chain replaced and x translated by `shift`."""
    lines = [line[:66] for line in read_structure_text(name).splitlines() if line.startswith("ATOM")]
    return [
        replace_columns(replace_columns(line, 21, chain), 30, f"{float(line[30:38]) + shift:8.3f}") for line in lines
    ]


def replace_columns(line, column, text):
    return line[:column] + text + line[column + len(text) :]


def get_residue_number(line):
    return int(line[22:26])


def join_lines(*blocks):
    return "".join(f"{line}\n" for block in blocks for line in block)


def assert_same_rows(actual, expected):
    for field in fields(actual):
        np.testing.assert_array_equal(
            getattr(actual, field.name), getattr(expected, field.name), field.name, strict=True
        )
