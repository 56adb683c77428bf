from typing import get_args

import numpy as np
import pytest

import domsieve
from domsieve.defaults import FoldMethod
from domsieve.sequence.profiles import get_background
from tests.helpers import TEST_DATA

LIBRARY = domsieve.read_fold_library(TEST_DATA / "structures" / "library_v1.zip")
CAPSID, CYTOCHROME = LIBRARY.sequences["1A8O"], LIBRARY.sequences["d1cih__"]


def sample_sequence(length, seed):
    return "".join(
        np.random.default_rng(seed).choice(list("ACDEFGHIKLMNPQRSTVWY"), length, p=get_background("protein"))
    )


def search(sequences, library=LIBRARY, **options):
    return domsieve.recognise_folds(domsieve.Queries.from_sequences(sequences), library, **options)


@pytest.mark.parametrize("method", get_args(FoldMethod))
def test_recognise_folds_skips_queries_shorter_than_calibrated(method):
    template = CYTOCHROME
    sequences = {"domain": template, "peptide": template[20:23], "unknown": "X" * 10 + template[20:30] + "X" * 10}
    result = search(sequences, method=method)
    assert set(result.hits["query"]) == {"domain"}
    assert result.notes["queries not searched: fewer than 20 known, unmasked residues"] == "2: peptide, unknown"


@pytest.mark.parametrize("method", get_args(FoldMethod))
@pytest.mark.parametrize(("copy_count", "linker"), [(1, ""), (3, "GSGTAEKSGA"), (7, "")])
def test_recognise_folds_reports_every_copy_of_a_repeat(method, copy_count, linker):
    result = search({"tandem": linker.join([CAPSID] * copy_count) + sample_sequence(60, 1)}, method=method)
    starts = 1 + np.arange(copy_count) * len(CAPSID + linker)
    copies = result.assignments.query("family == 'a.28.3'")
    assert sorted(copies.start) == pytest.approx(starts, abs=3)
    assert copies.evalue.max() < 0.01
    assert sorted(result.alignments.query("target == '1A8O'").qstart) == sorted(copies.start)
    assert result.hits.target.is_unique


def test_recognise_folds_counts_a_domain_split_by_an_insertion_once():
    result = search({"split": CYTOCHROME[:55] + sample_sequence(400, 2) + CYTOCHROME[55:]})
    assert len(result.assignments.query("template == 'd1cih__'")) == 1


def test_recognise_folds_grades_unrelated_queries_insignificant_in_a_small_library():
    library = LIBRARY.select_templates(np.isin(LIBRARY.names, ["1A8O", "2sdf", "d1cih__"]))
    result = search({f"random{seed}": sample_sequence(150, seed) for seed in range(40)}, library)
    assert (result.queries.evalue <= 1).sum() > 5
    assert (result.queries.grade != "insignificant").sum() <= 1
    assert len(result.assignments) <= 1


def test_recognise_folds_assigns_one_weak_hit_per_superfamily_and_genome(monkeypatch):
    monkeypatch.setattr("domsieve.folds.hits._MAX_POSSIBLE_ERROR_RATE", 1)  # as lenient as in a large library
    result = search({"a": CAPSID, "b": CAPSID} | {f"random{seed}": sample_sequence(150, seed) for seed in range(30)})
    assert result.hits.query("grade == 'possible'").target.duplicated().any()
    assert result.assignments.query("family == 'a.28.3'").protein.tolist() == ["a", "b"]
    weak = result.assignments.query("evalue > 0.01")
    assert len(weak) > 1
    assert weak.family.is_unique


def test_plot_fold_hits_draws_every_copy():
    figure = domsieve.plot_fold_hits(search({"tandem": CAPSID * 3}, max_evalue=1e-4))
    assert len(figure.axes[0].patches) == 3
