import pandas as pd
import pyfamsa
import pytest

from domsieve import InputError, align_families, read_clustering, read_proteins
from domsieve.core.clustering import Clustering
from domsieve.core.proteins import Proteins
from tests.alignment_helpers import MOTIFS, get_rows


def make_clustering(*rows):
    return Clustering.from_frame(pd.DataFrame(rows, columns=["protein", "cluster", "genome"][: len(rows[0])]))


def test_align_families_matches_pyfamsa():
    proteins, clusters = read_proteins(MOTIFS / "proteins.fasta"), read_clustering(MOTIFS / "clusters.tsv")
    sequences, alignments = (
        dict(zip(proteins.names, proteins.sequences, strict=True)),
        align_families(proteins, clusters),
    )
    members = clusters.to_frame().groupby("cluster")["protein"].agg(list)
    assert len(alignments) == 5
    for family in alignments:
        inputs = [pyfamsa.Sequence(name.encode(), sequences[name].encode()) for name in members[family.name]]
        expected = pyfamsa.Aligner(refine=False).align(inputs)
        assert get_rows(family) == {row.id.decode(): row.sequence.decode() for row in expected}
    assert alignments.skipped["alignment"].tolist() == ["alone"]


def test_align_families_keeps_rare_residues_and_duplicates():
    sequences = {"a": "MKUWOJBZXHEF", "b": "MKUWHEF", "c": "MKUWHEF", "d": "M"}
    (family,) = align_families(
        Proteins.from_sequences(sequences), make_clustering(*((name, "C") for name in sequences))
    )
    assert {name: row.replace("-", "") for name, row in get_rows(family).items()} == sequences


def test_align_families_qualifies_shared_identifiers(write_file):
    proteins = read_proteins([write_file(">p\nMKWHEF\n", "oak.faa"), write_file(">p\nMRWHEF\n", "elm.faa")])
    (family,) = align_families(proteins, make_clustering(("p", "C", "oak"), ("p", "C", "elm")))
    assert get_rows(family) == {"elm|p": "MRWHEF", "oak|p": "MKWHEF"}
    with pytest.raises(InputError, match="p is a different protein in elm, oak"):
        align_families(proteins, make_clustering(("p", "C")))


def test_align_families_accepts_one_fasta_for_several_genomes():
    proteins = Proteins.from_sequences({"p": "MKWHEF", "q": "MRWHEF"}, "all")
    (family,) = align_families(proteins, make_clustering(("p", "C", "oak"), ("p", "C", "elm"), ("q", "C", "elm")))
    assert list(family.identifiers) == ["elm|p", "oak|p", "q"]


def test_align_families_matches_accessions_and_counts_unmatched():
    proteins = Proteins.from_sequences({"sp|P1|A": "MKWHEF", "b": "MRWHEF", "spare": "MW"})
    alignments = align_families(proteins, make_clustering(("P1", "C"), ("b", "C"), ("lost", "C")))
    assert list(alignments[0].identifiers) == ["b", "sp|P1|A"]
    assert alignments.notes["clustered proteins without a sequence, left out"] == "1: lost"
    assert alignments.notes["sequences in no cluster"] == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("x", "C"), ("y", "C"), ("a", "C")], "Only 1 of the 3 clustered"),
        ([("a", "C"), ("b", "D")], "the largest has 1"),
    ],
)
def test_align_families_rejects_input_without_families(rows, message):
    with pytest.raises(InputError, match=message):
        align_families(Proteins.from_sequences({"a": "MKW", "b": "MRW"}), make_clustering(*rows))


def test_align_families_skips_family_over_length_limit(monkeypatch):
    monkeypatch.setattr("domsieve.defaults.MAX_ALIGNED_LENGTH", 5)
    proteins = Proteins.from_sequences({"a": "MKWHEF", "b": "MRWHEF", "c": "MKW", "d": "MRW"})
    long_family = [("a", "long"), ("b", "long")]
    alignments = align_families(proteins, make_clustering(*long_family, ("c", "short"), ("d", "short")))
    assert ([alignment.name for alignment in alignments], alignments.skipped["alignment"].tolist()) == (
        ["short"],
        ["long"],
    )
    with pytest.raises(InputError, match="over 5 residues"):
        align_families(proteins, make_clustering(*long_family))
