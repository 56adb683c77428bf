import numpy as np
import pandas as pd
import pytest

import domsieve
from domsieve import InputError
from domsieve.linkers.domains import LINKER
from tests.linkers.helpers import load_example, make_domains

WITH_GENOME = ("genome", "protein", "family", "start", "end")


def get_labelled_linkers(domains):
    residues, states = domains.labelled
    starts, stops = residues.find_runs(states == LINKER)
    protein_indices = residues.find_protein_indices(starts)
    before = residues.offsets[protein_indices]
    return list(
        zip(np.array(domains.proteins.names)[protein_indices], starts - before + 1, stops - before, strict=True)
    )


@pytest.mark.parametrize(("gap", "is_linker"), [(0, False), (3, False), (4, True), (20, True), (21, False)])
def test_labelled_marks_internal_gaps_of_4_to_20_residues(gap, is_linker):
    domains = make_domains(100 + gap, ("p", "A", 11, 50), ("p", "B", 51 + gap, 90 + gap))
    assert get_labelled_linkers(domains) == [("p", 51, 50 + gap)] * is_linker


def test_locate_domains_drops_weak_and_overlapped_hits():
    hits = pd.DataFrame(
        [("A", 1, 50, 1e-30), ("under", 20, 58, 1e-9), ("B", 61, 100, 1e-20), ("chance", 101, 120, 0.5)],
        columns=["family", "start", "end", "evalue"],
    )
    assignments = domsieve.Assignments.from_frame(hits.assign(genome="g", protein="sp|P1|X"))
    domains = domsieve.locate_domains(domsieve.Proteins.from_sequences({"P1": "M" * 120}), assignments, max_evalue=0.01)
    assert domains.rows["family"].tolist() == ["A", "B"]


def test_locate_domains_distinguishes_same_id_in_two_genomes(write_file):
    proteins = domsieve.read_proteins(
        [write_file(">p\n" + "MKV" * 20, "a.faa"), write_file(">p\n" + "MEL" * 30, "b.faa")]
    )
    domains = make_domains(proteins, ("a", "p", "A", 1, 60), ("b.faa", "p", "B", 1, 90), columns=WITH_GENOME)
    assert domains.rows[["protein_index", "family"]].values.tolist() == [[0, "A"], [1, "B"]]
    with pytest.raises(InputError, match="p is a different protein in a, b"):
        make_domains(proteins, ("p", "A", 1, 60))


DUPLICATE_ID_HITS = [("a", "p", "A", 1, 60), ("b", "p", "B", 1, 30), ("b", "q", "B", 1, 30)]


def test_locate_domains_skips_genome_without_fasta():
    proteins = domsieve.Proteins.from_sequences({"p": "MKV" * 20, "q": "MEL" * 20}, genome="a")
    domains = make_domains(proteins, *DUPLICATE_ID_HITS, columns=WITH_GENOME)
    assert domains.rows[["protein_index", "family"]].values.tolist() == [[0, "A"]]
    assert domains.notes["genomes with domains but no sequences, left out"] == "1: b"


def test_locate_domains_rejects_conflicting_genomes():
    with pytest.raises(InputError, match="p has different domains in a, b"):
        make_domains(60, *DUPLICATE_ID_HITS, columns=WITH_GENOME)
    assert len(make_domains(60, ("a", "p", "A", 1, 60), ("b", "p", "A", 1, 60), columns=WITH_GENOME).rows) == 1


@pytest.mark.parametrize(
    ("hit", "message"),
    [
        (("p", "A", 1, 101), "A at 1-101 does not fit p, which has 100"),
        (("q", "A", 1, 50), "the domains are on q; the FASTA has p"),
        (("p", "A", np.nan, np.nan), "no positions"),
    ],
)
def test_locate_domains_rejects_mismatched_sequences(hit, message):
    with pytest.raises(InputError, match=message):
        make_domains(100, hit)


def test_locate_domains_reports_missing_proteins():
    notes = make_domains(100, ("p", "A", 1, 50), ("q", "A", 1, 50)).notes
    assert (notes["domains used"], notes["proteins with domains but no sequence, left out"]) == (1, "1: q")


def test_representatives_has_one_protein_per_architecture():
    domains = load_example()
    names = [domains.proteins.names[index].partition("_")[2] for index in domains.representatives]
    assert len(set(names)) == len(names) == 13


def test_labelled_matches_reference_set(shared_data):
    directory = shared_data / "linkers"
    proteins = domsieve.read_proteins(directory / "proteins.fasta.gz")
    actual = set(
        get_labelled_linkers(domsieve.locate_domains(proteins, domsieve.read_assignments(directory / "domains.tsv.gz")))
    )
    expected = set(pd.read_csv(directory / "linkers.tsv", sep="\t").iloc[:, :3].itertuples(index=False, name=None))
    assert actual == expected
