import numpy as np
import pandas as pd
import pytest

from domsieve import Assignments, InputError
from domsieve.core import assignments
from domsieve.core.assignments import Occurrences


@pytest.mark.parametrize("seed", range(5))
def test_occurrences_from_assignments_matches_pandas_groupby(seed, monkeypatch):
    monkeypatch.setattr(assignments, "_CHUNK_ROWS", 70)
    random = np.random.default_rng(seed)
    hits = pd.DataFrame(
        {name: random.choice(list("abcdefghijkl"), 600) for name in ("genome", "protein", "family")}
        | {"evalue": 10.0 ** -random.integers(0, 330, 600)}
    )
    occurrences = Occurrences.from_assignments(Assignments.from_frame(hits))
    expected = hits.groupby(["genome", "family"]).agg(copies=("protein", "nunique"), evalue=("evalue", "min"))
    assert occurrences.copies.tolist() == expected["copies"].tolist()
    assert occurrences.evalue.tolist() == expected["evalue"].tolist()
    rows = occurrences.assignments.to_frame()
    assert expected.index[occurrences.occurrence_index].tolist() == list(
        zip(rows["genome"], rows["family"], strict=True)
    )


def test_occurrences_from_assignments_counts_isoforms_once():
    hits = pd.DataFrame({"genome": "g", "family": "f", "protein": ["a.1", "a.2", "b"], "gene": ["b", "b", None]})
    assert Occurrences.from_assignments(Assignments.from_frame(hits)).copies.tolist() == [2]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"family": ["f"]}, "needs a genome"),
        ({"genome": ["g"], "family": ["f"], "evalue": ["low"]}, "must hold numbers"),
        ({"genome": ["g"], "family": ["f"], "evalue": [-30]}, "logarithms"),
    ],
)
def test_assignments_from_frame_rejects_invalid_frame(columns, message):
    with pytest.raises(InputError, match=message):
        Assignments.from_frame(pd.DataFrame(columns))
