import pytest

import domsieve
from domsieve import DomsieveWarning, InputError, Proteins, Structures, parse_domains, predict_linkers
from scripts.training.boundaries import label_boundaries
from scripts.training.linkers import read_yeast
from tests.clustering.helpers import format_hit
from tests.linkers.helpers import load_fusion, make_domains
from tests.structure_helpers import load_structure

PROTEIN = Proteins.from_sequences({"p": "MKVLAEDWCH" * 30})


def get_calls(result):
    return result.linkers[["start", "end", "summit", "evidence"]].to_numpy().tolist()


def format_partial_hits(count, identity=40):
    """Format hits of homologues of 150 residues, alternately on the first and the second half of p."""
    spans = [(1, 150), (151, 300)]
    return "".join(format_hit("p", f"h{index}", identity, spans[index % 2], (1, 150)) for index in range(count))


@pytest.fixture
def predict_from_hits(write_file):
    return lambda text, proteins=PROTEIN, **sources: predict_linkers(
        proteins, hits=domsieve.read_hits(write_file(text)), **sources
    )


@pytest.mark.parametrize(
    ("second_start", "expected"),
    [(111, [[101, 110, 105]]), (101, [[100, 100, 100]]), (102, [[101, 101, 101]]), (91, [[95, 95, 95]]), (151, [])],
)
def test_predict_linkers_calls_short_gaps_between_known_domains(second_start, expected):
    domains = make_domains(PROTEIN, ("p", "A", 1, 100), ("p", "B", second_start, 300))
    assert get_calls(predict_linkers(PROTEIN, domains=domains)) == [[*call, "domains"] for call in expected]


def test_predict_linkers_calls_shared_alignment_ends(predict_from_hits):
    result = predict_from_hits(format_partial_hits(8))
    assert get_calls(result) == [[150, 150, 150, "homologues"]]
    assert result.probabilities[150] == pytest.approx(result.linkers["probability"][0], abs=1e-4)
    assert result.probabilities[:120].max() < 0.5


def test_predict_linkers_ignores_fragments_and_isoforms(predict_from_hits):
    full_length = "".join(format_hit("p", f"f{index}", 40, (1, 300), (1, 300)) for index in range(8))
    assert predict_from_hits(format_partial_hits(1) + full_length).linkers.empty
    assert predict_from_hits(format_partial_hits(8, identity=99)).linkers.empty


def test_predict_linkers_counts_both_directions_of_a_hit_once(predict_from_hits):
    forward = format_hit("p", "h", 40, (1, 150), (1, 150))
    reverse = format_hit("h", "p", 40, (1, 150), (1, 150))
    first, *others = (predict_from_hits(text, threshold=0).linkers for text in (forward, reverse, forward + reverse))
    assert len(first) == 1
    assert all(first.equals(other) for other in others)


def test_predict_linkers_prefers_known_domains_to_homologues(predict_from_hits):
    whole = make_domains(PROTEIN, ("p", "A", 1, 300))
    assert predict_from_hits(format_partial_hits(8), domains=whole).linkers.empty
    halves = make_domains(PROTEIN, ("p", "A", 1, 140), ("p", "B", 146, 300))
    assert get_calls(predict_from_hits(format_partial_hits(8), domains=halves)) == [[141, 145, 142, "domains"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p\th\t1e-30\n", "has no qstart"),
        (format_hit("x", "y"), "No protein of"),
        (format_hit("p", "h", 40, (1, 400)), "300 residues in the FASTA but at least 400"),
    ],
)
def test_predict_linkers_rejects_mismatched_hits(predict_from_hits, text, message):
    with pytest.raises(InputError, match=message):
        predict_from_hits(text)


def test_predict_linkers_maps_structure_across_unresolved_residues():
    structures = parse_domains(Structures([load_fusion(), load_structure("1zaa1")]))
    (summit,) = predict_linkers(structures.proteins, structures=structures).linkers["summit"]
    sequence = load_fusion().sequence
    proteins = Proteins.from_sequences({"p": "P" * 25 + sequence[:30] + "P" * 7 + sequence[30:], "q": "MKVLE" * 30})
    domains = make_domains(proteins, ("p", "A", 1, 60), ("p", "B", 66, 200))
    with pytest.warns(DomsieveWarning, match=r"match no protein \(1: 1zaa1\)"):
        result = predict_linkers(proteins, structures=structures, domains=domains)
    assert get_calls(result) == [[summit + 32] * 3 + ["structure"]]


def test_predict_linkers_has_documented_accuracy_on_yeast(shared_data):
    domains = read_yeast(shared_data / "genomes")
    hits = domsieve.read_hits(shared_data / "genomes/clustering/yeast/diamond.tsv.gz")
    result, (is_near, is_annotated) = predict_linkers(domains.proteins, hits=hits), label_boundaries(domains)
    indices = result.layout.offsets[result.segments["protein_index"]] + result.segments["summit"].to_numpy()
    assert is_near[indices[is_annotated[indices]]].mean() >= 0.5
    assert 1 < result.probabilities[is_annotated].mean() / is_near[is_annotated].mean() < 1.5
