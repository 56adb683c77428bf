from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import domsieve
from domsieve import InputError, cut_proteins, predict_linkers
from tests.linkers.helpers import make_domains


def get_spans(pieces):
    return pieces.table[["start", "end", "domains"]].fillna("").values.tolist()


def make_linkers(proteins, peaks):
    track = np.zeros(proteins.lengths.sum(), np.float32)
    for summit, height in peaks.items():
        track[summit - 3 : summit + 2] = 0.5
        track[summit - 1] = height
    return replace(predict_linkers(proteins, method="network", threshold=0.5), probabilities=track)


@pytest.mark.parametrize(
    ("hits", "expected"),
    [
        ([("A", 11, 140), ("B", 151, 290)], [[1, 145, "A"], [146, 300, "B"]]),
        ([("A", 51, 100), ("B", 181, 251)], [[1, 50, ""], [51, 100, "A"], [101, 180, ""], [181, 300, "B"]]),
        ([("A", 1, 160), ("B", 151, 300)], [[1, 155, "A"], [156, 300, "B"]]),
        ([("A", 1, 150), ("A", 151, 300)], [[1, 150, "A"], [151, 300, "A"]]),
        ([("host", 1, 300), ("guest", 100, 160)], [[1, 300, "host ~ guest"]]),
        ([("Z", 1, 23), ("Z", 29, 51), ("Z", 57, 80), ("B", 81, 300)], [[1, 80, "Z"], [81, 300, "B"]]),
        ([("S", 1, 45), ("S", 86, 130)], [[1, 65, "S"], [66, 130, "S"], [131, 300, ""]]),
    ],
    ids=["flanks", "bare stretches", "overlap", "two copies", "nested", "short repeats", "short and apart"],
)
def test_cut_proteins_at_known_domains(hits, expected):
    assert get_spans(cut_proteins(domains=make_domains(300, *(("p", *hit) for hit in hits)))) == expected


def test_cut_proteins_prefers_probable_linkers_outside_domains():
    domains = make_domains(400, ("p", "A", 1, 150))
    linkers = make_linkers(domains.proteins, {20: 0.95, 80: 0.7, 250: 0.6, 280: 0.9})
    assert get_spans(cut_proteins(linkers=linkers)) == [[1, 80, ""], [81, 280, ""], [281, 400, ""]]
    assert get_spans(cut_proteins(domains=domains, linkers=linkers)) == [[1, 150, "A"], [151, 280, ""], [281, 400, ""]]


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from("AB"), st.integers(1, 120), st.integers(0, 80)), min_size=1, max_size=6),
    st.integers(1, 60),
)
def test_cut_proteins_partitions_every_residue(hits, min_piece):
    domains = make_domains(200, *(("p", family, start, start + more) for family, start, more in hits))
    linkers = predict_linkers(domains.proteins, method="network", threshold=0.03)
    pieces = cut_proteins(domains=domains, linkers=linkers, min_piece=min_piece)
    sequences = dict(zip(pieces.proteins.names, pieces.proteins.sequences, strict=True))
    assert all(sequences.values())
    assert "".join(sequences[name] for name in pieces.table["piece"]) == domains.proteins.sequences[0]
    assert all(end - start + 1 >= min_piece for start, end, families in get_spans(pieces) if not families)


def test_cut_proteins_names_pieces_and_drops_genes(write_file):
    proteins = domsieve.read_proteins(write_file(f">p pep gene:G\n{'MKVLE' * 40}\n>q pep gene:H\nMEL\n"))
    pieces = cut_proteins(domains=make_domains(proteins, ("p", "A", 1, 100), ("p", "B", 101, 200)))
    assert pieces.proteins.names == ["p/1-100", "p/101-200", "q"]
    assert pieces.proteins.rows["gene"].null_count == 3
    assert pieces.notes["proteins cut"] == 1


def test_cut_proteins_rejects_duplicate_piece_name():
    proteins = domsieve.Proteins.from_sequences({"p": "MKVLE" * 40, "p/1-100": "MEL"})
    with pytest.raises(InputError, match="would be called p/1-100"):
        cut_proteins(domains=make_domains(proteins, ("p", "A", 1, 100)))
