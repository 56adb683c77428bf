from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import domsieve
from domsieve import Alignment, Alignments, InputError, Proteins
from domsieve.linkers.models import ThresholdCurve
from domsieve.linkers.neural import WINDOWS, NetworkInput
from scripts.training import linkers as train_linkers
from scripts.training.optimisation import initialise_network
from tests.linkers.helpers import EXAMPLE_DIRECTORY, load_example

predict_linkers = partial(domsieve.predict_linkers, method="network")
for_each_method = pytest.mark.parametrize("method", ["evidence", "network", "hmm", "index"])


def make_family(rows):
    return Alignments([Alignment.from_sequences(rows)])


@for_each_method
def test_predict_linkers_is_independent_of_batch(method):
    sequences = dict(enumerate(["M", "MK", "XXXXX", *load_example().proteins.sequences * 3]))
    together = predict_linkers(
        Proteins.from_sequences({f"{n:03}": item for n, item in sequences.items()}), method=method
    )
    for index in (0, 1, 2, 3, 50, len(sequences) - 1):
        alone = predict_linkers(Proteins.from_sequences({"p": sequences[index]}), method=method).probabilities
        assert together.probabilities[together.layout.get_slice(index)] == pytest.approx(alone, abs=1.1e-4)
        assert ((alone >= 0) & (alone <= 1)).all()


def test_predict_linkers_peaks_on_planted_linkers():
    domains = load_example()
    scores, states = predict_linkers(domains.proteins).probabilities, domains.labelled.states
    assert max(range(-8, 9), key=lambda shift: ThresholdCurve.from_scores(np.roll(scores, shift), states).auc) in (
        -1,
        0,
        1,
    )


def test_linkers_requires_four_residues_in_one_protein():
    result = predict_linkers(Proteins.from_sequences({"a": "MKPEPSAWKL", "b": "MEKLV"}), threshold=0.3)
    track = np.array([0, 0.3, 0.4, 0.6, 0.3, 0.2, 0, 0.9, 0.9, 0.9, 0.9, 0.9, 0, 0, 0], np.float32)
    assert replace(result, probabilities=track).linkers.values.tolist() == [["a", 2, 5, 4, 0.6, "KPEP", "", "sequence"]]
    assert replace(result, probabilities=0 * track).linkers.empty


def test_linkers_centres_summit_on_flat_peak():
    result = predict_linkers(Proteins.from_sequences({"a": "MKPEPSAWKL"}), threshold=0.5)
    track = np.array([0, 0.5, 1, 1, 1, 1, 1, 0.9, 0.9, 0], np.float32)
    assert replace(result, probabilities=track).linkers["summit"].tolist() == [5]


def test_predict_linkers_improves_with_alignments():
    domains = load_example()
    families = domsieve.read_alignments(EXAMPLE_DIRECTORY / "families.sto")
    alone, with_alignments = (predict_linkers(domains.proteins, alignments=item) for item in (None, families))
    is_linker = domains.labelled.states == 1
    assert with_alignments.probabilities[is_linker].mean() > 1.1 * alone.probabilities[is_linker].mean()
    assert with_alignments.probabilities[~is_linker].mean() < 1.02 * alone.probabilities[~is_linker].mean()
    assert with_alignments.notes["proteins in an alignment"] == 28


def test_predict_linkers_matches_rows_by_sequence_and_name():
    first, second = (load_example().proteins.sequences[index] for index in (0, 14))
    proteins = Proteins.from_sequences({"p": first, "q": "MKVLE" * 9})
    alone = predict_linkers(proteins).probabilities

    def find_changed_residues(rows):
        return np.flatnonzero(abs(predict_linkers(proteins, alignments=make_family(rows)).probabilities - alone) > 2e-4)

    assert 100 < len(find_changed_residues({"renamed": first, "homologue": second})) <= len(first)
    assert (
        set(range(112, 122))
        <= set(find_changed_residues({"p/61-160": first[60:160], "h": second[60:160]}))
        <= set(range(60, 160))
    )
    with pytest.raises(InputError, match="No sequence in the alignments"):
        find_changed_residues({"p": second, "h": second})


@pytest.mark.parametrize("replacement", ["U*", "XX", "--"])
def test_predict_linkers_ignores_non_standard_residues_in_rows(write_file, replacement):
    first, second = (load_example().proteins.sequences[index] for index in (0, 14))
    proteins = domsieve.read_proteins(write_file(f">p\n{first[:20]}U*{first[22:]}*\n"))
    result = predict_linkers(proteins, alignments=make_family([first[:20] + replacement + first[22:], second]))
    clean = predict_linkers(Proteins.from_sequences({"p": first}), alignments=make_family([first, second]))
    assert result.probabilities[100:] == pytest.approx(clean.probabilities[100:], abs=2e-3)


def test_predict_linkers_ignores_fragment_scores():
    whole = load_example().proteins.sequences[0]
    proteins, linker = Proteins.from_sequences({"p": whole}), slice(110, 124)
    rows = [whole, whole[:124].ljust(len(whole), "-"), whole[110:].rjust(len(whole), "-")]
    alone, with_alignments = (
        predict_linkers(proteins, alignments=item).probabilities for item in (None, make_family(rows))
    )
    assert with_alignments[linker].mean() > 0.7 * alone[linker].mean()


def test_predict_linkers_rejects_invalid_parameters():
    proteins = load_example().proteins
    with pytest.raises(InputError, match="Only the network uses alignments"):
        predict_linkers(proteins, method="hmm", alignments=make_family(["MKV", "MEV"]))
    with pytest.raises(InputError, match="from 0 to 1; got nan"):
        predict_linkers(proteins, threshold=np.nan)


def test_compute_loss_and_gradient_matches_finite_differences():
    residues, states = load_example().labelled.take(np.arange(3))
    rows, rng = (
        NetworkInput.from_residues(residues, train_linkers.compute_amino_acid_embedding()),
        np.random.default_rng(0),
    )
    model, weights = initialise_network(rows.features.shape[1], 8, WINDOWS, rng), rng.random(len(states))
    _, gradient = train_linkers.compute_loss_and_gradient(model, rows, states, weights)
    for name, slope in gradient._asdict().items():
        step = 1e-3 * slope / np.linalg.norm(slope)
        moved = (model._replace(**{name: getattr(model, name) + sign * step}) for sign in (1, -1))
        up, down = (train_linkers.compute_loss_and_gradient(item, rows, states, weights)[0] for item in moved)
        assert (up - down) / 2e-3 == pytest.approx(np.linalg.norm(slope), rel=0.05), name


def test_train_network_generalises():
    domains = load_example()
    network = train_linkers.train_network([train_linkers.Source(domains, np.arange(14))], steps=30)
    residues, states = domains.labelled.take(np.arange(14, 28))
    assert ThresholdCurve.from_scores(network.compute_scores(residues), states).auc > 0.9


def test_select_without_families_excludes_any_match():
    domains = load_example()
    kept = {
        domains.proteins.names[index] for index in train_linkers.select_without_families(domains, {"barrel", "knot"})
    }
    assert kept == {name for name in domains.proteins.names if "barrel" not in name and "knot" not in name}


def test_predict_linkers_has_documented_held_out_auc(shared_data):
    domains, split = train_linkers.read_human(shared_data / "genomes")
    is_held_out = domains.rows["protein_index"].isin(split.test)
    assert set(domains.rows["family"][is_held_out]).isdisjoint(domains.rows["family"][~is_held_out])
    protein_indices = train_linkers.select_with_linkers(domains, split.test)
    proteins, states = (
        Proteins(domains.proteins.rows.take(protein_indices)),
        domains.labelled.take(protein_indices).states,
    )
    for method, documented in {"network": 0.65, "hmm": 0.61, "index": 0.60}.items():
        assert (
            round(ThresholdCurve.from_scores(predict_linkers(proteins, method=method).probabilities, states).auc, 2)
            == documented
        )


@for_each_method
def test_predict_linkers_gives_zero_probability_to_runs_of_x(method):
    proteins = Proteins.from_sequences({"masked": "WCFIPE" * 10 + "X" * 30 + "WCFIPE" * 10, "unknown": "X" * 150})
    linkers = predict_linkers(proteins, method=method)
    assert not linkers.probabilities[60:90].any()
    assert not linkers.probabilities[150:].any()
    assert linkers.probabilities[:60].any()
