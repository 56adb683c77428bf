import csv

import numpy as np
import pandas as pd
import pytest

from domsieve import read_assignments, read_hits, write_table
from domsieve.formats import tsv
from tests.helpers import AWKWARD_NAMES


def test_write_table_formats_booleans_and_missing_values(tmp_path):
    frame = pd.DataFrame({"a": [True, False], "b": [1e-320, np.nan], "c": pd.array([None, 3], "Int64")})
    write_table(frame, tmp_path / "table")
    assert (tmp_path / "table").read_text() == "a\tb\tc\nyes\t1e-320\t\nno\t\t3\n"


def test_write_table_formats_repeated_numbers_identically(tmp_path):
    frame = pd.DataFrame({"x": [0.1, 1e-320, np.nan, -0.0, 0.0, np.inf]})
    write_table(frame, tmp_path / "few")
    write_table(pd.concat([frame] * 3000), tmp_path / "many")
    assert (tmp_path / "many").read_text() == "x\n" + 3000 * (tmp_path / "few").read_text().removeprefix("x\n")


def test_write_table_round_trips_names_through_csv_module(tmp_path, monkeypatch):
    monkeypatch.setattr(tsv, "_BATCH_CELLS", 4)
    names = [
        "dropped",
        "too",
        *(name for name in AWKWARD_NAMES if name[0] not in "=+-@"),
        "tab\there",
        "two\nlines",
        'mid"quote',
    ]
    frame = pd.DataFrame({"text": names, "label": pd.Categorical(names)})
    write_table(frame, tmp_path / "table", row_mask=np.arange(len(names)) > 1)
    with (tmp_path / "table").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file, delimiter="\t")) == [["text", "label"], *([name, name] for name in names[2:])]


def test_write_table_escapes_formulas_reversibly(tmp_path):
    names = ["=1+1", "+x", "-x", "@SUM(A1)", "'=x", "'x", "-1.5", "a=b"]
    write_table(pd.DataFrame({"query": names, "target": "t", "evalue": 1e-9}), path := tmp_path / "hits")
    cells = [line.split("\t")[0] for line in path.read_text().splitlines()[1:]]
    assert cells == ["'=1+1", "'+x", "'-x", "'@SUM(A1)", "''=x", "'x", "-1.5", "a=b"]
    assert read_hits(path).to_frame()["query"].tolist() == names
    write_table(pd.DataFrame({"family": names, **dict.fromkeys(names, 1)}), path)
    assignments = read_assignments(path)
    assert assignments.genomes == assignments.families == tuple(sorted(names))


@pytest.mark.parametrize("batch_cells", [1, 20, 1000])
def test_write_sparse_matrix_equals_dense_table(tmp_path, monkeypatch, batch_cells):
    monkeypatch.setattr("domsieve.formats.tsv._SPARSE_BATCH_CELLS", batch_cells)
    matrix = np.random.default_rng(0).choice([0, 0, 0, 1, 250], (9, 6))
    matrix[~matrix.any(axis=1), 2] = 7
    rows, columns = [f'"r{number}' for number in range(9)], [f"c\t{number}" for number in range(6)]
    column, row = np.nonzero(matrix.T)
    labels = (pd.Series(pd.Categorical.from_codes(*pair), name="family") for pair in ((row, rows), (column, columns)))
    tsv.write_sparse_matrix(*labels, pd.Series(matrix[row, column]), tmp_path / "actual")
    write_table(pd.DataFrame(matrix, rows, columns).reset_index(names="family"), tmp_path / "expected")
    assert (tmp_path / "actual").read_bytes() == (tmp_path / "expected").read_bytes()
