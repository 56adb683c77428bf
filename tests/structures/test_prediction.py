import numpy as np
import pytest

import domsieve
from domsieve.sequence.profiles import make_sequence_profile
from domsieve.structures.prediction import (
    DILATIONS,
    PADDING_ROWS,
    STATE_COUNTS,
    WEIGHTS_PATHS,
    ChainBatch,
    PredictorNetwork,
    compute_profile_features,
    load_default_networks,
)
from scripts.training.predictor import (
    UNLABELLED,
    TrainingFamily,
    compute_loss_and_gradient,
    initialise_network,
    train_network,
)
from tests.structure_helpers import MODELS, STRUCTURES, load_structure


def test_predict_structure_is_accurate_on_single_sequences():
    library = domsieve.build_fold_library(domsieve.read_structures(MODELS.iterdir()))
    assert (library.predicted.secondary.argmax(axis=1) == library.observed.secondary).mean() > 0.6
    assert ((library.predicted.buried > 0.5) == library.observed.buried).mean() > 0.6


@pytest.mark.parametrize("sequence", ["M", "XXXX", "mkvlAAGU*"])
def test_predict_structure_returns_probabilities(sequence):
    for probabilities, states in zip(vars(domsieve.predict_structure(sequence)).values(), STATE_COUNTS, strict=True):
        assert probabilities.shape == (len(sequence), states)
        assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_network_run_keeps_chains_independent():
    one, other = (
        compute_profile_features(make_sequence_profile(load_structure(name).sequence)) for name in ("1zaa1", "2sdf")
    )
    alone, *_ = load_default_networks()[0].run(ChainBatch.from_chains([other]))
    together, *_ = load_default_networks()[0].run(ChainBatch.from_chains([one, other]))
    np.testing.assert_allclose(together[len(one) + PADDING_ROWS :], alone, atol=1e-4)


def test_compute_loss_and_gradient_matches_finite_differences():
    rng = np.random.default_rng(1)
    network = PredictorNetwork(*(w + rng.normal(0, 0.1, w.shape) for w in initialise_network(5, 4, rng)))
    batch = ChainBatch.from_chains([rng.normal(size=(length, 5)) for length in (12, 20)])
    labels = np.where(batch.is_residue[:, None], rng.integers(STATE_COUNTS, size=(len(batch.features), 4)), UNLABELLED)
    dropout = 2.0 * rng.integers(2, size=(len(DILATIONS), len(labels), 4))
    _, gradients = compute_loss_and_gradient(network, batch, labels, list(dropout))
    for name, weights in network._asdict().items():
        step = rng.normal(0, 1e-7, weights.shape)
        above, below = (network._replace(**{name: weights + sign * step}) for sign in (1, -1))
        difference = np.subtract(
            *(compute_loss_and_gradient(perturbed, batch, labels, list(dropout))[0] for perturbed in (above, below))
        )
        assert difference / 2 == pytest.approx((getattr(gradients, name) * step).sum(), rel=1e-4), name


def test_train_network_fits_one_family():
    (alignment,) = domsieve.read_alignments(STRUCTURES / "alignments/d1cih__.afa")
    observed = domsieve.observe_structure(load_structure("d1cih__"))
    family = TrainingFamily.from_alignment(alignment, observed, np.random.default_rng(0))
    predicted = domsieve.predict_structure(family.whole.profile, [train_network([family], seed=0, epochs=30)])
    assert (predicted.contact_shapes.argmax(axis=1) == observed.contact_shapes).mean() > 0.9


def test_save_reproduces_each_weights_file_below_one_megabyte(tmp_path):
    for network, path in zip(load_default_networks(), WEIGHTS_PATHS, strict=True):
        assert path.stat().st_size < 10**6
        network.save(tmp_path / path.name)
        for actual, expected in zip(PredictorNetwork.load(tmp_path / path.name), network, strict=True):
            np.testing.assert_array_equal(actual, expected)
