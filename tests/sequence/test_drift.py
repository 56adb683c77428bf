import numpy as np
import pytest

import domsieve
from domsieve import Alignment, DomsieveWarning, Proteins
from domsieve.sequence.drift import remove_drifted_rows
from domsieve.sequence.profiles import get_background
from scripts.test_data.fold import LETTERS, mutate
from tests.structure_helpers import STRUCTURES, load_structure

ANCESTOR = load_structure("d1cih__").sequence


def simulate_family(ancestor, mutation_rate, count, seed):
    rng = np.random.default_rng(seed)
    return [mutate(ancestor, mutation_rate, rng) for _ in range(count)]


def simulate_false_positive(member, seed):
    """Return a random sequence that matches `member` only where that differs from its family's ancestor."""
    letters = np.random.default_rng(seed).choice(LETTERS, len(member), p=get_background("protein"))
    positions = [index for index in range(len(member)) if member[index] != ANCESTOR[index]][:24]
    letters[positions] = np.array(list(member))[positions]
    return "".join(letters)


FAMILY = simulate_family(ANCESTOR, 0.55, 30, 1)
UNRELATED = simulate_false_positive(FAMILY[0], 2)


def test_remove_drifted_rows_keeps_only_the_homologues_of_the_query():
    rows = [UNRELATED, *FAMILY, *simulate_family(UNRELATED, 0.3, 2, 3)]
    anchored = remove_drifted_rows(Alignment.from_sequences(rows))
    assert anchored.identifiers == ["1", "32", "33"]
    assert anchored.get_row(2) == rows[-1]


def test_remove_drifted_rows_keeps_remote_homologues():
    alignment = Alignment.from_sequences(simulate_family(ANCESTOR, 1, 60, 4))
    assert (alignment.codes == alignment.codes[:, :1]).mean() < 0.25
    assert remove_drifted_rows(alignment) is alignment


def test_remove_drifted_rows_judges_each_domain_separately():
    query, *homologues = simulate_family(ANCESTOR, 1, 60, 4)
    gaps = "-" * len(ANCESTOR)
    rows = [query + UNRELATED, *(row + gaps for row in homologues), *(gaps + row for row in FAMILY)]
    assert remove_drifted_rows(Alignment.from_sequences(rows)).identifiers == [str(row) for row in range(1, 61)]


def test_remove_drifted_rows_keeps_a3m_insertions(write_file):
    rows = [UNRELATED, *(row[:9] + "w" + row[9:] for row in FAMILY), UNRELATED[:5] + "kk" + UNRELATED[5:]]
    path = write_file("".join(f">{index}\n{row}\n" for index, row in enumerate(rows)), "query.a3m")
    anchored = remove_drifted_rows(domsieve.read_alignments(path)[0])
    assert [anchored.get_sequence(row)[0] for row in range(anchored.depth)] == [UNRELATED, rows[-1].upper()]


def test_recognise_folds_ignores_a_drifted_family(write_file, monkeypatch):
    path = write_file("".join(f">{index}\n{row}-\n" for index, row in enumerate([UNRELATED, *FAMILY])), "query.afa")
    inputs = domsieve.read_queries(path), domsieve.read_fold_library(STRUCTURES / "library_v1.zip")
    (query,) = domsieve.recognise_folds(*inputs).queries.itertuples()
    assert (query.grade, query.sequences, query.drifted) == ("insignificant", 1, len(FAMILY))
    monkeypatch.setattr("domsieve.folds.hits.remove_drifted_rows", lambda alignment: alignment)
    assert domsieve.recognise_folds(*inputs).queries.evalue[0] < 1e-10


def test_search_with_profiles_excludes_a_drifted_family_from_the_alignment():
    sequences = [*FAMILY, *simulate_family(UNRELATED, 0.1, 1, 3)]
    database = Proteins.from_sequences({f"p{index}": sequence for index, sequence in enumerate(sequences)})
    with pytest.warns(DomsieveWarning, match="drifted to unrelated families: query"):
        result = domsieve.search_with_profiles(Proteins.from_sequences({"query": UNRELATED}), database)
    assert result.alignments[0].identifiers == ["query", "p30"]
