import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domsieve import InputError, fit_linker_index
from domsieve.linkers.domains import LabelledResidues
from domsieve.linkers.markov import PUBLISHED_INDEX, compute_smoothed_index, fit_index
from domsieve.linkers.models import load_models
from domsieve.linkers.residues import AMINO_ACIDS, Residues
from tests.linkers.helpers import load_example, make_domains

INDEX = dict(zip(AMINO_ACIDS, PUBLISHED_INDEX.tolist(), strict=True))


def test_load_models_returns_published_index():
    index = load_models()[1].table.set_index("amino_acid")["index"]
    assert index.tolist() == pytest.approx(PUBLISHED_INDEX)
    assert index[["A", "C", "P", "Y"]].tolist() == [0.0166, 0.5724, -0.4188, 0.25]


@given(
    st.lists(st.text(AMINO_ACIDS + "XU", min_size=1, max_size=25), min_size=1, max_size=4), st.sampled_from([1, 9, 31])
)
def test_compute_smoothed_index_matches_pandas(sequences, window):
    series = (pd.Series([INDEX.get(letter, 0.0) for letter in sequence]) for sequence in sequences)
    expected = np.concatenate([item.rolling(window, center=True, min_periods=1).mean() for item in series])
    assert compute_smoothed_index(Residues.from_sequences(sequences), PUBLISHED_INDEX, window) == pytest.approx(
        expected, abs=1e-6
    )


def test_fit_index_returns_log_frequency_ratio():
    linker, domain, unknown = "PPPA" * 10_000, "PAAAAAAC" * 10_000, "C" * 9_000
    states = np.repeat([1, 0, -1], [len(linker), len(domain), len(unknown)]).astype(np.int8)
    index = dict(
        zip(
            AMINO_ACIDS,
            fit_index(LabelledResidues(Residues.from_sequences([linker + domain + unknown]), states)),
            strict=True,
        )
    )
    assert [index["P"], index["A"]] == pytest.approx([-np.log(6), np.log(3)], abs=0.002)
    assert 5 < index["C"] < np.inf


def test_fit_linker_index_learns_linker_composition():
    table = fit_linker_index(load_example(), iterations=20).table.sort_values("index")
    assert table["amino_acid"].iloc[0] == "P"
    assert set(table.loc[table["index"] > 1, "amino_acid"]) == set(AMINO_ACIDS) - set("PSEKGTAQD")


def test_fit_linker_index_rejects_few_linkers_and_even_window():
    with pytest.raises(InputError, match="these domains give 1"):
        fit_linker_index(make_domains(100, ("p", "A", 1, 40), ("p", "B", 51, 100)))
    with pytest.raises(InputError, match="odd"):
        fit_linker_index(load_example(), window=8)
